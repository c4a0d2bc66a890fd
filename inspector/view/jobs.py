"""The questions that a session sends to the background. They live here so that a worker need not import a view."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from inspector.core.errors import StageError
from inspector.core.ledger import Ledger
from inspector.core.order import sensitive_stages
from inspector.core.pipeline import Pipeline
from inspector.core.run import Place
from inspector.core.sources.source import Source
from inspector.core.trace import Trace
from inspector.core.transform import Transform
from inspector.core.why import Match
from inspector.view.escapes import unescape

T = TypeVar("T")
MAX_MATCHES = 200
CANCELLED = "cancelled: press r to run it again"


def _refuse(_: object) -> NoReturn:
    raise StageError(CANCELLED)


def cancelled(transform: Transform) -> Transform:
    """A stand-in that fails at once."""
    return Transform(transform.name, _refuse, transform.page, decodes=transform.decodes, origin=transform.origin)


def on_fresh_trace(question: Callable[[Trace], T], source: Source, pipeline: Pipeline) -> T:
    return question(Trace(source, pipeline))


def results(trace: Trace) -> Any:
    return trace.coverage.export()


def order_hints(trace: Trace) -> dict[int, Place]:
    return sensitive_stages(trace.coverage)


def ledger(trace: Trace) -> Ledger:
    return trace.ledger


def search(text: str, trace: Trace) -> list[Match]:
    """Case matters only if the text has a capital. Text with escapes is sought both as meant and as typed."""
    spellings = dict.fromkeys((unescape(text).decode("utf-8", "surrogateescape"), text))
    found = {m.place: m for s in spellings for m in trace.why(s, ignore_case=text.islower(), limit=MAX_MATCHES)}
    return [found[place] for place in sorted(found)[:MAX_MATCHES]]


def output(stage: int, trace: Trace) -> str:
    if stage > trace.last_viewable or (trace.error and not stage):
        raise StageError(f"this stage has no output: {trace.error}")
    return trace.coverage.output(stage)
