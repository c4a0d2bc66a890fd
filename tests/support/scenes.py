"""Each state that the screen can be in, and the keys that lead there. Paths are relative to `furnish`'s folder."""

import shutil
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from inspector.samples import sample_path
from support.driving import opened

CHAT = "claude-code.jsonl"


class Scene(NamedTuple):
    arguments: str
    keys: str = ""  # `?words` waits for the words, with `_` for a space


OF_ONE_SOURCE = {
    "welcome": Scene(""),
    "toggled": Scene("notes.md --preset text", "up up space n"),
    "ledger": Scene("notes.md --preset text", "l"),
    "explanation": Scene("notes.md --preset text", "up e"),
    "notice": Scene("notes.md", "A"),
    "scratchpad": Scene("notes.md --preset text", "t ?scratchpad"),
    "failed-stage": Scene("notes.md --load broken.py -t utf8_replace_invalid,broken", "?must_return"),
    "adapter": Scene("notes.md --adapter notes_adapter.py", "?violation"),
    "chat": Scene(CHAT),
    "chat-findings": Scene(CHAT, "f"),
    "chat-diff": Scene(CHAT, "2"),
    "chat-drawers": Scene(CHAT, "3"),
    "chat-search": Scene(CHAT, "slash F A T A L enter ?removed_by"),
    "side-hidden": Scene(CHAT, "H"),
    "lesson": Scene("learn", "right_square_bracket h"),
}
SCENES = OF_ONE_SOURCE | {
    "dock-maximised": Scene(CHAT, "l ctrl+f"),
    "help": Scene("notes.md", "question_mark"),
    "review": Scene("folder", "?4_sources"),
}


def furnish(folder):
    """Put the files that the scenes open into a folder."""
    shutil.copytree(sample_path("notes.md").parent, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__*"))
    shutil.copy(Path(__file__).parents[2] / "docs/examples/notes_adapter.py", folder)
    # An error that is raised would show its traceback, and so this folder's path.
    Path(folder, "broken.py").write_text("def broken(text):\n    return None\n")


async def settle(user):
    """Wait until nothing more is going to change on the screen."""
    screen = user.app.screen
    for box in screen.query("Input"):
        box.cursor_blink = False
    await user.until(lambda: not hasattr(screen, "session") or not screen.session.background.busy())
    await user.until(lambda: not hasattr(screen, "worklist") or not screen.worklist.working)
    await user.pilot.pause()
    await user.pilot.pause()


@asynccontextmanager
async def staged(scene, size):
    async with opened(*scene.arguments.split(), size=size) as user:
        for key in scene.keys.split():
            await (user.until(key[1:].replace("_", " ")) if key.startswith("?") else user.press(key))
        await settle(user)
        yield user
