"""The three answers about a source: it is fine, it has a problem, or it is not checked. Every front end reads these."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from inspector.core.finding_kinds import RESCUE_COMMAND, FindingKind
from inspector.core.findings.finding import Finding, not_checked
from inspector.core.runs.pipeline import Pipeline
from inspector.core.runs.run import Place
from inspector.core.sources.source import Source


class SourceAnswer(Enum):
    """What we can say of a source. Only one that is `FINE` may be given an all-clear."""

    PROBLEM = auto()
    NOT_CHECKED = auto()
    FINE = auto()


def answer_for(findings: Sequence[Finding]) -> SourceAnswer:
    """Weigh a source's findings. A problem comes first, though such a source may have unchecked parts as well."""
    if any(finding.is_worth_a_look for finding in findings):
        return SourceAnswer.PROBLEM
    return SourceAnswer.NOT_CHECKED if any(finding.leaves_unchecked for finding in findings) else SourceAnswer.FINE


def assumes_an_adapter(source: Source, pipeline: Pipeline) -> bool:
    """Tell whether a user's OpenCode file is being read as an adapter would read it, which no mine does."""
    return pipeline.preset == "opencode" and not pipeline.mine and source.path is not None and not source.is_sample


def for_want_of_an_adapter(source: Source, pipeline: Pipeline) -> list[Finding]:
    """Return what must be added to a trace's findings where the user expects a mine, and an adapter stands in."""
    if not assumes_an_adapter(source, pipeline):
        return []
    doubt = "it is shown as an adapter would read it, and MemPalace has none for OpenCode"
    advice = f"Mine what {RESCUE_COMMAND} writes. --mode convos shows what a mine makes of the file itself."
    return [not_checked(doubt, advice)]


def export_stored_raw(source: Source) -> list[Finding]:
    """Return the warning that a real mine deserves for an OpenCode export, or nothing if no mine takes the source."""
    if not source.export or (source.eligibility and source.eligibility.convos):
        return []
    message = "MemPalace has no reader for an OpenCode export, so a mine stores it as raw JSON"
    finding = Finding(FindingKind.RAW_FALLTHROUGH, "warning", message, None, 0, 1, places=(Place(0),))
    return [replace(finding, spoiled=len(source.export))]
