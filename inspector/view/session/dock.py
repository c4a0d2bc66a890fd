"""The dock: the small box under the main area, whose tabs hold everything that is said about the source."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from inspector.view.text.wording import PlaceLink


class DockTab(Enum):
    """A page of the dock, in the order of the tabs. The value is the tab's label."""

    WELCOME = "Welcome"
    LESSON = "Lesson"
    SCRATCHPAD = "Scratchpad"
    VERDICT = "Verdict"
    WHY = "Why"
    FINDINGS = "Findings"
    LEDGER = "Ledger"
    EXPLAIN = "Explain"
    MATCHES = "Matches"


class SearchLinks(NamedTuple):
    """The matches of the last search, with the trace or container whose places they lead to."""

    title: str
    links: Sequence[PlaceLink]
    found_in: object


@dataclass
class Dock:
    """Which tabs there are, and which is open. Until the user picks one, the dock follows what they are doing."""

    chosen: DockTab | None = None
    activity: DockTab | None = None  # the tab of a lesson or the scratchpad, while one is going on
    has_welcome: bool = False
    with_notes: bool = False  # the findings include the notes, even if there are warnings
    explained: str | None = None  # the name to explain, if that is not the selected step's
    matches: SearchLinks | None = None

    def tabs(self, *, has_verdict: bool) -> list[DockTab]:
        """List the tabs that have something to show."""
        optional = {
            DockTab.WELCOME: self.has_welcome,
            DockTab.LESSON: self.activity is DockTab.LESSON,
            DockTab.SCRATCHPAD: self.activity is DockTab.SCRATCHPAD,
            DockTab.VERDICT: has_verdict,
            DockTab.MATCHES: self.matches is not None,
        }
        return [tab for tab in DockTab if optional.get(tab, True)]

    def follow_the_pipeline(self) -> None:
        """Go back to the usual tab, because a step was selected or edited. A list or an explanation stays open."""
        if self.chosen in (DockTab.WELCOME, DockTab.WHY):
            self.chosen = None
