"""Tools that tell which encoding some bytes are in."""

import codecs
import re
from contextlib import suppress
from typing import NamedTuple

from inspector.core.system.errors import InspectorError, Undecodable

ESCAPED_BYTES = re.compile("[\udc80-\udcff]+")
BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32", "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32", "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16", "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16", "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8-sig", "utf-8"),
)
_SAMPLED_BYTES = 8192
# Each code page's letters, and the share of a text's characters beyond ASCII that they must make up.
_SCRIPTS = {
    "shift_jis": ("[ぁ-ヿ]", 0.2),
    "euc_kr": ("[가-힣]", 0.95),
    "gbk": ("[一-鿿、。，]", 0.95),
    "cp1251": ("[А-яЁё]", 0.8),
}
_WESTERN = "cp1252"


def strict_failure(raw: bytes) -> Undecodable | None:
    """Return the error for the first byte that is not UTF-8, or None. It decodes in slices, to spare memory."""
    at = 0
    while at < len(raw):
        end = at + (1 << 20)
        try:
            at += codecs.utf_8_decode(raw[at:end], "strict", end >= len(raw))[1]
        except UnicodeDecodeError as error:
            offset = at + error.start
            return Undecodable(
                f"byte 0x{raw[offset]:02X} at offset {offset} is not valid UTF-8: "
                "turn on utf8_replace_invalid, or name the encoding with --encoding",
                offset,
            )
    return None


def encoding_name(name: str) -> str:
    """Return the standard spelling of a text encoding's name, or raise an error if it is unknown."""
    try:
        b"a".decode(name, "replace")
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InspectorError(f"unknown encoding {name!r}: try utf-16, cp1252 or shift_jis") from None


def wide_encoding(head: bytes) -> str | None:
    """Return the form of UTF-16 or UTF-32 that a file's first bytes suggest, or None."""
    for mark, encoding, _ in BYTE_ORDER_MARKS[:4]:
        if head.startswith(mark):
            return encoding
    sample = head[:4096]
    if b"\0" not in sample[:64]:
        return None
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        text = sample.decode(encoding, "replace")
        ordinary = len(re.findall(r"[\t\n\r -~]", text))
        if len(text) >= 3 and ordinary > 0.7 * len(text):
            return encoding
    return None


def legacy_encoding(data: bytes, invalid_at: int) -> str | None:
    """Guess the code page of the text around an invalid byte. Return None for binary data or damaged UTF-8."""
    sample = data[max(invalid_at - _SAMPLED_BYTES, 0) : invalid_at + _SAMPLED_BYTES]
    text = sample.decode("utf-8", "surrogateescape")
    invalid = sum(map(len, ESCAPED_BYTES.findall(text)))
    valid = len(text) - invalid - len(text.encode("ascii", "ignore"))
    controls = len(re.findall(rb"[\0-\x08\x0e-\x1a]", sample))
    if valid * 2 >= invalid or controls * 50 > len(sample):
        return None
    runs = re.findall(rb"[\x80-\xff]+", sample)
    for encoding, (script, share) in _SCRIPTS.items():
        foreign = re.sub(r"[\0-\x7f]", "", sample.decode(encoding, "replace"))
        clustered = encoding == "shift_jis" or sum(map(len, runs)) > 2.5 * len(runs)
        if clustered and len(foreign) > 2 and len(re.findall(script, foreign)) > share * len(foreign):
            return encoding
    return _WESTERN


def encoding_with(text: str, data: bytes) -> str | None:
    """Return the encoding other than UTF-8 in which `data` may hold `text`, or None."""
    if wide := wide_encoding(data):
        return wide
    if text.isascii() or not (failure := strict_failure(data)):
        return None
    spelled = (page for page, spelling in in_code_pages(text).items() if spelling in data)
    return next(spelled, None) or legacy_encoding(data, failure.offset)


def in_code_pages(text: str) -> dict[str, bytes]:
    """Encode the text in each known code page that can hold it, and return the bytes by the page's name."""
    spellings = {}
    for page in (_WESTERN, *_SCRIPTS):
        with suppress(UnicodeError):
            spellings[page] = text.encode(page)
    return spellings


class Codec(NamedTuple):
    """An encoding and its error handler. It writes no byte order mark, so that parts of a text can be measured."""

    name: str
    errors: str

    @classmethod
    def of(cls, data: bytes, encoding: str | None) -> "Codec":
        """Choose the named encoding, or else UTF-8 unless the bytes are plainly UTF-16 or UTF-32."""
        name = codecs.lookup(encoding or wide_encoding(data) or "utf-8").name
        marked = [(mark, exact) for mark, general, exact in BYTE_ORDER_MARKS if general == name]
        name = next((exact for mark, exact in marked if data.startswith(mark)), marked[0][1] if marked else name)
        return cls(name, "surrogateescape" if name == "utf-8" else "replace")

    def size(self, text: str) -> int:
        """Count the bytes that the text takes in this encoding."""
        return len(text.encode(*self))
