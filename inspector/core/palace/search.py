"""Finding text in a palace. The sources say what happened to the text, and the stored drawers say where it is."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, groupby, pairwise
from operator import attrgetter
from pathlib import Path

from inspector.core.findings.near import Passages, Recollection, nearest
from inspector.core.findings.prefilter import Prefilter
from inspector.core.findings.why import Match, stored_first
from inspector.core.mining.embedder import Cause, Embedder, UnknownEmbedder
from inspector.core.palace.audit import Audit
from inspector.core.palace.drift import drift_of
from inspector.core.palace.filings import (
    CHAT_MINER,
    DOCUMENT_MINER,
    EXTRACTOR,
    EXTRACTOR_REGISTRY,
    REGISTRY,
    StoredDrawer,
)
from inspector.core.palace.stored_source import StoredSource
from inspector.core.review.near_search import paths_with, queries_for, ranked, report_looking
from inspector.core.review.rescue_folder import passages_on_record
from inspector.core.review.search import Query, SearchResults, each_match, matches_in
from inspector.core.runs.drawers import Drawer
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.request import Request
from inspector.core.runs.run import Place
from inspector.core.sources.opening import open_as_mined
from inspector.core.system.errors import InspectorError
from inspector.core.system.progress import report_progress
from inspector.core.trace.trace import Trace
from inspector.core.transforms.catalogue import SPELLCHECK

_CONTEXT = 25
_LEAST_OVERLAP = 20  # characters; fewer could be the same at both ends by chance
_APART = "\n" + "\0 drawer " * 20 + "\n"  # too many words for a near passage to bridge
_BEST_READ_FIRST = (None, Cause.UNKNOWN_TOKENS, Cause.PAST_WINDOW)
_EXTRACTORS = (EXTRACTOR, EXTRACTOR_REGISTRY)


def _how_stored(drawer: Drawer, row: StoredDrawer, stored: StoredSource) -> str:
    """Say who stored a drawer, and what its row and its file show to have happened since."""
    writer = stored.filing.writer
    reason = f"stored by {writer.name}"
    if writer.mode and not stored.path.is_file():
        reason += ", from a file that is gone"
    if row.is_moved:
        reason += f", and moved since it was mined into the wing {stored.filing.wing}"
    elif row.is_modified:
        reason += ", and corrected by hand" if writer.mode else ", and updated by hand"
    elif writer.mode and stored.path.is_file() and stored.has_changed and drawer.raw_start is None:
        reason += ", but the file no longer has this drawer's text, so the next mine may drop it"
    if row.parent_id and drawer.id != row.parent_id:
        reason += f"; it is a slice of the longer drawer {row.parent_id}"
    return reason + ("; the write is still in the palace's queue" if row.key < 0 else "")


def _row_of(drawer: Drawer, stored: StoredSource) -> StoredDrawer:
    return next(row for row in stored.filing.drawers if drawer.id in (row.id, row.parent_id))


def _match_in_drawers(drawers: Sequence[Drawer], stored: StoredSource, start: int = 0, end: int = 0) -> Match:
    """Make a match for text that is in a drawer, or runs across its slices, and was not found in its source."""
    first, text = drawers[0], "".join(drawer.content for drawer in drawers)
    context = text[max(start - _CONTEXT, 0) : start].rpartition("\n")[2] + text[start:end]
    return Match(
        fate="kept",
        stage=None,
        reason=_how_stored(first, _row_of(first, stored), stored),
        raw_offset=first.raw_start,
        line=first.line or 0,
        context=context + text[end : end + _CONTEXT].partition("\n")[0],
        stage_number=RAW,
        place=Place(first.raw_start or 0),
        path=str(stored.path),
        drawers=[drawer.chunk_index for drawer in drawers],
        drawer_ids=[drawer.id or "" for drawer in drawers],
        wing=first.wing,
        room=first.room,
    )


def _covers(drawer: Drawer, match: Match) -> bool:
    """Tell whether a match starts within the bytes of the source that a drawer was cut from."""
    return drawer.raw_start is not None and drawer.raw_start <= match.place.raw_offset <= (drawer.raw_end or 0)


def _in_the_gap(match: Match, stored: StoredSource, drawers: Sequence[Drawer]) -> list[tuple[StoredDrawer, Drawer]]:
    """Return the drawers that lie between the untouched ones on either side of a match, and so stand in its place."""
    gap: list[tuple[StoredDrawer, Drawer]] = []
    for row, drawer in zip(stored.filing.drawers, drawers, strict=False):
        if _covers(drawer, match):
            return []
        if drawer.raw_start is None or row.is_modified:
            gap.append((row, drawer))
        elif drawer.raw_start > match.place.raw_offset:
            break
        else:
            gap = []
    return gap


def _why_not_stored(match: Match, stored: StoredSource, corrected: Sequence[StoredDrawer]) -> str:
    """Say why text that is in a source is in none of its stored drawers. `corrected` ones stand in its place."""
    filing = stored.filing
    if match.not_stored and (match.fate == "removed" or match.stage == SPELLCHECK or not stored.has_changed):
        return match.not_stored
    if stored.has_changed:
        return "the file has changed since it was mined"
    if filing.writer in _EXTRACTORS and not filing.is_incomplete:
        return "--extract general left it out: that keeps only the passages that have its keywords"
    numbers = {row.chunk_index for row in filing.drawers if not row.parent_id}
    is_sliced = any(row.parent_id for row in corrected)
    if filing.is_incomplete and not is_sliced and not numbers.issuperset(match.drawers or ()):
        return "its drawer is absent: a mine was interrupted, or the drawer was deleted; we cannot tell which"
    if corrected:
        return f"its drawer was corrected by hand, and no longer has it ({corrected[0].whole_id})"
    if filing.by_older_chunker:
        return "the older chunker of MemPalace 3.10 or earlier dropped or split it"
    if filing.writer == REGISTRY:
        return "MemPalace recorded the file as mined and stored nothing, though a new palace would get this text"
    return "a mine would store it, but no stored drawer has all of it; `inspector audit` says why"


def _as_autocorrected(stored: StoredSource, query: Query, drawers: Sequence[Drawer]) -> dict[Place, Match]:
    """Find the occurrences that autocorrect changes, if the stored drawers show that the mine ran it."""
    plain = stored.trace()
    trace = Trace(plain.source, plain.pipeline.with_step_on(SPELLCHECK))
    only_with_it = set(trace.drawer_contents or ()).difference(plain.drawer_contents or ())
    if trace.error or only_with_it.isdisjoint(drawer.content for drawer in drawers):
        return {}
    return {match.place: match for match in each_match(trace, stored.request, query) if match.stage == SPELLCHECK}


def _matches_in_source(stored: StoredSource, query: Query, drawers: list[Drawer], holding: list[Drawer]) -> list[Match]:
    """Find the query in a mined file, and give each match those of the `holding` drawers that contain it."""
    predicted = stored.trace()
    matches, _ = matches_in(predicted.source, stored.request, query)
    is_as_predicted = predicted.drawer_contents == [drawer.content for drawer in drawers]
    is_modified = matches and any(row.is_modified for row in stored.filing.drawers)
    corrected = {row.whole_id for row in drift_of(stored, predicted).corrected} if is_modified else set()
    autocorrected = cache(partial(_as_autocorrected, stored, query, drawers))
    found = []
    for match in matches:
        gap = [] if is_as_predicted else _in_the_gap(match, stored, drawers)
        if is_as_predicted:
            own = [drawer for drawer in holding if drawer.chunk_index in (match.drawers or ())]
        elif match.fate == "removed":
            own = []
        else:
            own = [drawer for drawer in holding if _covers(drawer, match)] or [
                drawer for row, drawer in gap if drawer in holding and (row.is_modified or not stored.has_changed)
            ]
        if match.drawers and not own and not is_as_predicted and stored.mode == "convos":
            match = autocorrected().get(match.place, match)
        found.append(
            replace(
                match,
                path=str(stored.path),
                drawers=[drawer.chunk_index for drawer in own],
                drawer_ids=[drawer.id or "" for drawer in own],
                not_stored=None
                if own
                else _why_not_stored(match, stored, [row for row, _ in gap if row.whole_id in corrected]),
                wing=own[0].wing if own else stored.filing.wing,
                room=own[0].room if own else None if stored.filing.is_placeholder else stored.filing.room,
            )
        )
    return found


def _across(
    stored: StoredSource, pattern: re.Pattern[str], numbers: Sequence[int], texts: Sequence[str]
) -> Iterator[Match]:
    """Find text that runs from one of these drawers into the next. `texts` has what each adds to those before it."""
    if not (found := pattern.search("".join(texts))):
        return
    starts = list(accumulate(map(len, texts), initial=0))
    touched = [n for n in range(len(texts)) if starts[n] < found.end() and found.start() < starts[n + 1]]
    drawers, base = stored.drawers(), starts[touched[0]]
    parts = [drawers[numbers[n]]._replace(content=texts[n]) for n in touched]
    yield _match_in_drawers(parts, stored, found.start() - base, found.end() - base)


def _across_slices(stored: StoredSource, pattern: re.Pattern[str]) -> Iterator[Match]:
    """Find text that no row holds because it runs from one slice of a longer drawer into the next."""
    rows = stored.filing.drawers
    for parent_id, group in groupby(enumerate(rows), lambda pair: pair[1].parent_id):
        numbers = [number for number, _ in group]
        texts = stored.palace.texts(rows[number].key for number in numbers) if parent_id else []
        if not any(map(pattern.search, texts)):
            yield from _across(stored, pattern, numbers, texts)


def _continuation(before: str, text: str) -> str:
    """Return what a project's drawer adds to the one before it, which it usually overlaps."""
    opening, at = text[:_LEAST_OVERLAP], -1
    while len(opening) == _LEAST_OVERLAP and (at := before.find(opening, at + 1)) >= 0:
        if text.startswith(before[at:]):
            return text[len(before) - at :]
    return f"\n{text}"


