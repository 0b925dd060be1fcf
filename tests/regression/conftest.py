import shutil

import pytest
import yaml

from planner.documents.stages import stage_document
from planner.importers import load_workload
from tests.building import planned
from tests.regression.project import Project, case, priced


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path).start()


@pytest.fixture(scope="session")
def _baselined(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("baselined")).start()
    project.write("corpus/a.yaml", priced(0.001))
    project.write("corpus/a/nested.yaml", priced(0.002))
    project.write("corpus/slo/burn-rate.yaml", case("sum(rate(x[5m]))"))
    project.write("tests/test_other.py", "def test_other():\n    assert 1 + 1 == 2\n")
    project.commit()
    project.update()
    project.commit()
    return project


@pytest.fixture
def project(_baselined, tmp_path):
    """Three cases and a test in one commit, and their snapshots in the next."""
    return Project(shutil.copytree(_baselined.root, tmp_path / "project"))


@pytest.fixture
def document_of(tmp_path):
    def plan(workload, memo=True, **options):
        file = tmp_path / "workload.yaml"
        file.write_text(yaml.safe_dump(workload))
        return stage_document(planned(load_workload([file]), **options), memo=memo)

    return plan
