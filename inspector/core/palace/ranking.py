"""Where MemPalace's own search ranks the drawer that holds some text, why it misses it, and what would find it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from inspector.core.accounts.span import Range, visible_length
from inspector.core.advised_commands import search_arguments
from inspector.core.findings.why import Match, Remedy
from inspector.core.mempalace.probes.search import Candidates, Hit
from inspector.core.mempalace.recorded import drawers_collection, recorded_model
from inspector.core.mempalace.searching import USUAL_RESULTS, Search, SearchableCopy
from inspector.core.mining.embedder import Embedder, UnknownEmbedder, find_embedder
from inspector.core.palace.audit import Audit
from inspector.core.palace.holders import (
    Holder,
    holders_of,
    holders_of_changed,
    in_unmined_files,
    near_in_unmined_files,
)
from inspector.core.palace.search import search_palace
from inspector.core.palace.store import Palace
from inspector.core.review.search import Query, SearchResults
from inspector.core.system.errors import InspectorError
from inspector.core.system.progress import report_progress

SearchCause = Literal["not_stored", "other_wing", "no_wing", "other_room", "past_window", "unknown_tokens", "outranked"]
Change = Literal["filters", "results", "own_words", "words_around", "opening_words"]
FARTHEST = 2000  # how many drawers we look through, by vector, for one that was no candidate
MOST_RESULTS = 100  # nobody reads more
_MUCH_UNKNOWN = 0.25  # of a text's characters; an emoji in a sentence is not why it was missed
_LENGTHS_OF_QUERIES = (40, 100, 200, 400)  # characters
_AROUND = 60  # characters on each side of the text, which give a few words their sense
_HOLDERS_TRIED = 3
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？]|\n\s*\n")
_LEADING_MARKS = re.compile(r"\A\W+")


class Sought(NamedTuple):
    """The drawers that a search should return. If `is_near`, the text is not stored, and they hold a close passage."""

    found: SearchResults
    holders: list[Holder]
    is_near: bool = False
    unmined: Sequence[Match] = ()  # in files of the mined folders that have no drawers
    remedy: Remedy | None = None  # the commands that would store it, which only the planner knows

    @property
    def passages(self) -> Sequence[Match]:
        """The matches of the text itself, wherever they are, or else those that are near to it."""
        return self.found.matches or self.unmined or self.found.near

    @property
    def is_lost(self) -> bool:
        """Whether it is missing from the palace, and not just misremembered."""
        return not self.holders or (self.is_near and bool(self.found.matches or self.unmined))


class Unread(NamedTuple):
    """How much of the text in a drawer the embedder misses. Both shares are of its visible characters."""

    past_window: float = 0
    unknown: float = 0
    edge: int = 0  # how many of the drawer's characters are in the window

    @property
    def is_read(self) -> bool:
        return not self.past_window and self.unknown < _MUCH_UNKNOWN


class Standing(NamedTuple):
    """What one search did with the best of the drawers that hold the text."""

    search: Search
    candidates: Candidates
    holder: Holder
    cause: SearchCause | None = None
    place: int | None = None  # among the candidates as ranked, from 1
    position: int | None = None  # by vector alone, from 1, if it was no candidate
    similarity: float | None = None
    unread: Unread = Unread()
    unknown_in_query: float = 0
    similarity_if_read: float | None = None  # of the text as a drawer of its own, if it is past the window
    fitting_size: int | None = None  # the chunk size at which the window would hold it, if the window is the cause

    @property
    def rank(self) -> int | None:
        return None if self.cause else self.place

    @property
    def hit(self) -> Hit | None:
        """The candidate that is the drawer, or that the drawer was folded into."""
        return self.candidates.hits[self.place - 1] if self.place else None

    @property
    def last_result(self) -> Hit:
        return self.candidates.hits[: self.search.results][-1]

    @property
    def similarity_needed(self) -> float:
        """The similarity at which the drawer would become a candidate, or if it is one, a result."""
        if not (hit := self.hit):
            return min((candidate.similarity for candidate in self.candidates.hits), default=0)
        weight = self.candidates.similarity_weight
        return hit.similarity + (self.last_result.score - hit.score) / weight if weight else math.inf


class WorkingSearch(NamedTuple):
    """Another search, which was run on the copy and returned the drawer at this rank."""

    kind: Change
    search: Search
    rank: int
    command: list[str]


class Ranking(NamedTuple):
    """A search's results, and all that was observed of the drawer that it should have returned."""

    search: Search
    results: list[Hit]
    sought: Sought
    standing: Standing | None = None  # None if no drawer holds the text, nor a passage near to it
    unfiltered: Standing | None = None  # without the filters that left the drawer out
    found_by: Sequence[WorkingSearch] = ()

    @property
    def rank(self) -> int | None:
        return self.standing.rank if self.standing and not self.sought.is_near else None

    @property
    def cause(self) -> SearchCause | None:
        return self.standing.cause if self.standing and not self.sought.is_near else "not_stored"

    def is_sought(self, hit: Hit) -> bool:
        return any(holder.id in (hit.id, *hit.copies) for holder in self.sought.holders)

    def as_json(self) -> dict[str, Any]:
        standing, is_near = self.standing, self.sought.is_near
        return {
            "rank": self.rank,
            "cause": self.cause,
            "results": [
                {"rank": rank, **hit._asdict(), "holds_text": self.is_sought(hit) and not is_near}
                for rank, hit in enumerate(self.results, 1)
            ],
            "drawer": standing
            and {
                "id": standing.holder.id,
                "holds": "near" if is_near else "part" if standing.holder.is_part else "all",
                "rank": standing.rank,
                "cause": standing.cause,
                "candidate_rank": standing.place,
                "vector_rank": standing.position,
                "similarity": standing.similarity,
            },
            "unmined": [match.as_json() for match in self.sought.unmined],
            "found_by": [{"command": working.command, "rank": working.rank} for working in self.found_by],
        }


