-- Each name ends with words of the reason that the report must give.
-- name: rows.no_groups
SELECT ts, city FROM requests WHERE ts > now() - INTERVAL 1 DAY ORDER BY ts DESC LIMIT 10;
-- name: replacing.replaces_or_collapses
SELECT plan, sum(balance) FROM accounts WHERE ts > now() - INTERVAL 1 DAY GROUP BY plan;
-- name: final.FINAL
SELECT plan, sum(balance) FROM accounts FINAL GROUP BY plan;
-- name: join.joins
SELECT country, count() FROM requests JOIN cities USING (city) WHERE ts > now() - INTERVAL 1 DAY GROUP BY country;
-- name: ttl.TTL
SELECT level, count() FROM logs GROUP BY level;
-- name: many_keys.too_many_groups
SELECT user_id, count() FROM requests WHERE ts > now() - INTERVAL 1 DAY GROUP BY user_id;
-- name: short_window.cost_more
SELECT sum(bytes) FROM requests WHERE ts > now() - INTERVAL 1 SECOND;
-- name: bare_count.index
SELECT count() FROM requests WHERE ts > now() - INTERVAL 1 DAY;
-- name: exact_quantile.every_value
SELECT quantileExact(0.5)(latency) FROM requests WHERE ts > now() - INTERVAL 1 DAY;
-- name: sampled_quantile.order_of_the_rows
SELECT quantile(0.5)(latency) FROM requests WHERE ts > now() - INTERVAL 1 DAY;
-- name: failing_value.fail_an_insert
SELECT sum(toUInt32(code)) FROM requests WHERE ts > now() - INTERVAL 1 DAY AND code != 'x';
-- name: failing_quotient.fail_an_insert
SELECT sum(intDiv(bytes, queue_ms)) FROM requests WHERE ts > now() - INTERVAL 1 DAY AND queue_ms != 0;
-- name: clock_in_a_value.now
SELECT avg(now() - ts) FROM requests WHERE ts > now() - INTERVAL 1 DAY;
-- name: clock_in_an_alias.now
SELECT avg(age) FROM requests WHERE ts > now() - INTERVAL 1 DAY;
-- name: filled_key.WITH_FILL
SELECT status, max(status) FROM requests WHERE ts > now() - INTERVAL 1 DAY GROUP BY 1 ORDER BY status WITH FILL;
-- name: random.rand
SELECT count() FROM requests WHERE ts > now() - INTERVAL 1 DAY AND rand() % 2 = 0;
-- name: array_join.joins
SELECT k, count() FROM requests ARRAY JOIN mapKeys(labels) AS k WHERE ts > now() - INTERVAL 1 DAY GROUP BY k;
-- name: zone_setting.session_timezone
SELECT toDate(ts), count() FROM requests WHERE ts > now() - INTERVAL 3 DAY GROUP BY 1 SETTINGS session_timezone = 'Asia/Tokyo';
-- name: exact_times.single_times
SELECT `Placed At`, count() FROM shop.`Order Lines` GROUP BY 1;
-- name: undeclared.declares
SELECT count() FROM elsewhere.requests2 WHERE ts > today();
-- name: hidden_table.CTE
WITH requests AS (SELECT bytes * 2 AS bytes FROM requests) SELECT sum(bytes) FROM requests;
-- name: numbered_name.alias
SELECT n / (SELECT sum(bytes) FROM requests) FROM (SELECT sum(bytes) AS n FROM requests WHERE ts > today());
-- name: stored.another_statement
CREATE MATERIALIZED VIEW mine ENGINE = SummingMergeTree ORDER BY city AS SELECT city, count() AS n FROM requests GROUP BY city;
