-- name: total
SELECT sum(bytes) FROM requests WHERE ts >= now() - INTERVAL 1 DAY;
-- name: closed_ends
SELECT city, count(*), sum(bytes), avg(latency), min(latency), max(queue_ms) FROM requests
WHERE ts >= now() - INTERVAL 36 HOUR AND ts <= now() GROUP BY city ORDER BY city;
-- name: open_ends
select method, COUNT(1) n, SUM(price) from requests where ts > now() - 86400 and ts < now() group by method order by method;
-- name: between_literals
SELECT status, count() FROM requests WHERE ts BETWEEN '2024-03-05 10:15:00' AND '2024-03-09 10:15:00' GROUP BY status;
-- name: aligned_literals
SELECT toStartOfHour(ts), avg(queue_ms) FROM requests WHERE ts >= '2024-03-05' AND ts < '2024-03-08 12:00:00' GROUP BY 1 ORDER BY 1;
-- name: reversed_comparison
SELECT count(region) FROM requests WHERE subtractHours(now(), 30) < ts AND now() - toIntervalMinute(7) >= ts;
-- name: today
SELECT toHour(ts) AS hour, count() FROM requests WHERE toDate(ts) = today() GROUP BY hour ORDER BY hour;
-- name: since_a_date
SELECT toDate(ts) d, countIf(status >= 500) / count() FROM requests WHERE ts > today() - 3 GROUP BY d ORDER BY d;
-- name: materialized_and_alias
SELECT day, sum(is_error), is_error AS e FROM requests WHERE day >= yesterday() AND ts <= now() GROUP BY day, e;
-- name: no_rows
SELECT count(), sum(bytes), avg(bytes), min(ts), max(queue_ms), uniqExact(region), sumOrNull(bytes)
FROM requests WHERE ts > now() - INTERVAL 1 DAY AND city = 'Nowhere';
-- name: no_groups
SELECT 'all' AS k, count() FROM requests WHERE ts > now() - INTERVAL 1 DAY AND city = 'Nowhere' GROUP BY k;
-- name: null_keys
SELECT region, count(queue_ms), sum(queue_ms), avgIf(queue_ms, city = 'Lima') FROM requests
WHERE ts > now() - INTERVAL 2 DAY GROUP BY region ORDER BY region NULLS FIRST;
-- name: null_filter
SELECT count() FROM requests WHERE ts > now() - INTERVAL 2 DAY AND (region IS NULL OR region != 'eu') AND city NOT IN ('it''s', '');
-- name: alias_shadows_a_value
SELECT city, sum(bytes) AS bytes FROM requests WHERE ts > now() - INTERVAL 1 DAY GROUP BY city HAVING bytes > 100 ORDER BY bytes DESC;
-- name: alias_shadows_the_time
SELECT toStartOfHour(ts) AS ts, count() FROM requests WHERE ts > now() - INTERVAL 1000 MINUTE GROUP BY ts ORDER BY ts;
-- name: qualified_past_an_alias
SELECT toStartOfHour(r.ts) AS ts, max(r.ts) AS newest, r.city FROM requests AS r WHERE r.ts > now() - INTERVAL 1000 MINUTE GROUP BY ts, r.city;
-- name: alias_shadows_a_key
SELECT upper(city) AS city, count() FROM requests WHERE ts > now() - INTERVAL 1 DAY AND city != 'OSLO' GROUP BY city;
-- name: map_key
SELECT labels['env'], count(), round(avg(price), 2) FROM requests WHERE ts > now() - INTERVAL 3 DAY AND labels['env'] != 'dev' GROUP BY labels['env'];
-- name: threshold_on_a_value
SELECT city, count() FROM requests PREWHERE latency > 500 WHERE ts > now() - INTERVAL 3 DAY GROUP BY city;
-- name: classes
SELECT CASE WHEN latency < 100 THEN 'fast' WHEN latency < 800 THEN 'fair' ELSE 'slow' END AS speed, intDiv(status, 100) class, count()
FROM requests WHERE ts > now() - INTERVAL 3 DAY GROUP BY speed, class ORDER BY speed, class;
-- name: histogram_with_two_zeros
SELECT round(latency / 200) AS bin, count() FROM requests WHERE ts > now() - INTERVAL 3 DAY GROUP BY bin;
-- name: distinct_counts
SELECT toStartOfDay(ts) AS d, uniq(user_id), uniqCombined(user_id), uniqHLL12(user_id), count(DISTINCT city), uniqIf(user_id, status = 500)
FROM requests WHERE ts > now() - INTERVAL 7 DAY GROUP BY d;
-- name: percentiles
SELECT city, quantileTiming(0.95)(bytes), quantilesTiming(0.5, 0.99)(bytes), quantileBFloat16(0.9)(latency), medianTiming(bytes)
FROM requests WHERE ts > now() - INTERVAL 7 DAY GROUP BY city;
-- name: arg_max
SELECT city, argMax(status, (ts, user_id, bytes)), argMin(method, (latency, bytes)) FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY city;
-- name: spread
SELECT stddevPop(latency), varSamp(bytes), corr(latency, bytes) FROM requests WHERE ts > now() - INTERVAL 2 DAY;
-- name: limit_by
SELECT city, status, count() AS n FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY city, status ORDER BY city, n DESC, status LIMIT 2 BY city LIMIT 5;
-- name: with_fill
SELECT toStartOfFifteenMinutes(ts) AS t, countIf(status = 503) AS n FROM requests WHERE ts >= now() - INTERVAL 13 HOUR AND ts < now() AND city = 'Oslo'
GROUP BY t ORDER BY t WITH FILL FROM toStartOfFifteenMinutes(now() - INTERVAL 13 HOUR) TO now() STEP INTERVAL 15 MINUTE;
-- name: rollup
SELECT city, method, sum(bytes) FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY ROLLUP (city, method);
-- name: totals
SELECT city, avg(bytes) FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY city WITH TOTALS ORDER BY city;
-- name: group_by_all
SELECT toStartOfInterval(ts, INTERVAL 7 MINUTE), concat(city, '/', toString(status)), count() FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY ALL;
-- name: window_over_groups
SELECT toDate(ts) AS d, count() AS n, sum(count()) OVER (ORDER BY d ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS running
FROM requests WHERE ts > now() - INTERVAL 7 DAY GROUP BY d ORDER BY d;
-- name: cte_of_groups
WITH hourly AS (SELECT toStartOfHour(ts) AS h, count() AS n FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY h)
SELECT max(n), quantileExact(0.5)(n) FROM hourly;
-- name: cte_of_rows
WITH recent AS (SELECT ts, city AS place, bytes * 8 AS bits FROM requests WHERE ts > now() - INTERVAL 2 DAY)
SELECT place, sum(bits) FROM recent WHERE place != '' GROUP BY place;
-- name: subquery_of_rows
SELECT toStartOfHour(ts), count() FROM (SELECT * FROM requests WHERE status = 200) WHERE ts > now() - INTERVAL 2 DAY GROUP BY 1;
-- name: with_constants
WITH now() - INTERVAL 20 HOUR AS since, latency / 1000 AS seconds SELECT avg(seconds) FROM requests WHERE ts >= since;
-- name: share_of_a_scalar
SELECT city, count() / (SELECT count() FROM requests WHERE ts > now() - INTERVAL 2 DAY) AS share FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY city;
-- name: in_the_top
SELECT toDate(ts) d, city, count() n FROM requests WHERE ts > now() - INTERVAL 3 DAY AND city IN
  (SELECT city FROM requests WHERE ts > now() - INTERVAL 3 DAY GROUP BY city ORDER BY count() DESC, city LIMIT 2) GROUP BY d, city;
-- name: join_of_groups
SELECT a.city, a.n, c.country FROM (SELECT city, count() AS n FROM requests WHERE ts > now() - INTERVAL 1 DAY GROUP BY city) AS a
LEFT JOIN cities AS c ON a.city = c.city;
-- name: union
SELECT 'day' AS span, sum(bytes) AS n FROM requests WHERE ts > now() - INTERVAL 1 DAY
UNION ALL SELECT 'week', sum(bytes) FROM requests WHERE ts > now() - INTERVAL 1 WEEK;
-- name: two_windows_in_one
SELECT city, countIf(ts > now() - INTERVAL 1 DAY) AS new, countIf(ts <= now() - INTERVAL 1 DAY) AS old FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY city;
-- name: either_window
SELECT ts > now() - INTERVAL 1 DAY AS recent, sum(bytes) FROM requests
WHERE ts > now() - INTERVAL 1 DAY OR ts BETWEEN now() - INTERVAL 8 DAY AND now() - INTERVAL 7 DAY GROUP BY recent;
-- name: all_time
SELECT method, count() FROM requests GROUP BY method;
-- name: distinct_keys
SELECT DISTINCT city FROM requests WHERE ts > now() - INTERVAL 1 DAY ORDER BY city;
-- name: filter_clause
SELECT count(*) FILTER (WHERE status = 404), sum(CASE WHEN method = 'PUT' THEN bytes ELSE 0 END) FROM requests WHERE ts > now() - INTERVAL 1 DAY
SETTINGS max_threads = 2;
-- name: formatted
SELECT formatDateTime(ts, '%Y-%m-%d %H:00') AS h, count() FROM requests WHERE ts > date_sub(DAY, 2, now()) GROUP BY h;
-- name: milliseconds_for_a_graph
SELECT intDiv(toUInt32(ts), 300) * 300 * 1000 AS t, count() FROM requests WHERE toUnixTimestamp(ts) > toUnixTimestamp(now()) - 90000 GROUP BY t;
-- name: other_zone
SELECT toDate(ts, 'Asia/Kolkata') AS d, toHour(toTimeZone(ts, 'America/St_Johns')) AS h, count() FROM requests
WHERE toTimeZone(ts, 'Asia/Kathmandu') > '2024-03-08 03:03:03' GROUP BY d, h;
-- name: failing_key_is_computed_late
SELECT toUInt32(code) AS number, count() FROM requests WHERE ts > now() - INTERVAL 2 DAY AND code IN ('7', '12') AND status = 0 GROUP BY number;
-- name: lambda_over_a_key
SELECT arrayMap(x -> x + status, [1, 2]) AS near, count() FROM requests WHERE ts > now() - INTERVAL 2 DAY GROUP BY near;
-- name: a_second_before_a_round_time
SELECT toStartOfInterval(ts, INTERVAL '5' MINUTE) AS t, sum(bytes) FROM requests
WHERE ts >= toStartOfInterval(now(), INTERVAL 2 DAY) - 172799 AND ts < today() + INTERVAL 24 HOUR - 86399 GROUP BY t;
-- name: since_the_newest
SELECT sum(bytes) FROM requests WHERE ts > (SELECT max(ts) FROM requests) - INTERVAL 1 DAY;
-- name: quoted_names
SELECT toStartOfDay("Placed At") AS "Day", `Shop`, sum(Amount * Quantity) AS `Net, in $`, countIf(Gift), max(`order`)
FROM shop.`Order Lines` WHERE `Placed At` >= '2024-03-08 05:00:00.250' AND `Placed At` < now64(3) GROUP BY "Day", `Shop`;
-- name: daylight_saving
SELECT toStartOfInterval(`Placed At`, INTERVAL 5 HOUR) AS t, toHour(`Placed At`) AS h, avg(Amount) FROM shop.`Order Lines`
WHERE `Placed At` > toDate('2024-03-09') AND `Placed At` <= toDate('2024-03-12') GROUP BY t, h;
-- name: weeks
SELECT date_trunc('week', `Placed At`), Gift, count() FROM shop.`Order Lines` GROUP BY 1, 2;
-- name: quarter_hour_zone
SELECT toStartOfHour(at) AS h, toDayOfWeek(at), sum(value), min(value) FROM readings WHERE at >= toStartOfDay(now()) - INTERVAL 4 DAY GROUP BY 1, 2;
-- name: epoch_seconds
SELECT toStartOfHour(toDateTime(t)) AS h, kind, sum(n) FROM beacons WHERE t >= toUnixTimestamp(now()) - 100000 GROUP BY h, kind;
-- name: epoch_against_now
SELECT t - t % 600 AS slot, count() FROM beacons WHERE t > now() - INTERVAL 1 DAY GROUP BY slot;
-- name: epoch_milliseconds
SELECT toStartOfMinute(fromUnixTimestamp64Milli(ms)) AS m, count() FROM beacons WHERE ms > toUnixTimestamp(now() - INTERVAL 1 DAY) * 1000 + 250 GROUP BY m;
-- name: dates
SELECT toMonday(d) AS week, country, avg(seconds) FROM visits WHERE d BETWEEN today() - 7 AND today() GROUP BY week, country;
-- name: nullable_time
SELECT toStartOfHour(ended) AS h, sum(tries) FROM jobs WHERE ended > now() - INTERVAL 2 DAY OR ended IS NULL GROUP BY h;
-- name: times_out_of_range
SELECT queue, toYear(ended) AS y, count() FROM jobs WHERE ended < now() GROUP BY queue, y;
-- name: within_the_ttl
SELECT toStartOfFiveMinutes(ts) AS t, level, count() FROM logs WHERE ts > now64(9) - INTERVAL 1 DAY GROUP BY t, level;
-- name: quantiles_of_nulls
SELECT quantileTiming(0.9)(queue_ms), quantilesTiming(0.5, 0.99)(queue_ms), medianTiming(queue_ms),
    quantilesTimingIf(0.5, 0.99)(bytes, queue_ms > 0), quantileBFloat16If(0.1)(queue_ms, status = 200),
    quantileTimingIf(0.9)(queue_ms, toHour(ts) < 12)
FROM requests WHERE ts > now() - INTERVAL 1 DAY;
-- name: between_in_a_name
SELECT countIf(status BETWEEN 200 AND 299 AND city = 'Oslo' AND status > 0),
    countIf(status NOT BETWEEN 200 AND 299 OR city = 'Oslo')
FROM requests WHERE ts > now() - INTERVAL 1 DAY;