def sought_in(audit: Audit, query: Query) -> Sought:
    """Find the drawers that hold some text, or else those that hold the nearest passage that is stored."""
    found = search_palace(audit, query)
    if found.matches:
        if holders := holders_of(audit, query, found.matches):
            return Sought(found, holders)
        changed = holders_of_changed(audit, query, found.matches)
        return Sought(found, changed, is_near=bool(changed))
    unmined = in_unmined_files(audit, query)
    for passage in dict.fromkeys(match.near for match in found.near):
        matches = [match for match in found.near if match.near == passage]
        if passage and (holders := holders_of(audit, Query(passage), matches)):
            return Sought(found, holders, is_near=True, unmined=unmined)
    if not (unmined or found.near):  # the slowest step, since ignored folders can be huge
        unmined = near_in_unmined_files(audit, query.text)
    return Sought(found, [], unmined=unmined)


def local_embedder(palace: Palace) -> Embedder | None:
    """Find the palace's embedder, or None if its window is not known. Raise InspectorError if it cannot be run here."""
    if palace.collection != drawers_collection():
        raise InspectorError(
            f"MemPalace is set to search the collection {drawers_collection()}, not {palace.collection}: "
            "change its setting collection_name to search this one"
        )
    embedder = find_embedder(recorded_model(palace.file).name)
    if not isinstance(embedder, UnknownEmbedder):
        return embedder
    if embedder.name == "embeddinggemma2":  # it is local, and MemPalace itself says if its files are missing
        return None
    raise InspectorError(
        f"trying a search needs a local embedder whose files are already there, and this palace's is {embedder.name}: "
        f"{embedder.reason}"
    )


def _minilm_folder(embedder: Embedder | None) -> Path | None:
    return embedder.folder.parent if embedder and embedder.name == "minilm" else None


def _share(content: str, span: Range, parts: Iterable[Range]) -> float:
    """Tell what share of the visible characters of a span lie in some parts of the same text."""
    inside = sum(visible_length(content[max(start, span.start) : min(end, span.end)]) for start, end in parts)
    return inside / max(visible_length(content[span.start : span.end]), 1)


def _unknown_share(embedder: Embedder, text: str) -> float:
    reading = embedder.read(text)
    return _share(text, Range(0, reading.embedded_characters), reading.unknown)


def _unread(embedder: Embedder | None, holder: Holder) -> Unread:
    """Measure what the embedder misses of the occurrence in a drawer that it reads best."""
    if not embedder or not holder.spans:
        return Unread()
    content, reading = holder.content, embedder.read(holder.content)
    past = [reading.past] if reading.past else []
    return min(
        Unread(
            _share(content, span, past),
            _unknown_share(embedder, content[span.start : span.end]),
            reading.embedded_characters,
        )
        for span in holder.spans
    )


