"""A palace that has been lived in: mined, added to, swept, and left behind by its files."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from inspector.samples import sample_path
from support.driving import opened, synchronous
from support.palaces import in_mempalace, mining

OTHER_WRITERS = """
from mempalace import mcp_server
from mempalace.diary_ingest import ingest_diaries
from mempalace.sweeper import sweep
clean = normpath(ROOT + "/project/clean.md")
assert mcp_server.tool_add_drawer("project", "general", "On the okapi.", clean)["success"]
assert mcp_server.tool_diary_write("me", "Dear diary, nothing happened.")["success"]
ingest_diaries(normpath(ROOT + "/diary"), PALACE)
sweep(normpath(ROOT + "/swept.jsonl"), PALACE)
"""


def session(turns, **more):
    records = (
        {"type": role, "message": {"role": role, "content": said}, "uuid": str(n), **more}
        for n, (role, said) in enumerate(turns)
    )
    return "\n".join(map(json.dumps, records))


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    root = tmp_path_factory.mktemp("mined").resolve()
    project, chats, diary = (root / name for name in ("project", "chats", "diary"))
    for folder in (project, chats, diary):
        folder.mkdir()
    for name in ("clean", "crlf", "edited", "deleted", "tampered", "touched", "zero", "shrunk"):
        text = "\n" + "".join(f"Sentence {n} of the {name} file says little.\n" for n in range(70))
        text = {"crlf": text.replace("\n", "\r\n"), "zero": text.replace("Sentence 7 ", "\0")}.get(name, text)
        (project / f"{name}.md").write_bytes(text.encode())
    (project / "tiny.md").write_text("too short to mine")
    (project / "guide.rst").write_text("A guide that is long enough, but has a suffix that is not read.")
    shutil.copy(sample_path("claude-code.jsonl"), chats)
    shutil.copy(sample_path("chatgpt.json"), chats)
    export = json.loads(sample_path("chatgpt.json").read_text("utf-8"))
    newer = json.loads(json.dumps(export[1]).replace("dough", "pastry").replace("bread", "pie"))
    (chats / "later.json").write_text(json.dumps([export[0], newer]))
    turns = [("user", "a line that ends in spaces  \nand more"), ("assistant", "Yes.\n\n   indented")] * 3
    (chats / "spaces.jsonl").write_text(session(turns))
    (chats / "short.jsonl").write_text(session(turns[:2]))
    (chats / "old.jsonl").write_text(
        session([("user", "Which way now, if any?"), ("assistant", "Left.\n---\nThen right.")] * 3)
    )
    (chats / "raw.json").write_text(json.dumps({"rows": [f"row number {n}" for n in range(48)]}, indent=2), newline="")
    (diary / "2026-01-02.md").write_text(
        "Before any heading.\n## Morning\nA walk by the river, and then a long breakfast."
    )
    (root / "swept.jsonl").write_text(
        session([("user", "Sweep the quagga"), ("assistant", "Done")], sessionId="s", timestamp="1")
    )
    in_mempalace(root / "palace", f"ROOT = {str(root)!r}\n" + mining(project, chats) + OTHER_WRITERS)
    (project / "edited.md").write_text("Something else entirely, which is long enough to be given a drawer.")
    (project / "shrunk.md").write_text("Nearly nothing.")
    (project / "new.md").write_text("A file that came after the mine, and that is long enough for a drawer.")
    (project / "deleted.md").unlink()
    os.utime(project / "touched.md", (1, 1))
    with closing(sqlite3.connect(root / "palace/chroma.sqlite3")) as database, database:
        for old, new in (("30 of the tampered", "30 of a forged"), ("\n---\nThen right.", "")):
            database.execute("UPDATE embedding_metadata SET string_value = replace(string_value, ?, ?)", (old, new))
        of_old = "SELECT id FROM embedding_metadata WHERE key = 'source_file' AND string_value LIKE '%old.jsonl'"
        database.execute(f"DELETE FROM embedding_metadata WHERE key = 'convo_chunker_version' AND id IN ({of_old})")
    return root


def verdicts(result):
    return {Path(source["source_file"]).name: (source["verdict"], source["cause"]) for source in result["sources"]}


def test_the_audit_finds_each_verdict_and_changes_nothing(cli, mined):
    def contents():
        return {path: path.read_bytes() for path in (mined / "palace").rglob("*") if path.is_file()}

    before = contents()
    done = cli("audit", mined / "palace", "--folder", mined / "project", "--json")
    result = json.loads(done.out)
    sources = {Path(source["source_file"]).name: source for source in result["sources"]}
    fine = "clean.md touched.md claude-code.jsonl chatgpt.json later.json spaces.jsonl short.jsonl raw.json"
    assert verdicts(result) == dict.fromkeys(fine.split(), ("conforms", None)) | {
        "tampered.md": ("violation", None),
        "crlf.md": ("violation", "known_habit"),
        "zero.md": ("violation", "known_habit"),
        "edited.md": ("stale", "edited"),
        "shrunk.md": ("stale", "left_behind"),
        "old.jsonl": ("stale", "older_chunker"),
        "deleted.md": ("missing", None),
    }
    assert next(iter(sources)) == "tampered.md" and sources["tampered.md"]["lost"] > 0
    assert sources["crlf.md"]["undeclared"] == ["newline_normalize"] and sources["clean.md"]["drawers"] == 5
    assert "NUL became U+FFFD" in " ".join(sources["zero.md"]["explanation"])
    assert sources["claude-code.jsonl"]["findings"][0]["code"] == "speech_dropped"
    others = {Path(skip["path"]).name: (skip["drawers"], skip["reason"]) for skip in result["skipped"]}
    for name, count, word in (
        ("clean.md", 1, "hand"),
        ("(no source)", 1, "diary"),
        ("2026-01-02.md", 1, "diary"),
        ("swept.jsonl", 2, "swept"),
    ):
        assert others[name][0] == count and word in others[name][1]
    reasons = {Path(file["path"]).name: file["reason"] for file in result["not_mined"]}
    assert [Path(path).name for path in result["without_drawers"]] == ["guide.rst", "new.md", "tiny.md"]
    assert (
        ".rst" in reasons["guide.rst"]
        and "would store it now" in reasons["new.md"]
        and "under 50" in reasons["tiny.md"]
    )
    assert done.returncode == 1 and contents() == before

    for options in ([], ["--sample", "2"]):
        assert cli("audit", mined / "palace", "--source", "no-such", *options).returncode == 1


def test_nothing_is_advised_that_could_destroy_a_drawer(cli, mined):
    said = cli("audit", mined / "palace", "--folder", mined / "project", "--all").out
    said += "".join(cli("why", mined / "palace", text).out for text in ("Something else", "Then right"))
    assert "only copy" in said and "text that the file has lost is gone for good" in said
    assert not re.search(
        r"delete_by_source|remove its|`touch`|mine (it|that|the \w+) again|in place of this file", said
    )


def test_a_source_that_conforms_is_not_called_good_if_it_is_not(cli, mined):
    printed = cli("audit", mined / "palace", "--all").out
    for row in (
        "✗ altered .*tampered.md",
        "! file gone .*deleted.md",
        "✓ good .*clean.md",
        "! text lost .*\n.*claude-code.jsonl",
    ):
        assert re.search(row, printed)


def test_mining_again_does_what_the_warning_says(cli, mined, tmp_path):
    palace = Path(shutil.copytree(mined / "palace", tmp_path / "palace"))
    tampered = mined / "project/tampered.md"
    date = tampered.stat().st_mtime_ns
    os.utime(tampered)
    try:
        in_mempalace(palace, mining(mined / "project", mined / "chats"))
        remaining = verdicts(json.loads(cli("audit", palace, "--json").out))
    finally:
        os.utime(tampered, ns=(date, date))
    wrong = {name for name, (verdict, _) in remaining.items() if verdict != "conforms"}
    assert wrong == {"crlf.md", "zero.md", "shrunk.md", "deleted.md"}
    for gone in ("30 of a forged", "Sentence 3 of the edited"):
        assert [cli("why", one, gone).returncode for one in (mined / "palace", palace)] == [0, 1]


DIES_WHILE_WRITING = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE embedding_metadata SET string_value = 'half written' || string_value")
os._exit(0)
"""


