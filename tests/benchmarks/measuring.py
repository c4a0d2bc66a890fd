"""Clocks and scales."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from support.terminal import Terminal

INSPECTOR = [sys.executable, "-m", "inspector"]
BASELINE = [sys.executable, str(Path(__file__).with_name("baselines.py"))]
_QUIET = 0.035


def medians(rounds, *measures):
    """The measures take turns, so that a slow moment falls on all alike."""
    return [
        median(column) for column in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)
    ]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def process_seconds(*command, capped=False):
    """With `capped`, it fails past 60 s or 2 GiB."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    def run():
        done = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **limits)
        assert done.returncode in (0, 1) and b"Traceback" not in done.stderr, done.stderr

    limits = {"timeout": 60, "preexec_fn": cap} if capped else {}
    return seconds(run)


def seconds_until(command, text):
    with Terminal(command) as terminal:
        return terminal.wait_for(text, 300)


def _tree(pid):
    yield pid
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                yield from _tree(int(child))


def is_working(terminal):
    return len(list(_tree(terminal.process.pid))) > 1


@contextmanager
def workers_paused(terminal):
    """Makes the app idle for a moment, so that idle and busy keys can take turns."""

    def send(number):
        for pid in list(_tree(terminal.process.pid))[1:]:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def resident_bytes(terminal):
    total = 0
    for pid in _tree(terminal.process.pid):
        with suppress(OSError):
            total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
    return total


def settle(terminal):
    """Wait until no worker has run for half a second. Gives the most memory seen meanwhile."""
    peak, idle_since = 0, time.monotonic()
    while time.monotonic() - idle_since < 0.5:
        terminal.read(0.01)
        peak = max(peak, resident_bytes(terminal))
        idle_since = time.monotonic() if is_working(terminal) else idle_since
    return peak


def key_seconds(terminal, key, quiet=_QUIET):
    """From the key to the last byte before the terminal has been `quiet` for so long."""
    while terminal.read(_QUIET):
        pass
    start = time.perf_counter()
    terminal.send(key)
    assert terminal.read(5), f"{key!r} repainted nothing"
    last = time.perf_counter()
    while terminal.read(quiet):
        last = time.perf_counter()
    return last - start
