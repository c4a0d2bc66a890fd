"""Tools for reading a chat as MemPalace does, with its blind spots, quirks and crashes."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from inspector.core.accounts.assemble import ESCAPE, Assembly
from inspector.core.accounts.edits import Draft, Part, trim_edits
from inspector.core.accounts.jsondoc import STRING, Node
from inspector.core.accounts.span import Nature, Reason
from inspector.core.chats.chat_format import Block, Document, Message, Thread
from inspector.core.system.errors import Crash

_CALL = Reason("part of a tool call's summary")
_REWRITTEN = Reason("a value that is not text, which MemPalace reformats")
COMPACTED = Reason("JSON that MemPalace reformats", Nature.JSON)
_TOKEN = re.compile(rf'{STRING}|[\[\]{{}},:]|[^\s"\[\]{{}},:]+')
_COMPACT = json.JSONEncoder(separators=(",", ":")).encode
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_SPELLING = re.compile(rf"{ESCAPE.pattern}|.", re.DOTALL)


UNKNOWN_TOOL = "Unknown"


def crash(node: Node, expected: str) -> Crash:
    """Build the error for a value whose type would crash MemPalace, which needs the `expected` type there."""
    found = {dict: "an object", list: "an array", str: "a string", type(None): "null"}.get(type(node.value))
    return Crash(
        f'MemPalace would crash: "{node.key}" is {found or repr(node.value)} where it expects {expected}; '
        "correct or remove that record",
        node.span[0],
    )


def string_parts(node: Node) -> list[Part]:
    """Return a string member's text, or nothing if it is missing. Raise `Crash` if it is of another type."""
    if node.holds(str):
        return [Part(node.value, node)]
    if node.present:
        raise crash(node, "a string")
    return []


def joined_parts(groups: Iterable[list[Part]], separator: str) -> Draft:
    parts: list[Part] = []
    for index, group in enumerate(groups):
        if index:
            parts.append(Part(separator, Reason("separator between the parts of a message")))
        parts += group
    return Draft(parts)


def stripped(draft: Draft, what: str) -> Draft:
    """Trim the whitespace around a draft. `what` names the draft in the reason."""
    reason = Reason(f"whitespace around {what}")
    return draft.edit(trim_edits(draft.text, 0, reason, reason))


def text_message(role: str, draft: Draft) -> Message:
    return Message(role, [Block("text", draft)])


def kind_of(node: Node, key: str = "type") -> str:
    """Return a record's or block's type, short enough to quote in a reason, or "untyped"."""
    kind = node.get(key)
    return kind[:60] if isinstance(kind, str) and kind else "untyped"


def lose_message(out: Assembly, message: Message, reason: str) -> None:
    """Record that a message's words are left out for this reason."""
    for node in message.strings:
        out.leave_out(node, reason)


def names_a_speaker(role: str) -> bool:
    """Tell whether a role is a user's or an assistant's in any spelling, even one that MemPalace misses."""
    return role.strip().lower() in ("user", "human", "assistant", "ai", "model", "gemini")


def pass_over(out: Assembly, record: Node, role: str, content: Node, reason: str) -> None:
    """Record that MemPalace skips a record. If it holds a speaker's words, blame their loss on its role."""
    if names_a_speaker(role):
        texts = (content, *content, *(part["text"] for part in content))
        message = text_message(role, joined_parts((string_parts(text) for text in texts if text.holds(str)), "\n"))
        if message.words:
            lose_message(out, message, f"a message with the role `{role}`")
            return
    out.leave_out(record, reason)


def long_enough(document: Document, out: Assembly, found: list[Thread]) -> list[Thread] | None:
    """Keep the conversations of two messages or more, as MemPalace does.

    Return None if none is left, unless they are part of a bundle, which may have others.
    """
    for conversation in found:
        if len(conversation) == 1:
            lose_message(out, conversation[0], "a conversation that has only one message")
    kept = [conversation for conversation in found if len(conversation) >= 2]
    return kept if kept or (found and document.in_bundle) else None


def blocks(content: Node, out: Assembly, tool_named: Callable[[Any], Any] = lambda _: UNKNOWN_TOOL) -> list[Block]:
    """Read a message's content as blocks of text, calls and results. `tool_named` maps a call's id to its tool."""
    if content.holds(str):
        return [Block("text", Draft(string_parts(content)))]
    if content.holds(dict):
        return [Block("text", Draft(string_parts(content["text"])))]
    found = []
    for item in content:
        kind = item.get("type")
        if item.holds(str):
            found.append(Block("text", Draft(string_parts(item))))
        elif kind == "text":
            if item.get("text"):
                found.append(Block("text", Draft(string_parts(item["text"]))))
        elif kind == "tool_use":
            found += _call_blocks(item, out)
        elif kind == "tool_result":
            found += _result_blocks(item, out, tool_named)
        else:
            out.leave_out(item, f"{kind_of(item)} block")
    return found


def says_something(found: list[Block]) -> bool:
    """Tell whether the blocks hold a tool call or any visible text."""
    return any(block.label == "call" or block.draft.text.strip() for block in found)


def _as_printed(node: Node, out: Assembly, missing: str = "") -> list[Part]:
    """Return any value as Python would print it, or the text `missing` if it is absent."""
    if node.holds(str):
        return string_parts(node)
    if not node.present:
        return [Part(missing, _CALL)]
    out.leave_out(node, _REWRITTEN.text)
    return [Part(str(node.value), _REWRITTEN)]


