"""Checking a palace's drawers against the files that they were mined from."""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple

from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.finding import Finding, with_not_embedded
from inspector.core.findings.not_embedded import not_embedded
from inspector.core.mempalace.recorded import recorded_model
from inspector.core.mining.embedder import Embedder, UnknownEmbedder, find_embedder
from inspector.core.mining.embedding import embedding_of, stored_stretches
from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.palace.drift import Drift, drift_of
from inspector.core.palace.duplicates import copies_among, other_ways_in
from inspector.core.palace.filings import REGISTRY, Filing, StoredDrawer, filings_of
from inspector.core.palace.mined_folders import NewFile, new_files, roots_of
from inspector.core.palace.rescued_speech import without_rescued_speech
from inspector.core.palace.store import Palace
from inspector.core.palace.stored_source import DECLARATIONS, StoredSource
from inspector.core.phrases import some_of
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

AuditCause = Literal[
    "known_habit",
    "older_chunker",
    "left_behind",
    "edited",
    "incomplete",
    "corrected",
    "behind",
    "ignored",
    "stored_twice",
    "moved",
    "queued",
]
_NO_PROBLEM = ("corrected", "behind", "ignored", "moved", "queued")  # things that happen in any palace that is used
_ONLY_COPY = "these drawers may be the only copy of its text, so keep them"


@dataclass
class AuditEntry(Entry):
    """What an audit found out about one source.

    `states` is all that was observed of it. `refiling_is_safe` is true only if filing it again, in
    its own mode and wing, would erase no correction, undo no move, bring back nothing that may have been deleted on
    purpose, and destroy no text that exists nowhere else.
    """

    stored: StoredSource | None = None
    undeclared: list[str] = field(default_factory=list)
    difference: str = ""  # the commonest one that no transform explains
    cause: AuditCause | None = None  # why it has its verdict; for one that conforms, its gravest state
    states: list[AuditCause] = field(default_factory=list)
    refiling_is_safe: bool = False

    @classmethod
    def of(cls, stored: StoredSource, *, sanitize: bool = False) -> "AuditEntry":
        filing = stored.filing
        count = 0 if filing.is_placeholder else len(filing.drawers)
        entry = cls(str(stored.path), mode=filing.writer.mode, drawers=count, sanitized=sanitize, stored=stored)
        entry.wing, entry.room = filing.wing, filing.room
        return entry

    def observe(self, state: AuditCause, *explanation: str) -> None:
        """Record a state of the source. It does not become the cause of a violation, or of a file's being gone."""
        self.states.append(state)
        self.explanation += explanation
        is_graver = self.cause in _NO_PROBLEM and state not in _NO_PROBLEM
        if self.verdict in ("conforms", "stale") and (not self.cause or (is_graver and self.verdict == "conforms")):
            self.cause = state

    @property
    def severity(self) -> str | None:
        own = super().severity
        if self.verdict == "violation" and self.cause != "known_habit":
            return "error"
        if own in ("error", "warning") or not self.verdict:
            return own
        if self.verdict in ("violation", "missing") or any(state not in _NO_PROBLEM for state in self.states):
            return "warning"
        return "note" if self.states else own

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
        own = {key: getattr(self, key) for key in ("verdict", "cause", "states", "undeclared", "explanation")}
        return super().as_json() | {"source_file": self.stored.filing.source_file} | own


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
    entry.observe(
        "known_habit", "this is a known habit of MemPalace, and mining it again would change nothing", *habits
    )


def _explain_staleness(entry: AuditEntry, trace: Trace, stored: StoredSource, drift: Drift) -> None:
    """Say how the file differs from its drawers, now that it has changed."""
    if trace.exclusion:
        left = f"these drawers were left behind: the file would now get none ({trace.exclusion.cause})"
        entry.observe("left_behind", left, _ONLY_COPY)
    elif drift.unexplained:
        entry.observe("edited", "the file was edited after it was mined, so its drawers hold the older text")
    elif stored.mode == "convos" and trace.source.is_chat and drift.is_the_start:
        entry.observe("behind", "the chat has gone on since it was mined, as is normal for a live session")
    elif not entry.states or drift.has_grown:
        entry.observe("edited", "the file has gained text since it was mined, and still has what was mined of it")


def _note_corrections(entry: AuditEntry, drift: Drift) -> None:
    if drift.corrected:
        entry.observe("corrected", f"corrected by hand after it was mined: {_ids(drift.corrected)}")


