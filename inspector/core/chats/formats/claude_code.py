"""Claude Code sessions: JSON Lines of `user` and `assistant` records, among many other kinds."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.as_mempalace import UNKNOWN_TOOL, blocks, crash, kind_of, pass_over
from inspector.core.chats.chat_format import ChatFormat, Document, Message, Quirks, Thread, register
from inspector.core.chats.faithful import (
    MessageReader,
    abandoning,
    injected,
    left_behind,
    prompt,
    records_of,
    strings_in,
    word,
    words_in,
)
from inspector.core.chats.readers import LineReader, RecordTurns
from inspector.core.chats.turn import Manner, Occasion, Turn
from inspector.core.chats.unknown_prose import ANYWHERE, Bookkeeping

_TAGS = (
    "system-reminder",
    "command-message",
    "command-name",
    "command-args",
    "command-contents",
    "local-command-stdout",
    "local-command-stderr",
    "local-command-caveat",
    "bash-input",
    "bash-stdout",
    "bash-stderr",
    "task-notification",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "session-start-hook",
    "hook_output",
    "user-memory-input",
    "tool_use_error",
    "persisted-output",
    "teammate-message",
)
_BOOKKEEPING: Bookkeeping = {
    ANYWHERE: ("cwd", "gitBranch", "filename", "displayPath", "planFilePath", "hookName"),
    # Records
    "user": ("toolUseResult", "todos", "thinkingMetadata", "classifierMetaLines", "mcpMeta"),
    "assistant": ("error", "errorDetails"),
    "system": ("error", "apiRefusalExplanation", "hookAdditionalContext", "hookErrors", "hookInfos", "stopReason"),
    "summary": ("summary",),
    "ai-title": ("aiTitle",),
    "custom-title": ("customTitle",),
    "agent-name": ("agentName",),
    "frame-link": ("title",),
    "last-prompt": ("lastPrompt",),  # a second copy
    "queue-operation": ("content",),  # it is read, less the notices that the program queues
    "progress": ("data",),  # of a hook, a shell or a subagent, whose result follows
    "result": ("result",),  # of a subagent
    "file-history-snapshot": ("snapshot",),
    "file-history-delta": ("backup", "trackingPath"),
    "worktree-state": ("worktreeSession",),
    # Attachments, which are what the program tells the model
    "queued_command": ("prompt",),
    "agent_listing_delta": ("addedLines",),
    "deferred_tools_delta": ("addedLines",),
    "mcp_instructions_delta": ("addedBlocks",),
    "diagnostics": ("files",),
    "edited_text_file": ("snippet",),
    "invoked_skills": ("skills",),
    "plan_file_reference": ("planContent",),
    "read_truncation_notice": ("banner",),
    "structured_output": ("data",),
    "task_status": ("description", "deltaSummary"),
    "hook_blocking_error": ("blockingError",),
    "hook_deferred_tool": ("toolInput",),
    **dict.fromkeys(("hook_success", "hook_non_blocking_error"), ("command", "content", "stdout", "stderr")),
    **dict.fromkeys(("batching_reminder_sent", "silent_turn_reminder", "total_tokens_reminder"), ("text",)),
    **dict.fromkeys(
        (
            *("file", "directory", "nested_memory", "selected_lines_in_ide", "skill_listing"),
            *("hook_additional_context", "hook_system_message", "task_reminder", "todo_reminder"),
        ),
        ("content",),
    ),
}


def calls_in(record: Node) -> dict[Any, Any]:
    """Return the name of each tool that a record calls, by the id of the call."""
    calls = {}
    for item in record["message"]["content"] if record.get("type") == "assistant" else ():
        if item.get("type") == "tool_use" and (call_id := item.get("id")):
            if isinstance(call_id, dict | list):
                raise crash(item["id"], "a string")
            calls[call_id] = item.get("name", UNKNOWN_TOOL)
    return calls


def _queued_prompts(record: Node) -> list[Node]:
    """Return the strings of a record that the user typed while the assistant was working."""
    if record.get("type") == "queue-operation":
        prompt = record["content"]
    elif record["attachment"].get("type") == "queued_command":
        prompt = record["attachment"]["prompt"]
    else:
        return []
    texts = [node for node in (prompt, *(item["text"] for item in prompt)) if node.holds(str)]
    return [node for node in texts if node.value.strip() and not node.value.lstrip().startswith("<task-notification")]


def _read_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    messages: Thread = []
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
            for queued in _queued_prompts(record):
                out.leave_out(queued, "a prompt typed while the assistant was working")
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


_NOT_THE_USER = {
    "isMeta": Turn("system", "injected", (), "instructions", Manner(Occasion.INSTRUCTIONS)),
    "isCompactSummary": Turn("system", "injected", (), "summary of earlier turns", Manner(Occasion.SUMMARY)),
    "isSidechain": Turn("system", "injected", (), "subagent's brief", Manner(Occasion.BRIEF)),
}
_MID_TURN = Manner(Occasion.MID_TURN, "while the assistant worked")
_SKILL_TOOL = "Skill"


def _queued_turns(record: Node) -> list[Turn]:
    content = (
        record["attachment"]["prompt"] if record["attachment"].get("type") == "queued_command" else record["content"]
    )
    turns = [one for node in strings_in(content) for one in prompt(node, _MID_TURN)]
    return [one for one in turns if one.kind == "speech"]


def _is_caveat(turns: list[Turn]) -> bool:
    return any(one.text.startswith("Caveat:") for one in turns)


def _mark_routine_instructions(turns: list[Turn]) -> list[Turn]:
    """Mark as routine the instructions that a slash command or a skill expands to."""
    for index, (before, one) in enumerate(pairwise(turns), 1):
        is_command = before.manner.occasion in (Occasion.COMMAND_NAME, Occasion.COMMAND_ARGUMENTS)
        if one.manner.occasion is Occasion.INSTRUCTIONS and (is_command or before.name == _SKILL_TOOL):
            turns[index] = one._replace(is_routine=True)
    return turns


class _RecordFacts(NamedTuple):
    """A record's place in the session's tree, which `_resolve` needs to find rewound branches."""

    key: str
    parent: str
    leaf: str | None  # the end of the visible thread, if the record notes it
    has_message: bool
    is_sidechain: bool


def _turns(record: Node, reader: MessageReader) -> list[Turn]:
    kind = word(record["type"]).strip().lower()
    if kind in ("queue-operation", "attachment"):
        return _queued_turns(record)
    if kind == "system":
        return injected(words_in(record["content"]), "notice")
    if kind not in ("user", "human", "assistant"):
        return []
    turns = reader.message(kind, record["message"]["content"])
    if kind != "assistant" and (added := next((one for flag, one in _NOT_THE_USER.items() if record.get(flag)), None)):
        added = added._replace(is_routine=bool(record.get("isMeta")) and _is_caveat(turns))
        return [added._replace(excerpts=one.excerpts) if one.kind == "speech" else one for one in turns]
    return turns


def _record_turns(text: str, reader: MessageReader) -> Iterator[RecordTurns]:
    for record in records_of(Document(text)):
        leaf = word(record["leafUuid"]) if record.get("type") == "last-prompt" else None
        is_sidechain = bool(record.get("isSidechain"))
        facts = _RecordFacts(
            word(record["uuid"]), word(record["parentUuid"]), leaf, record["message"].present, is_sidechain
        )
        yield RecordTurns(record, _turns(record, reader), facts)


def _relabel_subagent_turn(one: Turn, is_subagents_file: bool) -> Turn:
    """Relabel a subagent's turn. Its brief is routine in its own file; elsewhere its speech is a result."""
    if is_subagents_file:
        is_flagged = one.manner.occasion in (Occasion.INSTRUCTIONS, Occasion.SUMMARY, Occasion.BRIEF)
        return one._replace(is_routine=True) if is_flagged else one
    is_answer = one.kind == "speech" and one.manner != _MID_TURN
    return Turn("tool", "result", one.excerpts, "subagent") if is_answer else one  # the user saw only the call's result


