import json
import random
import re

import pytest

import inspector
from inspector.core.transforms.catalogue import PRESETS, SPELLCHECK
from support.checks import (
    assert_accounts_rebuild,
    assert_ledger_reconciles,
    assert_removed_is_the_ledgers,
    assert_spans_tile,
    codes,
)
from support.generators import Chats

CHAIN = [name for name in PRESETS["conversations"] if name != SPELLCHECK]
CLEAN = "> Which port?\nUse 8443.\n"
AS_MEMPALACE = object()


def session(*records):
    made = (r if isinstance(r, dict) else {"type": r[0], "message": {"content": r[1]}} for r in records)
    return "\n".join(map(json.dumps, made)).encode()


@pytest.mark.parametrize("chat_format", Chats.FORMATS)
def test_the_preset_equals_normalize(chat_format, normalize, write):
    chats = Chats(random.Random(chat_format))
    outcomes = set()
    for _ in range(350):
        data = chats.file(chat_format, chats.pick(0, 0.01, 0.06))
        path = write(chats.pick("chat.json", "chat.JSONL", "chat.txt"), data)
        trace = inspector.trace(path, preset="conversations")
        try:
            expected = normalize(str(path))
        except (TypeError, AttributeError, ValueError, OverflowError, KeyError):
            outcomes.add("raised")
            assert trace.output is None and "not_ingested" in [finding.code for finding in trace.problems]
            continue
        assert trace.output == expected
        if expected != trace.stages[2].output:
            outcomes.add("read")
            assert trace.format != "text"
        assert_accounts_rebuild(trace)
        assert_ledger_reconciles(trace)
        assert_removed_is_the_ledgers(trace)
        assert_spans_tile(trace, chats.pick(0, 0, 4, 8), len(trace.stages))
    assert "read" in outcomes


def test_any_selection_and_order_of_stages_has_an_exact_account():
    rng = random.Random(4)
    chats = Chats(rng)
    for _ in range(600):
        later = rng.sample(
            [*CHAIN[4:], "line_trim", "line_join_spaces", "opencode_format_exchange"], rng.randint(0, 10)
        )
        trace = inspector.trace(chats.file(rng.choice(Chats.FORMATS)), CHAIN[:4] + later)
        assert_accounts_rebuild(trace)
        assert_spans_tile(trace)


@pytest.mark.parametrize(
    ("name", "output", "expected"),
    [
        ("chatgpt-clean.json", CLEAN, {}),
        (
            "chatgpt-abandoned-branch.json",
            "> Which port?\nUse 80.\n",
            {"speech_dropped": ["Use 8443."], "wrong_speaker": []},
        ),
        ("chatgpt-no-children.json", AS_MEMPALACE, {"raw_fallthrough": ["children"]}),
        ("gemini-cli.jsonl", AS_MEMPALACE, {"raw_fallthrough": ["session_metadata"]}),
        ("codex-item-completed.jsonl", None, {"not_ingested": ["item_completed"]}),
        ("slack-null-text.json", None, {"not_ingested": ["null"]}),
        (
            "claude-ai-attachment.json",
            "> Review this\nFine.\n",
            {"speech_dropped": ["PASTED CONTRACT", "ONLY TURN"]},
        ),
        ("claude-code-bom.jsonl", CLEAN, {}),
        (
            "claude-code-utf16.jsonl",
            AS_MEMPALACE,
            {"wrong_encoding": ["utf-16"], "unsafe_character": []},
        ),
        (
            "claude-code-prose-like-noise.jsonl",
            "> Log from the outage:\nWhy?\nDisk.\n",
            {"speech_dropped": ["CURRENT TIME", "Ran 2"]},
        ),
        (
            "claude-code-queued-prompt.jsonl",
            "> Clean up\nStarting\nKept them\n",
            {"speech_dropped": ["Keep the backups"]},
        ),
        ("claude-code-torn-line.jsonl", "> first\nok\nanswer to lost\n", {"broken_record": []}),
        (
            "claude-code-machine-text.jsonl",
            AS_MEMPALACE,
            {"wrong_speaker": ["INJECTED", "SUMMARY", "SUBAGENT"]},
        ),
        (
            "claude-code-slash-command.jsonl",
            AS_MEMPALACE,
            {},
        ),
        ("claude-code-nul.jsonl", AS_MEMPALACE, {"unsafe_character": ["NUL"]}),
        (
            "claude-code-lone-surrogate.jsonl",
            AS_MEMPALACE,
            {"unsafe_character": ["surrogate"], "not_ingested": []},
        ),
        ("claude-code-long-tool-output.jsonl", AS_MEMPALACE, {}),
        ("claude-code-spellcheck.jsonl", "> bitte kubectl und pytest starten\nok\n", {}),
        ("cp1252.txt", "caf\ufffd cr\ufffdme", {"wrong_encoding": ["cp1252"]}),
        ("opencode-v2.db", "> Which port?\n\nUse 8443.", {}),
        ("opencode-export-status-line.json", "> Which port?\n\nUse 8443.", {}),
        (
            "opencode-v1-multiline.db",
            "> Explain @a.py\n> in two steps\n\nLet me look.\n\nSteps:\n1. bind x\n2. exit",
            {},
        ),
    ],
)
def test_case(name, output, expected, cases, normalize):
    trace = inspector.trace(cases / name)
    assert trace.output == (normalize(str(cases / name)) if output is AS_MEMPALACE else output)
    assert set(codes(trace)) == expected.keys()
    for code, quotes in expected.items():
        said = " ".join(finding.message for finding in trace.findings if finding.code == code)
        assert all(quote in said for quote in quotes)


