"""Corpus cases, their snapshots, and the cost-change table."""
