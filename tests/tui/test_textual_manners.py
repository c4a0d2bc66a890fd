"""What users expect of any Textual app: the wheel, scroll bars, selection, the footer and themes."""

import pytest
from textual.color import Color

from inspector.samples import sample_path
from support.driving import opened, synchronous

LONG = "".join(f"line number {n} \n" for n in range(20_000))


def bar_of(user, selector):
    return user.app.screen.query_one(selector).vertical_scrollbar.region


@pytest.mark.parametrize("lines", [200, 20_000])
@synchronous
async def test_the_diff_takes_the_wheel_and_a_dragged_scroll_bar(lines, write):
    async with opened(write("long.txt", "".join(LONG.splitlines(True)[:lines])), "--preset", "text") as user:
        await user.wheel("line number 5", 2)
        assert "line number 6" in user.diff_rows()[0]
        bar = bar_of(user, "PaneView")
        await user.drag((bar.x, bar.y), (bar.x, bar.y + bar.height // 2))
        assert 0.3 < int(user.diff_rows()[0].split()[0]) / lines < 0.7
        await user.drag((bar.x, bar.y + bar.height // 2), (bar.x, bar.bottom + 2))
        assert f"line number {lines - 1}" in user.screen
        await user.press("home")
        assert user.app.screen.query_one("PaneView").vertical_scrollbar.position == 0


@synchronous
async def test_the_steps_and_an_explanation_scroll():
    async with opened(sample_path("claude-code.jsonl"), size=(80, 20)) as user:
        assert "utf8_replace" not in user.screen
        await user.wheel("merge_turns", -6)
        assert "utf8_replace" in user.screen
        await user.press("e")
        assert "surprises" not in user.screen
        await user.wheel("Writes the transcript", 20)
        assert "surprises" in user.screen


@synchronous
async def test_a_review_and_its_detail_scroll(write, tmp_path):
    for number in range(60):
        write(f"files/{number:02}.md", f"file {number} is long enough to be worth a drawer of its own in a palace")
    write("files/odd.md", b"\xef\xbb\xbf\0 \x1b \xe2\x80\xae caf\xe9 " + b"and many more words " * 9)
    async with opened(tmp_path / "files", size=(80, 24)) as user:
        await user.until("61 sources checked")
        assert "59.md" not in user.screen and "bidi" not in user.screen
        await user.wheel("01.md", 40)
        await user.wheel("warning: ", 20)
        assert "59.md" in user.screen and "bidi" in user.screen


@synchronous
async def test_selecting_in_the_diff_copies_one_sides_own_characters(write):
    async with opened(write("a.txt", "one\ttwo \r\nthree\0 four\r\n"), "--preset", "text") as user:
        x, y = user.find("four")
        await user.drag(user.find("one"), (x + 1, y))
        await user.press("ctrl+c")
        assert user.app.is_running and user.app.clipboard == "one\ttwo \r\nthree\0 fo"


@synchronous
async def test_the_text_of_a_box_can_be_copied():
    async with opened(sample_path("notes.md")) as user:
        x, y = user.find("control_chars_stripped")
        await user.drag((x, y), (x + len("control_chars"), y))
        await user.press("ctrl+c")
        assert user.app.clipboard.startswith("control_chars")


@synchronous
async def test_diff_colours_follow_the_theme():
    async with opened(sample_path("notes.md"), "--preset", "text") as user:
        seen = set()
        for theme in ("textual-dark", "gruvbox", "solarized-light"):
            user.app.theme = theme
            await user.pilot.pause(0.2)
            expected = Color.parse(user.app.theme_variables["background"]).blend(
                Color.parse(user.app.theme_variables["error"]), 0.5
            )
            shown = user.style_at("\\xe9").bgcolor.triplet
            assert all(abs(ours - theirs) <= 2 for ours, theirs in zip(shown, expected.rgb, strict=True))
            seen.add(shown)
        assert len(seen) == 3


@synchronous
async def test_the_footer_keeps_help_in_view_and_follows_the_moment():
    async with opened(sample_path("notes.md"), "--preset", "text", size=(60, 24)) as user:
        await user.until("? help")
        await user.press("3")
        await user.until("choose a mode")
        assert "? help" in user.screen


@synchronous
async def test_a_narrow_title_bar_keeps_the_name_and_what_was_found():
    async with opened(sample_path("claude-code.jsonl"), size=(44, 24)) as user:
        title = user.screen.partition("\n")[0]
        assert "claude-code.jsonl" in title and "warning" in title
