"""Makes the README's pictures of the report and the adjudication page, on the bundled example."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import spanvote

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "clinic"
SHORTER = "#sources, #mistakes, #labels, #documents > :is(h2, p), footer { display: none }"

sources = sorted((EXAMPLE / "sources").iterdir())
merged = spanvote.merge(sources, gold=EXAMPLE / "gold.jsonl", report=True)
with sync_playwright() as driver:
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    browser = driver.chromium.launch(executable_path=program)
    page = browser.new_page(viewport={"width": 1150, "height": 800})
    page.set_content(merged.report.html)
    page.add_style_tag(content=SHORTER + " #controls { margin-top: 1.5rem }")
    page.fill("#search", "hip and")
    page.locator(".document > summary").first.click()
    page.locator(".marks tbody tr").first.hover()
    page.screenshot(path=ROOT / "docs" / "report.png", full_page=True)

    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "spanvote", "adjudicate", *sources, "--decisions"]
        with subprocess.Popen(
            [*command, f"{folder}/decisions.jsonl"], stdout=subprocess.PIPE, text=True
        ) as server:
            page = browser.new_page(viewport={"width": 1200, "height": 620})
            page.goto(
                next(own[0] for line in server.stdout if (own := re.search(r"http\S+", line)))
            )
            page.locator(".version").first.wait_for()
            page.screenshot(path=ROOT / "docs" / "adjudicate.png")
            server.terminate()
