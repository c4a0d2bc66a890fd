"""The search box over more than one source: a container, a folder or a palace. These run in a worker."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from inspector.core.analysis.why import Match
from inspector.core.pipeline.request import Request
from inspector.core.review.audit import Audit
from inspector.core.review.palace_search import search_palace
from inspector.core.review.searching import Found, Query, search
from inspector.view.work.questions import MAX_MATCHES, queries


def _merged(typed: str, find: Callable[[Query], Found]) -> Found:
    first, *others = (find(Query(text, ignore_case, MAX_MATCHES)) for text, ignore_case in queries(typed))
    for other in others:
        known = {(match.path, match.item, match.place) for match in first.matches}
        first.matches += [match for match in other.matches if (match.path, match.item, match.place) not in known]
        first.caveats += [caveat for caveat in other.caveats if caveat not in first.caveats]
        first.standings |= other.standings
    return first


def in_folder(root: Path, request: Request, typed: str) -> Found:
    return _merged(typed, partial(search, root, request, by_item=True))


def in_palace(audit: Audit, typed: str) -> Found:
    return _merged(typed, partial(search_palace, audit))


def in_container(path: Path, inside: str | None, request: Request, typed: str) -> list[Match]:
    """Each with the id by which the container opens its item. `inside` is the container's own id, if it is nested."""
    found = []
    for match in in_folder(path, request, typed).matches:
        file = os.path.relpath(match.path or path, path) if path.is_dir() else None
        item = "#".join(filter(None, [file, match.item]))
        if not inside or item.startswith(f"{inside}#"):
            found.append(replace(match, item=item.removeprefix(f"{inside}#") if inside else item))
    return found[:MAX_MATCHES]
