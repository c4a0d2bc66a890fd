"""The questions that a session sends to the background. They live here so that a worker need not import a view."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from inspector.core.runs.pipeline import Pipeline
from inspector.core.runs.request import Request
from inspector.core.sources.source import Source
from inspector.core.system.errors import StageError
from inspector.core.trace import RAW, Drawer, Place, Survey, Trace
from inspector.view.text.glyphs import unescape

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.findings.ledger import Ledger
    from inspector.core.findings.why import Match, Remedy
    from inspector.core.verify.chunks import Rules
    from inspector.core.verify.claim import Claim
    from inspector.core.verify.verification import Verification


T = TypeVar("T")
MAX_MATCHES = 200


def on_fresh_trace(question: Callable[[Trace], T], source: Source, pipeline: Pipeline) -> T:
    """Trace a source from the start, and answer a question about it."""
    return question(Trace(source, pipeline))


_held: list[Trace] = []  # in a resident worker


def hold(source: Source, pipeline: Pipeline) -> None:
    """Keep a trace in this worker process, for later questions."""
    _held[:] = [Trace(source, pipeline)]


def hold_more(added: bytes) -> None:
    """Extend the held trace with the bytes that were added to its source."""
    _held[0] = _held[0].grown(_held[0].source.with_more(added))


def on_held_trace(question: Callable[[Trace], T]) -> T:
    """Answer a question about the trace that this worker holds."""
    return question(_held[0])


def results(trace: Trace) -> Survey:
    """Finish a trace, and return its results in a form that can be sent to another process."""
    return trace.export()


def order_hints(trace: Trace) -> dict[int, Place]:
    return trace.order_hints()


def ledger(trace: Trace) -> "Ledger":
    return trace.ledger


def queries(typed: str) -> list[tuple[str, bool]]:
    """Return each text to look for, and whether to ignore case, which is so if what was typed is lower-case.

    Text with escapes is sought both as meant and as typed.
    """
    spellings = dict.fromkeys((unescape(typed).decode("utf-8", "surrogateescape"), typed))
    return [(spelling, typed.islower()) for spelling in spellings]


def search(typed: str, trace: Trace) -> "list[Match]":
    """Find what the user typed, and return the first matches of the source, those that are stored before the rest."""
    from inspector.core.findings.why import stored_first  # slow to import
    from inspector.core.review.search import with_unseen_causes

    matches = (trace.why(text, ignore_case=ignore_case, limit=MAX_MATCHES) for text, ignore_case in queries(typed))
    found = {match.place: match for match in chain.from_iterable(matches)}
    return list(stored_first(with_unseen_causes(trace, (found[place] for place in sorted(found)[:MAX_MATCHES]))))


def search_near(typed: str, request: Request, trace: Trace) -> "list[Match]":
    from inspector.core.review.near_search import near_in_trace  # slow to import

    return near_in_trace(trace, request, typed)


def remedy(typed: str, matches: "Sequence[Match]", request: Request, trace: Trace) -> "Remedy | None":
    from inspector.core.plan.remedies import remedy_in_source  # slow to import
    from inspector.core.review.search import Query

    return remedy_in_source(matches, Query(*queries(typed)[0]), request, trace)


def drawers(trace: Trace) -> list[Drawer]:
    return trace.drawers or []


def verdict_if_declared(claim: "Claim", pipeline: Pipeline, rules: "Rules", budget: float) -> "Verification":
    """Judge a claim as if it declared this pipeline. Its chunker stays, and so does its spelling of each name."""
    from inspector.core.verify.verifier import add_findings, verify  # slow to import

    spelled = {known.name: name for name in claim.declared if (known := claim.catalogue.find(name))}
    claim = claim._replace(declared=tuple(spelled.get(name, name) for name in pipeline.names), ordered=True)
    return add_findings(verify(claim, rules, budget), claim)


def output(stage: int, trace: Trace) -> str:
    """Return the whole text of a stage, or raise a stage error if it has none."""
    text = trace.all_stages[stage].output
    if text is None or (trace.error and stage == RAW):
        raise StageError(f"this stage has no output: {trace.error}")
    return text
