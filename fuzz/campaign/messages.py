"""What the controller and a worker say to each other."""

from math import inf

from fuzz.campaign.checks import Check
from fuzz.findings.finding import Finding
from fuzz.findings.record import Record

RESULT = "planner-fuzz-result"
"""The property of a test report that carries a `Result`."""
FATAL = 2
"""One lost worker may be the network's fault. A case that has lost this many is a finding."""


class Job(Record):
    """Try the case. With a `finding`, shrink that instead. Start no check after `seconds`."""

    case_number: int
    finding: Finding | None = None
    seconds: float = inf
    workers_lost: int = 0


class Result(Record):
    """It also asks for the next job, so a worker starts by sending an empty one."""

    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
