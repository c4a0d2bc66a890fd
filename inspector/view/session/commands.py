"""Everything that a user can do to a session, with the keys that do it. The TUI and the widget both use this.

Each function takes the session first. If it makes no sense just now, it raises InspectorError and changes nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from inspector.core.mining.settings import MODES, MineOptions
from inspector.core.runs.pipeline import Pipeline
from inspector.core.system.errors import InspectorError
from inspector.core.trace import RAW, Place
from inspector.view.pane import View
from inspector.view.session.contrast import contenders
from inspector.view.session.dock import DockTab
from inspector.view.session.session import Session
from inspector.view.session.state import Contrast, State, StepKind
from inspector.view.text.wording import PlaceLink

_LARGEST_DRAWER = 100_000


class Command(NamedTuple):
    """Something that a key does. `keys` are in Textual's spelling, and `about` is its line in the help."""

    name: str
    keys: str
    about: str
    run: Callable[[Session], object]
    in_pane: bool = False  # its keys work only while the main area has the focus


def _edit(edit: Callable[[State], State]) -> Callable[[Session], None]:
    return lambda session: session.set(edit(session.state))


# The pipeline


def select(session: Session, index: int) -> None:
    session.set(session.state.select(index))


def toggle_at(session: Session, index: int) -> None:
    """Turn a step on or off. If an adapter's output is in view it stays, to show what that does to the verdict."""
    toggled = session.state.select(index).toggle()
    session.set(toggled.select(session.state.selected) if session.state.on_adapter else toggled)


def remove_at(session: Session, index: int) -> None:
    session.set(session.state.select(index).remove())


def move_step(session: Session, index: int, target: int) -> None:
    session.set(session.state.select(index).move_to(target))


def add_transform(session: Session, name: str) -> None:
    session.set(session.state.add(session.request.catalogue.resolve(name)))


def use_pipeline(session: Session, pipeline: Pipeline) -> None:
    """Replace the transforms, and keep the mode and the sizes of the mine."""
    state = session.state
    session.set(state.use(replace(pipeline, mine=state.pipeline.mine).decoding(state.source.encoding)))


def use_preset(session: Session, name: str) -> None:
    use_pipeline(session, Pipeline.from_preset(name, session.request.catalogue))


def use_mode(session: Session, name: str) -> None:
    """Follow a mine in the named mode, with its own transforms. Any other name keeps them, and cuts no drawers."""
    state, mode = session.state, next((mode for mode in MODES if mode == name), None)
    if mode is None:
        session.set(state.use(replace(state.pipeline, mine=None)))
        return
    options = (session.request.mining or MineOptions().completed())._replace(mode=mode)
    session.set(state.use(replace(session.request, pipeline=None, mining=options).pipeline_for(state.source)))


def use_sizes(session: Session, size: int, overlap: int, least: int) -> None:
    if not 0 < size <= _LARGEST_DRAWER:
        raise InspectorError(f"give a size from 1 to {_LARGEST_DRAWER:,}")
    session.set(session.state.with_sizes(size, overlap, least))


def resize_drawers(session: Session, direction: int) -> None:
    """Make the drawers one notch larger (1) or smaller (-1)."""
    size, overlap, least = session.state.sizes
    if asked := session.state.asked_sizes:  # a small drawer may have forced the other two down
        _, overlap, least = asked
    notch = 100 if size + direction > 100 else 20
    use_sizes(session, max(size + direction * notch, min(size, notch)), overlap, least)


# The main area


def _show_conversation(session: Session) -> None:
    chat = session.chat
    if not chat or not chat.has_turns:
        raise InspectorError("there is no conversation here: this is not a chat that the inspector can read")
    place = Place(0) if session.comparison else session.diff_pane.place
    has_cursor, state = session.diff_pane.cursor is not None, session.state
    if state.on_adapter:
        state = state.select_stage(session.trace.last_transform.number)
    session.set(replace(state, as_conversation=True, off_conversation=False, contrast=None))
    chat.go_to(place, with_cursor=has_cursor)


