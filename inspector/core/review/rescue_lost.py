"""Writing out only the speech that a mine drops, to be mined as well as the chats themselves."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from inspector.core.accounts.span import Range
from inspector.core.chats.transcript import Paragraph, is_prompt, paragraph_of, transcript_of
from inspector.core.mining.routing import default_wing
from inspector.core.mining.settings import MineOptions
from inspector.core.review.lost_speech import Passage, TurnPart, lost_passages
from inspector.core.review.rescue import (
    RescueResult,
    SkippedChat,
    WrittenChat,
    chats_under,
    identity_of,
    reason_to_skip,
    title_of,
    written_chat,
)
from inspector.core.review.rescue_days import ChatDays
from inspector.core.review.rescue_folder import RescueFolder
from inspector.core.review.rescue_plan import mines_for, wing_folder
from inspector.core.runs.request import Request
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.saving import refuse_palace
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import to_utf8
from inspector.core.trace.trace import Trace

_LONGEST_QUOTE = 200


def _merged(stretches: Iterable[Range]) -> tuple[Range, ...]:
    merged: list[Range] = []
    for start, end in sorted(stretches):
        if merged and start <= merged[-1].end:
            start, end = merged[-1].start, max(end, merged.pop().end)
        merged.append(Range(start, end))
    return tuple(merged)


def _covers(part: TurnPart | None, other: TurnPart) -> bool:
    return part is not None and _merged([*part.stretches, *other.stretches]) == _merged(part.stretches)


def _parts_of(passages: Sequence[Passage]) -> Iterator[tuple[TurnPart, TurnPart | None]]:
    """Yield the parts of turns to write, in order, each with the cue to quote under it if it needs one.

    A lost prompt starts a drawer, so its cue must come after it. Any other cue is written as a turn.
    """
    parts = {lost.number: lost for lost, _ in passages}
    quoted = {}
    for lost, cue in passages:
        if not cue:
            continue
        if is_prompt(lost.turn) and cue.number < lost.number:
            quoted[lost.number] = cue
        else:
            earlier = parts[cue.number].stretches if cue.number in parts else ()
            parts[cue.number] = cue._replace(stretches=_merged([*earlier, *cue.stretches]))
    for number in sorted(parts):
        cue = quoted.get(number)
        yield parts[number], None if cue and _covers(parts.get(cue.number), cue) else cue


def _excerpt(passages: Sequence[Passage], days: ChatDays, keep_secrets: bool) -> tuple[str, int]:
    """Write the transcript of some passages, and count the secrets that it masks."""
    paragraphs, secrets = [], 0
    for part, cue in _parts_of(passages):
        paragraphs.append(paragraph_of(part.turn, part.words(keep_secrets=keep_secrets), days.of(part.turn)))
        secrets += part.secrets
        if cue:
            paragraphs.append(Paragraph(f"[Said after: {' '.join(cue.words(keep_secrets=keep_secrets).split())}]"))
            secrets += cue.secrets
    return transcript_of(paragraphs), 0 if keep_secrets else secrets


class LostRescue:
    """One rescue of lost speech, which writes into a folder for each wing."""

    def __init__(self, target: Path, closing: ExitStack, keep_secrets: bool, in_palace: Container[str] = ()) -> None:
        refuse_palace(target)
        if target.exists() and not target.is_dir():
            raise InspectorError(f"{target} is not a folder: name a folder for the transcripts, new or old")
        self._target, self._closing = target, closing
        self._keep_secrets, self._in_palace = keep_secrets, in_palace
        self._folders: dict[str, RescueFolder] = {}
        self.written: list[WrittenChat] = []
        self.skipped: list[SkippedChat] = []

    @property
    def wings(self) -> list[str]:
        """The wings that have lost speech, whether it was written now or earlier."""
        return list(self._folders)

    def _folder(self, wing: str) -> RescueFolder:
        if wing not in self._folders:
            self._folders[wing] = self._closing.enter_context(RescueFolder(wing_folder(self._target, wing)))
        return self._folders[wing]

    def add(
        self, source: Source, request: Request, wing: str, is_stored: Callable[[Passage], bool] | None = None
    ) -> None:
        """Write what a mine drops of one chat, except what the palace or an earlier transcript has."""
        source = source.as_chat()
        trace = Trace(source, request.pipeline_for(source))
        conversation = Conversation(source)
        passages = [one for one in lost_passages(trace, conversation) if not (is_stored and is_stored(one))]
        passages = [one for one in passages if not self._folder(wing).has_passage(one.key)]
        if not passages and source.is_chat and conversation.turns:
            return
        text, secrets = _excerpt(passages, ChatDays(source), self._keep_secrets)
        if reason := reason_to_skip(source, conversation.turns, text):
            self.skipped.append(SkippedChat(str(source.path or source.name), source.item, reason))
            return
        keys = [passage.key for passage in passages]
        path = self._folder(wing).add(title_of(source), identity_of(source), to_utf8(text), keys, self._in_palace)
        written = written_chat(path, trace, source, [passage.lost.turn for passage in passages], text)
        spoken = (lost for lost, _ in passages if lost.turn.is_spoken and not written.unread)
        restored = [" ".join(lost.words().split())[:_LONGEST_QUOTE] for lost in spoken]
        self.written.append(written._replace(restored=restored, masked=secrets, wing=wing))


def rescue_lost(
    paths: Sequence[Path],
    target: Path,
    wing: str | None = None,
    *,
    encoding: str | None = None,
    item: str | None = None,
    keep_secrets: bool = False,
) -> RescueResult:
    """Write what a mine of each path would drop, for `wing` or else for the wing that the mine would choose."""
    request = Request(mining=MineOptions(mode="convos").completed())
    with ExitStack() as closing:
        rescue = LostRescue(target, closing, keep_secrets)
        for path in paths:
            own_wing = wing or default_wing(path, "convos") or ""
            for chat in chats_under([path], encoding, item):
                if isinstance(chat, SkippedChat):
                    rescue.skipped.append(chat)
                else:
                    rescue.add(replace(chat, root=path if path.is_dir() else None), request, own_wing)
    return RescueResult(rescue.written, rescue.skipped, mines_for(target, rescue.wings, None), only_lost=True)
