"""Comparing what two versions of MemPalace would store of the same files."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from inspector.core.chats.turn import Turn
from inspector.core.findings.quoting import excerpt
from inspector.core.mempalace.probes import mining
from inspector.core.mempalace.runner import Runner
from inspector.core.mining.chunking import storage
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.settings import PREDICTED_VERSION, MineOptions, Mode
from inspector.core.review.entry import Entry
from inspector.core.review.listing import ListedFile, PathFilter, list_files
from inspector.core.runs.pipeline import Step
from inspector.core.runs.request import Request
from inspector.core.secrets import starred
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.progress import report_progress
from inspector.core.system.worker import Worker, WorkerStopped
from inspector.core.trace.trace import Trace
from inspector.core.transforms.catalogue import SPELLCHECK
from inspector.core.verify.chunks import Rules, fit_somehow, stitch

T = TypeVar("T")
_OLDEST_VERSION = (3, 3)
_TIMEOUT = 600.0


class MinedFile(NamedTuple):
    """What one side of a comparison makes of a file: its drawers, and the `text` that they are cut from."""

    text: str = ""
    drawers: Sequence[str] = ()
    trouble: str | None = None  # why there is no drawer


class Side(Protocol):
    """One of the two things that are compared: a real MemPalace, or the inspector's prediction."""

    name: str

    def mine(self, listed: ListedFile, mode: Mode) -> MinedFile: ...


class Prediction:
    """The side that is the inspector's own imitation of MemPalace."""

    name = f"the prediction for MemPalace {PREDICTED_VERSION}"

    def __init__(self, *, spellcheck: bool) -> None:
        self._spellcheck = spellcheck
        self._request = Request(mining=MineOptions(backend="chroma").completed())

    def mine(self, listed: ListedFile, mode: Mode) -> MinedFile:
        source = replace(open_as_mined(Path(listed.path)), eligibility=listed.eligibility or Eligibility())
        assert self._request.mining
        pipeline = replace(self._request, mining=self._request.mining._replace(mode=mode)).pipeline_for(source)
        steps = (Step(one, on or (self._spellcheck and one.name == SPELLCHECK)) for one, on in pipeline.steps)
        trace = Trace(source, replace(pipeline, steps=tuple(steps)))
        if trace.exclusion:
            return MinedFile(trouble=trace.exclusion.cause)
        return MinedFile(storage("chroma")(trace.output or ""), trace.drawer_contents or ())


