"""How much each stage removed and added, by reason."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from inspector.core.accounts.jsondoc import STRING
from inspector.core.accounts.span import Nature, Reason, Span
from inspector.core.analysis.findings import MAX_PLACES, visible_length
from inspector.core.pipeline.plan import RAW
from inspector.core.runs.run import Place, Run

_JSON_STRING = re.compile(rf"({STRING})(\s*:)?")


@dataclass
class Amount:
    """Characters, by kind."""

    visible: int = 0
    whitespace: int = 0
    syntax: int = 0

    @property
    def total(self) -> int:
        return self.visible + self.whitespace + self.syntax

    def count(self, text: str, nature: Nature) -> None:
        if nature is Nature.TEXT:
            said = text
        elif nature is not Nature.JSON:
            said = ""
        elif text.lstrip()[:1] in ('"', "{", "[") or '":' in text:
            said = "".join([string[1:-1] for string, colon in _JSON_STRING.findall(text) if not colon])
        else:
            said = text.strip('{}[],:"')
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


def _enter(entry: LedgerEntry, run: Run, changes: list[Span], nature: Nature) -> None:
    before, after = run.input(entry.stage), run.text(entry.stage)
    entry.count += len(changes)
    removed = [before[change.old_start : change.old_end] for change in changes]
    added = [after[change.new_start : change.new_end] for change in changes]
    for amount, texts in ((entry.removed, removed), (entry.added, added)):
        if nature is not Nature.JSON:  # only JSON has to be read a piece at a time
            texts = ["".join(texts)]
        for text in texts:
            amount.count(text, nature)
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
            by_reason: dict[Reason, list[Span]] = defaultdict(list)
            for reason, change in zip(account.reasons, account, strict=True):
                by_reason[reason].append(change)
            for reason, changes in by_reason.items():
                if reason.nature is not Nature.MOVED:
                    entry = entries.setdefault((stage, reason.text), LedgerEntry(stage, name, reason.text))
                    _enter(entry, run, changes, reason.nature)
    ordered = sorted(entries.values(), key=lambda entry: (entry.stage, -entry.removed.visible, -entry.removed.total))
    return Ledger(ordered, input_length, output_length)
