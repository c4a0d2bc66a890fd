"""The first stages of the `conversations` chain, which turn a chat file into records."""

import json
import re
from itertools import islice, takewhile

from inspector.core.accounts.assemble import LABEL, Assembly
from inspector.core.accounts.edits import Edit
from inspector.core.accounts.effect import Effect, Quote, Remark
from inspector.core.accounts.jsondoc import INVALID, parse
from inspector.core.accounts.prose import is_json, is_prose, text_values
from inspector.core.accounts.span import Nature, Range, Reason
from inspector.core.chats.chat_format import ChatFormat, Continuation, Document, Provenance, Thread
from inspector.core.chats.formats import FORMAT_NAMED, FORMATS
from inspector.core.chats.formats.opencode import export_start
from inspector.core.chats.recognition import HEAD_SIZES, recognise
from inspector.core.finding_kinds import FindingKind
from inspector.core.transforms.conversations import chrome, tools, turns
from inspector.core.transforms.conversations.records import EXAMPLE, OPENING, choose_mark, records
from inspector.core.transforms.transform import Description, Family, built_in

STAGES = (
    tools.conversations_tool_result_omitted,
    tools.conversations_tool_result_truncate,
    tools.conversations_tool_call_shorten,
    turns.conversations_speaker_role_assignment,
    tools.conversations_synthesized_marker,
    turns.conversations_join_blocks,
    chrome.conversations_strip_tool_chrome,
    turns.conversations_merge_turns,
)
"""What happens between reading and spellcheck, in order."""


def write(out: Assembly, chat_format: str, conversations: list[Thread], mark: str) -> None:
    """Write conversations to `out` as records that start with `mark`."""
    for number, conversation in enumerate(conversations):
        out.write(("\n" if number else "") + f"{mark}conversation\t{chat_format}")
        for message in conversation:
            out.write(f"\n{mark}{message.role}\t")
            for index, block in enumerate(message.blocks):
                if index or block.label != "text":
                    out.write(f"\n{mark}{block.label}\t")
                out.add(block.draft)
        if FORMAT_NAMED[chat_format].comes_in_bundles:
            out.end_section()


def leaves_two_turns(chat_format: str, conversation: Thread, mark: str) -> bool:
    """Tell whether a conversation has two turns or more once it is cleaned and merged, as MemPalace requires.

    The first few messages nearly always settle it, so those are tried first.
    """
    count = 4
    while True:
        trial = Assembly("")
        write(trial, chat_format, [conversation[:count]], mark)
        text = trial.effect().output
        for stage in STAGES:
            text = stage(text)
        enough = len(records(text)) > 2
        if enough or count >= len(conversation):
            return enough
        count *= 8


_QUOTED_LINE = re.compile(r"\n[^\S\n]*+>")


@built_in(
    Description("Removes one byte order mark from the start of the text.", b"\xef\xbb\xbfhello\n", "Any other U+FEFF."),
    family=Family.CONVERSATIONS,
)
def conversations_strip_bom(text: str) -> Effect:
    return Effect.of(text, [Edit(0, 1, "", Reason("byte order mark", Nature.SYNTAX))] if text[:1] == "\ufeff" else [])


@built_in(
    Description(
        "Recognises a chat format and writes its messages as labelled records. Thinking, images and "
        "bookkeeping stay behind.",
        EXAMPLE,
        "Text that it does not recognise, that has fewer than two messages, or in which three lines start "
        "with `>`. That passes through the whole chain, and MemPalace counts it a success.",
        "It drops prompts typed mid-turn and attachments' text, follows the first branch of a ChatGPT tree "
        "rather than the visible one, and cannot read what Gemini CLI or the newest Codex write.",
    ),
    family=Family.CONVERSATIONS,
    reads_json=True,
    needs_provenance=True,
)
def conversations_read(text: str, provenance: Provenance | Continuation = "json") -> Effect:
    if isinstance(provenance, Continuation):
        return _read_continuation(text, provenance)
    if len(list(islice(_QUOTED_LINE.finditer("\n" + text), 3))) == 3:
        return _left_unread(
            text, provenance, "three of its lines start with `>`, so it is taken for a finished transcript"
        )
    if provenance == "other" and text.lstrip()[:1] not in ("{", "["):
        return _left_unread(
            text, provenance, "it does not start with JSON and its name does not end in .json or .jsonl"
        )
    document = Document(text, in_bundle=provenance == "bundle")
    for chat in FORMATS:
        out = Assembly(text)
        conversations = chat.read_as_mempalace(document, out) if chat.read_as_mempalace else None
        if conversations is None:
            continue
        if not any(conversations) and chat.quirks.counts_turns_last:  # which spares choosing a mark
            continue
        mark = choose_mark(text)
        if not chat.quirks.counts_turns_last or leaves_two_turns(chat.name, conversations[0], mark):
            return _as_records(chat, document, out, conversations, mark)
    return _left_unread(text, provenance, document)


