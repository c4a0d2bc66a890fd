import json
import os
import random
import re
from pathlib import Path

import pytest
from rich.cells import cell_len

import inspector
from inspector.core.system.host import IS_WINDOWS
from inspector.samples import sample_path
from inspector.view.diff.diff import ShownRow
from inspector.view.diff.layout import RIGHT
from inspector.view.work.background import Job
from support.driving import opened, synchronous

NOTES = sample_path("notes.md")
AS_TEXT = ("--preset", "text")
TEXT = ["utf8_replace_invalid", "newline_normalize", "line_trim", "whitespace_collapse_internal", "whitespace_trim"]


@synchronous
async def test_editing_by_keys_with_undo_and_redo():
    async with opened(NOTES, *AS_TEXT) as user:
        assert re.search(r"▸● 5 whitespace_trim +−4", user.screen) and "raw bytes → 5 whitespace_trim" in user.screen
        await user.press("up", "up", "space")
        assert re.search(r"○ +line_trim +off", user.screen)
        await user.press("space", "shift+up", "J", "shift+down", "d")
        await user.answer("a", "join")
        assert user.session.state.pipeline.names == [*TEXT[:2], *TEXT[3:], "line_join_spaces"]
        await user.press(*"uuuuuuu")
        assert user.session.state.pipeline.names == TEXT
        await user.press("U", "up", "K")
        assert "line_trim" not in user.session.state.pipeline.names and "only be first" in user.notices
        await user.answer("p", "filesystem")
        await user.answer("a", "strip_tool_chrome")
        assert re.search("strip_tool_chrome +name only", user.screen) and "until an adapter supplies" in user.screen


@synchronous
async def test_editing_by_mouse():
    async with opened(NOTES, *AS_TEXT) as user:
        x, y = user.find("● 3 line_trim")
        await user.pilot.click(offset=(x, y))
        assert "line_trim" not in user.session.state.pipeline.names
        await user.click("undo")
        await user.pilot.mouse_down(offset=(x + 8, y))
        await user.pilot.mouse_up(offset=(x + 8, y + 2))
        assert user.session.state.pipeline.names[-1] == "line_trim"
        await user.click("↑  ↓")
        await user.click("×")
        assert user.session.state.pipeline.names == [*TEXT[:2], *TEXT[3:]]
        await user.click("+add")
        await user.click("blank_line_drop")
        assert "blank_line_drop" in user.session.state.pipeline.names
        await user.click("? help")
        assert "Turn the selected transform on or off" in user.screen


@synchronous
async def test_views_of_the_diff():
    async with opened(NOTES, *AS_TEXT) as user:
        assert "unchanged lines" in user.screen and "caf\\xe9¹" in user.screen
        await user.press("z")
        assert "the pager" in user.screen
        await user.press("x")
        assert "4d 65 65 74" in user.screen
        await user.press("x", "v")
        assert "+Meet at the caf\ufffd" in user.screen and not re.search("xe9.*\ufffd", user.screen)
        await user.press("b", "up")
        assert "3 line_trim → 4 whitespace_collapse_internal" in user.screen
        await user.press("down", "down")
        assert "5 whitespace_trim → write sanitizer" in user.screen and "⚑ control_chars_stripped" in user.screen


@synchronous
async def test_invisibles_and_markup_are_shown_and_columns_stay_straight(write):
    name = "[bold][2J.txt" if IS_WINDOWS else "[bold]\x1b[2J.txt"
    path = write(name, sample_path("invisibles.txt").read_bytes())
    async with opened(path) as user:
        for shown in (
            name.replace("\x1b", "␛"),
            "‹BOM›",
            "‹NBSP›",
            "‹ZWSP›",
            "‹RLO›",
            "␛[31m",
            "␇",
            "[/markup]",
            "⇥",
            "no final LF",
        ):
            assert shown in user.screen
        assert user.screen.replace("\n", "").isprintable()
        rows = [row for row in user.diff_rows() if row.strip()]
        assert any("日本" in row for row in rows)
        assert len({cell_len(row.partition("│")[0]) for row in rows}) == 1 and all("│" in row for row in rows)
        await user.answer("slash", "[/markup]")
        await user.until("kept")
        await user.answer("slash", "[/absent]")
        assert "[/absent]" in user.notices


