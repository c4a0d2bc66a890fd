"""Changing the pipeline."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from inspector.core.catalogue import PRESETS
from inspector.core.pipeline import Pipeline
from inspector.tui.base_screen import Action, Choice
from inspector.view.state import State

if TYPE_CHECKING:
    from inspector.tui.inspector_screen import InspectorScreen


def _command(command: Callable[[State], State]) -> "Callable[[InspectorScreen], None]":
    return lambda screen: screen.session.set(command(screen.session.state))


def _add(screen: "InspectorScreen") -> None:
    session, catalogue = screen.session, screen.session.request.catalogue
    choices = [Choice(t.name, t.name + "*" * bool(t.origin), t.page.does) for t in catalogue]
    screen.pick(
        "Add a transform after the selected one",
        choices,
        lambda name: session.set(session.state.add(catalogue.resolve(name))),
    )


def _preset(screen: "InspectorScreen") -> None:
    session = screen.session

    def use(name: str) -> None:
        pipeline = Pipeline.from_preset(name, session.request.catalogue)
        session.set(session.state.use(pipeline.decoding(session.state.source.encoding)))

    screen.pick("Switch to a preset", [Choice(name, name, ", ".join(steps)) for name, steps in PRESETS.items()], use)


ACTIONS = (
    Action("toggle", "space", "Turn the selected transform on or off", _command(State.toggle)),
    Action("move_up", "shift+up,K", "Move it up", _command(lambda state: state.move_to(state.selected - 1))),
    Action("move_down", "shift+down,J", "Move it down", _command(lambda state: state.move_to(state.selected + 1))),
    Action("add", "a", "Add a transform", _add),
    Action("remove", "d,delete", "Remove the selected transform", _command(State.remove)),
    Action("undo", "u,ctrl+z", "Undo", _command(State.undo)),
    Action("redo", "U,ctrl+y", "Redo", _command(State.redo)),
    Action("preset", "p", "Switch to a preset", _preset),
)
