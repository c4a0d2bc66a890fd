"""Accounts for code that we did not write, inferred from its input and output in near-linear time.

No one method suits all edits, so several are tried, the most readable first. A later one wins only if it
marks clearly less. `difflib` is quadratic, and sees small gaps only.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import pairwise

from inspector.core.accounts.account import Account
from inspector.core.accounts.sequences import longest_ascending
from inspector.core.accounts.span import Reason, Span

Method = Callable[[str, str], Iterable[Span] | None]

INFERRED = Reason("inferred by comparing the stage's input with its output")
_SMALL_GAP = 80
_LONGEST_SLIDE = 80


def common_prefix(old: str, new: str, old_at: int = 0, new_at: int = 0) -> int:
    """Count how many characters agree from old[old_at] and new[new_at] on."""
    length, step, limit = 0, 32, min(len(old) - old_at, len(new) - new_at)
    growing = True
    while step and length < limit:
        end = min(length + step, limit)
        if old[old_at + length : old_at + end] == new[new_at + length : new_at + end]:
            length = end
            step = step * 2 if growing else step // 2
        else:
            growing, step = False, step // 2
    return length


def _shifted(gaps: Iterable[Span], old_by: int, new_by: int) -> Iterator[Span]:
    return (gap.shifted(old_by, new_by) for gap in gaps)


def _smallest_diff(old: str, new: str, methods: Iterable[Method]) -> list[Span]:
    """Try the methods in turn, and return the differing spans from the one that marks clearly the least text."""
    head = common_prefix(old, new)
    tail = common_prefix(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if not old and not new:
        return []
    best = everything = [Span(0, len(old), 0, len(new))]
    if old and new:
        marked = to_beat = len(old) + len(new)
        least = marked - 2 * (Counter(old) & Counter(new)).total()  # no alignment can mark fewer
        for method in methods:
            if marked <= 1.04 * least:
                break
            found, total = [], 0
            for gap in method(old, new) or everything:
                found.append(gap)
                total += gap.old_length + gap.new_length
                if total >= to_beat:
                    break
            else:
                best, marked, to_beat = found, total, int(total * 0.97)
    return list(_shifted(best, head, head))


def _by_difflib(old: str, new: str) -> Iterable[Span] | None:
    """Compare with `difflib`, or return None if the texts are too long for it."""
    from difflib import SequenceMatcher  # slow to import, and most runs infer nothing

    if max(len(old), len(new)) > _SMALL_GAP:
        return None
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Span(*opcode[1:]) for opcode in opcodes if opcode[0] != "equal"]


def _by_position(old: str, new: str) -> Iterable[Span] | None:
    """Compare character by character, or return None if the lengths differ."""
    if len(old) != len(new):
        return None
    differs = bytes(map(str.__ne__, old, new))
    return (Span(*run.span(), *run.span()) for run in re.finditer(b"\x01+", differs))


def _by_subsequence(old: str, new: str) -> Iterable[Span] | None:
    """Explain the difference by removals alone or by insertions alone, or return None if neither can."""
    long, short = (old, new) if len(old) > len(new) else (new, old)
    extras = []  # the start and end of each in the long text, and its place in the short one
    in_long = in_short = 0
    while in_short < len(short):
        found = long.find(short[in_short], in_long)
        if found < 0:
            return None
        extras.append((in_long, found, in_short))
        same = common_prefix(long, short, found, in_short)
        in_long, in_short = found + same, in_short + same
    extras.append((in_long, len(long), in_short))
    if long is old:
        return [Span(start, end, at, at) for start, end, at in extras if start < end]
    return [Span(at, at, start, end) for start, end, at in extras if start < end]


def _diff_pairs(olds: list[str], news: list[str], refine: Callable[[str, str], list[Span]]) -> Iterator[Span]:
    """Compare each old piece with the new piece of the same number, and yield spans over the whole texts."""
    old_at = new_at = 0
    for old, new in zip(olds, news, strict=True):
        if old != new:
            yield from _shifted(refine(old, new), old_at, new_at)
        old_at, new_at = old_at + len(old), new_at + len(new)


def _by_units(separator: str, refine: Callable[[str, str], list[Span]]) -> Method:
    """Make a method that pairs off lines or words, and that applies only if both sides have as many."""

    def method(old: str, new: str) -> Iterable[Span] | None:
        olds, news = re.split(f"({separator})", old), re.split(f"({separator})", new)
        return _diff_pairs(olds, news, refine) if len(olds) == len(news) > 1 else None

    return method


def _by_whitespace(old: str, new: str) -> Iterable[Span] | None:
    """Align the texts by their visible characters, or return None if more than whitespace differs."""
    if "".join(old.split()) != "".join(new.split()):
        return None

    def walk() -> Iterator[Span]:
        space = re.compile(r"\s*")
        old_at = new_at = 0
        while True:
            same = common_prefix(old, new, old_at, new_at)
            back = same - len(old[old_at : old_at + same].rstrip())
            old_at, new_at = old_at + same - back, new_at + same - back
            before, after = (
                m[0] if (m := space.match(text, at)) else "" for text, at in ((old, old_at), (new, new_at))
            )
            yield from _shifted(_diff_gap(before, after), old_at, new_at)
            old_at, new_at = old_at + len(before), new_at + len(after)
            if old_at == len(old):
                return

    return walk()


def _resync(old: str, new: str, old_at: int, new_at: int) -> tuple[int, int]:
    """Find the least to skip on each side so that they agree again. The time grows with the length skipped."""
    surplus = (len(old) - old_at) - (len(new) - new_at)
    reach, width = 32, 6
    while True:
        ahead = new[new_at : new_at + reach + width]
        starts = {ahead[at : at + width]: at for at in range(len(ahead) - width, -1, -1)} if reach > 512 else None
        best, cost = (0, 0), 1 << 62
        for skip in range(min(reach, len(old) - old_at - width + 1)):
            if skip >= cost:
                break
            probe = old[old_at + skip : old_at + skip + width]
            other = ahead.find(probe) if starts is None else starts.get(probe, -1)
            # In repetitive text a near match may be out of phase, which must be paid for at the end.
            if other >= 0 and (price := skip + other + abs(surplus - skip + other) - abs(surplus)) < cost:
                best, cost = (skip, other), price
        if best != (0, 0):
            return best
        if reach > max(len(old) - old_at, len(new) - new_at):
            return len(old) - old_at, len(new) - new_at
        reach, width = reach * 4, min(width * 2, 24)


def _by_resync(old: str, new: str) -> Iterator[Span]:
    """Walk both texts together, and at each difference skip ahead to where they agree again."""
    old_at = new_at = 0
    while True:
        same = common_prefix(old, new, old_at, new_at)
        old_at, new_at = old_at + same, new_at + same
        if old_at == len(old) and new_at == len(new):
            return
        skip, other = _resync(old, new, old_at, new_at)
        yield from _shifted(_diff_gap(old[old_at : old_at + skip], new[new_at : new_at + other]), old_at, new_at)
        old_at, new_at = old_at + skip, new_at + other


def _by_anchors(old: str, new: str) -> Iterable[Span] | None:
    """Cut both texts at the lines that occur once in each, and compare the pieces. Return None if no line does."""

    def unique(text: str) -> dict[str, int]:
        lines = [(line[0].rstrip(), line.start()) for line in re.finditer(r"\S.*", text)]
        times = Counter(line for line, _ in lines)
        return {line: at for line, at in lines if times[line] == 1}

    theirs = unique(new)
    shared = [(at, theirs[line]) for line, at in unique(old).items() if line in theirs]
    cuts = [
        (0, 0),
        *(shared[index] for index in longest_ascending([new_at for _, new_at in shared])),
        (len(old), len(new)),
    ]
    olds = [old[start:end] for (start, _), (end, _) in pairwise(cuts)]
    news = [new[start:end] for (_, start), (_, end) in pairwise(cuts)]
    return (
        _diff_pairs(olds, news, partial(_smallest_diff, methods=(_by_resync, _BY_LINES, _BY_WORDS))) if shared else None
    )


@lru_cache(maxsize=4096)
def _diff_small_gap(old: str, new: str) -> list[Span]:
    return _smallest_diff(old, new, (_by_subsequence, _by_position, _by_difflib))


def _diff_word(old: str, new: str) -> list[Span]:
    return (
        _diff_small_gap(old, new)
        if len(old) + len(new) <= 2 * _SMALL_GAP
        else _smallest_diff(old, new, (_by_subsequence, _by_position))
    )


_BY_WORDS = _by_units(r"\s+", _diff_word)


def _diff_gap(old: str, new: str) -> list[Span]:
    if len(old) + len(new) <= 2 * _SMALL_GAP:
        return _diff_small_gap(old, new)
    return _smallest_diff(old, new, (_by_position, _by_subsequence, _BY_WORDS))


_BY_LINES = _by_units(
    "\n", lambda old, new: _smallest_diff(old, new, (_by_resync, _by_position, _by_subsequence, _BY_WORDS))
)


def _slide(text: str, start: int, end: int, room: int) -> int:
    """Choose how far back to shift a removal, among equal choices, so that it holds whole lines or words."""
    choices = [0]
    while choices[-1] < min(room, _LONGEST_SLIDE) and text[start - choices[-1] - 1] == text[end - choices[-1] - 1]:
        choices.append(choices[-1] + 1)

    def neatness(back: int) -> int:
        before, first = text[start - back - 1 : start - back] or "\n", text[start - back]
        return 2 if "\n" in (before, first) else int(before.isspace() or first.isspace())

    return max(choices, key=neatness)


def infer(old: str, new: str, reason: Reason = INFERRED) -> Account:
    """Work out an account by comparing a stage's input with its output. Every change is given `reason`."""
    methods = (_by_whitespace, _by_resync, _by_position, _BY_LINES, _by_anchors, _by_subsequence, _BY_WORDS)
    account = Account()
    done = 0
    for gap in _smallest_diff(old, new, methods):
        back = 0
        if not gap.new_length:
            back = _slide(old, gap.old_start, gap.old_end, gap.old_start - done)
        elif not gap.old_length:
            back = _slide(new, gap.new_start, gap.new_end, gap.old_start - done)
        account.append(gap.old_start - back, gap.old_end - back, gap.new_start - back, gap.new_end - back, reason)
        done = gap.old_end - back
    return account
