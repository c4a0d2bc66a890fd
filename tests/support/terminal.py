"""A program in a pseudo-terminal, for tests and benchmarks that need a real one."""

import os
import select
import struct
import subprocess
import time

import pytest


class Terminal:
    def __init__(self, command, size=(120, 40), stdin=None, env=None):
        termios, fcntl = (pytest.importorskip(name, reason="no pseudo-terminals") for name in ("termios", "fcntl"))
        self.ours, self.theirs = os.openpty()
        fcntl.ioctl(self.theirs, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self.settings = termios.tcgetattr(self.theirs)
        self.seen = b""
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=stdin or self.theirs,
            stdout=self.theirs,
            stderr=self.theirs,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | (env or {}),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
        )

    def read(self, timeout):
        """Whether anything came."""
        ready = bool(select.select([self.ours], [], [], timeout)[0])
        self.seen += os.read(self.ours, 1 << 20) if ready else b""
        return ready

    def wait_for(self, text, timeout=90):
        """Seconds since the start."""
        deadline = time.monotonic() + timeout
        while text.encode() not in self.seen:
            if not self.read(0.2) and (time.monotonic() > deadline or self.process.poll() is not None):
                raise TimeoutError(f"never saw {text!r}, only {self.seen[-2000:]!r}")
        return time.perf_counter() - self.started

    def send(self, keys):
        self.seen = b""
        os.write(self.ours, keys.encode())

    def wait_for_exit(self):
        deadline = time.monotonic() + 30
        while (self.read(0.1) or self.process.poll() is None) and time.monotonic() < deadline:
            pass
        return self.process.poll()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.ours)
        os.close(self.theirs)
