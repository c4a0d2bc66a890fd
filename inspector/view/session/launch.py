"""What the TUI can be asked to open on one source. `review_launch` has the folder and the palace."""

from typing import TYPE_CHECKING, NamedTuple

from inspector.core.pipeline.request import Request
from inspector.core.sources.source import Container, Source

if TYPE_CHECKING:  # slow to import, and most sessions need neither
    from inspector.core.plugins.loaded import Loaded
    from inspector.core.verify.subject import Checkable


class Inspect(NamedTuple):
    source: Source | None  # None until the user has picked one of the container's items
    request: Request = Request()
    container: Container | None = None
    item: str | None = None
    loaded: "Loaded | None" = None
    subject: "Checkable | None" = None


class Learn(NamedTuple):
    lesson: int
