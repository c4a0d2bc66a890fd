"""Finding the passages that are closest to some text that was misremembered.

Both are read as words, so case, accents, whitespace, punctuation and Markdown's marks make no difference. Every other
slip has a cost, and a passage is near if its slips cost no more than about one for each four letters of the text.
"""

import json
import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from inspector.core.findings.why import is_json_text
from inspector.core.sources.source import Source, is_binary
from inspector.core.system.encodings import legacy_encoding, strict_failure

Passages = dict[str, float]
"""The exact text of each near passage, with the cost of its slips."""

_UNSPACED = "\u0e01-\u0eff\u3041-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff"  # scripts in which each character is a word
is_unspaced = re.compile(f"[{_UNSPACED}]").match
# A link's address, a tag of emphasis and a line end that is still escaped stand between words, like any other mark.
_WORD = re.compile(
    rf"\]\([^()\s]*\)|</?(?:b|i|em|strong|code|br)>|\\+[nrt]|([{_UNSPACED}]|(?:[^\W_{_UNSPACED}][\u0300-\u036f]*)+)"
)
_PLAIN_LETTERS = string.ascii_lowercase + string.digits
_PLAIN_WORD = re.compile(r"[\s!-/:-@\[\]-`{-~]([a-z0-9]+)[\s!-/:-@\[-`{-~]")  # not after a backslash
_ACCENTED = re.compile("[À-žЁё]")
_LOOSE_ACCENT = re.compile("[\u0300-\u036f]")
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')
_ENDING = re.compile(r"e?[sdnr]?|[aoy]s?|.?(?:ing|ed|e?st|er)|i?ly|ie[sdr]|ern|em|(?:at|t|s)?ions?|ments?|al")

_PART_OF_A_WORD = 0.25
_OTHER_ENDING = 0.75
_TYPO = 1.0
_GRAVE_TYPO = 2.0
_UNSPACED_LETTERS = 2.25  # what one Chinese character counts for
_SHORT = 3  # letters

_LONGEST_WORD = 30
_MOST_WORDS = 100
_MOST_PASSAGES = 5
_MARGIN = 1.0  # a passage that costs more than this beyond the best one is left out
_SLICE_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 14


class _Word(NamedTuple):
    """A word in its plainest spelling, and where it stands in its text."""

    spelling: str
    start: int
    end: int


def _folded(text: str) -> str:
    """Take away case and accents. Each character keeps its offset."""
    if not text.isascii():
        text = _ACCENTED.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], text)
    return text.lower()


def _words(folded: str, start: int, end: int) -> list[_Word]:
    found = (word for word in _WORD.finditer(folded, start, end) if word[1])
    return [_Word(word[1] if word[1].isascii() else _LOOSE_ACCENT.sub("", word[1]), *word.span()) for word in found]


def _shared_start(one: str, other: str) -> int:
    differing = (at for at, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differing, min(len(one), len(other)))


def _is_within(typos: int, one: str, other: str) -> bool:
    """Tell whether so many added, dropped, changed or swapped letters turn one word into the other."""
    if one == other or not typos or abs(len(one) - len(other)) > typos:
        return one == other
    same = _shared_start(one, other)
    one, other = one[same:], other[same:]
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return any(_is_within(typos - 1, *rest) for rest in rests)


def _cost_of_ending(one: str, other: str) -> float | None:
    """Price two words as forms of one, or return None if they are not."""
    stem = _shared_start(one, other)
    longest = max(len(one), len(other)) - stem
    if stem < _SHORT:
        return None
    if not one.isascii():
        return _OTHER_ENDING if longest <= _SHORT else None
    cuts = range(max(stem - 2, _SHORT), stem + 1)
    if any(_ENDING.fullmatch(one[cut:]) and _ENDING.fullmatch(other[cut:]) for cut in cuts):
        return _OTHER_ENDING
    return _GRAVE_TYPO if longest <= _SHORT < stem else None


@lru_cache(maxsize=1 << 16)
def _cost_of_slip(typed: str, written: str) -> float | None:
    """Price the typing of one word for another, or return None if they are not alike."""
    if typed == written:
        return 0
    if is_unspaced(typed):
        return _GRAVE_TYPO if is_unspaced(written) else None
    costs = [_cost_of_ending(typed, written)]
    longest = max(len(typed), len(written))
    if _is_within(1, typed, written):
        costs.append(_TYPO if longest > _SHORT or sorted(typed) == sorted(written) else _GRAVE_TYPO)
    elif longest >= 7 and _is_within(2, typed, written):
        costs.append(_GRAVE_TYPO)
    return min((cost for cost in costs if cost), default=None)


