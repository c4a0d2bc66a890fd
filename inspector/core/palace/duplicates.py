"""Chats that a palace holds twice: swept and mined, mined from two copies, or mined beside a whole transcript."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from inspector.core.palace.filings import CHAT_MINER, EXTRACTOR, SWEEPER, Filing
from inspector.core.palace.stored_source import StoredSource
from inspector.core.review.rescue_folder import passages_on_record

_SPEAKER_MARKS = re.compile(r"^(?:\\?> *)?(?:\[[^\]]{1,60}\] )?")
_SHORTEST_LINE = 16  # anything shorter is in many chats by chance
_FEWEST_LINES = 3
_MOST_HOLDERS = 6  # a line in more chats than this is boilerplate
_SHARE = 0.6  # of the shorter chat's text


def _telling_lines(texts: Sequence[str]) -> dict[int, int]:
    """Map the hash of each line that may tell one chat from another to its length."""
    lines = (_SPEAKER_MARKS.sub("", line.strip()) for text in texts for line in text.split("\n"))
    return {hash(line): len(line) for line in lines if len(line) >= _SHORTEST_LINE}


def _sharing_most_lines(chats: Sequence[StoredSource]) -> dict[str, set[str]]:
    """Map each source to those that have most of its text, or most of whose text it has."""
    lines = {stored.filing.source_file: _telling_lines(stored.texts()) for stored in chats}
    sizes = {source_file: sum(own.values()) for source_file, own in lines.items()}
    holders: dict[int, list[str]] = defaultdict(list)
    for source_file, own in lines.items():
        for line in own:
            holders[line].append(source_file)
    found = {}
    for source_file, own in lines.items():
        shared: dict[str, list[int]] = defaultdict(list)
        for line, length in own.items():
            for other in holders[line] if len(holders[line]) <= _MOST_HOLDERS else ():
                shared[other].append(length)
        found[source_file] = {
            other
            for other, lengths in shared.items()
            if len(lengths) >= _FEWEST_LINES and sum(lengths) >= _SHARE * min(sizes[source_file], sizes[other])
        }
    return found


def copies_among(sources: Sequence[StoredSource]) -> dict[str, list[str]]:
    """Map each mined chat that is also stored under other names to those names.

    A rescue of only the lost speech is no copy, though it repeats some words to make sense.
    """
    on_record = cache(passages_on_record)
    chats = [
        stored
        for stored in sources
        if stored.filing.writer == CHAT_MINER and not on_record(stored.path.parent).get(stored.path.name)
    ]
    copies = _sharing_most_lines(chats) if len(chats) > 1 else {}
    by_digest: dict[str, set[str]] = defaultdict(set)
    for stored in chats:
        for digest in stored.filing.digests:
            by_digest[digest].add(stored.filing.source_file)
    for same in by_digest.values():
        for source_file in same:
            copies.setdefault(source_file, set()).update(same)
    return {name: sorted(others - {name}) for name, others in copies.items() if others - {name}}


def other_ways_in(stored: StoredSource) -> list[Filing]:
    """Return the drawers that other writers made of the same chat. Only the first of the writers gets them."""
    writers = (CHAT_MINER, EXTRACTOR, SWEEPER)
    if stored.filing.writer not in writers:
        return []
    return [other for other in stored.others if other.writer in writers[writers.index(stored.filing.writer) + 1 :]]
