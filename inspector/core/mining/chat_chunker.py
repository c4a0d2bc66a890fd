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
    pieces: Pieces
    joiner: Range  # the line feeds before it, which are kept if it joins the drawer before


def _exchanges(text: str, quotes: list[Range]) -> Iterator[_Unit]:
    """Each quoted line with the lines up to the next, and before them whatever opens the text."""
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


def _separated(text: str, stretches: Iterable[str], separator: int) -> list[_Unit]:
    units, at = [], 0
    for stretch in stretches:
        if stretch.strip():
            units.append(_Unit([trimmed(text, at, at + len(stretch))], Range(at - separator, at)))
        at += len(stretch) + separator
    return units


def _units(text: str, by_exchange: bool) -> Iterable[_Unit]:
    quotes = [Range(*line.span()) for line in QUOTE_LINE.finditer(text)]
    if len(quotes) >= LEAST_EXCHANGES or by_exchange:
        return _exchanges(text, quotes)
    paragraphs = _separated(text, text.split("\n\n"), 2)
    if len(paragraphs) > 1 or text.count("\n") <= _MOST_LINE_FEEDS_IN_A_PARAGRAPH:
        return paragraphs
    lines = text.split("\n")
    groups = ("\n".join(lines[at : at + _LINES_IN_A_GROUP]) for at in range(0, len(lines), _LINES_IN_A_GROUP))
    return _separated(text, groups, 1)


def _cuts(unit: str, size: int) -> Iterator[int]:
    """After the last space in the second half of each drawer, if there is one."""
    at = 0
    while len(unit) - at > size:
        space = max(unit.rfind(character, at + size // 2, at + size) for character in " \t\n")
        at = space + 1 if space >= 0 else at + size
        yield at


def _part(pieces: Pieces, first: int, stop: int) -> Pieces:
    """Characters `first` to `stop` of the text that the pieces make up."""
    part = []
    for start, end in pieces:
        if max(first, 0) < min(stop, end - start):
            part.append(Range(start + max(first, 0), start + min(stop, end - start)))
        first, stop = first - (end - start), stop - (end - start)
    return part


def chat_drawers(text: str, sizes: Sizes, *, by_exchange: bool = False) -> list[Pieces]:
    """`by_exchange` is for a part of a text that has enough quoted lines in all."""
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
            drawers.append(_part(pieces, first, stop))
            last_length = stop - first
    return drawers
