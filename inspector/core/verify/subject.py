"""What the user put up for verification: a file of output with a declaration, or a live adapter."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from inspector.core.catalogue import Catalogue
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Container, Source
from inspector.core.usercode import is_file
from inspector.core.verify.adapter import LiveAdapter
from inspector.core.verify.chunks import Rules
from inspector.core.verify.claim import Claim, pair_with_sources, read_output
from inspector.core.verify.verification import DEFAULT_BUDGET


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

    @property
    def files(self) -> tuple[Path, ...]:
        """Those to watch, as far as they are known before the adapter has run."""
        where = (self.adapter or "").rpartition(":")[0] or self.adapter
        return (self.output,) if self.output else (Path(where).absolute(),) if where and is_file(where) else ()

    def claim(self, catalogue: Catalogue, opener: Callable[[], Source | Container] | None = None) -> Claim:
        """Raises StageError if the adapter crashes or hangs."""
        if self.adapter:
            claim = LiveAdapter(self.adapter, self.timeout).claim(self.path, self.item, catalogue)
            return claim if self.declared is None else claim._replace(declared=self.declared, ordered=self.ordered)
        assert self.output
        cases = pair_with_sources(
            read_output(self.output), self.path, opener or (lambda: open_path(self.path)), self.item
        )
        return Claim(self.declared or (), self.ordered, cases, catalogue, (self.output,))
