"""Running a real source adapter against a palace that exists only in memory."""

import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.builtin.transform import BUILT_IN, Transform
from inspector.core.disk.files import stamp
from inspector.core.errors import InspectorError, StageError
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.plugins.calling import call_transform, import_code, is_file, their_fault
from inspector.core.plugins.loaded import Code, from_function, inferred_transform
from inspector.core.sources.opening import open_path
from inspector.core.verify.claim import HOOK, Claim, ClaimedDrawer
from inspector.core.verify.pairing import Paired, pair_with_sources


class _Collection:
    """Stands in for a palace's drawers, and for its knowledge graph."""

    def __init__(self) -> None:
        self.rows: dict[str, tuple[str, dict[str, Any]]] = {}

    def upsert(
        self, *, documents: list[str], ids: list[str], metadatas: list[dict[str, Any]] | None = None, **_: Any
    ) -> None:
        self.rows.update(zip(ids, zip(documents, metadatas or [{}] * len(ids), strict=True), strict=True))

    add = upsert

    def get(self, **_: Any) -> dict[str, list[Any]]:
        return {"ids": [], "documents": [], "metadatas": []}

    query = get

    def delete(self, *, ids: list[str] | None = None, **_: Any) -> None:
        for key in ids or ():
            self.rows.pop(key, None)

    def count(self) -> int:
        return len(self.rows)

    def add_triple(self, *_: Any, **__: Any) -> None:
        """Triples are not drawer text, so there is nothing to check."""


class AdapterRun(NamedTuple):
    name: str
    declared: tuple[str, ...]
    ordered: bool
    drawers: list[ClaimedDrawer]
    supplied: dict[str, bytes]
    references: list[str]  # the adapter's own reference implementations, by name


def _require_mempalace() -> None:
    if not find_spec("mempalace"):
        raise InspectorError("running an adapter needs mempalace installed beside the inspector: pip install mempalace")


def _adapter_class(spec: str) -> Any:
    search_path = sys.path[:]
    from mempalace.sources import BaseSourceAdapter, available_adapters, get_adapter_class  # optional

    sys.path[:] = search_path  # importing mempalace drops PYTHONPATH's folders, where the adapter may live
    where, colon, name = spec.rpartition(":")
    if not colon and not is_file(spec):
        if spec not in available_adapters():
            known = ", ".join(available_adapters()) or "none"
            raise InspectorError(
                f"no adapter is registered as {spec!r} (registered: {known}): give module:Class or file.py:Class"
            )
        return get_adapter_class(spec)
    module = import_code(where or spec)
    found = {
        k: v
        for k, v in vars(module).items()
        if isinstance(v, type) and issubclass(v, BaseSourceAdapter) and v is not BaseSourceAdapter
    }
    if not colon and len(found) == 1:
        return found.popitem()[1]
    if name not in found:
        raise InspectorError(
            f"{spec} names no BaseSourceAdapter: add a class after a colon (found: {', '.join(found) or 'none'})"
        )
    return found[name]


def _reference(adapter_class: type, name: str) -> Callable[[Any], object] | None:
    """RFC 002 puts reference implementations on `mempalace.sources.transforms`; the adapter's module will do too."""
    from mempalace.sources import transforms  # optional

    homes = (transforms, sys.modules.get(adapter_class.__module__))
    return next((getattr(home, name) for home in homes if callable(getattr(home, name, None))), None)


def _ingest(adapter: Any, path: Path) -> list[ClaimedDrawer]:
    from mempalace.sources import DrawerRecord, PalaceContext, SourceRef  # optional

    collection = _Collection()
    palace = PalaceContext(
        drawer_collection=collection, knowledge_graph=_Collection(), palace_path="", adapter_name=adapter.name
    )
    palace.is_skip_requested = lambda: False  # forks' adapters ask, and 3.11.0's context cannot answer
    rows = [
        (
            result.content,
            {"source_file": result.source_file, "chunk_index": result.chunk_index, **result.metadata},
        )
        for result in adapter.ingest(source=SourceRef(local_path=str(path)), palace=palace) or ()
        if isinstance(result, DrawerRecord)
    ]
    drawers: list[ClaimedDrawer] = []
    yielded: set[ClaimedDrawer] = set()
    for number, (content, metadata) in enumerate([*rows, *collection.rows.values()]):
        if not isinstance(content, str):
            raise StageError(f"the adapter gave a drawer whose content is {type(content).__name__}: it must be str")
        drawer = ClaimedDrawer(str(content), str(metadata.get("source_file", "")), int(metadata.get("chunk_index", 0)))
        exempt = metadata.get("ingest_mode") == "metadata_only" or set(adapter.supported_modes) == {"metadata_only"}
        if not exempt and (number < len(rows) or drawer not in yielded):  # it may both yield and write a drawer
            drawers.append(drawer)
            yielded.add(drawer)
    return drawers if drawers or not (rows or collection.rows) else [_EXEMPT]


