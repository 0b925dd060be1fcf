"""The syntax that is not a call, as a name in the table of operators and a list of operands."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from planner.frontend.sql.binding.values import Refuse
from planner.frontend.sql.syntax import Node, bare, clauses

_BINARY: Mapping[type[Node], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "DIV",
    exp.Pow: "^",
    exp.DPipe: "||",
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
    exp.Like: "LIKE",
    exp.ILike: "ILIKE",
    exp.SimilarTo: "SIMILAR TO",
    exp.Glob: "GLOB",
    exp.RegexpLike: "~",
    exp.RegexpFullMatch: "SIMILAR TO",
    exp.RegexpILike: "~*",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "#",
    exp.BitwiseLeftShift: "<<",
    exp.BitwiseRightShift: ">>",
    exp.JSONExtract: "->",
    exp.JSONExtractScalar: "->>",
    exp.JSONBExtract: "#>",
    exp.JSONBExtractScalar: "#>>",
    exp.JSONBContainsTopKey: "?",
    exp.JSONBContainsAnyTopKeys: "?|",
    exp.JSONBContainsAllTopKeys: "?&",
    exp.ArrayContainsAll: "@>",
    exp.ArrayContainedBy: "<@",
    exp.ArrayOverlaps: "&&",
    exp.Overlaps: "OVERLAPS",
}
_UNARY: Mapping[type[Node], str] = {exp.Not: "NOT", exp.Neg: "-x", exp.BitwiseNot: "~x"}
_BARE: Mapping[type[Node], str] = {
    exp.CurrentDate: "CURRENT_DATE",
    exp.CurrentTime: "CURRENT_TIME",
    exp.CurrentTimestamp: "CURRENT_TIMESTAMP",
    exp.Localtime: "LOCALTIME",
    exp.Localtimestamp: "LOCALTIMESTAMP",
}
_TESTS = (exp.Predicate, exp.RegexpLike, exp.RegexpILike, exp.RegexpFullMatch)
_WRITTEN = {
    "NOT": "NOT {0}",
    "-x": "-{0}",
    "~x": "~{0}",
    "BETWEEN": "{0} BETWEEN {1} AND {2}",
    "BETWEEN SYMMETRIC": "{0} BETWEEN SYMMETRIC {1} AND {2}",
    "IN": "{0} IN ({rest})",
    "NOT IN": "{0} NOT IN ({rest})",
    "?:": "{0} ? {1} : {2}",
    "CAST": "CAST({0} AS {1})",
    "TRY_CAST": "TRY_CAST({0} AS {1})",
    "EXTRACT": "EXTRACT({word} FROM {1})",
    "INTERVAL": "INTERVAL {0} {unit}",
    "ARRAY": "ARRAY[{all}]",
    "[…]": "[{all}]",
    "(…)": "({all})",
    "x[i]": "{0}[{1}]",
    "x[i:j]": "{0}[{1}:{2}]",
    "x.f": "{0}.{unit}",
    "POSITION IN": "POSITION({0} IN {1})",
    "SUBSTRING FROM": "SUBSTRING({0} FROM {1})",
    "SUBSTRING FROM FOR": "SUBSTRING({0} FROM {1} FOR {2})",
    "ARRAY SUBQUERY": "ARRAY({0})",
    "EXISTS": "EXISTS ({0})",
    "SUBQUERY": "({0})",
}
OPERATORS = frozenset(
    {
        *_BINARY.values(),
        *_BARE.values(),
        *_WRITTEN,
        *("AND", "OR", "//", "CASE", "CASE x", "AT TIME ZONE", "IS NULL", "IS TRUE", "IS FALSE"),
        *(f"TRIM {side}" for side in ("BOTH", "LEADING", "TRAILING")),
        *(f"{name} ESCAPE" for name in ("LIKE", "ILIKE", "SIMILAR TO")),
        *(f"{name} {over}" for name in _BINARY.values() for over in ("ANY", "ALL")),
    }
)
"""The names that a table can list. Any other negated form is `NOT` of one of these. `CASE` takes
its tests and results in turn, then what ELSE gives or NULL, and `CASE x` has its subject first.
`INTERVAL` takes a count or text, then any unit. `TRIM …` takes the text, then any characters. A
word, such as a unit or a field, comes as text in lower case, and a subquery as `Kind.ROWS`."""


def written(name: str, operands: Sequence[str]) -> str:
    """The form as a user writes it. The operands must be safe to stand beside an operator."""
    if name.startswith("CASE"):
        subject, *pairs, default = operands if name == "CASE x" else ("", *operands)
        whens = (f"WHEN {a} THEN {b}" for a, b in zip(pairs[::2], pairs[1::2], strict=True))
        return f"CASE {subject} {' '.join(whens)} ELSE {default} END"
    if name.startswith("TRIM"):
        return f"TRIM({name[5:]} {''.join(operands[1:])} FROM {operands[0]})"
    if name.endswith(" ESCAPE"):
        return f"{operands[0]} {name.removesuffix(' ESCAPE')} {operands[1]} ESCAPE {operands[2]}"
    if name.endswith((" ANY", " ALL")):
        return f"{operands[0]} {name} ({operands[1]})"
    if name not in _WRITTEN:
        return f" {name} ".join(operands) if len(operands) > 1 else " ".join([*operands, name])
    first, *rest = operands or [""]
    word, unit = first.strip("'"), "".join(rest).strip("'")
    lists = {"all": ", ".join(operands), "rest": ", ".join(rest)}
    return _WRITTEN[name].format(*operands, word=word, unit=unit, **lists)


def form_of(node: Node) -> tuple[str, list[Node]] | None:
    """None is for syntax that no table can list."""
    if node.args.get("negate"):
        return "NOT", [type(node)(**_copied(node, but="negate"))]
    if isinstance(node, _TESTS) and any(map(_is_test, node.iter_expressions())):
        # Each engine ranks these in its own way.
        raise Refuse("one test is the operand of another; put it in parentheses")
    if (name := _BINARY.get(type(node))) is not None:
        return _binary(name, node)
    if (name := _UNARY.get(type(node))) is not None:
        if name == "NOT" and isinstance(node.this, exp.In) and (inner := form_of(node.this)):
            return "NOT IN", inner[1]
        return name, [node.this]
    if (name := _BARE.get(type(node))) is not None:
        return None if node.this else (name, [])
    return _other(node)


def _is_test(node: Node) -> bool:
    """As `a IN (1)` is, and `a NOT IN (1)`."""
    inner = node.this if isinstance(node, exp.Not | exp.Escape) else node
    return isinstance(inner, (*_TESTS, exp.Or)) and not isinstance(inner, exp.SubqueryPredicate)


def sign_of(node: Node) -> str:
    return _BINARY.get(type(node)) or node.key.upper()


def _copied(node: Node, but: str) -> dict[str, Node]:
    return {name: part for name, part in node.copy().args.items() if name != but}


def _binary(name: str, node: Node) -> tuple[str, list[Node]] | None:
    right = node.expression
    if isinstance(right, exp.Any | exp.All):
        return f"{name} {right.key.upper()}", [node.this, right.this.unnest()]
    if isinstance(right, exp.Anonymous) and right.name.upper() in ("ALL", "SOME"):
        return f"{name} {right.name.upper().replace('SOME', 'ANY')}", [
            node.this,
            *right.expressions,
        ]
    if isinstance(node, exp.RegexpFullMatch) and node.args.get("options"):
        return None
    return name, [node.this, right]


def _word(node: Node) -> Node:
    return exp.Var(this=node.name.lower())


def _other(node: Node) -> tuple[str, list[Node]] | None:
    args = node.args
    match node:
        case exp.And() | exp.Or():
            return node.key.upper(), list(node.flatten(unnest=False))
        case exp.Is(expression=exp.Null()):
            return "IS NULL", [node.this]
        case exp.Is(expression=exp.Boolean()):
            return f"IS {str(node.expression.this).upper()}", [node.this]
        case exp.Between():
            name = "BETWEEN" + " SYMMETRIC" * bool(args.get("symmetric"))
            return name, [node.this, args["low"], args["high"]]
        case exp.In() if not args.get("unnest"):
            one = args["query"].unnest() if args.get("query") else args.get("field")
            return "IN", [node.this, *([one] if one else node.expressions)]
        case exp.Escape() if node.this.args.get("negate"):
            plain = type(node.this)(**_copied(node.this, but="negate"))
            return "NOT", [exp.Escape(this=plain, expression=node.expression.copy())]
        case exp.Escape() if inner := form_of(node.this):
            return f"{inner[0]} ESCAPE", [*inner[1], node.expression]
        case exp.Case():
            pairs = [part for when in args["ifs"] for part in (when.this, when.args["true"])]
            parts = [*pairs, args.get("default") or exp.Null()]
            return ("CASE x", [node.this, *parts]) if node.this else ("CASE", parts)
        case exp.If() if args.get("false") and not isinstance(args["false"], exp.If):
            return "?:", [node.this, args["true"], args["false"]]
        case exp.Cast() if not clauses(node) - {"this", "to", "safe", "requires_string"}:
            return "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST", [node.this, node.to]
        case exp.CastToStrType() if args["to"].is_string:
            named = exp.DataType(this=exp.DType.UNKNOWN)
            named.meta["written"] = args["to"].name
            return "CAST", [node.this, named]
        case exp.Extract():
            return "EXTRACT", [_word(node.this), node.expression]
        case exp.Interval() if args.get("fraction_in_string"):
            return "INTERVAL", [exp.Literal.string(f"{node.name} {node.text('unit').lower()}")]
        case exp.Interval() if not isinstance(args.get("unit"), exp.IntervalSpan | exp.Func):
            return "INTERVAL", [node.this, *([_word(args["unit"])] if args.get("unit") else [])]
        case exp.AtTimeZone():
            return "AT TIME ZONE", [node.this, args["zone"]]
        case exp.Array() if any(
            isinstance(part, exp.Select | exp.SetOperation) for part in node.expressions
        ):
            return "ARRAY SUBQUERY", node.expressions
        case exp.Array():
            return "ARRAY" if node.meta.get("keyword") else "[…]", node.expressions
        case exp.Tuple():
            return "(…)", node.expressions
        case exp.Bracket(expressions=[exp.Slice() as cut]) if not cut.args.get("step"):
            if any(isinstance(bare(end), exp.Null) for end in cut.iter_expressions()):
                raise Refuse("an end of a slice cannot be NULL")
            return "x[i:j]", [node.this, *(end or exp.Null() for end in (cut.this, cut.expression))]
        case exp.Bracket(expressions=[index]):
            return "x[i]", [node.this, index]
        case exp.Dot() if isinstance(node.expression, exp.Identifier | exp.Literal):
            return "x.f", [node.this, _word(node.expression)]
        case exp.Exists():
            return "EXISTS", [node.this]
        case exp.Subquery():
            return "SUBQUERY", [
                node.this if clauses(node) == {"this"} else exp.Paren(this=node.copy())
            ]
        case _:
            return None
