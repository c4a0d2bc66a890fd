"""A diff as text for a terminal or a pipe, or as JSON."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from inspector.cli.diff_markup import Marker
from inspector.cli.output import Printer
from inspector.core.tracing import StagePair, Trace
from inspector.view.text.glyphs import counted, superscript
from inspector.view.text.wording import Said, stage_title

_CONTEXT_LINES = 2


def _lines(hunks: Iterator[tuple[str, str]], digits: int, printer: Printer) -> Iterator[str]:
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
    """Inline. Across several stages, a small number after each change names the stage that made it."""
    trace.prepare()
    printer.line(Said(f"--- {stage_title(trace, stages.since)}", "strong"))
    printer.line(Said(f"+++ {stage_title(trace, stages.until)}", "strong"))
    between = trace.between(stages)
    for stage in between:
        if len(between) > 1 and stage.changed:
            printer.line(Said(f"    {superscript(stage.number)} {stage.name} {stage.summary}", "dim"))
    digits = len(str(trace.source.line_at(len(trace.source.data))))
    if trace.source.is_chat:  # its output has more lines than its JSON
        digits += 1
    printer.stream_out(_lines(Marker(trace, stages, printer).hunks(), digits, printer))


def changes_as_json(trace: Trace, stages: StagePair) -> Iterator[dict[str, Any]]:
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
