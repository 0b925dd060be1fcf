"""Two pull requests that change different rules, merged by git."""

import json
import random
from copy import deepcopy

import pytest
import yaml

import planner
from planner.optimizer import pipeline
from planner.regression.corpus import Corpus
from planner.regression.folder import parse, read_folder, remove
from planner.regression.planned import plan_case
from planner.regression.storing import files_for
from tests.regression.project import Project

RATE = "sum by (job) (rate(requests_total[{}]))"
BASE = {
    "api/fast": {
        "job:requests:rate5m": RATE.format("5m"),
        "job:requests:rate1h": RATE.format("1h"),
        "Busy": RATE.format("5m") + " > 100",
        "Idle": RATE.format("1h") + " < 1",
    },
    "api/slow": {
        "job:errors:rate5m": "sum by (job) (rate(errors_total[5m]))",
        "job:errors:ratio5m": "job:errors:rate5m / job:requests:rate5m",
    },
    "node/disk": {"Full": "max_over_time(disk[1h]) > 9", "Hot": "avg_over_time(heat[1h]) > 9"},
}


class Repository(Project):
    """It does in this process what the plugin does."""

    @classmethod
    def of(cls, root, engine):
        repository = cls(root)
        case = {"why": "A test.", "include": ["../rules"], "snapshot": "summary"}
        repository.write("corpus/queries.yaml", case | {"deployment": {"engine": engine}})
        repository.git("init", "--quiet", "--initial-branch=main")
        repository.change(deepcopy(BASE))
        return repository

    def rules(self):
        return {
            f"{file.stem}/{group['name']}": {
                rule.get("record") or rule["alert"]: rule["expr"] for rule in group["rules"]
            }
            for file in sorted((self.root / "rules").glob("*.yml"))
            for group in yaml.safe_load(file.read_text())["groups"]
        }

    def edit(self, groups):
        files = {}
        for place, rules in groups.items():
            file, group = place.split("/")
            lines = files.setdefault(file, ["groups:"])
            lines += [f"- name: {group}", "  rules:" if rules else "  rules: []"]
            for name, expr in rules.items():
                lines += [
                    f"  - {'record' if ':' in name else 'alert'}: {name}",
                    f"    expr: {expr}",
                ]
        for file, lines in files.items():
            self.write(f"rules/{file}.yml", "\n".join(lines) + "\n")

    def files(self, updating):
        corpus = Corpus(self.root / "corpus", self.root / "snapshots")
        stored = read_folder(corpus.snapshots).get("queries", {})
        snapshot = plan_case(corpus, corpus.folder / "queries.yaml").snapshot
        return stored, files_for(snapshot, stored, updating=updating)

    def passes(self):
        stored, wanted = self.files(updating=False)
        return stored == wanted

    def accept(self):
        stored, wanted = self.files(updating=True)
        remove(self.root / "snapshots", "queries", stored.keys() - wanted.keys())
        for stage, data in wanted.items():
            self.write(f"snapshots/queries/{stage}.json", data.decode())

    def change(self, groups):
        self.edit(groups)
        self.accept()
        self.commit()

    def merge(self, *edits):
        """The files in conflict, after each edit was made on a branch of its own."""
        start = self.git("rev-parse", "HEAD").strip()
        for number, edit in enumerate(edits):
            self.git("checkout", "--quiet", "-B", f"branch{number}", start)
            edit(groups := self.rules())
            self.change(groups)
        self.run("git", "-c", "user.name=t", "-c", "user.email=t@t", "merge", "branch0", "-m", "M")
        return self.git("diff", "--name-only", "--diff-filter=U").split()

    def stored(self):
        return parse(read_folder(self.root / "snapshots")["queries"], "queries").summary

    def assert_exact(self):
        result = planner.Planner().plan(planner.load_workload(self.root / "corpus/queries.yaml"))
        keys = ("cost_per_second", "baseline_cost_per_second", "node_count")
        wanted = (result.cost, result.baseline_cost, len(result.plan.nodes))
        assert tuple(map(self.stored().get, keys)) == pytest.approx(wanted, rel=3e-4)


def put(place, name, expr, first=False):
    def edit(groups):
        rules = groups.get(place, {})
        groups[place] = {name: expr} | rules if first else rules | {name: expr}

    return edit


def drop(place, name):
    return lambda groups: groups[place].pop(name)


PAIRS = {
    "neighbours that share": (
        put("api/fast", "job:requests:rate5m", RATE.format("10m")),
        put("api/fast", "job:requests:rate1h", RATE.format("2h")),
    ),
    "both join a third": (
        put("api/fast", "Busy", RATE.format("1h") + " > 100"),
        put("api/slow", "Quiet", RATE.format("1h") + " < 5"),
    ),
    "new rules that share only once merged, on either side of a group's edge": (
        put("api/fast", "A", "sum(rate(novel_total[1h])) > 1"),
        put("api/slow", "B", "sum(rate(novel_total[1h])) > 2", first=True),
    ),
    "on either side of a file's edge": (
        put("api/slow", "A", "a > 1"),
        put("node/disk", "B", "b > 1", first=True),
    ),
    "one changes which rule offers the other's plan": (
        put("api/slow", "New", "sum by (job) (rate(errors_total[1h])) > 520", first=True),
        put("node/disk", "Hot", "sum by (job) (rate(errors_total[5m])) > 96"),
    ),
    "new files": (put("new1/g", "A", RATE.format("1h")), put("new2/g", "B", RATE.format("1h"))),
    "removals that share": (drop("api/fast", "job:requests:rate1h"), drop("api/fast", "Idle")),
    "an edit before the last rule's removal": (
        put("node/disk", "Full", "max_over_time(disk[2h]) > 9"),
        put("api/fast", "Idle", "up == 0"),
    ),
    "rules with a reader in common": (
        put("api/fast", "job:requests:rate5m", "sum by (job, pod) (rate(requests_total[5m]))"),
        put("api/slow", "job:errors:rate5m", "sum by (job, pod) (rate(errors_total[5m]))"),
    ),
}


