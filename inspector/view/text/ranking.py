"""In words: where a search ranks the drawer that holds some text, why it misses it, and what would find it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import PurePath

from inspector.core.findings.near import is_unspaced
from inspector.core.findings.why import Match
from inspector.core.mempalace.probes.search import Hit
from inspector.core.palace.holders import Holder
from inspector.core.palace.ranking import FARTHEST, MOST_RESULTS, Ranking, Sought, Standing, WorkingSearch
from inspector.core.phrases import some_of
from inspector.core.system.host import shell_line
from inspector.view.text.glyphs import clipped, counted, printable
from inspector.view.text.matches import match_line, remedy_lines
from inspector.view.text.wording import StyledText

Line = list[StyledText]
_MOST_LISTED = 10
_MOST_NAMED = 3
_OPENING_WIDTH = 64
_NAME_WIDTH = 26
_LONG_WORD = re.compile(r"\w{4,}")
_HEADLINES = {
    "other_wing": "it is in another wing",
    "no_wing": "it has no wing",
    "other_room": "it is in another room",
    "past_window": "the text lies past what the embedder reads",
    "unknown_tokens": "the embedder does not know these characters",
    "outranked": "other drawers rank higher",
}


def _name(path: str | None, chunk_index: int | None) -> str:
    file = PurePath(path).name if path else "(no source)"
    if len(file) > _NAME_WIDTH:  # a chat's is often a long id
        file = f"{file[: _NAME_WIDTH - 11]}…{file[-10:]}"
    return file if chunk_index is None else f"drawer {chunk_index} of {file}"


def _name_of_holder(holder: Holder) -> str:
    return _name(holder.path, holder.chunk_index)


def _gap(difference: float) -> str:
    return f"{difference:.3f}" if difference >= 0.0005 else "less than 0.001"


def _some(names: list[str]) -> str:
    return some_of(sorted(set(names)), _MOST_NAMED)


def _about_the_filter(standing: Standing, holders: list[Holder]) -> str:
    search = standing.search
    if standing.cause == "no_wing":
        return "A search with --wing never returns a drawer that has none, such as one that was swept in."
    if standing.cause == "other_wing":
        wings = _some([f"the wing {holder.wing}" for holder in holders if holder.wing])
        return f"The search was of the wing {search.wing}, and the text is in {wings}."
    in_wing = (holder for holder in holders if search.wing in (None, holder.wing))
    rooms = _some([f"the room {holder.room}" if holder.room else "no room" for holder in in_wing])
    return f"The search was of the room {search.room}, and the text is in {rooms}."


def _about_the_embedder(standing: Standing) -> Iterator[str]:
    unread = standing.unread
    if unread.past_window:
        where = "comes after them" if unread.past_window == 1 else "runs on past them"
        yield (
            f"The embedder reads the first {unread.edge:,} of this drawer's {len(standing.holder.content):,} "
            f"characters, and the text {where}."
        )
        alone = f"On its own, the text would have a similarity of {standing.similarity_if_read:.3f} to the query"
        yield f"{alone}, which is enough." if standing.cause == "past_window" else f"{alone}: still too little."
        if standing.fitting_size:
            yield f"Cut at a chunk_size of {standing.fitting_size:,}, all of this drawer would be read."
    shares = {"the text": unread.unknown, "the query": standing.unknown_in_query}
    if unknown := [f"{share:.0%} of {what}" for what, share in shares.items() if share]:
        yield f"The embedder reads {' and '.join(unknown)} as [UNK], its one sign for all that it does not know."


def _about_the_words(standing: Standing) -> str:
    """Say why a drawer scores nothing for shared words, though it may seem to have some."""
    query, content = standing.search.query.lower(), standing.holder.content.lower()
    if any(map(is_unspaced, query)):
        return "It scores nothing for words, since all that stands between two spaces or marks counts as one word."
    own = _LONG_WORD.findall(content)
    if inside := [f"“{word}”" for word in _LONG_WORD.findall(query) if word in content and word not in own]:
        return f"It scores nothing for words, since it has {_some(inside)} only inside longer ones."
    return "It has none of the query's words."


def _about_the_contest(standing: Standing) -> Iterator[str]:
    """Say at which of the search's two steps the drawer fell out, and how narrowly."""
    candidates, similarity, needed = standing.candidates, standing.similarity or 0, standing.similarity_needed
    taken = f"Search ranks only the {counted(candidates.fetched, 'drawer')} nearest by vector"
    if hit := standing.hit:
        last = standing.last_result
        yield (
            f"It is one of the {candidates.fetched:,} nearest by vector, but ranks {standing.place:,} once "
            "shared words count too: "
            f"its score of {hit.score:.3f} is {_gap(last.score - hit.score)} short of the last result's."
        )
        if not hit.bm25:
            yield _about_the_words(standing)
    elif similarity > needed or not candidates.hits:
        yield (
            f"{taken}. This one is near enough, with a similarity of {similarity:.3f}, but the palace's "
            "index is approximate and passed it over."
        )
    else:
        last = min(candidates.hits, key=attrgetter("similarity"))
        gap = f"of {similarity:.3f} is {_gap(needed - similarity)} short of"
        if not similarity:  # MemPalace counts none below zero
            gap = f"is zero, against {needed:.3f} for"
        position = f"number {standing.position:,}" if standing.position else f"not among the nearest {FARTHEST:,}"
        yield (
            f"{taken}, whatever words the others have. This one is {position}: its similarity {gap} the last of them, "
            f"{_name(last.source_file, last.chunk_index)}."
        )
    if (copies := candidates.fetched - len(candidates.hits)) and not hit:
        yield f"Copies of other candidates took {copies:,} of those places."


