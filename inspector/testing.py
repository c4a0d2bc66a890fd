"""The conformance check, for an adapter's own test suite."""

import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.plugins.loaded import from_function
from inspector.core.verify import verification
from inspector.core.verify.adapter import claim_in_process
from inspector.core.verify.chunks import Rules
from inspector.core.verify.verification import DEFAULT_BUDGET
from inspector.html.display import verification_html

__all__ = ["Verification", "assert_conforms", "verify"]


class Verification(verification.Verification):
    """The verdict on an adapter. It shows itself in a notebook."""

    def _repr_html_(self) -> str:
        return verification_html(self)


def verify(
    adapter: Any,
    source: bytes | str | os.PathLike[str],
    *,
    item: str | None = None,
    strict: bool = False,
    references: Mapping[str, Callable[[Any], str]] | None = None,
    budget: float = DEFAULT_BUDGET,
) -> Verification:
    """Run an adapter (a class, an instance or a spec) on a source, in this process, and judge its declaration.

    Bytes are written to a temporary `source.txt`. `references` supplies reference implementations by name.
    """
    catalogue = Catalogue(
        from_function(function, name.replace(".", "_")) for name, function in (references or {}).items()
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "source.txt") if isinstance(source, bytes) else Path(source)
        if isinstance(source, bytes):
            path.write_bytes(source)
        claim = claim_in_process(adapter, path, item, catalogue)
        return Verification(**vars(verification.verify(claim, Rules(strict), budget)))


def assert_conforms(adapter: Any, source: bytes | str | os.PathLike[str], **options: Any) -> Verification:
    """Like `verify`, but raises AssertionError with the explanation unless the adapter conforms."""
    __tracebackhide__ = True
    result = verify(adapter, source, **options)
    if not result.conforms:
        raise AssertionError(str(result))
    return result