@synchronous
async def test_the_cursor_tells_a_characters_story():
    async with opened(NOTES, *AS_TEXT) as user:
        await user.click("\\xe9")
        assert "byte 0xE9" in user.screen and "raw offset 40" in user.screen
        assert "replaced by stage 1 utf8_replace_invalid: not valid UTF-8" in user.screen
        await user.press("left")
        assert "LATIN SMALL LETTER F" in user.screen and "kept by every stage" in user.screen
        await user.press("equals_sign", "right")
        assert "REPLACEMENT CHARACTER" in user.screen
        await user.press("equals_sign", "n", "enter")
        assert "removed by stage 3 line_trim" in user.screen and "raw bytes → 3 line_trim" in user.screen
        await user.press("N")
        assert "byte 0xE9" in user.screen


@synchronous
async def test_one_search_explains_a_loss(cases):
    async with opened(cases / "claude-code-long-tool-output.jsonl", size=(80, 24)) as user:
        await user.answer("slash", "FATAL here")
        await user.until("conversations_tool_result_truncate:")
        await user.press("escape", "escape", "escape")
        assert user.app.is_running and "1 match" not in user.screen


@synchronous
async def test_findings_and_the_ledger_lead_to_their_places():
    async with opened(NOTES, *AS_TEXT) as user:
        await user.press("f")
        await user.until(lambda: "byte 0xE9" in user.session.pane.story.identity)
        await user.press("down")
        await user.until(lambda: "U+0000 NULL" in user.session.pane.story.identity)
        await user.press("l")
        await user.until("characters in")
        await user.press("down", "right")
        await user.until("place 2 of 15")
        await user.click("Why")
        assert "CARRIAGE RETURN" in user.screen


@synchronous
async def test_order_hints_swaps_and_pins(write):
    async with opened(write("a.txt", "one\r\n\r\ntwo"), "-t", "line_join_spaces,newline_normalize") as user:
        assert re.search("line_join_spaces +⇅", user.screen)
        await user.press("S")
        assert "current output → output with 1 and 2 swapped" in user.screen and "outputs differ" in user.screen
        await user.press("escape", "m", "M")
        assert "outputs are the same" in user.screen
        await user.press("K")
        assert "pinned output → current output" in user.screen and "outputs differ" in user.screen


@synchronous
async def test_pages_names_scratchpad_palette_and_theme():
    async with opened(NOTES, *AS_TEXT) as user:
        await user.press("e", "up")
        assert "Leaves alone" in user.screen and "Reduces three or more" in user.screen
        await user.answer("E", "control_chars")
        assert "U+0000 to U+001F" in user.screen
        await user.press("escape", "w")
        assert "cleaned: “mywing”" in user.screen
        await user.press("escape", "t", *r"a\r\xff")
        assert user.session.state.source.data == b"a\r\xff" and "a␍\ufffd" in user.screen and "a↵\ufffd" in user.screen
        await user.press("enter", "T", "ctrl+p", *"in hex")
        await user.until("Show the raw side in hex")
        await user.press("enter")
        await user.until("61 0d ff")
        assert not user.app.current_theme.dark


@synchronous
async def test_saving_copying_and_recipes(write, tmp_path):
    source = write("source.txt", " a \r\n b ")
    async with opened(source, *AS_TEXT) as user:
        await user.press("up", "up", "space", "y")
        assert user.app.clipboard == " a \n b "
        await user.answer("s", tmp_path / "out.txt")
        await user.answer("s", source)
        assert (tmp_path / "out.txt").read_bytes() == b" a \n b " and "never replaces" in user.notices
        await user.answer("ctrl+s", tmp_path / "recipe.json")
        await user.answer("R", tmp_path / "report.html")
        await user.answer("p", "opencode")
        await user.answer("ctrl+o", tmp_path / "recipe.json")
        assert [step.enabled for step in user.session.state.pipeline.steps] == [True, True, False, True, True]
        await user.press("c", "escape")
        assert user.app.clipboard.startswith("inspector run")
        await user.press("C", "escape")
        assert "inspector.trace(" in user.app.clipboard
        assert "The ledger" in (tmp_path / "report.html").read_text("utf-8")


@synchronous
async def test_opening_other_sources_and_items(write):
    async with opened(sample_path("chatgpt.json")) as user:
        await user.press(*"bread", "enter")
        assert "dough" in user.screen
        await user.press("space", "left_square_bracket")
        assert "Night trains" in user.screen and not user.session.state.pipeline.steps[-1].enabled
        await user.press("i", "down", "enter", "right_square_bracket")
        assert "last item" in user.notices
        await user.answer("O", "slack")
        assert "slack.json · format slack · preset" in user.screen
        await user.answer("o", write("empty", ""))
        assert "(empty)" in user.screen
        await user.answer("o", "/no/such/file")
        assert "no such file" in user.notices


