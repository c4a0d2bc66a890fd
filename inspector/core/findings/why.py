"""Finding text in the source or any stage, and telling what became of it."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple

from inspector.core.accounts.span import Nature, Range
from inspector.core.mining.embedder import Cause
from inspector.core.runs.drawers import Whereabouts, name_drawers, whereabouts
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Event, Origin, Place, Run
from inspector.core.sources.source import Source

MatchFate = Literal["kept", "changed", "removed", "inserted"]
LONGEST_ESCAPE = 12  # characters: a surrogate pair in JSON
_CONTEXT = 25
_NOT_IN_JSON = ("stage_number", "place", "last", "unseen_cause", "near", "is_in_raw_json")
_OPENS_AS_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:{\s*"|\[\s*[{\["])')


@dataclass(frozen=True)
class Match:
    """One occurrence of the text that was searched for, and what became of it.

    `fate` tells what the transforms did. `stage` is None if the text was kept, and `raw_offset` (in bytes) is None if a
    stage made it up. `drawers` lists those that hold it, and is None if no mine is followed. `wing` and `room`
    are those of its file's drawers, and are None if there are none. `embedded` tells whether some drawer's window has
    all of it, and is None if the embedder is not known. `near` is the passage that was found in place of a text
    that is not there letter for letter.
    """

    fate: MatchFate
    stage: str | None
    reason: str
    raw_offset: int | None
    line: int
    context: str = field(repr=False)
    stage_number: int = field(repr=False)
    place: Place = field(repr=False)
    path: str | None = None
    item: str | None = None
    drawers: list[int] | None = None
    not_stored: str | None = None
    drawer_ids: list[str] = field(default_factory=list, repr=False)  # in a palace
    last: Place | None = field(default=None, repr=False)  # of its last character
    wing: str | None = None
    room: str | None = None
    embedded: bool | None = None
    unseen_cause: Cause | None = field(default=None, repr=False)  # why the embedder does not see it as stored
    near: str | None = field(default=None, repr=False)
    is_in_raw_json: bool = field(default=False, repr=False)  # of a chat that the mine does not read as one

    @property
    def is_stored(self) -> bool:
        """Whether a drawer holds it or, if no mine is followed, whether some form of it is in the output."""
        return self.fate != "removed" if self.drawers is None else bool(self.drawers)

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in _NOT_IN_JSON}


class Remedy(NamedTuple):
    """The commands that would store the text that one file loses, in the order to run them."""

    path: str
    commands: list[list[str]]


def stored_first(matches: Iterable[Match]) -> Iterator[Match]:
    """Yield each stored match as it comes, and then the others."""
    lost = []
    for match in matches:
        if match.is_stored:
            yield match
        else:
            lost.append(match)
    yield from lost


def is_json_text(source: Source) -> bool:
    """Tell whether a source may spell its text with JSON's escapes."""
    return source.is_chat or bool(_OPENS_AS_JSON.match(source.data))


def _escaped_pattern(text: str) -> str:
    """Build a pattern that matches `text` however a JSON string may spell it."""

    def spellings(character: str) -> str:
        if character.isascii() and (character.isalnum() or character == " "):
            return re.escape(character)
        units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        short = "\\/" if character == "/" else json.dumps(character, ensure_ascii=False)[1:-1]
        long = "".join(rf"\\u(?i:{unit})" for unit in units)
        return "(?:" + "|".join(dict.fromkeys((long, re.escape(short), re.escape(character)))) + ")"

    return "".join(map(spellings, text))


