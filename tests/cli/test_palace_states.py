"""The states that real operations leave a palace in, and what `audit`, `why` and `drawers` say of each."""

import json
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from zlib import crc32

import pytest

from inspector.core.mining.settings import MineOptions
from inspector.core.palace.audit import Audit
from inspector.core.palace.store import open_palace
from inspector.core.system.host import relative_path
from inspector.samples import sample_path
from support.model import home_variables
from support.palaces import in_mempalace, mining, stored_drawers
from support.plans import HELPERS
from support.terminal import Terminal

OPERATIONS = """
import pathlib
from mempalace import mcp_server
from mempalace.palace import get_collection
from mempalace.sweeper import sweep

def mine(path, *options):
    cli("mine", f"{ROOT}/{path}", "--direct", *options)

def drawer(name, index):
    where = {"$and": [{"source_file": normpath(f"{ROOT}/{name}")}, {"chunk_index": index}]}
    found = get_collection(PALACE).get(where=where)
    return found["ids"][0], found["documents"][0]

def update(name, index, rewrite=None, **place):
    name, text = drawer(name, index)
    assert mcp_server.tool_update_drawer(name, rewrite and rewrite(text), **place)["success"]

mine("shop")
mine("chats", "--mode", "convos")
mine("forced", "--no-gitignore")
mine("backup", "--mode", "convos")
mine("rescued", "--mode", "convos")
mine("downloads/alone.jsonl", "--mode", "convos", "--wing", "sessions")
mine("thinned", "--mode", "convos", "--extract", "general")
mine("shop", "--mode", "extract")
sweep(normpath(ROOT + "/chats/swept.jsonl"), PALACE)
sweep(normpath(ROOT + "/thinned/only_swept.log"), PALACE)
row = normpath(ROOT + "/downloads/table.csv#row=1")
facts = {"source_file": row, "chunk_index": 0, "adapter_name": "rows", "filed_at": ""}
get_collection(PALACE).upsert(ids=["row"], documents=["A row that an adapter filed."], metadatas=[facts])
update("shop/corrected.md", 1, lambda text: text.replace("Line 20 of", "Put right:"))
update("shop/trimmed.md", 4, lambda text: text.rpartition("\\n")[0], wing="attic")
update("shop/lengthened.md", 2, lambda text: text + " An afterthought." * 40)
update("shop/respaced.md", 0, lambda text: text + "\\n")
update("shop/moved.md", 1, wing="attic")
update("shop/all_moved.md", 0, wing="attic", room="old_things")
update("chats/corrected.jsonl", 1, lambda text: text.replace("Answer 1", "Reply 1"))
assert mcp_server.tool_delete_drawer(drawer("shop/incomplete.md", 2)[0])["success"]
assert mcp_server.tool_delete_drawer(drawer("shop/forgotten.md", 0)[0])["success"]
cited = normpath(ROOT + "/shop/cited.md")
assert mcp_server.tool_add_drawer("shop", "general", "A note on the side.", cited)["success"]
long = mcp_server.tool_add_drawer("notes", "general", LONG)
pathlib.Path(ROOT, "long-id").write_text(long["drawer_id"])
"""
LONG = "x" * 790 + " straddles the cut " + "y" * 300


def prose(name, lines=range(70)):
    return "".join(f"Line {n} of the {name} file says rather little.\n" for n in lines)


def exchanges(name, numbers=range(4)):
    return [(f"Question {n} about {name}, if I may?", f"Answer {n} about {name}, at some length.") for n in numbers]


def chat(name, pairs):
    records = (
        {
            "type": role,
            "message": {"role": role, "content": said},
            "uuid": str(crc32(said.encode())),
            "sessionId": name,
            "timestamp": "2026-01-01T00:00:00Z",
        }
        for pair in pairs
        for role, said in zip(("user", "assistant"), pair, strict=True)
    )
    return "".join(json.dumps(record) + "\n" for record in records)


