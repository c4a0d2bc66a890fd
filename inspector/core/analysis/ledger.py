"""How much each stage removed and added, by reason."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

from inspector.core.accounts.assemble import ESCAPE
from inspector.core.accounts.span import Nature, Range, Reason, Span, visible_length
from inspector.core.analysis.findings import MAX_PLACES
from inspector.core.pipeline.plan import RAW
from inspector.core.runs.run import Place, Run

_JSON_STRING = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"(\s*:)?')  # within a line, so that a torn one misleads no other


@dataclass
class Amount:
    """Characters, by kind."""

    visible: int = 0
    whitespace: int = 0
    syntax: int = 0

    @property
    def total(self) -> int:
        return self.visible + self.whitespace + self.syntax

    def count(self, text: str, said: str) -> None:
        """`said` is what is left of the text without its syntax."""
        visible = visible_length(said)
        self.visible += visible
        self.whitespace += len(said) - visible
        self.syntax += len(text) - len(said)


@dataclass
class LedgerEntry:
    stage: int
    name: str
    reason: str
    removed: Amount = field(default_factory=Amount)
    added: Amount = field(default_factory=Amount)
    count: int = 0
    places: list[Place] = field(default_factory=list, repr=False)


@dataclass
class Ledger:
    """`input_length - removed + added == output_length`, in characters. An undecodable byte counts as one."""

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
    """The string values of a whole JSON text. A stretch of it cannot tell by itself whether it starts inside one."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _ranges(self) -> list[Range]:
        return [string.span(1) for string in _JSON_STRING.finditer(self._text) if not string[2]]

    def said_in(self, start: int, end: int) -> str:
        said = []
        for index in range(bisect_right(self._ranges, start, key=itemgetter(1)), len(self._ranges)):
            first, stop = self._ranges[index]
            if first >= end:
                break
            said.append(self._text[max(first, start) : min(stop, end)])
        text = "".join(said)
        return ESCAPE.sub(lambda escape: " " if escape[0][1] in "nrt" else "?", text) if "\\" in text else text


def _enter(entry: LedgerEntry, run: Run, changes: list[Span], nature: Nature, values: _JsonValues) -> None:
    before, after = run.input(entry.stage), run.text(entry.stage)
    entry.count += len(changes)
    removed = [before[change.old_start : change.old_end] for change in changes]
    added = [after[change.new_start : change.new_end] for change in changes]
    old, new = "".join(removed), "".join(added)
    if nature is Nature.JSON:
        entry.removed.count(old, "".join([values.said_in(change.old_start, change.old_end) for change in changes]))
    else:
        entry.removed.count(old, old if nature is Nature.TEXT else "")
    entry.added.count(new, new if nature is Nature.TEXT else "")
    for change in changes[: MAX_PLACES - len(entry.places)]:
        if change.old_length:
            entry.places.append(run.place(run.plan[entry.stage].reads, change.old_start))
        else:
            entry.places.append(run.place(entry.stage, change.new_start))


def ledger(runs: Iterable[Run]) -> Ledger:
    """Covers the stages that ran, on the way to the palace."""
    entries: dict[tuple[int, str], LedgerEntry] = {}
    input_length = output_length = 0
    for run in runs:
        input_length += run.length(RAW)
        output_length += run.length(run.last)
        for stage in run.plan.between(RAW, run.last):
            account, name = run.account(stage), run.plan[stage].transform.name
            values = _JsonValues(run.input(stage))
            by_reason: dict[Reason, list[Span]] = defaultdict(list)
            for reason, change in zip(account.reasons, account, strict=True):
                by_reason[reason].append(change)
            for reason, changes in by_reason.items():
                if reason.nature is not Nature.MOVED:
                    entry = entries.setdefault((stage, reason.text), LedgerEntry(stage, name, reason.text))
                    _enter(entry, run, changes, reason.nature, values)
    ordered = sorted(entries.values(), key=lambda entry: (entry.stage, -entry.removed.visible, -entry.removed.total))
    return Ledger(ordered, input_length, output_length)


def visible_removed(run: Run) -> int:
    """The ledger's total for the transforms, without the cost of its rows and their places."""
    said = []
    for stage in run.transformed:
        account, text = run.account(stage), run.input(stage)
        values = _JsonValues(text)
        for reason, start, end in zip(account.reasons, account.old_starts, account.old_ends, strict=True):
            if reason.nature is Nature.TEXT:
                said.append(text[start:end])
            elif reason.nature is Nature.JSON and start < end:
                said.append(values.said_in(start, end))
    return visible_length("".join(said))
