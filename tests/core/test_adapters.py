"""Verdicts on adapters, held against what `mempalace mine --source` does with the same ones."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from mempalace.sources import AdapterSchema, DrawerRecord, SourceRef

from inspector.testing import assert_conforms, verify
from support import real_adapters
from support.driving import opened, synchronous
from support.generators import role_stream
from support.palaces import in_mempalace

FILE = Path(real_adapters.__file__)
PROSE = "".join(f"Line {n} of a long and rather dull file.\n" + "\n" * (n % 7 == 0) for n in range(60))
CHAT = "".join(f"> Question {n}, which is long enough?  \nAnswer {n}.\n\n" for n in range(5)) + "A draft\n\nof a draft"

# Each with its problems, and with what a real mine does: stores `all` of the drawers, `some`, or `stops`.
EXPECTED = {
    "Folder": ([], "all"),
    "HasAWing": ([], "all"),
    "HintsAWing": ([], "all"),
    "UsesTheContext": ([], "all"),
    "CutsAsAProject": ([], "all"),
    "CutsSmaller": ([], "all"),
    "CutsAsAChat": ([], "all"),
    "CutsItsOwnWay": (["warning dropped_by_chunker"], "all"),
    "SkipsAFile": (["warning no_drawer"], "all"),
    "Incremental": (["warning refused_capability"], "stops"),
    "SharesAnId": (["error duplicate_id"], "some"),
    "LacksAField": (["error missing_field"], "all"),
    "GivesNothing": (["error no_drawers"], "all"),
    "NestsMetadata": (["error rejected_drawer", "warning undeclared_field"], "stops"),
    "WritesNestedMetadata": (["error rejected_drawer"], "stops"),
    "YieldsADict": (["error wrong_type"], "stops"),
    "ReturnsNone": (["error no_iterator"], "stops"),
    "AsksToSkip": (["error unknown_method"], "stops"),
}


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapters") / "notes"
    (folder / "deep").mkdir(parents=True)
    (folder / "a.md").write_text(PROSE, newline="")
    (folder / "deep/b #1.md").write_text(CHAT, newline="")
    return folder


@pytest.fixture(scope="module")
def really_mined(notes):
    code = f"""
import json, runpy
from mempalace.cli import mine_source_adapter
from mempalace.palace import get_collection
from mempalace.sources import register
classes, outcomes = runpy.run_path({str(FILE)!r}), {{}}
for name in {list(EXPECTED)!r}:
    register(name, classes[name])
    try:
        mine_source_adapter(source_name=name, source_path={str(notes)!r}, palace_path=PALACE + name)
        outcomes[name] = get_collection(PALACE + name).get().metadatas
    except Exception:
        outcomes[name] = None
print(json.dumps(outcomes))
"""
    return json.loads(in_mempalace(notes.with_name("palace"), code).splitlines()[-1])


def problems_of(result):
    return [f"{problem.severity} {problem.code}" for problem in result.problems if problem.code != "no_wing"]


def test_each_verdict_is_what_a_real_mine_does(notes, really_mined):
    for name, (problems, fate) in EXPECTED.items():
        result, stored = verify(getattr(real_adapters, name), notes), really_mined[name]
        assert (name, problems_of(result)) == (name, problems)
        assert result.conforms == ("error" not in "".join(problems)) and not result.repair, name
        given = sum(item.chunks for item in result.items)
        assert fate == ("stops" if stored is None else "all" if len(stored) == given else "some"), name
        if stored:
            is_wingless = any(problem.code == "no_wing" for problem in result.problems)
            assert is_wingless == any("wing" not in metadata for metadata in stored), name
    assert not any("author" in metadata for metadata in really_mined["LacksAField"])


def test_no_drawers_is_said_in_those_words_and_gets_no_repair(notes, cli, write):
    assert "no drawers at all" in str(verify(real_adapters.GivesNothing, notes))
    done = cli("verify", notes / "a.md", "--output", write("out", '{"drawers": []}'), "-t", "line_trim", "--json")
    result = json.loads(done.out)
    assert (done.returncode, result["repair"]) == (1, None) and "no drawers at all" in result["explanation"][0]


def test_a_declared_chunkers_cuts_are_checked(notes):
    result = verify(real_adapters.CutsOtherwise, notes)
    assert not result.conforms and "`chunk_text` cuts it differently: drawer 0 has 40" in str(result)
    assert "no repair" not in str(result)
    assert "“A draft" in str(verify(real_adapters.CutsItsOwnWay, notes))


def test_mempalaces_own_media_adapter_conforms(cli, write):
    write("pictures/a.png", b"\x89PNG\r\n\x1a\n\0\0")
    done = cli("verify", "pictures", "--adapter", "media")
    assert done.returncode == 0 and "exempt" in done.out and "warning" not in done.out


FORK = """
import json
from pathlib import Path
from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord
from .steps import opencode_extract_text_parts, opencode_format_exchange, opencode_same_role_merge

