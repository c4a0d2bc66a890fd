"""Importing and calling the user's code. The command line and the TUI do this only in a worker."""

import contextlib
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import cache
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
        code = compile(read_bytes(path), path, "exec")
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
