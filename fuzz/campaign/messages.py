"""What the controller and a worker say to each other."""

from math import inf
from typing import Annotated

from pydantic import Field

from fuzz.campaign.checks import Check
from fuzz.case import Language
from fuzz.findings.finding import Finding, Signature
from fuzz.findings.record import Record

RESULT = "planner-fuzz-result"
"""The property of a test report that carries a `Result`."""
FATAL = 2
"""One lost worker may be the network's fault. A case that has lost this many is a finding."""


class Draw(Record):
    """It stands for the case that a generator makes of some bytes."""

    generator: str
    seed: int
    turn: int
    language: Language | None = None
    topic: str | None = None
    prefix: Annotated[str, Field(pattern=r"^([0-9a-f]{2})*$")] = ""
    """The first bytes, in hexadecimal. The seed and the turn decide the rest."""


class Job(Record):
    """Try the case. With a `finding`, shrink that instead. Start no check after `seconds`."""

    case_number: int
    finding: Finding | None = None
    draws: tuple[Draw, ...] | None = None
    """The finding's own, or a guide's choice. Otherwise the number decides them."""
    seconds: float = inf
    workers_lost: int = 0


class Tried(Record):
    """What came of one draw."""

    draw: Draw
    """With all the bytes that it took."""
    seconds: float
    reached: tuple[str, ...] = ()
    """Probes and plan shapes, in a campaign that looks for them."""
    failed: tuple[Signature, ...] = ()
    whole: bool = True
    """Whether all its checks were made."""


class Result(Record):
    """It also asks for the next job, so a worker starts by sending an empty one."""

    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
    tried: tuple[Tried, ...] = ()
    interim: bool = False
    """News of a finding, from a job that goes on."""
