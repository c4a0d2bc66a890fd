"""`Trace`, and the types that it hands out. This is all that the layers above the core know of tracing."""

from inspector.core.pipeline.plan import RAW, StageKind, StagePair
from inspector.core.runs.run import Event, Place
from inspector.core.runs.window import Window
from inspector.core.tracing.stage import Stage
from inspector.core.tracing.trace import Trace

__all__ = ["RAW", "Event", "Place", "Stage", "StageKind", "StagePair", "Trace", "Window"]
