r"""Tracing text in blocks, only where the user looks.

A *local* transform never touches a visible character and never looks past one. So if every transform is local,
the source may be split just before any visible character, if the block before that *seam* is shown a stand-in for it:

    source      a · ↵ ↵ ↵ ↵ · b · ↵
                              ▲ a seam
    block 0     a · ↵ ↵ ↵ ↵ · x          the x keeps `whitespace_trim` off the block's end, and is dropped afterwards
    block 1                   b · ↵

A seam at a line break would not be safe: it could split a run of blank lines.

>>> from inspector.core.transforms import line_trim, whitespace_trim
>>> data = b"a \n\n\n\n b \n"
>>> seam_from(data, 2), seam_before(data, 7)
(7, 0)
>>> def tidy(block):
...     return whitespace_trim(line_trim(block.decode()))
>>> tidy(data[:7] + b"x")[:-1] + tidy(data[7:]) == tidy(data)
True

    source    ├── block 0 ──┼── block 1 ──┼── block 2 ──┤     64 KiB each
    on screen                  ├ window ┤                     2 KiB, traced alone from the seams around it, at once
    survey    ─────────────────────────────────────────▶      one pass over all blocks, in the background

The survey learns what no block knows: the counts, the findings, and the lines and characters before each block.
Until it is done, a far window has no line numbers, and a stage that depends on all the text before it cannot be shown.
"""

import math
import re
from bisect import bisect_right, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.findings.collector import Collector
from inspector.core.mining.chunking import Chunking, RunDrawers
from inspector.core.mining.project_chunker import ProjectChunker
from inspector.core.runs.pipeline import RAW, StagePair, StagePlan
from inspector.core.runs.run import Run
from inspector.core.runs.window import TextBefore, Window
from inspector.core.sources.source import Source
from inspector.core.system.progress import report_progress
from inspector.core.trace.coverage import WINDOW_BYTES, Coverage
from inspector.core.trace.survey import Need, Survey, Totals, last_totals, mining_totals, stage_totals
from inspector.core.write_sanitizer import MAX_CONTENT_LENGTH

BLOCK_BYTES = 32 * WINDOW_BYTES

_VISIBLE = re.compile(
    rb"""
    [!-~\xc2-\xff]                                          # the first byte of a character that is no ASCII control,
    (?<! \xc2 (?= [\x85\xa0] ))                             # nor NEL or NBSP,
    (?<! \xe1 (?= \x9a\x80 ))                               # nor U+1680,
    (?<! \xe2 (?= \x80[\x80-\x8a\xa8\xa9\xaf] | \x81\x9f )) # nor a space of U+2000 to U+205F,
    (?<! \xe3 (?= \x80\x80 ))                               # nor U+3000
    """,
    re.VERBOSE,
)


def seam_from(data: bytes, offset: int) -> int:
    """Return the first seam at or after `offset`. The two ends of the source are seams too."""
    if offset == 0:
        return 0
    found = _VISIBLE.search(data, offset)
    return found.start() if found else len(data)


def seam_before(data: bytes, offset: int) -> int:
    """Return a seam shortly before `offset`, or the start of the source."""
    reach = 1
    while (seam := seam_from(data, max(offset - reach, 0))) and seam >= offset:
        reach *= 4
    return seam


def can_split(source: Source, plan: StagePlan) -> bool:
    """Tell whether text can be traced in blocks: every transform is local, none can fail, and no block is blank."""
    data, transforms = source.data, plan.transforms
    if not all(transform.local for transform in transforms) or not source.is_bytes:
        return False
    if plan.mine and plan.mine.mode != "projects":  # a chat's chunker looks at all of its text
        return False
    if not (transforms and transforms[0].decodes) and source.strict_failure:
        return False
    for start in range(0, max(len(data) - BLOCK_BYTES, 1), BLOCK_BYTES):
        found = _VISIBLE.search(data, start, start + BLOCK_BYTES + 2)
        if not found or found.start() >= start + BLOCK_BYTES:
            return False
    return True


_QUICK_BLOCKS = 2  # how many may be traced for one repaint
_RUNS_KEPT = 4
_FEW_WINDOWS = 8
_FEW_CHARACTERS = 16

_Touched = dict[int, Sequence[int]]  # for each stage that changes a block, the windows in which it may


