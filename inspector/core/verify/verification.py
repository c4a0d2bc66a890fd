"""The verdict on a claim, with its explanation."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.displayable import Displayable
from inspector.core.finding_kinds import SEVERITIES, Severity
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
_MOST_SAMPLES = 3
_REFUSALS = ("refused_capability", "cannot_mine")
# Among problems of one severity, those that stop a mine come first, and then those that lose or repeat drawers.
_WORST_FIRST = (
    *("crashed", "no_iterator", "wrong_type", "unknown_method", "rejected_drawer", *_REFUSALS),
    *("no_drawers", "duplicate_id", "unstable_id", "words_not_stored", "dropped_by_chunker", "no_drawer"),
)
# A path in these messages is the user's own text.
_QUOTING = ("crashed", "words_not_stored", "words_in_no_record", "reference_differs")


def is_at_least(severity: Severity, least: str | None) -> bool:
    """Tell whether a severity is `least` or worse. None stands for a bar that nothing reaches."""
    return least in SEVERITIES[SEVERITIES.index(severity) :]


def _rank(problem: Problem) -> tuple[int, int]:
    return SEVERITIES.index(problem.severity), (*_WORST_FIRST, problem.code).index(problem.code)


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
    ran_in: str = ""  # the MemPalace that ran the adapter

    @property
    def conforms(self) -> bool:
        return self.verdict == "conforms"

    @property
    def breaks_contract(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @property
    def breaks_declaration(self) -> bool:
        """Whether the declaration is wrong, whatever else is. Having no drawers at all is the contract's matter."""
        if self.unknown or self.repair:
            return True
        return bool(self._failing) and all(problem.code != "no_drawers" for problem in self.problems)

    @property
    def not_checked(self) -> list[str]:
        """The reasons why the declaration, or some of it, was not held against the drawers."""
        reasons = [f"`{name}` has no reference implementation" for name in self.unknown]
        if unchecked := sum(item.verdict == "unchecked" for item in self.items):
            reasons.append(f"the source bytes are not known for {unchecked:,} of {len(self.items):,} sources")
        if not self.items:
            reasons.append("no drawer holds text of a source" if self.conforms else "the adapter gave no whole output")
        return reasons

    def fails_on(self, severity: str | None) -> bool:
        """Tell whether there is a violation, or else a problem or a finding that is at least this severe."""
        found = {problem.severity for problem in self.problems} | {finding.severity for finding in self.findings}
        if any(item.verdict == "unchecked" for item in self.items):
            found.add("warning")
        return not self.conforms or any(is_at_least(one, severity) for one in found)

    @property
    def folder(self) -> str:
        """The folder that all the sources are in, with its last separator, or "". The explanation leaves it out."""
        parents = {Path(item.source_file.partition("#")[0]).parent for item in self.items}
        with suppress(ValueError):  # there are none, or they share no root
            folder = Path(os.path.commonpath(list(parents)))
            return f"{folder}{os.sep}" if folder.is_absolute() and folder.name else ""
        return ""

    def as_json(self) -> dict[str, Any]:
        names = [one.name for one in fields(self)]
        findings = zip(self.findings, self.finding_sources, strict=True)
        return {name: getattr(self, name) for name in names[: names.index("items")]} | {
            "items": [vars(item) for item in self.items],
            "problems": [problem._asdict() for problem in self.problems],
            "findings": [finding.as_json() | {"source_file": label} for finding, label in findings],
            "not_checked": self.not_checked,
            "ran_in": self.ran_in or None,
            "explanation": self.explanation(),
        }

    @property
    def _failing(self) -> list[ItemResult]:
        return [item for item in self.items if item.verdict == "violation"]

    def _has(self, *codes: str) -> bool:
        return any(problem.code in codes for problem in self.problems)

    def listed_problems(self) -> list[Problem]:
        """List each problem once, worst first, with names in place of long paths."""
        folder = self.folder
        return [
            problem if problem.code in _QUOTING else problem._replace(message=problem.message.replace(folder, ""))
            for problem in sorted(dict.fromkeys(self.problems), key=_rank)
        ]

    def _unchecked_in_words(self) -> str:
        """Say how much of the declaration is not checked, or return "" if all of it is."""
        checked = sum(item.verdict != "unchecked" for item in self.items)
        if checked == len(self.items):
            return ""
        extent = f"checked for only {checked:,} of {len(self.items):,} sources" if checked else "not checked"
        return f"{'words are lost, and ' if self._has('words_not_stored') else ''}the declaration is {extent}"

    def _violation_in_words(self) -> str:
        errors = [problem.message for problem in self.listed_problems() if problem.severity == "error"]
        contract = f"it breaks the contract in {'1 way' if len(errors) == 1 else f'{len(errors):,} ways'}"
        if errors and not self.breaks_declaration:
            return errors[0] if len(errors) == 1 else contract
        share = f" for {len(self._failing)} of {len(self.items)} sources" if len(self.items) > 1 else ""
        declaration = f"the declaration does not reproduce the output{share}"
        if self.unknown:
            declaration = "a declared transform has no reference implementation"
        return f"{declaration}, and {contract}" if errors else declaration

    def _headline(self) -> VerdictLine:
        unchecked, refusal = self._unchecked_in_words(), "this MemPalace would refuse to run it"
        if not self.conforms:
            return VerdictLine(
                "; ".join(filter(None, [f"violation: {self._violation_in_words()}", unchecked])), "error"
            )
        if self._has(*_REFUSALS):
            return VerdictLine(f"{unchecked}; {refusal}" if unchecked else f"conforms, but {refusal}", "warning")
        if unchecked:
            return VerdictLine(unchecked, "warning")
        if not any(item.chunks for item in self.items):
            return VerdictLine("conforms: there is no text to check")
        return VerdictLine(
            f"conforms: {'the declaration reproduces the output' if self.declared else 'the bytes are preserved'}"
        )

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
            name = f"{item.source_file.removeprefix(self.folder)}: " if len(self.items) > 1 else ""
            yield from (f"  {name}{text}" for text in item.differences)

    def _drawer_lines(self) -> Iterator[str]:
        """Tell what chunking did, and show how the first drawers of unchecked sources start."""
        overlap, trimmed = sum(item.overlap for item in self.items), sum(item.trimmed for item in self.items)
        if overlap or trimmed:
            yield f"chunking: {overlap:,} characters of overlap and {trimmed:,} of trimmed whitespace"
        if unchecked := [item for item in self.items if item.drawers]:
            total = sum(item.chunks for item in unchecked)
            samples = list(islice(((item, start) for item in unchecked for start in item.drawers), _MOST_SAMPLES))
            yield "unchecked drawers" + (f", the first {len(samples)} of {total:,}:" if total > len(samples) else ":")
            yield from (f"  {item.source_file.removeprefix(self.folder)}: “{start}”" for item, start in samples)

    def _finding_lines(self) -> Iterator[VerdictLine]:
        for finding, label in islice(zip(self.findings, self.finding_sources, strict=True), _MOST_FINDINGS):
            name = label.removeprefix(self.folder) if len(self.items) > 1 else ""
            where = filter(None, [name, f"line {finding.line:,}", finding.stage])
            text = f"{finding.severity}: {finding.message} ({finding.code}, {', '.join(where)})"
            yield VerdictLine(text, finding.severity)
        if len(self.findings) > _MOST_FINDINGS:
            yield VerdictLine(f"and {len(self.findings) - _MOST_FINDINGS:,} more findings, which --json lists")

    def corrected_declaration(self) -> list[str]:
        """Write the repaired declaration as lines to paste into the adapter's class, or none without a repair."""
        if not self.repair or self.order is None:
            return []
        quoted = ", ".join(json.dumps(name, ensure_ascii=False) for name in self.order)
        code = [
            f"DECLARED_TRANSFORMATION_ORDER = ({quoted}{',' if len(self.order) == 1 else ''})",
            "declared_transformations = frozenset(DECLARED_TRANSFORMATION_ORDER)",
        ]
        return code if self.declared else [*code, '# If `capabilities` has "byte_preserving", take that out.']

    def lines(self, *, declaration: bool = True) -> list[VerdictLine]:
        """Explain the verdict, headline first. With `declaration`, a repair is also given as code to paste."""
        headline = self._headline()
        lines = [headline, *map(VerdictLine, [*self.notes, *self._search_lines(), *self._item_lines()])]
        for _, severity, message in self.listed_problems():
            if message not in headline.text:  # it would be said twice
                lines.append(VerdictLine(f"{'violation' if severity == 'error' else severity}: {message}", severity))
        lines += [*self._finding_lines(), *map(VerdictLine, self._drawer_lines())]
        if self.ran_in:
            lines.append(VerdictLine(f"ran in {self.ran_in}", "note"))
        if declaration and (code := self.corrected_declaration()):
            lines += map(VerdictLine, ["corrected declaration:", *(f"    {line}" for line in code)])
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
