"""Binds the expressions of one SELECT."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlglot import exp

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.binding.calls import Call, SortKey, Window
from planner.frontend.sql.binding.constructs import Construct, Role
from planner.frontend.sql.binding.forms import OPERATORS, form_of, sign_of
from planner.frontend.sql.binding.language import Aliases
from planner.frontend.sql.binding.names import meaning, unknown
from planner.frontend.sql.binding.scopes import Read, Scope, Use
from planner.frontend.sql.binding.session import Session, naming, only, refusal
from planner.frontend.sql.binding.types import UNKNOWN, Finite, Kind, Type
from planner.frontend.sql.binding.values import BARE_WORD, NOTHING, Refuse, Value, known, literal
from planner.frontend.sql.binding.windows import frame_of, written_out
from planner.frontend.sql.syntax import Node, bare, operands

_VARIABLE = re.compile(r"\$\{(.+)\}")
_WRAPPERS = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_SCALARS = (Role.OPERATOR, Role.FUNCTION)
_NO_VALUES = (Kind.STAR, Kind.TYPE, Kind.LAMBDA, Kind.ROWS)


class Expressions:
    def __init__(self, session: Session, scope: Scope) -> None:
        self.session, self.scope, self._language = session, scope, session.language

    def of_constants(self) -> Expressions:
        """For a clause that cannot read the rows."""
        context = self.scope.context
        return Expressions(self.session, Scope(context, aliases=dict(context.constants)))

    def value(self, node: Node) -> Value:
        value = self._argument(node)
        if value.kind in _NO_VALUES:
            raise refusal(value.kind, node, "it cannot stand for a value here")
        return value

    def condition(self, node: Node, clause: str) -> str:
        if clause in ("ON", "WHERE") and len(self.scope.sources) > 1:
            for branch in operands(node, exp.Or) if clause == "ON" else [node]:
                for test in operands(branch):
                    test.meta["may join"] = True
        value = self.value(node)
        with naming(clause, node):
            return self._language.condition(value)

    def key(self, node: Node, clause: str) -> Value:
        value = self.value(node)
        with naming(clause, node):
            return self._language.key(value)

    def sort_key(self, term: Node, value: Value | None = None) -> SortKey:
        only(term, "this", "desc", "nulls_first", *["with_fill"] * (value is not None))
        value = value or self.value(term.this)
        descending, first = bool(term.args.get("desc")), bool(term.args.get("nulls_first"))
        with naming("ORDER BY", term):
            sql, descends = self._language.sorted_by(value, descending=descending)
        sql += " DESC" * descends + " NULLS FIRST" * first
        return SortKey(value, descending, first, "" if value.fixed else sql)

    @contextmanager
    def barring(self, clause: str, node: Node, *barred: Use) -> Iterator[None]:
        """Bind what stands beneath the grouping, or beneath the windows."""
        scope, start, keys = self.scope, len(self.scope.uses), self.scope.keys
        scope.keys = {} if Use.AGGREGATE in barred else keys
        yield
        scope.keys = keys
        for use in barred:
            if use in scope.uses[start:]:
                what = "an aggregate" if use is Use.AGGREGATE else "a window function"
                alias = ", perhaps through an alias" * bool(scope.aliases)
                raise refusal(clause, node, f"{what} cannot stand inside it{alias}")
        if Use.AGGREGATE in barred:
            del scope.uses[start:]

    @contextmanager
    def writing_out(self, alias: str) -> Iterator[None]:
        within = self.scope.within
        self.scope.within = (*within, alias)
        yield
        self.scope.within = within

    def _argument(self, node: Node | None) -> Value:
        if node is None:  # sqlglot lets some through, as in `mode(ORDER BY x)`.
            raise QueryError(Refusal.SYNTAX, "an operand or an argument is missing")
        self.session.count()
        scope, start = self.scope, len(self.scope.uses)
        if scope.has_subtotals and scope.keys:
            # There a key reads otherwise above the grouping, so it is looked for before its parts.
            keys, scope.keys = scope.keys, {}
            plain, scope.keys = self._bound(node), keys
            del scope.uses[start:]
            if plain.sql in keys:
                # It may be the key in another type, which DuckDB holds in the same way.
                key = replace(plain, note=None)
                return self._language.absent(key, scope.context.settings, in_join=False)
        value = self._bound(node)
        if value.sql in scope.keys:
            del scope.uses[start:]
            # A note may tell of the key's parts, which cannot be read above the grouping.
            return value if value.fixed else replace(value, note=None)
        return value

    def _bound(self, node: Node) -> Value:
        match node:
            case exp.Paren():
                return self._argument(node.this)
            case exp.Alias() if self._language.aliases is Aliases.BEFORE_COLUMNS:
                with self.writing_out(self.session.folded(node.args["alias"])):
                    return self._argument(node.this)
            case exp.Column() if isinstance(node.this, exp.Identifier):
                return self._name(node)
            case exp.Anonymous() if node.meta.get("operator"):
                return self._operator(node.name, node.expressions, node)
            case exp.Anonymous() | exp.ParameterizedAgg():
                return self._call(node)
            case _ if isinstance(node, _WRAPPERS):
                return self._call(node)
            case exp.Select() | exp.SetOperation() | exp.Values():
                if id(node) not in self.scope.subqueries:
                    self.scope.subqueries[id(node)] = node, self._rows(node)
                return self.scope.subqueries[id(node)][1]
            case exp.Column(this=exp.Literal()) if node.table and not node.db:
                whole = exp.Column(this=node.args["table"].copy())
                return self._operator("x.f", [whole, exp.Var(this=node.name)], node)
            case exp.EQ() if node.meta.get("may join") and (keys := self._matched(node)):
                return keys
            case exp.Lambda():
                return self._lambda(node)
            case exp.Struct() if self._language.constructs.find("struct_pack", Role.FUNCTION):
                fields = [field.copy() for field in node.expressions]
                return self._call(exp.Anonymous(this="struct_pack", expressions=fields))
            case exp.Kwarg() | exp.PropertyEQ():
                self.session.allow("named argument", node)
                return replace(self.value(node.expression), keyword=node.this.name)
            case exp.Dot(expression=exp.Anonymous()) if node.this.name.lower() == "pg_catalog":
                self.session.allow("pg_catalog", node)
                return self._argument(node.expression)
        with naming(sign_of(node), node):
            found = self._leaf(node)
            form = None if found else form_of(node)
        if found:
            return found
        if form:
            return self._operator(*form, node)
        raise refusal(node.sql(self._language.dialect.value), node, "this syntax is not listed")

    def _matched(self, test: exp.EQ) -> Value | None:
        with naming("=", test):
            if (form_of(test) or ("",))[0] != "=":
                return None
        sides = [self._argument(side) for side in (test.left, test.right)]
        left, right = (
            {s.alias for s in self.scope.sources if re.search(rf"\b{s.alias}\.", side.sql)} - {""}
            for side in sides
        )
        return self._language.matched(*sides) if left and right and not left & right else None

    def _leaf(self, node: Node) -> Value | None:
        match node:
            case exp.Literal(is_string=True) | exp.RawString() | exp.ByteString():
                name = _VARIABLE.fullmatch(node.name)
                is_variable = bool(name and name[1] in self.session.variables)
                return replace(self._language.text(node.name), variable=is_variable)
            case exp.Literal():
                return self._language.number(node.name)
            case exp.Neg(this=exp.Literal(is_string=False)):
                return self._language.number(f"-{node.this.name}")
            case exp.HexString() if node.args.get("is_integer"):
                return self._language.number(str(int(node.name, 16)))
            case exp.Boolean():
                return self._language.truth(node.this)
            case exp.Null():
                return NOTHING
            case exp.Var():
                return replace(known(node.name.lower()), note=BARE_WORD)
            case exp.Star():
                only(node)
                return Value("*", Type(Kind.STAR))
            case exp.DataType() if "written" in node.meta:
                return Value("", Type(Kind.TYPE), self.session.type_text(node), fixed=True)
            case _:
                return None

    def _name(self, column: exp.Column) -> Value:
        key = self.session.folded(column.this)
        if not column.table and key in self.scope.arguments:
            return self.scope.arguments[key]
        found = meaning(self.session, self.scope, column)
        if isinstance(found, exp.Expr):
            with self.writing_out(key):
                return self._argument(found)
        if found is None and column.table and not column.db:
            whole = exp.Column(this=column.args["table"].copy())
            if whole.name in self.scope.arguments or meaning(self.session, self.scope, whole):
                return self._operator("x.f", [whole, exp.Var(this=column.name)], column)
        if found is None or (found.kind is Kind.UNKNOWN and not column.table):
            found = self._language.bare_name(column.name) or found
        if found is None:
            raise unknown(self.scope, column)
        return found

    def _rows(self, node: Node) -> Value:
        context = replace(
            self.scope.context, outer=self.scope, in_exists=isinstance(node.parent, exp.Exists)
        )
        query = self.session.query(self.session, node, context)
        sql, source = self.session.derived(query)
        items = tuple(column.value for column in source.fields)
        if query.stars and not items:
            items = (Value("*", UNKNOWN),)
        return Value(sql, Type(Kind.ROWS), sql.rpartition(" AS ")[0], items)

    def _lambda(self, node: exp.Lambda) -> Value:
        def apply(*values: Value) -> Value:
            if len(values) != len(node.expressions):
                raise Refuse(f"its lambda must have {len(values)} parameters")
            before = self.scope.arguments
            names = map(self.session.folded, node.expressions)
            self.scope.arguments = before | dict(zip(names, values, strict=True))
            body = self.value(node.this)
            self.scope.arguments = before
            return body

        # Its SQL is a stem for its parameters' names, which no lambda around it has.
        return Value(f"x{len(self.scope.arguments)}_", Type(Kind.LAMBDA), apply=apply)

    def _operator(self, name: str, operands: Sequence[Node], node: Node) -> Value:
        assert name in OPERATORS, name
        if name == "DIV" and self._language.constructs.find("//", Role.OPERATOR):
            name = "//"
        if name == "NOT IN" and not self._language.constructs.find(name, Role.OPERATOR):
            construct, _ = self.session.listed("NOT", node, Role.OPERATOR)
            return self._applied(
                construct, self._new("NOT", [self._operator("IN", operands, node)]), node
            )
        construct, _ = self.session.listed(name, node, Role.OPERATOR)
        if name.endswith("IN") and len(operands) == 2 and self._is_cte(operands[1]):
            self.session.allow("IN table", node)
            table = exp.Table(this=bare(operands[1]).this.copy())
            operands = [
                operands[0],
                exp.Select(expressions=[exp.Star()], from_=exp.From(this=table)),
            ]
        return self._applied(construct, self._new(name, list(map(self._argument, operands))), node)

    def _is_cte(self, node: Node) -> bool:
        is_name = isinstance(node := bare(node), exp.Column) and not node.table
        named = is_name and self.session.folded(node.this) in self.scope.context.tables
        return named and self.session.has("IN table")

    def _new(self, name: str, arguments: Sequence[Value]) -> Call:
        return Call(name, tuple(arguments), self._expand)

    def _expand(self, sql: str) -> str:
        if sql not in self.scope.expanded:
            self.scope.expanded[sql] = self.session.alias()
        return f"{self.scope.expanded[sql]}.element"

    def table(self, node: Node, name: str, arguments: Sequence[Node]) -> Value:
        """A table function's rows: a query, whose type is a tuple of its columns."""
        construct, name = self.session.listed(name, node, Role.TABLE)
        return self._applied(construct, self._new(name, list(map(self._argument, arguments))), node)

    def _call(self, node: Node) -> Value:
        parts: dict[type[Node], Node] = {}
        while isinstance(node, _WRAPPERS):
            parts[type(node)], node = node, node.this
        if not isinstance(node, exp.Anonymous | exp.ParameterizedAgg):
            raise refusal(node.key.upper(), node, "OVER and FILTER follow only a call")
        over = parts.get(exp.Window)
        roles = (Role.WINDOW, Role.AGGREGATE) if over else (Role.FUNCTION, Role.AGGREGATE)
        if (
            not over
            and not self._language.constructs.find(node.name, *roles)
            and self._language.constructs.find(node.name, Role.WINDOW)
        ):
            raise refusal(node.name, node, "a window function needs OVER")
        construct, name = self.session.listed(node.name, node, *roles)
        scope, start = self.scope, len(self.scope.uses)
        if construct.role is Role.FUNCTION:
            expanded = set(scope.expanded.values())
            value = self._applied(construct, self._read(construct, name, node, parts), node)
            if value.sql.removesuffix(".element") in {*expanded, *scope.expanded.values()}:
                scope.uses[start:] = [Read(node, value.sql, None)]
                return replace(value, fixed=False)
            return value
        with self.barring(node.name, node, Use.WINDOW, *[Use.AGGREGATE] * (not over)):
            call = self._read(construct, name, node, parts)
            window = self._window(over) if over else None
            has_rows = not window.frame if window else scope.has_rows
            value = self._applied(construct, replace(call, window=window, has_rows=has_rows), node)
        scope.uses.append(Use.WINDOW if over else Use.AGGREGATE)
        return value

    def _read(
        self, construct: Construct, name: str, node: Node, parts: dict[type[Node], Node]
    ) -> Call:
        """The call with its arguments bound, and whatever else it has but a window."""
        nodes, levels = list(node.expressions), []
        if isinstance(node, exp.ParameterizedAgg):
            nodes, levels = list(node.args["params"]), nodes
        if construct.words and len(nodes) > 2 and isinstance(nodes[0], exp.Column | exp.DataType):
            nodes[0] = exp.Var(this=nodes[0].meta.get("written", nodes[0].name))
        terms: list[Node] = []
        if nodes and isinstance(last := nodes[-1], exp.Order) and construct.ordered:
            nodes[-1], terms = last.this, last.expressions
        elif nodes and isinstance(last, exp.Order):
            raise refusal(node.name, node, "it takes no ORDER BY")
        distinct = bool(nodes) and isinstance(nodes[0], exp.Distinct)
        if distinct and not construct.distinct:
            raise refusal(node.name, node, "it takes no DISTINCT")
        nodes = [*nodes[0].expressions, *nodes[1:]] if distinct else nodes
        if skips := bool(nodes) and isinstance(nodes[-1], exp.IgnoreNulls):
            self.session.allow("IGNORE NULLS", node)
            if construct.role is not Role.WINDOW:
                raise refusal(node.name, node, "it takes no IGNORE NULLS")
            nodes[-1] = nodes[-1].this
        if parts.keys() & {exp.IgnoreNulls, exp.RespectNulls}:
            raise refusal(node.name, node, "IGNORE NULLS and RESPECT NULLS are not listed")
        if within := parts.get(exp.WithinGroup):
            self.session.allow("WITHIN GROUP", within)
            levels, nodes, terms = nodes, [], within.expression.expressions
        order = tuple(map(self.sort_key, terms))
        arguments = [key.value for key in order] if within else list(map(self._argument, nodes))
        call = replace(
            self._new(name, arguments),
            levels=tuple(map(self.value, levels)),
            distinct=distinct,
            order=order,
            ignores_nulls=skips,
        )
        if test := parts.get(exp.Filter):
            if construct.role is not Role.AGGREGATE:
                raise refusal(node.name, node, "only an aggregate takes FILTER")
            self.session.allow("FILTER", test)
            call = call.only(self.condition(test.expression.this, "FILTER"))
        return call

    def _window(self, over: Node) -> Window:
        self.session.allow("OVER", over)
        partition, terms, spec = written_out(self.session, self.scope, over)
        keys = [
            key.sql for key in (self.key(n, "PARTITION BY") for n in partition) if not key.fixed
        ]
        order = tuple(map(self.sort_key, terms))
        frame = frame_of(self.session, spec, order, self.value) if spec else ""
        return Window(f"PARTITION BY {', '.join(keys)}" * bool(keys), order, frame)

    def _applied(self, construct: Construct, call: Call, node: Node) -> Value:
        with naming(call.name, node):
            try:
                return self._fitted(construct, call)
            except Refuse as refused:
                values = [argument for argument in call if argument.kind not in _NO_VALUES]
                is_guess = self.session.assumes_types and not all(v.fixed for v in values)
                if (
                    refused.code is not Refusal.WRONG_TYPE
                    or not is_guess
                    or construct.role is Role.TABLE
                ):
                    raise
        # The types that were assumed may be what is wrong. This plans, and cannot run.
        listed = "row({*})" if construct.role in _SCALARS else "@list(row({*}))"
        return call.on(*values).gives(
            UNKNOWN, f"declare_columns_for({{name}}, {listed})", name=literal(call.name)
        )

    def _fitted(self, construct: Construct, call: Call) -> Value:
        constructs, is_scalar = self._language.constructs, construct.role in _SCALARS
        strict = construct.strict and is_scalar
        for signature, rule in construct.overloads:
            levels = constructs.taken(signature, call.levels, strict=False, levels=True)
            taken = constructs.taken(signature, call.arguments, strict=strict)
            if levels is None or taken is None:
                continue
            if strict and any(argument.kind is Kind.NULL for argument in taken):
                return NOTHING
            value = rule(replace(call, arguments=taken, levels=levels))
            return _settled(value, taken, strict=strict, is_scalar=is_scalar)
        given = ", ".join(
            str(v.constant if v.kind is Kind.TYPE else v.kind)
            if v.kind in _NO_VALUES
            else self._language.type_name(v.type)
            for v in call.arguments
        )
        listed = " or ".join(str(signature) for signature, _ in construct.overloads)
        raise Refuse(f"it is given ({given}), and takes {listed}", Refusal.WRONG_TYPE)


def _settled(value: Value, arguments: Sequence[Value], *, strict: bool, is_scalar: bool) -> Value:
    """What a result inherits from its arguments, so that no rule needs to say it."""
    type_ = value.type
    if strict and any(argument.type.nullable for argument in arguments):
        type_ = type_.or_null()
    if is_scalar and type_.kind in (Kind.FLOAT, Kind.ARRAY, Kind.TUPLE, Kind.MAP):
        finite = max((v.type.finite for v in arguments), default=Finite.ALWAYS)
        type_ = replace(type_, finite=max(finite, type_.finite))
    fixed = is_scalar and all(argument.fixed for argument in arguments)
    return replace(value, type=type_, fixed=fixed, keyword="")
