"""The diff of a session. It is laid out when it is looked at, which for a chat may be never."""

from typing import TYPE_CHECKING

from inspector.core.tracing import RAW, StagePair
from inspector.core.verify.comparison import Comparison
from inspector.view.diff.diff import Diff
from inspector.view.diff.layout import Geometry
from inspector.view.diff.viewport import Viewport
from inspector.view.session.state import State
from inspector.view.work.tracer import Tracer

if TYPE_CHECKING:
    from inspector.core.conversation.conversation import Conversation

_COMPARED = StagePair(RAW, 1)  # a comparison is a trace of one stage


def _visible_stages(state: State, tracer: Tracer) -> StagePair:
    """Those chosen, as far as they have a text yet."""
    wanted, visible = state.stages, tracer.visible
    if not tracer.ready and wanted.until in state.pipeline.plan.mining:
        wanted = StagePair(RAW, tracer.trace.last_transform.number)
    if visible is tracer.trace or visible.is_provisional:
        return visible.viewable(wanted)
    return wanted if wanted.until <= visible.end_to_end.until else StagePair(RAW, RAW)


class Diffing:
    viewport: Viewport
    geometry: Geometry

    def __init__(self) -> None:
        self._shown: object = None
        # A comparison has a viewport of its own, so that the place in the source is kept.
        self._viewports: dict[bool, Viewport] = {}

    def forget_places(self) -> None:
        for viewport in self._viewports.values():
            viewport.forget_place()

    def update(
        self,
        state: State,
        tracer: Tracer,
        comparison: Comparison | None,
        conversation: "Conversation | None",
        size: tuple[int, int],
    ) -> None:
        width, height = size
        trace = comparison.trace if comparison else tracer.visible
        stages = _COMPARED if comparison else _visible_stages(state, tracer)
        self.geometry = Geometry.fit(width, trace, inline=state.inline, hex=state.hex)
        wanted = (trace, stages, self.geometry.layout, state.fold, tracer.ready, conversation)
        if wanted != self._shown:
            self._shown = wanted
            cuts = comparison.cuts if comparison else ()
            speech_in = conversation.speech_in if conversation and conversation.turns and not comparison else None
            diff = Diff(trace, stages, self.geometry.layout, fold=state.fold, cuts=cuts, speech_in=speech_in)
            if viewport := self._viewports.get(bool(comparison)):
                viewport.height = height
                viewport.show(diff)
            self.viewport = self._viewports[bool(comparison)] = viewport or Viewport(diff, height)
        self.viewport.resize(height)
