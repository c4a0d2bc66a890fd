"""The transforms that decode bytes into text.

Raw bytes are shown and measured as text in which each undecodable byte is one surrogate escape, so the first stage is
accounted for like any other.
"""

import codecs
import re
from collections.abc import Iterator
from functools import cache, partial

from inspector.core.accounts.account import Account
from inspector.core.accounts.edits import Edit
from inspector.core.accounts.effect import Effect, Quote, Remark
from inspector.core.accounts.span import Nature, Reason
from inspector.core.finding_kinds import FindingKind
from inspector.core.system.encodings import BYTE_ORDER_MARKS, ESCAPED_BYTES, encoding_name
from inspector.core.system.errors import StageError
from inspector.core.transforms.transform import Description, Transform, built_in

DECODE = "utf8_replace_invalid"
DECODER_PREFIX = "decode_"
_NOT_UTF8 = Reason("not valid UTF-8")


def _invalid_edits(raw: bytes) -> Iterator[Edit]:
    for match in ESCAPED_BYTES.finditer(raw.decode("utf-8", "surrogateescape")):
        replaced = match[0].encode("utf-8", "surrogateescape").decode("utf-8", "replace")
        yield Edit(*match.span(), replaced, _NOT_UTF8)


@built_in(
    Description(
        "Reads the bytes as UTF-8 text, and puts � (U+FFFD) for each invalid sequence. It can only be first.",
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
    quote = Quote(max(first - 20, output.rfind("\n", 0, first) + 1), first + len(bad), spells_out=True)
    message = "Bytes that are not UTF-8 became U+FFFD"
    remark = Remark(FindingKind.INVALID_UTF8, message, first, first + len(bad), quote, times=replaced)
    return Effect(output, lambda: Account.of(_invalid_edits(raw)), added=replaced, remarks=[remark])


def _bytewise_edits(raw: bytes, encoding: str, reason: Reason) -> Iterator[Edit]:
    """Find a decoding's edits by feeding the decoder one byte at a time, which is slow but always right."""
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    start = 0
    for end in range(1, len(raw) + 1):
        text = decoder.decode(raw[end - 1 : end], end == len(raw))
        if text or end == len(raw):
            lost = "\ufffd" in text or not text
            if not text.isascii() or raw[start:end] != text.encode():
                yield Edit(start, end, text, Reason(f"not valid {encoding}") if lost else reason)
            start = end


def _decode_edits(raw: bytes, output: str, encoding: str) -> list[Edit]:
    """Find a decoding's edits by encoding its output again, or byte by byte if that does not give the input."""
    reason = Reason(f"decoded as {encoding}", Nature.RESPELLED)
    edits: list[Edit] = []
    at, plain = 0, "utf-8" if encoding == "utf-8-sig" else encoding
    for mark, marked, unmarked in BYTE_ORDER_MARKS:
        if encoding == marked and raw.startswith(mark):
            at, plain = len(mark), unmarked
            edits.append(Edit(0, at, "", Reason("byte order mark", Nature.SYNTAX)))
    for run in re.findall(r"(?s)[ -~]+|.", output):
        spelling = run.encode(plain, "replace")
        if not raw.startswith(spelling, at):
            break
        if not run.isascii() or spelling != run.encode():
            edits.append(Edit(at, at + len(spelling), run, reason))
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
        cure = f"try {encoding}-le or {encoding}-be" if encoding in ("utf-16", "utf-32") else "try another --encoding"
        raise StageError(f"cannot decode as {encoding} ({error}): {cure}") from None
    remarks = []
    try:
        raw.decode(encoding)
    except UnicodeDecodeError as error:
        message = f"Bytes that are not valid {encoding} became U+FFFD; try another --encoding"
        remarks.append(Remark(FindingKind.WRONG_ENCODING, message, error.start, error.end))
    return Effect(output, lambda: Account.of(_decode_edits(raw, output, encoding)), remarks=remarks)


@cache
def decoder(name: str) -> Transform:
    """Return the stage that `--encoding` adds in place of `utf8_replace_invalid`."""
    encoding = encoding_name(name)
    description = Description(
        f"Decodes the bytes as {encoding}. MemPalace has no such step: convert the file before mining it."
    )
    return Transform(DECODER_PREFIX + encoding, partial(_decode, encoding), description, decodes=True)
