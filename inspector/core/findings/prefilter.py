"""Ruling out, from their bytes alone, the files and the blocks that cannot hold some text."""

import json
import re

from inspector.core.sources.opening import is_packed
from inspector.core.system.encodings import in_code_pages, wide_encoding

_READ_BYTES = 1 << 18  # small enough to stay in the processor's cache
# What JSON, a line end or a transcript's markup may spell in another way, or what a stage may have put in.
_UNCERTAIN = re.compile(r"""[\0-\x1f"\\/<>&'=+`\[\]\x7f-\x9f→\ufffd\ud800-\udfff]|\s\s+""")
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_ENOUGH_ASCII = 6


def _spellings(words: str, ignore_case: bool) -> list[bytes]:
    """List the byte strings of which a file must hold at least one, if it is to contain these words."""
    plainest = max(_NOT_ASCII.split(words), key=len)
    if plainest == words or len(plainest) >= _ENOUGH_ASCII or ignore_case:
        return [plainest.lower().encode() if ignore_case else plainest.encode()]
    escaped = json.dumps(words)[1:-1]
    in_capitals = re.sub(r"(?<=\\u)....", lambda digits: digits[0].upper(), escaped)
    return list({words.encode(), escaped.encode(), in_capitals.encode(), *in_code_pages(words).values()})


class Prefilter:
    """A quick test of whether a file's bytes can contain some text, which spares tracing the files that cannot.

    It looks for the text's longest stretch of plain words, so it misses a stretch that only a stage writes.
    """

    def __init__(self, text: str, ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._needles = _spellings(max((part.strip() for part in _UNCERTAIN.split(text)), key=len), ignore_case)

    def _has_needle(self, data: bytes) -> bool:
        searched = data.lower() if self._ignore_case else data
        return any(needle in searched for needle in self._needles)

    def passes(self, data: bytes) -> bool:
        """Tell whether these bytes may contain the text."""
        if wide := wide_encoding(data):
            data = data.decode(wide, "replace").encode()
        return self._has_needle(data)

    def passes_file(self, path: str) -> bool:
        """Tell whether a file may contain the text. One that is packed, wide-encoded or unreadable always passes."""
        overlap = max(map(len, self._needles))
        try:
            with open(path, "rb", buffering=0) as file:
                data = file.read(_READ_BYTES)
                if is_packed(data) or wide_encoding(data):
                    return True
                while not self._has_needle(data):
                    if not (more := file.read(_READ_BYTES)):
                        return False
                    if self._has_needle(data[-overlap:] + more[:overlap]):
                        break
                    data = more
        except OSError:
            return True  # so that opening it says what is wrong
        return True
