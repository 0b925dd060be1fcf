import json
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import strategies as st

from fuzz.campaign import corpus as corpus_module
from fuzz.campaign import parts
from fuzz.campaign.checker import _check
from fuzz.campaign.checks import Checker
from fuzz.campaign.corpus import Corpus
from fuzz.campaign.coverage import Branches, FileBranches
from fuzz.campaign.focus import focus_named
from fuzz.campaign.folder import write_campaign
from fuzz.campaign.guide import Guide
from fuzz.campaign.jobs import Bench
from fuzz.campaign.merge import merge_campaigns
from fuzz.campaign.messages import Draw, Job, Tried
from fuzz.campaign.settings import Focus, Settings, Shards
from fuzz.campaign.summary import Ending, blank_summary
from fuzz.campaign.tally import Tally
from fuzz.case import Case
from fuzz.findings.finding import Conditions
from fuzz.relations import RELATIONS, Trial
from fuzz.strategies.generator import Audience, Generator
from fuzz.strategies.registry import GENERATORS
from planner.cli.signals import STOPS, handled, interrupt
from planner.errors import InputError
from tests.fuzz.campaigns import Desk


def settings(**changes):
    return Settings(
        **{
            "seed": 1,
            "relations": ("same-answers",),
            "conditions": Conditions(disabled_rules=(), tolerance=1e-3, timeout=600),
            "language": None,
            "seed_queries": (),
            "versions": {},
        }
        | changes
    )


def toy(name, **more):
    digits = st.tuples(*[st.integers(0, 7)] * 5)
    cases = digits.map(lambda drawn: Case({"queries": []}, drawn))
    return Generator(name, lambda aim: cases, audience=Audience.ALL, **more)


def use(monkeypatch, *generators):
    monkeypatch.setattr(parts, "GENERATORS", {one.name: one for one in generators})


def tried(turn, seconds=0.1):
    return Tried(draw=Draw(generator="g", seed=1, turn=turn), seconds=seconds)


def test_every_generator_has_a_relation_and_every_name_that_links_them_exists():
    assert list(parts.sources(settings(relations=tuple(RELATIONS)))) == list(GENERATORS)
    assert {name for one in RELATIONS.values() for name in one.generators} <= set(GENERATORS)
    assert {name for one in GENERATORS.values() for name in one.relations} <= set(RELATIONS)


def test_generators_draw_by_their_shares_and_no_turn_comes_twice(monkeypatch):
    use(monkeypatch, toy("often", share=2), toy("seldom", share=0.5))
    sources = parts.sources(settings())
    draws = [draw for number in range(1, 201) for draw in parts.draws(sources, number)]
    assert Counter(draw.generator for draw in draws) == {"often": 200, "seldom": 50}
    assert len(set(draws)) == 250
    assert {n % 4 for n in range(1, 201) if len(list(parts.draws(sources, n))) == 2} == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("focus", "topic"),
    [(Focus(name="irate"), "irate"), (Focus(name="", paths=("planner/data/tables",)), None)],
)
def test_a_focus_leaves_the_generators_that_serve_it(monkeypatch, focus, topic):
    serving = toy("serving", share=0.1, topics=lambda: ["irate"], paths=("planner/data",))
    use(monkeypatch, toy("other", paths=("planner/database",)), serving)
    (draw,) = parts.draws(parts.sources(settings(focus=focus)), 2)
    assert (draw.generator, draw.topic) == ("serving", topic)


@pytest.mark.parametrize("name", ["planner/ir/", "./planner/ir", "ir", "planner.ir"])
def test_a_path_is_taken_as_it_is_typed(name):
    assert focus_named(name).paths == ("planner/ir",)


def test_a_rules_file_stands_for_the_rule():
    assert focus_named("planner/sketches/kll.py").rule == "kll"


