import json
import random
import re
import string

import pytest

import inspector
from inspector.core.finding_kinds import CODES
from inspector.core.sources.conversation import Conversation
from inspector.html.report import report_html
from support.checks import codes
from support.palaces import mine
from support.scripts import WRITERS, script

WORD = re.compile(r"w\d+x")


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


def chat(*said):
    roles = ["user", "assistant"] * len(said)
    return "\n".join(
        json.dumps({"type": role, "message": {"content": text}}) for role, text in zip(roles, said, strict=False)
    )


# Put together here, so that no file holds anything like a real one.
SECRETS = {
    "API key": "sk-" + "ant-api03-" + noise(60),
    "GitHub token": "ghp" + "_" + noise(36),
    "AWS key": "AK" + "IA" + noise(16, string.ascii_uppercase),
    "Slack token": "xox" + "b-" + noise(40),
    "private key": "-----BEGIN " + f"RSA PRIVATE KEY-----\n{noise(64)}\n{noise(63)}\n-----END RSA PRIVATE KEY-----",
    "password in a URL": "postgres://app:" + noise(14) + "@db.internal/shop",
}
DOUBTFUL_SECRETS = [
    "ey" + f"J{noise(20)}.ey" + f"J{noise(40)}.{noise(43)}",
    "AS" + "IA" + noise(16, string.ascii_uppercase),
    "gsk" + "_" + noise(52),
    "ghr" + "_" + noise(36),
    "rk" + "_live_" + noise(24),
    "sk" + "_test_" + noise(24),
    f"aws_secret_access_key = {noise(9)}/{noise(30)}",
    f'export AWS_SECRET_ACCESS_KEY="{noise(40)}"',
    f'"SecretAccessKey": "{noise(40)}"',
]


def telltale(secret):
    return max(re.findall(r"[A-Za-z0-9]+", secret), key=len)[-12:]


@pytest.mark.parametrize("name", WRITERS)
def test_each_spoken_word_that_no_drawer_has_is_in_a_finding_and_no_other_is(name, write):
    rng, writer = random.Random(name), WRITERS[name]
    for _ in range(12):
        exchanges = script(rng, writer.features.split())
        path = write("chat" + writer.suffix, writer.write(exchanges, rng))
        trace = inspector.trace(path, mode=None if writer.format == "opencode" else "convos")
        stored = set(WORD.findall(" ".join(d.content for d in trace.drawers) if trace.mode else trace.output))
        spoken = [text for one in exchanges for _, kind, text, left in one.turns() if kind == "speech" and not left]
        missing = [[word for word in text.split() if WORD.match(word)[0] not in stored] for text in spoken]
        stored -= set(re.findall(r"(w\d+x)[^w\n]*\.\.\.", trace.output or ""))  # a cut may have taken its ending
        dropped = [finding for finding in trace.findings if finding.code == "speech_dropped"]
        if trace.error:
            assert not stored and "not_ingested" in codes(trace)
            continue
        places = {place.raw_offset for finding in dropped for place in finding.places}
        assert len(places) == sum(map(bool, missing))
        assert all(not stored & set(WORD.findall(finding.message)) for finding in dropped)

        assert sum(finding.lost for finding in dropped) >= sum(len(word) for words in missing for word in words)
        for words in filter(None, missing):
            assert any(place <= trace.source.data.index(WORD.match(words[-1])[0].encode()) + 20 for place in places)
        left = [text for one in exchanges for _, kind, text, left in one.turns() if kind == "speech" and left]
        if "raw_fallthrough" not in codes(trace):
            is_reported = any("abandoned" in finding.message for finding in trace.findings)
            assert is_reported == any(stored & set(WORD.findall(text)) for text in left)


