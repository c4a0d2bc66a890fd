"""Steering a real `mempalace mine`: learning which files it chooses, and letting it go on with only some of them.

Only the list of files is ours. Reading, cutting, routing and storing are all left to MemPalace.
"""

from __future__ import annotations

import faulthandler
import importlib.util
import sys
from collections.abc import Iterator
from functools import wraps
from pathlib import Path
from typing import Any

from inspector.core.mempalace.probes.release import module

MARK = "\0file "  # printed with a file's place in the list as the mine turns to it, and alone after the last
_SECONDS_FOR_A_FILE = 600
_ROWS_AT_ONCE = 5000
_SCANS = (("miner", "scan_project"), ("convo_miner", "scan_convos"))
# These build indexes from drawers that are already stored. They are slow, and a comparison never reads them.
_INDEXING = (
    ("miner", "upsert_closet_lines"),
    ("miner", "compute_hallways_for_wing"),
    ("convo_miner", "_compute_hallways_for_wing_safe"),
)


class _Steering:
    """What the next mine is to do, and what the last one chose."""

    files: list[str] | None = None  # with None, it stops as soon as it has chosen its own
    wing = ""
    chosen: list[str] | None = None


class _MarkedFiles(list[Path]):
    """A list of files that marks each in the output, so that a message or a crash can be put down to its file."""

    def __iter__(self) -> Iterator[Path]:
        try:
            for place, file in enumerate(super().__iter__()):
                print(f"{MARK}{place}", flush=True)
                faulthandler.dump_traceback_later(_SECONDS_FOR_A_FILE, exit=True)
                yield file
            print(MARK, flush=True)
        finally:
            faulthandler.cancel_dump_traceback_later()


def _steered(scan: Any) -> Any:
    @wraps(scan)
    def choose(*arguments: Any, **options: Any) -> list[Path]:
        if _Steering.files is not None:
            return _MarkedFiles(map(Path, _Steering.files))
        _Steering.chosen = [str(file) for file in scan(*arguments, **options)]
        raise SystemExit(0)

    return choose


def _needing_no_init(load_config: Any) -> Any:
    """Give a release that refuses a folder with no mempalace.yaml, as 3.3.0 does, the default of later ones."""

    @wraps(load_config)
    def load(folder: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return load_config(folder, *arguments, **options)
        except SystemExit:
            if any(Path(folder).glob("mempal*.yaml")):
                raise
            return {"wing": _Steering.wing}

    return load


def prepare(spellcheck: bool) -> bool:
    """Make this process's mines obey `steer`. Return whether MemPalace could autocorrect."""
    has_autocorrect = importlib.util.find_spec("autocorrect") is not None
    if not spellcheck:
        sys.modules["autocorrect"] = None  # type: ignore[assignment]
    for name, scan in _SCANS:
        setattr(module(name), scan, _steered(getattr(module(name), scan)))
    for name, function in _INDEXING:
        setattr(module(name), function, lambda *_, **__: [])
    module("miner").load_config = _needing_no_init(module("miner").load_config)
    return has_autocorrect


def steer(files: list[str] | None, wing: str) -> None:
    """Have the next mine take these files, or with None only choose its own. `wing` is for a folder with no yaml."""
    _Steering.files, _Steering.wing, _Steering.chosen = files, wing, None


def chosen_files() -> list[str] | None:
    """Return the files that the last mine chose, in its order, or None if it did not get that far."""
    return _Steering.chosen


def stored_rows(palace: str) -> list[tuple[dict[str, Any], str]]:
    """Read the metadata and the text of every row of a palace, through MemPalace, which knows its own back ends."""
    collection = module("palace").get_collection(palace)
    rows: list[tuple[dict[str, Any], str]] = []
    for offset in range(0, collection.count(), _ROWS_AT_ONCE):
        page = collection.get(limit=_ROWS_AT_ONCE, offset=offset, include=["metadatas", "documents"])
        rows += ((dict(metadata or {}), text or "") for metadata, text in zip(page["metadatas"], page["documents"]))
    return rows