@pytest.mark.parametrize("engine", ["prometheus", "bundled"])
@pytest.mark.parametrize("edits", PAIRS.values(), ids=PAIRS)
def test_a_merge_is_clean_and_passes(tmp_path, engine, edits):
    repository = Repository.of(tmp_path, engine)
    assert repository.merge(*edits) == []
    assert repository.passes()
    repository.accept()
    repository.assert_exact()


def test_a_real_change_is_still_caught_after_a_merge(tmp_path, monkeypatch):
    repository = Repository.of(tmp_path, "bundled")
    assert repository.merge(*PAIRS["neighbours that share"]) == []
    merged = repository.rules()
    for edit in (put("api/fast", "Busy", RATE.format("5m") + " > 99"), drop("api/fast", "Idle")):
        edit(groups := deepcopy(merged))
        repository.edit(groups)
        assert not repository.passes()
    repository.edit(merged)
    repository.write("rules/facts.yaml", {"sources": {"requests_total": {"series": 2000}}})
    assert not repository.passes()
    (tmp_path / "rules/facts.yaml").unlink()
    assert repository.passes()
    monkeypatch.setattr(pipeline, "choose_rules", lambda *_: ())
    assert not repository.passes()


def test_an_edit_that_is_taken_back_leaves_no_trace(tmp_path):
    repository = Repository.of(tmp_path, "bundled")
    before = repository.snapshots()
    PAIRS["neighbours that share"][0](groups := repository.rules())
    repository.change(groups)
    assert repository.snapshots().keys() == before.keys(), "`git commit -a` takes all of it"
    repository.change(BASE)
    assert repository.snapshots() == before


def test_a_figure_that_was_tampered_with_fails(tmp_path):
    repository = Repository.of(tmp_path, "bundled")
    stored = json.loads((tmp_path / "snapshots/queries/summary.json").read_text())
    stored["queries"]["../rules/api.yml#fast/Busy"]["cost_per_second"] *= 2
    repository.write("snapshots/queries/summary.json", json.dumps(stored))
    assert not repository.passes()


def test_an_update_mends_a_conflict(tmp_path):
    repository = Repository.of(tmp_path, "prometheus")
    edits = [put("node/disk", "Hot", f"heat > {limit}") for limit in (1, 2)]
    assert "snapshots/queries/summary.json" in repository.merge(*edits)
    repository.edit(BASE)
    assert not repository.passes()
    repository.accept()
    repository.assert_exact()


def random_edit(draw, groups, taken):
    place = draw.choice(sorted(groups))
    metric, window = draw.choice(["requests_total", "errors_total"]), draw.choice(["5m", "1h"])
    expr = f"sum by (job) (rate({metric}[{window}])) > {draw.randrange(999)}"
    free = sorted(groups[place].keys() - taken)
    name = draw.choice([*free, f"New{draw.randrange(10**6)}"])
    taken.add(name)
    if name in free and ":" not in name and len(groups[place]) > 2 and draw.random() < 0.5:
        return drop(place, name)
    return put(place, name, expr, first=name not in free and draw.random() < 0.5)


@pytest.mark.parametrize(("engine", "seed"), [("prometheus", 1), ("bundled", 2)])
def test_a_history_of_merges(tmp_path, engine, seed):
    repository, draw, clean = Repository.of(tmp_path, engine), random.Random(seed), 0
    for _ in range(6):
        groups, taken = repository.rules(), set()
        conflicts = repository.merge(*(random_edit(draw, groups, taken) for _ in "ab"))
        if any(file.startswith("rules/") for file in conflicts):
            repository.git("merge", "--abort")
            repository.assert_exact()
            continue
        assert conflicts == []
        assert repository.passes()
        clean += 1
    assert clean > 3


def test_from_outside(tmp_path):
    repository = Repository(tmp_path)
    repository.edit(BASE)
    repository.git("init", "--quiet", "--initial-branch=main")
    assert repository.call("init", "rules").returncode == 0
    repository.commit()
    for branch, edit in zip("ab", PAIRS["rules with a reader in common"], strict=True):
        repository.git("checkout", "--quiet", "-b", branch, "main")
        edit(groups := repository.rules())
        repository.edit(groups)
        repository.update("corpus")
        repository.git("commit", "--quiet", "-am", "Edit")
    repository.git("merge", "a", "-m", "Merge")
    assert repository.pytest("corpus").returncode == 0

    # The next pull request is not blamed for what the merge left out of date.
    put("node/disk", "Hot", "avg_over_time(heat[1h]) > 8")(groups := repository.rules())
    repository.edit(groups)
    repository.accept()
    status, table = repository.diff("HEAD", "--metric", "baseline", "--ignore-below", "0")
    assert status == 0
    assert [q["id"] for q in table["changes"][0]["queries"]] == ["../rules/node.yml#disk/Hot"]
