"""A trace: its results, and what a screen needs to show them without waiting."""

from collections.abc import Iterator

from inspector.core.accounts.span import Range
from inspector.core.pipeline.plan import StageKind, StagePair
from inspector.core.runs.window import Window
from inspector.core.sources.source import Source
from inspector.core.tracing.blocks import Blockwise
from inspector.core.tracing.choosing import coverage_for, is_quick, preview_of
from inspector.core.tracing.coverage import Need, Unsplittable
from inspector.core.tracing.results import Results
from inspector.core.tracing.whole import WholeText


class Trace(Results):
    """What a pipeline does to a source.

    `stages` has those of the transforms. `all_stages` has every kind, and a stage's number is its index there.
    """

    # Windows: how a diff reads a trace

    def window(self, number: int) -> Window:
        return self._covered().window(number)

    def window_start(self, number: int) -> int:
        """As a raw offset."""
        return self._coverage.window_start(number)

    def window_at(self, raw_offset: int) -> int:
        return self._coverage.window_at(raw_offset)

    def can_show(self, number: int, stage: int) -> bool:
        """Whether a window of this stage is available without a pass over the source."""
        return self._covered().can_show(number, stage)

    def next_touched(self, number: int, direction: int, stages: StagePair) -> int | None:
        """The nearest window from `number`, forwards (1) or back (-1), that is not known to be the same at both stages.

        It is out of range if there is none, and None while that would take long to learn of `number` itself.
        """
        if any(stage in self._plan.mining for stage in self._plan.between(*stages)):
            return number  # nearly every window has a cut
        return self._covered().next_touched(number, direction, stages)

    def stretches_of_gaps(self, stages: StagePair) -> Iterator[Range] | None:
        """If these stages change only the gaps between visible characters: byte ranges that split no such gap."""
        if isinstance(self._coverage, Blockwise) and self.all_stages[stages.until].kind is StageKind.TRANSFORM:
            return self._coverage.blocks()
        return None

    # Slow work

    @property
    def is_quick(self) -> bool:
        """Whether all results can be worked out between two keys."""
        return is_quick(self.source, self._plan)

    @property
    def is_in_memory(self) -> bool:
        """Whether a question can be answered from what this object holds, without tracing again."""
        return isinstance(self._coverage, WholeText) and self._coverage.has_run

    def preview(self) -> "Trace":
        """A trace whose windows can be shown at once."""
        return (
            self
            if isinstance(self._coverage, Blockwise)
            else Trace(self.source, *preview_of(self.source, self.pipeline))
        )

    def prepare(self, need: Need = Need.FINDINGS | Need.COUNTS) -> None:
        """Do the slow work now, in one pass. By default, that is all that a screen would have to wait for."""
        self._covered(need)

    @property
    def can_grow(self) -> bool:
        """Whether `grown` spares tracing it all again."""
        return self._coverage.can_grow

    def grown(self, source: Source) -> "Trace":
        """The trace of this source with more at its end. This one is of no use afterwards."""
        return Trace(source, self.pipeline, lambda *covered: self._coverage.grown(source) or coverage_for(*covered))

    def export(self) -> object:
        """Do all the slow work. The result can cross to another process, for `adopt`."""
        return self._covered(Need.FINDINGS | Need.COUNTS).export()

    def adopt(self, exported: object) -> None:
        try:
            self._coverage.adopt(exported)
        except Unsplittable:
            self._covered.coverage = WholeText(self.source, self._plan)
            self._coverage.adopt(exported)
