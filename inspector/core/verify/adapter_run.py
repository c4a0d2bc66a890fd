"""Running an adapter twice, here or in processes of its own, and the claim that it makes."""

import copy
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from inspector.core.mempalace.probes.adapter_code import adapter_class, call_reference, reference
from inspector.core.mempalace.probes.ingestion import (
    AdapterRun,
    SourceParts,
    Written,
    drawers_again,
    run_adapter,
    try_the_palace,
)
from inspector.core.mempalace.probes.release import Release
from inspector.core.mempalace.runner import INSTALL
from inspector.core.phrases import some_of
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.worker import WorkerStopped
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.transforms.transform import Transform
from inspector.core.transforms.user_code import from_function, inferred_transform
from inspector.core.verify.adapter_process import AdapterProcesses
from inspector.core.verify.claim import HOOK, Claim, ClaimedDrawer, Problem
from inspector.core.verify.contract import Promises, SchemaField, broken_promises, unstable_ids
from inspector.core.verify.declaration import starts_from_whole_file
from inspector.core.verify.pairing import Origins, pair_with_sources

T = TypeVar("T")
Again = list[Written] | InspectorError  # the drawers of a second run, or why there are none


def _claimed(drawers: Sequence[Written]) -> list[ClaimedDrawer]:
    return [
        ClaimedDrawer(one.content, one.source_file, one.chunk_index, one.metadata, one.hinted_wing, one.hinted_room)
        for one in drawers
    ]


def _of_contract(run: AdapterRun, again: Again) -> Iterator[Problem]:
    yield from (Problem(code, "error", message) for code, message in run.violations.items())
    schema = None
    if isinstance(run.schema, str):
        yield Problem(
            "no_schema", "warning", f"describe_schema gives no schema ({run.schema}): return an AdapterSchema"
        )
    else:
        schema = {name: SchemaField(*field) for name, field in run.schema.items()}
    drawers = _claimed(run.drawers)
    yield from broken_promises(Promises(run.declared, run.capabilities, run.modes, schema), drawers)
    if run.was_cut_short:
        return
    if isinstance(again, InspectorError):
        yield Problem("no_second_run", "warning", f"its ids are not checked, since on a second run {again}")
    else:
        yield from unstable_ids(drawers, _claimed(again))


def _of_mining(run: AdapterRun, source: SourceParts) -> Iterator[Problem]:
    """Yield the problems that are no violation: what `mempalace mine` cannot run, and items with no drawer."""
    if not run.can_mine:
        cause = f"MemPalace {run.release.version} has no `mine --source`, so it cannot run any adapter"
        yield Problem("cannot_mine", "note", f"{cause}: mining with this one needs a later release")
    for capability in run.refused_capabilities:
        cause = f"`mempalace mine --source` refuses an adapter that has the capability {capability}"
        yield Problem("refused_capability", "warning", f"{cause}: take that out of its `capabilities`")
    if source.uri and run.can_mine:
        yield Problem("needs_uri", "note", "`mempalace mine --source` gives an adapter a local_path only, never a uri")
    labels = {*(drawer.source_file for drawer in run.drawers), *run.assets}
    files = labels | {label.partition("#")[0] for label in labels}
    if labels and (bare := [item for item in dict.fromkeys(run.announced) if item not in files]):
        yield Problem("no_drawer", "warning", f"it announced these items, but they gave no drawer: {some_of(bare)}")


def _where_it_ran(release: Release) -> str:
    """Name a MemPalace. The one beside us needs no path, which would be noise in a page that is passed on."""
    is_beside_us = Path(release.folder) == Path(sysconfig.get_path("purelib"))
    return f"MemPalace {release.version}, installed beside the inspector" if is_beside_us else release.name