def _contracted(joined: str) -> str:
    return f"{joined[:-3]}nt" if joined.endswith("not") else joined


def _negations(words: list[str]) -> list[tuple[int, str]]:
    """List the ways in which one or two words may read as "dont" and its like, each with the number that it takes."""
    joined = ((count, _contracted("".join(words[:count]))) for count in range(1, len(words) + 1))
    return [(count, text) for count, text in joined if text.endswith("nt") and len(text) > _SHORT]


def _cost_of_forgetting(written: str) -> float:
    return 0.75 if is_unspaced(written) else 1 if len(written) <= _SHORT else 2


def _cost_of_inventing(typed: str) -> float:
    return 2 if is_unspaced(typed) else min(max(len(typed), 2), 7) + 1


@lru_cache(maxsize=1 << 16)
def _may_stand_for(typed: str, spotted: str) -> bool:
    """Tell whether a word, spotted with a character on either side, may be the typed one, a part of it or more."""
    if not (plain := _PLAIN_WORD.fullmatch(spotted)):
        return True
    written = plain[1]
    is_part = typed.startswith(written) or typed.endswith(written)
    return is_part or typed in written or _cost_of_slip(typed, written) is not None


class _Clue(NamedTuple):
    """The pieces of a word of which any close spelling has one, and the least that it costs if a passage has none."""

    word: str
    pieces: tuple[str, ...]
    cost: float

    @classmethod
    def of(cls, word: str) -> "_Clue":
        if len(word) <= _SHORT:
            return cls(word, (word,), _GRAVE_TYPO if is_unspaced(word) else _TYPO)
        middle = len(word) // 2  # left out of both, so that two swapped letters spoil only one
        return cls(word, (word[:middle], word[middle + 1 :]), _cost_of_inventing(word))

    def places(self, folded: str) -> Iterator[int]:
        """Yield the offsets of its pieces in a text, except inside a plain word that is nothing like its own."""
        for piece in self.pieces:
            for found in re.finditer(f"{re.escape(piece)}(?=([a-z0-9]{{,{_LONGEST_WORD}}}.?))", folded, re.DOTALL):
                before = folded[max(found.start() - _LONGEST_WORD, 0) : found.start()]
                head = len(before.rstrip(_PLAIN_LETTERS))
                if _may_stand_for(self.word, before[max(head - 1, 0) :] + piece + found[1]):
                    yield found.start()


def _unescaped(text: str) -> str:
    return _ESCAPES.sub(lambda escapes: _meaning_of(escapes[0]), text)


@lru_cache(maxsize=1 << 10)
def _meaning_of(escapes: str) -> str:
    return str(json.loads(f'"{escapes}"'))


def _encoding_of(source: Source) -> str:
    """Name the encoding that a source's author wrote in, since people search for the text as they wrote it."""
    failure = None if source.encoding or source.codec.name != "utf-8" else strict_failure(source.data)
    return (failure and legacy_encoding(source.data, failure.offset)) or source.codec.name


def nearest(found: Iterable[Passages]) -> Passages:
    """Keep the few best of all these passages, the nearest first."""
    ranked = sorted((pair for passages in found for pair in passages.items()), key=lambda pair: pair[1])
    close = {text: cost for text, cost in ranked if cost <= ranked[0][1] + _MARGIN}
    return dict(list(close.items())[:_MOST_PASSAGES])


