"""Everything that a user can do to a session, as one table. The TUI and the widget both run it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from inspector.core.errors import InspectorError
from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.tracing import RAW, Place
from inspector.view.session.contrast import contenders
from inspector.view.session.panel import story_under_cursor
from inspector.view.session.session import Session
from inspector.view.session.state import Contrast, State, StepKind

_LARGEST_DRAWER = 100_000


class Command(NamedTuple):
    """One that a key runs. `keys` are in Textual's spelling."""

    name: str
    keys: str
    about: str
    run: Callable[..., object]  # given the session first
    in_diff: bool = False  # its keys work only while the diff has the focus


def _edit(edit: Callable[[State], State]) -> Callable[[Session], None]:
    return lambda session: session.set(edit(session.state))


def _toggle_at(session: Session, index: int) -> None:
    """With the adapter's output in view, it stays in view, to show what the toggle does to it."""
    toggled = session.state.select(index).toggle()
    session.set(toggled.select(session.state.selected) if session.state.on_adapter else toggled)


def _add(session: Session, name: str) -> None:
    session.set(session.state.add(session.request.catalogue.resolve(name)))


def _use_pipeline(session: Session, pipeline: Pipeline) -> None:
    """It replaces the reading, and the mine stays."""
    state = session.state
    session.set(state.use(replace(pipeline, mine=state.pipeline.mine).decoding(state.source.encoding)))


def _use_mode(session: Session, mode: Mode | None) -> None:
    """With its own reading. None keeps the transforms, and cuts nothing."""
    state = session.state
    if mode is None:
        session.set(state.use(replace(state.pipeline, mine=None)))
        return
    options = (session.request.mining or MineOptions().completed())._replace(mode=mode)
    session.set(state.use(replace(session.request, pipeline=None, mining=options).pipeline_for(state.source)))


def _resize(direction: int, session: Session) -> None:
    size, overlap, least = session.state.sizes
    if asked := session.state.asked_sizes:  # a small drawer may have forced the other two down
        _, overlap, least = asked
    notch = 100 if size + direction > 100 else 20
    _use_sizes(session, max(size + direction * notch, min(size, notch)), overlap, least)


def _use_sizes(session: Session, size: int, overlap: int, least: int) -> None:
    if not 0 < size <= _LARGEST_DRAWER:
        raise InspectorError(f"give a size from 1 to {_LARGEST_DRAWER:,}")
    session.set(session.state.with_sizes(size, overlap, least))


def _go_to(session: Session, place: Place, stage: int = RAW, item: str | None = None) -> None:
    if item is not None and item != session.item_id:
        session.open_item(item)
    session.go_to(place, stage)


def _use_preset(session: Session, name: str) -> None:
    _use_pipeline(session, Pipeline.from_preset(name, session.request.catalogue))


def _scroll_screen(direction: int, session: Session) -> None:
    session.in_view.scroll(direction * max(session.in_view.height - 1, 1))


def _go_to_change(direction: int, session: Session) -> None:
    if not session.in_view.next_change(direction):
        later = "later" if direction > 0 else "earlier"
        session.tell(f"no {later} change" if session.ready else f"no {later} change found yet: still tracing")


def _blame(session: Session) -> None:
    if session.turns_view and session.turns_view.toggle_fold():
        return
    told = None if session.comparison else story_under_cursor(session)
    if not told or not told.stage:
        raise InspectorError("put the cursor on a changed character first: press n, or click one")
    session.set(session.state.select_stage(told.stage))


def _switch_view(session: Session) -> None:
    """Between the conversation and the diff, at the same character."""
    conversing = session.conversing
    if not conversing or not conversing.has_turns:
        raise InspectorError("there is no conversation here: this is not a chat that the inspector can read")
    has_cursor = session.in_view.cursor is not None
    if session.turns_view:
        place = conversing.place or Place(0)
        session.change(as_conversation=False, against_previous=False)
        go = session.viewport.go_to if has_cursor else session.viewport.scroll_to_place
        go(place)
    else:
        place = session.viewport.place if not session.comparison else Place(0)
        state = (
            session.state.select_stage(session.trace.last_transform.number)
            if session.state.on_adapter
            else session.state
        )
        session.set(replace(state, as_conversation=True, off_conversation=False, contrast=None))
        conversing.go_to(place, with_cursor=has_cursor)


def _switch_losses(session: Session) -> None:
    was_shown = session.turns_view is not None
    if not was_shown:
        _switch_view(session)
    session.change(only_losses=not (session.state.only_losses and was_shown))


def _in_the_diff(run: Callable[[Session], object]) -> Callable[[Session], None]:
    """A command that means nothing in a conversation leaves that first."""

    def run_in_the_diff(session: Session) -> None:
        if session.turns_view:
            _switch_view(session)
        run(session)

    return run_in_the_diff


def _switch_hex(session: Session) -> None:
    session.change(hex=not session.state.hex)
    if session.state.hex and session.viewport.diff.stages.since != RAW:
        session.tell("hex shows the raw side: press b to diff against the raw bytes")


def _contrast(kind: Contrast, session: Session) -> None:
    state = replace(session.state, contrast=None if session.state.contrast == kind else kind)
    if kind == "adapter" and not state.has_adapter:
        raise InspectorError("there is no adapter's output: start the inspector with --adapter or --output")
    if state.contrast and kind != "adapter":
        contenders(state)  # refuses before anything changes
    session.set(state)


def _pin(session: Session) -> None:
    session.change(pinned=session.state.pipeline)
    session.tell("pinned: change the pipeline, then press M to diff the two outputs")


def _repair(session: Session) -> None:
    if not session.verifying or not session.verifying.repair:
        raise InspectorError("there is no repair to apply")
    session.set(session.state.use(session.verifying.repair).select_kind(StepKind.ADAPTER))


