"""How an adapter's output differs from a pipeline's, as an account and in words."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from inspector.core.account import Account, Reason
from inspector.core.findings import excerpt
from inspector.core.infer import infer
from inspector.core.verify.chunks import Rules, fit, stitch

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

    def edits(self) -> list[tuple[str, str]]:
        return [(self.expected[a:b], self.actual[c:d]) for a, b, c, d, reason in self.account if reason is _DIFFERS]

    @property
    def size(self) -> int:
        return sum(max(len(old), len(new)) for old, new in self.edits())

    def describe(self, most: int = 5) -> list[str]:
        kinds: Counter[tuple[str, str]] = Counter()
        for old, new in self.edits():
            repeats = len(old) if len(old) == len(new) and len(set(old)) == len(set(new)) == 1 else 1
            kinds[(old[0], new[0]) if repeats > 1 else (old, new)] += repeats
        sentences = []
        for (old, new), times in kinds.most_common(most):
            what = (
                f"{_name(old)} became {_name(new)}"
                if old and new
                else f"{_name(old or new)} {'is missing' if old else 'was added'}"
            )
            sentences.append(what + (f", {times:,} times" if times > 1 else ""))
        return sentences + ([f"and {len(kinds) - most:,} other differences"] if len(kinds) > most else [])


def difference(expected: str, chunks: Sequence[str], rules: Rules) -> Difference:
    actual, cuts = stitch(chunks, fit(expected, chunks, rules), rules)
    account = infer(expected, actual, _DIFFERS)
    trimmable = [] if rules.strict else [0, *cuts, len(actual)] if rules.trims_ends else cuts
    for index, (a, b, c, d, _) in enumerate(account):
        if c == d and expected[a:b].isspace():
            after = bisect_left(trimmable, c)
            if any(not actual[min(cut, c) : max(cut, c)].strip() for cut in trimmable[max(after - 1, 0) : after + 1]):
                account.reasons[index] = _CHUNKING
    return Difference(expected, actual, cuts, account)
