"""Tools for the faithful reading of a chat: the turns that its people saw, whatever MemPalace makes of it."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain
from typing import NamedTuple

from inspector.core.accounts.assemble import ESCAPE
from inspector.core.accounts.jsondoc import Node, parse
from inspector.core.accounts.span import Range, trimmed
from inspector.core.chats.chat_format import Document, injected_tags
from inspector.core.chats.turn import PLAIN, Excerpt, Kind, Manner, Occasion, Speaker, Turn

_DEEPEST = 20
_NOT_WORDS = ("type", "id", "call_id", "signature", "image_url", "source", "inlineData")


def records_of(document: Document) -> list[Node]:
    """Return the records of JSON Lines, even if they were gathered into an array or one was saved with indents."""
    root = document.root
    if root.holds(dict) or list(root):
        return list(root) or [root]
    text = document.text
    others = [Node.root(parse(text[slice(*line)]), text, line) for line in document.strays if text[line.start] in '["']
    return sorted([*document.records, *others], key=lambda record: record.span) if others else document.records


def word(node: Node) -> str:
    """Return a short string such as a name, a type or an id, cut to 80 characters; or "" if it is no string."""
    return node.value[:80] if node.holds(str) else ""


def excerpts(node: Node, ranges: Iterable[Range]) -> list[Excerpt]:
    """Return an excerpt for each range of one string, leaving out those that are blank."""
    found = (Excerpt(node.value[start:end], start, end, "", node) for start, end in ranges)
    return [excerpt for excerpt in found if excerpt.text.strip()]


def whole(node: Node) -> list[Excerpt]:
    """Return one excerpt of a whole string, or nothing if it is blank or not a string."""
    is_blank = not node.holds(str) or not node.value or node.value.isspace()
    return [] if is_blank else [Excerpt(node.value, 0, len(node.value), "", node)]


def strings_in(content: Node) -> list[Node]:
    """Return the strings of a message's content, which is a string, a block or a list of either."""
    if content.holds(str):
        return [content]
    parts = list(content) or [content]
    return [node for part in parts for node in (part, part["text"]) if node.holds(str)]


def words_in(*contents: Node) -> list[Excerpt]:
    """Return an excerpt for each string in these contents that is not blank."""
    return [excerpt for content in contents for node in strings_in(content) for excerpt in whole(node)]


def is_text(block: Node) -> bool:
    """Tell whether a block has no type, or one that is known to be text."""
    kind = block.holds(dict) and (word(block["type"]) or word(block["content_type"]))
    return not kind or kind.lower() in _TEXT_BLOCKS


def texts_in(*contents: Node) -> list[Excerpt]:
    """Return the words of these contents, leaving those in a block of another type to be found as unknown."""
    blocks = (block for content in contents if content.value for block in list(content) or [content])
    return words_in(*filter(is_text, blocks))


def _nested_strings(node: Node, key: str = "", depth: int = 0) -> list[tuple[str, Node]]:
    """List every string inside a value, each with the nearest key above it. Ids and image data are left out."""
    value = node.value
    if type(value) is str:
        return [(key, node)]
    found = []
    if type(value) is list and depth < _DEEPEST:
        for item in node:
            found += _nested_strings(item, key, depth + 1)
    elif type(value) is dict and depth < _DEEPEST:
        for own_key, member in value.items():
            if own_key not in _NOT_WORDS and type(member) in (str, list, dict):
                found += _nested_strings(node[own_key], own_key or key, depth + 1)
    return found


def _lines_inside(outer: Node, inner: Node) -> list[Excerpt]:
    """Return an excerpt for each line of `inner`, a string in the JSON that the string `outer` holds.

    The inner string is split at its escaped line feeds, and its other escapes stay as they are.
    """
    start, end = inner.span
    line_feeds = (escape.span() for escape in ESCAPE.finditer(outer.value, start, end) if escape[0] == r"\n")
    edges = [start + 1, *chain.from_iterable(line_feeds), end - 1]
    return excerpts(outer, map(Range, edges[::2], edges[1::2]))


