"""The embedder's step, and the marks on the text that it does not see, with the real model."""

import json
import random
import threading
from queue import SimpleQueue

import pytest

import inspector
from inspector.core.mining.settings import MineOptions
from inspector.core.runs.request import Request
from inspector.core.sources.opening import open_path
from inspector.core.trace import Trace
from inspector.html.report import report_html
from inspector.view.learn.lessons import LESSONS
from inspector.view.pane import View
from inspector.view.session import commands, dock_pages, panel
from inspector.view.session.session import Session
from inspector.view.session.state import StepKind
from support.driving import opened, synchronous

SENTENCE = "Мы решили перенести сервер в новую стойку после того как старый блок питания перегрелся"
RUSSIAN = " ".join(random.Random(1).choices(SENTENCE.split(), k=320))


def session_on(path, size=(50, 400), **options):
    return Session(open_path(path), Request(mining=MineOptions(**options)), lambda run: run(), size=size)


def marked(session, tone):
    """Join the visible characters that the pane paints in a tone."""
    return "".join("".join(text.split()) for row in session.pane.painted() for text, tones in row if tone in tones)


def embedder_status(session):
    return next(line.status.text for line in panel.step_lines(session) if line.name == "embedder")


def test_the_diff_and_the_drawers_mark_what_no_window_holds(with_model, write):
    text = f"Tea ☕ at\tfour 👍🏽 {RUSSIAN}"
    session = session_on(write("a.md", text))
    drawers = session.trace.drawers
    starts = [len(text.encode()[: one.raw_start].decode()) for one in drawers]
    seen = {start + at for start, one in zip(starts, drawers, strict=True) for at in range(one.embedded_characters)}
    expected = "".join(character for at, character in enumerate(text) if at not in seen and character != " ")
    assert len(drawers) > 2 and len(expected) > 500
    for inline in (True, False):
        session.change(inline=inline)
        assert marked(session, "unseen") == expected and marked(session, "unknown").startswith("☕👍")
    commands.show_view(session, View.DRAWERS)
    in_drawers = marked(session, "unseen")
    while session.pane.next_unseen(1):
        in_drawers += marked(session, "unseen")
    assert in_drawers == expected
    assert "in the embedder's window" in dock_pages.why_page(session)[0].text


def test_a_conversation_marks_the_end_of_a_long_answer_and_so_does_its_report(with_model, write):
    turns = (("user", "What was decided? 🎉"), ("assistant", RUSSIAN[:600]), ("user", "Thanks"), ("assistant", "Fine"))
    records = (json.dumps({"type": role, "message": {"role": role, "content": text}}) for role, text in turns)
    path = write("chat.jsonl", "\n".join(records))
    session = session_on(path)
    first = session.trace.drawers[0]
    past = first.content[first.embedded_characters :].split("Thanks")[0].rstrip("> \n")
    assert session.view is View.CONVERSATION
    assert marked(session, "unknown") == "🎉" and marked(session, "unseen").startswith("".join(past.split()))
    page = report_html(inspector.trace(path, mode="convos"))
    assert '<span class="ti-unknown" title="stored but unseen: the embedder reads it as [UNK]">🎉' in page
    assert "░ past its window" in page and "It cuts 1 of" in page
    session.set(session.state.select(0))
    assert not marked(session, "unseen")  # there are no drawers at that stage


def test_the_first_screen_does_not_wait_for_the_tokenizer(with_model, write):
    posted, is_drawn = SimpleQueue(), threading.Event()
    source, request = open_path(write("a.md", RUSSIAN)), Request(mining=MineOptions())
    session = Session(source, request, posted.put, may_start=is_drawn)
    assert embedder_status(session) == "…" and not marked(session, "unseen") and not dock_pages.problems(session)
    is_drawn.set()
    while session.background.busy():
        posted.get(timeout=60)()
    assert embedder_status(session) == "3 cut" and marked(session, "unseen") and dock_pages.problems(session)


@synchronous
async def test_keys_reach_the_marks_and_move_them_and_they_show_without_colour(with_model, write, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(write("a.md", RUSSIAN), size=(80, 24)) as user:
        await user.until("3 cut")
        await user.press(*["down"] * 4)
        assert "It cuts 3 of 3 drawers short" in user.screen
        await user.press("n")
        assert "░ stored but unseen" in user.screen and any("░" in row for row in user.diff_rows())
        first = user.session.pane.cursor
        await user.press("n", "N")
        assert user.session.pane.cursor == first
        await user.press(*"<" * 6)
        assert "reads all" in user.screen and "░" not in user.screen
        assert user.session.state.step.kind is StepKind.EMBEDDER


def test_without_the_model_the_step_says_why_and_nothing_is_marked(write):
    session = session_on(write("a.md", RUSSIAN))
    session.set(session.state.select_kind(StepKind.EMBEDDER))
    assert embedder_status(session) == "not known" and not marked(session, "unseen")
    assert "files are not on this machine" in dock_pages.why_page(session)[0].text


@pytest.mark.parametrize(("size", "is_solved"), [(600, False), (500, False), (400, True), (300, True)])
def test_the_lesson_is_judged_by_the_real_model_as_it_is_without(size, is_solved, request):
    lesson = next(lesson for lesson in LESSONS if lesson.in_window)
    pipeline = lesson._replace(mine=lesson.mine.resized(size, 50, 30)).pipeline()
    assert lesson.solved_by(Trace(lesson.source(), pipeline)) == is_solved
    request.getfixturevalue("with_model")
    trace = Trace(lesson.source(), pipeline)
    assert trace.embedding and lesson.solved_by(trace) == is_solved
