"""What following the embedder costs: each command in a home that has the model's files, against one that has none."""

import json
import random
import shutil
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.inputs import FIRST, content, path_of
from benchmarks.measuring import INSPECTOR, UP, key_seconds, medians, process_seconds, row, seconds_until, settle
from support.model import put_model_in
from support.terminal import Terminal


def package(name):
    return Path(find_spec(name).origin).parent


def write_notes_in_other_languages(folder):
    """The words are those of MemPalace's translations, shuffled. Every file gets the warning, which costs most."""
    chance = random.Random(0)
    for language in ("ru", "zh-CN", "ko", "hi"):
        translation = json.loads((package("mempalace") / f"i18n/{language}.json").read_bytes())
        words = [word for word in json.dumps(translation, ensure_ascii=False).split() if not word.isascii()]
        for number in range(125):
            lines = (" ".join(chance.choices(words, k=12)) for _ in range(8 << number % 5))
            (folder / f"{language}-{number}.md").write_text("\n".join(lines), encoding="utf-8")


def embedder(folder):
    put_model_in(folder / "with-model")
    homes = [["env", f"HOME={folder / name}", *INSPECTOR] for name in ("with-model", "without-model")]
    code, chats, notes = (folder / f"embedder-{name}" for name in ("code", "chats", "notes"))
    for name in ("jedi", "textual"):
        shutil.copytree(package(name), code / name)
    chats.mkdir()
    for number in range(200):
        (chats / f"{number}.jsonl").write_bytes(content("transcript", 16_000 << number % 6, number))
    notes.mkdir()
    write_notes_in_other_languages(notes)
    for what, files in (("a code base", code), ("200 chats", chats), ("500 notes, none in English", notes)):
        scans = (partial(process_seconds, *command, "scan", files) for command in homes)
        row(f"scan with the embedder, {what}", *medians(5, *scans), 1.5)

    (small := folder / "small.txt").write_bytes(content("cjk", 40_000))
    for what, path in (("40 KB", small), ("10 MiB", path_of(folder, "cjk", 10))):
        openings = (partial(seconds_until, [*command, path], FIRST) for command in homes)
        row(f"first screen with the embedder, cjk, {what}", *medians(9, *openings), 1.1)
        row(f"toggle with the embedder, cjk, {what}", *(toggle_seconds([*command, path]) for command in homes), 1.25)


def toggle_seconds(command):
    with Terminal([*command, "--mode", "projects", "--preset", "text"]) as terminal:
        terminal.wait_for(FIRST)
        settle(terminal)
        key_seconds(terminal, UP * 3)
        return median(key_seconds(terminal, " ") for _ in range(20))
