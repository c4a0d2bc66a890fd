"""MemPalace's own settings on this machine, which we only read, and the files by which a palace is known."""

import json
import os
from pathlib import Path
from typing import Any

DEFAULT_COLLECTION = "mempalace_drawers"
BACKEND_MARKS = {
    "chroma.sqlite3": "chroma",
    "sqlite_exact.sqlite3": "sqlite_exact",
    "milvus_backend.json": "milvus",
    "milvus.db": "milvus",
    "pgvector_backend.json": "pgvector",
    "qdrant_backend.json": "qdrant",
}


def config_folder() -> Path:
    if (named := os.environ.get("MEMPALACE_CONFIG_DIR", "")).strip():
        return Path(os.path.expanduser(named))
    earlier = Path(os.path.expanduser("~/.mempalace"))
    if any(os.path.isfile(earlier / mark) for mark in ("config.json", "people_map.json", "palace/chroma.sqlite3")):
        return earlier
    xdg = os.path.expanduser(os.environ.get("XDG_CONFIG_HOME", ""))
    return Path(xdg if os.path.isabs(xdg) else os.path.expanduser("~/.config"), "mempalace")


def read_config(folder: Path | None = None) -> dict[str, Any]:
    """Read MemPalace's config.json. As in MemPalace, a file that cannot be read counts as empty."""
    file = (folder or config_folder()) / "config.json"
    try:
        config = json.loads(file.read_text(encoding="utf-8-sig")) if file.is_file() else {}
    except (OSError, ValueError, RecursionError):
        return {}
    return config if isinstance(config, dict) else {}


def configured_model() -> str:
    """Return the name of the embedder that MemPalace is set to use."""
    name = os.environ.get("MEMPALACE_EMBEDDING_MODEL") or read_config().get("embedding_model") or "minilm"
    return str(name).strip().lower()


def palace_marks(path: Path) -> list[Path]:
    """List the files that show `path` to be a palace, or to be a palace's database."""
    candidates = [path] if path.name in BACKEND_MARKS else [path / name for name in BACKEND_MARKS]
    return [candidate for candidate in candidates if os.path.isfile(candidate)]