def write(root, files, mode="w"):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open(mode, newline="") as file:
            file.write(text)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("lived").resolve()
    names = "clean corrected trimmed lengthened respaced moved incomplete ignored appended rewritten cited"
    write(root, {f"shop/{name}.md": prose(name) for name in names.split()})
    write(root, {f"shop/{name}.md": prose(name, range(3)) for name in ("all_moved", "forgotten")})
    names = "clean corrected live swept copied rescued"
    write(root, {f"chats/{name}.jsonl": chat(name, exchanges(f"{name} chat")) for name in names.split()})
    decision = ("Which store?", "We decided to use Postgres because the trade-off is better, so we went with it.")
    whole = "\n\n".join(f"> {asked}\n\n[Assistant] {told}" for asked, told in exchanges("rescued chat"))
    others = {
        "forced/forced.md": prose("forced"),
        "forced/.gitignore": "*.md\n",
        "downloads/table.csv": prose("table"),
        "backup/copy.jsonl": chat("copied", exchanges("copied chat")),
        "rescued/rescued.md": whole,
        "downloads/alone.jsonl": chat("alone", exchanges("alone")),
        "downloads/unrelated.jsonl": chat("unrelated", exchanges("unrelated")),
        "thinned/thinned.jsonl": chat("thinned", [*exchanges("thinned"), decision]),
        "thinned/nothing.jsonl": chat("nothing", exchanges("zilch")),
        "thinned/only_swept.log": chat("only", exchanges("sweeping")),
        "shop/letter.rtf": r"{\rtf1\ansi " + "A letter that is long enough to be given a drawer of its own. " * 2 + "}",
        "shop/blank.rtf": r"{\rtf1\ansi }",
    }
    write(root, others)
    in_mempalace(root / "palace", f"ROOT, LONG = {str(root)!r}, {LONG!r}\n{OPERATIONS}")
    later = {
        "shop/appended.md": prose("appended", range(70, 75)),
        "shop/cited.md": prose("cited", range(70, 75)),
        "shop/.gitignore": "ignored.md\n",
        "shop/notes/new.md": prose("new"),
        "shop/tiny.md": "Too short.",
        "chats/live.jsonl": chat("live", exchanges("live chat", [4])),
        "chats/new.jsonl": chat("new", exchanges("new chat")),
        "chats/duplicate.jsonl": chat("clean", exchanges("clean chat")),
        "downloads/later.jsonl": chat("later", exchanges("later")),
    }
    write(root, later, "a")
    write(root, {"shop/rewritten.md": prose("rewritten", range(30))})
    return root


def audit_of(palace):
    return Audit(open_palace(palace), MineOptions())


def entries_of(palace, root):
    with ThreadPoolExecutor(1) as thread:
        entries = list(audit_of(palace).entries(thread))
    return {relative_path(entry.path, root): entry for entry in entries if not entry.skipped}


@pytest.fixture(scope="module")
def entries(root):
    return entries_of(root / "palace", root)


@pytest.fixture
def why(cli, root):
    return lambda text, *options: json.loads(cli("why", root / "palace", text, "--json", *options).out)["matches"]


STATES = {
    # verdict, states, severity, whether a mine would file it again, and whether that is safe
    "shop/clean.md": ("conforms", [], None, False, True),
    "shop/corrected.md": ("stale", ["corrected"], "note", False, False),
    "shop/trimmed.md": ("stale", ["corrected", "moved"], "note", False, False),
    "shop/lengthened.md": ("stale", ["corrected"], "note", False, False),
    "shop/respaced.md": ("conforms", ["corrected"], "note", False, False),
    "forced/forced.md": ("conforms", [], None, False, True),
    "shop/moved.md": ("conforms", ["moved"], "note", False, False),
    "shop/all_moved.md": ("conforms", ["moved"], "note", False, False),
    "shop/incomplete.md": ("stale", ["incomplete"], "warning", True, False),
    "shop/ignored.md": ("conforms", ["ignored"], "note", False, False),
    "shop/appended.md": ("stale", ["edited"], "warning", True, True),
    "shop/rewritten.md": ("stale", ["edited"], "warning", True, False),
    "shop/cited.md": ("stale", ["edited"], "warning", True, False),
    "chats/clean.jsonl": ("conforms", [], None, False, True),
    "chats/corrected.jsonl": ("stale", ["corrected"], "note", False, False),
    "chats/live.jsonl": ("stale", ["behind"], "note", True, True),
    "chats/swept.jsonl": ("conforms", ["stored_twice"], "warning", False, True),
    "chats/copied.jsonl": ("conforms", ["stored_twice"], "warning", False, True),
    "backup/copy.jsonl": ("conforms", ["stored_twice"], "warning", False, True),
    "chats/rescued.jsonl": ("conforms", ["stored_twice"], "warning", False, True),
    "rescued/rescued.md": ("conforms", ["stored_twice"], "warning", False, True),
}


