-- Ten days around 2024-03-10, when New York's clocks went forward, in no order. The last half day
-- is later than the tests' now(). Many rows lie on the edges of panes.
CREATE VIEW drawn AS
SELECT
    cityHash64(number, 1) AS a, cityHash64(number, 2) AS b, cityHash64(number, 3) AS c,
    1709510400 + if(b % 4 = 0, intDiv(a % 864000, 900) * 900, a % 864000) AS second,
    second * 1000 + if(b % 8 = 0, 0, c % 1000) AS milli
FROM numbers(6000);

INSERT INTO requests SELECT
    second, ['Oslo', 'Lima', 'it''s', ''][b % 4 + 1], c % 3 + 1, [200, 200, 404, 500, 503][c % 5 + 1],
    [NULL, 'eu', 'us'][b % 3 + 1], c % 5000, b % 100000, (c % 9000) / 8 - 20,
    if(c % 7 < 3 OR b % 4 = 1, NULL, toInt32(c % 100) - 10), (b % 10000) / 100,
    if(c % 11 = 0, map(), map('env', ['prod', 'dev'][b % 2 + 1])), ['7', 'x', '12'][c % 3 + 1]
FROM drawn;
INSERT INTO shop.`Order Lines`
SELECT fromUnixTimestamp64Milli(toInt64(milli)), ['a', 'b', 'c'][b % 3 + 1], c % 4, (b % 100000) / 7, c % 9 - 2, c % 2
FROM drawn;
INSERT INTO readings SELECT second, b % 5, (c % 4000) / 16 - 100 FROM drawn;
INSERT INTO beacons SELECT second, milli, ['load', 'click'][b % 2 + 1], c % 200 FROM drawn;
INSERT INTO visits SELECT toDate(second), ['NO', 'PE'][b % 2 + 1], c % 900 FROM drawn;
INSERT INTO jobs
SELECT if(c % 9 = 0, NULL, fromUnixTimestamp64Milli(toInt64(milli))), ['mail', 'pdf'][b % 2 + 1], c % 5 FROM drawn;
INSERT INTO jobs VALUES ('1900-01-01 00:00:00', 'old', 1), ('1969-12-31 23:59:59.5', 'old', 2), ('2250-01-01 00:00:30', 'new', 3);
INSERT INTO logs SELECT fromUnixTimestamp64Milli(toInt64(milli)), ['info', 'warn'][b % 2 + 1] FROM drawn;
INSERT INTO accounts SELECT second, ['free', 'paid'][b % 2 + 1], c % 100 FROM drawn;
INSERT INTO cities VALUES ('Oslo', 'NO'), ('Lima', 'PE');
DROP VIEW drawn;
