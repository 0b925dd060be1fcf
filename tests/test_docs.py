"""The manual's links lead somewhere, and its walk-through shows what the commands print."""

import re
import shlex
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.cli.calling import call
from tests.conftest import ROOT

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])


def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    inline = (token for block in blocks(page) for token in block.children or ())
    targets = (token.attrGet("href") or token.attrGet("src") for token in inline)
    return [url for url in map(urlsplit, filter(None, targets)) if not url.scheme]


def anchors(page):
    """As GitHub makes them: lower case, less punctuation, and numbered where they repeat."""
    tokens, found = blocks(page), []
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(token.content for token in heading.children)
            found.append(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-"))
    repeats = (found[:place].count(name) for place, name in enumerate(found))
    return {f"{name}-{n}" if n else name for name, n in zip(found, repeats, strict=True)}


def broken_links(page):
    def leads_somewhere(url):
        target = page.parent / unquote(url.path) if url.path else page
        return target.exists() and (not url.fragment or unquote(url.fragment) in anchors(target))

    return [url.geturl() for url in links(page) if not leads_somewhere(url)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_exists(page):
    assert broken_links(page) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# `x --y` (z)\n# B\n# B\n```\n# code\n```\n"
        "[1](#x---y-z) [2](a.md#b-1) [3](#code) ![4](b.png) [5](https://example.com)"
    )
    assert broken_links(page) == ["#code", "b.png"]


def test_the_index_lists_every_page():
    listed = {url.path for url in links(DOCS / "README.md")}
    assert {page.name for page in DOCS.glob("*.md")} - listed == {"README.md"}


def test_the_walk_through_is_what_the_commands_print(tmp_path):
    """`$ cat FILE` gives a file's text. Output may go on in the next block."""
    fences = [block for block in blocks(DOCS / "architecture.md") if block.info == "console"]
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(f.content for f in fences), re.M)
    assert len(steps) >= 5
    for command, shown in steps:
        program, *arguments = shlex.split(command)
        if program == "cat":
            (tmp_path / arguments[0]).write_text(shown, encoding="utf-8")
            continue
        result = call(*arguments, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        pattern = ".*?".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(pattern, result.stdout, re.S), result.stdout


def test_the_quick_tier_names_tests_that_exist():
    for line in (ROOT / "tests/quick.txt").read_text(encoding="utf-8").splitlines():
        path, _, test = line.removeprefix("--deselect=").partition("::")
        assert (ROOT / path).exists()
        assert not test or f"def {test}(" in (ROOT / path).read_text(encoding="utf-8")


def test_the_layout_names_every_package():
    page = (DOCS / "developing.md").read_text(encoding="utf-8")
    named = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`[^|]*) \|", page, re.M)))
    packages = {path.parent.name for path in ROOT.glob("planner/*/__init__.py")}
    assert packages - set(named) == set()
