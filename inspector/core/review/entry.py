"""One row of a review: a scanned file or item, or an audited source."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Self

from inspector.core.finding_kinds import SEVERITIES, FindingKind
from inspector.core.findings.answer import SourceAnswer, answer_for
from inspector.core.findings.finding import Finding, not_mined
from inspector.core.mining.eligibility import Eligibility, Exclusion
from inspector.core.mining.settings import Mode
from inspector.core.secrets import masked
from inspector.core.sources.source import Source
from inspector.core.sources.turn_index import read_turns
from inspector.core.trace.trace import Trace

_VERDICTS_WORST_FIRST = ("violation", "missing", "stale", "conforms")
_LONGEST_TITLE = 60
_BYTES_TO_FIRST_PROMPT = (1 << 13, 1 << 16, 1 << 20)  # most chats have it in the first, so a scan reads little twice
_CLAUDE_CODE_TITLE_KEYS = (b'"customTitle":', b'"aiTitle":')
_JSON_STRING = re.compile(rb' ?("(?:[^"\\\n]|\\.)*")')


def _given_title(source: Source) -> str:
    """Return the title that a chat's container or its latest title record gives it, or an empty string."""
    if source.item_name and not (source.item or "").endswith(source.item_name):  # not just its id or file name
        return source.item_name
    for key in _CLAUDE_CODE_TITLE_KEYS if source.format == "claude-code" else ():
        at = source.data.rfind(key)
        if at >= 0 and (value := _JSON_STRING.match(source.data, at + len(key))):
            with suppress(ValueError):
                return str(json.loads(value[1]))
    return ""


def _opening_words(source: Source) -> str:
    """Return the title in a chat's first turn, or else its first prompt, or an empty string."""
    if not source.is_by_line and len(source.data) > _BYTES_TO_FIRST_PROMPT[-1]:
        return ""
    for size in _BYTES_TO_FIRST_PROMPT if source.is_by_line else [None]:
        turns = read_turns(source, size)
        others = sum(bool(turn.opens) for turn in turns) - 1  # a palace has a whole bundle as one source
        for turn in turns:
            if turn.opens and turn.opens != "(untitled)":
                return f"{turn.opens} (and {others:,} more)" if others else turn.opens
            if turn.is_spoken and turn.speaker == "user" and turn.text.strip():
                return turn.text
        if size and size >= len(source.data):
            break
    return ""


def _chat_title(source: Source) -> str:
    """Name a chat in one short line with its secrets masked. Any other source gets an empty string."""
    if not source.is_chat:
        return ""
    whole, _ = masked(_given_title(source) or _opening_words(source))
    title = " ".join(whole.split())
    return title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 1].rstrip()}…"


