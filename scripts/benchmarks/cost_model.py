"""Is the cost model true? Modelled against measured CPU and bytes, on the corpus.

    scripts/run python scripts/benchmarks/cost_model.py [--costs FILE] [--plot FILE]

Unit costs are fitted first, as by `planner calibrate`, unless --costs names a file that it wrote.
None of the corpus is used for that. Every case that the limits below admit is measured twice: its
selected plan, and its baseline. The output is Markdown.
"""

import argparse
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from planner import InfeasibleError, load_workload, select_plan
from planner.checking.calibration.arrivals import Arrivals
from planner.checking.calibration.fit import TIMED, amounts_of, fit
from planner.checking.calibration.probes import PROBES, time_probes
from planner.checking.calibration.steady import Measured, history_of, measure, period_of
from planner.compile.split import compile_plan
from planner.ir.deployment import Engine, UnitCosts
from planner.ir.expr import ValueType
from planner.ir.time import HOUR
from planner.optimizer.cost.plan_cost import node_costs
from planner.runtime.engine import compile_baseline

ROOT = Path(__file__).resolve().parents[2]
MOST_SAMPLES = 10_000_000
"""In the stretch that a case's queries read, or in one period of its plan."""
ROUNDS = 3


@dataclass(frozen=True)
class Point:
    case: str
    selected: bool
    amounts: np.ndarray
    modelled_bytes: float
    measured: Measured

    @property
    def measured_bytes(self):
        return self.measured.kept_bytes + self.measured.label_bytes

    def modelled(self, prices):
        return float(self.amounts @ [getattr(prices, name) for name in TIMED])


def objection(workload):
    """Why a case cannot be run in a steady state as it is modelled, if it cannot."""
    queries = workload.queries
    if any(query.expr.type is ValueType.TABLE for query in queries):
        return "SQL, whose tables the runtime loads before it starts"
    if workload.deployment.engine is not Engine.BUNDLED:
        return "for another engine"
    if any(query.schedule.every is None or query.schedule.activity != 1 for query in queries):
        return "not evaluated at every interval"
    sources = [each for own in workload.facts.metrics.values() for each in own]
    if len({metric for _, metric in workload.facts.metrics}) < len(sources):
        return "one metric from several sources"
    rate = sum(each.series / each.sample_interval for each in sources)
    return "too large" if rate * history_of(workload) > MOST_SAMPLES else None


def points(left_out):
    seen = set()
    for path in sorted((ROOT / "corpus").rglob("[!_]*.yaml")):
        case, workload = str(path.relative_to(ROOT / "corpus")), load_workload([path])
        try:
            why = objection(workload)
            plan = None if why else compile_plan(select_plan(workload))
        except InfeasibleError:
            why = "infeasible"
        if not why and period_of(plan) > HOUR:
            why = "too large"
        if why:
            left_out.setdefault(why, []).append(case)
            continue
        data = Arrivals(workload)
        for selected, compiled in ((False, compile_baseline(workload)), (True, plan)):
            amounts = amounts_of(compiled.plan).sum(axis=0)
            kept = sum(each.kept_bytes for each in node_costs(compiled.plan))
            # Variants of a case often have one plan, which would count as agreement many times.
            if (key := (*amounts.round(3), kept)) not in seen:
                seen.add(key)
                measured = measure(compiled, data, ROUNDS, evaluations=6 if selected else 1)
                yield Point(case, selected, amounts, kept, replace(measured, answers=()))


