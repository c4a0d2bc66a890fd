"""Collecting a source's findings: each run is checked, and its remarks are grouped by cause, counted and placed."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from inspector.core.accounts.effect import Quote, Remark
from inspector.core.accounts.span import visible_length
from inspector.core.advised_commands import conversion_advice
from inspector.core.chats.chat_format import injected_tags
from inspector.core.finding_kinds import RESCUE_COMMAND, SEVERITIES, FindingKind, Harm, Severity
from inspector.core.findings.finding import MAX_PLACES, Finding, not_checked, not_mined
from inspector.core.findings.quoting import excerpt, quoted
from inspector.core.mining.eligibility import Exclusion
from inspector.core.runs.pipeline import RAW, StagePlan
from inspector.core.runs.run import Place, Run
from inspector.core.secrets import secrets_in
from inspector.core.sources.source import Source, is_binary
from inspector.core.system.encodings import legacy_encoding, wide_encoding
from inspector.core.system.errors import NotIngested, Undecodable
from inspector.core.transforms.decoding import DECODER_PREFIX

if TYPE_CHECKING:
    from inspector.core.findings.speech import Blame


_UNSAFE = {
    "\0": "A NUL",
    "\x1b": "An ANSI escape",
    "\ufeff": "A byte order mark",
    **dict.fromkeys("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", "A text-direction (bidi) control"),
}
_MOST_READ_AGAIN = 1 << 20  # bytes: a larger chat is taken to have speech
_CONTEXT = 15  # characters quoted on each side of an unsafe one
_ORDINARY_WORDS = ("skill", "timestamp")  # a tag of such a name in the output may be anybody's
_TAG = "|".join(tag for tag in injected_tags() if tag not in _ORDINARY_WORDS)
# One pattern for each opening, because a literal start lets the search skip ahead.
_CHROME: tuple[tuple[re.Pattern[str], str, Severity], ...] = (
    (re.compile(rf"<(?:{_TAG})[\s>]"), "A system tag", "note"),
    (
        re.compile(r"\[Request interrupted by user|\[\d+ tokens?\] \(ctrl\+o to expand"),
        "Text of the chat program's interface",
        "note",
    ),
    (re.compile(r"【[^【】†\n]*†[^【】\n]*】"), "A citation marker", "note"),
    (re.compile("\ue200[^\ue200\ue201]*\ue201"), "A citation marker made of unprintable characters", "warning"),
    (re.compile(r"Called the \S+ tool with the following input"), "The echo of a tool call", "warning"),
    (re.compile(r"<path>[^\n<]*</path>\s*(?:> )?<type>"), "An attached file's wrapper", "warning"),
)


def _unsafe_remark(run: Run, at: int, what: str, times: int, *, is_chat: bool) -> Remark:
    """Make the remark for an unsafe character at an offset of the output, quoting the text around it."""
    text = run.text(run.last_transform)
    start, end = max(at - _CONTEXT, 0), min(at + _CONTEXT, run.length(run.last_transform))
    if is_chat:  # another line may be another turn, which a block of records does not have
        start = at - len(text[start:at].rpartition("\n")[2])
        end = at + len(text[at:end].partition("\n")[0])
    quote = Quote(start, end, spells_out=True)
    return Remark(FindingKind.UNSAFE_CHARACTER, f"{what} reaches the output", at, at + 1, quote, times=times)


def unsafe_characters(run: Run, *, is_chat: bool) -> Iterator[Remark]:
    """Yield a remark for each kind of unsafe character in the run's output, placed at its first occurrence."""
    text = run.text(run.last_transform)
    for character, what in _UNSAFE.items():
        if (at := text.find(character)) >= 0:
            remark = _unsafe_remark(run, at, what, text.count(character), is_chat=is_chat)
            yield remark._replace(severity="note") if is_chat and character == "\x1b" else remark
    if text.isascii() or run.padding or (run.start and not run.margins):  # no transform of text blocks makes one
        return
    try:
        text.encode()
    except UnicodeEncodeError as error:
        times = len(re.findall("[\ud800-\udfff]", text))
        yield _unsafe_remark(run, error.start, "A lone surrogate", times, is_chat=is_chat)
        message = "MemPalace would crash when it stores the lone surrogate: remove it, or restore its other half"
        yield Remark(FindingKind.NOT_INGESTED, message, error.start, error.end, times=times)


