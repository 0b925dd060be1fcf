from planner.compile.split import compile_plan
from planner.documents.stages import stage_document
from planner.regression.stages import snapshot_of
from tests.building import NO_RAW, planned, workload


def stages(*queries):
    planning = planned(workload(*queries, deployment=NO_RAW))
    return snapshot_of(stage_document(planning), compile_plan(planning.plan)).stages


def test_the_snapshot_names_nodes_as_stage_3_does():
    found = stages("rate(m[5m])")
    assert list(found)[-3:] == ["stage3", "compile", "summary"]
    (context,) = found["compile"]["contexts"].values()
    assert sorted(context["precompute"] + context["query"]) == sorted(found["stage3"]["nodes"])
    (panes,) = context["frontier"]
    assert found["stage3"]["nodes"][panes]["operator"] == "Panes(counter)"
    assert found["compile"]["stores"] == {
        panes: {
            "state": "counter",
            "keys": "m",
            "layout": "60000ms",
            "retention_ms": 300_000,
            "timing": "IngestionTime",
        }
    }


def test_an_unrelated_query_only_adds_entries():
    before = stages("rate(m[5m])")["compile"]
    after = stages({"promql": "rate(a[5m])", "every": "5m"}, "rate(m[5m])")["compile"]
    for section in ("contexts", "stores"):
        assert before[section].items() < after[section].items()
