"""Regenerates screenshots/ from the real app, widget and report. Needs Chromium."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import inspector
from inspector.html.report import report_html
from inspector.samples import SAMPLES, sample_path
from support.browsing import CHROMIUM, chromium, notebook
from support.driving import opened

ROOT = Path(__file__).resolve().parents[2]
SCENES = {
    "inspector": ([], (124, 34), ["n"] * 5, None),
    "drawers": ([f"{ROOT}/docs/glossary.md"], (124, 34), ["down", "n"], None),
    "conversation": (["notes/claude-code.jsonl"], (124, 30), ["n"] * 4, None),
    "why": (["notes/claude-code.jsonl"], (150, 38), ["slash", *"FATAL", "enter"], "removed by"),
    "verify": (["notes/notes.md", "--adapter", f"{ROOT}/docs/examples/notes_adapter.py"], (124, 38), [], "adding"),
    "lesson": (["learn"], (80, 24), ["T", *["right_square_bracket"] * 5], None),
    "review": (["notes"], (124, 22), [], "7 sources checked"),
}


async def scene(arguments, size, keys, awaited):
    async with opened(*arguments, size=size) as user:
        for key in keys:
            await user.press(key)
        await user.until(awaited or (lambda: True))
        await user.pilot.pause(0.4)
        return user.app.export_screenshot(title="inspector")


def main(target):
    pictures = {name: asyncio.run(scene(*setting)) for name, setting in SCENES.items()}
    report = report_html(inspector.trace("notes/claude-code.jsonl", mode="convos")).replace(f"{Path.cwd()}/", "/")
    with chromium() as browser:
        for name, svg in pictures.items():
            page = browser.new_page(viewport={"width": 1500, "height": 1200})
            page.set_content(
                re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL).replace("Fira Code,", "DejaVu Sans Mono,")
            )
            page.locator("svg").screenshot(path=target / f"{name}.png", omit_background=True)
        for theme in ("light", "dark"):
            page = browser.new_page(viewport={"width": 1200, "height": 800}, color_scheme=theme)
            page.set_content(report)
            page.screenshot(path=target / f"report-{theme}.png")
            cells = ['import inspector\ninspector.widget("notes/notes.md")']
            with notebook(browser, Path.cwd(), cells, f"JupyterLab {theme.title()}") as page:
                page.locator(".ti-live .ti-removed", has_text="xe9").click()
                page.get_by_text("not valid UTF-8").wait_for()
                page.locator(".jp-Cell").first.screenshot(path=target / f"widget-{theme}.png")


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit("screenshots need Chromium on PATH")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.mkdir("notes")
        for sample in SAMPLES:
            shutil.copy(sample_path(sample), "notes")
        main(ROOT / "screenshots")
