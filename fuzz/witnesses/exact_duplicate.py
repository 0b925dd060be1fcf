"""The same query again reads the same root."""

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness


def _derive(site: Site, choose: Chooser) -> Derived | None:
    return Derived(site.index, site.query.target) if site.is_root else None


EXACT_DUPLICATE = Witness("exact-duplicate", "A second copy of a query is free.", _derive)
