"""Writes the lists of constructs at the end of docs/sql.md, from each dialect's table."""

from pathlib import Path

from fuzz.queries.listing import with_lists

if __name__ == "__main__":
    page = Path(__file__).parent.parent / "docs" / "sql.md"
    page.write_text(with_lists(page.read_text("utf-8")), "utf-8")
