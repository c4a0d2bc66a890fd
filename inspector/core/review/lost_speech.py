"""The speech that a mine drops from a chat, as passages that make sense alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from inspector.core.accounts.span import Range, trimmed
from inspector.core.chats.formats.opencode import export_start
from inspector.core.chats.recognition import HEAD_SIZES
from inspector.core.chats.transcript import is_prompt, is_rescued, paragraph_of
from inspector.core.chats.turn import Occasion, Turn
from inspector.core.finding_kinds import FindingKind
from inspector.core.secrets import secrets_to_hide
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Source, settle
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import as_saved
from inspector.core.trace.trace import Trace

_LONGEST_CUE = 100  # characters that are quoted of a neighbouring turn, which the palace has already
_LONGEST_WORD = 40
_MAY_LOSE_WORDS = (FindingKind.SPEECH_DROPPED, FindingKind.NOT_CHECKED)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def comparable(text: str) -> str:
    """Reduce a text to what is the same in a chat, in its transcript and in the drawers of that."""
    return _UNSTORABLE.sub("\ufffd", "".join(text.split()).replace("\\", ""))


class TurnPart(NamedTuple):
    """Some stretches of one turn's text, in order. `number` is the turn's place in the chat."""

    number: int
    turn: Turn
    stretches: tuple[Range, ...]

    def _pieces(self) -> Iterator[tuple[str, str | None]]:
        """Yield each piece of text with None, or with its kind if it is a secret. An empty piece marks a gap."""
        text = self.turn.text
        secrets, done = secrets_to_hide(text), 0  # in the whole text, since a stretch may lack a secret's start
        for at, end in self.stretches:
            if gap := text[done:at]:
                yield gap if gap.isspace() else "", None
            for secret in (one for one in secrets if one.start < end and one.end > at):
                if secret.start > at:
                    yield text[at : secret.start], None
                yield text[max(at, secret.start) : min(end, secret.end)], secret.kind
                at = min(end, secret.end)
            if at < end:
                yield text[at:end], None
            done = end
        if text[done:].strip():
            yield "", None

    def words(self, *, keep_secrets: bool = False) -> str:
        """Write the stretches out, with `…` for what lies between them."""
        pieces = (f"[masked {kind}]" if kind and not keep_secrets else text or " … " for text, kind in self._pieces())
        return "".join(pieces).strip()

    @property
    def secrets(self) -> int:
        return sum(kind is not None for _, kind in self._pieces())

    @property
    def sought(self) -> list[str]:
        """The comparable texts that any transcript of it has, whether or not its secrets were masked."""
        return [comparable(text) for text, kind in self._pieces() if text.strip() and not kind]


class Passage(NamedTuple):
    """What a mine drops of one turn, and a few words from beside it that say what it is about."""

    lost: TurnPart
    cue: TurnPart | None

    @property
    def sought(self) -> list[str]:
        """The comparable texts that a transcript has if it holds the passage. A word alone could be anybody's."""
        lost, texts = self.lost, self.lost.sought
        if texts and comparable(lost.turn.text).startswith(texts[0]) and not lost.words().startswith("…"):
            start = paragraph_of(lost.turn, "", None)
            texts[0] = comparable(">" * start.is_prompt + start.text) + texts[0]
        return [*texts, *(self.cue.sought if self.cue else ())]

    @property
    def key(self) -> str:
        """A hash that stays the same as the chat grows, and in a copy of the chat."""
        texts = [self.lost.turn.speaker, *self.lost.sought, "", *(self.cue.sought if self.cue else ())]
        return sha256("\n".join(texts).encode()).hexdigest()[:16]


def _widened(text: str, start: int, end: int) -> Range:
    """Widen a stretch so that it splits no word, unless the word is very long."""
    start, end = trimmed(text, start, end)
    before, after = text[max(start - _LONGEST_WORD, 0) : start + 1], text[end - 1 : end + _LONGEST_WORD]
    return Range(start - len(before.split()[-1]) + 1, end + len(after.split()[0]) - 1)


def _opening_of(number: int, turn: Turn) -> TurnPart:
    text = turn.text
    start, _ = trimmed(text, 0, len(text))
    return TurnPart(number, turn, (_widened(text, start, min(start + _LONGEST_CUE, len(text))),))