@pytest.mark.parametrize(
    ("name", "warnings", "quote"),
    [
        ("opencode-before-rename.db", [], ""),
        ("claude-code-rejection-words.jsonl", ["speech_dropped"], "Never touch the invoices table"),
        ("claude-code-plan.jsonl", ["speech_dropped"], "in a plan"),
        ("claude-ai-artifact.json", ["speech_dropped"], "in an artifact"),
        ("codex-answers-elsewhere.jsonl", ["speech_dropped"], "“Use 8443.”, “Use 9443.”"),
        ("slack-forward.json", ["speech_dropped"], "The office closes on Friday at noon"),
        ("claude-code-rewind.jsonl", ["wrong_speaker"], "“Go with MongoDB”, “MongoDB it is.”"),
        ("claude-code-parallel-tools.jsonl", [], ""),
        ("claude-code-routine-noise.jsonl", [], "Caveat"),
        ("claude-code-first-command.jsonl", [], ""),
        ("chatgpt-citations.json", ["chrome_survives"], "citation"),
        ("cursor.jsonl", ["raw_fallthrough"], "no reader"),
        ("pi-no-version.jsonl", ["raw_fallthrough"], "version"),
        ("aider-history.md", ["wrong_speaker"], "tool's output"),
    ],
)
def test_case(name, warnings, quote, cases, normalize):
    trace = inspector.trace(cases / name)
    assert trace.output == ("> Which port?\n\nUse 8443." if name.endswith(".db") else normalize(str(cases / name)))
    assert codes(trace) == warnings and quote in " ".join(finding.message for finding in trace.findings)
    assert all(finding.advice.endswith(".") for finding in trace.findings)


def test_the_other_cases(cases):
    assert inspector.trace(cases / "claude-code-parallel-tools.jsonl").findings == []
    telegram = inspector.trace(cases / "telegram.json")
    assert (telegram.output, codes(telegram)) == (None, ["not_ingested"])
    entries = inspector.trace(cases / "claude-code-written-file.jsonl").ledger.entries
    (written,) = (entry.removed for entry in entries if "input of Write" in entry.reason)
    assert written.visible + written.whitespace == 870


def test_a_loss_is_found_whichever_stage_causes_it():
    def first_lines(text):
        return re.sub(r"\nsecond[^\n]*", "", text)

    names = inspector.trace(chat("a", "b").encode()).pipeline.names
    trace = inspector.trace(chat("first line\nsecond line", "ok").encode(), [*names, first_lines])
    assert [(one.code, one.stage) for one in trace.problems] == [("speech_dropped", "first_lines")]


def test_a_repeated_word_is_missed_though_its_twin_is_kept():
    data = chat("yes", "ok") + "\n" + json.dumps({"type": "queue-operation", "content": "yes"})
    (finding,) = inspector.trace(data.encode()).problems
    assert (finding.code, finding.line) == ("speech_dropped", 3)


SAID = [("Ana", "Where is it?"), ("Ben", "Under the mat.")]
ROLES = [("user", "Where is it?"), ("assistant", "Under the mat.")]


@pytest.mark.parametrize(
    "value",
    [
        {"guild": {}, "messages": [{"author": {"name": who}, "content": text} for who, text in SAID]},
        {"participants": [], "messages": [{"sender_name": who, "content": text} for who, text in SAID]},
        {
            "requests": [
                {
                    "message": {"text": "Where is it?", "parts": [{"text": "Where is it?"}]},
                    "response": [{"value": "Under the mat."}],
                }
            ]
        },
        {
            "messages": [
                {"from": "Ana", "text": ["Where ", {"text": "is"}, " it?"]},
                {"from": "Ben", "text": SAID[1][1]},
            ]
        },
        {"messages": [{"versions": [{"role": who, "steps": [{"content": [{"text": text}]}]}]} for who, text in ROLES]},
        {"data": {"thread": {"items": [{"speaker": who, "body": text} for who, text in ROLES]}}},
        [{"title": "t", "chat": {"messages": [{"role": who, "content": text} for who, text in ROLES]}}],
        "\n".join(json.dumps({"type": f"{who}.message", "data": {"content": text}}) for who, text in ROLES),
        "\n".join(json.dumps({"at": 1, "event": {"role": who, "text": text}}) for who, text in ROLES),
    ],
)
def test_a_chat_is_known_by_its_shape(value):
    trace = inspector.trace((value if isinstance(value, str) else json.dumps(value, indent=1)).encode())
    assert codes(trace) in (["raw_fallthrough"], ["not_ingested"])
    assert [turn.text for turn in Conversation(trace.source).turns] == ["Where is it?", "Under the mat."]


