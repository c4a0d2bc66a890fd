import itertools
import json
import random
import re
import subprocess
import sys
import time

import pytest

from support.host import words_of
from support.palaces import mine, stored_drawers
from support.scripts import WRITERS, script


def chat(*said):
    roles = itertools.cycle(["user", "assistant"])
    return "\n".join(
        json.dumps({"type": role, "message": {"content": text}}) for role, text in zip(roles, said, strict=False)
    )


def test_a_real_mine_of_rescued_chats_has_every_spoken_word_and_no_other(cli, write, tmp_path):
    rng, numbers, spoken = random.Random(1), itertools.count(), set()
    for name, writer in WRITERS.items():
        exchanges = script(rng, writer.features.split(), numbers)
        write(f"chats/{name}{writer.suffix}", writer.write(exchanges, rng))
        turns = [turn for exchange in exchanges for turn in exchange.turns()]
        spoken |= {word for _, kind, text, left in turns if kind == "speech" and not left for word in text.split()}
    awkward = ["w1a\n> w1b\n---\nw1c\r> w1d", "w2a \ud83d", "w3", "w4"]
    write("chats/awkward.jsonl", chat(*awkward))
    write("chats/short.jsonl", chat('{"w5":1}'))
    write("chats/notes.md", "no chat")
    done = json.loads(cli("rescue", "chats", "-o", "out", "--json").out)
    assert len(done["written"]) == len(WRITERS) + 2 and done["skipped"] == []
    assert words_of(done["command"]) == ["mempalace", "mine", "out", "--mode", "convos"]
    mine(tmp_path / "palace", None, tmp_path / "out")
    drawers = [text for *_, text in stored_drawers(tmp_path / "palace")]
    words = {word for text in drawers for word in text.split()}
    assert {word for word in words if re.match(r"w\d+x", word)} == spoken
    assert words >= {"w1a", "w1b", "w1c", "w1d", "w2a", "w3", "w4", '{"w5":1}'}
    assert not any(text.startswith("> w1b") for text in drawers)


def test_it_says_what_it_restored(cli, cases, tmp_path):
    done = cli("rescue", cases / "chatgpt-abandoned-branch.json", "-o", "out")
    assert "restored “Use 8443.”" in done.out and "abandoned 1" in done.out and "mempalace mine out" in done.out
    assert (tmp_path / "out/chatgpt-abandoned-branch-1.md").read_text() == "> Which port?\n \n[Assistant] Use 8443.\n"


def test_secrets_are_masked_unless_asked_for(cli, write, tmp_path):
    key, password = "ghp_" + "a1" * 18, "hunter" + "2"
    path = write("a.jsonl", chat(f"use\nCURRENT TIME: {key}\nand postgres://me:{password}@db/x", "ok"))
    done = cli("rescue", path, "-o", "out")
    assert "2 secrets masked" in done.out
    assert not re.search(f"{key}|{password}", done.out + (tmp_path / "out/a.md").read_text("utf-8"))
    cli("rescue", path, "-o", "out", "--keep-secrets")
    assert key in (tmp_path / "out/a.md").read_text("utf-8")


def test_it_replaces_only_its_own_unedited_files(cli, write, tmp_path):
    path, mine_own = write("a.jsonl", chat("one", "two")), write("out/a.md", "my own")
    for _ in range(2):
        cli("rescue", path, "-o", "out")
    assert sorted(file.name for file in tmp_path.glob("out/*.md")) == ["a-2.md", "a.md"]
    edited = write("out/a-2.md", "edited")
    cli("rescue", path, "-o", "out")
    assert (mine_own.read_text("utf-8"), edited.read_text("utf-8")) == ("my own", "edited")
    assert "two" in (tmp_path / "out/a-3.md").read_text("utf-8")


def test_refusals(cli, write, tmp_path):
    path = write("a.jsonl", chat("one", "two"))
    write("palace/chroma.sqlite3", "")
    assert "is a palace" in cli("rescue", path, "-o", "palace/inside").err
    assert "not a folder" in cli("rescue", path, "-o", path).err
    done = cli("rescue", write("notes.md", "plain"), "-o", "out")
    assert done.returncode == 1 and "not a chat" in done.out
    assert not (tmp_path / "out").exists() and not (tmp_path / "palace/inside").exists()


def test_read_marks_a_loss_without_colour(cli, cases):
    path = cases / "claude-code-prose-like-noise.jsonl"
    assert re.search(r"− \[-CURRENT TIME", cli("read", path).out)
    first = json.loads(cli("read", path, "--json").out)["turns"][0]
    assert (first["speaker"], first["kind"], first["abandoned"]) == ("user", "speech", False)
    assert path.read_bytes()[first["raw_offset"] :].startswith(b"Log from")
    assert first["lost"][0]["stage"] == "conversations_strip_tool_chrome"
    assert "Disk." not in cli("read", path, "--losses").out


