"""The table `hits`: the ways to declare and store it, and rows on the edges of panes."""

from dataclasses import dataclass

ZONES = (
    *("UTC", "America/New_York", "Asia/Kolkata", "Asia/Kathmandu", "Australia/Lord_Howe"),
    *("Europe/Dublin", "America/St_Johns", "America/Santiago", "Pacific/Chatham"),
)
NOWS = (1_710_140_400, 1_712_491_200, 1_725_840_000, 1_730_073_600, 1_704_110_400)
"""Each is soon after some of those zones changed their clocks, or after a new year."""
SORT_KEYS = ("ts", "(city, ts)", "(day, status, ts)", "(city, status)", "tuple()", "(ts DESC)")
TTLS = (
    "TTL toDateTime({time}) + INTERVAL 40 YEAR",
    "TTL day + toIntervalMonth(500) DELETE WHERE status = 500",
    "TTL addDays(toDate({time}), 15000), toDate({time}) + INTERVAL 1 DAY RECOMPRESS CODEC(ZSTD)",
)
_COLUMNS = """
    day Date MATERIALIZED toDate({day}), id UInt64, city LowCardinality(String),
    region LowCardinality(Nullable(String)), method Enum8('GET' = 1, 'PUT' = 2), status UInt16,
    `is ok` Bool ALIAS status < 400, bytes UInt32 CODEC(T64, LZ4), latency Float64,
    wait Nullable(Int32), price Decimal(12, 2), labels Map(String, String), code String DEFAULT '7',
    INDEX by_id id TYPE minmax GRANULARITY 1"""


@dataclass(frozen=True, slots=True)
class Hits:
    time_type: str
    sort_key: str = "ts"
    ttl: str = ""
    partitioned: bool = False

    @property
    def ticks(self) -> int:
        return {"UInt32": 1, "Int64": 1000}.get(self.time_type, 0)

    @property
    def time(self) -> str:
        """Its time column, as a time."""
        return {0: "ts", 1: "toDateTime(ts)", 1000: "fromUnixTimestamp64Milli(ts)"}[self.ticks]

    def statement(self, name: str = "hits") -> str:
        is_nullable = "Nullable" in self.time_type
        columns = _COLUMNS.format(day=f"assumeNotNull({self.time})" if is_nullable else self.time)
        partitions = "PARTITION BY toYYYYMM(day) " * self.partitioned
        ttl = "" if is_nullable else self.ttl.format(time=self.time)
        return (
            f"CREATE TABLE {name} (ts {self.time_type},{columns}\n) ENGINE = MergeTree {partitions}"
            f"ORDER BY {self.sort_key} {ttl} SETTINGS allow_nullable_key = 1"
        )

    def insert(self, now: int, first: int, count: int, name: str = "hits") -> str:
        """Rows from four days before `now` to an hour after it. Most are near it, or round."""
        milliseconds = {0: "fromUnixTimestamp64Milli(at)", 1: "intDiv(at, 1000)", 1000: "at"}[
            self.ticks
        ]
        time = (
            f"if(c % 17 = 0, NULL, {milliseconds})"
            if "Nullable" in self.time_type
            else milliseconds
        )
        return f"""INSERT INTO {name} WITH
            cityHash64(number, 1) AS a, cityHash64(number, 2) AS b, cityHash64(number, 3) AS c,
            [600, 7200, 90000, 345600][a % 4 + 1] AS reach,
            [1, 1, 60, 900, 3600][b % 5 + 1] AS round,
            intDiv({now} + least(reach / 4, 3600)::Int64 - toInt64(c % reach), round) * round AS s,
            toInt64(s * 1000 + [0, 0, -1000, -1, 1, 500][a % 6 + 1]) AS at
        SELECT {time}, number, ['Oslo', 'Lima', 'it''s', ''][intDiv(b, 8) % 4 + 1],
            [NULL, 'eu', 'us'][b % 3 + 1], intDiv(c, 8) % 2 + 1, [200, 404, 500][c % 3 + 1],
            intDiv(a, 64) % 5000, (c % 2000) / 8 - 20,
            if(c % 7 < 3 OR b % 3 = 1, NULL, toInt32(c % 9) - 3), (b % 10000) / 100,
            if(c % 5 = 0, map(), map('env', ['prod', 'dev'][b % 2 + 1])), ['7', 'x'][c % 2 + 1]
        FROM numbers({first}, {count})"""
