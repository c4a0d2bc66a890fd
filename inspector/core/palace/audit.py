"""Checking a palace's drawers against the files that they were mined from."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple

from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.finding import Finding
from inspector.core.mining.settings import MineOptions
from inspector.core.palace.filings import REGISTRY, filings_of
from inspector.core.palace.store import Palace
from inspector.core.palace.stored_source import DECLARATIONS, REFILING, StoredSource
from inspector.core.review.entry import Entry
from inspector.core.review.listing import ListedFile, PathFilter, list_files
from inspector.core.runs.pipeline import Pipeline
from inspector.core.runs.request import Request
from inspector.core.runs.run import Place
from inspector.core.secrets import secrets_in
from inspector.core.sources.opening import open_as_mined
from inspector.core.system.errors import InspectorError
from inspector.core.system.pool import stream
from inspector.core.system.progress import report_progress
from inspector.core.trace.trace import Trace
from inspector.core.transforms.catalogue import SPELLCHECK, Catalogue
from inspector.core.verify.chunks import fit
from inspector.core.verify.claim import Claim
from inspector.core.verify.verifier import verify

AuditCause = Literal["known_habit", "older_chunker", "left_behind", "edited"]
_ONLY_COPY = "these drawers may be the only copy of its text, so keep them"


@dataclass
class AuditEntry(Entry):
    """What an audit found out about one source. `cause` says why it does not conform, where that is known."""

    stored: StoredSource | None = None
    undeclared: list[str] = field(default_factory=list)
    difference: str = ""  # the commonest one that no transform explains
    cause: AuditCause | None = None

    @classmethod
    def of(cls, stored: StoredSource, *, sanitize: bool = False) -> "AuditEntry":
        filing = stored.filing
        count = 0 if filing.writer == REGISTRY else len(filing.drawers)
        return cls(str(stored.path), mode=filing.writer.mode, drawers=count, sanitized=sanitize, stored=stored)

    @property
    def severity(self) -> str | None:
        own = super().severity
        if self.verdict == "violation" and self.cause != "known_habit":
            return "error"
        return "warning" if self.verdict not in (None, "conforms") and own != "error" else own

    @property
    def _verdict_rank(self) -> float:
        return super()._verdict_rank + (0.5 if self.cause == "known_habit" else 0)

    @property
    def reasons(self) -> list[str]:
        named = [self.cause.replace("_", " ")] if self.cause else []
        named += (f"undeclared {name}" for name in self.undeclared)
        return [*named, *filter(None, [self.difference]), *super().reasons]

    def as_json(self) -> dict[str, Any]:
        assert self.stored
        own = {key: getattr(self, key) for key in ("verdict", "cause", "undeclared", "explanation")}
        return (
            super().as_json() | {"source_file": self.stored.filing.source_file, "wing": self.stored.filing.wing} | own
        )


def _is_mined_as_usual(trace: Trace, stored: StoredSource, texts: tuple[str, ...]) -> bool:
    """Tell whether the stored drawers are what MemPalace's miner makes of the file.

    The palace does not record its chunk sizes, so cuts elsewhere than ours will do if they lose nothing.
    """
    if trace.drawer_contents == list(texts):
        return True
    storing = trace.stage_named("storage").transform
    return trace.output is not None and fit(storing(trace.output), texts, stored.rules) is not None


def _explain_habits(entry: AuditEntry, trace: Trace) -> None:
    habits = []
    if entry.mode == "projects" and trace.stage_named("newline_normalize").changed:
        entry.undeclared = ["newline_normalize"]
        habits.append("its line ends (CRLF or CR) became LF, which the miner does not declare (`newline_normalize`)")
    if trace.stage_named("storage").changed:
        habits.append("NUL became U+FFFD, since chroma cannot store it")
    habits += (finding.message for finding in trace.problems if finding.kind is FindingKind.NOT_MINED)
    entry.verdict, entry.cause = "violation", "known_habit"
    entry.explanation = ["this is a known habit of MemPalace, and mining it again would change nothing", *habits]


def _explain_staleness(entry: AuditEntry, trace: Trace) -> None:
    entry.verdict = "stale"
    if trace.exclusion:
        entry.cause = "left_behind"
        entry.explanation = [
            f"these drawers were left behind: the file would now get none ({trace.exclusion.cause})",
            _ONLY_COPY,
        ]
    else:
        entry.cause = "edited"
        entry.explanation = ["the file was edited after it was mined, so its drawers hold the older text", REFILING]


def _explain_violation(entry: AuditEntry, claim: Claim, stored: StoredSource) -> None:
    result = verify(claim, stored.rules, stored.budget)
    entry.verdict, entry.undeclared = result.verdict, result.undeclared
    entry.explanation = result.explanation(declaration=False)[1:]
    if not result.repair:
        entry.lost += result.items[0].missing
        entry.difference = next(iter(result.items[0].differences), "")
    if result.undeclared == [SPELLCHECK]:
        entry.cause = "known_habit"
        entry.explanation.insert(
            0, "this is a known habit of MemPalace: it autocorrects chats if `autocorrect` is installed"
        )
    elif not result.conforms:
        entry.explanation.append("the file has not changed, so somebody may have corrected a drawer on purpose")


def _note_stored_secrets(entry: AuditEntry, texts: Sequence[str]) -> None:
    """Report the secrets in the drawers in place of those in the file, which may have lost or gained some since."""
    advice = "Revoke or change the secret, so that the stored copy is of no use to anyone."
    in_source = [finding for finding in entry.findings if finding.kind is FindingKind.SECRET]
    entry.findings = [finding for finding in entry.findings if finding.kind is not FindingKind.SECRET]
    if kinds := sorted({secret.kind for text in (*texts, "".join(texts)) for secret in secrets_in(text)}):
        message = f"The palace holds something shaped like a secret: {', '.join(kinds)}"
        placed = (
            in_source[0] if in_source else Finding(FindingKind.SECRET, "warning", "", None, 0, 1, places=(Place(0),))
        )
        entry.findings.insert(0, replace(placed, message=message, own_advice=advice))


def audit_source(stored: StoredSource, sanitize: bool = False) -> AuditEntry:
    """Compare one source's stored drawers with its file, and give the verdict and its cause."""
    entry = AuditEntry.of(stored, sanitize=sanitize)
    if not stored.path.is_file():
        entry.verdict, entry.cannot_check = "missing", "the file is gone, so its drawers cannot be compared with it"
        entry.explanation = [f"the file is gone: {_ONLY_COPY}", "if its folder has only moved, give --remap OLD=NEW"]
        _note_stored_secrets(entry, stored.texts())
        return entry
    trace = stored.trace()
    entry.examine(trace)
    entry.drawers, entry.exclusion = len(stored.filing.drawers), None
    claim = stored.claim(Catalogue(), trace)
    (case,) = claim.cases
    _note_stored_secrets(entry, case.chunks)
    is_as_traced = stored.mode == "convos" and case.source is trace.source
    declared = (
        trace if is_as_traced else Trace(case.source, Pipeline.from_preset(DECLARATIONS[stored.mode], claim.catalogue))
    )
    # A file that was only touched or copied still conforms, whatever its date.
    if declared.output is not None and fit(declared.output, case.chunks, stored.rules):
        entry.verdict, entry.explanation = "conforms", list(claim.notes)
        # It is all there, whatever this machine's chunk sizes would leave out.
        entry.lost -= sum(finding.lost for finding in entry.findings if finding.kind is FindingKind.NOT_MINED)
        entry.findings = [finding for finding in entry.findings if finding.kind is not FindingKind.NOT_MINED]
    elif _is_mined_as_usual(trace, stored, case.chunks):
        _explain_habits(entry, trace)
    elif stored.filing.by_older_chunker and not trace.exclusion:
        entry.verdict = "stale"
    elif stored.has_changed:
        _explain_staleness(entry, trace)
    else:
        _explain_violation(entry, claim, stored)
    if stored.filing.by_older_chunker and not entry.cause:
        entry.cause = "older_chunker"
        entry.explanation.append(
            "MemPalace 3.10 or earlier made these drawers. It dropped short exchanges, and the rest of any reply "
            "after a `---` line"
        )
        entry.explanation.append(REFILING)
    return entry


