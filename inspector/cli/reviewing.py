"""The commands for a reviewer: scan and audit."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import Any

from inspector.cli.checking import audit_of, selection_of
from inspector.cli.inputs import request_of
from inspector.cli.output import Printer, complain, print_json, progress_bar, until_the_pipe_closes
from inspector.core.process.pool import pool_or
from inspector.core.review.entry import Entry, ranked, summary
from inspector.core.review.marks import Review
from inspector.core.review.scan import scan_entries
from inspector.html.report import write_summary
from inspector.view.text.review import overview, status_of
from inspector.view.text.wording import Said

_SKIPS_LISTED = 10


def _gather(arguments: Namespace, produce: Callable[[Executor], Iterator[Entry]]) -> tuple[list[Entry], bool]:
    """The entries, worst first, and whether Ctrl+C cut them short."""
    entries: list[Entry] = []
    try:
        with pool_or(None, arguments.jobs) as pool, progress_bar():
            for entry in produce(pool):
                entries.append(entry)  # one by one, so that an interrupt keeps them
    except KeyboardInterrupt:
        return ranked(entries), True
    return ranked(entries), False


def _print_table(entries: list[Entry], everything: bool, review: Review | None, printer: Printer) -> None:
    checked = [entry for entry in entries if not entry.skipped]
    listed = [e for e in checked if everything or e.severity in ("error", "warning") or e.sanitizer_flags]
    if listed:
        printer.line(Said(f"{'status':9} {'lost':>7} {'removed':>9}  {'format':11}  source, and why", "strong"))
    for entry in listed:
        status, mark = status_of(entry), review.status(entry) if review else ""
        numbers = f" {entry.lost or '':>7} {entry.removed or '':>9}  {entry.format:11}  "
        printer.line(
            status._replace(text=status.text.ljust(9)),
            numbers,
            entry.label,
            Said(f"  {entry.headline}".rstrip(), "dim"),
            f" [{mark}]" if mark else "",
        )
        for line in entry.explanation:
            printer.line(Said(f"{'':10}{line}", "dim"))
    skipped = [entry for entry in entries if entry.skipped]
    if everything or len(skipped) <= _SKIPS_LISTED:
        lines = [f"skipped   {entry.label}: {entry.skipped}" for entry in skipped]
    else:
        lines = [
            f"skipped   {count:,}: {reason}"
            for reason, count in Counter(entry.skipped for entry in skipped).most_common()
        ]
    for line in lines:
        printer.line(Said(line, "dim"))
    if listed or lines:
        printer.line()
    for line in overview(entries):
        printer.line(line)
    if len(listed) < len(checked):
        printer.line(Said("--all lists the clean ones too.", "dim"))


def _finish(
    arguments: Namespace, title: str, key: str, produce: Callable[[Executor], Iterator[Entry]], **extra: Any
) -> int:
    review = arguments.review and Review(arguments.review)
    entries, interrupted = _gather(arguments, produce)
    checked = [entry for entry in entries if not entry.skipped]
    with until_the_pipe_closes():
        if arguments.json:
            skipped = [
                {"path": entry.path, "item": entry.item, "reason": entry.skipped} for entry in entries if entry.skipped
            ]
            listed = {key: [entry.as_json() for entry in checked]}
            print_json(**listed, skipped=skipped, summary=summary(checked), interrupted=interrupted, **extra)
        else:
            printer = Printer(arguments.color)
            _print_table(entries, arguments.all, review, printer)
            for path in extra.get("without_drawers") or ():
                printer.line(Said("no drawer ", "warning"), path)
    if arguments.summary:
        write_summary(arguments.summary, title, entries, review)
    if interrupted:
        complain("interrupted: these are the results so far")
        return 130
    failing = {"warning": ("warning", "error"), "error": ("error",)}.get(arguments.fail_on, ())
    if failing and not checked and any(entry.error for entry in entries):
        return 1  # nothing could be read, which is no pass
    return int(any(entry.severity in failing or entry.verdict == "violation" for entry in entries))


def scan_command(arguments: Namespace) -> int:
    request, selection = request_of(arguments), selection_of(arguments)
    title = "Scan of " + ", ".join(map(str, arguments.paths))
    return _finish(arguments, title, "files", lambda pool: scan_entries(arguments.paths, request, selection, pool))


def audit_command(arguments: Namespace) -> int:
    audit = audit_of(arguments, arguments.palace)
    unmined = audit.unmined(arguments.folder) if arguments.folder else None
    return _finish(arguments, f"Audit of {arguments.palace}", "sources", audit.entries, without_drawers=unmined)