def _as_one_text(stored: StoredSource, texts: Sequence[str]) -> list[str]:
    """Give the pieces that join into what a source's drawers were cut from. Drawers that are no sequence stay apart."""
    rows, pieces = stored.filing.drawers, list(texts[:1])
    for (earlier, before), (row, text) in pairwise(zip(rows, texts, strict=True)):
        is_next = stored.filing.writer.mode and row.chunk_index == earlier.chunk_index + 1
        if row.whole_id == earlier.whole_id or (is_next and stored.mode == "convos"):
            pieces.append(text)
        else:
            pieces.append(_continuation(before, text) if is_next else _APART + text)
    return pieces


def _across_cuts(stored: StoredSource, pattern: re.Pattern[str]) -> list[Match]:
    texts = _as_one_text(stored, stored.texts())
    return list(_across(stored, pattern, range(len(texts)), texts))


def _cause_in(embedder: Embedder, drawer: Drawer, pattern: re.Pattern[str], turn: int, turns: int) -> Cause | None:
    """Say why the embedder does not read a match in a drawer. It is number `turn` of the drawer's `turns`."""
    reading = embedder.read(drawer.content)
    causes = [reading.cause_at(*found.span()) for found in pattern.finditer(drawer.content)]
    return causes[turn] if len(causes) == turns else min(causes, key=_BEST_READ_FIRST.index)


