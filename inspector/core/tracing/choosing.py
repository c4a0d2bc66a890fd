"""Which way of covering suits a source and a plan."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile

from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.pipeline.plan import Plan
from inspector.core.sources.source import Source
from inspector.core.tracing.blocks import Blockwise
from inspector.core.tracing.chat.blocks import ChatBlocks
from inspector.core.tracing.chat.orders import can_split_chat
from inspector.core.tracing.coverage import Coverage, Unsplittable
from inspector.core.tracing.seams import can_split
from inspector.core.tracing.whole import WholeText

Cover = Callable[[Source, Plan], Coverage]

_QUICK_BYTES = 64 * 1024  # up to here, tracing on the spot is quicker than starting a worker
_PROVISIONAL_BYTES = 4 * _QUICK_BYTES
_LARGEST_WHOLE_CHAT = 1 << 20  # up to here, keeping one run is cheaper than going through the blocks twice


def coverage_for(source: Source, plan: Plan) -> Coverage:
    if can_split(source, plan):
        return Blockwise(source, plan)
    if len(source.data) > _LARGEST_WHOLE_CHAT and source.is_by_line and can_split_chat(source, plan):
        return ChatBlocks(source, plan)
    return WholeText(source, plan)


def _provisional_blocks(source: Source, plan: Plan) -> Coverage | None:
    coverage = ChatBlocks(source, plan, is_provisional=True)
    with suppress(Unsplittable):
        if can_split_chat(source, plan) and coverage.splitter.has_anchors():
            return coverage
    return None


def is_quick(source: Source, plan: Plan) -> bool:
    """Whether all results can be worked out between two keys."""
    has_many_siblings = source.in_bundle is not None and source.in_bundle.siblings.is_large
    return len(source.data) <= _QUICK_BYTES and not has_many_siblings and not any(t.slow for t in plan.transforms)


def preview_of(source: Source, pipeline: Pipeline) -> tuple[Pipeline, Cover]:
    """What can be shown at once: a chat's provisional results, or else those of the first few stages."""
    plan = pipeline.plan
    if source.is_by_line and (blocks := _provisional_blocks(source, plan)):
        return pipeline, lambda *_: blocks
    if source.is_chat and len(source.data) <= _PROVISIONAL_BYTES and not any(t.slow for t in plan.transforms):
        return pipeline, partial(WholeText, is_provisional=True)
    start = Pipeline.of(takewhile(lambda transform: transform.local, plan.transforms))
    return start if len(source.data) <= _QUICK_BYTES or can_split(source, start.plan) else Pipeline(), coverage_for