@pytest.mark.parametrize(
    "value",
    [
        {"name": "app", "author": "Ana", "contributors": [{"name": "Ben", "role": "user"}], "messages": {"hi": "Hi"}},
        "\n".join(json.dumps({"level": "info", "user": who, "message": text}) for who, text in SAID),
        "\n".join([json.dumps({"messages": [{"role": who, "content": text} for who, text in ROLES]})] * 3),
        "\n".join([json.dumps({"prompt": "Where is it?", "response": "Under the mat."})] * 3),
        [{"id": 1, "conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}] * 3,
        {"reviews": [{"author": who, "text": text} for who, text in SAID]},
    ],
)
def test_settings_logs_and_data_sets_stay_quiet(value):
    trace = inspector.trace((value if isinstance(value, str) else json.dumps(value, indent=1)).encode())
    assert (trace.format, trace.problems) == ("text", [])


@pytest.mark.parametrize("kind", SECRETS)
@pytest.mark.parametrize("as_chat", [False, True])
def test_a_secret_is_reported_and_never_shown(kind, as_chat):
    secret = SECRETS[kind]
    queued = json.dumps({"type": "queue-operation", "content": f"{secret} again"})
    text = f"Use this:\n{secret}\0 please"
    trace = inspector.trace((f"{chat(text, 'ok')}\n{queued}" if as_chat else text).encode())
    assert trace.problems[0].code == "secret" and kind in trace.problems[0].message
    page = re.sub(r"<[^>]*>|\s", "", report_html(trace))
    assert telltale(secret) not in page + " ".join(finding.message for finding in trace.findings)


def test_a_doubtful_secret_is_masked_with_no_warning(cli, write, tmp_path):
    path = write("a.jsonl", chat("Use these:\n" + "\n".join(DOUBTFUL_SECRETS), "ok"))
    assert inspector.trace(path).problems == []
    cli("rescue", path, "-o", "out")
    shared = re.sub(r"<[^>]*>|\s", "", report_html(inspector.trace(path))) + (tmp_path / "out/a.md").read_text("utf-8")
    assert [secret for secret in DOUBTFUL_SECRETS if telltale(secret) in shared] == []


def test_a_key_is_masked_where_json_has_escaped_its_slashes():
    key = SECRETS["private key"].replace("-----\n", f"-----\n{noise(30)}/Hunter9{noise(26)}\n")
    assert "Hunter9" not in report_html(inspector.trace(chat(key, "ok").replace("/", "\\/").encode()))


def test_a_secret_is_found_where_two_blocks_meet():
    secret = SECRETS["GitHub token"]
    for lead in (65_500, 65_520, 65_532, 65_534, 65_536):
        trace = inspector.trace((("a " * 40_000)[: lead - 1] + f" {secret} " + "b " * 40_000).encode())
        assert [(one.code, one.count) for one in trace.problems] == [("secret", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "AK" + "IAIOSFODNN7EXAMPLE",
        "postgres://user:password@localhost/db and https://me:${TOKEN}@host and http://host:8080/a@b",
        "task-" + noise(40),
        "sk-" + "x" * 48,
        "-----BEGIN " + "PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
    ],
)
def test_placeholders_are_no_secrets(text):
    assert inspector.trace(text.encode()).problems == []


def test_an_audit_finds_a_secret_that_only_the_palace_still_has(cli, write, tmp_path):
    path = write("p/deploy.md", f"Deploy with the token {SECRETS['GitHub token']} from the build machine.")
    mine(tmp_path / "palace", tmp_path / "p", None)
    path.unlink()
    done = cli("audit", "palace", "--json", "--summary", "s.md")
    assert [one["code"] for one in json.loads(done.out)["sources"][0]["findings"]] == ["secret"]
    assert telltale(SECRETS["GitHub token"]) not in done.out + (tmp_path / "s.md").read_text("utf-8")


def test_a_scan_ranks_by_harm_notes_duplicates_and_mutes(cli, write, cases):
    said = [f"message number {n} of a chat that goes on for long enough to fill a drawer" for n in range(8)]
    write("c/monday.jsonl", chat(*said[:6]))
    write("c/friday.jsonl", chat(*said))
    write("c/queued.jsonl", (cases / "claude-code-queued-prompt.jsonl").read_bytes())
    write("c/raw.jsonl", (cases / "cursor.jsonl").read_bytes() * 40)
    files = json.loads(cli("scan", "c", "--json").out)["files"]
    found = [(file["path"][2:], [one["code"] for one in file["findings"]]) for file in files]
    assert found[:2] == [("raw.jsonl", ["raw_fallthrough"]), ("queued.jsonl", ["speech_dropped"])]
    assert sorted(found[2:]) == [("friday.jsonl", ["duplicate"]), ("monday.jsonl", ["duplicate"])]
    muted = ["--fail-on", "warning", "--ignore", "raw_fallthrough"]
    assert cli("scan", "c", *muted).returncode == 1
    assert cli("scan", "c", *muted, "--ignore", "speech_dropped").returncode == 0
    assert cli("scan", "c", "--ignore", "speach").returncode == 2


@pytest.mark.parametrize(
    "name", ["claude-code-rewind.jsonl", "telegram.json", "chatgpt-citations.json", "cursor.jsonl"]
)
def test_the_advice_to_rescue_works(name, cli, cases):
    assert "inspector rescue" in cli("run", cases / name).err
    cli("rescue", cases / name, "-o", "out")
    (file,) = json.loads(cli("scan", "out", "--mode", "convos", "--include", "*.md", "--json").out)["files"]
    assert file["findings"] == [] and file["drawers"]


def test_notes_are_folded_until_asked_for_and_each_code_has_a_page(cli, cases):
    path = cases / "claude-code-routine-noise.jsonl"
    assert "Caveat" not in cli("run", path).err and "Caveat" in cli("run", path, "--notes").err
    assert all(CODES[code].advice == json.loads(cli("explain", code, "--json").out)["advice"] for code in CODES)


def test_a_lost_message_of_no_letters_is_lost_speech():
    queued = json.dumps({"type": "queue-operation", "content": "👎"})
    assert "speech_dropped" in codes(inspector.trace(f"{chat('Shall I?', 'Going on')}\n{queued}".encode()))


def test_a_reports_counts_agree_with_each_other(cases):
    for path in [*cases.glob("claude-code*"), *cases.glob("codex*")]:
        page = report_html(inspector.trace(path, mode="convos"))
        is_cleared = "No words were found to be lost" in page or "No loss needs attention" in page
        assert not (is_cleared and "speech is lost in" in page), path.name
        assert not ("would be lost" in page and "no speech is lost" in page), path.name
    page = report_html(inspector.trace(cases / "claude-code-utf16.jsonl", encoding="utf-16"))
    assert "turns 306 characters into 24" in page


def test_a_commands_arguments_are_a_prompt_whose_instructions_are_routine():
    typed = "<command-name>/review</command-name>\n<command-args>the schema</command-args>"
    records = [
        {"type": "user", "uuid": "1", "message": {"content": typed}},
        {"type": "user", "uuid": "2", "parentUuid": "1", "isMeta": True, "message": {"content": "Review it well."}},
        {"type": "assistant", "uuid": "3", "parentUuid": "2", "message": {"content": "Done."}},
    ]
    trace = inspector.trace("\n".join(map(json.dumps, records)).encode())
    assert "wrong_speaker" in codes(trace, ["note"]) and codes(trace) == []


@pytest.mark.parametrize(("flag", "warnings"), [("isSidechain", []), ("isCompactSummary", ["wrong_speaker"])])
def test_a_subagents_brief_in_the_main_session_is_only_a_note(flag, warnings):
    added = json.dumps({"type": "user", flag: True, "message": {"content": "List the tables."}})
    trace = inspector.trace(f"{chat('Tidy the schema', 'On it')}\n{added}".encode())
    (finding,) = trace.problems
    assert (finding.code, codes(trace)) == ("wrong_speaker", warnings) and "List the tables." in finding.message


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_invalid_bytes_are_only_a_note_beside_the_wrong_encoding(encoding):
    trace = inspector.trace("café crème".encode(encoding))
    (invalid,) = (finding for finding in trace.findings if finding.code == "invalid_utf8")
    assert codes(trace)[0] == "wrong_encoding"
    assert (invalid.severity, invalid.advice) == ("note", "Save the file as UTF-8.")
