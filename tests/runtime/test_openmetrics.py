import gzip
import io
import math
import shutil
import subprocess

import pytest

from planner.data.openmetrics import read_openmetrics, write_openmetrics
from planner.errors import InputError
from tests.conftest import unavailable
from tests.runtime.running import STALE, lines, samples_of

CLEAN = r"""# TYPE requests counter
# HELP requests Served, "all" of them.
# UNIT requests requests
requests_total{job="a b",path="/x # {y} 1"} 1 10
requests_total{path="/x # {y} 1",job="a b",gone=""} 2.5e1 1700000000.001 # {trace="a b"} 1 2
{"my.gauge","é"="q\"\\n\n"} NaN -1.5
bare +Inf 1.001
requests_total{job="c",} -Inf 5
bare{} 3 2e1
# EOF
"""
READ = {
    (("__name__", "requests_total"), ("job", "a b"), ("path", "/x # {y} 1")): {
        10_000: "1.0",
        1_700_000_000_001: "25.0",
    },
    (("__name__", "my.gauge"), ("é", 'q"\\n\n')): {-1500: "nan"},
    (("__name__", "bare"),): {1001: "inf", 20_000: "3.0"},
    (("__name__", "requests_total"), ("job", "c")): {5000: "-inf"},
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "data.om").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return read_openmetrics(path)

    return read


def points(samples):
    pairs = list(zip(samples.times.tolist(), map(repr, samples.values.tolist()), strict=True))
    bounds = zip(samples.labels, samples.offsets, samples.offsets[1:], strict=False)
    return {labels: dict(pairs[lo:hi]) for labels, lo, hi in bounds}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \n\n"),
        CLEAN[:-1],
    ],
    ids=["clean", "BOM", "CRLF", "blank lines", "no last newline"],
)
def test_read(read, text):
    assert points(read(text)) == READ


@pytest.mark.parametrize("pack", [str.encode, lambda text: gzip.compress(text.encode())])
@pytest.mark.parametrize(
    "text",
    [
        'm{a="b"} 1 1700000000.000\nm{a="b"} 2e+06 1700000015.250\n# EOF\n',
        '# TYPE m gauge\nm{a="b",} 1 1700000000000\nm{a="b"}\t2e+06\t1700000015250\n',
        'm{a="b"} 1 1700000000000\nm{a="b"} 2e+06 1700000015250\n# EOF\n',
        '{__name__="m", a="b"} 1 1700000000000\n{__name__="m", a="b"} 2e+06 1700000015250\n',
    ],
    ids=["dump-openmetrics", "Prometheus text", "milliseconds and EOF", "dump"],
)
def test_every_format_gives_the_same_samples(read, text, pack):
    expected = {1_700_000_000_000: "1.0", 1_700_000_015_250: "2000000.0"}
    assert points(read(pack(text))) == {(("__name__", "m"), ("a", "b")): expected}


def test_a_dump_has_milliseconds_however_early_and_the_escapes_of_go(read):
    found = points(read(r'{Zone="a\tb\u00a0", __name__="m"} 1 15000' + "\n"))
    assert found == {(("Zone", "a\tb\xa0"), ("__name__", "m")): {15_000: "1.0"}}


def test_what_promtool_dumps_is_what_it_was_given(read, tmp_path):
    if not shutil.which("promtool"):
        unavailable("promtool is not on PATH; install Debian's prometheus")
    given = read('m{a="\t \\"é\\\\"} 1e-9 1700000000.5\nn -Inf 1700000015\n# EOF\n')
    (tmp_path / "db" / "wal").mkdir(parents=True)
    for arguments in ("create-blocks-from openmetrics data.om db", "dump db"):
        command = ["promtool", "tsdb", *arguments.split()]
        dump = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert points(read(dump)) == points(given)


