"""A finding names the stage that lost a plan, or the rule and the node that went wrong."""

import json
from dataclasses import replace

import pytest

from fuzz.campaign import checker
from fuzz.findings.blame.verdicts import NeverOffered, Step
from fuzz.findings.evidence import crash, violation, with_workload
from fuzz.findings.finding import Conditions, Finding
from fuzz.findings.folder import read_finding, write_finding
from fuzz.relations import RELATIONS, Trial, Verdict
from planner import operators as op
from planner.errors import InputError, InvariantError
from planner.importers import parse_duration
from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.ir.reasons import PruneReason
from planner.optimizer.capabilities import Capabilities
from planner.optimizer.memo import floors
from planner.optimizer.physical import expand
from planner.optimizer.physical.space import Pruned
from planner.optimizer.rules import RULES
from planner.optimizer.rules.rule import Rule
from planner.optimizer.selection import select
from planner.regression.corpus import Corpus
from planner.regression.planned import plan_case
from tests.building import NO_RAW
from tests.fuzz.test_planted import wrong_pane_edge  # noqa: F401 (a fixture)
from tests.fuzz.test_witnesses import ABSENCES
from tests.fuzz.trials import case, sql_case

WINDOW = case("sum_over_time(x[10m])")
QUANTILE = case("quantile_over_time(0.9, x[10m])", accuracy={"max_error": 0.05, "metric": "rank"})


def failure(relation, tried, *disabled_rules):
    trial = Trial(tried, disabled_rules)
    outcome = RELATIONS[relation].check(trial)
    assert outcome.verdict is Verdict.VIOLATED
    return violation(relation, outcome, trial)


def saved(found, tried, folder):
    conditions = Conditions(disabled_rules=(), tolerance=1e-3, timeout=60)
    finding = Finding(
        seed=1, case_number=1, conditions=conditions, failure=found, case=tried.to_json()
    )
    write_finding(finding, folder)
    assert read_finding(folder) == finding
    first_line = (folder / "report.md").read_text().partition("\n")[0]
    return json.loads((folder / "finding.json").read_text()), first_line


def with_rule(monkeypatch, name, offers):
    monkeypatch.setitem(RULES.built_in, name, Rule(name, "pass2", "Planted.", offers))


@pytest.mark.parametrize(("rule", "relation", "tried"), ABSENCES)
def test_a_rule_that_is_switched_off_never_offered_the_plan(rule, relation, tried):
    blame = failure(relation, tried, rule).blame
    assert (blame.verdict, blame.rule, blame.switched_off) == ("never_offered", rule, True)


@pytest.mark.parametrize(("rule", "relation", "tried"), ABSENCES)
def test_a_rule_whose_precondition_never_holds_is_named(rule, relation, tried, monkeypatch):
    monkeypatch.setitem(RULES.built_in, rule, replace(RULES[rule], offers=lambda memo: ()))
    blame = failure(relation, tried).blame
    assert (blame.verdict, blame.rule, blame.switched_off) == ("never_offered", rule, False)


def test_the_report_begins_with_the_group_and_the_missing_candidate(tmp_path):
    tried = case("sum by (job) (x)")
    document, line = saved(failure("filter-on-group-key", tried, "rollup"), tried, tmp_path / "f")
    candidate = document["blame"]["candidate"]
    assert document["blame"]["verdict"] == "never_offered"
    assert candidate["operator"].startswith("KeyFilter")
    assert line.startswith("# never_offered: the rule `rollup` is switched off")
    assert candidate["group"] in line


@pytest.mark.parametrize("relation", ["exhaustive-agrees", "unpruned-agrees", "longer-window"])
def test_a_dominance_check_that_is_too_loose_pruned_the_plan(relation, monkeypatch):
    def no_stores(space, prices):
        stores = (n for n in space.producers if space.candidates[n].computation.is_store)
        return space.without(dict.fromkeys(stores, Pruned(PruneReason.DOMINATED)))

    monkeypatch.setattr(select, "prune", no_stores)
    blame = failure(relation, WINDOW).blame
    assert (blame.verdict, blame.stage, blame.reason) == ("pruned", "stage3", "dominated")
    assert blame.candidate.operator.startswith(("Panes", "KeptSteps"))


def test_a_capability_that_is_wrongly_denied_pruned_the_plan_in_stage_2(monkeypatch):
    class NoStores(Capabilities):
        def problem(self, computation, placement):
            return PruneReason.RESULTS_NOT_KEPT if computation.is_store else None

    monkeypatch.setattr(expand, "Capabilities", NoStores)
    blame = failure("longer-window", WINDOW).blame
    assert (blame.verdict, blame.stage, blame.reason) == ("pruned", "stage2", "results_not_kept")


def test_a_floor_that_is_too_high_pruned_the_sketch(monkeypatch):
    least = floors._least_sizes
    monkeypatch.setattr(floors, "_least_sizes", lambda *arguments: least(*arguments)[-1:])
    blame = failure("sketches-offered", QUANTILE).blame
    assert (blame.verdict, blame.stage, blame.reason) == ("pruned", "stage1_pass2", "below_floor")


def test_a_search_that_passes_a_plan_over_outbid_it(monkeypatch):
    search = select.search

    def without_stores(space, prices, safe, *rest):
        stores = (n for n in space.producers if space.candidates[n].computation.is_store)
        fewer = space.without(dict.fromkeys(stores, Pruned(PruneReason.DOMINATED)))
        return search(fewer, prices, select.safest(fewer, prices)[0], *rest)

    monkeypatch.setattr(select, "search", without_stores)
    monkeypatch.setattr(select, "prune", lambda space, prices: space.without({}))
    found = failure("longer-window", WINDOW)
    assert found.blame.verdict == "outbid"
    costs = found.blame.selected_cost, found.blame.witness_cost
    assert costs == (found.costs["selected"], found.costs["witness"])


