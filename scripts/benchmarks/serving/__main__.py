"""python -m scripts.benchmarks.serving {rules,dashboard,soak,ruler,memory} --help"""

import argparse
import asyncio
import inspect
import json
import sys

from scripts.benchmarks.serving.cpu import dashboard, rules
from scripts.benchmarks.serving.memory import memory
from scripts.benchmarks.serving.ruler import ruler
from scripts.benchmarks.serving.soak import soak
from scripts.benchmarks.serving.stand import SERVERS

parser = argparse.ArgumentParser(
    description="Each prints its figures, and fails on a wrong answer."
)
commands = parser.add_subparsers(required=True)
for benchmark in (rules, dashboard, soak, ruler, memory):
    command = commands.add_parser(benchmark.__name__, description=benchmark.__doc__)
    command.set_defaults(benchmark=benchmark)
    command.add_argument("server", choices=SERVERS)
    for name, parameter in list(inspect.signature(benchmark).parameters.items())[1:]:
        flag, default = f"--{name.replace('_', '-')}", parameter.default
        command.add_argument(flag, type=type(default), default=default, help=f"default: {default}")
arguments = vars(parser.parse_args())
figures = asyncio.run(arguments.pop("benchmark")(**arguments))
print(json.dumps(figures, indent=1))
sys.exit(bool(figures["wrong"]))
