"""Rule files, dashboards and query logs, each drawn together with what its author means by it.

What is meant follows from the choices that wrote the file, and from the documents of Prometheus
and Grafana. Nothing here asks an importer.
"""
