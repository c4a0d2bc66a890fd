"""Where a bundle may be split, and the runs over its blocks.

A seam lies at the end of a conversation. Each run has a tiny conversation on either side that stands in for the rest of
the bundle, so it is valid JSON, and each stage writes the same between two conversations as it does in the whole:

    bundle   [ {first} , {second} , {third} , {fourth} ]
    run              [ {x}, {second} , {third},{x}]
                          ╰──── its own ─────╯
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from inspector.core.accounts.span import Range
from inspector.core.chats.as_mempalace import UNKNOWN_TOOL
from inspector.core.chats.chat_format import Continuation, Provenance
from inspector.core.chats.formats import FORMAT_NAMED
from inspector.core.runs.pipeline import RAW, StagePlan
from inspector.core.runs.run import Margins, Run
from inspector.core.sources.source import Source
from inspector.core.trace.coverage import Unsplittable
from inspector.core.trace.splitter import Anchor, Splitter
from inspector.core.transforms.conversations.reading import conversations_read
from inspector.core.transforms.conversations.records import records


def can_split_bundle(plan: StagePlan) -> bool:
    """Tell whether only chat stages follow the reader. A whitespace transform could work across a seam."""
    transforms = plan.transforms
    later = transforms[transforms.index(conversations_read) :] if conversations_read in transforms else ()
    return all(transform.family for transform in later)


class BundleSplitter(Splitter):
    """Splits a bundle between its conversations. It knows no seam until `find_seams` or `adopt`."""

    def __init__(self, source: Source, plan: StagePlan, block_bytes: int) -> None:
        super().__init__(source, plan, block_bytes)
        self._seams: Sequence[int] = ()

    def _read_as(self, place: Range) -> str | None:
        """Give the format that MemPalace reads one conversation as, or None if it keeps nothing of it."""
        assert self.reader and self.source.chat
        data = self.source.data
        if data.find(self.source.chat.unread_without, *place) < 0:
            return None
        alone = data[: self.source.elements[0].place.start] + data[place.start : place.end] + b"]"
        run = Run(replace(self.source, data=alone), StagePlan(self.plan.transforms[: self.reader]))
        if run.error:
            raise Unsplittable
        text = run.text(self.reader)
        return next((text[opening.body : opening.end] for opening in records(text)), None)

    def _first_kept(self, places: Iterable[Range]) -> tuple[Range, str] | None:
        return next(((place, name) for place in places if (name := self._read_as(place))), None)

    def find_seams(self) -> None:
        if self._seams:
            return
        if not self.source.is_by_conversation:
            raise Unsplittable
        places = [element.place for element in self.source.elements]
        first, last = places[0], places[-1]
        # A stand-in is always kept, so it may only stand for a part of the bundle that has something kept.
        if self.reader and (kept := self._first_kept(places)):
            first, self.format = kept
            last, _ = self._first_kept(reversed(places)) or kept
        if not self._stand_in:
            raise Unsplittable
        self._seams = [end for _, end in places if max(first.end, len(self._stand_in) + 2) <= end < last.end]

    def adopt(self, seams: Sequence[int], format_name: str | None, mark: str | None) -> None:
        self._seams, self.format, self.mark = seams[1:], format_name, mark

    @property
    def _stand_in(self) -> bytes:
        return FORMAT_NAMED[self.format].least_conversation if self.format else b"{}"

    @property
    def _continuation(self) -> Continuation:
        return Continuation(self.format, self.mark, False, lambda _: UNKNOWN_TOOL)

    @cached_property
    def _between_stand_ins(self) -> Anchor:
        """An anchor with no place, whose lead and trail are those of the stand-ins."""
        two = replace(self.source, data=b"[%b,%b]" % (self._stand_in, self._stand_in))
        whole, none = Range(0, len(two.data)), self.end.lead
        run = Run(two, self.plan, whole, Margins(self._continuation, whole, none, none))
        stages = range(self.plan.last_transform + 1)
        lead = tuple(run.position(len(self._stand_in) + 1, RAW, stage) for stage in stages)
        return Anchor(0, 0, 0, lead, tuple(len(run.text(stage)) - lead[stage] for stage in stages))

    def run(self, first: Anchor, last: Anchor) -> Run:
        # The first block of a bundle that stays raw is read as a whole file is, which says why it stays so.
        provenance: Provenance | Continuation = (
            self._continuation if first.seam or self.format else self.source.provenance
        )
        before = b"[" + self._stand_in if first.seam else b""
        after = b"" if last == self.end else b"," + self._stand_in + b"]"
        own = Range(first.seam, last.seam)
        return Run(self.source, self.plan, own, Margins(provenance, own, first.lead, last.trail, before, after))

    def _first_anchor_in(self, start: int, stop: int) -> Anchor | None:
        number = bisect_left(self._seams, start)
        if number == len(self._seams) or (seam := self._seams[number]) >= stop:
            return None
        return self._between_stand_ins._replace(start=seam, seam=seam, end=seam)

    def affects_others(self, run: Run) -> bool:
        return False  # its conversations are all of one kind
