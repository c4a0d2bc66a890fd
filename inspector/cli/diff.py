"""A diff as text for a terminal or a pipe, or as JSON.

Printing needs no cursor and no wrapping but must cover the whole source, so it works on strings, not on rows.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from inspector.cli.output import Printer
from inspector.core.accounts.span import Nature, Range, Reason
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.trace import RAW, StagePair, Trace, Window
from inspector.view.diff.layout import LEFT, RIGHT
from inspector.view.text.glyphs import LINE_FEED, NO_FINAL_LINE_FEED, SPACE, counted, role_of, stand_ins, superscript
from inspector.view.text.wording import StyledText, stage_title

_HUNK_BREAK = "\0"  # in both sides' markup where both start a line; the text's own NULs have stand-ins by then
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


class MarkedSides(NamedTuple):
    """The same stretch of a diff's two sides, with stand-ins and colours in place."""

    left: str
    right: str


class DiffMarkup:
    """A diff's two sides as styled text, cut into hunks that can be printed one above the other."""

    def __init__(self, trace: Trace, stages: StagePair, printer: Printer) -> None:
        self._trace = trace
        self._stages = stages
        self._printer = printer
        self._names_stages = len(trace.between(stages)) > 1
        self._line_end = printer.styled(LINE_FEED, "dim") + "\n" + _HUNK_BREAK
        self._cached_gap = lru_cache(maxsize=4096)(self._mark_gap)

    def _mark_kept(self, text: str, following: str) -> str:
        """Mark up unchanged text. `following` is the next character, which tells whether a last space is trailing."""
        dotted = _TRAILING_SPACE.sub(lambda run: SPACE * len(run[0]), text + following)[: len(text)]
        return stand_ins(dotted, raw=self._stages.since == RAW).replace(LINE_FEED + "\n", self._line_end)

    def _mark_change(self, text: str, side: int, reason: Reason, stage: int) -> list[str]:
        """Mark up one side of a change, line by line. Each piece ends in LF if it ends a line of the text."""
        dotted = text.replace(" ", SPACE) if text.isspace() else text
        shown = stand_ins(dotted, raw=side == LEFT and self._stages.since == RAW)
        *whole, last = (
            self._printer.styled(line, role_of(reason, side)) for line in shown.removesuffix("\n").split("\n")
        )
        if self._names_stages and reason.nature is not Nature.RESPELLED:
            last += self._printer.styled(superscript(stage), "dim")
        return [*(f"{line}\n" for line in whole), f"{last}\n" if text.endswith("\n") else last]

    def _mark_window(self, window: Window, at_line_start: list[bool]) -> MarkedSides:
        """Mark up one window. `at_line_start` says whether each side starts a line, and is updated for the next."""
        old, new = map(window.text, self._stages)
        sides: tuple[list[str], list[str]] = [], []
        for span in window.spans(self._stages):
            texts = old[span.old_start : span.old_end], new[span.new_start : span.new_end]
            if span.reason is None:
                kept = self._mark_kept(texts[LEFT], old[span.old_end : span.old_end + 1])
                for side in (LEFT, RIGHT):
                    sides[side].append(kept)
                    at_line_start[side] = texts[LEFT].endswith("\n")
                continue
            for side in (side for side in (LEFT, RIGHT) if texts[side]):
                for line in self._mark_change(texts[side], side, span.reason, span.stage):
                    sides[side].append(line)
                    at_line_start[side] = line.endswith("\n")
                    if all(at_line_start):
                        sides[LEFT].append(_HUNK_BREAK)
                        sides[RIGHT].append(_HUNK_BREAK)
        return MarkedSides("".join(sides[LEFT]), "".join(sides[RIGHT]))

    def _by_windows(self, trace: Trace) -> Iterator[MarkedSides]:
        at_line_start = [True, True]
        for number in range(trace.window_count):
            yield self._mark_window(trace.window(number), at_line_start)

    def _mark_gap(self, gap: str, before: str = "x", after: str = "x") -> MarkedSides:
        """Mark up a run of invisible characters, by tracing it between two stand-ins for its neighbours."""
        source = Source("gap", (before + gap + after).encode("utf-8", "surrogateescape"))
        sides = zip(*self._by_windows(Trace(source, Pipeline.of(self._trace.pipeline.transforms))), strict=True)
        return MarkedSides(*("".join(side).removeprefix(before).removesuffix(after) for side in sides))

    def _by_gaps(self, stretches: Iterator[Range]) -> Iterator[MarkedSides]:
        """Mark up the source gap by gap. Few distinct gaps lie between a file's words, so each is traced only once."""
        data = self._trace.source.data
        for start, end in stretches:
            parts = _GAP.split(data[start:end].decode("utf-8", "surrogateescape"))
            words, gaps = parts[::2], parts[1::2]
            marked = [self._cached_gap(gap) for gap in gaps]
            if gaps:  # one at either end of the source has no visible character beyond it
                before = "" if start == 0 and not words[0] else "x"
                after = "" if end == len(data) and not words[-1] else "x"
                marked[0] = self._cached_gap(gaps[0], before, "x")
                marked[-1] = self._cached_gap(gaps[-1], before if len(gaps) == 1 else "x", after)
            parts[::2] = [text if text.isascii() else stand_ins(text) for text in words]
            sides = []
            for side in (LEFT, RIGHT):
                parts[1::2] = [gap[side] for gap in marked]
                sides.append("".join(parts))
            yield MarkedSides(*sides)

    def _with_last_line_ended(self, text: str) -> str:
        """End a side's last line, with a sign if the text has no final line feed."""
        if not text or text.endswith("\n"):
            return text
        return text + self._printer.styled(NO_FINAL_LINE_FEED, "dim") + "\n"

    def hunks(self) -> Iterator[tuple[str, str]]:
        """Yield the left and right text of each stretch between two places where both sides start a line."""
        stretches = self._trace.stretches_of_gaps(self._stages)
        open_left: list[str] = []
        open_right: list[str] = []
        for left, right in self._by_gaps(stretches) if stretches else self._by_windows(self._trace):
            lefts, rights = left.split(_HUNK_BREAK), right.split(_HUNK_BREAK)
            if len(lefts) > 1:
                lefts[0], rights[0] = "".join([*open_left, lefts[0]]), "".join([*open_right, rights[0]])
                open_left, open_right = [], []
            open_left.append(lefts.pop())
            open_right.append(rights.pop())
            yield from zip(lefts, rights, strict=True)
        yield self._with_last_line_ended("".join(open_left)), self._with_last_line_ended("".join(open_right))


