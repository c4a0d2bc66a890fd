"""The live inspector for notebooks. The browser gets the rows in view as HTML, and sends back commands."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from rich.cells import cell_len

from inspector.core.analysis.why import Match
from inspector.core.errors import InspectorError
from inspector.core.pipeline.catalogue import PRESETS
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.pipeline.request import Request, resolve_transform, split_names
from inspector.core.sources.opening import choose
from inspector.core.sources.source import Container, Source
from inspector.core.tracing import Trace
from inspector.html import displayed, markup
from inspector.html.conversation import rows_in_view, title_row
from inspector.view.diff.paint import Painter
from inspector.view.session import commands, panel
from inspector.view.session.commands import perform
from inspector.view.session.session import Session
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import Said, finding_line, match_line, source_line
from inspector.view.work import questions
from inspector.view.work.background import Job

_ROWS = 22
_ITEMS_LISTED = 200


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _key_table(*, in_diff: bool) -> dict[str, str]:
    """The command of each key. One for the diff alone comes later, and so wins there."""
    offered = (
        command
        for command in (*commands.PIPELINE, *commands.DIFF, *commands.CONVERSATION, *commands.DRAWERS)
        if in_diff or not command.in_diff
    )
    return {key: command.name for command in offered for key in command.keys.split(",")}


class InspectorWidget(anywidget.AnyWidget):
    """`pipeline` lists the transforms that are on, as names or functions. Read it, set it, or `observe` it."""

    _esm = _asset("widget.js")
    _css = markup.style_sheet() + _asset("widget.css")
    _view = traitlets.Dict().tag(sync=True)
    _keys = traitlets.Dict({"steps": _key_table(in_diff=False), "diff": _key_table(in_diff=True)}).tag(sync=True)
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
        self._mine_said: tuple[Trace | None, str] = None, ""
        with self._lock:
            try:
                source = choose(opened, item)
            except InspectorError as error:
                if not first_by_default:
                    raise
                source, self._error = Source("(choose an item)", b""), str(error)
            self._session = Session(source, request, self._run, container, displayed.Trace, (110, _ROWS))
            self._session.item_id = item
            self.on_msg(lambda _, message, __: self._run(partial(self._obey, message["do"], *message["arguments"])))
            self._draw()

    def __repr__(self) -> str:
        return f"<InspectorWidget {self._session.state.source.name!r}>"

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.close()
        super().close()

    @traitlets.validate("pipeline")
    def _use_pipeline(self, proposal: Any) -> Any:
        if proposal["value"] is self._published:
            return self._published
        specs = split_names(proposal["value"]) if isinstance(proposal["value"], str) else list(proposal["value"])
        with self._lock:
            transforms = [resolve_transform(spec, self._session.request.catalogue) for spec in specs]
            perform(self._session, "use_pipeline", Pipeline.of(transforms))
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

    def _obey(self, name: str, *arguments: Any) -> None:
        """The session's commands, and a few that turn what the browser knows into their arguments."""
        own: dict[str, Callable[..., None]] = {
            "fit": lambda columns: self._session.resize(max(columns, 30), _ROWS),
            "click": self._click,
            "search": self._search,
            "match": self._show_match,
            "finding": self._show_finding,
            "filter": self._filter_items,
            "item": self._open_item,
        }
        self._error = ""
        if name in own:
            own[name](*arguments)
        else:
            perform(self._session, name, *arguments)

    def _click(self, row: int, side: int, text_before: str) -> None:
        """The browser counts characters its own way, so it sends the text before the click."""
        perform(self._session, "point", row, side, cell_len(text_before))

    def _search(self, query: str, *, jump: bool = True) -> None:
        def found(matches: list[Match]) -> None:
            self._matches = matches
            if matches and jump:
                self._show_match(0)

        self._query, self._matches, self._searched = query, None, self._session.trace
        if query:
            self._session.ask(Job.SEARCH, partial(questions.search, query), found)

    def _show_match(self, index: int) -> None:
        if self._matches:
            perform(self._session, "go_to", self._matches[index].place, self._matches[index].stage_number)

    def _show_finding(self, index: int) -> None:
        finding = self._session.findings[index]
        perform(self._session, "go_to", finding.places[0], self._session.stage_of(finding))

    def _filter_items(self, text: str) -> None:
        self._item_filter = text.lower()

    def _open_item(self, index: str) -> None:
        if container := self._session.container:
            perform(self._session, "open_item", container.items[int(index)].id)

    def _items(self) -> list[dict[str, object]] | None:
        session = self._session
        if not session.container:
            return None
        listed = (
            {"index": index, "title": printable(item.title), "chosen": item.id == session.item_id}
            for index, item in enumerate(session.container.items)
            if self._item_filter in f"{item.title} {item.id}".lower()
        )
        return list(islice(listed, _ITEMS_LISTED))

    def _trouble(self) -> list[Said]:
        said = [Said(notice.text, "error" if notice.trouble else "dim") for notice in self._session.take_notices()]
        if self._error:
            said.append(Said(self._error, "error"))
        return said + panel.trouble(self._session)

    def _mine_line(self) -> str:
        trace = self._session.trace
        if self._mine_said[0] is not trace and self._session.ready:
            self._mine_said = trace, markup.mine_block(trace)
        return self._mine_said[1] if self._mine_said[0] is trace else ""

    def _titles_and_rows(self) -> tuple[str, str]:
        if turns := self._session.turns_view:
            return title_row(turns.rows), rows_in_view(turns)
        viewport, digits = self._session.viewport, self._session.geometry.digits
        painter = Painter(viewport.diff, viewport.cursor)
        rows = (markup.diff_row(item, painter, viewport.diff, digits) for item in viewport.screen())
        return markup.diff_titles(viewport.diff), "".join(rows)

    def _draw(self) -> None:
        session = self._session
        if self._searched is not session.trace:
            self._search(self._query, jump=False)
        state, (titles, rows) = session.state, self._titles_and_rows()
        title, verdict = panel.sanitizer_lines(session)
        matches = [markup.said(*match_line(match)) for match in self._matches or ()]
        self._view = {
            "header": markup.said(Said(source_line(session.trace) + "  ", "strong"), panel.status_line(session)),
            "mine": self._mine_line(),
            "steps": [line._asdict() | {"status": markup.said(line.status)} for line in panel.step_lines(session)],
            "selected": state.selected,
            "sanitizer": markup.paragraphs([Said(title, "strong"), *verdict]),
            "titles": titles,
            "diff": rows,
            "fraction": session.in_view.fraction,
            "has_turns": bool(session.conversing and session.conversing.has_turns),
            "detail": markup.paragraphs(panel.detail_lines(session)),
            "trouble": markup.paragraphs(self._trouble()),
            "findings": [markup.said(*finding_line(finding)) for finding in session.findings],
            "warnings": sum(finding.severity != "note" for finding in session.findings),
            "matches": matches if self._matches is not None else None,
            "items": self._items(),
            "transforms": [printable(transform.name) for transform in session.request.catalogue],
            "presets": list(PRESETS),
            "pressed": {
                "view": session.turns_view is not None,
                "losses": session.turns_view is not None and state.only_losses,
                "base": state.against_previous,
                "inline": session.geometry.layout.inline,
                "fold": state.fold,
                "hex": state.hex,
            },
        }
        self._published = [transform.function or transform.name for transform in state.pipeline.transforms]
        with self.hold_trait_notifications():  # an observer of either finds both up to date
            self.set_trait("trace", session.trace)
            self.pipeline = self._published
