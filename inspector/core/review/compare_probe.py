"""Runs inside another Python, and answers for the MemPalace that it finds there. It opens no palace.

It is given to that Python as text, so it imports nothing of ours and must run on 3.9. Each request and each answer is
one line of JSON. Releases differ in what they have, so it asks them rather than go by their numbers.
"""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import json
import os
import sys
from pathlib import Path
from typing import Any


def _module(name: str) -> Any:
    return importlib.import_module(f"mempalace.{name}")


def _call(function: Any, *arguments: Any, **options: Any) -> Any:
    """Call a function of MemPalace, leaving out the options that this release does not know."""
    known = inspect.signature(function).parameters
    return function(*arguments, **{name: value for name, value in options.items() if name in known})


def greet(checkout: str | None, spellcheck: bool) -> dict[str, Any]:
    """Import MemPalace and check that its chunkers run. Return its version, and whether it could autocorrect."""
    sys.path[:] = [*filter(None, [checkout, *sys.path])]  # not the current folder, which may be a checkout too
    has_autocorrect = importlib.util.find_spec("autocorrect") is not None
    if not spellcheck:
        sys.modules["autocorrect"] = None  # type: ignore[assignment]
    for name in ("normalize", "convo_miner", "miner", "config"):
        _module(name)
    # Two sides that fail on every file would seem to agree.
    _call(_module("miner").chunk_text, "Some words.", "a.md")
    _call(_module("convo_miner").chunk_exchanges, "Some words.")
    return {"version": getattr(sys.modules["mempalace"], "__version__", "0"), "has_autocorrect": has_autocorrect}


def select(folder: str, mode: str) -> list[str]:
    """List the real paths of the files that a mine of a folder would take."""
    miner = _module("miner")
    if mode == "convos":
        return [os.path.realpath(path) for path in _module("convo_miner").scan_convos(folder)]
    has_settings = any(Path(folder, name).is_file() for name in ("mempalace.yaml", "mempal.yaml"))
    patterns = miner.load_config(folder).get("exclude_patterns") if has_settings else None
    return [os.path.realpath(path) for path in _call(miner.scan_project, folder, exclude_patterns=patterns)]


def _chat(path: str, settings: Any) -> tuple[str, list[Any]]:
    """Return a chat's transcript, and the chunks that the conversation miner cuts it into."""
    miner, reader = _module("convo_miner"), _module("normalize")
    least = getattr(settings, "min_chunk_size_explicit", None)
    least = miner.MIN_CHUNK_SIZE if least is None else least
    if hasattr(reader, "normalize_conversations"):
        text = "\n\n".join(filter(None, reader.normalize_conversations(path)))
        text.encode()  # it is hashed before it is cut, which a lone surrogate does not survive
    else:
        text = reader.normalize(path)
        text = text if len(text.strip()) >= least else ""
    size = getattr(settings, "chunk_size", None)
    return text, _call(miner.chunk_exchanges, text, chunk_size=size, min_chunk_size=least) if text.strip() else []


def _project_file(path: str, settings: Any) -> tuple[str, list[Any]]:
    """Return a file's text, and the chunks that the project miner cuts it into."""
    miner = _module("miner")
    text = Path(path).read_text(encoding="utf-8", errors="replace").strip()
    sizes = {name: getattr(settings, name, None) for name in ("chunk_size", "chunk_overlap", "min_chunk_size")}
    chunks = _call(miner.chunk_text, text, path, **sizes)
    most = getattr(miner, "MAX_CHUNKS_PER_FILE", 0)
    return text, [] if 0 < most < len(chunks) else chunks


def mine(path: str, mode: str) -> dict[str, Any]:
    """Return a file's text and its drawers as they would be stored, without storing them."""
    config = _module("config")
    text, chunks = (_chat if mode == "convos" else _project_file)(path, config.MempalaceConfig())
    store = getattr(config, "strip_nul_bytes", str)
    return {"text": store(text), "drawers": [store(chunk["content"]) for chunk in chunks]}


def serve() -> None:
    """Answer each request on stdin, which is the name of a function here and its arguments."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever MemPalace prints is no answer
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            answer = {"value": globals()[name](*arguments)}
        except (Exception, SystemExit) as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        answers.write(json.dumps(answer) + "\n")
        answers.flush()


if __name__ == "__main__":
    serve()
