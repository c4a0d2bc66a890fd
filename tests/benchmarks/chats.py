"""The groups for large chats, against MemPalace's `normalize`."""

import json
import shlex
import shutil
import time
from functools import partial
from statistics import median

from benchmarks.inputs import CHATS, FIRST, MIB, content, path_of, sessions_in
from benchmarks.measuring import (
    BASELINE,
    DOWN,
    INSPECTOR,
    SIZES,
    UP,
    empty_app,
    first_screens,
    key_seconds,
    medians,
    peak_bytes,
    process_seconds,
    resident_bytes,
    row,
    scaling,
    seconds_until,
    settle,
)
from support.terminal import Terminal

_FRAMES = 0.012  # of quiet, that end a repaint


def chat_start(folder):
    first_screens(folder, "first turn", CHATS, 9)


def chat_keys(folder):
    """Toggles and moves are made at the end of the chat, where nothing before can have been traced for them."""

    def pairs(ours, keys):
        samples = [(key_seconds(ours, key, _FRAMES), key_seconds(empty, DOWN, _FRAMES)) for key in keys]
        return map(median, zip(*samples, strict=True))

    with Terminal([*BASELINE, "scrolling"]) as empty:
        empty.wait_for(FIRST)
        for kind, steps_up in (("transcript", 9), ("opencode", 5)):
            for mib in SIZES:
                with Terminal([*INSPECTOR, path_of(folder, kind, mib)]) as ours:
                    ours.wait_for(FIRST)
                    ours.wait_for("flag", 300)  # the sanitizer judges last
                    ours.send(UP * steps_up)
                    settle(ours)
                    row(f"jump to the end or back, {kind}, {mib} MiB", *pairs(ours, "Gg" * 4 + "G"), 5)
                    row(f"toggle, {kind}, {mib} MiB", *pairs(ours, "  " * 6), 5)
                    row(f"move, {kind}, {mib} MiB", *pairs(ours, "KJ" * 6), 5)


def commands_on(folder, path):
    """The words of each command, after removing what the last of them wrote."""
    shutil.rmtree(folder / "rescued", ignore_errors=True)
    return {
        "run": ["run", path],
        "ledger": ["ledger", path],
        "why": ["why", path, FIRST],
        "read": ["read", path],
        "scan": ["scan", path],
        "rescue": ["rescue", path, "-o", folder / "rescued"],
        "report": ["report", path, "-o", folder / "report.html"],
        "diff --json": ["diff", path, "--json"],
    }


def command_seconds(folder, path, name):
    return process_seconds(*INSPECTOR, *commands_on(folder, path)[name])


def against_floors(folder, kind, sizes, targets):
    """Time commands at some sizes. `targets` has each one's floor and target."""
    times, floors = {}, sorted({floor for floor, _ in targets.values()})
    for mib in sizes:
        path = path_of(folder, kind, mib)
        measures = [partial(process_seconds, *BASELINE, floor, path) for floor in floors]
        measures += [partial(command_seconds, folder, path, name) for name in targets]
        measured = dict(zip((*floors, *targets), medians(1 if mib > 10 else 3, *measures), strict=True))
        for name, (floor, target) in targets.items():
            row(f"{name}, {kind}, {mib} MiB", measured[name], measured[floor], target)
            times.setdefault(name, {})[mib] = measured[name]
    for name, by_size in times.items():
        scaling(f"{name}, {kind}", by_size)


def chat_commands(folder):
    targets = {"run": ("transcript", 1.5)} | dict.fromkeys(("ledger", "why", "read", "rescue"), ("transcript", 2.5))
    for kind in sessions_in(folder):
        is_generated = kind == "transcript"
        more = {"report": ("chunked", 2.5)} if is_generated else {}
        against_floors(folder, kind, SIZES if is_generated else SIZES[1:], targets | more)
    line = shlex.join(map(str, [*INSPECTOR, "why", path := path_of(folder, "transcript", 10), "the"]))
    first = partial(process_seconds, "sh", "-c", f"{line} | head -1")
    row(
        "why, first of a common word against a rare, 10 MiB",
        *medians(3, first, partial(command_seconds, folder, path, "why")),
        None,
    )


def command_memory(folder, kind, names):
    path = path_of(folder, kind, 50)
    for name in names:
        peak = peak_bytes(*INSPECTOR, *commands_on(folder, path)[name])
        row(f"memory, {name}, {kind}, 50 MiB", peak / MIB, path.stat().st_size / MIB, 4, "MiB")


def chat_memory(folder):
    kind = sessions_in(folder)[-1]
    command_memory(folder, kind, ("run", "ledger", "why", "read", "rescue", "report", "diff --json"))
    path = path_of(folder, kind, 50)
    with Terminal([*INSPECTOR, path]) as ours:
        ours.wait_for(FIRST)
        peak = settle(ours)
        ours.send(UP * 9 + " ")
        peak = max(peak, settle(ours))
        row(f"memory, the TUI through a toggle, {kind}, 50 MiB", peak / MIB, path.stat().st_size / MIB, 4, "MiB")


def chat_live(folder):
    """From a record's being written to its being on screen, which includes up to half a second until the next look."""
    times = {}
    for mib in (5, 50):
        (path := folder / "live.jsonl").write_bytes(content("transcript", mib * MIB))
        with Terminal([*INSPECTOR, path]) as ours:
            ours.wait_for("flag", 300)  # the sanitizer judges last
            ours.send("G")
            settle(ours)
            waits, sizes = [], []
            for number in range(16):
                with path.open("a") as file:
                    file.write(json.dumps({"type": "user", "message": {"content": f"Added{number}x"}}) + "\n")
                start = time.perf_counter() - ours.started
                waits.append(ours.wait_for(f"Added{number}x") - start)
                sizes.append(resident_bytes(ours) / MIB)
            times[mib] = median(waits)
            row(f"memory after 16 records against 4, {mib} MiB", max(sizes[12:]), max(sizes[:4]), None, "MiB")
    scaling("a new record on screen", times)


def chat_largest(folder):
    (path := folder / "largest.jsonl").write_bytes(content("transcript", 500 * MIB)[: 500 * MIB].rpartition(b"\n")[0])
    capped = ["sh", "-c", f"ulimit -v {4 << 20}; exec {shlex.join(map(str, [*INSPECTOR, path]))}"]
    row("first turn, 500 MiB, under 4 GiB", seconds_until(capped, FIRST), empty_app(), 1.5)
    took = process_seconds(*INSPECTOR, "run", path, capped=True, gibibytes=4, most_seconds=600)
    print(f"run, 500 MiB, under 4 GiB: {took:.0f} s")
    path.unlink()


GROUPS = (chat_start, chat_keys, chat_commands, chat_memory, chat_live, chat_largest)
