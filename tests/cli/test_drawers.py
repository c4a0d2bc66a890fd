"""What the commands say of a mine, with no palace."""

import json
import re
import zipfile
from pathlib import Path

import pytest

import inspector
from inspector.samples import sample_path

LONG = "".join(f"    line {n} of an indented file that goes on.\n" for n in range(40))


@pytest.fixture
def project(write, tmp_path, cases):
    files = dict.fromkeys(("code.py", "guide.rst", "build/out.md", "secret.md", "package-lock.json"), LONG)
    for name, text in (files | {"tiny.md": "a tiny note", "empty.md": "", ".gitignore": "secret.*"}).items():
        write(f"p/{name}", text.replace("indented", name))
    write("p/picture.png", bytes(range(256)) * 9)
    write("p/chat.jsonl", (cases / "claude-code-queued-prompt.jsonl").read_bytes())
    write("p/subagents/a.jsonl", (cases / "claude-code-machine-text.jsonl").read_bytes())
    return tmp_path / "p"


def test_scan_follows_the_mine_and_warns_only_of_what_is_lost(cli, project):
    result = json.loads(cli("scan", project, "--json").out)
    found = {
        Path(e["path"]).name: (e["mode"], e["drawers"], e["severity"], [f["code"] for f in e["findings"]])
        for e in result["files"]
    }
    assert found == {
        "code.py": ("projects", 3, None, []),
        "chat.jsonl": ("convos", 1, "warning", ["speech_dropped"]),
        "guide.rst": ("projects", 0, "warning", ["not_mined"]),
        "tiny.md": ("projects", 0, "warning", ["not_mined"]),
        "a.jsonl": ("convos", 0, "note", ["not_mined"]),
        **dict.fromkeys(("secret.md", "empty.md", "package-lock.json"), ("projects", 0, "note", ["not_mined"])),
        ".gitignore": (None, 0, "note", ["not_mined"]),
    }
    assert {Path(file["path"]).name for file in result["not_mined"]} >= {"build", "picture.png", "secret.md"}
    printed = cli("scan", project).out
    assert "code.py 3 (75%)" in printed and "no drawer for 1 file: an ignore rule matches it (secret.md)" in printed


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (["--no-gitignore"], "secret.md"),
        (["--include-ignored", "x,guide.rst"], "guide.rst"),
        (["--include-subagents"], "a.jsonl"),
        (["--min-chunk-size", "5"], "tiny.md"),
    ],
)
def test_the_miners_options(options, name, cli, project):
    def mined(*given):
        return {
            Path(drawer["source_file"]).name
            for drawer in json.loads(cli("drawers", project, "--json", *given).out)["drawers"]
        }

    assert mined(*options) - mined() == {name}


def test_the_cap_drops_a_whole_file(cli, project):
    assert "over 2 drawers" in cli("drawers", project / "code.py", "--max-chunks-per-file", "2").out
    assert (
        "over 2 drawers" in cli("why", project / "code.py", "line 3 ", env={"MEMPALACE_MAX_CHUNKS_PER_FILE": "2"}).out
    )


def test_why_ends_with_the_drawer_or_the_reason(cli, project):
    assert cli("why", project / "code.py", "line 39").out.endswith("in drawer 2\n")
    printed = cli("why", project, "line 7 of an").out
    assert all(said in printed for said in ("in drawer 0", "does not read .rst", "`secret.*` in .gitignore", "build/"))
    assert (
        json.loads(cli("why", project / "code.py", "line 39", "--preset", "text", "--json").out)["matches"][0][
            "drawers"
        ]
        is None
    )
    assert cli("why", project, "nowhere at all").returncode == 1


