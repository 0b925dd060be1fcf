"""The gate's verdict on rises, renames, guesses and syntax."""

from dataclasses import replace

import pytest

from planner.regression.gate import CostBasis
from planner.regression.table import as_text
from tests.regression.gating import (
    BALLAST,
    GATE,
    alert,
    dashboard,
    group,
    problems,
    record,
    review,
)

SHORT, LONG = (f"sum by (job) (rate(x_total[{window}]))" for window in ("5m", "6h"))
ONE_QUERY = ("1 query rose by more than 50%",)
BOTH_METRICS = pytest.mark.parametrize("gate", [replace(GATE, metric=m) for m in CostBasis])


def failures(comparison):
    return tuple(failure for change in comparison.changes for failure in change.failures)


@BOTH_METRICS
def test_a_rule_that_writes_far_more_series_fails(tmp_path, gate):
    facts = {"x": {"series": 50_000, "labels": {"job": 2, "user": 25_000}}}
    sides = ([record("r", f"sum by ({by}) (x)")] for by in ("job", "job, user"))
    done = review(tmp_path, *sides, gate, facts | {"r": {"series": 2}})
    assert len(failures(done)) == 2
    assert "To pass, make the queries that rose cheaper" in as_text(done)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a.yml": group(record("a:5m", SHORT))}, {"a.yml": group(record("a:6h", LONG))}),
        ({"a.yml": group(record("a", SHORT))}, {"a.yml": group(record("a", LONG), name="h")}),
        ({"a.yml": group(record("a", SHORT))}, {"b.yml": group(record("b", LONG), name="h")}),
        ({"a.yml": group(record("a", SHORT))}, {"a.yml": group(record("a", LONG, team="t"))}),
        ({"a.yml": group(record("a", SHORT))}, {"a.yml": group(record("b", SHORT), interval="5s")}),
        (
            {"a.yml": group(alert("A", "max(x)"))},
            {"a.yml": group(alert("B", "max(avg_over_time(x[1d]))"))},
        ),
        ({"a.yml": group(alert("A", "sum(y)"))}, {"b.yml": group(alert("A", "sum(rate(x[1d]))"))}),
        ({"a.json": dashboard("x")}, {"a.json": dashboard("avg_over_time(x[1d])", panel=7)}),
        ({"a.json": dashboard(SHORT)}, {"b.json": dashboard(LONG, "new", 7, "Other")}),
        ({"a.yml": group(record("a", SHORT))}, {"other/a.yml": group(record("b", LONG))}),
    ],
)
def test_a_rename_hides_no_rise(tmp_path, before, after):
    ballast = {"ballast.yml": group(BALLAST)}
    done = review(tmp_path, before | ballast, after | ballast, replace(GATE, above=None))
    assert failures(done) == ONE_QUERY


def test_a_renamed_case_is_compared_with_its_old_self(tmp_path):
    rules = [alert(name, f"{name} > 1") for name in "abc"]
    before = {"old/a.yml": group(*rules)}
    done = review(tmp_path, before, {"new/a.yml": group(*rules, alert("D", "d > 1"))})
    (change,) = done.changes
    assert (change.snapshot, change.previous_snapshot, done.unchanged) == ("new", "old", 0)
    assert change.failures == ("the baseline's cost rose by more than 5%",)
    assert not review(tmp_path, before, {"new/a.yml": group(*rules)}).failed


@BOTH_METRICS
def test_a_query_may_move_between_cases(tmp_path, gate):
    a, b = alert("A", "a > 1"), alert("B", "b > 1")
    before = {"one/r.yml": group(a, BALLAST), "two/r.yml": group(b)}
    assert not review(
        tmp_path, before, {"one/r.yml": group(a), "two/r.yml": group(b, BALLAST)}, gate
    ).failed


def test_a_renamed_rules_renamed_reader_is_followed(tmp_path):
    before = [BALLAST, record("a", "x"), alert("A", "max_over_time(a[5m]) > 1")]
    after = [BALLAST, record("b", "x"), alert("B", "max_over_time(b[1d]) > 1")]
    assert failures(review(tmp_path, before, after)) == ONE_QUERY


