"""Opening another source."""

from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Container, Source, settle
from inspector.samples import SAMPLES, sample_path
from inspector.tui.screens.action import Action
from inspector.tui.screens.choice import Choice
from inspector.tui.screens.workbench import Workbench


def _show(screen: Workbench, opened: Source | Container) -> None:
    opened = screen.session.request.as_mined(opened)
    if isinstance(opened, Container) and len(opened.items) > 1:
        pick_item(screen, opened)
        return
    source = settle(opened)
    screen.leave_modes()
    screen.session.container = None
    screen.session.open(source)


def pick_item(screen: Workbench, container: Container | None = None) -> None:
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

    choices = [Choice(item.id, item.title, "" if item.id == item.title else item.id) for item in container.items]
    screen.pick(f"Items of {container.name}", choices, use)


def _open(screen: Workbench) -> None:
    def use(path: Path) -> None:
        _show(screen, open_path(path, screen.session.request.encoding))

    screen.ask_path("Open a file, database, ZIP or folder", "", use)


def _sample(screen: Workbench) -> None:
    choices = [Choice(name, name, about) for name, about in SAMPLES.items()]
    screen.pick("Open a sample", choices, lambda name: _show(screen, open_path(sample_path(name), is_sample=True)))


ACTIONS = (
    Action("open", "o", "Open another source", _open),
    Action("sample", "O", "Open a sample", _sample),
    Action("items", "i", "Choose an item of this database, bundle, ZIP or folder", pick_item),
    Action("reload", "r", "Reload the source and run your code again", lambda screen: screen.watcher.reload()),
)
