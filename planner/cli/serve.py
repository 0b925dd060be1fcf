"""`planner serve`: a proxy in front of a live Prometheus."""

import gc
import os
import re
import signal
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import workloads
from planner.cli.running import tell
from planner.cli.signals import STOPS, on_stop
from planner.cli.stats import duration_option
from planner.errors import InputError
from planner.ir.time import SECOND, format_duration

if TYPE_CHECKING:
    from planner.backends.prometheus.stats.access import Access
    from planner.backends.serve.proxy import Settings
    from planner.backends.serve.routes import Route

_SIZES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_LEAST_MEMORY = 10**6
_WHILE_PARSED = 32
"""The memory that is not for state, over the largest reply. As Python objects a reply takes ten
times its bytes, and others are on their way in and out."""


def serve(
    upstream: Annotated[
        str, typer.Option(metavar="URL", help="The server, with its path prefix if it has one.")
    ],
    files: workloads.Files = None,
    workload: workloads.MoreFiles = None,
    example: workloads.Example = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Port 0 takes any that is free.")
    ] = "127.0.0.1:9091",
    lateness: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION",
            help="How late a sample may reach the upstream. Anything newer is read afresh.",
            show_default="deployment.lateness, or 5m",
        ),
    ] = None,
    expiry: Annotated[
        str,
        typer.Option(metavar="DURATION", help="A backfill or a deletion is seen within this time."),
    ] = "1h",
    max_memory: Annotated[
        str,
        typer.Option(metavar="SIZE", help="For the whole process. Past it, queries are forwarded."),
    ] = "1GB",
    check_share: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="Of answers, to compare with the upstream's own."
        ),
    ] = 0.01,
    shared_header: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A header that has no say in what the upstream shows, so that clients who differ "
            "only in it share state. May be repeated.",
        ),
    ] = None,
    strict: workloads.Strict = False,
    time_limit: workloads.TimeLimit = workloads.TIME_LIMIT,
) -> None:
    """Answer Prometheus's query API from a workload's plan, and forward everything else.

    Point Grafana or a ruler at it, in place of the server. Each client's credentials are passed
    on, and X-Planner-Source in each reply says who answered.
    """
    import asyncio
    from multiprocessing import get_context

    from planner.backends.prometheus.stats.access import access_to

    access = access_to(upstream, {}, flag="--upstream")
    host, port = _address(listen)
    limit, expires = _size(max_memory), duration_option("--expiry", expiry)
    late = None if lateness is None else round(workloads.seconds("--lateness", lateness) * SECOND)
    shared = frozenset(name.lower() for name in workloads.names(shared_header or ()))
    if credentials := sorted(shared & {"authorization", "cookie", "x-scope-orgid"}):
        raise InputError(f"--shared-header {credentials[0]} would show one client another's data")
    paths = [*(files or ()), *(workload or ())]
    # The importers and the solver would stay in memory for as long as the proxy runs.
    with get_context("fork").Pool(1, on_stop, [signal.SIG_DFL]) as planning:
        routes, late = planning.apply(_plan, (paths, example, strict, late, time_limit))

    from planner.backends.serve import server  # noqa: F401 (it counts in the memory below)
    from planner.backends.serve.metrics import peak_memory
    from planner.backends.serve.proxy import Settings

    room = limit - peak_memory()
    if room < limit // 4:
        room = limit // 2
        tell(
            f"warning: the program takes {peak_memory() // 10**6}MB by itself, so the "
            f"{max_memory} of --max-memory holds only for its data"
        )
    gc.freeze()
    settings = Settings(late, expires, room * 2 // 5, check_share, shared)
    asyncio.run(_serve(routes, access, settings, room // 2 // _WHILE_PARSED, host, port))


def _plan(
    paths: list[Path], example: str | None, strict: bool, lateness: int | None, time_limit: str
) -> tuple[list["Route"], int]:
    from planner.backends.serve.planning import plan_routes

    planner = workloads.planner_of(None, None, time_limit)
    loaded = workloads.read_workload(paths, example, strict)
    workloads.require_queries(loaded)
    if lateness is not None:
        loaded = replace(loaded, deployment=replace(loaded.deployment, lateness=lateness))
    if not (routes := plan_routes(loaded, planner)):
        raise InputError("nothing to serve: the files hold no PromQL or MetricsQL query")
    ranged = sum(route.keeps_steps for route in routes)
    paned = sum(bool(route.widths) for route in routes)
    tell(
        f"Of {len(loaded.written):,} queries, {ranged:,} keep steps when asked over a range, and "
        f"{paned:,} keep panes when asked at an instant. All else is forwarded."
    )
    return routes, loaded.deployment.lateness


async def _serve(
    routes: list["Route"],
    access: "Access",
    settings: "Settings",
    largest: int,
    host: str,
    port: int,
) -> None:
    import asyncio
    import logging
    from contextlib import AsyncExitStack

    from planner.backends.serve.proxy import Proxy
    from planner.backends.serve.server import listening
    from planner.backends.serve.upstream import connect, is_loopback

    logging.basicConfig(format="%(asctime)s %(message)s")
    stopped = asyncio.Event()
    for number in STOPS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with AsyncExitStack() as stack:
        proxy = Proxy(routes, await stack.enter_async_context(connect(access, largest)), settings)
        try:
            port = await stack.enter_async_context(listening(proxy, host, port))
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(f"--listen: cannot listen on {host}:{port}: {cause}") from None
        if access.headers and not is_loopback(host):
            tell("warning: whoever reaches this address has the credentials in --upstream")
        tell(
            f"Listening on http://{f'[{host}]' if ':' in host else host}:{port} for {access.url}, "
            f"with a lateness of {format_duration(settings.lateness)}"
        )
        await stopped.wait()


def _address(text: str) -> tuple[str, int]:
    """With no host, it is loopback.

    >>> _address(":9091"), _address("[::1]:0")
    (('127.0.0.1', 9091), ('::1', 0))
    """
    match = re.fullmatch(r"(?:(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):)?([0-9]{1,5})", text.strip())
    if not match or int(match[3]) >= 2**16:
        raise InputError("--listen: write HOST:PORT, such as 127.0.0.1:9091")
    return match[1] or match[2] or "127.0.0.1", int(match[3])


def _size(text: str) -> int:
    """
    >>> _size("1.5GB"), _size("64MiB")
    (1500000000, 67108864)
    """
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?((?:[kmg]i?)?)b?", text.strip().lower())
    if not match or (size := round(float(match[1]) * _SIZES[match[2]])) < _LEAST_MEMORY:
        raise InputError("--max-memory: write a size of 1MB or more, such as 512MB or 2GiB")
    return size
