"""One run of an adapter, and what MemPalace would make of each thing that it does."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from inspector.core.errors import StageError
from inspector.core.plugins.calling import their_fault
from inspector.core.verify.adapters.loading import adapter_class, reference
from inspector.core.verify.adapters.scratch import REJECTED, Drawers, scratch_palace
from inspector.core.verify.claim import HOOK, ClaimedDrawer, Problem, some_of

_REFUSED = "supports_incremental"


class SourceParts(NamedTuple):
    """What a `SourceRef` is made of."""

    local_path: str | None
    uri: str | None
    options: dict[str, Any]


class AdapterRun(NamedTuple):
    name: str
    declared: tuple[str, ...]
    ordered: bool
    drawers: list[ClaimedDrawer]  # those that must follow from the declaration
    exempt: list[str]  # the labels of the rest
    problems: list[Problem]
    supplied: dict[str, bytes]
    references: list[str]  # by name
    was_cut_short: bool


class _Ingestion:
    def __init__(self, adapter: Any, palace: Any) -> None:
        self._adapter, self._palace = adapter, palace
        self._drawers: Drawers = palace.drawer_collection
        self.problems: list[Problem] = []
        self.announced: list[str] = []
        self.assets: list[str] = []

    def _violation(self, code: str, message: str) -> None:
        if all(problem.code != code for problem in self.problems):
            self.problems.append(Problem(code, "error", message))

    def _take(self, result: Any) -> None:
        from mempalace.sources import DrawerRecord, SourceItemMetadata  # optional

        if isinstance(result, SourceItemMetadata):
            self.announced.append(str(result.source_file))
        elif isinstance(result, DrawerRecord):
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
        """Whether it got to its end. Any other error of the adapter's is passed on."""
        try:
            results = self._adapter.ingest(source=source, palace=self._palace)
            if not hasattr(results, "__iter__"):
                returned = "None" if results is None else f"a {type(results).__name__}"
                self._violation("no_iterator", f"ingest returns {returned}, which stops the mine: yield, or return []")
                return bool(self._drawers.writes)
            for result in results:
                self._take(result)
        except Exception as error:
            if isinstance(error, AttributeError) and error.obj is self._palace:
                message = f"it uses palace.{error.name}, which the installed MemPalace's context lacks"
                self._violation("unknown_method", f"{message}: do without it, or install the MemPalace that has it")
            elif REJECTED in getattr(error, "__notes__", ()):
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

    def _check_schema(self, stored: dict[str, dict[str, Any]]) -> None:
        try:
            required = [name for name, field in self._adapter.describe_schema().fields.items() if field.required]
        except Exception as error:
            message = f"describe_schema gives no schema ({type(error).__name__}: {error}): return an AdapterSchema"
            self.problems.append(Problem("no_schema", "warning", message))
            return
        for name in required:
            if lacking := [metadata for metadata in stored.values() if name not in metadata]:
                where = f"{len(lacking):,} of {len(stored):,} drawers, such as {_name_of(lacking[0])}"
                message = f"its schema requires `{name}`, which is not in {where}: set it, or make it optional"
                self.problems.append(Problem("missing_field", "error", message))

    def check_store(self) -> None:
        stored = self._drawers.stored_metadata()
        for metadata, error in self._drawers.rejected[:1]:
            cause = " ".join(str(error).split())[:200]
            cure = "metadata must be flat, of strings, numbers and booleans, and content must be a str"
            self._violation(
                "rejected_drawer", f"the store rejects {_name_of(metadata)}, which stops the mine ({cause}): {cure}"
            )
        self._check_ids()
        self._check_schema(stored)

    def drawers(self) -> Iterator[tuple[ClaimedDrawer, bool]]:
        """Each with whether it is exempt. One that was both yielded and written counts once."""
        all_exempt, seen = set(self._adapter.supported_modes) == {"metadata_only"}, set()
        for key, content, metadata in self._drawers.writes:
            if isinstance(content, str) and (key, content) not in seen:
                seen.add((key, content))
                index = metadata.get("chunk_index")
                drawer = ClaimedDrawer(
                    str(content), str(metadata.get("source_file", "")), index if type(index) is int else 0
                )
                yield drawer, all_exempt or metadata.get("ingest_mode") == "metadata_only"


