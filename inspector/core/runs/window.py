"""A few kilobytes of a source seen through every stage: the unit in which diffs are worked out."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.core.accounts.compose import compose
from inspector.core.accounts.span import Range, Span
from inspector.core.runs.drawers import Cut, Whereabouts, cuts_in, whereabouts
from inspector.core.runs.pipeline import RAW, StagePair
from inspector.core.runs.run import Event, Place, Run


class TextBefore(NamedTuple):
    """How much of a stage's whole text comes before some point."""

    line_feeds: int
    characters: int | None  # None where only the lines have been counted


class Life(NamedTuple):
    """One character's history: the byte that it came from, and the events that made it and removed it, if any."""

    raw_offset: int | None  # None if a stage made it up
    birth: Event | None
    death: Event | None


class Window:
    """A few kilobytes of a source at every stage. Its offsets count from the start of its own text at that stage.

    `run` and `bounds` are for the core alone: a run may be the whole source or a block around the window.
    """

    def __init__(
        self, number: int, run: Run, raw: Range, is_last: bool, before: Callable[[Run, int, int], TextBefore | None]
    ) -> None:
        self.number = number
        self.is_last = is_last
        self.run = run
        self._bounds = {RAW: raw}
        self._before = before

    def bounds(self, stage: int) -> Range:
        """Return where the window lies in the run's text at a stage."""
        if stage not in self._bounds:
            account, (start, end) = self.run.account(stage), self.bounds(self.run.plan[stage].reads)
            stop = len(self.run.text(stage)) if self.is_last else account.position(end)
            self._bounds[stage] = Range(account.position(start), stop)
        return self._bounds[stage]

    def _start(self, stage: int) -> int:
        return self.bounds(stage)[0]

    def text(self, stage: int) -> str:
        start, end = self.bounds(stage)
        return self.run.text(stage)[start:end]

    def has_text_before(self, stage: int) -> bool:
        return self._start(stage) > 0

    def starts_a_line(self, stage: int) -> bool:
        return not self.has_text_before(stage) or self.run.text(stage)[self._start(stage) - 1] == "\n"

    def ends_without_line_feed(self, stage: int) -> bool:
        """Tell whether the stage's whole text ends in this window, in an unfinished line."""
        return self.is_last and self.run.text(stage)[-1:] not in ("", "\n")

    def first_line(self, stage: int) -> int | None:
        """Return the number of the line on which the window starts, or None until the text before it is counted."""
        before = self._before(self.run, stage, self._start(stage))
        return None if before is None else before.line_feeds + 1

    def first_character(self, stage: int) -> int | None:
        """Return the window's offset in the stage's whole text, or None until the text before it is counted."""
        before = self._before(self.run, stage, self._start(stage))
        return None if before is None else before.characters

    def raw_bytes(self, raw_text: str) -> bytes:
        return self.run.raw_bytes(raw_text)

    def raw_offset(self, stage: int, offset: int) -> int:
        """Return the byte offset in the source of the gap before a character."""
        return self.run.byte_offset(self.run.position(self._start(stage) + offset, stage, RAW))

    def place(self, stage: int, offset: int) -> Place:
        return self.run.place(stage, self._start(stage) + offset)

    def offset_of(self, place: Place, stage: int) -> int:
        """Return where a place's character is at a stage, or would have been. That may be just outside the window."""
        is_born = place.stage in self.run.plan.between(RAW, stage)
        born, delta = (place.stage, place.delta) if is_born else (RAW, 0)
        offset = self.run.position(self.run.character_offset(place.raw_offset), RAW, born) + delta
        return self.across(offset - self._start(born), born, stage)

    def across(self, offset: int, since: int, until: int) -> int:
        """Return where a character of one stage is in another, or would have been. That may be outside the window."""
        at = self._start(since) + offset
        survivors = self.run.follow([Range(at, at + 1)], since, until)
        there = survivors[0][0] if survivors else self.run.position(at, since, until)
        return there - self._start(until)

    def counterpart(self, offset: int, since: int, until: int) -> Range | None:
        """Find the same character at another stage, or what replaced it, or None. It may be outside the window."""
        run, at = self.run, self._start(since) + offset
        ranges = run.follow([Range(at, at + 1)], since, until)
        if not ranges:
            for event in run.events([Range(at, at + 1)], since, until):
                seen_at = event.stage if since < until else run.plan[event.stage].reads
                ranges = run.follow([event.counterpart], seen_at, until)
        if not ranges:
            return None
        start, end = ranges[0]
        return Range(start - self._start(until), end - self._start(until))

    def life(self, stage: int, offset: int, until: int) -> Life:
        """Follow a character back to the source, and on as far as `until`."""
        run, at = self.run, self._start(stage) + offset
        character = [Range(at, at + 1)]
        raw = run.follow(character, stage, RAW)
        birth = next((event for event in run.events(character, stage, RAW) if event.ended), None)
        death = next((event for event in run.events(character, stage, until) if event.ended), None)
        return Life(run.byte_offset(raw[0][0]) if raw else None, birth, death)

    def whereabouts(self, stage: int, offset: int) -> Whereabouts | None:
        """Find the drawers that hold a character. Return None with no mine, or while the drawers are not known."""
        at = self._start(stage) + offset
        return whereabouts(self.run, stage, at, at + 1) if self.run.placed else None

    def cuts(self, stage: int) -> list[Cut]:
        """List the ends of each drawer that reaches into the window. Stages before the last transform have none."""
        plan = self.run.plan
        if self.run.error or stage not in (plan.last_transform, *plan.mining):
            return []
        found = cuts_in(self.run, stage, self.bounds(plan.last_transform))
        return [cut._replace(offset=cut.offset - self._start(stage)) for cut in found]

    def touched(self, stages: StagePair) -> bool:
        """Tell whether any stage between the two changes something in the window."""
        run = self.run
        changing = [stage for stage in run.plan.between(*stages) if run.changed(stage)]
        return any(run.account(stage).touches(*self.bounds(run.plan[stage].reads)) for stage in changing)

    def spans(self, stages: StagePair) -> list[Span]:
        """Compose the window's part of the accounts between two stages into one list of spans."""
        start, end = self.bounds(stages.since)
        composed = [Span(0, end - start, 0, end - start)] if start < end else []
        for stage in self.run.plan.between(*stages):
            account, (start, end) = self.run.account(stage), self.bounds(self.run.plan[stage].reads)
            if account.touches(start, end):
                later, new_start = account.spans(start, end, last=self.is_last), self._start(stage)
                composed = compose(composed, [span.shifted(-start, -new_start) for span in later], stage)
        return composed