def _explain_difference(entry: AuditEntry, trace: Trace, stored: StoredSource, claim: Claim, drift: Drift) -> None:
    """Give the verdict on drawers that are not what a mine makes of the file today, and what was seen to cause that."""
    filing, entry.verdict = stored.filing, "stale"
    if filing.is_incomplete:
        entry.observe("incomplete", _absence(filing))
    _note_corrections(entry, drift)
    if filing.by_older_chunker and not trace.exclusion:
        return
    if stored.has_changed:
        _explain_staleness(entry, trace, stored, drift)
    elif drift.is_the_start and not entry.states and trace.source.is_chat and stored.mode == "convos":
        entry.observe(
            "behind",
            "the drawers lack the end of the chat, but MemPalace has its present date on record",
            "so no mine stores the rest until the file changes again",
        )
    elif drift.unexplained or not entry.states:
        entry.cause = None
        _explain_violation(entry, claim, stored)


def _explain_violation(entry: AuditEntry, claim: Claim, stored: StoredSource) -> None:
    result = verify(claim, stored.rules, stored.budget)
    entry.verdict, entry.undeclared = result.verdict, result.undeclared
    entry.explanation += result.explanation(declaration=False)[1:]
    if not result.repair:
        entry.lost += result.items[0].missing
        entry.difference = next(iter(result.items[0].differences), "")
    if result.undeclared == [SPELLCHECK]:
        entry.cause = "known_habit"
        entry.states.insert(0, "known_habit")
        entry.explanation.insert(
            0, "this is a known habit of MemPalace: it autocorrects chats if `autocorrect` is installed"
        )
    elif not result.conforms:
        entry.explanation.append("the file has its old date, and the palace has no record that explains the difference")


def _ids(drawers: Sequence[StoredDrawer]) -> str:
    return some_of([drawer.whole_id for drawer in drawers], 1)


def _absence(filing: Filing) -> str:
    total = filing.absent + len({drawer.whole_id for drawer in filing.drawers})
    return (
        f"it lacks {filing.absent:,} of its {total:,} drawers: a mine was interrupted, or they were deleted; "
        "we cannot tell which"
    )


def _note_rows(entry: AuditEntry, stored: StoredSource) -> None:
    """Record the states that the rows show by themselves, unless the comparison with the file has done so."""
    filing = stored.filing
    for other in other_ways_in(stored):
        entry.observe("stored_twice", f"it is stored twice: {other.writer.name} also made drawers of it")
    if filing.is_incomplete and "incomplete" not in entry.states:
        entry.observe("incomplete", _absence(filing))
    if filing.is_corrected and entry.verdict in (None, "missing"):
        updated = [drawer for drawer in filing.drawers if drawer.is_modified and not drawer.is_moved]
        entry.observe("corrected", f"updated by hand after it was filed: {_ids(updated)}")
    if moved := Counter(f"{drawer.wing}/{drawer.room}" for drawer in filing.drawers if drawer.is_moved):
        places = ", ".join(f"{count:,} to {place}" for place, count in moved.most_common())
        entry.observe("moved", f"it was mined into the wing {filing.wing}, and drawers were moved since: {places}")
    if filing.queued:
        entry.observe("queued", f"the last write to {filing.queued:,} of its drawers is still in the palace's queue")


def _refiling_harms(stored: StoredSource, drift: Drift | None) -> list[str]:
    """List what filing the source again would do that cannot be undone. `drift` is None if nothing differs."""
    filing = stored.filing
    harms = {
        "text that the file has lost is gone for good": drift and drift.only_in_palace,
        "corrections to them are erased": drift and (drift.corrected or drift.may_be_corrected),
        "moved drawers go back": filing.is_moved,
        "any that were deleted on purpose come back": filing.is_incomplete or (drift and filing.chunk_total is None),
    }
    erased = (f"drawers stored by {other.writer.name} for this file are deleted" for other in stored.erased_with_it)
    return [*(harm for harm, applies in harms.items() if applies), *erased]


def _judge_refiling(entry: AuditEntry, stored: StoredSource, drift: Drift | None) -> None:
    harms = _refiling_harms(stored, drift)
    entry.refiling_is_safe = not harms and not stored.is_remapped and not {"left_behind", "ignored"} & {*entry.states}
    if harms and "ignored" not in entry.states and stored.would_be_refiled:
        entry.explanation.append(f"beware: the next mine replaces these drawers, so {'; '.join(harms)}")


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


def _note_unseen_words(entry: AuditEntry, stored: StoredSource, texts: Sequence[str], trace: Trace | None) -> None:
    """Judge what the embedder reads by the stored drawers, where today's mine of the file would make others."""
    if not isinstance(embedder := stored.embedder, Embedder) or (trace and trace.drawer_contents == list(texts)):
        return
    entry.findings = [finding for finding in entry.findings if finding.kind is not FindingKind.NOT_EMBEDDED]
    embedding = embedding_of(embedder, stored_stretches(texts, may_overlap=stored.mode == "projects"), len(texts))
    if embedding.is_large_share:
        entry.findings = with_not_embedded(entry.findings, not_embedded(embedder, embedding, Place(0), 1))


