"""The ledger: how much each stage removed and added, by reason."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from inspector.core.accounts.assemble import ESCAPE
from inspector.core.accounts.span import Nature, Range, Reason, Span, visible_length
from inspector.core.findings.finding import MAX_PLACES
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Place, Run

_JSON_STRING = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"(\s*:)?')  # within a line, so that a torn one misleads no other


@dataclass
class Amount:
    """A count of characters, split into visible text, whitespace, and syntax such as JSON's quotes and keys."""

    visible: int = 0
    whitespace: int = 0
    syntax: int = 0

    @property
    def total(self) -> int:
        return self.visible + self.whitespace + self.syntax

    def add(self, other: "Amount") -> None:
        self.visible += other.visible
        self.whitespace += other.whitespace
        self.syntax += other.syntax

    def count(self, text: str, said: str) -> None:
        """Add the characters of `text`. `said` is what is left of it without its syntax."""
        visible = visible_length(said)
        self.visible += visible
        self.whitespace += len(said) - visible
        self.syntax += len(text) - len(said)


@dataclass
class LedgerEntry:
    """What one stage removed and added for one reason, in `count` changes, with the places of the first few."""

    stage: int
    name: str
    reason: str
    removed: Amount = field(default_factory=Amount)
    added: Amount = field(default_factory=Amount)
    count: int = 0
    places: list[Place] = field(default_factory=list, repr=False)


@dataclass
class Ledger:
    """All that the stages removed and added, in characters. An undecodable byte counts as one.

    It always balances: `input_length - removed + added == output_length`.
    """

    entries: list[LedgerEntry]
    input_length: int
    output_length: int

    @property
    def removed(self) -> int:
        return sum(entry.removed.total for entry in self.entries)

    @property
    def added(self) -> int:
        return sum(entry.added.total for entry in self.entries)

    def as_json(self) -> dict[str, Any]:
        entries = [
            {
                "stage": e.name,
                "reason": e.reason,
                "count": e.count,
                "removed": vars(e.removed),
                "added": vars(e.added),
            }
            for e in self.entries
        ]
        return {"input_length": self.input_length, "output_length": self.output_length, "entries": entries}


class _JsonValues:
    """Finds the string values in a JSON text. It reads whole lines, since a stretch may start inside a string."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._line: Range = Range(0, 0)
        self._ranges: list[tuple[int, int]] = []  # on that line

    def _said_on_line(self, start: int, end: int) -> list[str]:
        text = self._text
        if not self._line[0] <= start < self._line[1]:
            self._line = Range(text.rfind("\n", 0, start) + 1, text.find("\n", start) + 1 or len(text))
            self._ranges = [string.span(1) for string in _JSON_STRING.finditer(text, *self._line) if not string[2]]
        said = []
        for index in range(bisect_right(self._ranges, start, key=itemgetter(1)), len(self._ranges)):
            first, stop = self._ranges[index]
            if first >= end:
                break
            said.append(text[max(first, start) : min(stop, end)])
        return said

    def said_in(self, start: int, end: int) -> str:
        """Return the string values within a range, with one stand-in character for each escape."""
        said = []
        while start < end:
            said += self._said_on_line(start, end)
            start = self._line[1]
        text = "".join(said)
        if "\\" in text:  # as many characters as it stands for, and whitespace where they are
            text = text.replace("\\\\", "?").replace("\\n", " ").replace('\\"', "?")
            text = ESCAPE.sub(lambda escape: " " if escape[0][1] in "rt" else "?", text)
        return text


class StageWork(NamedTuple):
    """One stage's input and output, with the changes between them that are to be entered in the ledger."""

    stage: int
    name: str
    before: str
    after: str
    changes: Iterable[Span]


Entries = dict[tuple[int, str], LedgerEntry]


def _add_changes(entry: LedgerEntry, work: StageWork, changes: list[Span], nature: Nature, values: _JsonValues) -> None:
    """Add changes that share one reason to that reason's entry."""
    entry.count += len(changes)
    old = "".join([work.before[change.old_start : change.old_end] for change in changes])
    new = "".join([work.after[change.new_start : change.new_end] for change in changes])
    if nature is Nature.JSON:
        entry.removed.count(old, "".join([values.said_in(change.old_start, change.old_end) for change in changes]))
    else:
        entry.removed.count(old, old if nature is Nature.TEXT else "")
    entry.added.count(new, new if nature is Nature.TEXT else "")


def place_of(run: Run, stage: int, change: Span) -> Place:
    """Return the place of the text that a change removed or, if it removed none, of the text that it added."""
    if change.old_length:
        return run.place(run.plan[stage].reads, change.old_start)
    return run.place(stage, change.new_start)


def enter(
    entries: Entries, work: StageWork, place: Callable[[Span], Place], placed: Collection[tuple[int, str]] = ()
) -> None:
    """Add a stage's changes to the entries, by reason. `placed` lists the entries that need no more places."""
    by_reason: dict[Reason | None, list[Span]] = defaultdict(list)
    for change in work.changes:
        by_reason[change.reason].append(change)
    values = _JsonValues(work.before)
    for reason, changes in by_reason.items():
        if reason and reason.nature is not Nature.MOVED:
            key = work.stage, reason.text
            entry = entries.setdefault(key, LedgerEntry(work.stage, work.name, reason.text))
            _add_changes(entry, work, changes, reason.nature, values)
            if key not in placed:
                entry.places += map(place, changes[: MAX_PLACES - len(entry.places)])


def enter_run(entries: Entries, run: Run, until: int, placed: Collection[tuple[int, str]] = ()) -> None:
    """Add the changes of every stage up to `until`, leaving out the run's overlap with its neighbours."""
    for stage in run.plan.between(RAW, until):
        own = run.own_changes(stage)
        changes = islice(run.account(stage), own.start, own.stop)
        work = StageWork(stage, run.plan[stage].transform.name, run.input(stage), run.text(stage), changes)
        enter(entries, work, partial(place_of, run, stage), placed)


def merge_entries(entries: Entries, later: Entries) -> None:
    """Add the entries of a later part of the source to `entries`."""
    for key, other in later.items():
        entry = entries.setdefault(key, LedgerEntry(other.stage, other.name, other.reason))
        entry.count += other.count
        entry.removed.add(other.removed)
        entry.added.add(other.added)
        entry.places += other.places[: MAX_PLACES - len(entry.places)]


def in_ledger_order(entries: Entries) -> list[LedgerEntry]:
    """Sort the entries by stage, and within a stage by how much visible text they remove, most first."""
    return sorted(entries.values(), key=lambda entry: (entry.stage, -entry.removed.visible, -entry.removed.total))


def ledger(runs: Iterable[Run]) -> Ledger:
    """Make the ledger of the runs that cover a source, for each stage that ran on the way to the palace."""
    entries: Entries = {}
    input_length = output_length = 0
    for run in runs:
        input_length += run.length(RAW)
        output_length += run.length(run.last)
        enter_run(entries, run, run.last)
    return Ledger(in_ledger_order(entries), input_length, output_length)


def visible_removed(run: Run) -> int:
    """Count the visible characters that the transforms remove, without the cost of making a ledger."""
    said = []
    for stage in run.transformed:
        account, text, own = run.account(stage), run.input(stage), run.own_changes(stage)
        values = _JsonValues(text)
        changes = zip(account.reasons, account.old_starts, account.old_ends, strict=True)
        for reason, start, end in islice(changes, own.start, own.stop):
            if reason.nature is Nature.TEXT:
                said.append(text[start:end])
            elif reason.nature is Nature.JSON and start < end:
                said.append(values.said_in(start, end))
    return visible_length("".join(said))
