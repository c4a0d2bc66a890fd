"""Typed text with escapes, for the scratchpad and the search box."""

import re

_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|[nrt0e\\])")
_SHORT = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "e": "\x1b", "\\": "\\"}


def unescape(typed: str) -> bytes:
    r"""`\xff` is one byte and `\u00a0` a character. A backslash before anything else is itself."""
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
    """Pasted text as it would be typed, so that its line ends and controls survive a one-line box."""
    short = {value: f"\\{key}" for key, value in _SHORT.items()}
    return "".join(short.get(c) or (c if c.isprintable() else f"\\u{ord(c):04x}" if c <= "\uffff" else c) for c in text)
