"""How an adapter's output differs from a pipeline's, as an account and in words."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from inspector.core.account import Account, Reason
from inspector.core.findings import excerpt, visible_length
from inspector.core.infer import infer
from inspector.core.verify.chunks import Fit, Rules, fit, stitch

_DIFFERS = Reason("the adapter's output differs from the pipeline's here")
_CHUNKING = Reason("whitespace trimmed at a cut between chunks")
_NAMES = {
    "\0": "NUL",
    "\t": "a tab",
    "\n": "LF",
    "\r": "CR",
    "\r\n": "CRLF",
    "\x1b": "ESC",
    " ": "a space",
    "\ufeff": "a BOM",
}


def _name(text: str) -> str:
    if text in _NAMES:
        return _NAMES[text]
    if len(text) == 1 and (not text.isprintable() or text == "\ufffd" or unicodedata.combining(text)):
        return f"U+{ord(text):04X}"
    return f"“{excerpt(text, 40)}”" if text.strip() else f"whitespace {text[:12]!r}"


class Difference(NamedTuple):
    expected: str
    actual: str
    cuts: list[int]
    account: Account

    def changes(self) -> list[tuple[int, int, int, int]]:
        return [(a, b, c, d) for a, b, c, d, reason in self.account if reason is _DIFFERS]

    @property
    def missing(self) -> int:
        """Visible characters of the pipeline's output that the adapter's lacks."""
        return sum(visible_length(self.expected[a:b]) for a, b, _, _ in self.changes())

    def _in_whole_words(self) -> list[tuple[int, int, int, int]]:
        """A changed letter says less than the word that it is in."""
        found: list[tuple[int, int, int, int]] = []
        for a, b, c, d in self.changes():
            if (self.expected[a:b] + self.actual[c:d]).isalnum():
                back = len(list(takewhile(str.isalnum, reversed(self.expected[max(a - 30, 0) : a]))))
                on = len(list(takewhile(str.isalnum, self.expected[b : b + 30])))
                if found and found[-1][1] > a - back:
                    a, _, c, _ = found.pop()
                    back = 0
                a, b, c, d = a - back, b + on, c - back, d + on
            found.append((a, b, c, d))
        return found

    def describe(self, most: int = 5) -> list[str]:
        kinds: Counter[tuple[str, str]] = Counter()
        first_at: dict[tuple[str, str], int] = {}
        for a, b, c, d in self._in_whole_words():
            old, new = self.expected[a:b], self.actual[c:d]
            repeats = len(old) if len(old) == len(new) and len(set(old)) == len(set(new)) == 1 else 1
            kind = (old[0], new[0]) if repeats > 1 else (old, new)
            kinds[kind] += repeats
            first_at.setdefault(kind, a)
        sentences = []
        for (old, new), times in kinds.most_common(most):
            one_sided = f"{_name(old)} is missing" if old else f"{_name(new)} was added"
            what = f"{_name(old)} became {_name(new)}" if old and new else one_sided
            line = self.expected.count("\n", 0, first_at[old, new]) + 1
            sentences.append(
                f"{what}, {times:,} times (from line {line:,})" if times > 1 else f"{what} (line {line:,})"
            )
        return sentences + ([f"and {len(kinds) - most:,} more"] if len(kinds) > most else [])


def difference(expected: str, chunks: Sequence[str], rules: Rules, repaired: Fit | None = None) -> Difference:
    """`repaired` places the chunks in a repaired pipeline's output, which tells their overlaps exactly."""
    placed = fit(expected, chunks, rules)
    actual, cuts = stitch(expected, chunks, placed or repaired, rules)
    account = infer(expected, actual, _DIFFERS)
    trimmable = [] if rules.strict else [0, *cuts, len(actual)] if rules.trims_ends else cuts
    for index, (a, b, c, d, _) in enumerate(account):
        if placed:
            account.reasons[index] = _CHUNKING
        elif c == d and expected[a:b].isspace():
            after = bisect_left(trimmable, c)
            if any(not actual[min(cut, c) : max(cut, c)].strip() for cut in trimmable[max(after - 1, 0) : after + 1]):
                account.reasons[index] = _CHUNKING
    return Difference(expected, actual, cuts, account)
