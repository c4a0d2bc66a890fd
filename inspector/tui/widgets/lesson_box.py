"""The current lesson: its teaching, its task, and whether the pipeline solves it."""

from inspector.tui.palette import Palette
from inspector.tui.widgets.text_box import TextBox
from inspector.view.learn.lessons import LESSONS
from inspector.view.session.session import Session
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import Said


class LessonBox(TextBox):
    number = 0
    hinting = False

    def _status(self, session: Session) -> Said:
        lesson = LESSONS[self.number]
        if session.ready and lesson.solved_by(session.trace):
            is_last = lesson is LESSONS[-1]
            return Said(
                "✓ Solved. " + ("That was the last lesson." if is_last else "Press ] for the next lesson."), "good"
            )
        if self.hinting:
            return Said(f"Hint: {lesson.hint}", "warning")
        return Said("Not yet. Press h for a hint.", "dim")

    def draw(self, session: Session, palette: Palette) -> None:
        lesson = LESSONS[self.number]
        task, goal = Said(f"Task: {lesson.task}", "strong"), Said(f"Goal: {printable(lesson.goal)}", "note")
        lines = [Said(lesson.teaching), task, *([] if lesson.in_folder else [goal]), self._status(session)]
        self.show(f"Lesson {self.number + 1} of {len(LESSONS)}: {lesson.title}", palette.lines(lines))
