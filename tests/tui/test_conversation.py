import json
import random

import pytest

from inspector.samples import sample_path
from support.driving import opened, synchronous
from support.scripts import WRITERS, script

SESSION = sample_path("claude-code.jsonl")


def rows(user):
    return "\n".join(user.diff_rows())


@synchronous
async def test_a_chat_opens_as_its_conversation():
    async with opened(SESSION, size=(80, 24)) as user:
        assert rows(user).count("Why did the café build fail?") == 1 and '"' not in rows(user)
        assert "− Do not delete the cache" in rows(user) and "Conversation  Diff  Drawers" in user.screen
        assert "no change" not in user.screen


@synchronous
async def test_the_first_prompt_is_in_view_after_pages_of_injected_text(write):
    notices = [{"type": "user", "isMeta": True, "message": {"content": f"notice {n}"}} for n in range(60)]
    said = [{"type": role, "message": {"content": f"{role} speaks"}} for role in ("user", "assistant")]
    async with opened(write("a.jsonl", "\n".join(map(json.dumps, notices + said))), size=(80, 24)) as user:
        assert "user speaks" in rows(user)


@synchronous
async def test_marks_follow_the_selected_stage_and_its_toggle(cases):
    async with opened(cases / "claude-code-prose-like-noise.jsonl") as user:
        await user.press("n")
        assert "[-CURRENT TIME" in rows(user) and "conversations_strip_tool_chrome" in user.screen
        await user.press("enter", "up")
        assert "[-" not in rows(user) and "✗" in rows(user)
        await user.press("down", "space")
        assert "[-" not in rows(user) and "✗" not in rows(user)


@synchronous
async def test_the_raw_diff_and_back_at_the_same_character():
    async with opened(SESSION) as user:
        await user.click("delete the cache")
        where = next(line for line in user.screen.split("\n") if "raw offset" in line).partition("U+")[2]
        for title in ("raw bytes →", "after 13 "):
            await user.press("V")
            assert title in user.screen and where in user.screen
        assert f"raw offset {SESSION.read_bytes().index(b'delete the cache'):,} " in where


@synchronous
async def test_the_choice_of_view_holds_for_the_next_item_and_the_next_file(write, cases):
    async with opened(sample_path("chatgpt.json"), "--item", "1") as user:
        await user.press("V", "right_square_bracket")
        assert "raw bytes →" in user.screen
    for name in ("claude-code-queued-prompt.jsonl", "claude-code-prose-like-noise.jsonl"):
        folder = write(f"chats/{name}", (cases / name).read_bytes()).parent
    async with opened(folder) as user:
        await user.until("2 sources checked")
        await user.press("enter")
        await user.until("Conversation")
        await user.press("V", "right_square_bracket")
        await user.until("queued-prompt.jsonl ·" if "noise.jsonl ·" in user.screen else "raw bytes →")
        assert "raw bytes →" in user.screen


@synchronous
async def test_folds_losses_only_search_and_copying():
    async with opened(SESSION) as user:
        await user.click("Read's result")
        assert "− cache = /var/tmp" in rows(user)
        await user.press("X")
        assert "Do not delete" in rows(user) and "café" not in rows(user)
        await user.press("X")
        await user.answer("slash", "FATAL")
        await user.until("FATAL: disk full")
        await user.answer("slash", "queued_command")  # in no turn
        await user.until("raw bytes →")
        await user.press("V", "home")
        x, y = user.find("café build")
        await user.drag((x, y), (x + 9, y))
        assert user.app.screen.get_selected_text() == "café build"


@synchronous
async def test_the_raw_diff_folds_bookkeeping_but_not_dropped_speech(write):
    said = [{"type": role, "uuid": "u" * 900, "message": {"content": "hello"}} for role in ("user", "assistant")]
    queued = {"type": "queue-operation", "content": "word " * 100 + "middle " + "word " * 100}
    async with opened(write("a.jsonl", "\n".join(map(json.dumps, [*said, queued]))), size=(140, 60)) as user:
        await user.press("V")
        assert "middle" in rows(user) and rows(user).count("u" * 20) <= 4


@synchronous
async def test_a_large_chat_shows_its_start_and_then_its_losses(write):
    rng, writer = random.Random(2), WRITERS["claude-code"]
    exchanges = [one for _ in range(220) for one in script(rng, ["tool", "thinking"])]
    exchanges[-1] = exchanges[-1]._replace(aside="the last aside")
    async with opened(write("a.jsonl", writer.write(exchanges, rng))) as user:
        assert "w0x" in rows(user)
        await user.idle()
        assert "after 13 " in user.screen and "provisional" not in user.screen
        await user.press("X")
        assert "− the last aside" in rows(user)


@synchronous
async def test_a_key_rescues_the_chat(tmp_path):
    async with opened(SESSION) as user:
        await user.answer("W", tmp_path / "out")
        await user.until("mempalace mine")
    assert "Do not delete the cache" in (tmp_path / "out/claude-code.md").read_text("utf-8")


@synchronous
async def test_a_newcomer_is_told_what_this_is():
    async with opened(size=(80, 24)) as user:
        assert all(words in user.screen for words in ("into MemPalace", "␍ a carriage return", "L for the lessons"))
        await user.press("escape")
        assert "into MemPalace" not in user.screen


@synchronous
async def test_notes_wait_for_a_second_f(write, cases):
    names = ("claude-code-routine-noise.jsonl", "claude-code-queued-prompt.jsonl")
    async with opened(write("a.jsonl", b"\n".join((cases / name).read_bytes() for name in names))) as user:
        await user.press("f")
        assert "inspector rescue" in user.screen and "press f again" in user.screen and "note:" not in user.screen
        await user.press("f")
        await user.until("note: Routine text")


@synchronous
async def test_a_chat_in_which_nobody_speaks_opens(cases, write):
    bundle = write("export.json", '[{"name": "Empty", "chat_messages": []}, {"name": "Too", "chat_messages": []}]')
    for arguments in ([cases / "claude-code-no-turns.jsonl"], [bundle, "--item", "1"]):
        async with opened(*arguments) as user:
            await user.until("No turn could be read")
            await user.press("n", "G", "V", "X", "right", "pagedown")
            assert user.app.is_running


@pytest.mark.parametrize("key", ["question_mark", "a", "slash", "t", "s"])
@synchronous
async def test_ctrl_c_quits_from_every_view(key, cases):
    async with opened(cases / "chatgpt-clean.json") as user:
        await user.press(key, "ctrl+c")
        await user.until(lambda: user.app._exit)


@synchronous
async def test_an_edit_ends_what_could_be_redone(write):
    async with opened(write("a.txt", " words "), "--preset", "text") as user:
        await user.press("space", "u", "up", "space")
        edited = user.session.state.pipeline
        await user.press("U")
        assert user.session.state.pipeline == edited and "nothing to redo" in user.notices
