"""The live inspector for notebooks. The browser gets the rows in view as HTML, and sends back commands."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from rich.cells import cell_len

from inspector.core.findings.why import Match
from inspector.core.runs.request import Request, resolve_transforms
from inspector.core.sources.opening import choose
from inspector.core.sources.source import Container, Source
from inspector.core.system.errors import InspectorError
from inspector.core.trace import Trace
from inspector.html import markup
from inspector.notebook.drawing import Extras, order_of, view_of
from inspector.view.pane import View
from inspector.view.session import commands, dock_pages
from inspector.view.session.dock import DockTab, SearchLinks
from inspector.view.session.items import ItemList
from inspector.view.session.match_list import offer_remedy
from inspector.view.session.session import Session
from inspector.view.text.matches import match_line
from inspector.view.text.wording import PlaceLink, StyledText, in_python, mine_lines
from inspector.view.work import questions
from inspector.view.work.background import Job

_ROWS = 20
_LEAST_COLUMNS = 20
_COMMANDS = (
    *commands.PIPELINE,
    *commands.VIEWS,
    *commands.DIFF,
    *commands.CONVERSATION,
    *commands.DRAWERS,
    *commands.COMPARE,
    *(commands.FINDINGS, commands.LEDGER, commands.EXPLAIN),
)
_ON_A_STEP: dict[str, Callable[..., None]] = {
    "select": commands.select,
    "toggle_at": commands.toggle_at,
    "remove_at": commands.remove_at,
    "move": commands.move_step,
}
_OWN_KEYS = {"escape": "cancel", "r": "run_again", "]": "next_item", "[": "previous_item"}
_UNASKED = ("fit", "ping")  # the browser sends these by itself


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _key_table(*, in_pane: bool) -> dict[str, str]:
    """Give the name of each key's command. One for the main area alone comes later, and so wins there."""
    offered = (command for command in _COMMANDS if in_pane or not command.in_pane)
    return {key: command.name for command in offered for key in command.keys.split(",")} | _OWN_KEYS


class _Copied(traitlets.Any):
    """A trait that gives a new list at each read, so that editing it and assigning it back is a change."""

    def __get__(self, owner: Any, kind: Any = None) -> Any:
        return self if owner is None else list(super().__get__(owner, kind) or ())


