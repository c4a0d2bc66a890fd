"""The `preview` command, which shows what a `mempalace` command would do, by running it on a copy of the palace."""

from argparse import Namespace

from inspector.cli.output import Printer, print_json, progress_bar, remark, until_the_pipe_closes
from inspector.core.mempalace.runner import Runner
from inspector.core.palace.preview import Preview, preview
from inspector.core.secrets import masked
from inspector.core.system.errors import InspectorError
from inspector.core.system.host import is_terminal
from inspector.view.text.preview import notes_on, preview_lines


def _browse(found: Preview) -> None:
    # These are slow to import.
    from inspector.cli.commands.launch import start_tui
    from inspector.view.review.launch import ReviewPreview

    start_tui(ReviewPreview(found))


def preview_command(arguments: Namespace) -> int:
    if arguments.open and (arguments.json or not is_terminal(1)):
        raise InspectorError("--open needs a terminal, and does not go with --json: leave it out to print the preview")
    with progress_bar():
        found = preview(arguments.palace, arguments.command, Runner.of(arguments.mempalace))
    if arguments.open and found.sources:
        _browse(found)
    with until_the_pipe_closes():
        if arguments.json:
            print_json(
                exit_status=found.result.exit_status,
                added=found.added_as_json(),
                removed=found.removed_as_json(),
                moved=found.moved_as_json(),
                output=masked(found.result.output)[0],
            )
        else:
            printer = Printer(arguments.color)
            printer.stream_out(map(printer.as_line, preview_lines(found)))
        remark(notes_on(found), arguments.color)
    return int(not found.is_safe)
