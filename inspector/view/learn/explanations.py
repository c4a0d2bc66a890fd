"""The explanation of each transform, sanitizer flag and finding, with its example run live."""

from functools import lru_cache
from typing import NamedTuple

from inspector.core.finding_kinds import CODES
from inspector.core.mining.chunking import CHUNKER, WING_AND_ROOM, storage
from inspector.core.mining.settings import Mine, Sizes
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError, unknown_name
from inspector.core.trace import Stage, StagePair, Trace
from inspector.core.transforms.catalogue import PRESETS, SPELLCHECK, Catalogue
from inspector.core.transforms.conversations import reading, turns
from inspector.core.transforms.conversations.spellcheck import EXAMPLE_CORRECTION
from inspector.core.transforms.decoding import DECODE
from inspector.core.transforms.sanitizer import FLAGS, SANITIZER
from inspector.core.transforms.transform import BUILT_IN, Description, Family, Transform
from inspector.core.write_sanitizer import MAX_CONTENT_LENGTH
from inspector.view.diff.diff import ShownRow, whole_diff
from inspector.view.diff.layout import Layout
from inspector.view.diff.paint import Half, Painter, toned
from inspector.view.learn.chat_example import ChatExample, retold
from inspector.view.pane import TonedText
from inspector.view.text.embedder import EMBEDDER
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import StyledText

_MINING_STAGES = {stage.name: stage for stage in (CHUNKER, storage("chroma"))}
_OTHER_STEPS = {step.name: step for step in (WING_AND_ROOM, EMBEDDER)}  # they change no text, so have no example
# Joining blocks only moves the labels of records, which a retold chat does not show.
_SHOWN_AS_CHAT = {*reading.STAGES, BUILT_IN[SPELLCHECK]} - {turns.conversations_join_blocks}
_LONGEST_PRINTED = 4096  # bytes of an example
_TOO_LONG = ("…\n" * 99 + "-\n" * (MAX_CONTENT_LENGTH // 2 - 104) + "This fits; this does not.\n").encode()


class Explanation(NamedTuple):
    """All that `inspector explain` and the Explain tab say about one transform, sanitizer flag or finding."""

    name: str
    description: Description
    example: Trace | None
    advice: str = ""
    stand_in: Transform | None = None  # for a name that does nothing by itself, the transform that its example runs

    def sections(self) -> list[tuple[str, str]]:
        """Return the heading and text of each paragraph that follows the example."""
        parts = [("Leaves alone", self.description.leaves), ("Where MemPalace surprises", self.description.differs)]
        if self.stand_in:
            theirs = self.stand_in.description
            parts = [
                ("In MemPalace's own chat mining", f"{theirs.does} Here that is `{self.stand_in.name}`."),
                ("That version leaves alone", theirs.leaves),
                ("Where MemPalace surprises", theirs.differs),
                ("To supply your own", f"Name the adapter's function `<adapter>_{self.name}`."),
            ]
        return [(heading, text) for heading, text in (*parts, ("What to do", self.advice)) if text]

    def _stage(self, example: Trace) -> Stage:
        return example.stage_named(self.name) if example.mode else example.last_transform

    def _chat_example(self) -> ChatExample | None:
        """Retell the example as a chat, or return None if it is not that of a chat transform."""
        if not self.example or (stage := self._stage(self.example)).transform not in _SHOWN_AS_CHAT:
            return None
        before = retold(self.example.all_stages[stage.reads].output or "")
        if stage.output is None:  # only spellcheck can fail, for want of `autocorrect`
            return ChatExample(before, before.replace(*EXAMPLE_CORRECTION))
        return ChatExample(before, retold(stage.output))

    def example_texts(self) -> tuple[str | None, str | None] | None:
        """Return the example's text before and after, or None if there is no example that is short enough to print."""
        if chat := self._chat_example():
            return chat
        if not self.example or self.example.error or len(self.example.source.data) >= _LONGEST_PRINTED:
            return None
        stage = self._stage(self.example)
        return self.example.all_stages[stage.reads].output, stage.output

    def example_rows(self, width: int) -> list[Half | StyledText]:
        """Lay out the example: a chat as two columns, and any other text as an inline diff."""
        if not self.example:
            return []
        failure = [StyledText(printable(self.example.error), "warning")] if self.example.error else []
        if chat := self._chat_example():
            caption = [StyledText("With the code that MemPalace uses for chats:", "dim")] if self.stand_in else []
            return [*caption, *chat.rows(width), *failure]
        if failure:
            return [*failure]
        stage = self._stage(self.example)
        diff = whole_diff(self.example, StagePair(stage.reads, stage.number), Layout(max(width, 12), inline=True))
        diff.fold = diff.has_changes()
        painter = Painter(diff, syntax=False)
        return [
            painter.halves(item)[0] if isinstance(item, ShownRow) else StyledText("⋯", "dim")
            for item in diff.items(diff.first())
        ]


def _example(transform: Transform, data: bytes) -> Trace:
    """Trace `data` through a transform, after the stages that come before it in its family's preset."""
    if transform is CHUNKER or transform is storage("chroma"):
        return Trace(
            Source("example", data), Pipeline(mine=Mine("projects", Sizes(40, 8, 25 if transform is CHUNKER else 0)))
        )
    chain = PRESETS[transform.family] if transform.family else (DECODE, transform.name)
    before = [BUILT_IN[name] for name in chain[: chain.index(transform.name)] if name != SPELLCHECK]
    return Trace(Source("example", data), Pipeline.of([*before, transform]))


def explain_transform(transform: Transform) -> Explanation:
    """Explain a transform. One that is only a reserved name borrows the example of its version for chats."""
    stand_in = BUILT_IN[f"{Family.CONVERSATIONS}_{transform.name}"] if transform.identity else None
    shown = stand_in or transform
    example = _example(shown, shown.description.example) if shown.description.example else None
    return Explanation(transform.name, transform.description, example, stand_in=stand_in)


def explained_names(catalogue: Catalogue) -> list[str]:
    """List the names that have an explanation with an example, which findings do not."""
    return [*(transform.name for transform in catalogue), *_MINING_STAGES, *FLAGS]


def explain(name: str, catalogue: Catalogue) -> Explanation:
    """Explain the transform, sanitizer flag or finding of this name, or raise an error that suggests others."""
    if name in CODES and not catalogue.find(name):
        return Explanation(name, Description(CODES[name].means), None, CODES[name].advice)
    if name in FLAGS:
        return Explanation(name, FLAGS[name], _example(SANITIZER, FLAGS[name].example or _TOO_LONG))
    if name in _OTHER_STEPS and not catalogue.find(name):
        return explain_transform(_OTHER_STEPS[name])
    if name in _MINING_STAGES and not catalogue.find(name):
        return explain_transform(_MINING_STAGES[name])
    try:
        return explain_transform(catalogue.resolve(name))
    except InspectorError:
        raise unknown_name(
            "transform, flag or finding",
            name,
            [*explained_names(catalogue), *_OTHER_STEPS, *CODES],
            "see `inspector list`",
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
