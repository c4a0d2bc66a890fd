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

from inspector.core.analysis.why import Match
from inspector.core.errors import InspectorError
from inspector.core.pipeline.request import Request, resolve_transforms
from inspector.core.sources.opening import choose
from inspector.core.sources.source import Container, Source
from inspector.core.tracing import Trace
from inspector.html import displayed, markup
from inspector.notebook.drawing import Extras, order_of, view_of
from inspector.view.session import commands
from inspector.view.session.browsing import Browser
from inspector.view.session.commands import perform
from inspector.view.session.session import Session
from inspector.view.text.python_words import in_python
from inspector.view.text.wording import Said, mine_lines
from inspector.view.work import questions
from inspector.view.work.background import Job

_ROWS = 22
_LEAST_COLUMNS = 20
_FOR_ADAPTERS = ("repair", "adapter")
_OWN_KEYS = {"escape": "cancel", "r": "run_again", "]": "next_item", "[": "previous_item"}
_UNASKED = ("fit", "ping")  # the browser sends these by itself


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _key_table(*, in_diff: bool) -> dict[str, str]:
    """The command of each key. One for the diff alone comes later, and so wins there."""
    tables = (commands.PIPELINE, commands.DIFF, commands.CONVERSATION, commands.DRAWERS, commands.COMPARE)
    offered = (
        one for table in tables for one in table if (in_diff or not one.in_diff) and one.name not in _FOR_ADAPTERS
    )
    return {key: command.name for command in offered for key in command.keys.split(",")} | _OWN_KEYS


class _Copied(traitlets.Any):
    """Each read gives a list of its own, so that editing it and assigning it back is a change."""

    def __get__(self, owner: Any, kind: Any = None) -> Any:
        return self if owner is None else list(super().__get__(owner, kind) or ())


class InspectorWidget(anywidget.AnyWidget):
    """`pipeline` lists the transforms that are on, as names or functions. Read it, set it, or `observe` it."""

    _esm = _asset("listening.js") + _asset("widget.js")
    _css = markup.style_sheet() + _asset("widget.css")
    _view = traitlets.Dict().tag(sync=True)
    _keys = traitlets.Dict({"steps": _key_table(in_diff=False), "diff": _key_table(in_diff=True)}).tag(sync=True)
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
        browser = Browser(container) if container else None
        if browser and item is None:
            try:
                item, source = browser.open(browser.items[0].id, request.as_mined)
            except InspectorError as error:
                source, self._extras.said = Source("(choose an item)", b""), [Said(str(error), "error")]
        else:
            item, source = browser.open(item, request.as_mined) if browser and item else (item, choose(opened, item))
        with self._lock:
            self._session = Session(source, request, self._run, None, displayed.Trace, (110, _ROWS))
            self._session.browser, self._session.item_id = browser, item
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
                    perform(self._session, "use_pipeline", pipeline.with_only(transforms))
                if self._session.trace is earlier and any(one.function for one in transforms):
                    self._session.retrace()  # what such a function calls may have been mended since
                self._draw()
            return self._published

    def _on_message(self, _: object, message: dict[str, Any], __: object) -> None:
        self._run(partial(self._obey, message["do"], *message["arguments"]))
        self.send({"answered": message.get("ticket")})

    def _run(self, change: Callable[[], None]) -> None:
        """A handler's exception would vanish, so it is shown in the widget."""
        with self._lock:
            try:
                change()
            except Exception as error:
                text = str(error) if isinstance(error, InspectorError) else f"{type(error).__name__}: {error}"
                self._extras.said.append(Said(text, "error"))
            self._draw()

    def _obey(self, name: str, *arguments: Any) -> None:
        """The session's commands, and a few that turn what the browser knows into their arguments."""
        session = self._session
        own: dict[str, Callable[..., object]] = {
            "ping": lambda: None,
            "fit": lambda columns: session.resize(max(columns, _LEAST_COLUMNS), _ROWS),
            "on_steps": self._on_steps,
            "click": self._click,
            "search": self._search,
            "match": self._show_match,
            "finding": self._show_finding,
            "filter": lambda text: setattr(self._extras, "item_filter", text),
            "item": self._open_item,
            "next_item": partial(perform, session, "step_item", 1),
            "previous_item": partial(perform, session, "step_item", -1),
            "cancel": lambda: session.cancel() if session.waits_for_user_code else session.change(contrast=None),
            "run_again": session.retrace,
        }
        if name not in _UNASKED:
            self._extras.said = []
            self._extras.lit = self._extras.lit if name.startswith("scroll") else None
        own.get(name, partial(perform, session, name))(*arguments)

    def _on_steps(self, order: str, name: str, *indexes: int) -> None:
        """A click on a list that has changed since would fall on another step."""
        if order == order_of(self._session):
            perform(self._session, name, *indexes)

    def _open_item(self, index: str) -> None:
        if browser := self._session.browser:
            self._session.open_item(browser.items[int(index)].id)

    def _click(self, row: int, side: int, text_before: str) -> None:
        """The browser counts characters its own way, so it sends the text before the click."""
        perform(self._session, "point", row, side, cell_len(text_before))

    def _search(self, query: str, *, jump: bool = True) -> None:
        def found(matches: list[Match]) -> None:
            self._extras.matches = matches
            if matches and jump:
                self._show_match(0)

        self._session.background.cancel(Job.SEARCH)
        self._extras.query, self._extras.matches, self._extras.lit = query, None, None
        self._searched = self._session.trace
        if query:
            self._session.ask(Job.SEARCH, partial(questions.search, query), found)

    def _show_match(self, index: int) -> None:
        if self._extras.matches:
            match = self._extras.lit = self._extras.matches[index]
            perform(self._session, "go_to", match.place, match.stage_number)

    def _show_finding(self, index: int) -> None:
        finding = self._session.findings[index]
        perform(self._session, "go_to", finding.places[0], self._session.stage_of(finding))

    def _mine_line(self) -> str:
        trace = self._session.trace
        if self._mine_said[0] is not trace and self._session.ready:
            self._mine_said = trace, markup.paragraphs(in_python(mine_lines(trace)))
        return self._mine_said[1] if self._mine_said[0] is trace else ""

    def _draw(self) -> None:
        session = self._session
        if self._searched is not session.trace:
            self._search(self._extras.query, jump=False)
        self._extras.said += (Said(text, "error" if trouble else "note") for text, trouble in session.take_notices())
        self._view = view_of(session, self._extras, self._mine_line())
        self._published = [transform.function or transform.name for transform in session.state.pipeline.transforms]
        with self.hold_trait_notifications():  # an observer of either finds both up to date
            self.set_trait("trace", session.trace)
            self.pipeline = self._published
