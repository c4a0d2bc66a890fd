"""Writing chats out as transcripts that MemPalace mines whole."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.jsondoc import INVALID
from inspector.core.advised_commands import mine_arguments
from inspector.core.chats.chat_format import Document
from inspector.core.chats.recognition import HEAD_SIZES, recognise
from inspector.core.chats.transcript import Paragraph, is_rescued, paragraph_of, transcript_of
from inspector.core.chats.turn import Turn
from inspector.core.finding_kinds import FindingKind
from inspector.core.review.listing import BrokenItem, list_files, open_listed, sources_in
from inspector.core.review.rescue_days import ChatDays
from inspector.core.review.rescue_folder import RescueFolder
from inspector.core.runs.request import Request
from inspector.core.runs.turn_fate import whole_words
from inspector.core.secrets import masked, starred
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.saving import RESCUE_RECORD
from inspector.core.sources.source import Source
from inspector.core.sources.turn_index import TurnReader
from inspector.core.system.encodings import legacy_encoding, strict_failure, wide_encoding
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import TOOL_STORES, to_utf8
from inspector.core.system.forking import spread, spread_in_batches
from inspector.core.system.progress import report_progress
from inspector.core.trace.survey import Need
from inspector.core.trace.trace import Trace
from inspector.core.transforms.decoding import DECODE

_LONGEST_QUOTE = 200
_LOSSES_OF_WORDS = (FindingKind.SPEECH_DROPPED, FindingKind.WRONG_ENCODING)
_BYTES_AT_ONCE = 1 << 22  # of chats, which the cores then share
_TURNS_AT_ONCE = 500
_READABLE = re.compile(r"[^\s\ufffd\ud800-\udfff]")
_UNREADABLE = re.compile("[\ud800-\udfff]")  # a stray byte, or half of a character


class WrittenChat(NamedTuple):
    """A transcript that was written, with what it restores and what it leaves out."""

    path: str
    source: str
    item: str | None
    turns: int
    restored: list[str]  # for each turn that MemPalace drops words of, how those start
    unread: str | None  # why MemPalace could not read the chat at all
    left_out: dict[str, int]  # turns, by kind
    masked: int
    warnings: list[str]  # how the transcript falls short of its source, or would trouble a mine
    unsure: int = 0  # passages that are kept under a label, since we cannot tell whether somebody said them
    is_a_guess: bool = False  # we do not know the chat's program, and told its turns by their shape
    wing: str | None = None  # that it is to be mined into


class SkippedChat(NamedTuple):
    """A file or an item that got no transcript, and the reason."""

    path: str
    item: str | None
    reason: str


class RescueResult(NamedTuple):
    """The chats that a rescue wrote, and those that it skipped."""

    written: list[WrittenChat]
    skipped: list[SkippedChat]
    plan: Sequence[list[str]] = ()  # the commands that store the transcripts
    doubtful: Sequence[list[str]] = ()  # those left out of it, since they may bring back what was deleted on purpose
    only_lost: bool = False  # the transcripts are to be mined as well as their chats, and not in their place


def _dropped_words(trace: Trace) -> Iterator[str]:
    """Quote the start of what MemPalace drops of each turn. Bytes that nobody can decode are not restored."""
    if not trace.error and not any(finding.kind in _LOSSES_OF_WORDS for finding in trace.problems):
        return
    conversation, losing = Conversation(trace.source, trace.turn_index), trace.losing_turns
    for turn in conversation.turns if losing is None else map(conversation.turns.__getitem__, losing):
        if turn.is_spoken and (fate := trace.fate_of(conversation, turn)).loses_speech:
            text = starred(turn.text)
            losses = [loss for loss in fate.visible_losses(text) if _READABLE.search(text, loss.start, loss.end)]
            if losses:
                yield " ".join(" … ".join(whole_words(text, loss.start, loss.end) for loss in losses).split())[
                    :_LONGEST_QUOTE
                ]


def title_of(source: Source) -> str:
    """Return the title to name a transcript after: the item's own, or else the name of its file."""
    own = source.item_name or source.name
    if source.item_name.isdecimal():
        return f"{Path(source.container_name).stem}-{own}"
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
    """Give the line numbers of the records that cannot be parsed, in a chat that has one record to a line."""
    if not source.needs_adapter and not (source.chat and source.chat.by_line):
        return []
    lines: Iterable[str]
    if source.is_by_line and source.codec.name == "utf-8":  # it may be too large to decode at once
        lines = (line.decode(*source.codec).removeprefix("\ufeff") for line in BytesIO(source.data))
    else:
        text = source.data.decode(*source.codec).removeprefix("\ufeff")
        if not source.needs_adapter and Document(text).root.value is not INVALID:  # one indented value
            return []
        lines = text.split("\n")
    records = (line.partition("\t")[2] if source.needs_adapter else line for line in lines)
    return [
        number
        for number, record in enumerate(records, 1)
        if '"' in record and Document(record.replace("\r", "\n")).strays
    ]


