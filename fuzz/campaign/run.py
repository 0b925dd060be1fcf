"""A campaign from start to end, however it ends."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from fuzz.campaign.controller import run_jobs
from fuzz.campaign.dispatch import Dispatcher
from fuzz.campaign.folder import claimed, write_campaign
from fuzz.campaign.settings import Settings, Shards
from fuzz.campaign.summary import Ending, Summary, blank_summary
from fuzz.findings.finding import Signature
from planner.cli.running import tell
from planner.cli.signals import interrupt, on_stop
from planner.report.plain import counted, one_line


@dataclass(frozen=True, slots=True)
class Effort:
    """How much of a campaign to run, and where. Times are in seconds."""

    cases: int | None
    time_budget: float | None
    shrink_time: float
    shards: Shards
    gateways: Sequence[str]


def run_campaign(settings: Settings, effort: Effort, out: Path) -> Summary:
    numbers = effort.shards.case_numbers(effort.cases)
    dispatcher = Dispatcher(numbers, effort.time_budget, effort.shrink_time)

    def save(ending: Ending) -> Summary:
        on_stop(signal.SIG_IGN)
        return write_campaign(blank_summary(settings, effort.shards, ending), dispatcher.tally, out)

    with claimed(out):
        try:
            on_stop(interrupt)
            with _progress(dispatcher, effort) as changed:
                run_jobs(dispatcher, settings, effort.gateways, changed)
        except KeyboardInterrupt:
            return save(Ending.INTERRUPTED)
        except Exception:
            if dispatcher.tally.cases:
                save(Ending.INTERRUPTED)
                tell(f"The results so far are in {out}.")
            raise
        return save(Ending.OUT_OF_TIME if dispatcher.out_of_time else Ending.COMPLETE)


@contextmanager
def _progress(dispatcher: Dispatcher, effort: Effort) -> Iterator[Callable[[], None]]:
    """Each finding is told as it appears. A terminal also gets a bar, with the counts so far."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    told: set[Signature] = set()
    bar = Progress(
        BarColumn(20),
        TimeElapsedColumn(),
        "{task.description}",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("starting workers", total=None)

    def changed() -> None:
        tally = dispatcher.tally
        for signature in sorted(tally.findings.keys() - told):
            told.add(signature)
            finding = tally.findings[signature]
            tell(f"case {finding.case_number}: {one_line(finding.failure.headline, 200)}")
        shares = [tally.cases * effort.shards.count / effort.cases] if effort.cases else []
        if effort.time_budget:
            shares.append((monotonic() - dispatcher.started) / effort.time_budget)
        counts = [
            counted(tally.cases, "case"),
            counted(tally.statuses.total(), "check"),
            counted(len(tally.findings), "finding"),
        ]
        if shrinking := sum(bool(job.finding) for job in dispatcher.running.values()):
            counts.append(f"shrinking {shrinking}")
        bar.update(task, total=1, completed=min(max(shares), 0.99), description=", ".join(counts))

    if sys.stderr.isatty():
        with bar:
            yield changed
    else:
        yield changed
