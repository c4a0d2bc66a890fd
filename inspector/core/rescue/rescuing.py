"""Rescuing chats: each one's transcript is written, and set against what MemPalace would have kept."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.jsondoc import INVALID
from inspector.core.builtin.decoding import DECODE
from inspector.core.chats.formats import FORMAT_NAMED
from inspector.core.chats.model import Document
from inspector.core.chats.recognition import HEAD_SIZES, recognise
from inspector.core.conversation.conversation import Conversation
from inspector.core.disk.encodings import legacy_encoding, strict_failure, wide_encoding
from inspector.core.disk.files import to_utf8
from inspector.core.disk.walk import TOOL_STORES
from inspector.core.errors import InspectorError
from inspector.core.pipeline.request import Request
from inspector.core.process.progress import report_progress
from inspector.core.rescue.folder import RescueFolder
from inspector.core.rescue.transcript import transcript_of
from inspector.core.review.listing import BrokenItem, list_files, open_listed, sources_in
from inspector.core.runs.fate import whole_words
from inspector.core.secrets import masked, starred
from inspector.core.sources.source import Source
from inspector.core.tracing.trace import Trace

_QUOTED = 200
_READABLE = re.compile(r"[^\s\ufffd\ud800-\udfff]")
_UNREADABLE = re.compile("[\ud800-\udfff]")  # a stray byte, or half of a character


class Written(NamedTuple):
    path: str
    source: str
    item: str | None
    turns: int
    restored: list[str]  # for each turn that MemPalace drops words of, how those start
    unread: str | None  # why MemPalace could not read the chat at all
    left_out: dict[str, int]  # turns, by kind
    masked: int
    warnings: list[str]  # how the transcript falls short of its source, or would trouble a mine


class Skipped(NamedTuple):
    path: str
    item: str | None
    reason: str


class Rescued(NamedTuple):
    written: list[Written]
    skipped: list[Skipped]


def _dropped_words(trace: Trace, conversation: Conversation) -> Iterator[str]:
    """Quote the start of what MemPalace drops of each turn. Bytes that nobody can decode are not restored."""
    for turn in conversation.turns:
        if turn.is_spoken and (fate := trace.fate_of(conversation, turn)).loses_speech:
            text = starred(turn.text)
            losses = [loss for loss in fate.visible_losses(text) if _READABLE.search(text, loss.start, loss.end)]
            if losses:
                yield " ".join(" … ".join(whole_words(text, loss.start, loss.end) for loss in losses).split())[:_QUOTED]


def _title(source: Source) -> str:
    """An item's own, or else its file's name."""
    *outer, own = source.name.split(" › ")
    if outer and own.isdecimal():
        return f"{Path(outer[-1]).stem}-{own}"
    return masked(re.sub(r"\.(jsonl?|md|txt|tsv)$", "", own))[0]


def _other_encoding(source: Source) -> str | None:
    """Guess the code page of a source that is not valid in the encoding that it is being read with."""
    if source.encoding or wide_encoding(source.data) or not (failure := strict_failure(source.data)):
        return None
    return legacy_encoding(source.data, failure.offset)


def _needs_encoding(encoding: str) -> str:
    return f"it looks like {encoding}, and its words would be garbled: rescue it with --encoding {encoding}"


def _is_chat_in(source: Source, encoding: str) -> bool:
    """Tell whether a file that reads as no chat would be one in this encoding. A code page can break its JSON."""
    return recognise(source.data[: HEAD_SIZES[-1]].decode(encoding, "replace"), source.provenance) is not None


def _broken_lines(source: Source) -> list[int]:
    """Number the lines of a chat of one record to a line that start as a record and cannot be parsed."""
    chat = FORMAT_NAMED.get(source.format)
    if source.format != "opencode" and not (chat and chat.by_line):
        return []
    text = source.data.decode(*source.codec).removeprefix("\ufeff")
    if source.format != "opencode" and Document(text).root.value is not INVALID:  # one indented value
        return []
    records = (line.partition("\t")[2] if source.format == "opencode" else line for line in text.split("\n"))
    return [
        number
        for number, record in enumerate(records, 1)
        if '"' in record and Document(record.replace("\r", "\n")).strays
    ]


def _warnings(source: Source, text: str, unreadable: int) -> list[str]:
    """Say what the transcript lacks of its source, and what a mine of the transcript would be warned of."""
    warnings = []
    if lines := _broken_lines(source):
        where = f"line {lines[0]:,} is" if len(lines) == 1 else f"{len(lines):,} lines, from line {lines[0]:,} on, are"
        warnings.append(f"{where} not valid JSON, so whatever was said there is missing from the transcript")
    if unreadable:
        warnings.append(f"characters that could not be decoded became U+FFFD, {unreadable:,} in all")
    written = Source("transcript", to_utf8(text), provenance="other")
    problems = Trace(written, Request.of([DECODE]).pipeline_for(written)).problems
    return warnings + [f"in the transcript: {one.message}" for one in problems if one.severity != "note"]


def _rescue(source: Source, folder: RescueFolder, keep_secrets: bool) -> Written | Skipped:
    conversation, label = Conversation(source), str(source.path or source.name)
    turns, encoding = conversation.turns, _other_encoding(source)
    if not turns and not source.is_chat and not (encoding and _is_chat_in(source, encoding)):
        return Skipped(label, source.item, "it is not a chat that the inspector knows")
    text = transcript_of(turns)
    unreadable = len(_UNREADABLE.findall(text)) + (text.count("\ufffd") if source.encoding else 0)
    if encoding and (unreadable or not turns or _broken_lines(source)):
        return Skipped(label, source.item, _needs_encoding(encoding))
    if not turns:
        return Skipped(label, source.item, "no turn could be read from it; if it was cut short, export it again")
    if not any(turn.is_spoken for turn in turns):
        return Skipped(label, source.item, "nobody says anything in it")
    text, secrets = (text, 0) if keep_secrets else masked(text)
    identity = f"{os.path.realpath(source.path) if source.path else source.name}#{source.item or ''}"
    path = folder.write(_title(source), identity, to_utf8(text))
    trace = Trace(source, Request().pipeline_for(source))
    unread = next((one.message for one in trace.problems if one.code in ("raw_fallthrough", "not_ingested")), None)
    left_out = Counter("abandoned" if turn.abandoned else turn.kind for turn in turns if not turn.is_spoken)
    restored, warnings = list(_dropped_words(trace, conversation)), _warnings(source, text, unreadable)
    spoken = len(turns) - left_out.total()
    return Written(str(path), label, source.item, spoken, restored, unread, dict(left_out), secrets, warnings)


def rescue(chats: Iterable[Source | Skipped], target: Path, *, keep_secrets: bool = False) -> Rescued:
    rescued = Rescued([], [])
    with RescueFolder(target) as folder:
        for chat in chats:
            outcome = chat if isinstance(chat, Skipped) else _rescue(chat, folder, keep_secrets)
            if isinstance(outcome, Written):
                rescued.written.append(outcome)
            else:
                rescued.skipped.append(outcome)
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
                if Path(listed.path).name not in TOOL_STORES:
                    yield Skipped(listed.path, None, listed.skip)
                continue
            opened = open_listed(listed, request)
            for source in sources_in(opened, [item] if item else ()):
                if isinstance(source, BrokenItem):
                    yield Skipped(listed.path, source.id, str(source.error))
                elif source.is_chat or (is_named and source is opened):
                    yield source
                elif (page := _other_encoding(source)) and _is_chat_in(source, page):
                    yield Skipped(listed.path, source.item, _needs_encoding(page))
        except InspectorError as error:
            yield Skipped(listed.path, None, str(error))
