"""A message's `content`: a string, or blocks of text, tool calls and tool results."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from inspector.core.accounts.assemble import ESCAPE, Assembly
from inspector.core.accounts.draft import Draft, Part
from inspector.core.accounts.jsondoc import STRING, Node
from inspector.core.accounts.span import Nature, Reason
from inspector.core.chats.model import Block, crash, joined, kind_of, string, stripped

_CALL = Reason("part of a tool call's summary")
_REWRITTEN = Reason("value that MemPalace writes out afresh")
COMPACTED = Reason("JSON that MemPalace writes out afresh", Nature.JSON)
_TOKEN = re.compile(rf'{STRING}|[\[\]{{}},:]|[^\s"\[\]{{}},:]+')
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_SPELLING = re.compile(rf"{ESCAPE.pattern}|.", re.DOTALL)


UNKNOWN_TOOL = "Unknown"


def blocks(content: Node, out: Assembly, tool_named: Callable[[Any], Any] = lambda _: UNKNOWN_TOOL) -> list[Block]:
    """`tool_named` is given the id of a call."""
    if content.holds(str):
        return [Block("text", Draft(string(content)))]
    if content.holds(dict):
        return [Block("text", Draft(string(content["text"])))]
    found = []
    for item in content:
        kind = item.get("type")
        if item.holds(str):
            found.append(Block("text", Draft(string(item))))
        elif kind == "text":
            if item.get("text"):
                found.append(Block("text", Draft(string(item["text"]))))
        elif kind == "tool_use":
            found += _call(item, out)
        elif kind == "tool_result":
            found += _result(item, out, tool_named)
        else:
            out.leave_out(item, f"{kind_of(item)} block")
    return found


def says_something(found: list[Block]) -> bool:
    return any(block.label == "call" or block.draft.text.strip() for block in found)


def _shown(node: Node, out: Assembly, missing: str = "") -> list[Part]:
    """Any value, as Python would print it."""
    if node.holds(str):
        return string(node)
    if not node.present:
        return [Part(missing, _CALL)]
    out.leave_out(node, _REWRITTEN.text)
    return [Part(str(node.value), _REWRITTEN)]


def _line_range(given: Node) -> str:
    first, count = given.get("offset"), given.get("limit")
    if first is None or count is None:
        return ""
    try:
        return f":{first}-{int(first) + int(count)}"
    except OverflowError:
        raise crash(given["limit" if count in (float("inf"), float("-inf")) else "offset"], "a finite number") from None
    except (TypeError, ValueError):
        return f":{first}+{count}"


def _call(call: Node, out: Assembly) -> list[Block]:
    tool, given = call.get("name"), call["input"]
    name = Block("call", Draft(_shown(call["name"], out, UNKNOWN_TOOL)))
    if tool not in ("Bash", "Read", "Edit", "Write", "Grep", "Glob"):
        return [name, Block("input", Draft(_compact(given, out)))]
    if given.present:
        if not isinstance(given.value, dict | list):
            raise crash(given, "an object")
        out.leave_out(given, f"input of {tool} that its one-line summary leaves out")
    if tool == "Bash":
        command = given["command"]
        if isinstance(command.value, dict | list) and len(command.value) <= 200:
            return [name, Block("query", Draft(_shown(command, out)))]
        return [name, Block("input", Draft(string(command)))]
    if tool in ("Grep", "Glob"):
        parts = _shown(given["pattern"], out)
        if tool == "Grep":
            place = given["path"] if given.get("path") else given["glob"]
            parts += [Part(" in ", _CALL), *(_shown(place, out) if place.value else [])]
        return [name, Block("query", Draft(parts))]
    lines = Part(_line_range(given) if tool == "Read" else "", _CALL)
    return [name, Block("path", Draft([*_shown(given["file_path"], out, "?"), lines]))]


def _with_escapes(text: str, start: int, end: int) -> list[Part]:
    """Usually the source is compact already, and only what is not ASCII is spelled otherwise."""
    parts = []
    for found in _NOT_ASCII.finditer(text, start, end):
        parts += [Part(text[start : found.start()], None, start), Part(json.dumps(found[0])[1:-1], COMPACTED)]
        start = found.end()
    return parts and [*parts, Part(text[start:end], None, start)]


def _compact(given: Node, out: Assembly) -> list[Part]:
    """A tool's input as compact ASCII JSON, keeping from the source whatever is spelled the same."""
    if not given.present or given.holds(list):
        return [Part("{}", _CALL)]
    wanted = json.dumps(given.value, separators=(",", ":"))
    start, end = given.span
    if given.text[start:end] == wanted:
        return [Part(wanted, None, start)]
    out.leave_out(given, COMPACTED.text)
    if (parts := _with_escapes(given.text, start, end)) and "".join([part.text for part in parts]) == wanted:
        return parts
    theirs, ours = list(_TOKEN.finditer(given.text, start, end)), _TOKEN.findall(wanted)
    if len(theirs) != len(ours):  # duplicate keys
        return [Part(wanted, COMPACTED)]
    return [part for old, new in zip(theirs, ours, strict=True) for part in _respell(old, new)]


def _respell(old: re.Match[str], new: str) -> Iterator[Part]:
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


def _result(result: Node, out: Assembly, tool_named: Callable[[Any], Any]) -> list[Block]:
    call_id, content = result["tool_use_id"], result["content"]
    if isinstance(call_id.value, dict | list):
        raise crash(call_id, "a string")
    tool = re.sub(r"[^\w.:-]", "?", str(tool_named(call_id.value))[:60], flags=re.ASCII)
    if content.holds(list):
        texts = []
        for item in content:
            if item.holds(str) or item.get("type") == "text":
                texts.append(string(item if item.holds(str) else item["text"]))
            else:
                out.leave_out(item, f"{kind_of(item)} block in a tool's result")
        draft = joined(texts, "\n")
    else:
        draft = Draft(_shown(content, out) if content.value else [])
    return [Block(f"result {tool}", draft)] if stripped(draft, "a tool's result").text else []
