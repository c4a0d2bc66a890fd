"""Tasks of Cline, and of its forks Roo Code and Kilo Code.

The messages sent to the model are a plain list. The program writes most of the user's: what was typed is in tags.
An editor also keeps what it showed on screen in a second file, which MemPalace has no reader for.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from inspector.core.accounts.assemble import ESCAPE
from inspector.core.accounts.jsondoc import STRING, Node
from inspector.core.accounts.span import Range, trimmed
from inspector.core.chats.chat_format import ChatFormat, Document, objects, register
from inspector.core.chats.faithful import (
    IN_A_PLAN,
    MessageReader,
    call,
    excerpts,
    injected,
    result,
    strings_in,
    turn,
    whole,
    word,
)
from inspector.core.chats.readers import DocumentReader
from inspector.core.chats.turn import PLAIN, Excerpt, Manner, Occasion, Turn
from inspector.core.chats.unknown_prose import ANYWHERE, TOP, Bookkeeping

_BOOKKEEPING: Bookkeeping = {
    TOP: ("system_prompt",),
    ANYWHERE: ("modelInfo", "reasoning_details"),  # the second is a copy of the thinking
    "thinking": ("summary",),
    "reasoning": ("summary",),
}
_SPOKEN_IN_A_CALL = {
    "attempt_completion": ("result", Manner(Occasion.ENCLOSED, "in its final answer")),
    "ask_followup_question": ("question", Manner(Occasion.ENCLOSED, "in a question")),
    "ask_question": ("question", Manner(Occasion.ENCLOSED, "in a question")),
    "plan_mode_respond": ("response", IN_A_PLAN),
    "plan_mode_response": ("response", IN_A_PLAN),
    "act_mode_respond": ("response", Manner(Occasion.ENCLOSED, "in a progress report")),
}
_TYPED = re.compile(r"<(task|feedback|answer|user_message|user_input)(?: [^<>\n]*)?>")
_OWN_TAG = re.compile(r"(?m)^<(environment_details|mode_notice|explicit_instructions)(?: [^<>\n]*)?>")
_RESULT = re.compile(r"(?s)\[(\w+)(?:\]| .{0,2000}?\]) Result:")
_NOTICE = re.compile(
    r"\s*(?:\[(?:TASK RESUMPTION|ERROR|NOTE)\]|# (?:task_progress|TODO LIST)|<(?:file|folder)_content )"
)
# A result may quote a file that has these tags, so there they count only at its start or after the program's words.
_BEFORE_TYPED = re.compile(r"(?:\A|Result:|(?:[Tt]he user|New instructions|New message) [^\n]*[:.])\s*\Z")
_FEEDBACK_IN_JSON = re.compile(rf'\{{"status":"(?:denied|approved|guidance)".{{0,200}}?"feedback":({STRING})')
_SPEECH_IN_JSON = re.compile(rf'\{{"(?:response|question)":({STRING})')
_XML_CALL = re.compile(r"(?m)^[ \t]*<(thinking|think|[a-z]+(?:_[a-z]+)+)>")
_SIGNATURE = re.compile(r'(?m)^<environment_details>|\A<task>\n|\A<user_input mode="')


def _inside(node: Node, start: int, end: int) -> list[Excerpt]:
    return excerpts(node, [trimmed(node.value, start, end)]) if start < end else []


def _unescaped(node: Node, start: int, end: int) -> tuple[Excerpt, ...]:
    """Read the JSON string that is written in this range of another. Each escape becomes the lead of what follows."""
    text, found, at, lead = node.value, [], start + 1, ""
    for escape in ESCAPE.finditer(text, at, end - 1):
        found.append(Excerpt(text[at : escape.start()], at, escape.start(), lead, node))
        at, lead = escape.end(), escape[0]
        with suppress(ValueError):
            lead = json.loads(f'"{lead}"')
    return (*found, Excerpt(text[at : end - 1], at, end - 1, lead, node))


def _closing(text: str, tag: str, start: int, end: int) -> Range:
    """Find a closing tag. A reply that was interrupted has none, and then it is taken to stand at `end`."""
    at = text.find(f"</{tag}>", start, end)
    return Range(end, end) if at < 0 else Range(at, at + len(f"</{tag}>"))


def _stretch_of_user(node: Node, start: int, end: int, tool: str, is_wrapped: bool) -> Iterator[Turn]:
    """Split a stretch of a user's text into what was typed and the rest. `tool` is the one that it is a result of."""
    text = node.value
    manner = Manner(Occasion.IN_TOOL_RESULT, f"answering {tool}") if tool else PLAIN

    def untyped(first: int, last: int, is_beside_a_tag: bool) -> list[Turn]:
        words = _inside(node, first, last)
        if tool:
            return turn("tool", "result", words, tool)
        if is_beside_a_tag or _NOTICE.match(text, first):
            return injected(words, "notice", is_routine=False)
        if is_wrapped:
            return turn("system", "injected", words, "text", Manner(Occasion.GUESSED, "guessed since it has no tag"))
        return turn("user", "speech", words)

    if tool and (feedback := _FEEDBACK_IN_JSON.match(text, start, end)):
        yield from untyped(start, feedback.start(1), True)
        yield Turn("user", "speech", _unescaped(node, *feedback.span(1)), manner=manner)
        yield from untyped(feedback.end() + 1, end, True)
        return
    at = start
    for opening in _TYPED.finditer(text, start, end):
        before = text[max(at, opening.start() - 300) : opening.start()]
        if opening.start() >= at and (_BEFORE_TYPED.search(before) or (is_wrapped and not tool)):
            closing = _closing(text, opening[1], opening.end(), end)
            yield from untyped(at, opening.start(), True)
            yield from turn("user", "speech", _inside(node, opening.end(), closing.start), manner=manner)
            at = closing.end
    yield from untyped(at, end, at > start)


