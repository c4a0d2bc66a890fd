"""What the TUI can be asked to open on one source. `view.review.launch` has the folder and the palace."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from inspector.core.pipeline.request import Request
from inspector.core.sources.source import Container, Source
from inspector.core.tracing import Drawer

if TYPE_CHECKING:  # slow to import, and most sessions need neither
    from inspector.core.analysis.why import Match
    from inspector.core.plugins.loaded import Loaded
    from inspector.core.verify.subject import Checkable


class Inspect(NamedTuple):
    source: Source | None  # None until the user has picked one of the container's items
    request: Request = Request()
    container: Container | None = None
    item: str | None = None
    loaded: "Loaded | None" = None
    subject: "Checkable | None" = None
    stored_drawers: Callable[[], list[Drawer]] | None = None  # those that a palace has of it
    matches: "Sequence[Match]" = ()  # to open at
    is_first_visit: bool = False  # nothing was named, so it opens on a sample
    judgement: Sequence[str] = ()  # an audit's verdict on it, and then the advice


class Learn(NamedTuple):
    lesson: int
