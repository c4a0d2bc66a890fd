"""The user's own code: importing it, calling it, and making stages of its functions. It runs only when it is named."""

import ast
import atexit
import contextlib
import importlib
import inspect
import os
import re
import sys
import threading
import traceback
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from inspector.core.accounts.effect import Effect, Quote, Remark
from inspector.core.accounts.infer import infer
from inspector.core.finding_kinds import FindingKind
from inspector.core.secrets import starred
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.files import read_bytes, stamp
from inspector.core.system.worker import Worker
from inspector.core.transforms.decoding import DECODE
from inspector.core.transforms.transform import BUILT_IN, DEFAULT_TIMEOUT, IN_PROCESS, Description, Transform


@contextlib.contextmanager
def their_fault(doing: str) -> Iterator[None]:
    """Turn whatever the user's code raises, even SystemExit, into a stage error with its own traceback."""
    try:
        yield
    except (InspectorError, KeyboardInterrupt):
        raise
    except BaseException as error:
        report = traceback.TracebackException.from_exception(error)
        ours = (str(Path(__file__).parents[1]), "<frozen", contextlib.__file__)  # all of the core
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        summary = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise StageError(f"{doing} raised {summary}", "".join(report.format())).signed(
            f"{doing} {type(error).__name__}"
        ) from None


def is_file(spec: str) -> bool:
    """Tell whether what the user named is the path of a file, and not the name of a module."""
    return spec.endswith(".py") or "/" in spec


def _import_in_package(path: Path) -> ModuleType:
    """Import a file that has relative imports.

    Its folder is taken for a package, and so is each folder above it that has an `__init__.py`.
    """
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
    """Call the user's function as a transform, and raise a stage error if it fails or does not return text."""
    with their_fault(name):
        output = function(data)
    if not isinstance(output, str):
        raise StageError(f"{name} returned {type(output).__name__}: a transform must return str")
    return output if type(output) is str else "".join(output)  # a subclass may not exist in our process


Plain = str | bytes | list[str] | None


def _content_of(chunk: Any) -> object:
    """Return the text of a chunk, whether it is a dictionary, an object or the text itself."""
    return chunk.get("content", chunk.get("text")) if isinstance(chunk, dict) else getattr(chunk, "content", chunk)


def call_freely(function: Callable[..., object], name: str, data: str) -> Plain:
    """Call a function that need not be a transform, such as a chunker.

    Text and bytes are returned as they are, chunks as a list of their texts, and anything else as None.
    """
    with their_fault(name):
        value = function(data) if takes_one_argument(function) else function(data, "source")  # as `chunk_text` is
        if isinstance(value, str | bytes):
            return "".join(value) if isinstance(value, str) else bytes(value)
        contents = list(map(_content_of, value)) if isinstance(value, list | tuple | Iterator) else [None]
    return [str(content) for content in contents] if all(isinstance(one, str) for one in contents) else None


T = TypeVar("T")
_WORD = re.compile(r"\w+")
_workers: dict[str, tuple["UserModule", Worker]] = {}
_lock = threading.Lock()


class UserModule(NamedTuple):
    """The user's module, as it was at one moment. Each gets a process of its own, started when first needed."""

    spec: str
    timeout: float | None
    version: object = None

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call `function(spec, *arguments)` in the module's process, which is restarted if the module has changed."""
        with _lock:
            code, worker = _workers.get(self.spec, (None, None))
            if not worker or code != self or not worker.alive:
                if worker:
                    worker.close()
                worker = Worker()
                _workers[self.spec] = self, worker
            return worker.call(function, self.spec, *arguments, timeout=self.timeout)


@atexit.register
def stop_user_code() -> None:
    """End every process that runs the user's code."""
    while _workers:
        _workers.popitem()[1][1].close()


