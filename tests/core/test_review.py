import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import pytest

import inspector
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.samples import sample_path
from support.checks import is_gone
from support.driving import opened, synchronous
from support.palaces import mine


@pytest.fixture
def folder(tmp_path, cases):
    return Path(shutil.copytree(cases, tmp_path / "files"))


def test_scan_ranks_and_gives_every_skip_a_reason(cli, folder):
    os.mkfifo(folder / "pipe")
    (folder / "loop").symlink_to(folder)
    (folder / "self").symlink_to(folder / "self")
    (folder / "picture.png").write_bytes(bytes(range(256)) * 9)
    (folder / "broken.zip").write_bytes(b"PK\x03\x04 and no more")
    (folder / os.fsdecode(b"caf\xe9.txt")).write_text("odd name")
    result = json.loads(cli("scan", folder, "--exclude", "cp*", "--json").out)
    order = [(("error", "warning", "note", None).index(file["severity"]), -file["lost"]) for file in result["files"]]
    assert order == sorted(order) and order[0][0] == 0 and order[-1][0] == 3
    assert {Path(skip["path"]).name for skip in result["skipped"] if skip["reason"]} == {
        "pipe",
        "loop",
        "self",
        "picture.png",
        "broken.zip",
        "cp1252.txt",
    }
    assert [file["item"] for file in result["files"] if "attachment" in file["path"]] == ["1", "2"]
    assert result["summary"]["findings"]["not_ingested"] == 3
    assert "speech_dropped" in cli("scan", folder, "--summary", "summary.html").out


def test_fail_on(cli, folder):
    warned = folder / "cp1252.txt"
    statuses = [
        cli("scan", warned, *options).returncode for options in ([], ["--fail-on", "error"], ["--fail-on", "warning"])
    ]
    assert statuses == [0, 0, 1]


def test_what_cannot_be_read_is_a_warning(cli, write):
    write("tmp/broken.zip", b"PK\x03\x04")
    assert cli("scan", "tmp", "--fail-on", "error").returncode == 1  # nothing at all was checked
    write("tmp/fine.txt", "fine")
    assert [cli("scan", "tmp", "--fail-on", level).returncode for level in ("warning", "error")] == [1, 0]


def test_globs_do_not_match_the_folders_above(write, tmp_path):
    write("build/src/a.txt", "a")
    write("build/src/build/b.txt", "b")
    assert [bool(entry.skipped) for entry in inspector.scan(tmp_path / "build/src", exclude=["build"])] == [False, True]


def test_one_bad_conversation_spoils_its_whole_bundle(write):
    good = {"chat_messages": [{"sender": "human", "text": "a"}, {"sender": "assistant", "text": "b"}]}
    bundle = write("export.json", json.dumps([good, {"chat_messages": [{"sender": "human", "text": 7}]}]))
    assert [[finding.code for finding in entry.findings] for entry in inspector.scan(bundle)] == [["not_ingested"]] * 2


def test_samples_repeat_on_any_executor(folder):
    def chosen(seed, executor):
        with executor:
            return [entry.label for entry in inspector.scan(folder, sample=5, seed=seed, executor=executor)]

    first = chosen(1, ThreadPoolExecutor(3))
    assert len(first) == 5
    assert first == chosen(1, ProcessPoolExecutor(2, get_context("spawn"))) != chosen(2, ThreadPoolExecutor(1))


def test_a_file_that_vanishes_is_skipped(write, tmp_path):
    files = [write(f"{n}.txt", "x") for n in range(2)]

    def delete_both(text):
        for file in files:
            file.unlink(missing_ok=True)
        return text

    assert [entry.skipped for entry in inspector.scan(tmp_path, [delete_both])] == [None, "it vanished during the scan"]


def test_a_file_that_kills_its_worker_costs_only_itself(cli, write):
    for number in range(250):
        write(f"files/{number}.txt", str(number))
    code = "import os\ndef f(text):\n    if text == '77': os.kill(os.getppid(), 9)\n    return text\n"
    result = json.loads(cli("scan", "files", "--load", write("kill.py", code), "-t", "f", "--json").out)
    assert (len(result["files"]), [skip["path"] for skip in result["skipped"]]) == (249, ["files/77.txt"])


def test_every_item_of_a_large_archive_is_scanned(tmp_path):
    with zipfile.ZipFile(tmp_path / "slack.zip", "w") as archive:
        for day in range(70):
            archive.write(sample_path("slack.json"), f"general/{day}.json")
    assert len({entry.item for entry in inspector.scan(tmp_path) if entry.findings}) == 70


def test_ctrl_c_gives_the_results_so_far(write, tmp_path):
    for name in "abcz":
        write(f"files/{name}.txt", name)
    stall = "if text == 'z': open('pid', 'w').write(str(os.getpid())); time.sleep(100)"
    code = f"import os, time\ndef f(text):\n    {stall}\n    return text\n"
    command = [
        sys.executable,
        "-m",
        "inspector",
        "scan",
        "files",
        "--load",
        write("slow.py", code),
        "-t",
        "f",
        "--jobs",
        "1",
        "--json",
    ]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as scan:
        while scan.poll() is None and not (tmp_path / "pid").exists():
            time.sleep(0.05)
        time.sleep(0.5)
        scan.send_signal(signal.SIGINT)
        result = json.load(scan.stdout)
    assert (scan.returncode, result["interrupted"], len(result["files"])) == (130, True, 3)
    assert is_gone((tmp_path / "pid").read_text())


