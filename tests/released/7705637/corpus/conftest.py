"""Makes each workload file in this folder a test, which fails when its plan changes."""

import pytest

try:
    from planner.regression.plugin import add_corpus
except ModuleNotFoundError:
    # The project's other tests may run where the planner is not installed.
    def pytest_collect_file():
        pytest.skip("the workload planner is not installed", allow_module_level=True)

else:

    def pytest_configure(config):
        add_corpus(config, __file__)
