"""The blocks of a message's content, in the spellings that most formats share."""

import re
from collections.abc import Mapping

from inspector.core.accounts.jsondoc import Node
from inspector.core.conversation.excerpting import (
    call,
    excerpts,
    injected,
    result,
    strings_in,
    turn,
    whole,
    word,
    words_in,
)
from inspector.core.conversation.prompts import prompt
from inspector.core.conversation.turn import Turn

_USERS = ("user", "human")
_ASSISTANTS = ("assistant", "ai", "model", "gemini")
_TOOLS = ("tool", "toolresult", "function")
_SPOKEN_IN_A_CALL = {
    "ExitPlanMode": ("plan", "in a plan"),
    "exit_plan_mode": ("plan", "in a plan"),
    "artifacts": ("content", "in an artifact"),
}
_REFUSAL = re.compile(r"(?s)(?:The user doesn't want to proceed|Permission .{0,80} denied).{0,600}?the user said:\s*")
_ANSWERED = "has answered your question"
_ANSWER = re.compile(r'(?s)"="(.*?)"(?=, "|\. You can now|\.?\Z)')


_PENDING = "\uffff"  # around the id of a call whose tool is not known yet


def awaits_a_tool(turn: Turn) -> bool:
    return _PENDING in turn.name or _PENDING in turn.manner


def with_tool_named(turn: Turn, tools: Mapping[str, str]) -> Turn:
    """For a turn of a continued reader, given the calls of the lines before."""

    def named(label: str, unknown: str) -> str:
        if label.count(_PENDING) != 2:
            return label
        before, call_id, otherwise = label.split(_PENDING)
        return before + (tools.get(call_id) or otherwise or unknown)

    return turn._replace(name=named(turn.name, "tool"), manner=named(turn.manner, "a tool"))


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
        key, manner = _SPOKEN_IN_A_CALL.get(tool, ("", ""))
        return turn("assistant", "speech", whole(given[key]) if key else [], manner=manner) or call(tool, given)

    def result(self, call_id: Node, content: Node) -> list[Turn]:
        return result(self._tool_of(call_id), content)

    def _result(self, tool: str, content: Node) -> list[Turn]:
        """A user's words can be in one: why they refused the call, or their answers to its questions."""
        texts = strings_in(content)
        if len(texts) == 1 and (refusal := _REFUSAL.match(texts[0].value)):
            notice = turn("tool", "result", excerpts(texts[0], [refusal.span()]), tool or "tool")
            return notice + prompt(texts[0], f"refusing {tool or 'a tool'}", refusal.end())
        if len(texts) == 1 and _ANSWERED in texts[0].value[:60]:
            answers = [answer.span(1) for answer in _ANSWER.finditer(texts[0].value)]
            between = zip(
                [0, *(end for _, end in answers)], [*(start for start, _ in answers), len(texts[0].value)], strict=True
            )
            questions = turn("tool", "result", excerpts(texts[0], between), tool or "tool")
            return questions + turn("user", "speech", excerpts(texts[0], answers), manner="answering a question")
        return result(tool, content)