_CONTEXT_LINES = 2


def _numbered_lines(hunks: Iterator[tuple[str, str]], digits: int, printer: Printer) -> Iterator[str]:
    """Yield the numbered lines of the diff, with long runs of unchanged lines folded."""

    def template(sign: str, numbers: str) -> str:
        return sign + printer.styled(f"{numbers} │", "dim") + "%s\n"

    def fold(lines: int) -> str:
        return printer.styled(f"⋯ {counted(lines, 'unchanged line')} ⋯", "dim") + "\n" if lines else ""

    number, blank = f"%{digits}d", " " * digits
    same = template(" ", f"{number} {number}")
    removed = template("-", f"{number} {blank}")
    added = template("+", f"{blank} {number}")
    old = new = hidden = 0
    after_change = _CONTEXT_LINES
    held: deque[tuple[int, int, str]] = deque(maxlen=_CONTEXT_LINES)
    for left, right in hunks:
        if left != right:
            if hidden:
                yield fold(hidden - len(held)) + "".join([same % line for line in held])
                held.clear()
            hidden = after_change = 0
            for line in left.split("\n")[:-1]:
                old += 1
                yield removed % (old, line)
            for line in right.split("\n")[:-1]:
                new += 1
                yield added % (new, line)
            continue
        for line in left.split("\n")[:-1]:
            old, new, after_change = old + 1, new + 1, after_change + 1
            if after_change <= _CONTEXT_LINES:
                yield same % (old, new, line)
            else:
                hidden += 1
                held.append((old, new, line))
    yield fold(hidden)


def print_diff(trace: Trace, stages: StagePair, printer: Printer) -> None:
    """Print an inline diff. Across several stages, a small number after each change names the stage that made it."""
    trace.prepare()
    printer.line(StyledText(f"--- {stage_title(trace, stages.since)}", "strong"))
    printer.line(StyledText(f"+++ {stage_title(trace, stages.until)}", "strong"))
    between = trace.between(stages)
    for stage in between:
        if len(between) > 1 and stage.changed:
            printer.line(StyledText(f"    {superscript(stage.number)} {stage.name} {stage.summary}", "dim"))
    digits = len(str(trace.source.line_at(len(trace.source.data))))
    if trace.source.is_chat:  # its output has more lines than its JSON
        digits += 1
    printer.stream_out(_numbered_lines(DiffMarkup(trace, stages, printer).hunks(), digits, printer))


def changes_as_json(trace: Trace, stages: StagePair) -> Iterator[dict[str, Any]]:
    """Yield each change between two stages, with its reason and its offsets in the two whole texts."""
    trace.prepare()
    old_base = new_base = 0
    for number in range(trace.window_count):
        window = trace.window(number)
        old, new = map(window.text, stages)
        for span in window.spans(stages):
            if span.reason:
                yield {
                    "stage": trace.all_stages[span.stage].name,
                    "reason": span.reason.text,
                    "removed": old[span.old_start : span.old_end],
                    "added": new[span.new_start : span.new_end],
                    "from_offset": old_base + span.old_start,
                    "to_offset": new_base + span.new_start,
                }
        old_base, new_base = old_base + len(old), new_base + len(new)