@pytest.mark.parametrize("name", STATES)
def test_each_state_is_named(name, entries):
    entry = entries[name]
    found = entry.verdict, entry.states, entry.severity, entry.stored.would_be_refiled, entry.refiling_is_safe
    assert found == STATES[name]
    assert (entry.cause, entry.wing, entry.lost) == (next(iter(entry.states), None), name.partition("/")[0], 0)


def test_a_real_mine_files_again_what_was_predicted_and_harms_only_the_unsafe(root, entries, tmp_path):
    def rows_by_file(palace):
        opened, found = open_palace(palace), {}
        texts = opened.all_texts()
        for row in opened.rows():
            name = relative_path(row.metadata.get("source_file") or root, root)
            found.setdefault(name, set()).add((row.metadata["filed_at"], texts[row.key]))
        return found

    palace = Path(shutil.copytree(root / "palace", tmp_path / "palace"))
    new = audit_of(palace).new_files()
    mines = (
        f"cli('mine', {str(root / name)!r}, '--mode', {mode!r}, '--direct')\n"
        for name, mode in (("shop", "projects"), ("chats", "convos"))
    )
    in_mempalace(palace, "".join(mines))
    before, after = rows_by_file(root / "palace"), rows_by_file(palace)
    refiled = {name for name in entries if before[name] != after[name]}
    assert refiled == {name for name, entry in entries.items() if entry.stored.would_be_refiled}
    for name in refiled - {"shop/incomplete.md"}:
        old, now = ({line for _, text in rows[name] for line in text.split("\n")} for rows in (before, after))
        is_all_kept = all(any(line in kept for kept in now) for line in old)
        assert is_all_kept == entries[name].refiling_is_safe, name
    gained = after.keys() - before.keys() - {"chats/duplicate.jsonl"}  # which gets only a registry row
    assert gained == {relative_path(file.path, root) for file in new}
    assert audit_of(palace).new_files() == []


def test_new_files_are_those_of_mined_folders(root):
    found = {
        relative_path(file.path, root): (file.folder.name, file.mode, file.wing, file.may_be_deleted)
        for file in audit_of(root / "palace").new_files()
    }
    assert found == {
        "shop/notes/new.md": ("shop", "projects", "shop", False),
        "shop/forgotten.md": ("shop", "projects", "shop", True),
        "chats/new.jsonl": ("chats", "convos", "chats", False),
    }


def test_a_home_folder_is_never_walked(root, monkeypatch):
    for name, value in home_variables(root / "shop").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("USERPROFILE", str(root / "shop"))
    assert [file.path.name for file in audit_of(root / "palace").new_files()] == ["new.jsonl"]


