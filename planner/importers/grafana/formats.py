"""How Grafana spells a variable's values under `${name:format}`."""

import html
import json
import re
from collections.abc import Sequence
from urllib.parse import quote

QUOTE_MARKS = {"singlequote": "'", "doublequote": '"'}
"""By the format that puts them around each value."""
QUOTING = (*QUOTE_MARKS, "sqlstring", "json", "lucene")
"""The formats that may add quote marks."""
PATTERNS = ("", "regex", "pipe")
"""The formats that make a regular expression of several values."""


def formatted(name: str, values: Sequence[str], spelling: str, *, plural: bool) -> str:
    """A variable that may have several values is `plural`, even while it has one.

    >>> [formatted("v", ["a.b", "c"], name, plural=True) for name in ("", "pipe", "glob")]
    ['(a\\\\.b|c)', 'a.b|c', '{a.b,c}']
    """
    kind, _, argument = spelling.partition(":")
    match kind:
        case "" if not plural:
            return values[0]
        case "" | "regex":
            escaped = [re.sub(r"[\\$^*{}[\]+?.()|]", r"\\\g<0>", value) for value in values]
            return escaped[0] if len(escaped) == 1 else f"({'|'.join(escaped)})"
        case "csv" | "raw" | "join":
            return (argument or ",").join(values)
        case "pipe":
            return "|".join(values)
        case "text":
            return " + ".join(values)
        case "singlequote" | "doublequote":
            mark = QUOTE_MARKS[kind]
            return ",".join(mark + escape(value, mark) + mark for value in values)
        case "sqlstring":
            return ",".join("'" + value.replace("'", "''") + "'" for value in values)
        case "json":
            listed = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
            return listed if plural else values[0]
        case "lucene":
            escaped = [re.sub(r'[-!*+=<>\s&|()[\]{}^~?:\\/"]', r"\\\g<0>", text) for text in values]
            return '("' + '" OR "'.join(escaped) + '")' if plural else escaped[0]
        case "distributed":
            return f",{name}=".join(values)
        case "html":
            return html.escape(", ".join(values)).replace("&#x27;", "&#39;")
        case "percentencode" | "uriencode":
            text = f"{{{','.join(values)}}}" if plural else values[0]
            return quote(text, safe="" if kind == "percentencode" else ";,/?:@&=+$#")
        case "queryparam":
            return "&".join(f"var-{name}={quote(value, safe='')}" for value in values)
        case _:  # `glob`, which is also what Grafana takes for a format that it does not know
            return f"{{{','.join(values)}}}" if len(values) > 1 else values[0]


def escape(text: str, mark: str) -> str:
    """`text` as it must be written between two `mark`s, to stay text and hold no parameter."""
    text = text.replace("\\", "\\\\").replace(mark, f"\\{mark}")
    return text.replace("\n", "\\n").replace("${", "\\x24{")
