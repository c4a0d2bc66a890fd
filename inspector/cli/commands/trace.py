"""The commands that trace one source: run, diff, ledger and items."""

import os
import shutil
import sys
from argparse import Namespace

from inspector.cli.diff import changes_as_json, print_diff
from inspector.cli.inputs import mining_request_of, names_a_pipeline, opened_of, trace_of
from inspector.cli.output import (
    Printer,
    complain,
    print_json,
    progress_bar,
    remark,
    remark_on_mempalace,
    until_the_pipe_closes,
)
from inspector.core.findings.answer import SourceAnswer, answer_for
from inspector.core.sources.source import Container, Item
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.trace import RAW, Need, StagePair, Trace, departure
from inspector.view.text.glyphs import counted
from inspector.view.text.wording import (
    NOT_COVERED,
    StyledText,
    apart_from_notes,
    finding_line,
    ledger_balance,
    ledger_table,
    mine_line,
    routing_lines,
    source_line,
    verdict_lines,
)


def report_trouble(trace: Trace, color: str, *, with_notes: bool = False) -> None:
    """Print a trace's findings, the sanitizer's verdict and any error on stderr."""
    printer = Printer(color, sys.stderr)
    printer.line(StyledText(source_line(trace), "dim"))
    if trace.mode:
        for line in (mine_line(trace), *routing_lines(trace.routing)):
            printer.line(StyledText(line, "dim"))
    warnings, notes = apart_from_notes(trace.problems)
    for finding in trace.problems if with_notes or trace.exclusion else warnings:
        printer.line(*finding_line(finding))
    if notes and not (with_notes or trace.exclusion):
        printer.line(StyledText(f"{counted(len(notes), 'note')}, which `inspector run --notes` prints", "dim"))
    if trace.drawer_count and answer_for(trace.problems) is SourceAnswer.FINE:
        printer.line(StyledText(NOT_COVERED, "dim"))
    if verdict := trace.sanitizer_stage.verdict:
        printer.line(
            StyledText("the sanitizer would say:", "dim"),
            *(part for line in verdict_lines(verdict) for part in (" ", line)),
        )
    if trace.error and not any(finding.message == str(trace.error) for finding in trace.problems):
        failed = next((f"stage {stage.number} {stage.name}: " for stage in trace.stages if stage.error), "")
        complain(StageError(f"{failed}{trace.error}", trace.error.detail))


def _trace(arguments: Namespace, need: Need) -> Trace:
    trace = trace_of(arguments, mining_request_of(arguments, by_default=False))
    with progress_bar():
        trace.prepare(need | Need.FINDINGS)
    return trace


def _remark_on_mine(trace: Trace, arguments: Namespace) -> None:
    """Note where a real mine may store other text than this trace gives."""
    remark_on_mempalace([trace.mode], arguments.color)
    if not names_a_pipeline(arguments) and (differs := departure(trace)):
        remark([differs], arguments.color)


def _report(trace: Trace, arguments: Namespace) -> None:
    report_trouble(trace, arguments.color, with_notes=getattr(arguments, "notes", False))
    _remark_on_mine(trace, arguments)


def run_command(arguments: Namespace) -> int:
    trace = _trace(arguments, Need.COUNTS | Need.ORDER if arguments.json else Need.OUTPUT)
    output = trace.output if arguments.json or arguments.sanitize else None
    rejected = False
    if arguments.sanitize and output is not None:
        output, rejected = trace.sanitizer["cleaned"], bool(trace.sanitizer["error"])
    with until_the_pipe_closes():
        if arguments.json:
            print_json(
                source=trace.source.name,
                item=trace.source.item,
                format=trace.format,
                read_as=trace.source.chat.read_as if trace.source.chat else None,
                preset=trace.preset,
                mode=trace.mode,
                drawers=trace.drawer_count,
                output=output,
                error=str(trace.error) if trace.error else None,
                sanitizer=trace.sanitizer,
                findings=[finding.as_json() for finding in trace.findings],
                not_checked=trace.not_checked,
                stages=[stage.as_json() for stage in trace.stages],
            )
            _remark_on_mine(trace, arguments)
        else:
            pieces = list(filter(None, trace.output_pieces() if output is None else [output]))
            Printer().stream_out(pieces)
            if os.path.sameopenfile(1, 2) and pieces and not pieces[-1].endswith("\n"):
                Printer(stream=sys.stderr).line()
            _report(trace, arguments)
    return int(trace.failed or rejected)


def _stages_to_diff(arguments: Namespace, trace: Trace) -> StagePair:
    last = trace.sanitizer_stage if arguments.sanitize else trace.last
    since, until = trace.stage_named(arguments.since), trace.stage_named(arguments.until) if arguments.until else last
    if since.number > until.number:
        raise InspectorError("--from comes after --to: swap them")
    stages = StagePair(since.number, until.number)
    if (between := trace.between(stages)) and between[0].reads != since.number:
        raise InspectorError(f"{until.name} works on the text from before {since.name}: choose an earlier --from")
    return stages


def diff_command(arguments: Namespace) -> int:
    trace = _trace(arguments, Need.COUNTS)
    wanted = _stages_to_diff(arguments, trace)
    stages = trace.viewable(wanted)
    cut_short = stages != wanted or (wanted.until == RAW and bool(trace.error))
    with until_the_pipe_closes():
        if arguments.json:
            names = {"from": trace.all_stages[stages.since].name, "to": trace.all_stages[stages.until].name}
            error = str(trace.error) if cut_short else None
            changes = changes_as_json(trace, stages)
            print_json(format=trace.format, preset=trace.preset, **names, error=error, changes=changes)
            _remark_on_mine(trace, arguments)
        else:
            print_diff(trace, stages, Printer(arguments.color))
            _report(trace, arguments)
    return int(cut_short)


def ledger_command(arguments: Namespace) -> int:
    trace = _trace(arguments, Need.LEDGER)
    with until_the_pipe_closes():
        if arguments.json:
            print_json(**trace.ledger.as_json())
            _remark_on_mine(trace, arguments)
        else:
            printer = Printer(arguments.color)
            heading, *rows = ledger_table(trace.ledger, shutil.get_terminal_size((200, 0)).columns)
            for line in (
                StyledText(heading, "strong"),
                *map(StyledText, rows),
                StyledText(ledger_balance(trace.ledger), "strong"),
            ):
                printer.line(line)
            _report(trace, arguments)
    return int(bool(trace.error))


def items_command(arguments: Namespace) -> int:
    opened = opened_of(arguments)
    if arguments.item and isinstance(opened, Container):
        opened = opened.open(arguments.item)
    items = opened.items if isinstance(opened, Container) else [Item("1", opened.name)]
    if arguments.json:
        print_json(items=[{"id": item.id, "title": item.title} for item in items])
    else:
        printer, width = Printer(arguments.color), max((len(item.id) for item in items), default=0)
        for item in items:
            if item.title == item.id:
                printer.line(item.id)
            else:
                printer.line(item.id.ljust(width + 2), StyledText(item.title, "dim"))
    return 0
