"""The groups for exports that hold many conversations in one file."""

from benchmarks.chats import against_floors, command_memory, commands_on
from benchmarks.inputs import BUNDLES, FIRST, MIB, path_of
from benchmarks.measuring import INSPECTOR, UP, first_screens, process_seconds, row, settle
from support.terminal import Terminal

_TARGETS = dict.fromkeys(("run", "rescue"), ("transcript", 2.5)) | dict.fromkeys(
    ("why", "read", "scan"), ("chunked", 2.5)
)


def bundle_start(folder):
    first_screens(folder, "first list", ["chatgpt"], 9)


def bundle_commands(folder):
    for kind in BUNDLES:
        against_floors(folder, kind, (5, 50) if kind == "chatgpt" else (50,), _TARGETS)


def bundle_memory(folder):
    for kind in BUNDLES:
        command_memory(folder, kind, _TARGETS)
        path = path_of(folder, kind, 50)
        with Terminal([*INSPECTOR, path]) as ours:
            ours.wait_for(FIRST)
            ours.send("\r")
            ours.wait_for("drawer", 300)
            peak = settle(ours)
            ours.send(UP * 9 + " ")
            peak = max(peak, settle(ours))
        row(f"memory, the TUI through a toggle, {kind}, 50 MiB", peak / MIB, path.stat().st_size / MIB, 4, "MiB")


def bundle_largest(folder):
    """MemPalace refuses a file over 500 MiB, so this one is just under that."""
    path = path_of(folder, "chatgpt", 499)
    for name in _TARGETS:
        took = process_seconds(*INSPECTOR, *commands_on(folder, path)[name], capped=True, most_seconds=1200)
        print(f"{name}, chatgpt, {path.stat().st_size / MIB:.0f} MiB, under 2 GiB: {took:.0f} s", flush=True)
    path.unlink()


GROUPS = (bundle_start, bundle_commands, bundle_memory, bundle_largest)
