"""Tools for the faithful reading of a chat: the turns that its people saw, whatever MemPalace makes of it.

The first step can be done for any lines alone. The second sees all the notes, but needs few of the words.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from inspector.core.accounts.assemble import ESCAPE
from inspector.core.accounts.jsondoc import Node, parse
from inspector.core.accounts.span import Range, trimmed
from inspector.core.chats.chat_format import Document, injected_tags
from inspector.core.chats.turn import PLAIN, Excerpt, Kind, Manner, Occasion, Speaker, Turn

_DEEPEST = 20
_NOT_WORDS = ("type", "id", "call_id", "signature", "image_url", "source", "inlineData")


def records_of(document: Document) -> list[Node]:
    """Of JSON Lines, also when they were gathered into an array, or a single one was saved with indentation."""
    root = document.root
    return list(root) or ([root] if root.holds(dict) else document.records)


def word(node: Node) -> str:
    """A name or a type."""
    return node.value[:80] if node.holds(str) else ""


def excerpts(node: Node, ranges: Iterable[Range]) -> list[Excerpt]:
    """Of stretches of one string. Blank ones are left out."""
    found = (Excerpt(node.value[start:end], start, end, "", node) for start, end in ranges)
    return [excerpt for excerpt in found if excerpt.text.strip()]


def whole(node: Node) -> list[Excerpt]:
    is_blank = not node.holds(str) or not node.value or node.value.isspace()
    return [] if is_blank else [Excerpt(node.value, 0, len(node.value), "", node)]


def strings_in(content: Node) -> list[Node]:
    """A string, or the texts of a block or of a list of blocks."""
    parts = list(content) or [content]
    return [node for part in parts for node in (part, part["text"]) if node.holds(str)]


def words_in(*contents: Node) -> list[Excerpt]:
    return [excerpt for content in contents for node in strings_in(content) for excerpt in whole(node)]


def _leaves(node: Node, key: str = "", depth: int = 0) -> list[tuple[str, Node]]:
    """Every string inside a value, with the nearest key above it."""
    value = node.value
    if type(value) is str:
        return [(key, node)]
    found = []
    if type(value) is list and depth < _DEEPEST:
        for item in node:
            found += _leaves(item, key, depth + 1)
    elif type(value) is dict and depth < _DEEPEST:
        for own_key, member in value.items():
            if own_key not in _NOT_WORDS and type(member) in (str, list, dict):
                found += _leaves(node[own_key], own_key or key, depth + 1)
    return found


def _lines_inside(outer: Node, inner: Node) -> list[Excerpt]:
    """Of a string in the JSON that another string holds. Its own escapes stay, but for line feeds."""
    start, end = inner.span
    line_feeds = (escape.span() for escape in ESCAPE.finditer(outer.value, start, end) if escape[0] == r"\n")
    edges = [start + 1, *chain.from_iterable(line_feeds), end - 1]
    return excerpts(outer, map(Range, edges[::2], edges[1::2]))


def fields(node: Node) -> list[Excerpt]:
    """A tool's input or output as `key: value` lines. JSON that is written inside a string is opened too."""
    if node.holds(str) and re.match(r'\{\s*"', node.value) and type(inner := parse(node.value)) is dict:
        root = Node.root(inner, node.value, Range(0, len(node.value)))
        found = [(key, _lines_inside(node, leaf)) for key, leaf in _leaves(root)]
    else:
        found = [(key, whole(leaf)) for key, leaf in _leaves(node)]
    is_plain = all(key in ("", "text", "output") for key, _ in found)
    labelled: list[Excerpt] = []
    for key, lines in found:
        labelled += [lines[0]._replace(lead=f"{key[:40]}: "), *lines[1:]] if key and lines and not is_plain else lines
    return labelled


def turn(speaker: Speaker, kind: Kind, parts: Iterable[Excerpt], name: str = "", manner: Manner = PLAIN) -> list[Turn]:
    """One turn with each part on a line of its own, or none if there is nothing in it. A call needs only its name."""
    lines = tuple(part._replace(lead="\n" + part.lead) if index else part for index, part in enumerate(parts))
    return [Turn(speaker, kind, lines, name, manner)] if lines or (kind == "call" and name) else []


def injected(parts: Iterable[Excerpt], name: str, *, is_routine: bool = True) -> list[Turn]:
    return [one._replace(is_routine=is_routine) for one in turn("system", "injected", parts, name)]


def call(name: str, given: Node) -> list[Turn]:
    return turn("assistant", "call", fields(given), name or "tool")


def result(name: str, content: Node) -> list[Turn]:
    return turn("tool", "result", fields(content), name or "tool")


def abandoning(turns: list[Turn], is_abandoned: bool) -> list[Turn]:
    return [one._replace(abandoned=True) for one in turns] if is_abandoned else turns


def titled(turns: list[Turn], title: str) -> list[Turn]:
    return [turns[0]._replace(opens=title or "(untitled)"), *turns[1:]] if turns else []


def ancestry(parents: Mapping[str, str], leaf: str) -> set[str]:
    """The leaf, and all above it."""
    found = set()
    while leaf in parents and leaf not in found:
        found.add(leaf)
        leaf = parents[leaf]
    return found


