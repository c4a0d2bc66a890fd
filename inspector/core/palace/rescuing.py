"""Rescuing the speech that a palace's mines dropped from its chats."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from inspector.core.mining.eligibility import Eligibility
from inspector.core.palace.audit import Audit
from inspector.core.palace.filings import CHAT_MINER, REGISTRY
from inspector.core.palace.rescued_speech import pending_mines, rescued_drawers
from inspector.core.palace.stored_source import StoredSource
from inspector.core.review.listing import BrokenItem, sources_in
from inspector.core.review.lost_speech import as_spoken
from inspector.core.review.rescue import (
    RescueResult,
    SkippedChat,
)
from inspector.core.review.rescue_lost import LostRescue
from inspector.core.sources.bundles import open_bundle
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.progress import report_progress

_GONE = "the file is gone, so nothing can be rescued from it; if its folder has only moved, give --remap OLD=NEW"
_PROJECT_MODE = "it was mined without --mode convos, as raw JSON; `inspector audit` says how to mend that"


def _chats_of(stored: StoredSource) -> Iterator[Source | SkippedChat]:
    """Yield the conversations of a source that the chat miner has read, or the reason why it cannot be rescued."""
    label, writer = str(stored.path), stored.filing.writer
    # A chat that was passed over as a duplicate can still differ from the other in what was dropped.
    is_a_mined_chat = writer in (CHAT_MINER, REGISTRY)
    if not stored.path.is_file():
        if writer == CHAT_MINER and stored.path.suffix != ".md":
            yield SkippedChat(label, None, _GONE)
        return
    if not is_a_mined_chat and not (writer.mode and stored.path.suffix in (".json", ".jsonl")):
        return
    try:
        source = replace(as_spoken(open_as_mined(stored.path)), eligibility=Eligibility())
        if not is_a_mined_chat:
            yield from [SkippedChat(label, None, _PROJECT_MODE)] if source.chat and source.chat.is_json else []
        elif source.is_chat:
            opened = open_bundle(source) if source.may_be_bundle else source
            for one in sources_in(opened):
                yield SkippedChat(label, one.id, str(one.error)) if isinstance(one, BrokenItem) else one
    except InspectorError as error:
        yield SkippedChat(label, None, str(error))


def rescue_palace(audit: Audit, target: Path, *, keep_secrets: bool = False) -> RescueResult:
    """Write what the mines of a palace dropped from its chats, each for the wing that its chat was filed in."""
    sources, drawers = audit.sources(), rescued_drawers(audit.palace)
    with ExitStack() as closing:
        rescue = LostRescue(target, closing, keep_secrets, drawers.source_files)
        for done, stored in enumerate(sources):
            report_progress(done / len(sources), "rescuing")
            for chat in _chats_of(stored):
                if isinstance(chat, SkippedChat):
                    rescue.skipped.append(chat)
                else:
                    rescue.add(chat, stored.request, stored.filing.wing, partial(drawers.has_had, stored=stored))
    new = defaultdict(list)
    for written in rescue.written:
        new[written.wing].append(Path(written.path))
    pending = [pending_mines(audit.palace, target, wing, new[wing]) for wing in sorted(rescue.wings)]
    plan = [command for one in pending for command in one.commands]
    doubtful = [command for one in pending for command in one.doubtful]
    return RescueResult(rescue.written, rescue.skipped, plan, doubtful, only_lost=True)
