"""Codex, in all three generations. A rollout can hold one message up to three times."""

from collections import Counter
from collections.abc import Iterator

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.model import Document
from inspector.core.conversation.excerpting import abandoning, records_of, turn, whole, word, words_in
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.notes import LineReader, Note
from inspector.core.conversation.turn import Turn

_EVENT, _COMPLETED, _RESPONSE = range(3)  # the copy that MemPalace reads comes first
_ROLES = {"user_message": "user", "agent_message": "assistant", "UserMessage": "user", "AgentMessage": "assistant"}


def _thoughts(*contents: Node) -> list[Turn]:
    return [one for part in words_in(*contents) for one in turn("assistant", "thinking", [part])]


def _item(item: Node, reader: MessageReader) -> list[Turn]:
    kind = word(item["type"])
    if kind == "message":
        return reader.message(word(item["role"]), item["content"])
    if kind in _ROLES:
        return reader.message(_ROLES[kind], item["message" if item["message"].present else "content"])
    if kind in ("reasoning", "agent_reasoning", "Reasoning"):
        return _thoughts(item["text"], item["summary"], item["summary_text"])
    if kind == "Plan":
        return turn("assistant", "speech", whole(item["text"]), manner="in a plan")
    if kind.endswith("_call"):
        given = next((item[key] for key in ("arguments", "input") if item[key].present), item["action"])
        return reader.call(item["call_id"], item["name" if item["name"].present else "type"], given)
    return reader.result(item["call_id"], item["output"]) if kind.endswith("_call_output") else []


def _copy_of(record: Node) -> tuple[int, Node]:
    payload = record["payload"]
    if record.get("type") != "event_msg":
        return _RESPONSE, payload if payload.present else record
    return (_COMPLETED, payload["item"]) if payload.get("type") == "item_completed" else (_EVENT, payload)


def _roll_back(turns: list[Turn], count: object) -> None:
    prompts = [index for index, one in enumerate(turns) if one.is_spoken and one.speaker == "user"]
    if type(count) is int and count > 0 and prompts:
        first = prompts[max(len(prompts) - count, 0)]
        turns[first:] = abandoning(turns[first:], True)


def _notes(text: str, reader: MessageReader) -> Iterator[Note]:
    for record in records_of(Document(text)):
        copy, item = _copy_of(record)
        rolled_back = item.get("num_turns") if item.get("type") == "thread_rolled_back" else None
        yield Note(record.span[0], _item(item, reader), (copy, rolled_back))


def _resolve(notes: list[Note]) -> list[Turn]:
    prompts = [(copy, one.gist) for _, found, (copy, _) in notes for one in found if one.speaker == "user"]
    typed = {words for copy, words in prompts if copy != _RESPONSE}
    turns: list[Turn] = []
    seen: Counter[object] = Counter()
    placed: dict[object, tuple[int, int]] = {}  # each message's index in `turns`, and the copy that stands there
    for _, found, (copy, rolled_back) in notes:
        if rolled_back:
            _roll_back(turns, rolled_back)
        for one in found:
            if one.speaker == "user" and typed and one.gist not in typed:  # whatever is typed has an event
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


read = LineReader(_notes, _resolve)
