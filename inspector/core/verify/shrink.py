"""Reducing a source, for each of an adapter's faults, to the least that still shows it."""

import json
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from inspector.core.accounts.jsondoc import INVALID, parse
from inspector.core.chats.formats import FORMAT_NAMED
from inspector.core.sources.opening import is_packed, open_bytes
from inspector.core.sources.source import Source, settle
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.files import read_bytes, walk
from inspector.core.system.progress import report_progress
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.verify.faults import Fault, Symptoms, faults_of, next_difference, symptoms_of
from inspector.core.verify.repair_search import OutOfTime
from inspector.core.verify.subject import Subject
from inspector.core.verify.verification import Verification, crashed

T = TypeVar("T")
Files = dict[str, bytes]

_LINE = r"[^\n]*\n|[^\n]+"
_LARGEST_FOLDER = 1 << 26
_MOST_DIFFERENCES = 6


class ShrunkSource(NamedTuple):
    """The smallest files that were found to show some of the adapter's faults."""

    files: Files  # by their paths in the folder; or one, by its name
    is_folder: bool
    minimal: bool  # nothing more can go; false if time ran out first, or a database or an archive is left
    faults: tuple[str, ...]  # in words


class Shrinking(NamedTuple):
    """A shrunk source for each fault. Unless it `is_complete`, the original has differences that none of them shows."""

    sources: list[ShrunkSource]
    is_complete: bool


