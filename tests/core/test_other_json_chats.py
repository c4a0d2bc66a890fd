"""JSON chats that MemPalace takes for another format's, or that we know only by their shape."""

import json

import pytest

import inspector
from inspector.core.chats.recognition import recognise

ASKED, ANSWERED = "Which port is it?", "It listens on 8443."
BOTH = [("user", ASKED), ("assistant", ANSWERED)]
MESSAGES = [{"role": role, "content": words} for role, words in BOTH]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def text(words):
    return {"type": "text", "text": words}


def message(role, *blocks):
    return {"role": role, "content": [text(block) if isinstance(block, str) else block for block in blocks]}


def turns(source):
    return recognise(source).read_turns(source)


def speech(source):
    return [(one.speaker, one.text) for one in turns(source) if one.is_spoken]


@pytest.mark.parametrize(
    ("value", "name", "read_as"),
    [
        ([{"chat_messages": [{"sender": role, "text": words} for role, words in BOTH]}], "claude-ai", None),
        (MESSAGES, "message-list", "claude-ai"),
        ({"model": "m", "messages": MESSAGES}, "message-list", "claude-ai"),
        ({"v": 1, "id": "T-1", "messages": MESSAGES}, "amp", "claude-ai"),
        ([message("user", f"<task>\n{ASKED}\n</task>"), MESSAGES[1]], "cline", "claude-ai"),
        ({"sessionId": "s", "history": MESSAGES}, "continue", None),
        ({"bot": "b", "history": MESSAGES}, "message-history", "continue"),
    ],
)
def test_a_format_is_named_only_if_it_is_known(value, name, read_as):
    source = json.dumps(value)
    trace = inspector.trace(source.encode())
    assert (trace.format, recognise(source).read_as, speech(source)) == (name, read_as, BOTH)
    assert trace.output.startswith("> ") and trace.output.endswith(f"\n{ANSWERED}\n")


def test_a_cline_task_has_one_prompt_and_loses_the_end_of_its_answer(cases):
    path = cases / "cline-task.json"
    prompts = [words for speaker, words in speech(path.read_text("utf-8")) if speaker == "user"]
    assert prompts == ["Why is the basket total a cent off?"]
    assert {"wrong_speaker", "speech_dropped"} <= {finding.code for finding in inspector.trace(path).findings}


def test_cline_speech_is_found_among_calls_and_results():
    refusal = json.dumps({"status": "denied", "feedback": 'Not "that"\nfile'}, separators=(",", ":"))
    task = [
        message("user", "<task>\nFix it\n</task>\n<environment_details>\nNo tabs are open\n</environment_details>"),
        message("assistant", "<thinking>Look first</thinking>\nReading.\n<read_file>\n<path>a</path>\n</read_file>"),
        message("user", "[read_file for 'a'] Result:", "The file says\n<answer>forty two</answer>"),
        message("assistant", "<ask_followup_question>\n<question>Which?</question>\n</ask_followup_question>"),
        message("user", "[ask_followup_question for 'Which?'] Result:\n<answer>\nBoth\n</answer>"),
        message("assistant", {"type": "tool_use", "id": "a", "name": "write_to_file", "input": {"path": "a"}}),
        message("user", {"type": "tool_result", "tool_use_id": "a", "content": refusal}),
        message("assistant", "<attempt_completion>\n<result>Cut sho"),
        message("user", "[TASK RESUMPTION] Go on.\n\nNew instructions for it:\n<user_message>\nStop\n</user_message>"),
    ]
    said = ["Fix it", "Reading.", "Which?", "Both", 'Not "that"\nfile', "Cut sho", "Stop"]
    assert [words for _, words in speech(json.dumps(task))] == said
    assert not any(one.is_unsure for one in turns(json.dumps(task)))


def test_a_claude_ai_message_text_is_a_copy_only_if_its_blocks_have_all_of_it():
    def unknown(whole):
        said = {"sender": "assistant", "text": whole, "content": [text(ASKED), text(ANSWERED)]}
        return [one.text for one in turns(json.dumps([{"chat_messages": [said]}])) if one.kind == "unknown"]

    assert unknown(f"{ASKED}\n{ANSWERED}") == []
    assert unknown(f"{ASKED} Keep the old one.") == [f"{ASKED} Keep the old one."]


def update(kind, words):
    return {"method": "session/update", "params": {"update": {"sessionUpdate": kind, "content": text(words)}}}