def test_an_unrelated_rule_is_not_taken_for_a_rename(tmp_path):
    other = record("job:y:rate6h", LONG.replace("x_total", "y_total"))
    done = review(tmp_path, [BALLAST, record("job:x:rate5m", SHORT)], [BALLAST, other])
    assert not done.failed
    assert sorted(query.kind for query in done.changes[0].queries) == ["added", "removed"]


def test_a_family_of_renamed_rules_pairs_by_window(tmp_path):
    def family(name):
        windows = ("5m", "30m", "1h", "6h", "1d")
        return [record(f"{name}:{w}", f'sum(rate(x{{job="{name}"}}[{w}]))') for w in windows]

    done = review(tmp_path, family("api"), family("web")[::-1])
    assert not done.failed
    assert all(q.previous_id == q.id.replace("web", "api") for q in done.changes[0].queries)


@BOTH_METRICS
def test_a_large_share_of_a_trivial_cost_passes(tmp_path, gate):
    """Two series cost 0.0004 over five minutes, and 0.0047 over six hours."""
    sides, facts = ([alert("A", expr)] for expr in (SHORT, LONG)), {"x_total": {"series": 2}}
    before, after = sides
    done = review(tmp_path, before, after, gate, facts)
    assert not done.failed
    assert "--ignore-below" in as_text(done)
    assert len(failures(review(tmp_path, before, after, replace(gate, ignore_below=0), facts))) == 2


@pytest.mark.parametrize(("count", "fails"), [(5, False), (50, True)])
def test_trivial_rises_add_up(tmp_path, count, fails):
    sides = ([alert(f"A{n}", f"{expr} > {n}") for n in range(count)] for expr in (SHORT, LONG))
    done = review(tmp_path, *sides, facts={"x_total": {"series": 2}})
    assert failures(done) == ("the baseline's cost rose by more than 5%",) * fails


MEASURED = {
    "cpu": {"series": 16_000, "labels": {"mode": 8}, "selectors": {'{mode=~".*irq"}': 400}},
    "small": {"series": 20},
}


@BOTH_METRICS
@pytest.mark.parametrize(
    ("before", "after", "fails"),
    [
        ('rate(cpu{mode=~".*irq"}[5m])', 'rate(cpu{mode=~"soft.*"}[5m])', False),
        ('rate(cpu{mode=~".*irq"}[5m])', 'rate(cpu{mode="softirq"}[5m])', False),
        ('rate(cpu{mode=~".*irq"}[5m])', 'rate(cpu{mode=~"soft.*"}[1d])', True),
        ('rate(cpu{mode=~".*irq"}[5m])', 'rate(cpu{mode!="idle"}[5m])', True),
        ("rate(small[5m])", "rate(renamed[5m])", False),
        ("rate(small[5m])", "rate(renamed[1d])", True),
        ("rate(cpu[5m])", "rate(renamed[6h])", True),
    ],
)
def test_a_guess_is_compared_with_a_guess(tmp_path, gate, before, after, fails):
    sides = ([record("r", expr), alert("A", "r > 1")] for expr in (before, after))
    done = review(tmp_path, *sides, gate, MEASURED)
    assert (done.failed, problems(done)) == (fails, [("needs_measuring", "r")]), as_text(done)
    assert "planner stats" in as_text(done)


def test_a_panel_is_compared_like_with_like_too(tmp_path):
    exprs = (f'sum(cpu{{job="$job", mode=~"{mode}"}})' for mode in (".*irq", "soft.*"))
    done = review(tmp_path, *({"d.json": dashboard(expr)} for expr in exprs), facts=MEASURED)
    assert (done.failed, problems(done)) == (False, [("needs_measuring", "A")])
    assert "0% like for like" in as_text(done)


