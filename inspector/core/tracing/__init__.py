"""`Trace`, and the types that it hands out. This is all that the layers above the core know of tracing."""

from inspector.core.pipeline.plan import RAW, StageKind, StagePair
from inspector.core.runs.drawers import Cut, Drawer, Whereabouts, name_drawers
from inspector.core.runs.fate import Fate, Loss
from inspector.core.runs.run import Place
from inspector.core.runs.window import Window
from inspector.core.tracing.coverage import Need
from inspector.core.tracing.presets import departure
from inspector.core.tracing.stage import Stage
from inspector.core.tracing.trace import Trace

__all__ = [
    "RAW",
    "Cut",
    "Drawer",
    "Fate",
    "Loss",
    "Need",
    "Place",
    "Stage",
    "StageKind",
    "StagePair",
    "Trace",
    "Whereabouts",
    "Window",
    "departure",
    "name_drawers",
]