def test_under_a_rules_focus_the_rule_fires_in_what_is_checked():
    focused = settings(relations=("objective-is-plan-cost",), focus=focus_named("rollup"))
    with closing(Checker()) as checker:
        bench = Bench(focused, checker)
        results = [result for n in range(1, 7) for result in bench.do(Job(case_number=n))]
    checks = [check for result in results for check in result.checks if check.status]
    assert checks
    assert all("rollup" in check.rules_fired for check in checks)


def test_a_generator_that_raises_gives_a_finding_that_replays(monkeypatch):
    def fail(aim):
        raise ZeroDivisionError

    use(monkeypatch, Generator("broken", fail, audience=Audience.ALL))
    source = parts.sources(settings())["broken"]
    stored = json.loads(json.dumps(source.case(source.draw(0))[1].to_json()))
    trial = Trial(Case.from_json(stored))
    assert _check("same-answers", trial).failure.reason.startswith("ZeroDivisionError in fuzz/")
    use(monkeypatch, toy("broken"))
    assert _check("same-answers", trial).status is None


def test_a_guide_opens_a_lock_that_chance_would_not(monkeypatch):
    """Five digits of eight, each a branch within the last. 1,500 blind draws have a 4% chance."""
    use(monkeypatch, toy("lock", share=5))
    guide, source = Guide(settings(), Corpus()), parts.sources(settings())["lock"]
    depths = set()
    for number in range(1, 1501):
        results = []
        for draw, case in map(source.case, guide.draws(number)):
            depth = next((n for n, digit in enumerate(case.choices) if digit != 3), 5)
            depths.add(depth)
            results.append(Tried(draw=draw, seconds=0.1, reached=(f"m.py:{depth}+",)))
        guide.learn(number, results)
        if 5 in depths:
            break
    assert 5 in depths
    assert len(guide.corpus.entries) == len(depths)


def test_under_a_lines_focus_a_guide_turns_to_what_reaches_it(monkeypatch):
    use(monkeypatch, toy("claims", share=5, paths=("planner/ir",)), toy("reaches"))
    focus = Focus(name="", paths=("planner/ir/plan.py",), probes=("planner/ir/plan.py:9+",))
    guide, late = Guide(settings(focus=focus), Corpus()), Counter()
    for number in range(1, 201):
        draws = guide.draws(number)
        late.update(draw.generator for draw in draws if number > 100)
        reach = {"claims": (), "reaches": focus.probes}
        guide.learn(number, [Tried(draw=d, seconds=0.1, reached=reach[d.generator]) for d in draws])
    assert late["reaches"] > 3 * late["claims"]


def test_a_guide_tries_the_stored_draws_that_reached_its_focus_first(tmp_path, monkeypatch):
    use(monkeypatch, toy("g"))
    corpus = Corpus.open(tmp_path)
    for turn in range(1, 9):
        corpus.offer(tried(turn), {f"m.py:{turn}"}, every_check=True)
    corpus.offer(
        Tried(draw=Draw(generator="gone", seed=1, turn=1), seconds=1),
        {"m.py:5", "x"},
        every_check=True,
    )
    focus = Focus(name="", paths=("m.py",), probes=("m.py:5",))
    assert Guide(settings(focus=focus), Corpus.open(tmp_path)).draws(1)[0] == tried(5).draw


def test_a_corpus_keeps_only_what_is_new_and_stays_within_its_bound(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_module, "MOST", 10)
    corpus = Corpus.open(tmp_path)
    assert corpus.offer(tried(0), {"a", "b", "c"}, every_check=True)
    assert not Corpus.open(tmp_path).offer(tried(1), {"b"}, every_check=True)
    for turn in range(2, 40):
        corpus.offer(tried(turn), {f"only {turn}"}, every_check=True)
    assert len(list(tmp_path.iterdir())) == 10
    assert 0 in {entry.draw.turn for entry in Corpus.open(tmp_path).entries.values()}