def _ending_of(number: int, turn: Turn) -> TurnPart:
    text = turn.text
    _, end = trimmed(text, 0, len(text))
    return TurnPart(number, turn, (_widened(text, max(end - _LONGEST_CUE, 0), end),))


def _answer_to(conversation: Conversation, prompt: int) -> TurnPart | None:
    for number in range(prompt + 1, len(conversation.turns)):
        label = conversation.label(number)
        if label.opens or (label.is_spoken and is_prompt(label)):
            break
        if label.is_spoken and (answer := conversation.turns[number]).text.strip():
            return _opening_of(number, answer)
    return None


def _cue(conversation: Conversation, lost: TurnPart) -> TurnPart | None:
    """Quote what a passage follows: a reply's prompt, the turn before a prompt, or the kept start of its own turn.

    A chat's first prompt follows nothing, and gets the start of its answer.
    """
    turn, first = lost.turn, lost.stretches[0].start
    if is_prompt(turn) and (kept := turn.text[:first].rstrip()):
        start, end = _opening_of(lost.number, turn).stretches[0]
        return TurnPart(lost.number, turn, (Range(start, min(end, len(kept))),))
    wants_a_prompt = not is_prompt(turn) or turn.manner.occasion in (Occasion.MID_TURN, Occasion.IN_TOOL_RESULT)
    for number in reversed(range(lost.number)):
        if conversation.label(number + 1).opens:  # another conversation of a bundle lies before
            break
        label = conversation.label(number)
        will_do = label.is_spoken and (is_prompt(label) or not wants_a_prompt)
        if will_do and (earlier := conversation.turns[number]).text.strip():
            return _opening_of(number, earlier) if is_prompt(earlier) else _ending_of(number, earlier)
    return _answer_to(conversation, lost.number) if is_prompt(turn) else None


def _dropped(trace: Trace, conversation: Conversation, turn: Turn) -> list[Range]:
    """List the stretches of a turn that the transforms drop. A byte that cannot be decoded is not such a loss."""
    text, stretches = turn.text, list[Range]()
    for loss in trace.fate_of(conversation, turn, trace.last_transform.number).lost_speech:
        if not trace.all_stages[loss.stage].transform.decodes:
            start, end = _widened(text, loss.start, loss.end)
            if stretches and not text[stretches[-1].end : start].strip():
                start = stretches.pop().start
            stretches.append(Range(start, end))
    return stretches


def as_spoken(source: Source) -> Source:
    """Give a mined file as the chat that it is. A miner sees only the raw JSON of an OpenCode export."""
    if source.path and not source.export and export_start(as_saved(source.data[: HEAD_SIZES[0]])) is not None:
        with suppress(InspectorError):
            return settle(open_path(source.path))
    return source.as_chat()


def _is_unread(trace: Trace) -> bool:
    """Tell whether a mine stores none of a chat as a conversation: it is raw JSON, is refused, or is never opened."""
    if trace.exclusion:
        return not trace.exclusion.by_design
    return any(finding.kind.leaves_chat_unread for finding in trace.problems)


def lost_passages(trace: Trace, conversation: Conversation) -> Sequence[Passage]:
    """List what a mine drops of a chat. If the mine does not read it as a conversation, that is all of its speech."""
    is_all_lost = _is_unread(trace)
    if not is_all_lost and not any(finding.kind in _MAY_LOSE_WORDS for finding in trace.problems):
        return []
    losing = None if is_all_lost or trace.losing_turns is None else set(trace.losing_turns)
    passages = []
    for number in range(len(conversation.turns)):
        label = conversation.label(number)
        if not is_rescued(label) or (label.is_spoken and losing is not None and number not in losing):
            continue
        turn = conversation.turns[number]
        if not (text := turn.text).strip():
            continue
        if stretches := [trimmed(text, 0, len(text))] if is_all_lost else _dropped(trace, conversation, turn):
            lost = TurnPart(number, turn, tuple(stretches))
            passages.append(Passage(lost, _cue(conversation, lost)))
    return passages
