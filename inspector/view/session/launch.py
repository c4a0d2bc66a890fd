"""What the TUI can be asked to open on one source. `view.review.launch` has the folder and the palace."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from inspector.core.findings.finding import Finding
from inspector.core.mining.embedder import Embedder, UnknownEmbedder
from inspector.core.runs.request import Request
from inspector.core.sources.source import Container, Source
from inspector.core.trace import Drawer
from inspector.view.text.wording import StyledText

if TYPE_CHECKING:  # slow to import, and most sessions need neither
    from inspector.core.findings.why import Match
    from inspector.core.transforms.user_code import LoadedCode
    from inspector.core.verify.subject import Checkable


class SampledDrawer(NamedTuple):
    """A drawer that was drawn at random for a spot check, to be shown beside its place in the source."""

    title: str  # as in "Drawer 2 of 10"
    drawer: Drawer


class Inspect(NamedTuple):
    """A request to open the inspector on one source."""

    source: Source | None  # None until the user has picked one of the container's items
    request: Request = Request()
    container: Container | None = None
    item: str | None = None
    loaded: "LoadedCode | None" = None
    subject: "Checkable | None" = None
    stored_drawers: Callable[[], list[Drawer]] | None = None  # those that a palace has of it
    stored_embedder: Embedder | UnknownEmbedder | None = None  # the model of that palace
    matches: "Sequence[Match]" = ()  # to open at
    is_first_visit: bool = False  # nothing was named, so it opens on a sample
    judgement: Sequence[StyledText] = ()  # an audit's verdict on it, and then the advice
    opens_on_drawers: bool = False
    sampled: SampledDrawer | None = None
    advise: Callable[[Finding], Finding] | None = None  # gives a finding the advice that is safe in a palace


class Learn(NamedTuple):
    """A request to open the inspector on a lesson, counted from 0."""

    lesson: int