def _line_range(given: Node) -> str:
    """Return the lines that a call of Read asks for, as in ":10-30", or "" if it names no range."""
    first, count = given.get("offset"), given.get("limit")
    if first is None or count is None:
        return ""
    try:
        return f":{first}-{int(first) + int(count)}"
    except OverflowError:
        raise crash(given["limit" if count in (float("inf"), float("-inf")) else "offset"], "a finite number") from None
    except (TypeError, ValueError):
        return f":{first}+{count}"


def _call_blocks(call: Node, out: Assembly) -> list[Block]:
    """Return a tool call's name, and the part of its input that MemPalace keeps for that tool."""
    tool, given = call.get("name"), call["input"]
    name = Block("call", Draft(_as_printed(call["name"], out, UNKNOWN_TOOL)))
    if tool not in ("Bash", "Read", "Edit", "Write", "Grep", "Glob"):
        return [name, Block("input", Draft(_compact_json(given, out)))]
    if given.present:
        if not isinstance(given.value, dict | list):
            raise crash(given, "an object")
        out.leave_out(given, f"input of {tool} that its one-line summary leaves out")
    if tool == "Bash":
        command = given["command"]
        if isinstance(command.value, dict | list) and len(command.value) <= 200:
            return [name, Block("query", Draft(_as_printed(command, out)))]
        return [name, Block("input", Draft(string_parts(command)))]
    if tool in ("Grep", "Glob"):
        parts = _as_printed(given["pattern"], out)
        if tool == "Grep":
            place = given["path"] if given.get("path") else given["glob"]
            parts += [Part(" in ", _CALL), *(_as_printed(place, out) if place.value else [])]
        return [name, Block("query", Draft(parts))]
    lines = Part(_line_range(given) if tool == "Read" else "", _CALL)
    return [name, Block("path", Draft([*_as_printed(given["file_path"], out, "?"), lines]))]


def _escape_non_ascii(text: str, start: int, end: int) -> list[Part]:
    """Copy text[start:end] with JSON escapes for all that is not ASCII. Return nothing if it is all ASCII."""
    parts = []
    for found in _NOT_ASCII.finditer(text, start, end):
        parts += [Part(text[start : found.start()], None, start), Part(json.dumps(found[0])[1:-1], COMPACTED)]
        start = found.end()
    return parts and [*parts, Part(text[start:end], None, start)]


def _compact_json(given: Node, out: Assembly) -> list[Part]:
    """Write a tool's input as compact ASCII JSON."""
    if not given.present or given.holds(list):
        return [Part("{}", _CALL)]
    wanted = _COMPACT(given.value)
    out.leave_out(given, COMPACTED.text)
    return [Part(wanted, partial(_copied_where_alike, given, wanted))]


def _copied_where_alike(given: Node, wanted: str) -> list[Part]:
    """Give the parts of a value's compact JSON, copying from the source whatever is spelled the same."""
    start, end = given.span
    if given.text[start:end] == wanted:
        return [Part(wanted, None, start)]
    if (parts := _escape_non_ascii(given.text, start, end)) and "".join([part.text for part in parts]) == wanted:
        return parts
    theirs, ours = list(_TOKEN.finditer(given.text, start, end)), _TOKEN.findall(wanted)
    if len(theirs) != len(ours):  # duplicate keys
        return [Part(wanted, COMPACTED)]
    return [part for old, new in zip(theirs, ours, strict=True) for part in _respell(old, new)]


def _respell(old: re.Match[str], new: str) -> Iterator[Part]:
    """Yield the parts of the JSON token `new`, copying from the token `old` the characters that are the same."""
    if old[0] == new:
        yield Part(new, None, old.start())
        return
    before, after = _SPELLING.findall(old[0]), _SPELLING.findall(new)
    if len(before) != len(after) or new[0] != '"':
        yield Part(new, COMPACTED)
        return
    kept_from = at = old.start()
    for was, now in zip(before, after, strict=True):
        if was != now:
            yield from (Part(old.string[kept_from:at], None, kept_from), Part(now, COMPACTED))
            kept_from = at + len(was)
        at += len(was)
    yield Part(old.string[kept_from:at], None, kept_from)


def _result_blocks(result: Node, out: Assembly, tool_named: Callable[[Any], Any]) -> list[Block]:
    """Return a tool's result as one block that is labelled with its tool, or nothing if it is blank."""
    call_id, content = result["tool_use_id"], result["content"]
    if isinstance(call_id.value, dict | list):
        raise crash(call_id, "a string")
    tool = re.sub(r"[^\w.:-]", "?", str(tool_named(call_id.value))[:60], flags=re.ASCII)
    if content.holds(list):
        texts = []
        for item in content:
            if item.holds(str) or item.get("type") == "text":
                texts.append(string_parts(item if item.holds(str) else item["text"]))
            else:
                out.leave_out(item, f"{kind_of(item)} block in a tool's result")
        draft = joined_parts(texts, "\n")
    else:
        draft = Draft(_as_printed(content, out) if content.value else [])
    return [Block(f"result {tool}", draft)] if stripped(draft, "a tool's result").text else []
