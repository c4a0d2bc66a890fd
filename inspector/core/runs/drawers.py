"""The drawers of a run: cutting its text, and asking which drawer holds what."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.mining.chunking import Chunking, RunDrawers, storage
from inspector.core.mining.cutting import conversations_starting, cut, exclusion_for
from inspector.core.mining.embedder import Embedder, UnknownEmbedder
from inspector.core.mining.settings import Mine
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Run
from inspector.core.sources.source import Source
from inspector.core.transforms.conversations.turns import CONVERSATION_GAP, conversations_format_transcript

if TYPE_CHECKING:  # slow to import
    from inspector.core.mining.routing import Routing

_MOST_TRIMMED = 1000


class Drawer(NamedTuple):
    """One piece of a source, as a palace stores it.

    `raw_start` and `raw_end` are in bytes. They and `line` are None if its place in the source is not known.
    `wing`, `room` and `metadata` are None if it has none, or if they are not known. Only a predicted drawer has the
    reasons for its wing and room. The embedder reads its first `embedded_characters`, if that is known.
    """

    source_file: str
    chunk_index: int
    content: str
    id: str | None = None
    raw_start: int | None = None
    raw_end: int | None = None
    line: int | None = None
    wing: str | None = None
    room: str | None = None
    metadata: Mapping[str, Any] | None = None
    wing_reason: str | None = None
    room_reason: str | None = None
    embedded_characters: int | None = None


class Whereabouts(NamedTuple):
    """The drawers that hold some text, or else the reason why none does."""

    drawers: tuple[int, ...] = ()
    not_stored: str | None = None


class Cut(NamedTuple):
    """One end of a drawer, at an offset in some stage's text."""

    offset: int
    drawer: int
    opens: bool


def name_drawers(indexes: Sequence[int]) -> str:
    """Name some drawers in words, such as "drawer 3", "drawers 1 and 2" or "drawers 4 to 9"."""
    *others, last = indexes
    if len(others) > 2:
        return f"drawers {others[0]} to {last}" if last - others[0] == len(others) else f"{len(indexes)} drawers"
    return f"drawers {', '.join(map(str, others))} and {last}" if others else f"drawer {last}"


def conversation_starts(run: Run) -> list[int]:
    """Find where a bundle's conversations start after a gap, counting from the run's own part of its output."""
    last = run.last_transform
    start, end = run.own(last)
    starts = (
        run.position(change.new_end, stage, last)
        for stage in run.transformed
        if run.plan[stage].transform is conversations_format_transcript
        for change in run.account(stage)
        if change.reason is CONVERSATION_GAP
    )
    return [offset - start for offset in starts if start < offset <= end]


def cut_whole(run: Run, source: Source, mine: Mine) -> RunDrawers:
    """Cut the output of a run over the whole source into drawers, as the mine would."""
    eligibility = source.eligibility_in(mine)
    if run.error:
        return RunDrawers(Chunking.of_nothing(0, eligibility.exclusion(mine.mode) or exclusion_for(run.error)), 0)
    text = run.text(run.last_transform)
    if source.in_bundle and mine.mode == "convos" and not eligibility.convos:
        return source.in_bundle.siblings.cut(source.in_bundle.place, text, mine, eligibility)
    conversations = conversations_starting(conversation_starts(run) if source.may_be_bundle else (), len(text))
    return RunDrawers(cut(text, mine, eligibility, conversations), 0, text)


def raw_range(run: Run, start: int, end: int) -> Range:
    """Return the bytes of the source that a range of the last transform's text came from."""
    last = run.last_transform
    raw = run.follow([Range(start, end)], last, RAW)
    if not raw:
        nearest = run.place(last, start).raw_offset
        return Range(nearest, nearest)
    return Range(run.byte_offset(min(first for first, _ in raw)), run.byte_offset(max(stop for _, stop in raw)))


def drawer_contents(placed: RunDrawers, mine: Mine) -> list[str]:
    """Return the text of each drawer, as the palace's storage would keep it."""
    store = storage(mine.backend)
    return [store(placed.chunking.content(index, placed.text or "")) for index in placed.own]


def raw_ranges_of_drawers(run: Run) -> dict[int, Range]:
    """Map each drawer that reaches into the run to the source's bytes for that part of it."""
    assert run.placed
    chunking, base, (first, stop) = run.placed.chunking, run.placed.base, run.own(run.last_transform)
    ranges = {}
    for index in chunking.touching(base + first, base + stop) if run.margins else run.placed.own:
        ends = chunking.starts[index], chunking.ends[index]
        ranges[index] = raw_range(run, *(min(max(offset - base, first), stop) for offset in ends))
    return ranges


