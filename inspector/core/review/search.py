"""Finding text in a folder, a database or a ZIP, and telling what became of it."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from inspector.core.findings.prefilter import Prefilter
from inspector.core.findings.why import Match, Remedy, stored_first
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.embedder import Cause, Unseen
from inspector.core.mining.routing import Routing
from inspector.core.mining.settings import Mode
from inspector.core.review.batch import EffectOnLaterFiles, FileOutcome, UnreadFile, run_in_mine_order
from inspector.core.review.listing import BrokenItem, ListedFile, list_files, open_listed, sources_in
from inspector.core.runs.request import Request
from inspector.core.runs.run import Place
from inspector.core.sources.source import Source
from inspector.core.system.encodings import encoding_with
from inspector.core.system.errors import InspectorError
from inspector.core.system.pool import pool_or
from inspector.core.trace.trace import Trace

_CHATS_WORTH_TRACING = 16 * 2**20  # bytes; up to here, every chat is traced, to learn how it affects those after it
_WORTH_A_POOL = 8 * 2**20
_PREFILTER_JOBS = 32


class Query(NamedTuple):
    """The text to look for, and how."""

    text: str
    ignore_case: bool = False
    limit: int | None = None  # for each source
    is_near: bool = False  # the text is a passage that stands in for the one that was asked for

    def labelled(self, match: Match) -> Match:
        return replace(match, near=self.text) if self.is_near else match


@dataclass
class SearchResults:
    """The matches in one or more sources, with what the reader should know about the search."""

    matches: list[Match] = field(default_factory=list)
    near: list[Match] = field(default_factory=list)  # of the nearest passages, if there are no matches
    caveats: list[str] = field(default_factory=list)  # what could not be searched or checked
    modes: set[Mode | None] = field(default_factory=set)  # of the sources with matches
    presets: set[str | None] = field(default_factory=set)  # of the same
    eligibilities: dict[str, Eligibility | None] = field(default_factory=dict)
    routings: dict[str | None, Routing] = field(default_factory=dict)  # by path, for a prediction
    remedy: Remedy | None = None

    @property
    def best(self) -> list[Match]:
        """The exact matches, or else the near ones."""
        return self.matches or self.near


def with_unseen_causes(trace: Trace, matches: Iterable[Match]) -> Iterator[Match]:
    """Tell of each stored match why the embedder does not see it, if it does not."""
    stage = trace.last_transform.number

    @lru_cache(maxsize=1)
    def unknown_in(number: int) -> list[Unseen]:
        return [one for one in trace.unseen(trace.window(number), stage) if one.cause is Cause.UNKNOWN_TOKENS]

    def has_unknown_tokens(first: Place, last: Place) -> bool:
        numbers = range(trace.window_at(first.raw_offset), trace.window_at(last.raw_offset) + 1)
        for number in filter(unknown_in, numbers):
            window = trace.window(number)
            start = window.offset_of(first, stage) if number == numbers[0] else 0
            end = window.offset_of(last, stage) if number == numbers[-1] else math.inf
            if any(one.start <= end and start < one.end for one in unknown_in(number)):
                return True
        return False

    for match in matches:
        if match.drawers and match.embedded is False:
            yield replace(match, unseen_cause=Cause.PAST_WINDOW)
        elif match.embedded and has_unknown_tokens(match.place, match.last or match.place):
            yield replace(match, unseen_cause=Cause.UNKNOWN_TOKENS)
        else:
            yield match


def each_match(trace: Trace, request: Request, query: Query) -> Iterator[Match]:
    """Yield what became of each occurrence of the query in one trace.

    If there is none in a file that is not UTF-8, look again in the file's own encoding, since people search for the
    text as they wrote it.
    """
    text, ignore_case, limit, source = query.text, query.ignore_case, query.limit, trace.source
    matches = with_unseen_causes(trace, trace.matches(text, ignore_case=ignore_case, limit=limit))
    if first := next(matches, None):
        yield from map(query.labelled, chain([first], matches))
    elif encoding := None if source.encoding or not trace.mode else encoding_with(text, source.data):
        meant = replace(source, encoding=encoding)
        garbled = f"the file is in {encoding}, which MemPalace reads as UTF-8 and garbles; save it as UTF-8"
        unmined = Trace(meant, replace(request.pipeline_for(meant), mine=None))
        for match in unmined.matches(text, ignore_case=ignore_case, limit=limit):
            yield replace(query.labelled(match), drawers=[], not_stored=garbled)


def matches_in(source: Source, request: Request, query: Query) -> tuple[list[Match], Trace]:
    """Trace a source, and return its matches with the trace."""
    trace = Trace(source, request.pipeline_for(source))
    return list(each_match(trace, request, query)), trace


class _FileResults(NamedTuple):
    """The results of searching one file, which may be none."""

    listed: ListedFile
    found: SearchResults


def _search_file(
    request: Request, queries: Sequence[Query], by_item: bool, listed: ListedFile
) -> FileOutcome[_FileResults]:
    """Search each source in a file, and note how mining the file would affect the files after it."""
    found, effect = SearchResults(), EffectOnLaterFiles()
    prefilters = {query: prefilter_for(request, query) for query in queries}
    for source in sources_in(open_listed(listed, request), whole=not by_item):
        if isinstance(source, BrokenItem):
            found.caveats.append(f"{listed.path} › {source.id} was not searched: {source.error}")
        elif possible := [query for query, test in prefilters.items() if not test or test.passes(source.data)]:
            trace = Trace(source, request.pipeline_for(source))
            matches = [match for query in possible for match in each_match(trace, request, query)]
            found.matches.extend(replace(match, path=listed.path) for match in matches)
            if matches:
                found.modes.add(trace.mode)
                found.presets.add(trace.preset)
                if trace.routing:
                    found.routings[listed.path] = trace.routing
            effect = effect.with_trace(trace)
        elif (mine := request.mine_for(source)) and mine.mode == "convos" and not source.eligibility_in(mine).convos:
            effect = effect.with_trace(Trace(source, request.pipeline_for(source)))
    return FileOutcome([_FileResults(listed, found)], effect)


def _total_size(files: Iterable[ListedFile]) -> int:
    return sum(os.path.getsize(listed.path) for listed in files if os.path.isfile(listed.path))


def prefilter_for(request: Request, query: Query) -> Prefilter | None:
    """Return the prefilter for a query, or None if custom code or an encoding could make the text of any bytes."""
    is_custom = request.encoding or (request.pipeline and any(t.origin or t.slow for t in request.pipeline.transforms))
    return None if is_custom else Prefilter(query.text, query.ignore_case)


def _passing_paths(prefilter: Prefilter, paths: list[str]) -> list[str]:
    return list(filter(prefilter.passes_file, paths))


def _worth_tracing(files: list[ListedFile], request: Request, passed: Collection[str]) -> tuple[list[ListedFile], bool]:
    """Choose the files that may match, and the chats that are mined before them, unless those are too large.

    Return the files, and whether the earlier chats are among them. Such a chat can stop the mine.
    """
    last = max((turn for turn, listed in enumerate(files) if listed.path in passed), default=0)
    chats = [listed for listed in files[:last] if listed.eligibility and not listed.eligibility.convos]
    earlier = [listed for listed in chats if listed.path not in passed and request.mode != "projects"]
    is_exact = _total_size(earlier) <= _CHATS_WORTH_TRACING
    wanted = {*passed, *(listed.path for listed in earlier)} if is_exact else passed
    return [listed for listed in files if listed.path in wanted], is_exact


def files_to_search(root: Path, request: Request) -> list[ListedFile]:
    return [listed for listed in list_files([root], request, everywhere=True) if not listed.skip]


@contextmanager
def executor_for(files: Sequence[ListedFile]) -> Iterator[Executor]:
    """Yield a pool of processes, or a thread if the files are too few or small to be worth a pool."""
    in_process = len(files) < 2 or _total_size(files) < _WORTH_A_POOL
    with ThreadPoolExecutor(1) as thread, pool_or(thread if in_process else None) as executor:
        yield executor


def search_files(
    files: list[ListedFile],
    passed: Collection[str],
    request: Request,
    queries: Sequence[Query],
    executor: Executor,
    *,
    by_item: bool,
) -> SearchResults:
    """Find the queries in those of a mine's files whose paths have `passed` a quick test."""
    found = SearchResults()
    hits: dict[str, _FileResults] = {}
    files, is_exact = _worth_tracing(files, request, passed)
    for result in run_in_mine_order(files, partial(_search_file, request, queries, by_item), executor):
        if isinstance(result, UnreadFile):
            caveat = f"{result.listed.path} was not searched: {result.error}"
            result = _FileResults(result.listed, SearchResults(caveats=[caveat]))
        hits[result.listed.path] = result
    for hit in (hits[listed.path] for listed in files):
        found.matches += hit.found.matches
        found.caveats += hit.found.caveats
        found.modes |= hit.found.modes
        found.presets |= hit.found.presets
        found.routings |= hit.found.routings
        found.eligibilities[hit.listed.path] = hit.listed.eligibility
    if not is_exact and "convos" in found.modes and any(match.drawers for match in found.matches):
        found.caveats.append("a broken chat can stop a mine before it reaches these: `inspector scan` checks for that")
    found.matches = list(stored_first(found.matches))
    return found


def search(root: Path, request: Request, query: Query, *, by_item: bool = False) -> SearchResults:
    """Find the query in every file under `root`. Stored matches come first, and otherwise the order is the mine's.

    With `by_item`, a bundle is searched conversation by conversation, so that each match names its item.
    """
    if not query.text:
        raise InspectorError("there is nothing to look for: give some text")
    files = files_to_search(root, request)
    paths = [listed.path for listed in files]
    with executor_for(files) as executor:
        if prefilter := prefilter_for(request, query):
            shares = [paths[start::_PREFILTER_JOBS] for start in range(_PREFILTER_JOBS)]
            paths = list(chain.from_iterable(executor.map(partial(_passing_paths, prefilter), shares)))
        return search_files(files, set(paths), request, [query], executor, by_item=by_item)
