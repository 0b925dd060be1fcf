"""An export, with its rules run by Prometheus and by vmalert, beside the original queries."""

import json
import re

import pytest
import yaml

from tests.cli.calling import call
from tests.export import incident
from tests.export.exporting import dashboard
from tests.export.incident import BURSTS, END, HOUR, LONG_OUTAGE, OUTAGES, ROLLOUT, START
from tests.export.rulers import backfilled_by_promtool, replay, replayed_by_vmalert
from tests.metricsql import server as victoria_metrics
from tests.prometheus.server import promtool, serving

ZOOM_LEVELS = [15, 60, 600]
"""Grafana's steps for the saved 3 hours, for a day and for a week."""
INTERVAL = 15
FIRST, LAST = START + HOUR // 2, END - HOUR // 6
RAW = r"(?<![\w:])(up|heartbeat_seconds|\w+_total|latency_bucket|queue)(?![\w:])"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    files = [folder / name for name in incident.write_files(folder)]
    assert call("export", *files, "--out", folder / "out").returncode == 0
    assert call("export", *files, "--out", folder / "alerts", "--rewrite-alerts").returncode == 0
    return folder


@pytest.fixture(scope="module")
def texts(folder):
    panels = json.loads((folder / "out/d.json").read_text())["panels"]
    return dict(zip(incident.PANELS, (p["targets"][0]["expr"] for p in panels), strict=True))


def ruled(ruler, folder, home):
    rule_files = [folder / "out/recording-rules.yml", folder / "out/r.yml"]
    return ruler(incident.samples(), home, rule_files, START, END)


@pytest.fixture(scope="module")
def prometheus(folder, tmp_path_factory):
    with ruled(backfilled_by_promtool, folder, tmp_path_factory.mktemp("prometheus")) as server:
        yield server


@pytest.fixture(scope="module")
def vmalert(folder, tmp_path_factory):
    with ruled(replayed_by_vmalert, folder, tmp_path_factory.mktemp("vmalert")) as server:
        yield server


@pytest.fixture(params=["prometheus", "vmalert"])
def server(request):
    return request.getfixturevalue(request.param)


def ask(server, text, step, job=".*", first=FIRST, last=LAST, **more):
    """As Grafana would, with a datasource whose scrape interval is 15s."""
    text = re.sub(r"\$\{?(job|pod)\}?|\[\[job\]\]", lambda m: ".*" if m[1] == "pod" else job, text)
    text = text.replace("$__interval", f"{step}s")
    text = text.replace("$__rate_interval", f"{max(60, step + 15)}s")
    reply = server("query_range", query=text, start=first, end=last, step=step, nocache=1, **more)
    assert reply["status"] == "success", reply
    return reply["data"]


def shown(server, text, step, **options):
    return {
        (*sorted(series["metric"].items()), time): float(value)
        for series in ask(server, text, step, **options)["result"]
        for time, value in series["values"]
    }


def near(points, time, before, after):
    return [value for key, value in points.items() if time - before <= key[-1] <= time + after]


def a_time_when_it_ran(server, text):
    name = re.search(r"\w+:\w+:\w+|\br\b", text)[0]
    recorded = server("query", query=f"{name}[6h]", time=END)["data"]["result"]
    return next(time for time, _ in recorded[0]["values"] if time >= FIRST)


def test_every_costly_panel_is_rewritten_but_the_one_whose_window_is_too_short(texts):
    assert [panel for panel, text in texts.items() if re.search(RAW, text)] == [incident.TOO_SLOW]


@pytest.mark.parametrize("step", ZOOM_LEVELS)
@pytest.mark.parametrize("panel", incident.FIXED)
def test_a_panel_gives_the_original_answers_when_its_rules_ran(server, texts, panel, step):
    interval = 60 if "slow" in panel else INTERVAL
    options = {"first": a_time_when_it_ran(server, texts[panel]), "job": "(a|b)"}
    if panel == incident.SPARSE:
        # Prometheus 2 takes a sample at a window's old end too, so ask just after.
        options["first"] += 0.001
    original = shown(server, panel, max(step, interval), **options)
    assert original
    rewritten = shown(server, texts[panel], max(step, interval), **options)
    # promtool leaves out an evaluation in the last second of a two-hour block.
    original, rewritten = (
        {key: value for key, value in points.items() if key[-1] % (2 * HOUR) <= 2 * HOUR - 1}
        for points in (original, rewritten)
    )
    assert rewritten == pytest.approx(original, rel=1e-9, abs=1e-6)


