"""Running a real source adapter as `mempalace mine --source` would, and recording what it gives."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

from inspector.core.mempalace.probes.adapter_code import adapter_class, reference
from inspector.core.mempalace.probes.mine_source import can_mine, refused_capabilities
from inspector.core.mempalace.probes.release import Release, module, release
from inspector.core.mempalace.probes.scratch_palace import Drawers, Lacking, scratch_palace
from inspector.core.system.calling import their_fault
from inspector.core.system.errors import InspectorError, StageError


class SourceParts(NamedTuple):
    """The fields of MemPalace's `SourceRef`, which can be passed around without importing MemPalace."""

    local_path: str | None
    uri: str | None
    options: dict[str, Any]


class Written(NamedTuple):
    """A drawer that an adapter gave. It is exempt from the check of its text if it holds only metadata."""

    content: str
    source_file: str
    chunk_index: int
    metadata: dict[str, Any]
    hinted_wing: Any
    hinted_room: Any
    is_exempt: bool


class AdapterRun(NamedTuple):
    """What one run of an adapter declared and gave."""

    name: str
    declared: tuple[str, ...]
    ordered: bool
    capabilities: list[str]
    modes: list[str]
    schema: dict[str, tuple[str, bool]] | str  # each field's type and whether it is required, or why there is none
    drawers: list[Written]
    announced: list[str]
    assets: list[str]
    violations: dict[str, str]  # by code
    supplied: dict[str, bytes]
    references: list[str]  # by name
    was_cut_short: bool
    release: Release
    can_mine: bool = True
    refused_capabilities: Sequence[str] = ()


