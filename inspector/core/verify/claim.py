"""What is to be verified: a declaration, and the drawers that were made of each source."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.catalogue import Catalogue
from inspector.core.decoding import wide_encoding
from inspector.core.errors import InspectorError
from inspector.core.files import as_saved, read_bytes
from inspector.core.jsondoc import INVALID, parse
from inspector.core.sources.opening import choose, open_path
from inspector.core.sources.source import Container, Source

HOOK = "inspector_source_bytes"


class Drawer(NamedTuple):
    content: str
    source_file: str = ""
    chunk_index: int = 0


class Case(NamedTuple):
    label: str
    source: Source
    chunks: tuple[str, ...]


class Claim(NamedTuple):
    declared: tuple[str, ...]
    ordered: bool
    cases: list[Case]
    catalogue: Catalogue
    files: tuple[Path, ...] = ()  # whose change calls for another run


def _drawer(record: dict[str, Any], number: int, path: Path) -> Drawer | None:
    fields = (record["metadata"] if isinstance(record.get("metadata"), dict) else {}) | record
    index = fields.get("chunk_index", number)
    if fields.get("ingest_mode") == "metadata_only":
        return None
    if not isinstance(fields.get("content"), str) or type(index) is not int:
        raise InspectorError(f'drawer {number + 1} in {path} needs a string "content" and an integer "chunk_index"')
    return Drawer(fields["content"], str(fields.get("source_file") or ""), index)


def _records(text: str) -> list[Any]:
    whole = parse(text)
    if whole is INVALID:
        return [parse(line) for line in text.split("\n") if line.strip()] if text.lstrip().startswith("{") else []
    listed = whole.get("drawers", [whole]) if isinstance(whole, dict) else whole
    return listed if isinstance(listed, list) else []


def _is_drawer(record: Any) -> bool:
    """A chat message has `content` too, and an adapter may well have passed a file of those through."""
    keys = record.keys() if isinstance(record, dict) else set()
    return "content" in keys and (bool(keys & {"chunk_index", "source_file"}) or keys <= {"content", "metadata", "id"})


def read_output(path: Path) -> list[Drawer]:
    """Drawers as JSON or JSON Lines. Anything else is plain text, and stands for one drawer exactly as it is."""
    data = read_bytes(path)
    text = as_saved(data)
    records = _records(text)
    if any(map(_is_drawer, records)):
        for number, record in enumerate(records):
            if not isinstance(record, dict):
                raise InspectorError(f"drawer {number + 1} in {path} is not a JSON object: write the file again")
        return [drawer for number, record in enumerate(records) if (drawer := _drawer(record, number, path))]
    if not records and text.lstrip()[:1] in ("[", "{") and '"chunk_index"' in text:
        try:
            json.loads(text)
        except ValueError as error:
            raise InspectorError(f"{path} looks like drawers but is not valid JSON ({error}): write it again") from None
    try:
        return [Drawer(text if wide_encoding(data) else data.decode())]
    except UnicodeDecodeError as error:
        raise InspectorError(
            f"{path} is not UTF-8 at byte {error.start}: write the adapter's output as UTF-8"
        ) from None


def _source_for(label: str, path: Path, opened: Source | Container) -> Source | None:
    if isinstance(opened, Source) or opened.whole:
        return choose(opened, None) if Path(label).name == path.name else None
    if "#session=" in label:
        return choose(opened, label.rpartition("#session=")[2])
    if path.is_dir():
        file = next((p for p in (path / label, Path(label)) if p.is_file()), None)
        return choose(open_path(file), None) if file else None
    return choose(opened, label) if any(item.id == label for item in opened.items) else None


def pair_with_sources(
    drawers: Iterable[Drawer],
    path: Path,
    opener: Callable[[], Source | Container],
    item: str | None = None,
    supplied: Mapping[str, bytes] | None = None,
) -> list[Case]:
    """Group drawers by `source_file`, and find the bytes that each group was made of."""
    groups: dict[str, list[str]] = {}
    for drawer in sorted(drawers, key=lambda drawer: drawer.chunk_index):
        groups.setdefault(drawer.source_file, []).append(drawer.content)
    sources: dict[str, Source | None] = {
        label: Source(label, data, path=path, item=label) for label, data in (supplied or {}).items()
    }
    if not groups or groups.keys() - sources.keys():
        opened = opener()
        if not groups:
            return [Case(path.name, choose(opened, item), ())]
        sources = {label: _source_for(label, path, opened) for label in groups if label not in sources} | sources
        if len(groups) == 1 and not any(sources.values()):
            sources = dict.fromkeys(groups, choose(opened, item))
        strangers = [label for label, source in sources.items() if not source]
        # A dump may hold other files' drawers. Anything else unplaced would pass unchecked.
        if strangers and (len(strangers) == len(groups) or supplied is not None):
            raise InspectorError(
                f"cannot find the source bytes of {strangers[0]!r} in {path}: "
                f"set source_file to the file's path, or give the adapter a method {HOOK}(source_file)"
            )
    cases = [Case(label or source.name, source, tuple(groups[label])) for label in groups if (source := sources[label])]
    chosen = [case for case in cases if item is None or item in (case.source.item, case.label) or len(cases) == 1]
    if not chosen:
        raise InspectorError(f"there are no drawers for item {item!r}: leave out --item to check them all")
    return chosen
