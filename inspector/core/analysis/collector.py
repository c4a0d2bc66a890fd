"""From the remarks of the runs that cover a source to its findings: grouped, counted and placed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.core.accounts.effect import Remark, Severity
from inspector.core.analysis.checks import surviving_chrome, unsafe_characters
from inspector.core.analysis.findings import MAX_PLACES, SEVERITIES, Finding, excerpt, not_mined, visible_length
from inspector.core.disk.encodings import legacy_encoding, wide_encoding
from inspector.core.errors import NotIngested, Undecodable
from inspector.core.mining.standing import Exclusion
from inspector.core.pipeline.plan import RAW, Plan
from inspector.core.runs.run import Place, Run
from inspector.core.sources.source import Source, is_binary

_MAX_QUOTES = 3
_LOSSES = ("speech_dropped", "broken_record", "not_mined")


class _Cause(NamedTuple):
    severity: Severity
    code: str
    stage: str | None
    message: str


@dataclass
class _Group:
    count: int = 0
    lost: int = 0
    quotes: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)


def _reaches_output(run: Run, stage: int, remark: Remark) -> bool:
    if run.error:
        return False
    output = run.text(run.last_transform)
    survivors = run.follow([(remark.start, remark.end)], stage, run.last_transform)
    return any(output[start:end].strip() for start, end in survivors)


class Collector:
    def __init__(self, source: Source, plan: Plan) -> None:
        self._source = source
        self._plan = plan
        self._groups: dict[_Cause, _Group] = {}
        self._undecodable: int | None = None
        self._exclusion: Exclusion | None = None
        self._visible = 0  # characters of the output, if there is a mine

    def add(self, run: Run) -> None:
        last = run.last_transform
        if run.start == 0:
            self._check_source(run)
        for stage in run.transformed:
            reads = self._plan[stage].reads
            for remark in run.effect(stage).remarks:
                if not remark.only_if_stored or _reaches_output(run, reads, remark):
                    self._note(run, remark, by=stage, seen_at=reads)
        if isinstance(run.error, NotIngested):
            remark = Remark("not_ingested", str(run.error), run.error.offset, run.error.offset + 1, severity="error")
            self._note(run, remark, by=run.failed_stage or last, seen_at=last)
        elif isinstance(run.error, Undecodable):
            self._undecodable = run.error.offset
        elif not run.error:
            if self._plan.mine:
                self._visible += visible_length(run.text(last)) - run.padding
            for remark in self._check_output(run):
                self._note(run, remark, by=last, seen_at=last)

    def add_losses_at_cuts(self, run: Run) -> None:
        """Text that is in no drawer, in a file that has some."""
        if run.error or not run.placed or run.placed.chunking.exclusion:
            return
        chunking, base, last = run.placed.chunking, run.placed.base, run.last_transform
        for start, end, _, exclusion in chunking.removals_in(base, base + run.length(last)):
            if exclusion and (lost := run.text(last)[start - base : end - base]).strip():
                severity: Severity = "note" if exclusion.by_design else "warning"
                message = f"Some text is in no drawer: {exclusion.reason}"
                at = end - base - len(lost.lstrip())
                self._note(
                    run, Remark("not_mined", message, at, at + 1, lost, severity), by=self._plan.mining[0], seen_at=last
                )

    def add_exclusion(self, exclusion: Exclusion | None) -> None:
        self._exclusion = exclusion

    def _with_exclusion(self, found: list[Finding]) -> list[Finding]:
        """What would be wrong with a file's drawers is not worth reading if nobody would want it to have any."""
        exclusion = self._exclusion
        if not exclusion:
            return found
        if exclusion.by_design or is_binary(self._source) or not self._source.data.strip():
            return [not_mined(exclusion, matters=False)]

        return [not_mined(exclusion, lost=self._visible), *found]

    def _note(self, run: Run, remark: Remark, *, by: int, seen_at: int) -> None:
        """The remark's offsets are in the text of `seen_at`."""
        name = None if by == RAW else self._plan[by].transform.name
        group = self._groups.setdefault(_Cause(remark.severity, remark.code, name, remark.message), _Group())
        group.count += remark.times
        if remark.code in _LOSSES and remark.severity != "note":
            group.lost += visible_length(remark.quote)
        if len(group.places) < MAX_PLACES:
            group.places.append(run.place(seen_at, remark.start))
            quote = excerpt(remark.quote)
            if quote and quote not in group.quotes and len(group.quotes) < _MAX_QUOTES:
                group.quotes.append(quote)

    def _check_source(self, run: Run) -> None:
        reads_chats = any(transform.needs_provenance for transform in self._plan.transforms)
        if self._source.refusal and reads_chats and not run.error and (self._source.in_bundle or not self._plan.mine):
            severity, message = self._source.refusal
            self._note(run, Remark("not_ingested", message, 0, 0, severity=severity), by=RAW, seen_at=RAW)

        if (
            self._plan.mine
            and self._plan.mine.mode == "projects"
            and self._source.is_chat
            and self._source.format != "json"
        ):
            message = "Project mode stores this chat as raw JSON: mine it with --mode convos"
            self._note(run, Remark("raw_fallthrough", message, 0, 0), by=RAW, seen_at=RAW)

    def _check_output(self, run: Run) -> Iterator[Remark]:
        yield from unsafe_characters(run)
        is_chat = self._source.is_chat and any(transform.family for transform in self._plan.transforms)
        if is_chat and not any(cause.code == "raw_fallthrough" for cause in self._groups):
            yield from surviving_chrome(run.text(run.last_transform))

    def findings(self) -> list[Finding]:
        found = []
        for cause, group in self._groups.items():
            quotes = ", ".join(f"“{quote}”" for quote in group.quotes)
            first = group.places[0].raw_offset
            found.append(
                Finding(
                    code=cause.code,
                    severity=cause.severity,
                    message=f"{cause.message}: {quotes}" if quotes else cause.message,
                    stage=cause.stage,
                    raw_offset=first,
                    line=self._source.line_at(first),
                    count=group.count,
                    lost=group.lost,
                    places=tuple(group.places),
                )
            )
        found = self._with_exclusion(self._wrong_encoding(found) + found)
        return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))

    def _wrong_encoding(self, found: list[Finding]) -> list[Finding]:
        utf8_decoder = next((t.name for t in self._plan.transforms if t.decodes and t.local), None)
        if not utf8_decoder and self._undecodable is None:
            return []
        data = self._source.data
        encoding, at = wide_encoding(data), 0
        invalid_at = next((f.raw_offset for f in found if f.code == "invalid_utf8"), self._undecodable)
        if not encoding and invalid_at is not None:
            encoding, at = legacy_encoding(data[max(invalid_at - 8192, 0) : invalid_at + 8192]), invalid_at
        if not encoding:
            return []
        message = f"This looks like {encoding}, which MemPalace reads as UTF-8 and garbles; try --encoding {encoding}"
        line = self._source.line_at(at)
        return [Finding("wrong_encoding", "warning", message, utf8_decoder, at, line, places=(Place(at),))]
