"""The questions that a session sends to the background. They live here so that a worker need not import a view."""

from collections.abc import Callable
from typing import Any, TypeVar

from inspector.core.analysis.ledger import Ledger
from inspector.core.analysis.why import Match
from inspector.core.errors import StageError
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.tracing import RAW, Place, Trace
from inspector.view.text.escapes import unescape

T = TypeVar("T")
MAX_MATCHES = 200


def on_fresh_trace(question: Callable[[Trace], T], source: Source, pipeline: Pipeline) -> T:
    return question(Trace(source, pipeline))


def results(trace: Trace) -> Any:
    return trace.export()


def order_hints(trace: Trace) -> dict[int, Place]:
    return trace.order_hints()


def ledger(trace: Trace) -> Ledger:
    return trace.ledger


def search(text: str, trace: Trace) -> list[Match]:
    """Case matters only if the text has a capital. Text with escapes is sought both as meant and as typed."""
    spellings = dict.fromkeys((unescape(text).decode("utf-8", "surrogateescape"), text))
    found = {m.place: m for s in spellings for m in trace.why(s, ignore_case=text.islower(), limit=MAX_MATCHES)}
    return [found[place] for place in sorted(found)[:MAX_MATCHES]]


def output(stage: int, trace: Trace) -> str:
    text = trace.all_stages[stage].output
    if text is None or (trace.error and stage == RAW):
        raise StageError(f"this stage has no output: {trace.error}")
    return text
