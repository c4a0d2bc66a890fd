"""Finding the bytes that a drawer's label stands for."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from inspector.core.errors import InspectorError, StageError
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.sources.opening import choose, open_bytes, open_path
from inspector.core.sources.source import Container, Source, settle
from inspector.core.verify.claim import HOOK

_SCHEME = re.compile(r"\A[A-Za-z][\w+.-]*://")


def _spellings(label: str) -> list[tuple[str, str]]:
    """Each path that a label may stand for, with what follows its `#`. A file's own name may have one too."""
    bare = _SCHEME.sub("", label)
    paths = dict.fromkeys([label] if bare == label else [bare, unquote(bare), f"/{bare}"])
    splits = [(path[:at], path[at + 1 :]) for path in paths for at, mark in enumerate(path) if mark == "#"]
    return [*((path, "") for path in paths), *reversed(splits)]


def _item_of(opened: Container, label: str, part: str) -> Source | None:
    known = {item.id for item in opened.items}
    wanted = next((key for key in (label, part, part.partition("=")[2]) if key in known), None)
    return None if wanted is None else choose(opened, wanted)


class Origins:
    """`opener` opens what the user named. `supply` is asked for a label's bytes first."""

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
        """An adapter may well read what we cannot."""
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
        data = self._supply(label) if self._supply else None
        if data is None:
            return None
        source = Source(label, data, item=label)
        with suppress(InspectorError):
            if (known := settle(open_bytes(source))).data is data:  # its format, so that speech is followed
                return known
        return source

    def file_of(self, label: str) -> tuple[Path, str] | None:
        """In the folder that was named, with the part of the label after its `#`."""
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
        """A lone label, or else those that share the most of the file's path."""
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
        """For those labels that it can."""
        if self.path and self.path.is_dir():
            return self._in_folder(labels)
        is_one = not isinstance(self.opened, Container) or self.opened.whole is not None
        own = (self._of_this_file(labels) if is_one else None) or labels
        return _in_file(self.opened, {label: label.rpartition("#")[2] for label in own})


def _open_if_known(path: Path) -> Source | Container | None:
    """None for a database of some other program."""
    try:
        return open_path(path)
    except InspectorError:
        return None


def _in_file(opened: Source | Container | None, parts: dict[str, str]) -> dict[str, Source]:
    """Of several labels for one file, each stands for a part of it, which we know only if it is an item."""
    whole = opened.whole if isinstance(opened, Container) else opened
    if isinstance(opened, Container):
        items = {label: item for label, part in parts.items() if (item := _item_of(opened, label, part))}
        if items and (len(parts) > 1 or not whole or any(label != part for label, part in parts.items())):
            return items
        whole = whole or (opened.default() if len(opened.items) == 1 else None)
    return dict.fromkeys(parts, whole) if whole and len(parts) == 1 else {}
