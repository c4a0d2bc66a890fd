"""Every key of the inspector's screen: the session's commands, and what only a terminal does."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.finding_kinds import CODES
from inspector.core.mining.settings import Sizes
from inspector.core.runs.pipeline import Pipeline
from inspector.core.runs.request import load_recipe, recipe_bytes
from inspector.core.sources.opening import open_path
from inspector.core.sources.saving import check_target, save
from inspector.core.sources.source import Container, Source, settle
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import to_utf8
from inspector.core.trace import Trace
from inspector.core.transforms.catalogue import PRESETS
from inspector.core.write_sanitizer import MAX_NAME_LENGTH, SanitizerVerdict, sanitize
from inspector.samples import SAMPLES, sample_path
from inspector.tui.base_screen import ON_EVERY_SCREEN, Action, Actions
from inspector.tui.inspector_screen import InspectorScreen
from inspector.tui.widgets.base import Choice, FolderWanted, SaveWanted
from inspector.view.learn.lessons import LESSONS
from inspector.view.pane import View
from inspector.view.session import commands
from inspector.view.session.commands import Command
from inspector.view.session.dock import DockTab
from inspector.view.session.items import ItemList
from inspector.view.session.launch import Inspect
from inspector.view.session.match_list import offer_remedy
from inspector.view.text.glyphs import printable, unescape
from inspector.view.text.reproduce import as_python, as_shell
from inspector.view.text.wording import (
    StyledText,
    joined,
    sizes_line,
    verdict_lines,
)
from inspector.view.work import questions
from inspector.view.work.background import SEARCHES, Job, RunningJob

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.findings.why import Match


def _add(screen: InspectorScreen) -> None:
    choices = [
        Choice(transform.name, f"{transform.name}*" if transform.origin else transform.name, transform.description.does)
        for transform in screen.session.request.catalogue
    ]
    screen.pick("Add a transform after the selected one", choices, partial(commands.add_transform, screen.session))


def _preset(screen: InspectorScreen) -> None:
    choices = [Choice(name, name, ", ".join(steps)) for name, steps in PRESETS.items()]
    screen.pick("Switch to a preset", choices, partial(commands.use_preset, screen.session))


def _load_recipe(screen: InspectorScreen) -> None:
    def use(path: Path) -> None:
        commands.use_pipeline(screen.session, load_recipe(path, screen.session.request.catalogue))

    screen.ask_path("Load a recipe", "recipe.json", use)


_EDITING = (
    Action("add", "a", "Add a transform", _add),
    Action("preset", "p", "Switch to a preset", _preset),
    Action("load_recipe", "ctrl+o", "Load a recipe", _load_recipe),
)


def _choose_explanation(screen: InspectorScreen) -> None:
    from inspector.view.learn.explanations import explained_names  # the first screen needs no explanation

    def show(name: str) -> None:
        screen.open_dock_tab(DockTab.EXPLAIN)
        screen.session.dock.explained = name

    choices = [Choice(name, name) for name in (*explained_names(screen.session.request.catalogue), *CODES)]
    screen.pick("Explain a transform or sanitizer flag", choices, show)


def _try_name(screen: InspectorScreen) -> None:
    def describe(typed: str) -> list[StyledText]:
        result = sanitize(unescape(typed).decode("utf-8", "replace"), "name", MAX_NAME_LENGTH, collapse=False)
        return [StyledText(f"cleaned: “{printable(result['cleaned'])}”"), *verdict_lines(SanitizerVerdict.of(result))]

    heading = r"Try a wing or room name on sanitize_write_name (escapes: \0 \e \t)"
    screen.ask(heading, r"my\0wing", lambda _: None, describe)


def _lessons(screen: InspectorScreen) -> None:
    choices = [Choice(str(index), f"{index + 1}. {lesson.title}", lesson.task) for index, lesson in enumerate(LESSONS)]
    screen.pick("Take a lesson", choices, lambda index: screen.start_lesson(int(index)))


def _hint(screen: InspectorScreen) -> None:
    if screen.lesson is None:
        raise InspectorError("hints belong to lessons: press L to take one")
    screen.dock_view.with_hint = not (screen.dock_view.with_hint and screen.session.dock_tab is DockTab.LESSON)
    screen.session.open_dock_tab(None)


def _dock_action(command: Command, tab: DockTab) -> Action:
    return Action(command.name, command.keys, command.about, lambda screen: screen.open_dock_tab(tab))


def _switch_explanation(screen: InspectorScreen) -> None:
    commands.EXPLAIN.run(screen.session)
    screen.reveal(screen.dock_view)


_EXPLORING = (
    _dock_action(commands.FINDINGS, DockTab.FINDINGS),
    _dock_action(commands.LEDGER, DockTab.LEDGER),
    Action(commands.EXPLAIN.name, commands.EXPLAIN.keys, commands.EXPLAIN.about, _switch_explanation),
    Action("explain_any", "E", "Explain any transform or flag", _choose_explanation),
    Action("name", "w", "Try a wing or room name on the sanitizer", _try_name),
    Action("scratchpad", "t", "Type into a scratchpad", InspectorScreen.open_scratchpad),
    Action("lessons", "L", "Take a lesson", _lessons),
    Action("hint", "h", "Show the lesson's hint", _hint),
)


def _say_looking(screen: InspectorScreen, query: str) -> None:
    screen.tell(f"no exact match of “{query}”: looking for near ones (esc stops)")


def _show_found(screen: InspectorScreen, query: str, matches: "list[Match]", *, with_items: bool = False) -> None:
    if matches[0].near:
        screen.tell(f"no exact match of “{query}”: these are the nearest passages")
    screen.show_matches(f"of “{query}”", matches, typed="" if with_items else query, with_items=with_items)


def _search_elsewhere(
    screen: InspectorScreen, container: Container, query: str, own: "list[Match]", *, near: bool = False
) -> None:
    from inspector.core.findings.why import stored_first  # slow to import
    from inspector.view.review.launch import in_container

    session, own_id = screen.session, screen.session.item_id

    def show(found: "list[Match] | InspectorError") -> None:
        if isinstance(found, InspectorError):
            raise found
        if others := [match for match in found if near or match.item != own_id]:
            matches = [replace(match, item=own_id) for match in own] + others
            _show_found(screen, query, matches if near else list(stored_first(matches)), with_items=True)
        elif near:
            screen.tell(f"“{query}” is in no item of {container.name}, and nothing is near it", trouble=True)
        elif not own:
            _say_looking(screen, query)
            _search_elsewhere(screen, container, query, own, near=True)

    assert container.path
    inside = container.whole.item if container.whole else None
    work = partial(in_container, container.path, inside, session.request_as_edited, query, near=near)
    session.background.submit(Job.SEARCH_ELSEWHERE, work, show)


def _search(screen: InspectorScreen) -> None:
    session = screen.session

    def show_near(query: str, matches: "list[Match]") -> None:
        if matches:
            _show_found(screen, query, matches)
            offer_remedy(session, matches, query)
        else:
            screen.tell(
                f"“{query}” is not in the source or in any stage's output, and nothing is near it", trouble=True
            )

    def show(query: str, matches: "list[Match]") -> None:
        if matches:
            _show_found(screen, query, matches)
            offer_remedy(session, matches, query)
        container = session.container
        if container and container.path and session.item_list and len(session.item_list.items) > 1:
            _search_elsewhere(screen, container, query, matches)
        elif not matches:
            _say_looking(screen, query)
            session.search(query, partial(show_near, query), near=True)

    def run(query: str) -> None:
        screen.last_query = query
        session.background.cancel(*SEARCHES)
        if query:
            session.search(query, partial(show, query))

    advice = [
        StyledText(r"Searches the raw source and every stage, of every item. Escapes such as \n and \xe9 work.", "dim")
    ]
    screen.ask("Why is this gone?", screen.last_query, run, lambda _: advice)


SEARCH = Action("search", "slash", "Find some text in any stage, and see what became of it", _search)


_MODES = (
    Choice("projects", "projects", "as `mempalace mine` takes a project's files"),
    Choice("convos", "convos", "as `mempalace mine --mode convos` takes chats"),
    Choice("", "none", "the transforms alone"),
)


def _choose_mode(screen: InspectorScreen) -> None:
    screen.pick("Follow a mine", _MODES, partial(commands.use_mode, screen.session))


def _numbers(typed: str, sizes: Sizes) -> tuple[int, ...]:
    """Read a typed size, overlap and least size. Any that are left out keep their value in `sizes`."""
    words = typed.replace(",", " ").split()
    if not 0 < len(words) <= len(sizes) or not all(word.isdecimal() and len(word) < 9 for word in words):
        raise InspectorError("give one to three whole numbers: the size, the overlap and the least size")
    return (*map(int, words), *sizes[len(words) :])


def _choose_sizes(screen: InspectorScreen) -> None:
    session = screen.session
    sizes, mine = session.state.sizes, session.state.pipeline.mine
    assert mine

    def describe(typed: str) -> list[StyledText]:
        try:
            return [StyledText(f"Drawers of {sizes_line(mine.resized(*_numbers(typed, sizes)))}", "dim")]
        except InspectorError as error:
            return [StyledText(str(error), "warning")]

    def use(typed: str) -> None:
        commands.use_sizes(session, *_numbers(typed, sizes))

    screen.ask("Size, overlap and least size", " ".join(map(str, sizes)), use, describe)


_MINING = (
    Action("sizes", "Z", "Set the size, the overlap and the least size", _choose_sizes),
    Action("mode", "P", "Follow a mine in another mode, or none", _choose_mode),
)


def _enter_diff(screen: InspectorScreen) -> None:
    commands.move_cursor(screen.session)
    screen.reveal(screen.main_area)
    screen.redraw()
    screen.set_focus(screen.main_area.pane_view)


def _step(direction: int, screen: InspectorScreen) -> None:
    if screen.lesson is not None:
        screen.start_lesson(screen.lesson + direction)
    elif screen.reviewer and (screen.shows_what_is_reviewed or not screen.session.container):
        screen.reviewer.step(direction)
    else:
        commands.step_item(screen.session, direction)


def _mark(mark: str, screen: InspectorScreen) -> None:
    if not screen.reviewer:
        raise InspectorError("marks belong to a review: open a folder or a palace with `inspector FOLDER`")
    if not screen.shows_what_is_reviewed:
        raise InspectorError("this is not the source that is being reviewed: Esc goes back to the list")
    screen.reviewer.mark(mark)


def _try_a_search(screen: InspectorScreen) -> None:
    if not screen.reviewer:
        raise InspectorError("a search needs a palace: open one with `inspector PALACE`")
    screen.reviewer.try_a_search(screen.last_query)


RANK = Action("rank", "ctrl+r", "In a palace, see if MemPalace's search returns the text that you found", _try_a_search)


def _review_sample_folder(screen: InspectorScreen) -> None:
    def show(launch: Inspect | None) -> None:
        if launch and launch.source:
            screen.attempt(partial(screen.session.open, launch.source, launch.request.pipeline_for(launch.source)))

    if screen.lesson is None or not LESSONS[screen.lesson].in_folder:
        raise InspectorError("that key belongs to the lesson on folders: review your own with `inspector FOLDER`")
    screen.post_message(FolderWanted(sample_path("folder"), show))


def _back_out(screen: InspectorScreen) -> None:
    """Go back by one level. This never quits."""
    session = screen.session
    if session.waits_for_user_code:
        session.cancel()
    elif session.dock_tab is not DockTab.MATCHES and any(map(session.background.busy, SEARCHES)):
        session.background.cancel(*SEARCHES)
        screen.tell("stopped the search")
    elif screen.maximised is not None:
        screen.maximised = None
    elif session.dock_tab not in (session.usual_dock_tab, DockTab.WHY) or session.dock.activity not in (
        None,
        session.dock_tab,
    ):
        session.background.cancel(*SEARCHES)
        session.open_dock_tab(None)
        screen.focus_home()
    elif session.state.contrast:
        session.change(contrast=None)
    elif screen.reviewer:
        if screen.is_active:
            screen.dismiss()
    elif session.view is View.DRAWERS:
        session.change(as_drawers=False)
        screen.focus_home()
    else:
        session.pane.drop_cursor()
        session.open_dock_tab(None)
        screen.focus_home()


_VIEWS = [
    Action(command.name, command.keys, command.about, partial(InspectorScreen.open_view, view=view))
    for command, view in zip(commands.VIEWS, View, strict=True)
]
_PANELS = (
    Action("next_panel", "tab", "Go to the next panel", InspectorScreen.focus_next, bound_by_widget=True),
    Action("hide_side", "H,f9", "Hide the side panel, or bring it back", InspectorScreen.switch_side_panel),
    Action("maximise", "ctrl+f,f10", "Give the focused panel the whole screen", InspectorScreen.switch_maximised),
)
ENTER_DIFF = Action(
    "enter_diff", "right,left", "Put the cursor in the diff (Esc goes back to the pipeline)", _enter_diff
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


def _show(screen: InspectorScreen, open_it: Callable[[], Source | Container]) -> None:
    """Show another source. If it holds several items, the user picks one."""
    session = screen.session
    opened = session.request.as_mined(open_it)
    item_list = ItemList(opened) if isinstance(opened, Container) and opened.first_items else None
    first = item_list.open_first(session.request.as_mined, can_ask=True) if item_list else (None, settle(opened))
    if not first:
        screen.pick_item(item_list)
        return
    screen.leave_activity()
    session.item_id, source = first
    session.item_list = item_list if session.item_id else None
    session.open(source)


def _open(screen: InspectorScreen) -> None:
    def use(path: Path) -> None:
        _show(screen, partial(open_path, path, screen.session.request.encoding))

    screen.ask_path("Open a file, database, ZIP or folder", "", use)


def _sample(screen: InspectorScreen) -> None:
    choices = [Choice(name, name, about) for name, about in SAMPLES.items()]
    screen.pick(
        "Open a sample", choices, lambda name: _show(screen, partial(open_path, sample_path(name), is_sample=True))
    )


_OPENING = (
    Action("open", "o", "Open another source", _open),
    Action("sample", "O", "Open a sample", _sample),
    Action("items", "i", "Choose an item of this database, bundle, ZIP or folder", InspectorScreen.pick_item),
    Action("reload", "r", "Reload the source and run your code again", lambda screen: screen.watcher.reload()),
)


def _rescue(screen: InspectorScreen) -> None:
    # These are slow to import.
    from inspector.core.review.rescue import RescueResult, rescue
    from inspector.view.text.rescue import rescue_lines

    source = screen.session.state.source
    if not source.as_chat().is_chat:
        raise InspectorError("only a chat can be rescued: this source has no conversation")

    app = screen.app

    def report(target: Path, rescued: RescueResult) -> None:
        if screen.is_attached:
            screen.show_text("Rescue", rescue_lines(rescued, target))
        else:
            app.notify(joined(rescue_lines(rescued, target)[0]))

    def write(target: Path) -> None:
        # In a thread, since a worker that is cancelled would be killed in mid-write.
        app.post_message(SaveWanted(target, lambda _: rescue([source], target), partial(report, target)))

    screen.ask_path("Rescue this chat: write its transcript into the folder", "rescued", write)


RESCUE = Action("rescue", "W", "Rescue this chat: write a transcript that MemPalace mines whole", _rescue)


_CLIPBOARD_BYTES = 1 << 20


def _save(screen: InspectorScreen, path: Path, question: Callable[[Trace], str]) -> None:
    inputs, answering = screen.watcher.files, screen.session.tracer.answering(question)
    check_target(path, inputs)

    def work(running: RunningJob) -> None:
        answer = answering(running)
        if not running.cancelled.is_set():
            save(path, to_utf8(answer), inputs)

    if screen.session.trace.is_quick:
        work(RunningJob(screen.post_change))
        screen.tell(f"wrote {path}")
    else:
        screen.tell(f"writing {path}…")
        app = screen.app
        app.post_message(SaveWanted(path, work, lambda _: app.notify(f"wrote {path}")))


def _copy(screen: InspectorScreen, what: str, text: str) -> None:
    if len(to_utf8(text)) > _CLIPBOARD_BYTES:
        raise InspectorError(f"{what} is over 1 MiB, which is too much for a terminal's clipboard: save it with s")
    screen.app.copy_to_clipboard(text)
    screen.tell(f"sent {what} to the clipboard (tmux needs `set-clipboard on`)")


def _save_output(screen: InspectorScreen) -> None:
    def use(path: Path) -> None:
        _save(screen, path, partial(questions.output, screen.session.state.step.stage))

    screen.ask_path("Save this stage's output as", "output.txt", use, writes=True)


def _copy_output(screen: InspectorScreen) -> None:
    question = partial(questions.output, screen.session.state.step.stage)
    screen.session.ask(Job.OUTPUT, question, partial(_copy, screen, "the output"))


def _copy_code(render: Callable[[Source, Pipeline], str], what: str, screen: InspectorScreen) -> None:
    """Copy the pipeline as code, and show that too, since a terminal may ignore the clipboard."""
    code = render(screen.session.state.source, screen.session.state.pipeline)
    _copy(screen, what, code)
    screen.show_text(f"The pipeline as {what}", [[StyledText(printable(line[:2000]))] for line in code.splitlines()])


def _save_recipe(screen: InspectorScreen) -> None:
    def use(path: Path) -> None:
        save(path, recipe_bytes(screen.session.state.pipeline), screen.watcher.files)
        screen.tell(f"wrote {path}")

    screen.ask_path("Save the pipeline as a recipe", "recipe.json", use, writes=True)


def _without_the_trace(render: Callable[..., str], trace: Trace) -> str:
    """Write a report with no stages, since the drawers were not held to the pipeline's output of this source."""
    return render(None, name=trace.source.name)


