"""Tracing in blocks, for pipelines whose every transform is local.

A local transform never touches a visible character and never looks past one. So the source may be cut just
before any visible character, provided that the block before the cut is shown a stand-in for it.
"""

import re
from bisect import bisect_right, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from inspector.core.account import Range
from inspector.core.coverage import WINDOW_BYTES, Coverage
from inspector.core.errors import StageError
from inspector.core.findings import Collector, Finding
from inspector.core.progress import report_progress
from inspector.core.run import Run
from inspector.core.sources.source import Source
from inspector.core.transform import Transform
from inspector.core.window import Window
from inspector.core.write_sanitizer import FLAG_PAGES, MAX_CONTENT_LENGTH, SanitizerVerdict, clean, controls_in

BLOCK_BYTES = 32 * WINDOW_BYTES
_QUICK_BLOCKS = 2  # how many may be traced for one repaint
_FEW_CHARACTERS = 16
_Changes = dict[int, Sequence[int]]  # for each stage that changes a block, the windows in which it may
# A byte that starts a character which is neither whitespace nor a control.
_VISIBLE = re.compile(
    rb"[!-~\xc2-\xff]"
    rb"(?<!\xc2(?=[\x85\xa0]))(?<!\xe1(?=\x9a\x80))(?<!\xe3(?=\x80\x80))"
    rb"(?<!\xe2(?=\x80[\x80-\x8a\xa8\xa9\xaf]|\x81\x9f))"
)


def can_cut(source: Source, transforms: Sequence[Transform]) -> bool:
    """Whether every stage is local and visible characters are never far apart."""
    data = source.data
    if not all(transform.local for transform in transforms) or not source.is_bytes:
        return False
    if not (transforms and transforms[0].decodes) and source.strict_failure:
        return False
    for start in range(0, max(len(data) - BLOCK_BYTES, 1), BLOCK_BYTES):
        found = _VISIBLE.search(data, start, start + BLOCK_BYTES + 2)
        if not found or found.start() >= start + BLOCK_BYTES:
            return False
    return True


@dataclass
class _Survey:
    """What one pass over all blocks learns. The lists are indexed by stage."""

    removed: list[int]
    added: list[int]
    lengths: list[int]
    cleaned_lengths: list[int]
    flags: list[set[str]]
    findings: list[Finding] = field(default_factory=list)


