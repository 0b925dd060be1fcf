"""Queries over `hits`, as dashboards and reports write them. A grammar gives the text."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from fuzz.clickhouse.tables import ZONES, Hits

Pick = Callable[[Sequence[str]], str]
Grammar = Mapping[str, Sequence[str]]
"""`<name>` in a form stands for one of that name's forms. The first is the simplest."""

_COMMON: Grammar = {
    "zone": [f"'{zone}'" for zone in ZONES],
    "length": ["1 DAY", "2 HOUR", "90 MINUTE", "61 SECOND", "3 day", "1 WEEK", "'7 minutes'"],
    "bound": [
        *["<now> - INTERVAL <length>"] * 3,
        *("<now>", "<now> - 3600", "subtractHours(<now>, 30)", "dateSub(MINUTE, 45, <now>)"),
        *("today()", "today() - 2", "yesterday()", "toStartOfHour(<now>) - INTERVAL <length>"),
        *("toStartOfDay(<now>)", "toStartOfMinute(<now>) - 90", "date_trunc('hour', <now>)"),
        *(
            "toStartOfInterval(<now>, INTERVAL 7 SECOND)",
            "'<clock>'",
            "toDateTime('<clock>', <zone>)",
        ),
        *("toDate('<date>')", "'<date>'", "<seconds>", "toDateTime64('<clock>.5', 3)"),
        *("(SELECT max(<t>) FROM hits) - INTERVAL 2 HOUR", "TIMESTAMP '<clock>'"),
        "parseDateTimeBestEffort('<date>T01:02:03Z')",
    ],
    "now": ["now()", "now()", "now(<zone>)", "now64(3)"],
    "after": [">=", ">"],
    "before": ["<", "<="],
    "side": ["<t>"] * 6 + ["toTimeZone(<t>, <zone>)", "toDateTime(<t>)"],
    "window": [
        *["<side> <after> <bound>"] * 2,
        *["<side> <after> <bound> AND <side> <before> <now>"] * 2,
        *(
            "<t> BETWEEN <bound> AND <now>",
            "<bound> <before> <t>",
            "<t> NOT BETWEEN <bound> AND <bound>",
        ),
        *(
            "toDate(<t>) <after> today() - 1",
            "day >= yesterday()",
            "day = today() AND <t> <= <now>",
        ),
        *("toUnixTimestamp(toDateTime(<t>)) <after> <seconds>", "NOT <t> <before> <bound>"),
        *("(<t> <after> <bound> OR <test>)", "toHour(<t>) IN (1, 2, 23)", "<t> != <bound>", "1"),
        *("<number> <after> <seconds> * <ticks>", "<t> + INTERVAL 1 HOUR > <now>"),
    ],
    "width": ["1 MINUTE", "7 SECOND", "45 MINUTE", "5 HOUR", "2 DAY", "1 MONTH", "90 second"],
    "bucket": [
        *("toStartOfHour(<t>)", "toStartOfMinute(<t>)", "toStartOfInterval(<t>, INTERVAL <width>)"),
        *("toStartOfInterval(<t>, INTERVAL <width>, <zone>)", "toDate(<t>)", "toDate(<t>, <zone>)"),
        *(
            "toStartOfDay(<t>)",
            "toStartOfTenMinutes(<t>)",
            "toHour(<side>)",
            "toMinute(<t>)",
            "day",
        ),
        *("date_trunc('<unit>', <t>)", "toYYYYMMDD(<t>)", "<t>::Date", "EXTRACT(HOUR FROM <t>)"),
        *("formatDateTime(<t>, '<format>')", "toStartOfWeek(<t>, 1)", "timeSlot(toDateTime(<t>))"),
        *("intDiv(toUInt32(<t>), <step>) * 1000", "floor(toUInt32(<t>) / <step>)", "ts"),
        *("toUInt32(<t>) - toUInt32(<t>) % 300", "toDate(<t> + INTERVAL <length>)"),
        *("toUnixTimestamp(toStartOfHour(<t>))", "<t> <after> <bound>", "intDiv(<number>, 60000)"),
    ],
    "unit": ["hour", "minute", "day", "month"],
    "format": ["%F", "%H:00", "%F %R", "%T"],
    "step": ["60", "3600", "90", "24 * 3600"],
    "key": [
        *("city", "status", "region", "method", "`is ok`", "labels['env']", "upper(city)", "wait"),
        *("intDiv(status, 100)", "status >= 500", "concat(city, '/', code)", "round(latency / 90)"),
        *("CASE WHEN bytes < 1000 THEN 'few' WHEN latency > 99 THEN 'slow' END", "length(city)"),
        *(
            "latency BETWEEN 0 AND 50",
            "coalesce(region, city)",
            "toUInt8OrNull(code)",
            "(city, status)",
        ),
        *("status = 200 ? city : 'other'", "city || code", "arrayMap(x -> x + status, [1, 2])"),
        *("hits.city", "CASE method WHEN 'GET' THEN 1 ELSE 0 END", "CAST(status AS String)"),
    ],
    "test": [
        *("status = 200", "city != 'Oslo'", "city IN ('it''s', '')", "region IS NULL", "`is ok`"),
        *("region NOT IN ('eu')", "latency > 100", "bytes BETWEEN 10 AND 2000", "method = 'PUT'"),
        *(
            "city LIKE '%m%'",
            "labels['env'] = 'prod'",
            "wait < 0",
            "(status = 404 OR city = 'Lima')",
        ),
        *(
            "NOT (status = 500 AND wait > 0)",
            "match(city, '^[A-Z]')",
            "status = 7",
            "-status < -300",
        ),
        *(
            "status IN (SELECT status FROM hits WHERE <t> > <bound> GROUP BY "
            "status HAVING sum(id) > 9)",
        ),
        *("position('s' IN city) > 0", "price / 3 > 10", "status % 3 = 2", "code NOT ILIKE 'X'"),
    ],
    "value": [
        *(
            "bytes",
            "latency",
            "wait",
            "price",
            "status",
            "bytes * 8",
            "latency / 4",
            "price * wait",
        ),
        *(
            "if(<test>, bytes, 0)",
            "toFloat64(bytes)",
            "abs(wait)",
            "intDiv(bytes, 10)",
            "hits.bytes",
        ),
    ],
    "condition": ["<test>", "<test>", "<t> <after> <bound>", "<test> AND toHour(<t>) < 12"],
    "aggregate": [
        *("count()", "sum(<value>)", "avg(<value>)", "min(<value>)", "MAX(<value>)", "count(*)"),
        *("count(<value>)", "COUNT(1)", "countIf(<condition>)", "sumIf(<value>, <condition>)"),
        *("avgIf(<value>, <condition>)", "minIf(<value>, <condition>)", "max(ts)", "min(city)"),
        *("uniq(<key>)", "uniqExact(id)", "count(DISTINCT <key>)", "uniqCombined(bytes)"),
        *("uniqExactIf(city, <condition>)", "sum(<value>) FILTER (WHERE <condition>)"),
        *("quantileTiming(0.9)(bytes)", "quantilesTimingIf(0.5, 0.99)(bytes, <condition>)"),
        *(
            "quantileBFloat16(0.5)(latency)",
            "quantileDD(0.01, 0.95)(bytes)",
            "medianTiming(status)",
        ),
        *("argMax(<key>, id)", "argMinIf(<value>, (ts, id), <condition>)", "sumOrNull(<value>)"),
        *("maxOrDefaultIf(<value>, <condition>)", "var_pop(bytes)", "groupBitOr(status)"),
        *("covarPop(status, bytes)", "sumMap(map(status, bytes))", "uniqArray([city, code])"),
        *("bool_or(`is ok`)", "uniqUpTo(2)(city)", "sumCount(wait)"),
    ],
    "measure": [
        *["<aggregate>"] * 5,
        *("100.0 * countIf(<condition>) / count()", "tuple(<aggregate>, <aggregate>).1"),
        *("round(sum(bytes) / 1024, 1)", "<declined>"),
    ],
    "declined": [
        *(
            "quantileExact(bytes)",
            "median(bytes)",
            "length(groupArray(city))",
            "sum(toUInt8(code))",
        ),
        *(
            "sum(intDiv(bytes, wait))",
            "max(now() - <t>)",
            "length(any(code))",
            "sum(price / price)",
        ),
        *("max(rand() * 0)", "sum(CAST(wait AS Int64))", "sum(DISTINCT status)", "sum(bytes AS b)"),
    ],
    "from": ["hits"] * 8
    + ["hits AS hits", "(SELECT *, day, `is ok` FROM hits WHERE <test>) AS hits", "<odd_from>"],
    "odd_from": [
        *(
            "hits FINAL",
            "hits ARRAY JOIN [1, 2] AS copy",
            "hits LEFT JOIN (SELECT 1 AS one) AS o ON id = one",
        ),
        "(SELECT * FROM hits ORDER BY id LIMIT 50) AS hits",
    ],
    "where": ["WHERE <window>", "WHERE <window> AND <test>", "PREWHERE <test> WHERE <window>"],
    "modifier": [""] * 6 + [" WITH ROLLUP", " WITH TOTALS", " WITH CUBE"],
    "having": [""] * 4 + [" HAVING count() > 1", " HAVING sum(bytes) > 3000 OR min(wait) < 0"],
    "end": [""] * 6
    + [" SETTINGS max_threads = 1", " SETTINGS aggregate_functions_null_for_empty = 1"],
    "grouped": [
        "SELECT <bucket> AS t, <measure> AS v FROM <from> <where> GROUP BY "
        "t<modifier><having><end>",
        "SELECT <measure> AS v, <measure> FROM <from> <where><end>",
        "SELECT <key> AS k, <measure> v, <measure> FROM <from> <where> GROUP BY "
        "k<modifier><having>",
        "SELECT <bucket>, <key>, <measure> AS v FROM <from> <where> GROUP BY 1, 2<having>",
        "SELECT <key> AS k, <bucket> t, <measure> AS v FROM <from> <where> GROUP BY ALL",
    ],
    "query": [
        *["<grouped>"] * 9,
        "SELECT <bucket> AS ts, <aggregate> AS v FROM hits <where> GROUP BY ts ORDER BY ts DESC",
        "SELECT <key> AS city, sum(bytes) AS bytes FROM hits <where> GROUP BY "
        "city HAVING bytes > 0",
        "SELECT city, status, <aggregate> AS v FROM hits <where> GROUP BY city, status "
        "ORDER BY count() DESC, city, status LIMIT 1 BY city LIMIT 3 OFFSET 1",
        "SELECT city, method, <measure> FROM hits <where> GROUP BY GROUPING "
        "SETS ((city), (method), ())",
        "SELECT lower(city), <measure> FROM hits <where> GROUP BY ROLLUP(lower(city), status)",
        "SELECT status AS s, <aggregate> FROM hits <where> GROUP BY s ORDER BY "
        "s WITH FILL STEP 150",
        "SELECT <bucket> AS t, sum(count()) OVER (ORDER BY t ROWS 2 PRECEDING) "
        "AS n, rank() OVER w AS r "
        "FROM hits <where> GROUP BY t WINDOW w AS (ORDER BY max(id))",
        "SELECT DISTINCT <key> FROM hits <where>",
        "WITH g AS (<grouped>) SELECT count(), count(v) FROM g",
        "WITH <bound> AS since, <value> AS x SELECT sum(x) FROM hits WHERE <t> > since",
        "WITH r AS (SELECT <bucket> AS ts, <key> AS k, <value> x FROM hits <where>) "
        "SELECT ts, k, sum(x), max(r.x) FROM r GROUP BY ts, k",
        "SELECT sum(bytes) AS v FROM hits <where> UNION ALL (SELECT sum(id) FROM hits <where>)",
        "SELECT a.city, n / (SELECT sum(id) FROM hits <where>) s FROM (SELECT "
        "city, sum(id) AS n FROM hits "
        "<where> GROUP BY city) a JOIN (SELECT DISTINCT city FROM hits <where>) b USING (city)",
        "SELECT h.city, <aggregate> -- why\nFROM hits h /* FROM */ WHERE "
        "h.status > 0 GROUP BY h.city",
        "SELECT id FROM hits <where>",
    ],
}
_OFFICIAL: Grammar = {
    "window": [
        *["$__timeFilter(<t>)"] * 12,
        *("<t> > $__fromTime AND <t> < $__toTime", "$__timeFilter_ms(<t>)", "$__dt(day, <t>)"),
        *(
            "$__dateFilter(day)",
            "NOT $__timeFilter(<t>)",
            "<t> >= toDateTime(${__from:date:seconds})",
        ),
        *(
            "<number> >= $__from / 1000 * <ticks>",
            "<t> >= parseDateTime64BestEffort('${__from:date}')",
        ),
    ],
    "bucket": [
        *["$__timeInterval(<t>)"] * 16,
        *("$__timeInterval_ms(<t>)", "toStartOfInterval(<t>, INTERVAL $__interval_s SECOND)"),
        *(
            "intDiv(toUInt32(<t>), $__interval_s)",
            "toStartOfInterval(<t>, toIntervalMinute($minutes))",
        ),
    ],
    "test": [
        *("city IN ($city)", "$__conditionalAll(city IN (${city:singlequote}), $city)"),
        *(
            "method = '$method'",
            "status >= $least",
            "labels['env'] LIKE '%${text}%'",
            "$column != ''",
        ),
        "$__conditionalAll(latency > 50 AND position(city, '$text') = 0, $text)",
    ]
    * 2,
    "measure": [
        "sum(bytes) / $__interval_s",
        "quantileTiming(0.$minutes)(bytes)",
        "sum(id * $least)",
    ],
}
_ALTINITY: Grammar = {
    "window": ["$timeFilter"] * 14
    + ["$timeFilter $conditionalTest(AND city IN ($city), $city)"] * 3,
    "bucket": ["$timeSeries"] * 20 + ["intDiv(toUInt32($dateTimeCol), $interval)"] * 2,
    "test": ["city IN ($city)", "status >= $least"],
    "from": ["$table"] * 8,
}
PLUGINS = {
    "grafana-clickhouse-datasource": _OFFICIAL,
    "vertamedia-clickhouse-datasource": _ALTINITY,
}
VARIABLES = (
    {"$city": "'Oslo','Lima'", "$method": "GET", "$least": "300", "$text": "o", "$minutes": "5"},
    {"$city": "''", "$method": "PUT", "$least": "0", "$text": "d", "$minutes": "7"},
)
"""The saved values, and others."""


def query(pick: Pick, table: Hits, now: int, plugin: str | None) -> str:
    times = [datetime.fromtimestamp(now - ago, UTC) for ago in (7200, 86400, 3601, 200_000)]
    own: Grammar = {
        "t": [table.time],
        "number": ["ts" if table.ticks else "toInt64(ts)"],
        "ticks": [str(table.ticks or 1)],
        "clock": [f"{time:%F %T}" for time in times],
        "date": [f"{time:%F}" for time in times],
        "seconds": [str(int(time.timestamp())) for time in times]
        + ["toUnixTimestamp(now()) - 999"],
    }
    further = PLUGINS[plugin] if plugin else {}
    grammar = {name: [*further.get(name, ()), *forms] for name, forms in {**_COMMON, **own}.items()}

    def text(name: str, depth: int) -> str:
        form = pick(grammar[name]) if depth < 7 else grammar[name][0]
        return re.sub(r"<(\w+)>", lambda found: text(found[1], depth + 1), form)

    return text("query", 0)