LOGS = {
    "chunks": lines(
        update("user_message_chunk", ASKED),
        update("agent_thought_chunk", "Let me think about it"),
        *(update("agent_message_chunk", part) for part in ("It listens", " ", "on 8443.")),
    ),
    "deltas and then the whole": lines(
        {"type": "user.message", "data": {"content": ASKED}},
        {"type": "tool.execution_start", "data": {"toolName": "bash", "arguments": {"command": "look at ports"}}},
        *({"type": "assistant.message_delta", "data": {"deltaContent": part}} for part in ("It listens on ", "8443.")),
        {"type": "assistant.message", "data": {"content": ANSWERED}},
    ),
    "actions": json.dumps(
        [
            {"source": "user", "action": "message", "message": ASKED, "args": {"content": ASKED}},
            {"source": "agent", "action": "run", "message": "Running the command"},
            {"source": "agent", "observation": "run", "content": "all ports are open"},
            {"source": "agent", "action": "message", "message": ANSWERED},
        ]
    ),
    "parts under Claude Code's types": lines(
        *({"type": role, "message": {"role": role, "parts": [{"text": words}]}} for role, words in BOTH)
    ),
    "another header before Pi's records": lines(
        {"type": "session_start"}, *({"type": "message", "message": one} for one in MESSAGES)
    ),
    "kinds in capitals": lines(
        {"kind": "Prompt", "data": {"content": [{"kind": "text", "data": ASKED}]}},
        {"kind": "AssistantMessage", "data": {"content": [{"kind": "text", "data": ANSWERED}]}},
    ),
    "other events after Pi's header": lines(
        {"type": "session", "version": 4}, *({"type": f"{one['role']}/message", "data": one} for one in MESSAGES)
    ),
    "an author's name beside the role": lines(
        {"author": "user", "content": {"role": "user", "parts": [{"text": ASKED}]}},
        {"author": "port_agent", "content": {"role": "model", "parts": [{"text": ANSWERED}]}},
        {"author": "model", "content": {"role": "model", "parts": [{"functionCall": {"name": "look"}}]}},
    ),
    "requests": json.dumps(
        {
            "requests": [
                {
                    "message": {"text": ASKED, "parts": [{"kind": "text", "text": ASKED}]},
                    "response": [
                        {"kind": "thinking", "value": "Let me think about it"},
                        *({"value": part} for part in ("It listens on ", "8443.")),
                    ],
                }
            ]
        }
    ),
    "speakers as keys": json.dumps(
        {"messages": [{"User": {"content": [{"Text": ASKED}]}}, {"Agent": {"content": [{"Text": ANSWERED}]}}]}
    ),
}


@pytest.mark.parametrize("shape", LOGS)
def test_a_log_is_read_by_its_shape_as_a_guess(shape):
    assert recognise(LOGS[shape]).is_a_guess
    assert speech(LOGS[shape]) == BOTH
    assert not any(one.kind == "unknown" for one in turns(LOGS[shape]))


def test_a_log_of_replies_alone_is_a_chat():
    events = [{"type": "step_start", "sessionID": "s"}, {"type": "text", "sessionID": "s", "part": text(ANSWERED)}]
    assert speech(lines(*events)) == BOTH[1:]


@pytest.mark.parametrize("name", ["kimi-wire.jsonl", "steps-without-roles.jsonl"])
def test_a_newly_recognised_log_stays_text_by_default_and_keeps_what_it_cannot_place(cases, name):
    source = (cases / name).read_text("utf-8") + lines({"type": "aside", "note": "Keep the old port open"})
    assert [words for _, words in speech(source)] == [
        "Which port does the gateway use?",
        "It listens on 8443, and on 80 for redirects.",
    ]
    assert [one.text for one in turns(source) if one.kind == "unknown"] == ["Keep the old port open"]
    assert inspector.trace(cases / name).preset == "text"


@pytest.mark.parametrize(
    "source",
    [
        lines(*[{"prompt": ASKED, "completion": ANSWERED}] * 3),
        json.dumps([{"query": ASKED, "answer": ANSWERED}] * 3),
        lines({"event": "user.login", "message": "A user came in"}, {"event": "agent.start", "message": "It is up"}),
        lines({"level": "info", "query": "select a from b"}, {"level": "info", "response": "all is well"}),
        json.dumps({"prompt": {"text": ASKED}, "response": {"text": ANSWERED}}),
        json.dumps({"blocks": [text("Welcome to the shop"), text("We open at nine"), {"type": "function"}]}),
    ],
)
def test_ordinary_json_is_no_chat(source):
    assert recognise(source) is None
