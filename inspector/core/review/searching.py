"""`why` over a folder, a database or a ZIP."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from inspector.core.analysis.why import Match
from inspector.core.disk.encodings import encoding_with
from inspector.core.errors import InspectorError
from inspector.core.mining.settings import Mode
from inspector.core.mining.standing import Standing
from inspector.core.pipeline.request import Request
from inspector.core.process.pool import pool_or
from inspector.core.review.following import Footprint, Outcome, Unread, follow
from inspector.core.review.listing import BrokenItem, Listed, list_files, open_listed, sources_in
from inspector.core.review.sieve import Sieve
from inspector.core.sources.source import Source
from inspector.core.tracing.trace import Trace

_CHATS_WORTH_TRACING = 16 * 2**20  # bytes; up to here, every chat is traced, to learn how it affects those after it
_WORTH_A_POOL = 8 * 2**20
_SHARES = 32


class Query(NamedTuple):
    text: str
    ignore_case: bool = False
    limit: int | None = None  # for each source


@dataclass
class Found:
    matches: list[Match] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # what could not be searched or checked
    modes: set[Mode | None] = field(default_factory=set)  # of the sources with matches
    presets: set[str | None] = field(default_factory=set)  # of the same
    standings: dict[str, Standing | None] = field(default_factory=dict)


def each_match(trace: Trace, request: Request, query: Query) -> Iterator[Match]:
    """A file that is not UTF-8 is also read as its author meant it, since that is the text which they will look for."""
    (text, ignore_case, limit), source = query, trace.source
    matches = trace.matches(text, ignore_case=ignore_case, limit=limit)
    if first := next(matches, None):
        yield from chain([first], matches)
    elif encoding := None if source.encoding or not trace.mode else encoding_with(text, source.data):
        meant = replace(source, encoding=encoding)
        garbled = f"the file is in {encoding}, which MemPalace reads as UTF-8 and garbles; save it as UTF-8"
        unmined = Trace(meant, replace(request.pipeline_for(meant), mine=None))
        for match in unmined.matches(text, ignore_case=ignore_case, limit=limit):
            yield replace(match, drawers=[], not_stored=garbled)


def matches_in(source: Source, request: Request, query: Query) -> tuple[list[Match], Trace]:
    trace = Trace(source, request.pipeline_for(source))
    return list(each_match(trace, request, query)), trace


class _Hit(NamedTuple):
    listed: Listed
    found: Found


def _search_file(request: Request, query: Query, sieve: Sieve | None, by_item: bool, listed: Listed) -> Outcome[_Hit]:
    found, footprint = Found(), Footprint()
    for source in sources_in(open_listed(listed, request), whole=not by_item):
        if isinstance(source, BrokenItem):
            found.caveats.append(f"{listed.path} › {source.id} was not searched: {source.error}")
        elif not sieve or sieve.passes(source.data):
            matches, trace = matches_in(source, request, query)
            found.matches.extend(replace(match, path=listed.path) for match in matches)
            if matches:
                found.modes.add(trace.mode)
                found.presets.add(trace.preset)
            footprint = footprint.with_trace(trace)
        elif (mine := request.mine_for(source)) and mine.mode == "convos" and not source.standing_in(mine).convos:
            footprint = footprint.with_trace(Trace(source, request.pipeline_for(source)))
    return Outcome([_Hit(listed, found)], footprint)


def _size(files: Iterable[Listed]) -> int:
    return sum(os.path.getsize(listed.path) for listed in files if os.path.isfile(listed.path))


def sieve_for(request: Request, query: Query) -> Sieve | None:
    """The user's own code or encoding may make any text of any bytes."""
    is_custom = request.encoding or (request.pipeline and any(t.origin or t.slow for t in request.pipeline.transforms))
    return None if is_custom else Sieve(query.text, query.ignore_case)


def _sift(sieve: Sieve, paths: list[str]) -> list[str]:
    return list(filter(sieve.passes_file, paths))


def _worth_tracing(files: list[Listed], request: Request, passed: set[str]) -> tuple[list[Listed], bool]:
    """Those that may match, and whether all the chats before them come too."""
    last = max((turn for turn, listed in enumerate(files) if listed.path in passed), default=0)
    chats = [listed for listed in files[:last] if listed.standing and not listed.standing.convos]
    earlier = [listed for listed in chats if listed.path not in passed and request.mode != "projects"]
    is_exact = _size(earlier) <= _CHATS_WORTH_TRACING
    wanted = passed | {listed.path for listed in earlier} if is_exact else passed
    return [listed for listed in files if listed.path in wanted], is_exact


def search(root: Path, request: Request, query: Query, *, by_item: bool = False) -> Found:
    """In the order of the mine. `by_item` gives the matches in a bundle their items."""
    if not query.text:
        raise InspectorError("there is nothing to look for: give some text")
    sieve, found = sieve_for(request, query), Found()
    files = [listed for listed in list_files([root], request, everywhere=True) if not listed.skip]
    paths = [listed.path for listed in files]
    hits: dict[str, _Hit] = {}
    in_process = len(files) < 2 or _size(files) < _WORTH_A_POOL
    with ThreadPoolExecutor(1) as thread, pool_or(thread if in_process else None) as executor:
        if sieve:
            shares = [paths[start::_SHARES] for start in range(_SHARES)]
            paths = list(chain.from_iterable(executor.map(partial(_sift, sieve), shares)))
        files, is_exact = _worth_tracing(files, request, set(paths))
        for result in follow(files, partial(_search_file, request, query, sieve, by_item), executor):
            if isinstance(result, Unread):
                result = _Hit(result.listed, Found(caveats=[f"{result.listed.path} was not searched: {result.error}"]))
            hits[result.listed.path] = result
    for hit in (hits[listed.path] for listed in files):
        found.matches += hit.found.matches
        found.caveats += hit.found.caveats
        found.modes |= hit.found.modes
        found.presets |= hit.found.presets
        found.standings[hit.listed.path] = hit.listed.standing
    if not is_exact and "convos" in found.modes and any(match.drawers for match in found.matches):
        found.caveats.append("the chats without a match were not traced: `inspector scan` says if one stops the mine")
    return found
