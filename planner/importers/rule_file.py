"""Prometheus and vmalert rule files, and PrometheusRule resources."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from planner.errors import InputError
from planner.frontend import QueryError, Refusal
from planner.importers import rule_forms, scope
from planner.importers.drafts import Batch, Draft
from planner.importers.node import Node, hint
from planner.importers.notes import Notes, NotQuery
from planner.importers.options import QueryOptions
from planner.importers.problems import UnsupportedError
from planner.importers.rule_faults import faults_in
from planner.ir.schedule import Schedule
from planner.ir.selection import format_name, quote
from planner.ir.time import format_duration
from planner.ir.workload import Recording, Role

_OFFSETS = ("query_offset", "eval_delay", "evaluation_delay")
"""One setting, as Prometheus, vmalert and Mimir name it."""
_GROUP_KEYS = (*scope.GROUP_KEYS, "tenant", *_OFFSETS)
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
_PART = rf"{_NUMBER}(?:ms|[smhdwy])"
_PLACEHOLDER = re.compile(r"[$%{]\{|\$[A-Za-z_(]")


def rule_groups(
    document: Node, defaults: QueryOptions, interval: int, notes: Notes
) -> Iterator[Batch]:
    """`interval` is for the groups that give none."""
    if rule_forms.is_partial_reply(document):
        notes.warn(document.error("this is one page of the rules; ask for them with no limit"))
    for found in rule_forms.groups_in(document):
        group = found.spec
        name, rules = group["name"].text(), rule_forms.entries(group["rules"])
        _warn_of_typos(group, notes)
        if not rules and rule_forms.holds_rules(group):
            raise group.error(f"the rules of the group `{name}` must be under `rules`")
        if group["type"].text("") not in ("", "prometheus"):
            notes.not_queries[NotQuery.OTHER_LANGUAGE] += len(rules)
            continue
        every = _duration(group["interval"])
        phase = _phase(group["eval_offset"], every) if group["eval_offset"] else defaults.phase
        keys = found.outer_keys | scope.other_keys(group, scope.GROUP_KEYS)
        own_keys = [scope.other_keys(rule, scope.RULE_KEYS) for rule in rules]
        common = Draft(
            name,
            "",
            group.origin,
            Schedule(every or interval, phase),
            defaults.accuracy,
            "/".join(filter(None, (defaults.datasource, group["tenant"].text("")))),
            max(_duration(group[key]) for key in _OFFSETS),
            scope_keys=tuple(sorted(keys.union(*own_keys))),
        )
        limit = group["limit"].text("").strip()
        most = int(limit) if limit.isdecimal() and len(limit) < 19 else 0
        drafts = [_rule(rule, _labels(group), most, common) for rule in rules]
        # A key on a rule also sets it apart from the rest of its group.
        for number, position in enumerate((n for n, own in enumerate(own_keys) if own), start=1):
            drafts[position] = replace(drafts[position], scope=f"/{number}")
        if text := "\n".join(_template_queries(rules)):
            notes.pass_over(group.origin, text, "the queries in its templates are not planned")
        assumed = [] if every else [f"evaluated every {format_duration(interval)}"]
        yield Batch(name, drafts, True, found.holder, assumed)
    for fault in islice(faults_in(document), 1):
        notes.would_not_load(fault)


def _rule(rule: Node, group_labels: dict[str, str], limit: int, common: Draft) -> Draft:
    record, alert, expr = rule["record"].text(""), rule["alert"].text(""), rule["expr"]
    if bool(record) == bool(alert):
        raise rule.error("a rule needs exactly one of `record` and `alert`")
    labels = group_labels | _labels(rule)
    # Only an alert's labels are templates.
    static = {key: labels[key] for key in sorted(labels) if record or "{{" not in labels[key]}
    spelled = ",".join(f"{format_name(key)}={quote(value)}" for key, value in static.items())
    text = expr.value.strip() if isinstance(expr.value, str) else ""
    return replace(
        common,
        name=(record or alert) + (f"{{{spelled}}}" if spelled else ""),
        text=text,
        origin=expr.origin,
        recording=Recording(record, static, limit=limit) if record else None,
        refusal=_refusal(rule, text),
        detail=rule["for"].text(""),
        role=Role.RECORDING_RULE if record else Role.ALERT,
        span=expr.span,
    )


def _template_queries(rules: Iterable[Node]) -> Iterator[str]:
    """The labels and annotations that run a query, whose text may be built anywhere in them."""
    for rule in rules:
        for text in (text for key in ("labels", "annotations") for text in rule[key].texts()):
            actions = (part.partition("}}")[0] for part in text.split("{{")[1:])
            if any(re.search(r"\bquery\b", action) for action in actions):
                yield text


def _labels(owner: Node) -> dict[str, str]:
    return {key: value.text("") for key, value in owner["labels"].mapping().items()}


def _duration(node: Node) -> int:
    """vmalert also takes a bare number of seconds, and decimals within a compound duration."""
    text = node.value.strip() if isinstance(node.value, str) else ""
    if _PLACEHOLDER.search(text):
        cause = f"`{node.key}` has a template's placeholder; render the file first"
        raise node.error(cause, UnsupportedError)
    if re.fullmatch(_NUMBER, text):
        parts = [f"{text}s"]
    elif re.fullmatch(f"(?:{_PART}){{2,7}}", text):
        parts = re.findall(_PART, text)
    else:
        return 0 if node.value in (None, "") else node.duration(zero=True)
    return sum(replace(node, value=part).duration(zero=True) for part in parts)


def _phase(node: Node, every: int) -> int:
    """A negative offset counts back from the end of the interval."""
    text = node.text().strip()
    length = _duration(replace(node, value=text.removeprefix("-")))
    if length > every > 0:
        raise node.must_be(f"within the group's interval of {format_duration(every)}")
    return -length if text.startswith("-") else length


def _refusal(rule: Node, text: str) -> QueryError | None:
    if not text:
        wanted = "a query (in quotes, if it starts with { or [)"
        return QueryError(Refusal.SYNTAX, rule["expr"].must_be(wanted).cause)
    try:
        for key in ("for", "keep_firing_for"):
            _duration(rule[key])
    except UnsupportedError:
        pass  # How long an alert waits is no part of its query.
    except InputError as error:
        return QueryError(Refusal.SYNTAX, error.cause)
    return None


def _warn_of_typos(group: Node, notes: Notes) -> None:
    """Each rule engine has keys of its own, so only a near miss of ours is worth a word."""
    for key, value in group.mapping().items():
        if key not in _GROUP_KEYS and (fix := hint(key, _GROUP_KEYS, cutoff=0.8)):
            notes.warn(value.error(f"the key `{key}` is ignored{fix}"))
