"""How the main screen shares its room, in every state, and how it looks."""

import re

import pytest
from syrupy.extensions.image import SVGImageSnapshotExtension

from support.driving import app_for, opened, synchronous
from support.scenes import CHAT, OF_ONE_SOURCE, SCENES, furnish, settle, staged

SMALL, LARGE = (80, 24), (140, 40)


@pytest.fixture(autouse=True)
def in_a_folder_of_samples(tmp_path, monkeypatch):
    folder = tmp_path / "samples"  # its name is on the screen, as the wing
    furnish(folder)
    monkeypatch.chdir(folder)


def pane_size(user):
    return user.app.screen.query_one("PaneView").size


def side_rows(user):
    width = user.app.screen.query_one("SidePanel").size.width
    return [row[:width].rstrip() for row in user.screen.split("\n")]


@pytest.mark.parametrize("name", SCENES)
@synchronous
async def test_each_state_keeps_room_for_the_text_and_looks_as_it_did(name, snapshot):
    pictures = {}
    async with staged(SCENES[name], SMALL) as user:
        if name in OF_ONE_SOURCE:
            assert pane_size(user).height >= 14 and pane_size(user).width >= 40
            assert "Findings" in user.screen
            assert name == "side-hidden" or "Sanitizer, on stage" in user.screen
        for size, theme in ((SMALL, "dark"), (SMALL, "light"), (LARGE, "light"), (LARGE, "dark")):
            if name == "help":  # a dialog keeps the colours that it opened with
                await user.press("escape")
            user.app.theme = f"textual-{theme}"
            if size != user.app.size:
                await user.pilot.resize_terminal(*size)
                await user.until(lambda size=size: user.app.screen.size == size)
            await settle(user)
            if name == "help":
                await user.press("question_mark")
            pictures[f"{size[0]}x{size[1]}-{theme}"] = user.app.export_screenshot(title=name, simplify=True)
    for variant, picture in pictures.items():
        picture = re.sub(r"@font-face \{.*?\}|(?<=terminal)-\d+", "", picture, flags=re.DOTALL)
        assert picture == snapshot(name=variant, extension_class=SVGImageSnapshotExtension)


def test_looks_without_colour(snap_compare, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert snap_compare(app_for("notes.md", "--preset", "text"), terminal_size=(120, 24), press=["up", "space"])


@synchronous
async def test_steps_stand_under_their_family_and_the_selected_one_is_named_in_full():
    async with opened(CHAT, size=SMALL) as user:
        assert side_rows(user).count(" conversations") == 1 and " …" not in "".join(side_rows(user))
        for step in reversed(user.session.state.pipeline.steps):
            assert any(step.transform.name in row for row in side_rows(user))
            await user.press("up")


@synchronous
async def test_an_edit_shows_the_result_and_says_what_it_did(write):
    async with opened(
        write("a.txt", "  one \r\n\r\ntwo"), "-t", "line_trim,newline_normalize,line_join_spaces"
    ) as user:
        await user.press("up", "up", "space")
        assert "raw bytes → 2 line_join_spaces" in user.screen
        await user.press("space")
        assert "raw bytes → 3 line_join_spaces" in user.screen and "Turning line_trim on " in user.screen
        await user.press("down", "space")
        assert "Turning newline_normalize off did not change the result." in user.screen
        await user.press("up", "space")
        assert "Turning line_trim off made the result 1 character shorter." in user.screen
        await user.press("down", "down")
        assert "Turning" not in user.screen


@pytest.mark.parametrize(
    ("name", "counts"),
    [("failed-stage", "1 error, 1 warning"), ("adapter", "1 error, 2 warnings"), ("chat", "1 warning")],
)
@synchronous
async def test_the_header_counts_what_the_findings_list(name, counts):
    async with staged(SCENES[name], LARGE) as user:
        await user.press("f", "ctrl+f")
        header, _, rest = user.screen.partition("\n")
        listed = len(re.findall("(?m)^ (?:error|warning): ", rest))
        assert counts in header and f"Findings {listed}" in rest
        assert listed == sum(map(int, re.findall(r"\d+", counts)))


@synchronous
async def test_tabs_take_clicks_and_panels_can_be_hidden_or_take_the_screen():
    async with opened(CHAT, size=SMALL) as user:
        for tab, shown in [
            ("Diff", "removed characters"),
            ("Drawers", "▾ drawer 0"),
            ("Ledger", "characters in"),
            ("Explain", "Writes"),
        ]:
            await user.click(tab)
            await user.until(shown)
        await user.press("escape", "1", "H")
        assert "Pipeline" not in user.screen and pane_size(user).width == 80
        await user.press("ctrl+f")
        assert "Findings" not in user.screen and pane_size(user).height == 21
        await user.press("escape", "H", "ctrl+f")
        assert "Conversation" not in user.screen and "format_transcript" in user.screen
        await user.press("f")
        assert "Conversation" in user.screen and "speech_dropped" in user.screen


@synchronous
async def test_the_panel_that_has_the_focus_is_lit():
    async with opened("notes.md", size=SMALL) as user:
        bars = ("undo", "Drawers", "Ledger")
        for lit in bars:
            colours = {bar: user.style_at(bar).bgcolor for bar in bars}
            assert colours.pop(lit) not in colours.values()
            await user.press("tab")


@synchronous
async def test_a_long_notice_takes_its_rows_from_the_dock():
    async with opened(CHAT, size=SMALL, caveats=["a caveat " * 20 + "ends here"]) as user:
        rows = user.diff_rows()
        await user.until("ends here")
        assert user.diff_rows() == rows and len(rows) >= 14
        await user.press("up")
        assert "caveat" not in user.screen and "? help" in user.screen


@synchronous
async def test_line_numbers_take_only_the_columns_that_they_need():
    async with opened(CHAT, size=SMALL) as user:
        await user.press("2")
        assert any(row.startswith("   1 +") for row in user.diff_rows())  # 7 lines go in, and under 100 come out


@synchronous
async def test_help_opens_on_a_dozen_keys():
    async with opened(size=SMALL) as user:
        await user.press("question_mark")
        assert "Search all commands" in user.screen and "hex" not in user.screen
        await user.press("end")
        await user.until("Light or dark theme")
