"""Regenerate the committed pictures from the README's own examples: `python docs/pictures.py`."""

import contextlib
import re
import runpy
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
examples = re.findall(r"```python\n(.*?)```", (DOCS.parent / "README.md").read_text("utf-8"), re.DOTALL)

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), sync_playwright() as playwright:
    Path("readme.py").write_text("\n".join(examples), "utf-8")  # a recording reads its loops from a file
    runpy.run_path("readme.py")
    for name in ("neuron.png", "rnn.png"):
        shutil.copy(name, DOCS)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(
        viewport={"width": 1100, "height": 580}, device_scale_factor=1.5, reduced_motion="reduce"
    )
    page.goto(Path(folder, "neuron.html").as_uri())
    page.locator("#slider").fill("11")
    page.locator("#n0").click()
    page.screenshot(path=DOCS / "walk.png")
