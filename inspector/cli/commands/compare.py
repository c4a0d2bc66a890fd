"""The `compare` command, which lists what two versions of MemPalace would store differently."""

from argparse import Namespace

from inspector.cli.commands.launch import start_tui
from inspector.cli.output import Printer, print_json, progress_bar, remark, until_the_pipe_closes
from inspector.core.review.compare import ComparedFile, VersionComparison
from inspector.core.review.entry import Entry, ranked
from inspector.core.review.listing import PathFilter
from inspector.core.review.sides import sides_of
from inspector.core.system.errors import InspectorError
from inspector.view.text.glyphs import counted
from inspector.view.text.wording import StyledText


def _print_table(comparing: VersionComparison, entries: list[Entry], printer: Printer) -> None:
    differing = [entry for entry in entries if entry.verdict == "differs"]
    printer.line(StyledText(f"from {comparing.before.name} to {comparing.after.name}", "dim"))
    for entry in differing:
        printer.line(StyledText("differs  ", "warning"), entry.label, StyledText(f"  {entry.headline}", "dim"))
        for line in entry.explanation:
            printer.line(StyledText(f"{'':9}{line}", "dim"))
    for entry in entries:
        if isinstance(entry, ComparedFile) and entry.verdict == "same" and (trouble := entry.troubles[1]):
            printer.line(StyledText(f"same     {entry.label}: no drawer on either side ({trouble})", "dim"))
        if entry.skipped:
            printer.line(StyledText(f"skipped  {entry.label}: {entry.skipped}", "dim"))
    compared = counted(sum(not entry.skipped for entry in entries), "file")
    hint = "; --open shows each as a diff" if differing else ""
    printer.line(f"{len(differing):,} of {compared} {'differs' if len(differing) == 1 else 'differ'}{hint}")


def compare_command(arguments: Namespace) -> int:
    with sides_of(arguments.sides, spellcheck=arguments.spellcheck) as (before, after, was_held_back):
        selection = PathFilter(arguments.include, arguments.exclude)
        comparing = VersionComparison(arguments.paths, before, after, arguments.mode, selection)
        if arguments.open:
            from inspector.view.review.launch import ReviewComparison  # slow to import

            return start_tui(ReviewComparison(comparing))
        with progress_bar():
            entries = ranked(comparing.entries())
    if all(entry.skipped for entry in entries):
        raise InspectorError("there is no file to compare: check the paths, --include and --exclude")
    with until_the_pipe_closes():
        if arguments.json:
            files = [entry.as_json() for entry in entries if not entry.skipped]
            skipped = [{"path": entry.path, "reason": entry.skipped} for entry in entries if entry.skipped]
            print_json(before=before.name, after=after.name, files=files, skipped=skipped)
        else:
            _print_table(comparing, entries, Printer(arguments.color))
        if was_held_back and any(entry.mode == "convos" for entry in entries):
            remark(["MemPalace would autocorrect these chats; add --spellcheck to compare that too"], arguments.color)
    return int(any(entry.verdict == "differs" for entry in entries))
