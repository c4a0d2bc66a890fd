"""All that differs between Windows and the other systems: processes, locks, the terminal, the shell and file names."""

from __future__ import annotations

import errno
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

IS_WINDOWS = sys.platform == "win32"
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
SQLITE_WITHOUT_LOCKS = "win32-none" if IS_WINDOWS else "unix-none"
TERMINAL = "CONIN$" if IS_WINDOWS else "/dev/tty"
PYTHON_IN_VENV = ("Scripts/python.exe", "python.exe") if IS_WINDOWS else ("bin/python",)  # the second is conda's
HAS_ICONV = not IS_WINDOWS
BETWEEN_COMMANDS = "\n" if IS_WINDOWS else " && "  # cmd and Windows PowerShell have no separator in common

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import subprocess
    import zlib
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.CreateMutexW.restype = wintypes.HANDLE
    _CREATE_SUSPENDED, _KILL_ON_JOB_CLOSE, _EXTENDED_LIMITS, _WAIT_TIMEOUT, _ESCAPE_CODES = 0x4, 0x2000, 9, 0x102, 0x4
    _RESERVED = re.compile(r"(?i)(?:CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(?:COM|LPT)[0-9¹²³]) *(?:\..*)?")

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which we set only the flags."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set_and_scheduling", ctypes.c_size_t * 4),
            ("priority_and_counters", ctypes.c_int64 * 7),
            ("memory", ctypes.c_size_t * 4),
        )

    def _handle_of(descriptor: int) -> wintypes.HANDLE:
        return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))

    def _console_mode(descriptor: int) -> int | None:
        """Return the settings of the console behind a descriptor, or None. `isatty` alone is true of NUL too."""
        mode = wintypes.DWORD()
        is_console = os.isatty(descriptor) and _kernel.GetConsoleMode(_handle_of(descriptor), ctypes.byref(mode))
        return mode.value if is_console else None

    def is_terminal(descriptor: int) -> bool:
        return _console_mode(descriptor) is not None

    class ProcessGroup:
        """A child and all that it starts. They end with us, however we end, and no Ctrl+C reaches them."""

        def __init__(self, command: Sequence[str], **options: Any) -> None:
            # Only we hold the job, so Windows closes it when we die.
            self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
            limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE)
            _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
            # It gets a hidden console, unless it is to print on ours: a process can write only to its own.
            prints_here = options.get("stderr") is None and is_terminal(2)
            flags = subprocess.CREATE_NEW_PROCESS_GROUP if prints_here else subprocess.CREATE_NO_WINDOW
            flags |= _CREATE_SUSPENDED  # it must start nothing before it is in the job
            try:
                self.leader: subprocess.Popen[bytes] = subprocess.Popen([*command, ""], creationflags=flags, **options)
            except OSError:
                _kernel.CloseHandle(self._job)
                raise
            self._handle = wintypes.HANDLE(int(vars(self.leader)["_handle"]))
            _kernel.AssignProcessToJobObject(self._job, self._handle)
            ctypes.WinDLL("ntdll").NtResumeProcess(self._handle)

        def give_way(self) -> None:
            _kernel.SetPriorityClass(self._handle, subprocess.BELOW_NORMAL_PRIORITY_CLASS)

        def kill(self) -> None:
            if self._job:
                _kernel.TerminateJobObject(self._job, 1)
                self.leader.kill()  # in case no job would take it

        def close(self) -> None:
            self.kill()
            self.leader.wait()
            job, self._job = self._job, wintypes.HANDLE()
            _kernel.CloseHandle(job)

    def die_with_parent() -> None:
        """Do the child's part of a `ProcessGroup`. The job does it all here."""

    @contextmanager
    def alone_in(folder: Path) -> Iterator[None]:
        """Wait until no other inspector is writing in a folder. A folder cannot be locked, so a mutex stands for it."""
        key = zlib.crc32(os.fsencode(os.path.normcase(os.path.realpath(folder))))
        with ExitStack() as stack:
            if mutex := wintypes.HANDLE(_kernel.CreateMutexW(None, False, f"Global\\transform-inspector-{key:x}")):
                stack.callback(_kernel.CloseHandle, mutex)
                while _kernel.WaitForSingleObject(mutex, 100) == _WAIT_TIMEOUT:  # in steps, so that Ctrl+C works
                    pass
                stack.callback(_kernel.ReleaseMutex, mutex)
            yield

    def replace_file(source: Path, target: Path) -> None:
        """Rename a file over another. Windows refuses while any program has either open, which is mostly brief."""
        for _ in range(20):
            with suppress(PermissionError):
                os.replace(source, target)
                return
            time.sleep(0.05)
        os.replace(source, target)

    def file_behind_stdin() -> Path | None:
        """Return a path that leads to the file from which stdin is read, if there is one."""
        name = ctypes.create_unicode_buffer(1 << 15)
        length = _kernel.GetFinalPathNameByHandleW(_handle_of(0), name, len(name), 0)
        return Path(name.value) if length else None

    def allow_escape_codes() -> None:
        """Make the terminal show colours and not their codes, which an older console does only when asked."""
        for descriptor in (1, 2):
            if (mode := _console_mode(descriptor)) is not None:
                _kernel.SetConsoleMode(_handle_of(descriptor), mode | _ESCAPE_CODES)

    def shell_word(word: str) -> str:
        """Quote a word for PowerShell. It means the same to cmd, unless it has `$`, a backtick, `%NAME%` or `\\"`."""
        if re.fullmatch(r"(?:--|[\w\\/.])[\w\\/:.=+-]*|-\w?", word):
            return word
        word = re.sub(r"[`$“”„]", r"`\g<0>", word).replace('"', '""')
        word = re.sub(r"\\+\Z", r"\g<0>\g<0>", word)  # or a program takes the last quotation mark for text
        return '"' + "".join(one if one.isprintable() else _as_powershell(one) for one in word) + '"'

    def _as_powershell(character: str) -> str:
        units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        return "".join(f"$([char]0x{unit})" for unit in units)

    def as_file_name(name: str) -> str:
        """Change a name, if it must be, so that a file or a folder can have it."""
        name = re.sub(r'[\0-\x1f<>:"/\\|?*]|[. ]\Z', "_", name)
        return f"_{name}" if _RESERVED.fullmatch(name) else name