class Fork(BaseSourceAdapter):
    name = "opencode"
    declared_transformations = frozenset({"extract_text_parts", "same_role_merge", "format_exchange"})

    def ingest(self, *, source, palace):
        text = opencode_extract_text_parts(Path(source.local_path).read_text("utf-8"))
        yield DrawerRecord(opencode_format_exchange(opencode_same_role_merge(text)), source.local_path)

    def describe_schema(self):
        return AdapterSchema({}, "1")
"""
STEPS = r"""
from inspector.core.transforms import opencode_extract_text_parts as extract, opencode_format_exchange as write
opencode_extract_text_parts, opencode_format_exchange = (lambda text: extract(text)), (lambda text: write(text))

def opencode_same_role_merge(text):
    return "\n".join(line for line in text.split("\n") if line.startswith(("user\t", "assistant\t")))
"""


def test_an_adapter_is_judged_by_its_own_references(cli, write):
    source = write("session.tsv", role_stream([("user", "Which port?\nIt is for staging"), ("assistant", "8443")]))
    write("my-fork/steps.py", STEPS)
    spec = f"{write('my-fork/adapter.py', FORK)}:Fork"
    done = cli("verify", source, "--adapter", spec)
    assert done.returncode == 0 and "`opencode_same_role_merge` gives other text" in done.out
    assert "drops “It is for staging”" in done.out and "speech_dropped" in done.out
    result = verify(spec, source)
    assert problems_of(result) == ["warning reference_differs"]
    assert [transform.origin is None for transform in result.declared_pipeline.transforms] == [True, False, True]
    assert {(one.code, one.stage) for one in result.findings} == {("speech_dropped", "opencode_same_role_merge")}


@pytest.mark.parametrize("order", [[], ["--any-order"]])
def test_no_repair_puts_a_chain_out_of_order(order, cli, write):
    """Formatting first, and then extracting, gives nothing at all; swapping the last two also drops a line."""
    source = write("session.tsv", role_stream([("user", "One"), ("system", "Two"), ("assistant", "Three")]))
    names = "opencode_extract_text_parts,opencode_same_role_merge,opencode_role_coerce"
    output = write("out", cli("run", source, "-t", names).stdout)
    declared = "opencode_extract_text_parts,opencode_role_coerce,opencode_same_role_merge"
    result = json.loads(cli("verify", source, "--output", output, "-t", declared, "--json", *order).out)
    assert result["verdict"] == "violation" and result["not_applied"] == ["opencode_same_role_merge"]


def test_an_adapter_that_cannot_be_imported_has_broken_no_rule(cli, write, notes):
    done = cli("verify", notes, "--adapter", f"{write('broken.py', 'import no_such_thing')}:A")
    assert (done.returncode, done.out) == (2, "") and "No module named 'no_such_thing'" in done.err


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "notes.db")) as connection, connection:
        connection.execute("CREATE TABLE notes (id, body)")
        connection.executemany("INSERT INTO notes VALUES (?, ?)", [(1, "Buy flour"), (2, " Call the baker\nat noon\n")])
    return tmp_path / "notes.db"


ROW_BYTES = """
import sqlite3
def inspector_source_bytes(source_file):
    path, _, key = source_file.removeprefix("rows://").partition("#id=")
    return sqlite3.connect(path).execute("SELECT body FROM notes WHERE id = ?", [int(key)]).fetchone()[0].encode()
"""


def test_a_foreign_database_with_and_without_its_bytes(cli, write, database):
    options = ("--adapter", f"{FILE}:Rows", "--option", "trim=yes")
    blind = cli("verify", database, *options)
    assert "conforms" not in blind.out and "the declaration is not checked" in blind.out
    assert blind.returncode == 0 and "“Buy flour”" in blind.out and "--load" in blind.out
    seen = cli("verify", "--uri", f"rows://{database}", *options, "--load", write("bytes.py", ROW_BYTES))
    assert seen.returncode == 1 and "adding `whitespace_trim`" in seen.out and "1 of 2 sources" in seen.out
    with pytest.warns(UserWarning, match="not checked"):
        assert_conforms(real_adapters.Rows, SourceRef(uri=f"rows://{database}"))
    trimming = SourceRef(str(database), options={"trim": True})
    assert verify(real_adapters.Rows, trimming, load=write("bytes.py", ROW_BYTES)).undeclared == ["whitespace_trim"]
    assert verify(
        real_adapters.Rows, trimming, load=write("bytes.py", ROW_BYTES), item=f"rows://{database}#id=1"
    ).conforms


def test_a_skipped_row_is_still_quoted_once_the_bytes_are_given(cli, write):
    rows = write("rows.txt", "Alice owns the migration.\nBob reviews the plan.\nThe door code is 4711.\n")
    adapter = """
