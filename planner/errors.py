"""The two ways that a command can fail, other than by a check."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message has the place, the cause and the fix."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.cause}" if place else self.cause


class InvariantError(Exception):
    """The planner broke one of its own rules. `culprit` is the rule or stage at fault."""

    def __init__(self, culprit: str, problem: str) -> None:
        super().__init__(culprit, problem)
        self.culprit, self.problem = culprit, problem

    def __str__(self) -> str:
        return f"{self.culprit} broke an invariant: {self.problem}"
