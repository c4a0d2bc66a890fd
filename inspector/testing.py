"""The conformance check, for an adapter's own test suite."""

import os
import tempfile
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspector.core.mempalace.runner import Runner
from inspector.core.runs.request import item_id, load_catalogue, split_names
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.transforms.user_code import from_function
from inspector.core.verify import verifier
from inspector.core.verify.adapter_process import file_of
from inspector.core.verify.adapter_run import claim_in_process
from inspector.core.verify.chunks import Rules
from inspector.core.verify.subject import Subject
from inspector.core.verify.verification import Verification, crashed
from inspector.core.verify.verifier import DEFAULT_BUDGET, add_findings

if TYPE_CHECKING:
    from mempalace.sources import SourceRef

__all__ = ["Verification", "assert_conforms", "verify"]


def _subject(source: Any, folder: str) -> Subject:
    """Describe a source for verification. Bytes are first written to a file in `folder`."""
    if isinstance(source, bytes):
        Path(folder, "source.txt").write_bytes(source)
        return Subject(Path(folder, "source.txt"))
    if isinstance(source, str | os.PathLike):
        return Subject(Path(source))
    if not all(hasattr(source, name) for name in ("local_path", "uri", "options")):
        raise InspectorError(f"a source is a path, bytes or a SourceRef, not {type(source).__name__}")
    path = Path(source.local_path) if source.local_path else None
    return Subject(path, uri=source.uri, options=tuple(source.options.items()))


def _lies_elsewhere(spec: str) -> bool:
    """Tell whether a spec names a file in a checkout other than the MemPalace that this process imports."""
    checkout, here = Runner.of(None, file_of(spec)).checkout, find_spec("mempalace")
    return checkout is not None and not (here and here.origin and Path(here.origin).parents[1].samefile(checkout))


def verify(
    adapter: Any,
    source: "bytes | str | os.PathLike[str] | SourceRef",
    *,
    item: str | int | None = None,
    strict: bool = False,
    references: Mapping[str, Callable[..., Any]] | None = None,
    budget: float = DEFAULT_BUDGET,
    transforms: str | Collection[str] | None = None,
    load: str | Sequence[str] = (),
    mempalace: str | os.PathLike[str] | None = None,
) -> Verification:
    """Run an adapter (a class, an instance or a spec) on a source, and judge it.

    It runs in this process, unless it is a spec that lies in another checkout of MemPalace, or `mempalace` names a
    checkout or a Python as --with does.

    Bytes are written to a temporary `source.txt`. `references` supplies reference implementations by name, as `load`
    does by file. `transforms` replaces the adapter's declaration, and has no order if it is a set.
    """
    if mempalace is not None and not isinstance(adapter, str):
        raise InspectorError("a class or an instance runs only in this process: with `mempalace`, give file.py:Class")
    given = (from_function(function, name.replace(".", "_")) for name, function in (references or {}).items())
    catalogue = Catalogue([*load_catalogue(load).loaded, *given])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        subject = _subject(source, folder)
        if transforms is not None:
            names = split_names(transforms) if isinstance(transforms, str) else transforms
            subject = subject._replace(declared=tuple(names), ordered=not isinstance(names, set | frozenset))
        try:
            if isinstance(adapter, str) and (mempalace is not None or _lies_elsewhere(adapter)):
                named = None if mempalace is None else os.fspath(mempalace)
                claim = subject._replace(adapter=adapter, item=item_id(item), mempalace=named).claim(catalogue)
            else:
                parts, declared = subject.source_parts, subject.declared or ()
                claim = subject.with_declaration(claim_in_process(adapter, parts, item_id(item), catalogue, declared))
        except StageError as error:
            return crashed(error, subject.path)
        return add_findings(verifier.verify(claim, Rules(strict), budget), claim)


def assert_conforms(adapter: Any, source: "bytes | str | os.PathLike[str] | SourceRef", **options: Any) -> Verification:
    """Run `verify`, and raise AssertionError with its explanation unless the adapter conforms."""
    __tracebackhide__ = True
    result = verify(adapter, source, **options)
    if not result.conforms:
        raise AssertionError(str(result))
    for problem in result.problems:
        if problem.code == "no_source_bytes":  # or a test would pass that checks far less than it seems to
            warnings.warn(problem.message, stacklevel=2)
    return result
