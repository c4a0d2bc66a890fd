"""The main screen: the workbench, with its keys."""

from inspector.tui.screens.action import bindings_of
from inspector.tui.screens.actions import ACTIONS
from inspector.tui.screens.actions.exploring import show_findings
from inspector.tui.screens.actions.opening import pick_item
from inspector.tui.screens.actions.searching import show_matches
from inspector.tui.screens.workbench import Reviewer, Workbench
from inspector.view.session.launch import Inspect
from inspector.view.session.state import StepKind

_CAVEAT_SECONDS = 0.5  # after the first screen
_USUAL_LABELS = {
    "toggle": "toggle",
    "move_up": "move",
    "add": "add",
    "next_change": "next change",
    "search": "find",
    "findings": "findings",
    "rescue": "rescue",
    "drawers": "drawers",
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
            self.session.verify(self._launch.subject, self._launch.judgement)
        if not self.reviewer:
            self.set_timer(_CAVEAT_SECONDS, lambda: self.tell_caveats({self.session.trace.mode}))
        if not self._launch.source:
            pick_item(self)

    def draw(self) -> None:
        if self._seeking_finding and self.session.ready and self.diff_view.size.width:
            self._seeking_finding = False
            if matches := self._launch.matches:
                show_matches(self, "Found", matches)
            elif any(finding.severity != "note" for finding in self.session.trace.problems):
                show_findings(self)
        super().draw()

    def footer_labels(self) -> dict[str, str]:
        session, labels = self.session, {}
        if session.can_repair:
            labels["repair"] = "apply repair"
        if self.lesson_box is not None:
            labels |= {"hint": "hint", "next_item": "next lesson"}
        elif self.shows_what_is_reviewed:
            labels |= {"fine": "fine", "suspect": "suspect", "next_item": "next", "escape": "back"}
        elif session.container:
            labels |= {"items": "items", "next_item": "next item"}
        if session.turns_view:
            labels |= {"view": "raw diff", "losses": "all turns" if session.state.only_losses else "losses"}
        elif session.conversing and session.conversing.has_turns:
            labels["view"] = "conversation"
        if session.state.has_adapter and not self.reviewer:
            labels["adapter"] = "stage diffs" if session.state.contrast == "adapter" else "keep adapter diff"
        if session.state.step.kind is StepKind.CHUNKER:
            labels |= {"smaller": "smaller", "larger": "larger", "sizes": "sizes"}
        if not session.turns_view and session.viewport.cursor and self.lesson_box is None:
            labels["blame"] = "its stage"
        has_drawers = session.trace.mode or self.stored_drawers
        offered = {"drawers": has_drawers, "rescue": session.turns_view, "base": not session.turns_view}
        return labels | {name: label for name, label in _USUAL_LABELS.items() if offered.get(name, True)}
