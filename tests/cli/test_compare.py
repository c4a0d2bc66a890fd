"""`compare`, on the installed MemPalace and on copies of it with one line changed."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from inspector.core.review.compare import VersionComparison, sides_of
from inspector.core.review.listing import PathFilter
from inspector.tui.app import InspectorApp
from inspector.view.review.launch import ReviewComparison
from support.driving import User, synchronous


def chat(prompt):
    turns = (("user", prompt), ("assistant", "It is on the second shelf, behind the sugar."))
    return "\n".join(json.dumps({"type": role, "message": {"content": words}}) for role, words in turns)


@pytest.fixture
def corpus(write):
    write("corpus/plain.jsonl", chat("Where is the flour?"))
    write("corpus/hooked.jsonl", chat("Where is the flour?\nCURRENT TIME: is when I bake"))
    write("corpus/notes.md", "A line of a note that is long enough.\r\n" * 40)
    write("corpus/query.sql", "SELECT name, amount FROM ingredients WHERE shelf = 2 ORDER BY name;\n")
    return write("corpus/short.md", "Too short.").parent


@pytest.fixture
def edited(tmp_path):
    def copy_with(file, old, new):
        package = tmp_path / "checkout/mempalace"
        shutil.copytree(Path(find_spec("mempalace").origin).parent, package, ignore=shutil.ignore_patterns("*.pyc"))
        code = (package / file).read_text()
        assert old in code
        (package / file).write_text(code.replace(old, new, 1))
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


@pytest.mark.parametrize(
    ("file", "old", "new", "names"),
    [
        ("miner.py", '".sql",', "", {"query.sql"}),
        ("miner.py", "start = end - chunk_overlap if", "start = end if", {"notes.md"}),
        (
            "normalize.py",
            "def normalize_conversations(",
            "normalize_conversations = lambda _: os._exit(1)\ndef _(",
            {"plain.jsonl", "hooked.jsonl"},
        ),
    ],
)
def test_it_finds_exactly_the_files_that_an_edit_changes(file, old, new, names, cli, corpus, edited):
    assert differing(cli("compare", corpus, "--with", edited(file, old, new), "--json")).keys() == names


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
