"""A long text that is held in pieces of UTF-8. As one string it could take four bytes for each character."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from inspector.core.accounts.span import Range

_SPACE_BEYOND_ASCII = re.compile(r"[^\S\0-\x7f]")


class HeldText(NamedTuple):
    """Some text as UTF-8, or as the range of a source's bytes that spells it."""

    length: int  # in characters
    held: bytes | Range

    @classmethod
    def of(cls, text: str, data: bytes = b"", place: Range | None = None) -> "HeldText":
        """Hold a text. If `data` has the same at `place`, keep only the place."""
        encoded = text.encode("utf-8", "surrogatepass")
        if place and place.end - place.start == len(encoded) and data.startswith(encoded, place.start):
            return cls(len(text), place)
        return cls(len(text), encoded)


def outline_of(text: str) -> str:
    """Reduce a text to ASCII with its whitespace in the same places, which a chunker cuts in the same way."""
    if text.isascii():
        return text
    return _SPACE_BEYOND_ASCII.sub("\f", text).encode("ascii", "replace").decode()


class PiecedText:
    """A text that can be sliced like a string. `data` is the source that its pieces may lie in.

    One that is only a part of a longer text keeps that text's offsets, and begins at `start`.
    """

    def __init__(self, pieces: Iterable[HeldText], data: bytes = b"", start: int = 0) -> None:
        self._pieces = list(pieces)
        self._data = data if any(isinstance(piece.held, Range) for piece in self._pieces) else b""
        self.bases = array("q", accumulate((piece.length for piece in self._pieces), initial=start))
        self._last_read = -1, ""

    def __len__(self) -> int:
        return self.bases[-1]

    def piece(self, number: int) -> str:
        last, text = self._last_read
        if last != number:
            held = self._pieces[number].held
            encoded = self._data[held.start : held.end] if isinstance(held, Range) else held
            text = encoded.decode("utf-8", "surrogatepass")
            self._last_read = number, text
        return text

    def __getitem__(self, part: slice) -> str:
        bases, (start, end, _) = self.bases, part.indices(len(self))
        numbers = range(max(bisect_right(bases, start) - 1, 0), bisect_left(bases, end))
        return "".join([self.piece(one)[max(start - bases[one], 0) : end - bases[one]] for one in numbers])

    def outline(self) -> str:
        """Give the outline of all of it, which takes one byte for each character."""
        outline = ""
        for number in range(len(self._pieces)):
            outline += outline_of(self.piece(number))  # this grows in place, where a join would need twice the memory
        return outline

    def part(self, start: int, end: int) -> "PiecedText":
        """Keep only the text between two offsets."""
        return PiecedText([HeldText.of(self[start:end])], start=start)

    def with_replaced(self, start: int, end: int, text: str) -> "PiecedText":
        """Give a copy that has other text between two offsets."""
        bases = self.bases
        first, stop = bisect_right(bases, start) - 1, bisect_left(bases, end)
        middle = HeldText.of(self[bases[first] : start] + text + self[end : bases[stop]])
        return PiecedText([*self._pieces[:first], middle, *self._pieces[stop:]], self._data)