@pytest.mark.parametrize(
    ("said", "asked"), [('say "hi" to all', 'y "hi" to'), ("привет мир", "привет"), ("Mixed Case", "mixed case")]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_folder_search_finds_text_however_it_is_spelled(said, asked, encoding, cli, write):
    turns = (json.dumps({"type": role, "message": {"content": said}}) for role in ("user", "assistant"))
    bookkeeping = [json.dumps({"type": "queue-operation", "padding": "x" * 1000})] * 300
    write("chats/a.jsonl", "\n".join([*bookkeeping, *turns]).encode(encoding))
    matches = json.loads(cli("why", "chats", asked, "--json", *["-i"] * (asked not in said)).out)["matches"]
    assert len(matches) == 2 and all(
        match["drawers"] if encoding == "utf-8" else "utf-16" in match["not_stored"] for match in matches
    )


@pytest.mark.parametrize(("words", "encoding"), [("café", "cp1252"), ("привет", "cp1251"), ("こんにちは", "shift_jis")])
@pytest.mark.parametrize("source", ["p", "p/a.md"])
def test_why_finds_words_that_a_code_page_has_garbled(words, encoding, source, cli, write):
    write("p/a.md", f"{LONG}and then {words}\n".encode(encoding))
    (match,) = json.loads(cli("why", source, words, "--json").out)["matches"]
    assert (match["line"], match["drawers"]) == (41, []) and encoding in match["not_stored"]


@pytest.mark.parametrize("source", ["p", "p/a.tsv"])
def test_why_and_scan_say_that_they_read_opencode_as_an_adapter_would(source, cli, write):
    write("p/a.tsv", sample_path("opencode.tsv").read_bytes())
    assert "as an adapter would" in cli("scan", source).out
    assert "as an adapter would" in cli("why", source, "the").err
    assert "adapter" not in cli("why", source, "the", "--mode", "convos").err


def test_why_searches_every_item_of_a_zip_or_a_database(cli, cases, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("slack.json", "claude-code.jsonl"):
            archive.write(sample_path(name), name)
    (match,) = json.loads(cli("why", "export.zip", "FATAL", "--json").out)["matches"]
    assert (match["item"], match["drawers"]) == ("claude-code.jsonl", []) and "unpack it" in match["not_stored"]
    assert "kept" in cli("why", cases / "opencode-v2.db", "8443").out


def test_released_commands_keep_their_preset_and_say_when_mempalace_differs(cli, project, write):
    done = cli("run", project / "code.py")
    assert done.out.startswith("line 0") and "\nline 1" in done.out and "--mode projects" in done.err
    assert "\n    line 1" in cli("run", project / "code.py", "--mode", "projects").out
    assert "--mode" not in cli("run", write("plain.md", "plain words\n" * 9)).err
    assert "would store other text" in inspector.trace(project / "code.py")._repr_html_()
    assert cli("run", project / "code.py", "--chunk-size", "9").returncode == 2


def test_drawers_are_exported_in_the_form_that_verify_reads(cli, project):
    assert "3 drawers" in cli("drawers", project / "code.py", "-o", "out.jsonl").out
    assert cli("verify", project / "code.py", "--output", "out.jsonl", "--preset", "filesystem").returncode == 0


def test_the_sanitizer_counts_only_when_asked(write):
    path = write("big.md", "some words\n" * 100_000)
    plain, strict = (inspector.scan(path, sanitize=wanted)[0] for wanted in (False, True))
    assert (plain.severity, plain.lost, plain.sanitizer_flags) == (None, 0, ["truncated"])
    assert (strict.severity, strict.lost) == ("warning", 1_099_999 - 2**20)


def test_another_mempalace_is_mentioned_once(cli, cold_cli, project, write, tmp_path):
    assert "installed here is" not in cli("scan", project).err
    write("other/mempalace/__init__.py", "raise SystemExit('it must not be imported')")
    write("other/mempalace/version.py", '__version__ = "3.9.0"')
    done = cold_cli("scan", project, env={"PYTHONPATH": str(tmp_path / "other")})
    assert (done.err.count("3.9.0"), done.err.count("would autocorrect")) == (1, 1) and "3.9.0" not in done.out


def test_no_database_is_ever_replaced(cli, write, cases):
    store = write("store.db", (cases / "opencode-v2.db").read_bytes())
    done = cli("drawers", write("a.md", "word " * 50), "-o", store)
    assert done.returncode == 2 and "is a database" in done.err
    assert store.read_bytes() == (cases / "opencode-v2.db").read_bytes()


def test_a_size_that_mempalace_would_ignore_is_refused(cli, write):
    done = cli("drawers", write("a.md", "word " * 50), "--chunk-overlap", "900")
    assert done.returncode == 2 and "at most 400" in done.err


def test_the_advice_for_an_unread_suffix_works_as_printed(cli, write, tmp_path):
    write("p/docs/guide.rst", "word " * 50)
    advice = re.search(r"--include-ignored [^,]+", cli("drawers", tmp_path / "p").out)[0]
    assert "1 drawer from 1 source" in cli("drawers", tmp_path / "p", *advice.split()).err


ROW_ADAPTER = """
from pathlib import Path
from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord, FieldSpec, RouteHint

class Rows(BaseSourceAdapter):
    name = "rows"
    def ingest(self, *, source, palace):
        for number, row in enumerate(Path(source.local_path).read_text("utf-8").splitlines()):
            metadata = {"wing": "talks", "row": int(row.split()[-1])}
            yield DrawerRecord(row, f"{source.local_path}#{number}", 0, metadata, RouteHint(wing="talks", room="hall"))
        yield DrawerRecord("a summary", source.local_path, 0, {"ingest_mode": "metadata_only"})
    def describe_schema(self):
        return AdapterSchema(fields={"row": FieldSpec("int", False, "its number")}, version="1")
"""


def test_an_adapters_drawers_are_listed_as_records(cli, write, tmp_path):
    command = ("drawers", write("rows.txt", "first row 1\nsecond row 2\n"), "--adapter", write("rows.py", ROW_ADAPTER))
    drawers = json.loads(cli(*command, "--json", "-o", tmp_path / "saved.jsonl").out)["drawers"]
    assert [(one["content"], one["line"], one["wing"], one["room"], one["metadata"].get("row")) for one in drawers] == [
        ("first row 1", 1, "talks", None, 1),
        ("second row 2", 2, "talks", None, 2),
        ("a summary", None, None, None, None),
    ]
    assert list(map(json.loads, (tmp_path / "saved.jsonl").read_text("utf-8").splitlines())) == drawers
    one = cli(*command, "--id", "rows.txt#1")
    assert "wing “talks” · no room" in one.out and "hint has room “hall”" in one.out and "row=2" in one.out
    assert "second row" in one.out and "first row" not in one.out and "not checked" in one.err


def test_listing_the_drawers_of_an_adapter_that_crashes_says_why(cli, write):
    result = cli("drawers", write("rows.txt", "no number\n"), "--adapter", write("rows.py", ROW_ADAPTER))
    assert result.returncode == 1 and "ValueError" in result.err and not result.out
    assert "there is no source" in cli("drawers").err
