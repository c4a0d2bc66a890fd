"""`inspector preview` against the real commands, on real palaces."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from inspector.core.mempalace.command_line import read_command
from inspector.core.mempalace.runner import Runner
from inspector.core.mempalace.sandbox import sandbox
from inspector.core.system.errors import InspectorError
from support.host import needs_links, needs_signals
from support.model import home_variables
from support.palaces import in_mempalace, mining
from support.previews import applied, drawers_in
from support.terminal import Terminal

SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
LIVING_IN_IT = """
from mempalace import mcp_server
from mempalace.palace import get_collection
def first(name):
    path = normpath(NOTES + name)
    return get_collection(PALACE).get(where={"$and": [{"source_file": path}, {"chunk_index": 0}]})["ids"][0]
assert mcp_server.tool_update_drawer(first("/corrected.md"), content="The launch is on Friday after all.")["success"]
assert mcp_server.tool_update_drawer(first("/moved.md"), wing="archive")["success"]
cited = normpath(NOTES + "/cited.md")
assert mcp_server.tool_add_drawer("notes", "general", "A remark by hand.", source_file=cited)["success"]
"""


def prose(topic, lines=30):
    return "".join(f"Line {number} about {topic} says something that no other line says.\n" for number in range(lines))


def chat(topic):
    turns = [
        ("user", f"What of {topic} {n}?") if n % 2 == 0 else ("assistant", prose(f"{topic} {n}", 3)) for n in range(6)
    ]
    return "".join(
        json.dumps(
            {"type": role, "uuid": f"{topic}-{n}", "sessionId": topic, "timestamp": f"2026-01-01T00:00:0{n}Z"}
            | {"message": {"role": role, "content": text}}
        )
        + "\n"
        for n, (role, text) in enumerate(turns)
    )


def files_in(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in (folder, *folder.rglob("*"))
    }


def names(drawers):
    return {Path(drawer["source_file"]).name for drawer in drawers}


@pytest.fixture(scope="module")
def lived_in(tmp_path_factory):
    """A home with a palace, whose sources and drawers have changed since they were mined."""
    root = tmp_path_factory.mktemp("lived-in")
    notes, chats, palace = root / "notes", root / "chats", root / "palace"
    notes.mkdir(), chats.mkdir()
    for name in ("same", "touched", "grown", "cut", "corrected", "moved", "cited", "gone", "renamed", "ignored"):
        (notes / f"{name}.md").write_text(prose(name) + (f"The key is {SECRET}, so keep it.\n" * (name == "cut")))
    for name in ("tides", "bees"):
        (chats / f"{name}.jsonl").write_text(chat(name))
    code = mining(notes, chats) + f"cli('sweep', {str(chats / 'bees.jsonl')!r}, '--direct')\n"
    (notes / "renamed.md").rename(notes / "old-name.md")
    code += f"""
import pathlib
NOTES = {str(notes)!r}
pathlib.Path(NOTES, "renamed.md").write_text({"A new first line, which shifts each cut. " * 7 + prose("renamed")!r})
{mining(notes)}"""
    in_mempalace(palace, code + LIVING_IN_IT)
    for name in ("touched", "corrected", "moved", "cited"):
        os.utime(notes / f"{name}.md", (1, 1))
    (notes / "grown.md").write_text(prose("a new start", 4) + prose("grown"))
    (notes / "cut.md").write_text(prose("cut"))
    (notes / "new.md").write_text(prose("new"))
    (notes / ".gitignore").write_text("ignored.md\n")
    (notes / "gone.md").unlink(), (notes / "old-name.md").unlink()
    (chats / "empty.jsonl").write_text("\n")
    with (chats / "bees.jsonl").open("a") as file:
        file.write(chat("wasps"))
    (root / ".mempalace").mkdir()
    settings = {"write_routing": {"default": "require"}, "embedding_model": "openai-compat"}
    (root / ".mempalace/config.json").write_text(json.dumps(settings))
    return SimpleNamespace(root=root, notes=notes, chats=chats, palace=palace)


@pytest.fixture
def at_home(lived_in, tmp_path):
    """The environment of that home's user. Afterwards nothing in the home has changed, and no copy is left."""
    (scratch := tmp_path / "scratch").mkdir()
    before = files_in(lived_in.root)
    home = str(lived_in.root)
    yield home_variables(home) | {"MEMPALACE_CONFIG_DIR": "", "XDG_CONFIG_HOME": home, "TMPDIR": str(scratch)}
    assert files_in(lived_in.root) == before
    assert list(scratch.iterdir()) == []


@pytest.fixture
def checked(cli, lived_in, at_home, tmp_path):
    """Preview a command, and check the answer against the real command on a twin of the palace."""

    def preview(*words):
        words = list(map(str, words))
        done = cli("preview", lived_in.palace, "--json", "--", *words, env=at_home)
        found = json.loads(done.out)
        twin = Path(shutil.copytree(lived_in.palace, tmp_path / "twin"))
        words = [word.replace("~", str(lived_in.root)) for word in words]
        in_mempalace(twin, f"cli(*{words!r})")
        assert found["exit_status"] == 0
        assert applied(drawers_in(lived_in.palace), found) == drawers_in(twin)
        return done.returncode, found

    return preview