@synchronous
async def test_a_failed_stage_leaves_earlier_ones_viewable(cases):
    async with opened(cases / "slack-null-text.json") as user:
        assert re.search(r"read +error", user.screen) and "MemPalace would crash" in user.screen
        assert "− hi" in user.screen
        await user.press("V")
        assert '"hi"' in user.screen


@synchronous
async def test_reloading_a_changed_replaced_or_deleted_file(write):
    path = write("live.txt", "first version")
    async with opened(path) as user:
        write("new", "second text").replace(path)
        await user.until("second text")
        os.truncate(path, 3)
        await user.until("3 B")
        path.unlink()
        await user.until(lambda: "is gone" in user.notices)
        assert "sec" in user.screen


@synchronous
async def test_a_large_file_shows_at_once_and_keeps_the_place(write):
    path = write("large.txt", "".join(f"  line number {n} \r\n" for n in range(150_000)))
    async with opened(path, *AS_TEXT) as user:
        assert "line number 3" in user.screen
        await user.press("end", "pageup", "pageup")
        place = re.search(r"line number \d+", user.screen)[0]
        await user.press("up", "up", "space", "b", "b", "space", "down", "down")
        assert re.search(r"line number \d+", user.screen)[0] == place
        await user.idle()
        assert "−450,000" in user.screen and "⚑ truncated" in user.screen
        await user.answer("slash", "number 77777 ")
        await user.until("77778")
        await user.press("escape", "home", "pagedown", "pageup")
        assert "line number 0" in user.screen


@synchronous
async def test_a_large_chat_is_traced_in_the_background_and_opens_on_its_words(write):
    records = [{"type": "progress", "data": "bookkeeping " * 200}] * 200
    records += [{"type": role, "message": {"content": f"the {role} spoke"}} for role in ("user", "assistant")]
    async with opened(write("chat.jsonl", "\n".join(map(json.dumps, records)))) as user:
        assert "the user spoke" in user.screen and "bookkeeping" not in user.screen
        await user.press("V")
        await user.until("removed characters")
        assert user.screen.count("assistant spoke") == 2


@pytest.mark.parametrize(
    "content", [bytes(range(256)) * 999, b"word " * 2**21, b" " * 300_000], ids=["binary", "line", "blank"]
)
@synchronous
async def test_odd_files_open(content, write):
    async with opened(write("odd", content)) as user:
        await user.idle()
        await user.press("end", "n", "x")
        assert user.session.diff_pane.screen() and "Sanitizer, on stage" in user.screen


@synchronous
async def test_an_adapter_is_one_more_row_and_reruns_when_saved(write):
    code = (Path(__file__).parents[2] / "docs/examples/notes_adapter.py").read_text("utf-8")
    adapter = write("adapter.py", code)
    async with opened(NOTES, "--adapter", adapter) as user:
        await user.until("✗ violation")
        assert "✂" in user.screen and "adding `newline_normalize`" in user.screen
        await user.press("A")
        await user.until("✓ conforms")
        await user.press("D", "up", "up", "up", "space")
        await user.until("✗ violation")
        assert "pipeline output → adapter output" in user.screen
        await user.press("escape", "down", "down", "down")
        adapter.write_text(code.replace(".strip()", ".strp()"))
        await user.until("AttributeError")
        adapter.write_text(code.replace('"whitespace_trim"', '"whitespace_trim", "newline_normalize"'))
        await user.until("conforms: the declaration reproduces")


@synchronous
async def test_loaded_code_can_be_compared_cancelled_and_saved_again(write):
    code = write("mine.py", "def line_trim(text):\n    return text.upper()\n")
    async with opened(NOTES, "--load", code, *AS_TEXT) as user:
        await user.until("ELEASE")
        await user.press("up", "up", "B")
        await user.until("built-in line_trim → loaded")
        assert "line_trim*" in user.screen
        await user.press("B")
        code.write_text("def line_trim(text):\n    while True: pass\n")
        await user.until(lambda: user.session.background.busy(Job.TRACE))
        await user.press("escape")
        await user.until("cancelled")
        assert "Release notes" in user.screen
        code.write_text("def line_trim(text):\n    raise KeyError('[/oops]')\n")
        await user.until("raise KeyError('[/oops]')")
        assert user.session.state.selected == 2


