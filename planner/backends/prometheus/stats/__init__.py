"""Facts about a workload's metrics, measured on a live server."""