def test_a_second_mine_tells_what_is_lost_from_what_is_only_cut_anew(checked):
    status, found = checked("mine", "~/notes")
    assert status == 1
    assert names(found["added"]) == {"grown.md", "cut.md", "corrected.md", "new.md"}
    assert names(found["removed"]) == {"grown.md", "cut.md", "corrected.md", "cited.md"}
    assert names(one for one in found["removed"] if one["only_copy"]) == {"cut.md", "corrected.md", "cited.md"}
    assert names(one for one in found["removed"] if one["corrected"]) == {"corrected.md"}
    assert [(one["from_wing"], one["wing"]) for one in found["moved"]] == [("archive", "notes")]


def test_sync_loses_only_the_text_that_is_in_no_file_and_no_other_drawer(checked, lived_in):
    status, found = checked("sync", lived_in.notes, "--apply")
    assert names(found["removed"]) == {"gone.md", "old-name.md", "ignored.md"}
    assert (status, names(one for one in found["removed"] if one["only_copy"])) == (1, {"gone.md"})


def test_a_chat_mined_without_its_mode_is_replaced_but_is_still_in_its_file(checked, lived_in):
    status, found = checked("mine", lived_in.chats)
    assert {"USER: What of bees 0?"} < {one["content"] for one in found["removed"]}
    assert status == 0 and not any(one["only_copy"] for one in found["removed"])


def test_a_sweep_adds_drawers_that_have_no_wing(checked, lived_in):
    status, found = checked("sweep", lived_in.chats)
    assert (status, [one["wing"] for one in found["added"]], found["removed"]) == (0, [None] * 12, [])


def test_the_warnings_are_loud_and_show_no_secret(cli, lived_in, at_home):
    words = ("mempalace", "--palace", lived_in.palace, "mine", lived_in.notes)
    done = cli("preview", lived_in.palace, "--", *words, env=at_home)
    assert done.out.count("ONLY COPY") == 3 and done.out.count("CORRECTION ERASED") == 1 and "MOVE UNDONE" in done.out
    assert "The key is" in done.out and SECRET not in done.out
    assert done.err == ""


def test_open_lists_the_sources_and_shows_a_diff(lived_in, at_home):
    settings = [f"{name}={value}" for name, value in at_home.items()]
    command = [sys.executable, "-m", "inspector", "preview", lived_in.palace, "--open", "--", "sync", "--apply"]
    with Terminal(["env", *settings, *command, lived_in.notes]) as terminal:
        terminal.wait_for("gone.md", 120)
        terminal.send("\r")
        terminal.wait_for("[notes/general]", 60)


@pytest.mark.parametrize("backend", ["chroma", "sqlite_exact"])
def test_a_palace_need_not_exist_nor_the_model_and_the_settings_apply(cli, write, tmp_path, backend):
    write("notes/a.md", prose("a"))
    write("settings/config.json", json.dumps({"chunk_size": 300}))
    env = {"MEMPALACE_CONFIG_DIR": str(tmp_path / "settings")}
    done = cli("preview", "palace", "--json", "--", "mine", "notes", "--backend", backend, env=env)
    sizes = [len(one["content"]) for one in json.loads(done.out)["added"]]
    assert done.returncode == 0 and len(sizes) > 5 and max(sizes) <= 300
    assert "no palace in palace yet" in done.err and not (tmp_path / "palace").exists()


def test_an_exact_palace_is_previewed_under_its_own_model(cli, write, tmp_path):
    note, palace = write("notes/a.md", prose("a")), tmp_path / "palace"
    in_mempalace(palace, mining(note.parent), MEMPALACE_BACKEND="sqlite_exact")
    os.utime(note, (1, 1))
    before = files_in(palace)
    done = cli("preview", palace, "--json", "--", "mine", "notes", "--wing", "other")
    found = json.loads(done.out)
    assert (len(found["moved"]), found["added"], found["removed"]) == (drawers_in(palace).total(), [], [])
    assert "embedder is openai-compat" in done.err and files_in(palace) == before


def test_a_config_folder_stands_for_its_palace(cli, lived_in, write):
    write("settings/config.json", json.dumps({"palace_path": str(lived_in.palace)}))
    done = cli("preview", "settings", "--json", "--", "sync", lived_in.notes, "--apply")
    assert "gone.md" in names(json.loads(done.out)["removed"])


