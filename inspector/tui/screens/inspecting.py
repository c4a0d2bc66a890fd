"""The main screen: the workbench, with its keys."""

from inspector.tui.screens.action import bindings_of
from inspector.tui.screens.actions import ACTIONS
from inspector.tui.screens.actions.exploring import show_findings
from inspector.tui.screens.actions.opening import pick_item
from inspector.tui.screens.workbench import Reviewer, Workbench
from inspector.view.session.launch import Inspect

_USUAL_LABELS = {
    "toggle": "toggle",
    "move_up": "move",
    "add": "add",
    "next_change": "next change",
    "search": "find",
    "findings": "findings",
    "base": "raw/previous",
    "explain": "explain",
    "ledger": "ledger",
    "quit": "quit",
    "help": "help",
}


class InspectorScreen(Workbench):
    ACTIONS = ACTIONS
    BINDINGS = bindings_of(ACTIONS)

    def __init__(self, launch: Inspect, *, lesson: int | None = None, reviewer: Reviewer | None = None) -> None:
        super().__init__(launch, reviewer)
        self._launch = launch
        self._first_lesson = lesson
        self._seeking_finding = reviewer is not None and not launch.subject

    def begin(self) -> None:
        if self._first_lesson is not None:
            self.start_lesson(self._first_lesson)
        if self._launch.subject:
            self.session.verify(self._launch.subject)
        if not self._launch.source:
            pick_item(self)

    def draw(self) -> None:
        if self._seeking_finding and self.session.ready and self.diff_view.size.width:
            self._seeking_finding = False
            if self.session.trace.problems:
                show_findings(self)
        super().draw()

    def footer_labels(self) -> dict[str, str]:
        session, labels = self.session, {}
        if session.can_repair:
            labels["repair"] = "apply repair"
        if self.lesson_box is not None:
            labels |= {"hint": "hint", "next_item": "next lesson"}
        elif self.reviewer:
            labels |= {"fine": "fine", "suspect": "suspect", "next_item": "next", "escape": "back"}
        elif session.container:
            labels |= {"items": "items", "next_item": "next item"}
        if session.state.has_adapter and not self.reviewer:
            labels["adapter"] = "stage diffs" if session.state.contrast == "adapter" else "keep adapter diff"
        if session.viewport.cursor and self.lesson_box is None:
            labels["blame"] = "its stage"
        return labels | _USUAL_LABELS
