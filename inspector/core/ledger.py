"""How much each stage removed and added, by reason."""

import re
from dataclasses import dataclass, field
from typing import Any

from inspector.core.account import Nature, Reason
from inspector.core.coverage import Coverage
from inspector.core.findings import MAX_PLACES, visible_length
from inspector.core.jsondoc import STRING
from inspector.core.run import Place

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


def ledger(coverage: Coverage) -> Ledger:
    """Covers the stages that ran."""
    entries: dict[tuple[int, str], LedgerEntry] = {}
    input_length = output_length = 0
    for run, _ in coverage.runs():
        input_length += len(run.text(0)) - run.padding
        output_length += len(run.text(len(run.effects))) - run.padding
        for stage in range(1, len(run.effects) + 1):
            before, after = run.text(stage - 1), run.text(stage)
            grouped: dict[Reason, list[tuple[int, int, int, int, Reason]]] = {}
            for change in run.account(stage):
                grouped.setdefault(change[4], []).append(change)
            for reason, changes in grouped.items():
                if reason.nature is Nature.MOVED:
                    continue
                entry = entries.setdefault(
                    (stage, reason.text), LedgerEntry(stage, run.transforms[stage - 1].name, reason.text)
                )
                entry.count += len(changes)
                removed, added = [before[c[0] : c[1]] for c in changes], [after[c[2] : c[3]] for c in changes]
                for amount, texts in ((entry.removed, removed), (entry.added, added)):
                    for text in texts if reason.nature is Nature.JSON else ["".join(texts)]:
                        amount.count(text, reason.nature)
                for a, b, c, _, _ in changes[: MAX_PLACES - len(entry.places)]:
                    entry.places.append(run.place(stage - 1, a) if a < b else run.place(stage, c))
    ordered = sorted(entries.values(), key=lambda e: (e.stage, -e.removed.visible, -e.removed.total))
    return Ledger(ordered, input_length, output_length)