def _is_a_broken_bundle(source: Source) -> bool:
    """Tell whether an export is not valid JSON. One that has been split into conversations needs no parsing."""
    if not source.may_be_bundle or source.in_bundle or source.elements:
        return False
    return Document(source.data.decode(*source.codec).removeprefix("\ufeff")).root.value is INVALID


def _warnings(source: Source, text: str, unreadable: int) -> list[str]:
    """Say what the transcript lacks of its source, and what a mine of the transcript would be warned of."""
    warnings = []
    if lines := _broken_lines(source):
        where = f"line {lines[0]:,} is" if len(lines) == 1 else f"{len(lines):,} lines, from line {lines[0]:,} on, are"
        warnings.append(f"{where} not valid JSON, so whatever was said there is missing from the transcript")
    if _is_a_broken_bundle(source):
        warnings.append("it is not valid JSON, as when a file is cut short, so the transcript may lack conversations")
    if unreadable:
        warnings.append(f"characters that could not be decoded became U+FFFD, {unreadable:,} in all")
    written = Source("transcript", to_utf8(text), provenance="other")
    problems = Trace(written, Request.of([DECODE]).pipeline_for(written)).problems
    return warnings + [f"in the transcript: {one.message}" for one in problems if one.is_worth_a_look]


def identity_of(source: Source) -> str:
    """Name a source for the rescue record."""
    return f"{os.path.realpath(source.path) if source.path else source.name}#{source.item or ''}"


def _unreadable(source: Source, text: str) -> int:
    return len(_UNREADABLE.findall(text)) + (text.count("\ufffd") if source.encoding else 0)


def reason_to_skip(source: Source, turns: Sequence[Turn], text: str) -> str | None:
    """Say why `text` is not worth writing as the transcript of a source with these turns, or return None if it is."""
    encoding = _other_encoding(source)
    if not turns and not source.is_chat and not (encoding and _is_chat_in(source, encoding)):
        return "it is not a chat that the inspector knows"
    if encoding and (_unreadable(source, text) or not turns or _broken_lines(source)):
        return _needs_encoding(encoding)
    if not turns and not source.in_bundle:  # an item of a bundle is whole
        return "no turn could be read from it; if it was cut short, export it again"
    return None if any(map(is_rescued, turns)) else "nobody says anything in it"


def written_chat(path: Path | str, trace: Trace, source: Source, turns: Sequence[Turn], text: str) -> WrittenChat:
    """Describe the transcript that was written of some turns, apart from what it restores and masks."""
    left_out = Counter("abandoned" if turn.abandoned else turn.kind for turn in turns if not is_rescued(turn))
    unsure = sum(turn.is_unsure for turn in turns)
    return WrittenChat(
        path=str(path),
        source=str(source.path or source.name),
        item=source.item,
        turns=len(turns) - left_out.total() - unsure,
        restored=[],
        unread=next((one.message for one in trace.problems if one.kind.leaves_chat_unread), None),
        left_out=dict(left_out),
        masked=0,
        warnings=_warnings(source, text, _unreadable(source, text)),
        unsure=unsure,
        is_a_guess=source.chat is not None and source.chat.is_a_guess,
    )


class _Transcript(NamedTuple):
    """A transcript that is ready to be written. Its description has no path yet."""

    title: str
    identity: str
    data: bytes
    description: WrittenChat


