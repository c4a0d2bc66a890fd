"""The chunker of conversation mode: a drawer for each exchange, cut again if it is long. Nothing overlaps."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.core.accounts.span import Range, trimmed
from inspector.core.mining.chunking import Pieces
from inspector.core.mining.settings import Sizes

QUOTE_LINE = re.compile(r"(?m)^[^\S\n]*+>.*")
LEAST_EXCHANGES = 3  # with fewer, a text is cut by paragraph
_LINES_IN_A_GROUP = 25
_MOST_LINE_FEEDS_IN_A_PARAGRAPH = 20


class _Unit(NamedTuple):
    """An exchange, a paragraph or a group of lines: what becomes a drawer unless it is too long or too short."""

    pieces: Pieces
    joiner: Range  # the line feeds before it, which are kept if it joins the drawer before


def _exchanges(text: str, quotes: list[Range]) -> Iterator[_Unit]:
    """Yield the text before the first quoted line, then each quoted line with the lines up to the next."""
    opening = text[: max(quotes[0][0] - 1, 0)]
    start = len(opening) - len(opening.lstrip("\n"))
    yield _Unit([Range(start, start + len(opening.strip("\n")))], Range(0, 0))
    trailing = len(opening) - len(opening.rstrip("\n"))
    stops = [start - 1 for start, _ in quotes[1:]] + [len(text)]
    for (start, end), stop in zip(quotes, stops, strict=True):
        pieces = [trimmed(text, start, end)]
        body = text[end + 1 : stop]
        if kept := len(body.rstrip("\n")):
            pieces.append(Range(end, end + 1 + kept))
        yield _Unit(pieces, Range(start - trailing - 1, start))
        trailing = len(body) - kept


def _units_from(text: str, stretches: Iterable[str], separator: int) -> list[_Unit]:
    """Make a unit of each stretch that is not blank. `separator` is the length of the gap between stretches."""
    units, at = [], 0
    for stretch in stretches:
        if stretch.strip():
            units.append(_Unit([trimmed(text, at, at + len(stretch))], Range(at - separator, at)))
        at += len(stretch) + separator
    return units


def _units(text: str, by_exchange: bool) -> Iterable[_Unit]:
    """Split a text into exchanges if it has enough quoted lines, or else into paragraphs or groups of lines."""
    quotes = [Range(*line.span()) for line in QUOTE_LINE.finditer(text)]
    if len(quotes) >= LEAST_EXCHANGES or by_exchange:
        return _exchanges(text, quotes)
    paragraphs = _units_from(text, text.split("\n\n"), 2)
    if len(paragraphs) > 1 or text.count("\n") <= _MOST_LINE_FEEDS_IN_A_PARAGRAPH:
        return paragraphs
    lines = text.split("\n")
    groups = ("\n".join(lines[at : at + _LINES_IN_A_GROUP]) for at in range(0, len(lines), _LINES_IN_A_GROUP))
    return _units_from(text, groups, 1)


def _cuts(unit: str, size: int) -> Iterator[int]:
    """Yield where to cut a long unit: after the last space in each drawer's second half, or else at its full size."""
    at = 0
    while len(unit) - at > size:
        space = max(unit.rfind(character, at + size // 2, at + size) for character in " \t\n")
        at = space + 1 if space >= 0 else at + size
        yield at


def _slice_pieces(pieces: Pieces, first: int, stop: int) -> Pieces:
    """Return the ranges of characters `first` to `stop` of the text that the pieces make up."""
    part = []
    for start, end in pieces:
        if max(first, 0) < min(stop, end - start):
            part.append(Range(start + max(first, 0), start + min(stop, end - start)))
        first, stop = first - (end - start), stop - (end - start)
    return part


def chat_drawers(text: str, sizes: Sizes, *, by_exchange: bool = False) -> list[Pieces]:
    """Cut a transcript into drawers. Set `by_exchange` if `text` is a part of a transcript that is cut by exchange."""
    drawers: list[Pieces] = []
    last_length = 0
    for pieces, joiner in _units(text, by_exchange):
        unit = "".join([text[start:end] for start, end in pieces])
        if not unit.strip():
            continue
        joined_length = last_length + joiner[1] - joiner[0] + len(unit)
        if drawers and len(unit.strip()) <= sizes.least and joined_length <= sizes.size:
            drawers[-1] += [joiner, *pieces]
            last_length = joined_length
            continue
        for first, stop in pairwise([0, *_cuts(unit, sizes.size), len(unit)]):
            drawers.append(_slice_pieces(pieces, first, stop))
            last_length = stop - first
    return drawers
