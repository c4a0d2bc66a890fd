"""The two ways to trace a source: all at once, or block by block where the user looks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any

from inspector.core.account import Range
from inspector.core.errors import StageError
from inspector.core.findings import Collector, Finding
from inspector.core.run import Run, character_start
from inspector.core.sequences import LineIndex
from inspector.core.sources.source import Source
from inspector.core.transform import Transform
from inspector.core.window import Window
from inspector.core.write_sanitizer import SanitizerVerdict, sanitize

WINDOW_BYTES = 2048


class Coverage(ABC):
    """Stages count from 1, and the one after the last transform is the sanitizer."""

    def __init__(self, source: Source, transforms: Sequence[Transform]) -> None:
        self.source = source
        self.transforms = transforms
        count = max(-(-len(source.data) // WINDOW_BYTES), 1)
        self.window_count = count - (count > 1 and self.window_start(count - 1) == len(source.data))

    def window_start(self, number: int) -> int:
        """Windows start at a line's start where one is near, and always at a character's."""
        data, nominal = self.source.data, number * WINDOW_BYTES
        if not 0 < nominal < len(data):
            return min(nominal, len(data))
        return data.find(b"\n", nominal - 1, nominal + WINDOW_BYTES - 1) + 1 or character_start(data, nominal)

    def window_at(self, raw_offset: int) -> int:
        number = min(raw_offset // WINDOW_BYTES, self.window_count - 1)
        return number - (self.window_start(number) > raw_offset)

    @property
    def _utf8_decoder(self) -> str | None:
        return next((t.name for t in self.transforms[:1] if t.decodes and t.local), None)

    @property
    @abstractmethod
    def failure(self) -> tuple[int, StageError] | None:
        """The stage that failed, and why."""

    @abstractmethod
    def runs(self, overlap: int = 0) -> Iterator[tuple[Run, int]]:
        """Runs that cover the source, each with the byte at which the next takes over.

        Each reaches `overlap` visible characters beyond that.
        """

    @abstractmethod
    def window(self, number: int) -> Window: ...

    @abstractmethod
    def next_touched(self, number: int, step: int, since: int, until: int) -> int | None:
        """The nearest window from `number`, in the direction `step`, that is not known to be the same at two stages.

        It is out of range if there is none, and None while that would take long to learn of `number` itself.
        """

    def stretches(self) -> Iterator[Range]:
        """The byte ranges that can be traced each by itself."""
        yield 0, len(self.source.data)

    def can_show(self, number: int, stage: int) -> bool:
        """Whether a window of this stage is available without a pass over the source."""
        return True

    @abstractmethod
    def output(self, stage: int) -> str: ...

    @abstractmethod
    def counts(self, stage: int) -> tuple[int, int]: ...

    @abstractmethod
    def verdict(self, stage: int) -> SanitizerVerdict:
        """What the sanitizer would say of a stage's output."""

    @abstractmethod
    def findings(self) -> list[Finding]: ...

    @abstractmethod
    def export(self) -> Any:
        """Do all the slow work. The result can cross to another process, for `adopt`."""

    @abstractmethod
    def adopt(self, exported: Any) -> None: ...


class WholeText(Coverage):
    def __init__(self, source: Source, transforms: Sequence[Transform]) -> None:
        super().__init__(source, transforms)
        self._verdicts: dict[int, SanitizerVerdict] = {}
        self._findings: list[Finding] | None = None
        self._lines: dict[int, LineIndex[str]] = {}

    @cached_property
    def run(self) -> Run:
        return Run(self.source, self.transforms)

    @property
    def failure(self) -> tuple[int, StageError] | None:
        return (len(self.run.effects) + 1, self.run.error) if self.run.error else None

    def runs(self, overlap: int = 0) -> Iterator[tuple[Run, int]]:
        yield self.run, len(self.source.data) + 1

    def _lines_before(self, stage: int, offset: int) -> int:
        if stage not in self._lines:
            self._lines[stage] = LineIndex(self.run.text(stage), "\n")
        return self._lines[stage].before(offset)

    def window(self, number: int) -> Window:
        start, end = (self.run.character_offset(self.window_start(n)) for n in (number, number + 1))
        return Window(self.run, (start, end), number == self.window_count - 1, self._lines_before)

    def next_touched(self, number: int, step: int, since: int, until: int) -> int:
        beyond = self.window_count if step > 0 else -1
        if not any(self.run.account(stage) for stage in range(since + 1, until + 1)):
            return beyond
        return next((n for n in range(number, beyond, step) if self.window(n).touched(since, until)), beyond)

    def output(self, stage: int) -> str:
        return self.run.text(stage)

    def counts(self, stage: int) -> tuple[int, int]:
        return self.run.counts(stage)

    def verdict(self, stage: int) -> SanitizerVerdict:
        while stage > 1 and self.run.text(stage) is self.run.text(stage - 1):
            stage -= 1
        if stage not in self._verdicts:
            self._verdicts[stage] = SanitizerVerdict.of(sanitize(self.run.text(stage)))
        return self._verdicts[stage]

    def findings(self) -> list[Finding]:
        if self._findings is None:
            collector = Collector(self.source)
            collector.add(self.run)
            self._findings = collector.findings(self._utf8_decoder)
        return self._findings

    def export(self) -> Any:
        for stage in range(1, len(self.run.effects) + 1):
            self.verdict(stage)
        if not self.run.error:
            self.counts(len(self.transforms) + 1)
        findings, run = self.findings(), copy(self.run)
        run.data = b""  # whoever adopts it has the source already
        return run, self._verdicts, findings

    def adopt(self, exported: Any) -> None:
        self.run, self._verdicts, self._findings = exported
        self.run.data = self.source.data