def _step_item(session: Session, direction: int) -> None:
    if not (browser := session.browser):
        raise InspectorError("this source has no items: open a database, bundle, ZIP or folder")
    index = browser.index_of(session.item_id, session.request.as_mined) + direction
    if not 0 <= index < len(browser.items):
        raise InspectorError(f"this is the {'last' if direction > 0 else 'first'} item")
    session.open_item(browser.items[index].id, at_end=direction < 0)


PIPELINE = (
    Command("select_above", "up,k", "Select the step above", _edit(lambda state: state.select(state.selected - 1))),
    Command("select_below", "down,j", "Select the step below", _edit(lambda state: state.select(state.selected + 1))),
    Command("toggle", "space", "Turn the selected transform on or off", _edit(State.toggle)),
    Command("move_up", "shift+up,K", "Move it up", _edit(lambda state: state.move_to(state.selected - 1))),
    Command("move_down", "shift+down,J", "Move it down", _edit(lambda state: state.move_to(state.selected + 1))),
    Command("remove", "d,delete", "Remove the selected transform", _edit(State.remove)),
    Command("undo", "u,ctrl+z", "Undo", _edit(State.undo)),
    Command("redo", "U,ctrl+y", "Redo", _edit(State.redo)),
)
DIFF = (
    Command(
        "cursor_up",
        "up,k",
        "In the diff, move the cursor up",
        lambda session: session.in_view.move(rows=-1),
        in_diff=True,
    ),
    Command("cursor_down", "down,j", "Move it down", lambda session: session.in_view.move(rows=1), in_diff=True),
    Command("cursor_left", "left", "Move it left", lambda session: session.in_view.move(characters=-1), in_diff=True),
    Command("cursor_right", "right", "Move it right", lambda session: session.in_view.move(characters=1), in_diff=True),
    Command(
        "cross", "equals_sign", "Move it to the other side", _in_the_diff(lambda session: session.viewport.cross())
    ),
    Command(
        "blame", "enter", "Select the stage that changed the character under the cursor, or open a folded turn", _blame
    ),
    Command("next_change", "n", "Next change", partial(_go_to_change, 1)),
    Command("previous_change", "N", "Previous change", partial(_go_to_change, -1)),
    Command("screen_down", "pagedown", "Scroll down", partial(_scroll_screen, 1)),
    Command("screen_up", "pageup", "Scroll up", partial(_scroll_screen, -1)),
    Command("top", "home,g", "Go to the start", lambda session: session.in_view.scroll_to_fraction(0)),
    Command("bottom", "end,G", "Go to the end", lambda session: session.in_view.scroll_to_fraction(1)),
    Command(
        "base",
        "b",
        "Diff against the raw bytes, or against the previous stage",
        _in_the_diff(_edit(lambda state: replace(state, against_previous=not state.against_previous))),
    ),
    Command(
        "inline",
        "v",
        "Side by side, or inline",
        _in_the_diff(lambda session: session.change(inline=not session.geometry.layout.inline)),
    ),
    Command(
        "fold",
        "z",
        "Fold or unfold unchanged runs, or all that is not speech",
        _edit(lambda state: replace(state, fold=not state.fold)),
    ),
    Command("hex", "x", "Show the raw side in hex", _in_the_diff(_switch_hex)),
)
CONVERSATION = (
    Command("view", "V", "Go from a chat's conversation to its raw diff, and back", _switch_view),
    Command("losses", "X", "Show only the turns that lose speech, or all", _switch_losses),
)
DRAWERS = (
    Command("smaller", "less_than_sign", "Make the drawers smaller", partial(_resize, -1)),
    Command("larger", "greater_than_sign", "Make the drawers larger", partial(_resize, 1)),
)
COMPARE = (
    Command("swap", "S", "Show what swapping this stage with the next would change", partial(_contrast, "swapped")),
    Command("pin", "m", "Pin this pipeline", _pin),
    Command("pinned", "M", "Diff the pinned pipeline's output against the current one", partial(_contrast, "pinned")),
    Command("built_in", "B", "Diff a loaded transform against the built-in one", partial(_contrast, "built-in")),
    Command("repair", "A", "Apply the suggested repair", _repair),
    Command("adapter", "D", "Keep the adapter's diff in view while you edit", partial(_contrast, "adapter")),
)
# Those that a click or a dialog runs.
_WITH_ARGUMENTS: dict[str, Callable[..., object]] = {
    "select": lambda session, index: session.set(session.state.select(index)),
    "toggle_at": _toggle_at,
    "remove_at": lambda session, index: session.set(session.state.select(index).remove()),
    "move": lambda session, index, target: session.set(session.state.select(index).move_to(target)),
    "add_transform": _add,
    "use_preset": _use_preset,
    "use_pipeline": _use_pipeline,
    "scroll": lambda session, rows: session.in_view.scroll(rows),
    "scroll_to_row": lambda session, row: session.in_view.scroll_to_row(row),
    "scroll_to_fraction": lambda session, fraction: session.in_view.scroll_to_fraction(fraction),
    "point": lambda session, row, side, column: session.in_view.point(row, side, column),
    "go_to": _go_to,
    "use_mode": _use_mode,
    "use_sizes": _use_sizes,
    "open_item": Session.open_item,
    "type_source": lambda session, data: session.open(Source("scratchpad", data), session.state.pipeline),
    "step_item": _step_item,
}
_RUNS = {
    command.name: command.run for command in (*PIPELINE, *DIFF, *CONVERSATION, *DRAWERS, *COMPARE)
} | _WITH_ARGUMENTS


def perform(session: Session, name: str, *arguments: object) -> None:
    """Raises InspectorError, and changes nothing, if the command makes no sense now."""
    _RUNS[name](session, *arguments)
