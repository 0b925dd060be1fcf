"""A stock Prometheus: facts from a live server, and the export of recording rules."""
