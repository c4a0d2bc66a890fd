"""Every front end says whether a source is fine, has a problem or is not checked, under a mine that is real."""

import json
import shutil
import subprocess

import pytest

import inspector
from inspector.core.mining.project_file import read_project_file
from inspector.core.system.host import shell_line
from support.driving import opened, synchronous
from support.host import words_of
from support.palaces import in_mempalace, stored_drawers

SENTENCE = "The heron guards the spare key"
NOTES = "Some notes about the garden, and about the ferns that grow in it.\n"
ALL_CLEARS = ("good", "no warnings", "no problem was", "no speech is lost", "no turn loses", "no loss needs")


def session(*extra, rounds=3, topic="ferns"):
    records = [
        {"type": role, "message": {"role": role, "content": content}}
        for n in range(rounds)
        for role, content in (("user", f"Question {n} on {topic}"), ("assistant", f"Answer {n}" + " and so on" * 40))
    ]
    return "".join(json.dumps(record) + "\n" for record in [*records, *extra])


OMEN = {"type": "omen", "text": SENTENCE}


def all_clears_in(text):
    shown = text.rpartition("</style>")[2].lower().replace("ti-good", "")
    return [words for words in ALL_CLEARS if words in shown]


@pytest.mark.parametrize(
    "command",
    [
        "run a.jsonl",
        "read a.jsonl",
        "read a.jsonl --losses",
        "scan a.jsonl --fail-on warning",
        "scan a.jsonl --summary out.md",
        "scan a.jsonl --summary out.html",
        "report a.jsonl -o out.html",
    ],
)
def test_only_a_source_that_is_understood_gets_an_all_clear(command, cli, write, tmp_path):
    def said(content):
        write("a.jsonl", content)
        done = cli(*command.split())
        assert done.returncode == 0, done.err
        written = next(tmp_path.glob("out.*"), None)
        return written.read_text("utf-8") if written else done.out + done.err

    assert "not checked" not in said(session())
    text = said(session(OMEN))
    assert "not checked" in text and SENTENCE in text and not all_clears_in(text)


def test_json_gives_the_reasons(cli, write):
    write("chats/a.jsonl", session(OMEN))
    write("chats/b.jsonl", session(topic="moss"))
    unchecked, fine = json.loads(cli("scan", "chats", "--json").out)["files"]
    assert SENTENCE in unchecked["not_checked"][0] and fine["not_checked"] == []
    assert json.loads(cli("run", "chats/a.jsonl", "--json").out)["not_checked"] == unchecked["not_checked"]
    assert cli("scan", "chats").out.count("`key: value`") == 1


def test_a_large_chat_lists_an_unknown_turn_among_its_losses(cli, write):
    assert SENTENCE in cli("read", write("a.jsonl", session(OMEN, rounds=2200)), "--losses").out


def test_a_notebook_gives_no_all_clear(write):
    shown = inspector.trace(write("a.jsonl", session(OMEN)))._repr_html_()
    assert "not checked" in shown and not all_clears_in(shown)


@synchronous
async def test_the_tui_shows_what_is_not_checked(write, tmp_path, cases):
    write("mix/a.jsonl", session(OMEN, rounds=2))
    write("mix/notes.md", NOTES)
    async with opened(tmp_path / "mix") as user:
        await user.until("The plan has 2 commands")
        assert "1 of 2 sources is not checked" in user.screen
        await user.press("m")
        await user.until("Run these in order")
        await user.press("escape")
        await user.answer("slash", "not checked")
        assert "? not checked" in user.screen and "notes.md" not in user.screen
        await user.press("enter")
        await user.until("Findings ?")
        assert "not checked" in user.screen.splitlines()[0] and user.screen.count(SENTENCE) == 2
    async with opened(cases / "opencode-export-status-line.json") as user:
        await user.until(lambda: "not checked" in user.screen.splitlines()[0])


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le"])
def test_an_encoding_that_no_mine_has_is_converted_as_advised(encoding, cli, write):
    text = "Ключ лежит под ковриком у двери, рядом с папоротником и лейкой.\n"
    path = write("notes.txt", text.encode(encoding))
    (entry,) = json.loads(cli("scan", path, "--encoding", encoding, "--json").out)["files"]
    assert [one["code"] for one in entry["findings"]] == ["wrong_encoding", "not_checked"]
    assert json.loads(cli("run", path, "--encoding", encoding, "--json").out)["findings"] == []
    if shutil.which("iconv"):
        command = words_of(entry["findings"][0]["advice"].split("`")[1])
        assert subprocess.check_output([*command, path]).decode() == text