def test_other_writers_are_not_checked_and_their_files_have_drawers(cli, root):
    done = cli("audit", root / "palace", "--folder", root, "--json")
    result = json.loads(done.out)
    skipped = {Path(skip["path"]).name: skip for skip in result["skipped"]}
    for name, has_drawers, word in (
        ("letter.rtf", True, "document"),
        ("blank.rtf", False, "no text"),
        ("thinned.jsonl", True, "--extract general"),
        ("nothing.jsonl", False, "--extract general"),
        ("only_swept.log", True, "swept"),
    ):
        assert bool(skipped[name]["drawers"]) == has_drawers and word in skipped[name]["not_checked"][0], name
        assert (skipped[name]["path"] in result["without_drawers"]) != has_drawers, name
    assert str(root / "downloads/table.csv") not in result["without_drawers"]
    assert done.returncode == 0 and "violation" not in result["summary"]["verdicts"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Line 20 of the corrected", "corrected by hand"),
        ("Answer 1 about corrected", "corrected by hand"),
        ("Line 69 of the trimmed", "corrected by hand"),
        ("Line 37 of the incomplete", "we cannot tell which"),
        ("Answer 2 about thinned", "--extract general"),
        ("Answer 2 about zilch", "--extract general"),
        ("Answer 4 about live", "has changed"),
        ('"sessionId": "only"', "the sweeper"),
    ],
)
def test_why_gives_the_observed_reason_for_text_in_no_drawer(text, reason, why):
    matches = why(text)
    assert matches and all(not match["drawers"] and reason in match["not_stored"] for match in matches)


@pytest.mark.parametrize(
    ("text", "wing", "reason"),
    [
        ("Line 22 of the corrected", "shop", "no stage"),
        ("Put right", "shop", "corrected by hand"),
        ("Line 22 of the moved", "attic", "no stage"),
        ("Line 3 of the moved", "shop", "no stage"),
        ("decided to use Postgres", "thinned", "no stage"),
        ("Answer 2 about sweeping", None, "the sweeper"),
        ("straddles the cut", "notes", "slice of the longer drawer"),
    ],
)
def test_why_finds_stored_text_where_it_is_now(text, wing, reason, why):
    (match,) = why(text)
    assert match["drawers"] and match["wing"] == wing and reason in match["reason"]


def test_why_names_the_wing_that_a_filter_leaves_out(cli, root, why):
    assert why("Line 22 of the moved", "--wing", "shop") == [] and why("Line 22 of the moved", "--wing", "attic")
    assert "stored in the wing attic" in cli("why", root / "palace", "Line 22 of the moved", "--wing", "shop").err


def test_the_id_of_a_longer_drawer_gives_its_slices_joined(cli, root, why):
    name = (root / "long-id").read_text("utf-8")
    (drawer,) = json.loads(cli("drawers", root / "palace", "--id", name, "--json").out)["drawers"]
    assert (drawer["id"], drawer["content"], drawer["wing"], drawer["room"]) == (name, LONG, "notes", "general")
    assert drawer["metadata"]["parent_drawer_id"] == name and why(name)[0]["drawer_ids"] == [name]


def test_queued_writes_are_read_as_mempalace_will_apply_them(root, tmp_path):
    palace = Path(shutil.copytree(root / "palace", tmp_path / "palace"))
    rows = {row.id: row.metadata for row in open_palace(palace).rows()}
    first, second = (
        name
        for name, facts in rows.items()
        if facts.get("source_file") == str(root / "shop/clean.md") and facts["chunk_index"] < 2
    )
    update = json.dumps({"chroma:document": "Written just before the end.", "last_modified": "2030-01-01"})
    with closing(sqlite3.connect(palace / "chroma.sqlite3")) as database, database:
        # No operation can be stopped between the queue and the tables, so the writes are put in the queue directly.
        (topic,) = database.execute("SELECT topic FROM embeddings_queue WHERE id = ?", [first]).fetchone()
        query = "INSERT INTO embeddings_queue (operation, topic, id, metadata) VALUES (?, ?, ?, ?)"
        database.executemany(query, [(1, topic, first, update), (3, topic, second, None)])
    assert entries_of(palace, root)["shop/clean.md"].states == ["incomplete", "corrected", "queued"]
    opened = open_palace(palace)
    texts = opened.all_texts()
    ours = sorted(
        (row.metadata["source_file"], row.metadata["chunk_index"], texts[row.key])
        for row in opened.rows()
        if "chunk_index" in row.metadata
    )
    assert ours == stored_drawers(palace)


