"""A chat that is traced in blocks, on screen and as it grows."""

import json
import os
import random

from benchmarks.inputs import FIRST, MIB, content
from support.driving import opened, synchronous
from support.scripts import WRITERS, script


def large_chat():
    """Over a mebibyte, with speech lost near its start and its end."""
    rng, numbers, writer = random.Random(1), iter(range(10**7)), WRITERS["claude-code"]
    filler = [one for _ in range(330) for one in script(rng, "thinking tool", numbers)]
    data = writer.write(filler, rng).replace(b"\r\n", b"\n") + b"\n"
    assert len(data) > 1 << 20
    return said("First words\nCURRENT TIME: is when we meet") + data + said("Last words\nCURRENT TIME: is now")


def said(words):
    return json.dumps({"type": "user", "message": {"content": words}}).encode() + b"\n"


def rows(user):
    return "\n".join(user.diff_rows())


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@synchronous
async def test_marks_are_provisional_until_the_whole_is_known(write):
    async with opened(write("a.jsonl", large_chat())) as user:
        await user.until("[-CURRENT TIME: is when we meet-]")
        await user.idle()
        assert "provisional" not in user.screen and "stored in drawer 0" in rows(user)

        await user.press("G", "up", "up", "up", "space")  # the stage that takes those lines
        assert not user.session.ready and "provisional" in user.screen
        assert "CURRENT TIME: is now" in rows(user) and "[-CURRENT" not in rows(user)
        await user.press("space")
        assert "[-CURRENT TIME: is now-]" in rows(user) and "drawer" not in rows(user) and "stored" not in rows(user)

        await user.press("X")
        assert rows(user).strip() == "working…"
        await user.idle()
        assert rows(user).count("You") == 2 and "First words" in rows(user)


@synchronous
async def test_a_view_at_the_end_follows_a_live_session(write):
    path = write("a.jsonl", large_chat())
    async with opened(path) as user:
        for number in range(3):  # while the first trace is still running
            append(path, said(f"Early {number}"))
            await user.pilot.pause(0.3)
        await user.press("G")
        await user.until("Early 2")
        await user.idle()
        titles = set()

        def has_arrived():
            titles.add(user.session.conversation_pane.title(80))
            return "Late news" in rows(user)

        torn = said("Late news")
        append(path, torn[:20])
        await user.until(lambda: len(user.session.state.source.data) == path.stat().st_size)
        append(path, torn[20:])
        await user.until(has_arrived)
        assert titles == {"after 13 conversations_format_transcript"}
        assert "broken_record" not in [finding.code for finding in user.session.findings]

        await user.press("g")
        append(path, said("Unseen"))
        await user.until(lambda: len(user.session.state.source.data) == path.stat().st_size)
        assert "First words" in rows(user)


@synchronous
async def test_a_rewritten_chat_is_read_afresh(write):
    path = write("a.jsonl", large_chat())
    async with opened(path) as user:
        await user.idle()
        with path.open("r+b") as file:
            file.write(said("Other words\nCURRENT TIME: is when we meet"))
            file.seek(0, os.SEEK_END)
            file.write(said("More"))
        await user.until("Other words")


@synchronous
async def test_a_large_bundle_opens_one_conversation_before_the_others_are_read(write):
    rng, numbers, writer = random.Random(2), iter(range(10**7)), WRITERS["claude-ai"]
    chats = [writer.make(script(rng, "thinking tool", numbers)) for _ in range(420)]
    path = write("conversations.json", json.dumps([chat | {"uuid": f"c{n}"} for n, chat in enumerate(chats)]))
    assert path.stat().st_size > 1 << 20
    async with opened(path, "--item", "c300") as user:
        await user.idle()
        assert "drawer" in rows(user)
        await user.press("right_square_bracket")
        assert not user.session.ready and "You" in rows(user) and "drawer" not in rows(user)
        await user.idle()
        assert "drawer" in rows(user)


@synchronous
async def test_a_large_bundle_lists_its_first_items_and_then_the_rest(write):
    last = {"name": "The very last", "chat_messages": [{"sender": "human", "text": "Final words"}] * 2}
    data = content("claude-ai", 2 * MIB)[:-1] + b", %b]" % json.dumps(last).encode()
    async with opened(write("conversations.json", data)) as user:
        await user.until(FIRST)
        await user.until("nothing is open")
        await user.press(*"very", "enter")
        await user.until("Final words")


@synchronous
async def test_a_large_bundle_that_is_cut_short_opens_whole(write):
    async with opened(write("conversations.json", content("claude-ai", 2 * MIB)[: MIB + 200_000])) as user:
        await user.until(FIRST)
        await user.press("enter")
        await user.until("1 warning")
