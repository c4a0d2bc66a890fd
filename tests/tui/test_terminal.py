import signal
import subprocess
import sys
import time

import pytest

from inspector.samples import DEFAULT, sample_path
from support.host import is_gone
from support.terminal import Terminal

termios = pytest.importorskip("termios", reason="no pseudo-terminals")
INSPECTOR = [sys.executable, "-m", "inspector"]


def assert_restored(terminal):
    assert terminal.wait_for_exit() == 0
    assert b"\x1b[?1049l" in terminal.seen and termios.tcgetattr(terminal.theirs) == terminal.settings


@pytest.mark.parametrize(("size", "env"), [((20, 5), {}), ((80, 24), {"LANG": "C", "LC_ALL": "C", "NO_COLOR": "1"})])
def test_cramped_terminals(size, env):
    with Terminal(INSPECTOR, size, env=env) as terminal:
        terminal.wait_for(DEFAULT[:8])
        terminal.send("nn q")
        assert_restored(terminal)


def test_keys_work_after_reading_a_pipe():
    with (
        subprocess.Popen(["echo", "piped words"], stdout=subprocess.PIPE) as echo,
        Terminal([*INSPECTOR, "-"], stdin=echo.stdout) as terminal,
    ):
        terminal.wait_for("piped words")
        terminal.send("q")
        assert_restored(terminal)


@pytest.mark.parametrize("ending", ["q", "\x03", signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_any_exit(ending, write, tmp_path):
    pids = tmp_path / "pids"
    tell = f"os.symlink(f'{{os.getpid()}} {{os.getppid()}}', {str(pids)!r})"
    code = f"import os, re\ndef f(text):\n    {tell}\n    re.match('(a+)+b', 'a' * 99)\n"  # holds the GIL
    with Terminal([*INSPECTOR, sample_path("slack.json"), "--load", write("hang.py", code), "-t", "f"]) as terminal:
        deadline = time.monotonic() + 60
        while not pids.is_symlink() and time.monotonic() < deadline:
            terminal.read(0.1)
        terminal.send(ending) if isinstance(ending, str) else terminal.process.send_signal(ending)
        if ending != signal.SIGKILL:
            assert_restored(terminal)
        assert all(map(is_gone, str(pids.readlink()).split()))


def test_what_the_users_code_prints_never_reaches_the_terminal(write):
    code = "import os\ndef f(text):\n    print('chatter'); os.write(2, b'clatter')\n    return 'finished'\n"
    with Terminal([*INSPECTOR, write("a.txt", "123"), "--load", write("noisy.py", code), "-t", "f"]) as terminal:
        terminal.wait_for("finished")
        assert b"chatter" not in terminal.seen and b"clatter" not in terminal.seen