def dropped_speech(name: str, text: str, effect: Effect) -> list[Remark]:
    """Report the words that the built-in transform of this name keeps and the user's version drops."""
    try:
        ours = BUILT_IN[name].apply(text)
    except StageError:
        return []
    lost = Counter(_WORD.findall(ours.output)) - Counter(_WORD.findall(effect.output))
    missing = lost.keys() - {"user", "assistant"}  # labels, not speech
    if not missing:
        return []
    message = "Your version of this transform drops words that the built-in one keeps"
    remarks = []
    for change in effect.account:
        for span in ours.account.spans(change.old_start, change.old_end, last=False):
            words = text[span.old_start : span.old_end]
            if span.reason is None and missing.intersection(_WORD.findall(words)):
                place = span.old_end - len(words.lstrip()), span.old_end
                remarks.append(Remark(FindingKind.SPEECH_DROPPED, message, *place, Quote(*place)))
    shown = dict.fromkeys(word for word in _WORD.findall(starred(ours.output)) if word in missing)
    return remarks or [Remark(FindingKind.SPEECH_DROPPED, message, 0, 0, " ".join(shown))]


def _inferred(name: str, function: Callable[[Any], str], data: str | bytes) -> Effect:
    """Run the user's transform, and work out its account by comparing its input and output."""
    output = function(data)
    text = data if isinstance(data, str) else data.decode("utf-8", "surrogateescape")
    if output == text:
        return Effect(text, added=0)
    effect = Effect(output, lambda: infer(text, output))
    if name in BUILT_IN and BUILT_IN[name].family:
        effect.remarks = dropped_speech(name, text, effect)
    return effect


def inferred_transform(name: str, call: Callable[..., Any], origin: str, doc: str | None = None) -> Transform:
    """Make a transform of a user's function, whose account is worked out from its input and output.

    `call(how, data)` must return `how(function, name, data)` from wherever the function lives. `how` is
    `call_transform` or `call_freely`.
    """
    description = Description((doc or "").strip().partition("\n\n")[0] or f"Your own transform, from {origin}.")
    apply = partial(_inferred, name, partial(call, call_transform))
    family = BUILT_IN[name].family if name in BUILT_IN else None  # it takes the built-in's place in its chain
    transform = Transform(name, apply, description, decodes=name == DECODE, slow=True, family=family, origin=origin)
    transform.call_freely = partial(call, call_freely)
    return transform


def _call_here(function: Callable[[Any], object], name: str, how: Callable[..., T], data: str | bytes) -> T:
    return how(function, name, data)


def from_function(function: Callable[[Any], object], name: str | None = None) -> Transform:
    """Make a transform of a plain function. It runs in this process."""
    if isinstance(function, Transform):
        return function
    name = name or str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    transform = inferred_transform(name, partial(_call_here, function, name), IN_PROCESS, function.__doc__)
    transform.function = function
    return transform


def _describe(spec: str) -> tuple[str | None, dict[str, str | None]]:
    """Import a module, and return its file and the docstring of each function that can be a transform."""
    module = import_code(spec)
    exported = getattr(module, "__all__", None)
    found = {}
    for name, value in vars(module).items():
        own = name in exported if exported else getattr(value, "__module__", None) in (module.__name__, "functools")
        if own and not name.startswith("_") and name != "get_transformation" and takes_one_argument(value):
            found[name] = value.__doc__
    return getattr(module, "__file__", None), found


def _call(spec: str, name: str, how: Callable[..., T], data: str | bytes) -> T:
    return how(getattr(import_code(spec), name), name, data)


class LoadedCode(NamedTuple):
    """What `--load` gave: the names that the user typed, the transforms in them, and the files to watch."""

    specs: tuple[str, ...]
    transforms: list[Transform]
    files: list[Path]


def load(specs: tuple[str, ...], timeout: float | None = DEFAULT_TIMEOUT) -> LoadedCode:
    """Make a transform of each public function of one argument in these files or modules."""
    loaded = LoadedCode(specs, [], [])
    for spec in specs:
        try:
            with Worker() as worker:
                file, functions = worker.call(_describe, spec, timeout=timeout or DEFAULT_TIMEOUT)
        except StageError as error:
            raise InspectorError(f"cannot load {spec}: {error}; fix that file and try again") from None
        if not functions:
            raise InspectorError(f"{spec} has no transforms: define a public function that takes text and returns text")
        code = UserModule(
            str(Path(spec).absolute()) if is_file(spec) else spec,
            timeout,
            stamp(Path(file)) if file else None,
        )
        loaded.transforms.extend(
            inferred_transform(n, partial(code.call, _call, n), spec, doc) for n, doc in functions.items()
        )
        if file:
            loaded.files.append(Path(file))
    return loaded