def _explanation(ranking: Ranking, standing: Standing) -> Iterator[str]:
    holders = ranking.sought.holders
    if standing.holder.is_part:
        parts = _some([_name_of_holder(holder) for holder in holders])
        yield f"No drawer has all of the text, since a cut splits it: {parts} each have a part."
    if ranking.unfiltered:
        yield _about_the_filter(standing, holders)
        standing = ranking.unfiltered
        if standing.cause:
            yield f"Without that filter it is still not returned: {_HEADLINES[standing.cause]}."
    if standing.cause:
        yield from _about_the_embedder(standing)
        yield from _about_the_contest(standing)
    if (hit := standing.hit) and hit.id != standing.holder.id:
        yield f"It is folded into {_name(hit.source_file, hit.chunk_index)}, which has the same text."


def _headline(ranking: Ranking) -> Line:
    if not (standing := ranking.standing):
        return [StyledText("Not returned: no drawer holds the text", "error"), StyledText(" (not_stored)", "dim")]
    if standing.rank:
        outcome = f"returned at rank {standing.rank:,} of {len(ranking.results):,}"
    else:
        outcome = f"not returned: {_HEADLINES[standing.cause or '']}"
    said = f"The nearest passage is {outcome}" if ranking.sought.is_near else outcome[0].upper() + outcome[1:]
    facts = "; ".join(filter(None, [_name_of_holder(standing.holder), standing.cause]))
    return [StyledText(said, "good" if standing.rank else "error"), StyledText(f" ({facts})", "dim")]


def _match_lines(matches: Sequence[Match]) -> Iterator[Line]:
    for path, in_file in groupby(matches[:_MOST_NAMED], attrgetter("path")):
        yield [StyledText(path or "", "strong")]
        yield from ([StyledText("  "), *match_line(match)] for match in in_file)
    if len(matches) > _MOST_NAMED:
        yield [StyledText(f"and {len(matches) - _MOST_NAMED:,} more", "dim")]


def _why_not_stored(sought: Sought) -> Iterator[Line]:
    """Give what `why` says of the text, or of the passages near to it."""
    if sought.is_near:
        yield [StyledText("No drawer has the text letter for letter (not_stored). This comes near:")]
        yield from _match_lines([match for match in sought.found.near if match.drawers] or sought.found.near)
        if not sought.unmined:
            return
    if not sought.passages:
        yield [StyledText("Neither it nor anything near it is in a drawer, or in a file of the mined folders.")]
    elif sought.unmined:
        what = "A near passage" if sought.unmined[0].near else "The text itself"
        yield [StyledText(f"{what} is in a file of which the palace has nothing:")]
    elif not sought.found.matches:
        yield [StyledText("These passages come near to it:")]
    yield from _match_lines(sought.passages)


