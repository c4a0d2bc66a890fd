"""Running a real source adapter as `mempalace mine --source` would, and the claim that it makes."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.files import stamp
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.transforms.transform import Transform
from inspector.core.transforms.user_code import (
    UserModule,
    from_function,
    import_code,
    inferred_transform,
    is_file,
    their_fault,
)
from inspector.core.verify.claim import HOOK, Claim, ClaimedDrawer, Problem, some_of
from inspector.core.verify.contract import Promises, SchemaField, broken_promises, unstable_ids
from inspector.core.verify.pairing import Origins, pair_with_sources
from inspector.core.verify.scratch_palace import REJECTED, Drawers, scratch_palace

_GROUP = "mempalace.sources"


def require_mempalace() -> None:
    if not find_spec("mempalace"):
        raise InspectorError("running an adapter needs mempalace installed beside the inspector: pip install mempalace")


def _registered(name: str) -> Any:
    """Return the adapter class that is registered with MemPalace under a name."""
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
    from mempalace.sources import transforms  # optional

    homes = (*(sys.modules.get(base.__module__) for base in adapter.__mro__), transforms)
    return next((getattr(home, name) for home in homes if callable(getattr(home, name, None))), None)


_REFUSED_CAPABILITY = "supports_incremental"


class SourceParts(NamedTuple):
    """The fields of MemPalace's `SourceRef`, which can be passed around without importing MemPalace."""

    local_path: str | None
    uri: str | None
    options: dict[str, Any]


class AdapterRun(NamedTuple):
    """What one run of an adapter declared and gave, as plain data that can leave the adapter's process."""

    name: str
    declared: tuple[str, ...]
    ordered: bool
    drawers: list[ClaimedDrawer]  # those that must follow from the declaration
    exempt: list[str]  # the labels of the rest
    problems: list[Problem]
    supplied: dict[str, bytes]
    references: list[str]  # by name
    was_cut_short: bool
    exempt_drawers: list[ClaimedDrawer]


class _Ingestion:
    """Runs an adapter's `ingest` against a scratch palace, and records each breach of the adapter's contract."""

    def __init__(self, adapter: Any, palace: Any) -> None:
        self._adapter, self._palace = adapter, palace
        self._drawers: Drawers = palace.drawer_collection
        self.problems: list[Problem] = []
        self.announced: list[str] = []
        self.assets: list[str] = []
        self._hints: dict[object, Any] = {}

    def _violation(self, code: str, message: str) -> None:
        """Record a violation, unless one with this code is recorded already."""
        if all(problem.code != code for problem in self.problems):
            self.problems.append(Problem(code, "error", message))

    def _take(self, result: Any) -> None:
        """Handle one thing that the adapter yields, as the mine would."""
        from mempalace.sources import DrawerRecord, SourceItemMetadata  # optional

        if isinstance(result, SourceItemMetadata):
            self.announced.append(str(result.source_file))
            self._hints[str(result.source_file)] = result.route_hint
        elif isinstance(result, DrawerRecord):
            self._hints[str(result.source_file), str(result.chunk_index)] = result.route_hint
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

    def schema(self) -> dict[str, SchemaField] | None:
        try:
            fields = self._adapter.describe_schema().fields
            return {name: SchemaField(str(field.type), bool(field.required)) for name, field in fields.items()}
        except Exception as error:
            message = f"describe_schema gives no schema ({type(error).__name__}: {error}): return an AdapterSchema"
            self.problems.append(Problem("no_schema", "warning", message))
            return None

    def check_store(self) -> None:
        """Record drawers that the store rejected, that share an id, or that lack a field of the schema."""
        self._drawers.flush()
        for metadata, error in self._drawers.rejected[:1]:
            cause = " ".join(str(error).split())[:200]
            cure = "metadata must be flat, of strings, numbers and booleans, and content must be a str"
            self._violation(
                "rejected_drawer", f"the store rejects {_name_of(metadata)}, which stops the mine ({cause}): {cure}"
            )
        self._check_ids()

    def drawers(self) -> Iterator[tuple[ClaimedDrawer, bool]]:
        """Yield each drawer, and whether it is exempt from the check. One both yielded and written counts once."""
        all_exempt, seen = set(self._adapter.supported_modes) == {"metadata_only"}, set()
        for key, content, metadata in self._drawers.writes:
            if isinstance(content, str) and (key, content) not in seen:
                seen.add((key, content))
                index = metadata.get("chunk_index")
                label = str(metadata.get("source_file", ""))
                hint = self._hints.get((label, str(index))) or self._hints.get(label)
                place = getattr(hint, "wing", None), getattr(hint, "room", None)
                drawer = ClaimedDrawer(str(content), label, index if type(index) is int else 0, metadata, *place)
                yield drawer, all_exempt or metadata.get("ingest_mode") == "metadata_only"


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