def _in_json(text: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    r"""Yield the matches in a JSON text, except those that start inside an escape, as at the n of `\n`."""
    at = 0
    while found := pattern.search(text, at):
        before = text[max(found.start() - 64, 0) : found.start()]
        inside_escape = (len(before) - len(before.rstrip("\\"))) % 2
        at = found.start() + 1 if inside_escape else found.end()
        if not inside_escape:
            yield found


class _Sighting(NamedTuple):
    """Where an occurrence lies in one stage's text."""

    stage: int
    start: int
    end: int


def _judge(past: list[Event], future: list[Event], in_output: bool) -> tuple[MatchFate, Event | None]:
    """Decide an occurrence's fate from the events before and after its first stage, and pick the event to blame."""
    if future and not in_output:
        last = future[-1]
        if not last.ended:
            return "changed", future[0]
        return "changed" if last.is_replacement and last.reason.nature is Nature.TEXT else "removed", last
    if past:
        return ("inserted", past[-1]) if past[-1].ended else ("changed", past[0])
    return "kept", None


@dataclass
class _Occurrence:
    """One occurrence of the text, followed from the first stage that has it."""

    first: _Sighting
    in_output: bool = False  # after the last transform
    stored: _Sighting | None = None  # letter for letter, after the last stage


def _occurrences(run: Run, source: Source, text: str, flags: re.RegexFlag, limit: int | None) -> list[_Occurrence]:
    """Find each occurrence once, though many stages have it. The origin of its first character identifies it."""
    plain, escaped = re.compile(re.escape(text), flags), re.compile(_escaped_pattern(text), flags)
    found: dict[Origin, _Occurrence] = {}

    def look(stage: int, matches: Iterator[re.Match[str]]) -> list[tuple[_Occurrence, _Sighting]]:
        own = (match for match in matches if match.start() >= run.own(stage)[0])
        sightings = [_Sighting(stage, *match.span()) for match in islice(own, limit)]
        return [(found.setdefault(run.origin(stage, seen.start), _Occurrence(seen)), seen) for seen in sightings]

    is_json = is_json_text(source)
    last_seen = []
    for stage in (RAW, *run.transformed):
        searched = run.text(stage)
        if stage == RAW or searched is not run.input(stage):
            is_json = is_json and not run.plan[stage].transform.reads_json
            last_seen = look(
                stage, _in_json(searched, escaped) if is_json and "\\" in searched else plain.finditer(searched)
            )
    for occurrence, _ in last_seen:
        occurrence.in_output = True
    if run.last != run.last_transform:
        for occurrence, sighting in look(run.last, plain.finditer(run.text(run.last))):
            occurrence.stored = sighting
    return list(found.values())


def _in_drawers(run: Run, occurrence: _Occurrence) -> Whereabouts:
    """Find the drawers that hold an occurrence letter for letter, or the reason why none does."""
    found = whereabouts(run, *(occurrence.stored or occurrence.first))
    if found.drawers and not occurrence.stored:
        return Whereabouts(not_stored=f"only a changed form of it is in {name_drawers(found.drawers)}")
    return found


def _is_left_raw(run: Run, source: Source) -> bool:
    """Tell whether a source is a chat in JSON that no stage has read as one."""
    if not (source.is_chat and source.chat and source.chat.is_json) or run.error:
        return False
    return all(run.text(stage) is run.input(stage) for stage in run.transformed if run.plan[stage].transform.reads_json)


def _match(run: Run, source: Source, occurrence: _Occurrence) -> Match | None:
    """Tell what became of an occurrence. Return None for a label that only passes between two stages."""
    stage, start, end = occurrence.first
    last = run.last_transform
    past = [event for event in run.events([Range(start, end)], stage, RAW) if event.stage <= last]
    future = list(run.events([Range(start, end)], stage, last)) if stage <= last else []
    fate, event = _judge(past, future, occurrence.in_output)
    raw = run.follow([Range(start, end)], stage, RAW)
    if not raw and fate != "inserted" and any(earlier.reason.nature is Nature.SYNTAX for earlier in past):
        return None  # a label that only passes between two stages
    place = Place(run.byte_offset(raw[0][0])) if raw else run.place(stage, start)
    text, quotable = run.text(stage), run.quotable(stage)
    before = text[max(start - _CONTEXT, quotable.start) : start].rpartition("\n")[2]
    after = text[end : min(end + _CONTEXT, quotable.end)].partition("\n")[0]
    stored = _in_drawers(run, occurrence) if run.placed else None
    blamed, reason = (event.stage, event.reason.text) if event else (RAW, "no stage touched it")
    reads_chats = any(transform.needs_provenance for transform in run.plan.transforms)
    refusal = source.refused if reads_chats and not run.error else None
    if run.failed_stage and (fate == "kept" or occurrence.in_output):  # it got as far as that, and no further
        fate, blamed, reason = (
            "removed",
            min(run.failed_stage, run.plan.last_transform),
            f"the stage fails: {run.error}",
        )
    elif refusal and refusal.severity == "error" and fate == "kept":
        reader = next(stage.number for stage in run.plan.stages if stage.transform.needs_provenance)
        fate, blamed, reason = "removed", reader, refusal.message
    return Match(
        fate=fate,
        stage=None if fate == "kept" else run.plan[blamed].transform.name,
        reason=reason,
        raw_offset=place.raw_offset if raw else None,
        line=source.line_at(place.raw_offset),
        context=before + text[start:end] + after,
        stage_number=blamed,
        place=place,
        last=Place(run.byte_offset(raw[-1][1] - 1)) if raw else run.place(stage, end - 1),
        path=str(source.path) if source.path else None,
        item=source.item,
        drawers=list(stored.drawers) if stored else None,
        not_stored=stored.not_stored if stored else None,
        is_in_raw_json=bool(stored) and occurrence.in_output and _is_left_raw(run, source),
    )


def matches_in_run(source: Source, text: str, ignore_case: bool, limit: int | None, run: Run) -> list[Match]:
    """List the matches that start in a run's own part, in the order of the source.

    The run must overlap the next by enough to hold any spelling of `text`.
    """
    occurrences = _occurrences(run, source, text, re.IGNORECASE if ignore_case else re.NOFLAG, limit)
    end = run.end if run.end < len(source.data) else math.inf  # from there on, the next run has them

    def is_own(match: Match, first: _Sighting) -> bool:
        if match.place.raw_offset < end or not run.margins:
            return run.own_start <= match.place.raw_offset < end
        # It may start with the gap that a stage puts after a conversation, which the next run does not have.
        return first.start < run.position(run.character_offset(run.end), RAW, first.stage)

    matches = (match for one in occurrences if (match := _match(run, source, one)) and is_own(match, one.first))
    return sorted(matches, key=lambda one: one.place)
