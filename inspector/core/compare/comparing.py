"""Setting two sides' drawers against each other, file by file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.analysis.quoting import excerpt
from inspector.core.compare.sides import Mined, Prediction, RealSide, Side
from inspector.core.conversation.conversation import Conversation
from inspector.core.conversation.turn import Turn
from inspector.core.errors import InspectorError
from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.pipeline.request import Request
from inspector.core.process.progress import report_progress
from inspector.core.review.entry import Entry
from inspector.core.review.listing import Listed, Selection, list_files
from inspector.core.secrets import starred
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Source
from inspector.core.verify.chunks import Rules, fit_somehow, stitch

_CUT = "\n──────── ✂\n"


@dataclass
class Compared(Entry):
    """`removed` and `added` count the visible characters of the words that only one side stores."""

    before: int = 0  # drawers
    added: int = 0
    speech_lost: list[str] = field(default_factory=list)  # a quote for each turn
    speech_gained: list[str] = field(default_factory=list)
    troubles: tuple[str | None, str | None] = (None, None)
    texts: tuple[str, str] = field(default=("", ""), repr=False)  # each side's drawers, if they differ

    @property
    def severity(self) -> str | None:
        return "warning" if self.verdict == "differs" else None

    @property
    def _verdict_rank(self) -> float:
        return self.verdict != "differs"

    @property
    def reasons(self) -> list[str]:
        if self.verdict != "differs":
            return []
        speech = (("lost", self.speech_lost), ("gained", self.speech_gained))
        words = f"−{self.removed:,} +{self.added:,} characters" if self.removed or self.added else "the same words"
        turns = (f"speech {way} in {len(quotes):,}" for way, quotes in speech if quotes)
        return [f"drawers {self.before:,} → {self.drawers:,}", words, *turns]

    def as_json(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("mode", "removed", "added", "speech_lost", "speech_gained")}
        both = {"drawers": [self.before, self.drawers], "not_mined": list(self.troubles)}
        return {"path": self.path, "same": self.verdict == "same"} | both | own


def _stored_text(mined: Mined, mode: Mode) -> str:
    """What the drawers hold together, with each overlap once."""
    if not mined.drawers or fit_somehow(mined.text, mined.drawers):
        return mined.text if mined.drawers else ""
    return "\n".join(mined.drawers) if mode == "convos" else stitch(mined.text, mined.drawers, None, Rules())[0]


def _speech_only_in(turns: Sequence[Turn], text: str, other: str, words: Counter[str]) -> list[str]:
    """`words` are those that `text` has more often. Only a line with one of them is worth looking for."""
    has, lacks = "".join(text.split()), "".join(other.split())
    quotes: list[str] = []
    for turn in turns if words else ():
        for number, line in enumerate(turn.text.split("\n") if turn.is_spoken else ()):
            bare = "".join(line.split())
            if not words.keys().isdisjoint(line.split()) and bare in has and bare not in lacks:
                quotes.append(excerpt(starred(turn.text).split("\n")[number]))
                break
    return quotes


def _describe(entry: Compared, source: Source, before: Mined, after: Mined) -> None:
    assert entry.mode
    old, new = _stored_text(before, entry.mode), _stored_text(after, entry.mode)
    old_words, new_words = Counter(old.split()), Counter(new.split())
    gone, come = old_words - new_words, new_words - old_words
    entry.removed, entry.added = (sum(len(word) * times for word, times in one.items()) for one in (gone, come))
    turns = Conversation(source).turns if source.is_chat else []
    entry.speech_lost, entry.speech_gained = (
        _speech_only_in(turns, old, new, gone),
        _speech_only_in(turns, new, old, come),
    )
    entry.verdict, entry.lost = "differs", entry.removed
    entry.texts = "".join(one + _CUT for one in before.drawers), "".join(one + _CUT for one in after.drawers)
    troubles = zip(("before", "after"), entry.troubles, strict=True)
    entry.explanation = [f"no drawer {when}: {trouble}" for when, trouble in troubles if trouble]
    entry.explanation += (f"lost: “{quote}”" for quote in entry.speech_lost[:3])
    entry.explanation += (f"gained: “{quote}”" for quote in entry.speech_gained[:3])


class Comparing(NamedTuple):
    paths: Sequence[Path]
    before: Side
    after: Side
    mode: Mode | None
    selection: Selection

    def _compared(self, listed: Listed, threads: ThreadPoolExecutor) -> Compared:
        source = open_as_mined(Path(listed.path))
        mode = self.mode or ("convos" if source.is_chat else "projects")
        later = threads.submit(self.after.mine, listed, mode)
        before, after = self.before.mine(listed, mode), later.result()
        entry = Compared(listed.path, title=source.name, format=source.format, mode=mode, verdict="same")
        entry.before, entry.drawers = len(before.drawers), len(after.drawers)
        entry.troubles = before.trouble, after.trouble
        if list(before.drawers) != list(after.drawers):
            _describe(entry, source, before, after)
        return entry

    def entries(self) -> Iterator[Entry]:
        request = Request(mining=MineOptions(self.mode).completed())
        files = [listed for listed in list_files(self.paths, request, self.selection) if not listed.skip]
        threads = ThreadPoolExecutor(1)
        try:
            for done, listed in enumerate(files):
                report_progress(done / len(files), f"{done:,} of {len(files):,}")
                try:
                    yield self._compared(listed, threads)
                except InspectorError as error:
                    yield Entry.unreadable(listed.path, error)
        finally:
            threads.shutdown(wait=False)  # closing its side ends what it waits for


@contextmanager
def sides_of(given: Sequence[str], *, spellcheck: bool) -> Iterator[tuple[Side, Side, bool]]:
    """The one before, the one after, and whether either was kept from autocorrecting."""
    if len(given) > 2:
        raise InspectorError("a comparison has two sides: give --with once or twice")
    with ExitStack() as stack:
        real = [stack.enter_context(closing(RealSide(one, spellcheck=spellcheck))) for one in given]
        has_autocorrect = any(side.has_autocorrect for side in real)
        before = real[0] if len(real) == 2 else Prediction(spellcheck=spellcheck and has_autocorrect)
        yield before, real[-1], has_autocorrect and not spellcheck
