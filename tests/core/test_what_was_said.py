"""The readers tell what people said from what their programs added, restated or took back."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

import inspector
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.turn_index import index_turns, read_turns

HIDDEN = "The heron guards the spare key"
PADDING = " and so on" * 8000  # more than a page of a large chat


def turns_of(path, **options):
    """Read a chat whole, and check that reading it page by page gives the same."""
    source = inspector.trace(path, **options).source
    turns = read_turns(source)
    if source.is_by_line:
        assert list(Conversation(source, index_turns(source)).turns) == turns
    return turns


def spoken(path, **options):
    return [(turn.speaker, turn.text.removesuffix(PADDING)) for turn in turns_of(path, **options) if turn.is_spoken]


def unknown(path, **options):
    return [turn.text for turn in turns_of(path, **options) if turn.is_unsure]


def warnings(path, **options):
    return {one.code: one.message for one in inspector.trace(path, **options).findings if one.severity == "warning"}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


CODEX_HEADER = {"type": "session_meta", "payload": {"id": "s"}}
GEMINI_HEADER = {"sessionId": "s", "projectHash": "h"}


def test_answers_to_codex_are_the_users_and_are_dropped(cases):
    path = cases / "codex-answers.jsonl"
    assert [text for speaker, text in spoken(path) if speaker == "user"][1:] == [
        "Postgres",
        "never touch the billing tables",
    ]
    dropped = [one for one in inspector.trace(path, mode="convos").findings if one.code == "speech_dropped"]
    assert "never touch the billing tables" in repr(dropped)


def test_an_answer_loses_its_escapes_and_is_no_turn_to_roll_back(write):
    words = 'Use "C:\\db"\n\nand\tnothing "else"'
    output = json.dumps({"answers": {"db": {"answers": [words]}}})
    answered = {"type": "response_item", "payload": {"type": "function_call_output", "call_id": "k", "output": output}}
    records = [CODEX_HEADER, event("user_message", message="Plan it" + PADDING), answered]
    assert spoken(write("a.jsonl", lines(*records))) == [("user", "Plan it"), ("user", words)]
    assert spoken(write("b.jsonl", lines(*records, event("thread_rolled_back", num_turns=1)))) == []


def test_codexs_list_of_attachments_is_not_the_prompt(write):
    message = "\n# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request for Codex:\nWhy is it red?"
    path = write("a.jsonl", lines(CODEX_HEADER, event("user_message", message=message)))
    assert spoken(path) == [("user", "Why is it red?")]


@pytest.mark.parametrize("has_display_content", [True, False])
def test_gemini_clis_context_is_not_the_users(has_display_content, cases, write):
    text = (cases / "gemini-context.jsonl").read_text("utf-8")
    path = write("a.jsonl", text if has_display_content else re.sub(r', "displayContent": \[.*\]', "", text))
    assert spoken(path) == [("user", "Summarise @payroll.txt"), ("assistant", "It lists one salary.")]
    assert unknown(path) == []


def test_a_gemini_command_is_what_was_typed_and_an_answer_is_the_users(write):
    response = {"functionResponse": {"response": {"output": json.dumps({"answers": {"0": "The blue one"}})}}}
    typed = {"id": "u", "type": "user", "content": [{"text": "Review the open change"}], "displayContent": "/review"}
    asked = {"id": "a", "type": "gemini", "toolCalls": [{"name": "ask_user", "result": [response]}]}
    path = write("a.jsonl", lines(GEMINI_HEADER, typed, asked))
    assert spoken(path) == [("user", "/review"), ("user", "The blue one")]


@pytest.mark.parametrize("padding", ["", PADDING], ids=["small", "paged"])
def test_compression_repeats_no_turn_and_a_rewind_still_finds_it(padding, cases, write):
    text = (cases / "gemini-compress.jsonl").read_text("utf-8").replace("Call it Wren.", "Call it Wren." + padding)
    said = ["Name the boat.", "Call it Heron.", "And the dinghy?", "Call it Wren.", "Thanks.", "Welcome."]
    assert [words for _, words in spoken(write("a.jsonl", text))] == said
    assert [words for _, words in spoken(write("b.jsonl", text + lines({"$rewindTo": "new-u2"})))] == said[:2]


def test_the_rescue_of_an_older_gemini_session_is_mined_as_a_chat(cases, cli, tmp_path):
    assert "raw_fallthrough" in warnings(cases / "gemini-legacy.json", mode="convos")
    cli("rescue", cases / "gemini-legacy.json", "-o", tmp_path / "out")
    (rescued,) = (path for path in (tmp_path / "out").rglob("*") if path.suffix in (".md", ".txt", ".jsonl"))
    assert warnings(rescued, mode="convos") == {}
    assert "> Name the boat." in inspector.trace(rescued, mode="convos").output


def opencode_session(shape, export, write):
    """Save a session of OpenCode 1.x as an export or a database of either generation, and give `trace`'s arguments."""
    typed = [
        {**one["info"], "type": "user", "text": one["parts"][0]["text"]}
        if one["info"]["role"] == "user"
        else {**one["info"], "type": "assistant", "content": one["parts"]}
        for one in export["messages"]
    ]
    if shape.startswith("export"):
        return write("a.json", json.dumps(export if shape == "export 1" else {**export, "messages": typed})), {}
    path = write("opencode.db", b"")
    with closing(sqlite3.connect(path)) as database, database:
        table = "session" if shape == "database 1" else "session_v2"
        database.executescript(
            f"""CREATE TABLE {table} (id, title, time_created, revert);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, time_created, data);
            CREATE TABLE session_message (id, session_id, type, seq, data);"""
        )
        database.execute(
            f"INSERT INTO {table} VALUES ('s', 'On naming the boat', 0, ?)", [json.dumps(export["info"]["revert"])]
        )
        for number, (message, flat) in enumerate(zip(export["messages"], typed, strict=True)):
            key = flat.pop("id")
            database.execute("INSERT INTO message VALUES (?, 's', ?, ?)", [key, number, json.dumps(message["info"])])
            parts = [(part.get("id"), key, at, json.dumps(part)) for at, part in enumerate(message["parts"])]
            database.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", parts)
            row = [key, flat.pop("type"), number, json.dumps(flat)]
            database.execute("INSERT INTO session_message VALUES (?, 's', ?, ?, ?)", row)
    return path, {"item": "s"}


