"""An adapter's drawers as whole records: each with its wing, room and metadata, and its place in the source."""

import math
from collections.abc import Sequence
from typing import Any

from inspector.core.runs.drawers import Drawer
from inspector.core.runs.pipeline import Pipeline
from inspector.core.trace.trace import Trace
from inspector.core.verify.claim import Case, Claim, ClaimedDrawer


def _as_json_value(value: Any) -> Any:
    """Keep a value that a store accepts. Any other becomes its `repr`, so that it can still be shown."""
    is_flat = value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_flat else repr(value)


def as_drawer(record: ClaimedDrawer) -> Drawer:
    """Give a record as it would be stored. MemPalace ignores a route hint, so only the metadata gives wing and room."""
    metadata = {str(key): _as_json_value(value) for key, value in record.metadata.items()}
    wing, room = (None if metadata.get(key) is None else str(metadata[key]) for key in ("wing", "room"))
    return Drawer(record.source_file, record.chunk_index, record.content, wing=wing, room=room, metadata=metadata)


def records_of(claim: Claim, case: Case | None) -> list[ClaimedDrawer]:
    """List a case's records, and then the exempt ones, apart from those that are of another case's file."""
    if case is None:
        return [] if claim.cases else list(claim.exempt)
    others = {other.label.partition("#")[0] for other in claim.cases} - {case.label.partition("#")[0]}
    return [*case.records, *(one for one in claim.exempt if one.source_file.partition("#")[0] not in others)]


def placed_drawers(records: Sequence[ClaimedDrawer], case: Case | None, pipeline: Pipeline) -> list[Drawer]:
    """Turn a case's records into drawers, each with its place if its text is found in the pipeline's output."""
    drawers = list(map(as_drawer, records))
    if case is None or not (case.has_bytes or case.unstored is not None):
        return drawers
    places = Trace(case.source, pipeline if case.has_bytes else Pipeline()).locate(one.content for one in records)
    return [
        drawer._replace(raw_start=place.start, raw_end=place.end, line=case.source.line_at(place.start))
        if place
        else drawer
        for drawer, place in zip(drawers, places, strict=True)
    ]


def all_drawers(claim: Claim, pipeline: Pipeline) -> list[tuple[ClaimedDrawer, Drawer]]:
    """List each record of a claim once, with its drawer. A place in a database's text values is not a file's."""
    found: dict[int, tuple[ClaimedDrawer, Drawer]] = {}  # by identity, since a record may be set against several files
    for case in claim.shown:
        is_in_file = case.has_bytes or case.source.item is None
        drawers = placed_drawers(case.records, case if is_in_file else None, pipeline)
        for record, drawer in zip(case.records, drawers, strict=True):
            if id(record) not in found or drawer.line:
                found[id(record)] = record, drawer
    return [*found.values(), *((record, as_drawer(record)) for record in claim.exempt)]


def holding(records: Sequence[ClaimedDrawer], text: str, context: str, *, ignore_case: bool) -> list[ClaimedDrawer]:
    """List the records that have a text letter for letter. If some have its context too, list only those."""
    fold = str.casefold if ignore_case else str
    found = [record for record in records if fold(text) in fold(record.content)]
    return [record for record in found if context.strip() in record.content] or found
