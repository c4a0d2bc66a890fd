"""A list under the diff (findings, matches or the ledger), in which moving to a row shows its place."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.binding import Binding
from textual.widgets.option_list import Option

from inspector.core.run import Place
from inspector.tui.options import Options
from inspector.tui.palette import palette_for
from inspector.view.wording import Lead


class ResultList(Options):
    DEFAULT_CSS = """
    ResultList { height: auto; max-height: 38%; padding: 0; background: $background; }
    ResultList > .option-list--option-disabled { color: $foreground; text-style: bold; }
    ResultList > .option-list--option-highlighted, ResultList:focus > .option-list--option-highlighted {
        background: $primary 25%; color: $foreground; text-style: bold;
    }
    """
    BINDINGS = [Binding("right", "place(1)", show=False), Binding("left", "place(-1)", show=False)]

    def __init__(self, title: str, leads: Sequence[Lead], visit: Callable[[Place, int], None]) -> None:
        super().__init__(markup=False)
        self.border_title = Text(title)
        self._leads = leads
        self._visit = visit
        self._place = 0

    def on_mount(self) -> None:
        self.add_options(
            Option(palette_for(self.app).text(*lead.text), disabled=not lead.places) for lead in self._leads
        )

    def begin(self) -> None:
        """Once the diff has made room, so that the first place is scrolled into what is left of it."""
        if self.is_attached and self.display:
            self.focus()
            self.action_first()

    def on_option_list_option_highlighted(self) -> None:
        self._place = 0
        self.action_place(0)

    def on_option_list_option_selected(self) -> None:
        self.action_place(0)
        self.screen.query_one("DiffView").focus()

    def action_place(self, step: int) -> None:
        if self.highlighted is not None and (lead := self._leads[self.highlighted]).places:
            self._place = (self._place + step) % len(lead.places)
            more = f"←→ place {self._place + 1} of {len(lead.places)} · " if len(lead.places) > 1 else ""
            self.border_subtitle = Text(f"{more}esc closes")
            self._visit(lead.places[self._place], lead.stage)