def list_drawers(
    placed: RunDrawers, raw_ranges: Iterable[dict[int, Range]], source: Source, mine: Mine, routing: "Routing"
) -> list[Drawer]:
    """List the drawers with their places in the source. `raw_ranges` has one mapping for each run, in order."""
    whole: dict[int, Range] = {}
    for ranges in raw_ranges:
        for index, part in ranges.items():
            earlier = whole.get(index)
            if not earlier or earlier.start == earlier.end:  # an empty part is text that a stage inserted
                whole[index] = part
            elif part.start < part.end:
                whole[index] = Range(earlier.start, part.end)
    source_file = os.path.realpath(source.path) if source.path else source.name
    new_drawer = partial(
        Drawer, wing=routing.wing, room=routing.room, wing_reason=routing.wing_reason, room_reason=routing.room_reason
    )
    return [
        new_drawer(source_file, index, content, None, *whole[index], source.line_at(whole[index][0]))
        for index, content in zip(placed.own, drawer_contents(placed, mine), strict=True)
    ]


def with_windows(drawers: list[Drawer], embedder: Embedder | UnknownEmbedder | None) -> list[Drawer]:
    """Give each drawer the edge of the embedder's window, if the embedder is known."""
    if not isinstance(embedder, Embedder):
        return drawers
    return [one._replace(embedded_characters=embedder.read(one.content).embedded_characters) for one in drawers]


def _find_content(text: str, content: str, near: int) -> Range | None:
    """Find a drawer's content in a text from `near` on, line by line if a chat's chunker has trimmed within it."""
    if (start := text.find(content, near)) >= 0:
        return Range(start, start + len(content))
    lines = [line.strip() for line in content.split("\n") if line.strip()]
    start = text.find(lines[0], near)
    while start >= 0:
        end = start
        for line in lines:
            at = text.find(line, end, end + len(line) + _MOST_TRIMMED)
            if at < 0 or text[end:at].strip():
                break
            end = at + len(line)
        else:
            return Range(start, end)
        start = text.find(lines[0], start + 1)
    return None


def locate_drawers(run: Run, contents: Iterable[str]) -> Iterator[Range | None]:
    """Yield the source's bytes for each stored drawer, or None for one that is not in the run's output.

    Each is sought after the one before, and failing that from the start.
    """
    text = "" if run.error else run.text(run.last_transform).replace("\0", "\ufffd")
    near = 0
    for content in contents:
        content = content.replace("\0", "\ufffd")
        found = (_find_content(text, content, near) or _find_content(text, content, 0)) if content.strip() else None
        near = found[0] + 1 if found else near
        yield raw_range(run, *found) if found else None


def whereabouts(run: Run, stage: int, start: int, end: int) -> Whereabouts:
    """Find the drawers that hold a range of a stage's text, or the reason why none does.

    A drawer holds it only if all that is left of it is there, however changed.
    """
    assert run.placed
    chunking, base = run.placed.chunking, run.placed.base
    if chunking.exclusion:
        return Whereabouts(not_stored=chunking.exclusion.reason)
    last = run.last_transform
    survivors = run.follow([Range(start, end)], stage, last)
    if not run.follow(survivors, last, run.last):
        *_, ending = run.events([Range(start, end)], stage, run.last if stage <= run.last else last)
        blame = "" if ending.stage in run.plan.mining else f"{run.plan[ending.stage].transform.name} took it out: "
        return Whereabouts(not_stored=blame + ending.reason.text)
    first, stop = base + min(survivors)[0], base + max(survivors)[1]
    if holding := chunking.holding(first, stop):
        return Whereabouts(tuple(holding))
    if lost := next((gap.exclusion for gap in chunking.removals_in(first, stop) if gap.exclusion), None):
        return Whereabouts(not_stored=f"part of it is in no drawer: {lost.reason}")
    touching = chunking.touching(first, stop)
    if len(touching) == 1:
        return Whereabouts(not_stored=f"drawer {touching[0]} has it without the whitespace at its edge")
    return Whereabouts(not_stored=f"a cut splits it between {name_drawers(touching)}")


def cuts_in(run: Run, stage: int, bounds: Range) -> list[Cut]:
    """List both ends of each drawer that reaches into `bounds` of the last transform's text, as offsets in `stage`."""
    if not run.placed:
        return []
    chunking, base = run.placed.chunking, run.placed.base
    start, end = bounds
    found = []
    for index in chunking.touching(base + start, base + end):
        for offset, opens in ((chunking.starts[index] - base, True), (chunking.ends[index] - base, False)):
            # One outside the bounds is put just outside them, where it still tells that the drawer goes on.
            at = run.position(min(max(offset, start), end), run.last_transform, stage)
            if not start <= offset <= end:
                at += 1 if offset > end else -1
            found.append(Cut(at, index, opens))
    return sorted(found, key=lambda cut: (cut.offset, cut.drawer, not cut.opens))