@dataclass
class Entry:
    """What a review found out about one source.

    `lost` counts the visible characters that findings report as lost, and `removed` all that the transforms take out.
    `drawers` is how many the source would get, or has. It is None where no mine is followed.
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
    chat_title: str = ""  # a chat's own title, or else its first prompt
    read_as: str | None = None  # the format that MemPalace takes it for, if that is not its own
    cannot_check: str | None = None  # why not, if there is a reason that no finding gives
    is_chat: bool = False
    wing: str | None = None
    room: str | None = None

    @classmethod
    def unreadable(cls, path: str, error: Exception, item: str | None = None) -> Self:
        """Make the entry of a source that could not be read. Unlike a skip on purpose, it counts as a warning."""
        return cls(path, item, skipped=str(error), error=str(error), cannot_check=str(error))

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
        """True if the source has a warning or an error, or a sanitizer flag that the user asked to have counted."""
        return self.severity in ("error", "warning") or (self.sanitized and bool(self.sanitizer_flags))

    @property
    def not_checked(self) -> list[str]:
        """The reasons why we cannot vouch for the source, whether or not it also has a problem."""
        reasons = [finding.message for finding in self.findings if finding.leaves_unchecked]
        return [self.cannot_check, *reasons] if self.cannot_check else reasons

    @property
    def answer(self) -> SourceAnswer | None:
        """Whether the source is fine, has a problem or is not checked. None if it was passed over on purpose."""
        if self.is_worth_a_look:
            return SourceAnswer.PROBLEM
        if self.cannot_check:
            return SourceAnswer.NOT_CHECKED
        return None if self.skipped else answer_for(self.findings)

    @property
    def rank(self) -> tuple[Any, ...]:
        """A sort key that puts the worst source first."""
        severity = (*SEVERITIES, None).index(self.severity)
        harm = self.lost + sum(finding.spoiled for finding in self.findings)
        return bool(self.skipped), self._verdict_rank, severity, -harm, -self.removed, self.path, self.item or ""

    @property
    def _verdict_rank(self) -> float:
        return _VERDICTS_WORST_FIRST.index(self.verdict) if self.verdict else 0

    @property
    def reasons(self) -> list[str]:
        """The codes of the source's warnings, or of its notes if it has none, and then its sanitizer flags."""
        counts: Counter[str] = Counter()
        for finding in [one for one in self.findings if one.is_worth_a_look] or self.findings:
            counts[finding.code] += finding.count
        reasons = [code + (f" ×{count:,}" if count > 1 else "") for code, count in counts.items()]
        if self.exclusion and "not_mined" in reasons:
            reasons[reasons.index("not_mined")] = f"not_mined: {self.exclusion.cause}"
        return reasons + [f"⚑ {flag}" for flag in self.sanitizer_flags]

    @property
    def headline(self) -> str:
        """One line with the reason why the source was skipped, its error, or the codes of its findings."""
        return self.skipped or (None if self.findings else self.error) or ", ".join(self.reasons)

    @property
    def wrong_encoding(self) -> str:
        """The encoding that the source should be converted from, or "" if none was found."""
        return next((finding.convert_from for finding in self.findings if finding.convert_from), "")

    def has(self, *kinds: FindingKind) -> bool:
        """Tell whether the source has a warning or an error of one of these kinds."""
        return any(finding.kind in kinds and finding.is_worth_a_look for finding in self.findings)

    def mute(self, codes: Collection[str]) -> Self:
        """Drop the findings that have these codes, and stop counting the text that they report as lost.

        A source that was not checked stays so: hiding the reason does not make it fine.
        """
        if any(finding.leaves_unchecked and finding.code in codes for finding in self.findings):
            self.cannot_check = self.cannot_check or "the reason is muted by --ignore"
        self.lost -= sum(finding.lost for finding in self.findings if finding.code in codes)
        if self.error and any(
            finding.kind is FindingKind.NOT_INGESTED and finding.code in codes for finding in self.findings
        ):
            self.error = None
        self.findings = [finding for finding in self.findings if finding.code not in codes]
        return self

    def leave_out(self, exclusion: Exclusion, *, matters: bool = True) -> Self:
        """Record that a mine gives the source no drawer. Unless that `matters`, it is only a note."""
        self.exclusion, self.drawers, self.findings = exclusion, 0, [not_mined(exclusion, matters=matters)]
        return self

    def examine(self, trace: Trace) -> Self:
        """Fill in the findings and the counts from the source's trace."""
        self.format, self.findings = trace.format, trace.problems
        self.read_as = trace.source.chat.read_as if trace.source.chat else None
        self.is_chat, self.chat_title = trace.source.is_chat, _chat_title(trace.source)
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
        return {key: getattr(self, key) for key in (*keys, "wing", "room", "read_as", "not_checked")} | {
            "findings": [found.as_json() for found in self.findings]
        }


def ranked(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.rank)


def summary(entries: Iterable[Entry]) -> dict[str, dict[str, int]]:
    """Count the entries that have each verdict, mode, format, finding and sanitizer flag."""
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
