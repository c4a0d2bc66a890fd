"""Which way of covering suits a source and a plan."""

from contextlib import suppress

from inspector.core.pipeline.plan import Plan
from inspector.core.sources.source import Source
from inspector.core.tracing.blocks import Blockwise
from inspector.core.tracing.coverage import Coverage, Unsplittable
from inspector.core.tracing.seams import can_split
from inspector.core.tracing.whole import WholeText

_LARGEST_WHOLE_CHAT = 1 << 20  # up to here, keeping one run is cheaper than going through the blocks twice


def coverage_for(source: Source, plan: Plan) -> Coverage:
    if can_split(source, plan):
        return Blockwise(source, plan)
    if len(source.data) > _LARGEST_WHOLE_CHAT and source.is_by_line:
        # These are slow to import, and only a large chat needs them.
        from inspector.core.tracing.chat.blocks import ChatBlocks
        from inspector.core.tracing.chat.splitting import can_split_chat

        if can_split_chat(source, plan):
            return ChatBlocks(source, plan)
    return WholeText(source, plan)


def provisional_coverage(source: Source, plan: Plan) -> Coverage | None:
    """For a chat of which any block can be shown at once."""
    if not source.is_by_line:
        return None
    # These are slow to import, and only a chat needs them.
    from inspector.core.tracing.chat.blocks import ChatBlocks
    from inspector.core.tracing.chat.splitting import can_split_chat

    coverage = ChatBlocks(source, plan, is_provisional=True)
    with suppress(Unsplittable):
        if can_split_chat(source, plan) and coverage.splitter.has_anchors():
            return coverage
    return None
