"""Regenerates screenshots/ from the real app, widget and report. Needs Chromium."""

import asyncio
import io
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

import inspector
from inspector.html.report import report_html
from inspector.samples import SAMPLES, sample_path
from support.browsing import CHROMIUM, chromium, notebook
from support.model import home_variables, put_model_in
from support.scenes import Scene, settle, staged

ROOT = Path(__file__).resolve().parents[2]
SCENES = {
    "drawers": (Scene(f"{ROOT}/docs/glossary.md", "down n"), (124, 34)),
    "conversation": (Scene("notes/claude-code.jsonl", "n n n n"), (124, 30)),
    "why": (Scene("notes/claude-code.jsonl", "slash F A T A L enter ?removed_by"), (150, 38)),
    "verify": (Scene(f"notes/notes.md --adapter {ROOT}/docs/examples/notes_adapter.py", "?adding"), (124, 38)),
    "lesson": (Scene("learn", "T" + " right_square_bracket" * 5), (80, 24)),
    "embedder": (Scene("notes.ru.md", "?1_cut down down down down n n"), (124, 30)),
    "review": (Scene("notes", "?sources_checked"), (124, 22)),
}
RUSSIAN_NOTES = """# Переезд сервера

Мы решили перенести сервер в новую стойку, потому что старый блок питания перегревается ☹

- Проверку назначили на пятницу вечером.
- Резервные копии хранятся три месяца.
- Перед отключением нужно предупредить бухгалтерию.
- Кабели подпишем заранее, а схему повесим на дверь.
- Запасной ключ от серверной лежит у дежурного.
- Если сеть не поднимется, возвращаем всё обратно.
- Старый блок питания сдадим по гарантии.
"""
JOURNEY = [("", 2), ("up", 0.7), ("up", 1), ("space", 2.5), ("space", 2), ("shift+up", 3.5), ("u", 1.5)]
"""The keys of the README's journey, one frame for each, and how many seconds that frame is shown."""


async def picture_of(scene, size):
    async with staged(scene, size) as user:
        return user.app.export_screenshot(title="inspector")


async def journey_frames():
    frames = []
    async with staged(Scene("", "escape"), (100, 24)) as user:
        for key, _ in JOURNEY:
            await user.press(*key.split())
            await settle(user)
            frames.append(user.app.export_screenshot(title=f"inspector · key: {key}" if key else "inspector"))
    return frames


def as_png(browser, svg):
    page = browser.new_page(viewport={"width": 1200, "height": 1200})
    with_local_font = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL).replace("Fira Code,", "DejaVu Sans Mono,")
    page.set_content(with_local_font)
    picture = page.locator("svg").screenshot(omit_background=True)
    page.close()
    return picture


def main(target):
    pictures = {name: asyncio.run(picture_of(*setting)) for name, setting in SCENES.items()}
    frames = asyncio.run(journey_frames())
    report = report_html(inspector.trace("notes/claude-code.jsonl", mode="convos")).replace(f"{Path.cwd()}/", "/")
    with chromium() as browser:
        for name, svg in pictures.items():
            (target / f"{name}.png").write_bytes(as_png(browser, svg))
        first, *rest = (Image.open(io.BytesIO(as_png(browser, svg))).convert("RGB") for svg in frames)
        durations = [1000 * seconds for _, seconds in JOURNEY]
        first.save(target / "journey.gif", save_all=True, append_images=rest, duration=durations, loop=0)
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
        os.mkdir(f"{folder}/work")  # Jupyter serves the folder above its notebook's
        os.chdir(f"{folder}/work")
        os.mkdir("notes")
        for sample in SAMPLES:
            shutil.copy(sample_path(sample), "notes")
        Path("notes.ru.md").write_text(RUSSIAN_NOTES, encoding="utf-8")
        put_model_in(f"{folder}/home")
        os.environ.update(home_variables(f"{folder}/home"))
        main(ROOT / "screenshots")
