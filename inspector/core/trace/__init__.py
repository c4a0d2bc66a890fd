"""`Trace`, and the types that it hands out. This is all that the layers above the core know of tracing."""

from inspector.core.mining.embedder import Cause, Embedder, UnknownEmbedder, Unseen
from inspector.core.runs.drawers import Cut, Drawer, Whereabouts, name_drawers
from inspector.core.runs.pipeline import RAW, StageKind, StagePair
from inspector.core.runs.run import Place
from inspector.core.runs.turn_fate import Loss, TurnFate
from inspector.core.runs.window import Window
from inspector.core.trace.survey import Need, Survey
from inspector.core.trace.trace import Stage, Trace, departure

__all__ = [
    "RAW",
    "Cause",
    "Cut",
    "Drawer",
    "Embedder",
    "Loss",
    "Need",
    "Place",
    "Stage",
    "StageKind",
    "StagePair",
    "Survey",
    "Trace",
    "TurnFate",
    "UnknownEmbedder",
    "Unseen",
    "Whereabouts",
    "Window",
    "departure",
    "name_drawers",
]
