"""Makes the README's picture of the report on the bundled example."""

import os
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import spanvote

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "clinic"
SHORTER = "#sources, #labels, #documents > :is(h2, p), footer { display: none }"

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
