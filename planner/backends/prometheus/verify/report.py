"""What `--verify` says."""

from collections.abc import Iterator

from planner.backends.listing import described
from planner.backends.prometheus.verify.checking import Verification
from planner.report.plain import counted, printable


def report(found: Verification) -> str:
    return "\n".join(map(printable, _lines(found)))


def _lines(found: Verification) -> Iterator[str]:
    if not found.verdicts:
        yield "No query was rewritten, so there is nothing to verify."
        return
    differing = [verdict for verdict in found.verdicts if verdict.problem]
    agreeing = [verdict for verdict in found.verdicts if verdict.points and not verdict.problem]
    empty = [verdict for verdict in found.verdicts if not (verdict.points or verdict.problem)]
    loaded = sum(verdict.loaded for verdict in agreeing)
    yield (
        f"{'Verified' if found.passed else 'NOT VERIFIED'}: of "
        f"{counted(len(found.verdicts), 'rewritten query', 'rewritten queries')}, "
        f"{len(agreeing):,} gave the original's answer ({loaded:,} from recorded series, "
        f"{len(agreeing) - loaded:,} with rules inlined)."
    )
    yield from _samples(found)
    if differing:
        yield f"Do not switch to these, whose answers differ ({len(differing):,}):"
        yield from (described(verdict.query, verdict.problem or "") for verdict in differing)
    if empty:
        yield f"The server has no data for these, so they were not compared ({len(empty):,}):"
        yield from (described(verdict.query) for verdict in empty)
        yield "--at and --window choose another stretch of time."


def _samples(found: Verification) -> Iterator[str]:
    measured = [(v.samples, v.loaded) for v in found.verdicts if v.samples and v.points]
    if not measured:
        if any(verdict.points for verdict in found.verdicts):
            yield "The server does not report the samples read."
        return
    yield "Samples read, as measured by the server:"
    if recorded := [samples for samples, loaded in measured if loaded]:
        before, after = map(sum, zip(*recorded, strict=True))
        queries = counted(len(recorded), "query", "queries")
        yield f"  One run of {queries}: {before:,} as written, and {after:,} as rewritten."
    if inlined := [samples[0] for samples, loaded in measured if not loaded]:
        queries = counted(len(inlined), "query", "queries")
        yield f"  One run of {queries}: {sum(inlined):,} as written. Load the rules for the rest."
    if found.rule_samples:
        yield f"  The new rules: {sum(found.rule_samples.values()):,.0f} an hour."