def test_the_cases_particulars(cases):
    notes = codes(inspector.trace(cases / "claude-code-slash-command.jsonl"), ["note"])
    assert {"chrome_survives", "unsafe_character"} <= set(notes)
    assert inspector.trace(cases / "claude-code-torn-line.jsonl").findings[0].line == 3
    assert inspector.trace(cases / "claude-code-nul.jsonl").sanitizer["flags"] == ["control_chars_stripped"]
    assert inspector.trace(cases / "claude-code-utf16.jsonl", encoding="utf-16").output == CLEAN
    assert inspector.trace(cases / "cp1252.txt", encoding="cp1252").output == "café crème"
    for name in ("claude-code-utf16.jsonl", "cp1252.txt"):
        assert "invalid_utf8" in codes(inspector.trace(cases / name), ["note"])


def test_a_finding_points_at_what_was_lost(cases):
    trace = inspector.trace(cases / "claude-code-queued-prompt.jsonl")
    finding = trace.findings[0]
    assert trace.source.data[finding.raw_offset :].startswith(b"Keep the backups")
    assert finding.stage == "conversations_read"


def test_spellcheck_equals_mempalace_and_accounts_for_each_word(write):
    from mempalace.normalize import normalize

    said = "bitte kubectl und pytest starten. Pleese chekc teh speling, (wrnog) my_varr a.txt www.exampel befor!"
    path = write("chat.jsonl", session(("user", said), ("assistant", "speling")))
    trace = inspector.trace(path, PRESETS["conversations"])
    assert trace.output == normalize(str(path))
    assert [(match.fate, match.stage) for match in trace.why("speling")] == [
        ("changed", SPELLCHECK),
        ("kept", None),
    ]


@pytest.mark.parametrize(
    ("off", "appears", "vanishes"),
    [
        ("conversations_tool_result_omitted", "→ FILE BODY", None),
        ("conversations_tool_result_truncate", "→ line 25", "lines omitted"),
        ("conversations_strip_tool_chrome", "<system-reminder>", None),
        ("conversations_synthesized_marker", "line 19\nline 30", "→"),
    ],
)
def test_each_stage_can_be_turned_off(off, appears, vanishes):
    calls = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in ("Read", "Bash")]
    bodies = {"Read": "FILE BODY", "Bash": "\n".join(f"line {n}" for n in range(50))}
    results = [{"type": "tool_result", "tool_use_id": name, "content": body} for name, body in bodies.items()]
    data = session(("user", "<system-reminder>x</system-reminder>\ngo"), ("assistant", calls), ("user", results))
    full, without = (
        inspector.trace(data).output,
        inspector.trace(data, [name for name in CHAIN if name != off]).output,
    )
    assert appears in without and appears not in full and "▸" not in without
    assert vanishes is None or (vanishes in full and vanishes not in without)


