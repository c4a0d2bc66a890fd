"""Setting each group of drawers beside the bytes that its label stands for, and telling what is left over."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from inspector.core.finding_kinds import Severity
from inspector.core.phrases import some_of
from inspector.core.sources.opening import choose, open_as_mined, open_bytes, open_path
from inspector.core.sources.source import Container, Source, is_binary, settle
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.files import as_saved, to_utf8, walk
from inspector.core.system.host import relative_path
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.verify.claim import HOOK, Case, ClaimedDrawer, Problem
from inspector.core.verify.whole_file import (
    StoredWords,
    WholeFile,
    against_whole_file,
    words_in_no_record,
    words_not_stored,
)

_SCHEME = re.compile(r"\A[A-Za-z][\w+.-]*://(?:/(?=[A-Za-z]:))?")  # a slash before a drive is no part of the path


def _spellings(label: str) -> list[tuple[str, str]]:
    """List each path that a label may stand for, with what follows its `#`. A file's own name may have a `#` too."""
    bare = _SCHEME.sub("", label)
    paths = dict.fromkeys([label] if bare == label else [bare, unquote(bare), f"/{bare}"])
    splits = [(path[:at], path[at + 1 :]) for path in paths for at, mark in enumerate(path) if mark == "#"]
    return [*((path, "") for path in paths), *reversed(splits)]


def _item_of(opened: Container, label: str, part: str) -> Source | None:
    """Open the item that a label, or its part after the `#`, names. Return None if it names none."""
    known = {item.id for item in opened.items}
    wanted = next((key for key in (label, part, part.partition("=")[2]) if key in known), None)
    return None if wanted is None else choose(opened, wanted)


class Origins:
    """Finds the source that a drawer's label, its `source_file`, stands for.

    `opener` opens what the user named. `supply`, if given, is asked for a label's bytes first.
    """

    def __init__(
        self,
        path: Path | None,
        opener: Callable[[], Source | Container | None],
        supply: Callable[[str], bytes | None] | None = None,
    ) -> None:
        self.path = path
        self._opener = opener
        self._supply = supply

    @classmethod
    def of_adapter(cls, path: Path | None, catalogue: Catalogue, supplied: Mapping[str, bytes]) -> "Origins":
        """Make the origins for a live adapter, which may supply bytes itself and may read files that we cannot open."""
        loaded = next((transform.call_freely for transform in catalogue.loaded if transform.name == HOOK), None)

        def supply(label: str) -> bytes | None:
            try:
                data = loaded(label) if loaded else None
            except StageError as error:  # no fault of the adapter's
                raise InspectorError(f"{error}, when given {label}: mend that function", error.detail) from None
            if data is not None and not isinstance(data, bytes):
                raise InspectorError(f"{HOOK} gave text for {label}: return bytes, or None to use the file's")
            return supplied.get(label) if data is None else data

        return cls(path, lambda: _open_if_known(path) if path else None, supply)

    @property
    def is_of_adapter(self) -> bool:
        return self._supply is not None

    @cached_property
    def opened(self) -> Source | Container | None:
        return self._opener()

    def supplied(self, label: str) -> Source | None:
        """Return the source that the adapter or the user's function supplies for a label, or None."""
        data = self._supply(label) if self._supply else None
        if data is None:
            return None
        source = Source(label, data, item=label)
        with suppress(InspectorError):
            if (known := settle(open_bytes(source))).data is data:  # its format, so that speech is followed
                return known
        return source

    def file_of(self, label: str) -> tuple[Path, str] | None:
        """Find the file that a label names, trying the given folder first, with the label's part after its `#`."""
        assert self.path
        found = ((file, part) for name, part in _spellings(label) for file in (self.path / name, Path(name)))
        return next(((file, part) for file, part in found if os.path.isfile(file)), None)

    def _in_folder(self, labels: list[str]) -> dict[str, Source]:
        by_file: dict[Path, dict[str, str]] = {}
        for label in labels:
            if named := self.file_of(label):
                by_file.setdefault(named[0], {})[label] = named[1]
        found: dict[str, Source] = {}
        for file, parts in by_file.items():
            found |= _in_file(_open_if_known(file), parts)
        return found

    def _of_this_file(self, labels: list[str]) -> list[str]:
        """Pick the labels that stand for the given file: a lone one, or those that share the most of its path."""
        if len(labels) == 1 or not self.path:
            return labels
        ours = Path(os.path.realpath(self.path)).parts[::-1]

        def shared(name: str) -> int:
            parts = Path(os.path.realpath(name) if os.path.exists(name) else name).parts[::-1]
            return len(list(takewhile(bool, map(str.__eq__, ours, parts))))

        scores = {label: max(shared(name) for name, _ in _spellings(label)) for label in labels}
        best = max(scores.values())
        return [label for label in labels if best and scores[label] == best]

    def find(self, labels: list[str]) -> dict[str, Source]:
        """Map each label to its source, leaving out those whose source cannot be found."""
        if self.path and self.path.is_dir():
            return self._in_folder(labels)
        is_one = not isinstance(self.opened, Container) or self.opened.whole is not None
        own = (self._of_this_file(labels) if is_one else None) or labels
        return _in_file(self.opened, {label: label.rpartition("#")[2] for label in own})


