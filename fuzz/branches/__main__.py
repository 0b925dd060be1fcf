"""`python -m fuzz.branches MODULE` runs a module with probes in the planner."""

import gc
import runpy
import sys

from fuzz.branches.loading import install

if __name__ == "__main__":
    gc.set_threshold(200_000)  # Syntax trees are large, and have no cycles.
    install()
    runpy.run_module(sys.argv[1], run_name="__main__")
