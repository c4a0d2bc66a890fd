"""What each system does in its own way, from end to end: stopping workers, locks, shells and file names."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import inspector
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.opening import open_path
from inspector.core.system.host import IS_WINDOWS, shell_line
from inspector.samples import sample_path
from inspector.view.text.reproduce import as_shell
from support.driving import opened, synchronous
from support.host import is_gone, is_running, only_on_windows, pasted

CHAT = sample_path("claude-code.jsonl")
INSPECTOR = [sys.executable, "-m", "inspector"]
HANG = """
import os, pathlib, re, subprocess, sys
def hang(text):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    draft = pathlib.Path(__file__).with_name("draft")
    draft.write_text(f"{os.getpid()} {child.pid}")
    draft.replace(draft.with_name("pids"))
    re.match("(a+)+b", "a" * 99)  # no other thread runs meanwhile
"""
HOLD_THE_LOCK = """
import pathlib, sys
from inspector.core.system.host import alone_in
with alone_in(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


@synchronous
async def test_esc_stops_a_worker_and_what_it_started(write, tmp_path):
    async with opened(write("a.txt", "words"), "--load", write("hang.py", HANG), "-t", "hang") as user:
        await user.until((tmp_path / "pids").exists)
        pids = (tmp_path / "pids").read_text().split()
        assert all(map(is_running, pids))
        await user.press("escape")
        await user.until("hang: cancelled")
        assert all(map(is_gone, pids))


@pytest.mark.parametrize("command", ["run", "scan"])
def test_workers_die_with_a_parent_that_is_killed(command, write, tmp_path):
    line = [*INSPECTOR, command, write("a.txt", "words"), "--load", write("hang.py", HANG), "-t", "hang"]
    with subprocess.Popen(line) as parent:
        while parent.poll() is None and not (tmp_path / "pids").exists():
            time.sleep(0.05)
        pids = (tmp_path / "pids").read_text().split()
        assert str(parent.pid) not in pids and all(map(is_running, pids))
        parent.kill()
    assert all(map(is_gone, pids))


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_rescue_waits_for_the_lock_until_its_holder_ends(is_killed, tmp_path):
    (out := tmp_path / "out").mkdir()
    holding = [sys.executable, "-c", HOLD_THE_LOCK, str(out).upper() if IS_WINDOWS else out]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"held"
        with subprocess.Popen([*INSPECTOR, "rescue", CHAT, "-o", "out"], cwd=tmp_path) as waiting:
            for folder in ("free", "free too"):  # these take the time that it would need, however busy the machine is
                assert subprocess.run([*INSPECTOR, "rescue", CHAT, "-o", folder], cwd=tmp_path).returncode == 0
            was_waiting = waiting.poll() is None and not any(out.iterdir())
            holder.kill() if is_killed else holder.stdin.close()
            assert was_waiting and waiting.wait(60) == 0
    assert len(list(out.glob("*.md"))) == 1


def test_each_word_of_a_printed_command_reaches_its_program(write):
    words = ["a b", "", "it's", "a&b|c", "(a);b,c", "<a>^", "50%", "@a", "#a", "{a}", "*", "~", "é語", "-a.b"]
    words += ["--a=b c", "C:\\a b\\", "\\\\server\\share", 'say "a & b"', "a\\\\b"]
    echo = write("echo.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    assert json.loads(pasted(shell_line([sys.executable, str(echo), *words])).stdout) == words


def test_a_copied_command_runs_in_the_shell(write):
    source = open_path(write("R&D (2), é/it's 50% a;b.txt", b" a \r\n"))
    assert pasted(as_shell(source, inspector.trace(b"", "line_trim").pipeline)).stdout == b"a\n"
    assert pasted(as_shell(source, Pipeline())).stdout == source.data


@only_on_windows
def test_a_command_has_no_empty_word_which_windows_powershell_would_drop(write):
    assert '""' not in as_shell(open_path(write("a.txt", "a")), Pipeline())


@synchronous
async def test_a_review_file_can_be_on_another_drive_than_its_sources(tmp_path):
    if CHAT.drive.upper() == tmp_path.drive.upper():
        pytest.skip("the checkout and the temporary folder are on one drive")
    review = tmp_path / "review.json"
    for note in ("odd", "odder"):
        async with opened(CHAT.parent, "--include", CHAT.name, "--review", review) as user:
            await user.until("1 source checked")
            await user.answer("minus", note)
        (mark,) = json.loads(review.read_text(encoding="utf-8"))["marks"]
        assert (mark["path"], mark["note"]) == (CHAT.as_posix(), note)


def test_one_scan_can_cover_two_drives(cli, write, tmp_path):
    note = write("note.md", "words")
    done = cli("scan", CHAT, note, "--json", "--summary", tmp_path / "summary.html")
    assert {entry["path"] for entry in json.loads(done.out)["files"]} == {str(CHAT), str(note)}
    assert CHAT.name in (tmp_path / "summary.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("separator", sorted({"/", os.sep}))
def test_a_glob_can_have_either_separator(separator, write, tmp_path):
    kept = write("d/new/a.md", "words")
    write("d/old/drafts/b.md", "words")
    for glob in ("old/drafts", "old/", "**/drafts/*.md", f"{tmp_path.as_posix()}/d/old/*"):
        entries = inspector.scan(tmp_path / "d", exclude=glob.replace("/", separator))
        assert [entry.path for entry in entries if not entry.skipped] == [str(kept)]


def test_chats_that_have_the_names_of_devices_are_rescued_into_files(cli, write, tmp_path):
    titles = ["CON", "nul", "aux.txt", "COM1", "lpt¹", "a:b?"]
    messages = [
        [{"sender": "human", "text": f"On {title}"}, {"sender": "assistant", "text": "Yes"}] for title in titles
    ]
    chats = [{"name": title, "chat_messages": said} for title, said in zip(titles, messages, strict=True)]
    assert cli("rescue", write("export.json", json.dumps(chats)), "-o", "out").returncode == 0
    files = list(tmp_path.glob("out/*.md"))
    assert {file.read_text(encoding="utf-8").split("\n")[0] for file in files} == {f"> On {one}" for one in titles}
    assert not IS_WINDOWS or not any(file.is_reserved() for file in files)


@only_on_windows
@pytest.mark.parametrize("name", ["NUL", "con.html", "a.txt:report.html", "what?.html"])
def test_a_name_that_no_file_can_have_is_refused(name, cli, write, tmp_path):
    source = write("a.txt", "words")
    done = cli("report", source, "-o", name)
    assert done.returncode == 2 and "no file can have that name" in done.err and list(tmp_path.iterdir()) == [source]


def test_the_users_code_can_print_any_character_to_a_pipe(cli, write):
    code = write("mine.py", "def tell(text):\n    print('語 ✓')\n    return text\n")
    done = cli("run", write("a.txt", "words"), "--load", code, "-t", "tell")
    assert (done.returncode, done.out) == (0, "words") and "語 ✓" in done.err


def test_the_null_device_is_no_terminal():
    done = subprocess.run(INSPECTOR, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=60)
    assert done.returncode == 2 and b"needs a terminal" in done.stderr


def test_an_adapter_can_leave_a_file_open_in_its_scratch_palace(cli, write):
    code = f"""{Path(__file__).parents[1].joinpath("support/adapters.py").read_text(encoding="utf-8")}
class Untidy(Honest):
    def ingest(self, *, source, palace):
        Untidy.log = open(os.path.join(palace.palace_path, "log"), "w")
        yield from super().ingest(source=source, palace=palace)
"""
    done = cli("verify", write("a.txt", "words"), "--adapter", f"{write('untidy.py', code)}:Untidy")
    assert done.returncode == 0, done.err
