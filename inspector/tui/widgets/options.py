"""Textual's OptionList, safe in a terminal too small for it."""

from textual.widgets import OptionList


class Options(OptionList):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """With no room, it lays out no lines, and paging through them raises."""
        return not action.startswith("page_") or bool(self.scrollable_content_region)
