"""Blame: the stage that lost a cheaper plan, or the rule and the node that made an answer wrong."""
