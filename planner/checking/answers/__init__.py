"""Holds a plan's answers to the baseline's, within the guarantee that the plan states."""

from planner.checking.answers.judge import check, judge
from planner.checking.answers.outcome import QueryCheck, spell_checks

__all__ = ["QueryCheck", "check", "judge", "spell_checks"]
