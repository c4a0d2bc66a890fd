"""Setting the output against another."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from inspector.core.errors import InspectorError
from inspector.tui.base_screen import Action
from inspector.view.state import Contrast

if TYPE_CHECKING:
    from inspector.tui.inspector_screen import InspectorScreen


def _contrast(kind: Contrast, screen: "InspectorScreen") -> None:
    from inspector.view.contrast import pipelines_to_contrast

    state = screen.session.state
    state = replace(state, contrast=None if state.contrast == kind else kind)
    if kind == "adapter" and not state.has_adapter:
        raise InspectorError("there is no adapter's output: start the inspector with --adapter or --output")
    if state.contrast and kind != "adapter":
        pipelines_to_contrast(state)  # refuses before anything changes
    screen.session.set(state)


def _pin(screen: "InspectorScreen") -> None:
    screen.session.change(pinned=screen.session.state.pipeline)
    screen.tell("pinned: change the pipeline, then press M to diff the two outputs")


ACTIONS = (
    Action("swap", "S", "Show what swapping this stage with the next would change", partial(_contrast, "swapped")),
    Action("pin", "m", "Pin this pipeline", _pin),
    Action(
        "pinned",
        "M",
        "Diff the pinned pipeline's output against the current one",
        partial(_contrast, "pinned"),
    ),
    Action("built_in", "B", "Diff a loaded transform against the built-in one", partial(_contrast, "built-in")),
    Action(
        "repair",
        "A",
        "Apply the suggested repair",
        lambda screen: screen.session.with_contrasts().apply_repair(),
    ),
    Action("adapter", "D", "Keep the adapter's diff in view while you edit", partial(_contrast, "adapter")),
)
