"""The ways that planning can fail."""

from collections.abc import Mapping


class InputError(ValueError):
    """Something that the user gave is wrong. The message has the place, the cause and the fix."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.cause}" if place else self.cause


class InfeasibleError(Exception):
    """Some queries have no plan. `reasons` says why, by id, and what would give them one."""

    def __init__(self, reasons: Mapping[str, str], names: Mapping[str, str] | None = None) -> None:
        super().__init__(reasons, names)
        self.reasons, self._names = reasons, names or {}

    def __str__(self) -> str:
        return "\n".join(
            f"no plan for {self._names.get(query, query)}: {why}"
            for query, why in self.reasons.items()
        )


class InvariantError(Exception):
    """The planner broke one of its own rules. `culprit` is the rule or stage at fault."""

    def __init__(self, culprit: str, problem: str) -> None:
        super().__init__(culprit, problem)
        self.culprit, self.problem = culprit, problem

    def __str__(self) -> str:
        return f"{self.culprit} broke an invariant: {self.problem}"
