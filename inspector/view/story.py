"""One character's story: what it is, where it came from and what became of it."""

from typing import NamedTuple

from inspector.core.account import Nature, Range
from inspector.core.why import Event, events
from inspector.view.diff import Diff
from inspector.view.glyphs import character_name, printable, stand_in
from inspector.view.page import LEFT
from inspector.view.viewport import Cursor


class Story(NamedTuple):
    identity: str
    fate: str
    stage: int | None  # the stage to blame


def _is_replacement(event: Event) -> bool:
    return event.counterpart[0] < event.counterpart[1]


def story(diff: Diff, cursor: Cursor) -> Story | None:
    page, trace = diff.page(cursor.page), diff.trace
    run, stage, at = page.window.run, page.stages[cursor.side], page.start(cursor.side) + cursor.offset
    if cursor.offset >= len(page.texts[cursor.side]):
        return None
    character, span = run.text(stage)[at], [(at, at + 1)]
    if run.is_bytes and not stage and "\udc80" <= character <= "\udcff":
        facts = [f"byte 0x{ord(character) - 0xDC00:02X}", "not UTF-8"]
    else:
        spelling = character.encode("utf-8", "surrogatepass").hex(" ").upper()
        facts = [
            f"{stand_in(character) or character}  {character_name(character)}".lstrip(),
            f"UTF-8 {spelling}",
        ]
    if run.is_bytes and (raw := run.follow(span, stage, 0)):
        offset = run.byte_offset(raw[0][0])
        facts.append(f"raw offset {offset:,} (0x{offset:X}), line {trace.source.line_at(offset):,}")

    def by(event: Event) -> str:
        name = trace.stage_name(event.stage)
        return f"{f'stage {event.stage} ' if run.is_bytes else ''}{name}: {event.reason.text}"

    last = max(len(run.effects), page.stages[1])
    birth, death = (next((e for e in events(run, span, stage, until) if e.ended), None) for until in (0, last))
    told = [f"{'put in as a replacement' if _is_replacement(birth) else 'inserted'} by {by(birth)}"] if birth else []
    told += [f"{'replaced' if _is_replacement(death) else 'removed'} by {by(death)}"] if death else []
    if not told:
        carried = page.span_at(cursor.side, cursor.offset)
        if carried.reason and carried.reason.nature in (Nature.RESPELLED, Nature.MOVED):
            told = [f"kept; {carried.reason.nature.value} by {by(Event(carried.stage, carried.reason, (0, 0), False))}"]
            return Story(" · ".join(facts), printable(told[0]), carried.stage)
    blamed = (death or birth) if cursor.side == LEFT else (birth or death)
    kept = "kept by every stage" if run.is_bytes and not run.error else "kept"
    return Story(" · ".join(facts), printable("; then ".join(told) or kept), blamed.stage if blamed else None)


def counterpart(diff: Diff, cursor: Cursor) -> tuple[int, Range] | None:
    """The page and range of the same character on the other side, or of what replaced it."""
    page, other = diff.page(cursor.page), 1 - cursor.side
    run, at = page.window.run, page.start(cursor.side) + cursor.offset
    since, until = page.stages[cursor.side], page.stages[other]
    if cursor.offset >= len(page.texts[cursor.side]):
        return None
    ranges = run.follow([(at, at + 1)], since, until)
    for event in events(run, [(at, at + 1)], since, until) if not ranges else ():
        ranges = run.follow([event.counterpart], event.stage - (since > until), until)
    if not ranges:
        return None
    start, end = ranges[0]
    number = cursor.page
    if not diff.trace.in_blocks:  # moved text may lie on another page
        number = diff.trace.coverage.window_at(run.byte_offset(run.position(start, until, 0)))
        number += number + 1 < diff.page_count and start >= diff.page(number).window.bounds(until)[1]
    base = diff.page(number).start(other)
    return number, (start - base, end - base)
