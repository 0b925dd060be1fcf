"""The code of docs/extending.md, as a package of its own, and plug-ins that are wrong."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

import fuzz
from planner import InputError, registry
from planner.extension import ErrorKind, FrequencySketch, QuantileSketch, Rule
from planner.registry import Group, Registry
from planner.sketches import FAMILIES

PAGE = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^```\w+\n# ([\w/]+\.\w+)\n(.*?)^```", PAGE, re.M | re.S))
(COMMANDS,) = re.findall(r"^```sh\n(planner rules\n.*?)^```", PAGE, re.M | re.S)
MODULES = {"planner": "planner", "planner-fuzz": "fuzz", "pytest": "pytest", "python": None}


@dataclass
class Package:
    """A folder with those files, and the metadata that installing it would leave."""

    root: Path

    def __post_init__(self):
        project = tomllib.loads(FILES["pyproject.toml"])["project"]
        groups = [
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
            for group, entries in project["entry-points"].items()
        ]
        metadata = {
            "my_ideas-0.1.dist-info/METADATA": "Name: my-ideas\nVersion: 0.1\n",
            "my_ideas-0.1.dist-info/entry_points.txt": "".join(groups),
        }
        for name, text in (FILES | metadata).items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def edit(self, name, old, new):
        assert old in FILES[name]
        (self.root / name).write_text(FILES[name].replace(old, new), encoding="utf-8")

    def run(self, line, status=0, **variables):
        program, *arguments = shlex.split(line)
        done = subprocess.run(
            [sys.executable, *(["-m", MODULES[program]] if MODULES[program] else []), *arguments],
            cwd=self.root,
            env=os.environ | {"PYTHONPATH": str(self.root)} | variables,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, name):
        return json.loads((self.root / name).read_text(encoding="utf-8"))


@pytest.fixture
def package(tmp_path):
    return Package(tmp_path)


def test_the_pages_commands_see_the_rule_the_family_and_the_relation(package):
    rules, plan, check, _ = (package.run(line) for line in COMMANDS.splitlines())
    assert {"factor_out", "hdr"} <= {line.split()[0] for line in rules.stdout.splitlines()}
    assert "Hdr(bits=7)" in plan.stdout  # 2^-7 is the first power of two under 0.01.
    assert len(re.findall(r"^(millis|p99) .* ok\b", check.stdout + check.stderr, re.M)) == 2
    campaign = package.json("campaign/summary.json")
    assert campaign["relations"]["ingestion"]["holds"]
    assert {"factor_out", "hdr"} <= campaign["rules"].keys()
    assert campaign["settings"]["versions"]["my-ideas"] == "0.1"


def test_the_pages_programs_run(package):
    assert re.fullmatch(r"Panes save [1-9]\d% .*\n", package.run("python compare.py").stdout)
    assert "3 passed" in package.run("pytest -q test_ideas.py").stdout


def test_the_rule_is_selected_unless_it_is_switched_off(package):
    def summary(flags):
        return json.loads(package.run(f"planner plan traffic.yaml --format summary {flags}").stdout)

    alone, without = summary("--only-rules factor_out"), summary("--disable-rule factor_out")
    assert alone["rules_used"] == ["factor_out"]
    assert "factor_out" not in without["rules_used"]
    # 3 multiplications fewer each minute, at 10 ns each.
    saved = summary("--only-rules hll")["cost_per_second"] - alone["cost_per_second"]
    assert saved == pytest.approx(3 * 10e-6 / 60)


def test_the_family_is_kept_in_panes_compiled_stored_and_run(package):
    package.edit("traffic.yaml", "queries:", "deployment: {families: [hdr]}\nqueries:")
    done = package.run("planner compile traffic.yaml --out plan.json", PYTHONPROFILEIMPORTTIME="1")
    assert "datasketches" not in done.stderr
    stored = json.dumps(package.json("plan.json"))
    assert '"hdr"' in stored
    assert '"Panes"' in stored
    package.run("planner run plan.json --check")
    package.run("planner view traffic.yaml --out plan.html")
    (package.root / "my_ideas-0.1.dist-info" / "entry_points.txt").unlink()
    assert "'hdr'" in package.run("planner run plan.json --check", 2).stderr


@pytest.mark.parametrize(
    ("name", "query", "metric"),
    [
        ("words", "metricsql: 'distinct_over_time(x[3m])'", "relative"),
        ("totals", "promql: 'topk(2, sum_over_time(x[3m]))'", "frequency"),
        (
            "pairs",
            'sql: "SELECT g, count(DISTINCT v) FROM t WHERE ts > now() - INTERVAL 3 MINUTE '
            'GROUP BY g", dialect: duckdb',
            "relative",
        ),
    ],
)
def test_a_family_of_each_other_kind_is_planned_stored_run_and_checked(
    package, name, query, metric
):
    shutil.copy(Path(__file__).with_name("exact_families.py"), package.root)
    entry = f"[{Group.SKETCHES}]\n{name} = exact_families:{name.upper()}\n"
    (package.root / "my_ideas-0.1.dist-info" / "entry_points.txt").write_text(entry)
    (package.root / "w.yaml").write_text(f"""
