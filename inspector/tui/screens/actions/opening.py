"""Opening another source."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Container, Item, Source, settle
from inspector.samples import SAMPLES, sample_path
from inspector.tui.screens.action import Action
from inspector.tui.screens.choice import Choice
from inspector.tui.screens.workbench import Workbench
from inspector.view.session.browsing import Browser


def _show(screen: Workbench, open_it: Callable[[], Source | Container]) -> None:
    opened = screen.session.request.as_mined(open_it)
    if isinstance(opened, Container) and (len(opened.items) > 1 or (opened.items and not opened.whole)):
        pick_item(screen, Browser(opened))
        return
    source = settle(opened)
    screen.leave_modes()
    screen.session.container = None
    screen.session.open(source)


def _offer(screen: Workbench, browser: Browser, items: list[Item], use: Callable[[str], None]) -> None:
    choices = [Choice(item.id, item.title, "" if item.id == item.title else item.id) for item in items]
    screen.pick(f"Items of {browser.container.name}", choices, use)


def pick_item(screen: Workbench, browser: Browser | None = None) -> None:
    session = screen.session
    if not (browser := browser or session.browser):
        raise InspectorError("this source has no items: open a database, bundle, ZIP or folder")

    def use(item_id: str) -> None:
        listed = len(browser.items)
        if browser is not session.browser:
            screen.leave_modes()
        session.browser = browser
        session.open_item(item_id)
        if len(browser.items) > listed:  # it holds several, and the first is shown meanwhile
            _offer(screen, browser, [item for item in browser.items if item.id.startswith(f"{item_id}#")], use)

    if len(browser.items) == 1 and (browser is not session.browser or session.item_id is None):
        use(browser.items[0].id)
    else:
        _offer(screen, browser, browser.items, use)


def _open(screen: Workbench) -> None:
    def use(path: Path) -> None:
        _show(screen, partial(open_path, path, screen.session.request.encoding))

    screen.ask_path("Open a file, database, ZIP or folder", "", use)


def _sample(screen: Workbench) -> None:
    choices = [Choice(name, name, about) for name, about in SAMPLES.items()]
    screen.pick(
        "Open a sample", choices, lambda name: _show(screen, partial(open_path, sample_path(name), is_sample=True))
    )


ACTIONS = (
    Action("open", "o", "Open another source", _open),
    Action("sample", "O", "Open a sample", _sample),
    Action("items", "i", "Choose an item of this database, bundle, ZIP or folder", pick_item),
    Action("reload", "r", "Reload the source and run your code again", lambda screen: screen.watcher.reload()),
)
