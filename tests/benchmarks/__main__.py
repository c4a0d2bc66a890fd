"""Prints one row for each ratio. Arguments choose groups; with none, all run (about an hour)."""

import argparse
import compileall
import json
import os
import shlex
import shutil
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

import textual

import inspector
from benchmarks import bundles, chats, embedder, previews
from benchmarks.baselines import text_floor
from benchmarks.inputs import AWKWARD, CHATS, FIRST, MIB, TEXTS, content, path_of, use_session
from benchmarks.measuring import (
    BASELINE,
    DOWN,
    INSPECTOR,
    ONE_FRAME,
    PAGE_DOWN,
    PAGE_UP,
    SIZES,
    UP,
    first_screens,
    key_seconds,
    medians,
    process_seconds,
    resident_bytes,
    row,
    scaling,
    seconds,
    settle,
    starts_working,
    workers_paused,
)
from inspector.samples import sample_path
from support.model import move_home
from support.palaces import in_mempalace, mining
from support.terminal import Terminal

WITH_WORK_TO_DO = ("--mode", "projects", "--preset", "text")  # every step is on, and nothing is folded


def time_scaling(what, rounds, measure_for, sizes=SIZES):
    scaling(what, dict(zip(sizes, medians(rounds, *map(measure_for, sizes)), strict=True)))


def start(folder):
    first_screens(folder, "first diff", TEXTS, 15)


def keys(folder):
    actions = {"toggle": "  ", "move": "KJ", "stage change": (UP, DOWN), "scroll": (PAGE_DOWN, PAGE_DOWN)}
    with Terminal([*BASELINE, "scrolling"]) as empty:
        empty.wait_for(FIRST)
        for kind, mib in product(TEXTS, SIZES):
            with Terminal([*INSPECTOR, path_of(folder, kind, mib), *WITH_WORK_TO_DO]) as ours:
                ours.wait_for(FIRST)
                key_seconds(ours, UP * 2)
                for name, pair in actions.items():
                    settle(ours)
                    samples = [(key_seconds(ours, key), key_seconds(empty, DOWN)) for key in tuple(pair) * 15]
                    row(f"{name}, {kind}, {mib} MiB", *map(median, zip(*samples, strict=True)), 2.5)


def busy(folder):
    for kind, mib in (("messy", 100), ("transcript", 100)):
        with Terminal([*INSPECTOR, path_of(folder, kind, mib)]) as ours:
            ours.wait_for(FIRST)
            key_seconds(ours, "Vz" + UP * 11 if kind in CHATS else UP * 2)
            samples = []
            while len(samples) < 30 and starts_working(ours):
                key = (PAGE_DOWN, PAGE_UP)[len(samples) % 2]
                working = key_seconds(ours, key, ONE_FRAME)
                with workers_paused(ours):
                    samples.append((working, key_seconds(ours, key, ONE_FRAME)))
            assert len(samples) >= 10, "the work ended too soon to be measured"
            row(f"key while working, {kind}, {mib} MiB", *map(median, zip(*samples, strict=True)), 1.25)


def run(folder):
    def ours(kind, mib):
        return partial(process_seconds, *INSPECTOR, "run", path_of(folder, kind, mib))

    for kind in TEXTS:
        floor = partial(process_seconds, *BASELINE, "text", path_of(folder, kind, 10))
        row(f"run, {kind}, 10 MiB", *medians(7, ours(kind, 10), floor), 1.25)
        time_scaling(f"run, {kind}", 3, partial(ours, kind))


def counts(_):
    def ours(kind, mib):
        data = content(kind, mib * MIB)
        return partial(seconds, lambda: [(stage.removed, stage.added) for stage in inspector.trace(data).stages])

    for kind in TEXTS:
        floor = partial(seconds, partial(text_floor, content(kind, 10 * MIB)))
        row(f"exact counts, {kind}, 10 MiB", *medians(7, ours(kind, 10), floor), 4)
        time_scaling(f"exact counts, {kind}", 7, partial(ours, kind))


def diff(folder):
    def ours(mib):
        return partial(process_seconds, *INSPECTOR, "diff", path_of(folder, "messy", mib), "--color", "always")

    time_scaling("diff, messy", 3, ours, (1, 10))
    if not shutil.which("delta"):
        print("diff against delta: skipped, because delta (git-delta) is not on PATH")
        return
    path, out = (shlex.quote(str(file)) for file in (path_of(folder, "messy", 1), folder / "out.txt"))
    line = f"{shlex.join(BASELINE)} text {path} > {out}; git diff --no-index --text {path} {out} | delta --paging never"
    row("diff, coloured, messy, 1 MiB", *medians(5, ours(1), partial(process_seconds, "sh", "-c", line)), 1)


