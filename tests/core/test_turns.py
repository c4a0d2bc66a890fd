import json
import random
import re

import pytest

import inspector
from inspector.core.sources.conversation import Conversation, Spot
from support.generators import Chats
from support.scripts import WRITERS, script

WORD = re.compile(r"w\d+x")


def turns_of(trace):
    return [(t.speaker, t.kind, t.text, t.abandoned) for t in Conversation(trace.source).turns]


def scripted(name, write, rounds):
    rng, writer = random.Random(name), WRITERS[name]
    for _ in range(rounds):
        exchanges = script(rng, writer.features.split())
        yield exchanges, write("chat" + writer.suffix, writer.write(exchanges, rng))


@pytest.mark.parametrize("name", WRITERS)
def test_the_model_gives_back_the_script(name, write):
    for exchanges, path in scripted(name, write, 25):
        trace = inspector.trace(path)
        found = [turn for turn in turns_of(trace) if not turn[2].startswith("aider chat started")]
        assert trace.format == WRITERS[name].format
        assert found == [turn for exchange in exchanges for turn in exchange.turns()]


@pytest.mark.parametrize("name", WRITERS)
def test_each_word_is_placed_in_the_source_and_is_marked_lost_exactly_if_no_drawer_has_it(name, write):
    for _, path in scripted(name, write, 6):
        trace = inspector.trace(path, mode="convos")
        conversation = Conversation(trace.source)
        stored = {word: drawer.chunk_index for drawer in trace.drawers for word in WORD.findall(drawer.content)}
        for index, turn in enumerate(conversation.turns):
            fate = trace.fate_of(conversation, turn)
            for word in WORD.finditer(turn.text):
                at = conversation.raw_offset(Spot(index, word.start()))
                assert trace.source.data.startswith(word[0].encode(), at)
                assert conversation.spot_at(at) == (index, word.start())
                is_lost = any(loss.start < word.end() and word.start() < loss.end for loss in fate.losses)
                assert is_lost == (word[0] not in stored)


@pytest.mark.parametrize("chat_format", Chats.FORMATS)
def test_damaged_chats_raise_nothing(chat_format):
    chats, read = Chats(random.Random(chat_format)), 0
    for _ in range(120):
        trace = inspector.trace(chats.file(chat_format, 0.08))
        conversation = Conversation(trace.source)
        for turn in conversation.turns:
            assert all(
                0 <= loss.start < loss.end <= len(turn.text) for loss in trace.fate_of(conversation, turn).losses
            )
            read += 1
    assert read


@pytest.mark.parametrize(
    ("name", "spoken"),
    [
        ("claude-code-rewind.jsonl", ["Pick a database", "Which kind?", "Go with SQLite", "SQLite it is."]),
        ("claude-code-parallel-tools.jsonl", ["Check both services", "Both are up."]),
        ("claude-code-rejection-words.jsonl", ["Tidy the schema", "Never touch the invoices table", "Understood."]),
        ("claude-code-first-command.jsonl", ["hello there", "Hi."]),
        (
            "claude-code-routine-noise.jsonl",
            ["Rename the basket module", "Starting with the imports.", "Only the tests, please", "Done."],
        ),
        ("chatgpt-citations.json", ["What is Nova?", "A model."]),
        ("opencode-before-rename.db", ["Which port?", "Use 8443."]),
        ("claude-code-utf16.jsonl", ["Which port?", "Use 8443."]),
        ("claude-code-bom.jsonl", ["Which port?", "Use 8443."]),
    ],
)
def test_what_was_said(name, spoken, cases):
    assert [turn.text for turn in Conversation(inspector.trace(cases / name).source).turns if turn.is_spoken] == spoken


def test_an_answer_to_a_question_is_the_users():
    answered = 'User has answered your questions: "Which one?"="The blue one". You can now continue.'
    block = {"type": "tool_result", "tool_use_id": "t", "content": answered}
    trace = inspector.trace(json.dumps({"type": "user", "message": {"content": [block]}}).encode())
    assert turns_of(trace)[-1] == ("user", "speech", "The blue one", False)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig", "cp1252"])
def test_a_loss_is_placed_in_any_encoding(encoding):
    records = [("user", "café\nCURRENT TIME: né\nfin"), ("assistant", "oui")]
    text = "\n".join(json.dumps({"type": r, "message": {"content": t}}, ensure_ascii=False) for r, t in records)
    trace = inspector.trace(text.encode(encoding), encoding=None if encoding == "utf-8-sig" else encoding)
    conversation = Conversation(trace.source)
    turn = conversation.turns[0]
    (loss,) = trace.fate_of(conversation, turn).losses
    assert turn.text[loss.start : loss.end].strip() == "CURRENT TIME: né"
