"""The chunker of conversation mode: a drawer for each exchange, cut again if it is long. Nothing overlaps."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from inspector.core.accounts.span import Range, trimmed
from inspector.core.mining.chunking import Pieces
from inspector.core.mining.settings import Sizes

QUOTE_LINE = re.compile(r"(?m)^[^\S\n]*+>.*")
LEAST_EXCHANGES = 3  # with fewer, a text is cut by paragraph
_LATER_QUOTE_LINE = re.compile(r"\n([^\S\n]*+>.*)")  # a literal start lets the search skip ahead
_GROUP_OF_LINES = re.compile(r"(?:.*+\n){25}")
_MOST_LINE_FEEDS_IN_A_PARAGRAPH = 20


class _Unit(NamedTuple):
    """An exchange, a paragraph or a group of lines: what becomes a drawer unless it is too long or too short."""

    pieces: Pieces
    joiner: Range  # the line feeds before it, which are kept if it joins the drawer before


def quoted_lines(text: str) -> list[Range]:
    """Find the lines that start with `>`, which the chunker takes for prompts."""
    first = [Range(*line.span())] if (line := QUOTE_LINE.match(text)) else []
    return first + [Range(*line.span(1)) for line in _LATER_QUOTE_LINE.finditer(text)]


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


def _paragraphs(text: str) -> Iterator[Range]:
    at = 0
    while (end := text.find("\n\n", at)) >= 0:
        yield Range(at, end)
        at = end + 2
    yield Range(at, len(text))


def _groups_of_lines(text: str) -> Iterator[Range]:
    at = 0
    while group := _GROUP_OF_LINES.match(text, at):
        yield Range(at, group.end() - 1)
        at = group.end()
    yield Range(at, len(text))


def _units_from(text: str, stretches: Iterable[Range], separator: int) -> Iterator[_Unit]:
    """Make a unit of each stretch that is not blank. `separator` is the length of the gap between stretches."""
    for start, end in stretches:
        visible = trimmed(text, start, end)
        if visible.start < visible.end:
            yield _Unit([visible], Range(start - separator, start))


def _units(text: str, by_exchange: bool) -> Iterable[_Unit]:
    """Split a text into exchanges if it has enough quoted lines, or else into paragraphs or groups of lines."""
    quotes = quoted_lines(text)
    if len(quotes) >= LEAST_EXCHANGES or by_exchange:
        return _exchanges(text, quotes)
    paragraphs = _units_from(text, _paragraphs(text), 2)
    first_two = list(islice(paragraphs, 2))
    if len(first_two) > 1 or text.count("\n") <= _MOST_LINE_FEEDS_IN_A_PARAGRAPH:
        return chain(first_two, paragraphs)
    return _units_from(text, _groups_of_lines(text), 1)


def _cuts(text: str, start: int, end: int, size: int) -> Iterator[int]:
    """Yield how far into a long unit to cut: after the last space in a drawer's second half, or at its full size."""
    at = start
    while end - at > size:
        half, full = at + size // 2, at + size
        space = max(text.rfind(" ", half, full), text.rfind("\t", half, full), text.rfind("\n", half, full))
        at = space + 1 if space >= 0 else full
        yield at - start


def _slice_pieces(pieces: Pieces, first: int, stop: int) -> Pieces:
    """Return the ranges of characters `first` to `stop` of the text that the pieces make up."""
    part = []
    for start, end in pieces:
        if max(first, 0) < min(stop, end - start):
            part.append(Range(start + max(first, 0), start + min(stop, end - start)))
        first, stop = first - (end - start), stop - (end - start)
    return part


def chat_drawers(text: str, sizes: Sizes, *, by_exchange: bool = False) -> Iterator[Pieces]:
    """Cut a transcript into drawers. Set `by_exchange` if `text` is a part of a transcript that is cut by exchange."""
    last: Pieces = []  # a short unit may still join it
    last_length = 0
    for pieces, joiner in _units(text, by_exchange):
        if len(pieces) == 1:  # it may be a whole export on one line, which is too long to copy
            unit, (start, end) = text, pieces[0]
        else:
            unit = "".join([text[start:end] for start, end in pieces])
            start, end = 0, len(unit)
        visible = trimmed(unit, start, end)
        if visible.start == visible.end:
            continue
        joined_length = last_length + joiner.end - joiner.start + end - start
        if last and visible.end - visible.start <= sizes.least and joined_length <= sizes.size:
            last += [joiner, *pieces]
            last_length = joined_length
            continue
        for first, stop in pairwise(chain([0], _cuts(unit, start, end, sizes.size), [end - start])):
            if last:
                yield last
            last, last_length = _slice_pieces(pieces, first, stop), stop - first
    if last:
        yield last
