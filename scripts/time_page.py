"""Prints a page's size, and how long Chromium takes to draw its plan: time_page.py PLAN.html"""

import sys
from pathlib import Path
from statistics import median

from tests.report.browser import chromium, load

RUNS = 5
PAINTED = (
    "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
)

file, seconds = Path(sys.argv[1]), []
with chromium() as browser:
    for _ in range(RUNS):
        page = browser.new_page()
        load(page, file, "#view=plan")
        seconds.append(page.evaluate(PAINTED) / 1000)
        page.close()
print(f"{file.stat().st_size / 1e6:.1f} MB")
print(f"{median(seconds):.2f} s to a drawn plan (median of {RUNS}; slowest {max(seconds):.2f} s)")
