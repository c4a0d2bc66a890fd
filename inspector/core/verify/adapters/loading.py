"""Finding an adapter's class, and its reference implementations."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from inspector.core.errors import InspectorError, StageError
from inspector.core.plugins.calling import import_code, is_file, their_fault

_GROUP = "mempalace.sources"


def require_mempalace() -> None:
    if not find_spec("mempalace"):
        raise InspectorError("running an adapter needs mempalace installed beside the inspector: pip install mempalace")


def _registered(name: str) -> Any:
    from importlib import metadata  # slow to import

    from mempalace.sources import available_adapters, get_adapter_class

    for entry_point in metadata.entry_points(group=_GROUP, name=name):
        with their_fault(f"importing {entry_point.value}"):
            entry_point.load()  # MemPalace would only log its error
    if name not in available_adapters():
        known = ", ".join(available_adapters()) or "none"
        raise InspectorError(
            f"no adapter is registered as {name!r} (registered: {known}): give module:Class or file.py:Class"
        )
    return get_adapter_class(name)


def _find_class(spec: str) -> Any:
    search_path = sys.path[:]
    from mempalace.sources import BaseSourceAdapter  # optional

    sys.path[:] = search_path  # importing mempalace drops PYTHONPATH's folders, where the adapter may live
    where, colon, name = spec.rpartition(":")
    if not colon and not is_file(spec):
        return _registered(spec)
    found = {
        key: value
        for key, value in vars(import_code(where or spec)).items()
        if isinstance(value, type) and issubclass(value, BaseSourceAdapter) and value is not BaseSourceAdapter
    }
    if not colon and len(found) == 1:
        return found.popitem()[1]
    if name not in found:
        raise InspectorError(
            f"{spec} names no BaseSourceAdapter: add a class after a colon (found: {', '.join(found) or 'none'})"
        )
    return found[name]


def adapter_class(spec: str) -> Any:
    """One that cannot be imported has broken no rule, so that is no StageError."""
    try:
        return _find_class(spec)
    except StageError as error:
        raise InspectorError(f"cannot load the adapter: {error}; mend that, and try again", error.detail) from None


def reference(adapter: type, name: str) -> Callable[[Any], object] | None:
    """RFC 002 puts them on `mempalace.sources.transforms`. The module of the class, or of a base, comes first."""
    from mempalace.sources import transforms  # optional

    homes = (*(sys.modules.get(base.__module__) for base in adapter.__mro__), transforms)
    return next((getattr(home, name) for home in homes if callable(getattr(home, name, None))), None)
