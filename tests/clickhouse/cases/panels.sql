-- name: rate
SELECT $__timeInterval(ts) AS time, city, count() / $__interval_s AS rps FROM requests WHERE $__timeFilter(ts) GROUP BY time, city ORDER BY time;
-- name: unaliased
SELECT $__timeInterval(ts), avg(latency) FROM requests WHERE $__timeFilter(ts) AND city IN ($city) GROUP BY 1 ORDER BY 1;
-- name: ends
SELECT sum(bytes) AS "Sent" FROM requests WHERE ts > $__fromTime AND ts < $__toTime AND method = '$method' AND status >= $floor;
-- name: conditional
SELECT toStartOfInterval(ts, INTERVAL $__interval_s second) AS time, countIf(status >= 500) / count() AS errors FROM requests
WHERE $__timeFilter(ts) AND $__conditionalAll(city IN (${city:singlequote}), $city) AND labels['env'] LIKE '%${env}%' GROUP BY time;
-- name: variable_in_an_aggregate
SELECT city, countIf(method = '${method}') AS n, quantileTiming($level)(bytes) AS p FROM requests WHERE $__timeFilter(ts) GROUP BY city ORDER BY city LIMIT $floor;
-- name: date_and_time
SELECT toStartOfHour(ts) AS time, max(latency) FROM requests WHERE $__dateTimeFilter(day, ts) GROUP BY time;
-- name: milliseconds
SELECT $__timeInterval_ms(`Placed At`) AS time, sum(Amount) FROM shop.`Order Lines` WHERE $__timeFilter_ms(`Placed At`) GROUP BY time;
-- name: zoned
SELECT $__timeInterval(at) AS time, avg(value) FROM readings WHERE ( at >= $__fromTime AND at <= $__toTime ) GROUP BY time;
-- name: own_step
SELECT toStartOfInterval(ts, INTERVAL $minutes MINUTE) AS time, uniq(user_id) AS users FROM requests WHERE $__timeFilter(ts) GROUP BY time;
-- name: global_edges
SELECT kind, count() FROM beacons WHERE t >= $__from / 1000 AND t < ${__to} / 1000 GROUP BY kind;
-- name: day_before
SELECT $__timeInterval(ts + INTERVAL 1 DAY) AS time, count() AS n FROM requests WHERE ts BETWEEN $__fromTime - INTERVAL 1 DAY AND $__toTime - INTERVAL 1 DAY GROUP BY time;
-- name: dates
SELECT d, sum(seconds) FROM visits WHERE $__dateFilter(d) GROUP BY d;
-- name: ttl
SELECT $__timeInterval(ts) AS time, level, count() FROM logs WHERE $__timeFilter(ts) GROUP BY time, level;
-- name: left.column_by_variable
SELECT $column AS k, count() FROM requests WHERE $__timeFilter(ts) GROUP BY k;
-- name: left.variable_in_a_value
SELECT sum(bytes * $floor) AS n FROM requests WHERE $__timeFilter(ts);
