"""What the user put up for verification: a file of output with a declaration, or a live adapter."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from inspector.core.mempalace.probes.ingestion import SourceParts
from inspector.core.sources.opening import open_bytes, open_path
from inspector.core.sources.source import Source
from inspector.core.system.errors import StageError
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.verify.adapter_process import file_of, possible_files, processes_for
from inspector.core.verify.adapter_run import claim_in_worker
from inspector.core.verify.chunks import Rules
from inspector.core.verify.claim import Claim, read_output
from inspector.core.verify.declaration import settled
from inspector.core.verify.pairing import Origins, pair_with_sources
from inspector.core.verify.verification import Verification, crashed
from inspector.core.verify.verifier import DEFAULT_BUDGET, add_findings, verify


class Subject(NamedTuple):
    """A source, the adapter or the file of output to check against it, and the options for that check."""

    path: Path | None
    item: str | None = None
    adapter: str | None = None
    output: Path | None = None
    declared: tuple[str, ...] | None = None  # replaces an adapter's own declaration
    ordered: bool = True
    rules: Rules = Rules()
    budget: float = DEFAULT_BUDGET
    timeout: float | None = None
    piped: Source | None = None  # stands in for the file at `path`
    uri: str | None = None
    options: tuple[tuple[str, Any], ...] = ()
    mempalace: str | None = None  # the Python or the checkout to run the adapter in, as --with names it
    scratch: str | None = None  # a folder for its scratch homes, which a worker that is killed could not remove

    @property
    def files(self) -> tuple[Path, ...]:
        """The files to watch for changes, as far as they are known before the adapter has run."""
        code = file_of(self.adapter) if self.adapter else None
        return (self.output,) if self.output else tuple(filter(None, [code, self.path]))

    def possible_files(self) -> list[Path]:
        """List the files whose saving might mend an adapter that fails before it makes a claim."""
        return possible_files(self.adapter, self.mempalace) if self.adapter else []

    @property
    def source_parts(self) -> SourceParts:
        return SourceParts(str(self.path.absolute()) if self.path else None, self.uri, dict(self.options))

    def with_declaration(self, claim: Claim) -> Claim:
        """Put the user's declaration, if any, in place of the claim's own, and settle what its names stand for."""
        return settled(claim if self.declared is None else claim._replace(declared=self.declared, ordered=self.ordered))

    def claim(self, catalogue: Catalogue) -> Claim:
        """Run the adapter or read its output, and return the claim. Raise StageError if it crashes or hangs."""
        if self.adapter:
            processes = processes_for(self.adapter, self.mempalace, self.timeout, self.scratch)
            claim = claim_in_worker(processes, self.source_parts, self.item, catalogue, self.declared or ())
            return self.with_declaration(claim)
        assert self.output and self.path
        opener = partial(open_path, self.path) if self.piped is None else partial(open_bytes, self.piped)
        paired = pair_with_sources(read_output(self.output), Origins(self.path, opener), self.item)
        claim = Claim((), self.ordered, paired.cases, catalogue, paired.notes, (self.output,), paired.problems)
        return self.with_declaration(claim)


class Checkable(Protocol):
    """Anything that can make a claim: a `Subject`, or a source stored in a palace."""

    @property
    def rules(self) -> Rules: ...
    @property
    def budget(self) -> float: ...
    @property
    def files(self) -> tuple[Path, ...]: ...
    @property
    def path(self) -> Path | None: ...

    def claim(self, catalogue: Catalogue) -> Claim: ...


class CheckResult(NamedTuple):
    """A claim, with the verdict on it."""

    claim: Claim | None  # None if the adapter crashed or hung
    verification: Verification


def check(subject: Checkable, catalogue: Catalogue) -> CheckResult:
    """Make the subject's claim and judge it, with the findings of its sources. A crash is a violation."""
    try:
        claim = subject.claim(catalogue)
    except StageError as error:
        return CheckResult(None, crashed(error, subject.path))
    return CheckResult(claim, add_findings(verify(claim, subject.rules, subject.budget), claim))
