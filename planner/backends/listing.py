"""What the reports of both exports say alike."""

from planner.ir.workload import Query, SkippedQuery, Workload
from planner.report.plain import one_line


def described(query: Query | SkippedQuery, detail: str = "") -> str:
    title = f' "{query.title}"' if isinstance(query, Query) and query.title else ""
    origin = query.origin
    place = f" ({origin.file}{f':{origin.line}' if origin.line else ''})" if origin else ""
    return f"  {one_line(query.id + title)}{place}" + (f": {one_line(detail, 240)}" * bool(detail))


def modelled_saving(before: float, after: float) -> str:
    return f"{1 - after / before:.1%}" if after < before * (1 - 1e-9) else "0%"


def skipped_section(workload: Workload) -> list[str]:
    skipped = workload.provenance.skipped
    heading = [f"Left alone, because it could not be read ({len(skipped):,}):"] * bool(skipped)
    return [*heading, *(described(query, query.reason) for query in skipped)]