def test_intended_removals_are_quiet():
    data = session(
        {"type": "queue-operation", "operation": "enqueue", "content": "sent later"},
        {"type": "never-seen-before"},
        ("user", "sent later"),
        {"type": "user", "isMeta": True, "message": {"content": "<system-reminder>x</system-reminder>"}},
        (
            "assistant",
            [
                {"type": "thinking", "thinking": "hm"},
                {"type": "text", "text": "Use `<command-name>`.\nRan 1 Stop hook"},
            ],
        ),
    )
    trace = inspector.trace(data)
    assert trace.findings == []
    assert {"never-seen-before record", "thinking block"} <= {entry.reason for entry in trace.ledger.entries}


def lines_of(*records):
    return "\n".join(map(json.dumps, records))


def chatgpt_thread(turns):
    bodies = [None, *({"author": {"role": role}, "content": {"parts": [text]}} for role, text in turns)]
    nodes = (
        {"parent": str(n - 1) if n else None, "children": [str(n + 1)], "message": m} for n, m in enumerate(bodies)
    )
    return json.dumps({"mapping": {str(n): node for n, node in enumerate(nodes)}})


WRITERS = {
    "claude-code": lambda turns: session(*turns).decode(),
    "claude-ai": lambda turns: json.dumps([{"chat_messages": [{"sender": r, "text": t} for r, t in turns]}]),
    "chatgpt": chatgpt_thread,
    "continue": lambda turns: json.dumps({"history": [{"role": r, "content": t} for r, t in turns]}),
    "gemini": lambda turns: json.dumps(
        {"contents": [{"role": r.replace("assistant", "model"), "parts": [{"text": t}]} for r, t in turns]}
    ),
    "gemini-cli": lambda turns: lines_of(
        {"type": "session_metadata"},
        *({"type": r.replace("assistant", "gemini"), "content": [{"text": t}]} for r, t in turns),
    ),
    "pi": lambda turns: lines_of(
        {"type": "session", "version": 3},
        *({"type": "message", "message": {"role": r, "content": t}} for r, t in turns),
    ),
}


@pytest.mark.parametrize("chat_format", WRITERS)
def test_a_speaker_that_mempalace_does_not_know_is_lost_speech(chat_format):
    turns = [("user", "Which port?"), ("system", "Be brief."), ("assistant", "Use 8443."), ("User", "Thanks")]
    trace = inspector.trace(WRITERS[chat_format](turns).encode())
    assert (trace.format, trace.output, codes(trace)) == (chat_format, CLEAN, ["speech_dropped"])
    assert "`User`" in trace.findings[0].message and "Thanks" in trace.findings[0].message


def test_slack_reports_lost_posts_and_invented_roles():
    posts = [
        {"type": "message", "user": "B1", "bot_id": "B1", "text": "build passed"},
        {"type": "message", "user": "U2", "text": "nice"},
        {"type": "message", "user": "U2", "text": "", "attachments": [{"text": "the real words"}]},
    ]
    trace = inspector.trace(json.dumps(posts).encode())
    assert sorted(codes(trace)) == ["speech_dropped", "wrong_speaker"] and codes(trace, ["note"]) == ["wrong_speaker"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda text: "\n".join(json.dumps(json.loads(line), indent=2) for line in text.splitlines()),
            "one to a line",
        ),
        (lambda text: "[" + text.strip().replace("\n", ",") + "]", "one to a line"),
        (lambda text: text[:-12], "not valid JSON"),
        (lambda text: text + "> a\n> b\n> c", "three of its lines"),
    ],
)
def test_a_spoiled_session_names_the_cause(spoil, cause, cases):
    text = (cases / "claude-code-bom.jsonl").read_text("utf-8-sig")
    trace = inspector.trace(spoil(text).encode())
    assert trace.findings[0].code == "raw_fallthrough" and cause in trace.findings[0].message


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data[:-30], lambda data: data.replace(b"]}", b",]}"), lambda data: b"```json\n%b\n```" % data],
)
def test_a_spoiled_export_names_the_cause(spoil, cases):
    finding = inspector.trace(spoil((cases / "chatgpt-clean.json").read_bytes())).findings[0]
    assert finding.code == "raw_fallthrough" and "cut short" in finding.message