def abs_of_ceil(memo):
    """True only of whole numbers, which the validator cannot tell."""
    for result in memo.groups:
        if isinstance(result.operator, op.Function) and result.operator.name == "abs":
            rounded = Expr(replace(result.operator, name="ceil"), result.inputs)
            yield Computation(result, result.operator, (rounded,))


@pytest.mark.parametrize(
    "text", ["abs(x)", "sum(abs(x)) + 1", "max_over_time(sum by (job) (abs(x))[5m:1m])"]
)
def test_an_unsound_rule_is_named_alone_with_its_node(text, monkeypatch, tmp_path):
    with_rule(monkeypatch, "planted", abs_of_ceil)
    tried = replace(case(text), data=replace(WINDOW.data, patterns=(("0.1", "2.5"),)))
    found = failure("any-plan", tried)
    document, line = saved(found, tried, tmp_path / "finding")
    assert document["blame"]["rules"] == ["planted"]
    assert document["blame"]["node"]["group"].startswith("abs(")
    assert line.startswith("# wrong_answer: caused by `planted`;")

    corpus = Corpus(tmp_path / "finding", tmp_path / "snapshots")
    (problem,) = plan_case(corpus, corpus.folder / "corpus-case.yaml").problems
    assert problem.startswith("answers: ")
    monkeypatch.undo()
    assert not plan_case(corpus, corpus.folder / "corpus-case.yaml").problems


def test_an_unsound_candidate_that_the_validator_refuses_is_a_wrong_answer(monkeypatch):
    def sum_of_the_other(memo):
        first, *others = (query.expr for query in memo.workload.queries)
        yield from (Computation(first, other.operator, other.inputs) for other in others)

    with_rule(monkeypatch, "planted", sum_of_the_other)
    with pytest.raises(InvariantError) as raised:
        RELATIONS["any-plan"].check(Trial(case("sum(x)", "max(x)")))
    blame = crash("any-plan", raised.value).blame
    assert (blame.verdict, blame.rules) == ("wrong_answer", ("planted",))


@pytest.mark.parametrize(
    "tried",
    [
        case("abs(sum(sum_over_time(x[10m])))", deployment=NO_RAW),
        sql_case("SELECT job, sum(v) FROM {t} WHERE {w} GROUP BY job", deployment=NO_RAW),
    ],
)
def test_wrong_panes_are_blamed_on_their_rule_and_fail_as_a_corpus_case(
    tried, request, monkeypatch, tmp_path
):
    request.getfixturevalue("wrong_pane_edge")
    found = failure("same-answers", tried)
    assert found.blame.rules[0] == "tumbling_panes"
    assert "exact_accumulator" in found.blame.rules or "fuse" in found.blame.rules
    assert found.blame.node.operator.startswith("SummaryMerge")

    (file := tmp_path / "case.yaml").write_text(found.attachments["corpus-case.yaml"])
    corpus = Corpus(tmp_path, tmp_path / "snapshots")
    assert plan_case(corpus, file).problems[0].startswith("answers: the selected plan is wrong")
    monkeypatch.undo()
    assert not plan_case(corpus, file).problems


def test_a_crash_has_no_blame_and_its_report_begins_with_the_message(tmp_path):
    with pytest.raises(InputError) as raised:
        parse_duration("soon")
    document, line = saved(crash("any-plan", raised.value), WINDOW, tmp_path / "finding")
    assert "blame" not in document
    assert line.startswith("# raised: ")
    assert "soon" in line


def test_a_bar_in_a_matcher_is_quoted_as_it_was_typed():
    step = Step(group='x{zone=~"a|b"}', operator="Scan(x)", inputs=())
    assert '`x{zone=~"a|b"}`' in str(NeverOffered(stage="pass2", candidate=step, rule=None))


def test_a_crash_on_a_derived_workload_fails_as_a_corpus_case(monkeypatch, tmp_path):
    def sum_of_the_other(memo):
        first, *others = (query.expr for query in memo.workload.queries)
        yield from (Computation(other, first.operator, first.inputs) for other in others)

    with_rule(monkeypatch, "planted", sum_of_the_other)
    tried = case("sum by (job) (x)")
    found = with_workload(checker._check("coarser-grouping", Trial(tried)).failure, tried)
    assert found.blame.rules == ("planted",)
    (file := tmp_path / "case.yaml").write_text(found.attachments["corpus-case.yaml"])
    corpus = Corpus(tmp_path, tmp_path / "snapshots")
    with pytest.raises(InvariantError, match="planted"):
        plan_case(corpus, file)
    monkeypatch.undo()
    assert not plan_case(corpus, file).problems


ROUGH = {"max_error": 0.1, "metric": "relative"}
TOP = case("topk(5, sum_over_time(x[10m]))", accuracy={"max_error": 0.05, "metric": "frequency"})
DISTINCT = sql_case("SELECT job, count(DISTINCT v) FROM {t} WHERE {w} GROUP BY job", accuracy=ROUGH)


@pytest.mark.parametrize(
    ("family", "tried"),
    [
        ("kll", QUANTILE),
        ("ddsketch", case("quantile_over_time(0.9, x[10m])", accuracy=ROUGH)),
        *((family, DISTINCT) for family in ("hll", "kmv", "univmon")),
        *((family, TOP) for family in ("count_min_heap", "count_sketch_heap")),
    ],
)
def test_a_sketch_that_is_switched_off_never_offered_the_plan(family, tried):
    blame = failure("sketches-offered", tried, family).blame
    assert (blame.verdict, blame.rule, blame.switched_off) == ("never_offered", family, True)
