import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

import inspector
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.runs.drawers import Drawer
from inspector.core.system.host import IS_WINDOWS
from inspector.samples import sample_path
from inspector.view.review.spot_check import draw_drawers
from support.host import is_gone, native, needs_signals


@pytest.fixture
def folder(tmp_path, cases):
    return Path(shutil.copytree(cases, tmp_path / "files"))


def test_scan_ranks_and_gives_every_skip_a_reason(cli, folder):
    if not IS_WINDOWS:
        os.mkfifo(folder / "pipe")
        (folder / "loop").symlink_to(folder)
        (folder / "self").symlink_to(folder / "self")
        (folder / os.fsdecode(b"caf\xe9.txt")).write_text("odd name")
    (folder / "picture.png").write_bytes(bytes(range(256)) * 9)
    (folder / "broken.zip").write_bytes(b"PK\x03\x04 and no more")
    result = json.loads(
        cli("scan", folder, "--exclude", "cp*", "--exclude", "*surrogate*", "--exclude", "slack-null*", "--json").out
    )
    order = [("error", "warning", "note", None).index(file["severity"]) for file in result["files"]]
    assert order == sorted(order) and (order[0], order[-1]) == (0, 3)
    lost = [file["lost"] for file in result["files"] if {one["code"] for one in file["findings"]} == {"speech_dropped"}]
    assert len(lost) >= 3 and lost == sorted(lost, reverse=True)
    assert {Path(skip["path"]).name for skip in result["skipped"] if skip["reason"]} == {
        *(() if IS_WINDOWS else ("pipe", "loop", "self")),
        "picture.png",
        "broken.zip",
        "cp1252.txt",
        "claude-code-lone-surrogate.jsonl",
        "slack-null-text.json",
    }
    assert [file["item"] for file in result["files"] if "attachment" in file["path"]] == ["1", "2"]
    assert result["summary"]["findings"]["not_ingested"] == 2  # the newest Codex, and Telegram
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
    write("tmp/fine.txt", "fine " * 20)
    assert [cli("scan", "tmp", "--fail-on", level).returncode for level in ("warning", "error")] == [1, 0]


def test_globs_do_not_match_the_folders_above(write, tmp_path):
    write("build/src/a.txt", "a")
    write("build/src/build/b.txt", "b")
    assert [bool(entry.skipped) for entry in inspector.scan(tmp_path / "build/src", exclude=["build"])] == [False, True]


def test_one_bad_conversation_spoils_its_whole_bundle(write):
    good = {"chat_messages": [{"sender": "human", "text": "a"}, {"sender": "assistant", "text": "b"}]}
    bundle = write("export.json", json.dumps([good, {"chat_messages": [{"sender": "human", "text": 7}]}]))
    assert [[finding.code for finding in entry.findings] for entry in inspector.scan(bundle)] == [
        ["not_ingested", "not_mined"]
    ] * 2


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
    assert (len(result["files"]), [skip["path"] for skip in result["skipped"]]) == (249, [native("files/77.txt")])


def test_every_item_of_a_large_archive_is_scanned(tmp_path):
    with zipfile.ZipFile(tmp_path / "slack.zip", "w") as archive:
        for day in range(70):
            archive.write(sample_path("slack.json"), f"general/{day}.json")
    assert len({entry.item for entry in inspector.scan(tmp_path) if entry.findings}) == 70


