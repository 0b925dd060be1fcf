"""Changed copies of a workload document."""

from collections.abc import Iterable

from fuzz.case import Document


def with_queries(document: Document, queries: Iterable[Document]) -> Document:
    return {**document, "queries": list(queries)}


def with_deployment(document: Document, **settings: object) -> Document:
    return {**document, "deployment": {**document.get("deployment", {}), **settings}}