def left_behind(parents: Mapping[str, str], contenders: Iterable[str], leaf: str = "") -> set[str]:
    """Of contenders with one parent, the one above `leaf` stands, or else the last. The rest go, with their heirs."""
    standing = ancestry(parents, leaf)
    siblings: dict[str, list[str]] = {}
    for key in dict.fromkeys(contenders):
        if parents.get(key):
            siblings.setdefault(parents[key], []).append(key)
    waiting = []
    for keys in siblings.values():
        winner = next((key for key in keys if key in standing), keys[-1])
        waiting += [key for key in keys if key != winner]
    if not waiting:
        return set()
    children: dict[str, list[str]] = {}
    for key, parent in parents.items():
        children.setdefault(parent, []).append(key)
    gone: set[str] = set()
    while waiting:
        if (key := waiting.pop()) not in gone:
            gone.add(key)
            waiting += children.get(key, ())
    return gone


_TYPED_INSIDE = ("user_query", "command-args", "user-memory-input")
_LINE_START_TAG = re.compile(r"(?m)^[ \t]*<")
_COMMAND = re.compile(r"<command-name>([^<\n]{1,60})</command-name>")
_WHOLLY_ADDED = {
    "[Request interrupted by user": "interruption",
    "# AGENTS.md instructions for ": "AGENTS.md",
    "Caveat: The messages below were generated by the user while running local commands": "caveat",
}
_AFTER_IDE_CONTEXT = re.compile(r"(?s)# Context from my IDE setup:.*?\n## My request for Codex:\n")


@cache
def _opening_tag() -> re.Pattern[str]:
    return re.compile(rf"[ \t]*<({'|'.join(injected_tags())})(?: [^>\n]*)?>")


class _Tagged(NamedTuple):
    tag: str
    start: int
    inside: Range
    end: int


def _tagged(text: str, at: int) -> list[_Tagged]:
    """Each block that opens a line, or that follows another."""
    found: list[_Tagged] = []
    unclosed, opening_tag = set(), _opening_tag()
    while True:
        opening = opening_tag.match(text, at) if found else None
        while not opening and (line := _LINE_START_TAG.search(text, at)):
            opening, at = opening_tag.match(text, line.start()), line.end()
        if not opening:
            return found
        tag, at = opening[1], opening.end()
        if tag in unclosed or (closing := text.find(f"</{tag}>", at)) < 0:
            unclosed.add(tag)
            continue
        found.append(_Tagged(tag, opening.start(), Range(at, closing), closing + len(f"</{tag}>")))
        at = found[-1].end


def prompt(node: Node, manner: Manner = PLAIN, start: int = 0) -> list[Turn]:
    """The turns in one string of a user's message, from `start` on."""
    text, turns = node.value, []
    if name := next((name for opening, name in _WHOLLY_ADDED.items() if text.startswith(opening, start)), None):
        return injected(excerpts(node, [Range(start, len(text))]), name)
    if context := _AFTER_IDE_CONTEXT.match(text, start):
        turns, start = injected(excerpts(node, [Range(*context.span())]), "editor's context"), context.end()
    blocks = _tagged(text, start)
    if not blocks:
        return turns + turn("user", "speech", excerpts(node, [Range(start, len(text))]), manner=manner)
    command = _COMMAND.search(text)
    for tag, first, between_tags, stop in blocks:
        turns += turn("user", "speech", excerpts(node, [trimmed(text, start, first)]), manner=manner)
        inside = excerpts(node, [trimmed(text, *between_tags)])
        if tag in _TYPED_INSIDE:
            typed = Manner(Occasion.COMMAND_ARGUMENTS, f"after {command[1]}") if command else manner
            turns += turn("user", "speech", inside, manner=typed)
        elif tag == "command-name":
            turns += [one._replace(manner=Manner(Occasion.COMMAND_NAME)) for one in injected(inside, "command")]
        elif tag != "command-message" or not command:  # it only repeats the name
            turns += injected(inside, tag)
        start = stop
    return turns + turn("user", "speech", excerpts(node, [trimmed(text, start, len(text))]), manner=manner)


_USERS = ("user", "human")
_ASSISTANTS = ("assistant", "ai", "model", "gemini")
_TOOLS = ("tool", "toolresult", "function")
IN_A_PLAN = Manner(Occasion.ENCLOSED, "in a plan")
_SPOKEN_IN_A_CALL = {
    "ExitPlanMode": ("plan", IN_A_PLAN),
    "exit_plan_mode": ("plan", IN_A_PLAN),
    "artifacts": ("content", Manner(Occasion.ENCLOSED, "in an artifact")),
}
_REFUSAL = re.compile(r"(?s)(?:The user doesn't want to proceed|Permission .{0,80} denied).{0,600}?the user said:\s*")
_ANSWERED = "has answered your question"
_ANSWER = re.compile(r'(?s)"="(.*?)"(?=, "|\. You can now|\.?\Z)')


_PENDING = "\uffff"  # around the id of a call whose tool is not known yet


def awaits_a_tool(turn: Turn) -> bool:
    return _PENDING in turn.name or _PENDING in turn.manner.words