@pytest.mark.parametrize("step", ZOOM_LEVELS)
def test_an_outage_that_lasts_a_step_and_an_interval_is_shown(server, texts, step):
    original, rewritten = (shown(server, q, step) for q in (incident.DOWN, texts[incident.DOWN]))
    outages = [(start, 35) for start in OUTAGES] + [(LONG_OUTAGE, 300)]
    for start, length in (outage for outage in outages if outage[1] >= step + INTERVAL):
        assert max(near(original, start, 0, length + 5)) == 2
        assert max(near(rewritten, start, 0, length + 5 + INTERVAL)) == 2
    for (time,), value in rewritten.items():
        assert not value or any(0 <= time - s <= length + 5 + INTERVAL for s, length in outages)


@pytest.mark.parametrize("job", ["a", "(a|b)"])
@pytest.mark.parametrize("step", ZOOM_LEVELS)
def test_every_burst_of_errors_keeps_its_size_when_zoomed_out(server, texts, step, job):
    errors = 3 * 2000 * (3 if job == "a" else 6)
    for text in (incident.ERRORS, texts[incident.ERRORS]):
        points = shown(server, text, step, job=job)
        usual = min(points.values())
        for burst in BURSTS:
            area = sum(value - usual for value in near(points, burst, 0, 2 * step + 150)) * step
            # Prometheus extrapolates from a window that holds a burst, and counts its edge twice.
            assert area == pytest.approx(errors, rel=0.35 if text is incident.ERRORS else 0.05)


@pytest.mark.parametrize("step", ZOOM_LEVELS)
@pytest.mark.parametrize("panel", incident.WIDENING)
def test_a_mean_of_recorded_rates_is_the_wider_rate_through_a_reset(server, texts, panel, step):
    original, rewritten = (shown(server, text, step) for text in (panel, texts[panel]))
    assert rewritten.keys() == original.keys()
    events = [*BURSTS, ROLLOUT]
    calm = [key for key in original if not any(0 <= key[-1] - e <= step + 135 for e in events)]
    assert len(calm) > len(original) / 2
    assert [rewritten[k] for k in calm] == pytest.approx([original[k] for k in calm], rel=0.05)


@pytest.mark.parametrize("step", [300, 600, 1800])
def test_a_pod_and_its_successor_are_not_counted_twice(server, texts, step):
    (panel,) = (text for text in incident.WIDENING if "pod" in text)
    values = near(shown(server, texts[panel], step), ROLLOUT, step, 2 * step)
    # Six CPUs are busy throughout. The engines' own rates blur the minute of the change.
    assert values
    assert values == pytest.approx([6] * len(values), rel=0.15)


@pytest.mark.parametrize("step", [600, 1800])
@pytest.mark.parametrize("panel", incident.BRIEF)
def test_a_series_that_lived_for_part_of_a_step_counts_for_that_part(server, texts, panel, step):
    points = shown(server, texts[panel], step)
    errors = [value for key, value in points.items() if ("code", "200") not in key]
    # Three workers each fail once a second for four minutes.
    assert sum(errors) * step == pytest.approx(3 * 240, rel=0.25)


def test_a_panel_that_is_zoomed_in_past_its_rules_has_no_gaps(server, texts):
    options = {"first": FIRST, "last": FIRST + 600}
    assert len(shown(server, texts[incident.TOTAL], 5, **options)) == 121


