"""Importing the user's code from a file or a module, inside its package if it has one."""

from __future__ import annotations

import ast
import importlib
import os
import sys
import zlib
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from inspector.core.system.calling import their_fault
from inspector.core.system.errors import InspectorError


def is_file(spec: str) -> bool:
    """Tell whether what the user named is the path of a file, and not the name of a module."""
    return spec.endswith(".py") or "/" in spec or os.sep in spec


def split_class(spec: str) -> tuple[str, str | None]:
    """Split `file.py:Class` or `module:Class` at its colon, which a drive's is not. The class may be left out."""
    where, _, name = spec.rpartition(":")
    return (where, name) if where and not is_file(name) else (spec, None)


def _is_imported_from(folder: Path, names: list[list[str]]) -> bool:
    """Tell whether any of these dotted names, each split at its dots, leads into a folder."""
    inside = [parts[1] if parts[1:] else "__init__" for parts in names if parts[0] == folder.name]
    places = [*inside, "__init__"] if inside else []
    return any((folder / name).is_dir() or (folder / f"{name}.py").is_file() for name in places)


def package_of(path: Path) -> Path | None:
    """Return the outermost folder of the package that a file imports from, or None if the file stands alone."""
    names: list[list[str]] = []
    level = 0
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            names += (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level:
            level = max(level, node.level)
        elif isinstance(node, ast.ImportFrom):
            names += (f"{node.module}.{alias.name}".split(".") for alias in node.names)
    folders = list(path.parents)
    named = [folder for folder in folders if _is_imported_from(folder, names)]
    root = max([*folders[:level], *named[:1]], key=folders.index, default=None)
    while root and root != root.parent and (root.parent / "__init__.py").is_file():
        root = root.parent
    return root


def _import_in_package(path: Path, root: Path) -> ModuleType:
    """Import a file as a part of the package in `root`, even if another copy of that package is installed."""
    is_loaded = str(root) in getattr(sys.modules.get(root.name), "__path__", ())
    is_free = root.name.isidentifier() and root.name not in sys.modules
    name = root.name if is_free or is_loaded else f"_loaded_{zlib.crc32(os.fsencode(root)):x}"
    if name not in sys.modules:
        found = spec_from_file_location(name, root / "__init__.py") if (root / "__init__.py").is_file() else None
        found = found or ModuleSpec(name, None)
        installed = find_spec(name) if not found.origin else None  # a namespace package may have other parts
        elsewhere = installed.submodule_search_locations if installed and not installed.origin else None
        found.submodule_search_locations = [str(root), *(elsewhere or ())]
        sys.path.append(str(root.parent))
        package = sys.modules[name] = module_from_spec(found)
        if found.origin and found.loader:
            found.loader.exec_module(package)
    parts = [part for part in path.relative_to(root).with_suffix("").parts if part != "__init__"]
    return importlib.import_module(".".join([name, *parts]))


@cache
def import_code(spec: str) -> ModuleType:
    """Import the user's code, given the path of a `.py` file or the name of a module."""
    sys.dont_write_bytecode = True  # leaves their folder alone, and a quick re-save cannot look stale
    sys.path.append(str(Path(spec).absolute().parent if is_file(spec) else Path.cwd()))
    with their_fault(f"importing {spec}"):
        if not is_file(spec):
            try:
                return importlib.import_module(spec)
            except ModuleNotFoundError as error:
                if error.name and spec.startswith(error.name):
                    raise InspectorError(
                        f"no module named {spec}: install it, or give the path of its .py file"
                    ) from None
                raise
        path = Path(os.path.abspath(spec))
        if not path.is_file():
            raise InspectorError(f"cannot read {path}: no such file or directory; check the path")
        if root := package_of(path):
            return _import_in_package(path, root)
        code = compile(path.read_bytes(), path, "exec", dont_inherit=True)
        found = spec_from_file_location(path.stem if path.stem not in sys.modules else f"_loaded_{path.stem}", path)
        if found is None:
            raise InspectorError(f"{spec} is not a Python file: name one that ends in .py")
        module = sys.modules[found.name] = module_from_spec(found)
        exec(code, vars(module))
        return module
