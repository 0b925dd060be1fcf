"""From a selected plan to what a runtime executes."""