def opened(node: Node) -> Node:
    """Return the JSON object that is written inside a string, or else a node that holds nothing."""
    if node.holds(str) and re.match(r'\{\s*"', node.value):
        return Node.root(parse(node.value), node.value, Range(0, len(node.value)))
    return Node.root(None, "", Range(0, 0))


def answer(outer: Node, inner: Node, label: str = "") -> list[Turn]:
    """Make the user's turn of `inner`, a string in the JSON that `outer` holds, without a `label` at its start."""
    if not inner.holds(str) or not inner.value.strip():
        return []
    start, end = inner.span
    at, lead, parts = start + 1 + (len(label) if inner.value.startswith(label) else 0), "", []
    for escape in ESCAPE.finditer(outer.value, at, end):
        if escape[0][1] == "u":
            continue
        if at < escape.start():
            parts.append(Excerpt(outer.value[at : escape.start()], at, escape.start(), lead, outer))
            lead = ""
        is_itself = escape[0][1] in '"\\/'
        at, lead = (escape.start() + 1, lead) if is_itself else (escape.end(), lead + parse(f'"{escape[0]}"'))
    if at < end - 1:
        parts.append(Excerpt(outer.value[at : end - 1], at, end - 1, lead, outer))
    return [Turn("user", "speech", tuple(parts), manner=_ANSWERING)] if parts else []


def fields(node: Node) -> list[Excerpt]:
    """Return a tool's input or output as `key: value` lines. JSON that is written inside a string is opened too."""
    if (root := opened(node)).holds(dict):
        found = [(key, _lines_inside(node, leaf)) for key, leaf in _nested_strings(root)]
    else:
        found = [(key, whole(leaf)) for key, leaf in _nested_strings(node)]
    is_plain = all(key in ("", "text", "output") for key, _ in found)
    labelled: list[Excerpt] = []
    for key, lines in found:
        labelled += [lines[0]._replace(lead=f"{key[:40]}: "), *lines[1:]] if key and lines and not is_plain else lines
    return labelled


def turn(speaker: Speaker, kind: Kind, parts: Iterable[Excerpt], name: str = "", manner: Manner = PLAIN) -> list[Turn]:
    """Make a list of one turn with each part on its own line, or an empty list. A named call needs no parts."""
    lines = tuple(part._replace(lead="\n" + part.lead) if index else part for index, part in enumerate(parts))
    return [Turn(speaker, kind, lines, name, manner)] if lines or (kind == "call" and name) else []


def injected(parts: Iterable[Excerpt], name: str, *, is_routine: bool = True) -> list[Turn]:
    """Make the turn for text that the chat's program added, and that nobody said."""
    return [one._replace(is_routine=is_routine) for one in turn("system", "injected", parts, name)]


def call(name: str, given: Node) -> list[Turn]:
    """Make the turn for a call of the tool `name` with the input `given`."""
    return turn("assistant", "call", fields(given), name or "tool")


def result(name: str, content: Node) -> list[Turn]:
    """Make the turn for a result of the tool `name`."""
    return turn("tool", "result", fields(content), name or "tool")


def abandoning(turns: list[Turn], is_abandoned: bool) -> list[Turn]:
    """Return the turns, marked as abandoned if `is_abandoned`."""
    return [one._replace(abandoned=True) for one in turns] if is_abandoned else turns


def titled(turns: list[Turn], title: str) -> list[Turn]:
    """Return the turns with the first one marked as opening a conversation of this title."""
    return [turns[0]._replace(opens=title or "(untitled)"), *turns[1:]] if turns else []


def ancestry(parents: Mapping[str, str], leaf: str) -> set[str]:
    """Return the id `leaf` and the ids of all its ancestors."""
    found = set()
    while leaf in parents and leaf not in found:
        found.add(leaf)
        leaf = parents[leaf]
    return found


def left_behind(parents: Mapping[str, str], contenders: Iterable[str], leaf: str = "") -> set[str]:
    """Return the ids of the messages on abandoned branches.

    Among `contenders` that share a parent, the one that leads to `leaf` is kept, or else the last. The others are
    abandoned, with all their descendants.
    """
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


