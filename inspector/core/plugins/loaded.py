"""The user's own transforms as stages, with inferred accounts."""

import atexit
import re
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from inspector.core.accounts.effect import Effect, Quote, Remark
from inspector.core.accounts.infer import infer
from inspector.core.builtin.decoding import DECODE
from inspector.core.builtin.transform import BUILT_IN, DEFAULT_TIMEOUT, IN_PROCESS, Description, Transform
from inspector.core.disk.files import stamp
from inspector.core.errors import InspectorError, StageError
from inspector.core.plugins.calling import call_freely, call_transform, import_code, is_file, takes_one_argument
from inspector.core.process.worker import Worker
from inspector.core.secrets import starred

T = TypeVar("T")
_WORD = re.compile(r"\w+")
_workers: dict[str, tuple["Code", Worker]] = {}
_lock = threading.Lock()


class Code(NamedTuple):
    """The user's module, as it was at one moment. Each gets a process of its own, started when first needed."""

    spec: str
    timeout: float | None
    version: object = None

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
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
    while _workers:
        _workers.popitem()[1][1].close()


def dropped_speech(name: str, text: str, effect: Effect) -> list[Remark]:
    """Words that our transform of this name keeps and theirs does not."""
    try:
        ours = BUILT_IN[name].apply(text)
    except StageError:
        return []
    lost = Counter(_WORD.findall(ours.output)) - Counter(_WORD.findall(effect.output))
    missing = lost.keys() - {"user", "assistant"}  # labels, not speech
    if not missing:
        return []
    message = "Dropped words that the built-in stage keeps"
    remarks = []
    for change in effect.account:
        for span in ours.account.spans(change.old_start, change.old_end, last=False):
            words = text[span.old_start : span.old_end]
            if span.reason is None and missing.intersection(_WORD.findall(words)):
                place = span.old_end - len(words.lstrip()), span.old_end
                remarks.append(Remark("speech_dropped", message, *place, Quote(*place)))
    shown = dict.fromkeys(word for word in _WORD.findall(starred(ours.output)) if word in missing)
    return remarks or [Remark("speech_dropped", message, 0, 0, " ".join(shown))]


def _inferred(name: str, function: Callable[[Any], str], data: str | bytes) -> Effect:
    output = function(data)
    text = data if isinstance(data, str) else data.decode("utf-8", "surrogateescape")
    if output == text:
        return Effect(text, added=0)
    effect = Effect(output, lambda: infer(text, output))
    if name in BUILT_IN and BUILT_IN[name].family:
        effect.remarks = dropped_speech(name, text, effect)
    return effect


def inferred_transform(name: str, call: Callable[..., Any], origin: str, doc: str | None = None) -> Transform:
    """`call` is given `call_transform` or `call_freely`, and the data, and uses the one on the user's function."""
    description = Description((doc or "").strip().partition("\n\n")[0] or f"Your own transform, from {origin}.")
    apply = partial(_inferred, name, partial(call, call_transform))
    transform = Transform(name, apply, description, decodes=name == DECODE, slow=True, origin=origin)
    transform.call_freely = partial(call, call_freely)
    return transform


def _call_here(function: Callable[[Any], object], name: str, how: Callable[..., T], data: str | bytes) -> T:
    return how(function, name, data)


def from_function(function: Callable[[Any], object], name: str | None = None) -> Transform:
    """A plain function as a stage. It runs in this process."""
    if isinstance(function, Transform):
        return function
    name = name or str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    transform = inferred_transform(name, partial(_call_here, function, name), IN_PROCESS, function.__doc__)
    transform.function = function
    return transform


def _describe(spec: str) -> tuple[str | None, dict[str, str | None]]:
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


class Loaded(NamedTuple):
    specs: tuple[str, ...]
    transforms: list[Transform]
    files: list[Path]


def load(specs: tuple[str, ...], timeout: float | None = DEFAULT_TIMEOUT) -> Loaded:
    """Each public function of one argument in these files or modules becomes a transform."""
    loaded = Loaded(specs, [], [])
    for spec in specs:
        try:
            with Worker() as worker:
                file, functions = worker.call(_describe, spec, timeout=timeout or DEFAULT_TIMEOUT)
        except StageError as error:
            raise InspectorError(f"cannot load {spec}: {error}; fix that file and try again") from None
        if not functions:
            raise InspectorError(f"{spec} has no transforms: define a public function that takes text and returns text")
        code = Code(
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
