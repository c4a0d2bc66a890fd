"""A diff as text for a terminal or a pipe, or as JSON.

Printing needs no cursor and no wrapping but must cover the whole source, so it works on strings, not on rows.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from inspector.cli.output import Printer
from inspector.core.account import Nature
from inspector.core.sources.source import Source
from inspector.core.trace import Trace
from inspector.core.window import Window
from inspector.view.glyphs import LINE_FEED, NO_FINAL_LINE_FEED, SPACE, counted, role_of, stand_ins, superscript
from inspector.view.wording import Said, stage_title

_CONTEXT_LINES = 2
_LEVEL = "\0"  # in both sides' markup where both start a line; the text's own NULs have stand-ins by then
_TRAILING_SPACE = re.compile(r"(?<! ) ++(?=[\r\n])")
_INVISIBLE = r"[\s\0-\x1f\x7f\udc80-\udcff]"
_GAP = re.compile(rf"({_INVISIBLE}(?:(?<! )|(?={_INVISIBLE})|\Z|(?<=\A.)){_INVISIBLE}*+)")  # not a space between words

Markup = tuple[str, str]


class _Marker:
    """Turns stretches of a trace into the markup of their two sides."""

    def __init__(self, trace: Trace, stages: tuple[int, int], printer: Printer) -> None:
        self._trace = trace
        self._stages = stages
        self._printer = printer
        self._gap = lru_cache(maxsize=4096)(self._mark_gap)

    def _kept(self, text: str, following: str) -> str:
        dotted = _TRAILING_SPACE.sub(lambda run: SPACE * len(run[0]), text + following)[: len(text)]
        return stand_ins(dotted, raw=not self._stages[0])

    def _window(self, window: Window, at_line_start: list[bool]) -> Markup:
        texts = window.text(self._stages[0]), window.text(self._stages[1])
        sides: tuple[list[str], list[str]] = [], []
        tagged = self._stages[1] - self._stages[0] > 1
        line_end = self._printer.styled(LINE_FEED, "dim") + "\n" + _LEVEL
        for a, b, c, d, stage, reason in window.spans(*self._stages):
            if reason is None:
                kept = self._kept(texts[0][a:b], texts[0][b : b + 1]).replace(LINE_FEED + "\n", line_end)
                sides[0].append(kept)
                sides[1].append(kept)
                at_line_start[:] = [texts[0][b - 1] == "\n"] * 2
                continue
            for side, text in enumerate((texts[0][a:b], texts[1][c:d])):
                tag = self._printer.styled(superscript(stage), "dim") * (
                    tagged and reason.nature is not Nature.RESPELLED
                )
                shown = stand_ins(text.replace(" ", SPACE) if text.isspace() else text, raw=not side + self._stages[0])
                lines = shown.removesuffix("\n").split("\n") if text else []
                for number, line in enumerate(lines, 1):
                    ends = at_line_start[side] = number < len(lines) or text[-1] == "\n"
                    sides[side].append(
                        self._printer.styled(line, role_of(reason, side)) + tag * (number == len(lines)) + "\n" * ends
                    )
                    for markup in sides if all(at_line_start) else ():
                        markup.append(_LEVEL)
        return "".join(sides[0]), "".join(sides[1])

    def _windows(self, trace: Trace) -> Iterator[Markup]:
        at_line_start = [True, True]
        for number in range(trace.coverage.window_count):
            yield self._window(trace.coverage.window(number), at_line_start)

    def _mark_gap(self, gap: str, before: str = "x", after: str = "x") -> Markup:
        source = Source("gap", (before + gap + after).encode("utf-8", "surrogateescape"))
        sides = zip(*self._windows(Trace(source, self._trace.pipeline, whole=True)), strict=True)
        left, right = ("".join(side).removeprefix(before).removesuffix(after) for side in sides)
        return left, right

    def _blocks(self) -> Iterator[Markup]:
        """Local stages change only the gaps between visible characters, and a file has few distinct gaps."""
        for start, end in self._trace.coverage.stretches():
            parts = _GAP.split(self._trace.source.data[start:end].decode("utf-8", "surrogateescape"))
            gaps = [self._gap(gap) for gap in parts[1::2]]
            opens, closes = not start and not parts[0], end == len(self._trace.source.data) and not parts[-1]
            for index in {0, len(gaps) - 1} if gaps else ():
                edges = "" if opens and not index else "x", "" if closes and index == len(gaps) - 1 else "x"
                gaps[index] = self._gap(parts[2 * index + 1], *edges)
            parts[::2] = [text if text.isascii() else stand_ins(text) for text in parts[::2]]
            sides = []
            for side in (0, 1):
                parts[1::2] = [gap[side] for gap in gaps]
                sides.append("".join(parts))
            yield sides[0], sides[1]

    def hunks(self) -> Iterator[Markup]:
        """Each stretch between two places where both sides start a line."""
        by_gaps = self._trace.in_blocks and self._stages[1] <= len(self._trace.stages)
        open_left: list[str] = []
        open_right: list[str] = []
        for left, right in self._blocks() if by_gaps else self._windows(self._trace):
            lefts, rights = left.split(_LEVEL), right.split(_LEVEL)
            if len(lefts) > 1:
                lefts[0], rights[0] = "".join([*open_left, lefts[0]]), "".join([*open_right, rights[0]])
                open_left, open_right = [], []
            open_left.append(lefts.pop())
            open_right.append(rights.pop())
            yield from zip(lefts, rights, strict=True)
        unfinished = self._printer.styled(NO_FINAL_LINE_FEED, "dim") + "\n"
        left, right = (
            text + unfinished * (text[-1:] not in ("", "\n")) for text in map("".join, (open_left, open_right))
        )
        yield left, right


def _lines(hunks: Iterator[Markup], digits: int, printer: Printer) -> Iterator[str]:
    def gutter(sign: str, numbers: str) -> str:
        return sign + printer.styled(f"{numbers} │", "dim") + "%s\n"

    number, blank = f"%{digits}d", " " * digits
    same, removed, added = (
        gutter(" ", f"{number} {number}"),
        gutter("-", f"{number} {blank}"),
        gutter("+", f"{blank} {number}"),
    )
    old = new = hidden = 0
    after_change = _CONTEXT_LINES
    held: deque[tuple[int, int, str]] = deque(maxlen=_CONTEXT_LINES)

    def fold(lines: int) -> str:
        return printer.styled(f"⋯ {counted(lines, 'unchanged line')} ⋯", "dim") + "\n" if lines else ""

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


def print_diff(trace: Trace, stages: tuple[int, int], printer: Printer) -> None:
    """Inline. Across several stages, a small number after each change names the stage that made it."""
    printer.line(Said(f"--- {stage_title(trace, stages[0])}", "strong"))
    printer.line(Said(f"+++ {stage_title(trace, stages[1])}", "strong"))
    between = (*trace.stages, trace.sanitizer_stage)[stages[0] : stages[1]]
    for stage in between if len(between) > 1 else ():
        if stage.changed:
            printer.line(Said(f"    {superscript(stage.number)} {stage.name} {stage.summary}", "dim"))
    if trace.in_blocks:
        trace.coverage.export()  # the sanitizer's windows need the lengths before them
    digits = len(str(trace.source.line_at(len(trace.source.data)))) + (trace.format != "text")
    lines = _lines(_Marker(trace, stages, printer).hunks(), digits, printer)
    while batch := list(islice(lines, 2000)):
        printer.write("".join(batch))


def changes_as_json(trace: Trace, stages: tuple[int, int]) -> list[dict[str, Any]]:
    def changes() -> Iterator[dict[str, Any]]:
        bases = [0, 0]
        for number in range(trace.coverage.window_count):
            window = trace.coverage.window(number)
            old, new = map(window.text, stages)
            for a, b, c, d, stage, reason in window.spans(*stages):
                if reason:
                    where = {"from_offset": bases[0] + a, "to_offset": bases[1] + c}
                    yield {
                        "stage": trace.stage_name(stage),
                        "reason": reason.text,
                        "removed": old[a:b],
                        "added": new[c:d],
                        **where,
                    }
            bases = [bases[0] + len(old), bases[1] + len(new)]

    trace.coverage.export()
    return list(changes())
