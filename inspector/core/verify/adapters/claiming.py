"""From a run of an adapter to the claim that it makes."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from inspector.core.builtin.transform import Transform
from inspector.core.disk.files import stamp
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.plugins.calling import is_file
from inspector.core.plugins.loaded import Code, from_function, inferred_transform
from inspector.core.verify.adapters.ingesting import AdapterRun, SourceParts, run_adapter
from inspector.core.verify.adapters.loading import adapter_class, reference, require_mempalace
from inspector.core.verify.claim import Claim
from inspector.core.verify.origins import Origins
from inspector.core.verify.pairing import pair_with_sources

T = TypeVar("T")


def _call_reference(spec: str, name: str, how: Callable[..., T], data: str | bytes) -> T:
    return how(reference(adapter_class(spec), name), name, data)


def _file_of(spec: str) -> str | None:
    return getattr(sys.modules.get(adapter_class(spec).__module__), "__file__", None)


def _claim(run: AdapterRun, source: SourceParts, item: str | None, own: list[Transform], given: Catalogue) -> Claim:
    catalogue = Catalogue([*own, *given.loaded], run.name)
    claim = Claim(run.declared, run.ordered, [], catalogue, problems=tuple(run.problems), references=tuple(own))
    if run.was_cut_short or (not run.drawers and any(problem.severity == "error" for problem in run.problems)):
        return claim
    path = Path(source.local_path) if source.local_path else None
    paired = pair_with_sources(run.drawers, Origins.of_adapter(path, given, run.supplied), item, run.exempt)
    return claim._replace(cases=paired.cases, notes=paired.notes, problems=(*claim.problems, *paired.problems))


def claim_in_worker(
    spec: str,
    source: SourceParts,
    item: str | None,
    catalogue: Catalogue,
    declared: tuple[str, ...],
    timeout: float | None,
) -> Claim:
    """For an adapter that was named on the command line. `declared` are names that may need its references too."""
    require_mempalace()
    where = spec.rpartition(":")[0] or spec
    found = where if is_file(where) else Code(spec, timeout).call(_file_of)
    file = Path(found).absolute() if found else None
    code = Code(spec, timeout, file and stamp(file))
    with tempfile.TemporaryDirectory() as folder:
        run = code.call(run_adapter, source, folder, declared)
    origin = str(file or spec)
    own = [inferred_transform(name, partial(code.call, _call_reference, name), origin) for name in run.references]
    return _claim(run, source, item, own, catalogue)._replace(files=(file,) if file else ())


def claim_in_process(
    adapter: Any, source: SourceParts, item: str | None, catalogue: Catalogue, declared: tuple[str, ...]
) -> Claim:
    require_mempalace()
    adapter = adapter_class(adapter) if isinstance(adapter, str) else adapter
    with tempfile.TemporaryDirectory() as folder:
        run = run_adapter(adapter, source, folder, declared)
    of_class = adapter if isinstance(adapter, type) else type(adapter)
    own = [from_function(function, name) for name in run.references if (function := reference(of_class, name))]
    return _claim(run, source, item, own, catalogue)