def test_a_palace_whose_writer_died_is_read_and_left_as_it_is(cli, mined, tmp_path):
    palace = Path(shutil.copytree(mined / "palace", tmp_path / "palace"))
    subprocess.run([sys.executable, "-c", DIES_WHILE_WRITING, palace / "chroma.sqlite3"], check=True)
    before = {path: path.read_bytes() for path in palace.glob("chroma*")}
    assert palace / "chroma.sqlite3-journal" in before
    (scratch := tmp_path / "scratch").mkdir()
    audits = [cli("audit", one, "--json", env={"TMPDIR": str(scratch)}).out for one in (palace, mined / "palace")]
    assert verdicts(json.loads(audits[0])) == verdicts(json.loads(audits[1]))
    assert before == {path: path.read_bytes() for path in palace.glob("chroma*")} and not list(scratch.iterdir())


def test_audit_filters_and_remaps(cli, mined, tmp_path):
    def audit(*options):
        return json.loads(cli("audit", mined / "palace", "--json", *options).out)["sources"]

    moved = shutil.copytree(mined / "project", tmp_path / "moved")
    (source,) = audit("--source", "clean.md", "--remap", f"{mined / 'project'}={moved}")
    assert (source["verdict"], source["path"]) == ("conforms", str(moved / "clean.md"))
    assert len(audit("--wing", source["wing"])) == 8 and len(audit("--sample", "2")) == 2


