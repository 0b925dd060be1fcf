"""Why a file was not read, where that is more than a mistake in it."""

from planner.errors import InputError


class UnsupportedError(InputError):
    """The file's own tool may well accept it: a template, say, or a file past one of our limits."""


class MalformedError(InputError):
    """The file is not YAML or JSON at all."""
