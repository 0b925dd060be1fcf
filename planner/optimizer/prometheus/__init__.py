"""What a stock Prometheus can run, and which queries must stay as they are written."""
