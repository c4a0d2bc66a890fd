"""Findings: what was lost or is wrong, grouped, and placed in the source."""

import re
from dataclasses import dataclass, field
from typing import Any

from inspector.core.decoding import legacy_encoding, wide_encoding
from inspector.core.errors import NotIngested, Undecodable
from inspector.core.run import Place, Run
from inspector.core.sources.source import Source
from inspector.core.transform import Remark, Severity

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
MAX_PLACES = 20
_MAX_QUOTES = 3
_LOSSES = ("speech_dropped", "broken_record")

_UNSAFE = {
    "\0": "A NUL",
    "\x1b": "An ANSI escape",
    "\ufeff": "A byte order mark",
    **dict.fromkeys("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", "A bidi control"),
}
_TAG = (
    "system-reminder|command-(?:name|message|args)|local-command-(?:stdout|stderr|caveat)|task-notification"
    "|user-prompt-submit-hook|hook_output|bash-(?:input|stdout|stderr)|ide_(?:selection|opened_file)"
    "|environment_context|user_instructions|tool_use_error|persisted-output"
)
# One pattern for each opening, because a literal start lets the search skip ahead.
_CHROME = (
    (re.compile(rf"<(?:{_TAG})[\s>]"), "A system tag"),
    (re.compile(r"\[Request interrupted by user|\[\d+ tokens?\] \(ctrl\+o to expand"), "Tool UI text"),
    (re.compile(r"Called the \S+ tool with the following input"), "The echo of a tool call"),
    (re.compile(r"<path>[^\n<]*</path>\s*(?:> )?<type>"), "An attached file's wrapper"),
)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    stage: str | None
    raw_offset: int
    line: int
    count: int = 1
    lost: int = field(default=0, repr=False)  # visible characters
    places: tuple[Place, ...] = field(default=(), repr=False)

    def as_json(self) -> dict[str, Any]:
        keys = ("code", "severity", "message", "stage", "raw_offset", "line", "count")
        return {key: getattr(self, key) for key in keys} | {"raw_offsets": [p.raw_offset for p in self.places]}


def visible_length(text: str) -> int:
    return sum(map(len, text.split()))


def excerpt(text: str, length: int = 60) -> str:
    flat = " ".join(text[: length * 8].split())
    return flat if len(flat) <= length and len(text) <= length * 8 else flat[: length - 1] + "…"


@dataclass
class _Group:
    count: int = 0
    lost: int = 0
    quotes: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)


class Collector:
    """Gathers the findings of the runs that cover a source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._groups: dict[tuple[Severity, str, str | None, str], _Group] = {}
        self._first = True
        self._undecodable: int | None = None

    def add(self, run: Run) -> None:
        if self._first:
            self._check_source(run)
            self._first = False
        last = len(run.effects)
        for stage, effect in enumerate(run.effects, 1):
            for remark in effect.remarks:
                if not remark.only_if_stored or _is_stored(run, stage - 1, remark):
                    self._note(run, stage, stage - 1, remark)
        if isinstance(run.error, NotIngested):
            at = run.error.offset
            self._note(run, last + 1, last, Remark("not_ingested", str(run.error), at, at + 1, severity="error"))
        elif isinstance(run.error, Undecodable):
            self._undecodable = run.error.offset
        elif not run.error:
            self._check_output(run, last)

    def _note(self, run: Run, by: int, seen_at: int, remark: Remark) -> None:
        name = run.transforms[by - 1].name if 0 < by <= len(run.transforms) else None
        group = self._groups.setdefault((remark.severity, remark.code, name, remark.message), _Group())
        group.count += remark.times
        if remark.code in _LOSSES:
            group.lost += visible_length(remark.quote)
        if len(group.places) < MAX_PLACES:
            group.places.append(run.place(seen_at, remark.start))
            quote = excerpt(remark.quote)
            if quote and quote not in group.quotes and len(group.quotes) < _MAX_QUOTES:
                group.quotes.append(quote)

    def _check_source(self, run: Run) -> None:
        if self._source.refusal and not run.error and any(t.needs_provenance for t in run.transforms):
            severity, message = self._source.refusal
            self._note(run, 0, 0, Remark("not_ingested", message, 0, 0, severity=severity))

    def _check_output(self, run: Run, last: int) -> None:
        text = run.text(last)
        for character, what in _UNSAFE.items():
            if (at := text.find(character)) >= 0:
                self._unsafe(run, last, at, what, text.count(character))
        is_chat = any(transform.family for transform in run.transforms)
        if not run.padding and not run.start and not text.isascii():  # no block-wise stage makes a surrogate
            try:
                text.encode()
            except UnicodeEncodeError as error:
                self._unsafe(run, last, error.start, "A lone surrogate", len(re.findall("[\ud800-\udfff]", text)))
                message = (
                    "MemPalace would crash when it stores the lone surrogate: remove it, or restore its other half"
                )
                self._note(run, last, last, Remark("not_ingested", message, error.start, error.end, severity="error"))
        if is_chat and self._source.format != "text" and not any(key[1] == "raw_fallthrough" for key in self._groups):
            for pattern, what in _CHROME:
                for match in pattern.finditer(text):
                    if text[match.start() - 1 : match.start()] != "`":  # a tag in backticks is being talked about
                        quote = text[match.start() : match.start() + 200].partition("\n")[0]
                        self._note(
                            run,
                            last,
                            last,
                            Remark("chrome_survives", f"{what} reaches the output", *match.span(), quote),
                        )

    def _unsafe(self, run: Run, last: int, at: int, what: str, times: int) -> None:
        text = run.text(last)
        quote = text[max(at - 15, 0) : min(at + 15, len(text) - run.padding)]
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in quote)
        self._note(
            run,
            last,
            last,
            Remark("unsafe_character", f"{what} reaches the output", at, at + 1, shown, times=times),
        )

    def findings(self, decoder: str | None) -> list[Finding]:
        """`decoder` names the stage that read the bytes as UTF-8, if one did."""
        found = []
        for (severity, code, stage, message), group in self._groups.items():
            quotes = ", ".join(f"“{quote}”" for quote in group.quotes)
            first = group.places[0].raw_offset
            text = f"{message}: {quotes}" if quotes else message
            line = self._source.line_at(first)
            found.append(
                Finding(code, severity, text, stage, first, line, group.count, group.lost, tuple(group.places))
            )
        if decoder or self._undecodable is not None:
            found[:0] = self._wrong_encoding(decoder, found)
        return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))

    def _wrong_encoding(self, decoder: str | None, found: list[Finding]) -> list[Finding]:
        data = self._source.data
        encoding, at = wide_encoding(data), 0
        invalid_at = next((f.raw_offset for f in found if f.code == "invalid_utf8"), self._undecodable)
        if not encoding and invalid_at is not None:
            encoding, at = legacy_encoding(data[max(invalid_at - 8192, 0) : invalid_at + 8192]), invalid_at
        if not encoding:
            return []
        message = f"This looks like {encoding}, which MemPalace reads as UTF-8 and garbles; try --encoding {encoding}"
        return [
            Finding(
                "wrong_encoding",
                "warning",
                message,
                decoder,
                at,
                self._source.line_at(at),
                places=(Place(at),),
            )
        ]


def _is_stored(run: Run, stage: int, remark: Remark) -> bool:
    last = len(run.effects)
    if run.error:
        return False
    return any(
        run.text(last)[start:end].strip() for start, end in run.follow([(remark.start, remark.end)], stage, last)
    )
