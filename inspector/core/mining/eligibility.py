"""Where a file stands in a mine, as far as that depends on more than its own text."""

from pathlib import Path
from typing import NamedTuple

from inspector.core.mining.settings import Mode


class Exclusion(NamedTuple):
    """Why a file gets no drawer. `cause` is the same for all files of its kind, so that they can be grouped."""

    cause: str
    by_design: bool  # nobody expects such a file to be mined, so it is worth a note and not a warning
    detail: str = ""
    cure: str = ""

    @property
    def without_cure(self) -> str:
        """The cause with its detail, in words for the user."""
        return f"{self.cause} ({self.detail})" if self.detail else self.cause

    @property
    def reason(self) -> str:
        """The cause with its detail and its cure, in words for the user."""
        return f"{self.without_cure}; {self.cure}" if self.cure else self.without_cure


EMPTY = Exclusion("it is empty", by_design=True)


class FiledConversation(NamedTuple):
    """A conversation that the palace already has from another source."""

    digest: str
    source: str


class Eligibility(NamedTuple):
    """Why each mode would skip a file, if it would, and which conversations earlier files have already filed."""

    projects: Exclusion | None = None
    convos: Exclusion | None = None
    filed: tuple[FiledConversation, ...] = ()
    root: Path | None = None  # the mined folder, for a file that was judged as part of one

    def exclusion(self, mode: Mode) -> Exclusion | None:
        return self.projects if mode == "projects" else self.convos


def unopened(what: str, cure: str) -> Eligibility:
    """Make the eligibility of an item inside a container that no miner opens, such as a ZIP."""
    exclusion = Exclusion(f"MemPalace does not open {what}", by_design=False, cure=cure)
    return Eligibility(exclusion, exclusion)