def _without_repeats(turns: list[Turn]) -> list[Turn]:
    """Drop each queued prompt that is recorded again later, when the assistant takes it up."""
    if not any(one.manner == _MID_TURN for one in turns):
        return turns
    later: set[str] = set()
    kept, command = [], ""
    for one in reversed(turns):
        words = one.gist if one.speaker in ("user", "system") else ""
        if one.manner != _MID_TURN or (words not in later and words.partition(" ")[0] != command):
            kept.append(one)
        later.add(words)
        command = words if one.manner.occasion is Occasion.COMMAND_NAME else command
    return kept[::-1]


def _visible_leaf(notes: list[RecordTurns], prompts: list[str]) -> str:
    """Return the id noted as the end of the visible thread, or "" if there is none since the last prompt."""
    for note in reversed(notes):
        if note.facts.leaf is not None:
            return str(note.facts.leaf)
        if prompts and note.facts.key == prompts[-1]:
            break
    return ""


def _is_prompt(one: Turn) -> bool:
    """Tell whether a turn is a prompt that can start a branch. Words typed mid-turn or in a result cannot."""
    return one.speaker == "user" and one.manner.occasion in (Occasion.PLAIN, Occasion.COMMAND_ARGUMENTS)


def _resolve(notes: list[RecordTurns]) -> list[Turn]:
    """Join the records' turns, marking rewound branches and dropping repeats of queued prompts."""
    is_subagents_file = all(facts.is_sidechain for _, _, facts in notes if facts.has_message)
    turns_of = [
        (facts.key, [_relabel_subagent_turn(one, is_subagents_file) for one in turns] if facts.is_sidechain else turns)
        for _, turns, facts in notes
    ]
    parents = {facts.key: facts.parent for _, _, facts in notes if facts.key}
    prompts = [key for key, turns in turns_of if any(map(_is_prompt, turns))]
    gone = left_behind(parents, prompts, _visible_leaf(notes, prompts))
    found = [one for key, turns in turns_of for one in abandoning(turns, key in gone)]
    return _mark_routine_instructions(_without_repeats(found))


register(
    ChatFormat(
        "claude-code",
        LineReader(_record_turns, _resolve, _BOOKKEEPING),
        _read_as_mempalace,
        rank=1,
        resembles=_resembles,
        by_line=True,
        injected_tags=_TAGS,
        quirks=Quirks(strips_chrome=True, joins_assistant_messages=True, counts_turns_last=True),
    )
)
