"""What every command shares: exit statuses, output and progress."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

import typer

from planner.cli.signals import unwinding_on_stop
from planner.errors import InfeasibleError, InputError, InvariantError
from planner.garbage import collect_less_often
from planner.report.plain import printable


class Exit(IntEnum):
    CHECK_FAILED = 1
    BAD_INPUT = 2
    BROKEN_INVARIANT = 3


def run_app(app: typer.Typer) -> None:
    collect_less_often()
    atexit.register(gc.freeze)  # The last collection would take a tenth of a short run.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with unwinding_on_stop():
            app()
    except InputError as error:
        tell(f"error: {error}")
        sys.exit(Exit.BAD_INPUT)
    except InfeasibleError as error:
        tell(str(error))
        sys.exit(Exit.CHECK_FAILED)
    except InvariantError as error:
        tell(f"internal error: {error}")
        tell("This is a bug in the planner. Please report it with the workload.")
        sys.exit(Exit.BROKEN_INVARIANT)


def tell(message: str) -> None:
    """Warnings and errors go to standard error."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def protect(inputs: Iterable[Path], out: Path | None) -> None:
    """Refuse an `--out` that is one of the files being read."""
    if out and os.path.isfile(out) and os.path.realpath(out) in map(os.path.realpath, inputs):  # noqa: PTH113 (pathlib's raises for some names)
        raise InputError("--out would overwrite this input. Choose another name", str(out))


def emit(pieces: Iterable[str], out: Path | None) -> None:
    """Write a result to standard output, or to a file that appears whole or not at all."""
    if out is None:
        _print(pieces)
        return
    try:
        # A device or a pipe cannot be replaced, and a link should be written through.
        direct = out.exists() and not out.is_file()
        target = out if direct else out.resolve()
        draft = target if direct else target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
                file.writelines(pieces)
            if not direct:
                draft.replace(target)
        finally:
            if not direct:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", str(out)) from error


def _print(pieces: Iterable[str]) -> None:
    try:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except OSError as error:
        # Python would complain when it flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader that closes the pipe has all that it wants, which fails no check.
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot write it: {error.strerror}", "standard output") from error


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and nothing elsewhere. Call the result with work done and in all."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