def _text_of_user(node: Node, tool: str, is_wrapped: bool) -> Iterator[Turn]:
    text, at = node.value, 0
    tool = "" if _NOTICE.match(text) else tool
    while opening := _OWN_TAG.search(text, at):
        closing = _closing(text, opening[1], opening.end(), len(text))
        yield from _stretch_of_user(node, at, opening.start(), tool, is_wrapped)
        yield from injected(_inside(node, opening.end(), closing.start), opening[1], is_routine=False)
        at = closing.end
    yield from _stretch_of_user(node, at, len(text), tool, is_wrapped)


def _text_of_assistant(node: Node) -> Iterator[Turn]:
    """Split a reply into speech, thinking and the calls that are written in it as XML."""
    text, at, searched = node.value, 0, 0
    while opening := _XML_CALL.search(text, searched):
        tag, start = opening[1], opening.end()
        searched = start
        is_thinking = tag in ("thinking", "think")
        has_parameters = text[start : start + 40].lstrip().startswith("<")
        if text.count("```", at, start) % 2 or not (is_thinking or has_parameters):
            continue
        end, searched = _closing(text, tag, start, len(text))
        yield from turn("assistant", "speech", _inside(node, at, opening.start()))
        key = _SPOKEN_IN_A_CALL.get(tag, ("", PLAIN))[0]
        if is_thinking:
            yield from turn("assistant", "thinking", _inside(node, start, end))
        elif key and (spoken := text.find(f"<{key}>", start, end)) >= 0:
            first = spoken + len(f"<{key}>")
            closing = _closing(text, key, first, end)
            yield from turn("assistant", "speech", _inside(node, first, closing.start))
            if others := _inside(node, start, spoken) + _inside(node, closing.end, end):
                yield from turn("assistant", "call", others, tag)
        else:
            yield from turn("assistant", "call", _inside(node, start, end), tag)
        at = searched
    yield from turn("assistant", "speech", _inside(node, at, len(text)))


def _texts(block: Node) -> list[Node]:
    return strings_in(block) if block.holds(str) or block.get("type") == "text" else []


