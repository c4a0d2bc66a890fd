"""A diff as text for a terminal or a pipe, or as JSON."""

from collections.abc import Iterator
from typing import Any

from inspector.cli.output import Printer
from inspector.core.trace import Trace
from inspector.view.diff import Fold, Shown, whole_diff
from inspector.view.page import LEFT, RIGHT, Layout
from inspector.view.paint import halves_of, line_number
from inspector.view.wording import Said, stage_title

_UNWRAPPED = 1 << 30


def _row(item: Shown, printer: Printer, digits: int, name_stages: bool) -> str:
    ((side, line, sign),) = halves_of(item)
    assert line
    page, (left, right) = item.page, item.row
    parts = [
        sign,
        printer.styled(
            f"{line_number(page, LEFT, left):>{digits}} {line_number(page, RIGHT, right):>{digits}} │", "dim"
        ),
    ]
    stages = set()
    for text, role, start, _, glyph in line.cells:
        if role == "same" or role == "label":
            parts.append(printer.styled(text, "dim") if glyph or role == "label" else text)
        else:
            parts.append(printer.styled(text, role))
            stages.add(page.span_at(side, start).stage)
    if name_stages and stages:
        parts.append(printer.styled(f"  ‹{','.join(map(str, sorted(stages)))}›", "dim"))
    return "".join(parts)


def print_diff(trace: Trace, stages: tuple[int, int], printer: Printer) -> None:
    """Inline. Across several stages, a changed line ends with the numbers of those that changed it."""
    diff = whole_diff(trace, stages, Layout(_UNWRAPPED, inline=True, tags=False))
    printer.line(Said(f"--- {stage_title(trace, stages[0])}", "strong"))
    printer.line(Said(f"+++ {stage_title(trace, stages[1])}", "strong"))
    name_stages = stages[1] - stages[0] > 1
    for stage in (*trace.stages, trace.sanitizer_stage)[stages[0] : stages[1]] if name_stages else ():
        if stage.changed:
            printer.line(Said(f"    ‹{stage.number}› {stage.name} {stage.summary}", "dim"))
    digits = len(str(trace.source.line_at(len(trace.source.data)))) + (trace.format != "text")
    rows = []
    for item in diff.items(diff.first()):
        rows.append(
            printer.styled(f"⋯ {item.label} ⋯", "dim")
            if isinstance(item, Fold)
            else _row(item, printer, digits, name_stages)
        )
        if len(rows) == 500:
            printer.write("\n".join([*rows, ""]))
            rows = []
    printer.write("\n".join([*rows, ""]))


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
