"""One character's story: what it is, where it came from and what became of it."""

from inspector.core.accounts.span import Range, Reason
from inspector.core.sources.source import Source
from inspector.core.trace import RAW, StageKind
from inspector.view.diff.diff import Cursor, Diff
from inspector.view.diff.layout import LEFT
from inspector.view.pane import Story
from inspector.view.text.embedder import unseen_line
from inspector.view.text.glyphs import character_name, printable, stand_in
from inspector.view.text.wording import StyledText, whereabouts_line
from inspector.view.unseen import unseen_within


def _identity(character: str, is_raw: bool, raw_offset: int | None, source: Source) -> str:
    """Describe a character: its name, its bytes and its place in the source."""
    if is_raw and "\udc80" <= character <= "\udcff":
        facts = [f"byte 0x{ord(character) - 0xDC00:02X}", "not UTF-8"]
    else:
        spelling = character.encode("utf-8", "surrogatepass").hex(" ").upper()
        facts = [f"{stand_in(character) or character}  {character_name(character)}".lstrip(), f"UTF-8 {spelling}"]
    if source.is_bytes and raw_offset is not None:
        facts.append(f"raw offset {raw_offset:,} (0x{raw_offset:X}), line {source.line_at(raw_offset):,}")
    return " · ".join(facts)


def _whereabouts(diff: Diff, cursor: Cursor, has_died: bool) -> StyledText | None:
    """Say which drawers hold the character at the cursor, or return None if this diff leads to no drawers."""
    if not diff.trace.mode or diff.trace.all_stages[diff.stages.until].kind is StageKind.SANITIZER:
        return None
    if has_died:
        return StyledText("in no drawer", "dim")
    found = diff.sheet(cursor.sheet).window.whereabouts(diff.stages[cursor.side], cursor.offset)
    if not found:
        return StyledText("its drawer is not known yet", "dim")
    return StyledText(whereabouts_line(*found), "good" if found.drawers else "warning")


def _unseen(diff: Diff, cursor: Cursor) -> StyledText | None:
    """Say why the embedder does not see the character at the cursor, or return None if it does or it is not stored."""
    found = diff.trace.unseen(diff.sheet(cursor.sheet).window, diff.stages[cursor.side])
    return unseen_line(unseen_within(found, cursor.offset, cursor.offset + 1))


def story(diff: Diff, cursor: Cursor, unescaped: str | None = None) -> Story | None:
    """Tell what the character at the cursor is and what became of it, or return None if there is none.

    `unescaped` is the character that a JSON escape at the cursor stands for.
    """
    sheet, trace = diff.sheet(cursor.sheet), diff.trace
    if cursor.offset >= len(sheet.texts[cursor.side]):
        return None
    stage, of_bytes = diff.stages[cursor.side], trace.source.is_bytes
    life = sheet.window.life(stage, cursor.offset, until=max(trace.end_to_end.until, diff.stages.until))
    character = unescaped or sheet.texts[cursor.side][cursor.offset]
    identity = _identity(character, of_bytes and stage == RAW, life.raw_offset, trace.source)

    def by(number: int, reason: Reason) -> str:
        name = trace.all_stages[number].name
        return f"by stage {number} {name}: {reason.text}" if of_bytes else f"by {name}: {reason.text}"

    told = []
    if birth := life.birth:
        told.append(
            f"{'put in as a replacement' if birth.is_replacement else 'inserted'} {by(birth.stage, birth.reason)}"
        )
    if death := life.death:
        told.append(f"{'replaced' if death.is_replacement else 'removed'} {by(death.stage, death.reason)}")
    whereabouts = _whereabouts(diff, cursor, has_died=death is not None)
    stored = whereabouts, _unseen(diff, cursor) if whereabouts and not death else None
    if blamed := (death or birth) if cursor.side == LEFT else (birth or death):
        return Story(identity, printable("; then ".join(told)), blamed.stage, *stored)
    span = sheet.span_at(cursor.side, cursor.offset)
    if span.reason and span.reason.carries:
        carried = printable(f"kept; {span.reason.nature.value} {by(span.stage, span.reason)}")
        return Story(identity, carried, span.stage, *stored)
    if trace.error:
        return Story(identity, "unchanged up to the stage that failed", None, whereabouts)
    kept = "kept by every transform" if trace.mode else "kept by every stage"
    return Story(identity, kept if of_bytes else "kept", None, *stored)


def counterpart(diff: Diff, cursor: Cursor) -> tuple[int, Range] | None:
    """Return the sheet and range of the cursor's character on the other side, or of what replaced it."""
    sheet, other = diff.sheet(cursor.sheet), 1 - cursor.side
    if cursor.offset >= len(sheet.texts[cursor.side]):
        return None
    until = diff.stages[other]
    found = sheet.window.counterpart(cursor.offset, diff.stages[cursor.side], until)
    if not found:
        return None
    start, end = found
    if 0 <= start < len(sheet.texts[other]):
        return cursor.sheet, found
    # Text that moved lies on another sheet.
    number = diff.trace.window_at(sheet.window.raw_offset(until, start))
    here = sheet.window.first_character(until)
    for candidate in range(number, min(number + 2, diff.sheet_count)):
        there = diff.trace.window(candidate)
        if here is not None and (first := there.first_character(until)) is not None:
            shift = here - first
            if start + shift < len(there.text(until)):
                return candidate, Range(start + shift, end + shift)
    return None