def _with_embedding(
    matches: Sequence[Match], holding: Sequence[Drawer], pattern: re.Pattern[str], embedder: Embedder | UnknownEmbedder
) -> Iterator[Match]:
    """Tell of each match how the palace's embedder reads it, in the best of the drawers that are `holding` it."""
    if not isinstance(embedder, Embedder):
        yield from matches
        return
    by_id = {drawer.id: drawer for drawer in holding}
    turns, done = Counter(name for match in matches for name in match.drawer_ids), Counter[str]()
    for match in matches:
        own = [name for name in match.drawer_ids if name in by_id]
        causes = (_cause_in(embedder, by_id[name], pattern, done[name], turns[name]) for name in own)
        cause = min(causes, key=_BEST_READ_FIRST.index, default=None)
        done.update(own)
        yield replace(match, embedded=bool(own) and cause is not Cause.PAST_WINDOW, unseen_cause=cause)


def _search_source(
    stored: StoredSource,
    query: Query,
    pattern: re.Pattern[str],
    hits: Collection[int],
    embedder: Embedder | UnknownEmbedder,
) -> list[Match]:
    """Find the query in one source and in its drawers. `hits` are the keys of the drawers whose text matches."""
    has_hit = any(row.key in hits for row in stored.filing.drawers)
    prefilter = Prefilter(query.text, query.ignore_case)
    may_be_in_file = stored.is_traceable and (has_hit or prefilter.passes_file(str(stored.path)))
    drawers = stored.drawers() if has_hit or may_be_in_file else []
    holding = [drawer for row, drawer in zip(stored.filing.drawers, drawers, strict=False) if row.key in hits]
    matches = _matches_in_source(stored, query, drawers, holding) if may_be_in_file else []
    if stored.filing.writer in _EXTRACTORS and any(other.writer == CHAT_MINER for other in stored.others):
        matches = [match for match in matches if match.drawers]  # the fuller mine answers for the rest
    claimed = {name for match in matches for name in match.drawer_ids}
    for drawer in holding:
        if drawer.id not in claimed and (found := pattern.search(drawer.content)):
            matches.append(_match_in_drawers([drawer], stored, *found.span()))
    matches += _across_slices(stored, pattern)
    if query.is_near and not matches:
        matches = _across_cuts(stored, pattern)
    return list(_with_embedding(list(map(query.labelled, matches)), holding, pattern, embedder))


