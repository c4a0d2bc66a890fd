"""A finding: something that was lost or is wrong, placed in the source."""

from dataclasses import dataclass, field
from typing import Any

from inspector.core.accounts.effect import Severity
from inspector.core.mining.standing import Exclusion
from inspector.core.runs.run import Place

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
MAX_PLACES = 20


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    stage: str | None
    raw_offset: int
    line: int
    count: int = 1
    lost: int = field(default=0, repr=False)  # visible characters
    places: tuple[Place, ...] = field(default=(), repr=False)

    def as_json(self) -> dict[str, Any]:
        keys = ("code", "severity", "message", "stage", "raw_offset", "line", "count")
        return {key: getattr(self, key) for key in keys} | {"raw_offsets": [p.raw_offset for p in self.places]}


def visible_length(text: str) -> int:
    return sum(map(len, text.split()))


def excerpt(text: str, length: int = 60) -> str:
    flat = " ".join(text[: length * 8].split())
    return flat if len(flat) <= length and len(text) <= length * 8 else flat[: length - 1] + "…"


def not_mined(exclusion: Exclusion, *, matters: bool = True, lost: int = 0) -> Finding:
    """For a whole file. It `matters` unless that is by design, or the file holds no readable text."""
    severity: Severity = "warning" if matters and not exclusion.by_design else "note"
    reason = exclusion.reason if matters or exclusion.by_design else exclusion.cause
    return Finding("not_mined", severity, f"No drawer: {reason}", None, 0, 1, lost=lost, places=(Place(0),))
