"""Saving and copying results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from inspector.core.disk.files import to_utf8, write_whole
from inspector.core.errors import InspectorError
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.pipeline.recipe import recipe_bytes
from inspector.core.sources.source import Source
from inspector.tui.screens.action import Action
from inspector.tui.screens.workbench import Workbench
from inspector.view.text.glyphs import printable
from inspector.view.text.reproduce import as_python, as_shell
from inspector.view.text.wording import Said
from inspector.view.work import questions
from inspector.view.work.background import Job

_CLIPBOARD_BYTES = 1 << 20


def _write(screen: Workbench, path: Path, content: str | bytes) -> None:
    data = content if isinstance(content, bytes) else to_utf8(content)
    write_whole(path, data, sources=screen.watcher.files)
    screen.tell(f"wrote {path}")


def _copy(screen: Workbench, what: str, text: str) -> None:
    if len(to_utf8(text)) > _CLIPBOARD_BYTES:
        raise InspectorError(f"{what} is over 1 MiB, which is too much for a terminal's clipboard: save it with s")
    screen.app.copy_to_clipboard(text)
    screen.tell(f"sent {what} to the clipboard (tmux needs `set-clipboard on`)")


def _with_output(screen: Workbench, use: Callable[[str], None]) -> None:
    screen.session.ask(Job.OUTPUT, partial(questions.output, screen.session.state.step.stage), use)


def _save_output(screen: Workbench) -> None:
    def save(path: Path) -> None:
        _with_output(screen, partial(_write, screen, path))

    screen.ask_path("Save this stage's output as", "output.txt", save, writes=True)


def _copy_output(screen: Workbench) -> None:
    _with_output(screen, partial(_copy, screen, "the output"))


def _copy_code(render: Callable[[Source, Pipeline], str], what: str, screen: Workbench) -> None:
    """It is shown as well, since a terminal may ignore the clipboard."""
    code = render(screen.session.state.source, screen.session.state.pipeline)
    _copy(screen, what, code)
    screen.show_text(f"The pipeline as {what}", [[Said(printable(line[:2000]))] for line in code.splitlines()])


def _save_recipe(screen: Workbench) -> None:
    def save(path: Path) -> None:
        _write(screen, path, recipe_bytes(screen.session.state.pipeline))

    screen.ask_path("Save the pipeline as a recipe", "recipe.json", save, writes=True)


def _report(screen: Workbench) -> None:
    from inspector.html.report import report_html  # slow to import

    session = screen.session
    render = partial(report_html, verification=session.verifying.verification if session.verifying else None)

    def save(path: Path) -> None:
        session.ask(Job.REPORT, render, partial(_write, screen, path))

    screen.ask_path("Write an HTML report, which will contain the source's text", "report.html", save, writes=True)


ACTIONS = (
    Action("save", "s", "Save this stage's output", _save_output),
    Action("copy", "y", "Copy this stage's output", _copy_output),
    Action("copy_shell", "c", "Copy the pipeline as a shell command", partial(_copy_code, as_shell, "a shell command")),
    Action("copy_python", "C", "Copy the pipeline as Python", partial(_copy_code, as_python, "Python")),
    Action("save_recipe", "ctrl+s", "Save the pipeline as a recipe", _save_recipe),
    Action("report", "R", "Write an HTML report", _report),
)