def _plain(value: Any) -> Any:
    """Copy a value into built-in types, since its own class may not exist in the process that asked."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return value if type(value) is str else "".join(value)
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, dict):
        return {str(_plain(key)): _plain(member) for key, member in value.items()}
    return list(map(_plain, value)) if isinstance(value, (list, tuple)) else repr(value)


class _Ingestion:
    """Runs an adapter's `ingest` against a scratch palace, and records each breach of the adapter's contract."""

    def __init__(self, adapter: Any, palace: Any) -> None:
        self._adapter, self._palace = adapter, palace
        self._sources = module("sources")
        self._drawers: Drawers = palace.drawer_collection
        self.violations: dict[str, str] = {}
        self.announced: list[str] = []
        self.assets: list[str] = []
        self._hints: dict[object, Any] = {}  # by an item's label, or by a drawer's label and index
        self._upsert, palace.upsert_drawer = palace.upsert_drawer, self._upsert_noting_hint

    def _upsert_noting_hint(self, record: Any) -> Any:
        self._hints[str(record.source_file), str(record.chunk_index)] = getattr(record, "route_hint", None)
        return self._upsert(record)

    def _violation(self, code: str, message: str) -> None:
        """Record a violation, unless one with this code is recorded already."""
        self.violations.setdefault(code, message)

    def _take(self, result: Any) -> None:
        """Handle one thing that the adapter yields, as the mine would."""
        if isinstance(result, self._sources.SourceItemMetadata):
            self.announced.append(str(result.source_file))
            self._hints[str(result.source_file)] = getattr(result, "route_hint", None)
        elif isinstance(result, self._sources.DrawerRecord):
            self._drawers.is_batching = True
            try:
                self._palace.upsert_drawer(result)
            except (TypeError, ValueError, AttributeError) as error:
                self._drawers.rejected.append(({"source_file": result.source_file}, error))
            self._drawers.is_batching = False
        elif isinstance(result, getattr(sys.modules.get("mempalace.media"), "MediaAsset", ())):
            self.assets.append(str(vars(result)["source_file"]))
        else:
            cure = "yield only DrawerRecord and SourceItemMetadata"
            self._violation("wrong_type", f"it yields a {type(result).__name__}, which stops the mine: {cure}")

    def run(self, source: Any) -> bool:
        """Ingest a source, and tell whether the adapter got to its end. Its own crashes are passed on."""
        try:
            results = self._adapter.ingest(source=source, palace=self._palace)
            if not hasattr(results, "__iter__"):
                returned = "None" if results is None else f"a {type(results).__name__}"
                self._violation("no_iterator", f"ingest returns {returned}, which stops the mine: yield, or return []")
                return bool(self._drawers.writes)
            for result in results:
                self._take(result)
        except Exception as error:
            if isinstance(error, Lacking):
                message = f"it uses palace.{error.attribute}, which the context of MemPalace {release().version} lacks"
                self._violation("unknown_method", f"{message}: do without it, or install the MemPalace that has it")
            elif error in self._drawers.raised:
                self._drawers.rejected.append(({}, error))
            else:
                raise
            return False
        return True

    def _check_ids(self) -> None:
        contents: dict[str, dict[Any, dict[str, Any]]] = {}
        for key, content, metadata in self._drawers.writes:
            contents.setdefault(key, {})[str(content)] = metadata
        if shared := [versions for versions in contents.values() if len(versions) > 1]:
            first, lost = next(iter(shared[0].values())), sum(map(len, shared)) - len(shared)
            self._violation(
                "duplicate_id",
                f"{len(shared[0]):,} drawers share the id of {_name_of(first)}, so only one survives ({lost:,} lost "
                "in all): give each drawer of a source_file its own chunk_index",
            )

    def check_store(self) -> None:
        """Record drawers that the store rejected, or that share an id."""
        self._drawers.flush()
        for metadata, error in self._drawers.rejected[:1]:
            cause = " ".join(str(error).split())[:200]
            cure = "metadata must be flat, of strings, numbers and booleans, and content must be a str"
            self._violation(
                "rejected_drawer", f"the store rejects {_name_of(metadata)}, which stops the mine ({cause}): {cure}"
            )
        self._check_ids()

    def drawers(self) -> Iterator[Written]:
        """Yield each drawer. One that was both yielded and written counts once."""
        all_exempt, seen = set(self._adapter.supported_modes) == {"metadata_only"}, set()
        for key, content, metadata in self._drawers.writes:
            if isinstance(content, str) and (key, content) not in seen:
                seen.add((key, content))
                index = metadata.get("chunk_index")
                label = str(metadata.get("source_file", ""))
                hints = self._hints.get((label, str(index))), self._hints.get(label)
                wing, room = (_plain(_hinted(hints, part)) for part in ("wing", "room"))
                is_exempt = all_exempt or metadata.get("ingest_mode") == "metadata_only"
                number = index if type(index) is int else 0
                yield Written(_plain(content), label, number, _plain(metadata), wing, room, is_exempt)


def _hinted(hints: Sequence[Any], part: str) -> Any:
    return next((getattr(hint, part) for hint in hints if getattr(hint, part, None) is not None), None)


def _name_of(metadata: dict[str, Any]) -> str:
    if "source_file" not in metadata:
        return "a drawer"
    return f"drawer {metadata.get('chunk_index', 0)} of {metadata['source_file']}"


def _declaration(adapter: Any) -> tuple[tuple[str, ...], bool]:
    """Return the names that an adapter declares, and whether it fixes their order."""
    if isinstance(adapter.declared_transformations, str):
        raise StageError('declared_transformations is a str: make it a frozenset, such as frozenset({"line_trim"})')
    names = {str(name) for name in adapter.declared_transformations}
    homes = (adapter, sys.modules.get(type(adapter).__module__))
    order = next((found for home in homes if (found := getattr(home, "DECLARED_TRANSFORMATION_ORDER", None))), ())
    in_order = tuple(str(name) for name in order if name in names)
    return (in_order, True) if set(in_order) == names else (tuple(sorted(names)), False)


def _schema(adapter: Any) -> dict[str, tuple[str, bool]] | str:
    try:
        fields = adapter.describe_schema().fields
        return {str(name): (str(_plain(field.type)), bool(field.required)) for name, field in fields.items()}
    except Exception as error:
        return f"{type(error).__name__}: {error}"


@contextmanager
def _our_fault() -> Iterator[None]:
    """Turn a failure of our own calls to MemPalace into an error that does not blame the adapter."""
    try:
        yield
    except InspectorError:
        raise
    except Exception as error:
        cure = "name another with --with"
        if isinstance(error, ModuleNotFoundError) and not (error.name or "").startswith("mempalace"):
            cure = f"install {error.name}, or give --with a Python that has its requirements"
        message = f"cannot run an adapter in {release().name} ({type(error).__name__}: {error}): {cure}"
        raise InspectorError(message) from None


def try_the_palace(_adapter: object = None) -> None:
    """Store a faultless drawer, so that a MemPalace that we cannot drive is never taken for a faulty adapter."""
    name = release().name
    if not find_spec("mempalace.sources"):
        raise InspectorError(f"{name} has no source adapters: name a later one with --with")
    with _our_fault(), tempfile.TemporaryDirectory() as folder, scratch_palace(folder, "trial", "1") as palace:
        palace.upsert_drawer(module("sources").DrawerRecord(content="Words.", source_file="trial", chunk_index=0))
        can_mine()


@contextmanager
def _ingested(adapter: Any, source: SourceParts, folder: str) -> Iterator[tuple[Any, _Ingestion, bool]]:
    """Run an adapter on a source. Yield its instance, what it did, and whether it got to its end."""
    adapter = adapter_class(adapter) if isinstance(adapter, str) else adapter
    with their_fault("the adapter"):
        instance = adapter() if isinstance(adapter, type) else adapter
    try:
        with their_fault("the adapter"):
            identity = instance.name, instance.adapter_version
        with _our_fault(), scratch_palace(folder, *identity) as palace:
            ingestion, given = _Ingestion(instance, palace), module("sources").SourceRef(**source._asdict())
            with their_fault("the adapter"):
                is_whole = ingestion.run(given)
            yield instance, ingestion, is_whole
    finally:
        if instance is not adapter:
            with their_fault("the adapter"):
                instance.close()


def _described(adapter: Any, ingestion: _Ingestion, is_whole: bool, hook: str, also: Sequence[str]) -> AdapterRun:
    declared, ordered = _declaration(adapter)
    drawers = list(ingestion.drawers())
    labels = {drawer.source_file for drawer in drawers if not drawer.is_exempt}
    bytes_of = getattr(adapter, hook, lambda _: None)
    supplied = {label: data for label in labels if (data := bytes_of(label)) is not None}
    if not all(isinstance(data, bytes) for data in supplied.values()):
        raise StageError(f"the adapter's {hook} must return bytes, or None to use the file's")
    flat = [name.replace(".", "_") for name in (*declared, *also)]
    wanted = dict.fromkeys([*flat, *(f"{adapter.name}_{name}".replace("-", "_") for name in flat)])
    return AdapterRun(
        name=str(adapter.name),
        declared=declared,
        ordered=ordered,
        capabilities=sorted(str(_plain(one)) for one in adapter.capabilities),
        modes=sorted(str(_plain(one)) for one in adapter.supported_modes),
        schema=_schema(adapter),
        drawers=drawers,
        announced=ingestion.announced,
        assets=ingestion.assets,
        violations=ingestion.violations,
        supplied=supplied,
        references=[name for name in wanted if reference(type(adapter), name)],
        was_cut_short=not is_whole,
        release=release(),
    )


def run_adapter(adapter: Any, source: SourceParts, folder: str, hook: str, also_declared: Sequence[str]) -> AdapterRun:
    """Run an adapter, given as a spec, a class or an instance. `folder` is an empty one, for the scratch palace.

    `hook` names the adapter's method, if it has one, that gives the bytes of a label.
    """
    with _ingested(adapter, source, folder) as (instance, ingestion, is_whole):
        ingestion.check_store()
        with their_fault("the adapter"):
            run = _described(instance, ingestion, is_whole, hook, also_declared)
        return run._replace(can_mine=can_mine(), refused_capabilities=refused_capabilities(run.capabilities, folder))


def drawers_again(adapter: Any, source: SourceParts, folder: str) -> list[Written]:
    """Run an adapter only to see its drawers. That is quicker, since the store is opened only if it is used."""
    with _ingested(adapter, source, folder) as (_, ingestion, _), their_fault("the adapter"):
        return list(ingestion.drawers())