def _reduce(units: list[T], fails: Callable[[list[T]], bool]) -> list[T]:
    """Remove ever smaller runs of units for as long as `fails` holds for the rest, and return what is left."""
    size = max(len(units) // 2, 1)
    while True:
        before, at = len(units), 0
        while at < len(units):
            rest = units[:at] + units[at + size :]
            units, at = (rest, at) if fails(rest) else (units, at + size)
        if size == 1 and len(units) == before:
            return units
        size = max(size // 2, 1)


def _reduce_text(text: str, fails: Callable[[str], bool]) -> str:
    """Reduce a text by lines, then by words, and then by characters."""
    for unit in (_LINE, r"\S+|\s", r"(?s)."):
        text = "".join(_reduce(re.findall(unit, text), lambda rest: fails("".join(rest))))
    return text


def _reduce_json(value: Any, fails: Callable[[Any], bool]) -> Any:
    """Reduce a JSON value by removing members, and then reducing each that is left, so that it stays JSON."""
    if isinstance(value, str):
        is_prose = " " in value or "\n" in value  # a lone word may be a type or an id
        return _reduce_text(value, fails) if is_prose else value
    if not isinstance(value, list | dict):
        return value
    members = list(value.items() if isinstance(value, dict) else enumerate(value))

    def rebuilt(kept: list[tuple[Any, Any]]) -> Any:
        return dict(kept) if isinstance(value, dict) else [member for _, member in kept]

    def fails_with(at: int, member: Any) -> bool:
        return fails(rebuilt([*members[:at], (members[at][0], member), *members[at + 1 :]]))

    members = _reduce(members, lambda rest: fails(rebuilt(rest)))
    for at, (key, member) in enumerate(members):
        members[at] = key, _reduce_json(member, partial(fails_with, at))
    return rebuilt(members)


def _reduce_chat(text: str, fails: Callable[[str], bool]) -> None:
    """Reduce a chat by records, and then within each. A line keeps what stands around its JSON, such as a role."""
    is_one_value = parse(text) is not INVALID
    lines = [text] if is_one_value else _reduce(re.findall(_LINE, text), lambda rest: fails("".join(rest)))

    def fails_with(at: int, head: str, tail: str, value: Any) -> bool:
        line = head + json.dumps(value, ensure_ascii=False) + tail
        if is_failing := fails("".join([*lines[:at], line, *lines[at + 1 :]])):
            lines[at] = line
        return is_failing

    for at, line in enumerate(lines):
        if (found := re.fullmatch(r"(?s)([^\[{]*)(.*?)(\s*)", line)) and (value := parse(found[2])) is not INVALID:
            _reduce_json(value, partial(fails_with, at, found[1], found[3]))


def _files_of(path: Path) -> Files:
    if path.is_dir():
        files = [file for file, skip in walk(path) if not skip]
        if sum(file.stat().st_size for file in files) > _LARGEST_FOLDER:
            raise InspectorError(f"--shrink copies {path} for each try, and it is over 64 MiB: name a folder inside it")
        return {file.relative_to(path).as_posix(): read_bytes(file) for file in files}
    if is_packed(data := read_bytes(path)):
        raise InspectorError(
            f"--shrink cannot cut down a database or an archive such as {path}: leave it out, and use --item"
        )
    return {path.name: data}


class _Reruns:
    """Runs the adapter on smaller copies of a source. It keeps the last that failed, so it can stop at any moment."""

    def __init__(self, subject: Subject, catalogue: Catalogue, found: Verification, budget: float, place: Path) -> None:
        assert subject.path
        self.original, self.is_folder = _files_of(subject.path), subject.path.is_dir()
        self.files = self.original
        self._subject = subject._replace(path=place / (subject.path.absolute().name or "source"), item=None)
        self._catalogue, self._found, self._place = catalogue, found, place
        self._budget, self._end = budget, time.monotonic() + budget
        self._deadline = self._end
        self._seen: dict[bytes, Symptoms] = {}
        self._fault: Fault | None = None

    def _write(self, files: Files) -> None:
        assert self._subject.path
        shutil.rmtree(self._place, ignore_errors=True)
        root = self._subject.path if self.is_folder else self._place
        root.mkdir(parents=True)
        for name, data in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)

    def _run(self) -> Symptoms:
        try:
            claim = self._subject.claim(self._catalogue)
        except StageError as error:
            return Symptoms.of_verdict(crashed(error))
        except InspectorError:
            return Symptoms()
        return symptoms_of(claim, self._subject.rules, self._subject.budget, self._found)

    def symptoms(self, files: Files) -> Symptoms:
        """Tell how the adapter fails on these files. The searches for several faults try many of the same."""
        key = sha256(repr(files).encode()).digest()
        if key not in self._seen:
            self._write(files)
            self._seen[key] = self._run()
        return self._seen[key]

    def fails(self, files: Files) -> bool:
        """Try the adapter on these files, and keep them if they show the fault that is sought."""
        assert self._fault
        now = time.monotonic()
        if now > self._deadline:
            raise OutOfTime
        size = sum(map(len, files.values()))
        report_progress(1 - (self._end - now) / self._budget, f"shrinking, trying {size:,} bytes")
        if is_failing := self._fault.shows_in(self.symptoms(files)):
            self.files = files
        return is_failing

    def shrink_to(self, fault: Fault, share: float) -> ShrunkSource:
        """Reduce the original to the least that shows a fault, in this share of the time that is left."""
        now = time.monotonic()
        self.files, self._fault, self._deadline = self.original, fault, now + share * (self._end - now)
        try:
            if self.is_folder:
                _reduce(list(self.files.items()), lambda rest: self.fails(dict(rest)))
            for name in [name for name, data in self.files.items() if not is_packed(data)]:
                self.shrink_file(name)
            minimal = not any(map(is_packed, self.files.values()))
        except OutOfTime:
            minimal = False
        return ShrunkSource(self.files, self.is_folder, minimal, (fault.in_words(self.symptoms(self.files)),))

    def shrink_file(self, name: str) -> None:
        """Reduce one of the files, without changing the format that it is recognised as."""

        def format_of(data: bytes) -> str | None:
            with suppress(InspectorError):
                return settle(open_bytes(Source(name, data))).format
            return None

        def fails(text: str) -> bool:
            with suppress(UnicodeEncodeError):
                data = text.encode("utf-8", "surrogateescape")
                return format_of(data) == kind and self.fails(self.files | {name: data})
            return False

        kind, text = format_of(self.files[name]), self.files[name].decode("utf-8", "surrogateescape")
        if kind == "text" or (kind in FORMAT_NAMED and not FORMAT_NAMED[kind].is_json):
            _reduce_text(text, fails)
        elif kind:
            _reduce_chat(text, fails)


def _merged(sources: list[ShrunkSource]) -> list[ShrunkSource]:
    """Keep one of the sources that came out the same, with the faults of them all."""
    merged: dict[tuple[tuple[str, bytes], ...], ShrunkSource] = {}
    for source in sources:
        earlier = merged.get(key := tuple(source.files.items()), source)
        merged[key] = earlier._replace(faults=tuple(dict.fromkeys(earlier.faults + source.faults)))
    return list(merged.values())


def shrink(subject: Subject, catalogue: Catalogue, found: Verification, budget: float) -> Shrinking:
    """Reduce the subject's source for each fault, in `budget` seconds. `found` is the verdict on the original."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        trials = _Reruns(subject, catalogue, found, budget, Path(scratch, "trial"))
        original = trials.symptoms(trials.original)
        faults = faults_of(original)
        if not Symptoms.of_verdict(found).broken_rules <= original.broken_rules or not (faults or original.differences):
            raise InspectorError(
                "a copy of the source does not fail in the same way, so it cannot be shrunk: leave out --shrink"
            )
        later = len(faults) + bool(original.differences)
        sources = [trials.shrink_to(fault, 1 / (later - done)) for done, fault in enumerate(faults)]
        while fault := next_difference(original, [trials.symptoms(source.files) for source in sources]):
            if len(sources) == len(faults) + _MOST_DIFFERENCES:
                break
            sources.append(trials.shrink_to(fault, 1 / 2))
        return Shrinking(_merged(sources), is_complete=fault is None)
