"""From bytes to text.

Raw bytes are shown and measured as text in which each undecodable byte is one surrogate escape, so the
first stage is accounted for like any other.
"""

import codecs
import re
from collections.abc import Iterator
from functools import cache, partial

from inspector.core.account import Account, Edit, Nature, Reason
from inspector.core.errors import InspectorError, StageError, Undecodable
from inspector.core.transform import Description, Effect, Remark, Transform, built_in

DECODER_PREFIX = "decode_"
_NOT_UTF8 = Reason("not valid UTF-8")
_ESCAPED_BYTES = re.compile("[\udc80-\udcff]+")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32", "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32", "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16", "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16", "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8-sig", "utf-8"),
)


def _invalid_edits(raw: bytes) -> Iterator[Edit]:
    for match in _ESCAPED_BYTES.finditer(raw.decode("utf-8", "surrogateescape")):
        replaced = match[0].encode("utf-8", "surrogateescape").decode("utf-8", "replace")
        yield match.start(), match.end(), replaced, _NOT_UTF8


@built_in(
    Description(
        "Decodes UTF-8, and turns each invalid sequence into U+FFFD. It can only be first.",
        b"caf\xc3\xa9 or caf\xe9\n",
        "Valid text, a BOM included. Without this stage, an invalid byte is an error.",
    ),
    decodes=True,
    local=True,
)
def utf8_replace_invalid(raw: bytes) -> Effect:
    try:
        return Effect(raw.decode("utf-8"), added=0)
    except UnicodeDecodeError as error:
        first, bad = len(raw[: error.start].decode("utf-8")), raw[error.start : error.end]
    output = raw.decode("utf-8", "replace")
    replaced = output.count("\ufffd") - raw.count("\ufffd".encode())
    quote = (output[max(first - 20, 0) : first].rpartition("\n")[2]) + bad.decode("ascii", "backslashreplace")
    message = "Bytes that are not UTF-8 became U+FFFD"
    remark = Remark("invalid_utf8", message, first, first + len(bad), quote, times=replaced)
    return Effect(output, lambda: Account.of(_invalid_edits(raw)), added=replaced, remarks=[remark])


def strict_failure(raw: bytes) -> StageError | None:
    """Why `raw` is not UTF-8, if it is not. Works in slices, to spare memory."""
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


def _bytewise_edits(raw: bytes, encoding: str, reason: Reason) -> Iterator[Edit]:
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    start = 0
    for end in range(1, len(raw) + 1):
        text = decoder.decode(raw[end - 1 : end], end == len(raw))
        if text or end == len(raw):
            lost = "\ufffd" in text or not text
            if not text.isascii() or raw[start:end] != text.encode():
                yield start, end, text, Reason(f"not valid {encoding}") if lost else reason
            start = end


def _decode_edits(raw: bytes, output: str, encoding: str) -> list[Edit]:
    reason = Reason(f"decoded as {encoding}", Nature.RESPELLED)
    edits: list[Edit] = []
    at, plain = 0, "utf-8" if encoding == "utf-8-sig" else encoding
    for mark, marked, unmarked in _BYTE_ORDER_MARKS:
        if encoding == marked and raw.startswith(mark):
            at, plain = len(mark), unmarked
            edits.append((0, at, "", Reason("byte order mark", Nature.SYNTAX)))
    for run in re.findall(r"(?s)[ -~]+|.", output):
        spelling = run.encode(plain, "replace")
        if not raw.startswith(spelling, at):
            break
        if not run.isascii() or spelling != run.encode():
            edits.append((at, at + len(spelling), run, reason))
        at += len(spelling)
    else:
        if at == len(raw):
            return edits
    # Invalid bytes or a stateful codec: only the decoder knows where characters end.
    return list(_bytewise_edits(raw, encoding, reason))


def _decode(encoding: str, raw: bytes) -> Effect:
    try:
        output = codecs.getincrementaldecoder(encoding)("replace").decode(raw, True)
    except UnicodeError as error:
        cure = f"try {encoding}-le or {encoding}-be" if encoding in ("utf-16", "utf-32") else "try another"
        raise StageError(f"cannot decode as {encoding} ({error}): {cure}") from None
    remarks = []
    try:
        raw.decode(encoding)
    except UnicodeDecodeError as error:
        message = f"Bytes that are not valid {encoding} became U+FFFD; try another --encoding"
        remarks.append(Remark("wrong_encoding", message, error.start, error.end))
    return Effect(output, lambda: Account.of(_decode_edits(raw, output, encoding)), remarks=remarks)


def encoding_name(name: str) -> str:
    """The standard spelling of a text encoding's name."""
    try:
        b"a".decode(name, "replace")
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InspectorError(f"unknown encoding {name!r}: try utf-16, cp1252 or shift_jis") from None


@cache
def decoder(name: str) -> Transform:
    """The stage that `--encoding` adds in place of `utf8_replace_invalid`."""
    encoding = encoding_name(name)
    page = Description(
        f"Decodes the bytes as {encoding}. MemPalace has no such step: convert the file before mining it."
    )
    return Transform(DECODER_PREFIX + encoding, partial(_decode, encoding), page, decodes=True)


def wide_encoding(head: bytes) -> str | None:
    """The form of UTF-16 or UTF-32 that a file's first bytes suggest."""
    for mark, encoding, _ in _BYTE_ORDER_MARKS[:4]:
        if head.startswith(mark):
            return encoding
    sample = head[:4096]
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be") if b"\0" in sample[:64] else ():
        text = sample.decode(encoding, "replace")
        ordinary = len(re.findall(r"[\t\n\r -~]", text))
        if len(text) >= 3 and ordinary > 0.7 * len(text):
            return encoding
    return None


def legacy_encoding(sample: bytes) -> str | None:
    """The code page that text with invalid UTF-8 most resembles; None for binary or merely damaged UTF-8."""
    text = sample.decode("utf-8", "surrogateescape")
    invalid = sum(map(len, _ESCAPED_BYTES.findall(text)))
    valid = len(text) - invalid - len(text.encode("ascii", "ignore"))
    controls = len(re.findall(rb"[\0-\x08\x0e-\x1a]", sample))
    if valid * 2 >= invalid or controls * 50 > len(sample):
        return None
    runs = re.findall(rb"[\x80-\xff]+", sample)
    scripts = (("shift_jis", "[ぁ-ヿ]", 0.2), ("euc_kr", "[가-힣]", 0.95), ("gbk", "[一-鿿、。，]", 0.95))
    for encoding, script, share in (*scripts, ("cp1251", "[А-яЁё]", 0.8)):
        foreign = re.sub(r"[\0-\x7f]", "", sample.decode(encoding, "replace"))
        clustered = encoding == "shift_jis" or sum(map(len, runs)) > 2.5 * len(runs)
        if clustered and len(foreign) > 2 and len(re.findall(script, foreign)) > share * len(foreign):
            return encoding
    return "cp1252"
