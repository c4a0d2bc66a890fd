"""Asking a MemPalace which files it would take, and what it would store of each. It opens no palace."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from inspector.core.mempalace.probes.release import call_with_known, module, release


def greet(spellcheck: bool) -> dict[str, Any]:
    """Check that MemPalace's chunkers run. Return its version, and whether it could autocorrect."""
    has_autocorrect = importlib.util.find_spec("autocorrect") is not None
    if not spellcheck:
        sys.modules["autocorrect"] = None  # type: ignore[assignment]
    for name in ("normalize", "convo_miner", "miner", "config"):
        module(name)
    # Two sides that fail on every file would seem to agree.
    call_with_known(module("miner").chunk_text, "Some words.", "a.md")
    call_with_known(module("convo_miner").chunk_exchanges, "Some words.")
    return {"version": release().version, "has_autocorrect": has_autocorrect}


def select(folder: str, mode: str) -> list[str]:
    """List the real paths of the files that a mine of a folder would take."""
    miner = module("miner")
    if mode == "convos":
        return [os.path.realpath(path) for path in module("convo_miner").scan_convos(folder)]
    has_settings = any(Path(folder, name).is_file() for name in ("mempalace.yaml", "mempal.yaml"))
    patterns = miner.load_config(folder).get("exclude_patterns") if has_settings else None
    return [os.path.realpath(path) for path in call_with_known(miner.scan_project, folder, exclude_patterns=patterns)]


def _chat(path: str, settings: Any) -> tuple[str, list[Any]]:
    """Return a chat's transcript, and the chunks that the conversation miner cuts it into."""
    miner, reader = module("convo_miner"), module("normalize")
    least = getattr(settings, "min_chunk_size_explicit", None)
    least = miner.MIN_CHUNK_SIZE if least is None else least
    if hasattr(reader, "normalize_conversations"):
        text = "\n\n".join(filter(None, reader.normalize_conversations(path)))
        text.encode()  # it is hashed before it is cut, which a lone surrogate does not survive
    else:
        text = reader.normalize(path)
        text = text if len(text.strip()) >= least else ""
    size = getattr(settings, "chunk_size", None)
    return text, call_with_known(
        miner.chunk_exchanges, text, chunk_size=size, min_chunk_size=least
    ) if text.strip() else []


def _project_file(path: str, settings: Any) -> tuple[str, list[Any]]:
    """Return a file's text, and the chunks that the project miner cuts it into."""
    miner = module("miner")
    text = Path(path).read_text(encoding="utf-8", errors="replace").strip()
    sizes = {name: getattr(settings, name, None) for name in ("chunk_size", "chunk_overlap", "min_chunk_size")}
    chunks = call_with_known(miner.chunk_text, text, path, **sizes)
    most = getattr(miner, "MAX_CHUNKS_PER_FILE", 0)
    return text, [] if 0 < most < len(chunks) else chunks


def mine(path: str, mode: str) -> dict[str, Any]:
    """Return a file's text and its drawers as they would be stored, without storing them."""
    config = module("config")
    text, chunks = (_chat if mode == "convos" else _project_file)(path, config.MempalaceConfig())
    store = getattr(config, "strip_nul_bytes", str)
    return {"text": store(text), "drawers": [store(chunk["content"]) for chunk in chunks]}
