"""The current lesson: its teaching, its task, and whether the pipeline solves it."""

from rich.segment import Segment

from inspector.tui.session_canvas import SessionCanvas
from inspector.view.glyphs import printable
from inspector.view.lessons import LESSONS
from inspector.view.wording import Said


class LessonBox(SessionCanvas):
    DEFAULT_CSS = "LessonBox { height: 6; padding: 0 1; }"
    number = 0
    hinting = False

    def start(self, number: int) -> None:
        self.number, self.hinting = number, False
        self.session.open(LESSONS[number].source(), LESSONS[number].pipeline())
        self.session.change(past=(), future=())

    def compose_lines(self) -> list[list[Segment]]:
        lesson, is_last = LESSONS[self.number], self.number == len(LESSONS) - 1
        if self.session.ready and lesson.solved_by(self.session.trace):
            status = Said(
                "✓ Solved. " + ("That was the last lesson." if is_last else "Press ] for the next lesson."),
                "good",
            )
        else:
            status = (
                Said(f"Hint: {lesson.hint}", "warning") if self.hinting else Said("Not yet. Press h for a hint.", "dim")
            )
        task = Said(f"Task: {lesson.task}", "strong")
        lines = self.wrapped([Said(lesson.teaching), task, Said(f"Goal: {printable(lesson.goal)}", "note"), status])
        if self.outer_size.height != len(lines) + 2:
            self.styles.height = len(lines) + 2
        self.label(f"Lesson {self.number + 1} of {len(LESSONS)}: {lesson.title}")
        return lines
