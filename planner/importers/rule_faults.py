"""Faults for which Prometheus and vmalert both refuse a rule file that can still be planned."""

from collections.abc import Iterator

from planner.errors import InputError
from planner.importers import rule_forms, scope
from planner.importers.node import Node, hint


def faults_in(document: Node) -> Iterator[InputError]:
    seen = set()
    for found in rule_forms.groups_in(document):
        group = found.spec
        if (key := (found.holder, group["name"].text(), group["tenant"].text(""))) in seen:
            yield group.error(f"two groups are named `{key[1]}`")
        seen.add(key)
        if not key[1]:
            yield group.error("a group's `name` is empty")
        for rule in rule_forms.entries(group["rules"]):
            yield from _of_rule(rule)


def _of_rule(rule: Node) -> Iterator[InputError]:
    # Each engine has keys of its own, so only a near miss is surely a mistake.
    for key in sorted(scope.other_keys(rule, scope.RULE_KEYS)):
        if fix := hint(key, scope.RULE_KEYS, cutoff=0.8):
            yield rule.error(f"a rule has no key `{key}`{fix}")
    annotations = rule["annotations"]
    if not isinstance(annotations.value, dict | None):
        yield annotations.must_be("a mapping of names to texts")
        return
    for annotation in annotations.mapping().values():
        if not isinstance(annotation.value, str | None):
            yield annotation.must_be("text (in quotes, if it starts with { or [)")
    alert = rule["alert"].text("")
    for section in ("labels", "annotations") if alert else ():
        if any(text.rfind("{{") > text.rfind("}}") for text in rule[section].texts()):
            yield rule.error(f"a `{{{{` in the {section} of `{alert}` is never closed")
