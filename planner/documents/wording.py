"""The first release called a store's maintenance its "upkeep", in snapshots and documents."""

import re

_OLD_CONTEXT = re.compile(rb'("context":\s*"|"(?:Query|Ingestion)Time; [\w()]+; )upkeep(?= every )')


def migrated(stored: bytes) -> bytes:
    """JSON with today's name for each context, so that an unchanged plan compares equal.

    >>> migrated(b'{"context": "upkeep every 5ms", "title": "upkeep every day"}')
    b'{"context": "maintenance every 5ms", "title": "upkeep every day"}'
    """
    return _OLD_CONTEXT.sub(rb"\1maintenance", stored)


def hashed_name(context: str) -> str:
    """What stands for a context in the hashes that stored snapshots name their nodes by."""
    return re.sub("^maintenance", "upkeep", context)
