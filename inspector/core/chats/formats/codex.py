"""Codex rollouts. Of their three generations, MemPalace reads the middle one."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.edits import Draft
from inspector.core.accounts.jsondoc import Node, parse
from inspector.core.chats.as_mempalace import kind_of, string_parts, text_message
from inspector.core.chats.chat_format import ChatFormat, Document, Thread, register, speech_test
from inspector.core.chats.faithful import (
    IN_A_PLAN,
    MessageReader,
    abandoning,
    answer,
    opened,
    records_of,
    texts_in,
    turn,
    whole,
    word,
)
from inspector.core.chats.readers import LineReader, RecordTurns
from inspector.core.chats.turn import Occasion, Turn
from inspector.core.chats.unknown_prose import ANYWHERE, TOP, Bookkeeping
from inspector.core.system.errors import NotIngested

_ROLES = {"user_message": "user", "agent_message": "assistant"}


_TAGS = (
    "environment_context",
    "user_instructions",
    "turn_aborted",
    "user_shell_command",
    "subagent_notification",
    "skill",
    "hook_prompt",
)
_COMMAND = ("command", "parsed_cmd", "stdout", "stderr", "aggregated_output", "formatted_output", "interaction_input")
_PATCH = ("changes", "stdout", "stderr")
_SEARCH = ("query", "action", "results")
_TOOL = ("invocation", "arguments", "result", "content_items", "error")
_SUBAGENT = ("prompt", "status", "statuses", "agent_statuses", "agents_states")
_INSTRUCTIONS = ("instructions", "base_instructions", "user_instructions", "developer_instructions")
_BOOKKEEPING: Bookkeeping = {
    ANYWHERE: ("cwd", "encrypted_content", "memory_citation"),
    TOP: ("instructions",),
    # Settings
    "payload": (*_INSTRUCTIONS, "dynamic_tools", "final_output_json_schema"),
    "settings": _INSTRUCTIONS,
    "thread_settings": _INSTRUCTIONS,
    "world_state": ("payload",),
    "compacted": ("payload",),  # a summary, and second copies of the prompts
    "thread_name_updated": ("thread_name",),
    "ghost_snapshot": ("ghost_commit",),
    # Notices
    **dict.fromkeys(("error", "stream_error", "warning", "undo_completed"), ("message",)),
    "task_complete": ("error",),
    "guardian_assessment": ("action", "rationale"),
    "HookPrompt": ("fragments",),
    **dict.fromkeys(("user_message", "text"), ("text_elements", "local_images")),
    **dict.fromkeys(("entered_review_mode", "EnteredReviewMode"), ("user_facing_hint",)),
    **dict.fromkeys(("exited_review_mode", "ExitedReviewMode"), ("review_output",)),  # a message repeats it
    "commit": ("title",),
    # What tools did
    **dict.fromkeys(("function_call", "tool_search_call"), ("arguments",)),
    "tool_search_output": ("tools",),
    **dict.fromkeys(("exec_command_end", "CommandExecution"), _COMMAND),
    **dict.fromkeys(("patch_apply_end", "FileChange"), _PATCH),
    **dict.fromkeys(("web_search_end", "WebSearch", "Extension"), _SEARCH),
    **dict.fromkeys(("mcp_tool_call_end", "McpToolCall", "DynamicToolCall"), _TOOL),
    **dict.fromkeys(("dynamic_tool_call_request", "dynamic_tool_call_response"), _TOOL),
    **dict.fromkeys(("image_generation_call", "image_generation_end", "ImageGeneration"), ("revised_prompt",)),
    **dict.fromkeys(("collab_agent_spawn_end", "collab_agent_interaction_end", "CollabAgentToolCall"), _SUBAGENT),
    **dict.fromkeys(("collab_waiting_end", "collab_close_end", "collab_resume_end"), _SUBAGENT),
}


def _completed_speech(payload: Node) -> list[Node]:
    """Return the strings of a message in the newest form, `item_completed`, which MemPalace cannot read."""
    item = payload["item"]
    if payload.get("type") != "item_completed" or item.get("type") not in ("UserMessage", "AgentMessage"):
        return []
    texts = (block["text"] for block in item["content"])
    return [text for text in texts if text.holds(str) and text.value.strip()]


def _has_header(text: str) -> bool:
    """Look for a `session_meta` record as MemPalace's last check does, splitting lines at more than LF."""
    for line in text.splitlines():
        if line.lstrip(" \t").startswith("{") and ("session_meta" in line or "\\u00" in line):
            value = parse(line)
            if isinstance(value, dict) and value.get("type") == "session_meta":
                return True
    return False


def _read_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    messages: Thread = []
    completed: list[Node] = []
    for record in document.records:
        payload = record["payload"]
        role, text = _ROLES.get(kind_of(payload)), payload["message"]
        if record.get("type") == "event_msg" and role and text.holds(str) and text.value.strip():
            messages.append(text_message(role, Draft(string_parts(text))))
        else:
            out.leave_out(
                record,
                f"{kind_of(record)} record" + (f" ({kind_of(payload)})" if payload.get("type") else ""),
            )
            completed += _completed_speech(payload)
            if payload.get("type") == "message":
                out.leave_out(
                    payload["content"], "a message in Codex's log for the model (response_item), which MemPalace skips"
                )
    has_header = any(record.get("type") == "session_meta" for record in document.records)
    if document.continuation or (has_header and len(messages) >= 2):
        for text in completed:
            out.leave_out(text, "a message in Codex's newer format (item_completed), which MemPalace skips")
        return [messages]
    if not _has_header(document.text):
        return None
    if completed:
        raise NotIngested(
            "MemPalace would refuse this Codex rollout: it cannot read item_completed messages, which Codex "
            "writes from about 0.147; save the chat as text to mine it",
            completed[0].span[0],
        )
    raise NotIngested(
        "MemPalace would refuse this Codex rollout: it has fewer than two messages; mine it once it has an answer"
    )


