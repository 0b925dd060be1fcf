"""A page's data, as small as it can quickly be made. `unpack` in page.js undoes it."""

import json
import zlib
from base64 import b64encode
from collections.abc import Hashable
from functools import cache

_LIST = -1


def pack(data: object) -> str:
    """JSON values as a table in which each is given once, deflated, in base 64.

    A stage document's edges grow quadratically and few of them differ, so it is the table that
    spares the browser from parsing them all. No text in base 64 can end the element that holds it.

    An entry is a scalar, or an array of earlier entries' numbers: those of an object's list of keys
    and of its values, or -1 and those of a list's items. The last entry is the whole.
    """
    table: list[object] = []
    numbers: dict[Hashable, int] = {}
    entered: dict[int, int] = {}  # By identity, since a document's equal edges are one object.

    @cache
    def enter_keys(*keys: str) -> int:
        return enter(keys)

    def enter_item(item: object) -> int:
        if id(item) not in entered:
            entered[id(item)] = enter(item)
        return entered[id(item)]

    def enter(value: object) -> int:
        key: Hashable
        if isinstance(value, str) or value is None:
            key = value
        elif isinstance(value, dict):
            fields = [
                numbers[field] if type(field) is str and field in numbers else enter(field)
                for field in value.values()
            ]
            value = key = (enter_keys(*value), *fields)
        elif isinstance(value, (list, tuple)):
            items = (_LIST, *map(entered.get, map(id, value)))
            value = key = (_LIST, *map(enter_item, value)) if None in items else items
        else:
            key = type(value), value  # True == 1 == 1.0
        if (number := numbers.setdefault(key, len(table))) == len(table):
            table.append(value)
        return number

    enter(data)
    text = json.dumps(table, separators=(",", ":"), allow_nan=False)
    return b64encode(zlib.compress(text.encode())).decode()