def test_rate_panels_load_four_times_fewer_samples_with_every_rule_counted(
    prometheus, texts, folder
):
    def read(text, step, span):
        data = ask(prometheus, text, step, first=LAST - span, stats="all")
        return data["stats"]["samples"]["totalQueryableSamples"]

    groups = yaml.safe_load((folder / "out/recording-rules.yml").read_text())["groups"]
    rules = sum(read(r["expr"], int(INTERVAL), HOUR) for group in groups for r in group["rules"])
    loads = 400  # Ten viewers, for a third of the time, every 30s
    before = loads * sum(read(panel, 15, 3 * HOUR) for panel in incident.WIDENING)
    after = loads * sum(read(texts[panel], 15, 3 * HOUR) for panel in incident.WIDENING) + rules
    print(f"samples an hour: {before:,} before; {after:,} after, with {rules:,} for the rules")
    # At each step, three series of four samples become one that is read twice, and a tick.
    assert before >= 4 * after


def test_by_default_alerts_are_untouched(folder):
    assert (folder / "out/alerts.yml").read_bytes() == (folder / "alerts.yml").read_bytes()


def renamed(path, suffix):
    groups = yaml.safe_load(path.read_text())["groups"]
    for rule in groups[0]["rules"]:
        rule["alert"] += suffix
    return [{**groups[0], "name": f"alerts{suffix}"}]


@pytest.fixture(scope="module")
def alert_rules(folder):
    """A file of the alerts as written, and as rewritten under names that end in 2."""
    rewritten = renamed(folder / "alerts/alerts.yml", "2")
    assert not any(re.search(RAW, rule["expr"]) for rule in rewritten[0]["rules"])
    path = folder / "both.yml"
    path.write_text(json.dumps({"groups": [*renamed(folder / "alerts.yml", ""), *rewritten]}))
    return path


EPISODES = {"Down": len(OUTAGES) + 1, "LongDown": 1, "Silent": 0, "Errors": len(BURSTS)}


def test_on_vmalert_rewritten_alerts_fire_within_an_interval(folder, alert_rules, tmp_path):
    with victoria_metrics.serving(incident.samples(), tmp_path) as server:
        replay(server, [folder / "alerts/recording-rules.yml"], START, END - 60)
        replay(server, [alert_rules], FIRST, LAST)
        found = server("query", query='ALERTS{alertstate="firing"}[6h]', time=END)["data"]["result"]
    firing = {s["metric"]["alertname"]: {time for time, _ in s["values"]} for s in found}
    for name, episodes in EPISODES.items():
        original, rewritten = (
            sorted(time for time in times if time - INTERVAL not in times)
            for times in (firing.get(name, set()), firing.get(f"{name}2", set()))
        )
        assert len(original) == episodes
        assert rewritten == pytest.approx(original, abs=INTERVAL)


