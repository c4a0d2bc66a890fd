"""The two sides of a diff as styled strings.

Printing needs no cursor and no wrapping but must cover the whole source, so it works on strings, not on rows.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from inspector.cli.output import Printer
from inspector.core.accounts.span import Nature, Range, Reason
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.tracing import RAW, StagePair, Trace, Window
from inspector.view.diff.layout import LEFT, RIGHT
from inspector.view.text.glyphs import LINE_FEED, NO_FINAL_LINE_FEED, SPACE, role_of, stand_ins, superscript

_LEVEL = "\0"  # in both sides' markup where both start a line; the text's own NULs have stand-ins by then
_TRAILING_SPACE = re.compile(r"(?<! ) ++(?=[\r\n])")
_INVISIBLE = r"[\s\0-\x1f\x7f\udc80-\udcff]"
_GAP = re.compile(
    rf"""(
    {_INVISIBLE}
    (?: (?<![ ]) | (?={_INVISIBLE}) | \Z | (?<=\A.) )  # anything but one space between two words
    {_INVISIBLE}*+
    )""",
    re.VERBOSE,
)


class Markup(NamedTuple):
    left: str
    right: str


class Marker:
    def __init__(self, trace: Trace, stages: StagePair, printer: Printer) -> None:
        self._trace = trace
        self._stages = stages
        self._printer = printer
        self._tagged = len(trace.between(stages)) > 1
        self._line_end = printer.styled(LINE_FEED, "dim") + "\n" + _LEVEL
        self._gap = lru_cache(maxsize=4096)(self._mark_gap)

    def _kept(self, text: str, following: str) -> str:
        dotted = _TRAILING_SPACE.sub(lambda run: SPACE * len(run[0]), text + following)[: len(text)]
        return stand_ins(dotted, raw=self._stages.since == RAW).replace(LINE_FEED + "\n", self._line_end)

    def _changed_lines(self, text: str, side: int, reason: Reason, stage: int) -> list[str]:
        """Each ends in LF if it ends a line."""
        dotted = text.replace(" ", SPACE) if text.isspace() else text
        shown = stand_ins(dotted, raw=side == LEFT and self._stages.since == RAW)
        *whole, last = (
            self._printer.styled(line, role_of(reason, side)) for line in shown.removesuffix("\n").split("\n")
        )
        if self._tagged and reason.nature is not Nature.RESPELLED:
            last += self._printer.styled(superscript(stage), "dim")
        return [*(f"{line}\n" for line in whole), f"{last}\n" if text.endswith("\n") else last]

    def _window(self, window: Window, at_line_start: list[bool]) -> Markup:
        old, new = map(window.text, self._stages)
        sides: tuple[list[str], list[str]] = [], []
        for span in window.spans(self._stages):
            texts = old[span.old_start : span.old_end], new[span.new_start : span.new_end]
            if span.reason is None:
                kept = self._kept(texts[LEFT], old[span.old_end : span.old_end + 1])
                for side in (LEFT, RIGHT):
                    sides[side].append(kept)
                    at_line_start[side] = texts[LEFT].endswith("\n")
                continue
            for side in (side for side in (LEFT, RIGHT) if texts[side]):
                for line in self._changed_lines(texts[side], side, span.reason, span.stage):
                    sides[side].append(line)
                    at_line_start[side] = line.endswith("\n")
                    if all(at_line_start):
                        sides[LEFT].append(_LEVEL)
                        sides[RIGHT].append(_LEVEL)
        return Markup("".join(sides[LEFT]), "".join(sides[RIGHT]))

    def _by_windows(self, trace: Trace) -> Iterator[Markup]:
        at_line_start = [True, True]
        for number in range(trace.window_count):
            yield self._window(trace.window(number), at_line_start)

    def _mark_gap(self, gap: str, before: str = "x", after: str = "x") -> Markup:
        source = Source("gap", (before + gap + after).encode("utf-8", "surrogateescape"))
        sides = zip(*self._by_windows(Trace(source, Pipeline.of(self._trace.pipeline.transforms))), strict=True)
        return Markup(*("".join(side).removeprefix(before).removesuffix(after) for side in sides))

    def _by_gaps(self, stretches: Iterator[Range]) -> Iterator[Markup]:
        """A file has few distinct gaps between its visible characters, so each is marked up only once."""
        data = self._trace.source.data
        for start, end in stretches:
            parts = _GAP.split(data[start:end].decode("utf-8", "surrogateescape"))
            words, gaps = parts[::2], parts[1::2]
            marked = [self._gap(gap) for gap in gaps]
            if gaps:  # one at either end of the source has no visible character beyond it
                before = "" if start == 0 and not words[0] else "x"
                after = "" if end == len(data) and not words[-1] else "x"
                marked[0] = self._gap(gaps[0], before, "x")
                marked[-1] = self._gap(gaps[-1], before if len(gaps) == 1 else "x", after)
            parts[::2] = [text if text.isascii() else stand_ins(text) for text in words]
            sides = []
            for side in (LEFT, RIGHT):
                parts[1::2] = [gap[side] for gap in marked]
                sides.append("".join(parts))
            yield Markup(*sides)

    def _finished(self, text: str) -> str:
        if not text or text.endswith("\n"):
            return text
        return text + self._printer.styled(NO_FINAL_LINE_FEED, "dim") + "\n"

    def hunks(self) -> Iterator[tuple[str, str]]:
        """Each stretch between two places where both sides start a line."""
        stretches = self._trace.stretches_of_gaps(self._stages)
        open_left: list[str] = []
        open_right: list[str] = []
        for left, right in self._by_gaps(stretches) if stretches else self._by_windows(self._trace):
            lefts, rights = left.split(_LEVEL), right.split(_LEVEL)
            if len(lefts) > 1:
                lefts[0], rights[0] = "".join([*open_left, lefts[0]]), "".join([*open_right, rights[0]])
                open_left, open_right = [], []
            open_left.append(lefts.pop())
            open_right.append(rights.pop())
            yield from zip(lefts, rights, strict=True)
        yield self._finished("".join(open_left)), self._finished("".join(open_right))
