"""Visible stand-ins for characters that a screen would hide or obey, and small helpers for writing text."""

import re
import unicodedata
from functools import lru_cache

from inspector.core.accounts.span import Reason

_NAMED = {
    0xAD: "SHY", 0x85: "NEL", 0x61C: "ALM", 0x200B: "ZWSP", 0x200C: "ZWNJ", 0x200D: "ZWJ", 0x200E: "LRM",
    0x200F: "RLM", 0x2028: "LS", 0x2029: "PS", 0x202A: "LRE", 0x202B: "RLE", 0x202C: "PDF", 0x202D: "LRO",
    0x202E: "RLO", 0x2060: "WJ", 0x2066: "LRI", 0x2067: "RLI", 0x2068: "FSI", 0x2069: "PDI", 0xFE0E: "VS15",
    0xFE0F: "VS16", 0xFEFF: "BOM", 0xA0: "NBSP",
}  # fmt: skip
_CONTROL_NAMES = {0: "NULL", 9: "TAB", 10: "LINE FEED", 13: "CARRIAGE RETURN", 27: "ESCAPE", 127: "DELETE"}
# Python calls these printable, but they draw nothing, or change the width of their neighbour.
INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U0001f3fb-\U0001f3ff\U000e0100-\U000e01ef]"
)
_NOT_PLAIN = re.compile(r"[^ -~\n]")
SPACE = "·"
NO_FINAL_LINE_FEED = " ∅ no final LF"
CUT = "✂"
PAST_WINDOW = "░"
UNKNOWN_TOKEN = "¿"
LINE_FEED = "↵"
LEGEND = (
    "↵ line feed, ␍ carriage return, ⇥ tab, · changed or trailing space, ␀ null, ␛ escape, "
    "‹BOM› ‹NBSP› ‹ZWSP› invisible characters, \\xe9 invalid byte"
)


@lru_cache(maxsize=4096)
def stand_in(character: str, raw: bool = False) -> str | None:
    """Return what to show in place of a character, or None if it can be shown as it is.

    In `raw` text, a surrogate escape stands for an undecodable byte, and is shown as that byte.
    """
    code = ord(character)
    if character.isprintable() and not INVISIBLE.match(character):
        return None
    if code < 32 or code == 127:
        return {9: "⇥ ", 10: LINE_FEED, 127: "␡"}.get(code) or chr(0x2400 + code)
    if 0xD800 <= code <= 0xDFFF:
        return f"\\x{code - 0xDC00:02x}" if raw and 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"
    return f"‹{_NAMED.get(code) or f'U+{code:04X}'}›"


def stand_ins(text: str, raw: bool = False) -> str:
    """Replace each character that cannot be shown with its stand-in. A line feed stays, after its stand-in."""
    found = _NOT_PLAIN.sub(lambda match: stand_in(match[0], raw) or match[0], text)
    return found.replace("\n", LINE_FEED + "\n")


def role_of(reason: Reason, side: int) -> str:
    """Name the style in which a changed stretch is drawn on the left side (0) or the right (1)."""
    if reason.carries:
        return str(reason.nature.value)
    return "added" if side else "removed"


def printable(text: object) -> str:
    """Turn any value into one line that is safe to show, such as a file name or a message that quotes the source."""
    line = str(text)
    return line if line.isprintable() else "".join([stand_in(character, True) or character for character in line])


def printable_lines(text: object) -> str:
    """Do as `printable` does, but keep the line feeds."""
    return "\n".join(map(printable, str(text).split("\n")))


def character_name(character: str) -> str:
    """Give a character's code point and Unicode name, as in "U+00A0 NO-BREAK SPACE"."""
    code = ord(character)
    if 0xD800 <= code <= 0xDFFF:
        return f"U+{code:04X} LONE SURROGATE"
    unnamed = "CONTROL" if code < 0xA0 else "UNNAMED"
    return f"U+{code:04X} {_CONTROL_NAMES.get(code) or unicodedata.name(character, unnamed)}"


@lru_cache(maxsize=256)
def superscript(number: int) -> str:
    return str(number).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


def byte_size(size: int) -> str:
    if size < 1024:
        return f"{size} B"
    return f"{size / 1024:.1f} KiB" if size < 1 << 20 else f"{size / (1 << 20):.1f} MiB"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 match" or "1,200 matches"."""
    plural = noun + ("es" if noun.endswith("ch") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|[nrt0e\\])")
_SHORT = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "e": "\x1b", "\\": "\\"}


def unescape(typed: str) -> bytes:
    r"""Turn typed text into bytes, in which `\xff` is one byte and `\u00a0` a character. Other backslashes stay."""
    data, done = b"", 0
    for match in _ESCAPE.finditer(typed):
        kind, digits = match[0][1], match[0][2:]
        value = (
            bytes.fromhex(digits)
            if kind == "x"
            else (_SHORT.get(kind) or chr(int(digits, 16))).encode("utf-8", "surrogatepass")
        )
        data += typed[done : match.start()].encode("utf-8", "surrogatepass") + value
        done = match.end()
    return data + typed[done:].encode("utf-8", "surrogatepass")


def escape(text: str) -> str:
    """Write pasted text with escapes, so that its line ends and controls survive a one-line box."""
    short = {value: f"\\{key}" for key, value in _SHORT.items()}
    return "".join(short.get(c) or (c if c.isprintable() else f"\\u{ord(c):04x}" if c <= "\uffff" else c) for c in text)


def clipped(text: str, width: int) -> str:
    """Shorten a text to `width` terminal cells, ending it with … if anything is left out."""
    if text.isascii() and len(text) <= width:
        return text
    from rich.cells import cell_len, set_cell_size  # slow to import, and most commands clip nothing

    return text if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"[:width]
