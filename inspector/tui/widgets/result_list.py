"""A list under the diff (findings, matches or the ledger), in which moving to a row shows its place."""

from collections.abc import Sequence

from textual.binding import Binding
from textual.content import Content
from textual.widgets.option_list import Option

from inspector.tui.palette import Palette
from inspector.tui.widgets.messages import Commanded
from inspector.tui.widgets.options import Options
from inspector.view.session.session import Session
from inspector.view.text.wording import Lead


class ResultList(Options):
    DEFAULT_CLASSES = "panel"
    BINDINGS = [Binding("right", "place(1)", show=False), Binding("left", "place(-1)", show=False)]

    def __init__(self, title: str, leads: Sequence[Lead]) -> None:
        super().__init__(markup=False)
        self.border_title = Content(title)
        self._leads = leads
        self._place = 0
        self._palette: Palette | None = None

    def draw(self, session: Session, palette: Palette) -> None:
        if not self._palette:
            self.add_options(Option(palette.line(*lead.text), disabled=not lead.places) for lead in self._leads)
        elif palette is not self._palette:
            for index, lead in enumerate(self._leads):
                self.replace_option_prompt_at_index(index, palette.line(*lead.text))
        self._palette = palette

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

    def action_place(self, direction: int) -> None:
        if self.highlighted is not None and (lead := self._leads[self.highlighted]).places:
            self._place = (self._place + direction) % len(lead.places)
            more = f"←→ place {self._place + 1} of {len(lead.places)} · " if len(lead.places) > 1 else ""
            self.border_subtitle = f"{more}esc closes"
            self.post_message(Commanded("go_to", lead.places[self._place], lead.stage, lead.item))
