"""What export must know of ClickHouse's functions. Tests hold the names to the engine's own."""

import re
from dataclasses import dataclass

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.syntax import Kind, Node

_UNBOUNDED = float("inf")
_STATE_ITEMS = {
    r"(?i:count|sum|avg|min|max|(stddev|var|covar)_(pop|samp)|corr|bool_(and|or))": 1.0,
    r"(stddev|var|covar)(Pop|Samp)(Stable)?|corrStable|(skew|kurt)(Pop|Samp)": 1.0,
    r"arg(Min|Max)|sum(Kahan|Count|WithOverflow)|groupBit(And|Or|Xor)": 1.0,
    r"uniqExact|(?i:count)Distinct|entropy": _UNBOUNDED,
    r"uniq": 65_536.0,
    r"uniqCombined(64)?": 16_384.0,
    r"uniqHLL12": 1_024.0,
    r"uniqUpTo": 100.0,
    r"(quantiles?|median)(Timing|BFloat16|DD)": 2_048.0,
}
"""The aggregates whose merged states give what one pass gives, and the most items in a state.
`avgWeighted` is left out: in ClickHouse 26.11, of a float by an integer, it varies between runs."""
_SAMPLING = {r"quantiles?|median": 8_192.0, r"(quantiles?|median)TDigest": 200.0}
_COUNTS_VALUES = re.compile(r"uniq|(?i:count)Distinct|entropy")
_COMBINED = re.compile(r"(\w+?)(Array|Map)?(OrNull|OrDefault)?(If)?")
_AGGREGATE = re.compile(
    r"(?i:count|sum|avg|min|max|any|corr|std|stddev|entropy|histogram|arbitrary|retention|gini"
    r"|nothing)(Distinct|Array|Map|ForEach|OrNull|OrDefault|Resample|Arg(Min|Max)|If"
    r"|(Simple)?State|Merge)*"
    r"|(?i:(stddev|var|covar|regr|bit|bool|approx_top)_\w+|\w+_agg|(min|max)_by"
    r"|(any|first|last)_(value|respect)\w*|group_concat)"
    r"|(uniq|quantile|median|topK|arg(And)?(Min|Max)|group(?!ing)|stddev|var[PS]|covar|skew|kurt"
    r"|any[A-Z]|avgW|corr[MS]|sum[CKMW]|(min|max)(Mapped|Inter)|sequence|windowFunnel|deltaSum"
    r"|sparkb|sparkB|singleValue|regr[A-Z])\w*"
)
_PLAIN = re.compile(
    r"(?i:if|ifNull|nullIf|coalesce|concat|lower|upper|length|abs|round|floor|ceil|least|greatest"
    r"|substring|substr|position|isNull|isNotNull|sqrt|log|log2|log10|exp|pow|sign|replace)"
    r"|multiIf|caseWithExpression|plus|minus|multiply|divide|negate|modulo|intDiv|tuple|array"
    r"|arrayElement|tupleElement|(intDiv|modulo)OrZero|lengthUTF8|(lower|upper)UTF8|assumeNotNull"
    r"|toString|CAST|to(U?Int|Float)(8|16|32|64)(OrZero|OrNull)?|toNullable|roundToExp2"
    r"|round(Duration|Age|Bankers)|bit(And|Or|Xor)|positionCaseInsensitive|trim(Left|Right|Both)"
    r"|domain|domainWithoutWWW|topLevelDomain|path|protocol|cutQueryString|extractURLParameter"
    r"|(JSON|simpleJSON|visitParam)Extract(String|Int|UInt|Float|Bool|Raw)|cityHash64|sipHash64"
    r"|extract|splitByChar|replace(All|One|RegexpAll|RegexpOne)|mapKeys|mapValues"
    r"|toUnixTimestamp64(Milli|Micro)|toUnixTimestamp|toDate|(?i:date_?diff)"
)
_PREDICATE = re.compile(
    r"and|or|not|equals|notEquals|(less|greater)(OrEquals)?|(not)?(?i:i?like|in)|match|hasToken"
    r"|(?i:isNull|isNotNull)|(starts|ends)With|empty|notEmpty|has|hasAny|hasAll|mapContains"
    r"|is(NaN|Finite|Infinite)|JSONHas"
)
CLOCKS = re.compile(
    r"(?i)now|now64|today|yesterday|current_?(date|timestamp)|curdate|UTC_?timestamp"
)
_PER_ROW = re.compile(
    r"(to(?!Column)|from|add|subtract|format|parse|array(?!Join|Shuffle|Partial|Random)|map|JSON|bit"
    r"|dict(Get|Has)|multi|replace|split|extract|cut|round|IPv[46]|simpleJSON|visitParam|position"
    r"|count[SEM]|is(?!Constant)[A-Z]|has(?!Column)|global(Not)?In|(left|right)Pad|reinterpret|accurateCast|make|URL)\w*"
    r"|(?i:date|timestamp)_?(?i:add|sub|diff|trunc|name|format)|\w+Hash\d*|lambda|transform|age"
    r"|timeSlot|indexOf|ifNotFinite|grouping|bar|hex|MD5|normalizeQuery|(?i:left|right|date|year"
    r"|month|day|hour|minute|trunc|ln|power|mod|ceiling|[lr]?trim|reverse|concat_ws|from_unixtime)"
    r"|concatWithSeparator|positiveModulo|width_bucket|widthBucket|timezone|timeZone|exp2|exp10"
)
"""With `_PLAIN` and `_PREDICATE`: those that give equal values for equal arguments in one query."""