def _hit_lines(ranking: Ranking, rank: int, hit: Hit) -> Iterator[Line]:
    is_sought = ranking.is_sought(hit)
    copies = f" · and {len(hit.copies):,} with the same text" if hit.copies else ""
    scores = f"{'▸' if is_sought else ' '}{rank:>3}  {hit.score:.3f}  {hit.similarity:>10.3f}  {hit.bm25:>5.2f}  "
    yield [
        StyledText(scores + _name(hit.source_file, hit.chunk_index), "good" if is_sought else "plain"),
        StyledText(copies, "dim"),
    ]
    yield [StyledText(f"      {clipped(printable(' '.join(hit.content.split())), _OPENING_WIDTH)}", "dim")]


def _result_lines(ranking: Ranking) -> Iterator[Line]:
    """List the first results and the last, and the drawer's own line if it was a candidate."""
    if not ranking.results:
        yield [StyledText("The search returns nothing: no drawer passes its filters.", "dim")]
        return
    standing = ranking.standing
    hits = standing.candidates.hits if standing else ranking.results
    count, own = len(ranking.results), standing.place if standing else None
    yield [StyledText("rank  score  similarity  words", "dim")]
    for rank in sorted({*range(1, min(count, _MOST_LISTED) + 1), count, own or count}):
        if rank > count:
            yield [StyledText("      not returned:", "dim")]
        yield from _hit_lines(ranking, rank, hits[rank - 1])


def _change(ranking: Ranking, working: WorkingSearch) -> str:
    """Say how a search that works differs from the one that was asked."""
    changes = {
        "filters": [],
        "results": [f"with {working.search.results:,} results"],
        "own_words": ["by the text's own words"],
        "words_around": ["by the words around the text"],
        "opening_words": ["by the drawer's first words"],
    }[working.kind]
    asked, tried = ranking.search, working.search
    for name, before, after in (("wing", asked.wing, tried.wing), ("room", asked.room, tried.room)):
        if before != after:
            changes.append(f"in the {name} {after}" if after else f"without --{name}")
    return ", ".join(changes)


def _lines_of_what_works(ranking: Ranking) -> Iterator[Line]:
    if not ranking.found_by:
        tried = f"its own wing and room, up to {MOST_RESULTS} results, the text, its sentence, the drawer's first words"
        yield [StyledText(f"Nothing that was tried finds it: {tried}.", "warning")]
        return
    yield [StyledText("Tried on a copy of the palace, and found:", "strong")]
    for working in ranking.found_by:
        yield [StyledText(f"at rank {working.rank:,}, {_change(ranking, working)}:", "note")]
        yield [StyledText(f"  {shell_line(working.command)}")]


def _outcome_lines(ranking: Ranking) -> Iterator[Line]:
    """Lead with a loss if the text is lost, and otherwise with what the search did."""
    standing, sought = ranking.standing, ranking.sought
    explanation = list(_explanation(ranking, standing)) if standing else []
    is_changed = sought.is_near and bool(sought.found.matches)
    if standing and is_changed:
        yield [StyledText("No drawer holds the text as its file has it", "error"), StyledText(" (not_stored)", "dim")]
        yield from (*_match_lines(sought.found.matches), [])
        explanation.insert(0, f"That passage is “{standing.holder.content[slice(*standing.holder.spans[0])]}”.")
    yield _headline(ranking)
    if explanation:
        yield [StyledText(" ".join(explanation))]
    if ranking.cause == "not_stored" and not is_changed:
        yield from [[]] if explanation else []
        yield from _why_not_stored(sought)


def ranking_lines(ranking: Ranking) -> list[Line]:
    """Tell the outcome, its cause and what to do, which a small screen shows first, and then list the results."""
    standing, lines = ranking.standing, list(_outcome_lines(ranking))
    if standing and not standing.rank:
        lines += [[], *_lines_of_what_works(ranking)]
    if remedy := ranking.sought.remedy:
        heading, *commands = remedy_lines(remedy)
        lines += [[], [heading], *([StyledText("  "), command] for command in commands)]
    lines += [[], *_result_lines(ranking)]
    return [[part._replace(text=printable(part.text)) for part in line] for line in lines]
