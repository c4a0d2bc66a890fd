"""Running a `mempalace` command as its own program would, but confined to a scratch folder and off the network."""

from __future__ import annotations

import argparse
import hashlib
import importlib
import os
import sys
import threading
import traceback
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from inspector.core.mempalace.probes.release import import_chroma, module, release

_USUAL_DIMENSION = 384
_CHROMA_EMBEDDERS = "chromadb.utils.embedding_functions"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_NETWORK_EVENTS = {"socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo", "socket.gethostbyname"}
# For each of Python's audit events that changes a file: where its paths are, each with the folder it is relative to.
_FILE_EVENTS: dict[str, tuple[tuple[int, int | None], ...]] = {
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rmdir": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.chmod": ((0, 2),),
    "os.utime": ((0, 3),),
    "os.truncate": ((0, None),),
    "os.symlink": ((1, 2),),
    "os.link": ((1, 3),),
    "shutil.rmtree": ((0, None),),
}


def confine(folder: str) -> str:
    """From now on, refuse Python code the network, and any write outside a folder. Return MemPalace's version.

    This stops an adapter or a release that writes where we did not foresee. It is no defence against hostile code.
    """
    inside = os.path.join(os.path.realpath(folder), "")

    def check(path: Any) -> None:
        if isinstance(path, int):
            return
        real = os.path.realpath(os.fsdecode(path))
        if not os.path.join(real, "").startswith(inside) and path != os.devnull:
            raise PermissionError(f"the inspector runs MemPalace on a copy, and does not let it write {real}")

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & _WRITING:
                check(arguments[0])
        elif event in _NETWORK_EVENTS:
            raise PermissionError("the inspector runs MemPalace on a copy, and does not let it use the network")
        elif event in _FILE_EVENTS and not (event == "os.mkdir" and os.path.isdir(arguments[0])):
            for path, base in _FILE_EVENTS[event]:
                if base is None or arguments[base] in (None, -1):
                    check(arguments[path])

    sys.addaudithook(watch)
    return release().version


def _try_importing() -> None:
    with suppress(Exception):  # whoever needs it will meet the error again
        import_chroma()


_importing = threading.Thread(target=_try_importing, daemon=True)


def begin_imports() -> None:
    """Begin the slowest import and return at once, so that the caller can copy the palace meanwhile."""
    _importing.start()


def end_imports() -> None:
    _importing.join()


def _vectors(texts: Any, dimension: int) -> list[list[float]]:
    """Make a vector from each text's hash. Equal vectors would make the index slow.

    They vary in only a few dimensions, like real ones. An index of wholly random vectors is slow too.
    """
    vectors = []
    for text in [texts] if isinstance(texts, str) else texts:
        digest = hashlib.sha256(str(text).encode("utf-8", "replace")).digest()[:8]
        vectors.append(([(byte - 127.5) / 128 for byte in digest] + [0.0] * dimension)[:dimension])
    return vectors


def stand_in_for_the_model(recorded: str | None, dimension: int | None, settings: dict[str, str]) -> None:
    """Make each embedder answer without its model, under the name and with the dimension that the palace records."""
    os.environ.update(settings)

    def embed(self: Any, input: Any, **_: Any) -> list[list[float]]:  # Chroma checks the name `input`
        return _vectors(input, dimension or getattr(self, "dimension", None) or _USUAL_DIMENSION)

    def embed_for_chroma(self: Any, input: Any) -> Any:
        return list(importlib.import_module("numpy").array(embed(self, input), dtype="float32"))

    def call(self: Any, input: Any) -> list[list[float]]:
        return embed(self, input)

    if find_spec("mempalace.embedding"):
        embedding = module("embedding")
        for name in ("EmbeddinggemmaONNX", "OpenAICompatEmbeddingFunction"):
            if hasattr(embedding, name):
                getattr(embedding, name).__call__ = call
        if recorded and hasattr(embedding, "current_model_name"):
            todays_name = getattr(embedding, "_normalize_stored_model_name", str)(recorded)
            embedding.current_model_name = lambda model=None: todays_name
    if find_spec("mempalace.embeddinggemma2"):
        gemma = module("embeddinggemma2").EmbeddingGemma2EmbeddingFunction
        gemma._encode = embed
        gemma.embed_media = lambda self, input, media_type: embed(self, [input])[0]
        gemma.warn_if_device_unavailable = lambda self: None
        gemma.device_label = lambda self: "stand-in"
    with suppress(ImportError):  # the other back ends can do without Chroma
        importlib.import_module(_CHROMA_EMBEDDERS).ONNXMiniLM_L6_V2.__call__ = embed_for_chroma


def _at_home(path: str, home: str) -> str:
    """Expand a leading `~` to the user's own home, which is not this process's."""
    return home + path[1:] if path == "~" or path.startswith(("~/", f"~{os.sep}")) else path


def _redirect(options: argparse.Namespace, palace: str, home: str) -> None:
    """Change a parsed command line so that it acts on the copy, in this process, however its options were spelt."""
    forced = {"palace": palace, "direct": True, "daemon": False, "background": False}
    for name, value in vars(options).items():
        if name in forced:
            setattr(options, name, forced[name])
        elif name in ("dir", "target") and isinstance(value, str):
            setattr(options, name, _at_home(value, home))
        elif name == "root" and isinstance(value, list):
            setattr(options, name, [_at_home(one, home) for one in value])


def run_command(arguments: list[str], palace: str, home: str, log: str) -> int:
    """Run `mempalace ARGUMENTS` on a palace and return its exit status. All that it prints goes to the file `log`."""
    parse = argparse.ArgumentParser.parse_args

    def parse_and_redirect(*given: Any, **named: Any) -> Any:
        argparse.ArgumentParser.parse_args = parse  # type: ignore[method-assign]
        options = parse(*given, **named)
        _redirect(options, palace, home)
        return options

    with open(log, "wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)  # type: ignore[union-attr]
    sys.argv = ["mempalace", "--palace", palace, *arguments]
    try:
        main = module("cli").main
        argparse.ArgumentParser.parse_args = parse_and_redirect  # type: ignore[method-assign]
        main()
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
    return 0
