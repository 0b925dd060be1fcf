"""Each oracle for PromQL holds, and then shows a fault that the plan and the baseline share."""

from dataclasses import replace

import numpy as np
import pytest

from fuzz.campaign.drawing import draw
from fuzz.case import Recipe
from fuzz.engines import started
from fuzz.relations import Verdict, refused_alike, saved_alike
from fuzz.relations.servers import PROMETHEUS, VICTORIA_METRICS
from fuzz.strategies.data import TODAY
from fuzz.strategies.promql import metricsql_cases
from fuzz.witnesses.writing.promql import promql as written
from fuzz.witnesses.writing.style import UnwritableError
from planner import operators as op
from planner.checking.answers import bounded, checker
from planner.checking.engines import EngineUnavailableError
from planner.compile import checks
from planner.data import openmetrics, responses
from planner.frontend.promql import lower, metricsql, prescan, printing
from planner.frontend.refusal import QueryError, Refusal
from planner.functions import FUNCTIONS
from planner.ir.expr import Expr
from planner.optimizer.validation import derivation
from planner.runtime.frame import Frame
from planner.runtime.recording.writer import RuleWriter
from tests.conftest import unavailable
from tests.fuzz.trials import case, checked

UNEVEN = Recipe((("1", "7", "2"), ("250", "0.1")), start=TODAY)
ENGINES = {
    "prometheus-agrees": PROMETHEUS,
    "refused-alike": PROMETHEUS,
    "victoriametrics-agrees": VICTORIA_METRICS,
}


def outcome(name, tried):
    if name in ENGINES and isinstance(absent := started(ENGINES[name]), EngineUnavailableError):
        unavailable(str(absent))
    return checked(name, tried)


def verdicts(name, tried):
    """Of several tries, since a check makes only a few of the changes that it might."""
    return {outcome(name, replace(tried, choices=(n,))).verdict for n in range(8)}


def ends_windows_early(patch):
    ends = Frame.ends
    patch.setattr(Frame, "ends", lambda frame, window: ends(frame, window) - 1)


def takes_floor_for_ceil(patch):
    patch.setitem(FUNCTIONS, "ceil", replace(FUNCTIONS["floor"], name="ceil"))


def prints_without_for_by(patch):
    write = printing.Printer.aggregation
    patch.setattr(
        printing.Printer, "aggregation", lambda *call: write(*call).replace(" by ", " without ")
    )


def takes_the_first_for_the_last(patch):
    patch.setitem(metricsql.EXTENSIONS, "tlast_over_time", metricsql.EXTENSIONS["tfirst_over_time"])


def reads_octal_as_decimal(patch):
    number_of = prescan.number_of
    patch.setattr(prescan, "number_of", lambda text: number_of(text.lstrip("0x") or "0"))


def takes_anything(patch):
    def lower(text, metricsql):
        if text.count("\n"):
            raise QueryError(Refusal.UNSUPPORTED, "MetricsQL")

    patch.setattr(refused_alike, "lower", lower)


def trusts_a_saved_plan(patch):
    for name in ("plan_problems", "split_problems"):
        patch.setattr(checks, name, lambda *_: ())

    def widen(document, _):
        window = next(n["operator"]["Range"] for n in document["nodes"] if "Range" in n["operator"])
        window["window"]["length"] //= 2
        return "with half the window"

    patch.setattr(saved_alike, "_alter", widen)


def writes_no_markers(patch):
    write = RuleWriter.write

    def unmarked(writer, answer):
        answer, samples = write(writer, answer)
        return answer, samples.without_markers()

    patch.setattr(RuleWriter, "write", unmarked)


