"""Findings: what a failed check leaves behind, and the folder that holds it."""
