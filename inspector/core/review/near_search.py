"""Telling what became of the passages that are nearest to a text, where the text itself is not to be found.

The passages are found first, and each is then sought letter for letter, so that its fate is as exact as any other.
"""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from inspector.core.findings.near import Passages, Recollection, nearest
from inspector.core.findings.why import Match
from inspector.core.review.listing import ListedFile, open_listed, sources_in
from inspector.core.review.search import (
    Query,
    SearchResults,
    each_match,
    executor_for,
    files_to_search,
    search_files,
)
from inspector.core.runs.request import Request
from inspector.core.sources.source import Source
from inspector.core.system.pool import stream
from inspector.core.system.progress import report_progress
from inspector.core.trace.trace import Trace

_MOST_MATCHES = 10
_MOST_IN_A_SOURCE = 200  # of one passage, among which to find a stored one
_MOST_FILES = 20


def report_looking(fraction: float) -> None:
    report_progress(fraction, "no exact match; looking for near ones", urgent=not fraction)


def queries_for(passages: Passages) -> list[Query]:
    return [Query(text, limit=_MOST_IN_A_SOURCE, is_near=True) for text in passages]


def paths_with(passages: Passages, by_path: Mapping[str, Passages]) -> set[str]:
    """Choose the few files that have the nearest of these passages."""
    paths = (path for text in passages for path, own in by_path.items() if text in own)
    return set(list(dict.fromkeys(paths))[:_MOST_FILES])


def ranked(matches: Iterable[Match], passages: Passages) -> list[Match]:
    """Keep the few nearest matches, and of equally near ones put the stored first. One inside another is left out."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda one: (passages[one.near or ""], not one.is_stored)):
        others = (
            one for one in kept if (one.path, one.item, one.drawer_ids) == (match.path, match.item, match.drawer_ids)
        )
        if not any(
            one.place <= (match.last or match.place) and match.place <= (one.last or one.place) for one in others
        ):
            kept.append(match)
        if len(kept) == _MOST_MATCHES:
            break
    return kept


def near_in_trace(trace: Trace, request: Request, text: str) -> list[Match]:
    """Tell what became of the passages of one source that are nearest to the text."""
    passages = Recollection(text).in_source(trace.source, report_looking)
    return ranked((match for query in queries_for(passages) for match in each_match(trace, request, query)), passages)


def _passages_in_file(recollection: Recollection, request: Request, listed: ListedFile) -> Passages:
    sources = sources_in(open_listed(listed, request), whole=True)
    return nearest(recollection.in_source(source) for source in sources if isinstance(source, Source))


def near_in_folder(
    root: Path, request: Request, text: str, *, by_item: bool = False, apart_from: Collection[str] = ()
) -> SearchResults:
    """Tell what became of the nearest passages in a folder, a database or a ZIP, except in the files `apart_from`."""
    if not (recollection := Recollection(text)):
        return SearchResults()
    report_looking(0)
    files = files_to_search(root, request)
    by_path: dict[str, Passages] = {listed.path: {} for listed in files}
    to_read = [listed for listed in files if listed.path not in apart_from]
    with executor_for(to_read) as executor:
        looks = stream(executor, partial(_passages_in_file, recollection, request), deque(to_read))
        for done, (listed, own) in enumerate(looks, 1):
            report_looking(done / len(to_read))
            if not isinstance(own, Exception):  # the exact search has said which files cannot be read
                by_path[listed.path] = own
        passages = nearest(by_path.values())
        paths = paths_with(passages, by_path)
        found = search_files(files, paths, request, queries_for(passages), executor, by_item=by_item)
    return replace(found, matches=[], near=ranked(found.matches, passages))