class RealSide:
    """A real MemPalace, run in a process of its own. If a file kills that process, the next file gets a new one."""

    def __init__(self, given: str, *, spellcheck: bool) -> None:
        self._runner = Runner.of(given)._replace(quiet=True)
        self._spellcheck = spellcheck
        self._worker: Worker | None = None
        self._taken: dict[tuple[str, Mode], set[str]] = {}
        try:
            greeting = self._start()
        except StageError as error:
            self.close()
            raise self._runner.cannot_import(error) from None
        self.name, self.has_autocorrect = f"{given} ({greeting['version']})", bool(greeting["has_autocorrect"])
        if tuple(map(int, re.findall(r"\d+", str(greeting["version"]))[:2])) < _OLDEST_VERSION:
            self.close()
            raise InspectorError(f"{self.name} is too old to compare: give MemPalace 3.3 or later")

    def _start(self) -> dict[str, Any]:
        self._worker = self._runner.start()
        return self._ask(mining.greet, self._spellcheck)

    def _ask(self, probe: Callable[..., T], *arguments: object) -> T:
        if not self._worker:
            self._start()
        assert self._worker
        try:
            return self._worker.call(probe, *arguments, timeout=_TIMEOUT)
        except WorkerStopped:
            self.close()
            raise StageError("its process ended, or hung, before it answered") from None

    def mine(self, listed: ListedFile, mode: Mode) -> MinedFile:
        """Return the drawers of a file. One in a folder gets none unless this release's miner would take it."""
        try:
            if listed.path != listed.root and (listed.root, mode) not in self._taken:
                self._taken[listed.root, mode] = set(self._ask(mining.select, listed.root, mode))
            if listed.path != listed.root and os.path.realpath(listed.path) not in self._taken[listed.root, mode]:
                return MinedFile(trouble="this MemPalace skips the file")
            return MinedFile(**self._ask(mining.mine, listed.path, mode))
        except InspectorError as error:
            return MinedFile(trouble=str(error))

    def close(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.close()


_CUT = "\n──────── ✂\n"


@dataclass
class ComparedFile(Entry):
    """How the two sides differ on one file.

    `removed` and `added` count the visible characters of the words that only one side stores.
    """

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
        turns = (f"speech {way} in {len(quotes):,} of its turns" for way, quotes in speech if quotes)
        return [f"drawers {self.before:,} → {self.drawers:,}", words, *turns]

    def as_json(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("mode", "removed", "added", "speech_lost", "speech_gained")}
        both = {"drawers": [self.before, self.drawers], "not_mined": list(self.troubles)}
        return {"path": self.path, "same": self.verdict == "same"} | both | own


def _stored_text(mined: MinedFile, mode: Mode) -> str:
    """Return the text that a file's drawers hold together, with each overlap once."""
    if not mined.drawers or fit_somehow(mined.text, mined.drawers):
        return mined.text if mined.drawers else ""
    return "\n".join(mined.drawers) if mode == "convos" else stitch(mined.text, mined.drawers, None, Rules())[0]


def _speech_only_in(turns: Sequence[Turn], text: str, other: str, words: Counter[str]) -> list[str]:
    """Quote one line of each spoken turn that has a line which is in `text` and not in `other`.

    `words` are those that `text` has more often. Only a line with one of them is worth looking for.
    """
    has, lacks = "".join(text.split()), "".join(other.split())
    quotes: list[str] = []
    for turn in turns if words else ():
        for number, line in enumerate(turn.text.split("\n") if turn.is_spoken else ()):
            bare = "".join(line.split())
            if not words.keys().isdisjoint(line.split()) and bare in has and bare not in lacks:
                quotes.append(excerpt(starred(turn.text).split("\n")[number]))
                break
    return quotes


def _record_difference(entry: ComparedFile, source: Source, before: MinedFile, after: MinedFile) -> None:
    """Mark an entry as differing, and fill in the words and the speech that it loses and gains."""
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


class VersionComparison(NamedTuple):
    """A comparison of two sides over some files and folders. Nothing runs until `entries` is read."""

    paths: Sequence[Path]
    before: Side
    after: Side
    mode: Mode | None
    selection: PathFilter

    def _compared(self, listed: ListedFile, threads: ThreadPoolExecutor) -> ComparedFile:
        source = open_as_mined(Path(listed.path))
        mode = self.mode or ("convos" if source.is_chat else "projects")
        later = threads.submit(self.after.mine, listed, mode)
        before, after = self.before.mine(listed, mode), later.result()
        entry = ComparedFile(listed.path, title=source.name, format=source.format, mode=mode, verdict="same")
        entry.before, entry.drawers = len(before.drawers), len(after.drawers)
        entry.troubles = before.trouble, after.trouble
        if list(before.drawers) != list(after.drawers):
            _record_difference(entry, source, before, after)
        return entry

    def entries(self) -> Iterator[Entry]:
        """Compare the files one by one, and yield an entry for each."""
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
    """Start the sides that --with names. Given only one, compare the inspector's prediction with it.

    Yield the side before, the side after, and whether either has autocorrect and was kept from using it.
    """
    if len(given) > 2:
        raise InspectorError("a comparison has two sides: give --with once or twice")
    with ExitStack() as stack:
        real = [stack.enter_context(closing(RealSide(one, spellcheck=spellcheck))) for one in given]
        has_autocorrect = any(side.has_autocorrect for side in real)
        before = real[0] if len(real) == 2 else Prediction(spellcheck=spellcheck and has_autocorrect)
        yield before, real[-1], has_autocorrect and not spellcheck
