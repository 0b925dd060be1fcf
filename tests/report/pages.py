"""Making pages, and reading what they show."""

import json

from playwright.sync_api import expect

from planner.documents.stages import stage_document
from planner.importers import load_workload
from planner.report.html.plan_page import plan_page
from tests import building

HOSTILE = "</script><img src=x onerror=alert(1)><b>&amp;{{7*7}}]]></title></svg><!--"


def planned(folder, workload, *, memo=True, **options):
    file = folder / "workload.json"
    file.write_text(json.dumps(workload))
    return stage_document(building.planned(load_workload([file]), **options), memo=memo)


def page_of(document):
    return plan_page(document, "a workload")


def card(page, text):
    return page.locator("a.node").filter(has=page.locator("svg text", has_text=text))


def show(page, view):
    page.get_by_role("link", name=view, exact=True).click()
    expect(page.locator("header [aria-current]")).to_have_text(view)


def pick(page, query):
    page.locator(f"#queries > a[title='{query}']").click()
    expect(page.locator("#queries [aria-current]")).to_have_attribute("title", query)


def expect_only_text(page):
    """Had HOSTILE been read as markup, it would have left an image, or a b that starts with &."""
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert not [text for text in page.locator("b").all_text_contents() if text.startswith("&")]
