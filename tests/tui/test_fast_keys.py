"""Keys that arrive together, and work that must not be lost."""

import json
import os
import random
import sys
import zipfile

import pytest

import inspector
from benchmarks.inputs import MIB, content
from inspector.core.system.host import STOP_SIGNALS
from inspector.samples import sample_path
from support.driving import opened, synchronous
from support.terminal import Terminal

# Not the keys that write a file, nor q.
KEYS = [
    *["enter", "escape", "down", "space"] * 4,
    *["up", "left", "right", "tab", "slash", "question_mark", "plus", "number_sign", "right_square_bracket", "ctrl+p"],
    *"aaptttwEeLfliOPZcCKJnNduUbvxzSmMVXrT123H",
    "ctrl+f",
]


@pytest.mark.parametrize("name", ["notes.md", "chatgpt.json", "folder"])
@synchronous
async def test_a_random_walk_in_bursts(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(name + os.environ.get("WALK_SEED", ""))
    async with opened(sample_path(name)) as user:
        for _ in range(int(os.environ.get("WALK_STEPS", "100")) // 10):
            burst = [key for key in rng.choices(KEYS, k=8) for _ in range(rng.choice([1, 1, 2]))]
            await user.press(*burst)
            assert user.app._exception is None, burst
            if user.app._exit:  # from the palette
                return
        await user.press(*["escape"] * 8)
        assert len(user.app.screen_stack) == 1


@synchronous
async def test_what_is_typed_ahead_goes_where_it_was_meant_to():
    async with opened(sample_path("notes.md")) as user:
        names = user.session.state.pipeline.names
        await user.press("a", *"blank", "enter", "enter", "a", *"join", "enter", "slash", *"quid", "escape")
        assert user.session.state.pipeline.names == [*names, "blank_line_drop", "line_join_spaces"]
        assert len(user.app.screen_stack) == 1 and not user.app._exit


@pytest.mark.parametrize("patience", [0.0002, 0.003])
def test_a_slow_machine_neither_loses_keys_nor_swaps_them(patience, write, tmp_path):
    """Less patience has the effect of keys that take longer."""
    source, target = write("a.txt", "Zebrafirst"), tmp_path / "out.txt"
    code = f"import inspector.tui.typeahead as t, inspector.cli.main as m; t._LONGEST_WAIT = {patience}; m.main()"
    with Terminal([sys.executable, "-c", code, source, "--preset", "text"]) as terminal:
        terminal.wait_for("Zebrafirst")
        terminal.send(f"s{target}\rq")
        assert terminal.wait_for_exit() == 0
    assert target.read_text("utf-8") == "Zebrafirst"


def test_quitting_waits_for_what_is_being_saved(write, tmp_path):
    source, target = write("chat.jsonl", content("transcript", 2 * MIB)), tmp_path / "out.txt"
    with Terminal([sys.executable, "-m", "inspector", source]) as terminal:
        terminal.wait_for("Zebrafirst")
        terminal.send(f"s{target}\rq")
        assert terminal.wait_for_exit() == 0
    assert target.read_text(encoding="utf-8") == inspector.trace(source).output


@pytest.mark.parametrize("ending", STOP_SIGNALS)
def test_a_signal_ends_an_app_that_can_no_longer_leave(ending):
    code = "from inspector.tui.app import InspectorApp as A; A.exit = lambda *_: None; import inspector.__main__"
    with Terminal(
        [
            sys.executable,
            "-c",
            code.replace("import inspector.__main__", "from inspector.cli.main import main; main([])"),
        ]
    ) as terminal:
        terminal.wait_for("Pipeline")
        terminal.process.send_signal(ending)
        assert terminal.wait_for_exit() == 1


def marks_in(path):
    return [(mark["path"], mark["mark"], mark["note"]) for mark in json.loads(path.read_text("utf-8"))["marks"]]


@pytest.mark.parametrize("closing", ["escape", "enter"])
@synchronous
async def test_two_windows_keep_each_others_notes(closing, write, tmp_path):
    folder, review = write("d/a.md", "words").parent, tmp_path / "review.json"
    async with opened(folder, "--review", review) as second:
        await second.until("1 source checked")
        async with opened(folder, "--review", review) as first:
            await first.until("1 source checked")
            await first.answer("minus", "too short")
        await second.press("minus", closing)
    assert marks_in(review) == [("d/a.md", "suspect", "too short")]


@synchronous
async def test_only_the_reviewed_source_takes_a_mark_and_esc_closes_a_panel_first(write, tmp_path):
    folder, review = write("d/a.jsonl", sample_path("claude-code.jsonl").read_bytes()).parent, tmp_path / "review.json"
    async with opened(folder, "--review", review) as user:
        await user.until("1 source checked")
        await user.press("enter")
        await user.until("speech_dropped")
        await user.press("escape")
        assert len(user.app.screen_stack) == 2 and "speech_dropped" not in user.screen
        await user.answer("o", sample_path("notes.md"))
        await user.press("plus")
        assert "not the source that is being reviewed" in user.notices and not review.exists()


@pytest.mark.parametrize("members", [["conversations.json"], ["conversations-0.json", "conversations-1.json"]])
@synchronous
async def test_each_conversation_of_a_zip_can_be_reached(members, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("chat.html", "<html>")
        for member in members:
            archive.write(sample_path("chatgpt.json"), member)
    async with opened(tmp_path / "export.zip") as user:
        await user.until("Items of")
        await user.press(*["enter"] * len(members))
        seen = [user.session.item_id]
        for key in ["right_square_bracket"] * (2 * len(members) - 1) + ["r", "left_square_bracket"]:
            await user.press(key)
            seen.append(user.session.item_id)
        expected = [f"{member}#{chat}" for member in members for chat in ("trains", "bread")]
        assert seen == [*expected, expected[-1], expected[-2]]


@synchronous
async def test_a_refusal_that_is_repeated_is_shown_once():
    async with opened(sample_path("notes.md"), "--preset", "text") as user:
        await user.press("A", "A", "A")
        assert user.notices.count("no repair") == 1


@synchronous
async def test_a_summary_exported_during_a_scan_says_that_it_is_not_whole(write, tmp_path):
    write("files/a.md", "enough words for a drawer, and then some more of them to be sure")
    code = write("slow.py", "import time\ndef hang(text):\n    time.sleep(600)\n")
    async with opened(tmp_path / "files", "--load", code, "-t", "hang") as user:
        await user.answer("e", tmp_path / "summary.md")
        summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
        assert "did not finish" in summary and "custom pipeline" in summary