_TAGS_AROUND_SPEECH = ("user_query", "command-args", "user-memory-input")
_TAGS_OF_OTHER_SPEAKERS = ("teammate-message",)
_LINE_START_TAG = re.compile(r"(?m)^[ \t]*<")
_COMMAND = re.compile(r"<command-name>([^<\n]{1,60})</command-name>")
_INJECTED_OPENINGS = {
    "[Request interrupted by user": "interruption",
    "# AGENTS.md instructions for ": "AGENTS.md",
    "Caveat: The messages below were generated by the user while running local commands": "caveat",
}
_AFTER_IDE_CONTEXT = re.compile(
    r"(?s)\s*# (?:Context from my IDE setup|Files mentioned by the user):.*?\n## My request(?: for Codex)?:[ \r]*\n?"
)


@cache
def _opening_tag() -> re.Pattern[str]:
    return re.compile(rf"[ \t]*<({'|'.join(injected_tags())})(?: [^>\n]*)?>")


class _TaggedBlock(NamedTuple):
    """A stretch of a user's message inside a tag that a program injects, such as <system-reminder>."""

    tag: str
    start: int
    inside: Range
    end: int


def _tagged_blocks(text: str, at: int) -> list[_TaggedBlock]:
    """Find each tagged block from offset `at` on that starts a line or directly follows another."""
    found: list[_TaggedBlock] = []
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
        found.append(_TaggedBlock(tag, opening.start(), Range(at, closing), closing + len(f"</{tag}>")))
        at = found[-1].end


def prompt(node: Node, manner: Manner = PLAIN, start: int = 0) -> list[Turn]:
    """Split one string of a user's message, from `start` on, into what they typed and what was injected."""
    text, turns = node.value, []
    if name := next((name for opening, name in _INJECTED_OPENINGS.items() if text.startswith(opening, start)), None):
        return injected(excerpts(node, [Range(start, len(text))]), name)
    if context := _AFTER_IDE_CONTEXT.match(text, start):
        turns, start = injected(excerpts(node, [Range(*context.span())]), "editor's context"), context.end()
    blocks = _tagged_blocks(text, start)
    if not blocks:
        return turns + turn("user", "speech", excerpts(node, [Range(start, len(text))]), manner=manner)
    command = _COMMAND.search(text)
    for tag, first, between_tags, stop in blocks:
        turns += turn("user", "speech", excerpts(node, [trimmed(text, start, first)]), manner=manner)
        inside = excerpts(node, [trimmed(text, *between_tags)])
        if tag in _TAGS_AROUND_SPEECH:
            typed = Manner(Occasion.COMMAND_ARGUMENTS, f"after {command[1]}") if command else manner
            turns += turn("user", "speech", inside, manner=typed)
        elif tag == "command-name":
            turns += [one._replace(manner=Manner(Occasion.COMMAND_NAME)) for one in injected(inside, "command")]
        elif tag != "command-message" or not command:  # it only repeats the name
            turns += injected(inside, tag, is_routine=tag not in _TAGS_OF_OTHER_SPEAKERS)
        start = stop
    return turns + turn("user", "speech", excerpts(node, [trimmed(text, start, len(text))]), manner=manner)


_USERS = ("user", "human")
_ASSISTANTS = ("assistant", "ai", "model", "gemini")
_PROGRAMS = ("system", "developer", "info", "warning", "error")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal", "audio_transcription")
_TOOLS = ("tool", "toolresult", "function")
IN_A_PLAN = Manner(Occasion.ENCLOSED, "in a plan")
_SPOKEN_IN_A_CALL = {
    "ExitPlanMode": ("plan", IN_A_PLAN),
    "exit_plan_mode": ("plan", IN_A_PLAN),
    "artifacts": ("content", Manner(Occasion.ENCLOSED, "in an artifact")),
}
_REFUSAL = re.compile(r"(?s)(?:The user doesn't want to proceed|Permission .{0,80} denied).{0,600}?the user said:\s*")
_ANSWERING = Manner(Occasion.IN_TOOL_RESULT, "answering a question")
_ANSWERED = "has answered your question"
_ANSWER = re.compile(r'(?s)"="(.*?)"(?=, "|\. You can now|\.?\Z)')


