# Its corpus has a conftest.py of its own. The tests run it in a copy.
collect_ignore = ["7705637"]