_EXEMPT = ClaimedDrawer("", "", -1)


def run_adapter(adapter: Any, path: Path) -> AdapterRun:
    """`adapter` is a spec, a class or an instance."""
    adapter = _adapter_class(adapter) if isinstance(adapter, str) else adapter
    with their_fault("the adapter"):
        instance = adapter() if isinstance(adapter, type) else adapter
        try:
            drawers = _ingest(instance, path)
            hook = getattr(instance, HOOK, None)
            answers = {label: hook(label) for label in {d.source_file for d in drawers if d != _EXEMPT}} if hook else {}
        finally:
            if instance is not adapter:
                instance.close()
        if isinstance(instance.declared_transformations, str):
            raise StageError('declared_transformations is a str: make it a frozenset, such as frozenset({"line_trim"})')
        names = {str(name) for name in instance.declared_transformations}
        homes = (instance, sys.modules.get(type(instance).__module__))
        order = next((o for home in homes if (o := getattr(home, "DECLARED_TRANSFORMATION_ORDER", None))), ())
        in_order = tuple(str(name) for name in order if name in names)
    supplied = {label: data for label, data in answers.items() if data is not None}
    if not all(isinstance(data, bytes) for data in supplied.values()):
        raise StageError(f"the adapter's {HOOK} must return bytes, or None to use the file's")
    flat = [name.replace(".", "_") for name in sorted(names)]
    wanted = [*flat, *(f"{instance.name}_{name}".replace("-", "_") for name in flat)]
    # An adapter cannot vouch for itself by redefining a name that we know.
    references = [name for name in wanted if name not in BUILT_IN and _reference(type(instance), name)]
    ordered = set(in_order) == names
    return AdapterRun(
        str(instance.name),
        in_order if ordered else tuple(sorted(names)),
        ordered,
        drawers,
        supplied,
        references,
    )


def _call_reference(spec: str, name: str, data: str | bytes) -> str:
    function = _reference(_adapter_class(spec), name)
    assert function
    return call_transform(function, name, data)


def _file_of(spec: str) -> str | None:
    return getattr(sys.modules.get(_adapter_class(spec).__module__), "__file__", None)


def _claim(run: AdapterRun, path: Path, item: str | None, own: list[Transform], catalogue: Catalogue) -> Claim:
    if run.drawers == [_EXEMPT]:
        cases, notes = Paired([], ("every drawer is metadata_only, and so exempt",))
    else:
        cases, notes = pair_with_sources(run.drawers, path, partial(open_path, path), item, run.supplied)
    return Claim(run.declared, run.ordered, cases, Catalogue([*own, *catalogue.loaded], run.name), notes)


class LiveAdapter:
    """An adapter named on the command line. It runs in a process of its own."""

    def __init__(self, spec: str, timeout: float | None) -> None:
        _require_mempalace()
        self.spec = spec
        self._code = Code(spec, timeout)

    def file(self) -> Path | None:
        where = self.spec.rpartition(":")[0] or self.spec
        found = where if is_file(where) else self._code.call(_file_of)
        return Path(found).absolute() if found else None

    def claim(self, path: Path, item: str | None, catalogue: Catalogue) -> Claim:
        file = self.file()
        code = self._code._replace(version=file and stamp(file))
        run = code.call(run_adapter, path.absolute())
        own = [
            inferred_transform(name, partial(code.call, _call_reference, name), str(file or self.spec))
            for name in run.references
        ]
        return _claim(run, path, item, own, catalogue)._replace(files=(file,) if file else ())


def claim_in_process(adapter: Any, path: Path, item: str | None, catalogue: Catalogue) -> Claim:
    _require_mempalace()
    adapter = _adapter_class(adapter) if isinstance(adapter, str) else adapter
    run = run_adapter(adapter, path.absolute())
    adapter_class = adapter if isinstance(adapter, type) else type(adapter)
    own = [from_function(function, name) for name in run.references if (function := _reference(adapter_class, name))]
    return _claim(run, path, item, own, catalogue)