sources:
  x: {{series: 6, sample_interval: 5s}}
  t: {{type: table, time_column: ts, rows_per_second: 1,
    columns: {{ts: timestamp, g: text, v: int}}}}
deployment: {{raw_retained: false, families: [{name}]}}
queries:
  - {{{query}, every: 1m, accuracy: {{max_error: 0.01, metric: {metric}}}}}
""")
    # SQL also counts each group's rows. With accumulators, the top-k would need no sketch.
    other = "exact_accumulator" if query.startswith("sql") else "fuse"
    package.run(
        f"planner compile w.yaml --only-rules {name},tumbling_panes,{other} --out plan.json"
    )
    assert f'"{name}"' in json.dumps(package.json("plan.json"))
    done = package.run("planner run plan.json --check")
    assert re.search(r"^q1 .* ok\b", done.stdout + done.stderr, re.M)


@pytest.mark.parametrize(
    ("file", "old", "new", "query"),
    [
        ("my_ideas/hdr.py", "return 2.0**-bits", "return 2.0 ** -(bits + 4)", "p99"),
        (
            "my_ideas/factor_out.py",
            "(result, times,",
            '(result, op.Binary("+", (None, c)),',
            "millis",
        ),
    ],
)
def test_a_false_bound_and_a_false_identity_are_caught_by_running(package, file, old, new, query):
    package.edit(file, old, new)
    done = package.run("planner run traffic.yaml --disable-rule ddsketch --check", 1)
    assert re.search(rf"^{query} .* BREACH", done.stdout + done.stderr, re.M)


@pytest.mark.parametrize(
    ("file", "old", "new", "command", "message"),
    [
        ("hdr", '"hdr"', '"fuse"', "planner rules", "takes the name 'fuse', which a rule uses"),
        ("hdr", "def merge", "def unite", "planner plan traffic.yaml", "lacks merge"),
        ("ingestion", "import fuzz", "import fuzzy", "planner-fuzz run", "No module named 'fuzzy'"),
    ],
)
def test_a_command_names_a_broken_plug_in(package, file, old, new, command, message):
    package.edit(f"my_ideas/{file}.py", old, new)
    (line,) = package.run(command, 2).stderr.splitlines()
    assert message in line
    assert f"`{file} = my_ideas.{file}:{file.upper()}` of my-ideas" in line


def test_a_plug_ins_crash_is_a_finding_in_its_own_function(package):
    package.edit("my_ideas/ingestion.py", "if not trial", "if 1 / 0 and trial")
    package.run("planner-fuzz run --cases 1 --workers 1 --relations ingestion --out c", 1)
    (finding,) = package.json("c/summary.json")["findings"]
    assert finding["reason"] == "ZeroDivisionError in my_ideas/ingestion.py:check"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["kll"], "`e0 = .*` of .* takes the name 'kll', which workload-planner uses"),
        (["a", "a"], "`e1 = .*` of .* takes the name 'a', which the plug-in `e0 ="),
        (["a,b"], "has the name 'a,b'"),
        ([None], "is a NoneType, not a Rule"),
    ],
)
def test_plug_ins_that_clash_or_are_misnamed_are_refused(monkeypatch, names, message):
    def rule(name):
        return name and Rule(name, "pass1", "", lambda memo: ())

    entries = [EntryPoint(f"e{n}", f"ideas:R{n}", Group.RULES) for n in range(len(names))]
    monkeypatch.setattr(registry, "entry_points", lambda group: entries)
    monkeypatch.setattr(EntryPoint, "load", lambda entry: rule(names[entries.index(entry)]))
    with pytest.raises(InputError, match=message):
        list(Registry("rule", Group.RULES, Rule, lambda: [rule("kll")]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sketch": dict}, "subclass of one of QuantileSketch"),
        ({"sketch": QuantileSketch}, "lacks build, merge, order_statistics"),
        ({"sketch": FrequencySketch}, "lacks build, estimate, merge, nbytes"),
        ({"metric": ErrorKind.ABSOLUTE}, "may have rank or relative"),
        ({"most_groups": abs}, "GroupedSketch"),
        ({"parameters": ()}, "needs `parameters`"),
        ({"parameters": (200, 100)}, "List the smallest first"),
    ],
)
def test_a_family_with_a_part_missing_is_refused(change, message):

    with pytest.raises(ValueError, match=message):
        replace(FAMILIES["kll"], **change)


def test_the_fuzzers_names_are_listed_documented_and_load():
    assert dir(fuzz) == sorted(fuzz.__all__)
    for name in fuzz.__all__:
        assert getattr(fuzz, name)
        assert f"`{name}" in PAGE


def test_a_campaign_refuses_a_relation_that_its_workers_cannot_find(tmp_path):
    mine = fuzz.Relation("mine", "", lambda trial: fuzz.HOLDS)
    with pytest.raises(InputError, match=r"'mine'.* workload_planner.relations"):
        fuzz.run_campaign(tmp_path / "out", relations=[mine])
    assert not list(tmp_path.iterdir())
