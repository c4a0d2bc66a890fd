"""Finding out whether the text of a removed drawer still exists: in its source file, or in the drawers that remain.

Whitespace is ignored throughout, since the miners trim it and join lines.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from inspector.core.mining.chunking import storage
from inspector.core.mining.settings import MineOptions
from inspector.core.palace.changes import SourceChange, WrittenDrawer
from inspector.core.palace.store import Palace
from inspector.core.runs.request import Request
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError
from inspector.core.trace.trace import Trace

_GRAM = 16
_TELLING = 2 * _GRAM  # a shorter text may be in some other source by chance
_SEARCHES_WITHOUT_INDEX = 20
_MTIME_TOLERANCE = 0.001


def _bare(text: str) -> str:
    return "".join(text.split())


def _rejoined(drawers: Iterable[str]) -> str:
    """Join drawers into the bare text that they were cut from, with each overlap once."""
    pieces, last = [], ""
    for text in map(_bare, drawers):
        at = last.find(text[:_GRAM]) if len(text) >= _GRAM else -1
        while at >= 0 and not text.startswith(last[at:]):
            at = last.find(text[:_GRAM], at + 1)
        pieces.append(text[len(last) - at :] if at >= 0 else text)
        last = text
    return "".join(pieces)


class _Haystack:
    """A long text that can tell quickly, however often it is asked, that it lacks a passage."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._searches = 0
        self._last_found = 0

    @cached_property
    def _grams(self) -> set[str]:
        return {self._text[at : at + _GRAM] for at in range(0, len(self._text), _GRAM)}

    def _may_hold(self, passage: str) -> bool:
        starts = (range(first, len(passage) - _GRAM + 1, _GRAM) for first in range(_GRAM))
        return any(all(passage[at : at + _GRAM] in self._grams for at in places) for places in starts)

    def __contains__(self, passage: str) -> bool:
        self._searches += 1
        if self._searches > _SEARCHES_WITHOUT_INDEX and len(passage) >= _TELLING and not self._may_hold(passage):
            return False
        at = self._text.find(passage, self._last_found)  # passages tend to be asked for in order
        if at < 0:
            at = self._text.find(passage, 0, self._last_found + len(passage))
        self._last_found = max(at, 0)
        return at >= 0


class _SourceToday:
    """The file that some drawers name, as it is now. It is empty if it is gone or cannot be read."""

    def __init__(self, name: str) -> None:
        self._source, self._mtime = Source("", b""), None
        if os.path.isabs(name) and os.path.isfile(name):
            with suppress(InspectorError, OSError):
                self._source, self._mtime = open_as_mined(Path(name)), os.path.getmtime(name)

    @cached_property
    def as_file(self) -> _Haystack:
        return _Haystack(_bare(storage("chroma")(self._source.data.decode("utf-8", "replace"))))

    @cached_property
    def as_chat(self) -> _Haystack:
        with suppress(InspectorError):
            pipeline = Request(mining=MineOptions("convos")).pipeline_for(self._source)
            return _Haystack(_bare(storage("chroma")(Trace(self._source, pipeline).output or "")))
        return _Haystack("")

    @cached_property
    def _records(self) -> dict[str, str]:
        """A chat's records by id, in lower case, each with and without escapes, since the sweeper stores both."""
        records = {}
        for line in self._source.data.splitlines():
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                record = json.loads(line.decode("utf-8", "replace"))
                records[record["uuid"]] = (json.dumps(record) + json.dumps(record, ensure_ascii=False)).lower()
        return records

    def still_gives(self, drawer: WrittenDrawer) -> bool:
        """Tell from its metadata that a drawer was made of what the file still holds, by a reader that we may lack."""
        get = drawer.metadata.get
        if drawer.is_modified:
            return False
        if get("ingest_mode") == "sweep":
            record = self._records.get(str(get("message_uuid")), "")
            return bool(record) and all(word in record for word in re.findall(r"\w+", drawer.content.lower()))
        mtime = get("source_mtime")
        if not get("ingest_mode") or self._mtime is None or not isinstance(mtime, int | float):
            return False
        return abs(self._mtime - mtime) <= _MTIME_TOLERANCE


class OtherCopies:
    """The places where removed text may live on, once a command has left a palace as `after`."""

    def __init__(self, after: Palace | None) -> None:
        self._after = after

    @cached_property
    def _in_palace(self) -> _Haystack:
        """All the text that remains. A source's drawers are written in order, so their keys put them side by side."""
        texts = self._after.all_texts() if self._after else {}
        return _Haystack(_rejoined(texts[key] for key in sorted(texts, key=lambda key: (key < 0, abs(key)))))

    def _lost_lines(self, drawer: WrittenDrawer, file: _SourceToday, refiled: _Haystack) -> Iterator[str]:
        def is_near(text: str) -> bool:
            is_chat = drawer.metadata.get("ingest_mode") == "convos"
            return text in refiled or (is_chat and text in file.as_chat) or text in file.as_file

        whole, lines = _bare(drawer.content), drawer.content.splitlines()
        if file.still_gives(drawer) or is_near(whole):
            return
        for line, end in zip(lines, accumulate(len(_bare(line)) for line in lines), strict=True):
            if not is_near(bare := _bare(line)):
                size = min(max(len(bare), _TELLING), len(whole))
                starts = {max(end - size, 0), min(end - len(bare), len(whole) - size)}  # with what is before, or after
                if not any(whole[start : start + size] in self._in_palace for start in starts):
                    yield line

    def lost_lines(self, change: SourceChange) -> dict[str, list[str]]:
        """Map the id of each removed drawer that is the only copy of some text to the lines that would be nowhere."""
        if not change.removed:
            return {}
        file, refiled = _SourceToday(change.source_file), _Haystack(_rejoined(one.content for one in change.after))
        lost = {drawer.id: list(self._lost_lines(drawer, file, refiled)) for drawer in change.removed}
        return {name: lines for name, lines in lost.items() if lines}