def _turns_of_user(content: Node, reader: MessageReader, is_wrapped: bool) -> Iterator[Turn]:
    tool = ""  # a result's heading and its body may be separate blocks
    for block in list(content) or [content]:
        if block.get("type") == "tool_result":
            name = reader.tools.get(word(block["tool_use_id"])) or word(block["name"]) or "tool"
            texts = strings_in(block["content"])
            yield from (one for node in texts for one in _text_of_user(node, name, is_wrapped))
            yield from [] if texts else result(name, block["content"])
        for node in _texts(block):
            tool = heading[1] if (heading := _RESULT.match(node.value)) else tool
            yield from _text_of_user(node, tool, is_wrapped)


def _turns_of_assistant(content: Node, reader: MessageReader) -> Iterator[Turn]:
    for block in list(content) or [content]:
        if texts := _texts(block):
            yield from (one for node in texts for one in _text_of_assistant(node))
            continue
        turns = reader.message("assistant", block)
        key, manner = _SPOKEN_IN_A_CALL.get(word(block["name"]), ("", PLAIN))
        yield from turn("assistant", "speech", whole(block["input"][key]), manner=manner) or turns


def _read_turns(document: Document) -> list[Turn]:
    root, reader = document.root, MessageReader()
    is_wrapped = root.holds(list)  # an editor puts all that is typed in tags, and the command line does not
    turns: list[Turn] = []
    for message in root if is_wrapped else root["messages"]:
        if message.get("isSummary"):
            summary = [excerpt for node in strings_in(message["content"]) for excerpt in whole(node)]
            turns += turn("system", "injected", summary, "summary of earlier turns", Manner(Occasion.SUMMARY))
        elif message.get("role") == "user":
            turns += _turns_of_user(message["content"], reader, is_wrapped)
        elif message.get("role") == "assistant":
            turns += _turns_of_assistant(message["content"], reader)
        else:
            turns += reader.chat_message(message)
    return turns


def _resembles(value: Any) -> bool:
    messages = objects(value.get("messages") if isinstance(value, dict) else value)
    contents = [message.get("content") for message in messages[:3] if message.get("role") == "user"]
    texts = [block.get("text") for content in contents for block in objects(content)]
    return any(isinstance(text, str) and _SIGNATURE.search(text) for text in texts)


_SHOWN_AS_USER = ("task", "user_feedback")
_SHOWN_AS_ASSISTANT = ("text", "completion_result", "followup", "plan_mode_respond", "act_mode_respond")
_SHOWN_AS_CALL = ("tool", "command", "use_mcp_server", "browser_action", "browser_action_launch", "task_progress")
_SHOWN_AS_RESULT = ("command_output", "mcp_server_response", "browser_action_result", "error", "diff_error")
_SCREEN_BOOKKEEPING = ("api_req_started", "api_req_failed", "api_req_retry_delayed", "checkpoint_saved", "error_retry")


def _shown_turns(entry: Node) -> list[Turn]:
    kind, text = word(entry["say"]) or word(entry["ask"]), entry["text"]
    if kind in _SHOWN_AS_USER or (kind == "text" and entry.key == 0):
        return turn("user", "speech", whole(text))
    if kind in _SHOWN_AS_ASSISTANT and text.holds(str):
        if spoken := _SPEECH_IN_JSON.match(text.value):
            return [Turn("assistant", "speech", _unescaped(text, *spoken.span(1)))]
        return turn("assistant", "speech", _inside(text, 0, len(text.value.removesuffix("HAS_CHANGES"))))
    if kind == "reasoning":
        return turn("assistant", "thinking", whole(text))
    if kind in _SHOWN_AS_CALL:
        return call(kind, text)
    if kind in _SHOWN_AS_RESULT:
        return result(kind, text)
    return injected(whole(text), kind) if kind in _SCREEN_BOOKKEEPING else []


def _read_shown_turns(document: Document) -> list[Turn]:
    return [one for entry in document.root for one in _shown_turns(entry)]


def _resembles_screen(value: Any) -> bool:
    return any("ts" in entry and entry.get("type") == "say" and "say" in entry for entry in objects(value)[:3])


register(
    ChatFormat("cline", DocumentReader(_read_turns, _BOOKKEEPING), rank=50, resembles=_resembles, read_as="claude-ai")
)
register(
    ChatFormat("cline-ui", DocumentReader(_read_shown_turns), resembles=_resembles_screen, is_text_by_default=True)
)
