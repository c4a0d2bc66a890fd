"""A finding: something that was lost or is wrong, placed in the source."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspector.core.advised_commands import conversion_arguments, rescue_arguments
from inspector.core.finding_kinds import RESCUE_COMMAND, RESCUE_LOST_COMMAND, FindingKind, Severity
from inspector.core.mining.eligibility import Exclusion
from inspector.core.runs.run import Place
from inspector.core.sources.source import Source
from inspector.core.system.host import HAS_ICONV

MAX_PLACES = 20


@dataclass(frozen=True)
class Finding:
    """One cause of loss or damage in a source. `raw_offset` and `line` place the first of its `count` occurrences."""

    kind: FindingKind
    severity: Severity
    message: str
    stage: str | None
    raw_offset: int
    line: int
    count: int = 1
    lost: int = field(default=0, repr=False)  # visible characters
    places: tuple[Place, ...] = field(default=(), repr=False)
    spoiled: int = field(default=0, repr=False)  # characters that are stored, and should not be
    own_advice: str = field(default="", repr=False)
    convert_from: str = field(default="", repr=False)  # the encoding that the advice says to convert the file from
    # Why it leaves the source unchecked, worded alike for all sources so that they can be grouped.
    doubt: str = field(default="text that the inspector does not understand is not stored", repr=False)

    @property
    def code(self) -> str:
        return self.kind.code

    @property
    def is_worth_a_look(self) -> bool:
        """Whether it is a warning or an error. This is the one test that every list and count goes by."""
        return self.severity != "note"

    @property
    def leaves_unchecked(self) -> bool:
        """Whether it is a reason why we cannot vouch for the source."""
        return self.kind is FindingKind.NOT_CHECKED

    @property
    def needs_telling(self) -> bool:
        """Whether it is shown, with its advice, even where notes are not: it stands in the way of an all-clear."""
        return self.is_worth_a_look or self.leaves_unchecked

    @property
    def advice(self) -> str:
        """What to do about it, in a sentence."""
        is_routine = not self.is_worth_a_look and self.kind.severity != "note"
        return self.own_advice or ("Nothing needs doing." if is_routine else self.kind.advice)

    def command_for(self, source: Source) -> tuple[str, list[str]] | None:
        """Give the command that the advice quotes, if any, and the same as arguments that run on this source."""
        file = source.path.absolute() if source.path else Path("FILE")
        if self.convert_from and HAS_ICONV:
            arguments = conversion_arguments(file, self.convert_from)
            return f"`{' '.join(arguments[:-1])}`", arguments
        item = [f"--item={source.item}"] if source.item else []
        for quoted, options in ((RESCUE_COMMAND, []), (RESCUE_LOST_COMMAND, ["--only-lost"])):
            if quoted in self.advice:
                return quoted, rescue_arguments([file], Path("rescued"), None, *item, *options)
        return None

    def as_json(self) -> dict[str, Any]:
        keys = ("code", "severity", "message", "stage", "raw_offset", "line", "count", "advice")
        return {key: getattr(self, key) for key in keys} | {"raw_offsets": [p.raw_offset for p in self.places]}


def not_checked(doubt: str, advice: str, stage: str | None = None) -> Finding:
    """Make the finding for a source that we cannot vouch for as a whole."""
    message = doubt[0].upper() + doubt[1:]
    return Finding(
        FindingKind.NOT_CHECKED, "note", message, stage, 0, 1, places=(Place(0),), own_advice=advice, doubt=doubt
    )


def with_not_embedded(findings: list[Finding], warning: Finding) -> list[Finding]:
    """Put the embedder's warning after the others, unless what is stored is not the source's words to begin with."""
    grave = [finding for finding in findings if finding.is_worth_a_look]
    if any(finding.kind in (FindingKind.RAW_FALLTHROUGH, FindingKind.WRONG_ENCODING) for finding in grave):
        return findings
    return [*grave, warning, *(finding for finding in findings if not finding.is_worth_a_look)]


def not_mined(exclusion: Exclusion, *, matters: bool = True, lost: int = 0) -> Finding:
    """Make the finding for a file that gets no drawer. It is a note if that is by design, or `matters` is false."""
    severity: Severity = "warning" if matters and not exclusion.by_design else "note"
    reason = exclusion.reason if exclusion.by_design else exclusion.without_cure if matters else exclusion.cause
    cure = exclusion.cure if severity == "warning" else None
    advice = f"{cure[0].upper()}{cure[1:]}." if cure else ""
    message = f"No drawer: {reason}"
    return Finding(
        FindingKind.NOT_MINED, severity, message, None, 0, 1, lost=lost, places=(Place(0),), own_advice=advice
    )
