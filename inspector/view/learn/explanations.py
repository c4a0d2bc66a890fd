"""The explanation of each transform, sanitizer flag and finding, with its example run live."""

from functools import lru_cache
from typing import NamedTuple

from inspector.core.finding_kinds import CODES
from inspector.core.mining.chunking import CHUNKER, storage
from inspector.core.mining.settings import Mine, Sizes
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError, unknown_name
from inspector.core.trace import StagePair, Trace
from inspector.core.transforms.catalogue import PRESETS, SPELLCHECK, Catalogue
from inspector.core.transforms.decoding import DECODE
from inspector.core.transforms.sanitizer import FLAGS, SANITIZER
from inspector.core.transforms.transform import BUILT_IN, Description, Transform
from inspector.core.write_sanitizer import MAX_CONTENT_LENGTH
from inspector.view.diff.diff import ShownRow, whole_diff
from inspector.view.diff.layout import Layout
from inspector.view.diff.paint import Half, Painter, toned
from inspector.view.pane import TonedText
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import StyledText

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

    def example_rows(self, width: int) -> list[Half | StyledText]:
        """The stage's input against its output, inline, without what is far from a change."""
        if not self.example:
            return []
        if self.example.error:
            return [StyledText(printable(self.example.error), "warning")]
        stage = self.example.stage_named(self.name) if self.example.mode else self.example.last_transform
        diff = whole_diff(self.example, StagePair(stage.reads, stage.number), Layout(max(width, 12), inline=True))
        diff.fold = diff.has_changes()
        painter = Painter(diff, syntax=False)
        return [
            painter.halves(item)[0] if isinstance(item, ShownRow) else StyledText("⋯", "dim")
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


@lru_cache(maxsize=64)
def explanation_page(subject: str | Transform, catalogue: Catalogue, width: int) -> tuple[str, list[list[TonedText]]]:
    """Write the dock's explanation of a transform, or of whatever has a name, and give that name too."""
    explanation = explain(subject, catalogue) if isinstance(subject, str) else explain_transform(subject)
    rows = [[TonedText(printable(explanation.description.does))]]
    for row in explanation.example_rows(width - 1):  # less its sign
        rows.append([TonedText(row.text, (row.tone,))] if isinstance(row, StyledText) else list(toned(row)))
    for heading, text in explanation.sections():
        rows.append([TonedText(f"{heading}: ", ("strong",)), TonedText(text)])
    return printable(explanation.name), rows