@dataclass(frozen=True, slots=True)
class Aggregate:
    """A call of one, taken apart."""

    function: str
    """With its combinators, but for `If`."""
    parameters: tuple[Node, ...]
    args: tuple[Node, ...]
    condition: Node | None
    items: float
    sampled: bool
    """Whether the order of the rows decides which estimate it gives."""

    @property
    def counts_values(self) -> bool:
        return bool(_COUNTS_VALUES.match(self.function))


def is_aggregate(node: Node) -> bool:
    return node.kind is Kind.CALL and bool(_AGGREGATE.fullmatch(node.name))


def is_predicate(node: Node) -> bool:
    return node.kind is Kind.CALL and bool(_PREDICATE.fullmatch(node.name))


def mergeable(node: Node) -> Aggregate:
    parts = _COMBINED.fullmatch(node.name)
    assert parts
    base, over, fallback, conditional = parts.groups("")
    args, condition = (
        (node.args[:-1], node.args[-1]) if conditional and node.args else (node.args, None)
    )
    function = {"countdistinct": "uniqExact"}.get(base.lower(), base) + over + fallback
    for pattern, items in (_STATE_ITEMS | _SAMPLING).items():
        # Arrays of different lengths would fail an insert.
        if re.fullmatch(pattern, base) and not (over and len(args) > 1):
            items = max(items, 10.0) if over == "Map" else items
            return Aggregate(
                function, node.parameters, args, condition, items, pattern in _SAMPLING
            )
    if re.match(r"(quantiles?|median)Exact|groupArray(?!Sample)", base):
        raise Declined(Cause.AGGREGATE, f"{node.name} keeps every value")
    if re.match(r"any|topK|group|first|last", base):
        raise Declined(Cause.AGGREGATE, f"{node.name} depends on the order of the rows")
    raise Declined(Cause.AGGREGATE, node.name)


def require_known(node: Node) -> None:
    """Any other could be `rand`, an aggregate, or a user's function that hides one."""
    for part in node.walk():
        known = (_PLAIN, _PREDICATE, _PER_ROW, CLOCKS, _AGGREGATE)
        if part.kind is Kind.CALL and not any(names.fullmatch(part.name) for names in known):
            raise Declined(Cause.FUNCTION, f"{part.name} is not known to be safe")
