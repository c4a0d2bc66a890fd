"""No source is clean while it holds prose that we did not understand and that no drawer has."""

import json
import random

import pytest

import inspector
from inspector.core.sources.conversation import Conversation
from support.scripts import WRITERS, script

SENTENCES = ["The heron guards the spare key", "Ключ лежит под ковриком", "钥匙在门口的垫子下面"]
JSON_WRITERS = [name for name, writer in WRITERS.items() if writer.shape != "text" or name == "opencode"]


def containers(value, is_free_form=False):
    """List a value's arrays and objects. A tool's input and output have any shape, so nothing there is unknown."""
    if not isinstance(value, dict | list) or is_free_form:
        return []
    members = value.items() if isinstance(value, dict) else enumerate(value)
    is_result = isinstance(value, dict) and value.get("type") == "tool_result"
    free = {"input", "args", "arguments", "response", "toolUseResult", *(["content"] if is_result else [])}
    return [value, *(inner for key, member in members for inner in containers(member, key in free))]


def hide(sentence, text, rng):
    """Put a sentence into a new record, a new block or a new field of a chat."""
    try:
        lines = [("", json.loads(text))]
    except ValueError:
        lines = [(line[: line.index("{")], json.loads(line[line.index("{") :])) for line in text.split("\n") if line]
    unknown = rng.choice([{"type": "omen", "text": sentence}, {"type": "omen", "deep": [{"note": sentence}]}])
    place = rng.choice([one for _, value in lines for one in containers(value)])
    if len(lines) > 1 and rng.random() < 0.25:
        lines.insert(rng.randint(1, len(lines)), (lines[-1][0], unknown))
    elif isinstance(place, dict):
        place["omen"] = rng.choice([sentence, [sentence], unknown])
    else:
        place.append(unknown)
    return "\n".join(head + json.dumps(value, ensure_ascii=rng.random() < 0.5) for head, value in lines)


def traced(path):
    return inspector.trace(path) if inspector.trace(path).format == "opencode" else inspector.trace(path, mode="convos")


@pytest.mark.parametrize("name", JSON_WRITERS)
def test_a_hidden_sentence_is_stored_or_reported(name, write):
    rng, writer = random.Random(name), WRITERS[name]
    for _ in range(40):
        sentence, text = rng.choice(SENTENCES), writer.write(script(rng, writer.features.split()), rng)
        trace = traced(write("chat" + writer.suffix, hide(sentence, text.decode(), rng)))
        is_raw = any(finding.code in ("raw_fallthrough", "not_ingested") for finding in trace.findings)
        if not is_raw and sentence not in trace.output:
            assert any(sentence in reason for reason in trace.not_checked), trace.source.data.decode()
            turns = Conversation(trace.source).turns
            assert [turn.kind for turn in turns if sentence in turn.text] == ["unknown"]


@pytest.mark.parametrize("name", JSON_WRITERS)
def test_a_chat_with_nothing_hidden_has_no_unknown_turn(name, write):
    rng, writer = random.Random(name), WRITERS[name]
    for _ in range(5):
        text = writer.write(script(rng, writer.features.split()), rng).replace(b"x ", b"x and some more ")
        turns = Conversation(traced(write("chat" + writer.suffix, text)).source).turns
        assert turns and not any(turn.is_unsure for turn in turns)


def session(*prompts, extra=()):
    records = [
        {"type": role, "message": {"role": role, "content": content}}
        for number, prompt in enumerate(prompts)
        for role, content in (("user", prompt), ("assistant", f"Answer {number}" + " and so on" * 400))
    ]
    return "".join(json.dumps(record) + "\n" for record in [*records, *extra])


def test_bookkeeping_paths_and_second_copies_leave_a_session_checked(write):
    extra = [
        {"type": "summary", "summary": "Tidying up the schema"},
        {"type": "omen", "where": "/Users/Ann Lee/My Old Docs/a.txt", "id": "a1b2 c3d4 e5f6", "state": "in progress"},
        {"type": "omen", "echo": "Tidy the whole schema"},
    ]
    assert inspector.trace(write("a.jsonl", session("Tidy the whole schema", extra=extra))).not_checked == []


@pytest.mark.parametrize("stray", [SENTENCES[0], [SENTENCES[0]], {"type": "summary", "omen": SENTENCES[0]}])
@pytest.mark.parametrize("prompts", [1, 300])
def test_small_and_large_sessions_quote_the_same(stray, prompts, write):
    trace = inspector.trace(write("a.jsonl", session(*(f"Question {n}" for n in range(prompts)), extra=[stray])))
    (reason,) = trace.not_checked
    assert SENTENCES[0] in reason and not any(finding.is_worth_a_look for finding in trace.findings)


RULES = "Remember to follow the house rules in every answer you give."


@pytest.mark.parametrize("rounds", [1, 100])
@pytest.mark.parametrize(
    ("shape", "guessed"),
    [
        ("{}\n\n" + RULES, RULES),
        ("<ambient>\nIt is {} o'clock\n</ambient>\n{}", "<ambient>\nIt is Question 0 o'clock\n</ambient>"),
    ],
)
def test_a_block_that_recurs_is_guessed_to_be_a_programs(shape, guessed, rounds, write):
    prompts = [f"Question {n}" for n in range(3 * rounds)]
    trace = inspector.trace(write("a.jsonl", session(*(shape.format(one, one) for one in prompts))))
    turns = list(Conversation(trace.source).turns)
    assert [turn.text for turn in turns if turn.speaker == "user"] == prompts
    assert next(turn.text for turn in turns if turn.is_unsure) == guessed
    (finding,) = (finding for finding in trace.findings if finding.is_worth_a_look)
    assert (finding.code, finding.count) == ("wrong_speaker", len(prompts)) and "guessed" in finding.message


def test_only_a_prompt_wholly_inside_a_tag_is_guessed_by_its_tag(write):
    typed = ["<div>\nWhy is this red?\n</div>", "Look:\n<config>a</config>", *["Run the tests again, " * 4] * 3]
    trace = inspector.trace(write("a.jsonl", session("<job-done>\nBuild 7 passed\n</job-done>", *typed)))
    turns = Conversation(trace.source).turns
    assert [turn.text for turn in turns if turn.speaker == "user"] == typed
    assert [turn.name for turn in turns if turn.is_unsure] == ["job-done"]


@pytest.mark.parametrize(
    ("content", "severity"),
    [
        ('{"theme": "dark", "port": 80}', "note"),
        ('{"a": {"b": "Please water the ferns"}}', "warning"),
        ('starting up\n{"seq": 1, "x": "Please water the ferns"}\n{"seq": 2}', "warning"),
        (json.dumps(list(range(2000))), "warning"),
    ],
)
def test_json_that_a_conversation_mine_stores_unparsed_is_always_reported(content, severity, write):
    path = write("state.json", content)
    findings = inspector.trace(path, mode="convos").findings
    assert [(finding.code, finding.severity) for finding in findings] == [("raw_fallthrough", severity)]
    assert not any(finding.code == "raw_fallthrough" for finding in inspector.trace(path, mode="projects").findings)


def test_markdown_that_opens_with_a_bracket_is_no_json(write):
    assert inspector.trace(write("a.md", "[1] A reference to read\n\n[link](x)\n"), mode="convos").findings == []


def test_a_teammates_message_is_not_clean(write):
    trace = inspector.trace(write("a.jsonl", session("Split it", "<teammate-message>\nRed.\n</teammate-message>")))
    assert [finding.code for finding in trace.findings if finding.is_worth_a_look] == ["wrong_speaker"]
