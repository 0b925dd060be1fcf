"""A command's time and memory, with those of the processes that it starts. It needs Linux."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from time import monotonic

_SECONDS_BETWEEN_SAMPLES = 0.1


@dataclass(frozen=True, slots=True)
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of all its processes together. A page that they share counts once."""
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU), {self.megabytes:.0f} MB"


def measure(
    command: Sequence[str | Path], cwd: Path | None = None, statuses: Sequence[int] = (0,)
) -> Measured:
    peak, ended = [0], Event()

    def watch(pid: int) -> None:
        while not ended.wait(_SECONDS_BETWEEN_SAMPLES):
            peak.append(_kilobytes(pid))

    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = monotonic()
        with subprocess.Popen(command, cwd=cwd, stdout=output, stderr=errors) as process:
            Thread(target=watch, args=[process.pid], daemon=True).start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = monotonic() - started
            ended.set()
        output.seek(0)
        errors.seek(0)
        if os.waitstatus_to_exitcode(status) not in statuses:
            said = (output.read() + errors.read()).decode()[-2000:]
            sys.exit(f"{' '.join(map(str, command))} failed:\n{said}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Measured(seconds, cpu_seconds, max(peak) / 1024, output.read().decode())


def _kilobytes(pid: int) -> int:
    with suppress(OSError, IndexError):  # It may have just ended.
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(own) + sum(_kilobytes(int(child)) for child in children)
    return 0