def _resembles(record: Any) -> bool:
    if record.get("type") == "message":
        return "role" in record and any(f"'{way}_text'" in str(record.get("content")) for way in ("input", "output"))
    return record.get("type") in ("session_meta", "event_msg", "response_item")


_EVENT, _COMPLETED, _RESPONSE = range(3)  # the copy that MemPalace reads comes first
_SPEAKERS = {"user_message": "user", "agent_message": "assistant", "UserMessage": "user", "AgentMessage": "assistant"}


def _thoughts(*contents: Node) -> list[Turn]:
    return [one for part in texts_in(*contents) for one in turn("assistant", "thinking", [part])]


def _answers(output: Node) -> list[Turn]:
    """Read the answers to `request_user_input`. Their shape tells them, since the call may be on another page."""
    questions = opened(output)["answers"]
    if not questions.holds(dict):
        return []
    given = (one for key in questions.value for one in questions[key]["answers"])
    return [said for one in given for said in answer(output, one, "user_note: ")]


def _is_prompt(one: Turn) -> bool:
    return one.speaker == "user" and one.manner.occasion is not Occasion.IN_TOOL_RESULT


def _item_turns(item: Node, reader: MessageReader) -> list[Turn]:
    kind = word(item["type"])
    if kind == "message":
        return reader.message(word(item["role"]), item["content"])
    if kind in _SPEAKERS:
        return reader.message(_SPEAKERS[kind], item["message" if item["message"].present else "content"])
    if kind in ("reasoning", "agent_reasoning", "agent_reasoning_raw_content", "Reasoning"):
        return _thoughts(item["text"], item["summary"], item["summary_text"], item["content"], item["raw_content"])
    if kind == "Plan":
        return turn("assistant", "speech", whole(item["text"]), manner=IN_A_PLAN)
    if kind.endswith("_call"):
        given = next((item[key] for key in ("arguments", "input") if item[key].present), item["action"])
        return reader.call(item["call_id"], item["name" if item["name"].present else "type"], given)
    if kind.endswith("_call_output"):
        return _answers(item["output"]) or reader.result(item["call_id"], item["output"])
    return []


def _form_and_item(record: Node) -> tuple[int, Node]:
    """Return which of Codex's three forms a record has, and the item inside it."""
    payload = record["payload"]
    if record.get("type") != "event_msg":
        return _RESPONSE, payload if payload.present else record
    return (_COMPLETED, payload["item"]) if payload.get("type") == "item_completed" else (_EVENT, payload)


def _roll_back(turns: list[Turn], count: object) -> None:
    """Mark the last `count` prompts, and all that follows them, as abandoned."""
    prompts = [index for index, one in enumerate(turns) if one.is_spoken and _is_prompt(one)]
    if type(count) is int and count > 0 and prompts:
        first = prompts[max(len(prompts) - count, 0)]
        turns[first:] = abandoning(turns[first:], True)


def _record_turns(text: str, reader: MessageReader) -> Iterator[RecordTurns]:
    for record in records_of(Document(text)):
        copy, item = _form_and_item(record)
        rolled_back = item.get("num_turns") if item.get("type") == "thread_rolled_back" else None
        yield RecordTurns(record, _item_turns(item, reader), (copy, rolled_back))


def _resolve(notes: list[RecordTurns]) -> list[Turn]:
    """Join the records' turns, keeping one copy of each message that Codex wrote in several forms."""
    prompts = [(copy, one.gist) for _, found, (copy, _) in notes for one in found if _is_prompt(one)]
    typed = {words for copy, words in prompts if copy != _RESPONSE}
    turns: list[Turn] = []
    seen: Counter[object] = Counter()
    placed: dict[object, tuple[int, int]] = {}  # each message's index in `turns`, and the copy that stands there
    for _, found, (copy, rolled_back) in notes:
        if rolled_back:
            _roll_back(turns, rolled_back)
        for one in found:
            if _is_prompt(one) and typed and one.gist not in typed:  # whatever is typed has an event
                one = Turn("system", "injected", one.excerpts, "context", is_routine=True)
            # The nth time that each kind of record has these words, it is the same message.
            words = one.speaker, one.kind, one.name, one.gist
            seen[copy, words] += 1
            index, standing = placed.setdefault((words, seen[copy, words]), (len(turns), copy))
            if index == len(turns):
                turns.append(one)
            elif copy < standing:
                turns[index] = one._replace(abandoned=turns[index].abandoned)
                placed[words, seen[copy, words]] = index, copy
    return turns


register(
    ChatFormat(
        "codex",
        LineReader(_record_turns, _resolve, _BOOKKEEPING),
        _read_as_mempalace,
        rank=2,
        resembles=_resembles,
        by_line=True,
        injected_tags=_TAGS,
        unread_because=lambda _: "it has no session_meta record on a line of its own, like the oldest Codex rollouts",
        may_be_speech=speech_test(re.compile(rb'"(?:user|assistant|user_message|agent_message)"')),
    )
)