def with_tool_named(turn: Turn, tools: Mapping[str, str]) -> Turn:
    """For a turn of a continued reader, given the calls of the lines before."""

    def named(label: str, unknown: str) -> str:
        if label.count(_PENDING) != 2:
            return label
        before, call_id, otherwise = label.split(_PENDING)
        return before + (tools.get(call_id) or otherwise or unknown)

    return turn._replace(
        name=named(turn.name, "tool"), manner=Manner(turn.manner.occasion, named(turn.manner.words, "a tool"))
    )


class MessageReader:
    """It remembers each call, so that a result can name its tool."""

    def __init__(self, *, is_continued: bool = False) -> None:
        """If it `is_continued`, a call that it has not seen may be on an earlier line: see `with_tool_named`."""
        self.tools: dict[str, str] = {}
        self._is_continued = is_continued

    def _tool_of(self, call_id: Node, otherwise: str = "") -> str:
        key = word(call_id)
        if key not in self.tools and key and self._is_continued:
            return f"{_PENDING}{key}{_PENDING}{otherwise}"
        return self.tools.get(key) or otherwise

    def message(self, role: str, content: Node, name: str = "") -> list[Turn]:
        role = role.strip().lower()
        if role in _TOOLS:
            return result(name, content)
        if role not in _USERS + _ASSISTANTS:
            return injected(words_in(content), role or "unknown")
        return [one for block in list(content) or [content] for one in self._block(block, role in _USERS)]

    def chat_message(self, message: Node) -> list[Turn]:
        """One with a `role` and `content`, and perhaps `tool_calls`."""
        name = word(message["toolName"]) or self._tool_of(message["tool_call_id"])
        turns = self.message(word(message["role"]), message["content"], name)
        for made in (*message["tool_calls"], *message["toolCalls"]):
            turns += self.call(made["id"], made["function"]["name"], made["function"]["arguments"])
        return turns

    def _block(self, block: Node, by_user: bool) -> list[Turn]:
        kind = word(block["type"])
        if kind in ("thinking", "reasoning") or block.get("thought"):
            return turn("assistant", "thinking", words_in(block["thinking"], block["text"]))
        if kind.endswith("tool_use") or kind == "toolCall":
            return self.call(block["id"], block["name"], block["input" if block["input"].present else "arguments"])
        if kind.endswith("tool_result"):
            return self._result(self._tool_of(block["tool_use_id"], word(block["name"])), block["content"])
        if (made := block["functionCall"]).present:
            return self.call(made["id"], made["name"], made["args"])
        if (response := block["functionResponse"]).present:
            return result(word(response["name"]), response["response"])
        if by_user:
            return [one for node in strings_in(block) for one in prompt(node)]
        return turn("assistant", "speech", words_in(block))

    def call(self, call_id: Node, name: Node, given: Node) -> list[Turn]:
        tool = self.tools[word(call_id)] = word(name)
        key, manner = _SPOKEN_IN_A_CALL.get(tool, ("", PLAIN))
        return turn("assistant", "speech", whole(given[key]) if key else [], manner=manner) or call(tool, given)

    def result(self, call_id: Node, content: Node) -> list[Turn]:
        return result(self._tool_of(call_id), content)

    def _result(self, tool: str, content: Node) -> list[Turn]:
        """A user's words can be in one: why they refused the call, or their answers to its questions."""
        texts = strings_in(content)
        if len(texts) == 1 and (refusal := _REFUSAL.match(texts[0].value)):
            notice = turn("tool", "result", excerpts(texts[0], [Range(*refusal.span())]), tool or "tool")
            return notice + prompt(
                texts[0], Manner(Occasion.IN_TOOL_RESULT, f"refusing {tool or 'a tool'}"), refusal.end()
            )
        if len(texts) == 1 and _ANSWERED in texts[0].value[:60]:
            answers = [Range(*answer.span(1)) for answer in _ANSWER.finditer(texts[0].value)]
            starts, ends = [0, *(one.end for one in answers)], [*(one.start for one in answers), len(texts[0].value)]
            between = map(Range, starts, ends)
            questions = turn("tool", "result", excerpts(texts[0], between), tool or "tool")
            return questions + turn(
                "user",
                "speech",
                excerpts(texts[0], answers),
                manner=Manner(Occasion.IN_TOOL_RESULT, "answering a question"),
            )
        return result(tool, content)


class RecordTurns(NamedTuple):
    """What one record says."""

    at: int  # the record's offset in the text
    turns: list[Turn]
    facts: Any = None  # whatever else its format needs in the second step


def in_order(notes: list[RecordTurns]) -> list[Turn]:
    return [turn for note in notes for turn in note.turns]


@dataclass(frozen=True)
class LineReader:
    """`resolve` may drop, reorder or relabel turns. Of their words it may use only `Turn.gist`."""

    notes: Callable[[str, MessageReader], Iterable[RecordTurns]]
    resolve: Callable[[list[RecordTurns]], list[Turn]] = in_order

    def __call__(self, text: str) -> list[Turn]:
        return self.resolve(list(self.notes(text, MessageReader())))
