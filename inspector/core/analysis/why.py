"""Finding text in the source or any stage, and telling what became of it."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple

from inspector.core.accounts.span import Nature
from inspector.core.pipeline.plan import RAW
from inspector.core.runs.run import Event, Origin, Place, Run
from inspector.core.sources.source import Source

Fate = Literal["kept", "changed", "removed", "inserted"]
LONGEST_ESCAPE = 12  # characters: a surrogate pair in JSON
_CONTEXT = 25
_OPENS_AS_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:{\s*"|\[\s*[{\["])')


@dataclass(frozen=True)
class Match:
    """One occurrence. `stage` is None if it was kept, and `raw_offset` (in bytes) if a stage made it up."""

    fate: Fate
    stage: str | None
    reason: str
    raw_offset: int | None
    line: int
    context: str = field(repr=False)
    stage_number: int = field(repr=False)
    place: Place = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("fate", "stage", "reason", "raw_offset", "line", "context")}


def _escaped_pattern(text: str) -> str:
    """Matches `text` however a JSON string may spell it."""

    def spellings(character: str) -> str:
        if character.isascii() and (character.isalnum() or character == " "):
            return re.escape(character)
        units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        short = "\\/" if character == "/" else json.dumps(character, ensure_ascii=False)[1:-1]
        long = "".join(rf"\\u(?i:{unit})" for unit in units)
        return "(?:" + "|".join(dict.fromkeys((long, re.escape(short), re.escape(character)))) + ")"

    return "".join(map(spellings, text))


def _in_json(text: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """The n of `\\n` is no letter, so a match may not start there."""
    at = 0
    while found := pattern.search(text, at):
        before = text[max(found.start() - 64, 0) : found.start()]
        inside_escape = (len(before) - len(before.rstrip("\\"))) % 2
        at = found.start() + 1 if inside_escape else found.end()
        if not inside_escape:
            yield found


class _Sighting(NamedTuple):
    """An occurrence at the first stage that has it."""

    stage: int
    start: int
    end: int


def _sightings(run: Run, source: Source, text: str, flags: re.RegexFlag, limit: int | None) -> dict[_Sighting, bool]:
    """Each occurrence, and whether it is still there in the output.

    One occurrence shows up at many stages. Where its first character was born tells them apart.
    """
    plain, escaped = re.compile(re.escape(text), flags), re.compile(_escaped_pattern(text), flags)
    first_seen: dict[Origin, _Sighting] = {}
    last_seen: set[Origin] = set()
    is_json = source.is_chat or bool(_OPENS_AS_JSON.match(source.data))
    for stage in (RAW, *run.transformed):
        searched = run.text(stage)
        if stage != RAW and searched is run.input(stage):
            continue
        last_seen = set()
        is_json = is_json and not run.plan[stage].transform.reads_json
        occurrences = _in_json(searched, escaped) if is_json and "\\" in searched else plain.finditer(searched)
        for found in islice(occurrences, limit):
            origin = run.origin(stage, found.start())
            first_seen.setdefault(origin, _Sighting(stage, *found.span()))
            last_seen.add(origin)
    return {sighting: origin in last_seen for origin, sighting in first_seen.items()}


def _judge(past: list[Event], future: list[Event], in_output: bool) -> tuple[Fate, Event | None]:
    if future and not in_output:
        last = future[-1]
        if not last.ended:
            return "changed", future[0]
        return "changed" if last.is_replacement and last.reason.nature is Nature.TEXT else "removed", last
    if past:
        return ("inserted", past[-1]) if past[-1].ended else ("changed", past[0])
    return "kept", None


def _match(run: Run, source: Source, sighting: _Sighting, in_output: bool) -> Match | None:
    stage, start, end = sighting
    past = list(run.events([(start, end)], stage, RAW))
    fate, event = _judge(past, list(run.events([(start, end)], stage, run.last_transform)), in_output)
    raw = run.follow([(start, end)], stage, RAW)
    if not raw and fate != "inserted" and any(earlier.reason.nature is Nature.SYNTAX for earlier in past):
        return None  # a label that only passes between two stages
    place = Place(run.byte_offset(raw[0][0])) if raw else run.place(stage, start)
    text = run.text(stage)
    before = text[max(start - _CONTEXT, 0) : start].rpartition("\n")[2]
    after = text[end : min(end + _CONTEXT, run.length(stage))].partition("\n")[0]
    untouched = "intact up to the stage that failed" if run.error else "no stage touched it"
    return Match(
        fate=fate,
        stage=run.plan[event.stage].transform.name if event else None,
        reason=event.reason.text if event else untouched,
        raw_offset=place.raw_offset if raw else None,
        line=source.line_at(place.raw_offset),
        context=before + text[start:end] + after,
        stage_number=event.stage if event else RAW,
        place=place,
    )


def why(runs: Iterable[Run], source: Source, text: str, ignore_case: bool, limit: int | None) -> list[Match]:
    """The runs must overlap by enough to hold any spelling of `text`."""
    found: list[Match] = []
    for run in runs:
        sightings = _sightings(run, source, text, re.IGNORECASE if ignore_case else re.NOFLAG, limit)
        for sighting, in_output in sightings.items():
            match = _match(run, source, sighting, in_output)
            if match and (match.place.raw_offset < run.end or run.end == len(source.data)):  # or the next run has it
                found.append(match)
        if limit and len(found) >= limit:
            break
    return sorted(found, key=lambda match: match.place)[:limit]