def test_a_version_1_review_file_opens(write, tmp_path):
    mark = {"path": "a/b.txt", "item": None, "mark": "suspect", "note": "odd", "sha256": "1"}
    review = Review(write("review.json", json.dumps({"version": 1, "marks": [mark]})))
    statuses = [review.status(Entry(str(tmp_path / "a/b.txt"), digest=digest)) for digest in "12"]
    assert statuses == ["suspect", "suspect (outdated)"]
    with pytest.raises(inspector.InspectorError, match="not a review file"):
        Review(write("recipe.json", '{"version": 1, "steps": []}'))


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    root = tmp_path_factory.mktemp("mined")
    (project := root / "project").mkdir()
    (chats := root / "chats").mkdir()
    for name in ("clean", "crlf", "edited", "deleted", "tampered", "touched", "nul"):
        text = "\n" + "".join(f"Sentence {n} of the {name} file says little.\n" for n in range(70))
        text = {"crlf": text.replace("\n", "\r\n"), "nul": text.replace("Sentence 7 ", "\0")}.get(name, text)
        (project / f"{name}.md").write_bytes(text.encode())
    (project / "tiny.md").write_text("too short to mine")
    shutil.copy(sample_path("claude-code.jsonl"), chats)
    shutil.copy(sample_path("chatgpt.json"), chats)
    export = json.loads(sample_path("chatgpt.json").read_text())
    newer = json.loads(json.dumps(export[1]).replace("dough", "pastry").replace("bread", "pie"))
    (chats / "later.json").write_text(json.dumps([export[0], newer]))
    turns = [("user", "a line that ends in spaces  \nand more"), ("assistant", "Yes.\n\n   indented")] * 3
    lines = [json.dumps({"type": role, "message": {"content": said}}) for role, said in turns]
    (chats / "spaces.jsonl").write_text("\n".join(lines))
    (chats / "short.jsonl").write_text("\n".join(lines[:2]))
    (chats / "raw.json").write_text(json.dumps({"rows": [f"row number {n}" for n in range(48)]}, indent=2))
    mine(root / "palace", project, chats)
    (project / "edited.md").write_text("Something else entirely.")
    (project / "deleted.md").unlink()
    os.utime(project / "touched.md", (1, 1))
    with closing(sqlite3.connect(root / "palace/chroma.sqlite3")) as database, database:
        database.execute(
            "UPDATE embedding_metadata SET string_value = replace(string_value, '30 of the tampered', '30 of a forged')"
        )
    return root


def test_the_audit_finds_each_verdict_and_changes_nothing(cli, mined):
    def contents():
        return {path: path.read_bytes() for path in (mined / "palace").rglob("*") if path.is_file()}

    before = contents()
    done = cli("audit", mined / "palace", "--folder", mined / "project", "--json")
    result = json.loads(done.out)
    sources = {Path(source["source_file"]).name: source for source in result["sources"]}
    assert {name: (source["verdict"], source["undeclared"]) for name, source in sources.items()} == {
        "clean.md": ("conforms", []),
        "touched.md": ("conforms", []),
        "claude-code.jsonl": ("conforms", []),
        "chatgpt.json": ("conforms", []),
        "later.json": ("conforms", []),
        "spaces.jsonl": ("conforms", []),
        "short.jsonl": ("conforms", []),
        "raw.json": ("conforms", []),
        "crlf.md": ("violation", ["newline_normalize"]),
        "nul.md": ("violation", []),
        "tampered.md": ("violation", []),
        "edited.md": ("stale", []),
        "deleted.md": ("missing", []),
    }
    assert sources["tampered.md"]["lost"] > 0
    assert "NUL became U+FFFD" in " ".join(sources["nul.md"]["explanation"])
    assert sources["claude-code.jsonl"]["findings"][0]["code"] == "speech_dropped"
    assert [Path(path).name for path in result["without_drawers"]] == ["tiny.md"]
    assert done.returncode == 1 and contents() == before


def test_audit_filters_and_remaps(cli, mined, tmp_path):
    def audit(*options):
        return json.loads(cli("audit", mined / "palace", "--json", *options).out)["sources"]

    moved = shutil.copytree(mined / "project", tmp_path / "moved")
    (source,) = audit("--source", "clean.md", "--remap", f"{mined / 'project'}={moved}")
    assert (source["verdict"], source["path"]) == ("conforms", str(moved / "clean.md"))
    assert len(audit("--wing", source["wing"])) == 7 and len(audit("--sample", "2")) == 2


def test_an_unknown_schema_is_named(cli, tmp_path):
    with closing(sqlite3.connect(tmp_path / "chroma.sqlite3")) as database:
        database.execute("CREATE TABLE other(a)")
    done = cli("audit", tmp_path)
    assert done.returncode == 2 and "schema" in done.err


@synchronous
async def test_reviewing_a_palace(mined):
    async with opened(mined / "palace") as user:
        await user.until("13 sources checked")
        await user.answer("slash", "crlf")
        await user.press("enter")
        await user.until("adding `newline_normalize`")