def _warnings(adapter: Any, source: SourceParts, announced: list[str], labels: set[str]) -> Iterator[Problem]:
    """Yield the problems that are no violation: what `mempalace mine` cannot run, and items with no drawer."""
    if _REFUSED_CAPABILITY in adapter.capabilities:
        cause = f"`mempalace mine --source` refuses an adapter that has the capability {_REFUSED_CAPABILITY}"
        yield Problem("refused_capability", "warning", f"{cause}: take that out of its `capabilities`")
    if source.uri:
        yield Problem("needs_uri", "note", "`mempalace mine --source` gives an adapter a local_path only, never a uri")
    files = labels | {label.partition("#")[0] for label in labels}
    if labels and (bare := [item for item in dict.fromkeys(announced) if item not in files]):
        yield Problem("no_drawer", "warning", f"it announced these items, but they gave no drawer: {some_of(bare)}")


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
    promises = Promises(declared, list(adapter.capabilities), list(adapter.supported_modes), ingestion.schema())
    ingestion.problems += broken_promises(promises, [drawer for drawer, _ in found])
    problems = [*ingestion.problems, *_warnings(adapter, source, ingestion.announced, labels.union(exempt))]
    return AdapterRun(
        str(adapter.name),
        declared,
        ordered,
        drawers,
        exempt,
        problems,
        supplied,
        references,
        not is_whole,
        [drawer for drawer, is_exempt in found if is_exempt],
    )


def run_adapter(adapter: Any, source: SourceParts, folder: str, also_declared: tuple[str, ...] = ()) -> AdapterRun:
    """Run an adapter, given as a spec, a class or an instance. `folder` is an empty one, for the scratch palace."""
    adapter = adapter_class(adapter) if isinstance(adapter, str) else adapter
    with their_fault("the adapter"):
        instance = adapter() if isinstance(adapter, type) else adapter
        try:
            return _run(instance, source, folder, also_declared)
        finally:
            if instance is not adapter:
                instance.close()


T = TypeVar("T")


def _call_reference(spec: str, name: str, how: Callable[..., T], data: str | bytes) -> T:
    return how(reference(adapter_class(spec), name), name, data)


def _file_of(spec: str) -> str | None:
    return getattr(sys.modules.get(adapter_class(spec).__module__), "__file__", None)


def _claim(run: AdapterRun, source: SourceParts, item: str | None, own: list[Transform], given: Catalogue) -> Claim:
    """Turn an adapter's run into a claim, by pairing its drawers with their sources' bytes."""
    catalogue = Catalogue([*own, *given.loaded], run.name)
    claim = Claim(
        run.declared,
        run.ordered,
        [],
        catalogue,
        problems=tuple(run.problems),
        references=tuple(own),
        exempt=tuple(run.exempt_drawers),
    )
    if run.was_cut_short or (not run.drawers and any(problem.severity == "error" for problem in run.problems)):
        return claim
    path = Path(source.local_path) if source.local_path else None
    paired = pair_with_sources(run.drawers, Origins.of_adapter(path, given, run.supplied), item, run.exempt)
    problems = (*claim.problems, *paired.problems)
    return claim._replace(cases=paired.cases, notes=paired.notes, problems=problems, whole_files=paired.whole_files)


def claim_in_worker(
    spec: str,
    source: SourceParts,
    item: str | None,
    catalogue: Catalogue,
    declared: tuple[str, ...],
    timeout: float | None,
) -> Claim:
    """Run an adapter in a process of its own, and return its claim.

    `declared` lists names beyond its own declaration whose reference implementations it may have.
    """
    require_mempalace()
    where = spec.rpartition(":")[0] or spec
    found = where if is_file(where) else UserModule(spec, timeout).call(_file_of)
    file = Path(found).absolute() if found else None
    code = UserModule(spec, timeout, file and stamp(file))
    with tempfile.TemporaryDirectory() as folder:
        run = code.call(run_adapter, source, folder, declared)
    with tempfile.TemporaryDirectory() as folder:
        run.problems.extend(unstable_ids(run.drawers, code.call(run_adapter, source, folder, declared).drawers))
    origin = str(file or spec)
    own = [inferred_transform(name, partial(code.call, _call_reference, name), origin) for name in run.references]
    return _claim(run, source, item, own, catalogue)._replace(files=(file,) if file else ())


def claim_in_process(
    adapter: Any, source: SourceParts, item: str | None, catalogue: Catalogue, declared: tuple[str, ...]
) -> Claim:
    """Run an adapter in this process, and return its claim."""
    require_mempalace()
    adapter = adapter_class(adapter) if isinstance(adapter, str) else adapter
    with tempfile.TemporaryDirectory() as folder:
        run = run_adapter(adapter, source, folder, declared)
    of_class = adapter if isinstance(adapter, type) else type(adapter)
    own = [from_function(function, name) for name in run.references if (function := reference(of_class, name))]
    return _claim(run, source, item, own, catalogue)
