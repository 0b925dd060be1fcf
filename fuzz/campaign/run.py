"""A campaign from start to end, however it ends."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, TypeVar, cast

from fuzz.branches import source_digest
from fuzz.campaign import DEFAULT_CASES
from fuzz.campaign.controller import run_jobs
from fuzz.campaign.coverage import Branches
from fuzz.campaign.dispatch import Dispatcher
from fuzz.campaign.folder import claimed, write_campaign
from fuzz.campaign.settings import Settings, Shards, installed_versions
from fuzz.campaign.summary import Ending, Summary, blank_summary
from fuzz.case import Document, Language
from fuzz.findings.finding import Conditions, Signature
from fuzz.relations import RELATIONS, Relation
from planner.cli.running import tell
from planner.cli.signals import STOPS, handled, interrupt, on_stop
from planner.errors import InputError
from planner.optimizer.rules import choose_rules
from planner.registry import Group
from planner.report.plain import counted, one_line

if TYPE_CHECKING:
    from fuzz.campaign.guide import Guide

Item = TypeVar("Item")


def run_campaign(
    out: str | os.PathLike[str],
    *,
    seed: int = 1,
    cases: int | None = None,
    time_budget: float | None = None,
    workers: int | None = None,
    relations: Iterable[str | Relation] | None = None,
    disabled_rules: Iterable[str] = (),
    language: Language | str | None = None,
    seed_queries: Iterable[Document] = (),
    tolerance: float = 1e-3,
    case_timeout: float = 60.0,
    shrink_time: float = 10.0,
    shards: Shards = Shards(),  # noqa: B008 (it is frozen)
    tx: Sequence[str] = (),
    corpus: str | os.PathLike[str] | None = None,
    focus: str | None = None,
    coverage: bool = False,
) -> Summary:
    """What `planner-fuzz run` does, with times in seconds. Call it from the main thread.

    It writes the campaign to the folder `out`. Ctrl-C ends it early, as `ending` then says.
    """
    if cases is None and time_budget is None:
        cases = DEFAULT_CASES
    started = monotonic()
    disabled = tuple(sorted(set(_listed(disabled_rules))))
    choose_rules(None, disabled)
    settings = Settings(
        seed=seed,
        relations=relation_names(relations),
        conditions=Conditions(disabled_rules=disabled, tolerance=tolerance, timeout=case_timeout),
        language=None if language is None else Language(language),
        seed_queries=tuple(seed_queries),
        versions=installed_versions(),
        probed=coverage or corpus is not None,
    )
    if focus is not None:
        settings = _focused(settings, focus)
    folder, gateways = Path(out), _gateways(workers, tx)
    dispatcher = Dispatcher(shards.case_numbers(cases), time_budget, shrink_time, started=started)
    source = source_digest() if coverage else None

    def save(ending: Ending) -> Summary:
        on_stop(signal.SIG_IGN)
        blank = blank_summary(settings, shards, ending, corpus is not None, source)
        branches = Branches.installed() if coverage else None
        return write_campaign(blank, dispatcher.tally, folder, branches)

    with claimed(folder), handled(interrupt, STOPS):
        if corpus is not None:
            dispatcher.guide = _guide(settings, Path(corpus))
        try:
            with _progress(dispatcher, cases and cases / shards.count) as changed:
                run_jobs(dispatcher, settings, gateways, changed)
        except KeyboardInterrupt:
            return save(Ending.INTERRUPTED)
        except Exception:
            if dispatcher.tally.cases:
                save(Ending.INTERRUPTED)
                tell(f"The results so far are in {folder}.")
            raise
        return save(Ending.OUT_OF_TIME if dispatcher.out_of_time else Ending.COMPLETE)


def _focused(settings: Settings, name: str) -> Settings:
    from fuzz.campaign.focus import focus_named
    from fuzz.campaign.parts import sources

    settings = settings.model_copy(update={"focus": focus_named(name)})
    sources(settings)  # It refuses a focus that these settings rule out.
    return settings


def _guide(settings: Settings, corpus: Path) -> "Guide":
    from fuzz.campaign.corpus import Corpus
    from fuzz.campaign.guide import Guide

    return Guide(settings, Corpus.open(corpus))


def _listed(given: Iterable[Item]) -> list[Item]:
    """One name is not a list of its letters."""
    return [cast("Item", given)] if isinstance(given, str | Relation) else list(given)


def relation_names(given: Iterable[str | Relation] | None) -> tuple[str, ...]:
    if given is None:
        return tuple(RELATIONS)
    listing, wanted = f"The relations are: {', '.join(RELATIONS)}", set()
    for relation in _listed(given) or [""]:
        if isinstance(relation, str):
            relation = RELATIONS.named(relation, listing)
        elif RELATIONS.get(relation.name) != relation:
            raise InputError(
                f"workers are other processes, and cannot find the relation {relation.name!r}. "
                f"Give it an entry point in the group {Group.RELATIONS}"
            )
        wanted.add(relation.name)
    return tuple(name for name in RELATIONS if name in wanted)


def _gateways(workers: int | None, specs: Sequence[str]) -> list[str]:
    if workers is None:
        workers = 0 if specs else os.cpu_count() or 1
    if workers < 1 and not specs:
        raise InputError("--workers: a campaign needs at least one, or a --tx")
    return [*["popen"] * workers, *specs]


@contextmanager
def _progress(dispatcher: Dispatcher, cases: float | None) -> Iterator[Callable[[], None]]:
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
        shares = [tally.cases / cases] if cases else []
        if dispatcher.time_budget:
            shares.append((monotonic() - dispatcher.started) / dispatcher.time_budget)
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
