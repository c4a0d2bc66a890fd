"""Finding an adapter's class, its reference implementations and its files."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from inspector.core.mempalace.probes.release import module, release
from inspector.core.system.calling import their_fault
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.importing import import_code, is_file, split_class

T = TypeVar("T")
GROUP = "mempalace.sources"


def _registered(name: str) -> Any:
    """Return the adapter class that is registered with MemPalace under a name."""
    from importlib import metadata  # slow to import

    sources = module("sources")
    entry_points = (entry_point for package in metadata.distributions() for entry_point in package.entry_points)
    for entry_point in (one for one in entry_points if (one.group, one.name) == (GROUP, name)):
        with their_fault(f"importing {entry_point.value}"):
            entry_point.load()  # MemPalace would only log its error
    if name not in sources.available_adapters():
        known = ", ".join(sources.available_adapters()) or "none"
        raise InspectorError(
            f"no adapter is registered as {name!r} (registered: {known}): give module:Class or file.py:Class"
        )
    return sources.get_adapter_class(name)


def _import_in_mempalace(path: Path, root: Path) -> ModuleType:
    """Import a file of the MemPalace package in `root`. If that is not the running one, the file is added to it."""
    parts = [part for part in path.relative_to(root.parent).with_suffix("").parts if part != "__init__"]
    name = ".".join(parts)
    if root.parent.samefile(release().folder):
        return importlib.import_module(name)
    for depth in range(1, len(parts)):  # so that it finds the modules that only its own checkout has
        importlib.import_module(".".join(parts[:depth])).__path__.append(str(root.parent.joinpath(*parts[:depth])))
    found = spec_from_file_location(name, path)
    assert found and found.loader
    loaded = sys.modules[name] = module_from_spec(found)
    found.loader.exec_module(loaded)
    return loaded


@cache
def _import(where: str) -> ModuleType:
    path = Path(os.path.abspath(where))
    roots = [folder for folder in path.parents if folder.name == "mempalace" and (folder / "normalize.py").is_file()]
    if not (roots and path.suffix == ".py" and path.is_file()):
        return import_code(where)
    with their_fault(f"importing {where}"):
        return _import_in_mempalace(path, roots[0])


def _find_class(spec: str) -> Any:
    release()
    base = module("sources").BaseSourceAdapter
    where, name = split_class(spec)
    if name is None and not is_file(spec):
        return _registered(spec)
    found = {
        key: value
        for key, value in vars(_import(where)).items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
    }
    if name is None and len(found) == 1:
        return found.popitem()[1]
    if name is None or name not in found:
        raise InspectorError(
            f"{spec} names no BaseSourceAdapter: add a class after a colon (found: {', '.join(found) or 'none'})"
        )
    return found[name]


def adapter_class(spec: str) -> Any:
    """Import the class that an entry point's name, `module:Class` or `file.py:Class` stands for.

    An adapter that cannot be imported has broken no rule, so that raises InspectorError and not StageError.
    """
    try:
        return _find_class(spec)
    except StageError as error:
        raise InspectorError(f"cannot load the adapter: {error}; mend that, and try again", error.detail) from None


def reference(adapter: type, name: str) -> Callable[[Any], object] | None:
    """Find an adapter's reference implementation of a transform, or return None.

    The modules of the class and its bases are searched first, and then `mempalace.sources.transforms`, where RFC 002
    puts them.
    """
    homes = (*(sys.modules.get(base.__module__) for base in adapter.__mro__), module("sources.transforms"))
    return next((getattr(home, name) for home in homes if callable(getattr(home, name, None))), None)


def call_reference(spec: str, name: str, how: Callable[..., T], data: str | bytes) -> T:
    return how(reference(adapter_class(spec), name), name, data)


def files_in_use(spec: str) -> list[str]:
    """List the adapter's file, and then each other that is imported so far and is not an installed library's."""
    home = adapter_class(spec).__module__
    python = (os.path.dirname(os.__file__) + os.sep, str(Path(__file__).parents[3]) + os.sep)  # and the inspector
    files = {}
    for name, loaded in list(sys.modules.items()):
        file = vars(loaded).get("__file__") if isinstance(loaded, ModuleType) else None
        if isinstance(file, str) and file.endswith(".py"):
            is_library = file.startswith(python) or "site-packages" in file or "dist-packages" in file
            if not is_library or name.partition(".")[0] == home.partition(".")[0]:
                files[name] = os.path.abspath(file)
    return [files[name] for name in sorted(files, key=lambda name: name != home)]