SHAPES = ["export 1", "export 2", "database 1", "database 2"]


@pytest.mark.parametrize("padding", ["", PADDING], ids=["small", "paged"])
@pytest.mark.parametrize("shape", SHAPES)
def test_opencodes_undone_turns_are_abandoned(shape, padding, cases, write):
    export = json.loads(
        (cases / "opencode-undo.json").read_text("utf-8").replace("Call it Heron.", "Call it Heron." + padding)
    )
    path, options = opencode_session(shape, export, write)
    assert spoken(path, **options) == [
        ("user", "Name the boat."),
        ("user", "A heron, after my grandmother"),
        ("assistant", "Call it Heron."),
    ]
    assert sum(turn.abandoned for turn in turns_of(path, **options)) == 2 and unknown(path, **options) == []
    found = warnings(path, **options)
    assert "grandmother" in found["speech_dropped"] and "abandoned" in found["wrong_speaker"]
    assert inspector.trace(path, **options).output.endswith("Undone answer: listed for sale.")


@pytest.mark.parametrize("shape", ["export 1", "database 1"])
def test_an_undo_can_start_at_a_part(shape, cases, write):
    export = json.loads((cases / "opencode-undo.json").read_text("utf-8"))
    export["messages"][1]["parts"][1]["id"] = "prt_2"
    export["info"]["revert"] = {"messageID": "msg_2", "partID": "prt_2"}
    path, options = opencode_session(shape, export, write)
    assert [text for _, text in spoken(path, **options)] == ["Name the boat.", "A heron, after my grandmother"]


