"""Saving and copying results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from inspector.core.disk.files import to_utf8
from inspector.core.errors import InspectorError
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.pipeline.recipe import recipe_bytes
from inspector.core.saving import check_target, save
from inspector.core.sources.source import Source
from inspector.core.tracing import Trace
from inspector.tui.screens.action import Action
from inspector.tui.screens.workbench import Workbench
from inspector.tui.widgets.messages import SaveWanted
from inspector.view.text.glyphs import printable
from inspector.view.text.reproduce import as_python, as_shell
from inspector.view.text.wording import Said
from inspector.view.work import questions
from inspector.view.work.background import Job, Running

_CLIPBOARD_BYTES = 1 << 20


def _save(screen: Workbench, path: Path, question: Callable[[Trace], str]) -> None:
    inputs, answering = screen.watcher.files, screen.session.tracer.answering(question)
    check_target(path, inputs)

    def work(running: Running) -> None:
        answer = answering(running)
        if not running.cancelled.is_set():
            save(path, to_utf8(answer), inputs)

    if screen.session.trace.is_quick:
        work(Running(screen.post_change))
        screen.tell(f"wrote {path}")
    else:
        screen.tell(f"writing {path}…")
        app = screen.app
        app.post_message(SaveWanted(path, work, lambda _: app.notify(printable(f"wrote {path}"), markup=False)))


def _copy(screen: Workbench, what: str, text: str) -> None:
    if len(to_utf8(text)) > _CLIPBOARD_BYTES:
        raise InspectorError(f"{what} is over 1 MiB, which is too much for a terminal's clipboard: save it with s")
    screen.app.copy_to_clipboard(text)
    screen.tell(f"sent {what} to the clipboard (tmux needs `set-clipboard on`)")


def _save_output(screen: Workbench) -> None:
    def use(path: Path) -> None:
        _save(screen, path, partial(questions.output, screen.session.state.step.stage))

    screen.ask_path("Save this stage's output as", "output.txt", use, writes=True)


def _copy_output(screen: Workbench) -> None:
    question = partial(questions.output, screen.session.state.step.stage)
    screen.session.ask(Job.OUTPUT, question, partial(_copy, screen, "the output"))


def _copy_code(render: Callable[[Source, Pipeline], str], what: str, screen: Workbench) -> None:
    """It is shown as well, since a terminal may ignore the clipboard."""
    code = render(screen.session.state.source, screen.session.state.pipeline)
    _copy(screen, what, code)
    screen.show_text(f"The pipeline as {what}", [[Said(printable(line[:2000]))] for line in code.splitlines()])


def _save_recipe(screen: Workbench) -> None:
    def use(path: Path) -> None:
        save(path, recipe_bytes(screen.session.state.pipeline), screen.watcher.files)
        screen.tell(f"wrote {path}")

    screen.ask_path("Save the pipeline as a recipe", "recipe.json", use, writes=True)


def _report(screen: Workbench) -> None:
    # These are slow to import.
    from inspector.core.verify.subject import Subject
    from inspector.html.report import report_html
    from inspector.view.text.regression import report_line

    session = screen.session
    verifying, command = session.verifying, None
    if verifying and isinstance(verifying.subject, Subject):
        command = report_line(verifying.subject, screen.watcher.loaded_specs)
    render = partial(report_html, verification=verifying.verification if verifying else None, command=command)

    heading = "Write an HTML report, which will contain the source's text"
    screen.ask_path(heading, "report.html", lambda path: _save(screen, path, render), writes=True)


ACTIONS = (
    Action("save", "s", "Save this stage's output", _save_output),
    Action("copy", "y", "Copy this stage's output", _copy_output),
    Action("copy_shell", "c", "Copy the pipeline as a shell command", partial(_copy_code, as_shell, "a shell command")),
    Action("copy_python", "C", "Copy the pipeline as Python", partial(_copy_code, as_python, "Python")),
    Action("save_recipe", "ctrl+s", "Save the pipeline as a recipe", _save_recipe),
    Action("report", "R", "Write an HTML report", _report),
)