def report(found, fitted, left_out):
    measured = np.array([each.measured.cpu for each in found])
    print(f"{len(found)} different plans of {len({each.case for each in found})} cases.", end=" ")
    print("Left out:", "; ".join(f"{len(own)} {why}" for why, own in left_out.items()) + ".\n")
    print("| Unit costs | Rank correlation | Of selected plans alone | Modelled / measured CPU: "
          "median | 10th to 90th percentile |\n|---|---|---|---|---|")  # fmt: skip
    selected = np.array([each.selected for each in found])
    for name, prices in (("Fitted", fitted), ("Default", UnitCosts())):
        modelled = np.array([each.modelled(prices) for each in found])
        low, median, high = np.percentile(modelled / measured, [10, 50, 90])
        overall = spearmanr(modelled, measured).statistic
        among = spearmanr(modelled[selected], measured[selected]).statistic
        print(f"| {name} | {overall:.3f} | {among:.3f} | {median:.2f} | {low:.2f} to {high:.2f} |")

    ratios = sorted(
        (each.measured_bytes / each.modelled_bytes, each.case)
        for each in found
        if each.modelled_bytes
    )
    outside = [f"{case} ({ratio:.2f})" for ratio, case in ratios if not 0.5 <= ratio <= 2]
    print(
        f"\nMeasured / modelled bytes in the {len(ratios)} plans that keep any: from "
        f"{ratios[0][0]:.2f} to {ratios[-1][0]:.2f}, with a median of "
        f"{ratios[len(ratios) // 2][0]:.2f}. Outside a factor of 2: {', '.join(outside) or 'none'}."
    )
    bare = [e.measured.kept_bytes / e.modelled_bytes for e in found if e.modelled_bytes]
    print(f"Without the label sets: from {min(bare):.2f} to {max(bare):.2f}.")
    costs = ", ".join(f"`{name}` {getattr(fitted, name) * 1e6:.3g}" for name in TIMED)
    print(f"\nFitted unit costs, in ns (a default where none was identified): {costs}.")


def plot(found, fitted, path):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.3), layout="constrained")
    cpu, memory = figure.subplots(1, 2)
    for selected, label, marker in ((False, "baseline", "s"), (True, "selected plan", "o")):
        own = [each for each in found if each.selected == selected]
        style = {"s": 18, "marker": marker, "alpha": 0.75, "color": f"C{int(not selected)}"}
        modelled = [each.modelled(fitted) for each in own]
        cpu.scatter(modelled, [each.measured.cpu for each in own], label=label, **style)
        own = [each for each in own if each.modelled_bytes]
        measured = [each.measured_bytes for each in own]
        memory.scatter([each.modelled_bytes for each in own], measured, **style)
    for axes, title in ((cpu, "CPU ms per second, with fitted unit costs"), (memory, "Bytes kept")):
        axes.set(xscale="log", yscale="log", title=title, xlabel="modelled", ylabel="measured")
        limits = [*axes.get_xlim(), *axes.get_ylim()]
        ends = np.array([min(limits), max(limits)])
        axes.fill_between(ends, ends / 2, ends * 2, color="0.9", zorder=0, label="a factor of 2")
        axes.plot(ends, ends, color="0.5", linewidth=0.8, zorder=0)
        axes.set(xlim=ends, ylim=ends)
        axes.minorticks_off()
    cpu.legend(frameon=False, loc="upper left")
    with mpl.rc_context({"svg.hashsalt": "cost model"}):
        figure.savefig(path, dpi=100, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--costs", type=Path, help="a file from `planner calibrate`")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs" / "cost-model.png")
    parser.add_argument("--each", action="store_true", help="list every plan on standard error")
    given = parser.parse_args()
    if given.costs:
        example = ROOT / "planner" / "examples" / "p99.yaml"
        fitted = load_workload([example, given.costs]).deployment.unit_costs
    else:
        fitted = UnitCosts(**fit(time_probes(PROBES)).costs)
    left_out, found = {}, []
    for each in points(left_out):
        found.append(each)
        if given.each:
            print(
                f"{each.case} {'selected' if each.selected else 'baseline'}: "
                f"CPU {each.modelled(fitted):.3g} modelled, {each.measured.cpu:.3g} measured; "
                f"bytes {each.modelled_bytes:.0f}, {each.measured_bytes:.0f}",
                file=sys.stderr,
            )
    report(found, fitted, left_out)
    plot(found, fitted, given.plot)


if __name__ == "__main__":
    main()
