"""`planner calibrate`: unit costs, fitted to the bundled runtime on this machine."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli.running import emit, progress, tell
from planner.errors import InputError
from planner.ir.deployment import UnitCosts
from planner.report.plain import columns

if TYPE_CHECKING:
    from planner.checking.calibration.fit import Fit

_NANOSECONDS = 1e6
"""In a millisecond."""


def calibrate(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
) -> None:
    """Time the bundled runtime's operators, and fit unit costs to them.

    The result is a workload file with only `deployment.unit_costs`. Give it to `planner plan`
    beside the other FILEs. It takes under a minute.
    """
    from planner.checking.calibration.fit import fit
    from planner.checking.calibration.probes import PROBES, time_probes

    if out and (os.path.isdir(out) or not os.path.isdir(out.parent)):  # noqa: PTH112 (pathlib's raises for some names)
        raise InputError("--out must name a file in a folder that exists", str(out))
    with progress("Timing operators") as report:
        fitted = fit(time_probes(PROBES, report))
    emit([costs_file(fitted, as_json=out is not None and out.suffix.lower() == ".json")], out)
    if out:
        tell("\n".join([*_account(fitted), "", f"Wrote {out}."]))


def costs_file(fitted: "Fit", *, as_json: bool) -> str:
    import json

    import yaml

    costs = {name: float(f"{cost:.3g}") for name, cost in fitted.costs.items()}
    document = {"deployment": {"unit_costs": costs}}
    if as_json:
        return json.dumps(document, indent=2) + "\n"
    comments = "".join(f"# {line}".rstrip() + "\n" for line in _account(fitted))
    return comments + yaml.safe_dump(document, sort_keys=False)


def _account(fitted: "Fit") -> Iterator[str]:
    """What was fitted, how well, and what was not."""
    import numpy as np

    factors = np.maximum(fitted.ratios, 1 / fitted.ratios)
    yield f"Unit costs from `planner calibrate`, fitted to {len(factors)} timings of operators."
    yield ""
    rows: list[tuple[str, ...]] = [("Unit cost", "Fitted ns", "Std. error", "Default ns")]
    for name, cost in fitted.costs.items():
        figures = cost, fitted.errors[name], getattr(UnitCosts(), name)
        rows.append((name, *(f"{figure * _NANOSECONDS:,.1f}" for figure in figures)))
    yield from columns(rows, right=(1, 2, 3))
    yield ""
    for name, why in fitted.unidentified.items():
        yield f"Not identified, so left at its default: {name} ({why})."
    yield "Not times, so not fitted: keep_byte_second and ingestion_weight."
    yield f"A run of any node takes {fitted.overhead * 1000:.0f} µs more, which costs leave out."
    yield (
        f"With that, {np.mean(factors <= 2):.0%} of the timings are fitted within a factor of 2, "
        f"and the rank correlation is {fitted.rank_correlation:.2f}."
    )
