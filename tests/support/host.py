"""What the tests do differently on Windows: running a printed command, finding a process, and skipping."""

import ctypes
import os
import shlex
import subprocess
import sysconfig
import time

import pytest

from inspector.core.system.host import IS_WINDOWS


def not_on_windows(reason):
    """Mark a test that cannot apply on Windows. The reason follows the word "Windows"."""
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows {reason}")


only_on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="it is about Windows")
needs_links = not_on_windows("lets few users make symbolic links")
needs_signals = not_on_windows("cannot send a signal to one process")
needs_ulimit = not_on_windows("has no ulimit")


def native(path):
    """Spell a path with this system's separator."""
    return path.replace("/", os.sep)


def pasted(line, cwd=None):
    """Run a line in bash, or on Windows in cmd, with the installed `inspector` on the PATH."""
    env = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    command = line if IS_WINDOWS else ["bash", "-c", line]
    return subprocess.run(command, shell=IS_WINDOWS, capture_output=True, cwd=cwd or os.sep, env=env)


def words_of(line):
    """Split a printed command into the arguments that its program would get."""
    if not IS_WINDOWS:
        return shlex.split(line)
    split, count = ctypes.WinDLL("shell32").CommandLineToArgvW, ctypes.c_int()
    split.restype = ctypes.POINTER(ctypes.c_wchar_p)
    return split(line.strip(), ctypes.byref(count))[: count.value]


def is_running(pid):
    """Tell whether a process is running. One that only waits to be reaped is not."""
    if not IS_WINDOWS:
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        return bool(state) and not state.startswith("Z")
    import _winapi

    try:
        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(pid))
    except OSError:
        return False
    try:
        return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
    finally:
        _winapi.CloseHandle(process)


def is_gone(pid):
    """Tell whether a process ends within a few seconds."""
    for _ in range(100):
        if not is_running(pid):
            return True
        time.sleep(0.05)
    return False