def audit_source(stored: StoredSource, sanitize: bool = False) -> AuditEntry:
    """Compare one source's stored drawers with its file, and give the verdict and its cause."""
    entry = AuditEntry.of(stored, sanitize=sanitize)
    if not stored.path.is_file():
        entry.verdict, entry.cannot_check = "missing", "the file is gone, so its drawers cannot be compared with it"
        entry.explanation = [f"the file is gone: {_ONLY_COPY}", "if its folder has only moved, give --remap OLD=NEW"]
        texts = stored.texts()
        _note_stored_secrets(entry, texts)
        _note_unseen_words(entry, stored, texts, None)
        _note_rows(entry, stored)
        return entry
    trace = stored.trace()
    entry.examine(trace)
    entry.drawers, entry.exclusion = len(stored.filing.drawers), None
    entry.wing, entry.room = stored.filing.wing, stored.filing.room
    entry.lost -= sum(finding.lost for finding in entry.findings)
    entry.findings = without_rescued_speech(entry.findings, stored, trace)
    entry.lost += sum(finding.lost for finding in entry.findings)
    claim = stored.claim(Catalogue(), trace)
    (case,) = claim.cases
    _note_stored_secrets(entry, case.chunks)
    _note_unseen_words(entry, stored, case.chunks, trace)
    is_as_traced = stored.mode == "convos" and case.source is trace.source
    declared = (
        trace if is_as_traced else Trace(case.source, Pipeline.from_preset(DECLARATIONS[stored.mode], claim.catalogue))
    )
    drift = None
    # A file that was only touched or copied still conforms, whatever its date.
    if declared.output is not None and fit(declared.output, case.chunks, stored.rules):
        entry.verdict, entry.explanation = "conforms", list(claim.notes)
        # It is all there, whatever this machine's chunk sizes would leave out.
        entry.lost -= sum(finding.lost for finding in entry.findings if finding.kind is FindingKind.NOT_MINED)
        entry.findings = [finding for finding in entry.findings if finding.kind is not FindingKind.NOT_MINED]
    elif _is_mined_as_usual(trace, stored, case.chunks):
        _explain_habits(entry, trace)
    else:
        drift = drift_of(stored, trace)
        _explain_difference(entry, trace, stored, claim, drift)
    if not drift and stored.filing.is_corrected and (slight := drift_of(stored, trace)).corrected:
        drift = slight  # such as of whitespace, or of words that the next drawer also has
        _note_corrections(entry, drift)
    if stored.filing.by_older_chunker and entry.verdict == "conforms":  # it happened to drop nothing of this chat
        entry.cause = entry.cause or "older_chunker"
    elif stored.filing.by_older_chunker and entry.cause not in ("known_habit", "left_behind"):
        entry.observe(
            "older_chunker",
            "MemPalace 3.10 or earlier made these drawers. It dropped short exchanges, and the rest of any reply "
            "after a `---` line",
        )
    if rule := stored.passed_over:
        entry.observe(
            "ignored", f"a mine of {stored.root} now passes it over, but its drawers stay: {rule.without_cure}"
        )
    _note_rows(entry, stored)
    _judge_refiling(entry, stored, drift)
    return entry


def _unchecked_entry(stored: StoredSource) -> AuditEntry:
    """Make the entry of drawers that neither of the two miners wrote, or of a row that only says there are none."""
    entry, filing = AuditEntry.of(stored), stored.filing
    _note_rows(entry, stored)
    entry.skipped = "; ".join([filing.writer.unchecked, *entry.explanation])
    entry.cannot_check = None if filing.writer == REGISTRY else filing.writer.unchecked  # it has no text to check
    entry.refiling_is_safe = filing.is_placeholder and not stored.is_remapped and not stored.erased_with_it
    return entry


def _was_stored(filing: Filing) -> bool:
    """Tell whether a filing holds text that was read from its file. A drawer added by hand only cites the file."""
    return filing.writer.reads_files and not filing.is_placeholder


