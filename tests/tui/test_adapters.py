"""An adapter in the TUI: it gets the verdict of `inspector verify`, beside the real file and its drawers as records."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from inspector.view.session import dock_pages, panel
from inspector.view.text.wording import joined
from tests.support.driving import opened, synchronous

ADAPTERS = """
import json, sqlite3
from pathlib import Path
from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord, FieldSpec, RouteHint

class Whole(BaseSourceAdapter):
    name = "demo"
    def texts(self, path):
        return [path.read_bytes().decode()]
    def ingest(self, *, source, palace):
        root = Path(source.local_path)
        for path in sorted(root.iterdir()) if root.is_dir() else [root]:
            for index, text in enumerate(self.texts(path)):
                yield DrawerRecord(text, str(path), index)
    def describe_schema(self):
        return AdapterSchema(fields={"speaker": FieldSpec("string", False, "who")}, version="1")

class Trimming(Whole):
    def texts(self, path):
        return [path.read_text("utf-8").strip()]

class Unknown(Whole):
    declared_transformations = frozenset({"polish"})

class Crashing(Whole):
    def texts(self, path):
        raise ValueError("no luck")

class Empty(Whole):
    def texts(self, path):
        return []

class Refused(Whole):
    capabilities = frozenset({"supports_incremental"})

class Untrue(Trimming):
    capabilities = frozenset({"byte_preserving"})
    declared_transformations = frozenset({"utf8_replace_invalid"})
    supported_modes = frozenset({"nonsense"})

class Chunking(Whole):
    DECLARED_TRANSFORMATION_ORDER = ("utf8_replace_invalid", "chunk_text")
    declared_transformations = frozenset(DECLARED_TRANSFORMATION_ORDER)
    def texts(self, path):
        return [path.read_text("utf-8").strip()]

class Summary(Whole):
    supported_modes = frozenset({"metadata_only"})

class Rows(Whole):
    def rows(self, path):
        if path.suffix == ".db":
            return [said for said, in sqlite3.connect(path).execute("SELECT said FROM talk")]
        if path.suffix == ".json":
            return [one["said"] for one in json.loads(path.read_text("utf-8"))]
        return path.read_text("utf-8").splitlines()
    def ingest(self, *, source, palace):
        for number, row in enumerate(self.rows(Path(source.local_path))[:-1]):
            label, hint = f"{source.local_path}#{number}", RouteHint(wing="attic")
            yield DrawerRecord(row, label, 0, {"room": "talk", "speaker": "Ana"}, hint)