def test_the_palace_is_found_without_being_named(cli, root, tmp_path):
    def audits(*arguments, **variables):
        unset = dict.fromkeys(("MEMPALACE_PALACE_PATH", "MEMPALACE_PALACE", "MEMPAL_PALACE_PATH"), "")
        return cli("audit", *arguments, "--source", "shop/clean.md", "--json", env=unset | variables)

    (tmp_path / "config.json").write_text(json.dumps({"palace_path": str(root / "palace")}))
    for done in (
        audits(MEMPALACE_CONFIG_DIR=str(tmp_path)),
        audits(MEMPALACE_PALACE=str(root / "palace"), MEMPAL_PALACE_PATH="nowhere"),
        audits(tmp_path),
        audits(root),
    ):
        assert len(json.loads(done.out)["sources"]) == 1
    done = audits(MEMPALACE_CONFIG_DIR=str(tmp_path), MEMPAL_PALACE_PATH=str(tmp_path / "nowhere"))
    assert done.returncode == 2 and "nowhere, where there is no palace" in done.err


def test_speech_that_a_mined_rescue_holds_counts_as_stored(cli, tmp_path):
    def codes():
        sources = json.loads(cli("audit", palace, "--json").out)["sources"]
        assert not any(source["states"] for source in sources)
        return {finding["code"] for source in sources for finding in source["findings"]}

    (chats := tmp_path / "chats").mkdir()
    shutil.copy(sample_path("claude-code.jsonl"), chats)
    in_mempalace(palace := tmp_path / "palace", mining(chats=chats))
    assert "speech_dropped" in codes()
    with Terminal([sys.executable, "-m", "inspector", palace], size=(300, 40)) as terminal:
        terminal.wait_for("1 source checked")
        terminal.send("\r")
        terminal.wait_for("Findings")
        terminal.send("f")
        terminal.wait_for("PALACE", 30)  # where a file's own advice would say FILE
    rescue = json.loads(cli("rescue", palace, "-o", tmp_path / "rescued", "--json").out)
    commands = (f"sys.argv = {[*command, '--direct']!r}; main()\n" for command in rescue["plan"])
    in_mempalace(palace, "from mempalace.cli import main\n" + "".join(commands))
    assert "speech_dropped" not in codes()
    words = rescue["written"][0]["restored"][0]
    matches = json.loads(cli("why", palace, words, "--json").out)["matches"]
    assert any("stored from the rescued" in (match["not_stored"] or "") for match in matches)


def test_an_autocorrected_chat_can_be_corrected_or_behind_and_a_silent_one_needs_no_rescue(cli, tmp_path):
    write(tmp_path, {f"chats/{name}.jsonl": chat(name, exchanges(f"quince {name}")) for name in ("Fixed", "Live")})
    write(tmp_path, {"chats/silent.jsonl": '{"type": "summary", "summary": "Gateway port", "leafUuid": "n1"}\n'})
    correct = f"tool('update_drawer', first_drawer({str(tmp_path / 'chats/Fixed.jsonl')!r}), 'Put right.')"
    in_mempalace(palace := tmp_path / "palace", HELPERS + mining(chats=tmp_path / "chats") + correct, autocorrects=True)
    assert any("about since" in text for *_, text in stored_drawers(palace))
    write(tmp_path, {"chats/Live.jsonl": chat("Live", exchanges("more", [5]))}, "a")
    sources = {Path(one["path"]).stem: one for one in json.loads(cli("audit", palace, "--json").out)["sources"]}
    assert (sources["Fixed"]["states"], sources["Live"]["states"]) == (["corrected"], ["behind"])
    assert sources["Fixed"]["verdict"] == "stale"
    (scanned,) = json.loads(cli("scan", "chats/silent.jsonl", "--json").out)["files"]
    for source in (sources["silent"], scanned):
        assert "nothing to rescue" in source["findings"][0]["advice"]
