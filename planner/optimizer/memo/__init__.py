"""The memo: groups of equal results, and the candidates that compute each."""
