"""`compare`, on the installed MemPalace and on copies of it with one line changed."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from inspector.core.review.compare import VersionComparison
from inspector.core.review.listing import PathFilter
from inspector.core.review.sides import sides_of
from inspector.tui.app import InspectorApp
from inspector.view.review.launch import ReviewComparison
from support.driving import User, synchronous


def chat(prompt):
    turns = (("user", prompt), ("assistant", "It is on the second shelf, behind the sugar."))
    return "\n".join(json.dumps({"type": role, "message": {"content": words}}) for role, words in turns)


@pytest.fixture
def corpus(write):
    write("corpus/plain.jsonl", chat("Where is the flour?"))
    write("corpus/hooked.jsonl", chat("Where is the yeast?\nCURRENT TIME: is when I bake"))
    write("corpus/notes.md", "A line of a note that is long enough.\r\n" * 40)
    write("corpus/query.sql", "SELECT name, amount FROM ingredients WHERE shelf = 2 ORDER BY name;\n")
    return write("corpus/short.md", "Too short.").parent


@pytest.fixture
def edited(tmp_path):
    package = tmp_path / "checkout/mempalace"
    shutil.copytree(Path(find_spec("mempalace").origin).parent, package, ignore=shutil.ignore_patterns("*.pyc"))

    def copy_with(file, old, new):
        code = (package / file).read_text("utf-8")
        assert old in code
        (package / file).write_text(code.replace(old, new, 1), "utf-8")
        return package.parent

    return copy_with


def test_two_sides_that_cannot_cut_anything_do_not_agree(cli, corpus, edited):
    broken = edited("miner.py", "def chunk_text(", "def renamed(")
    done = cli("compare", corpus, "--with", broken, "--with", broken)
    assert (done.returncode, done.out) == (2, "") and "chunk_text" in done.err


def differing(done):
    return {Path(file["path"]).name: file for file in json.loads(done.out)["files"] if not file["same"]}


def test_the_installed_release_is_what_we_predict(cli, cases, corpus):
    done = cli("compare", cases, corpus, cases / "claude-code-nul.jsonl", "--with", sys.executable, "--json")
    assert (differing(done), done.returncode) == ({}, 0) and len(json.loads(done.out)["files"]) > 30
    assert "autocorrect" in done.err


def test_an_edit_to_the_reading_shows_the_speech_that_it_saves(cli, corpus, edited, tmp_path):
    checkout = edited("normalize.py", '"CURRENT TIME:"', '"NO SUCH TIME:"')
    done = cli("compare", corpus, "--with", sys.executable, "--with", checkout, "--json")
    (file,) = differing(done).values()
    assert (Path(file["path"]).name, file["drawers"], file["removed"], file["added"]) == ("hooked.jsonl", [1, 1], 0, 23)
    assert (file["speech_gained"], file["speech_lost"], done.returncode) == (["CURRENT TIME: is when I bake"], [], 1)
    assert not list(checkout.rglob("*.pyc")) and not list(tmp_path.rglob("*.sqlite3"))


def test_an_edit_to_the_miner_itself_shows_in_a_folder_and_in_a_file_named_alone(cli, corpus, edited, write):
    alone = write("elsewhere/long.rst", "A line of a page that is long enough.\n" * 40)
    checkout = edited("miner.py", "    content = content.strip()\n", "    content = content.strip()[:500]\n")
    files = differing(cli("compare", corpus, alone, "--with", checkout, "--json"))
    assert {name: file["drawers"][1] for name, file in files.items()} == {"notes.md": 1, "long.rst": 1}
    assert all(file["drawers"][0] > 1 and file["removed"] > 700 for file in files.values())


def test_it_shows_changes_in_the_choice_of_files_and_in_wings_and_rooms(cli, corpus, edited, write):
    write("corpus/node_modules/readme.md", "A note that is long enough for a drawer, in a folder of tools.")
    write("corpus/node_modules/unwanted.md", "Another note that is long enough for a drawer, in that folder.")
    write("corpus/copies/plain.jsonl", chat("Where is the flour?"))
    edited("miner.py", '".sql",', "")
    edited("miner.py", "not should_skip_dir(d)", "True")
    edited("miner.py", "room = detect_room(filepath, content, rooms, project_path)", 'room = "attic"')
    edited("convo_miner.py", "wing = _resolve_wing(convo_path, wing)", 'wing = "talk"')
    checkout = edited("convo_miner.py", "mined_content_hashes[(wing, h)] = source_file", "pass")
    done = cli("compare", corpus, "--with", checkout, "--exclude", "unwanted.md", "--json")
    files = {Path(file["path"]).relative_to(corpus).as_posix(): file for file in json.loads(done.out)["files"]}
    assert [name for name, file in files.items() if file["same"]] == ["short.md"] and len(files) == 7
    assert (files["query.sql"]["taken"], files["node_modules/readme.md"]["taken"]) == ([True, False], [False, True])
    assert (files["notes.md"]["room"], files["notes.md"]["removed"]) == (["general", "attic"], 0)
    assert (files["hooked.jsonl"]["wing"], files["copies/plain.jsonl"]["drawers"]) == (["corpus", "talk"], [0, 1])


def test_a_crash_is_one_files_result_and_the_mine_goes_on(cli, corpus, edited, write):
    for name in ("dies", "raises"):
        write(f"corpus/{name}.jsonl", chat(f"Which one {name}?"))
    write("corpus/later/fine.jsonl", chat("Where is the salt?"))
    write("corpus/later/plain-again.jsonl", chat("Where is the flour?"))
    crashes = (
        'source_file = str(filepath); "dies." in filepath.name and os._exit(1); 1 / ("raises." not in source_file)'
    )
    checkout = edited("convo_miner.py", "files_processed = i\n", f"files_processed = i; {crashes}\n")
    done = cli("compare", corpus, "--include", "*.jsonl", "--with", checkout, "--json")
    files = differing(done)
    assert files.keys() == {"dies.jsonl", "raises.jsonl"} and len(json.loads(done.out)["files"]) == 6
    assert "ZeroDivisionError" in files["raises.jsonl"]["not_mined"][1]
    assert "duplicate of plain.jsonl" in done.out


@pytest.mark.parametrize("side", ["corpus", "absent", "/bin/true"])
def test_a_side_that_is_none_is_a_usage_error(side, cli, corpus):
    done = cli("compare", corpus, "--with", side)
    assert done.returncode == 2 and side in done.err and "Traceback" not in done.err


@synchronous
async def test_a_file_opens_as_a_diff_from_the_review(corpus, edited):
    checkout = edited("normalize.py", '"CURRENT TIME:"', '"NO SUCH TIME:"')
    with sides_of([str(checkout)], spellcheck=False) as (before, after, _):
        launch = ReviewComparison(VersionComparison([corpus], before, after, None, PathFilter()))
        async with InspectorApp(launch).run_test(size=(140, 30)) as pilot:
            user = User(pilot)
            await user.until("5 sources checked, 1 worth a look")
            await user.press("enter")
            assert any("+CURRENT TIME: is when I bake" in row for row in user.diff_rows())
            assert "format text" not in user.screen
