"""The diff of a session. It is laid out when it is looked at, which for a chat may be never."""

from typing import TYPE_CHECKING

from inspector.core.trace import RAW, StagePair
from inspector.core.verify.comparison import Comparison
from inspector.view.diff.diff import Diff
from inspector.view.diff.layout import Geometry, estimated_lines
from inspector.view.diff.pane import DiffPane
from inspector.view.session.state import State
from inspector.view.work.tracer import Tracer

if TYPE_CHECKING:
    from inspector.core.sources.conversation import Conversation

_COMPARED = StagePair(RAW, 1)  # a comparison is a trace of one stage


def _visible_stages(state: State, tracer: Tracer) -> StagePair:
    """Give the two stages to show: the chosen ones, or earlier ones while those have no text yet."""
    wanted, visible = state.stages, tracer.visible
    if not tracer.ready and wanted.until in state.pipeline.plan.mining:
        wanted = StagePair(RAW, tracer.trace.last_transform.number)
    if visible is tracer.trace or visible.is_provisional:
        return visible.viewable(wanted)
    return wanted if wanted.until <= visible.end_to_end.until else StagePair(RAW, RAW)


class DiffUpdater:
    """This keeps the diff's pane in step with the session, and lays the diff out again only when it must."""

    pane: DiffPane

    def __init__(self) -> None:
        self._shown: object = None
        # A comparison has a pane of its own, so that the place in the source is kept.
        self._panes: dict[bool, DiffPane] = {}

    def forget_places(self) -> None:
        for pane in self._panes.values():
            pane.forget_place()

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
        is_counted = tracer.ready or comparison is not None
        lines = [trace.all_stages[n].line_count if is_counted else estimated_lines(trace.source) for n in stages]
        geometry = Geometry.fit(width, trace, lines, inline=state.inline, hex=state.hex)
        wanted = (trace, stages, geometry.layout, state.fold, tracer.ready, tracer.knows_embedder, conversation)
        if wanted != self._shown:
            self._shown = wanted
            cuts = comparison.cuts if comparison else ()
            speech_in = conversation.speech_in if conversation and conversation.turns and not comparison else None
            diff = Diff(trace, stages, geometry.layout, fold=state.fold, cuts=cuts, speech_in=speech_in)
            if pane := self._panes.get(bool(comparison)):
                pane.height = height
                pane.show(diff)
            self.pane = self._panes[bool(comparison)] = pane or DiffPane(diff, height)
        self.pane.geometry = geometry
        self.pane.resize(height)
