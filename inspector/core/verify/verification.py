"""The verdict on a claim, with its explanation."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.displayable import Displayable
from inspector.core.findings.finding import Finding
from inspector.core.findings.quoting import secrets_of
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.files import read_bytes
from inspector.core.verify.claim import Problem
from inspector.core.verify.difference import Difference
from inspector.core.verify.repair_search import MAX_CHANGES

_MOST_ITEMS = 5
_MOST_FINDINGS = 20


class VerdictLine(NamedTuple):
    """One line of a verdict's explanation, with the severity of the problem or finding that it tells of."""

    text: str
    severity: str | None = None


@dataclass
class ItemResult:
    """The verdict on one source of a claim: "conforms", "violation" or "unchecked", with what differs."""

    source_file: str
    verdict: str
    chunks: int
    overlap: int = 0
    trimmed: int = 0
    missing: int = 0  # visible characters
    differences: list[str] = field(default_factory=list)
    drawers: list[str] = field(default_factory=list)  # how the first few start, if it is unchecked


@dataclass(repr=False)
class Verification(Displayable):
    """The verdict on an adapter's declaration, with the repair that was found and all that explains it.

    `order` is the pipeline that reproduces the output: the declared one, a repaired one after a violation, or None.
    """

    declared: list[str]
    ordered: bool
    verdict: str = "violation"
    order: list[str] | None = None
    undeclared: list[str] = field(default_factory=list)
    not_applied: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    repair: str | None = None
    alternatives: list[str] = field(default_factory=list)
    other_orders_differ: bool = False
    closest: list[str] | None = None
    gave_up: bool = False
    error: str | None = None
    items: list[ItemResult] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    # For the front ends.
    finding_sources: list[str] = field(default_factory=list)
    was_searched: bool = True
    closest_change: str | None = None
    notes: list[str] = field(default_factory=list)
    declared_pipeline: Pipeline = field(default_factory=Pipeline)
    repaired_pipeline: Pipeline | None = None
    difference: Difference | None = None
    crash: str = ""  # where the adapter crashed and with what type of error, to tell one crash from another

    @property
    def conforms(self) -> bool:
        return self.verdict == "conforms"

    @property
    def breaks_contract(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    def as_json(self) -> dict[str, Any]:
        names = [one.name for one in fields(self)]
        findings = zip(self.findings, self.finding_sources, strict=True)
        return {name: getattr(self, name) for name in names[: names.index("items")]} | {
            "items": [vars(item) for item in self.items],
            "problems": [problem._asdict() for problem in self.problems],
            "findings": [finding.as_json() | {"source_file": label} for finding, label in findings],
            "explanation": self.explanation(),
        }

    @property
    def _failing(self) -> list[ItemResult]:
        return [item for item in self.items if item.verdict == "violation"]

    def _headline(self) -> str:
        checked = [item for item in self.items if item.verdict != "unchecked"]
        if self.conforms and len(checked) < len(self.items):
            extent = f"checked for only {len(checked):,} of {len(self.items):,} sources" if checked else "not checked"
            return f"MemPalace would store it, but the declaration is {extent}"
        if self.conforms and not any(item.chunks for item in self.items):
            return "conforms: there is no text to check"
        if self.conforms:
            return (
                f"conforms: {'the declaration reproduces the output' if self.declared else 'the bytes are preserved'}"
            )
        if self.error and not self.items:
            return f"violation: {self.error}"
        if self.breaks_contract:
            return f"violation: {next(one.message for one in self.problems if one.severity == 'error')}"
        if self.unknown:
            return "violation: a declared transform has no reference implementation"
        share = f" for {len(self._failing)} of {len(self.items)} sources" if len(self.items) > 1 else ""
        return f"violation: the declaration does not reproduce the output{share}"

    def _search_lines(self) -> Iterator[str]:
        if self.conforms and not self.ordered and len(self.declared) > 1 and self.was_searched:
            others = (
                "other orders give another output"
                if self.other_orders_differ
                else "every other order tried gives the same"
            )
            yield f"order: {', '.join(self.order or ())} ({others})"
        if self.repair:
            yield f"reproduced exactly by {self.repair}"
            yield from (f"or, equally small, by {alternative}" for alternative in self.alternatives)
        elif self.gave_up:
            yield "gave up: the search ran out of time (raise --budget)"
        elif self._failing and self.was_searched:
            yield f"no repair of up to {MAX_CHANGES} changes reproduces it"
        if self.closest_change:
            yield f"it comes closest by {self.closest_change}, which leaves these differences:"

    def _item_lines(self) -> Iterator[str]:
        for item in self._failing[:_MOST_ITEMS]:
            yield from (
                f"  {item.source_file}: {text}" if len(self.items) > 1 else f"  {text}" for text in item.differences
            )
        for item in [item for item in self.items if item.drawers][:_MOST_ITEMS]:
            yield f"{item.source_file} has {item.chunks:,} drawer{'' if item.chunks == 1 else 's'}:"
            yield from (f"  “{start}”" for start in item.drawers)
        overlap, trimmed = sum(item.overlap for item in self.items), sum(item.trimmed for item in self.items)
        if overlap or trimmed:
            yield f"chunking: {overlap:,} characters of overlap and {trimmed:,} of trimmed whitespace"

    def _finding_lines(self) -> Iterator[VerdictLine]:
        for finding, label in islice(zip(self.findings, self.finding_sources, strict=True), _MOST_FINDINGS):
            where = filter(None, [label if len(self.items) > 1 else "", f"line {finding.line:,}", finding.stage])
            text = f"{finding.severity}: {finding.message} ({finding.code}, {', '.join(where)})"
            yield VerdictLine(text, finding.severity)
        if len(self.findings) > _MOST_FINDINGS:
            yield VerdictLine(f"and {len(self.findings) - _MOST_FINDINGS:,} more findings, which --json lists")

    def lines(self, *, declaration: bool = True) -> list[VerdictLine]:
        """Explain the verdict, headline first. With `declaration`, a repair is also given as code to paste."""
        headline = self._headline()
        lines = list(map(VerdictLine, [headline, *self.notes, *self._search_lines(), *self._item_lines()]))
        for _, severity, message in self.problems:
            if message not in headline:  # it would be said twice
                lines.append(VerdictLine(f"{'violation' if severity == 'error' else severity}: {message}", severity))
        lines += self._finding_lines()
        if declaration and self.repair and self.order is not None:
            quoted = ", ".join(f'"{name}"' for name in self.order)
            as_tuple = f"({quoted},)" if len(self.order) == 1 else f"({quoted})"
            lines += [
                VerdictLine("corrected declaration:"),
                VerdictLine(f"    DECLARED_TRANSFORMATION_ORDER = {as_tuple}"),
                VerdictLine("    declared_transformations = frozenset(DECLARED_TRANSFORMATION_ORDER)"),
            ]
        return lines

    def explanation(self, *, declaration: bool = True) -> list[str]:
        return [line.text for line in self.lines(declaration=declaration)]

    def __str__(self) -> str:
        return "\n".join(self.explanation())

    def __repr__(self) -> str:
        return f"<Verification {self.verdict}{': reproduced by ' + self.repair if self.repair else ''}>"


def crashed(error: StageError, source: Path | None = None) -> Verification:
    """Give the verdict on an adapter that never gave an output. Its error may quote a secret of the source."""
    files = []
    with suppress(InspectorError):
        files = [Source(source.name, read_bytes(source))] if source and source.is_file() else []
    message, detail = map(secrets_of(files).hide, (str(error), error.detail))
    problems = [Problem("crashed", "error", message)]
    return Verification([], True, error=message, problems=problems, crash=error.signature, notes=detail.splitlines())
