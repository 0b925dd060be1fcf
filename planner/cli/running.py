"""What every command shares: exit statuses, output and progress."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

import typer

from planner.errors import InfeasibleError, InputError, InvariantError
from planner.report.plain import printable


class Exit(IntEnum):
    CHECK_FAILED = 1
    BAD_INPUT = 2
    BROKEN_INVARIANT = 3


def run_app(app: typer.Typer) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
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


def emit(pieces: Iterable[str], out: Path | None) -> None:
    """Write a result to standard output, or to a file that appears whole or not at all."""
    if out is None:
        sys.stdout.writelines(pieces)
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
