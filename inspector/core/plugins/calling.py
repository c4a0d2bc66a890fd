"""Importing and calling the user's code. The command line and the TUI do this only in a worker."""

import ast
import contextlib
import importlib
import inspect
import os
import sys
import traceback
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from inspector.core import errors
from inspector.core.disk.files import read_bytes
from inspector.core.errors import InspectorError, StageError


@contextlib.contextmanager
def their_fault(doing: str) -> Iterator[None]:
    """Turn whatever the user's code raises, even SystemExit, into a stage error with its own traceback."""
    try:
        yield
    except (InspectorError, KeyboardInterrupt):
        raise
    except BaseException as error:
        report = traceback.TracebackException.from_exception(error)
        ours = (str(Path(errors.__file__).parent), "<frozen", contextlib.__file__)  # all of the core
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        summary = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise StageError(f"{doing} raised {summary}", "".join(report.format())) from None


def is_file(spec: str) -> bool:
    return spec.endswith(".py") or "/" in spec


def _import_in_package(path: Path) -> ModuleType:
    """For a file with relative imports. Its folder is a package, and so is each above it with an `__init__.py`."""
    root = path.parent
    while root != root.parent and (root.parent / "__init__.py").is_file():
        root = root.parent
    is_free = root.name.isidentifier() and root.name not in sys.modules
    name = root.name if is_free else f"_loaded_{zlib.crc32(os.fsencode(root)):x}"
    if name not in sys.modules:
        found = spec_from_file_location(name, root / "__init__.py") if (root / "__init__.py").is_file() else None
        found = found or ModuleSpec(name, None)
        found.submodule_search_locations = [str(root)]
        sys.path.append(str(root.parent))
        package = sys.modules[name] = module_from_spec(found)
        if found.origin and found.loader:
            found.loader.exec_module(package)
    parts = [part for part in path.relative_to(root).with_suffix("").parts if part != "__init__"]
    return importlib.import_module(".".join([name, *parts]))


@cache
def import_code(spec: str) -> ModuleType:
    """A `file.py` or a module's name."""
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
        path = Path(spec).absolute()
        tree = ast.parse(read_bytes(path), path)
        if any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(tree)):
            return _import_in_package(path)
        code = compile(tree, path, "exec")
        found = spec_from_file_location(path.stem if path.stem not in sys.modules else f"_loaded_{path.stem}", path)
        if found is None:
            raise InspectorError(f"{spec} is not a Python file: name one that ends in .py")
        module = sys.modules[found.name] = module_from_spec(found)
        exec(code, vars(module))
        return module


def takes_one_argument(function: object) -> bool:
    if not callable(function) or isinstance(function, type):
        return False
    try:
        inspect.signature(function).bind("")
    except (TypeError, ValueError):
        return False
    return True


def call_transform(function: Callable[[Any], object], name: str, data: str | bytes) -> str:
    with their_fault(name):
        output = function(data)
    if not isinstance(output, str):
        raise StageError(f"{name} returned {type(output).__name__}: a transform must return str")
    return output if type(output) is str else "".join(output)  # a subclass may not exist in our process


Plain = str | bytes | list[str] | None


def _content_of(chunk: Any) -> object:
    return chunk.get("content", chunk.get("text")) if isinstance(chunk, dict) else getattr(chunk, "content", chunk)


def call_freely(function: Callable[..., object], name: str, data: str) -> Plain:
    """For a function that is no transform. Chunks come back as their texts, and anything else as None."""
    with their_fault(name):
        value = function(data) if takes_one_argument(function) else function(data, "source")  # as `chunk_text` is
        if isinstance(value, str | bytes):
            return "".join(value) if isinstance(value, str) else bytes(value)
        contents = list(map(_content_of, value)) if isinstance(value, list | tuple | Iterator) else [None]
    return [str(content) for content in contents] if all(isinstance(one, str) for one in contents) else None