def test_a_file_in_utf8_is_not_to_be_converted(cli, write):
    write("notes/ascii.txt", NOTES)
    write("notes/utf8.txt", NOTES + "café")
    files = json.loads(cli("scan", "notes", "--encoding", "cp1251", "--json").out)["files"]
    assert [[one["code"] for one in entry["findings"]] for entry in files] == [["not_checked"], []]


def test_an_opencode_export_is_judged_by_what_a_real_mine_stores(cli, cases):
    path = cases / "opencode-export-status-line.json"
    (entry,) = json.loads(cli("scan", path, "--json").out)["files"]
    assert entry["not_checked"] and entry["findings"][0]["code"] == "raw_fallthrough"
    assert json.loads(cli("run", path, "--json").out)["not_checked"] == []


def test_a_scan_says_that_a_custom_pipeline_is_no_mine(cli, write):
    assert "not what a mine does" in cli("scan", write("a.md", NOTES), "-t", "line_trim").out


def test_the_mines_of_a_mixed_folder_store_what_the_scan_judged(cli, write, tmp_path):
    write("mix/notes.md", NOTES * 30)
    write("mix/loose.jsonl", session(topic="moss"))
    write("mix/chats/a.jsonl", session())
    write("mix/chats/b.jsonl", session(topic="ivy"))
    configured = {"MEMPALACE_PALACE_PATH": str(tmp_path / "p")}
    scanned = json.loads(cli("scan", tmp_path / "mix", "--json", env=configured).out)
    (folder,) = scanned["mixed_folders"]
    assert [mine["files"] for mine in folder["mines"]] == [2, 1, 1]
    assert folder["taken_as_chats"] == [str(tmp_path / "mix/notes.md")]
    printed = cli("scan", "mix", env=configured).out
    assert all(shell_line(mine["command"]) in printed for mine in folder["mines"])
    in_mempalace(tmp_path / "p", "".join(f"cli(*{mine['command'][3:]!r}, '--direct')\n" for mine in folder["mines"]))
    assert stored_drawers(tmp_path / "p") == sorted(
        (entry["path"], drawer.chunk_index, drawer.content)
        for entry in scanned["files"]
        for drawer in inspector.trace(entry["path"], mode=entry["mode"]).drawers
    )
    assert json.loads(cli("scan", "mix", "--mode", "convos", "--json").out)["mixed_folders"] == []


PROJECT_FILES = [
    *(b"", b"- a", b"rooms: []", b"wing: [a", b"wing: caf\xe9", "wing: w".encode("utf-16"), b"\xef\xbb\xbfwing: w"),
    *(b"wing:", b"wing: 2024", b"wing: 2024-01-01", b"wing: {a: b}", b"wing: w\nexclude_patterns: 3"),
    *(b"wing: w\nrooms: " + rooms for rooms in (b"", b"[]", b"[a]", b"[{name: 1}]", b"[{keywords: [a]}]")),
    *(b"wing: w\nrooms: [{name: a, keywords: %s}]" % words for words in (b"[2024]", b"['2024']", b"", b"fern")),
]


def test_a_project_file_is_a_problem_exactly_if_it_crashes_the_real_mine(write, tmp_path):
    folders = [write(f"p{n}/mempalace.yaml", content).parent for n, content in enumerate(PROJECT_FILES)]
    notes = [write(folder / "notes.md", NOTES) for folder in folders]
    code = f"""
import contextlib
for folder in {list(map(str, folders))!r}:
    with contextlib.suppress(Exception):
        cli("mine", folder, "--direct")
"""
    in_mempalace(tmp_path / "palace", code)
    stored = {source for source, *_ in stored_drawers(tmp_path / "palace")}
    assert stored
    for path, content in zip(notes, PROJECT_FILES, strict=True):
        crash = read_project_file(path.parent).crash
        warnings = [one for one in inspector.trace(path, mode="projects").findings if one.is_worth_a_look]
        assert bool(crash) == bool(warnings) == (str(path) not in stored), content
        assert not crash or "mempalace.yaml" in warnings[0].advice
