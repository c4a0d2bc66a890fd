"""Comparing what two versions of MemPalace would store of the same files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.chats.turn import Turn
from inspector.core.findings.quoting import excerpt
from inspector.core.mining.project_file import project_root
from inspector.core.mining.settings import MODES, MineOptions, Mode
from inspector.core.review.entry import Entry
from inspector.core.review.listing import ListedFile, PathFilter, list_files
from inspector.core.review.sides import FileToMine, MinedFile, MineTarget, Side
from inspector.core.runs.request import Request
from inspector.core.secrets import starred
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.host import relative_path
from inspector.core.system.progress import listening, report_progress
from inspector.core.verify.chunks import Rules, fit_somehow, stitch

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
    taken: tuple[bool, bool] = (True, True)
    wings: tuple[str | None, str | None] = (None, None)
    rooms: tuple[str | None, str | None] = (None, None)
    texts: tuple[str, str] = field(default=("", ""), repr=False)  # each side's drawers, if they differ

    @property
    def severity(self) -> str | None:
        return "warning" if self.verdict == "differs" else None

    @property
    def _verdict_rank(self) -> float:
        return self.verdict != "differs"

    @property
    def moves(self) -> list[str]:
        """The change of wing and of room, for a file that both sides store."""
        places = (("wing", self.wings), ("room", self.rooms)) if self.before and self.drawers else ()
        return [f"{kind} {old or 'none'} → {new or 'none'}" for kind, (old, new) in places if old != new]

    @property
    def reasons(self) -> list[str]:
        if self.verdict != "differs":
            return []
        speech = (("lost", self.speech_lost), ("gained", self.speech_gained))
        words = f"−{self.removed:,} +{self.added:,} characters" if self.removed or self.added else "the same words"
        turns = (f"speech {way} in {len(quotes):,} of its turns" for way, quotes in speech if quotes)
        choice = {(True, False): ["now skipped"], (False, True): ["now taken"]}.get(self.taken, [])
        return [*choice, *self.moves, f"drawers {self.before:,} → {self.drawers:,}", words, *turns]

    def as_json(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("mode", "removed", "added", "speech_lost", "speech_gained")}
        both: dict[str, Any] = {"drawers": [self.before, self.drawers], "not_mined": list(self.troubles)}
        both |= {"taken": list(self.taken), "wing": list(self.wings), "room": list(self.rooms)}
        return {"path": self.path, "same": self.verdict == "same"} | both | own


def _joined_exchanges(drawers: Sequence[str], known: set[str]) -> str:
    """Join a chat's drawers, mending each word that a cut went through. `known` has the words of the source."""
    parts = list(drawers[:1])
    for earlier, later in pairwise(drawers):
        tail, head = "".join(earlier.rsplit(maxsplit=1)[-1:]), "".join(later.split(maxsplit=1)[:1])
        is_one_word = head != ">" and (tail + head in known or known.isdisjoint((tail, head)))
        parts += ["" if is_one_word else "\n", later]
    return "".join(parts)


def _stored_text(drawers: Sequence[str], text: str, mode: Mode) -> str:
    """Return the text that a file's drawers hold together, with each overlap once. `text` is the source's own."""
    if not drawers or fit_somehow(text, drawers):
        return text if drawers else ""
    if mode == "convos":
        return _joined_exchanges(drawers, set(text.split()))
    return stitch(text, drawers, None, Rules())[0]


def _shown(mined: MinedFile, *, with_place: bool) -> str:
    """Lay out a side's drawers for the diff."""
    place = [f"wing {mined.wing}, room {mined.room}"] if with_place else []
    return "".join(part + _CUT for part in (*place, *mined.drawers))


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
    turns = Conversation(source).turns if source.is_chat else []
    if turns and entry.mode == "convos":
        text = "\n".join(turn.text for turn in turns)
    else:
        text = bytes(source.data).decode("utf-8", "replace").replace("\r\n", "\n").replace("\r", "\n").strip()
    old, new = (_stored_text(side.drawers, text, entry.mode) for side in (before, after))
    old_words, new_words = Counter(old.split()), Counter(new.split())
    gone, come = old_words - new_words, new_words - old_words
    entry.removed, entry.added = (sum(len(word) * times for word, times in one.items()) for one in (gone, come))
    entry.speech_lost, entry.speech_gained = (
        _speech_only_in(turns, old, new, gone),
        _speech_only_in(turns, new, old, come),
    )
    entry.verdict, entry.lost = "differs", entry.removed
    entry.texts = _shown(before, with_place=bool(entry.moves)), _shown(after, with_place=bool(entry.moves))
    troubles = zip(("before", "after"), entry.troubles, strict=True)
    entry.explanation = [f"no drawer {when}: {trouble}" for when, trouble in troubles if trouble]
    entry.explanation += (f"lost: “{quote}”" for quote in entry.speech_lost[:3])
    entry.explanation += (f"gained: “{quote}”" for quote in entry.speech_gained[:3])


