"""The commands that trace one source: run, diff, why, ledger and items."""

import os
import shutil
import sys
from argparse import Namespace

from inspector.cli.diffs import changes_as_json, print_diff
from inspector.cli.inputs import opened_of, trace_of
from inspector.cli.output import Printer, complain, print_json, until_the_pipe_closes
from inspector.core.errors import InspectorError, StageError
from inspector.core.sources.source import Container, Item
from inspector.core.tracing import RAW, StagePair, Trace
from inspector.view.text.wording import (
    Said,
    finding_line,
    ledger_balance,
    ledger_table,
    match_line,
    source_line,
    verdict_lines,
)


def report_trouble(trace: Trace, color: str) -> None:
    """Findings, the sanitizer's verdict and any error, on stderr."""
    printer = Printer(color, sys.stderr)
    printer.line(Said(source_line(trace), "dim"))
    for finding in trace.problems:
        printer.line(*finding_line(finding))
    if verdict := trace.sanitizer_stage.verdict:
        printer.line(Said("sanitizer:", "dim"), *(part for line in verdict_lines(verdict) for part in (" ", line)))
    if trace.error and not any(finding.message == str(trace.error) for finding in trace.problems):
        failed = next((f"stage {stage.number} {stage.name}: " for stage in trace.stages if stage.error), "")
        complain(StageError(f"{failed}{trace.error}", trace.error.detail))


def run_command(arguments: Namespace) -> int:
    trace = trace_of(arguments)
    output = trace.output
    rejected = False
    if arguments.sanitize and output is not None:
        output, rejected = trace.sanitizer["cleaned"], bool(trace.sanitizer["error"])
    with until_the_pipe_closes():
        if arguments.json:
            print_json(
                source=trace.source.name,
                item=trace.source.item,
                format=trace.format,
                preset=trace.preset,
                output=output,
                error=str(trace.error) if trace.error else None,
                sanitizer=trace.sanitizer,
                findings=[finding.as_json() for finding in trace.findings],
                stages=[stage.as_json() for stage in trace.stages],
            )
        else:
            printer = Printer()
            printer.write(output or "")
            if os.path.sameopenfile(1, 2) and output and not output.endswith("\n"):
                Printer(stream=sys.stderr).line()
            report_trouble(trace, arguments.color)
    return int(trace.failed or rejected)


def _stages_to_diff(arguments: Namespace, trace: Trace) -> StagePair:
    last = trace.sanitizer_stage if arguments.sanitize else trace.last_transform
    since, until = trace.stage_named(arguments.since), trace.stage_named(arguments.until) if arguments.until else last
    if since.number > until.number:
        raise InspectorError("--from comes after --to: swap them")
    return StagePair(since.number, until.number)


def diff_command(arguments: Namespace) -> int:
    trace = trace_of(arguments)
    wanted = _stages_to_diff(arguments, trace)
    stages = trace.viewable(wanted)
    cut_short = stages != wanted or (wanted.until == RAW and bool(trace.error))
    if arguments.json:
        names = {"from": trace.all_stages[stages.since].name, "to": trace.all_stages[stages.until].name}
        error = str(trace.error) if cut_short else None
        changes = changes_as_json(trace, stages)
        print_json(format=trace.format, preset=trace.preset, **names, error=error, changes=changes)
    else:
        print_diff(trace, stages, Printer(arguments.color))
        report_trouble(trace, arguments.color)
    return int(cut_short)


def why_command(arguments: Namespace) -> int:
    trace = trace_of(arguments)
    matches = trace.why(arguments.text, ignore_case=arguments.ignore_case)
    if arguments.json:
        print_json(matches=[match.as_json() for match in matches], error=str(trace.error) if trace.error else None)
    else:
        printer = Printer(arguments.color)
        for match in matches:
            printer.line(*match_line(match))
        if trace.error:
            report_trouble(trace, arguments.color)
        if not matches:
            complain(f"{arguments.text!r} is not in the source or in any stage's output; try fewer words, or -i")
    return int(not matches or bool(trace.error))


def ledger_command(arguments: Namespace) -> int:
    trace = trace_of(arguments)
    if arguments.json:
        print_json(**trace.ledger.as_json())
    else:
        printer = Printer(arguments.color)
        heading, *rows = ledger_table(trace.ledger, shutil.get_terminal_size((200, 0)).columns)
        for line in (Said(heading, "strong"), *map(Said, rows), Said(ledger_balance(trace.ledger), "strong")):
            printer.line(line)
        report_trouble(trace, arguments.color)
    return int(bool(trace.error))


def items_command(arguments: Namespace) -> int:
    opened = opened_of(arguments)
    if arguments.item and isinstance(opened, Container):
        opened = opened.open(arguments.item)
    items = opened.items if isinstance(opened, Container) else [Item("1", opened.name)]
    if arguments.json:
        print_json(items=[item._asdict() for item in items])
    else:
        printer, width = Printer(arguments.color), max((len(item.id) for item in items), default=0)
        for item in items:
            if item.title == item.id:
                printer.line(item.id)
            else:
                printer.line(item.id.ljust(width + 2), Said(item.title, "dim"))
    return 0