def memory(folder):
    with Terminal([*BASELINE, "empty"]) as empty:
        empty.wait_for(FIRST)
        base = resident_bytes(empty)
    for kind in ("messy", "cjk"):
        peaks = {}
        for mib in SIZES:
            with Terminal([*INSPECTOR, path_of(folder, kind, mib)]) as ours:
                ours.wait_for(FIRST)
                first = settle(ours)
                ours.send(UP + UP + " ")
                peaks[mib] = (max(first, settle(ours)) - base) / MIB
        row(f"memory, {kind}, 100 MiB", peaks[100], 100, 3, "MiB")
        scaling(f"memory, {kind}", peaks, "MiB")


def scan(folder):
    (files := folder / "many").mkdir()
    kinds = [*TEXTS, *CHATS, "transcript"]
    for number in range(2000):
        (files / f"{number}.txt").write_bytes(content(kinds[number % len(kinds)], 4000 << number % 5, number))
    cores = sorted(os.sched_getaffinity(0))
    pinned = (
        partial(process_seconds, "taskset", "-c", ",".join(map(str, cores[:n])), *INSPECTOR, "scan", files)
        for n in (1, 2)
    )
    row("scan of 2,000 files, one core against two", *medians(9, *pinned), 1.6, at_least=True)


def mine(folder):
    """On real code, and on chats. MemPalace runs as it does without autocorrect."""
    project = Path(shutil.copytree(Path(textual.__file__).parents[1] / "jedi", folder / "project"))
    shutil.copytree(Path(textual.__file__).parent, project / "textual")
    (sessions := folder / "chats").mkdir()
    for number in range(200):
        (sessions / f"{number}.jsonl").write_bytes(content("transcript", 16_000 << number % 6, number))
    for mode, files in (("projects", project), ("convos", sessions)):
        ours = partial(process_seconds, *INSPECTOR, "scan", files, "--mode", mode)
        theirs = partial(process_seconds, *BASELINE, "dry-run", folder / "home", files, mode)
        row(f"scan against a dry run, {mode}", *medians(3, ours, theirs), 1)


def why(folder):
    (sessions := folder / "gibibyte").mkdir()
    phrase = "the cache key is under the mat"
    said = json.dumps({"type": "user", "message": {"content": phrase}}).encode()
    bodies = [content("transcript", MIB, seed) for seed in range(8)]
    for number in range(1024):
        (sessions / f"{number}.jsonl").write_bytes(bodies[number % 8] + (said if number % 400 == 100 else b""))
    ours, grep = (
        partial(process_seconds, *line)
        for line in ([*INSPECTOR, "why", sessions, phrase], ["grep", "-rlF", phrase, sessions])
    )
    row("why over 1 GiB of chats against grep", *medians(7, ours, grep), 4)
    shutil.rmtree(sessions)


def audit(folder):
    export, measures = sample_path("chatgpt.json").read_text(encoding="utf-8"), []
    for count in (1000, 100):
        (sessions := folder / f"exports-{count}").mkdir()
        for number in range(count):  # one conversation is the same in all, so each is compared with the others
            (sessions / f"{number}.json").write_text(export.replace("dough", f"dough {number}"), encoding="utf-8")
        in_mempalace(folder / f"palace-{count}", mining(chats=sessions))
        measures.append(partial(process_seconds, *INSPECTOR, "audit", folder / f"palace-{count}"))
    row("audit of ChatGPT files: 1,000 against 100", *medians(3, *measures), 12)


def awkward(folder):
    for name, make in AWKWARD.items():
        times = []
        for size in (4 * MIB, 4 * MIB // 10):
            (folder / "awkward").write_bytes(make(size))
            times.append(process_seconds(*INSPECTOR, "run", folder / "awkward", "--json", capped=True))
        row(f"{name}: 4 against 0.4 MiB", *times, 12)


def inference(_):
    stages = ["utf8_replace_invalid", lambda text: text.replace("cache", "STORE!").replace("again \n", "\n")]

    def ours(kind, mib):
        data = content(kind, mib * MIB)
        return partial(seconds, lambda: inspector.trace(data, stages).stages[1].added)

    for kind in ("messy", "repetitive", "one line"):
        time_scaling(f"inferred account, {kind}", 5, partial(ours, kind), (1, 10))


GROUPS = {
    group.__name__: group
    for group in (
        *chats.GROUPS,
        *bundles.GROUPS,
        start,
        keys,
        busy,
        run,
        counts,
        diff,
        memory,
        scan,
        mine,
        embedder.embedder,
        why,
        audit,
        previews.preview,
        awkward,
        inference,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make bench", description=f"The groups are {', '.join(GROUPS)}.")
    parser.add_argument("groups", nargs="*", help="by default, all of them")
    parser.add_argument("--session", type=Path, help="a real Claude Code session, which is repeated to each size")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - GROUPS.keys():
        parser.error(f"no group {', '.join(unknown)}: choose from {', '.join(GROUPS)}")
    compileall.compile_dir(Path(inspector.__file__).parent, quiet=1)  # as an install does, and as the baselines have
    with tempfile.TemporaryDirectory() as scratch:
        move_home(scratch)
        if arguments.session:
            use_session(Path(scratch), arguments.session)
        for chosen in arguments.groups or GROUPS:
            GROUPS[chosen](Path(scratch))
