"""The review list of a folder: its conclusion, rows, marks and random draw. A palace's is in `cli/test_audit.py`."""

import json
import re

from inspector.samples import sample_path
from support.driving import opened, synchronous

ENOUGH = "enough words for a drawer, and then some more of them to be sure"


async def complete(user):
    await user.until(lambda: "checked" in user.screen and "working, " not in user.screen)


@synchronous
async def test_reviewing_a_folder(write, tmp_path, cases):
    lossy = write("chats/lossy.jsonl", (cases / "claude-code-queued-prompt.jsonl").read_bytes())
    write("chats/[b]clean.txt", "fine " * 20)
    async with opened(tmp_path / "chats") as user:
        await user.until("2 sources checked")
        await user.press("enter")
        await user.until("a prompt typed while")
        await user.answer("minus", tmp_path / "review.json")
        await user.press(*"lost|it", "enter")
        saved = json.loads((tmp_path / "review.json").read_text("utf-8"))
        assert saved["marks"][0]["note"] == "lost|it" and saved.keys() == {"version", "marks"} and saved["version"] == 1
        await user.press("right_square_bracket", "plus", "escape")
        await user.until(lambda: re.search(r"✓ good +fine +1 +\[b\]clean.txt", user.screen))
        await user.answer("e", tmp_path / "summary.md")
        assert "| suspect | lost\\|it |" in (tmp_path / "summary.md").read_text(encoding="utf-8")
        await user.answer("slash", "suspect")
        assert "clean.txt" not in user.screen
    lossy.write_text("edited")
    async with opened(tmp_path / "chats", "--review", tmp_path / "review.json") as user:
        await complete(user)
        await user.answer("slash", "suspect")
        await user.until(lambda: re.search(r"suspect \(outdated\) .* lossy.jsonl", user.screen))


@synchronous
async def test_the_list_leads_with_a_conclusion_and_folds_one_cause_into_a_row(write, tmp_path):
    for number in range(26):
        write(f"d/guide{number:02}.rst", ENOUGH)
    write("d/z.md", ENOUGH)
    async with opened(tmp_path / "d", "--review", tmp_path / "review.json", size=(80, 24)) as user:
        await complete(user)
        conclusion, advice, *_ = user.screen.split("\n")
        assert "26 of 27 sources have a problem: 26 not stored." in conclusion and "In 26 sources" in advice
        assert "▸ 26 sources" in user.screen and "guide03" not in user.screen and "chars lost" in user.screen
        await user.press("plus")
        assert "Enter opens it" in user.notices
        await user.press("enter")
        await user.until("guide03")
        await user.press("down", "plus", "up", "enter")
        await user.until(lambda: re.search(r"1 fine .*▸ 26 sources", user.screen))
        await user.press("down", "enter", "left_square_bracket")
        await user.until("guide25.rst ·")


@synchronous
async def test_drawers_drawn_at_random_are_shown_and_marked(write, tmp_path):
    write("d/a.md", "".join(f"Sentence {number} says little.\n" for number in range(50)))
    write("d/chat.jsonl", sample_path("claude-code.jsonl").read_bytes())
    write("d/tiny.md", "no drawer")
    review = tmp_path / "review.json"
    async with opened(tmp_path / "d", "--review", review) as user:
        await complete(user)
        await user.answer("r", "many")
        assert "give a whole number" in user.notices
        await user.answer("r", 99)
        await user.until("Drawer 1 of 4")
        await user.answer("minus", "cut badly")
        await user.press(*["right_square_bracket", "plus"] * 3, "right_square_bracket")
        assert "Drawer 4 of 4" in user.screen and "the last one" in user.notices
        await user.press("escape")
        await user.until("Marked: 1 drawer suspect; 3 drawers fine.")
        assert re.search(r"drawer \d marked fine", user.screen)
        saved = json.loads(review.read_text("utf-8"))
        marked = sorted((mark["path"], mark["drawer"]) for mark in saved["drawer_marks"])
        assert marked == [(path, drawer) for path in ("d/a.md", "d/chat.jsonl") for drawer in (0, 1)]
        assert (saved["version"], saved["marks"]) == (2, [])
        await user.answer("e", tmp_path / "s.md")
        assert re.search(r", drawer \d \|.*\| suspect \| cut badly \|", (tmp_path / "s.md").read_text(encoding="utf-8"))
        await user.press("plus")  # back in the list, a mark is the source's
        assert len(json.loads(review.read_text("utf-8"))["marks"]) == 1
        await user.press("delete", "delete", "down", "enter")
        saved = json.loads(review.read_text("utf-8"))
        assert not saved["marks"] and len({mark["path"] for mark in saved["drawer_marks"]}) == 1
