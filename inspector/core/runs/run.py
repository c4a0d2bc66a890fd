"""One pass of a pipeline over one stretch of bytes, with ways to follow a character through it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import NamedTuple

from inspector.core.accounts.account import Account
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Range, Reason
from inspector.core.chats.chat_format import Continuation, Provenance
from inspector.core.mining.chunking import RunDrawers, chunker_effect
from inspector.core.runs.pipeline import RAW, StageKind, StagePlan
from inspector.core.sources.source import Source
from inspector.core.system.encodings import strict_failure
from inspector.core.system.errors import StageError
from inspector.core.system.progress import report_progress
from inspector.core.transforms.sanitizer import sanitizer_effect


class Place(NamedTuple):
    """A place in the source that can be found again at any stage, as an offset in bytes.

    Inserted text has no bytes of its own. It lies `delta` characters after `raw_offset` in the output of `stage`.
    """

    raw_offset: int
    stage: int = 0
    delta: int = 0


class Event(NamedTuple):
    """The first thing that one stage did to some text, other than carry it along."""

    stage: int
    reason: Reason
    counterpart: Range  # what took its place, or what it took the place of; often empty
    ended: bool  # nothing of the text got through

    @property
    def is_replacement(self) -> bool:
        start, end = self.counterpart
        return start < end


class Origin(NamedTuple):
    """The stage at which a character first exists, and its offset there."""

    stage: int
    offset: int


class Counts(NamedTuple):
    """How many characters a stage removed and added. Text that only moved is in neither count."""

    removed: int
    added: int


class Margins(NamedTuple):
    """How a run over a block of a chat reaches past its own part, into its neighbours or into stand-ins for them."""

    provenance: Provenance | Continuation
    seams: Range  # in the source
    lead: Sequence[int]  # by stage: the characters before the first seam
    trail: Sequence[int]  # and those after the second
    before: bytes = b""  # what stands in for the source before the block
    after: bytes = b""


class _RulerMark(NamedTuple):
    """One place in the raw text, as an offset in bytes and in characters."""

    byte: int
    character: int


_RULER_STEP = 1 << 11


def character_start(data: bytes, offset: int) -> int:
    """Return the first offset at or after `offset` that is not inside a UTF-8 sequence."""
    stop = min(offset + 3, len(data))
    while offset < stop and data[offset] & 0xC0 == 0x80:
        offset += 1
    return offset


class Run:
    """The text and the account of every stage of a plan, for the whole source or one block of it.

    A run over a block that is not the last ends in one extra `x`, which stands for the visible character
    that follows in the source. `padding` is 1 then. A run over records has `margins` in its place.
    """

    def __init__(
        self, source: Source, plan: StagePlan, block: Range | None = None, margins: Margins | None = None
    ) -> None:
        self.start, self.end = block or (0, len(source.data))  # a run that overlaps the next ends where that starts
        self.padding = int(self.end < len(source.data) and not margins)
        before, after = (margins.before, margins.after) if margins else (b"", b"x" * self.padding)
        self.data = before + source.data[self.start : self.end] + after
        self.margins = margins
        self.own_start, self.end = margins.seams if margins else (self.start, self.end)
        self.start -= len(before)
        self.provenance = margins.provenance if margins else source.provenance
        self.plan = plan
        self.error: StageError | None = None
        self.sanitizer_room: int | None = None
        self.placed: RunDrawers | None = None  # the coverage sets this before a mine's stages are asked for
        self._effects: dict[int, Effect] = {}
        self._ways: dict[tuple[int, int], list[tuple[int, Account]]] = {}
        self.last_transform = RAW  # the last that gave an output
        first = plan.transforms[0] if plan.transforms else None
        decoder = first if first and first.decodes else None
        self._reads_utf8 = bool(decoder and decoder.local)
        # Under another encoding the bytes do not group as UTF-8, so each stands alone.
        foreign = decoder and not decoder.local and not decoder.origin
        self._codec = ("ascii", "surrogateescape") if foreign else ("utf-8", source.errors)
        if not decoder and source.is_bytes:
            self.error = strict_failure(self.data)
        if not self.error:
            self._transform(announce=block is None)

    def _transform(self, announce: bool) -> None:
        """Apply the transforms in order, up to the first that fails. `announce` reports the progress."""
        for done, stage in enumerate(self.plan.between(RAW, self.plan.last_transform)):
            transform = self.plan[stage].transform
            if announce:
                report_progress(done / len(self.plan.transforms), transform.name, urgent=transform.slow)
            try:
                self._effects[stage] = transform.effect(
                    self.data if transform.decodes else self.input(stage), self.provenance
                )
            except StageError as error:
                self.error = error
                return
            self.last_transform = stage

    @property
    def transformed(self) -> list[int]:
        """The stages of the transforms that gave an output."""
        return self.plan.between(RAW, self.last_transform)

    @property
    def failed_stage(self) -> int | None:
        """The first stage that has no output, or None if none failed."""
        return self.last_transform + 1 if self.error else None

    @cached_property
    def _raw(self) -> str:
        if self._reads_utf8 and not (decoded := self.effect(self.transformed[0])).added:
            return decoded.output  # the bytes were valid, so one string serves both stages
        return self.data.decode(*self._codec)

    @property
    def last(self) -> int:
        """The last stage on the way to the palace that has a text."""
        return self.plan.last if self.placed and not self.error else self.last_transform

    def effect(self, stage: int) -> Effect:
        """Return a stage's output with its account. Stages after the transforms are worked out on first use."""
        if stage not in self._effects:
            planned, text = self.plan[stage], self.input(stage)
            if planned.kind is StageKind.SANITIZER:
                self._effects[stage] = sanitizer_effect(text, self.sanitizer_room)
            elif planned.kind is StageKind.CHUNKER:
                assert self.placed
                self._effects[stage] = chunker_effect(text, self.placed, self.own(planned.reads))
            elif planned.kind is StageKind.STORAGE:
                self._effects[stage] = planned.transform.apply(text)
        return self._effects[stage]

    def text(self, stage: int) -> str:
        return self._raw if stage == RAW else self.effect(stage).output

    def input(self, stage: int) -> str:
        return self.text(self.plan[stage].reads)

    def length(self, stage: int) -> int:
        """Return the length of a stage's text, without the padding."""
        return len(self.text(stage)) - self.padding

    def own(self, stage: int) -> Range:
        """Return the range of a stage's text that is this run's own, without the padding or the overlap with
        neighbours.

        The own parts of all the runs, end to end, are the stage's whole text.
        """
        if not self.margins:
            return Range(0, self.length(stage))
        if stage < len(self.margins.lead):
            return Range(self.margins.lead[stage], len(self.text(stage)) - self.margins.trail[stage])
        account, (start, end) = self.account(stage), self.own(self.plan[stage].reads)
        return Range(account.position(start), account.position(end))

    def quotable(self, stage: int) -> Range:
        """Return the range of a stage's text that comes from the source, and not from a stand-in for its rest."""
        has_stand_ins = self.margins and (self.margins.before or self.margins.after)
        return self.own(stage) if has_stand_ins else Range(0, self.length(stage))

    def own_text(self, stage: int) -> str:
        start, end = self.own(stage)
        return self.text(stage)[start:end]

    def own_changes(self, stage: int) -> range:
        """Return the indexes, in the stage's account, of the changes in the run's own part."""
        account = self.account(stage)
        if not self.margins:
            return range(len(account))
        start, end = self.own(self.plan[stage].reads)
        stop = bisect_left(account.old_starts, end) if self.margins.trail[RAW] else len(account)
        return range(bisect_left(account.old_starts, start), stop)

    def account(self, stage: int) -> Account:
        return self.effect(stage).account

    def changed(self, stage: int) -> bool:
        return self.text(stage) is not self.input(stage) and any(self.counts(stage))

    def counts(self, stage: int) -> Counts:
        """Count the characters that a stage removed and added, leaving out the overlap with neighbouring blocks."""
        if not self.margins:
            added = self.effect(stage).added
            return Counts(len(self.input(stage)) + added - len(self.text(stage)), added)
        if self.text(stage) is self.input(stage):
            return Counts(0, 0)
        (old_start, old_end), (new_start, new_end) = self.own(self.plan[stage].reads), self.own(stage)
        added = self.account(stage).added(self.own_changes(stage))
        return Counts(old_end - old_start + added - (new_end - new_start), added)

    def raw_bytes(self, text: str) -> bytes:
        """Turn some of the raw text back into the bytes that it stands for."""
        return text.encode(*self._codec)

    @cached_property
    def _ruler(self) -> list[_RulerMark]:
        """Marks at regular steps through the raw text, so that converting an offset decodes only a short stretch."""
        marks = [_RulerMark(0, 0)]
        for nominal in range(_RULER_STEP, len(self.data), _RULER_STEP):
            last, byte = marks[-1], character_start(self.data, nominal)
            marks.append(_RulerMark(byte, last.character + len(self.data[last.byte : byte].decode(*self._codec))))
        return marks

    def byte_offset(self, offset: int) -> int:
        """Convert a character offset in the run's raw text to a byte offset in the whole source."""
        if len(self._raw) == len(self.data):
            return self.start + offset
        mark = self._ruler[bisect_right(self._ruler, offset, key=attrgetter("character")) - 1]
        return self.start + mark.byte + len(self.raw_bytes(self._raw[mark.character : offset]))

    def byte_offsets(self, ascending: list[int]) -> list[int]:
        """Do as `byte_offset` does for some offsets that lie near each other, encoding each stretch only once."""
        sizes = (len(self.raw_bytes(self._raw[start:end])) for start, end in pairwise(ascending))
        return list(accumulate(sizes, initial=self.byte_offset(ascending[0])))

    def character_offset(self, byte_offset: int) -> int:
        """Convert a byte offset in the whole source to a character offset in the run's raw text."""
        offset = min(max(byte_offset - self.start, 0), len(self.data))
        if len(self._raw) == len(self.data):
            return offset
        if self._codec == ("utf-8", "surrogatepass"):
            offset = character_start(self.data, offset)
        mark = self._ruler[bisect_right(self._ruler, offset, key=attrgetter("byte")) - 1]
        return mark.character + len(self.data[mark.byte : offset].decode(*self._codec))

    def accounts_between(self, since: int, until: int) -> list[tuple[int, Account]]:
        """List each stage between two that changes anything, with its account reversed if `until` is the earlier."""
        if (since, until) not in self._ways:
            forwards = ((stage, self.account(stage)) for stage in self.plan.between(since, until))
            back = ((stage, self.account(stage).reversed()) for stage in reversed(self.plan.between(until, since)))
            self._ways[since, until] = [(stage, account) for stage, account in chain(forwards, back) if account]
        return self._ways[since, until]

    def position(self, offset: int, since: int, until: int) -> int:
        """Map a gap between two characters of stage `since` to its offset in stage `until`, earlier or later."""
        for _, account in self.accounts_between(since, until):
            offset = account.position(offset)
        return offset

    def follow(self, ranges: list[Range], since: int, until: int) -> list[Range]:
        """Return what is left of some ranges of stage `since` in stage `until`, earlier or later."""
        for _, account in self.accounts_between(since, until):
            if not ranges:
                break
            if len(ranges) > 1 and (shifted := account.shifted(ranges)) is not None:
                ranges = shifted
            else:
                ranges = [survivor for start, end in ranges for survivor in account.carry(start, end).survivors]
        return ranges

    def events(self, ranges: list[Range], since: int, until: int) -> Iterator[Event]:
        """Yield what each stage did to some text, forwards or backwards, until nothing of it is left."""
        for stage, account in self.accounts_between(since, until):
            carried = [account.carry(start, end) for start, end in ranges]
            ranges = [survivor for one in carried for survivor in one.survivors]
            met = (index for one in carried for index in one.changes_met)
            index = next((index for index in met if not account.reasons[index].carries), None)
            if index is not None:
                change = account[index]
                yield Event(stage, account.reasons[index], Range(change.new_start, change.new_end), ended=not ranges)
            if not ranges:
                return

    def origin(self, stage: int, offset: int) -> Origin:
        """Follow a character back to the first stage that has it."""
        while stage != RAW and (earlier := self.account(stage).reversed().carry(offset, offset + 1).survivors):
            stage, (offset, _) = self.plan[stage].reads, earlier[0]
        return Origin(stage, offset)

    def place(self, stage: int, offset: int) -> Place:
        """Return the place of a character of a stage's text."""
        stage, offset = self.origin(stage, offset)
        anchor = self.position(offset, stage, RAW)
        return Place(self.byte_offset(anchor), stage, offset - self.position(anchor, RAW, stage))