def surviving_chrome(text: str) -> Iterator[Remark]:
    """Yield a remark for each tag or marker that the chat program added and that is still in the text."""
    for pattern, what, severity in _CHROME:
        for match in pattern.finditer(text):
            if text[match.start() - 1 : match.start()] != "`":  # a tag in backticks is being talked about
                line = text[match.start() : match.start() + 200].partition("\n")[0]
                quote = Quote(match.start(), match.start() + len(line))
                yield Remark(FindingKind.CHROME_SURVIVES, f"{what} reaches the output", *match.span(), quote, severity)


def secrets(run: Run, following: str) -> Iterator[Remark]:
    """Yield a remark for each secret in the run's output.

    `following` is the text after a block, which one may run into.
    """
    length = run.length(run.last_transform)
    for secret in secrets_in(run.text(run.last_transform)[:length] + following):
        if secret.clue_at < length:
            message = f"Something shaped like {'an' if secret.kind[0] == 'A' else 'a'} {secret.kind} would be stored"
            yield Remark(FindingKind.SECRET, message, secret.clue_at, secret.clue_at + 1)


def is_unremarkable(run: Run) -> bool:
    """Tell whether the run's output has no unsafe character, no tag or marker of a chat program, and no secret."""
    text = run.text(run.last_transform)
    return not any(chain(unsafe_characters(run, is_chat=True), surviving_chrome(text), secrets_in(text)))


_MAX_QUOTES = 3
_LONGEST_SECRET = 200  # bytes: enough of a secret to recognise it
_HARM_OF_A_SECRET = 100_000  # in ranking, one secret weighs as much as this many lost characters


class _GroupKey(NamedTuple):
    """The cause of a finding. Remarks that agree in all of these fields become one finding."""

    severity: Severity
    kind: FindingKind
    stage: str | None
    message: str
    advice: str


def _most_places(cause: _GroupKey) -> int:
    """Return how many places a finding of this cause keeps. Some kinds are counted in full but placed only once."""
    return 1 if cause.kind.places_only_first else MAX_PLACES


@dataclass
class _Group:
    """The remarks of one cause so far: how many, the characters that they lose or spoil, and their first places."""

    count: int = 0
    lost: int = 0
    spoiled: int = 0
    quotes: list[str] = field(default_factory=list)  # one for each place
    places: list[Place] = field(default_factory=list)


class Collected(NamedTuple):
    """What a collector has of one part of a source, with the count of visible characters in that part's output."""

    groups: dict[_GroupKey, _Group]
    visible: int


def _beside_wrong_encoding(finding: Finding) -> Finding:
    """Make a note of invalid bytes, since the warning about the encoding names their cause and their cure."""
    if finding.kind is not FindingKind.INVALID_UTF8:
        return finding
    return replace(finding, severity="note", own_advice=finding.kind.advice)


def _without_needless_rescue(finding: Finding, source: Source) -> Finding:
    """Replace the advice for a chat that is stored as raw JSON, if a rescue would find nothing in it to write."""
    if finding.kind is not FindingKind.RAW_FALLTHROUGH or not source.is_chat or len(source.data) > _MOST_READ_AGAIN:
        return finding
    # These are slow to import, and only a chat needs them.
    from inspector.core.chats.transcript import is_rescued
    from inspector.core.sources.conversation import Conversation

    if any(map(is_rescued, Conversation(source).turns)):
        return finding
    advice = "No speech can be read in it, so there is nothing to rescue. Keep such files out of mined folders."
    return replace(finding, own_advice=advice)


def _garbled(data: bytes, encoding: str, message: str, stage: str | None, at: int, line: int) -> Finding:
    """Make the warning that a mine garbles a file in this encoding, with the conversion as its advice."""
    name = re.sub(r"-([bl]e)$", r"\1", encoding).replace("euc_", "euc-")  # as iconv spells it
    advice = conversion_advice(name)
    finding = Finding(FindingKind.WRONG_ENCODING, "warning", message, stage, at, line, places=(Place(at),))
    spoiled = len(data) if wide_encoding(data) else len(data) // 10
    return replace(finding, spoiled=spoiled, own_advice=advice, convert_from=name)


