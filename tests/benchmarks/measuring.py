"""Clocks and scales."""

import os
import re
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.inputs import FIRST, path_of
from support.terminal import Terminal

INSPECTOR = [sys.executable, "-m", "inspector"]
BASELINE = [sys.executable, str(Path(__file__).with_name("baselines.py"))]
UP, DOWN, PAGE_UP, PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[5~", "\x1b[6~"
SIZES = (1, 10, 100)
ONE_FRAME = 0.003  # waiting longer would count the next progress report as part of a key's repaint
_QUIET = 0.035


def row(what, ours, theirs, target, unit="s", *, at_least=False):
    ratio = ours / theirs
    met = "" if target is None else "met" if (ratio >= target if at_least else ratio <= target) else "MISSED"
    print(f"{what:52} {ours:9.4f} / {theirs:9.4f} {unit:3} = {ratio:5.2f}  target {target or '-':<4} {met}", flush=True)


def scaling(what, by_size, unit="s"):
    for small in (size for size in by_size if size * 10 in by_size):
        row(f"{what}: {small * 10} against {small} MiB", by_size[small * 10], by_size[small], 12, unit)


def empty_app():
    return seconds_until([*BASELINE, "empty"], FIRST)


def medians(rounds, *measures):
    """The measures take turns, so that a slow moment falls on all alike."""
    return [
        median(column) for column in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)
    ]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def process_seconds(*command, capped=False, gibibytes=2, most_seconds=60):
    """With `capped`, it fails past the time or the memory."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (gibibytes << 30, gibibytes << 30))

    def run():
        done = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **limits)
        assert done.returncode in (0, 1) and b"Traceback" not in done.stderr, done.stderr

    limits = {"timeout": most_seconds, "preexec_fn": cap} if capped else {}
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


def _is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] in "RD"
    return False


def is_working(terminal):
    """A worker that holds a large chat stays, and sleeps."""
    return any(map(_is_running, list(_tree(terminal.process.pid))[1:]))


def starts_working(terminal):
    """Within a second. A worker sleeps now and then, as it waits for the source or for its turn."""
    deadline = time.monotonic() + 1
    while not is_working(terminal):
        if time.monotonic() > deadline:
            return False
        terminal.read(0.01)
    return True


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


def _own_bytes(pid):
    """Pages that a fork shares with its parent count once."""
    total = 0
    for member in _tree(pid):
        with suppress(OSError, TypeError):
            total += 1024 * int(re.search(r"Pss: +(\d+)", Path(f"/proc/{member}/smaps_rollup").read_text())[1])
    return total


def resident_bytes(terminal):
    return _own_bytes(terminal.process.pid)


def peak_bytes(*command):
    """Of a command and its children together."""
    peak = 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _own_bytes(process.pid))
            time.sleep(0.05)
    assert process.returncode in (0, 1)
    return peak


def settle(terminal):
    """Wait until no worker has run for half a second. Gives the most memory seen meanwhile."""
    peak, now, idle_since = 0, 0, time.monotonic()
    while time.monotonic() - idle_since < 0.5:
        terminal.read(0.01)
        earlier, now = now, resident_bytes(terminal)
        peak = max(peak, min(earlier, now))  # for an instant, a new worker reports its parent's memory as its own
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


def first_screens(folder, what, kinds, rounds):
    for kind in kinds:
        times = {}
        for mib in SIZES:
            opening = partial(seconds_until, [*INSPECTOR, path_of(folder, kind, mib)], FIRST)
            times[mib], empty = medians(rounds, opening, empty_app)
            row(f"{what}, {kind}, {mib} MiB", times[mib], empty, 1.5)
        scaling(f"{what}, {kind}", times)
