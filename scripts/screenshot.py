"""Writes docs/viewer.png, the README's picture of `planner view`. It needs chromium on PATH."""

import io
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.report.browser import chromium, load

PICTURE = Path(__file__).parent.parent / "docs" / "viewer.png"

with TemporaryDirectory() as folder, chromium() as browser:
    file = Path(folder, "plan.html")
    view = ["view", "--example", "planner-layering-1", "--out", str(file)]
    subprocess.run([sys.executable, "-m", "planner", *view], check=True)
    page = browser.new_page(viewport={"width": 1280, "height": 760}, color_scheme="light")
    load(page, file, "#view=plan")
    page.locator(".node", has_text="SummaryMerge").filter(has_text="θ=").click()
    page.locator("#panel li", has_text="✓").first.wait_for()
    page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
# A page has few colours, and a palette makes it much smaller.
picture.quantize(256).save(PICTURE, optimize=True)
print(f"{PICTURE}: {PICTURE.stat().st_size / 1000:.0f} kB")