def _show_diff(session: Session) -> None:
    assert session.chat
    place, has_cursor = session.chat.place or Place(0), session.pane.cursor is not None
    session.change(as_conversation=False, against_previous=False)
    if has_cursor:
        session.diff_pane.go_to(place)
    else:
        session.diff_pane.scroll_to_place(place)


def show_view(session: Session, view: View) -> None:
    """Open a tab of the main area. The conversation and the diff open at the character where the other was."""
    if view is View.CONVERSATION and not session.has_conversation:
        _show_conversation(session)  # it refuses
    session.change(as_drawers=view is View.DRAWERS)
    if session.view is not view:
        (_show_diff if view is View.DIFF else _show_conversation)(session)


def _switch_view(session: Session) -> None:
    show_view(session, View.DIFF if session.view is View.CONVERSATION else View.CONVERSATION)


def _switch_losses(session: Session) -> None:
    was_shown = session.view is View.CONVERSATION
    show_view(session, View.CONVERSATION)
    session.change(only_losses=not (session.state.only_losses and was_shown))


def _in_the_diff(run: Callable[[Session], object]) -> Callable[[Session], None]:
    """Wrap a command that only the diff understands, so that it opens the diff first."""

    def run_in_the_diff(session: Session) -> None:
        show_view(session, View.DIFF)
        run(session)

    return run_in_the_diff


def _switch_hex(session: Session) -> None:
    session.change(hex=not session.state.hex)
    if session.state.hex and session.diff_pane.diff.stages.since != RAW:
        is_transform = session.state.step.kind is StepKind.TRANSFORM
        cure = "press b to diff against them" if is_transform else "select a transform to see them"
        session.tell(f"hex shows only the raw bytes: {cure}")


def scroll_screen(session: Session, direction: int) -> None:
    session.pane.scroll(direction * max(session.pane.height - 1, 1))


def _tell_its_story(session: Session) -> None:
    """Open the dock on what is under the cursor. A list of drawers keeps a verdict on them in view."""
    if not (session.view is View.DRAWERS and session.dock_tab is DockTab.VERDICT):
        session.open_dock_tab(DockTab.WHY)


def move_cursor(session: Session, rows: int = 0, characters: int = 0) -> None:
    session.pane.move(rows, characters)
    _tell_its_story(session)


def point(session: Session, row: int, side: int, column: int) -> None:
    """Obey a click on a column of one side's text, as a browser reports it."""
    session.pane.point(row, side, column)
    _tell_its_story(session)


def press(session: Session, row: int, x: int) -> None:
    """Obey a click on a cell of the main area, as a terminal reports it."""
    session.pane.press(row, x)
    _tell_its_story(session)


def _go_to_unseen(session: Session, direction: int) -> None:
    if not session.pane.next_unseen(direction):
        session.tell(f"no {'later' if direction > 0 else 'earlier'} text that the embedder does not see")
        return
    _tell_its_story(session)
    if not ((story := session.pane.story) and story.unseen):
        session.tell("the embedder sees all the text up to here: press the key again to look further")


def _go_to_change(session: Session, direction: int) -> None:
    is_marked = session.ready and session.tracer.knows_embedder and not session.comparison
    if is_marked and session.state.step.kind is StepKind.EMBEDDER:
        _go_to_unseen(session, direction)
        return
    if session.pane.next_change(direction):
        _tell_its_story(session)
        return
    missing = f"no {'later' if direction > 0 else 'earlier'} {'drawer' if session.view is View.DRAWERS else 'change'}"
    session.tell(missing if session.ready else f"{missing} found yet: still tracing")


def _show_drawer_in_source(session: Session) -> None:
    drawer = session.drawers_pane.drawer
    if not drawer or drawer.raw_start is None:
        raise InspectorError("this drawer's place in the source is not known" if drawer else "there is no drawer here")
    chunker = next((step.stage for step in session.state.steps if step.kind is StepKind.CHUNKER), RAW)
    session.go_to(Place(drawer.raw_start), chunker)