BUDGET = 3.0


class Audit(NamedTuple):
    """A palace to check, with the user's choice of sources and settings."""

    palace: Palace
    options: MineOptions  # with the defaults filled in
    wing: str | None = None
    selection: PathFilter = PathFilter()
    remaps: Sequence[tuple[str, str]] = ()
    budget: float = BUDGET
    sanitize: bool = False

    def path_of(self, source_file: str) -> Path:
        """Return where a source is today, following any --remap."""
        for old, new in self.remaps:
            if Path(source_file).is_relative_to(old):
                return Path(new, Path(source_file).relative_to(old))
        return Path(source_file)

    def sources(self) -> list[StoredSource]:
        """List the sources that the user chose, whether a miner or something else wrote their drawers."""
        filings = filings_of(self.palace)
        wings = sorted({filing.wing for filing in filings})
        if self.wing is not None and self.wing not in wings:
            raise InspectorError(f"the palace has no wing {self.wing!r}: choose from {', '.join(wings) or 'none'}")
        for old, _ in self.remaps:
            if not any(Path(filing.source_file).is_relative_to(old) for filing in filings):
                raise InspectorError(f"no source was mined under {old}: give --remap the folder's old path")
        with_drawers = {filing.source_file for filing in filings if filing.writer.mode}
        return [
            StoredSource(self.palace, filing, self.path_of(filing.source_file), self.options, self.budget)
            for filing in filings
            if self.wing in (None, filing.wing) and not self.selection.rejects(filing.source_file)
            if filing.writer != REGISTRY or filing.source_file not in with_drawers
        ]

    def entries(self, executor: Executor) -> Iterator[Entry]:
        """Yield an entry for each chosen source as it is ready. Those that no miner wrote are skipped."""
        sources = self.sources()
        for stored in sources:
            if not (writer := stored.filing.writer).mode:
                cannot_check = None if writer == REGISTRY else writer.unchecked  # a registry row has no text to check
                yield replace(AuditEntry.of(stored), skipped=writer.unchecked, cannot_check=cannot_check)
        jobs = deque(self.selection.pick([stored for stored in sources if stored.filing.writer.mode]))
        total = len(jobs)
        for done, (stored, result) in enumerate(
            stream(executor, partial(audit_source, sanitize=self.sanitize), jobs), 1
        ):
            yield Entry.unreadable(stored.filing.source_file, result) if isinstance(result, Exception) else result
            report_progress(done / total, f"{done:,} of {total:,}")

    def _why_unmined(self, listed: ListedFile, request: Request, noted: StoredSource | None) -> str:
        if exclusion := listed.exclusion(request):
            return exclusion.reason
        try:
            source = replace(open_as_mined(Path(listed.path)), eligibility=listed.eligibility)
            trace = noted.trace() if noted else Trace(source, request.pipeline_for(source))
        except InspectorError as error:
            return str(error)
        if trace.exclusion:
            return trace.exclusion.reason
        if noted and not noted.has_changed:
            return (
                "MemPalace has it on record as mined but stored nothing, though a new palace would get drawers from it"
            )
        return "a mine would store it now: it is new or has changed, or the mine stopped before it"

    def unmined(self, folder: Path) -> dict[str, str]:
        """Map each file under `folder` that has no drawer to the reason."""
        everything = self._replace(wing=None, selection=PathFilter()).sources()
        inside = [
            stored
            for stored in everything
            if Path(os.path.realpath(stored.path)).is_relative_to(os.path.realpath(folder))
        ]
        mined = {os.path.realpath(stored.path) for stored in inside if stored.filing.writer.mode}
        noted = {os.path.realpath(stored.path): stored for stored in inside if stored.filing.writer == REGISTRY}
        modes = {stored.mode for stored in inside if stored.filing.writer.mode or stored.filing.writer == REGISTRY}
        options = self.options._replace(mode=modes.pop() if len(modes) == 1 else None, backend=self.palace.backend)
        request = Request(mining=options, mines_anything=True)
        files = (listed for listed in list_files([folder], request, everywhere=True) if not listed.skip)
        return {
            listed.path: self._why_unmined(listed, request, noted.get(real))
            for listed in sorted(files, key=attrgetter("path"))
            if (real := os.path.realpath(listed.path)) not in mined
        }