class Collector:
    """Gathers remarks from the runs that cover a source, and turns them into findings."""

    def __init__(
        self, source: Source, plan: StagePlan, *, is_unread: bool = False, placed: Collection[_GroupKey] = ()
    ) -> None:
        """Start with no remarks.

        The keywords are for a later block of a chat. `is_unread` says that MemPalace leaves the chat as raw JSON, and
        `placed` lists the causes that need no more places.
        """
        self._is_unread = is_unread
        self._placed = placed
        self._source = source
        self._plan = plan
        self.groups: dict[_GroupKey, _Group] = {}
        self._undecodable: int | None = None
        self._exclusion: Exclusion | None = None
        self._decoder: str | None = None  # the stage that gives other text than a mine's own decoding would
        self._visible = 0  # characters of the output, if there is a mine

    def add(self, run: Run) -> None:
        """Check a run, and record the remarks of its stages, of its error and of its output."""
        last = run.last_transform
        if run.own_start == 0:
            self._check_source(run)
        for stage in run.transformed:
            reads, transform = self._plan[stage].reads, self._plan[stage].transform
            is_our_decoder = transform.decodes and transform.name.startswith(DECODER_PREFIX)
            if self._plan.mine and is_our_decoder and run.text(stage) != self._source.data.decode("utf-8", "replace"):
                self._decoder = transform.name
            for remark in run.effect(stage).remarks:
                self._add_remark(run, remark, by=stage, seen_at=reads)
        if isinstance(run.error, NotIngested):
            remark = Remark(FindingKind.NOT_INGESTED, str(run.error), run.error.offset, run.error.offset + 1)
            self._add_remark(run, remark, by=run.failed_stage or last, seen_at=last)
        elif isinstance(run.error, Undecodable):
            self._undecodable = run.error.offset
        elif not run.error:
            if self._plan.mine:
                self._visible += visible_length(run.own_text(last))
            for remark in self._check_output(run):
                self._add_remark(run, remark, by=RAW if remark.kind is FindingKind.SECRET else last, seen_at=last)
            if self.is_read_as_chat and not run.margins:
                from inspector.core.findings.speech import blames_of_whole  # slow to import, and only a chat needs it

                self.add_blames(run, blames_of_whole(run, self._source))

    @property
    def is_read_as_chat(self) -> bool:
        """Whether the pipeline reads the source as a chat, and does not leave it as raw JSON."""
        in_a_chain = self._source.is_chat and any(transform.family for transform in self._plan.transforms)
        return (
            in_a_chain
            and not self._is_unread
            and not any(cause.kind is FindingKind.RAW_FALLTHROUGH for cause in self.groups)
        )

    def add_blames(self, run: Run, blames: "Iterable[Blame]") -> None:
        """Record lost and misfiled speech, except losses that a stage of the user's own has already reported."""
        reported = {cause.stage for cause in self.groups if cause.kind is FindingKind.SPEECH_DROPPED}
        for stage, remark in blames:
            if remark.kind is not FindingKind.SPEECH_DROPPED or self._plan[stage].transform.name not in reported:
                self._add_remark(run, remark, by=stage, seen_at=RAW)

    def merge(self, later: Collected) -> None:
        """Add what another collector has of the next part of the source."""
        self._visible += later.visible
        for cause, other in later.groups.items():
            group = self.groups.setdefault(cause, _Group())
            group.count, group.lost = group.count + other.count, group.lost + other.lost
            group.spoiled += other.spoiled
            if len(group.places) < _most_places(cause):
                room = MAX_PLACES - len(group.places)
                group.places += other.places[:room]
                group.quotes += other.quotes[:room]

    @property
    def collected(self) -> Collected:
        return Collected(self.groups, self._visible)

    def add_losses_at_cuts(self, run: Run) -> None:
        """Record the visible text that the chunker leaves out of every drawer, in a file that does get drawers."""
        if run.error or not run.placed or run.placed.chunking.exclusion:
            return
        chunking, base, last = run.placed.chunking, run.placed.base, run.last_transform
        own = run.own(last)
        for start, end, _, exclusion in chunking.removals_in(base + own.start, base + own.end):
            if exclusion and (lost := run.text(last)[start - base : end - base]).strip():
                severity: Severity = "note" if exclusion.by_design else "warning"
                message = f"Some text is in no drawer: {exclusion.reason}"
                at = end - base - len(lost.lstrip())
                self._add_remark(
                    run,
                    Remark(FindingKind.NOT_MINED, message, at, at + 1, Quote(at, end - base), severity),
                    by=self._plan.mining[0],
                    seen_at=last,
                )

    def fully_placed(self) -> set[_GroupKey]:
        """Return the causes that need no more places. Finding a place is slow, so later blocks skip it for these."""
        return {cause for cause, group in self.groups.items() if len(group.places) >= _most_places(cause)}

    def add_exclusion(self, exclusion: Exclusion | None) -> None:
        """Record why the mine gives the whole file no drawer, or None if it gets some."""
        self._exclusion = exclusion

    def _with_exclusion(self, found: list[Finding]) -> list[Finding]:
        """Lead with the reason why the file gets no drawer, if so, and drop the findings which that makes pointless."""
        exclusion = self._exclusion
        if not exclusion:
            return found
        is_blank = not self._source.data or self._source.data.isspace()  # stripping would copy it
        if exclusion.by_design or is_binary(self._source) or is_blank:
            return [not_mined(exclusion, matters=False)]
        # These speak of drawers, and there are none. A secret stays, or mending the cause would store it unannounced.
        has_cause = any(finding.kind is FindingKind.NOT_INGESTED for finding in found)
        whole = not_mined(exclusion, lost=self._visible)
        if has_cause:
            whole = replace(whole, own_advice=FindingKind.NOT_INGESTED.advice)
        return [whole, *(finding for finding in found if not finding.kind.needs_drawers)]

    def _add_remark(self, run: Run, remark: Remark, *, by: int, seen_at: int) -> None:
        """Add a remark to its group. `by` is the stage to blame, and the offsets are in the text of stage `seen_at`."""
        name = None if by == RAW else self._plan[by].transform.name
        cause = _GroupKey(remark.severity or remark.kind.severity, remark.kind, name, remark.message, remark.advice)
        group = self.groups.setdefault(cause, _Group())
        group.count += remark.times
        quote = remark.quote
        words = quote if isinstance(quote, str) else run.text(seen_at)[quote.start : quote.end]
        harm = Harm.NONE if cause.severity == "note" else remark.kind.harm
        if harm is Harm.LOSES_QUOTE:
            group.lost += visible_length(words)
        elif harm is Harm.STORES_QUOTE:
            group.spoiled += len(words)
        elif harm is Harm.STORES_SOURCE:
            group.spoiled += len(self._source.data)
        elif harm is Harm.STORES_SECRET:
            group.spoiled += _HARM_OF_A_SECRET
        if len(group.places) < MAX_PLACES and cause not in self._placed:
            group.places.append(place := run.place(seen_at, remark.start))
            group.quotes.append(
                quoted(quote, run, seen_at, self._source, place.raw_offset)
                if isinstance(quote, Quote)
                else excerpt(quote)
            )

    def _check_source(self, run: Run) -> None:
        """Record what is wrong with the source as a whole: MemPalace refuses it, or stores it as raw JSON."""
        reads_chats = any(transform.needs_provenance for transform in self._plan.transforms)
        refusal = self._source.refused if reads_chats and not run.error else None
        if refusal and (self._source.in_bundle or not self._plan.mine):
            severity, message = refusal
            self._add_remark(
                run, Remark(FindingKind.NOT_INGESTED, message, 0, 0, severity=severity), by=RAW, seen_at=RAW
            )

        if self._plan.mine and self._plan.mine.mode == "projects" and self._source.chat and self._source.chat.is_json:
            message, advice = (
                "Project mode stores this chat as raw JSON",
                "Mine it with --mode convos, in the same wing.",
            )
            self._add_remark(
                run, Remark(FindingKind.RAW_FALLTHROUGH, message, 0, 0, advice=advice), by=RAW, seen_at=RAW
            )

    def _check_output(self, run: Run) -> Iterator[Remark]:
        yield from unsafe_characters(run, is_chat=self._source.is_chat)
        following = self._source.data[run.end : run.end + _LONGEST_SECRET] if run.padding else b""
        yield from secrets(run, following.decode("utf-8", "replace"))
        if self.is_read_as_chat:
            yield from surviving_chrome(run.text(run.last_transform))

    def findings(self) -> list[Finding]:
        """Return one finding for each cause, the most severe first, and secrets first within a severity."""
        found = []
        for cause, group in self.groups.items():
            quotes = ", ".join(f"“{quote}”" for quote in islice(dict.fromkeys(filter(None, group.quotes)), _MAX_QUOTES))
            first = group.places[0].raw_offset
            found.append(
                Finding(
                    kind=cause.kind,
                    severity=cause.severity,
                    message=f"{cause.message}: {quotes}" if quotes else cause.message,
                    stage=cause.stage,
                    raw_offset=first,
                    line=self._source.line_at(first),
                    count=group.count,
                    lost=group.lost,
                    places=tuple(group.places),
                    spoiled=group.spoiled,
                    own_advice=cause.advice,
                )
            )
        if wrong_encoding := self._wrong_encoding(found):
            found = [wrong_encoding, *map(_beside_wrong_encoding, found)]
        else:
            found = [_without_needless_rescue(finding, self._source) for finding in found]
        found = self._with_exclusion([*found, *self._decoded_unlike_a_mine(found), *self._guessed_turns()])
        return sorted(
            found, key=lambda finding: (SEVERITIES.index(finding.severity), finding.kind is not FindingKind.SECRET)
        )

    def _wrong_encoding(self, found: list[Finding]) -> Finding | None:
        """Return the finding that the source is in another encoding than UTF-8, or None if nothing suggests that."""
        utf8_decoder = next((t.name for t in self._plan.transforms if t.decodes and t.local), None)
        if not utf8_decoder and self._undecodable is None:
            return None
        data = self._source.data
        encoding, at = wide_encoding(data), 0
        invalid_at = next((f.raw_offset for f in found if f.kind is FindingKind.INVALID_UTF8), self._undecodable)
        if not encoding and invalid_at is not None:
            encoding, at = legacy_encoding(data, invalid_at), invalid_at
        if not encoding:
            return None
        message = f"This looks like {encoding}, which MemPalace reads as UTF-8 and garbles; try --encoding {encoding}"
        return _garbled(data, encoding, message, utf8_decoder, at, self._source.line_at(at))

    def _decoded_unlike_a_mine(self, found: list[Finding]) -> Iterator[Finding]:
        """Yield what a real mine deserves, if the mine that is followed starts with a decoder that MemPalace lacks."""
        if not self._decoder:
            return
        data, chosen = self._source.data, self._decoder.removeprefix(DECODER_PREFIX)
        doubt = f"it is shown decoded as {chosen}, which no mine does"
        is_wide = wide_encoding(data) or (chosen.startswith(("utf-16", "utf-32")) and b"\0" in data)
        if not is_wide and not self._source.strict_failure:  # converting it would garble it
            yield not_checked(doubt, "It is valid UTF-8 already: check it without --encoding.", self._decoder)
            return
        if not any(finding.kind is FindingKind.WRONG_ENCODING for finding in found):
            encoding = wide_encoding(data) or chosen
            message = f"MemPalace has no option for {encoding}: it reads this as UTF-8, and garbles it"
            yield _garbled(data, encoding, message, self._decoder, 0, 1)
        yield not_checked(doubt, "Once it is saved as UTF-8, check it again without --encoding.", self._decoder)

    def _guessed_turns(self) -> Iterator[Finding]:
        """Yield a finding if the source is taken for a chat, and its turns are told only by their general shape."""
        chat, reads_chats = self._source.chat, any(transform.family for transform in self._plan.transforms)
        if chat and chat.is_a_guess and (reads_chats or (self._plan.mine and chat.is_json)):
            advice = f"Compare the turns with the file before you rely on them, or on what {RESCUE_COMMAND} writes."
            yield not_checked("its program is not known, so its turns are a guess", advice)
