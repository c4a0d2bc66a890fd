"""Moving between the panels, and between the sources of a container, the lessons or a review."""

from functools import partial

from inspector.core.errors import InspectorError
from inspector.samples import sample_path
from inspector.tui.screens.action import Action
from inspector.tui.screens.workbench import Workbench
from inspector.tui.widgets.messages import FolderWanted
from inspector.view.learn.lessons import LESSONS
from inspector.view.session.commands import perform
from inspector.view.session.launch import Inspect
from inspector.view.work.background import Job


def _enter_diff(screen: Workbench) -> None:
    screen.session.in_view.move()
    screen.set_focus(screen.diff_view)


def _step(direction: int, screen: Workbench) -> None:
    if screen.lesson_box is not None:
        screen.start_lesson(screen.lesson_box.number + direction)
    elif screen.reviewer and (screen.shows_what_is_reviewed or not screen.session.container):
        screen.reviewer.step(direction)
    else:
        perform(screen.session, "step_item", direction)


def _mark(mark: str, screen: Workbench) -> None:
    if not screen.reviewer:
        raise InspectorError("marks belong to a review: open a folder or a palace with `inspector FOLDER`")
    if not screen.shows_what_is_reviewed:
        raise InspectorError("this is not the source that is being reviewed: Esc goes back to the list")
    screen.reviewer.mark(mark)


def _review_sample_folder(screen: Workbench) -> None:
    def show(launch: Inspect | None) -> None:
        if launch and launch.source:
            screen.attempt(partial(screen.session.open, launch.source, launch.request.pipeline_for(launch.source)))

    if screen.lesson_box is None or not LESSONS[screen.lesson_box.number].in_folder:
        raise InspectorError("that key belongs to the lesson on folders: review your own with `inspector FOLDER`")
    screen.post_message(FolderWanted(sample_path("folder"), show))


def _back_out(screen: Workbench) -> None:
    """One level at a time. It never quits."""
    session = screen.session
    if session.waits_for_user_code:
        session.cancel()
    elif screen.close_explanation() or screen.close_results() or screen.close_welcome():
        return
    elif session.state.contrast:
        session.change(contrast=None)
    elif screen.reviewer:
        if screen.is_active:
            screen.dismiss()
    else:
        session.background.cancel(Job.SEARCH, Job.SEARCH_ELSEWHERE, Job.COUNT, Job.LIST_DRAWERS)
        session.in_view.drop_cursor()
        screen.diff_view.select(None)
        screen.set_focus(screen.step_list)


ENTER_DIFF = Action(
    "enter_diff", "right,left", "Put the cursor in the diff (Tab goes back to the pipeline)", _enter_diff
)
SAMPLE_FOLDER = Action(
    "sample_folder", "F", "In the lesson on folders, review the sample folder", _review_sample_folder
)
BACK_OUT = Action("escape", "escape", "Close a list or an explanation, cancel running code, or go back", _back_out)
BETWEEN_SOURCES = (
    Action("next_item", "right_square_bracket", "Next item, lesson or file to review", partial(_step, 1)),
    Action("previous_item", "left_square_bracket", "Previous item, lesson or file to review", partial(_step, -1)),
    Action("fine", "plus", "In a review, mark this fine", partial(_mark, "fine")),
    Action("suspect", "minus", "In a review, mark this suspect, with a note", partial(_mark, "suspect")),
)
