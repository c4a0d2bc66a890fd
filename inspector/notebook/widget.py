"""The live inspector for notebooks. The browser gets the rows in view as HTML, and sends back commands."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import anywidget
import traitlets
from rich.cells import cell_len

from inspector.core.catalogue import PRESETS
from inspector.core.errors import InspectorError
from inspector.core.pipeline import Pipeline
from inspector.core.request import Request, resolve_stage, split_names
from inspector.core.sources.opening import choose
from inspector.core.sources.source import Container, Source
from inspector.core.trace import Trace
from inspector.core.why import Match
from inspector.notebook import html
from inspector.view import jobs, panel
from inspector.view.glyphs import printable
from inspector.view.paint import Painter
from inspector.view.session import Session
from inspector.view.wording import Said, finding_line, match_line, source_line

_ROWS = 22
_ITEMS_LISTED = 200


class InspectorWidget(anywidget.AnyWidget):
    """`pipeline` lists the enabled stages, as names or functions. Read it, set it, or `observe` it."""

    _esm = html.asset("widget.js")
    _css = html.asset("style.css") + html.asset("widget.css")
    _view = traitlets.Dict().tag(sync=True)
    pipeline = traitlets.Any(())
    trace = traitlets.Instance(Trace, allow_none=True, read_only=True)

    def __init__(self, opened: Source | Container, item: str | None, request: Request) -> None:
        super().__init__()
        container = opened if isinstance(opened, Container) and opened.items else None
        first_by_default = item is None and container is not None
        item = container.items[0].id if container and first_by_default else item
        self._lock = threading.RLock()
        self._matches: list[Match] | None = None
        self._query = self._item_filter = self._error = ""
        self._searched: Trace | None = None
        self._published: list[Any] = []
        with self._lock:
            try:
                source = choose(opened, item)
            except InspectorError as error:
                if not first_by_default:
                    raise
                source, self._error = Source("(choose an item)", b""), str(error)
            self._session = Session(source, request, self._run, container)
            self._session.item_id, self._session.size = item, (110, _ROWS)
            self.on_msg(lambda _, message, __: self._run(partial(self._obey, message)))
            self._draw()

    def __repr__(self) -> str:
        return f"<InspectorWidget {self._session.state.source.name!r}>"

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.background.cancel()
        super().close()

    @traitlets.validate("pipeline")
    def _use_pipeline(self, proposal: Any) -> Any:
        if proposal["value"] is self._published:
            return self._published
        specs = split_names(proposal["value"]) if isinstance(proposal["value"], str) else list(proposal["value"])
        with self._lock:
            session = self._session
            session.set(
                session.state.use(Pipeline.of(resolve_stage(spec, session.request.catalogue) for spec in specs))
            )
            self._draw()
            return self._published

    def _run(self, change: Callable[[], None]) -> None:
        """A handler's exception would vanish, so it is shown in the widget."""
        with self._lock:
            try:
                change()
            except Exception as error:
                self._error = str(error) if isinstance(error, InspectorError) else f"{type(error).__name__}: {error}"
            self._draw()

    def _obey(self, message: dict[str, Any]) -> None:
        session, value = self._session, message.get("value", 0)
        state, catalogue = session.state, session.request.catalogue
        row = state.select(message.get("index", state.selected))
        commands: dict[str, Callable[[], object]] = {
            "select": lambda: session.set(row),
            "step": lambda: session.set(state.select(state.selected + value)),
            "toggle": lambda: session.set(row.toggle()),
            "remove": lambda: session.set(row.remove()),
            "move": lambda: session.set(row.move_to(value)),
            "shift": lambda: session.set(state.move_to(state.selected + value)),
            "add": lambda: session.set(state.add(catalogue.resolve(value))),
            "preset": lambda: session.set(
                state.use(Pipeline.from_preset(value, catalogue).decoding(state.source.encoding))
            ),
            "undo": lambda: session.set(state.undo()),
            "redo": lambda: session.set(state.redo()),
            "previous": lambda: session.change(against_previous=not state.against_previous),
            "inline": lambda: session.change(inline=not session.geometry.layout.inline),
            "fold": lambda: session.change(fold=not state.fold),
            "hex": lambda: session.change(hex=not state.hex),
            "resize": lambda: setattr(session, "size", (max(value, 30), _ROWS)),
            "scroll": lambda: session.viewport.scroll(value),
            "seek": lambda: session.viewport.scroll_to_fraction(value),
            "change": lambda: session.viewport.next_change(value),
            "cursor": lambda: session.viewport.move(*value),
            # The browser counts characters its own way, so it sends the text before the click.
            "point": lambda: session.viewport.point(message["row"], message["side"], cell_len(value)),
            "search": lambda: self._search(value),
            "match": lambda: self._show_match(value),
            "finding": lambda: session.go_to(
                session.findings[value].places[0], session.stage_named(session.findings[value].stage)
            ),
            "filter": lambda: setattr(self, "_item_filter", value),
            "item": lambda: session.open_item(session.container.items[int(value)].id) if session.container else None,
        }
        self._error = ""
        commands[message["do"]]()

    def _search(self, query: str, *, jump: bool = True) -> None:
        def found(matches: list[Match]) -> None:
            self._matches = matches
            if matches and jump:
                self._show_match(0)

        self._query, self._matches, self._searched = query, None, self._session.trace
        if query:
            self._session.ask("searching", partial(jobs.search, query), found)

    def _show_match(self, index: int) -> None:
        if self._matches:
            self._session.go_to(self._matches[index].place, self._matches[index].stage_number)

    def _items(self) -> list[tuple[int, str, bool]] | None:
        container, wanted = self._session.container, self._item_filter.lower()
        if not container:
            return None
        listed = [(n, item) for n, item in enumerate(container.items) if wanted in f"{item.title} {item.id}".lower()]
        return [(n, printable(item.title), item.id == self._session.item_id) for n, item in listed[:_ITEMS_LISTED]]

    def _draw(self) -> None:
        session = self._session
        if self._searched is not session.trace:
            self._search(self._query, jump=False)
        viewport, state = session.viewport, session.state
        painter = Painter(viewport.diff, viewport.cursor)
        title, verdict = panel.sanitizer_lines(session)
        problems = [Said(text, "error") for text in (*session.notices, self._error) if text] + panel.trouble(session)
        session.notices.clear()
        matches = [html.said(*match_line(match)) for match in self._matches or ()]
        self._view = {
            "header": html.said(Said(source_line(session.trace) + "  ", "strong"), panel.status_line(session)),
            "rows": [row._asdict() | {"status": html.said(row.status)} for row in panel.panel_rows(session)],
            "selected": state.selected,
            "sanitizer": html.paragraphs([Said(title, "strong"), *verdict]),
            "titles": html.diff_titles(viewport.diff),
            "diff": "".join(
                html.diff_row(item, painter, viewport.diff, session.geometry.digits) for item in viewport.screen()
            ),
            "fraction": viewport.fraction,
            "detail": html.paragraphs(panel.detail_lines(session)),
            "trouble": html.paragraphs(problems),
            "findings": [html.said(*finding_line(finding)) for finding in session.findings],
            "matches": matches if self._matches is not None else None,
            "items": self._items(),
            "transforms": [printable(transform.name) for transform in session.request.catalogue],
            "presets": list(PRESETS),
            "pressed": {
                "previous": state.against_previous,
                "inline": session.geometry.layout.inline,
                "fold": state.fold,
                "hex": state.hex,
            },
        }
        self._published = [transform.function or transform.name for transform in state.pipeline.transforms]
        with self.hold_trait_notifications():  # an observer of either finds both up to date
            self.set_trait("trace", session.trace)
            self.pipeline = self._published
