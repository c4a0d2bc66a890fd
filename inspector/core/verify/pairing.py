"""Setting each group of drawers beside its source, and telling what is left over on either side."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from inspector.core.accounts.effect import Severity
from inspector.core.disk.files import as_saved, to_utf8
from inspector.core.errors import InspectorError
from inspector.core.sources.opening import choose, open_as_mined
from inspector.core.sources.source import Container, Source, is_binary
from inspector.core.verify.claim import HOOK, Case, ClaimedDrawer, Problem, some_of
from inspector.core.verify.origins import Origins

NO_DRAWERS = "no drawers at all, so a mine would store nothing"


class Paired(NamedTuple):
    cases: list[Case]
    notes: tuple[str, ...] = ()  # what was left unchecked
    problems: tuple[Problem, ...] = ()


def _as_read(source: Source, chunks: list[str]) -> Source:
    """An OpenCode export stands for its role lines, unless the adapter plainly passed the file itself through."""
    if source.format != "opencode" or source.item or not source.path or not source.path.is_file():
        return source
    file = open_as_mined(source.path)
    opening = "".join(chunks[0].lstrip("\ufeff").split())[:20]
    return file if opening and "".join(as_saved(file.data[:4096]).split()).startswith(opening) else source


def _is_decoded_otherwise(source: Source, chunks: list[str]) -> bool:
    """Of a binary file whose drawers do not start as it does, no transform of text can give them."""
    opening, own = (re.findall("[A-Za-z]", text)[:8] for text in (chunks[0][:4096], as_saved(source.data[:4096])))
    return is_binary(source) and opening != own[: len(opening)]


def _without_drawers(origins: Origins, labels: Collection[str], found: Collection[Source]) -> list[str]:
    """The files of a folder, or the items of a container, as far as the labels show that."""
    opened, path = origins.opened, origins.path
    if not isinstance(opened, Container) or opened.whole:
        return []
    if path and path.is_dir():
        files = filter(None, map(origins.file_of, labels))
        covered = {os.path.relpath(os.path.realpath(file), os.path.realpath(path)) for file, _ in files}
        return [item.id for item in opened.items if covered and item.id not in covered]
    items = {source.item for source in found}
    return [item.id for item in opened.items if len(found) == len(labels) and item.id not in items]


def _of_no_drawers(origins: Origins, item: str | None) -> Paired:
    opened = origins.opened
    if isinstance(opened, Container) and not opened.whole and item is None and len(opened.items) != 1:
        severity: Severity = "error" if opened.items else "warning"
        return Paired([], (), (Problem("no_drawers", severity, NO_DRAWERS),))
    if opened is None:
        return Paired([], (), (Problem("no_drawers", "error", NO_DRAWERS),))
    source = choose(opened, item)
    return Paired([Case(source.name, source, ())], (), (Problem("no_drawers", "warning", NO_DRAWERS),))


def _chosen(item: str, sources: dict[str, Source], labels: Iterable[str], origins: Origins) -> list[str]:
    """By its label, by the end of that, or as an item of what was opened."""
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
    shown = Source(f"{label} (its drawers)", to_utf8("".join(chunks)), item=label)
    return Case(
        label,
        shown,
        tuple(chunks),
        has_bytes=False,
        file=origins.opened if isinstance(origins.opened, Source) else None,
    )


def pair_with_sources(
    drawers: Iterable[ClaimedDrawer], origins: Origins, item: str | None = None, exempt: Sequence[str] = ()
) -> Paired:
    """`exempt` are the labels of drawers that hold no text of a source."""
    groups: dict[str, list[str]] = {}
    for drawer in sorted(drawers, key=lambda drawer: drawer.chunk_index):
        groups.setdefault(drawer.source_file, []).append(drawer.content)
    if not groups and not exempt:
        return _of_no_drawers(origins, item)
    supplied = {label: source for label in groups if (source := origins.supplied(label))}
    others = [label for label in groups if label not in supplied]
    found = origins.find(others) if others else {}
    if not found and len(others) == 1 and item is not None and origins.opened and not origins.is_of_adapter:
        found = {others[0]: choose(origins.opened, item)}
    if origins.is_of_adapter:
        found = {label: source for label, source in found.items() if not _is_decoded_otherwise(source, groups[label])}
    sources = supplied | {label: _as_read(source, groups[label]) for label, source in found.items()}
    labels = list(groups) if item is None else _chosen(item, sources, groups, origins)
    unknown = [label for label in labels if label not in sources]
    notes = [] if groups else ["every drawer is metadata_only or a media asset, and so exempt"]
    problems = []
    if unknown and origins.is_of_adapter:
        cure = f"to check it, give a function {HOOK}(source_file) with --load"
        message = f"the declaration is not checked for {some_of(unknown)}, whose source bytes are not known: {cure}"
        problems.append(Problem("no_source_bytes", "warning", message))
    elif unknown and (not sources or isinstance(origins.opened, Container)):
        raise InspectorError(
            f"cannot find the source bytes of every drawer ({some_of(unknown)}) in {origins.path}: "
            "set source_file to each file's path"
        )
    elif unknown:  # a file of drawers may hold other files' too
        notes.append(f"not checked, as drawers of other sources: {some_of(unknown)}")
        labels = list(sources)
    if item is None and (bare := _without_drawers(origins, {*groups, *exempt}, found.values())):
        problems.append(Problem("no_drawer", "warning", f"gave no drawer: {some_of(bare)}"))
    cases = [
        Case(label or sources[label].name, sources[label], tuple(groups[label]))
        if label in sources
        else _unchecked(label, groups[label], origins)
        for label in labels
    ]
    return Paired(cases, tuple(notes), tuple(problems))
