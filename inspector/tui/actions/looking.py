"""Moving about, and choosing how the diff is shown."""

from functools import partial
from typing import TYPE_CHECKING

from inspector.core.errors import InspectorError
from inspector.tui.base_screen import SWITCH_THEME, Action
from inspector.view.story import story

if TYPE_CHECKING:
    from inspector.tui.inspector_screen import InspectorScreen


def _vertical(step: int, screen: "InspectorScreen") -> None:
    session = screen.session
    if screen.diff_view.has_focus:
        session.viewport.move(rows=step)
    else:
        session.set(session.state.select(session.state.selected + step))


def _horizontal(step: int, screen: "InspectorScreen") -> None:
    screen.session.viewport.move(characters=step if screen.diff_view.has_focus else 0)
    screen.diff_view.focus()


def _page(step: int, screen: "InspectorScreen") -> None:
    screen.session.viewport.scroll(step * max(screen.session.viewport.height - 1, 1))


def _change(step: int, screen: "InspectorScreen") -> None:
    if not screen.session.viewport.next_change(step):
        later = "later" if step > 0 else "earlier"
        screen.tell(f"no {later} change" if screen.session.ready else f"no {later} change found yet: still tracing")


def _flip(field: str, screen: "InspectorScreen") -> None:
    session = screen.session
    now = session.geometry.layout.inline if field == "inline" else getattr(session.state, field)
    session.change(**{field: not now})
    if field == "hex" and not now and session.stages[0]:
        screen.tell("hex shows the raw side: press b to diff against the raw bytes")


def _blame(screen: "InspectorScreen") -> None:
    session, viewport = screen.session, screen.session.viewport
    told = viewport.cursor and viewport.diff.trace.source.is_bytes and story(viewport.diff, viewport.cursor)
    if not told or not told.stage:
        raise InspectorError("put the cursor on a changed character first: press n, or click one")
    session.set(session.state.select_stage(told.stage))


ACTIONS = (
    Action("up", "up,k", "Select the stage above; in the diff, move the cursor", partial(_vertical, -1)),
    Action("down", "down,j", "Select the stage below; in the diff, move the cursor", partial(_vertical, 1)),
    Action("left", "left", "Move the cursor left", partial(_horizontal, -1)),
    Action("right", "right", "Move the cursor right (Tab goes back to the pipeline)", partial(_horizontal, 1)),
    Action(
        "cross",
        "equals_sign",
        "Move the cursor to the other side",
        lambda screen: screen.session.viewport.cross(),
    ),
    Action("blame", "enter", "Select the stage that changed the character under the cursor", _blame),
    Action("next", "n", "Next change", partial(_change, 1)),
    Action("previous", "N", "Previous change", partial(_change, -1)),
    Action("page_down", "pagedown", "Scroll down", partial(_page, 1)),
    Action("page_up", "pageup", "Scroll up", partial(_page, -1)),
    Action("top", "home,g", "Go to the start", lambda screen: screen.session.viewport.scroll_to_fraction(0)),
    Action("bottom", "end,G", "Go to the end", lambda screen: screen.session.viewport.scroll_to_fraction(1)),
    Action(
        "base",
        "b",
        "Diff against the raw bytes, or against the previous stage",
        partial(_flip, "against_previous"),
    ),
    Action("inline", "v", "Side by side, or inline", partial(_flip, "inline")),
    Action("fold", "z", "Fold or unfold unchanged runs", partial(_flip, "fold")),
    Action("hex", "x", "Show the raw side in hex", partial(_flip, "hex")),
    SWITCH_THEME,
)