def loses_a_millisecond(patch):
    read = openmetrics._thousandths
    patch.setattr(openmetrics, "_thousandths", lambda *time: read(*time) // 2000 * 2000)


def prints_few_digits(patch):
    patch.setattr(responses, "format_value", lambda value: f"{value:.3g}")


def allows_a_thousandth(patch):
    patch.setattr(bounded, "ROUNDING", 1e-3)


def finds_everything_equal(patch):
    patch.setattr(checker, "_equal", lambda aligned: np.ones(len(aligned.times), dtype=bool))


@pytest.mark.parametrize(
    ("name", "text", "plant"),
    [
        ("prometheus-agrees", "sum_over_time(x[1m])", ends_windows_early),
        ("prometheus-agrees", "sum(rate(c[5m]))", ends_windows_early),
        ("prometheus-agrees", "ceil(x)", takes_floor_for_ceil),
        ("prometheus-agrees", "sum by (job) (x)", prints_without_for_by),
        ("reference-agrees", "ts_of_last_over_time(x[1m])", ends_windows_early),
        ("reference-agrees", "ceil(x)", takes_floor_for_ceil),
        ("victoriametrics-agrees", "tlast_over_time(x[5m])", takes_the_first_for_the_last),
        ("printed-alike", "sum by (job) (x)", prints_without_for_by),
        ("printed-alike", "x * 64 + 32", reads_octal_as_decimal),
        ("refused-alike", "sum by (job) (rate(c[5m]))", takes_anything),
        ("saved-alike", "mad_over_time(x[5m])", trusts_a_saved_plan),
        ("data-reads-back", "x", loses_a_millisecond),
        ("data-reads-back", "x / 7", prints_few_digits),
        ("wrong-answers-refused", "sum(x)", allows_a_thousandth),
        ("wrong-answers-refused", "topk(2, x)", finds_everything_equal),
    ],
)
def test_an_oracle_shows_a_fault_of_its_kind(name, text, plant, monkeypatch):
    language = "metricsql" if name.startswith("victoria") else "promql"
    tried = case(text, data=UNEVEN, language=language)
    assert outcome(name, tried).verdict is Verdict.HOLDS
    plant(monkeypatch)
    assert Verdict.VIOLATED in verdicts(name, tried)


@pytest.mark.parametrize(
    ("text", "pattern", "difference"),
    [
        ("rate(c[3m:1m])", ("1", "7", "2"), "a subquery's step on the far edge"),
        ("increase(c[7m])", ("4", "5"), None),
        ("stddev by (job, zone, code) (x)", ("NaN",), "a variance of 0"),
        ("stddev by (job, zone, code) (x)", ("1",), None),
        ("year(x)", ("+Inf",), "no time"),
        ("x atan2 2", ("1",), "through atan2"),
        ("sum(x) atan2 2", ("1",), None),
        ("topk(-Inf, x)", ("1",), "a k of -Inf"),
        ("x < on (job) sum by (job) (-x)", ("1",), "a match that a comparison drops"),
        ('max_over_time({__name__=~"x|c",job=~".+"}[1m])', ("1",), None),
        ('absent(x{job="a",job="b"}) or sinh(x)', ("1", "stale", "2"), None),
    ],
)
def test_prometheus_2_is_excused_only_where_it_is_known_to_differ(text, pattern, difference):
    found = outcome("prometheus-agrees", case(text, data=Recipe((pattern,), start=TODAY)))
    assert found.verdict is (Verdict.INCONCLUSIVE if difference else Verdict.HOLDS)
    assert found.reason.endswith(difference or "")


def test_drawn_metricsql_gives_what_victoriametrics_gives():
    for number in range(4):
        found = outcome("victoriametrics-agrees", draw(metricsql_cases(), 1, number))
        assert found.verdict is Verdict.HOLDS
        assert found.nonempty >= len(metricsql.EXTENSIONS)


def test_a_rule_that_writes_no_staleness_markers_is_caught(monkeypatch):
    tried = case("x > 3", data=UNEVEN)

    def found():
        outcomes = (checked("recordings-read", replace(tried, choices=(n,))) for n in range(10))
        return {one.verdict for one in outcomes if one}

    assert found() == {Verdict.HOLDS}
    writes_no_markers(monkeypatch)
    assert Verdict.VIOLATED in found()


def test_a_validator_that_trusts_any_filter_is_caught(monkeypatch):
    texts = ("sum by (job) (x)", 'sum by (job) (x{job="a"})', 'sum by (job) (x{zone="a"})')
    tried = case(*texts, data=UNEVEN, every="once", phase=None)
    assert verdicts("forged-plans-refused", tried) == {Verdict.HOLDS}
    monkeypatch.setattr(derivation, "_filters", lambda *_: True)
    assert Verdict.VIOLATED in verdicts("forged-plans-refused", tried)


def test_no_witness_is_written_with_a_conversion_of_buckets_that_has_no_name():
    quantile = lower("histogram_quantile(0.9, x)", metricsql=True)
    assert written(quantile) == "histogram_quantile(0.9, x)"
    with pytest.raises(UnwritableError):
        written(Expr(op.Function("abs"), quantile.inputs))
