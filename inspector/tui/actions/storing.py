"""Opening sources, and saving or copying results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.errors import InspectorError
from inspector.core.files import to_utf8, write_whole
from inspector.core.recipe import load_recipe, recipe_bytes
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Container, Source, settle
from inspector.samples import SAMPLES, sample_path
from inspector.tui.base_screen import Action, Choice
from inspector.view import jobs
from inspector.view.glyphs import printable
from inspector.view.reproduce import as_python, as_shell
from inspector.view.wording import Said

if TYPE_CHECKING:
    from inspector.tui.inspector_screen import InspectorScreen

_CLIPBOARD_BYTES = 1 << 20


def _show(screen: "InspectorScreen", opened: Source | Container) -> None:
    session = screen.session
    if isinstance(opened, Container) and len(opened.items) > 1:
        pick_item(screen, opened)
    else:
        source = settle(opened)
        screen.leave_modes()
        session.container = None
        session.open(source)


def pick_item(screen: "InspectorScreen", container: Container | None = None) -> None:
    session = screen.session
    if not (container := container or session.container):
        raise InspectorError("this source has no items: open a database, bundle, ZIP or folder")

    def use(item_id: str) -> None:
        opened = container.open(item_id)
        if isinstance(opened, Container) and len(opened.items) > 1:
            pick_item(screen, opened)
            return
        if container is not session.container:
            screen.leave_modes()
        session.container = container
        session.open_item(item_id)

    choices = [Choice(item.id, item.title, item.id * (item.id != item.title)) for item in container.items]
    screen.pick(f"Items of {container.name}", choices, use)


def _open(screen: "InspectorScreen") -> None:
    screen.ask_path(
        "Open a file, database, ZIP or folder",
        "",
        lambda path: _show(screen, open_path(path, screen.session.request.encoding)),
    )


def _sample(screen: "InspectorScreen") -> None:
    choices = [Choice(name, name, about) for name, about in SAMPLES.items()]
    screen.pick("Open a sample", choices, lambda name: _show(screen, open_path(sample_path(name))))


def _write(screen: "InspectorScreen", path: Path, content: str | bytes) -> None:
    data = content if isinstance(content, bytes) else to_utf8(content)
    write_whole(path, data, sources=screen.watcher.files)
    screen.tell(f"wrote {path}")


def _copy(screen: "InspectorScreen", what: str, text: str) -> None:
    data = to_utf8(text)
    if len(data) > _CLIPBOARD_BYTES:
        raise InspectorError(f"{what} is over 1 MiB, which is too much for a terminal's clipboard: save it with s")
    screen.app.copy_to_clipboard(data.decode())
    screen.tell(f"sent {what} to the clipboard (tmux needs `set-clipboard on`)")


def _with_output(screen: "InspectorScreen", use: Callable[[str], None]) -> None:
    screen.session.ask("writing out", partial(jobs.output, screen.session.state.stage), use)


def _save_output(screen: "InspectorScreen") -> None:
    screen.ask_path(
        "Save this stage's output as",
        "output.txt",
        lambda path: _with_output(screen, partial(_write, screen, path)),
        writes=True,
    )


def _copy_code(render: Callable[..., str], what: str, screen: "InspectorScreen") -> None:
    """It is shown as well, since a terminal may ignore the clipboard."""
    from inspector.tui.dialogs import Reading

    code = render(screen.session.state.source, screen.session.state.pipeline)
    _copy(screen, what, code)
    screen.app.push_screen(
        Reading(f"The pipeline as {what}", [[Said(printable(line[:2000]))] for line in code.splitlines()])
    )


def _save_recipe(screen: "InspectorScreen") -> None:
    screen.ask_path(
        "Save the pipeline as a recipe",
        "recipe.json",
        lambda path: _write(screen, path, recipe_bytes(screen.session.state.pipeline)),
        writes=True,
    )


def _load_recipe(screen: "InspectorScreen") -> None:
    session = screen.session
    screen.ask_path(
        "Load a recipe",
        "recipe.json",
        lambda path: session.set(session.state.use(load_recipe(path, session.request.catalogue))),
    )


def _report(screen: "InspectorScreen") -> None:
    from inspector.notebook.report import report_html

    session = screen.session
    render = partial(report_html, verification=session.contrasts.verification if session.contrasts else None)
    screen.ask_path(
        "Write an HTML report, which will contain the source's text",
        "report.html",
        lambda path: session.ask("writing the report", render, partial(_write, screen, path)),
        writes=True,
    )


ACTIONS = (
    Action("open", "o", "Open another source", _open),
    Action("sample", "O", "Open a sample", _sample),
    Action("items", "i", "Choose an item of this database, bundle, ZIP or folder", pick_item),
    Action(
        "next_item",
        "right_square_bracket",
        "Next item, lesson or file to review",
        lambda screen: screen.step(1),
    ),
    Action(
        "previous_item",
        "left_square_bracket",
        "Previous item, lesson or file to review",
        lambda screen: screen.step(-1),
    ),
    Action("fine", "plus", "In a review, mark this fine", lambda screen: screen.mark("fine")),
    Action(
        "suspect",
        "minus",
        "In a review, mark this suspect, with a note",
        lambda screen: screen.mark("suspect"),
    ),
    Action("reload", "r", "Reload the source and run your code again", lambda screen: screen.watcher.reload()),
    Action("save", "s", "Save this stage's output", _save_output),
    Action(
        "copy",
        "y",
        "Copy this stage's output",
        lambda screen: _with_output(screen, partial(_copy, screen, "the output")),
    ),
    Action(
        "copy_shell",
        "c",
        "Copy the pipeline as a shell command",
        partial(_copy_code, as_shell, "a shell command"),
    ),
    Action("copy_python", "C", "Copy the pipeline as Python", partial(_copy_code, as_python, "Python")),
    Action("save_recipe", "ctrl+s", "Save the pipeline as a recipe", _save_recipe),
    Action("load_recipe", "ctrl+o", "Load a recipe", _load_recipe),
    Action("report", "R", "Write an HTML report", _report),
)
