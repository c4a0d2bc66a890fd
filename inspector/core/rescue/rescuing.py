"""Rescuing chats: each one's transcript is written, and set against what MemPalace would have kept."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.core.analysis.secrets import masked
from inspector.core.conversation.conversation import Conversation
from inspector.core.disk.files import to_utf8
from inspector.core.errors import InspectorError
from inspector.core.pipeline.request import Request
from inspector.core.process.progress import report_progress
from inspector.core.rescue.folder import RescueFolder
from inspector.core.rescue.transcript import transcript_of
from inspector.core.review.listing import BrokenItem, list_files, open_listed, sources_in
from inspector.core.runs.fate import whole_words
from inspector.core.sources.source import Source
from inspector.core.tracing.trace import Trace

_QUOTED = 200


class Written(NamedTuple):
    path: str
    source: str
    item: str | None
    turns: int
    restored: list[str]  # for each turn that MemPalace drops words of, how those start
    unread: str | None  # why MemPalace could not read the chat at all
    left_out: dict[str, int]  # turns, by kind
    masked: int


class Skipped(NamedTuple):
    path: str
    item: str | None
    reason: str


class Rescued(NamedTuple):
    written: list[Written]
    skipped: list[Skipped]


def _dropped_words(trace: Trace, conversation: Conversation) -> Iterator[str]:
    for turn in conversation.turns:
        if turn.is_spoken and (fate := trace.fate_of(conversation, turn)).visible_lost:
            lost = " … ".join(whole_words(turn.text, loss.start, loss.end) for loss in fate.visible_losses(turn.text))
            yield " ".join(masked(lost)[0].split())[:_QUOTED]


def _title(source: Source) -> str:
    """An item's own, or else its file's name."""
    *outer, own = source.name.split(" › ")
    if outer and own.isdecimal():
        return f"{Path(outer[-1]).stem}-{own}"
    return masked(re.sub(r"\.(jsonl?|md|txt|tsv)$", "", own))[0]


def _rescue(source: Source, folder: RescueFolder, keep_secrets: bool) -> Written | Skipped:
    conversation, label = Conversation(source), str(source.path or source.name)
    turns = conversation.turns
    if not turns:
        cause = "no turn could be read from it; if it was cut short, export it again"
        return Skipped(label, source.item, cause if source.is_chat else "it is not a chat that the inspector knows")
    if not any(turn.is_spoken for turn in turns):
        return Skipped(label, source.item, "nobody says anything in it")
    text, secrets = (transcript_of(turns), 0) if keep_secrets else masked(transcript_of(turns))

    identity = f"{os.path.realpath(source.path) if source.path else source.name}#{source.item or ''}"
    path = folder.write(_title(source), identity, to_utf8(text))
    trace = Trace(source, Request().pipeline_for(source))
    unread = next((one.message for one in trace.problems if one.code in ("raw_fallthrough", "not_ingested")), None)
    left_out = Counter("abandoned" if turn.abandoned else turn.kind for turn in turns if not turn.is_spoken)
    restored = list(_dropped_words(trace, conversation))
    spoken = len(turns) - left_out.total()
    return Written(str(path), label, source.item, spoken, restored, unread, dict(left_out), secrets)


def rescue(chats: Iterable[Source | Skipped], target: Path, *, keep_secrets: bool = False) -> Rescued:
    folder, rescued = RescueFolder(target), Rescued([], [])
    try:
        for chat in chats:
            outcome = chat if isinstance(chat, Skipped) else _rescue(chat, folder, keep_secrets)
            if isinstance(outcome, Written):
                rescued.written.append(outcome)
            else:
                rescued.skipped.append(outcome)
    finally:
        folder.save_record()
    return rescued


def chats_under(
    paths: Sequence[Path], encoding: str | None = None, item: str | None = None
) -> Iterator[Source | Skipped]:
    """What is no chat is passed over in silence, unless it was named."""
    request = Request(encoding=encoding)
    files = list_files(paths, request)
    for done, listed in enumerate(files):
        report_progress(done / len(files), "rescuing")
        is_named = listed.path == listed.root
        try:
            if listed.skip and not is_named:
                continue
            opened = open_listed(listed, request)
            for source in sources_in(opened, [item] if item else ()):
                if isinstance(source, BrokenItem):
                    yield Skipped(listed.path, source.id, str(source.error))
                elif source.is_chat or (is_named and source is opened):
                    yield source
        except InspectorError as error:
            yield Skipped(listed.path, None, str(error))
