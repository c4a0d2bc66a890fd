"""Following a mine in the TUI."""

import json
import re

import pytest

from inspector.samples import sample_path
from inspector.view.session.dock_pages import why_page
from support.driving import opened, synchronous

CODE = "".join(f"    line {n} of an indented file that goes on.\n" for n in range(40))


@synchronous
async def test_a_project_file_opens_as_it_is_mined_and_its_cuts_move(write):
    async with opened(write("code.py", CODE), size=(170, 56)) as user:
        assert "mode projects" in user.screen and re.search(r"○ +line_trim +off", user.screen)
        assert all(shown in user.screen for shown in ("cut into 3 drawers", "✂0→line 0", "✂1→", "←0✂"))
        await user.click("line 16")
        assert "in drawers 0 and 1" in user.screen
        _, y = user.find("line 16")
        assert user.app.screen.get_style_at(user.screen.split("\n")[y].rindex("indented"), y).underline
        await user.press("less_than_sign", "less_than_sign")
        assert "cut into 4 drawers" in user.screen and "✂3→" in user.screen
        await user.answer("Z", "2000")
        assert "cut into 1 drawer " in user.screen and "in drawer 0" in user.screen
        await user.press("u", "number_sign", "down")
        await user.until("drawer 1 · ")
        await user.press("enter")
        assert user.session.diff_pane.place.raw_offset == user.session.trace.drawers[1].raw_start
        await user.answer("P", "none")
        assert "cut into" not in user.screen


@pytest.mark.parametrize("repeats", [1, 200])  # traced on the spot, and in the background
@synchronous
async def test_the_wing_and_room_are_a_step_that_follows_each_edit(repeats, write):
    write("shop/mempalace.yaml", "rooms:\n- name: api\n- name: costs\n  keywords: [budget]\n")
    file = write("shop/monday.md", "A rapid rise." + "\n" * 2000 + "The budget, the budget.\n" + CODE * repeats)
    async with opened(file, "--wing", "Shop") as user:
        await user.until("room api")
        await user.click("wing Shop")
        assert "Room `api`, because 'api' occurs in" in user.screen
        await user.press("3")
        await user.until("wing “Shop” · room “api”")
        await user.press("2")
        await user.click("whitespace_collapse")
        await user.press("space")
        await user.until("room costs")
        assert "became `costs`" in " ".join(line.text for line in why_page(user.session))
        await user.click("wing Shop")
        await user.press("e")
        await user.until("Files all of a file's drawers")


@pytest.mark.parametrize("repeats", [1, 200])
@synchronous
async def test_a_file_that_is_not_mined_says_why(repeats, write):
    async with opened(write("guide.rst", CODE * repeats)) as user:
        await user.until("not mined")
        assert "does not read .rst" in user.screen
        await user.click("line 3 ")
        assert "in no drawer" in user.screen
        await user.press("tab", "escape", "down", "down", "b", "end")
        assert "line 39" in user.screen


@synchronous
async def test_a_large_file_gets_its_cuts_from_the_background(write):
    async with opened(write("big.py", CODE * 300), size=(170, 56)) as user:
        await user.press("down", "end")
        await user.until(lambda: re.search(r"cut into \d", user.screen) and "✂" in user.screen)
        count = int(re.search(r"cut into (\d+)", user.screen)[1])
        assert f"←{count - 2}✂" in user.screen


@synchronous
async def test_one_search_covers_every_item(write):
    async with opened(write("export.json", sample_path("chatgpt.json").read_bytes()), "--item", "trains") as user:
        await user.answer("slash", "dough")
        await user.until("Bread: kept")
        await user.until("› Bread")
        assert "in drawer" in user.screen


@synchronous
async def test_one_search_covers_a_folder(write, tmp_path):
    write("p/a.md", CODE)
    write("p/build/b.md", CODE + "the okapi")
    write("p/c.md", CODE + "another okapi")
    async with opened(tmp_path / "p") as user:
        await user.until("2 sources checked")
        await user.answer("slash", "okapi")
        await user.until("1 match, none in a drawer")
        assert "1 match, 1 in a drawer" in user.screen and "a.md" not in user.screen
        await user.press("down", "enter")
        await user.until("in no drawer: MemPalace skips build")


@synchronous
async def test_an_opencode_session_says_that_no_mine_reads_it_so(cases):
    async with opened(cases / "opencode-v2.db", "--item", "1") as user:
        assert "as an adapter would read them" in user.screen


@synchronous
async def test_the_list_of_drawers_starts_afresh_for_another_source_and_ignores_a_click_below_it(write):
    async with opened(write("a.py", CODE), size=(170, 56)) as user:
        await user.press("3", "down")
        assert "▾ drawer 1" in user.screen
        await user.answer("o", write("b.py", CODE))
        x, y = user.find("▸ drawer 2")
        await user.pilot.click(offset=(x, y + 3))
        assert "▾ drawer 0" in user.screen


@synchronous
async def test_a_conversation_inside_an_earlier_drawer_is_not_said_to_have_none(write):
    message = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": ["Is it stored raw?"]}}
    chats = [{"id": key, "title": key, "mapping": {"a": {"parent": None, "message": message}}} for key in "xy"]
    async with opened(write("conversations.json", json.dumps(chats)), "--item", "y") as user:
        await user.press("number_sign")
        await user.until("No drawer starts in this conversation")
