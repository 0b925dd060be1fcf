"""The summary and the stage document: everything that reports, snapshots and diffs may know."""