def test_after_a_change_an_entry_earns_its_place_again(tmp_path, monkeypatch):
    corpus = Corpus.open(tmp_path)
    for turn in (1, 2):
        corpus.offer(tried(turn), {f"only {turn}"}, every_check=True)
    monkeypatch.setattr(corpus_module, "source_digest", lambda: "changed")
    corpus = Corpus.open(tmp_path)
    assert corpus.offer(tried(1), {"both"}, every_check=True)
    corpus.offer(tried(2), {"both"}, every_check=False)
    assert len(list(tmp_path.iterdir())) == 2
    corpus.offer(tried(2), {"both"}, every_check=True)
    assert [entry.draw.turn for entry in Corpus.open(tmp_path).entries.values()] == [1]


def test_damage_loses_only_the_damaged_entries_and_no_other_file(tmp_path, capsys):
    Corpus.open(tmp_path).offer(tried(1), {"a"}, every_check=True)
    (whole,) = tmp_path.iterdir()
    text = whole.read_bytes()
    damage = [b"", text[:50], b"\xff\x00", b"[]", text.replace(b'"prefix": "', b'"prefix": "z')]
    for number, content in enumerate(damage):
        (tmp_path / f"draw-{number:016}.json").write_bytes(content)
    (later := tmp_path / f"draw-{'f' * 16}.json").write_bytes(text.replace(b"/v1", b"/v2"))
    (mine := tmp_path / "notes.json").write_text("mine")
    assert list(Corpus.open(tmp_path).entries) == [whole.name]
    assert set(tmp_path.iterdir()) == {whole, later, mine}
    assert "without 5 damaged files" in capsys.readouterr().err


def test_a_guided_campaign_keeps_branches_and_plan_shapes_and_still_shrinks(tmp_path):
    desk, run = Desk(tmp_path), "run --cases 1 --workers 1 --corpus kept --focus workloads"
    desk.run(f"{run} --relations objective-is-plan-cost --out first", 0)
    kept = [json.loads(file.read_text()) for file in (tmp_path / "kept").iterdir()]
    rare = {feature for entry in kept for feature in entry["rare"]}
    assert any(feature.startswith("planner/optimizer/") for feature in rare)
    assert any(" reads " in feature for feature in rare)
    planted = {"objective-is-plan-cost": "always_raise"}
    desk.run(f"{run} --shrink-time 1s --out second", 1, planted)
    assert desk.summary("second")["settings"]["guided"]
    finding = desk.files("second")["findings/001-objective-is-plan-cost/finding.json"]
    assert json.loads(finding)["shrunk"]


def test_merged_shards_cover_the_union_of_their_branches(tmp_path):
    ways = FileBranches(covered=(), missing=("3+", "3-", "10+", "10-"))
    branches = Branches(files={"planner/ir/a.py": ways, "planner/cli/b.py": ways})

    def shard(name, number, reached, source="same"):
        shards = Shards(held=(number,), count=2)
        blank = blank_summary(settings(), shards, Ending.COMPLETE, source=source)
        (folder := tmp_path / name).mkdir()
        write_campaign(blank, Tally(reached=frozenset(reached)), folder, branches)
        return folder

    one = shard("one", 1, ["planner/ir/a.py:3+", "planner/ir/a.py:3-", "planner/ir/a.py:5"])
    two = shard("two", 2, ["planner/ir/a.py:3+", "planner/ir/a.py:10-", "planner/cli/b.py:3+"])
    with handled(interrupt, STOPS):
        merge_campaigns([one, two], tmp_path / "out")
    assert Desk(tmp_path).summary("out")["coverage"] == {
        "covered": 3,
        "branches": 4,
        "packages": {"planner/ir": {"covered": 3, "branches": 4}},
        "left_out": {"planner/cli": {"covered": 1, "branches": 4}},
    }
    with pytest.raises(InputError, match="in its source"):
        merge_campaigns([one, shard("edited", 2, [], "other")], tmp_path / "mixed")
