"""The changes to a pipeline that need a choice first."""

from functools import partial
from pathlib import Path

from inspector.core.pipeline.catalogue import PRESETS
from inspector.core.pipeline.recipe import load_recipe
from inspector.tui.screens.action import Action
from inspector.tui.screens.choice import Choice
from inspector.tui.screens.workbench import Workbench
from inspector.view.session.commands import perform


def _add(screen: Workbench) -> None:
    choices = [
        Choice(transform.name, f"{transform.name}*" if transform.origin else transform.name, transform.description.does)
        for transform in screen.session.request.catalogue
    ]
    screen.pick("Add a transform after the selected one", choices, partial(perform, screen.session, "add_transform"))


def _preset(screen: Workbench) -> None:
    choices = [Choice(name, name, ", ".join(steps)) for name, steps in PRESETS.items()]
    screen.pick("Switch to a preset", choices, partial(perform, screen.session, "use_preset"))


def _load_recipe(screen: Workbench) -> None:
    def use(path: Path) -> None:
        perform(screen.session, "use_pipeline", load_recipe(path, screen.session.request.catalogue))

    screen.ask_path("Load a recipe", "recipe.json", use)


ACTIONS = (
    Action("add", "a", "Add a transform", _add),
    Action("preset", "p", "Switch to a preset", _preset),
    Action("load_recipe", "ctrl+o", "Load a recipe", _load_recipe),
)
