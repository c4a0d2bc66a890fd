"""The explanation of each transform, sanitizer flag and finding, with its example run live."""

from typing import NamedTuple

from inspector.core.analysis.codes import CODES
from inspector.core.builtin.decoding import DECODE
from inspector.core.builtin.transform import BUILT_IN, Description, Transform
from inspector.core.errors import InspectorError, unknown_name
from inspector.core.mining.settings import Mine, Sizes
from inspector.core.mining.stages import CHUNKER, storage
from inspector.core.pipeline.catalogue import PRESETS, SPELLCHECK, Catalogue
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.tracing import StagePair, Trace
from inspector.core.write_sanitizer import FLAGS, MAX_CONTENT_LENGTH, SANITIZER
from inspector.view.diff.diff import Shown, whole_diff
from inspector.view.diff.layout import Layout
from inspector.view.diff.paint import Half, Painter
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import Said

_OF_THE_MINE = {stage.name: stage for stage in (CHUNKER, storage("chroma"))}
_TOO_LONG = ("…\n" * 99 + "-\n" * (MAX_CONTENT_LENGTH // 2 - 104) + "This fits; this does not.\n").encode()


class Explanation(NamedTuple):
    name: str
    description: Description
    example: Trace | None
    advice: str = ""

    def sections(self) -> list[tuple[str, str]]:
        """The headed paragraphs that follow the example."""
        parts = (("Leaves alone", self.description.leaves), ("Where MemPalace surprises", self.description.differs))
        return [(heading, text) for heading, text in (*parts, ("What to do", self.advice)) if text]

    def example_rows(self, width: int) -> list[Half | Said]:
        """The stage's input against its output, inline, without what is far from a change."""
        if not self.example:
            return []
        if self.example.error:
            return [Said(printable(self.example.error), "warning")]
        stage = self.example.stage_named(self.name) if self.example.mode else self.example.last_transform
        diff = whole_diff(self.example, StagePair(stage.reads, stage.number), Layout(max(width, 12), inline=True))
        diff.fold = diff.has_changes()
        painter = Painter(diff, syntax=False)
        return [
            painter.halves(item)[0] if isinstance(item, Shown) else Said("⋯", "dim")
            for item in diff.items(diff.first())
        ]


def _example(transform: Transform, data: bytes) -> Trace:
    """A stage of a chain gets its input from the stages before it."""
    if transform is CHUNKER or transform is storage("chroma"):
        return Trace(
            Source("example", data), Pipeline(mine=Mine("projects", Sizes(40, 8, 25 if transform is CHUNKER else 0)))
        )
    chain = PRESETS[transform.family] if transform.family else (DECODE, transform.name)
    before = [BUILT_IN[name] for name in chain[: chain.index(transform.name)] if name != SPELLCHECK]
    return Trace(Source("example", data), Pipeline.of([*before, transform]))


def explain_transform(transform: Transform) -> Explanation:
    description = transform.description
    return Explanation(
        transform.name, description, _example(transform, description.example) if description.example else None
    )


def explained_names(catalogue: Catalogue) -> list[str]:
    return [*(transform.name for transform in catalogue), *_OF_THE_MINE, *FLAGS]


def explain(name: str, catalogue: Catalogue) -> Explanation:
    if name in CODES and not catalogue.find(name):
        return Explanation(name, Description(CODES[name].means), None, CODES[name].advice)
    if name in FLAGS:
        return Explanation(name, FLAGS[name], _example(SANITIZER, FLAGS[name].example or _TOO_LONG))
    if name in _OF_THE_MINE and not catalogue.find(name):
        return explain_transform(_OF_THE_MINE[name])
    try:
        return explain_transform(catalogue.resolve(name))
    except InspectorError:
        raise unknown_name(
            "transform, flag or finding", name, [*explained_names(catalogue), *CODES], "see `inspector list`"
        ) from None
