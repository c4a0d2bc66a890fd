"""The rules of RFC 002 that are not about text: capabilities, modes, metadata, ids and names."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from inspector.core.findings.quoting import excerpt
from inspector.core.phrases import some_of
from inspector.core.secrets import starred
from inspector.core.verify.claim import ClaimedDrawer, Problem
from inspector.core.write_sanitizer import MAX_NAME_LENGTH, sanitize

_MODES = ("chunked_content", "whole_record", "metadata_only")
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "int": (int,),
    "float": (float, int),
    "bool": (bool,),
    "delimiter_joined_string": (str,),
    "json_string": (str,),
}
_UNIVERSAL_FIELDS = {
    *("source_file", "source_mtime", "source_dir_ino", "chunk_index", "filed_at", "added_by", "wing", "room", "hall"),
    *("adapter_name", "adapter_version", "privacy_class", "normalize_version", "entities", "ingest_mode"),
    "extract_mode",
}
_FIELD_OF_CAPABILITY = {
    "supports_entity_hints": "entity_hints_json",
    "supports_closet_hints": "closet_hints",
    "supports_kg_triples": "kg_triples_count",
}


class SchemaField(NamedTuple):
    """One field of an adapter's schema."""

    type: str
    required: bool


class Promises(NamedTuple):
    """What an adapter says of itself. `schema` is None if it gives none."""

    declared: Sequence[str]
    capabilities: Sequence[str]
    modes: Sequence[str]
    schema: Mapping[str, SchemaField] | None


def _shown(value: object) -> str:
    return excerpt(starred(repr(value)))


def _names(names: Sequence[str]) -> str:
    return some_of([f"`{name}`" for name in names])


def _of_promises(promises: Promises) -> Iterator[Problem]:
    if "byte_preserving" in promises.capabilities and promises.declared:
        claim = f"it claims the capability byte_preserving, yet declares {_names(promises.declared)}"
        yield Problem("false_capability", "error", f"{claim}: take out the capability, or the transforms")
    if unknown := sorted(set(promises.modes) - set(_MODES)):
        cure = f"choose from {', '.join(_MODES)}"
        yield Problem("unknown_mode", "error", f"supported_modes has {_names(unknown)}, which RFC 002 lacks: {cure}")


def _has_type(value: Any, kind: str) -> bool:
    if type(value) not in _TYPES[kind]:
        return False
    if kind == "json_string":
        try:
            json.loads(value)
        except (ValueError, RecursionError):
            return False
    return True


def _of_field(name: str, field: SchemaField, drawers: Sequence[ClaimedDrawer]) -> Iterator[Problem]:
    def share(some: Sequence[ClaimedDrawer]) -> str:
        return f"{len(some):,} of {len(drawers):,} drawers, such as {some[0].name}"

    if field.required and (lacking := [drawer for drawer in drawers if drawer.metadata.get(name) is None]):
        message = f"its schema requires `{name}`, which is not in {share(lacking)}: set it, or make it optional"
        yield Problem("missing_field", "error", message)
    if field.type not in _TYPES:
        message = f"its schema gives `{name}` the type {field.type}, which RFC 002 lacks: choose from"
        yield Problem("wrong_field_type", "error", f"{message} {', '.join(_TYPES)}")
        return
    having = [drawer for drawer in drawers if drawer.metadata.get(name) is not None]
    if wrong := [drawer for drawer in having if not _has_type(drawer.metadata[name], field.type)]:
        found = f"{share(wrong)}, where it is {_shown(wrong[0].metadata[name])}"
        message = f"its schema says that `{name}` is {field.type}, but it has another type in {found}"
        yield Problem("wrong_field_type", "error", f"{message}: convert the value, or change the schema")


def _of_metadata(promises: Promises, drawers: Sequence[ClaimedDrawer]) -> Iterator[Problem]:
    if promises.schema is None:
        return
    for name, field in promises.schema.items():
        yield from _of_field(name, field, drawers)
    known = {*promises.schema, *_UNIVERSAL_FIELDS, *map(_FIELD_OF_CAPABILITY.get, promises.capabilities)}
    if undeclared := sorted({str(name) for drawer in drawers for name in drawer.metadata if name not in known}):
        message = f"its drawers have metadata that its schema lacks ({_names(undeclared)}): add it to describe_schema"
        yield Problem("undeclared_field", "warning", message)


def _of_names(drawers: Sequence[ClaimedDrawer]) -> Iterator[Problem]:
    """Check each wing and room, whether it is in the metadata or only hinted, against the write sanitizer."""
    names = {
        "wing": [name for drawer in drawers for name in (drawer.metadata.get("wing"), drawer.hinted_wing)],
        "room": [name for drawer in drawers for name in (drawer.metadata.get("room"), drawer.hinted_room)],
    }
    for kind, given in names.items():
        results = ((name, sanitize(name, kind, MAX_NAME_LENGTH, collapse=False)) for name in given if name is not None)
        for name, result in results:
            if result["error"] or result["was_sanitized"]:
                fate = "refuse it" if result["error"] else f"change it to {_shown(result['cleaned'])}"
                cure = f"use 1 to {MAX_NAME_LENGTH} characters, with no control character"
                message = f"it names a {kind} {_shown(name)}, and the write sanitizer would {fate}: {cure}"
                yield Problem("unsafe_name", "warning", message)
                break
    if wingless := [drawer for drawer in drawers if not drawer.metadata.get("wing")]:
        which = "its drawers" if len(wingless) == len(drawers) else f"{len(wingless):,} of its drawers"
        hint = ", since this MemPalace does not store a RouteHint" if wingless[0].hinted_wing else ""
        message = f"{which} would have no wing{hint}, so a search with --wing finds none: put `wing` in the metadata"
        yield Problem("no_wing", "note", message)


def unstable_ids(first: Sequence[ClaimedDrawer], second: Sequence[ClaimedDrawer]) -> Iterator[Problem]:
    """Report it if two runs on one source give their drawers different ids."""
    known = {(drawer.source_file, drawer.chunk_index, drawer.content) for drawer in first}
    ids, id_of_text = {key[:2] for key in known}, {key[2]: key[:2] for key in known}

    def has_moved(drawer: ClaimedDrawer) -> bool:
        key = drawer.source_file, drawer.chunk_index, drawer.content
        return key[:2] not in ids or (key not in known and drawer.content in id_of_text)

    if moved := [drawer for drawer in second if has_moved(drawer)]:
        part = "chunk_index" if moved[0].source_file in {label for label, _ in ids} else "source_file"
        found = f"a second run gives {len(moved):,} of {len(second):,} drawers another {part}"
        cure = "work it out from the source alone"
        yield Problem("unstable_id", "error", f"{found}, so mining again would not replace each with itself: {cure}")


def broken_promises(promises: Promises, drawers: Sequence[ClaimedDrawer]) -> list[Problem]:
    """List the ways in which an adapter, with the drawers that it gave, breaks the rules."""
    return [*_of_promises(promises), *_of_metadata(promises, drawers), *_of_names(drawers)]
