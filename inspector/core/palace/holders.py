"""The stored drawers that hold the matches of some text, and where in each of them the text lies."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.span import Range, visible_length
from inspector.core.findings.near import Recollection, nearest
from inspector.core.findings.why import Match
from inspector.core.palace.audit import Audit
from inspector.core.palace.filings import StoredDrawer
from inspector.core.palace.stored_source import StoredSource
from inspector.core.review.near_search import near_in_folder
from inspector.core.review.search import Query, SearchResults, search
from inspector.core.runs.request import Request

_NOT_YET_MINED = "a mine would store it now, so the file is new or was left out"


class Holder(NamedTuple):
    """A stored drawer that has the text, or a passage near to it, or the part of it on one side of a cut."""

    id: str
    path: str
    chunk_index: int
    wing: str | None
    room: str | None
    content: str
    spans: tuple[Range, ...]  # empty if the drawer was named by its id
    is_part: bool = False


def _closest_span(text: str, content: str) -> Range:
    """Find the stretch of a drawer that lines up with some text, by the longest run that they share."""
    shared = SequenceMatcher(None, text.lower(), content.lower(), autojunk=False).find_longest_match()
    start = shared.b - shared.a
    return Range(max(start, 0), min(start + len(text), len(content)))


def _holder(query: Query, stored: StoredSource, row: StoredDrawer, content: str) -> Holder:
    exact = re.finditer(re.escape(query.text), content, re.IGNORECASE if query.ignore_case else re.NOFLAG)
    spans = tuple(Range(*found.span()) for found in exact)
    if not spans and query.text.strip() not in (row.id, row.parent_id):
        spans = (_closest_span(query.text, content),)
    return Holder(row.id, str(stored.path), row.chunk_index, row.wing, row.room, content, spans)


def _whole_holders(sources: Sequence[StoredSource], query: Query, matches: Sequence[Match]) -> list[Holder]:
    wanted = {name for match in matches for name in match.drawer_ids}
    rows = [(stored, row) for stored in sources for row in stored.filing.drawers if wanted & {row.id, row.parent_id}]
    texts = sources[0].palace.texts(row.key for _, row in rows) if rows else []
    return [_holder(query, stored, row, text) for (stored, row), text in zip(rows, texts, strict=True)]


def _holders_of_parts(stored: StoredSource, query: Query, matches: Sequence[Match]) -> list[Holder]:
    """Find the drawers between which a cut splits a match, if together they have all of it."""
    placed = list(zip(stored.filing.drawers, stored.drawers(), strict=False))
    found: dict[str, Holder] = {}
    for match in matches:
        first, last = match.place.raw_offset, (match.last or match.place).raw_offset
        parts = [
            _holder(query, stored, row, drawer.content)._replace(is_part=True)
            for row, drawer in placed
            if drawer.raw_start is not None and drawer.raw_start <= last and first < (drawer.raw_end or 0)
        ]
        held = sum(visible_length(part.content[start:end]) for part in parts for start, end in part.spans)
        if len(parts) > 1 and held >= visible_length(query.text):
            found |= {part.id: part for part in parts}
    return list(found.values())


def holders_of(audit: Audit, query: Query, matches: Sequence[Match]) -> list[Holder]:
    """List the drawers that hold these matches. If none holds a whole one, list those that a cut splits one between."""
    sources = audit._replace(wing=None).sources()
    if whole := _whole_holders(sources, query, matches):
        return whole
    by_path: dict[str | None, list[Match]] = defaultdict(list)
    for match in matches:
        if match.fate != "removed":
            by_path[match.path].append(match)
    with_matches = (stored for stored in sources if str(stored.path) in by_path)
    return [part for stored in with_matches for part in _holders_of_parts(stored, query, by_path[str(stored.path)])]


def holders_of_changed(audit: Audit, query: Query, matches: Sequence[Match]) -> list[Holder]:
    """List the drawers of these matches' files that hold nearly the text, as after autocorrect or an edit."""
    paths, recollection = {match.path for match in matches if match.fate != "removed"}, Recollection(query.text)
    drawers = [
        (stored, row, text, recollection.in_text(text))
        for stored in audit._replace(wing=None).sources()
        if str(stored.path) in paths
        for row, text in zip(stored.filing.drawers, stored.texts(), strict=True)
    ]
    best = next(iter(nearest(passages for *_, passages in drawers)), None)
    return [_holder(Query(best), stored, row, text) for stored, row, text, own in drawers if best and best in own]


def _in_unmined_files(audit: Audit, find: Callable[[Path, Request], SearchResults]) -> list[Match]:
    sources = audit.sources()
    mined = {str(stored.path) for stored in sources}
    folders = {(stored.root, stored.mode): stored for stored in sources if stored.root and stored.root.is_dir()}
    found: dict[tuple[str | None, int], Match] = {}
    for (root, _), stored in folders.items():
        for match in find(root, stored.request).best:
            if match.path not in mined:
                why = _NOT_YET_MINED if match.drawers else match.not_stored
                unstored = replace(match, drawers=[], not_stored=why, embedded=None, unseen_cause=None)
                found.setdefault((match.path, match.place.raw_offset), unstored)
    return list(found.values())


def in_unmined_files(audit: Audit, query: Query) -> list[Match]:
    """Find the query in those files of the mined folders that have no drawers, such as ones that a mine passes over."""
    return _in_unmined_files(audit, partial(search, query=query))


def near_in_unmined_files(audit: Audit, text: str) -> list[Match]:
    """Find the passages nearest to a text in those same files."""
    mined = {str(stored.path) for stored in audit.sources()}
    return _in_unmined_files(audit, partial(near_in_folder, text=text, apart_from=mined))