@needs_signals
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
        "--summary=summary.md",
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
    assert "did not finish" in (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert is_gone((tmp_path / "pid").read_text())


def test_a_version_1_review_file_opens(write, tmp_path):
    mark = {"path": "a/b.txt", "item": None, "mark": "suspect", "note": "odd", "sha256": "1"}
    review = Review(write("review.json", json.dumps({"version": 1, "marks": [mark]})))
    statuses = [review.status(Entry(str(tmp_path / "a/b.txt"), digest=digest)) for digest in "12"]
    assert statuses == ["suspect", "suspect (outdated)"]
    with pytest.raises(inspector.InspectorError, match="not a review file"):
        Review(write("recipe.json", '{"version": 1, "steps": []}'))


def test_a_review_file_has_version_2_only_while_it_has_drawer_marks(cli, write, tmp_path):
    old = {"version": 1, "marks": [{"path": "a.md", "item": None, "mark": "fine", "note": "read", "sha256": "1"}]}
    path, entry = write("review.json", json.dumps(old)), Entry(str(write("a.md", "text")), digest="1")
    drawer = Drawer("a.md", 3, "some text")
    Review(path).set(entry, "suspect", "cut badly", drawer)
    saved, review = json.loads(path.read_text("utf-8")), Review(path)
    assert (saved["version"], saved["marks"], review.mark_of(entry, drawer).note) == (2, old["marks"], "cut badly")
    assert review.mark_of(entry, drawer._replace(content="other text")) is None
    assert cli("scan", "a.md", "--summary", path).returncode == 2  # it is still known for a review file
    review.set(entry, None, drawer=drawer)
    assert json.loads(path.read_text("utf-8")) == old
    saved["drawer_marks"][0]["drawer"] = "three"
    with pytest.raises(inspector.InspectorError, match="damaged"):
        Review(write("damaged.json", json.dumps(saved)))


def test_a_draw_is_uniform_over_drawers_and_not_over_sources():
    entries = [Entry(name, drawers=count) for name, count in (("a", 0), ("b", 1), ("c", None), ("d", 9), ("e", 0))]
    drawn = Counter((one.entry.path, one.position) for _ in range(2000) for one in draw_drawers(entries, 2))
    assert drawn.keys() == {("b", 0), *(("d", position) for position in range(9))}
    assert all(280 < count < 520 for count in drawn.values())  # 400 each, give or take 18


def test_a_scan_and_its_summaries_lead_with_what_to_decide(cli, write, cases, tmp_path):
    for number in range(26):
        write(f"d/guide{number:02}.rst", "A guide that is long enough to be given a drawer of its own.")
    write("d/garbled.txt", (cases / "cp1252.txt").read_bytes() * 9)
    write("d/mended.md", "A note that was suspect, and has been mended since it was marked.")
    marks = [
        {"path": f"d/{name}.md", "item": None, "mark": "suspect", "note": f"odd {name}", "sha256": "1"}
        for name in ("mended", "deleted")
    ]
    review = write("review.json", json.dumps({"version": 1, "marks": marks}))
    for name in ("s.md", "s.html"):
        printed = cli("scan", "d", "--review", review, "--summary", name).out
        summary = (tmp_path / name).read_text(encoding="utf-8")
        parts = "27 of 28 sources have", "odd mended", "odd deleted", "What to do", "26 sources: ", "<summary>"
        places = [summary.index(part) for part in parts]
        assert places[:4] == sorted(places[:4]) and places[3] < min(places[4:]) and "guide25" in summary
    assert printed.startswith("27 of 28 sources have a problem") and printed.index("What to do") < printed.index(
        "status"
    )
    assert re.search(r"! garbled .*garbled.txt", printed) and re.search(r"✓ good .*\[suspect \(outdated\)\]", printed)
    rows, _, plan = printed.partition("The plan")
    assert "26 sources: " in rows and "guide25" not in rows and native("d/guide25") in cli("scan", "d", "--all").out
    assert plan.count("mempalace --palace") == 1  # a copy of a file that is mostly readable would store it twice


def test_a_chat_is_named_by_its_title_or_its_first_prompt(write, tmp_path):
    def chat(prompt, *more):
        turns = [
            {"type": role, "message": {"content": said}} for role, said in (("user", prompt), ("assistant", "Yes"))
        ]
        return "\n".join(map(json.dumps, [*more, *turns]))

    write("d/bundle.json", sample_path("chatgpt.json").read_bytes())
    write("d/late.jsonl", chat("Tidy\nthe schema", *[{"type": "progress", "data": "x" * 900}] * 20))
    write("d/named.jsonl", chat("Hello", {"type": "custom-title", "customTitle": "Café plans"}))
    write("d/secret.jsonl", chat("Use ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"))
    write("d/text.md", "Not a chat")
    titles = {entry.chat_title for entry in inspector.scan(tmp_path / "d")}
    assert titles == {"Night trains", "Bread", "Tidy the schema", "Café plans", "Use ghp_[masked GitHub token]", ""}


@pytest.mark.parametrize("mode", ["projects", "convos"])
def test_only_text_is_advised_into_a_mine(mode, cli, write, tmp_path):
    write("d/guide.rst", "A guide that is long enough to be given a drawer of its own.")
    write("d/paper.pdf", "%PDF-1.4\n1 0 obj << /Type /Catalog >> endobj, and all of it in ASCII\n")
    write("d/photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    write("d/photo.jpg", b"\xff\xd8" + bytes(range(128, 256)))
    with zipfile.ZipFile(tmp_path / "d/letter.docx", "w") as document:
        document.writestr("word/document.xml", "<w:t>Dear reader, here are enough words for a drawer.</w:t>")
    harmful = "--include-ignored|rename it|must end in|unpack it"
    for command in ("scan", "drawers"):
        printed = json.loads(cli(command, "d", "--mode", mode, "--json").out)
        advised = [
            one["path"] for one in printed["not_mined"] + printed.get("files", []) if re.search(harmful, str(one))
        ]
        assert set(advised) == {native("d/guide.rst")} and len(printed["not_mined"]) == 5
    assert not re.search(harmful, cli("run", "d/letter.docx", "--mode", mode).err)


def test_what_is_listed_is_what_is_counted(cli, write):
    path = write("a.md", "A note that is long enough for a drawer.\n\n\n\nThe sanitizer would close that gap.")
    assert "! flagged" in (listed := cli("scan", path, "--sanitize").out) and "1 worth a look" in listed
    assert re.search(r"a.md\n +⚑", listed)
    assert "! flagged" not in (plain := cli("scan", path).out) and "0 worth a look" in plain


def test_a_muted_finding_no_longer_counts_as_lost(cli, cases):
    def lost(*options):
        return json.loads(cli("scan", cases / "claude-code-queued-prompt.jsonl", "--json", *options).out)["files"][0][
            "lost"
        ]

    assert (lost(), lost("--ignore", "speech_dropped"), lost("--ignore", "secret")) == (14, 0, 14)


def test_muting_is_said_and_never_makes_an_unchecked_source_fine(cli, write):
    records = [
        {"type": "user", "message": {"content": "Please tell me about the garden wall."}},
        {"type": "novel", "text": "This is a hidden sentence that somebody really said aloud."},
        {"type": "assistant", "message": {"content": "Moss grows on its north side."}},
    ]
    chat = write("chat.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    assert "hidden sentence" in cli("scan", chat).out
    muted = cli("scan", chat, "--ignore", "not_checked").out
    assert "1 of 1 source is not checked" in muted and "hidden sentence" not in muted
    assert "were muted, and count as no problem: not_checked" in muted


def test_a_search_finds_text_wherever_a_read_of_the_file_ends(cli, write):
    for power in range(16, 21):
        write(f"d/{power}.md", ("words " * 2**power)[: 2**power - 4] + " needle and more")
    assert len(json.loads(cli("why", "d", "needle", "--json").out)["matches"]) == 5


@pytest.mark.parametrize("is_read", [True, False])
def test_a_stray_byte_in_a_bundle_is_only_its_own_conversations(is_read, cli, cases, write):
    data = (cases / "bundle-bad-byte.json").read_bytes()
    path = write("bundle.json", data if is_read else re.sub(b'"children"', b'"unlinked"', data))
    first, *others = sorted(inspector.scan(path, mode="convos"), key=lambda entry: entry.item)
    assert "invalid_utf8" in [one.code for one in first.findings]
    assert not {one.code for entry in others for one in entry.findings} & {"invalid_utf8", "not_mined", "not_ingested"}
    assert sum(entry.drawers for entry in (first, *others)) == len(inspector.trace(path, mode="convos").drawers) > 0


def test_a_cut_off_export_is_stored_raw_by_a_mine(cli, cases, write):
    text = (cases / "opencode-export-status-line.json").read_text("utf-8")[:-20]
    path = write("export.json", text)
    done = cli("run", path, "--mode", "convos")
    assert (done.returncode, done.out) == (0, text) and "raw_fallthrough" in done.err
    assert inspector.scan(path, mode="convos")[0].drawers == len(inspector.trace(path, mode="convos").drawers) == 1
    assert cli("run", path).returncode == 2


def test_a_session_that_no_mine_reads_is_not_called_good(cli, cases):
    listed = cli("scan", cases / "opencode-v2.db", "--all").out
    assert "? not checked" in listed and "✓ good" not in listed