class Recollection:
    """Some text as somebody remembers it, which can find the passages that they may mean."""

    def __init__(self, text: str) -> None:
        folded = _folded(unicodedata.normalize("NFC", text))
        self._words = [word.spelling for word in _words(folded, 0, len(folded))][:_MOST_WORDS]
        letters = sum(_UNSPACED_LETTERS if is_unspaced(word) else len(word) for word in self._words)
        self._budget = max(letters - 2, 0) / 4
        self._clues = [_Clue.of(word) for word in self._words]
        self._negations = [_negations(self._words[done : done + 2]) for done in range(len(self._words))]
        self._reach = 2 * sum(map(len, self._words)) + 4 * len(self._words) + 80  # the longest passage, in characters

    def __bool__(self) -> bool:
        """Tell whether it has any word. Nothing is near a CR or two spaces."""
        return bool(self._words)

    def _anchors(self, folded: str) -> list[int]:
        """List where the rarest words may be. They are so many that a near passage cannot do without them all."""
        places: set[int] = set()
        cost = 0.0
        for clue in sorted(self._clues, key=lambda clue: sum(map(folded.count, clue.pieces)) / clue.cost):
            places.update(clue.places(folded))
            if (cost := cost + clue.cost) > self._budget:
                break
        return sorted(places)

    def _may_be_in(self, folded: str) -> bool:
        lacking = (clue.cost for clue in self._clues if not any(piece in folded for piece in clue.pieces))
        return sum(lacking) <= self._budget

    def _stretches(self, folded: str) -> Iterator[tuple[int, int]]:
        """Yield the ranges that are worth reading word by word. Those that overlap are joined."""
        start = end = 0
        for anchor in self._anchors(folded):
            first, last = max(anchor - self._reach, 0), anchor + self._reach
            if self._may_be_in(folded[first:last]):
                if first > end:
                    yield start, end
                    start = first
                end = last
        yield start, end

    def _cost_of(self, number: int, written: str) -> float | None:
        """Price one written word in the place of a remembered one. The first and the last may be remembered in part."""
        typed, is_first, is_last = self._words[number], number == 0, number == len(self._words) - 1
        is_part = typed != written and typed in written and len(typed) >= _SHORT
        if is_part and (is_first or written.startswith(typed)) and (is_last or written.endswith(typed)):
            return _PART_OF_A_WORD
        return _cost_of_slip(typed, written)

    def _alignments(self, written: list[_Word]) -> Iterator[tuple[float, int, int]]:
        """Yield the cost, the start and the end of each run of words that is within the budget.

        A state is the number of remembered words that are accounted for, with its least cost and where that run began.
        """
        typed, budget = self._words, self._budget
        ahead: dict[int, dict[int, tuple[float, int]]] = {}

        def reach(at: int, done: int, cost: float, start: int) -> None:
            while cost <= budget and (cost, -start) < ahead.setdefault(at, {}).get(done, (budget + 1, 0)):
                ahead[at][done] = cost, -start
                if done == len(typed):
                    break
                done, cost = done + 1, cost + _cost_of_inventing(typed[done])

        for at, word in enumerate(written):
            reach(at, 0, 0, word.start)
            with_next = word.spelling + written[at + 1].spelling if at + 1 < len(written) else None
            for done, (cost, minus_start) in ahead.pop(at).items():
                if done == len(typed):
                    continue
                if (slip := self._cost_of(done, word.spelling)) is not None:
                    reach(at + 1, done + 1, cost + slip, -minus_start)
                if typed[done] == with_next:
                    reach(at + 2, done + 1, cost, -minus_start)
                if "".join(typed[done : done + 2]) == word.spelling:
                    reach(at + 1, min(done + 2, len(typed)), cost, -minus_start)
                for count, negation in self._negations[done]:
                    for taken, spelling in ((1, word.spelling), (2, with_next or "")):
                        if _contracted(spelling) == negation:
                            reach(at + taken, done + count, cost + _TYPO, -minus_start)
                if done:
                    reach(at + 1, done, cost + _cost_of_forgetting(word.spelling), -minus_start)
            if whole := ahead.get(at + 1, {}).get(len(typed)):
                yield whole[0], -whole[1], word.end

    def in_text(self, text: str) -> Passages:
        """Find the nearest passages of a text."""
        folded = _folded(text)
        if not self or not self._may_be_in(folded):
            return {}
        found: Passages = {}
        for stretch in self._stretches(folded):
            best: list[tuple[float, int, int]] = []  # of each group of runs that overlap
            for cost, start, end in self._alignments(_words(folded, *stretch)):
                if not best or start >= best[-1][2]:
                    best.append((cost, start, end))
                elif cost < best[-1][0]:
                    best[-1] = cost, start, end
            found |= {text[start:end]: cost for cost, start, end in best if end - start <= self._reach}
        return nearest([found])

    def in_source(self, source: Source, progress: Callable[[float], None] = lambda _: None) -> Passages:
        """Find the nearest passages of a source, with JSON's escapes read as what they stand for."""
        if not self or is_binary(source):
            return {}
        data, encoding, is_json = source.data, _encoding_of(source), is_json_text(source)
        found: Passages = {}
        for start in range(0, len(data), _SLICE_BYTES):
            progress(start / len(data))
            text = data[start : start + _SLICE_BYTES + _OVERLAP_BYTES].decode(encoding, "replace")
            found = nearest([found, self.in_text(_unescaped(text) if is_json else text)])
        return found
