"""Comparing an export's queries with the originals, on the user's own server."""