def test_read_shows_controls_as_signs_and_refuses_what_is_no_chat(cli, write):
    assert "␛[2J" in cli("read", write("a.jsonl", chat("\x1b[2J", "ok"))).out
    done = cli("read", write("a.txt", "plain"))
    assert done.returncode == 2 and "not a chat" in done.err


def many_chats(write, folder, count):
    for number in range(count):
        write(f"{folder}/{number}/chat.jsonl", chat(f"{folder} asks {number}", "ok"))


def start_rescue(folder, tmp_path):
    command = [sys.executable, "-m", "inspector", "rescue", folder, "-o", "out"]
    return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL)


def transcripts(tmp_path):
    return sorted(file.read_text("utf-8") for file in tmp_path.glob("out/*.md"))


def test_rescues_at_the_same_time_write_each_chat_once(write, tmp_path):
    many_chats(write, "one", 60)
    many_chats(write, "two", 60)
    running = [start_rescue(folder, tmp_path) for folder in ("one", "two", "one")]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert len(transcripts(tmp_path)) == len(set(transcripts(tmp_path))) == 120
    assert len(json.loads((tmp_path / "out/.rescued").read_text("utf-8"))["files"]) == 120


def test_a_rescue_that_is_killed_knows_its_files_next_time(cli, write, tmp_path):
    many_chats(write, "chats", 150)
    with start_rescue("chats", tmp_path) as process:
        while len(list(tmp_path.glob("out/*.md"))) < 10 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    for path in tmp_path.glob("chats/*/chat.jsonl"):
        path.write_text(path.read_text() + "\n" + chat("and more"))
    cli("rescue", "chats", "-o", "out")
    assert len(transcripts(tmp_path)) == 150 and all("and more" in text for text in transcripts(tmp_path))


def test_equal_titles_cost_no_more_looks_than_different_ones(cli, write, tmp_path):
    many_chats(write, "chats", 80)
    counting = (
        "import os; from inspector.cli.main import main; looks, lstat = [], os.lstat\n"
        "os.lstat = lambda path, **more: looks.append(str(path)) or lstat(path, **more)\n"
        "main(['rescue', 'chats', '-o', 'out']); print(sum(os.path.basename(look) == 'chat.md' for look in looks))"
    )
    done = subprocess.run([sys.executable, "-c", counting], cwd=tmp_path, capture_output=True, text=True)
    assert 0 < int(done.stdout.splitlines()[-1]) < 20


def test_a_title_of_four_byte_letters(cli, write, tmp_path):
    messages = [{"sender": "human", "text": "Hello"}, {"sender": "assistant", "text": "Yes"}]
    path = write("export.json", json.dumps([{"name": "𐐀" * 60, "chat_messages": messages}] * 2))
    assert cli("rescue", path, "-o", "out").returncode == 0 and len(transcripts(tmp_path)) == 2


@pytest.mark.parametrize(
    ("encoding", "words"), [("cp1251", "Привет, это письмо"), ("shift_jis", "これをみてください、表")]
)
def test_a_chat_in_a_code_page_is_not_written_garbled(encoding, words, cli, write, tmp_path):
    records = ({"role": role, "content": words} for role in ("user", "assistant"))
    write("chats/a.json", json.dumps(list(records), ensure_ascii=False).encode(encoding))
    for path in ("chats", "chats/a.json"):
        done = cli("rescue", path, "-o", "out")
        assert done.returncode == 1 and f"--encoding {encoding}" in done.out and transcripts(tmp_path) == []
    assert "warning" not in cli("rescue", "chats", "-o", "out", "--encoding", encoding).out
    assert transcripts(tmp_path)[0].count(words) == 2


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("claude-code-torn-line.jsonl", [], "line 3 is not valid JSON"),
        ("claude-code-lone-surrogate.jsonl", [], "U+FFFD"),
        ("claude-code-cp1251.jsonl", ["--encoding", "ascii"], "U+FFFD"),
    ],
)
def test_it_warns_of_whatever_affects_a_transcript(name, options, said, cli, cases):
    (written,) = json.loads(cli("rescue", cases / name, "-o", "out", "--json", *options).out)["written"]
    assert said in " ".join(written["warnings"]) and not written["restored"]
    assert said in cli("rescue", cases / name, "-o", "out", *options).out


def test_it_warns_of_what_a_mine_of_the_transcript_would_store(cli, write):
    assert "warning: in the transcript: A NUL" in cli("rescue", write("a.jsonl", chat("a\0b", "ok")), "-o", "out").out


def test_a_torn_record_is_told_of_in_a_format_that_mempalace_does_not_read(cli, cases, write):
    path = write("a.jsonl", (cases / "cursor.jsonl").read_bytes() + b'{"role": "user", "message": {"content": "and')
    assert "line 4 is not valid JSON" in cli("rescue", path, "-o", "out").out
    assert "warning" not in cli("rescue", cases / "cursor.jsonl", "-o", "out").out


