"""How a widget asks for a change."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual.message import Message

from inspector.view.session.launch import Inspect
from inspector.view.work.background import Running


class Commanded(Message):
    """The user's mouse asks for one of the session's commands."""

    def __init__(self, name: str, *arguments: object) -> None:
        super().__init__()
        self.name = name
        self.arguments = arguments


class Resized(Message):
    """A widget whose text depends on its size needs drawing again."""


class FolderWanted(Message):
    """Asks the app to review a folder, and to hand back the source that the user opens from it."""

    def __init__(self, folder: Path, chosen: Callable[[Inspect | None], None]) -> None:
        super().__init__()
        self.folder = folder
        self.chosen = chosen


class QuitWanted(Message):
    pass


class SaveWanted(Message):
    """Work that writes `path`. It belongs to the app, so that leaving a screen does not stop it."""

    def __init__(self, path: Path, work: Callable[[Running], Any], done: Callable[[Any], None]) -> None:
        super().__init__()
        self.path, self.work, self.done = path, work, done
