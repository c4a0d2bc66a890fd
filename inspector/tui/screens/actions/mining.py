"""The mine: its mode, its sizes and its drawers."""

from inspector.core.analysis.quoting import excerpt
from inspector.core.errors import InspectorError
from inspector.core.mining.settings import Sizes
from inspector.core.tracing import RAW, Drawer, Place
from inspector.tui.screens.action import Action
from inspector.tui.screens.choice import Choice
from inspector.tui.screens.workbench import Workbench
from inspector.view.session.commands import perform
from inspector.view.session.state import StepKind
from inspector.view.text.drawers import drawer_facts, sizes_line
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import Lead, Said
from inspector.view.work import questions
from inspector.view.work.background import Job

_MOST_LISTED = 1000
_MODES = (
    Choice("projects", "projects", "as `mempalace mine` takes a project's files"),
    Choice("convos", "convos", "as `mempalace mine --mode convos` takes chats"),
    Choice("", "none", "the transforms alone"),
)


def _choose_mode(screen: Workbench) -> None:
    screen.pick("Follow a mine", _MODES, lambda mode: perform(screen.session, "use_mode", mode or None))


def _numbers(typed: str, sizes: Sizes) -> tuple[int, ...]:
    """Those that are left out stay as they are."""
    words = typed.replace(",", " ").split()
    if not 0 < len(words) <= len(sizes) or not all(word.isdecimal() and len(word) < 9 for word in words):
        raise InspectorError("give one to three whole numbers: the size, the overlap and the least size")
    return (*map(int, words), *sizes[len(words) :])


def _choose_sizes(screen: Workbench) -> None:
    session = screen.session
    sizes, mine = session.state.sizes, session.state.pipeline.mine
    assert mine

    def describe(typed: str) -> list[Said]:
        try:
            return [Said(f"Drawers of {sizes_line(mine.resized(*_numbers(typed, sizes)))}", "dim")]
        except InspectorError as error:
            return [Said(str(error), "warning")]

    def use(typed: str) -> None:
        perform(session, "use_sizes", *_numbers(typed, sizes))

    screen.ask("Size, overlap and least size", " ".join(map(str, sizes)), use, describe)


def _list_drawers(screen: Workbench) -> None:
    session = screen.session
    chunker = next((step.stage for step in session.state.steps if step.kind is StepKind.CHUNKER), RAW)

    def show(drawers: list[Drawer] | InspectorError) -> None:
        if isinstance(drawers, InspectorError):
            raise drawers
        leads = [
            Lead(
                [Said(drawer_facts(drawer)), Said(f"  {printable(excerpt(drawer.content))}", "dim")],
                [] if drawer.raw_start is None else [Place(drawer.raw_start)],
                chunker,
            )
            for drawer in drawers[:_MOST_LISTED]
        ]
        title = counted(len(drawers), "stored drawer" if screen.stored_drawers else "drawer")
        screen.show_leads(title if len(leads) == len(drawers) else f"The first {len(leads):,} of {title}", leads)

    if screen.stored_drawers:
        session.background.submit(Job.LIST_DRAWERS, screen.stored_drawers, show)
    elif session.trace.mode:
        session.ask(Job.LIST_DRAWERS, questions.drawers, show)
    else:
        raise InspectorError("nothing is cut into drawers here: choose a mode with P")


ACTIONS = (
    Action("sizes", "Z", "Set the size, the overlap and the least size", _choose_sizes),
    Action("drawers", "number_sign", "List the drawers", _list_drawers),
    Action("mode", "P", "Follow a mine in another mode, or none", _choose_mode),
)
