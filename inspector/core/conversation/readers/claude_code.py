"""Claude Code: a tree of records, with prompts that were queued, and with its subagents' own records."""

from itertools import pairwise

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.model import Document
from inspector.core.conversation.branches import left_behind
from inspector.core.conversation.excerpting import abandoning, injected, records_of, strings_in, word, words_in
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.prompts import prompt
from inspector.core.conversation.turn import Turn

_NOT_THE_USER = {
    "isMeta": "instructions",
    "isCompactSummary": "summary of earlier turns",
    "isSidechain": "subagent's brief",
}
_MID_TURN = "while the assistant worked"


def _queued(record: Node) -> list[Turn]:
    content = (
        record["attachment"]["prompt"] if record["attachment"].get("type") == "queued_command" else record["content"]
    )
    turns = [one for node in strings_in(content) for one in prompt(node, _MID_TURN)]
    return [one for one in turns if one.kind == "speech"]


def _is_caveat(turns: list[Turn]) -> bool:
    return any(one.text.startswith("Caveat:") for one in turns)


def _with_commands_known(turns: list[Turn]) -> list[Turn]:
    """The instructions that follow a slash command, or the use of a skill, are what that stands for."""
    for index, (before, one) in enumerate(pairwise(turns), 1):
        if one.name == "instructions" and (before.name in ("command", "Skill") or before.manner.startswith("after /")):
            turns[index] = one._replace(is_routine=True)
    return turns


def _turns(record: Node, reader: MessageReader, is_subagents_file: bool) -> list[Turn]:
    kind = word(record["type"]).strip().lower()
    if kind in ("queue-operation", "attachment"):
        return _queued(record)
    if kind == "system":
        return injected(words_in(record["content"]), "notice")
    if kind not in ("user", "human", "assistant"):
        return []
    turns = reader.message(kind, record["message"]["content"])
    if kind != "assistant" and (name := next((name for flag, name in _NOT_THE_USER.items() if record.get(flag)), None)):
        is_routine = is_subagents_file or (bool(record.get("isMeta")) and _is_caveat(turns))
        added = Turn("system", "injected", (), name, is_routine=is_routine)
        return [added._replace(excerpts=one.excerpts) if one.kind == "speech" else one for one in turns]
    if record.get("isSidechain") and not is_subagents_file:  # the user saw only the call's result
        return [Turn("tool", "result", one.excerpts, "subagent") if one.kind == "speech" else one for one in turns]
    return turns


def _without_repeats(turns: list[Turn]) -> list[Turn]:
    """A queued prompt is recorded again when it is taken up, and that later record stands."""
    if not any(one.manner == _MID_TURN for one in turns):
        return turns
    later: set[str] = set()
    kept, command = [], ""
    for one in reversed(turns):
        words = " ".join(one.text.split()) if one.speaker in ("user", "system") else ""
        if one.manner != _MID_TURN or (words not in later and words.partition(" ")[0] != command):
            kept.append(one)
        later.add(words)
        command = words if one.name == "command" else command
    return kept[::-1]


def _leaf(records: list[Node], prompts: list[str]) -> str:
    """The end of the thread that stands, unless a prompt was typed after that was noted."""
    for record in reversed(records):
        if record.get("type") == "last-prompt":
            return word(record["leafUuid"])
        if prompts and word(record["uuid"]) == prompts[-1]:
            break
    return ""


def _is_prompt(one: Turn) -> bool:
    """Words inside a tool's result, or typed mid-turn, fork nothing."""
    return one.speaker == "user" and (not one.manner or one.manner.startswith("after /"))


def read(text: str) -> list[Turn]:
    records, reader = records_of(Document(text)), MessageReader()
    is_subagents_file = all(record.get("isSidechain") for record in records if record["message"].present)
    turns_of = [(word(record["uuid"]), _turns(record, reader, is_subagents_file)) for record in records]
    parents = {word(record["uuid"]): word(record["parentUuid"]) for record in records if record.get("uuid")}
    prompts = [key for key, turns in turns_of if any(map(_is_prompt, turns))]
    gone = left_behind(parents, prompts, _leaf(records, prompts))
    found = [one for key, turns in turns_of for one in abandoning(turns, key in gone)]
    return _with_commands_known(_without_repeats(found))
