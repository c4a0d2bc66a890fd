"""The commands for a reviewer: scan and audit."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from inspector.cli.checking import audit_of, selection_of
from inspector.cli.inputs import inputs_of, mining_request_of
from inspector.cli.output import (
    Printer,
    complain,
    print_json,
    progress_bar,
    remark,
    remark_on_mempalace,
    until_the_pipe_closes,
)
from inspector.core.mempalace.config import palace_marks
from inspector.core.mining.embedder import Embedder, UnknownEmbedder, find_embedder
from inspector.core.plan.commands import MendingPlan
from inspector.core.plan.for_audit import audit_plan, files_to_store
from inspector.core.plan.for_scan import scan_plan
from inspector.core.review.entry import Entry, ranked, summary
from inspector.core.review.marks import Review
from inspector.core.review.scan import scan_entries
from inspector.core.sources.saving import check_named_target, check_target
from inspector.core.system.files import is_same_file
from inspector.core.system.pool import pool_or
from inspector.html.summary import write_summary
from inspector.view.review.plan import PLAN_TITLE, plan_commands, plan_notes
from inspector.view.review.summary import Summary, by_reason
from inspector.view.review.triage import (
    STATUS_WIDTH,
    Row,
    SourceGroup,
    Triage,
    condition_of,
    mark_lines,
    why_lines,
    with_safe_advice,
)
from inspector.view.text.review import INTERRUPTED, caveats_of, number_cell, some_names
from inspector.view.text.wording import StyledText, format_words

_INDENT = "    "
_MOST_COMMANDS = 20
_UsedEmbedder = Embedder | UnknownEmbedder | None  # None if no source has drawers


def _gather(arguments: Namespace, produce: Callable[[Executor], Iterator[Entry]]) -> tuple[list[Entry], bool]:
    """Run a review. Return its entries, the worst first, and whether Ctrl+C cut it short."""
    entries: list[Entry] = []
    interrupted = False
    try:
        with pool_or(None, arguments.jobs) as pool, progress_bar():
            for entry in produce(pool):
                entries.append(entry)  # one by one, so that an interrupt keeps them
    except KeyboardInterrupt:
        interrupted = True
    if arguments.summary:  # an earlier one may lie in the folder
        entries = [entry for entry in entries if not is_same_file(Path(entry.path), arguments.summary)]
    return ranked(entry.mute(arguments.ignore) for entry in entries), interrupted


def _print_row(status: StyledText, row: Row, name: str, printer: Printer) -> None:
    numbers = f" {number_cell(row.drawers):>7} {number_cell(row.lost or None):>10}  "
    printer.line(status._replace(text=status.text.ljust(STATUS_WIDTH)), numbers, name)


def _print_source(entry: Entry, review: Review | None, printer: Printer) -> None:
    mark = review.status(entry) if review else ""
    name = f"“{entry.chat_title}”" if entry.chat_title else entry.label
    _print_row(condition_of(entry).badge, entry, name + (f" [{mark}]" if mark else ""), printer)
    named = f"{entry.label} ({format_words(entry.format, entry.read_as)})"
    lines = [StyledText(named, "dim")] if entry.chat_title or entry.read_as else []
    lines += [*mark_lines(entry, review), *(StyledText(line, "dim") for line in why_lines(entry))]
    for line in lines:
        printer.line(_INDENT, line)


def _rows_to_print(found: Summary, everything: bool) -> list[Row]:
    """Choose the rows with something to tell, the skipped and the marked. The totals count the rest."""
    if everything:
        return list(found.triage.entries)

    def is_marked(entry: Entry) -> bool:
        return bool(found.review and found.review.marks_in(entry))

    rows: list[Row] = []
    for row in found.triage.rows():
        entries = row.entries if isinstance(row, SourceGroup) else [row]
        first = entries[0]
        condition = condition_of(first)
        if (condition.answer and condition.cause) or (first.skipped and not first.exclusion):
            rows.append(row)
        if isinstance(row, SourceGroup) or not rows or rows[-1] is not row:
            rows += (entry for entry in entries if is_marked(entry))
    return rows


def _print_review(found: Summary, embedder: _UsedEmbedder, everything: bool, printer: Printer) -> None:
    """Print the conclusion, what to do, the rows, the totals and the plan."""
    printer.line(found.conclusion)
    for caveat in found.caveats:
        printer.line(StyledText(caveat, "warning"))
    if to_do := found.triage.to_do():
        printer.line()
        printer.line(StyledText("What to do", "strong"))
    for problem, advice in to_do:
        printer.line(f"  {problem}")
        printer.line(StyledText(f"{_INDENT}{advice}", "note"))
    if rows := _rows_to_print(found, everything):
        printer.line()
        printer.line(StyledText(f"{'status':{STATUS_WIDTH}} drawers chars lost  source", "strong"))
    for row in rows:
        if isinstance(row, SourceGroup):
            _print_row(row.condition.badge, row, row.name, printer)
            printer.line(_INDENT, StyledText(some_names([entry.label for entry in row.entries]), "dim"))
        else:
            _print_source(row, found.review, printer)
    printer.line()
    for line in found.totals:
        printer.line(StyledText(line, "dim"))
    if isinstance(embedder, UnknownEmbedder):
        printer.line(StyledText(f"How much of each drawer the embedder reads is not known: {embedder.reason}.", "dim"))
    for reason, paths in by_reason(found.unmined.items()).items():
        for names in paths if everything or len(paths) == 1 else [f"{len(paths):,} files ({some_names(paths)})"]:
            printer.line(StyledText("no drawer for ", "warning"), names, StyledText(f": {reason}", "dim"))
    if sum(isinstance(row, Entry) for row in rows) < len(found.triage.entries):
        printer.line(StyledText("--all gives every source a row of its own.", "dim"))
    _print_plan(found.plan, everything, printer)


def _print_plan(plan: MendingPlan, everything: bool, printer: Printer) -> None:
    """Print all the commands or none, since a part of a plan is not safe to run."""
    if not (notes := plan_notes(plan)):
        return
    printer.line()
    printer.line(StyledText(PLAN_TITLE, "strong"))
    for note in notes:
        printer.line(f"  {note}")
    commands = plan_commands(plan)
    if len(commands) > _MOST_COMMANDS and not everything:
        commands = [f"# There are {len(commands):,} commands: --all prints them."]
    for command in commands:
        printer.line(StyledText(f"{_INDENT}{command}", "note"))


def _plan_json(plan: MendingPlan) -> dict[str, Any]:
    left_out = [{"why": hazard.name.lower(), "paths": paths} for hazard, paths in plan.left_out_paths().items()]
    return {"left_out_of_plan": left_out, "plan": plan.commands}


def _embedder_json(embedder: _UsedEmbedder) -> dict[str, Any] | None:
    if isinstance(embedder, Embedder):
        return {"name": embedder.name, "window": embedder.window, "unknown": None}
    return {"name": embedder.name, "window": None, "unknown": embedder.reason} if embedder else None


def _print_json(key: str, entries: list[Entry], not_mined: dict[str, str], **extra: Any) -> None:
    checked = [
        replace(entry, findings=[with_safe_advice(entry, finding) for finding in entry.findings])
        for entry in entries
        if not entry.skipped
    ]
    skipped = [
        {
            "path": entry.path,
            "item": entry.item,
            "reason": entry.skipped,
            "drawers": entry.drawers,
            "not_checked": entry.not_checked,
        }
        for entry in entries
        if entry.skipped
    ]
    reasons = [{"path": path, "reason": reason} for path, reason in not_mined.items()]
    listed = {key: [entry.as_json() for entry in checked]}
    print_json(**listed, skipped=skipped, not_mined=reasons, summary=summary(checked), **extra)


def _finish(arguments: Namespace, found: Summary, interrupted: bool) -> int:
    """Write the summary if one was asked for, and return the exit status."""
    entries = found.triage.entries
    if arguments.summary:
        muted = [f"These findings are muted: {', '.join(arguments.ignore)}."] if arguments.ignore else []
        caveats = [*([INTERRUPTED] if interrupted else []), *found.caveats, *muted]
        write_summary(arguments.summary, found._replace(caveats=caveats))
    with until_the_pipe_closes():
        remark_on_mempalace({entry.mode for entry in entries}, arguments.color)
    if interrupted:
        complain("interrupted: these are the results so far")
        return 130
    failing = {"warning": ("warning", "error"), "error": ("error",)}.get(arguments.fail_on, ())
    if failing and all(entry.skipped for entry in entries) and any(entry.error for entry in entries):
        return 1  # nothing could be read, which is no pass
    return int(any(entry.severity in failing or entry.verdict == "violation" for entry in entries))


def scan_command(arguments: Namespace) -> int:
    palaces = filter(palace_marks, arguments.paths)
    remark((f"{path} is a palace: `inspector audit` checks what it holds" for path in palaces), arguments.color)
    if arguments.summary:
        check_named_target(arguments.summary, inputs_of(arguments))
    request, selection = mining_request_of(arguments), selection_of(arguments)
    review = arguments.review and Review(arguments.review)
    entries, interrupted = _gather(
        arguments, partial(scan_entries, arguments.paths, request, selection, sanitize=arguments.sanitize)
    )
    title = "Scan of " + ", ".join(map(str, arguments.paths))
    plan = MendingPlan() if interrupted else scan_plan(arguments.paths, entries, request, selection, arguments.ignore)
    caveats = caveats_of(selection, request, muted=arguments.ignore)
    found = Summary(title, Triage(entries), review, caveats, plan=plan)
    embedder = find_embedder() if any(entry.drawers for entry in entries) else None
    with until_the_pipe_closes():
        if arguments.json:
            not_mined = {entry.path: entry.exclusion.reason for entry in entries if entry.exclusion}
            more = {"mixed_folders": [folder.as_json() for folder in plan.mixed], "embedder": _embedder_json(embedder)}
            more |= _plan_json(plan)
            _print_json("files", entries, not_mined, interrupted=interrupted, caveats=found.caveats, **more)
        else:
            _print_review(found, embedder, arguments.all, Printer(arguments.color))
    return _finish(arguments, found, interrupted)


def audit_command(arguments: Namespace) -> int:
    audit, review = audit_of(arguments, arguments.palace), arguments.review and Review(arguments.review)
    if arguments.summary:
        check_target(arguments.summary, [*inputs_of(arguments), *(stored.path for stored in audit.sources())])
    unmined = audit.unmined(arguments.folder) if arguments.folder else {}
    entries, interrupted = _gather(arguments, audit.entries)
    caveats = caveats_of(audit.selection, wing=audit.wing, muted=arguments.ignore)
    new_files = [] if interrupted else files_to_store(audit)
    plan = MendingPlan() if interrupted else audit_plan(audit, entries, new_files, arguments.ignore)
    lacking = {str(file.path): file.reason for file in new_files}
    named = {os.path.realpath(path) for path in unmined}
    reasons = unmined | {path: reason for path, reason in lacking.items() if path not in named}
    title = f"Audit of {arguments.palace or audit.palace.folder}"
    found = Summary(title, Triage(entries), review, caveats, reasons, plan, len(new_files))
    embedder = audit.embedder if any(entry.drawers for entry in entries) else None
    with until_the_pipe_closes():
        if arguments.json:
            paths = list(unmined) if arguments.folder else None
            new = [{"path": path, "reason": reason} for path, reason in lacking.items()]
            more = {"without_drawers": paths, "new_files": new, "embedder": _embedder_json(embedder)} | _plan_json(plan)
            _print_json("sources", entries, unmined, interrupted=interrupted, caveats=caveats, **more)
        else:
            _print_review(found, embedder, arguments.all, Printer(arguments.color))
    status = _finish(arguments, found, interrupted)
    if status == 0 and all(entry.skipped for entry in entries):
        complain(
            f"nothing was checked: no mined file in {audit.palace.collection} matches; see --collection and --source"
        )
        return 1
    return status
