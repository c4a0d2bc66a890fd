"""What one pass over a source learns: each stage's totals, the findings and the drawers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

from inspector.core.accounts.effect import Effect
from inspector.core.findings.finding import Finding
from inspector.core.mining.chunking import Chunking
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Run
from inspector.core.write_sanitizer import (
    FLAG_NAMES,
    MAX_CONTENT_LENGTH,
    SanitizerVerdict,
    clean,
    controls_in,
    sanitize,
)

if TYPE_CHECKING:  # slow to import, and the first screen needs neither
    from inspector.core.mining.embedding import Embedding
    from inspector.core.sources.turn_index import TurnIndex


class Need(Flag):
    """The results that are about to be asked for, so that a large chat is gone through once, and for no more."""

    OUTPUT = 0  # with its drawers; all the others include it
    FINDINGS = auto()
    COUNTS = auto()
    LEDGER = auto()
    ORDER = auto()


@dataclass
class Totals:
    """The counts of one stage, in characters, for one block or for all."""

    removed: int = 0
    added: int = 0
    length: int = 0
    line_feeds: int = 0
    # What the write sanitizer would do to this stage's text, before it cuts that to length:
    cleaned_length: int = 0
    flags: frozenset[str] = frozenset()
    is_blank: bool = False  # only whitespace would be left

    @classmethod
    def of(cls, text: str, controls: list[str]) -> "Totals":
        """Measure a text. `controls` are the control characters that it may have."""
        cleaned, flags = clean(text, controls)
        return cls(0, 0, len(text), text.count("\n"), len(cleaned), frozenset(flags), not cleaned or cleaned.isspace())

    @classmethod
    def summed(cls, parts: Sequence["Totals"]) -> "Totals":
        return cls(
            removed=sum(part.removed for part in parts),
            added=sum(part.added for part in parts),
            length=sum(part.length for part in parts),
            line_feeds=sum(part.line_feeds for part in parts),
            cleaned_length=sum(part.cleaned_length for part in parts),
            flags=frozenset().union(*(part.flags for part in parts)),
            is_blank=all(part.is_blank for part in parts),
        )

    def verdict(self) -> SanitizerVerdict:
        """Work out what the write sanitizer would say of the text that these totals measure."""
        flags = self.flags | {"truncated"} if self.cleaned_length > MAX_CONTENT_LENGTH else self.flags
        in_order = tuple(flag for flag in FLAG_NAMES if flag in flags)
        if self.is_blank:
            return SanitizerVerdict(in_order, self.length, 0, sanitize("")["error"])
        return SanitizerVerdict(in_order, self.length, min(self.cleaned_length, MAX_CONTENT_LENGTH))


def last_totals(run: Run) -> dict[int, Totals]:
    """Measure only the text of the last transform, which needs no account."""
    text = run.own_text(run.last_transform)
    return {run.last_transform: Totals.of(text, controls_in(text))}


def stage_totals(run: Run) -> dict[int, Totals]:
    """Measure a run's own part at the raw stage, after each transform, and after the sanitizer's cleaning."""
    controls = controls_in(run.text(RAW))
    totals = {RAW: Totals.of(run.own_text(RAW), controls)}
    for stage in run.transformed:
        transform = run.plan[stage].transform
        if run.text(stage) is run.input(stage):
            totals[stage] = replace(totals[run.plan[stage].reads], removed=0, added=0)
            continue
        if transform.reads_json or not (transform.local or transform.family) or transform.origin:  # it can add some
            controls = controls_in(run.text(stage))
        removed, added = run.counts(stage)
        totals[stage] = replace(Totals.of(run.own_text(stage), controls), removed=removed, added=added)
    last = totals[run.last_transform]
    cleaned = Totals.of(clean(run.own_text(run.last_transform), controls)[0], []) if last.flags else last
    totals[run.plan.sanitizer] = replace(cleaned, removed=last.length - cleaned.length, added=0)
    return totals


def mining_totals(before: str, effect: Effect) -> Totals:
    """Measure what the chunker or storage made of a text. The sanitizer reads neither."""
    length, added = len(effect.output), effect.added if effect.output is not before else 0
    return Totals(len(before) + added - length, added, length, effect.output.count("\n"))


class SurveyedEmbedding(NamedTuple):
    """How much of a source the embedder reads, and the warning if that is too little."""

    totals: "Embedding"
    finding: Finding | None


@dataclass
class Survey:
    """The results of a pass. `has` says which of them are filled in. Each coverage adds what it needs itself."""

    is_of_one_run: ClassVar[bool] = False

    has: Need
    totals: dict[int, Totals] = field(default_factory=dict)  # by stage
    findings: list[Finding] = field(default_factory=list)
    chunking: Chunking | None = None
    embedding: "SurveyedEmbedding | None" = None  # once it has been asked for
    turns: "TurnIndex | None" = None  # of a large chat
    losing_turns: list[int] | None = None  # of a large chat: the turns that lose speech to a transform

    def for_another_process(self) -> Self:
        """Return the survey in a form that is cheap to send to a process that has the source."""
        return self