@pytest.mark.parametrize("padding", ["", PADDING * 20], ids=["small", "large"])
@pytest.mark.parametrize("shape", SHAPES)
def test_prose_beside_an_opencode_messages_parts_is_unknown(shape, padding, cases, write):
    export = json.loads(
        (cases / "opencode-undo.json").read_text("utf-8").replace("Call it Heron.", "Call it Heron." + padding)
    )
    export["messages"][1]["info"] |= {"omen": HIDDEN, "error": {"message": "The model is too busy"}}
    path, options = opencode_session(shape, export, write)
    assert unknown(path, **options) == [HIDDEN]
    (reason,) = inspector.trace(path, **options).not_checked
    assert HIDDEN in reason


@pytest.mark.parametrize("line_end", ["  \n", "\n", "  \r\n"])
def test_a_replys_quotation_and_heading_are_not_aiders_marks(line_end, cases, write):
    path = write("history.md", (cases / "aider-quote.md").read_text().replace("  \n", line_end).encode())
    assert spoken(path) == [
        ("user", "What does the licence say?"),
        (
            "assistant",
            "It says:\n> Keep this notice in every copy.\n#### Obligations\nYou must keep the notice.".replace(
                "\n", "\n\n"
            ),
        ),
    ]


def test_a_message_of_aiders_may_span_lines(write):
    history = "# aider chat started at 2026\n\n#### /test  \n> 2 failed\n\nE  assert 0\nin 8s  \n\nI will fix it.\n\n"
    path = write("history.md", history + "> Tokens: 5k sent, 9 received.\nCost: $0.02 message.  \n")
    assert spoken(path) == [("user", "/test"), ("assistant", "I will fix it.")]


def chatgpt(role, content):
    message = {"author": {"role": role}, "content": content, "metadata": {"citations": [{"text": "From a web page"}]}}
    return json.dumps({"title": "On herons and keys", "mapping": {"a": {"message": message}}})


@pytest.mark.parametrize(
    "text",
    [
        chatgpt("oracle", {"content_type": "text", "parts": [HIDDEN]}),
        chatgpt("user", {"content_type": "omen", "text": HIDDEN}),
        chatgpt("user", {"content_type": "multimodal_text", "parts": [{"content_type": "omen", "text": HIDDEN}]}),
        json.dumps([{"type": "message", "user": "U", "text": "", "blocks": [{"type": "omen", "text": HIDDEN}]}]),
        lines(
            CODEX_HEADER, event("task_complete", last_agent_message=HIDDEN), event("error", message="It is too busy")
        ),
        lines({**GEMINI_HEADER, "summary": "On herons and keys"}, {"id": "a", "type": "oracle", "content": HIDDEN}),
        lines(
            {"type": "session", "version": 3}, {"type": "compaction", "summary": "On herons and keys", "omen": HIDDEN}
        ),
        json.dumps({"title": "On herons and keys", "history": [{"message": {"role": "oracle", "content": HIDDEN}}]}),
        f'user\t{{"type": "text", "text": "Hi"}}\noracle\t{{"type": "text", "text": "{HIDDEN}"}}',
    ],
)
def test_an_unknown_role_or_type_is_unknown_and_bookkeeping_is_not(text, write):
    assert unknown(write("chat.json", text)) == [HIDDEN]


def test_slack_blocks_are_speech_where_the_text_does_not_repeat_them(write):
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": words}} for words in ("The build broke", HIDDEN)]
    post = {"type": "message", "user": "U", "text": "The build broke", "blocks": blocks}
    path = write("day.json", json.dumps([post, {"type": "message", "user": "V", "text": "Oh"}]))
    assert HIDDEN in warnings(path)["speech_dropped"] and unknown(path) == []
