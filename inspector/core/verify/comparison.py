"""Comparing two finished texts as a trace of one stage, so that every diff view can show them."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from inspector.core.accounts.account import Account
from inspector.core.accounts.edits import Edit
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.infer import infer
from inspector.core.accounts.span import Range, Reason
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.system.errors import StageError
from inspector.core.trace.trace import Trace
from inspector.core.transforms.transform import Description, Transform
from inspector.core.verify.chunks import Rules, fit
from inspector.core.verify.difference import Difference, difference

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.verify.claim import Case

_DIFFERS = Reason("the two outputs differ here (inferred)")
_UNSTORED = Reason("these words reach no drawer (inferred from the whole file; the declaration is not checked)")
_UNDECODABLE = Reason("a byte that is not UTF-8, of which nothing can be inferred")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class Comparison(NamedTuple):
    """A trace from one text to another, and whether the two count as the same."""

    trace: Trace
    same: bool
    cuts: tuple[int, ...] = ()  # chunk boundaries in the right-hand text


class Contender(NamedTuple):
    """One side of a comparison: a pipeline, and the name that the diff gives it."""

    name: str
    pipeline: Pipeline


def _given(effect: Effect, _: str | bytes) -> Effect:
    return effect


def _trace(left_name: str, left: str, right_name: str, right: str, account: Account) -> Trace:
    """Make a trace whose source is the left text, and whose one stage gives the right text with this account."""
    stage = Transform(right_name, partial(_given, Effect(right, lambda: account)), Description(""), origin=right_name)
    trace = Trace(Source.of_text(left_name, left), Pipeline.of([stage]))
    trace.prepare()
    return trace


def _inferred(right: str, left: str) -> Effect:
    return Effect(right, partial(infer, left, right, _DIFFERS))


def as_one_stage(left_name: str, left: str, right_name: str, right: str) -> tuple[Source, Pipeline]:
    """Make a source and a pipeline that turn one text into the other. The account is inferred only when needed."""
    about = Description(f"Gives what {right_name} would store. ✂ ends each drawer.")
    return Source.of_text(left_name, left), Pipeline.of([Transform(right_name, partial(_inferred, right), about)])


def _output(source: Source, name: str, pipeline: Pipeline) -> str:
    trace = Trace(source, pipeline)
    if trace.output is None:
        raise StageError(f"{name} has no output: {trace.error}")
    return trace.output


def compare_pipelines(source: Source, left: Contender, right: Contender) -> Comparison:
    old, new = _output(source, *left), _output(source, *right)
    return Comparison(_trace(left.name, old, right.name, new, infer(old, new, _DIFFERS)), old == new)


def of_difference(found: Difference, same: bool = False) -> Comparison:
    """Show a difference between a pipeline's output and an adapter's as a comparison."""
    trace = _trace("pipeline output", found.expected, "adapter output", found.actual, found.account)
    return Comparison(trace, same, tuple(found.cuts))


def compare_with_drawers(source: Source, pipeline: Pipeline, chunks: tuple[str, ...], rules: Rules) -> Comparison:
    expected = _output(source, "the pipeline", pipeline)
    return of_difference(difference(expected, chunks, rules), fit(expected, chunks, rules) is not None)


def _losses(data: bytes, unstored: Iterable[Range]) -> Iterator[Edit]:
    """Yield the edits of a file's text that take out these ranges of its bytes, and replace undecodable bytes."""
    byte = at = 0
    for start, end in [*unstored, Range(len(data), len(data))]:
        kept, lost = (part.decode("utf-8", "surrogateescape") for part in (data[byte:start], data[start:end]))
        for stray in _STRAY_BYTE.finditer(kept):
            yield Edit(at + stray.start(), at + stray.end(), "\ufffd", _UNDECODABLE)
        byte, at = end, at + len(kept) + len(lost)
        yield Edit(at - len(lost), at, "", _UNSTORED)


def against_drawers(case: "Case") -> Comparison:
    """Show a whole file, whose records' bytes are not known, with the words that reach no drawer as removed."""
    data = case.source.data
    effect = Effect.of(data.decode("utf-8", "surrogateescape"), _losses(data, case.unstored or ()))
    about = Description("The file without the words that reach no drawer, as inferred from the drawers' text.")
    stage = Transform("the adapter", partial(_given, effect), about, decodes=True, origin="the adapter")
    trace = Trace(case.source, Pipeline.of([stage]))
    trace.prepare()
    return Comparison(trace, not case.unstored)
