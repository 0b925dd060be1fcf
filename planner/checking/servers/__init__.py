"""A real Prometheus or VictoriaMetrics on loopback, which scrapes nothing, as an oracle.

with prometheus(folder) as server:
    server.push(samples)
    server("query", query="sum(x)", time=600)["data"]["result"]
"""

from planner.checking.servers.server import Server, prometheus, victoria_metrics

__all__ = ["Server", "prometheus", "victoria_metrics"]
