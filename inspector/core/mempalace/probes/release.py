"""Importing the right MemPalace, and calling it in ways that every release understands."""

from __future__ import annotations

import importlib
import inspect
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

_IRI_CHECKER = "rfc3987_syntax"


class Release(NamedTuple):
    """The MemPalace that a process has imported. `folder` is the one that holds its package."""

    version: str
    folder: str

    @property
    def name(self) -> str:
        return f"MemPalace {self.version} in {self.folder}"


def module(name: str) -> Any:
    return importlib.import_module(f"mempalace.{name}")


def import_chroma() -> Any:
    """Import Chroma without jsonschema's optional checker of IRIs, which Chroma never uses.

    Jupyter installs that checker, and building its grammar takes several times as long as all the rest.
    """
    is_held_back = _IRI_CHECKER not in sys.modules
    sys.modules.setdefault(_IRI_CHECKER, None)  # type: ignore[arg-type]
    try:
        return importlib.import_module("chromadb")
    finally:
        if is_held_back:
            del sys.modules[_IRI_CHECKER]


def call_with_known(function: Any, *arguments: Any, **options: Any) -> Any:
    """Call a function of MemPalace, leaving out the options that this release does not know."""
    known = inspect.signature(function).parameters
    return function(*arguments, **{name: value for name, value in options.items() if name in known})


def release() -> Release:
    """Import MemPalace, and say which it is."""
    search_path = sys.path[:]
    package = importlib.import_module("mempalace")
    sys.path[:] = search_path  # importing it drops PYTHONPATH's folders, where an adapter may live
    return Release(str(getattr(package, "__version__", "0")), str(Path(package.__path__[0]).parent))


def enter(checkout: str | None, fallback: str | None, environment: dict[str, str]) -> None:
    """Set up a new process, and import MemPalace: the checkout's, else this Python's own, else the fallback's."""
    os.environ.update(environment)
    if sys.path[0] == os.getcwd():  # the current folder may be a checkout too
        del sys.path[0]
    if folder := checkout or (None if find_spec("mempalace") else fallback):
        sys.path.insert(0, folder)
    release()
