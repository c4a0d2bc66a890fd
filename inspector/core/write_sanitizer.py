"""The write sanitizer of a fork of MemPalace. It cleans and flags; it never raises and never blocks."""

import re
from typing import NamedTuple, TypedDict

__all__ = ["MAX_CONTENT_LENGTH", "MAX_NAME_LENGTH", "sanitize_write_content", "sanitize_write_name"]

MAX_CONTENT_LENGTH = 1_048_576
MAX_NAME_LENGTH = 256

FLAG_NAMES = ("control_chars_stripped", "whitespace_normalized", "truncated")  # in the order of its steps

_CONTROLS = [chr(code) for code in (*range(32), 127) if chr(code) not in "\t\n\r"]
CONTROL_RUN = re.compile(f"[{''.join(_CONTROLS)}]+")
THREE_BREAKS = re.compile("\n\n\n+")


class Result(TypedDict):
    """What the sanitizer returns: the cleaned text, a flag for each step that changed it, and any error."""

    cleaned: str
    was_sanitized: bool
    flags: list[str]
    original_length: int
    cleaned_length: int
    error: str | None


class SanitizerVerdict(NamedTuple):
    """The sanitizer's flags, lengths and error for a text, without the cleaned text itself."""

    flags: tuple[str, ...]
    original_length: int
    cleaned_length: int
    error: str | None = None

    @classmethod
    def of(cls, result: Result) -> "SanitizerVerdict":
        return cls(tuple(result["flags"]), result["original_length"], result["cleaned_length"], result["error"])


def controls_in(text: str) -> list[str]:
    """List the control characters in the text that the sanitizer would strip."""
    # Thirty searches for one character each are several times quicker than one pattern.
    return [control for control in _CONTROLS if control in text]


def clean(text: str, controls: list[str], *, collapse: bool = True) -> tuple[str, list[str]]:
    """Strip control characters and collapse blank lines, without cutting to length. Return the text and its flags.

    `controls` lists the control characters that the text may hold; no others are looked for.
    """
    flags = []
    stripped = text
    for control in controls:
        stripped = stripped.replace(control, "")
    if len(stripped) < len(text):
        flags.append("control_chars_stripped")
    collapsed = THREE_BREAKS.sub("\n\n", stripped) if collapse else stripped
    if len(collapsed) < len(stripped):
        flags.append("whitespace_normalized")
    return collapsed, flags


def sanitize(value: object, field: str = "content", limit: int = MAX_CONTENT_LENGTH, collapse: bool = True) -> Result:
    """Predict what the sanitizer would return, without logging its warning about a cut."""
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
    """Log a warning if the text was cut to length, and return the result unchanged."""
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