else:
    import fcntl
    import shlex

    def is_terminal(descriptor: int) -> bool:
        return os.isatty(descriptor)

    class ProcessGroup:
        """A child and all that it starts. They end with us, however we end, and no Ctrl+C reaches them."""

        def __init__(self, command: Sequence[str], **options: Any) -> None:
            import subprocess  # slow to import, and the quickest commands start no process

            # The child holds the reading end. However we die, it sees the pipe close and kills its own group.
            theirs, ours = os.pipe()
            self._lifeline = os.fdopen(ours, "wb")
            try:
                self.leader: subprocess.Popen[bytes] = subprocess.Popen(
                    [*command, str(theirs)], pass_fds=[theirs], start_new_session=True, **options
                )
            except OSError:
                self._lifeline.close()
                raise
            finally:
                os.close(theirs)

        def give_way(self) -> None:
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self.leader.pid, 10)

        def kill(self) -> None:
            if not self._lifeline.closed:  # the group may outlive its leader
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.leader.pid, signal.SIGKILL)

        def close(self) -> None:
            self.kill()
            self._lifeline.close()
            self.leader.wait()

    def die_with_parent() -> None:
        """Do the child's part of a `ProcessGroup`, whose pipe is the last argument on its command line."""
        lifeline = int(sys.argv[-1])
        os.set_inheritable(lifeline, False)
        if sys.platform == "linux":  # the kernel's signal works even while C code holds the interpreter lock
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

        def watch() -> None:
            os.read(lifeline, 1)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=watch, daemon=True).start()

    @contextmanager
    def alone_in(folder: Path) -> Iterator[None]:
        """Wait until no other inspector is writing in a folder. A file cannot hold the lock, since each is replaced."""
        with ExitStack() as stack:
            with suppress(OSError):  # not every file system has locks
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield

    def replace_file(source: Path, target: Path) -> None:
        os.replace(source, target)

    def file_behind_stdin() -> Path | None:
        return Path("/dev/stdin")

    def allow_escape_codes() -> None:
        """Terminals here need no asking."""

    def shell_word(word: str) -> str:
        """Quote a word for the shell. Control characters become escapes, so that it is safe to show and to paste."""
        if word.isprintable():
            return shlex.quote(word)
        data = (
            one.encode("utf-8", "surrogateescape" if "\udc80" <= one <= "\udcff" else "surrogatepass") for one in word
        )
        return "$'" + "".join(f"\\x{byte:02x}" for byte in b"".join(data)) + "'"

    def as_file_name(name: str) -> str:
        return re.sub("[\0/]", "_", name)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def shell_line(words: Iterable[str]) -> str:
    """Write a command so that it can be pasted into this system's shell."""
    return " ".join(map(shell_word, words))


def is_closed_pipe(error: OSError) -> bool:
    """Tell whether a write failed because its reader has gone. Windows calls that an invalid argument."""
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and error.errno == errno.EINVAL and not error.filename)


def relative_path(path: str | Path, start: str | Path) -> str:
    """Write a path as seen from a folder, with forward slashes. One on another drive stays absolute."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return Path(os.path.abspath(path)).as_posix()