from pathlib import Path
from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord

class Lines(BaseSourceAdapter):
    name = "lines"
    def ingest(self, *, source, palace):
        for number, row in enumerate(Path(source.local_path).read_text().splitlines()[:2]):
            yield DrawerRecord(row[:10], f"{source.local_path}#{number}", 0)
    def inspector_source_bytes(self, source_file):
        path, _, number = source_file.rpartition("#")
        return Path(path).read_bytes().splitlines()[int(number)]
    def describe_schema(self):
        return AdapterSchema({}, "1")
"""
    problems = json.loads(cli("verify", rows, "--adapter", write("lines.py", adapter), "--json").out)["problems"]
    [message] = [problem["message"] for problem in problems if problem["code"] == "words_in_no_record"]
    assert message.endswith(": “The door code is 4711”")


@synchronous
async def test_the_tui_takes_what_verify_takes(database, notes):
    async with opened(database, "--adapter", f"{FILE}:Rows") as user:
        await user.until("not checked")
        assert "Buy flour" in user.screen
        await user.press("right_square_bracket")
        await user.until("Call the baker")
    async with opened(notes, "--adapter", f"{FILE}:SharesAnId", "--item", "deep/b #1.md") as user:
        await user.until("✗ violation")
        assert "share the id" in user.screen and "Question 0" in user.screen


@synchronous
async def test_a_source_that_conforms_does_not_hide_one_that_does_not(database, write):
    options = ("--adapter", f"{FILE}:Rows", "--option", "trim=yes", "--load", write("bytes.py", ROW_BYTES))
    async with opened(database, *options, size=(160, 40)) as user:
        await user.until("✗ violation")
        await user.press("left_square_bracket")
        await user.until("The open source is reproduced")
        assert "for 1 of 2 sources" in user.screen


def run_printed_test(done, tmp_path):
    """Run the test that --shrink printed, in another folder, where the adapter is not on the path."""
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "test_it.py").write_text(done.out.partition("as a test:")[2])
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # the plugins are slow to import
    return subprocess.run(command, cwd=elsewhere, capture_output=True, text=True, env=env).stdout


def test_a_folder_shrinks_to_a_test_that_runs_as_printed(cli, write, tmp_path):
    write("notes/a.md", "A dull file.\n")
    write("notes/deep/b #1.md", "> Why?\nAnswer 1.\n")
    write("my-adapter.py", FILE.read_text("utf-8"))
    write("mine.py", "def shout(text):\n    return text.replace('Answer', 'ANSWER')\n")
    done = cli("verify", "notes", "--adapter", "my-adapter.py:Folder", "--load", "mine.py", "-t", "shout", "--shrink")
    assert (
        "(source / 'deep/b #1.md').write_bytes(b'Answer')" in done.out and "a.md" not in done.out.partition("test:")[2]
    )
    assert "AssertionError: violation: the declaration does not reproduce" in run_printed_test(done, tmp_path)


def test_a_chat_shrinks_to_a_chat(cli, write):
    record = {"type": "user", "uuid": "u1", "cwd": "/src", "message": {"role": "user", "content": "Tidy it up"}}
    twice = record | {"message": {"content": "Keep\nit"}}
    source = write("chat.jsonl", "\n".join(map(json.dumps, [record, twice, record])))
    shrunk = json.loads(cli("verify", source, "--adapter", f"{FILE}:Prompts", "--shrink", "--json").out)["shrunk"]
    (kept,) = map(json.loads, shrunk["text"].splitlines())
    assert kept.keys() == {"type", "message"} and len(kept["message"]["content"]) <= 3 and shrunk["minimal"]


def test_line_ends_are_not_blamed_on_a_declared_chunker(write):
    class ReadsText(real_adapters.CutsAsAProject):
        declared_transformations = frozenset({"chunk_text"})

        def ingest(self, *, source, palace):
            text = Path(source.local_path).read_text("utf-8").strip()
            yield DrawerRecord(text, source.local_path)

        def describe_schema(self):
            return AdapterSchema({}, "1")

    source = write("note.md", b"A note about the kitchen and all of its cupboards.\r\nA second line.\r\n")
    result = verify(ReadsText, source)
    assert result.undeclared == ["newline_normalize"] and "cuts it differently" not in str(result)


def test_ids_are_said_to_be_unchecked_if_the_second_run_fails(notes):
    runs = []

    class RunsOnce(real_adapters.Folder):
        def ingest(self, *, source, palace):
            runs.append(source)
            if len(runs) > 1:
                raise RuntimeError("the cursor is used up")
            yield from super().ingest(source=source, palace=palace)

    result = verify(RunsOnce, notes)
    (problem,) = (one for one in result.problems if one.severity != "note")
    assert problem.code == "no_second_run" and "the cursor is used up" in problem.message
    assert result.conforms and result.fails_on("warning")
