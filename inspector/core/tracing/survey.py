"""One pass over all the blocks of a source, which learns what no block knows by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from inspector.core.analysis.findings import Finding
from inspector.core.mining.chunking import Chunking
from inspector.core.pipeline.plan import Plan
from inspector.core.runs.run import Counts, Run
from inspector.core.write_sanitizer import FLAGS, MAX_CONTENT_LENGTH, SanitizerVerdict, clean, controls_in


class Tally(NamedTuple):
    """What comes before a cut, by stage. A mine's stages have none until the drawers are known."""

    line_feeds: dict[int, int]
    characters: dict[int, int]

    def after(self, run: Run) -> "Tally":
        stages = self.line_feeds.keys()
        return Tally(
            {stage: self.line_feeds[stage] + run.text(stage).count("\n") for stage in stages},
            {stage: self.characters[stage] + run.length(stage) for stage in stages},
        )


@dataclass
class Totals:
    """Of one stage, over all blocks."""

    removed: int = 0
    added: int = 0
    length: int = 0
    cleaned_length: int = 0
    flags: set[str] = field(default_factory=set)
    line_feeds: int = 0

    @classmethod
    def of(cls, text: str, controls: list[str]) -> "Totals":
        cleaned, flags = clean(text, controls)
        return cls(0, 0, len(text), len(cleaned), set(flags), text.count("\n"))

    @classmethod
    def summed(cls, parts: Sequence["Totals"]) -> "Totals":
        names = ("removed", "added", "length", "cleaned_length")
        removed, added, length, cleaned_length = (sum(map(attrgetter(name), parts)) for name in names)
        return cls(removed, added, length, cleaned_length, set().union(*(part.flags for part in parts)))

    def count(self, counts: Counts) -> None:
        self.removed += counts.removed
        self.added += counts.added

    def verdict(self) -> SanitizerVerdict:
        flags = self.flags | {"truncated"} if self.cleaned_length > MAX_CONTENT_LENGTH else self.flags
        in_order = tuple(flag for flag in FLAGS if flag in flags)
        return SanitizerVerdict(in_order, self.length, min(self.cleaned_length, MAX_CONTENT_LENGTH))


class Survey(NamedTuple):
    totals: dict[int, Totals]
    findings: list[Finding]
    chunking: Chunking | None = None


def add_sanitized(run: Run, totals: dict[int, Totals]) -> None:
    controls = controls_in(run.text(min(totals)))  # local transforms add none
    cleaned_text = None
    for stage, total in totals.items():
        if run.text(stage) is not cleaned_text:
            cleaned_text = run.text(stage)
            cleaned, flags = clean(cleaned_text, controls)
        total.length += run.length(stage)
        total.cleaned_length += len(cleaned) - run.padding
        total.flags.update(flags)


def counts_of(stage: int, plan: Plan, totals: dict[int, Totals]) -> Counts:
    if stage == plan.sanitizer:  # what it cuts depends on the length of the whole
        verdict = totals[plan[stage].reads].verdict()
        return Counts(verdict.original_length - verdict.cleaned_length, 0)
    return Counts(totals[stage].removed, totals[stage].added)