def _name_of(metadata: dict[str, Any]) -> str:
    if "source_file" not in metadata:
        return "a drawer"
    return f"drawer {metadata.get('chunk_index', 0)} of {metadata['source_file']}"


def _declaration(adapter: Any) -> tuple[tuple[str, ...], bool]:
    if isinstance(adapter.declared_transformations, str):
        raise StageError('declared_transformations is a str: make it a frozenset, such as frozenset({"line_trim"})')
    names = {str(name) for name in adapter.declared_transformations}
    homes = (adapter, sys.modules.get(type(adapter).__module__))
    order = next((found for home in homes if (found := getattr(home, "DECLARED_TRANSFORMATION_ORDER", None))), ())
    in_order = tuple(str(name) for name in order if name in names)
    return (in_order, True) if set(in_order) == names else (tuple(sorted(names)), False)


def _warnings(adapter: Any, source: SourceParts, announced: list[str], labels: set[str]) -> Iterator[Problem]:
    if _REFUSED in adapter.capabilities:
        message = f"`mempalace mine --source` refuses an adapter with the capability {_REFUSED}: drop it to be mined so"
        yield Problem("refused_capability", "warning", message)
    if source.uri:
        yield Problem("needs_uri", "note", "`mempalace mine --source` gives an adapter a local_path only, never a uri")
    files = labels | {label.partition("#")[0] for label in labels}
    if labels and (bare := [item for item in dict.fromkeys(announced) if item not in files]):
        yield Problem("no_drawer", "warning", f"announced, but gave no drawer: {some_of(bare)}")


def _run(adapter: Any, source: SourceParts, folder: str, also_declared: tuple[str, ...]) -> AdapterRun:
    from mempalace.sources import SourceRef  # optional

    declared, ordered = _declaration(adapter)
    with scratch_palace(folder, adapter) as palace:
        ingestion = _Ingestion(adapter, palace)
        is_whole = ingestion.run(SourceRef(*source))
        ingestion.check_store()
    found = list(ingestion.drawers())
    drawers = [drawer for drawer, is_exempt in found if not is_exempt]
    exempt = [*(drawer.source_file for drawer, is_exempt in found if is_exempt), *ingestion.assets]
    labels = {drawer.source_file for drawer in drawers}
    hook = getattr(adapter, HOOK, lambda _: None)
    supplied = {label: data for label in labels if (data := hook(label)) is not None}
    if not all(isinstance(data, bytes) for data in supplied.values()):
        raise StageError(f"the adapter's {HOOK} must return bytes, or None to use the file's")
    flat = [name.replace(".", "_") for name in (*declared, *also_declared)]
    wanted = dict.fromkeys([*flat, *(f"{adapter.name}_{name}".replace("-", "_") for name in flat)])
    references = [name for name in wanted if reference(type(adapter), name)]
    problems = [*ingestion.problems, *_warnings(adapter, source, ingestion.announced, labels.union(exempt))]
    return AdapterRun(
        str(adapter.name), declared, ordered, drawers, exempt, problems, supplied, references, not is_whole
    )


def run_adapter(adapter: Any, source: SourceParts, folder: str, also_declared: tuple[str, ...] = ()) -> AdapterRun:
    """`adapter` is a spec, a class or an instance. `folder` is an empty one, for the palace."""
    adapter = adapter_class(adapter) if isinstance(adapter, str) else adapter
    with their_fault("the adapter"):
        instance = adapter() if isinstance(adapter, type) else adapter
        try:
            return _run(instance, source, folder, also_declared)
        finally:
            if instance is not adapter:
                instance.close()