def test_a_failing_command_shows_what_mempalace_said(cli):
    done = cli("preview", "palace", "--", "sweep", "nowhere")
    assert done.returncode == 1 and "nowhere" in done.out.partition("MemPalace said")[2] and "status 1" in done.out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "no command"),
        ("split chats", "cannot preview `mempalace split`"),
        ("--palace palace repair", "cannot preview"),
        ("mine notes --daemon", "daemon"),
        ("mine notes --dae", "daemon"),
        ("sync --back", "daemon"),
        ("--pal=other mine notes", "name one palace"),
        ("mine notes --palace other", "name one palace"),
        ("--b qdrant mine notes", "on a server"),
        ("mine notes --backe=PGVector", "on a server"),
    ],
)
def test_a_command_that_could_reach_past_the_copy_is_refused(cli, words, said):
    done = cli("preview", "palace", "--", *words.split())
    assert (done.returncode, done.out) == (2, "") and said in done.err


def test_a_remote_back_end_is_refused_wherever_it_is_named(cli, write):
    write("remote/qdrant_backend.json", "{}")
    assert "on a server" in cli("preview", "remote", "--", "sync").err
    assert "on a server" in cli("preview", "new", "--", "sync", env={"MEMPALACE_BACKEND": "milvus"}).err


@pytest.mark.parametrize(
    ("words", "is_dry"), [("sync", True), ("sync --app", False), ("mine a --dry", True), ("mine a", False)]
)
def test_a_dry_run_is_recognised(words, is_dry):
    assert read_command(words.split(), Path("palace")).is_dry_run == is_dry


def test_without_mempalace_it_says_what_to_install(cli, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    done = cli("preview", "palace", "--with", "bare", "--", "sync")
    assert done.returncode == 2 and "install MemPalace" in done.err


def stand_in_mempalace(write, body):
    for name in ("__init__", "normalize"):
        write(f"checkout/mempalace/{name}.py", "")
    write("checkout/chromadb.py", "")
    write("checkout/mempalace/cli.py", f"import os, socket, time\ndef main():\n    {body}\n")


def test_mempalace_cannot_write_outside_the_copy(cli, write):
    note = write("note.md", "mine")
    stand_in_mempalace(write, "open('note.md', 'w')")
    done = cli("preview", "palace", "--with", "checkout", "--", "sync")
    assert "does not let it write" in done.out and note.read_text("utf-8") == "mine"


def test_mempalace_cannot_reach_a_server(cli, write):
    with socket.create_server(("127.0.0.1", 0)) as server:
        stand_in_mempalace(write, f"socket.socket().connect({server.getsockname()!r})")
        assert "does not let it use the network" in cli("preview", "palace", "--with", "checkout", "--", "sync").out


@needs_signals
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_preview_removes_its_copy(lived_in, at_home, write, tmp_path, number):
    stand_in_mempalace(write, "open(os.path.expanduser('~/started'), 'w'); time.sleep(600)")
    command = [sys.executable, "-m", "inspector", "preview", lived_in.palace, "--with", "checkout", "--", "sync"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | at_home, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while not list(tmp_path.glob("scratch/*/started")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
    assert process.returncode == 128 + number


def test_a_copy_undoes_an_unfinished_write_and_leaves_the_journal(lived_in, tmp_path):
    writing = Path(shutil.copytree(lived_in.palace, tmp_path / "writing"))
    with closing(sqlite3.connect(writing / "chroma.sqlite3")) as database:
        database.execute("PRAGMA cache_size = 1")
        database.execute("UPDATE embedding_metadata SET string_value = 'half written'")
        palace = Path(shutil.copytree(writing, tmp_path / "palace"))
    before = files_in(palace)
    assert b"half written" in (palace / "chroma.sqlite3").read_bytes()
    with sandbox(Runner(), palace) as box:
        assert not list(box.palace.glob("*-journal")) and drawers_in(box.palace) == drawers_in(lived_in.palace)
    assert files_in(palace) == before


@needs_links
def test_a_link_in_the_palace_does_not_lead_out_of_the_copy(lived_in, tmp_path):
    for path in lived_in.palace.iterdir():
        (tmp_path / path.name).symlink_to(path)
    with sandbox(Runner(), tmp_path) as box:
        assert len(list(box.palace.rglob("*.bin"))) == len(list(lived_in.palace.rglob("*.bin"))) > 0
        assert not any(path.is_symlink() for path in box.palace.rglob("*"))


def test_too_little_disk_space_is_told_before_copying(lived_in, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1 << 20))
    with pytest.raises(InspectorError, match=r"1 MiB free.*TMPDIR"), sandbox(Runner(), lived_in.palace):
        pass


def test_each_copy_made_during_a_mine_is_whole_and_the_mine_is_unharmed(write, tmp_path):
    palace, counts = tmp_path / "palace", set()
    notes = [write(f"notes/{number}.md", prose(number)) for number in range(12)]
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(in_mempalace, palace, mining(notes[0].parent))
        while not running.done():
            time.sleep(0.05)
            if (palace / "mempalace_embedder.json").exists():
                with sandbox(Runner(), palace) as box, closing(sqlite3.connect(box.palace / "chroma.sqlite3")) as copy:
                    assert copy.execute("PRAGMA quick_check").fetchone() == ("ok",)
                    counts.add(drawers_in(box.palace).total())
        running.result()
    assert counts and {source for source, *_ in drawers_in(palace)} == set(map(str, notes))