def _report(screen: InspectorScreen) -> None:
    # These are slow to import.
    from inspector.core.verify.subject import Subject
    from inspector.html.report import report_html
    from inspector.view.text.regression import report_line

    session = screen.session
    adapter_check, command = session.adapter_check, None
    if adapter_check and isinstance(adapter_check.subject, Subject):
        command = report_line(adapter_check.subject, screen.watcher.loaded_specs)
    verification, claim = (adapter_check.verification, adapter_check.claim) if adapter_check else (None, None)
    render: Callable[[Trace], str] = partial(report_html, verification=verification, command=command, claim=claim)
    if verification and not (session.case and session.case.has_bytes):
        render = partial(_without_the_trace, render)

    heading = "Write an HTML report, which will contain the source's text"
    screen.ask_path(heading, "report.html", lambda path: _save(screen, path, render), writes=True)


_SAVING = (
    Action("save", "s", "Save this stage's output", _save_output),
    Action("copy", "y", "Copy this stage's output", _copy_output),
    Action("copy_shell", "c", "Copy the pipeline as a shell command", partial(_copy_code, as_shell, "a shell command")),
    Action("copy_python", "C", "Copy the pipeline as Python", partial(_copy_code, as_python, "Python")),
    Action("save_recipe", "ctrl+s", "Save the pipeline as a recipe", _save_recipe),
    Action("report", "R", "Write an HTML report", _report),
)


def _of_session(table: Sequence[Command]) -> list[Action]:
    def action(command: Command) -> Action:
        name, keys, about, run, in_pane = command
        return Action(name, keys, about, lambda screen: run(screen.session), bound_by_widget=in_pane)

    return list(map(action, table))


ACTIONS: Actions = {
    "Pipeline": (*_of_session(commands.PIPELINE), *_EDITING),
    "Panels": (*_VIEWS, *_PANELS),
    "Diff": (ENTER_DIFF, *_of_session(commands.DIFF)),
    "Chats": (*_of_session(commands.CONVERSATION), RESCUE),
    "Drawers": (*_of_session(commands.DRAWERS), *_MINING),
    "Why": (SEARCH, RANK, *_EXPLORING, SAMPLE_FOLDER),
    "Compare": _of_session((*commands.COMPARE, *commands.ADAPTER)),
    "Sources and files": (*_OPENING, *BETWEEN_SOURCES, *_SAVING),
    "Anywhere": (BACK_OUT, *ON_EVERY_SCREEN),
}
