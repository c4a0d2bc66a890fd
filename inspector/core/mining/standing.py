"""Where a file stands in a mine, as far as that depends on more than its own text."""

from typing import NamedTuple

from inspector.core.mining.settings import Mode


class Exclusion(NamedTuple):
    """Why a file gets no drawer. `cause` is the same for all files of its kind, so that they can be grouped."""

    cause: str
    by_design: bool  # nobody would want it otherwise
    detail: str = ""
    cure: str = ""

    @property
    def reason(self) -> str:
        because = f"{self.cause} ({self.detail})" if self.detail else self.cause
        return f"{because}; {self.cure}" if self.cure else because


EMPTY = Exclusion("it is empty", by_design=True)


class Filed(NamedTuple):
    """A conversation that the palace already has from another source."""

    digest: str
    source: str


class Standing(NamedTuple):
    projects: Exclusion | None = None
    convos: Exclusion | None = None
    filed: tuple[Filed, ...] = ()

    def exclusion(self, mode: Mode) -> Exclusion | None:
        return self.projects if mode == "projects" else self.convos


def unopened(what: str, cure: str) -> Standing:
    """Of an item in a container that no miner looks into."""
    exclusion = Exclusion(f"MemPalace does not open {what}", by_design=False, cure=cure)
    return Standing(exclusion, exclusion)
