pytest_plugins = ["planner.regression.plugin"]
