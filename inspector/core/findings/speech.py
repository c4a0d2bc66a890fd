"""Finding speech that is lost, or stored under the wrong speaker, by subtracting the output from what was said.

Following a turn through the accounts is slow. So each is first looked for in the output, line by line, and only those
that are in doubt are followed.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from inspector.core.accounts.effect import Remark
from inspector.core.accounts.span import Range, trimmed
from inspector.core.chats.turn import Occasion, Turn
from inspector.core.finding_kinds import RESCUE_COMMAND, FindingKind, Severity
from inspector.core.mining.chat_chunker import LEAST_EXCHANGES, QUOTE_LINE
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Run
from inspector.core.runs.turn_fate import fate_of, whole_words
from inspector.core.secrets import starred
from inspector.core.sources.conversation import Conversation, Spot
from inspector.core.sources.source import Source
from inspector.core.sources.turn_index import TurnReader
from inspector.core.transforms.conversations.records import records
from inspector.core.transforms.conversations.spellcheck import conversations_spellcheck_user
from inspector.core.transforms.conversations.turns import conversations_format_transcript

_MOST_SEARCHED = 1 << 30  # characters in all, beyond which the accounts are the quicker way
_CUT_AT_PROMPTS = (
    f"Mine what {RESCUE_COMMAND} writes in place of this file, unless it is mined already: "
    "there, only a prompt starts with >."
)
_PLACES_OF_QUOTES = {
    "speech": "A quotation in the assistant's answer",
    "thinking": "A quotation in the assistant's thinking",
    "call": "A tool's text that starts with >",
    "result": "A tool's text that starts with >",
}


class Blame(NamedTuple):
    """A remark about a turn, with the stage that is at fault. The remark's offsets are in the raw text."""

    stage: int
    remark: Remark


def _lines(text: str) -> list[str]:
    """Split a text into its trimmed lines, without the blank ones."""
    return list(filter(None, map(str.strip, text.split("\n"))))


def _lines_written(turn: Turn) -> list[str]:
    """List a turn's lines as its JSON strings have them, with any tags or markers that share a line with its words."""
    lines = []
    for string, group in groupby(turn.excerpts, attrgetter("string")):
        excerpts = list(group)
        if string is None or not string.holds(str) or any(excerpt.lead.strip() for excerpt in excerpts):
            return _lines(turn.text)
        text = string.value
        start, end = text.rfind("\n", 0, excerpts[0].start) + 1, text.find("\n", max(excerpts[-1].end - 1, 0))
        lines += _lines(text[start : end if end >= 0 else None])
    return lines


def _unquoted(lines: list[str]) -> list[str]:
    """Take off the "> " that marks a line as the user's."""
    return [line[2:].lstrip() if line.startswith("> ") else line for line in lines]


class _UserTurns:
    """The text that is filed as the user's, at the last stage where turns can still be told apart."""

    def __init__(self, run: Run) -> None:
        writer = next((n for n in run.transformed if run.plan[n].transform is conversations_format_transcript), None)
        listed = records(run.input(writer)) if writer else []
        self.stage = run.plan[writer].reads if writer and listed else run.last_transform
        text = run.text(self.stage)
        quoted = [] if listed else [Range(*line.span()) for line in QUOTE_LINE.finditer(text)]
        self._ranges: list[Range] = quoted or [Range(one.body, one.end) for one in listed if one.kind == "user"]
        self._cuts = quoted if len(quoted) >= LEAST_EXCHANGES else []
        own_end = run.own(self.stage).end
        self.text = "\n".join([text[start : min(end, own_end)] for start, end in self._ranges])
        self.lines = set(_unquoted(_lines(self.text)))

    def overlap(self, start: int, end: int) -> bool:
        """Tell whether a range of that stage's text overlaps one of the user's turns."""
        index = bisect_right(self._ranges, start, key=lambda one: one[1])
        return index < len(self._ranges) and self._ranges[index][0] < end

    def prompts_in(self, start: int, end: int) -> list[Range]:
        """List the lines that overlap a range of an unparsed text, and that the chunker takes for prompts."""
        first = bisect_right(self._cuts, start, key=lambda line: line.end)
        return self._cuts[first : bisect_left(self._cuts, end, key=lambda line: line.start)]