@pytest.mark.parametrize("after", ['cpu{mode=~"i.*"}', "cpu"])
def test_a_measured_rise_fails(tmp_path, after):
    selectors = {'{mode=~".*irq"}': 400, '{mode=~"i.*"}': 6000}
    facts = {"cpu": MEASURED["cpu"] | {"selectors": selectors}}
    sides = ([alert("A", expr)] for expr in ('cpu{mode=~".*irq"}', after))
    done = review(tmp_path, *sides, facts=facts)
    assert (done.failed, problems(done)) == (True, [])


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("b.yml", group(alert("A", "sum(rate(x[5m])")), "invalid_query"),
        ("b.yml", group(alert("A", "x > > 1")), "invalid_query"),
        ("b.yml", group(alert("A", "rat(x[5m])")), "invalid_query"),
        ("b.yml", group(alert("A", 'x{a=~"("}')), "invalid_query"),
        ("b.yml", group({"alert": "A"}), "invalid_query"),
        ("b.json", dashboard("sum(x"), "invalid_query"),
        ("b.yml", "groups:\n- name: g\n  rules: [\n", "invalid_file"),
        ("b.yml", group({"expr": "up"}), "invalid_file"),
        ("b.yml", group(alert("A", "up") | {"lables": {"a": "b"}}), "invalid_file"),
        ("b.yml", group(alert("A", "up") | {"annotations": {"a": "{{ $value }"}}), "invalid_file"),
        ("b.yml", {"groups": 2 * group(alert("A", "up"))["groups"]}, "invalid_file"),
        ("b.json", '{"panels": [', "invalid_file"),
        ("b.yml", group(alert("A", "x default 0")), "unsupported_query"),
        ("b.yml", group(alert("A", "rollup_candlestick(x[5m])")), "unsupported_query"),
        ("b.yml", "groups:\n{{- if .Values.a }}\n- name: a\n{{- end }}\n", "unsupported_file"),
    ],
)
def test_new_syntax_fails_if_invalid_and_warns_if_unsupported(tmp_path, name, content, kind):
    before = {"a.yml": group(BALLAST)}
    after = before | {name: content}
    done = review(tmp_path, before, after)
    assert [found for found, _ in problems(done)] == [kind]
    assert (done.failed, done.changes[0].cause) == (kind.startswith("invalid"), "queries")
    # What the base holds already is not this change's fault, even under another name.
    later = review(
        tmp_path, after, before | {f"c{name[1:]}": content, "z.yml": group(alert("Z", "z"))}
    )
    assert (later.failed, problems(later)) == (False, [])


def test_a_new_case_with_an_invalid_rule_fails(tmp_path):
    before = {"a.yml": group(BALLAST)}
    assert review(
        tmp_path, before, before | {"new/b.yml": group(alert("A", "x >"), BALLAST)}
    ).failed


def test_mending_one_file_does_not_excuse_breaking_another(tmp_path):
    broken, good = "groups: [", group(alert("A", "a"))
    rest = {"z.yml": group(BALLAST)}
    before, after = (
        {"a.yml": broken, "b.yml": good},
        {"a.yml": group(alert("C", "c")), "b.yml": broken},
    )
    done = review(tmp_path, before | rest, after | rest)
    assert failures(done) == ("1 query is no longer planned", "1 file is invalid")


def test_a_rule_may_go_as_an_unsupported_file_comes(tmp_path):
    chart = "groups:\n{{- if .Values.a }}\n- name: a\n{{- end }}\n"
    after = {"rules.yml": group(BALLAST), "chart.yml": chart}
    assert not review(tmp_path, [BALLAST, alert("A", "a")], after).failed


def test_a_measured_rule_may_be_renamed_with_its_readers(tmp_path):
    facts = {"x": {"series": 5000}, "old": {"series": 3}}
    sides = ([record(name, "x > 100"), alert("A", f"{name} > 200")] for name in ("old", "new"))
    done = review(tmp_path, *sides, facts=facts)
    assert (done.failed, problems(done)) == (False, [("needs_measuring", "A")])
