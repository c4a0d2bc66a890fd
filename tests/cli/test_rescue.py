import itertools
import json
import random
import re
import shlex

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
    assert shlex.split(done["command"]) == ["mempalace", "mine", "out", "--mode", "convos"]
    mine(tmp_path / "palace", None, tmp_path / "out")
    drawers = [text for *_, text in stored_drawers(tmp_path / "palace")]
    words = {word for text in drawers for word in text.split()}
    assert {word for word in words if re.match(r"w\d+x", word)} == spoken
    assert words >= {"w1a", "w1b", "w1c", "w1d", "w2a", "w3", "w4", '{"w5":1}'}
    assert not any(text.startswith("> w1b") for text in drawers)


def test_it_says_what_it_restored(cli, cases, tmp_path):
    done = cli("rescue", cases / "chatgpt-abandoned-branch.json", "-o", "out")
    assert "restored “Use 8443.”" in done.out and "abandoned 1" in done.out and "mempalace mine out" in done.out
    assert (tmp_path / "out/chatgpt-abandoned-branch-1.md").read_text() == "> Which port?\n\n[Assistant] Use 8443.\n"


def test_secrets_are_masked_unless_asked_for(cli, write, tmp_path):
    key, password = "ghp_" + "a1" * 18, "hunter" + "2"
    path = write("a.jsonl", chat(f"use\nCURRENT TIME: {key}\nand postgres://me:{password}@db/x", "ok"))
    done = cli("rescue", path, "-o", "out")
    assert "2 secrets masked" in done.out
    assert not re.search(f"{key}|{password}", done.out + (tmp_path / "out/a.md").read_text())
    cli("rescue", path, "-o", "out", "--keep-secrets")
    assert key in (tmp_path / "out/a.md").read_text()


def test_it_replaces_only_its_own_unedited_files(cli, write, tmp_path):
    path, mine_own = write("a.jsonl", chat("one", "two")), write("out/a.md", "my own")
    for _ in range(2):
        cli("rescue", path, "-o", "out")
    assert sorted(file.name for file in tmp_path.glob("out/*.md")) == ["a-2.md", "a.md"]
    edited = write("out/a-2.md", "edited")
    cli("rescue", path, "-o", "out")
    assert (mine_own.read_text(), edited.read_text()) == ("my own", "edited")
    assert "two" in (tmp_path / "out/a-3.md").read_text()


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
