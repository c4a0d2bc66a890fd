"""How runs cover a source. `whole` does it with one, and `blocks` and `chat` with many."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from enum import Flag, auto
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from inspector.core.accounts.span import Range
from inspector.core.analysis.findings import Finding
from inspector.core.analysis.order import sensitive_stages
from inspector.core.errors import StageError
from inspector.core.mining.chunking import Placed
from inspector.core.pipeline.plan import Plan, StagePair
from inspector.core.runs.run import Counts, Place, Run, character_start
from inspector.core.runs.window import Window
from inspector.core.sources.source import Source
from inspector.core.write_sanitizer import SanitizerVerdict

if TYPE_CHECKING:
    from inspector.core.analysis.ledger import Ledger
    from inspector.core.conversation.index import TurnIndex

WINDOW_BYTES = 2048


T = TypeVar("T")


class Need(Flag):
    """What is about to be asked for. A large chat is then gone through once, and for no more than that."""

    OUTPUT = 0  # with its drawers; all the others include it
    FINDINGS = auto()
    COUNTS = auto()
    LEDGER = auto()
    ORDER = auto()


class Unsplittable(Exception):
    """A part of the source changes what happens to the rest, so it must be traced whole."""


class Failure(NamedTuple):
    stage: int
    error: StageError


class Coverage(ABC):
    is_provisional = False
    can_grow = False

    def __init__(self, source: Source, plan: Plan) -> None:
        self.source = source
        self.plan = plan
        self.window_count = max(math.ceil(len(source.data) / WINDOW_BYTES), 1)
        if self.window_count > 1 and self.window_start(self.window_count - 1) == len(source.data):
            self.window_count -= 1  # the one before it ran on to the end of the last line

    def window_start(self, number: int) -> int:
        """Windows start at a line's start where one is near, and always at a character's."""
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
        return Window(number, run, (start, end), number == self.window_count - 1, self)

    def learn(self, need: Need) -> None:  # noqa: B027
        """Called before any result is asked for. May raise Unsplittable."""

    def grown(self, source: Source) -> "Coverage | None":
        """For this source with more at its end, if any of the results still hold."""
        return None

    def each_run(self, work: Callable[[Run], T], overlap: int = 0) -> Iterator[T]:
        return map(work, self.runs(overlap))

    def pieces(self, stage: int) -> Iterator[str]:
        """A stage's output, as it is held."""
        yield self.output(stage)

    def order_hints(self, stages: list[int]) -> dict[int, Place]:
        return sensitive_stages(self.runs(), stages)

    def ledger(self) -> "Ledger":
        from inspector.core.analysis.ledger import ledger  # slow to import

        return ledger(self.runs())

    @property
    def turns(self) -> "TurnIndex | None":
        """If they have been found on the way."""
        return None

    @property
    def losing_turns(self) -> list[int] | None:
        """Those that lose speech to a transform, if they have been found on the way."""
        return None

    @abstractmethod
    def runs_over(self, start: int, end: int) -> Iterator[tuple[Run, Range]]:
        """Those that cover some bytes, each with its share of them."""

    @property
    @abstractmethod
    def failure(self) -> Failure | None: ...

    @abstractmethod
    def runs(self, overlap: int = 0) -> Iterator[Run]:
        """Runs that cover the source. Each reaches `overlap` visible characters into the next."""

    @abstractmethod
    def window(self, number: int) -> Window: ...

    @abstractmethod
    def lines_before(self, run: Run, stage: int, offset: int) -> int | None: ...

    @abstractmethod
    def characters_before(self, run: Run, stage: int, offset: int) -> int | None: ...

    @abstractmethod
    def next_touched(self, number: int, direction: int, stages: StagePair) -> int | None: ...

    @abstractmethod
    def can_show(self, number: int, stage: int) -> bool: ...

    @abstractmethod
    def placed(self) -> Placed | None:
        """The drawers of the whole source, if there is a mine."""

    @abstractmethod
    def output(self, stage: int) -> str: ...

    @abstractmethod
    def counts(self, stage: int) -> Counts: ...

    @abstractmethod
    def verdict(self, stage: int) -> SanitizerVerdict: ...

    @abstractmethod
    def findings(self) -> list[Finding]: ...

    @abstractmethod
    def export(self) -> Any: ...

    @abstractmethod
    def adopt(self, exported: Any) -> None: ...
