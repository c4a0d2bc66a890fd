"""The page of each transform and sanitizer flag, with its example run live."""

from typing import NamedTuple

from inspector.core.catalogue import DECODE, OFF_BY_DEFAULT, PRESETS, Catalogue
from inspector.core.errors import InspectorError, unknown_name
from inspector.core.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.trace import Trace
from inspector.core.transform import BUILT_IN, Description, Transform
from inspector.core.write_sanitizer import FLAG_PAGES, MAX_CONTENT_LENGTH, SANITIZER
from inspector.view.diff import Diff, Shown
from inspector.view.glyphs import printable
from inspector.view.page import Layout
from inspector.view.paint import Half, Painter
from inspector.view.wording import Said

_TOO_LONG = ("…\n" * 99 + "-\n" * (MAX_CONTENT_LENGTH // 2 - 104) + "This fits; this does not.\n").encode()


class Explanation(NamedTuple):
    name: str
    page: Description
    example: Trace | None

    def sections(self) -> list[tuple[str, str]]:
        """The headed paragraphs that follow the example."""
        parts = (("Leaves alone", self.page.leaves), ("Where MemPalace surprises", self.page.differs))
        return [(heading, text) for heading, text in parts if text]

    def example_rows(self, width: int) -> list[Half | Said]:
        """The stage's input against its output, inline, without what is far from a change."""
        if not self.example:
            return []
        if self.example.error:
            return [Said(printable(self.example.error), "warning")]
        last = len(self.example.stages)
        diff = Diff(self.example, (last - 1, last), Layout(max(width, 12), inline=True))
        diff.fold = diff.has_changes()
        painter = Painter(diff, syntax=False)
        return [
            painter.halves(item)[0] if isinstance(item, Shown) else Said("⋯", "dim")
            for item in diff.items(diff.first())
        ]


def _example(transform: Transform, data: bytes) -> Trace:
    """A stage of a chain gets its input from the stages before it."""
    chain = PRESETS[transform.family] if transform.family else (DECODE, transform.name)
    before = [BUILT_IN[name] for name in chain[: chain.index(transform.name)] if name not in OFF_BY_DEFAULT]
    return Trace(Source("example", data), Pipeline.of([*before, transform]))


def explain_transform(transform: Transform) -> Explanation:
    page = transform.page
    return Explanation(transform.name, page, _example(transform, page.example) if page.example else None)


def page_names(catalogue: Catalogue) -> list[str]:
    return [*(transform.name for transform in catalogue), *FLAG_PAGES]


def explain(name: str, catalogue: Catalogue) -> Explanation:
    if name in FLAG_PAGES:
        return Explanation(name, FLAG_PAGES[name], _example(SANITIZER, FLAG_PAGES[name].example or _TOO_LONG))
    try:
        return explain_transform(catalogue.resolve(name))
    except InspectorError:
        raise unknown_name("transform or flag", name, page_names(catalogue), "see `inspector list`") from None