def test_on_prometheus_rewritten_alerts_fire_within_an_interval(folder, alert_rules, tmp_path):
    """promtool runs Prometheus's own rule manager, on series that start at time zero."""
    inputs = []
    for labels, (times, values) in incident.series().items():
        name = dict(labels)["__name__"]
        if name in ("up", "heartbeat_seconds", "requests_total"):
            gap = " _" * (int(times[1] - times[0]) // 5 - 1)
            values = values - (START + 2) * (name == "heartbeat_seconds")
            selector = ", ".join(f'{label}="{value}"' for label, value in labels)
            listed = " ".join(f"{value:.0f}{gap}" for value in values)
            inputs.append({"series": f"{{{selector}}}", "values": listed})

    def firing(name, step="", shift=""):
        selector = f'ALERTS{{alertname="{name}", alertstate="firing"}}'
        return f"(count({f'last_over_time({selector}[{step}])' if step else selector + shift}))"

    def expect(query, value):
        total = f"sum(count_over_time(({query})[6h:15s])) or vector(0)"
        return {"expr": total, "eval_time": "350m", "exp_samples": [{"value": value}]}

    checks = []
    for name, episodes in EPISODES.items():
        for one, other in ((name, f"{name}2"), (f"{name}2", name)):
            checks.append(
                expect(f"{firing(one)} unless {firing(one, shift=' offset 15s')}", episodes)
            )
            nearby = firing(other, step="31s")
            checks.append(expect(f"{firing(one, shift=' offset 15s')} unless {nearby}", 0))
    names = [f"planner-{every}" for every in ("15s", "1m")] + ["alerts", "alerts2"]
    test = {
        "rule_files": [str(folder / "alerts/recording-rules.yml"), str(alert_rules)],
        "evaluation_interval": "15s",
        "group_eval_order": names[::-1],  # The worst order: alerts see the last evaluation's value.
        "tests": [{"interval": "5s", "input_series": inputs, "promql_expr_test": checks}],
    }
    (tmp_path / "test.yml").write_text(json.dumps(test))
    assert "SUCCESS" in promtool("test", "rules", tmp_path / "test.yml")


def verify(folder, server, *files, out="verified", at=LAST):
    paths = [folder / name for name in files or ("d.json", "r.yml", "facts.yaml")]
    return call("export", *paths, "--out", folder / out, "--verify", server.url, "--at", at)


def test_verify_passes_on_the_recorded_series(folder, server):
    done = verify(folder, server)
    count = len(incident.PANELS) - 1
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert f"{count} gave the original's answer ({count} from recorded series" in done.stdout


@pytest.fixture(scope="module")
def without_rules(tmp_path_factory):
    with serving(incident.samples(), tmp_path_factory.mktemp("raw")) as server:
        yield server


def test_verify_inlines_rules_that_are_not_loaded_and_reports_samples(folder, without_rules):
    done = verify(folder, without_rules)
    assert done.returncode == 0, done.stdout
    assert f"(0 from recorded series, {len(incident.PANELS) - 1} with rules inlined)" in done.stdout
    assert re.search(r"[\d,]+ as written.*\n  The new rules: [\d,]+ an hour", done.stdout)


def test_verify_finds_a_source_that_is_slower_than_the_facts_say(folder, without_rules):
    (folder / "guess.yaml").write_text("source_defaults: {sample_interval: 15s}")
    done = verify(folder, without_rules, "d.json", "r.yml", "guess.yaml", out="guessed")
    assert done.returncode == 1
    assert re.search(
        rf"answers differ \(1\):\n  d/{len(incident.PANELS)}/A .* absent as rewritten", done.stdout
    )


def test_verify_finds_a_rule_that_records_something_else(folder, prometheus):
    rules = json.loads((folder / "r.yml").read_text())
    rules["groups"][0]["rules"][0]["expr"] = "sum by (job) (delta(queue[20m]))"
    (folder / "other.yml").write_text(json.dumps(rules))
    board = (folder / "d.json").read_text().replace('"}[10m]))', '"}[20m]))')
    (folder / "other.json").write_text(board)
    done = verify(folder, prometheus, "other.json", "other.yml", "facts.yaml", out="other")
    assert done.returncode == 1
    assert (
        f"answers differ (1):\n  d/{incident.PANELS.index(incident.EXISTING) + 1}/A" in done.stdout
    )


def test_verify_finds_rules_that_have_stopped(folder, tmp_path):
    board = tmp_path / "d.json"
    board.write_text(json.dumps(dashboard("sum(queue)", incident.TOTAL, span="3h")))
    assert call("export", board, folder / "facts.yaml", "--out", tmp_path / "o").returncode == 0
    rule_files, stop = [tmp_path / "o/recording-rules.yml"], START + 2 * HOUR
    with backfilled_by_promtool(incident.samples(), tmp_path, rule_files, FIRST, stop) as server:
        before, after = (
            verify(folder, server, board, "facts.yaml", out=tmp_path / "o", at=stop + late)
            for late in (-600, 600)
        )
    assert before.returncode == 0, before.stdout
    assert (after.returncode, after.stdout.count("has stopped")) == (1, 2)


def test_verify_does_not_pass_on_no_data(folder, without_rules, tmp_path):
    (tmp_path / "d.json").write_text((folder / "d.json").read_text().replace("vector(0)", "up"))
    done = call(
        "export", tmp_path / "d.json", "--out", tmp_path / "o", "--verify", without_rules.url
    )
    assert done.returncode == 1
    assert "NOT VERIFIED" in done.stdout
    assert "no data for these" in done.stdout