def _only_in_the_file(stored: StoredSource, query: Query) -> list[Match]:
    """Find the query in a file whose writer we cannot follow, and whose drawers lack it."""
    writer = stored.filing.writer
    if stored.is_traceable or not writer.reads_files or not os.path.isfile(stored.path):
        return []
    if not Prefilter(query.text, query.ignore_case).passes_file(str(stored.path)):
        return []
    matches, _ = matches_in(open_as_mined(stored.path), Request.of([]), query)
    why = f"the file has it, but no drawer stored by {writer.name} has it letter for letter; we cannot tell why"
    return [
        replace(match, path=str(stored.path), drawers=[], not_stored=why, wing=stored.filing.wing or None)
        for match in matches
    ]


def _is_rescue_of(transcript: Path, chat: Path) -> bool:
    is_named_after = transcript.suffix == ".md" and transcript != chat and transcript.stem == chat.stem
    return is_named_after or transcript.name in passages_on_record(transcript.parent)


def _with_rescues(matches: list[Match]) -> list[Match]:
    """Tell of each piece of text that a mine dropped whether a rescued transcript has stored it."""
    held = [Path(path) for path in dict.fromkeys(match.path for match in matches if match.drawers) if path]
    revised: list[Match] = []
    for path, group in groupby(matches, attrgetter("path")):
        in_file = list(group)
        dropped = any(match.fate == "removed" for match in in_file)
        rescue = next((one for one in held if _is_rescue_of(one, Path(path))), None) if dropped else None
        revised += (
            replace(match, not_stored=f"this file's drawers lack it, but it is stored from the rescued {rescue}")
            if rescue and match.fate == "removed"
            else match
            for match in in_file
        )
    return revised


def drawer_with_id(sources: Iterable[StoredSource], wanted: str) -> tuple[Drawer, StoredSource] | None:
    """Find a drawer by its id. That of a longer drawer gives its slices joined, as MemPalace does."""
    for stored in sources:
        numbers = [n for n, row in enumerate(stored.filing.drawers) if wanted in (row.id, row.parent_id)]
        if numbers and (drawers := stored.drawers()):
            first, last = drawers[numbers[0]], drawers[numbers[-1]]
            content = "".join(drawers[number].content for number in numbers)
            raw_end = None if first.raw_start is None else last.raw_end or first.raw_end
            return first._replace(id=wanted, content=content, raw_end=raw_end), stored
    return None


