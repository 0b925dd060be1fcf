"""Each definition is true of its kernel, of the parser, and of the manual."""

import subprocess
import sys
from dataclasses import fields, is_dataclass
from functools import partial

import pytest

from planner import operators as op
from planner.errors import InputError
from planner.frontend import QueryError
from planner.frontend.promql import lower
from planner.functions import FUNCTIONS, definitions
from planner.functions.definition import Language
from planner.ir.lazy import Lazy
from planner.ir.operator import OPERATORS
from scripts import write_functions
from tests.building import ROOT
from tests.definitions.claims import call, check_claims

WRITTEN = {d.name: d for d in definitions() if d.language is not Language.NONE}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_definition_is_true_of_its_kernel(name):
    check_claims(WRITTEN[name])


@pytest.mark.parametrize("name", sorted(WRITTEN.keys() & FUNCTIONS.keys()))
def test_the_parser_takes_as_many_arguments_as_the_signature(name):
    for count in range(14):
        try:
            parses = bool(lower(call(WRITTEN[name], count), metricsql=True))
        except QueryError:
            parses = False
        assert parses == (WRITTEN[name].parameters(count) is not None), count


def named_in(value):
    if isinstance(value, Lazy):
        yield value
    elif isinstance(value, partial):
        yield from named_in(value.func)
    elif is_dataclass(value):
        for field in fields(value):
            yield from named_in(getattr(value, field.name))


def test_every_kernel_that_is_named_exists():
    holders = [*definitions(), *(kind.kernel for kind in OPERATORS.values())]
    named = {lazy for holder in holders for lazy in named_in(holder)}
    assert len(named) > 100
    assert all(callable(lazy.resolve()) for lazy in named)


def test_definitions_load_no_kernel():
    script = "import sys, planner.operators; print({'numpy', 'planner.runtime'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "set()\n"


def test_an_operator_cannot_name_what_has_no_definition():
    with pytest.raises(InputError, match="there is no function 'rat'"):
        op.Function("rat")


def test_the_manual_lists_the_definitions():
    written = write_functions.PAGE.read_text(encoding="utf-8")
    assert written == write_functions.page(), "run scripts/write_functions.py"