def _as_records(chat: ChatFormat, document: Document, out: Assembly, conversations: list[Thread], mark: str) -> Effect:
    """Write the conversations that were read as records, and account for any lines that are not JSON."""
    text = document.text
    if chat.by_line:
        for start, end in document.strays:
            if parse(text[start:end]) is INVALID:
                out.skip_broken(Range(start, end), "a line that is not valid JSON")
    write(out, chat.name, conversations, mark)
    return out.effect()


def _read_continuation(text: str, continuation: Continuation) -> Effect:
    """Read a later block of a chat, whose format was settled by an earlier one."""
    if continuation.format is None:
        return Effect(text, added=0)
    chat, out = FORMAT_NAMED[continuation.format], Assembly(text)
    document = Document(text, continuation=continuation)
    assert chat.read_as_mempalace
    return _as_records(
        chat, document, out, chat.read_as_mempalace(document, out) or [], continuation.mark or choose_mark(text)
    )


def stays_of_format(text: str, name: str | None) -> bool:
    """Tell whether MemPalace would still choose the format `name` after these later lines. In doubt, say no."""
    document = Document(text)
    if any(text[start] == ">" for start, _ in document.strays):
        return False
    if name is None and len(document.strays) > len(document.records):  # the reason why it is unread may change
        return False
    rivals = takewhile(lambda chat: chat.name != name, FORMATS)
    tests = [chat.claims_file or chat.resembles for chat in rivals if chat.by_line]
    return not any(test(record.value) for test in tests for record in document.records)


def _why_unreadable(chat: ChatFormat, document: Document) -> tuple[str, int]:
    """Return why MemPalace cannot read a file of this format, and the offset of the cause."""
    text, chat = document.text, FORMAT_NAMED[chat.read_as or chat.name]
    if text.startswith("\ufeff"):
        return "it starts with a byte order mark", 0
    if not chat.read_as_mempalace:
        return "MemPalace has no reader for this format", 0
    if chat.by_line and not chat.is_always_stored_raw and len(document.records) < len(document.strays):
        return "its records are not one to a line; save it as JSON Lines, without indentation", 0
    if not chat.by_line and document.root.value is INVALID:
        try:
            json.loads(text)
        except json.JSONDecodeError as error:
            cause = f"it is not valid JSON at line {error.lineno}; if it was cut short or edited, export it again"
            return cause, min(error.pos, len(text) - 1)
    if specific := chat.unread_because(document):
        return specific, 0
    if chat.by_line and document.strays:
        return "a line is not valid JSON, and fewer than two messages remain", document.strays[0][0]
    return "MemPalace finds fewer than two messages in it", 0


_LINE_OF_JSON = re.compile(r"(?m)^[\ufeff \t]*[{\[]")
_LARGEST_STATE_FILE = 4000  # characters: five drawers


def _unparsed_json(text: str) -> Remark:
    """Make the remark for JSON that is stored as it is, and in which we find no chat either."""
    message = "MemPalace finds no chat in this file, and would store it as raw JSON"
    advice = "Move it out of the folder that you mine with --mode convos."
    if prose := next((value for value in text_values(text) if is_prose(value.text)), None):
        advice += " If it is a chat, have its program export it as text, and mine that."
        message += ". It holds prose, so it may be a chat that the inspector cannot read"
        return Remark(FindingKind.RAW_FALLTHROUGH, message, prose.start, prose.start + 1, prose.text, advice=advice)
    if len(text) > _LARGEST_STATE_FILE:
        return Remark(FindingKind.RAW_FALLTHROUGH, message, 0, 1, advice=advice)
    return Remark(FindingKind.RAW_FALLTHROUGH, f"{message}. It is small, and holds no prose", 0, 1, severity="note")


def _left_unread(text: str, provenance: Provenance, cause: str | Document) -> Effect:
    """Pass on a text that MemPalace does not read as a chat, with a finding if it is one, or is JSON.

    `cause` is the reason in words, or the document to work it out from.
    """
    remarks = []
    chat = recognise(text, provenance)
    if chat and chat.is_json:
        why, at = (cause, 0) if isinstance(cause, str) else _why_unreadable(chat, cause)
        message = f"MemPalace would store this {chat.name.removeprefix('unknown-')} file as raw JSON, because {why}"
        remarks.append(Remark(FindingKind.RAW_FALLTHROUGH, message, at, at + 1))
        if isinstance(cause, Document) and chat.by_line and at:
            for start, end in cause.strays:
                remarks.append(
                    Remark(FindingKind.BROKEN_RECORD, "A line is not valid JSON", start, end, Quote(start, end))
                )
    elif export_start(text[: HEAD_SIZES[0]]) is not None:
        message = "MemPalace would store this OpenCode export as raw JSON: only an OpenCode adapter can read it"
        remarks.append(Remark(FindingKind.RAW_FALLTHROUGH, message, 0, 1))
    elif not chat and (is_json(text) if provenance == "other" else _LINE_OF_JSON.search(text)):
        remarks.append(_unparsed_json(text))
    # Plain text that happens to open like our records is labelled, so that no later stage takes it for them.
    return Effect.of(text, [Edit(0, 0, "▸verbatim\t", LABEL)] if OPENING.match(text) else [], remarks)
