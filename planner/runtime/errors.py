"""The way that an evaluation can fail."""


class EvaluationError(Exception):
    """Prometheus would answer this evaluation with an error, such as an ambiguous match."""
