"""Finding a palace: the one that MemPalace is set to use, or the one that a path stands for."""

import os
from pathlib import Path

from inspector.core.mempalace.config import config_folder, palace_marks, read_config

_VARIABLES = ("MEMPALACE_PALACE_PATH", "MEMPALACE_PALACE", "MEMPAL_PALACE_PATH")
_SETTINGS_BESIDE_A_PALACE = {"palace_path", "collection_name", "topic_wings", "hall_keywords", "embedding_model"}


def _palace_of(folder: Path) -> Path:
    """Return the palace that the settings in a config folder name, or else their default."""
    return Path(os.path.abspath(os.path.expanduser(str(read_config(folder).get("palace_path") or folder / "palace"))))


def configured_palace() -> Path:
    """Return the folder of the palace that MemPalace is set to use. It need not exist."""
    if named := next(filter(None, map(os.environ.get, _VARIABLES)), None):
        return Path(os.path.abspath(os.path.expanduser(named)))
    return _palace_of(config_folder())


def _is_config_folder(path: Path) -> bool:
    """Tell MemPalace's own folder from a project that merely has a folder called `palace`, or a config.json."""
    return (
        os.path.basename(os.path.abspath(path)) in (".mempalace", "mempalace")
        or os.path.realpath(path) == os.path.realpath(config_folder())
        or not _SETTINGS_BESIDE_A_PALACE.isdisjoint(read_config(path))
    )


def find_palace(path: Path, *, is_expected: bool = False) -> Path | None:
    """Return the palace that a path stands for, or None. It may be a palace, its database or a config folder.

    Where nothing but a palace `is_expected`, any folder will do that holds one under the name `palace`.
    """
    if palace_marks(path):
        return path
    if os.path.isdir(path) and (is_expected or _is_config_folder(path)):
        return next(filter(palace_marks, (_palace_of(path), path / "palace")), None)
    return None
