"""Where VictoriaMetrics evaluates in its own way. The facts are those of version 1.79."""