def test_a_nan_that_a_dump_has_in_a_series_that_is_read_must_be_explained(tmp_path):
    samples = ("m", 1, 0), ("m", "NaN", 60_000), ("other", "NaN", 0), ("n", 1, 0)
    (tmp_path / "dump").write_text("".join('{{__name__="{}"}} {} {}\n'.format(*s) for s in samples))

    def values(metric, flags=""):
        (tmp_path / "w.yml").write_text(f"queries: [{{promql: {metric}, every: 1m}}]")
        answers = lines(f"{tmp_path / 'w.yml'} --data {tmp_path / 'dump'} {flags}")
        return [[series["value"][1] for series in answer["result"]] for answer in answers]

    assert values("n") == [["1"], ["1"]]
    assert values("m", "--nan stale") == [["1"], []]
    assert values("m", "--nan value") == [["1"], ["NaN"]]
    with pytest.raises(InputError, match=r'dump: \{__name__="m"\} has NaN.*--nan stale'):
        values("m")


def test_a_file_may_have_no_samples(read):
    assert read("# EOF\n").labels == ()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("m 1", "no timestamp"),
        ('m 1 # {a="b"} 1', "no timestamp"),
        ("m 2 9", "out-of-order .* older than line 1"),
        ("m{} 1 10.0004", "duplicate .* also on line 1"),
        ("m {count:1,sum:2,schema:0} 20", "native histograms"),
        ('m{a="b"} {count:1,sum:2,schema:0,positive_spans:[0:1]} 20', "native histograms"),
        ("m 1,5 20", "value '1,5' is not a number"),
        ("m 1_0 20", "not a number"),
        ("m 1 2024-01-01T00:00:00Z", "write Unix seconds"),
        ("m 1 1700000000000", "in milliseconds, not seconds as on line 1"),
        ("m 1 17000000000", "too large for Unix seconds and too small for milliseconds"),
        ("m 1 1700000000000000", "not micro- or nanoseconds"),
        ("m 1 NaN", "out of range"),
        ("m 1 20 30", "cannot read"),
        ("m 1 20 # a note", "cannot read"),
        ("m", "cannot read"),
        ("my.metric 1 20", "cannot read"),
        ('m{a="b} 1 20', "cannot read"),
        ("m{a=b} 1 20", "cannot read a label"),
        ('m{a="1" b="2"} 1 20', "cannot read a label"),
        ('m{a="1",a="2"} 1 20', "given twice"),
        ('{a="1"} 1 20', "no metric name"),
    ],
)
def test_a_bad_line_is_named(read, line, cause):
    with pytest.raises(InputError, match=rf"data\.om:2: .*{cause}"):
        read(f"m 1 10\n{line}\n# EOF\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m 1 10\nm 1 2", "om:2: out-of-order"),
        ("m 1 10\n", "om:1: .*cut short"),
        (CLEAN.replace("\n", "\r"), "om:1: lines end in a bare carriage return"),
        ("", "om: .*cut short"),
        ("# EOF\nm 1 10\n# EOF\n", "om:2: there is more after"),
        ("m 1 1700000000000\nm 2 1700000015\n", "om:2: .*seconds or milliseconds, not both"),
        ("m 1 1700000000000\nn 2 17000", "om:2: .*in seconds, not milliseconds"),
        ('{__name__="m"} 1 10.5\n', "om:1: .*not in whole milliseconds"),
        ('{__name__="m"} {count:1, sum:2, (0.5,1]:1} 1700000000000\n', "om:1: native histograms"),
        (gzip.compress(CLEAN.encode())[:-20], "om: its gzip data is damaged or cut short"),
        (gzip.compress(b"m" * 2**21), "om:1: the line is over the limit"),
        (CLEAN.encode("utf-16"), "om:1: this is not UTF-8"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.om: cannot be read"):
        read_openmetrics(tmp_path / "absent.om")


def written(samples):
    write_openmetrics(samples, file := io.StringIO())
    return file.getvalue()


def test_what_is_written_reads_back(read):
    assert points(read(written(read(CLEAN)))) == READ


def test_written_times_survive_prometheus_truncating_a_float(read):
    times = [base + ms for base in (-2000, 1000, 1_100_000_000_000) for ms in range(1000)]
    text = written(samples_of({"m": {time / 1000: math.pi for time in times}}))
    assert [int(float(line.split()[2]) * 1000) for line in text.splitlines()[:-1]] == times
    assert read(text).times.tolist() == times


@pytest.mark.parametrize("series", [{"m": {1: STALE}}, {"a=b": {1: 1}}])
def test_the_writer_drops_nothing_silently(series):
    with pytest.raises(ValueError, match="cannot hold"):
        written(samples_of(series))
