"""How an adapter's output differs from a pipeline's, as an account and in words."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from inspector.core.accounts.account import Account
from inspector.core.accounts.edits import Edit, apply_edits
from inspector.core.accounts.infer import infer
from inspector.core.accounts.span import Range, Reason, Span, visible_length
from inspector.core.findings.quoting import excerpt
from inspector.core.secrets import KnownSecrets, with_stars
from inspector.core.verify.chunks import Fit, Rules, fit, stitch

_DIFFERS = Reason("the adapter's output differs from the pipeline's here")
_CHUNKING = Reason("whitespace trimmed at a cut between chunks")
_LONGEST_WORD = 30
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
    """Name some text for a sentence: an invisible character by its name or code, and anything else as a short quote."""
    if text in _NAMES:
        return _NAMES[text]
    if len(text) == 1 and (not text.isprintable() or text == "\ufffd" or unicodedata.combining(text)):
        return f"U+{ord(text):04X}"
    if not text.strip():
        return f"whitespace {text[:12]!r}"
    quote = excerpt(text, 40)
    is_clipped = quote.endswith("…") and " " in quote and not " ".join(text[:400].split()).startswith(quote)
    return f"“{quote.rpartition(' ')[0]} …”" if is_clipped else f"“{quote}”"


def _word_length(text: str) -> int:
    return len(list(takewhile(str.isalnum, text)))


def _counterparts(ranges: list[Range], account: Account) -> list[Range]:
    """Find what some ranges of an account's input became, with all of each change that reaches into one."""
    found = []
    for start, end in ranges:
        carried = account.carry(start, end)
        found += carried.survivors
        found += (Range(account.new_starts[index], account.new_ends[index]) for index in carried.changes_met)
    return found


class Difference(NamedTuple):
    """The pipeline's output, the adapter's drawers as one text with the `cuts` in it, and the account between them."""

    expected: str
    actual: str
    cuts: list[int]
    account: Account

    def without_secrets(self, known: KnownSecrets) -> "Difference":
        """Put stars over each secret on both sides, and over whatever stands in its place on the other side."""
        old, new = known.ranges_in(self.expected), known.ranges_in(self.actual)
        return self._replace(
            expected=with_stars(self.expected, old + _counterparts(new, self.account.reversed())),
            actual=with_stars(self.actual, new + _counterparts(old, self.account)),
        )

    def without_chunking(self) -> "Difference":
        """Put back the whitespace that was trimmed at cuts, so that only the real differences are left."""
        edits = [Edit(change.old_start, change.old_end, self._texts(change)[1], _DIFFERS) for change in self.changes()]
        account, back = Account.of(edits), self.account.reversed()
        cuts = [account.position(back.position(cut)) for cut in self.cuts]
        return Difference(self.expected, apply_edits(self.expected, edits), cuts, account)

    def changes(self) -> list[Span]:
        """List the real differences, without the whitespace that was trimmed at cuts."""
        return [change for change in self.account if change.reason is _DIFFERS]

    @property
    def missing(self) -> int:
        """The number of visible characters that the pipeline's output has and the adapter's lacks."""
        return sum(visible_length(self.expected[change.old_start : change.old_end]) for change in self.changes())

    def _texts(self, change: Span) -> tuple[str, str]:
        return self.expected[change.old_start : change.old_end], self.actual[change.new_start : change.new_end]

    def _in_whole_words(self) -> list[Span]:
        """Widen each change to whole words, since a changed letter says less than the word that it is in."""
        found: list[Span] = []
        for change in self.changes():
            texts = self._texts(change)
            before = self.expected[max(change.old_start - _LONGEST_WORD, 0) : change.old_start]
            after = self.expected[change.old_end : change.old_end + _LONGEST_WORD]
            back = _word_length(before[::-1]) if any(text[:1].isalnum() for text in texts) else 0
            on = _word_length(after) if any(text[-1:].isalnum() for text in texts) else 0
            in_same_word = found and found[-1].old_end > change.old_start - back
            first = found.pop() if in_same_word else change.shifted(-back, -back)
            found.append(Span(first.old_start, change.old_end + on, first.new_start, change.new_end + on))
        return found

    def describe(self, most: int = 5) -> list[str]:
        """Describe the `most` commonest kinds of change, each in a phrase with its count and first line."""
        kinds: Counter[tuple[str, str]] = Counter()
        first_at: dict[tuple[str, str], int] = {}
        for change in self._in_whole_words():
            old, new = self._texts(change)
            repeats = len(old) if old != new and len(old) == len(new) and len(set(old)) == len(set(new)) == 1 else 1
            kind = (old[0], new[0]) if repeats > 1 else (old, new)
            kinds[kind] += repeats
            first_at.setdefault(kind, change.old_start)
        sentences = []
        for (old, new), times in kinds.most_common(most):
            one_sided = f"{_name(old)} is missing" if old else f"{_name(new)} was added"
            what = f"{_name(old)} became {_name(new)}" if old and new else one_sided
            if "*" in old and old == new:
                what = "something shaped like a secret is changed"
            elif new and len(old) > len(new) + _LONGEST_WORD and (old.startswith(new) or old.endswith(new)):
                what = f"{_name(old)} is missing, except for {_name(new)}"
            line = self.expected.count("\n", 0, first_at[old, new]) + 1
            sentences.append(
                f"{what}, {times:,} times (from line {line:,})" if times > 1 else f"{what} (line {line:,})"
            )
        return sentences + ([f"and {len(kinds) - most:,} more"] if len(kinds) > most else [])


def difference(expected: str, chunks: Sequence[str], rules: Rules, repaired: Fit | None = None) -> Difference:
    """Compare a pipeline's output with an adapter's chunks.

    `repaired` places the chunks in a repaired pipeline's output, which tells their overlaps exactly.
    """
    if rules.chunker:
        rules = Rules(trims_ends=True, rejoins=rules.chunker.name.endswith("exchanges"))
    placed = fit(expected, chunks, rules)
    actual, cuts = stitch(expected, chunks, placed or repaired, rules)
    account = infer(expected, actual, _DIFFERS)
    trimmable = [0, *cuts, len(actual)] if rules.trims_ends else cuts
    for index, change in enumerate(account):
        if placed:
            account.reasons[index] = _CHUNKING
        elif not rules.strict and not change.new_length and expected[change.old_start : change.old_end].isspace():
            at = change.new_start
            after = bisect_left(trimmable, at)
            nearest_cuts = trimmable[max(after - 1, 0) : after + 1]
            if any(not actual[min(cut, at) : max(cut, at)].strip() for cut in nearest_cuts):
                account.reasons[index] = _CHUNKING
    return Difference(expected, actual, cuts, account)
