"""Claude Code: a tree of records, with prompts that were queued, and with its subagents' own records."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.model import Document
from inspector.core.conversation.branches import left_behind
from inspector.core.conversation.excerpting import abandoning, injected, records_of, strings_in, word, words_in
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.notes import LineReader, Note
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


class _Facts(NamedTuple):
    key: str
    parent: str
    leaf: str | None  # of the thread that stands, if the record notes that
    has_message: bool
    is_sidechain: bool


def _turns(record: Node, reader: MessageReader) -> list[Turn]:
    kind = word(record["type"]).strip().lower()
    if kind in ("queue-operation", "attachment"):
        return _queued(record)
    if kind == "system":
        return injected(words_in(record["content"]), "notice")
    if kind not in ("user", "human", "assistant"):
        return []
    turns = reader.message(kind, record["message"]["content"])
    if kind != "assistant" and (name := next((name for flag, name in _NOT_THE_USER.items() if record.get(flag)), None)):
        added = Turn("system", "injected", (), name, is_routine=bool(record.get("isMeta")) and _is_caveat(turns))
        return [added._replace(excerpts=one.excerpts) if one.kind == "speech" else one for one in turns]
    return turns


def _notes(text: str, reader: MessageReader) -> Iterator[Note]:
    for record in records_of(Document(text)):
        leaf = word(record["leafUuid"]) if record.get("type") == "last-prompt" else None
        is_sidechain = bool(record.get("isSidechain"))
        facts = _Facts(word(record["uuid"]), word(record["parentUuid"]), leaf, record["message"].present, is_sidechain)
        yield Note(record.span[0], _turns(record, reader), facts)


def _of_a_subagent(one: Turn, is_subagents_file: bool) -> Turn:
    if is_subagents_file:
        return one._replace(is_routine=True) if one.name in _NOT_THE_USER.values() and one.kind == "injected" else one
    is_answer = one.kind == "speech" and one.manner != _MID_TURN
    return Turn("tool", "result", one.excerpts, "subagent") if is_answer else one  # the user saw only the call's result


def _without_repeats(turns: list[Turn]) -> list[Turn]:
    """A queued prompt is recorded again when it is taken up, and that later record stands."""
    if not any(one.manner == _MID_TURN for one in turns):
        return turns
    later: set[str] = set()
    kept, command = [], ""
    for one in reversed(turns):
        words = one.gist if one.speaker in ("user", "system") else ""
        if one.manner != _MID_TURN or (words not in later and words.partition(" ")[0] != command):
            kept.append(one)
        later.add(words)
        command = words if one.name == "command" else command
    return kept[::-1]


def _leaf(notes: list[Note], prompts: list[str]) -> str:
    """The end of the thread that stands, unless a prompt was typed after that was noted."""
    for note in reversed(notes):
        if note.facts.leaf is not None:
            return str(note.facts.leaf)
        if prompts and note.facts.key == prompts[-1]:
            break
    return ""


def _is_prompt(one: Turn) -> bool:
    """Words inside a tool's result, or typed mid-turn, fork nothing."""
    return one.speaker == "user" and (not one.manner or one.manner.startswith("after /"))


def _resolve(notes: list[Note]) -> list[Turn]:
    is_subagents_file = all(facts.is_sidechain for _, _, facts in notes if facts.has_message)
    turns_of = [
        (facts.key, [_of_a_subagent(one, is_subagents_file) for one in turns] if facts.is_sidechain else turns)
        for _, turns, facts in notes
    ]
    parents = {facts.key: facts.parent for _, _, facts in notes if facts.key}
    prompts = [key for key, turns in turns_of if any(map(_is_prompt, turns))]
    gone = left_behind(parents, prompts, _leaf(notes, prompts))
    found = [one for key, turns in turns_of for one in abandoning(turns, key in gone)]
    return _with_commands_known(_without_repeats(found))


read = LineReader(_notes, _resolve)