def _claim(
    run: AdapterRun,
    again: Again,
    source: SourceParts,
    item: str | None,
    own: list[Transform],
    given: Catalogue,
    declared: tuple[str, ...],
) -> Claim:
    """Turn an adapter's run into a claim, by pairing its drawers with their sources' bytes."""
    drawers = _claimed([drawer for drawer in run.drawers if not drawer.is_exempt])
    exempt = _claimed([drawer for drawer in run.drawers if drawer.is_exempt])
    claim = Claim(
        run.declared,
        run.ordered,
        [],
        Catalogue([*own, *given.loaded], run.name),
        problems=(*_of_contract(run, again), *_of_mining(run, source)),
        references=tuple(own),
        exempt=tuple(exempt),
        ran_in=_where_it_ran(run.release),
    )
    if run.was_cut_short or (not drawers and run.violations):
        return claim
    exempt_labels = [*(drawer.source_file for drawer in exempt), *run.assets]
    path = Path(source.local_path) if source.local_path else None
    origins = Origins.of_adapter(path, given, run.supplied)
    is_whole = partial(starts_from_whole_file, claim._replace(declared=declared or claim.declared))
    paired = pair_with_sources(drawers, origins, item, exempt_labels, run.announced, is_whole)
    problems = (*claim.problems, *paired.problems)
    return claim._replace(cases=paired.cases, notes=paired.notes, problems=problems, whole_files=paired.whole_files)


def _in_scratch(call: Callable[..., T], source: SourceParts, *arguments: object) -> T:
    # Windows does not remove a file that the adapter has left open.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return call(source, folder, *arguments)


def _second_run(call: Callable[..., list[Written]], source: SourceParts) -> Again:
    try:
        return _in_scratch(call, source)
    except InspectorError as error:
        return error


def _run_twice(processes: AdapterProcesses, source: SourceParts, declared: Sequence[str]) -> tuple[AdapterRun, Again]:
    """Make both runs side by side. If only one of them fails, it is tried alone, since they may have shared a lock."""
    first = partial(_in_scratch, partial(processes.first.call, run_adapter), source, HOOK, declared)
    second = partial(_second_run, partial(processes.second.call, drawers_again), source)
    processes.prepare()
    threads = ThreadPoolExecutor(1)
    later = threads.submit(second)
    try:
        try:
            run = first()
        except StageError as error:
            if isinstance(error, WorkerStopped) or isinstance(later.result(), InspectorError):
                raise
            run = first()
        again = later.result()
    finally:
        while wait([later], 0.01).not_done:  # its process may not have started yet
            processes.second.stop()
        threads.shutdown()
    return run, second() if isinstance(again, StageError) and not isinstance(again, WorkerStopped) else again


def claim_in_worker(
    processes: AdapterProcesses,
    source: SourceParts,
    item: str | None,
    catalogue: Catalogue,
    declared: tuple[str, ...],
) -> Claim:
    """Run an adapter in its processes, and return its claim.

    `declared` lists names beyond its own declaration whose reference implementations it may have.
    """
    try:
        run, again = _run_twice(processes, source, declared)
        processes.note_files()
    except InspectorError as error:
        processes.note_failure(error)
        raise
    files = tuple(processes.files)
    origin = str(files[0] if files else processes.first.spec)
    call = partial(processes.first.call, call_reference)
    own = [inferred_transform(name, partial(call, name), origin) for name in run.references]
    return _claim(run, again, source, item, own, catalogue, declared)._replace(files=files)


def _unused_copy(adapter: Any) -> Any:
    """Copy an instance before it runs, as deeply as it allows, since we cannot know how to make another."""
    try:
        return copy.deepcopy(adapter)
    except Exception:
        return copy.copy(adapter)


def claim_in_process(
    adapter: Any, source: SourceParts, item: str | None, catalogue: Catalogue, declared: tuple[str, ...]
) -> Claim:
    """Run an adapter in this process, and return its claim."""
    if not find_spec("mempalace"):
        raise InspectorError(f"running an adapter needs MemPalace beside the inspector: {INSTALL}")
    try_the_palace()
    adapter = adapter_class(adapter) if isinstance(adapter, str) else adapter
    fresh = _unused_copy(adapter)
    run = _in_scratch(partial(run_adapter, adapter), source, HOOK, declared)
    again = _second_run(partial(drawers_again, fresh), source)
    of_class = adapter if isinstance(adapter, type) else type(adapter)
    own = [from_function(function, name) for name in run.references if (function := reference(of_class, name))]
    return _claim(run, again, source, item, own, catalogue, declared)