def _file_named_by(filing: Filing) -> str:
    """Return the real path of the file that a source is part of. An adapter may name one as `scheme://path#part`."""
    return os.path.realpath(filing.source_file.rpartition("://")[2].partition("#")[0])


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

    @property
    def model(self) -> str | None:
        """The name of the embedder that the palace records, if it does."""
        return recorded_model(self.palace.folder / self.palace.file.name, self.palace.collection).name

    @property
    def embedder(self) -> Embedder | UnknownEmbedder:
        """The model that made the palace's vectors, or why we cannot tell what it reads."""
        return find_embedder(self.model)

    def path_of(self, source_file: str) -> Path:
        """Return where a source is today, following any --remap."""
        for old, new in self.remaps:
            if Path(source_file).is_relative_to(old):
                return Path(new, Path(source_file).relative_to(old))
        return Path(source_file)

    def _all_sources(self) -> list[StoredSource]:
        """List every source of the palace. A row that says a file has no drawers is left out if it has some."""
        by_file: dict[str, list[Filing]] = defaultdict(list)
        folders: dict[tuple[Mode, str], set[Path]] = defaultdict(set)
        for filing in filings_of(self.palace):
            by_file[filing.source_file].append(filing)
            if filing.writer.mode and os.path.isabs(filing.source_file):
                folders[filing.writer.mode, filing.wing].add(self.path_of(filing.source_file).parent)
        for old, _ in self.remaps:
            if not any(Path(source_file).is_relative_to(old) for source_file in by_file):
                raise InspectorError(f"no source was mined under {old}: give --remap the folder's old path")
        roots: dict[tuple[Mode | None, str], dict[Path, Path]] = {
            mine: roots_of(mined, *mine) for mine, mined in folders.items()
        }
        sources, options = [], self.options._replace(model=self.model)
        for source_file, filings in by_file.items():
            path, has_drawers = self.path_of(source_file), any(_was_stored(filing) for filing in filings)
            for filing in filings:
                others = tuple(other for other in filings if other is not filing)
                root = roots.get((filing.writer.mode, filing.wing), {}).get(path.parent)
                if not (filing.is_placeholder and has_drawers):
                    sources.append(StoredSource(self.palace, filing, path, options, self.budget, (), others, root))
        return sources

    def sources(self) -> list[StoredSource]:
        """List the sources that the user chose, whether a miner or something else wrote their drawers.

        A wing chooses the sources that have a drawer in it now. Each comes whole, so that it can be checked.
        """
        return self._chosen(self._all_sources())

    def _chosen(self, sources: list[StoredSource]) -> list[StoredSource]:
        wings = sorted({wing for stored in sources for wing in stored.filing.wings})
        if self.wing is not None and self.wing not in wings:
            choices = ", ".join(filter(None, wings)) or "none"
            raise InspectorError(f"the palace has no wing {self.wing!r}: choose from {choices}")
        return [
            stored
            for stored in sources
            if self.wing in (None, *stored.filing.wings) and not self.selection.rejects(stored.filing.source_file)
        ]

    def new_files(self) -> list[NewFile]:
        """List the chosen files of mined folders that have no drawer, though a mine would now store them."""
        return [
            file
            for file in new_files(self._all_sources())
            if self.wing in (None, file.wing) and not self.selection.rejects(str(file.path))
        ]

    def entries(self, executor: Executor) -> Iterator[Entry]:
        """Yield an entry for each chosen source as it is ready. Those that no miner wrote are skipped."""
        everything = self._all_sources()
        sources, copies = self._chosen(everything), copies_among(everything)
        yield from (_unchecked_entry(stored) for stored in sources if not stored.filing.writer.mode)
        jobs = deque(self.selection.pick([stored for stored in sources if stored.filing.writer.mode]))
        total = len(jobs)
        for done, (stored, result) in enumerate(
            stream(executor, partial(audit_source, sanitize=self.sanitize), jobs), 1
        ):
            if isinstance(result, Exception):
                yield Entry.unreadable(stored.filing.source_file, result)
            else:
                if others := copies.get(stored.filing.source_file):
                    result.observe(
                        "stored_twice", f"it is stored twice: {' and '.join(others)} gave much the same text"
                    )
                yield result
            report_progress(done / total, f"{done:,} of {total:,}")

    def _why_unmined(self, listed: ListedFile, request: Request, noted: StoredSource | None) -> str:
        if noted and noted.filing.writer != REGISTRY and not noted.has_changed:
            return noted.filing.writer.unchecked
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
        return "a mine would store it now: it is new or has changed, no mine reached it, or its drawers were deleted"

    def unmined(self, folder: Path) -> dict[str, str]:
        """Map each file under `folder` that has no drawer to the reason."""
        everything = self._all_sources()
        inside = [
            stored
            for stored in everything
            if Path(os.path.realpath(stored.path)).is_relative_to(os.path.realpath(folder))
        ]
        mined = {os.path.realpath(stored.path) for stored in inside if _was_stored(stored.filing)}
        mined |= {_file_named_by(stored.filing) for stored in everything if _was_stored(stored.filing)}
        noted = {os.path.realpath(stored.path): stored for stored in inside if stored.filing.is_placeholder}
        modes = {stored.mode for stored in inside if stored.filing.writer.mode or stored.filing.writer == REGISTRY}
        options = self.options._replace(mode=modes.pop() if len(modes) == 1 else None, backend=self.palace.backend)
        request = Request(mining=options, mines_anything=True)
        files = (listed for listed in list_files([folder], request, everywhere=True) if not listed.skip)
        return {
            listed.path: self._why_unmined(listed, request, noted.get(real))
            for listed in sorted(files, key=attrgetter("path"))
            if (real := os.path.realpath(listed.path)) not in mined
        }