class _Tally(NamedTuple):
    """The line feeds and characters before a seam, by stage. A mine's stages have none until the drawers are known."""

    line_feeds: dict[int, int]
    characters: dict[int, int]

    def plus(self, totals: dict[int, Totals]) -> "_Tally":
        return _Tally(
            {stage: count + totals[stage].line_feeds for stage, count in self.line_feeds.items()},
            {stage: count + totals[stage].length for stage, count in self.characters.items()},
        )


@dataclass(kw_only=True)
class _TextSurvey(Survey):
    """A survey of text in blocks, with what it takes to number any window's lines and to skip unchanged ones."""

    tallies: dict[int, _Tally]  # by seam
    touched: dict[int, _Touched]  # by block


def _block_totals(run: Run) -> dict[int, Totals]:
    """Measure every stage of a block, with those of the mine if its drawers are known."""
    return stage_totals(run) | _mined_totals(run)


def _mined_totals(run: Run) -> dict[int, Totals]:
    totals = {stage: mining_totals(run.input(stage), run.effect(stage)) for stage in run.plan.mining if run.placed}
    return {stage: replace(total, length=total.length - run.padding) for stage, total in totals.items()}


class TextBlocks(Coverage):
    """Covers text with a run for each block, and makes each only when it is wanted."""

    is_on_demand = True

    def __init__(self, source: Source, plan: StagePlan) -> None:
        super().__init__(source, plan)
        self._block_count = math.ceil(len(source.data) / BLOCK_BYTES)
        self._tallied = [stage.number for stage in plan.stages if stage.number not in plan.mining]
        self._tallies = {0: _Tally(dict.fromkeys(self._tallied, 0), dict.fromkeys(self._tallied, 0))}  # by seam
        self._tallied_seams = [0]
        self._touched: dict[int, _Touched] = {}  # by block
        self._blocks_left_to_trace = _QUICK_BLOCKS
        self._with_output: dict[Range, Run] = {}  # the latest runs that were asked for by their output

    def _seam_from(self, offset: int) -> int:
        return seam_from(self.source.data, offset)

    def _run(self, start: int, end: int) -> Run:
        run = Run(self.source, self.plan, Range(start, end))
        run.sanitizer_room = len(run.data)
        return run

    def _block(self, number: int) -> Range:
        """Return the bytes of a block, from seam to seam."""
        return Range(self._seam_from(number * BLOCK_BYTES), self._seam_from((number + 1) * BLOCK_BYTES))

    def blocks(self) -> Iterator[Range]:
        for number in range(self._block_count):
            report_progress(number / self._block_count)
            start, end = self._block(number)
            if start < end:
                yield Range(start, end)

    def _runs_without_drawers(self) -> Iterator[Run]:
        """Trace each block, without its drawers."""
        return (self._run(start, end) for start, end in self.blocks())

    def _with_drawers(self, run: Run, chunking: Chunking | None) -> Run:
        """Give a run its drawers, if they and the length of the output before it are known, and return it."""
        if chunking is not None and (tally := self._tally(run.start)):
            run.placed = RunDrawers(chunking, tally.characters[self.plan.last_transform])
        return run

    def runs(self, overlap: int = 0) -> Iterator[Run]:
        chunking = self.survey(Need.OUTPUT).chunking if self.plan.mine else None
        for start, end in self.blocks():
            reach = end
            for _ in range(overlap):
                reach = self._seam_from(reach + 1)
            run = self._with_drawers(self._run(start, reach), chunking)
            run.end = end
            yield run

    def _record_tally(self, run: Run, totals: dict[int, Totals]) -> None:
        if run.end not in self._tallies:
            self._tallies[run.end] = self._tallies[run.start].plus(totals)
            insort(self._tallied_seams, run.end)

    @property
    def _chunking(self) -> Chunking | None:
        """The drawer boundaries, or None before the full pass."""
        return self.known.chunking if self.known else None

    def _tally(self, seam: int) -> _Tally | None:
        """Return the tally at a seam, tracing up to it if a known one is near. Return None if it is too far."""
        nearest = self._tallied_seams[bisect_right(self._tallied_seams, seam) - 1]
        if 0 < seam - nearest <= _QUICK_BLOCKS * BLOCK_BYTES:
            run = self._with_drawers(self._run(nearest, seam), self._chunking)
            self._record_tally(run, _block_totals(run))
        return self._tallies.get(seam)

    def text_before(self, run: Run, stage: int, offset: int) -> TextBefore | None:
        within, tally = run.text(stage).count("\n", 0, offset), self._tally(run.start)
        if tally and stage in tally.characters:
            return TextBefore(tally.line_feeds[stage] + within, tally.characters[stage] + offset)
        return TextBefore(self.source.line_at(run.start) - 1 + within, None) if stage == RAW else None

    def _window_may_be_truncated(self, number: int) -> bool:
        return self.window_start(number + 1) > MAX_CONTENT_LENGTH

    def _seam_before_window(self, number: int) -> int:
        """Return a seam strictly before a window, since the character before it tells whether it starts a line."""
        return seam_before(self.source.data, self.window_start(number))

    def can_show(self, number: int, stage: int) -> bool:
        if stage in self.plan.mining:
            return self._chunking is not None
        if stage == self.plan.sanitizer and self._window_may_be_truncated(number):
            return self._tally(self._seam_before_window(number)) is not None
        return True

    def window(self, number: int) -> Window:
        run = self._run(self._seam_before_window(number), self._seam_from(self.window_start(number + 1)))
        if self._window_may_be_truncated(number) and (tally := self._tally(run.start)):
            run.sanitizer_room = max(MAX_CONTENT_LENGTH - tally.characters[self.plan.sanitizer], 0)
        self._blocks_left_to_trace = _QUICK_BLOCKS
        return self._window(number, self._with_drawers(run, self._chunking))

    def _windows_between(self, start: int, end: int) -> range:
        return range(self.window_at(start), self.window_at(end) + 1)

    def _changed_windows(self, run: Run, stage: int) -> Sequence[int]:
        """List the windows that a stage may change. With many changes or few windows, that is all of the run's."""
        if self.window_count <= _FEW_WINDOWS or sum(run.counts(stage)) > _FEW_CHARACTERS:
            return self._windows_between(run.start, run.start + len(run.data))

        def raw_offset(offset: int) -> int:
            return run.byte_offset(run.position(offset, self.plan[stage].reads, RAW))

        windows: list[int] = []
        for change in run.account(stage):
            windows += self._windows_between(raw_offset(change.old_start), raw_offset(change.old_end))
        return windows

    def _touched_in(self, run: Run) -> _Touched:
        changing = (stage for stage in self._tallied if stage != RAW and run.changed(stage))
        return {stage: self._changed_windows(run, stage) for stage in changing}

    def _block_at(self, offset: int) -> int:
        number = min(offset // BLOCK_BYTES, self._block_count - 1)
        return number - 1 if self._seam_from(number * BLOCK_BYTES) > offset else number

    def _block_may_be_truncated(self, block: int) -> bool:
        _, end = self._block(block)
        length = self._tallies[end].characters[self.plan.sanitizer] if end in self._tallies else end
        return length > MAX_CONTENT_LENGTH

    def next_touched(self, number: int, direction: int, stages: StagePair) -> int | None:
        if direction > 0:
            blocks = range(self._block_at(self.window_start(number)), self._block_count)
        else:
            blocks = range(self._block_at(self.window_start(number + 1) - 1), -1, -1)
        between = self.plan.between(*stages)
        for block in blocks:
            if block not in self._touched and self._blocks_left_to_trace:
                self._blocks_left_to_trace -= 1
                self._touched[block] = self._touched_in(self._run(*self._block(block)))
            touched = self._touched.get(block)
            if touched is None or (self.plan.sanitizer in between and self._block_may_be_truncated(block)):
                candidates: Sequence[int] = self._windows_between(*self._block(block))
            else:
                candidates = [window for stage in between for window in touched.get(stage, ())]
            if ahead := [window for window in candidates if (window - number) * direction >= 0]:
                nearest = min(ahead) if direction > 0 else max(ahead)
                return None if touched is None and nearest == number else nearest
        return self.window_count if direction > 0 else -1

    def learn(self, need: Need) -> None:
        """Survey only for counts. Windows need no survey, and findings may yet come in one pass with the output."""
        if Need.COUNTS in need:
            self.survey(need)

    def survey(self, need: Need) -> Survey:
        if self.known is None or (Need.COUNTS in need and Need.COUNTS not in self.known.has):
            self.known = self._full_survey()
        return self.known

    def _full_survey(self) -> _TextSurvey:
        plan, mine = self.plan, self.plan.mine
        collector, chunker = Collector(self.source, plan), ProjectChunker(mine) if mine else None
        touched: dict[int, _Touched] = {block: {} for block in range(self._block_count)}
        by_block = []
        for run in self._runs_without_drawers():
            collector.add(run)
            by_block.append(stage_totals(run))
            self._record_tally(run, by_block[-1])
            touched[run.start // BLOCK_BYTES] = self._touched_in(run)
            if chunker:
                chunker.feed(run.own_text(plan.last_transform))
        totals = {stage: Totals.summed([block[stage] for block in by_block]) for stage in self._tallied}
        chunking = None
        if mine and chunker:
            exclusion = self.source.eligibility_in(mine).projects
            length = totals[plan.last_transform].length
            chunking = Chunking.of_nothing(length, exclusion) if exclusion else chunker.finish()
            totals |= self._survey_drawers(chunking, length, collector)
        self._touched, has = touched, Need.FINDINGS | Need.COUNTS
        return _TextSurvey(has, totals, collector.findings(), chunking, tallies=self._tallies, touched=touched)

    def _survey_drawers(self, chunking: Chunking, length: int, collector: Collector) -> dict[int, Totals]:
        """Go through the blocks again, now that the cuts are known, and add the mine's stages to the tallies."""
        stages = self.plan.mining
        collector.add_exclusion(chunking.exclusion)
        self._tallied_seams = sorted({0, *(end for _, end in self.blocks())})
        self._tallies = {seam: self._tallies[seam] for seam in self._tallied_seams}
        tally = _Tally(dict.fromkeys(stages, 0), dict.fromkeys(stages, 0))
        mined, by_block = dict.fromkeys(self._tallied_seams, tally), []
        if chunking.exclusion:  # the chunker takes all of it
            by_block.append(dict(zip(stages, (Totals(removed=length), Totals()), strict=True)))
        else:
            for run in self._runs_without_drawers():
                collector.add_losses_at_cuts(self._with_drawers(run, chunking))
                by_block.append(_mined_totals(run))
                mined[run.end] = tally = tally.plus(by_block[-1])
        for seam, (line_feeds, characters) in mined.items():
            self._tallies[seam].line_feeds.update(line_feeds)
            self._tallies[seam].characters.update(characters)
        return {stage: Totals.summed([block[stage] for block in by_block]) for stage in stages}

    def runs_over(self, start: int, end: int) -> Iterator[tuple[Run, Range]]:
        first, stop = seam_before(self.source.data, start), self._seam_from(end)
        yield (
            self._with_drawers(self._run(first, stop), self.survey(Need.OUTPUT).chunking if self.plan.mine else None),
            Range(start, end),
        )

    def run_with_output(self, offset: int) -> Run:
        last, seams = self.plan.last_transform, self._tallied_seams
        following = bisect_right(seams, offset, key=lambda seam: self._tallies[seam].characters[last])
        stretch = Range(*seams[following - 1 : following + 1])
        if stretch not in self._with_output:
            if len(self._with_output) >= _RUNS_KEPT:
                del self._with_output[next(iter(self._with_output))]
            self._with_output[stretch] = self._with_drawers(self._run(*stretch), self._chunking)
        return self._with_output[stretch]

    def pieces(self, stage: int) -> Iterator[str]:
        """Give a stage's text block by block.

        A first pass for the output also gathers the findings, as `run` needs both.
        """
        last = self.plan.last_transform
        if stage != last or self.known or self.plan.mine:
            return super().pieces(stage)
        collector, parts, by_block = Collector(self.source, self.plan), [], []
        for run in self._runs_without_drawers():
            collector.add(run)
            parts.append(run.own_text(last))
            by_block.append(last_totals(run)[last])
        self.known = Survey(Need.FINDINGS, {last: Totals.summed(by_block)}, collector.findings())
        return iter(parts)

    def adopt(self, survey: Survey) -> None:
        assert isinstance(survey, _TextSurvey)
        self.known, self._tallies, self._touched = survey, survey.tallies, survey.touched
        self._tallied_seams = sorted(self._tallies)
