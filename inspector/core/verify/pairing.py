"""Finding the source bytes that each group of drawers was made of."""

import os
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from inspector.core.disk.files import as_saved
from inspector.core.errors import InspectorError
from inspector.core.sources.opening import choose, open_as_mined, open_path
from inspector.core.sources.source import Container, Source
from inspector.core.verify.claim import HOOK, Case, ClaimedDrawer

_NAMED = 3


class Paired(NamedTuple):
    cases: list[Case]
    notes: tuple[str, ...] = ()  # what was left unchecked


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def _labels_of_file(path: Path, labels: list[str]) -> list[str]:
    """The labels that name this file: a lone one, or else those that share the most of its path."""
    if len(labels) == 1:
        return labels
    ours = Path(os.path.realpath(path)).parts[::-1]

    def shared(label: str) -> int:
        parts = Path(os.path.realpath(label) if os.path.exists(label) else label).parts[::-1]
        return len(list(takewhile(bool, map(str.__eq__, ours, parts))))

    best = max(map(shared, labels))
    closest = [label for label in labels if best and shared(label) == best]
    return closest if len(closest) == 1 else []


def _as_read(source: Source, chunks: list[str]) -> Source:
    """An OpenCode export stands for its role lines, unless the adapter plainly passed the file itself through."""
    if source.format != "opencode" or source.item or not source.path or not source.path.is_file():
        return source
    file = open_as_mined(source.path)
    opening = "".join(chunks[0].lstrip("\ufeff").split())[:20]
    return file if opening and "".join(as_saved(file.data[:4096]).split()).startswith(opening) else source


def _item_for(label: str, path: Path, opened: Container) -> Source | None:
    if "#session=" in label:
        return choose(opened, label.rpartition("#session=")[2])
    if path.is_dir():
        file = next((candidate for candidate in (path / label, Path(label)) if os.path.isfile(candidate)), None)
        return choose(open_path(file), None) if file else None
    return choose(opened, label) if any(item.id == label for item in opened.items) else None


def _find_sources(path: Path, opened: Source | Container, item: str | None, labels: list[str]) -> dict[str, Source]:
    if isinstance(opened, Source) or opened.whole:
        return dict.fromkeys(_labels_of_file(path, labels), choose(opened, item))
    found = {label: source for label in labels if (source := _item_for(label, path, opened))}
    if not found and len(labels) == 1:
        return {labels[0]: choose(opened, item)}
    if item is not None:
        wanted = choose(opened, item)
        return {label: s for label, s in found.items() if (s.path, s.item) == (wanted.path, wanted.item)}
    return found if len(found) == len(labels) else {}


def pair_with_sources(
    drawers: Iterable[ClaimedDrawer],
    path: Path,
    opener: Callable[[], Source | Container],
    item: str | None = None,
    supplied: Mapping[str, bytes] | None = None,
) -> Paired:
    """`supplied` holds the bytes that an adapter gave through its hook; it is None for a file of drawers."""
    groups: dict[str, list[str]] = {}
    for drawer in sorted(drawers, key=lambda drawer: drawer.chunk_index):
        groups.setdefault(drawer.source_file, []).append(drawer.content)
    if not groups:
        return Paired([Case(path.name, choose(opener(), item), ())])
    given = {label: data for label, data in (supplied or {}).items() if item in (None, label)}
    sources = {label: Source(label, data, item=label) for label, data in given.items()}
    notes = []
    if labels := [label for label in groups if label not in (supplied or {})]:
        opened = opener()
        found = _find_sources(path, opened, item, labels)
        # A file of drawers may hold other files' too. An adapter's would pass unchecked.
        if item is None and (not found or (supplied is not None and len(found) < len(labels))):
            raise InspectorError(
                f"cannot find the source bytes of every drawer ({_some(labels)}) in {path}: "
                f"set source_file to each file's path, or give the adapter a method {HOOK}(source_file)"
            )
        sources |= {label: _as_read(source, groups[label]) for label, source in found.items()}
        if item is None and len(found) < len(labels):
            notes.append(f"not checked, as drawers of other sources: {_some([x for x in labels if x not in found])}")
        if item is None and isinstance(opened, Container) and not opened.whole:
            covered = {source.item or os.path.relpath(source.path or path, path) for source in found.values()}
            if bare := [one.id for one in opened.items if one.id not in covered]:
                notes.append(f"not checked, having no drawers: {_some(bare)}")
    if not sources:
        raise InspectorError(f"there are no drawers for item {item!r}: leave out --item to check them all")
    cases = [Case(label or source.name, source, tuple(groups[label])) for label, source in sources.items()]
    return Paired(cases, tuple(notes))