def test_what_somebody_may_have_said_is_kept_and_is_no_prompt(cli, write, tmp_path):
    aside = "Please never touch the invoices table again.\n> It is the only copy."
    tagged = "<weather-report>It is raining in the valley today.</weather-report>"
    path = write("a.jsonl", chat("Which port?", "Use 8443.", tagged, "Noted.") + "\n" + json.dumps({"aside": aside}))
    assert json.loads(cli("read", path, "--json").out)["not_checked"]
    (written,) = json.loads(cli("rescue", path, "-o", "out", "--json").out)["written"]
    assert (written["turns"], written["unsure"], written["left_out"], written["is_a_guess"]) == (3, 2, {}, False)
    assert "kept, though unsure: 2 passages" in cli("rescue", path, "-o", "out").out
    text = (tmp_path / "out/a.md").read_text("utf-8")
    assert "[Speaker not known] Please never touch the invoices table" in text and "raining in the valley" in text
    assert re.findall(r"(?m)^>.*", text) == ["> Which port?"]


def test_a_chat_of_an_unknown_program_is_rescued_as_a_guess(cli, cases):
    path = cases / "steps-without-roles.jsonl"
    (written,) = json.loads(cli("rescue", path, "-o", "out", "--json").out)["written"]
    assert written["is_a_guess"] and written["turns"] == 2
    assert "a guess" in cli("rescue", path, "-o", "out").out
    assert "mode convos" in cli("read", path).out


def test_a_code_page_is_named_and_nothing_garbled_is_written(cli, cases, tmp_path):
    path = cases / "claude-code-cp1251.jsonl"
    assert "--encoding cp1251" in cli("rescue", path, "-o", "out").out and not (tmp_path / "out").exists()
    cli("rescue", path, "-o", "out", "--encoding", "cp1251")
    assert "> Привет, мир." in (tmp_path / "out/claude-code-cp1251.md").read_text(encoding="utf-8")


def test_a_teammates_message_is_not_rescued_as_a_prompt(cli, cases, tmp_path):
    done = json.loads(cli("rescue", cases / "claude-code-teammate.jsonl", "-o", "out", "--json").out)
    assert done["written"][0]["left_out"] == {"injected": 1}
    assert re.findall(r"(?m)^>.*", (tmp_path / "out/claude-code-teammate.md").read_text("utf-8")) == [
        "> Split the work"
    ]


def export(*conversations):
    """A Claude.ai export, from the title and the messages of each conversation."""
    chats = [
        {"uuid": title, "name": title, "chat_messages": [*map(dict, messages)]} for title, *messages in conversations
    ]
    for chat in chats:
        for message, sender in zip(chat["chat_messages"], itertools.cycle(["human", "assistant"])):
            message["sender"] = sender
    return json.dumps(chats)


GARDEN = "Garden", {"text": "Where do the tomatoes go?"}, {"text": "Beside the south wall, in the sun."}
TAXES = "Taxes", {"text": "When is the payment due?"}, {"text": "On the fifteenth of September."}


@pytest.mark.parametrize("cut_at", ["of September", ', {"uuid": "Taxes"'])
def test_the_whole_conversations_of_an_export_that_is_cut_short_are_rescued(cli, write, tmp_path, cut_at):
    file = write("conversations.json", export(GARDEN, TAXES).partition(cut_at)[0])
    assert "Mine what `inspector rescue" in cli("scan", file).out
    [written] = json.loads(cli("rescue", file, "-o", "out", "--json").out)["written"]
    assert written["turns"] == 2 and "cut short" in written["warnings"][0]
    assert "[Assistant] Beside the south wall" in (tmp_path / written["path"]).read_text("utf-8")
    assert "raw JSON" in cli("why", file, "tomatoes").out


def test_a_whole_export_is_not_taken_for_a_damaged_one(cli, write):
    file = write("conversations.json", export(GARDEN, ("Empty",), TAXES))
    done = json.loads(cli("rescue", file, "-o", "out", "--json").out)
    assert [one["warnings"] for one in done["written"]] == [[], []]
    assert [one["reason"] for one in done["skipped"]] == ["nobody says anything in it"]
    assert "nobody says anything" in cli("read", file, "--item", "Empty").err
    assert "raw JSON" not in cli("why", file, "tomatoes").out


def test_each_loss_stands_under_the_title_of_its_conversation(cli, write):
    attached = {"text": "Here it is.", "attachments": [{"extracted_content": "My number is in the red folder."}]}
    printed = cli("read", write("conversations.json", export(GARDEN, (*TAXES, attached))), "--losses").out
    assert re.findall("── (.*) ──", printed) == ["Taxes"] and "red folder" in printed


def test_read_says_that_the_installed_mempalace_would_autocorrect(cli, write):
    assert "would autocorrect" in cli("read", write("conversations.json", export(GARDEN))).err