class _Subtraction:
    """Compares the turns of a chat with one run's output, to find those that are dropped or misfiled."""

    def __init__(self, run: Run, source: Source, reading: TurnReader, turns: list[Turn]) -> None:
        self._run, self._source = run, source
        self._reading, self._turns = reading, turns
        self._users = _UserTurns(run)
        self._spoken = {n: _unquoted(_lines_written(turn)) for n, turn in enumerate(turns) if turn.is_spoken}
        self._said = Counter(chain.from_iterable(self._spoken.values()))
        # A block's last record is a turn of the next block, so its words must not stand in for any of these turns.
        output = run.text(run.last_transform)[: run.own(run.last_transform).end]
        self._output = Counter(_unquoted(_lines(output)))
        del self._output[">"]  # it may be only the mark of a prompt that starts with a blank line
        self._searches_left = _MOST_SEARCHED // max(len(self._users.text), 1)
        self.losing: list[int] = []
        self._reader = next((n for n in run.transformed if run.plan[n].transform.reads_json), run.last_transform)

    def _in_doubt(self) -> list[int]:
        """List the spoken turns with a line that the output has less often than it was said."""
        run, chat = self._run, self._source.chat
        if chat and not chat.is_json and _lines(run.text(RAW)) == _lines(run.text(run.last_transform)):
            return []  # its labels share lines with its words, which would put every turn in doubt
        output, said = self._output, self._said
        missing = {line for line, times in said.items() if output.get(line, 0) < times}
        # Other text, such as a tool's, may have the same lines as a lost turn, and must not stand in for all of it.
        others = "\n".join([turn.text for turn in self._turns if not turn.is_spoken]).split("\n")
        echoes = Counter(filter(said.__contains__, map(str.strip, others)))
        echoed = {line for line, times in echoes.items() if output.get(line, 0) < said[line] + times}
        return [
            number
            for number, lines in self._spoken.items()
            if not missing.isdisjoint(lines) or (lines and echoed.issuperset(lines))
        ]

    def _only_respells(self, stage: int) -> bool:
        """Tell whether a stage changes only how words are spelled, which does not count as dropping them."""
        transform = self._run.plan[stage].transform
        return transform.decodes or transform is conversations_spellcheck_user

    def dropped(self) -> Iterator[Blame]:
        """Yield a blame for each turn and cause of lost speech, and list those turns in `losing`."""
        run, in_doubt = self._run, self._in_doubt()
        conversation = Conversation(self._source, self._reading.placed([self._turns[number] for number in in_doubt]))
        for index, turn in enumerate(conversation.turns):
            text, by_cause = turn.text, dict[tuple[int, str], list[Range]]()
            fate = fate_of(lambda *share: [(run, share)], conversation, turn, run.last_transform)
            if fate.loses_speech:
                self.losing.append(in_doubt[index])
            for start, end, stage, reason in fate.lost_speech:
                if not self._only_respells(stage):
                    by_cause.setdefault((stage, reason), []).append(Range(start, end))
            text = starred(text) if by_cause else text
            for (stage, reason), ranges in by_cause.items():
                first, _ = trimmed(text, *ranges[0])
                at = run.character_offset(conversation.raw_offset(Spot(index, first)) or 0)
                words = " ".join(dict.fromkeys(whole_words(text, *one) for one in ranges))
                yield Blame(
                    stage,
                    Remark(FindingKind.SPEECH_DROPPED, f"{_whose_words(turn)} dropped ({reason})", at, at + 1, words),
                )

    def unaccounted(self) -> Iterator[Blame]:
        """Yield a blame for each turn that somebody may have said, for all we know, and that is not in the output."""
        run, unsure = self._run, (turn for turn in self._turns if turn.is_unsure)
        absent = [turn for turn in unsure if not all(line in self._output for line in _unquoted(_lines(turn.text)))]
        conversation = Conversation(self._source, self._reading.placed(absent))
        for turn in conversation.turns:
            fate = fate_of(lambda *share: [(run, share)], conversation, turn, run.last_transform)
            if lost := [loss for loss in fate.lost_speech if not self._only_respells(loss.stage)]:
                at = run.character_offset(turn.excerpts[0].start)
                what = (
                    f"Text in a place that the inspector does not know ({turn.name})"
                    if turn.kind == "unknown"
                    else f"Text that only looks like a program's ({turn.name})"
                )
                words = whole_words(starred(turn.text), lost[0].start, lost[-1].end)
                yield Blame(lost[0].stage, Remark(FindingKind.NOT_CHECKED, f"{what} is not stored", at, at + 1, words))

    def _may_be_misfiled(self, turn: Turn) -> bool:
        """Rule out, at little cost, the turns that cannot be stored under the wrong speaker."""
        if self._is_judged_by_line(turn):
            return False
        if turn.abandoned:
            return turn.kind == "speech"
        if turn.kind == "injected" or (turn.speaker == "assistant" and turn.kind == "speech" and turn.name):
            return True
        if turn.speaker == "user" or turn.kind == "unknown":
            return False
        first_lines = [excerpt.text.lstrip().partition("\n")[0].strip() for excerpt in turn.excerpts[:1]]

        return any(line in self._users.lines for line in first_lines)

    def _is_plainly_misfiled(self, turn: Turn) -> bool | None:
        """Decide by searching the text whether injected text is filed as the user's.

        Return None if that cannot tell.
        """
        lines = _lines(turn.text)
        if turn.kind != "injected" or turn.abandoned or not lines:
            return None
        if lines[0] in self._users.lines and lines[0] in self._output and lines[0] not in self._said:
            return True
        self._searches_left -= 2
        is_absent = self._searches_left > 0 and lines[0] not in self._users.text and lines[-1] not in self._users.text
        return False if is_absent else None

    def _is_misfiled(self, turn: Turn) -> bool:
        if (plainly := self._is_plainly_misfiled(turn)) is not None:
            return plainly
        run, stage = self._run, self._users.stage
        raw = [Range(run.character_offset(one.start), run.character_offset(one.end)) for one in turn.excerpts]
        filed = [one for one in run.follow(raw, RAW, stage) if turn.abandoned or self._users.overlap(*one)]
        output = run.text(run.last_transform)
        return any(output[start:end].strip() for start, end in run.follow(filed, stage, run.last_transform))

    def misfiled(self) -> Iterator[Blame]:
        """Yield a blame for each turn that is wrongly stored as the user's, or stored though it was abandoned."""
        run, reader = self._run, self._reader
        for turn in self._reading.placed(list(filter(self._may_be_misfiled, self._turns))):
            if self._is_misfiled(turn):
                at = run.character_offset(turn.excerpts[0].start)
                is_expected = turn.is_routine or turn.manner.occasion is Occasion.BRIEF
                severity: Severity = "note" if is_expected and not turn.abandoned else "warning"
                yield Blame(
                    reader, Remark(FindingKind.WRONG_SPEAKER, _misfiled_message(turn), at, at + 1, turn.text, severity)
                )

    def _is_judged_by_line(self, turn: Turn) -> bool:
        """Tell whether a turn is stored as it stands, with lines that may start with `>` only by chance."""
        chat = self._source.chat
        if not chat or chat.is_json:
            return False
        return chat.is_text_by_default or (turn.speaker == "assistant" and turn.kind == "speech")

    def _taken_for_prompts(self, turn: Turn) -> list[Range]:
        """List the lines of a placed turn that the chunker takes for prompts."""
        run = self._run
        raw = [Range(run.character_offset(one.start), run.character_offset(one.end)) for one in turn.excerpts]
        return sorted(
            {line for one in run.follow(raw, RAW, self._users.stage) for line in self._users.prompts_in(*one)}
        )

    def false_prompts(self) -> Iterator[Blame]:
        """Yield a blame for each turn of a text chat that is not the user's, yet has lines taken for prompts."""
        others = (turn for turn in self._turns if turn.speaker != "user" and self._is_judged_by_line(turn))
        by_place: dict[str, list[list[Range]]] = {}
        for turn in self._reading.placed([turn for turn in others if QUOTE_LINE.search(turn.text)]):
            if lines := self._taken_for_prompts(turn):
                by_place.setdefault(_PLACES_OF_QUOTES.get(turn.kind, "Other quoted text"), []).append(lines)
        stage, text = self._users.stage, self._run.text(self._users.stage)
        for place, of_turns in by_place.items():
            total = sum(map(len, of_turns))
            message = f"{place} is cut as {total:,} prompt{'s' * (total > 1)} of the user's"
            for lines in of_turns:
                at = self._run.character_offset(self._run.place(stage, lines[0].start).raw_offset)
                words = "\n".join(text[start:end] for start, end in lines)
                remark = Remark(FindingKind.WRONG_SPEAKER, message, at, at + 1, words, advice=_CUT_AT_PROMPTS)
                yield Blame(self._reader, remark._replace(times=len(lines)))

    def unseen_prompts(self) -> Iterator[Blame]:
        """Yield one note if a chat kept as text has a prompt that the chunker does not take for one."""
        prompts = [
            turn.saying(turn.excerpts[:1])
            for turn in self._turns
            if turn.speaker == "user" and turn.is_spoken and self._is_judged_by_line(turn)
        ]
        unseen = (turn for turn in self._reading.placed(prompts) if not self._taken_for_prompts(turn))
        if first := next(unseen, None):
            at = self._run.character_offset(first.excerpts[0].start)
            message = "MemPalace does not see the prompts of this chat, so its drawers do not follow the exchanges"
            remark = Remark(FindingKind.WRONG_SPEAKER, message, at, at + 1, severity="note", advice=_CUT_AT_PROMPTS)
            yield Blame(self._reader, remark)