def _open_at_cursor(session: Session) -> None:
    """Open a folded turn, show a drawer in the source, or select the stage that changed a character."""
    if session.view is View.DRAWERS:
        _show_drawer_in_source(session)
    elif not (session.conversation_pane and session.conversation_pane.toggle_fold()):
        story = None if session.comparison else session.pane.story
        if story and story.stage:
            session.set(session.state.select_stage(story.stage))
        elif story and story.unseen:
            session.set(session.state.select_kind(StepKind.EMBEDDER))
        else:
            raise InspectorError("put the cursor on a changed character first: press n, or click one")


def follow_link(session: Session, link: PlaceLink, number: int = 0) -> None:
    """Show one of the places of a finding, a match or a row of the ledger."""
    if link.item is not None and link.item != session.item_id:
        session.open_item(link.item)
    session.go_to(link.places[number], link.stage)


# The dock


def show_dock_tab(session: Session, tab: DockTab) -> None:
    """Open a tab of the dock. If Findings is open already, add its notes. Reset Explain to the selected step."""
    session.dock.with_notes = tab is DockTab.FINDINGS and session.dock_tab is DockTab.FINDINGS
    session.dock.explained = None
    session.open_dock_tab(tab)


def _switch_explanation(session: Session) -> None:
    if session.dock_tab is DockTab.EXPLAIN:
        session.open_dock_tab(None)
    else:
        show_dock_tab(session, DockTab.EXPLAIN)


# Comparing, and going through items


def _switch_contrast(session: Session, kind: Contrast) -> None:
    state = replace(session.state, contrast=None if session.state.contrast is kind else kind, as_drawers=False)
    if kind is Contrast.ADAPTER and not state.has_adapter:
        raise InspectorError("there is no adapter's output: start the inspector with --adapter or --output")
    if state.contrast and kind is not Contrast.ADAPTER:
        contenders(state)  # it refuses before anything changes
    session.set(state)


def _pin(session: Session) -> None:
    session.change(pinned=session.state.pipeline)
    session.tell("pinned: change the pipeline, then press M to diff the two outputs")


def _repair(session: Session) -> None:
    if not session.adapter_check or not session.adapter_check.repair:
        raise InspectorError("there is no repair to apply")
    session.set(session.state.use(session.adapter_check.repair).select_kind(StepKind.ADAPTER))


def step_item(session: Session, direction: int) -> None:
    """Open the next item of the container (1), or the previous one (-1)."""
    if not (item_list := session.item_list):
        raise InspectorError("this source has no items: open a database, bundle, ZIP or folder")
    index = item_list.index_of(session.item_id, session.request.as_mined) + direction
    if not 0 <= index < len(item_list.items):
        raise InspectorError(f"this is the {'last' if direction > 0 else 'first'} item")
    session.open_item(item_list.items[index].id, at_end=direction < 0)


