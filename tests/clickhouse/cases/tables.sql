CREATE TABLE requests
(
    `ts` DateTime CODEC(Delta, ZSTD(1)),
    `day` Date MATERIALIZED toDate(ts),
    `city` LowCardinality(String),
    `method` Enum8('GET' = 1, 'POST' = 2, 'PUT' = 3),
    `status` UInt16,
    `is_error` UInt8 ALIAS status >= 500,
    `region` LowCardinality(Nullable(String)),
    `user_id` UInt64,
    `bytes` UInt32 COMMENT 'Sent, with headers; not compressed',
    `latency` Float64,
    `queue_ms` Nullable(Int32),
    `price` Decimal(12, 2),
    `labels` Map(LowCardinality(String), String),
    `code` String,
    `age` Int64 ALIAS now() - ts,
    INDEX by_user user_id TYPE bloom_filter GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(ts)
ORDER BY (city, ts);

CREATE TABLE shop.`Order Lines`
(
    `Placed At` DateTime64(3, 'America/New_York'),
    `Shop` String,
    `order` UInt8,
    `Amount` Decimal(18, 4),
    `Quantity` Int16,
    `Gift` Bool
)
ENGINE = MergeTree() ORDER BY `Placed At`;

CREATE TABLE readings (at DateTime('Asia/Kathmandu'), sensor UInt8, value Float32)
ENGINE = MergeTree ORDER BY (sensor, at);

CREATE TABLE beacons (t UInt32, ms Int64, kind LowCardinality(String), n UInt8)
ENGINE = MergeTree ORDER BY t;

CREATE TABLE visits (d Date, country FixedString(2), seconds UInt16) ENGINE = MergeTree ORDER BY d;

CREATE TABLE jobs (ended Nullable(DateTime64(6, 'Australia/Lord_Howe')), queue String, tries UInt8)
ENGINE = MergeTree ORDER BY ended SETTINGS allow_nullable_key = 1;

CREATE TABLE logs (ts DateTime64(9), level LowCardinality(String))
ENGINE = MergeTree ORDER BY ts TTL toDateTime(ts) + toIntervalYear(50) SETTINGS ttl_only_drop_parts = 1;

CREATE TABLE accounts (ts DateTime, plan String, balance Int64)
ENGINE = ReplacingMergeTree(ts) ORDER BY plan;

CREATE TABLE cities (city String, country String) ENGINE = MergeTree ORDER BY city;
