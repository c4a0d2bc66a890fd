"""The lessons, the explanations and the opening sample, as a newcomer meets them at 80 by 24."""

import re

from inspector.core.trace import Trace
from inspector.core.transforms import RESERVED_TRANSFORMATIONS
from inspector.view.learn.lessons import LESSONS, lesson_page
from inspector.view.text.glyphs import printable
from support.driving import opened, synchronous

# The keys that solve each lesson. A pair is a key, and the text to type into the dialog that it opens.
SOLUTIONS = [
    ["up", "space"],
    [("a", "newline")],
    ["space", "down", "down", "space"],
    ["space", "up", "space", "up", "space"],
    ["up", "space"],
    ["K"],
    ["up", "space"],
    ["up", "up", "up", "J", "J"],
    [("a", "blank_line_drop")],
    [("a", "newline"), ("a", "whitespace_trim")],
    ["greater_than_sign"],
    ["n", "enter", "space"],
    ["F", "until:todo.md", "until:4 sources checked", "enter"],
    [*["up"] * 5, "space"],
    [*["up"] * 4, "space"],
    [*["up"] * 3, "space"],
    [*["up"] * 3, "space"],
    ["up", "space"],
    ["less_than_sign"],
]


def assert_shown_whole(page, user):
    screen = "".join(user.screen.split())
    for paragraph in page:
        assert "".join(paragraph.text.split()) in screen, user.screen


@synchronous
async def test_every_lesson_fits_the_dock_and_can_be_solved():
    async with opened("learn", size=(80, 24)) as user:
        for number, (lesson, keys) in enumerate(zip(LESSONS, SOLUTIONS, strict=True)):
            assert lesson.title in user.screen and "Not yet" in user.screen
            await user.press("h")
            assert "Hint:" in user.screen
            assert_shown_whole(lesson_page(number, None, with_hint=True), user)
            for key in keys:
                if isinstance(key, tuple):
                    await user.answer(*key)
                elif key.startswith("until:"):
                    await user.until(key.removeprefix("until:"))
                else:
                    await user.press(key)
            await user.until("✓ Solved")
            assert_shown_whole(lesson_page(number, user.session.trace, with_hint=True), user)
            assert re.search(
                f"(You got|You found|A (drawer|window) holds): {re.escape(printable(lesson.goal))}", user.screen
            )
            await user.press("right_square_bracket")
        await user.answer("L", "Line ends")
        assert "Lesson  Why" in user.screen and f"2 of {len(LESSONS)}: Line ends" in user.screen


def test_every_reserved_transform_is_taught_by_a_lesson_that_changes_text_with_it():
    taught = set()
    for lesson in LESSONS:
        names = {name for name in RESERVED_TRANSFORMATIONS if name in lesson.teaching}
        pipeline = lesson.pipeline()
        for name in names:
            steps = [step.transform for step in pipeline.steps]
            own = [transform for transform in steps if transform.name.endswith(name)]
            tried = pipeline.with_only(steps if own else [*steps, RESERVED_TRANSFORMATIONS[name]])
            if any(stage.changed and stage.name.endswith(name) for stage in Trace(lesson.source(), tried).stages):
                taught.add(name)
    assert taught == RESERVED_TRANSFORMATIONS.keys()


def test_drawer_and_adapter_are_defined_where_they_are_first_used():
    pages = [" ".join((lesson.title, lesson.teaching, lesson.task, lesson.hint)) for lesson in LESSONS]
    for word, definition in (("drawer", "in pieces, called drawers"), ("adapter", "An adapter is a plug-in")):
        assert definition in next(page for page in pages if word in page)


@synchronous
async def test_the_explain_tab_shows_a_name_only_step_at_work_in_a_chat():
    async with opened("learn", size=(140, 40)) as user:
        await user.answer("L", "Names without code")
        await user.press("up", "up", "e")
        assert "name only" in user.screen and "does nothing until an adapter" in user.screen
        assert re.search(r"Before +│ After", user.screen) and "User: Which port?" in user.screen


@synchronous
async def test_the_opening_sample_has_two_steps_whose_order_matters():
    async with opened(size=(80, 24)) as user:
        await user.idle()
        assert all(sign in user.screen for sign in ("⇅", "\\xe9", "⚑ control_chars_stripped"))
        assert b"\r\n" in user.session.state.source.data
