"""Claude Code sessions: JSON Lines of `user` and `assistant` records, among many other kinds."""

from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.content import UNKNOWN_TOOL, blocks
from inspector.core.chats.model import Conversation, Document, Format, Message, Quirks, crash, kind_of, pass_over


def calls_in(record: Node) -> dict[Any, Any]:
    """Each tool's name, by the id of the call."""
    calls = {}
    for item in record["message"]["content"] if record.get("type") == "assistant" else ():
        if item.get("type") == "tool_use" and (call_id := item.get("id")):
            if isinstance(call_id, dict | list):
                raise crash(item["id"], "a string")
            calls[call_id] = item.get("name", UNKNOWN_TOOL)
    return calls


def _queued_prompts(record: Node) -> list[Node]:
    if record.get("type") == "queue-operation":
        prompt = record["content"]
    elif record["attachment"].get("type") == "queued_command":
        prompt = record["attachment"]["prompt"]
    else:
        return []
    texts = [node for node in (prompt, *(item["text"] for item in prompt)) if node.holds(str)]
    return [node for node in texts if node.value.strip() and not node.value.lstrip().startswith("<task-notification")]


def _read(document: Document, out: Assembly) -> list[Conversation] | None:
    messages: Conversation = []
    tools: dict[Any, Any] = {}

    def tool_named(call_id: Any) -> Any:
        if call_id in tools:
            return tools[call_id]
        return document.continuation.tool_named(call_id) if document.continuation else UNKNOWN_TOOL

    for record in document.records:
        kind, content = record.get("type"), record["message"]["content"]
        if kind == "assistant":
            tools |= calls_in(record)
        elif kind not in ("user", "human"):
            detail = f" ({kind_of(record['attachment'])})" if kind == "attachment" else ""
            pass_over(out, record, kind_of(record), content, f"{kind_of(record)} record{detail}")
            for prompt in _queued_prompts(record):
                out.leave_out(prompt, "a prompt typed while the assistant was working")
            continue
        only_results = content.holds(list) and all(item.get("type") == "tool_result" for item in content)
        role = "assistant" if kind == "assistant" else "tool_output" if only_results else "user"
        messages.append(Message(role, blocks(content, out, tool_named)))
        if record.get("toolUseResult"):
            out.leave_out(record["toolUseResult"], "second copy of a tool's result (toolUseResult)")
    return [messages]


def _resembles(record: Any) -> bool:
    if record.get("type") in ("user", "human", "assistant"):
        return isinstance(record.get("message"), dict)
    return record.get("type") in ("file-history-snapshot", "queue-operation") or "leafUuid" in record


FORMAT = Format(
    "claude-code",
    _read,
    _resembles,
    by_line=True,
    quirks=Quirks(strips_chrome=True, joins_assistant_messages=True, counts_turns_last=True),
)