@synchronous
async def test_a_cursor_in_an_unchanged_run_stays_in_view(write):
    text = "".join(f"line {n} here{' ' * (n in (5, 2500))}\n" for n in range(3000))
    async with opened(write("sparse.txt", text), *AS_TEXT) as user:
        await user.answer("slash", "line 1000 ")
        await user.press("escape")
        for key in ("up", "v", "z", "z", "space", "x"):
            await user.press(key)
            assert "line 1000 here" in user.screen
        await user.press("x", "home", "up")
        assert "line 5 here" in user.screen and "line 1000 here" not in user.screen


@pytest.mark.parametrize("opener", ["l", "a"])
@synchronous
async def test_a_list_with_no_room_can_be_paged(opener):
    async with opened(NOTES) as user:
        await user.press(opener)
        for size in [(20, 5), (4, 2)]:
            await user.pilot.resize_terminal(*size)
            await user.press("down", "pageup", "pagedown")
        await user.pilot.resize_terminal(120, 40)
        if opener == "l":  # the dock lost the keys while it was hidden
            await user.press("l")
        await user.press("pagedown")
        assert user.app.screen.query("OptionList").last().highlighted


@synchronous
async def test_cancelling_names_the_stage_that_hung_and_keeps_those_before(write):
    code = write("mine.py", "def shout(text):\n    return text.upper()\ndef hang(text):\n    while True: pass\n")
    async with opened(NOTES, "--load", code, "-t", "utf8_replace_invalid,shout,hang") as user:
        await user.until("hang… 67% · esc cancels")
        await user.press("escape")
        await user.until("3 hang: cancelled")
        await user.idle()
        assert "raw bytes → 2 shout" in user.screen and "ELEASE" in user.screen


@synchronous
async def test_a_killed_worker_is_reported_and_can_be_rerun(write, tmp_path):
    trap = f"if os.path.exists({str(write('trap', ''))!r}): os.kill(os.getppid(), 9)"
    once = f"import os\ndef f(text):\n    {trap}\n    return 'alive'\n"
    async with opened(NOTES, "--load", write("mine.py", once), "-t", "utf8_replace_invalid,f") as user:
        await user.until("exited with status 9" if IS_WINDOWS else "killed by signal 9")
        (tmp_path / "trap").unlink()
        await user.press("r")
        await user.until(lambda: user.session.ready)
        assert user.session.trace.output == "alive"


WALK_KEYS = [
    *["up", "down", "left", "right", "space", "K", "J", "n"] * 3,
    *"NduUbvxzSmMeflTVVVX123H", "ctrl+f", "tab", "enter", "escape", "pagedown", "pageup", "home", "end", "equals_sign",
]  # fmt: skip


@pytest.mark.parametrize("name", ["notes.md", "claude-code.jsonl", "opencode.tsv", "slack.json"])
@synchronous
async def test_a_random_walk_never_crashes_and_agrees_with_run(name, write):
    rng = random.Random(name + os.environ.get("WALK_SEED", ""))
    path = write(name, sample_path(name).read_bytes() * (12 if name == "notes.md" else 1))
    async with opened(path) as user:
        for _ in range(int(os.environ.get("WALK_STEPS", "70"))):
            roll, size = rng.random(), user.app.size
            if roll < 0.06:
                await user.pilot.resize_terminal(*rng.choice([(4, 2), (20, 5), (80, 24), (100, 12), (170, 50)]))
            elif roll < 0.2:
                await user.pilot.click(offset=(rng.randrange(size.width), rng.randrange(size.height)))
            else:
                await user.press(rng.choice(WALK_KEYS))
            if not user.app.is_running or user.app._exit:  # it clicked on quit
                break
            if len(user.app.screen_stack) > 1:
                await user.press("escape")
            await user.idle()
            pane = user.session.diff_pane
            stage = pane.diff.stages[RIGHT]
            if not user.session.state.contrast and 0 < stage <= len(user.session.trace.stages):
                expected = inspector.trace(path, user.session.state.pipeline.names[:stage]).output.split("\n")
                for item in pane.screen():
                    if isinstance(item, ShownRow) and (line := item.row[RIGHT]) and line.number is not None:
                        drawn = item.sheet.texts[RIGHT][line.start : line.end].removesuffix("\n")
                        assert expected[item.sheet.first_line(RIGHT) + line.number - 1].startswith(drawn)
