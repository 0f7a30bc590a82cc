"""Regenerate the committed pictures from the README's own example: `python docs/pictures.py`."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
example = re.search(r"```python\n(.*?)```", (DOCS.parent / "README.md").read_text("utf-8"), re.DOTALL)[1]

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), sync_playwright() as playwright:
    exec(example, {})
    shutil.copy("neuron.png", DOCS)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(
        viewport={"width": 1100, "height": 580}, device_scale_factor=1.5, reduced_motion="reduce"
    )
    page.goto(Path(folder, "neuron.html").as_uri())
    page.locator("#slider").fill("11")
    page.locator("#n0").click()
    page.screenshot(path=DOCS / "walk.png")