"""
ROWS = ["The heron waits by the weir", "A café opens on Sunday", "Nobody recalls the zeppelin hangar"]


@pytest.fixture
def adapter(write, tmp_path, monkeypatch):
    """Write the sources into the current folder, and give a function that names an adapter."""
    monkeypatch.chdir(tmp_path)
    write("rows.txt", "\n".join(ROWS) + "\n")
    write("rows.json", json.dumps([{"id": f"m{number}", "said": row} for number, row in enumerate(ROWS)]))
    with closing(sqlite3.connect("rows.db")) as database, database:
        database.execute("CREATE TABLE talk (said TEXT)")
        database.executemany("INSERT INTO talk VALUES (?)", [[row] for row in ROWS])
    write("crlf.txt", "\r\n".join(ROWS).encode())
    write("folder/a.txt", "Nothing to trim here")
    write("folder/b.txt", " An escape \x1b[0m, and room at the edges ")
    write("pictures/a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    file = write("demo.py", ADAPTERS)
    return lambda name: f"{file}:{name}" if name.istitle() else name


def assert_agrees(user, said, badge):
    """Hold the badge, the header and the Findings tab to what `verify --json` said."""
    session = user.session
    assert re.search(f"adapter outp\\S* +{badge}", user.screen), user.screen
    assert ("violation" in badge) == (said["verdict"] == "violation")
    listed = [joined(problem.link.text) for problem in dock_pages.problems(session)]
    reported = [one for one in said["problems"] + said["findings"] if one["severity"] != "note"]
    assert all(any(one["message"][-40:] in line for line in listed) for one in reported)  # paths are shortened
    others = [line for line in listed if not any(one["message"][-40:] in line for one in reported)]
    assert others in ([], [f"error: {said['explanation'][0]}"])
    counts = Counter("error: " in line for line in listed)
    assert bool(counts[True]) == (said["verdict"] == "violation")
    header = {word: int(count) for count, word in re.findall(r"(\d+) (error|warning)", panel.status_line(session).text)}
    assert (header.get("error", 0), header.get("warning", 0)) == (counts[True], counts[False])


@pytest.mark.parametrize(
    ("source", "name", "badge"),
    [
        ("rows.txt", "Whole", "✓ conforms"),
        ("folder", "Trimming", "✗ violation"),
        ("folder", "Unknown", "✗ violation"),
        ("rows.txt", "Crashing", "✗ violation"),
        ("rows.txt", "Empty", "✗ violation"),
        ("rows.txt", "Untrue", "✗ violation"),
        ("rows.txt", "Refused", "mine refuses"),
        ("rows.txt", "Rows", "not checked"),
        ("pictures", "media", "✓ conforms"),
        ("pictures/a.png", "media", "✓ conforms"),
    ],
)
@synchronous
async def test_every_panel_agrees_with_the_command(cli, adapter, source, name, badge):
    said = json.loads(cli("verify", source, "--adapter", adapter(name), "--json").out)
    async with opened(source, "--adapter", adapter(name)) as user:
        await user.idle()
        assert_agrees(user, said, badge)
        assert not any(line.status.tone == "error" for line in panel.step_lines(user.session)[:-1])
        page = [line.text for line in dock_pages.verdict_page(user.session)]
        assert page[0] == said["explanation"][0] and sorted(page) == sorted(said["explanation"])


@synchronous
async def test_the_verdict_is_of_all_sources_and_follows_the_pipeline_in_the_panel(cli, adapter):
    async with opened("folder", "--adapter", adapter("Trimming")) as user:
        await user.idle()
        await user.press("[")
        assert "✗ violation" in user.screen and "The open source is reproduced" in user.screen
        await user.answer("a", "blank_line_drop")
        await user.idle()
        said = cli("verify", "folder", "--adapter", adapter("Trimming"), "-t", "blank_line_drop", "--json")
        assert_agrees(user, json.loads(said.out), "✗ violation")
        await user.press("A")
        await user.idle()
        names = ",".join(user.session.state.pipeline.names)
        said = cli("verify", "folder", "--adapter", adapter("Trimming"), "-t", names, "--json")
        assert_agrees(user, json.loads(said.out), "✓ conforms")
        await user.press("u", "u")
        assert "✗ violation" in user.screen and "With the pipeline" not in user.screen


@synchronous
async def test_a_declared_chunker_has_a_row_and_stays_in_the_repair(cli, adapter):
    printed = cli("verify", "crlf.txt", "--adapter", adapter("Chunking")).out
    declaration = re.search(r'DECLARED_TRANSFORMATION_ORDER = \(.*"chunk_text"\)', printed)[0]
    async with opened("crlf.txt", "--adapter", adapter("Chunking"), size=(180, 40)) as user:
        await user.idle()
        assert re.search("chunk_text +✂ 1 drawer", user.screen) and declaration in user.screen
        await user.press("A")
        await user.until("✓ conforms")
        assert declaration in user.screen
        await user.press("up", "up", "e")
        assert "pipeline output → adapter output" in user.screen and "cuts its text" in user.screen
        await user.press(">")
        assert "came already cut" in user.notices
        await user.press("#")
        await user.until("▾ drawer 0")


@pytest.mark.parametrize("source", ["rows.txt", "rows.json", "rows.db"])
@synchronous
async def test_the_real_file_is_shown_and_searched_when_the_bytes_of_records_are_not_known(adapter, source):
    async with opened(source, "--adapter", adapter("Rows"), size=(200, 40)) as user:
        await user.idle()
        assert "zeppelin" in "".join(user.diff_rows()) and "raw bytes" in user.screen
        await user.press("n")
        assert "removed by" in user.screen and "the declaration is not checked" in user.screen
        await user.answer("/", "café opens")
        await user.until(f"in drawer 0 of {source}#1")
        await user.answer("/", "zeppelin")
        await user.until("its words reach no drawer (inferred)")
        await user.until(lambda: "U+007A" in user.session.pane.story.identity)


@synchronous
async def test_drawers_are_shown_as_records(adapter):
    async with opened("rows.txt", "--adapter", adapter("Rows")) as user:
        await user.idle()
        await user.press("#", "down")
        for fact in ("▾ drawer 0 of rows.txt#1", "no wing · room “talk”", "hint has wing “attic”", 'speaker="Ana"'):
            assert fact in user.screen
        await user.press("enter")
        assert "line 2" in user.session.pane.story.identity
        await user.answer("R", "page.html")
        await user.until("wrote page.html")
        assert "zeppelin" in Path("page.html").read_text("utf-8") and "speaker" in Path("page.html").read_text("utf-8")


@synchronous
async def test_drawers_that_are_exempt_from_the_check_are_listed(adapter):
    async with opened("rows.txt", "--adapter", adapter("Summary")) as user:
        await user.idle()
        await user.press("#")
        assert "▾ drawer 0" in user.screen and ROWS[0] in user.screen
