"""Nothing that the inspector writes replaces what it must not."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import inspector
from inspector.core.sources.opening import open_path
from inspector.samples import sample_path
from inspector.view.text.reproduce import as_shell
from support.host import not_on_windows, pasted

CHAT = sample_path("claude-code.jsonl").read_bytes()
NOTE = "A note that is long enough to get a drawer of its own, and so be mined.\n"


@pytest.fixture
def home(write, tmp_path):
    for name in ("a.jsonl", "c.jsonl"):
        write(name, CHAT)
    write("session.tsv", sample_path("opencode.tsv").read_bytes())
    write("d/note.md", NOTE)
    write("d/other.md", NOTE.upper())
    write("marks.json", '{"version": 1, "marks": []}')
    write("mine.py", "def shout(text):\n    return text.upper()\n")
    write("recipe.json", '{"version": 1, "steps": []}')
    write("kept.md", NOTE).chmod(0o444)
    write("rescued/.rescued", '{"version": 1, "files": {"a.md": {}, "b.md": {}}}')
    write("rescued/B.md", "> Which host?\n")
    write("elsewhere/note.md", NOTE)
    write("SETUP.PY", "pass\n")
    write("rescued/a.md", "> Which port?\n\n[Assistant] Use 8443.\n")
    write("palace/index/header.bin", b"\0")
    for name in ("palace/chroma.sqlite3", "other.db"):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute("CREATE TABLE t (x)")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("scan --summary c.jsonl a.jsonl", "is a chat"),
        ("scan --summary session.tsv a.jsonl", "is a chat"),
        ("scan d --summary d/note.md", "a folder that is being read"),
        ("scan --summary d/note.md d/other.md", "looks like one of the inputs"),
        ("report -o d/note.md d/other.md", "looks like one of the inputs"),
        ("drawers -o d/note.md d/other.md", "looks like one of the inputs"),
        ("report -o elsewhere/note.md d/other.md", "looks like one of the inputs"),
        ("report a.jsonl -o SETUP.PY", "a program"),
        ("scan d --summary rescued/B.md", "a rescued chat"),  # where case is ignored, that is b.md
        ("report a.jsonl -o marks.json", "a review file"),
        ("scan d --summary rescued/a.md", "a rescued chat"),
        ("scan d --summary other.db", "a database"),
        ("scan d --summary palace/chroma.sqlite3", "is a palace"),
        ("scan d --summary palace/index/header.bin", "is a palace"),
        ("scan d --summary palace/new.md", "is a palace"),
        ("scan d --summary kept.md", "read-only"),
        ("scan d --summary absent/sum.md", "no such file"),
        ("scan d --load mine.py --summary mine.py", "an input"),
        ("scan d --load mine --summary mine.py", "a program"),
        ("scan d --recipe recipe.json --summary recipe.json", "an input"),
        ("report d/note.md --adapter mine.py:A -o mine.py", "an input"),
        ("report a.jsonl -o c.jsonl", "is a chat"),
        ("drawers d -o d/note.md", "a folder that is being read"),
        ("drawers d/note.md -o kept.md", "read-only"),
        ("rescue a.jsonl -o palace/index", "is a palace"),
    ],
)
def test_a_refusal_comes_before_any_work(line, said, home, cli):
    before = contents(home)
    done = cli(*line.split())
    assert (done.returncode, done.out) == (2, "") and said in done.err
    assert contents(home) == before


def test_a_redirected_input_is_an_input(home):
    with (home / "d/note.md").open() as file:
        command = [sys.executable, "-m", "inspector", "report", "-", "-o", home / "d/note.md"]
        done = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert "an input" in done.stderr and (home / "d/note.md").read_text("utf-8") == NOTE


@pytest.mark.parametrize("line", ["scan d --summary d/sum.md", "scan d --summary d/sum.html"])
def test_a_summary_inside_the_folder_can_be_written_again(line, home, cli):
    first, second = cli(*line.split()), cli(*line.split())
    assert (second.returncode, second.out) == (0, first.out)


def test_a_copied_database_is_read_with_its_log_and_left_as_it_was(cases, tmp_path, cli):
    (copy := tmp_path / "copy").mkdir()
    live = shutil.copy(cases / "opencode-v2.db", tmp_path)
    os.chmod(live, 0o644)
    with closing(sqlite3.connect(live)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("UPDATE session_v2 SET title = 'Only in the log'")
        writer.commit()
        for suffix in ("", "-wal"):
            shutil.copy(f"{live}{suffix}", copy)
        before = contents(tmp_path)
        for folder in (copy, tmp_path):
            assert "Only in the log" in cli("items", folder / "opencode-v2.db").out
        assert contents(tmp_path) == before


def test_a_string_is_one_name_and_a_number_is_an_item(home):
    (home / "d/debug.log").write_text(NOTE)
    scanned = inspector.scan(home / "d", exclude="*.log")
    assert [os.path.basename(entry.path) for entry in scanned if not entry.skipped] == ["note.md", "other.md"]
    assert inspector.trace(b"a", "shout", load=str(home / "mine.py")).output == "A"
    assert inspector.trace(b"a", str.upper).output == "A"
    assert "dough" in inspector.trace(sample_path("chatgpt.json"), item=2).output
    with pytest.raises(inspector.InspectorError, match="an id or a number"):
        inspector.trace(sample_path("chatgpt.json"), item=2.5)


@pytest.mark.parametrize("encoding", [None, "utf-16"])
def test_a_copied_command_keeps_its_decoder(encoding, write):
    source = open_path(write("a.txt", b" caf\xe9 "), encoding)
    pipeline = inspector.trace(b"", "decode_cp1252,whitespace_trim").pipeline
    assert pasted(as_shell(source, pipeline)).stdout.decode() == "café"


@not_on_windows("can spell that only in PowerShell")
def test_an_id_with_a_lone_surrogate_can_be_copied_and_reported(write, cli):
    chats = json.loads(sample_path("chatgpt.json").read_text(encoding="utf-8"))
    path = write("export.json", json.dumps([chats[0], chats[1] | {"id": "half\ud83d"}]))
    trace = inspector.trace(path, item=2)
    assert pasted(as_shell(trace.source, trace.pipeline)).stdout.decode() == trace.output
    assert cli("report", path, "--item", "2", "-o", "r.html").returncode == 0


@pytest.mark.parametrize("command", ["diff", "ledger", "run", "why a", "read"])
def test_a_closed_pipe_does_not_hide_a_failed_stage(command, write):
    path = write(
        "a.jsonl", CHAT.replace(b"\n", b"\r\n") * 40 + b'{"type": "user", "message": {"content": {"text": 1}}}'
    )
    name, _, text = command.partition(" ")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        done = subprocess.run([sys.executable, "-m", "inspector", name, path, *text.split()], stdout=closed)
    assert done.returncode == 1


def test_nothing_is_kept_by_a_pipeline_that_fails(cases, cli):
    for mode in (None, "convos"):
        (match, *_) = inspector.trace(cases / "slack-null-text.json", mode=mode).why("message")
        assert (match.fate, match.stage) == ("removed", "conversations_read") and "would crash" in match.reason
    assert "kept" not in cli("why", "-", "caf", "-t", "", stdin=b"caf\xe9").out


def test_a_name_can_be_as_long_as_the_system_allows(home, cli):
    assert cli("report", "a.jsonl", "-o", "𐐀" * 62 + ".html").returncode == 0