def _transcript(chat: Source | SkippedChat, keep_secrets: bool) -> _Transcript | SkippedChat:
    """Make one chat's transcript, or return the reason for skipping it."""
    if isinstance(chat, SkippedChat):
        return chat
    source = chat.as_chat()
    trace, days = Trace(source, Request().pipeline_for(source)), ChatDays(source)
    trace.prepare(Need.FINDINGS)
    if source.is_by_line:
        conversation = Conversation(source, trace.turn_index)
        turns: Sequence[Turn] = conversation.turns
        labels = list(map(conversation.label, range(len(turns))))
    else:  # only the day of a line needs a turn's place, which is slow to find
        turns = labels = TurnReader(source).turns() if source.is_chat else []

    def paragraph(number: int) -> Paragraph:
        turn = turns[number]
        return paragraph_of(turn, turn.text, days.of(turn))

    rescued = [number for number, label in enumerate(labels) if is_rescued(label)]
    text = transcript_of(spread_in_batches(paragraph, rescued, _TURNS_AT_ONCE))
    if reason := reason_to_skip(source, labels, text):
        return SkippedChat(str(source.path or source.name), source.item, reason)
    text, secrets = (text, 0) if keep_secrets else masked(text)
    described = written_chat("", trace, source, labels, text)._replace(
        restored=list(_dropped_words(trace)), masked=secrets
    )
    return _Transcript(title_of(source), identity_of(source), to_utf8(text), described)


def _in_groups(chats: Iterable[Source | SkippedChat]) -> Iterator[list[Source | SkippedChat]]:
    """Gather chats into groups that are small enough to hold at once. A large chat ends its group."""
    group, size = [], 0
    for chat in chats:
        group.append(chat)
        if isinstance(chat, Source):
            size += len(chat.data)
            _ = chat.refused  # of a bundle's item, this reads all the others, and no fork should do so again
        if size >= _BYTES_AT_ONCE:
            yield group
            group, size = [], 0
    yield group


def rescue(
    chats: Iterable[Source | SkippedChat], target: Path, *, keep_secrets: bool = False, wing: str | None = None
) -> RescueResult:
    """Write a transcript of each chat into the folder `target`. Mask secrets unless `keep_secrets`."""
    written, skipped = [], []
    with RescueFolder(target) as folder:
        for group in _in_groups(chats):
            for made in spread(partial(_transcript, keep_secrets=keep_secrets), group):
                if isinstance(made, SkippedChat):
                    skipped.append(made)
                else:
                    path = folder.write(made.title, made.identity, made.data)
                    written.append(made.description._replace(path=str(path), wing=wing))
    return RescueResult(written, skipped, [mine_arguments(target, "convos", wing)] if written else [])


def _is_a_transcript(path: Path) -> bool:
    """Tell whether a rescue wrote a file. A log that was pasted into its first prompt can make it look like a chat."""
    has_record = path.suffix == ".md" and (path.parent / RESCUE_RECORD).is_file()
    return has_record and RescueFolder(path.parent).has_transcript(path.name)


def chats_under(
    paths: Sequence[Path], encoding: str | None = None, item: str | None = None
) -> Iterator[Source | SkippedChat]:
    """Yield the chats in some files and folders, and a SkippedChat for each that cannot be read.

    A file that is no chat is passed over in silence, unless it was named itself.
    """
    request = Request(encoding=encoding)
    files = list_files(paths, request)
    for done, listed in enumerate(files):
        report_progress(done / len(files), "rescuing")
        is_named = listed.path == listed.root
        try:
            if listed.skip and not is_named:
                if Path(listed.path).name not in TOOL_STORES:
                    yield SkippedChat(listed.path, None, listed.skip)
                continue
            opened = open_listed(listed, request)
            for source in sources_in(opened, [item] if item else ()):
                if isinstance(source, BrokenItem):
                    yield SkippedChat(listed.path, source.id, str(source.error))
                elif source.is_chat and _is_a_transcript(Path(listed.path)):
                    if is_named:
                        yield SkippedChat(listed.path, None, "a rescue wrote it, so mine it as it is")
                elif source.as_chat().is_chat or (is_named and source is opened):
                    yield source
                elif (page := _other_encoding(source)) and _is_chat_in(source, page):
                    yield SkippedChat(listed.path, source.item, _needs_encoding(page))
        except InspectorError as error:
            yield SkippedChat(listed.path, None, str(error))
