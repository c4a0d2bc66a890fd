import gc
import random
import weakref

import pytest
from rich.cells import cell_len

import inspector
from inspector.core.trace import StagePair
from inspector.core.trace.trace import Trace
from inspector.core.transforms.catalogue import CONCRETE_NAMES, Catalogue
from inspector.samples import sample_path
from inspector.view.diff.diff import Cursor, Diff, Fold, ShownRow, whole_diff
from inspector.view.diff.layout import LEFT, RIGHT, Layout
from inspector.view.diff.paint import Painter
from inspector.view.learn.explanations import explain, explained_names
from inspector.view.learn.lessons import LESSONS
from support.generators import Chats, messy_bytes


def test_rows_hold_every_character_once_and_fit_their_width():
    rng = random.Random(1)
    for _ in range(300):
        if rng.random() < 0.3:
            trace = inspector.trace(Chats(rng).file(rng.choice(Chats.FORMATS)))
        else:
            trace = inspector.trace(
                messy_bytes(rng, rng.choice([30, 2000])), [CONCRETE_NAMES[0], *rng.sample(CONCRETE_NAMES[1:], 3)]
            )
        until = rng.randint(0, trace.viewable(StagePair(0, trace.sanitizer_stage.number)).until)
        layout = Layout(rng.randint(12, 50), inline=rng.random() < 0.5, hex=rng.random() < 0.2)
        diff = Diff(trace, StagePair(rng.choice([0, max(until - 1, 0)]), until), layout, fold=False)
        for side in (LEFT, RIGHT):
            lines = [(item.sheet, item.row[side]) for item in diff.items(diff.first()) if item.row[side]]
            text = "".join(sheet.texts[side][offset] for sheet, line in lines for offset, _ in line.characters())
            assert text == trace.all_stages[diff.stages[side]].output
            for _, line in lines:
                drawn = "".join(cell.text for cell in line.cells)
                assert drawn.isprintable() and cell_len(drawn) <= layout.width
            numbers = [sheet.first_line(side) + line.number for sheet, line in lines if line.number is not None]
            assert numbers == list(range(1, len(text.removesuffix("\n").split("\n")) + 1) if text else [])


def test_folds_hide_no_change_and_count_their_lines():
    rng = random.Random(2)
    lines = [f"line {n}{' ' * (rng.random() < 0.001)}\n" for n in range(40_000)]
    diff = whole_diff(inspector.trace("".join(lines).encode(), ["line_trim"]), StagePair(0, 1), Layout(40))
    items = list(diff.items(diff.first()))
    shown = [item for item in items if isinstance(item, ShownRow)]
    assert sum(item.row[LEFT].changed for item in shown) == sum(line.endswith(" \n") for line in lines)
    assert len(shown) + sum(int(i.label.split()[0].replace(",", "")) for i in items if isinstance(i, Fold)) == len(
        lines
    )
    assert [diff.preceding(item.position) for item in items[1:]] == [item.position for item in items[:-1]]


@pytest.mark.parametrize("name", explained_names(Catalogue()))
def test_every_page_has_an_example_that_shows_something(name):
    page = explain(name, Catalogue())
    stage = page.example.stage_named(name) if page.example.mode else page.example.stages[-1]
    assert page.description.does and page.description.leaves and page.example_rows(60)
    assert stage.changed != stage.transform.identity


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.title)
def test_no_lesson_starts_solved(lesson):
    assert not lesson.solved_by(Trace(lesson.source(), lesson.pipeline()))


SPARSE = "".join(f"line {n} of a text with few changes{' ' * (n in (5, 150))}\n" for n in range(200)).encode()


@pytest.mark.parametrize("layout", [Layout(14), Layout(30, hex=True), Layout(14, inline=True)])
def test_a_fold_cuts_no_line_in_two(layout):
    diff = whole_diff(inspector.trace(SPARSE, ["line_trim"]), StagePair(0, 1), layout)
    rows = [item for item in diff.items(diff.first()) if isinstance(item, ShownRow) and item.row[RIGHT]]
    shown = "".join(item.sheet.texts[RIGHT][item.row[RIGHT].start : item.row[RIGHT].end] for item in rows).splitlines()
    assert "line 150 of a text with few changes" in shown and len(shown) < 20
    assert all(line.startswith("line") and line.endswith("changes") for line in shown)


def test_the_rows_that_are_drawn_hold_every_character_at_any_width():
    rng = random.Random(3)
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789é日本"
    for _ in range(400):
        text = "".join(
            rng.choices(letters + " " * rng.choice([0, 12]) + "\n" * rng.choice([0, 1]), k=rng.randint(1, 200))
        )
        cuts = sorted(rng.sample(range(len(text)), min(rng.randint(1, 4), len(text))))
        layout = Layout(rng.randint(12, 70), inline=rng.random() < 0.8)
        if rng.random() < 0.5:
            diff = Diff(
                inspector.trace(text.encode(), ["newline_normalize"]), StagePair(0, 1), layout, fold=False, cuts=cuts
            )
        else:
            trace = inspector.trace(
                text.encode(), ["line_trim"], mode="projects", chunk_size=rng.randint(20, 90), min_chunk_size=0
            )
            diff = Diff(trace, StagePair(0, 1), layout, fold=False)
        cursor = rng.choice([None, Cursor(0, LEFT, rng.randrange(len(text)))])
        halves = [
            half for item in diff.items(diff.first()) for half in Painter(diff, cursor, syntax=False).halves(item)
        ]
        for other_sign, side in (("+", LEFT), ("-", RIGHT)):
            own = [half for half in halves if (half.sign != other_sign if layout.inline else half.side == side)]
            drawn = "".join(segment.text for half in own for segment in half.segments if segment.role != "label")
            assert [one for one in drawn if one in letters] == [one for one in text if one in letters]
        assert all(cell_len("".join(segment.text for segment in half.segments)) <= layout.width for half in halves)


def test_a_trace_is_freed_as_soon_as_it_is_dropped():
    """A cycle would keep its copy of the source until the collector ran, and that goes by counts, not by size."""
    gc.disable()
    try:
        trace = inspector.trace(sample_path("chatgpt.json"), item=1, mode="convos")
        assert trace.findings and trace.drawers
        watched = weakref.ref(trace), weakref.ref(trace.window(0).run)
        del trace
        assert [alive() for alive in watched] == [None, None]
    finally:
        gc.enable()