def _open_if_known(path: Path) -> Source | Container | None:
    """Open a path, or return None if we cannot read it, as with a database of some other program."""
    try:
        return open_path(path)
    except InspectorError:
        return None


def _in_file(opened: Source | Container | None, parts: dict[str, str]) -> dict[str, Source]:
    """Map the labels of one file to sources.

    Of several, each is a part of the file, and known only if it is an item.
    """
    whole = opened.whole if isinstance(opened, Container) else opened
    if isinstance(opened, Container):
        items = {label: item for label, part in parts.items() if (item := _item_of(opened, label, part))}
        if items and (len(parts) > 1 or not whole or any(label != part for label, part in parts.items())):
            return items
        whole = whole or (opened.default() if len(opened.items) == 1 else None)
    return dict.fromkeys(parts, whole) if whole and len(parts) == 1 else {}


NO_DRAWERS = "no drawers at all, so a mine would store nothing"


class PairedCases(NamedTuple):
    """The cases to verify, with the notes and problems that came of pairing drawers with sources."""

    cases: list[Case]
    notes: tuple[str, ...] = ()  # what was left unchecked
    problems: tuple[Problem, ...] = ()
    whole_files: tuple[Case, ...] = ()


def _as_read(source: Source, chunks: list[str]) -> Source:
    """Return the source as the adapter read it: an OpenCode export's role lines, or the file if passed through."""
    if not source.needs_adapter or source.item or not source.path or not source.path.is_file():
        return source
    file = open_as_mined(source.path)
    opening = "".join(chunks[0].lstrip("\ufeff").split())[:20]
    return file if opening and "".join(as_saved(file.data[:4096]).split()).startswith(opening) else source


def _is_decoded_otherwise(source: Source, chunks: list[str]) -> bool:
    """Tell whether a source is binary and its drawers start otherwise, so that no transform can give them."""
    opening, own = (re.findall("[A-Za-z]", text)[:8] for text in (chunks[0][:4096], as_saved(source.data[:4096])))
    return is_binary(source) and opening != own[: len(opening)]


def _names_a_part(label: str, source: Source) -> bool:
    """Tell whether a label goes on after a `#`, though its source is a whole file."""
    if source.item or not source.path or "#" not in label:
        return False
    return not any(Path(name).name == source.path.name for name, part in _spellings(label) if not part)


def _without_drawers(
    origins: Origins, labels: Collection[str], found: Collection[Source], announced: Collection[str]
) -> list[str]:
    """List the files of a folder, or the items of a container, that the labels show to have no drawer.

    Those that were announced are left out, since they have a warning of their own.
    """
    opened, path = origins.opened, origins.path
    if not isinstance(opened, Container) or opened.whole:
        return []
    if path and path.is_dir():
        files = filter(None, map(origins.file_of, {*labels, *announced}))
        covered = {relative_path(os.path.realpath(file), os.path.realpath(path)) for file, _ in files}
        return [item.id for item in opened.items if covered and item.id not in covered]
    items = {source.item for source in found}
    items.update(name for label in announced for name in (label, label.rpartition("#")[2], label.rpartition("=")[2]))
    return [item.id for item in opened.items if len(found) == len(labels) and item.id not in items]


def _of_no_drawers(origins: Origins, item: str | None) -> PairedCases:
    """Return the cases and the problem for an output with no drawers at all."""
    opened = origins.opened
    if isinstance(opened, Container) and not opened.whole and item is None and len(opened.items) != 1:
        severity: Severity = "error" if opened.items else "warning"
        return PairedCases([], (), (Problem("no_drawers", severity, NO_DRAWERS),))
    if opened is None:
        return PairedCases([], (), (Problem("no_drawers", "error", NO_DRAWERS),))
    source = choose(opened, item)
    return PairedCases([Case(source.name, source, ())], (), (Problem("no_drawers", "warning", NO_DRAWERS),))


def _chosen(item: str, sources: dict[str, Source], labels: Iterable[str], origins: Origins) -> list[str]:
    """List the labels that `item` selects: by a whole label, by its end, or as an item of what was opened.

    If a lone label turns out to stand for that one item, `sources` is updated to say so.
    """
    if named := [label for label in labels if item in (label, label.rpartition("#")[2], label.rpartition("=")[2])]:
        return named
    if origins.opened is not None:
        wanted = choose(origins.opened, item)
        named = [label for label, one in sources.items() if (one.path, one.item) == (wanted.path, wanted.item)]
        if not named and len(sources) == 1 and not any(one.item for one in sources.values()):
            named = list(sources) if wanted.item and wanted.path == origins.path else []
            sources.update(dict.fromkeys(named, wanted))  # the drawers are of one conversation of a bundle
    if not named:
        raise InspectorError(f"there are no drawers for item {item!r}: leave out --item to check them all")
    return named


def _unchecked(label: str, chunks: list[str], origins: Origins) -> Case:
    """Make the case for drawers whose source bytes are not known."""
    shown = Source(f"{label} (its drawers)", to_utf8("".join(chunks)), item=label)
    return Case(
        label,
        shown,
        tuple(chunks),
        has_bytes=False,
        file=origins.opened if isinstance(origins.opened, Source) else None,
    )


