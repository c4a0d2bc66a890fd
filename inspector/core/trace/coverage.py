"""How runs cover a source. `whole_text` does it with one, and `text_blocks` and `chat_blocks` with many."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from inspector.core.accounts.span import Range
from inspector.core.findings.order import sensitive_stages
from inspector.core.mining.chunking import RunDrawers
from inspector.core.runs.pipeline import StagePair, StagePlan
from inspector.core.runs.run import Place, Run, character_start
from inspector.core.runs.window import TextBefore, Window
from inspector.core.sources.source import Source
from inspector.core.system.errors import StageError
from inspector.core.trace.survey import Need, Survey
from inspector.core.write_sanitizer import sanitize

if TYPE_CHECKING:
    from inspector.core.findings.ledger import Ledger

WINDOW_BYTES = 2048


T = TypeVar("T")


class Unsplittable(Exception):
    """A part of the source changes what happens to the rest, so it must be traced whole."""


class Failure(NamedTuple):
    """The stage at which a trace failed, and its error."""

    stage: int
    error: StageError


class Coverage(ABC):
    """A way to cover a source with runs: one for all of it, or one for each block."""

    is_whole = False  # one run covers the source, and is kept
    is_on_demand = False  # any window can be traced at once, and tracing again is cheaper than keeping the text
    is_provisional = False  # it has traced only what is in view, and knows no drawers
    can_grow = False  # `grown` spares tracing it all again

    def __init__(self, source: Source, plan: StagePlan) -> None:
        self.source = source
        self.plan = plan
        self.known: Survey | None = None
        self.window_count = max(math.ceil(len(source.data) / WINDOW_BYTES), 1)
        if self.window_count > 1 and self.window_start(self.window_count - 1) == len(source.data):
            self.window_count -= 1  # the one before it ran on to the end of the last line

    def window_start(self, number: int) -> int:
        """Return the byte at which a window starts: a line's start if one is near, and always a character's."""
        data, nominal = self.source.data, number * WINDOW_BYTES
        if not 0 < nominal < len(data):
            return min(nominal, len(data))
        line_feed = data.find(b"\n", nominal - 1, nominal + WINDOW_BYTES - 1)
        return line_feed + 1 if line_feed >= 0 else character_start(data, nominal)

    def window_at(self, raw_offset: int) -> int:
        number = min(raw_offset // WINDOW_BYTES, self.window_count - 1)
        return number - 1 if self.window_start(number) > raw_offset else number

    def _window(self, number: int, run: Run) -> Window:
        start, end = (run.character_offset(self.window_start(edge)) for edge in (number, number + 1))
        return Window(number, run, Range(start, end), number == self.window_count - 1, self.text_before)

    # Each kind of coverage has its own way to do these.

    @abstractmethod
    def survey(self, need: Need) -> Survey:
        """Go through the source, unless that has been done for this need."""

    @abstractmethod
    def runs(self, overlap: int = 0) -> Iterator[Run]:
        """Give the runs that cover the source. Each reaches `overlap` visible characters into the next."""

    @abstractmethod
    def runs_over(self, start: int, end: int) -> Iterator[tuple[Run, Range]]:
        """Give the runs that cover some bytes, each with its share of them."""

    @abstractmethod
    def window(self, number: int) -> Window:
        """Trace one window, with no more of the source than it needs."""

    @abstractmethod
    def text_before(self, run: Run, stage: int, offset: int) -> TextBefore | None:
        """Measure a stage's whole text up to an offset of a run. Give None until that has been counted."""

    @abstractmethod
    def next_touched(self, number: int, direction: int, stages: StagePair) -> int | None:
        """Find the nearest window that may differ between two stages. See `Trace.next_touched`."""

    @abstractmethod
    def run_with_output(self, offset: int) -> Run:
        """Give the run, with its drawers, whose own part has an offset of the text that is cut into drawers."""

    # These follow from those. A coverage replaces one only where it has a quicker way.

    def learn(self, need: Need) -> None:
        """Do whatever must come before any result is asked for. This alone may raise Unsplittable."""
        self.survey(need)

    def adopt(self, survey: Survey) -> None:
        """Take over a survey that another process made of the same source and plan."""
        self.known = survey

    @property
    def failure(self) -> Failure | None:
        """The stage that failed, or None. A source in which one fails is always traced whole."""
        return None

    def can_show(self, number: int, stage: int) -> bool:
        """Tell whether a window of a stage can be had without a pass over the source."""
        return not (self.is_provisional and stage in self.plan.mining)

    def placed(self) -> RunDrawers | None:
        """Give the drawers of the whole source, if a mine is followed."""
        chunking = self.survey(Need.OUTPUT).chunking if self.plan.mine and not self.is_provisional else None
        return None if chunking is None else RunDrawers(chunking, 0)

    def output_between(self, start: int, end: int) -> str:
        """Give a short part of the text that is cut into drawers, tracing only the blocks that hold it."""
        parts = []
        while start < end:
            run = self.run_with_output(start)
            assert run.placed
            base, last = run.placed.base, run.last_transform
            parts.append(run.text(last)[start - base : min(end - base, run.own(last).end)])
            assert parts[-1]
            start += len(parts[-1])
        return "".join(parts)

    def each_run(self, work: Callable[[Run], T], overlap: int = 0) -> Iterator[T]:
        """Yield the result of `work` for each run, in the order of the source."""
        return map(work, self.runs(overlap))

    def search(self, work: Callable[[Run], T], text: str, *, ignore_case: bool, overlap: int) -> Iterator[T]:
        """Yield the result of `work` for each run that may have a text at some stage, in the order of the source."""
        return self.each_run(work, overlap)

    def pieces(self, stage: int) -> Iterator[str]:
        """Give a stage's text in the pieces that it is held in."""
        if stage == self.plan.sanitizer:
            return iter([sanitize("".join(self.pieces(self.plan.last_transform)))["cleaned"]])
        return self.each_run(lambda run: run.own_text(stage))

    def blocks(self) -> Iterator[Range] | None:
        """Give byte ranges that split no run of whitespace, if the transforms change nothing but whitespace."""
        return None

    def order_hints(self, stages: list[int]) -> dict[int, Place]:
        """Find which of these stages change the output when swapped with the next, and where each first does."""
        return sensitive_stages(self.runs(), stages)

    def ledger(self) -> "Ledger":
        from inspector.core.findings.ledger import ledger  # slow to import

        return ledger(self.runs())

    def grown(self, source: Source) -> "Coverage | None":
        """Cover this source with more at its end, if any of the results still hold."""
        return None