@pytest.mark.parametrize(
    "text",
    [
        '{"mapping": {"a": {"type": "keyword"}}}',
        '[{"type": "point"}]',
        "[link](x)\n",
        "{ not json",
        'id1\t{"type": "click"}',
        '{"info": {}, "messages": [{"type": "error"}]}',
    ],
)
def test_other_json_is_plain_text(text):
    assert inspector.trace(text.encode()).preset == "text"


def test_text_that_looks_like_our_records_passes_through():
    text = "▸conversation\tslack\n▸user\thello"
    assert inspector.trace(text.encode(), preset="conversations").output == text


def test_deep_json_is_an_error_with_the_source_still_there():
    trace = inspector.trace(b"[" * 100_000)
    assert "nested too deeply" in str(trace.error) and codes(trace) == ["not_ingested"]
    assert trace.stages[0].output == "[" * 100_000


def test_why_names_the_stage_at_which_a_planted_word_disappears():
    rng = random.Random(5)
    numbers = iter(range(10**9))

    def planted(rng):
        word = f"zq{next(numbers)}é"
        return rng.choice(["{}"] * 5 + [" {}\r\n", "CURRENT TIME: {}", "<system-reminder>{}</system-reminder>"]).format(
            word
        )

    chats = Chats(rng, planted)
    openings = ["", "", "Called the X tool with the following input ", "<path>a</path>\n"]
    blamed = set()
    for round_number in range(60 * len(PRESETS)):
        preset = list(PRESETS)[round_number % len(PRESETS)]
        if preset == "conversations":
            data = chats.file(rng.choice(["claude_code"] * 6 + list(Chats.FORMATS)))
        elif preset == "opencode":
            parts = (
                {"type": rng.choice(["text", "text", "tool"]), "text": rng.choice(openings) + planted(rng)}
                for _ in range(6)
            )
            data = "\n".join(f"{rng.choice(['user', 'assistant'])}\t{json.dumps(part)}" for part in parts).encode()
        else:
            data = "\n".join(planted(rng) for _ in range(5)).encode()
        trace = inspector.trace(data, preset=preset)
        outputs = [stage.output.replace("\\u00e9", "é") for stage in trace.stages if stage.ran]
        words = re.findall(r"zq\d+é", outputs[0])
        for word in rng.sample(words, min(len(words), 8)):
            (match,) = trace.why(word)
            gone_at = next((trace.stages[n].name for n, output in enumerate(outputs) if word not in output), None)
            assert data[match.raw_offset :].startswith(word[:-1].encode())
            if gone_at:
                assert match.fate != "kept" and gone_at == match.stage
                blamed.add(gone_at)
            elif trace.error:
                assert match.fate != "kept"
            else:
                assert match.fate == "kept" or "reformats" in match.reason
    assert len(blamed) >= 7


def test_why_finds_escaped_joined_and_inserted_text(cases):
    def fates(trace, text):
        return [(match.fate, match.stage, match.raw_offset) for match in trace.why(text)]

    chat = inspector.trace(cases / "claude-code-long-tool-output.jsonl")
    at = chat.source.data.index(b"FATAL")
    assert fates(chat, "FATAL here") == [("removed", "conversations_tool_result_truncate", at)]
    assert fates(chat, "lines omitted") == [("inserted", "conversations_synthesized_marker", None)]
    assert fates(chat, "l1\nl2")[0][:2] == ("changed", "conversations_synthesized_marker")
    assert fates(inspector.trace(b"a\nb", ["line_join_spaces"]), "a b") == [("changed", "line_join_spaces", 0)]
    assert fates(chat, "absent") == fates(chat, "nl2") == fates(inspector.trace(rb"C:\new"), "\n") == []


def test_the_preset_reads_an_opencode_export_as_mempalace_does(cases, normalize):
    path = cases / "opencode-export-status-line.json"
    trace = inspector.trace(path, preset="conversations")
    assert trace.output == normalize(path) and codes(trace) == ["raw_fallthrough"]
