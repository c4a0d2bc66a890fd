"""The write sanitizer of a fork of MemPalace. It cleans and flags; it never raises and never blocks."""

import re
from typing import NamedTuple, TypedDict

from inspector.core.accounts.account import Account
from inspector.core.accounts.draft import Draft, Part
from inspector.core.accounts.edits import Edit
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Reason
from inspector.core.builtin.transform import BUILT_IN, Description, Transform

__all__ = ["MAX_CONTENT_LENGTH", "MAX_NAME_LENGTH", "sanitize_write_content", "sanitize_write_name"]

MAX_CONTENT_LENGTH = 1_048_576
MAX_NAME_LENGTH = 256

FLAGS = {
    "control_chars_stripped": Description(
        "The sanitizer would remove control characters: U+0000 to U+001F, and U+007F.",
        b"a\x00b \x1b[1mbold\x1b[0m\n",
        "Tab, LF, CR and the C1 controls. Of an ANSI escape only ESC goes, so `[1m` stays behind.",
    ),
    "whitespace_normalized": Description(
        "The sanitizer would reduce three or more LFs in a row to two.",
        b"one\n\n\ntwo\r\n\r\n\r\nthree\n",
        "Blank lines that end in CRLF or hold a space. Names skip this step.",
        'It is described as "3+ blank lines to 2", but it counts LFs, so it leaves one blank line where '
        "`whitespace_collapse_internal` leaves two.",
    ),
    "truncated": Description(
        f"The sanitizer would cut content to {MAX_CONTENT_LENGTH:,} characters, or a name to {MAX_NAME_LENGTH}.",
        b"",
        "Anything within the limit. MemPalace's later checks are stricter: they refuse content over "
        "100,000 characters and names over 128.",
    ),
}

_CONTROLS = [chr(code) for code in (*range(32), 127) if chr(code) not in "\t\n\r"]
_CONTROL_RUN = re.compile(f"[{''.join(_CONTROLS)}]+")
_THREE_BREAKS = re.compile("\n\n\n+")


class Result(TypedDict):
    cleaned: str
    was_sanitized: bool
    flags: list[str]
    original_length: int
    cleaned_length: int
    error: str | None


class SanitizerVerdict(NamedTuple):
    """A result without its text."""

    flags: tuple[str, ...]
    original_length: int
    cleaned_length: int
    error: str | None = None

    @classmethod
    def of(cls, result: Result) -> "SanitizerVerdict":
        return cls(tuple(result["flags"]), result["original_length"], result["cleaned_length"], result["error"])


def controls_in(text: str) -> list[str]:
    # Thirty searches for one character each are several times quicker than one pattern.
    return [control for control in _CONTROLS if control in text]


def clean(text: str, controls: list[str], *, collapse: bool = True) -> tuple[str, list[str]]:
    """The steps before the cut to length, and their flags. `controls` are those that may be present."""
    flags = []
    stripped = text
    for control in controls:
        stripped = stripped.replace(control, "")
    if len(stripped) < len(text):
        flags.append("control_chars_stripped")
    collapsed = _THREE_BREAKS.sub("\n\n", stripped) if collapse else stripped
    if len(collapsed) < len(stripped):
        flags.append("whitespace_normalized")
    return collapsed, flags


def sanitize(value: object, field: str = "content", limit: int = MAX_CONTENT_LENGTH, collapse: bool = True) -> Result:
    """The sanitizer without its log message, for predicting what it would do."""
    if not isinstance(value, str):
        error = f"{field} must be a string, not {type(value).__name__}"
        return Result(cleaned="", was_sanitized=False, flags=[], original_length=0, cleaned_length=0, error=error)
    cleaned, flags = clean(value, controls_in(value), collapse=collapse)
    if len(cleaned) > limit:
        cleaned = cleaned[:limit]
        flags.append("truncated")
    empty = not cleaned or cleaned.isspace()
    return Result(
        cleaned="" if empty else cleaned,
        was_sanitized=empty or bool(flags),
        flags=flags,
        original_length=len(value),
        cleaned_length=0 if empty else len(cleaned),
        error=f"{field} is empty after sanitization" if empty else None,
    )


def _logged(result: Result, field: str, limit: int) -> Result:
    if "truncated" in result["flags"]:
        import logging  # slow to import, and seldom needed

        logging.getLogger(__name__).warning(
            "%s truncated from %d to %d characters", field, result["original_length"], limit
        )
    return result


def sanitize_write_content(value: object) -> Result:
    """Strip control characters, reduce runs of LFs to two, and cut to `MAX_CONTENT_LENGTH`."""
    return _logged(sanitize(value), "content", MAX_CONTENT_LENGTH)


def sanitize_write_name(value: object, field_name: str = "name") -> Result:
    """Strip control characters from a wing or room name, and cut it to `MAX_NAME_LENGTH`."""
    return _logged(sanitize(value, field_name, MAX_NAME_LENGTH, collapse=False), field_name, MAX_NAME_LENGTH)


def _explain(text: str, kept: int, room: int) -> Account:
    control, breaks = Reason("control character"), Reason("more than two LFs in a row")
    draft = Draft([Part(text, None)])
    draft.edit(Edit(*match.span(), "", control) for match in _CONTROL_RUN.finditer(text))
    draft.edit(Edit(match.start() + 2, match.end(), "", breaks) for match in _THREE_BREAKS.finditer(draft.text))
    length = len(draft.text)
    if length > room:
        draft.edit([Edit(room, length, "", Reason(f"past the limit of {MAX_CONTENT_LENGTH:,} characters"))])
    if not kept:
        draft.edit([Edit(0, min(length, room), "", Reason("only whitespace is left, so the write is rejected"))])
    return Account.of(draft.removals())


def sanitizer_effect(text: str, room: int | None = None) -> Effect:
    """The sanitizer as a stage. With `room`, `text` is one block of a longer text, of which that much still fits."""
    output = sanitize(text)["cleaned"] if room is None else clean(text, controls_in(text))[0][:room]
    if len(output) == len(text):
        return Effect(text, added=0)
    return Effect(output, lambda: _explain(text, len(output), MAX_CONTENT_LENGTH if room is None else room), added=0)


SANITIZER = BUILT_IN["write_sanitizer"] = Transform(
    "write_sanitizer",
    sanitizer_effect,
    Description(
        "What a fork's write sanitizer would do: strip control characters, reduce runs of LFs, and cut to length.",
        b"a\x00b\n\n\n\nc\n",
        "Everything else. Add it as a transform only if an adapter calls it itself.",
        "It belongs to a fork of MemPalace. No miner of 3.11.0 calls it, so its flags say what it would do.",
    ),
)