def _search(sources: Sequence[StoredSource], query: Query) -> SearchResults:
    if not sources:
        return SearchResults()
    found, embedder = SearchResults(), sources[0].embedder
    if named := drawer_with_id(sources, query.text.strip()):
        drawer, stored = named
        everything = re.compile(r"\A.*", re.DOTALL)
        found.matches += _with_embedding([_match_in_drawers([drawer], stored)], [drawer], everything, embedder)
        return found
    pattern = re.compile(re.escape(query.text), re.IGNORECASE if query.ignore_case else re.NOFLAG)
    hits = sources[0].palace.search(pattern)
    for done, (_, group) in enumerate(groupby(sources, attrgetter("path"))):
        report_progress(done / len(sources), "searching")
        of_one_file = list(group)
        try:
            matches = [
                match for stored in of_one_file for match in _search_source(stored, query, pattern, hits, embedder)
            ]
            found.matches += matches or _with_embedding(_only_in_the_file(of_one_file[0], query), [], pattern, embedder)
        except InspectorError as error:
            found.caveats.append(f"{of_one_file[0].path} was not searched: {error}")
    found.matches = list(stored_first(_with_rescues(found.matches)))
    if not found.matches and any(stored.filing.writer == DOCUMENT_MINER for stored in sources):
        found.caveats.append(
            "of documents, only the drawers were searched, since the inspector cannot read their files"
        )
    return found


def exact_in_palace(audit: Audit, query: Query) -> SearchResults:
    """Find the query in a palace's drawers and in their sources. A query that is a drawer's id finds that drawer.

    With a wing, the matches are those in it, and a caveat names any other wing that has the text.
    """
    if not query.text:
        raise InspectorError("there is nothing to look for: give some text")
    if audit.wing is None:
        return _search(audit.sources(), query)
    audit.sources()  # refuses a wing that the palace lacks
    found = _search(audit._replace(wing=None).sources(), query)
    elsewhere = {match.wing for match in found.matches if match.drawers and match.wing != audit.wing}
    found.matches = [match for match in found.matches if match.wing == audit.wing]
    if elsewhere and not any(match.drawers for match in found.matches):
        places = " and ".join(sorted(f"in the wing {wing}" if wing else "with no wing" for wing in elsewhere))
        found.caveats.append(f"it is stored {places}, which --wing {audit.wing} leaves out")
    return found


def _passages_of(stored: StoredSource, texts: Mapping[int, str], recollection: Recollection) -> Passages:
    """Find the nearest passages in a source's drawers, even across their cuts, and in its file."""
    found = [recollection.in_text("".join(_as_one_text(stored, [texts.get(key, "") for key in stored.filing.keys])))]
    if stored.filing.writer.reads_files and os.path.isfile(stored.path):
        with suppress(InspectorError):  # the exact search has said which files cannot be read
            found.insert(0, recollection.in_source(open_as_mined(stored.path)))
    return nearest(found)


def near_in_palace(audit: Audit, text: str) -> list[Match]:
    """Tell what became of the passages nearest to a text, in a palace's drawers and in their sources."""
    if not (recollection := Recollection(text)):
        return []
    report_looking(0)
    sources, texts = audit.sources(), audit.palace.all_texts()
    by_path: dict[str, Passages] = {}
    for done, stored in enumerate(sources, 1):
        path = str(stored.path)
        by_path[path] = nearest([by_path.get(path, {}), _passages_of(stored, texts, recollection)])
        report_looking(done / len(sources))
    passages = nearest(by_path.values())
    paths = paths_with(passages, by_path)
    chosen = [stored for stored in sources if str(stored.path) in paths]
    matches = (match for query in queries_for(passages) for match in _search(chosen, query).matches if match.near)
    return ranked((match for match in matches if audit.wing in (None, match.wing)), passages)


def search_palace(audit: Audit, query: Query) -> SearchResults:
    """Find the query in a palace, or else the passages that are nearest to it."""
    found = exact_in_palace(audit, query)
    return found if found.matches else replace(found, near=near_in_palace(audit, query.text))
