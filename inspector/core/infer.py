"""Accounts for code that we did not write, inferred from its input and output in near-linear time.

No one method suits all edits, so several are tried, the most readable first. A later one wins only if it
marks clearly less. `difflib` is quadratic, and sees small gaps only.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from inspector.core.account import Account, Reason
from inspector.core.sequences import longest_ascending

Gap = tuple[int, int, int, int]
"""old[a:b] became new[c:d]."""
Method = Callable[[str, str], Iterable[Gap] | None]

INFERRED = Reason("inferred by comparing the stage's input with its output")
_SMALL = 80
_SLIDE = 80


def common_prefix(old: str, new: str, i: int = 0, j: int = 0) -> int:
    """How many characters agree from old[i] and new[j] on."""
    length, step, limit = 0, 32, min(len(old) - i, len(new) - j)
    growing = True
    while step and length < limit:
        end = min(length + step, limit)
        if old[i + length : i + end] == new[j + length : j + end]:
            length = end
            step = step * 2 if growing else step // 2
        else:
            growing, step = False, step // 2
    return length


def _shifted(gaps: Iterable[Gap], i: int, j: int) -> Iterator[Gap]:
    return ((a + i, b + i, c + j, d + j) for a, b, c, d in gaps)


def _best(old: str, new: str, methods: Iterable[Method]) -> list[Gap]:
    head = common_prefix(old, new)
    tail = common_prefix(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    best, size = [(0, len(old), 0, len(new))] if old or new else [], len(old) + len(new)
    if old and new:
        least = size - 2 * (Counter(old) & Counter(new)).total()  # no alignment can mark fewer
        bar = size
        for method in methods:
            if size <= 1.04 * least:
                break
            found, total = [], 0
            for gap in method(old, new) or [(0, len(old), 0, len(new))]:
                found.append(gap)
                total += gap[1] - gap[0] + gap[3] - gap[2]
                if total >= bar:
                    break
            else:
                best, size, bar = found, total, int(total * 0.97)
    return list(_shifted(best, head, head))


def _by_difflib(old: str, new: str) -> Iterable[Gap] | None:
    from difflib import SequenceMatcher

    if max(len(old), len(new)) > _SMALL:
        return None
    return [(a, b, c, d) for tag, a, b, c, d in SequenceMatcher(None, old, new, False).get_opcodes() if tag != "equal"]


def _by_position(old: str, new: str) -> Iterable[Gap] | None:
    """Characters replaced one for one."""
    if len(old) != len(new):
        return None
    differs = bytes(map(str.__ne__, old, new))
    return ((*run.span(), *run.span()) for run in re.finditer(b"\x01+", differs))


def _by_subsequence(old: str, new: str) -> Iterable[Gap] | None:
    """Only removals, or only insertions."""
    long, short = (old, new) if len(old) > len(new) else (new, old)
    gaps, i, j = [], 0, 0
    while j < len(short):
        found = long.find(short[j], i)
        if found < 0:
            return None
        gaps.append((i, found, j, j))
        same = common_prefix(long, short, found, j)
        i, j = found + same, j + same
    gaps.append((i, len(long), j, j))
    return [(a, b, c, d) if long is old else (c, d, a, b) for a, b, c, d in gaps if a < b]


def _paired(olds: list[str], news: list[str], refine: Callable[[str, str], list[Gap]]) -> Iterator[Gap]:
    i = j = 0
    for old, new in zip(olds, news, strict=True):
        if old != new:
            yield from _shifted(refine(old, new), i, j)
        i, j = i + len(old), j + len(new)


def _by_units(separator: str, refine: Callable[[str, str], list[Gap]]) -> Method:
    """Pair off lines or words, if both sides have as many."""

    def method(old: str, new: str) -> Iterable[Gap] | None:
        olds, news = re.split(f"({separator})", old), re.split(f"({separator})", new)
        return _paired(olds, news, refine) if len(olds) == len(news) > 1 else None

    return method


def _by_whitespace(old: str, new: str) -> Iterable[Gap] | None:
    """Only whitespace differs, so the visible characters pin everything."""
    if "".join(old.split()) != "".join(new.split()):
        return None

    def walk() -> Iterator[Gap]:
        space = re.compile(r"\s*")
        i = j = 0
        while True:
            same = common_prefix(old, new, i, j)
            back = same - len(old[i : i + same].rstrip())
            i, j = i + same - back, j + same - back
            before, after = (m[0] if (m := space.match(text, at)) else "" for text, at in ((old, i), (new, j)))
            yield from _shifted(_gap(before, after), i, j)
            i, j = i + len(before), j + len(after)
            if i == len(old):
                return

    return walk()


def _resync(old: str, new: str, i: int, j: int) -> tuple[int, int]:
    """The least to skip on each side so that they agree again. Costs time in proportion to the skip."""
    surplus = (len(old) - i) - (len(new) - j)
    reach, width = 32, 6
    while True:
        ahead = new[j : j + reach + width]
        starts = {ahead[at : at + width]: at for at in range(len(ahead) - width, -1, -1)} if reach > 512 else None
        best, cost = (0, 0), 1 << 62
        for skip in range(min(reach, len(old) - i - width + 1)):
            if skip >= cost:
                break
            probe = old[i + skip : i + skip + width]
            other = ahead.find(probe) if starts is None else starts.get(probe, -1)
            # In repetitive text a near match may be out of phase, which must be paid for at the end.
            if other >= 0 and (price := skip + other + abs(surplus - skip + other) - abs(surplus)) < cost:
                best, cost = (skip, other), price
        if best != (0, 0):
            return best
        if reach > max(len(old) - i, len(new) - j):
            return len(old) - i, len(new) - j
        reach, width = reach * 4, min(width * 2, 24)


def _by_resync(old: str, new: str) -> Iterator[Gap]:
    i = j = 0
    while True:
        same = common_prefix(old, new, i, j)
        i, j = i + same, j + same
        if i == len(old) and j == len(new):
            return
        skip, other = _resync(old, new, i, j)
        yield from _shifted(_gap(old[i : i + skip], new[j : j + other]), i, j)
        i, j = i + skip, j + other


def _by_anchors(old: str, new: str) -> Iterable[Gap] | None:
    """Cut at the lines that occur once on each side, whitespace aside."""

    def unique(text: str) -> dict[str, int]:
        lines = [(line[0].rstrip(), line.start()) for line in re.finditer(r"\S.*", text)]
        times = Counter(line for line, _ in lines)
        return {line: at for line, at in lines if times[line] == 1}

    theirs = unique(new)
    shared = [(at, theirs[line]) for line, at in unique(old).items() if line in theirs]
    cuts = [
        (0, 0),
        *(shared[index] for index in longest_ascending([j for _, j in shared])),
        (len(old), len(new)),
    ]
    olds, news = (
        [text[cuts[n][side] : cuts[n + 1][side]] for n in range(len(cuts) - 1)] for side, text in enumerate((old, new))
    )
    return _paired(olds, news, lambda a, b: _best(a, b, (_by_resync, _BY_LINES, _BY_WORDS))) if shared else None


@lru_cache(maxsize=4096)
def _small_gap(old: str, new: str) -> list[Gap]:
    return _best(old, new, (_by_subsequence, _by_position, _by_difflib))


def _word(old: str, new: str) -> list[Gap]:
    return (
        _small_gap(old, new) if len(old) + len(new) <= 2 * _SMALL else _best(old, new, (_by_subsequence, _by_position))
    )


_BY_WORDS = _by_units(r"\s+", _word)


def _gap(old: str, new: str) -> list[Gap]:
    if len(old) + len(new) <= 2 * _SMALL:
        return _small_gap(old, new)
    return _best(old, new, (_by_position, _by_subsequence, _BY_WORDS))


_BY_LINES = _by_units("\n", lambda old, new: _best(old, new, (_by_resync, _by_position, _by_subsequence, _BY_WORDS)))


def _slide(text: str, start: int, end: int, room: int) -> int:
    """How far back to shift a removal, among equal choices, so that it holds whole lines or words."""
    choices = [0]
    while choices[-1] < min(room, _SLIDE) and text[start - choices[-1] - 1] == text[end - choices[-1] - 1]:
        choices.append(choices[-1] + 1)

    def neatness(back: int) -> int:
        before, first = text[start - back - 1 : start - back] or "\n", text[start - back]
        return 2 if "\n" in (before, first) else int(before.isspace() or first.isspace())

    return max(choices, key=neatness)


def infer(old: str, new: str, reason: Reason = INFERRED) -> Account:
    methods = (_by_whitespace, _by_resync, _by_position, _BY_LINES, _by_anchors, _by_subsequence, _BY_WORDS)
    changes = []
    done = 0
    for a, b, c, d in _best(old, new, methods):
        back = _slide(old, a, b, a - done) if c == d else _slide(new, c, d, a - done) if a == b else 0
        changes.append((a - back, b - back, c - back, d - back, reason))
        done = b - back
    return Account(changes)
