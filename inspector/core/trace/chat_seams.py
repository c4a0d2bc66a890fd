"""Where a chat of one record to a line may be split, and the runs over its blocks.

No place between two records is safe: a message merges with the one before it, and the JSON around them goes as one
removal. So the seam lies inside a message, between two letters that every stage keeps. That record is an *anchor*, and
the runs on both sides include it:

    lines    {"user": "Go on"}  {"tool": "…"}  {"assistant": "D|one"}  {"user": "Thanks"}
    run 0    ├──────────────────────────────────────────────────┼ ─ ─┤
    run 1                                      ├ ─ ─ ─ ─ ─ ─ ─ ─┼───────────────────────┤
                                                 lead           ▲ the seam

A message that survives tells the stages after it all that they need: who spoke last. Tracing the anchor alone gives
the length of its lead and its trail at each stage, so a run knows its own part without working out any account.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, starmap
from typing import Any

from inspector.core.accounts.span import Range
from inspector.core.chats.as_mempalace import UNKNOWN_TOOL
from inspector.core.chats.chat_format import Continuation, Document, Provenance
from inspector.core.chats.formats import FORMAT_NAMED
from inspector.core.chats.formats.claude_code import calls_in
from inspector.core.findings.collector import is_unremarkable
from inspector.core.runs.pipeline import RAW, StagePlan
from inspector.core.runs.run import Margins, Run
from inspector.core.sources.source import Source
from inspector.core.system.errors import NotIngested
from inspector.core.trace.bundle_seams import can_split_bundle
from inspector.core.trace.coverage import Unsplittable
from inspector.core.trace.splitter import LONGEST_HEAD, Anchor, Splitter
from inspector.core.transforms import opencode
from inspector.core.transforms.conversations import turns
from inspector.core.transforms.conversations.reading import stays_of_format
from inspector.core.transforms.conversations.records import records
from inspector.core.transforms.transform import Family, Transform
from inspector.core.transforms.whitespace import line_join_spaces

_STRETCH_BYTES = 16 * 1024
_CALL = re.compile(rb'tool_use"')

_Calls = dict[Any, list[tuple[int, Any]]]  # by id: the offset of each line that makes it, and the tool


class EarlierCalls:
    """Finds the tool call that a result answers, searching backwards since it is nearly always on the line before."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._stretches: dict[int, _Calls] = {}

    def _calls_in(self, stretch: int) -> _Calls:
        """Return the tool calls on the lines of one stretch of the source, parsing them on first use."""
        if stretch not in self._stretches:
            data, calls = self._data, _Calls()
            clues = _CALL.finditer(data, stretch * _STRETCH_BYTES, (stretch + 1) * _STRETCH_BYTES + len(_CALL.pattern))
            for start in dict.fromkeys(data.rfind(b"\n", 0, clue.start()) + 1 for clue in clues):
                end = data.find(b"\n", start)
                line = data[start : end if end >= 0 else None].decode("utf-8-sig", "replace")
                with suppress(NotIngested):  # the reading of that line says so
                    for record in Document(line.replace("\r", "\n")).records:
                        for call_id, tool in calls_in(record).items():
                            calls.setdefault(call_id, []).append((start, tool))
            self._stretches[stretch] = calls
        return self._stretches[stretch]

    def tool_named(self, before: int, call_id: Any) -> Any:
        """Return the tool of the last call with this id on a line that starts before the byte `before`."""
        for stretch in range(before // _STRETCH_BYTES, -1, -1):
            for start, tool in reversed(self._calls_in(stretch).get(call_id, ())):
                if start < before:
                    return tool
        return UNKNOWN_TOOL


def _can_split_opencode(chain: list[Transform], transforms: Sequence[Transform]) -> bool:
    """Tell whether OpenCode's stages are in an order that can be traced in blocks.

    Each record must still start a line, and merging must come late, since a merged record is judged by its first part.
    """
    last = (opencode.opencode_same_role_merge, opencode.opencode_format_exchange)
    ranks = [-1 if stage.reads_json else last.index(stage) + 1 if stage in last else 0 for stage in chain]
    joins_early = any(line_join_spaces in transforms[: transforms.index(stage)] for stage in chain)
    return ranks == sorted(ranks) and len(set(chain)) == len(chain) and not joins_early


def can_split_chat(source: Source, plan: StagePlan) -> bool:
    """Tell whether the pipeline and the kind of chat allow tracing in blocks. Its content may still rule that out."""
    is_bundle = source.may_be_bundle and not source.in_bundle and not source.encoding
    if not (can_split_bundle(plan) if is_bundle else source.is_by_line):
        return False
    family, transforms = Family(source.default_preset), plan.transforms
    chain = [transform for transform in transforms if not transform.local]
    readers = [transforms.index(transform) for transform in chain if transform.reads_json]
    if (plan.mine and plan.mine.mode != "convos") or len(readers) > 1:
        return False
    if any(transform.family != family or transform.slow for transform in chain):
        return False
    if family is Family.OPENCODE:
        return _can_split_opencode(chain, transforms)
    return not (readers and line_join_spaces in transforms[: readers[0]])


def merges_early(plan: StagePlan) -> bool:
    """Tell whether turns are merged before some other chat stage than the one that writes the transcript.

    If so, that stage may take many of the assistant's messages for one, and only a user's message can be an anchor.
    """
    merge, write = turns.conversations_merge_turns, turns.conversations_format_transcript
    later = plan.transforms[plan.transforms.index(merge) :] if merge in plan.transforms else ()
    return any(transform.family and transform not in (merge, write) for transform in later)


_LONGEST_ANCHOR = 8 * 1024
_MOST_TRIES = 6  # lines of a block, each of which costs a run
_TWO_LETTERS = re.compile(r"\w\w")


class LineSplitter(Splitter):
    """Splits a chat of one record to a line."""

    def __init__(self, source: Source, plan: StagePlan, block_bytes: int) -> None:
        super().__init__(source, plan, block_bytes)
        assert source.chat
        self._chat = source.chat
        self.format, self._head_end = self._read_head(self.reader) if self.reader else (None, 0)
        self._calls = EarlierCalls(source.data)

    def _read_head(self, reader: int) -> tuple[str | None, int]:
        """Read ever more of the chat's start until its format is settled. Return that, or None if raw, and the end."""
        data, plan, end = self.source.data, StagePlan(self.plan.transforms[:reader]), 0
        while end < min(len(data), LONGEST_HEAD):
            end = data.find(b"\n", max(2 * end, self.block_bytes // 8)) + 1 or len(data)
            run = Run(replace(self.source, data=data[:end]), plan)
            if not run.error and (opening := records(run.text(reader))):
                name = run.text(reader)[opening[0].body : opening[0].end]
                if FORMAT_NAMED[name].by_line:
                    return name, end
            elif self._chat.is_always_stored_raw and not run.error and run.data.count(b"\n") > 1:
                return None, end
        raise Unsplittable

    def run(self, first: Anchor, last: Anchor) -> Run:
        provenance: Provenance | Continuation = self.source.provenance
        if first.seam or self.format:
            tool_named = partial(self._calls.tool_named, first.start)
            provenance = Continuation(self.format, self.mark, not first.seam, tool_named)
        margins = Margins(provenance, Range(first.seam, last.seam), first.lead, last.trail)
        return Run(self.source, self.plan, Range(first.start, last.end), margins)

    def _can_be_anchor(self, run: Run) -> bool:
        """Tell whether a line, traced alone, can be an anchor.

        Both neighbours trace it, so it must give neither anything to report. It must also keep its speaker's label.
        """
        if run.error or any(run.effect(stage).remarks for stage in run.transformed) or not is_unremarkable(run):
            return False
        if self.reader and run.account(self.reader).twins:  # text that moves might cross the seam
            return False
        inputs = (run.input(stage) for stage in run.transformed if self.plan[stage].transform.family)
        if self._chat.needs_adapter:
            return all(text.startswith(("user\t", "assistant\t")) for text in inputs)
        roles = ("user",) if merges_early(self.plan) else ("user", "assistant")
        return all(record.kind in roles for text in set(inputs) for record in records(text)[1:2])

    def _as_anchor(self, start: int, end: int) -> Anchor | None:
        """Make an anchor of a line, with its seam between two letters that every stage keeps, or return None."""
        whole = self.end._replace(start=start, seam=start, end=end)
        run, last = self.run(whole, whole), self.plan.last_transform
        if not self._can_be_anchor(run):
            return None
        body = run.text(RAW).index("{")  # an OpenCode role may be merged away
        for pair in islice(_TWO_LETTERS.finditer(run.text(last)), 40):
            left, right = (run.follow([Range(at, at + 1)], last, RAW) for at in range(*pair.span()))
            if left and right and body < (seam := left[-1][1]) == right[0][0]:
                lead = tuple(run.position(seam, RAW, stage) for stage in range(last + 1))
                trail = tuple(len(run.text(stage)) - before for stage, before in enumerate(lead))
                return Anchor(start, run.byte_offset(seam), end, lead, trail)
        return None

    def _candidates(self, start: int, stop: int) -> Iterator[Range]:
        """Yield the finished lines that start in a range of bytes and look like speech."""
        data = self.source.data
        start = data.find(b"\n", max(start, self._head_end, 1) - 1, stop) + 1
        while 0 < start < stop and (end := data.find(b"\n", start) + 1):
            line = data[start:end] if end - start <= _LONGEST_ANCHOR else b""
            if b"\r" not in line.rstrip() and self._chat.may_be_speech(line):
                yield Range(start, end)
            start = end

    def _first_anchor_in(self, start: int, stop: int) -> Anchor | None:
        """Return the first anchor whose line starts in a range of bytes, or None after a few tries."""
        tries = _MOST_TRIES * (8 if merges_early(self.plan) else 1)
        return next(filter(None, starmap(self._as_anchor, islice(self._candidates(start, stop), tries))), None)

    def reaching(self, anchor: Anchor, characters: int) -> Anchor:
        """Return an anchor up to which a run must go, to have so many characters past the seam of this one."""
        while characters > 0 and anchor != self.end:
            characters -= max(min(anchor.trail) - 2, 1)  # the line breaks at its end may be its own
            anchor = self.beyond(anchor.end)
        return anchor

    def affects_others(self, run: Run) -> bool:
        return self.reader is not None and not stays_of_format(run.input(self.reader), self.format)
