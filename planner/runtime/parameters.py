"""Dashboard variables that nothing binds, when a plan runs."""

import re
from functools import lru_cache

from planner import operators as op
from planner.errors import InputError
from planner.ir.expr import walk
from planner.ir.selection import Matcher, MatchOp, anchored_regex
from planner.ir.workload import Workload

_REFERENCE = re.compile(r"(\$\{([^${}:]+)(?::[^${}]*)?\})")


@lru_cache(maxsize=4096)
def resolved(matcher: Matcher) -> Matcher:
    """A variable set to All matches any text, and any other matches only its own spelling.

    >>> from planner.ir.selection import Parameter
    >>> used = Parameter("", "a", selects_all=True), Parameter("", "b")
    >>> print(resolved(Matcher("job", MatchOp.EQUAL, "${a}.${b}", used)).value)
    .*\\.\\$\\{b\\}
    """
    selects_all = {each.name: each.selects_all for each in matcher.parameters}
    is_regex = matcher.op in (MatchOp.REGEX, MatchOp.NOT_REGEX)
    written = str if is_regex else re.escape
    parts = _REFERENCE.split(matcher.value)
    pattern = written(parts[0])
    for spelling, name, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        pattern += (".*" if selects_all.get(name) else re.escape(spelling)) + written(rest)
    try:
        anchored_regex(pattern)
    except InputError as error:
        raise InputError(f"the regular expression in {matcher} is invalid ({error})") from None
    positive = matcher.op in (MatchOp.EQUAL, MatchOp.REGEX)
    return Matcher(matcher.label, MatchOp.REGEX if positive else MatchOp.NOT_REGEX, pattern)


def require_bound(workload: Workload) -> None:
    """Real data has no label that is spelled `${name}`, so such a query would find nothing."""
    for query in workload.queries:
        names = {
            parameter.name
            for expr in walk(query.expr)
            if isinstance(scan := expr.operator, op.Scan)
            for matchers in (scan.selection.matchers, *scan.selection.any_of)
            for matcher in matchers
            for parameter in matcher.parameters
            if not parameter.selects_all
        }
        if isinstance(residual := query.expr.operator, op.ResidualQuery):
            names |= {parameter.name for parameter in residual.parameters}
        if names:
            listed = ", ".join(f"${name}" for name in sorted(names))
            bindings = ", ".join(f"{name}: VALUE" for name in sorted(names))
            raise InputError(
                f"query {query.id} has no value for {listed}. To run it on data, include the "
                f"dashboard from a workload file, with `variables: {{{bindings}}}`",
                *((query.origin.file, query.origin.line) if query.origin else ()),
            )
