"""A finding: something that was lost or is wrong, placed in the source."""

from dataclasses import dataclass, field
from typing import Any

from inspector.core.accounts.effect import Severity
from inspector.core.analysis.codes import CODES, ROUTINE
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
    spoiled: int = field(default=0, repr=False)  # characters that are stored, and should not be
    own_advice: str = field(default="", repr=False)

    @property
    def advice(self) -> str:
        """What to do about it, in a sentence."""
        is_routine = self.severity == "note" and self.code not in ("duplicate", "order_matters")
        return self.own_advice or (ROUTINE if is_routine else CODES[self.code].advice)

    def as_json(self) -> dict[str, Any]:
        keys = ("code", "severity", "message", "stage", "raw_offset", "line", "count", "advice")
        return {key: getattr(self, key) for key in keys} | {"raw_offsets": [p.raw_offset for p in self.places]}


def not_mined(exclusion: Exclusion, *, matters: bool = True, lost: int = 0) -> Finding:
    """For a whole file. It `matters` unless that is by design, or the file holds no readable text."""
    severity: Severity = "warning" if matters and not exclusion.by_design else "note"
    reason = exclusion.reason if matters or exclusion.by_design else exclusion.cause
    cure = exclusion.cure if severity == "warning" else None
    advice = f"{cure[0].upper()}{cure[1:]}." if cure else ""
    message = f"No drawer: {reason.removesuffix(f'; {cure}')}"
    return Finding("not_mined", severity, message, None, 0, 1, lost=lost, places=(Place(0),), own_advice=advice)
