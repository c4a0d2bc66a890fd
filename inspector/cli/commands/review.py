"""The commands for a reviewer: scan and audit."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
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
from inspector.core.mining.settings import palace_marks
from inspector.core.review.entry import Entry, ranked, summary
from inspector.core.review.marks import Review
from inspector.core.review.scan import scan_entries
from inspector.core.sources.saving import check_named_target, check_target
from inspector.core.system.files import is_same_file
from inspector.core.system.pool import pool_or
from inspector.html.summary import write_summary
from inspector.view.text.glyphs import counted
from inspector.view.text.review import INTERRUPTED, Summary, advice_lines, caveats_of, drawers_of, overview, status_of
from inspector.view.text.wording import StyledText

_SKIPS_LISTED = 10


def _gather(arguments: Namespace, produce: Callable[[Executor], Iterator[Entry]]) -> tuple[list[Entry], bool]:
    """The entries, worst first, and whether Ctrl+C cut them short."""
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


def _why_skipped(entry: Entry) -> str | None:
    return f"{counted(entry.drawers, 'drawer')}, {entry.skipped}" if entry.drawers else entry.skipped


def _print_table(entries: list[Entry], everything: bool, review: Review | None, printer: Printer) -> None:
    checked = [entry for entry in entries if not entry.skipped]
    listed = [entry for entry in checked if everything or entry.is_worth_a_look]
    if listed:
        printer.line(
            StyledText(
                f"{'status':9} {'drawers':>7} {'lost':>7} {'removed':>9}  {'format':11}  source, and why", "strong"
            )
        )
    for entry in listed:
        status, mark = status_of(entry), review.status(entry) if review else ""
        numbers = f" {drawers_of(entry):>7} {entry.lost or '':>7} {entry.removed or '':>9}  {entry.format:11}  "
        printer.line(
            status._replace(text=status.text.ljust(9)),
            numbers,
            entry.label,
            StyledText(f"  {entry.headline}".rstrip(), "dim"),
            f" [{mark}]" if mark else "",
        )
        for line in entry.explanation:
            printer.line(StyledText(f"{'':10}{line}", "dim"))
    # The overview groups those that a mine leaves out.
    skipped = [entry for entry in entries if entry.skipped and (everything or not entry.exclusion)]
    if everything or len(skipped) <= _SKIPS_LISTED:
        lines = [f"skipped   {entry.label}: {_why_skipped(entry)}" for entry in skipped]
    else:
        lines = [
            f"skipped   {count:,}: {reason}"
            for reason, count in Counter(entry.skipped for entry in skipped).most_common()
        ]
    for line in lines:
        printer.line(StyledText(line, "dim"))
    if listed or lines:
        printer.line()
    for line in overview(entries):
        printer.line(line)
    for line in advice_lines(entries):
        printer.line(StyledText(line, "dim"))
    if len(listed) < len(checked):
        printer.line(StyledText("--all lists the others too.", "dim"))


def _print_json(key: str, entries: list[Entry], not_mined: dict[str, str], **extra: Any) -> None:
    checked = [entry for entry in entries if not entry.skipped]
    skipped = [
        {"path": entry.path, "item": entry.item, "reason": entry.skipped, "drawers": entry.drawers}
        for entry in entries
        if entry.skipped
    ]
    reasons = [{"path": path, "reason": reason} for path, reason in not_mined.items()]
    listed = {key: [entry.as_json() for entry in checked]}
    print_json(**listed, skipped=skipped, not_mined=reasons, summary=summary(checked), **extra)


def _finish(arguments: Namespace, found: Summary, interrupted: bool) -> int:
    entries = found.entries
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
    with until_the_pipe_closes():
        if arguments.json:
            not_mined = {entry.path: entry.exclusion.reason for entry in entries if entry.exclusion}
            _print_json("files", entries, not_mined, interrupted=interrupted)
        else:
            _print_table(entries, arguments.all, review, Printer(arguments.color))
    title = "Scan of " + ", ".join(map(str, arguments.paths))
    return _finish(arguments, Summary(title, entries, review, caveats_of(selection, request)), interrupted)


def audit_command(arguments: Namespace) -> int:
    audit, review = audit_of(arguments, arguments.palace), arguments.review and Review(arguments.review)
    if arguments.summary:
        check_target(arguments.summary, [*inputs_of(arguments), *(stored.path for stored in audit.sources())])
    unmined = audit.unmined(arguments.folder) if arguments.folder else {}
    entries, interrupted = _gather(arguments, audit.entries)
    with until_the_pipe_closes():
        if arguments.json:
            paths = list(unmined) if arguments.folder else None
            _print_json("sources", entries, unmined, interrupted=interrupted, without_drawers=paths)
        else:
            printer = Printer(arguments.color)
            _print_table(entries, arguments.all, review, printer)
            for path, reason in unmined.items():
                printer.line(StyledText("no drawer ", "warning"), path, StyledText(f": {reason}", "dim"))
    found = Summary(
        f"Audit of {arguments.palace}", entries, review, caveats_of(audit.selection, wing=audit.wing), unmined
    )
    status = _finish(arguments, found, interrupted)
    if status == 0 and all(entry.skipped for entry in entries):
        complain(
            f"nothing was checked: no mined file in {audit.palace.collection} matches; see --collection and --source"
        )
        return 1
    return status