class InspectorWidget(anywidget.AnyWidget):
    """The live inspector. Read, set or `observe` its `pipeline`: the transforms that are on, as names or functions."""

    _esm = _asset("listening.js") + _asset("widget.js")
    _css = markup.style_sheet() + _asset("widget.css")
    _view = traitlets.Dict().tag(sync=True)
    _keys = traitlets.Dict({"steps": _key_table(in_pane=False), "diff": _key_table(in_pane=True)}).tag(sync=True)
    pipeline = _Copied(())
    trace = traitlets.Instance(Trace, allow_none=True, read_only=True)

    def __init__(self, opened: Source | Container, item: str | None, request: Request) -> None:
        super().__init__()
        container = opened if isinstance(opened, Container) and opened.items else None
        self._lock = threading.RLock()
        self._extras = Extras()
        self._searched: Trace | None = None
        self._published: list[Any] = []
        self._mine_said: tuple[Trace | None, str] = None, ""
        item_list = ItemList(container) if container else None
        if item_list and item is None:
            try:
                item, source = item_list.open_first(request.as_mined, can_ask=False) or (None, choose(opened, None))
            except InspectorError as error:
                source, self._extras.said = Source("(choose an item)", b""), [StyledText(str(error), "error")]
        else:
            item, source = (
                item_list.open(item, request.as_mined) if item_list and item else (item, choose(opened, item))
            )
        with self._lock:
            self._session = Session(source, request, self._run, None, (110, _ROWS))
            self._session.item_list, self._session.item_id = item_list, item
            self.on_msg(self._on_message)
            self._draw()

    def __repr__(self) -> str:
        return f"<InspectorWidget {self._session.state.source.name!r}>"

    def close(self) -> None:
        if sys.is_finalizing():  # no thread can start or end any more, and the workers die with us
            return
        if hasattr(self, "_session"):
            self._session.close()
        super().close()

    @traitlets.validate("pipeline")
    def _use_pipeline(self, proposal: Any) -> Any:
        with self._lock:
            if proposal["value"] is not self._published:
                pipeline = self._session.state.pipeline
                known = {id(step.transform.function): step.transform for step in pipeline.steps}
                transforms = resolve_transforms(proposal["value"], self._session.request.catalogue)
                transforms = [known.get(id(one.function), one) if one.function else one for one in transforms]
                earlier = self._session.trace
                if proposal["value"] != self._published:
                    commands.use_pipeline(self._session, pipeline.with_only(transforms))
                if self._session.trace is earlier and any(one.function for one in transforms):
                    self._session.retrace()  # what such a function calls may have been mended since
                self._draw()
            return self._published

    def _on_message(self, _: object, message: dict[str, Any], __: object) -> None:
        self._run(partial(self._obey, message["do"], *message["arguments"]))
        self.send({"answered": message.get("ticket")})

    def _run(self, change: Callable[[], None]) -> None:
        """Run a change and draw again. An exception is shown in the widget, since a notebook would swallow it."""
        with self._lock:
            try:
                change()
            except Exception as error:
                text = str(error) if isinstance(error, InspectorError) else f"{type(error).__name__}: {error}"
                self._extras.said.append(StyledText(text, "error"))
            self._draw()

    def _obey(self, name: str, *arguments: Any) -> None:
        """Run the command that the browser names. A few turn what the browser knows into a command's arguments."""
        session = self._session
        own: dict[str, Callable[..., object]] = {
            "ping": lambda: None,
            "fit": lambda columns: session.resize(max(columns, _LEAST_COLUMNS), _ROWS),
            "on_steps": self._on_steps,
            "click": self._click,
            "search": self._search,
            "link": self._follow_link,
            "view_tab": lambda name: commands.show_view(session, View[name]),
            "dock_tab": lambda name: commands.show_dock_tab(session, DockTab[name]),
            "use_mode": partial(commands.use_mode, session),
            "add_transform": partial(commands.add_transform, session),
            "use_preset": partial(commands.use_preset, session),
            "scroll": lambda rows: session.pane.scroll(rows),
            "scroll_to_fraction": lambda fraction: session.pane.scroll_to_fraction(fraction),
            "filter": lambda text: setattr(self._extras, "item_filter", text),
            "item": self._open_item,
            "next_item": partial(commands.step_item, session, 1),
            "previous_item": partial(commands.step_item, session, -1),
            "cancel": self._cancel,
            "run_again": session.retrace,
        }
        if name not in _UNASKED:
            self._extras.said = []
            self._extras.lit = self._extras.lit if name.startswith("scroll") else None
        own |= {command.name: partial(command.run, session) for command in _COMMANDS}
        own[name](*arguments)

    def _cancel(self) -> None:
        session = self._session
        if session.waits_for_user_code:
            session.cancel()
        elif session.background.busy(Job.SEARCH) and self._extras.matches is None:
            self._search("")
        else:
            session.change(contrast=None)

    def _on_steps(self, order: str, name: str, *indexes: int) -> None:
        """Run a command on a step, unless the list has changed since the click, which would then hit another."""
        if order == order_of(self._session):
            _ON_A_STEP[name](self._session, *indexes)

    def _open_item(self, index: str) -> None:
        if item_list := self._session.item_list:
            self._session.open_item(item_list.items[int(index)].id)

    def _click(self, row: int, side: int, text_before: str) -> None:
        """Obey a click. The browser counts characters its own way, so it sends the text before the click."""
        commands.point(self._session, row, side, cell_len(text_before))

    def _search(self, query: str, *, jump: bool = True) -> None:
        def found(matches: list[Match]) -> None:
            self._extras.matches = matches
            links = [PlaceLink(match_line(match), [match.place], match.stage_number) for match in matches]
            self._session.dock.matches = SearchLinks(query, links, self._session.trace) if links else None
            if matches and jump:
                self._session.open_dock_tab(DockTab.MATCHES)
                self._follow_link(0)
            offer_remedy(self._session, matches, query)

        def found_or_near(matches: list[Match]) -> None:
            if matches:
                found(matches)
            else:
                self._session.search(query, found, near=True)

        self._session.background.cancel(Job.SEARCH)
        self._extras.query, self._extras.matches, self._extras.lit = query, None, None
        self._searched, self._session.dock.matches = self._session.trace, None
        if query:
            self._session.ask(Job.SEARCH, partial(questions.search, query), found_or_near)

    def _follow_link(self, index: int) -> None:
        """Show the place of a row of the dock. A match is lit up as well."""
        links, matches = dock_pages.open_links(self._session, self._session.size[0]), self._extras.matches
        if index < len(links) and links[index].places:
            is_a_match = self._session.dock_tab is DockTab.MATCHES and index < len(matches or ())
            self._extras.lit = matches[index] if matches and is_a_match else None
            commands.follow_link(self._session, links[index])

    def _mine_line(self) -> str:
        trace = self._session.trace
        if self._mine_said[0] is not trace and self._session.ready:
            self._mine_said = trace, markup.paragraphs(in_python(mine_lines(trace, with_routing=False)))
        return self._mine_said[1] if self._mine_said[0] is trace else ""

    def _draw(self) -> None:
        session = self._session
        if self._searched is not session.trace:
            self._search(self._extras.query, jump=False)
        self._extras.said += (
            StyledText(text, "error" if trouble else "note") for text, trouble in session.take_notices()
        )
        if (lit := self._extras.lit) and lit.last:
            session.pane.select(lit.place, lit.last)
        else:
            session.pane.drop_selection()
        self._view = view_of(session, self._extras, self._mine_line())
        self._published = [transform.function or transform.name for transform in session.state.pipeline.transforms]
        with self.hold_trait_notifications():  # an observer of either finds both up to date
            self.set_trait("trace", session.trace)
            self.pipeline = self._published
