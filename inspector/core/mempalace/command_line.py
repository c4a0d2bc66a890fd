"""Reading a `mempalace` command line just far enough to know whether it can be run on a copy."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.core.mempalace.sandbox import require_local
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import is_same_file

_PREVIEWED = ("mine", "sweep", "sync")
_EXAMPLE = "as in `inspector preview PALACE -- mine chats --mode convos`"


class MemPalaceCommand(NamedTuple):
    """A command that is safe to run on a copy. Its `arguments` have neither the program's name nor a --palace."""

    name: str
    arguments: tuple[str, ...]
    is_dry_run: bool = False
    has_late_palace: bool = False  # MemPalace takes --palace only before the command's name


def _may_mean(word: str, option: str) -> bool:
    """Tell whether a word is this option, or any of the abbreviations that MemPalace's parser allows."""
    name = word.partition("=")[0]
    return len(name) > len("--") and option.startswith(name)


def _require_same(named: str, palace: Path) -> None:
    path = Path(os.path.expanduser(named))
    if os.path.realpath(path) != os.path.realpath(palace) and not is_same_file(path, palace):
        raise InspectorError(f"the command has --palace {named}, but the preview is of {palace}: name one palace")


def read_command(words: Sequence[str], palace: Path) -> MemPalaceCommand:
    """Check what the user typed after `--`. Raise InspectorError if it could reach past a copy of `palace`."""
    rest = iter(words[1:] if words and Path(words[0]).stem == "mempalace" else words)
    name, kept, is_dry_run, has_late_palace = "", [], False, False

    def value_of(word: str) -> str:
        if value := word.partition("=")[2] if "=" in word else next(rest, ""):
            return value
        raise InspectorError(f"{word} has no value: give one, or leave it out")

    for word in rest:
        if word == "--" and name:
            kept += [word, *rest]
        elif _may_mean(word, "--palace"):
            _require_same(value_of(word), palace)
            has_late_palace |= bool(name)
        elif _may_mean(word, "--backend") and not (name and _may_mean(word, "--background")):
            require_local(backend := value_of(word))
            kept += [word.partition("=")[0], backend]
        elif _may_mean(word, "--daemon") or _may_mean(word, "--background"):
            raise InspectorError(
                f"{word} can hand the command to MemPalace's daemon, which writes to the real palace: leave it out"
            )
        elif name:
            kept.append(word)
            is_dry_run = _may_mean(word, "--dry-run") or (is_dry_run and not _may_mean(word, "--apply"))
        elif word in _PREVIEWED:
            name, is_dry_run = word, word == "sync"
            kept.append(word)
        else:
            raise InspectorError(
                f"cannot preview `mempalace {word}`, since other commands may change files outside the palace: "
                "start with mine, sweep or sync"
            )
    if not name:
        raise InspectorError(f"there is no command to preview: put mine, sweep or sync after `--`, {_EXAMPLE}")
    return MemPalaceCommand(name, tuple(kept), is_dry_run, has_late_palace)