PIPELINE = (
    Command("select_above", "up,k", "Select the step above", _edit(lambda state: state.select(state.selected - 1))),
    Command("select_below", "down,j", "Select the step below", _edit(lambda state: state.select(state.selected + 1))),
    Command("toggle", "space", "Turn the selected transform on or off", _edit(State.toggle)),
    Command(
        "move_up",
        "shift+up,K",
        "Move the selected transform up",
        _edit(lambda state: state.move_to(state.selected - 1)),
    ),
    Command(
        "move_down",
        "shift+down,J",
        "Move the selected transform down",
        _edit(lambda state: state.move_to(state.selected + 1)),
    ),
    Command("remove", "d,delete", "Remove the selected transform", _edit(State.remove)),
    Command("undo", "u,ctrl+z", "Undo", _edit(State.undo)),
    Command("redo", "U,ctrl+y", "Redo", _edit(State.redo)),
)
VIEWS = (
    Command("conversation", "1", "Show a chat's conversation", partial(show_view, view=View.CONVERSATION)),
    Command("diff", "2", "Show the diff", partial(show_view, view=View.DIFF)),
    Command("drawers", "3,number_sign", "Show the drawers", partial(show_view, view=View.DRAWERS)),
)
DIFF = (
    Command("cursor_up", "up,k", "In the diff, move the cursor up", partial(move_cursor, rows=-1), in_pane=True),
    Command("cursor_down", "down,j", "Move the cursor down", partial(move_cursor, rows=1), in_pane=True),
    Command("cursor_left", "left", "Move the cursor left", partial(move_cursor, characters=-1), in_pane=True),
    Command("cursor_right", "right", "Move the cursor right", partial(move_cursor, characters=1), in_pane=True),
    Command(
        "cross",
        "equals_sign",
        "Move the cursor to the other side",
        _in_the_diff(lambda session: session.diff_pane.cross()),
    ),
    Command(
        "blame",
        "enter",
        "Select the stage that changed this character, open a folded turn, or show a drawer in the source",
        _open_at_cursor,
    ),
    Command(
        "next_change",
        "n",
        "Go to the next change, and say why; on the embedder's step, to the next unseen text",
        partial(_go_to_change, direction=1),
    ),
    Command("previous_change", "N", "Go to the previous change", partial(_go_to_change, direction=-1)),
    Command("screen_down", "pagedown", "Scroll down", partial(scroll_screen, direction=1)),
    Command("screen_up", "pageup", "Scroll up", partial(scroll_screen, direction=-1)),
    Command("top", "home,g", "Go to the start", lambda session: session.pane.scroll_to_fraction(0)),
    Command("bottom", "end,G", "Go to the end", lambda session: session.pane.scroll_to_fraction(1)),
    Command(
        "base",
        "b",
        "Diff against the raw bytes, or against the previous stage",
        _in_the_diff(_edit(lambda state: replace(state, against_previous=not state.against_previous))),
    ),
    Command(
        "inline",
        "v",
        "Show the diff side by side, or inline",
        _in_the_diff(lambda session: session.change(inline=not session.diff_pane.diff.layout.inline)),
    ),
    Command(
        "fold",
        "z",
        "Fold or unfold unchanged lines, or the turns that nobody spoke",
        _edit(lambda state: replace(state, fold=not state.fold)),
    ),
    Command("hex", "x", "Show the raw side in hex", _in_the_diff(_switch_hex)),
)
CONVERSATION = (
    Command("view", "V", "Go from a chat's conversation to its raw diff, and back", _switch_view),
    Command("losses", "X", "Show only the turns that lose speech, or all", _switch_losses),
)
DRAWERS = (
    Command("smaller", "less_than_sign", "Make the drawers smaller", partial(resize_drawers, direction=-1)),
    Command("larger", "greater_than_sign", "Make the drawers larger", partial(resize_drawers, direction=1)),
)
FINDINGS = Command(
    "findings", "f", "List the findings: what is lost or wrong", partial(show_dock_tab, tab=DockTab.FINDINGS)
)
LEDGER = Command(
    "ledger", "l", "Show the ledger: all that was removed and added", partial(show_dock_tab, tab=DockTab.LEDGER)
)
EXPLAIN = Command("explain", "e", "Explain the selected step, with an example", _switch_explanation)
COMPARE = (
    Command(
        "swap",
        "S",
        "Show what swapping this stage with the next would change",
        partial(_switch_contrast, kind=Contrast.SWAPPED),
    ),
    Command("pin", "m", "Pin this pipeline, to compare with later", _pin),
    Command(
        "pinned",
        "M",
        "Diff the pinned pipeline's output against the current one",
        partial(_switch_contrast, kind=Contrast.PINNED),
    ),
    Command(
        "built_in",
        "B",
        "Diff a transform that you loaded against the built-in one",
        partial(_switch_contrast, kind=Contrast.BUILT_IN),
    ),
)
ADAPTER = (
    Command("repair", "A", "Try the suggested repair in the side panel; your file stays as it is", _repair),
    Command(
        "adapter",
        "D",
        "Keep the adapter's diff in view while you edit",
        partial(_switch_contrast, kind=Contrast.ADAPTER),
    ),
)
