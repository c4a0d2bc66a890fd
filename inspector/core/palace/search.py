"""Finding text in a palace. The sources say what happened to the text, and the stored drawers say where it is."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import compress

from inspector.core.findings.why import Match
from inspector.core.palace.audit import Audit
from inspector.core.palace.filings import REGISTRY
from inspector.core.palace.stored_source import StoredSource
from inspector.core.review.search import Prefilter, Query, SearchResults, matches_in
from inspector.core.runs.drawers import Drawer
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Place
from inspector.core.system.errors import InspectorError
from inspector.core.system.progress import report_progress

_CONTEXT = 25


def _match_in_drawer(drawer: Drawer, stored: StoredSource, start: int = 0, end: int = 0) -> Match:
    """Make a match for text that is in a stored drawer and was not found in its source."""
    context = drawer.content[max(start - _CONTEXT, 0) : start].rpartition("\n")[2] + drawer.content[start:end]
    reason = f"stored by {stored.filing.writer.name}"
    if stored.filing.writer.mode and not stored.path.is_file():
        reason += ", from a file that is gone"
    elif stored.filing.writer.mode and stored.has_changed and drawer.raw_start is None:
        reason += ", but the file no longer has this drawer's text, so the next mine may drop it"
    return Match(
        fate="kept",
        stage=None,
        reason=reason,
        raw_offset=drawer.raw_start,
        line=drawer.line or 0,
        context=context + drawer.content[end : end + _CONTEXT].partition("\n")[0],
        stage_number=RAW,
        place=Place(drawer.raw_start or 0),
        path=str(stored.path),
        drawers=[drawer.chunk_index],
        drawer_ids=[drawer.id or ""],
    )


def _why_not_stored(match: Match, stored: StoredSource) -> str:
    """Say why text that is in a source is in none of its stored drawers."""
    if match.not_stored and (match.fate == "removed" or not stored.has_changed):
        return match.not_stored
    if stored.has_changed:
        return "the file has changed since it was mined"
    if stored.filing.by_older_chunker:
        return "the older chunker of MemPalace 3.10 or earlier dropped or split it"
    if stored.filing.writer == REGISTRY:
        return "MemPalace recorded the file as mined and stored nothing, though a new palace would get this text"
    return "a mine would store it, but no stored drawer has all of it; `inspector audit` says why"


def _covers(drawer: Drawer, match: Match) -> bool:
    """Tell whether a match starts within the bytes of the source that a drawer was cut from."""
    return drawer.raw_start is not None and drawer.raw_start <= match.place.raw_offset <= (drawer.raw_end or 0)


def _matches_in_source(stored: StoredSource, query: Query, holding: list[Drawer]) -> list[Match]:
    """Find the query in a mined file, and give each match those of the `holding` drawers that contain it."""
    predicted = stored.trace()
    matches, _ = matches_in(predicted.source, stored.request, query)
    is_as_predicted = predicted.drawer_contents == stored.texts()
    found = []
    for match in matches:
        if is_as_predicted:
            own = [drawer for drawer in holding if drawer.chunk_index in (match.drawers or ())]
        else:
            own = [drawer for drawer in holding if match.fate != "removed" and _covers(drawer, match)]
        found.append(
            replace(
                match,
                path=str(stored.path),
                drawers=[drawer.chunk_index for drawer in own],
                drawer_ids=[drawer.id or "" for drawer in own],
                not_stored=None if own else _why_not_stored(match, stored),
            )
        )
    return found


def _search_source(stored: StoredSource, query: Query, pattern: re.Pattern[str], hits: Collection[int]) -> list[Match]:
    """Find the query in one source and in its drawers. `hits` are the keys of the drawers whose text matches."""
    is_hit = [drawer.key in hits and stored.filing.writer != REGISTRY for drawer in stored.filing.drawers]
    holding = list(compress(stored.drawers(), is_hit)) if any(is_hit) else []
    is_mined = stored.filing.writer.mode or stored.filing.writer == REGISTRY
    matches = []
    prefilter = Prefilter(query.text, query.ignore_case)
    if is_mined and stored.path.is_file() and (holding or prefilter.passes_file(str(stored.path))):
        matches = _matches_in_source(stored, query, holding)
    claimed = {name for match in matches for name in match.drawer_ids}
    for drawer in holding:
        if drawer.id not in claimed and (found := pattern.search(drawer.content)):
            matches.append(_match_in_drawer(drawer, stored, *found.span()))
    return matches


def drawer_with_id(sources: Iterable[StoredSource], wanted: str) -> tuple[Drawer, StoredSource] | None:
    for stored in sources:
        for index, drawer in enumerate(stored.filing.drawers):
            if drawer.id == wanted:
                return stored.drawers()[index], stored
    return None


def search_palace(audit: Audit, query: Query) -> SearchResults:
    """Find the query in a palace's drawers and in their sources. A query that is a drawer's id finds that drawer."""
    if not query.text:
        raise InspectorError("there is nothing to look for: give some text")
    sources, found = audit.sources(), SearchResults()
    if named := drawer_with_id(sources, query.text.strip()):
        found.matches.append(_match_in_drawer(*named))
        return found
    pattern = re.compile(re.escape(query.text), re.IGNORECASE if query.ignore_case else re.NOFLAG)
    hits = audit.palace.search(pattern)
    for done, stored in enumerate(sources):
        report_progress(done / len(sources), "searching")
        try:
            found.matches.extend(_search_source(stored, query, pattern, hits))
        except InspectorError as error:
            found.caveats.append(f"{stored.path} was not searched: {error}")
    return found
