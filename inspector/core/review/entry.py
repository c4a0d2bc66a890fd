"""One row of a review: a scanned file or item, or an audited source."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Self

from inspector.core.finding_kinds import SEVERITIES, FindingKind
from inspector.core.findings.finding import Finding, not_mined
from inspector.core.mining.eligibility import Eligibility, Exclusion
from inspector.core.mining.settings import Mode
from inspector.core.trace.trace import Trace

_VERDICTS_WORST_FIRST = ("violation", "missing", "stale", "conforms")


@dataclass
class Entry:
    """`lost` counts visible characters that findings report lost; `removed`, all that the transforms take out.

    `drawers` is how many it would get, or has, and is None where no mine is followed.
    """

    path: str
    item: str | None = None
    title: str = ""
    format: str = ""
    findings: list[Finding] = field(default_factory=list)
    sanitizer_flags: list[str] = field(default_factory=list)
    lost: int = 0
    removed: int = 0
    digest: str = ""
    error: str | None = None
    skipped: str | None = None
    mode: Mode | None = None
    drawers: int | None = None
    exclusion: Exclusion | None = None
    eligibility: Eligibility | None = None
    sanitized: bool = False  # whether what the sanitizer would do counts against it
    fingerprints: frozenset[int] = field(default=frozenset(), repr=False)  # of its drawers
    verdict: str | None = None  # of an audit
    explanation: list[str] = field(default_factory=list)

    @classmethod
    def unreadable(cls, path: str, error: Exception, item: str | None = None) -> Self:
        """Skipped, but not on purpose: it counts as a warning."""
        return cls(path, item, skipped=str(error), error=str(error))

    @property
    def label(self) -> str:
        return self.path if self.item is None else f"{self.path} › {self.item}"

    @property
    def severity(self) -> str | None:
        present = {finding.severity for finding in self.findings}
        if self.skipped:
            return "warning" if self.error else None
        if self.error:
            return "error"
        if self.sanitized and "truncated" in self.sanitizer_flags:
            present.add("warning")
        return next((severity for severity in SEVERITIES if severity in present), None)

    @property
    def is_worth_a_look(self) -> bool:
        """Whether a review lists and counts it: it has a warning or worse, or a sanitizer flag that was asked about."""
        return self.severity in ("error", "warning") or (self.sanitized and bool(self.sanitizer_flags))

    @property
    def rank(self) -> tuple[Any, ...]:
        """Sorts the worst first."""
        severity = (*SEVERITIES, None).index(self.severity)
        harm = self.lost + sum(finding.spoiled for finding in self.findings)
        return bool(self.skipped), self._verdict_rank, severity, -harm, -self.removed, self.path, self.item or ""

    @property
    def _verdict_rank(self) -> float:
        return _VERDICTS_WORST_FIRST.index(self.verdict) if self.verdict else 0

    @property
    def reasons(self) -> list[str]:
        counts: Counter[str] = Counter()
        for finding in [one for one in self.findings if one.is_worth_a_look] or self.findings:
            counts[finding.code] += finding.count
        reasons = [code + (f" ×{count:,}" if count > 1 else "") for code, count in counts.items()]
        if self.exclusion and "not_mined" in reasons:
            reasons[reasons.index("not_mined")] = f"not_mined: {self.exclusion.cause}"
        return reasons + [f"⚑ {flag}" for flag in self.sanitizer_flags]

    @property
    def headline(self) -> str:
        """Why it deserves a look."""
        return self.skipped or (None if self.findings else self.error) or ", ".join(self.reasons)

    def mute(self, codes: Collection[str]) -> Self:
        self.lost -= sum(finding.lost for finding in self.findings if finding.code in codes)
        if self.error and any(
            finding.kind is FindingKind.NOT_INGESTED and finding.code in codes for finding in self.findings
        ):
            self.error = None
        self.findings = [finding for finding in self.findings if finding.code not in codes]
        return self

    def leave_out(self, exclusion: Exclusion, *, matters: bool = True) -> Self:
        self.exclusion, self.drawers, self.findings = exclusion, 0, [not_mined(exclusion, matters=matters)]
        return self

    def examine(self, trace: Trace) -> Self:
        self.format, self.findings = trace.format, trace.problems
        self.digest = sha256(trace.source.data).hexdigest()
        self.lost = sum(finding.lost for finding in self.findings)
        self.mode, self.drawers, self.exclusion = trace.mode, trace.drawer_count, trace.exclusion
        verdict = trace.sanitizer_stage.verdict
        if not verdict:
            self.error = str(trace.error)
            return self
        self.sanitizer_flags = list(verdict.flags)
        if self.sanitized and "truncated" in verdict.flags:
            self.lost += verdict.original_length - verdict.cleaned_length
        self.removed = trace.visible_removed
        return self

    def as_json(self) -> dict[str, Any]:
        keys = ("path", "item", "format", "severity", "sanitizer_flags", "lost", "removed", "error", "mode", "drawers")
        return {key: getattr(self, key) for key in keys} | {"findings": [found.as_json() for found in self.findings]}


def ranked(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.rank)


def summary(entries: Iterable[Entry]) -> dict[str, dict[str, int]]:
    """How many entries have each verdict, mode, format, finding and flag."""
    tallies: dict[str, Counter[str]] = {
        name: Counter() for name in ("verdicts", "modes", "formats", "findings", "sanitizer_flags")
    }
    for entry in entries:
        tallies["verdicts"].update(filter(None, [entry.verdict]))
        tallies["modes"].update(filter(None, [entry.mode]))
        tallies["formats"].update(filter(None, [entry.format]))
        tallies["findings"].update({finding.code for finding in entry.findings})
        tallies["sanitizer_flags"].update(entry.sanitizer_flags)
    return {name: dict(sorted(tally.items(), key=lambda pair: (-pair[1], pair[0]))) for name, tally in tallies.items()}