def test_why_answers_from_what_is_stored(cli, mined):
    def why(text):
        matches = json.loads(cli("why", mined / "palace", text, "--json").out)["matches"]
        return [
            (Path(match["path"]).name, match["drawers"], match["not_stored"] or match["reason"]) for match in matches
        ]

    assert why("Sentence 3 of the clean") == [("clean.md", [0], "no stage touched it")]
    assert why("Sentence 3 of the deleted") == [
        ("deleted.md", [0], "stored by the project miner, from a file that is gone")
    ]
    assert why("Sentence 3 of the tampered") == [("tampered.md", [0], "no stage touched it")]
    assert why("okapi") == [("clean.md", [0], "stored by hand")] and why("quagga")[0][2] == "stored by the sweeper"
    for text, reason in (
        ("Something else", "has changed"),
        ("30 of the tampered", "no stored drawer"),
        ("FATAL", "Bash"),
        ("Then right", "older chunker"),
    ):
        assert why(text) and all(not drawers and reason in said for _, drawers, said in why(text))


def test_a_drawers_id_leads_to_its_place(cli, mined):
    (match,) = json.loads(cli("why", mined / "palace", "Sentence 44 of the crlf", "--json").out)["matches"]
    (drawer,) = json.loads(cli("drawers", mined / "palace", "--id", match["drawer_ids"][0], "--json").out)["drawers"]
    original = (mined / "project/crlf.md").read_bytes()[drawer["raw_start"] : drawer["raw_end"]]
    assert original.decode().replace("\r\n", "\n") == drawer["content"] and drawer["line"] > 30
    for question in (drawer["id"], drawer["content"]):
        assert f"line {drawer['line']}," in cli("why", mined / "palace", question).out


@pytest.mark.parametrize(("name", "said"), [("chroma.sqlite3", "schema"), ("qdrant_backend.json", "qdrant")])
def test_a_palace_that_cannot_be_read_is_named(name, said, cli, tmp_path):
    with closing(sqlite3.connect(tmp_path / name)) as database:
        database.execute("CREATE TABLE other(a)")
    done = cli("audit", tmp_path)
    assert done.returncode == 2 and said in done.err


@synchronous
async def test_reviewing_a_palace(mined):
    async with opened(mined / "palace") as user:
        await user.until("15 sources checked")
        await user.answer("slash", "known habit newline")
        await user.press("enter")
        await user.until("known habit of MemPalace")
        await user.press("number_sign")
        await user.until("stored drawers")
        await user.press("escape", "escape")
        await user.until("Audit of")
        await user.answer("slash", "Sentence 44 of the clean")
        await user.until("1 match, 1 in a drawer")
        await user.press("enter")
        await user.until("1 match")
        await user.press("escape", "escape")
        await user.until("Audit of")
        await user.answer("slash", "spaces.jsonl")
        await user.press("enter")
        await user.until("(conforms)")
        await user.until("drawer 0")
        assert "adapter output" not in user.screen


@synchronous
async def test_a_palaces_drawer_can_be_drawn_with_or_without_a_file(cli, mined, tmp_path, monkeypatch):
    sources = json.loads(cli("audit", mined / "palace", "--json").out)["sources"]
    good = sum(source["drawers"] for source in sources if source["severity"] in (None, "note"))
    async with opened(mined / "palace", "--review", tmp_path / "review.json") as user:
        await user.until(lambda: "checked" in user.screen and "working, " not in user.screen)
        # The first drawer is of the worst source, and the last before the good ones was not written by a miner.
        monkeypatch.setattr("random.sample", lambda numbers, _: [numbers[0], numbers[-1 - good]])
        await user.answer("r", 2)
        await user.until("Drawer 1 of 2")
        screens = [user.screen]
        await user.press("plus", "right_square_bracket", "plus")
        await user.until("Drawer 2 of 2")
        screens.append(user.screen)
    assert ["no file to compare with" in screen for screen in screens] == [False, True]
    marks = json.loads((tmp_path / "review.json").read_text("utf-8"))["drawer_marks"]
    assert len(marks) == 2 and all(mark["id"] for mark in marks)
