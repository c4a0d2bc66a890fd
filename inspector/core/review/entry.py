"""One row of a review: a scanned file or item, or an audited source."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from inspector.core.analysis.findings import SEVERITIES, Finding
from inspector.core.tracing.trace import Trace

VERDICTS = ("violation", "missing", "stale", "conforms")


@dataclass
class Entry:
    """`lost` counts visible characters that findings report lost; `removed`, all that the pipeline takes out."""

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
    # Audits only.
    verdict: str | None = None
    source_file: str = ""
    wing: str = ""
    preset: str | None = None
    drawers: tuple[int, ...] = ()
    undeclared: list[str] = field(default_factory=list)
    difference: str = ""  # the commonest one that no transform explains
    explanation: list[str] = field(default_factory=list)

    @classmethod
    def unreadable(cls, path: str, error: Exception, item: str | None = None) -> "Entry":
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
        if self.error or self.verdict == "violation":
            return "error"
        if self.verdict in ("stale", "missing") or "truncated" in self.sanitizer_flags:
            present.add("warning")
        return next((severity for severity in SEVERITIES if severity in present), None)

    @property
    def rank(self) -> tuple[Any, ...]:
        """Sorts the worst first."""
        verdict = VERDICTS.index(self.verdict) if self.verdict else 0
        severity = (*SEVERITIES, None).index(self.severity)
        return bool(self.skipped), verdict, severity, -self.lost, -self.removed, self.path, self.item or ""

    @property
    def headline(self) -> str:
        """Why it deserves a look."""
        counts: Counter[str] = Counter()
        for finding in self.findings:
            counts[finding.code] += finding.count
        reasons = [f"undeclared {name}" for name in self.undeclared]
        if self.difference:
            reasons.append(self.difference)
        reasons += (code + (f" ×{count:,}" if count > 1 else "") for code, count in counts.items())
        reasons += (f"⚑ {flag}" for flag in self.sanitizer_flags)
        return self.skipped or (self.error if not counts else None) or ", ".join(reasons)

    def examine(self, trace: Trace) -> "Entry":
        self.format, self.findings = trace.format, trace.problems
        self.digest = sha256(trace.source.data).hexdigest()
        self.lost = sum(finding.lost for finding in self.findings)
        verdict = trace.sanitizer_stage.verdict
        if not verdict:
            self.error = str(trace.error)
            return self
        self.sanitizer_flags = list(verdict.flags)
        if "truncated" in verdict.flags:
            self.lost += verdict.original_length - verdict.cleaned_length
        self.removed = trace.visible_removed
        return self

    def as_json(self) -> dict[str, Any]:
        keys = ["path", "item", "format", "severity", "sanitizer_flags", "lost", "removed", "error"]
        keys += ["source_file", "wing", "verdict", "undeclared", "explanation"] if self.verdict else []
        return {key: getattr(self, key) for key in keys} | {
            "findings": [finding.as_json() for finding in self.findings]
        }


def ranked(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.rank)


def summary(entries: Iterable[Entry]) -> dict[str, dict[str, int]]:
    """How many entries have each verdict, format, finding and flag."""
    tallies: dict[str, Counter[str]] = {
        name: Counter() for name in ("verdicts", "formats", "findings", "sanitizer_flags")
    }
    for entry in entries:
        tallies["verdicts"].update(filter(None, [entry.verdict]))
        tallies["formats"].update(filter(None, [entry.format]))
        tallies["findings"].update({finding.code for finding in entry.findings})
        tallies["sanitizer_flags"].update(entry.sanitizer_flags)
    return {name: dict(sorted(tally.items(), key=lambda pair: (-pair[1], pair[0]))) for name, tally in tallies.items()}