def _passes(search: Search, holder: Holder) -> bool:
    return search.wing in (None, holder.wing) and search.room in (None, holder.room)


def _opening(text: str, length: int) -> str:
    """Make a query of a text's first words, on one line and with nothing that cannot be typed."""
    line = " ".join("".join(character if character.isprintable() else " " for character in text).split())
    if len(line) <= length:
        return line
    whole_words = line[: length + 1].rpartition(" ")[0]
    return whole_words if len(whole_words) > length / 2 else line[:length]


def _sentence_around(content: str, span: Range) -> str:
    """Make a query of the sentence in which some text stands, or of as much of a long one as lies close to it."""
    before, after = content[: span.start], content[span.end :]
    before, after = _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]
    if len(before) > _AROUND:
        before = before[-_AROUND:].split(" ", 1)[-1]
    if len(after) > _AROUND:
        after = after[:_AROUND].rsplit(" ", 1)[0]
    return _opening(_LEADING_MARKS.sub("", before) + content[span.start : span.end] + after, _LENGTHS_OF_QUERIES[-1])


class _Trials:
    """The searches that are run on a copy to learn about one piece of text."""

    def __init__(self, copy: SearchableCopy, palace: Path, embedder: Embedder | None, holders: list[Holder]) -> None:
        self._copy = copy
        self._palace = palace
        self._embedder = embedder
        self._holders = {holder.id: holder for holder in holders}

    def _best_candidate(self, candidates: Candidates) -> tuple[int, Holder] | None:
        ranked = ((place, name) for place, hit in enumerate(candidates.hits, 1) for name in (hit.id, *hit.copies))
        return next(((place, self._holders[name]) for place, name in ranked if name in self._holders), None)

    def standing(self, search: Search) -> Standing:
        """Run a search, and find out what it did with the drawers that hold the text."""
        candidates, holders = self._copy.search(search), list(self._holders.values())
        searched = [holder for holder in holders if _passes(search, holder)]
        if not searched:
            return _filtered_out(search, candidates, holders)
        standing = Standing(search, candidates, searched[0])
        if best := self._best_candidate(candidates):
            place, holder = best
            standing = standing._replace(holder=holder, place=place, similarity=candidates.hits[place - 1].similarity)
            if place <= search.results:
                return standing
        else:
            for position, (name, similarity) in enumerate(self._copy.nearest(FARTHEST), 1):
                if name in self._holders:
                    standing = standing._replace(holder=self._holders[name], position=position, similarity=similarity)
                    break
            else:
                standing = standing._replace(similarity=self._copy.similarities([standing.holder.content])[0])
        return self._with_cause(standing, searched)

    def _with_cause(self, standing: Standing, searched: list[Holder]) -> Standing:
        """Blame the embedder only if no searched drawer shows it the text, and the window only if it mattered."""
        embedder, holder = self._embedder, standing.holder
        unknown_in_query = _unknown_share(embedder, standing.search.query) if embedder else 0
        if unknown_in_query >= _MUCH_UNKNOWN:
            standing = standing._replace(unknown_in_query=unknown_in_query)
        if not any(_unread(embedder, other).is_read for other in searched):
            unread = _unread(embedder, holder)
            standing = standing._replace(
                unread=unread if unread.unknown >= _MUCH_UNKNOWN else unread._replace(unknown=0)
            )
        if embedder and standing.unread.past_window:
            (start, end), content = holder.spans[0], holder.content
            passages = [content[start:end], content[max(start - _AROUND, 0) : end + _AROUND]]
            if_read = max(self._copy.similarities([*passages, content[standing.unread.edge :]]))
            standing = standing._replace(similarity_if_read=if_read)
            if if_read > standing.similarity_needed:
                return standing._replace(cause="past_window", fitting_size=embedder.fitting_size(content))
        is_unknown = standing.unread.unknown or standing.unknown_in_query
        return standing._replace(cause="unknown_tokens" if is_unknown else "outranked")

    def _first_that_works(self, kind: Change, searches: Iterable[Search]) -> WorkingSearch | None:
        for search in dict.fromkeys(searches):
            report_progress(0.9, "trying other searches")
            best = self._best_candidate(self._copy.search(search)) if search.query else None
            if best and best[0] <= search.results:
                results = None if search.results == USUAL_RESULTS else search.results
                command = search_arguments(self._palace, search.query, search.wing, search.room, results)
                return WorkingSearch(kind, search, best[0], command)
        return None

    def _with_more_results(self, standing: Standing) -> Iterator[Search]:
        """Ask for enough results to make the drawer a candidate, and then for more, as each changes the ranking."""
        search = standing.search
        per_result = max(standing.candidates.fetched // search.results, 1)
        results = standing.place or math.ceil((standing.position or FARTHEST) / per_result)
        results = max(results, search.results + 1)
        while results < MOST_RESULTS:
            yield search._replace(results=results)
            results += results // 3 + 1
        if search.results < MOST_RESULTS and (standing.place or standing.position):
            yield search._replace(results=MOST_RESULTS)

    def _with_opening_words(self, search: Search, holders: Sequence[Holder]) -> Iterator[Search]:
        for is_narrowed in (False, True):
            for length in _LENGTHS_OF_QUERIES:
                for holder in holders:
                    asked = search._replace(query=_opening(_LEADING_MARKS.sub("", holder.content), length))
                    yield asked._replace(wing=holder.wing, room=holder.room) if is_narrowed else asked

    def searches_that_work(self, asked: Search, standing: Standing) -> list[WorkingSearch]:
        """Try other searches, and keep the first of each kind that works. `standing` has no filter in the way."""
        search, holder = standing.search, standing.holder
        in_wing = search._replace(wing=holder.wing)
        filters = [one for one in (in_wing, in_wing._replace(room=holder.room)) if one != asked]
        if standing.rank:
            found = [self._first_that_works("filters", [search])]
            found.append(self._first_that_works("filters", [in_wing] if asked.wing and in_wing != search else []))
            return [working for working in found if working]
        own_words = [_opening(holder.content[start:end], _LENGTHS_OF_QUERIES[-1]) for start, end in holder.spans[:1]]
        around = [_sentence_around(holder.content, span) for span in holder.spans[:1]]
        others = [one for one in self._holders.values() if one is not holder and _passes(search, one)]
        found = [
            self._first_that_works("filters", filters),
            self._first_that_works("results", self._with_more_results(standing)),
            self._first_that_works("own_words", (search._replace(query=words) for words in own_words))
            or self._first_that_works("words_around", (search._replace(query=words) for words in around))
            or self._first_that_works(
                "opening_words", self._with_opening_words(search, [holder, *others][:_HOLDERS_TRIED])
            ),
        ]
        return [working for working in found if working]


def _filtered_out(search: Search, candidates: Candidates, holders: list[Holder]) -> Standing:
    """Name the filter that leaves out every drawer with the text."""
    if in_wing := [holder for holder in holders if search.wing in (None, holder.wing)]:
        return Standing(search, candidates, in_wing[0], "other_room")
    holder = max(holders, key=lambda one: (bool(one.wing), search.room in (None, one.room)))
    return Standing(search, candidates, holder, "other_wing" if holder.wing else "no_wing")


def prepare(copy: SearchableCopy, palace: Palace) -> None:
    """Make the copy and start MemPalace, so that the first search need not wait for them."""
    with copy.ready(_minilm_folder(local_embedder(palace))):
        pass


def rank(copy: SearchableCopy, palace: Palace, sought: Sought, search: Search) -> Ranking:
    """Run a search on the copy of a palace. If it misses the drawers, find out why, and try what might find them."""
    embedder = local_embedder(palace)
    with copy.ready(_minilm_folder(embedder)):
        report_progress(0.5, "searching a copy of the palace")
        if not sought.holders:
            return Ranking(search, copy.search(search).hits[: search.results], sought)
        trials = _Trials(copy, palace.folder, embedder, sought.holders)
        standing = trials.standing(search)
        ranking = Ranking(search, standing.candidates.hits[: search.results], sought, standing)
        if standing.rank:
            return ranking
        if not _passes(search, holder := standing.holder):
            wing = search.wing if search.wing == holder.wing else None
            standing = trials.standing(
                search._replace(wing=wing, room=search.room if search.room == holder.room else None)
            )
            ranking = ranking._replace(unfiltered=standing)
        return ranking._replace(found_by=trials.searches_that_work(search, standing))