class Blockwise(Coverage):
    def __init__(self, source: Source, transforms: Sequence[Transform]) -> None:
        super().__init__(source, transforms)
        self._last = len(transforms)
        self._block_count = -(-len(source.data) // BLOCK_BYTES)
        # At each known cut: the line breaks before it at every stage, and last the sanitized length so far.
        self._tallies = {0: (0,) * (self._last + 3)}
        self._cuts = [0]
        self._changes: dict[int, _Changes] = {}  # by block
        self._allowance = _QUICK_BLOCKS
        self._outline: _Survey | None = None  # of the last stage only

    @property
    def failure(self) -> tuple[int, StageError] | None:
        return None

    def _cut_from(self, offset: int) -> int:
        found = _VISIBLE.search(self.source.data, offset) if offset else None
        return found.start() if found else len(self.source.data) if offset else 0

    def _cut_before(self, offset: int) -> int:
        reach = 1  # a window needs to see the character before it, to know whether it starts a line
        while (cut := self._cut_from(max(offset - reach, 0))) and cut >= offset:
            reach *= 4
        return cut

    def _run(self, start: int, end: int) -> Run:
        run = Run(self.source, self.transforms, (start, end))
        run.sanitizer_room = len(run.data)
        return run

    def _block(self, number: int) -> tuple[int, int]:
        return self._cut_from(number * BLOCK_BYTES), self._cut_from((number + 1) * BLOCK_BYTES)

    def stretches(self) -> Iterator[Range]:
        for number in range(self._block_count):
            report_progress(number / self._block_count)
            start, end = self._block(number)
            if start < end:
                yield start, end

    def runs(self, overlap: int = 0) -> Iterator[tuple[Run, int]]:
        for start, end in self.stretches():
            reach = end
            for _ in range(overlap):
                reach = self._cut_from(reach + 1)
            yield self._run(start, reach), end

    def _record_tally(self, run: Run, end: int) -> None:
        lines = [run.text(stage).count("\n") for stage in range(self._last + 2)]
        gained = (*lines, len(run.text(self._last + 1)) - run.padding)
        if end not in self._tallies:
            insort(self._cuts, end)
            self._tallies[end] = tuple(map(int.__add__, self._tallies[run.start], gained))

    def _tally(self, cut: int) -> tuple[int, ...] | None:
        nearest = self._cuts[bisect_right(self._cuts, cut) - 1]
        if 0 < cut - nearest <= _QUICK_BLOCKS * BLOCK_BYTES:
            self._record_tally(self._run(nearest, cut), cut)
        return self._tallies.get(cut)

    def _lines_before(self, run: Run, stage: int, offset: int) -> int | None:
        within = run.text(stage).count("\n", 0, offset)
        if not stage:
            return self.source.line_at(run.start) - 1 + within
        tally = self._tally(run.start)
        return tally[stage] + within if tally else None

    def _window_may_be_truncated(self, number: int) -> bool:
        return self.window_start(number + 1) > MAX_CONTENT_LENGTH

    def can_show(self, number: int, stage: int) -> bool:
        if stage <= self._last or not self._window_may_be_truncated(number):
            return True
        return self._tally(self._cut_before(self.window_start(number))) is not None

    def window(self, number: int) -> Window:
        start, end = self.window_start(number), self.window_start(number + 1)
        run = self._run(self._cut_before(start), self._cut_from(end))
        if self._window_may_be_truncated(number) and (tally := self._tally(run.start)):
            run.sanitizer_room = max(MAX_CONTENT_LENGTH - tally[-1], 0)
        self._allowance = _QUICK_BLOCKS
        bounds = run.character_offset(start), run.character_offset(end)
        return Window(run, bounds, number == self.window_count - 1, partial(self._lines_before, run))

    def _windows_between(self, start: int, end: int) -> range:
        return range(self.window_at(start), self.window_at(end) + 1)

    def _changed_windows(self, run: Run, stage: int) -> Sequence[int]:
        """Those that a stage may change. Where changes are many, it is not worth finding out which are spared."""
        if sum(run.counts(stage)) > _FEW_CHARACTERS:
            return self._windows_between(run.start, run.start + len(run.data))
        raw = [[run.byte_offset(run.position(at, stage - 1, 0)) for at in change[:2]] for change in run.account(stage)]
        return [number for start, end in raw for number in self._windows_between(start, end)]

    def _changes_of(self, run: Run) -> _Changes:
        return {stage: self._changed_windows(run, stage) for stage in range(1, self._last + 2) if run.changed(stage)}

    def _block_at(self, offset: int) -> int:
        nominal = min(offset // BLOCK_BYTES, self._block_count - 1)
        return nominal - (self._cut_from(nominal * BLOCK_BYTES) > offset)

    def _block_may_be_truncated(self, block: int) -> bool:
        end = self._block(block)[1]
        return end > MAX_CONTENT_LENGTH and (end not in self._tallies or self._tallies[end][-1] > MAX_CONTENT_LENGTH)

    def next_touched(self, number: int, step: int, since: int, until: int) -> int | None:
        beyond = self.window_count if step > 0 else -1
        edge = self.window_start(number) if step > 0 else self.window_start(number + 1) - 1
        for block in range(self._block_at(edge), self._block_count if step > 0 else -1, step):
            if block not in self._changes and self._allowance:
                self._allowance -= 1
                self._changes[block] = self._changes_of(self._run(*self._block(block)))
            changes = self._changes.get(block)
            if changes is None or (until > self._last and self._block_may_be_truncated(block)):
                candidates: Sequence[int] = self._windows_between(*self._block(block))
            else:
                candidates = [n for stage, windows in changes.items() if since < stage <= until for n in windows]
            if ahead := [n for n in candidates if (n - number) * step >= 0]:
                nearest = min(ahead) if step > 0 else max(ahead)
                return None if changes is None and nearest == number else nearest
        return beyond

    def _pass(self, *, every_stage: bool, output: list[str] | None = None) -> _Survey:
        last = self._last
        zeros = [0] * (last + 1)
        survey = _Survey(zeros[:], zeros[:], zeros[:], zeros[:], [set() for _ in zeros])
        collector = Collector(self.source)
        for run, end in self.runs():
            collector.add(run)
            controls = controls_in(run.text(min(1, last)))  # local stages add none
            cleaned: str | None = None
            for stage in range(min(1, last) if every_stage else last, last + 1):
                text = run.text(stage)
                if cleaned is None or text is not run.text(stage - 1):
                    cleaned, flags = clean(text, controls)
                survey.lengths[stage] += len(text) - run.padding
                survey.cleaned_lengths[stage] += len(cleaned) - run.padding
                survey.flags[stage].update(flags)
                if stage and every_stage:
                    removed, added = run.counts(stage)
                    survey.removed[stage] += removed
                    survey.added[stage] += added
            if every_stage:
                self._record_tally(run, end)
                self._changes[run.start // BLOCK_BYTES] = self._changes_of(run)
            if output is not None:
                output.append(run.text(last)[: -1 if run.padding else None])
        survey.findings = collector.findings(self._utf8_decoder)
        self._outline = survey
        return survey

    @cached_property
    def _survey(self) -> _Survey:
        survey = self._pass(every_stage=True)
        self._changes = {block: self._changes.get(block, {}) for block in range(self._block_count)}
        return survey

    def output(self, stage: int) -> str:
        parts: list[str] = []
        if stage >= self._last and not self._outline:
            self._pass(every_stage=False, output=parts)
        else:
            parts += (run.text(min(stage, self._last))[: -1 if run.padding else None] for run, _ in self.runs())
        text = "".join(parts)
        return text if stage <= self._last else clean(text, controls_in(text))[0][:MAX_CONTENT_LENGTH]

    def counts(self, stage: int) -> tuple[int, int]:
        if stage > self._last:
            verdict = self.verdict(self._last)
            return verdict.original_length - verdict.cleaned_length, 0
        return self._survey.removed[stage], self._survey.added[stage]

    def verdict(self, stage: int) -> SanitizerVerdict:
        survey = (self._outline or self._survey) if stage == self._last else self._survey
        cleaned = survey.cleaned_lengths[stage]
        flags = survey.flags[stage] | ({"truncated"} if cleaned > MAX_CONTENT_LENGTH else set())
        in_order = tuple(flag for flag in FLAG_PAGES if flag in flags)
        return SanitizerVerdict(in_order, survey.lengths[stage], min(cleaned, MAX_CONTENT_LENGTH))

    def findings(self) -> list[Finding]:
        return (self._outline or self._survey).findings

    def export(self) -> Any:
        return self._survey, self._tallies, self._changes

    def adopt(self, exported: Any) -> None:
        self._survey, self._tallies, self._changes = exported
        self._cuts = sorted(self._tallies)
