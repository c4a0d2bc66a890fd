"""Finding text in the source or any stage, and telling what became of it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple

from inspector.core.account import Account, Nature, Range, Reason
from inspector.core.coverage import Coverage
from inspector.core.run import Place, Run

Fate = Literal["kept", "changed", "removed", "inserted"]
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


class Event(NamedTuple):
    """The first thing that one stage did to some text, other than carry it along."""

    stage: int
    reason: Reason
    counterpart: Range  # what took its place, or what it took the place of; often empty
    ended: bool  # nothing of the text got through


def events(run: Run, ranges: list[Range], since: int, until: int) -> Iterator[Event]:
    """Follow text forwards or backwards, until nothing of it is left."""
    for stage in (*range(since + 1, until + 1), *range(since, until, -1)):
        account: Account = run.account(stage) if since < until else run.account(stage).reversed()
        carried = [account.carry(start, end) for start, end in ranges]
        ranges = [survivor for survivors, _ in carried for survivor in survivors]
        for index in islice((i for _, met in carried for i in met if not account.carries(i)), 1):
            yield Event(
                stage,
                account.reasons[index],
                (account.out_starts[index], account.out_ends[index]),
                not ranges,
            )
        if not ranges:
            return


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


def _judge(run: Run, stage: int, span: Range, in_output: bool) -> tuple[Fate, Event | None]:
    past, future = (list(events(run, [span], stage, until)) for until in (0, len(run.effects)))
    if future and not in_output:
        end = future[-1]
        if end.ended:
            replaced = end.counterpart[0] < end.counterpart[1] and end.reason.nature is Nature.TEXT
            return "changed" if replaced else "removed", end
        return "changed", future[0]
    if past:
        return ("inserted", past[-1]) if past[-1].ended else ("changed", past[0])
    return "kept", None


def _matches(
    run: Run, coverage: Coverage, plain: re.Pattern[str], escaped: re.Pattern[str], limit: int | None
) -> Iterator[Match]:
    # One occurrence shows up at many stages. Where its first character was born tells them apart.
    first_seen: dict[tuple[int, int], tuple[int, Range]] = {}
    last_seen: set[tuple[int, int]] = set()
    is_json = coverage.source.format != "text" or bool(_OPENS_AS_JSON.match(coverage.source.data))
    for stage in range(len(run.effects) + 1):
        text = run.text(stage)
        if not stage or text is not run.text(stage - 1):
            last_seen = set()
            is_json = is_json and not (stage and run.transforms[stage - 1].reads_json)
            for found in islice(_in_json(text, escaped) if is_json and "\\" in text else plain.finditer(text), limit):
                origin = run.origin(stage, found.start())
                first_seen.setdefault(origin, (stage, found.span()))
                last_seen.add(origin)
    for origin, (stage, (start, end)) in first_seen.items():
        fate, event = _judge(run, stage, (start, end), origin in last_seen)
        raw = run.follow([(start, end)], stage, 0)
        if (
            not raw
            and fate != "inserted"
            and any(e.reason.nature is Nature.SYNTAX for e in events(run, [(start, end)], stage, 0))
        ):
            continue  # a label that only passes between two stages
        place = Place(run.byte_offset(raw[0][0])) if raw else run.place(stage, start)
        text = run.text(stage)
        before = text[max(start - 25, 0) : start].rpartition("\n")[2]
        after = text[end : min(end + 25, len(text) - run.padding)].partition("\n")[0]
        yield Match(
            fate,
            run.transforms[event.stage - 1].name if event else None,
            event.reason.text
            if event
            else "no stage touched it"
            if not run.error
            else "intact up to the stage that failed",
            place.raw_offset if raw else None,
            coverage.source.line_at(place.raw_offset),
            before + text[start:end] + after,
            event.stage if event else 0,
            place,
        )


def why(coverage: Coverage, text: str, ignore_case: bool, limit: int | None) -> list[Match]:
    flags = re.IGNORECASE if ignore_case else re.NOFLAG
    plain, escaped = re.compile(re.escape(text), flags), re.compile(_escaped_pattern(text), flags)
    found: list[Match] = []
    for run, end in coverage.runs(overlap=12 * len(text)):  # an escaped character can take twelve
        found += (match for match in _matches(run, coverage, plain, escaped, limit) if match.place.raw_offset < end)
        if limit and len(found) >= limit:
            break
    return sorted(found, key=lambda match: match.place)[:limit]