def _whose_words(turn: Turn) -> str:
    """Word the start of the message about a turn's dropped speech."""
    place = f" {turn.manner.words}" if turn.manner.occasion is Occasion.ENCLOSED else ""
    return f"The {turn.speaker}'s words{place} are"


def _misfiled_message(turn: Turn) -> str:
    """Word the message about a misfiled turn."""
    if turn.abandoned:
        return "An abandoned branch is stored as the conversation"
    if turn.is_routine:
        return "Routine text that the program added is stored as the user's words"
    if turn.manner.occasion is Occasion.GUESSED:
        return f"Text that looks like a program's ({turn.name}, {turn.manner.words}) is stored as the user's words"
    kinds = {
        "injected": f"Text that nobody typed ({turn.name})",
        "result": "A tool's output",
        "speech": "The assistant's answer",
    }
    return f"{kinds.get(turn.kind, 'What the assistant did')} is stored as the user's words"


class Subtracted(NamedTuple):
    """The lost and misfiled speech that one run has."""

    blames: list[Blame]
    losing: list[int]  # the spoken turns that lose anything visible, by their place in the list


def subtract(run: Run, source: Source, reading: TurnReader, turns: list[Turn]) -> Subtracted:
    """Find which of these turns a run drops or misfiles. The run must cover them, read a chat and have no error."""
    subtraction = _Subtraction(run, source, reading, turns)
    misfiled = [*subtraction.misfiled(), *subtraction.false_prompts(), *subtraction.unseen_prompts()]
    return Subtracted([*subtraction.dropped(), *misfiled, *subtraction.unaccounted()], subtraction.losing)


def blames_of_whole(run: Run, source: Source) -> list[Blame]:
    """Find the lost and misfiled speech of a chat that one run covers whole."""
    reading = TurnReader(source)
    return subtract(run, source, reading, reading.turns()).blames