def _whole_files(unknown: list[str], records: dict[str, list[ClaimedDrawer]], origins: Origins) -> list[WholeFile]:
    """Set the drawers of records whose bytes are not known against the files that they may come from."""
    path, labels_of = origins.path, defaultdict(list)
    if not path:
        return []
    for label in unknown:
        named = origins.file_of(label) if path.is_dir() else (path, "")
        for file in [named[0]] if named else [file for file, skip in walk(path) if not skip]:
            labels_of[file].append(label)
    stored = StoredWords([record for group in records.values() for record in group])
    found = (
        against_whole_file(file, [record for label in labels for record in records[label]], stored)
        for file, labels in labels_of.items()
    )
    return list(filter(None, found))


def _in_no_record(
    supplied: Mapping[str, Source], records: dict[str, list[ClaimedDrawer]], origins: Origins
) -> list[Problem]:
    """Find what a file has beyond the records whose bytes were supplied, such as a row that the adapter skips."""
    with_bytes = dict(records)
    for label, source in supplied.items():
        with_bytes[label] = [*records[label], ClaimedDrawer(f"\n{as_saved(source.data)}", label)]
    return [words_in_no_record(file) for file in _whole_files(list(supplied), with_bytes, origins) if file.words]


def _not_checked(unknown: list[str], files: list[WholeFile]) -> list[Problem]:
    """Say what could not be checked for want of the records' bytes, and what the whole files show all the same."""
    losing = sorted((file for file in files if file.words), key=lambda file: -file.words)
    outcome = "" if losing else "; every word of the file seems to reach a drawer" if files else ""
    cure = f"to check it, give a function {HOOK}(source_file) with --load"
    message = (
        f"the declaration is not checked for {some_of(unknown)}, whose source bytes are not known{outcome}: {cure}"
    )
    return [*map(words_not_stored, losing), Problem("no_source_bytes", "warning", message)]


def pair_with_sources(
    drawers: Iterable[ClaimedDrawer],
    origins: Origins,
    item: str | None = None,
    exempt: Sequence[str] = (),
    announced: Collection[str] = (),
    is_whole: Callable[[Case], bool] | None = None,
) -> PairedCases:
    """Group the drawers by label, and pair each group with its source.

    `exempt` lists the labels of drawers that hold no text of a source, and `announced` those of the items that an
    adapter announced. `is_whole` tells whether a file's only record, labelled as a part, is all of that file.
    """
    records: dict[str, list[ClaimedDrawer]] = {}
    for drawer in sorted(drawers, key=lambda drawer: drawer.chunk_index):
        records.setdefault(drawer.source_file, []).append(drawer)
    groups = {label: [record.content for record in group] for label, group in records.items()}
    if not groups and not exempt:
        return _of_no_drawers(origins, item)
    supplied = {label: source for label in groups if (source := origins.supplied(label))}
    others = [label for label in groups if label not in supplied]
    found = origins.find(others) if others else {}
    if not found and len(others) == 1 and item is not None and origins.opened and not origins.is_of_adapter:
        found = {others[0]: choose(origins.opened, item)}
    if origins.is_of_adapter:
        found = {label: source for label, source in found.items() if not _is_decoded_otherwise(source, groups[label])}
    if is_whole and item is None:
        parts = [Case(label, one, tuple(groups[label])) for label, one in found.items() if _names_a_part(label, one)]
        for case in filterfalse(is_whole, parts):
            del found[case.label]
    sources = supplied | {label: _as_read(source, groups[label]) for label, source in found.items()}
    labels = list(groups) if item is None else _chosen(item, sources, groups, origins)
    unknown = [label for label in labels if label not in sources]
    notes = [] if groups else ["every drawer is metadata_only or a media asset, and so exempt from the check"]
    problems, files = [], []
    if unknown and origins.is_of_adapter:
        files = _whole_files(unknown, records, origins)
        problems += _not_checked(unknown, files)
    elif unknown and (not sources or isinstance(origins.opened, Container)):
        raise InspectorError(
            f"cannot find the source bytes of every drawer ({some_of(unknown)}) in {origins.path}: "
            "set source_file to each file's path"
        )
    elif unknown:  # a file of drawers may hold other files' too
        notes.append(f"not checked, since these are drawers of other sources: {some_of(unknown)}")
        labels = list(sources)
    elif supplied and item is None:
        problems += _in_no_record(supplied, records, origins)
    if item is None and (bare := _without_drawers(origins, {*groups, *exempt}, found.values(), announced)):
        problems.append(Problem("no_drawer", "warning", f"gave no drawer: {some_of(bare)}"))
    cases = [
        Case(label or sources[label].name, sources[label], tuple(groups[label]))
        if label in sources
        else _unchecked(label, groups[label], origins)
        for label in labels
    ]
    cases = [case._replace(records=tuple(records[label])) for case, label in zip(cases, labels, strict=True)]
    return PairedCases(cases, tuple(notes), tuple(problems), tuple(file.case for file in files))