def _compared(path: str, file: FileToMine, before: MinedFile, after: MinedFile) -> ComparedFile:
    source = open_as_mined(Path(path))
    entry = ComparedFile(path, title=source.name, format=source.format, mode=file.target.mode, verdict="same")
    entry.before, entry.drawers = len(before.drawers), len(after.drawers)
    entry.troubles, entry.taken = (before.trouble, after.trouble), (before.is_taken, after.is_taken)
    entry.wings, entry.rooms = (before.wing, after.wing), (before.room, after.room)
    if list(before.drawers) != list(after.drawers) or entry.moves:
        _record_difference(entry, source, before, after)
    return entry


class VersionComparison(NamedTuple):
    """A comparison of two sides over some files and folders. Nothing runs until `entries` is read."""

    paths: Sequence[Path]
    before: Side
    after: Side
    mode: Mode | None
    selection: PathFilter

    def _listed(self) -> list[ListedFile]:
        """List the files that we see, and then those that a side finds in the folders that we pass over."""
        seen = list_files(self.paths, Request(mining=MineOptions(self.mode).completed()), self.selection)
        files = {listed.path: listed for listed in seen if not listed.skip}
        for root in filter(Path.is_dir, self.paths):
            targets = [MineTarget(root.resolve(), mode) for mode in MODES if self.mode in (None, mode)]
            for chosen in (one for target in targets for side in self._sides for one in side.choose(target)):
                within = relative_path(chosen, targets[0].path)
                if not self.selection.rejects(within, path := str(root / within)):
                    files.setdefault(path, ListedFile(path, str(root)))
        return list(files.values())

    @property
    def _sides(self) -> tuple[Side, Side]:
        return self.before, self.after

    def _to_mine(self, listed: ListedFile) -> FileToMine:
        """Choose the mine for a file. A chat can be mined alone, but a project's file only as part of its folder."""
        source = open_as_mined(Path(listed.path))
        mode = self.mode or ("convos" if source.is_chat else "projects")
        root = Path(listed.root).resolve()
        if listed.path != listed.root:
            return FileToMine(str(root / Path(listed.path).relative_to(listed.root)), MineTarget(root, mode))
        return FileToMine(str(root), MineTarget(root if mode == "convos" else project_root(root), mode), is_named=True)

    def _mine(self, files: Sequence[FileToMine]) -> tuple[dict[str, MinedFile], dict[str, MinedFile]]:
        """Have both sides mine the files at once."""
        threads = ThreadPoolExecutor(1)
        try:
            later = threads.submit(copy_context().run, self.after.mine, files)
            with listening(lambda fraction, doing: None):  # one bar cannot follow two mines
                before = self.before.mine(files)
            after = later.result()
        finally:
            threads.shutdown(wait=False)  # closing its side ends what it waits for
        # Two sides that fail on everything would seem to agree.
        for mode in {one.target.mode for one in files if before[one.path].has_crashed and after[one.path].has_crashed}:
            if self.before.failure_on_plain_text(mode) and (failure := self.after.failure_on_plain_text(mode)):
                raise InspectorError(
                    f"neither side can mine even plain text with --mode {mode} ({failure}): mend one of them"
                )
        return before, after

    def entries(self) -> Iterator[Entry]:
        """Mine the files on both sides, and yield an entry for each."""
        report_progress(0, "choosing the files", urgent=True)
        files: dict[str, FileToMine] = {}  # by the path as the user spelt it
        for listed in self._listed():
            try:
                files[listed.path] = self._to_mine(listed)
            except InspectorError as error:
                yield Entry.unreadable(listed.path, error)
        before, after = self._mine(list({file.path: file for file in files.values()}.values()))
        for done, (path, file) in enumerate(files.items()):
            report_progress(done / len(files), f"{done:,} of {len(files):,}")
            try:
                yield _compared(path, file, before[file.path], after[file.path])
            except InspectorError as error:
                yield Entry.unreadable(path, error)
