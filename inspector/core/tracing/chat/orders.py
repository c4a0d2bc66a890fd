"""Which pipelines leave a chat's records apart enough to be traced in blocks."""

from collections.abc import Sequence

from inspector.core.builtin import opencode
from inspector.core.builtin.conversations import turns
from inspector.core.builtin.transform import Transform
from inspector.core.builtin.whitespace import line_join_spaces
from inspector.core.pipeline.plan import Plan
from inspector.core.sources.source import Source


def _chain_suits(chain: list[Transform], transforms: Sequence[Transform]) -> bool:
    """An OpenCode record starts a line, and a merged one is judged by its first part."""
    last = (opencode.opencode_same_role_merge, opencode.opencode_format_exchange)
    ranks = [-1 if stage.reads_json else last.index(stage) + 1 if stage in last else 0 for stage in chain]
    joins_early = any(line_join_spaces in transforms[: transforms.index(stage)] for stage in chain)
    return ranks == sorted(ranks) and len(set(chain)) == len(chain) and not joins_early


def can_split_chat(source: Source, plan: Plan) -> bool:
    """As far as the pipeline and the kind of source tell."""
    family, transforms = "opencode" if source.format == "opencode" else "conversations", plan.transforms
    chain = [transform for transform in transforms if not transform.local]
    readers = [transforms.index(transform) for transform in chain if transform.reads_json]
    if (plan.mine and plan.mine.mode != "convos") or len(readers) > 1:
        return False
    if any(transform.family != family or transform.slow for transform in chain):
        return False
    if family == "opencode":
        return _chain_suits(chain, transforms)
    return not (readers and line_join_spaces in transforms[: readers[0]])


def merges_early(plan: Plan) -> bool:
    """If so, a later stage may take many of the assistant's messages for one, and only a user's is an anchor."""
    merge, write = turns.conversations_merge_turns, turns.conversations_format_transcript
    later = plan.transforms[plan.transforms.index(merge) :] if merge in plan.transforms else ()
    return any(transform.family and transform not in (merge, write) for transform in later)
