"""What the user put up for verification: a file of output with a declaration, or a live adapter."""

from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from inspector.core.errors import StageError
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.plugins.calling import is_file
from inspector.core.sources.opening import open_bytes, open_path
from inspector.core.sources.source import Source
from inspector.core.verify.adapter import LiveAdapter
from inspector.core.verify.chunks import Rules
from inspector.core.verify.claim import Claim, read_output
from inspector.core.verify.pairing import pair_with_sources
from inspector.core.verify.verification import DEFAULT_BUDGET, Verification, crashed, verify


class Subject(NamedTuple):
    path: Path
    item: str | None = None
    adapter: str | None = None
    output: Path | None = None
    declared: tuple[str, ...] | None = None  # replaces an adapter's own declaration
    ordered: bool = True
    rules: Rules = Rules()
    budget: float = DEFAULT_BUDGET
    timeout: float | None = None
    piped: Source | None = None  # stands in for the file at `path`

    @property
    def files(self) -> tuple[Path, ...]:
        """Those to watch, as far as they are known before the adapter has run."""
        where = (self.adapter or "").rpartition(":")[0] or self.adapter
        return (self.output,) if self.output else (Path(where).absolute(),) if where and is_file(where) else ()

    def claim(self, catalogue: Catalogue) -> Claim:
        """Raises StageError if the adapter crashes or hangs."""
        if self.adapter:
            claim = LiveAdapter(self.adapter, self.timeout).claim(self.path, self.item, catalogue)
            return claim if self.declared is None else claim._replace(declared=self.declared, ordered=self.ordered)
        assert self.output
        opener = partial(open_path, self.path) if self.piped is None else partial(open_bytes, self.piped)
        cases, notes = pair_with_sources(read_output(self.output), self.path, opener, self.item)
        return Claim(self.declared or (), self.ordered, cases, catalogue, notes, (self.output,))


class Checkable(Protocol):
    """Anything that can make a claim: a `Subject`, or a source stored in a palace."""

    @property
    def rules(self) -> Rules: ...
    @property
    def budget(self) -> float: ...
    @property
    def files(self) -> tuple[Path, ...]: ...
    def claim(self, catalogue: Catalogue) -> Claim: ...


class Checked(NamedTuple):
    claim: Claim | None  # None if the adapter crashed or hung
    verification: Verification


def check(subject: Checkable, catalogue: Catalogue) -> Checked:
    try:
        claim = subject.claim(catalogue)
    except StageError as error:
        return Checked(None, crashed(error))
    return Checked(claim, verify(claim, subject.rules, subject.budget))
