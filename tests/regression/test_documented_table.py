"""The pull request's table that the manual shows is the one that the commands print."""

import pytest

from tests.conftest import ROOT
from tests.regression.project import Project

PAGES = ("README.md", "docs/your-repository.md")
RULES = """\
groups:
- name: api
  rules:
  - record: job:errors:rate1h
    expr: sum by (job) (rate(errors_total[1h]))
  - record: job:requests:rate5m
    expr: sum by ({by}) (rate(requests_total[5m]))
  - alert: Errors
    expr: sum by (job) (rate(errors_total[{window}])) > 5
"""
WAIVER = """\
- query: rules/api.yml#api/job:requests:rate5m
  ceiling: 0.3
  reason: On-call needs it by pod.
"""


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("documented"))
    project.write("rules/api.yml", RULES.format(by="job", window="5m"))
    project.git("init", "--quiet", "--initial-branch=main")
    assert project.call("init", "rules").returncode == 0
    project.commit()
    project.write("rules/api.yml", RULES.format(by="job, pod", window="1h"))
    project.write("cost-waivers/by-pod.yaml", WAIVER)
    project.update("corpus")
    return project.call("diff", "main", "--metric", "baseline", "--format", "markdown").stdout


@pytest.mark.parametrize("page", PAGES)
def test_the_page_quotes_it(table, page):
    quoted = "".join(f"> {line}".rstrip() + "\n" for line in table.splitlines())
    assert quoted in (ROOT / page).read_text(encoding="utf-8"), quoted