def with_answers(tool: str, content: Node) -> list[Turn]:
    """Read a tool's result, and pick out the user's words if it is a list of `"question"="answer"`."""
    texts = strings_in(content)
    if len(texts) != 1 or _ANSWERED not in texts[0].value[:60]:
        return result(tool, content)
    answers = [Range(*found.span(1)) for found in _ANSWER.finditer(texts[0].value) if found[1] != "Unanswered"]
    starts, ends = [0, *(one.end for one in answers)], [*(one.start for one in answers), len(texts[0].value)]
    questions = turn("tool", "result", excerpts(texts[0], map(Range, starts, ends)), tool or "tool")
    return questions + turn("user", "speech", excerpts(texts[0], answers), manner=_ANSWERING)


_PENDING = "\uffff"  # around the id of a call whose tool is not known yet


def awaits_a_tool(turn: Turn) -> bool:
    """Tell whether a turn still lacks its tool's name, because the call is on an earlier page."""
    return _PENDING in turn.name or _PENDING in turn.manner.words


def with_tool_named(turn: Turn, tools: Mapping[str, str]) -> Turn:
    """Fill in the tool's name that a turn awaits. `tools` has the tools of earlier calls, by call id."""

    def named(label: str, unknown: str) -> str:
        if label.count(_PENDING) != 2:
            return label
        before, call_id, otherwise = label.split(_PENDING)
        return before + (tools.get(call_id) or otherwise or unknown)

    return turn._replace(
        name=named(turn.name, "tool"), manner=Manner(turn.manner.occasion, named(turn.manner.words, "a tool"))
    )


class MessageReader:
    """A reader that makes turns of messages. It remembers each call, so that a result can name its tool."""

    def __init__(self, *, is_continued: bool = False) -> None:
        """Set `is_continued` when starting mid-chat, where a result's call may be on an earlier line."""
        self.tools: dict[str, str] = {}
        self._is_continued = is_continued

    def _tool_of(self, call_id: Node, otherwise: str = "") -> str:
        """Return the name of a call's tool, or a placeholder for `with_tool_named` to fill in later."""
        key = word(call_id)
        if key not in self.tools and key and self._is_continued:
            return f"{_PENDING}{key}{_PENDING}{otherwise}"
        return self.tools.get(key) or otherwise

    def message(self, role: str, content: Node, name: str = "") -> list[Turn]:
        """Read the content of one message. `name` is the tool's, if the message is a tool's result."""
        role = role.strip().lower()
        if role in _TOOLS:
            return result(name, content)
        if role not in _USERS + _ASSISTANTS:  # what an unknown speaker says is left to be found as unknown
            return injected(texts_in(content), role) if role in _PROGRAMS else []
        return [one for block in list(content) or [content] for one in self._block(block, role in _USERS)]

    def chat_message(self, message: Node) -> list[Turn]:
        """Read a message object that has a `role` and `content`, and perhaps `tool_calls`."""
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
        if not is_text(block):  # whatever it holds is left to be found as unknown
            return []
        if by_user:
            return [one for node in strings_in(block) for one in prompt(node)]
        return turn("assistant", "speech", words_in(block))

    def call(self, call_id: Node, name: Node, given: Node) -> list[Turn]:
        """Read a tool call and remember its tool. A plan or an artifact inside it counts as speech."""
        tool = self.tools[word(call_id)] = word(name)
        key, manner = _SPOKEN_IN_A_CALL.get(tool, ("", PLAIN))
        return turn("assistant", "speech", whole(given[key]) if key else [], manner=manner) or call(tool, given)

    def result(self, call_id: Node, content: Node) -> list[Turn]:
        return result(self._tool_of(call_id), content)

    def _result(self, tool: str, content: Node) -> list[Turn]:
        """Read a tool's result, and pick out any words of the user: a reason for refusing, or answers."""
        texts = strings_in(content)
        if len(texts) == 1 and (refusal := _REFUSAL.match(texts[0].value)):
            notice = turn("tool", "result", excerpts(texts[0], [Range(*refusal.span())]), tool or "tool")
            return notice + prompt(
                texts[0], Manner(Occasion.IN_TOOL_RESULT, f"refusing {tool or 'a tool'}"), refusal.end()
            )
        return with_answers(tool, content)
