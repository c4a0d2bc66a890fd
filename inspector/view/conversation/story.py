"""What is said about a conversation: its title, a turn's or a character's story, and all of it as data."""

from typing import Any

from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.answer import for_want_of_an_adapter
from inspector.core.sources.conversation import Spot
from inspector.core.trace import RAW, Place, StagePair, name_drawers
from inspector.view.conversation.rows import HEADING, ConversationRows
from inspector.view.conversation.turn_labels import label_of, status_of
from inspector.view.diff.diff import Diff, Pending
from inspector.view.diff.layout import Layout
from inspector.view.diff.story import story
from inspector.view.pane import Story
from inspector.view.text.embedder import unseen_line
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import StyledText, stage_title

_KINDS = {
    "speech": "Said in the conversation",
    "thinking": "The model's thinking",
    "call": "A tool call",
    "result": "What a tool answered",
    "injected": "Text that the program added, which nobody typed",
    "unknown": "Text in a place that the inspector does not know, which somebody may have said",
}
LEGEND = "− a line with lost text, [-lost-]⁴ by stage 4, ▸ folded, ┊ an abandoned branch, ✂3→ drawer 3 starts"


def _is_left_raw(rows: ConversationRows) -> bool:
    return rows.trace is not None and any(one.kind is FindingKind.RAW_FALLTHROUGH for one in rows.trace.problems)


def _progress_of(rows: ConversationRows, *, brief: bool = False) -> str:
    """Say how far through the pipeline the marks on a conversation reach, and first if its turns are a guess."""
    chat, reach = rows.conversation.source.chat, _reach_of(rows, brief=brief)
    return f"a guess, {reach}" if chat and chat.is_a_guess else reach


def _reach_of(rows: ConversationRows, *, brief: bool) -> str:
    if not rows.trace:
        return "tracing…" if brief else "losses not known yet"
    after = stage_title(rows.trace, rows.until, brief=True) if brief else f"after {stage_title(rows.trace, rows.until)}"
    if rows.trace.is_provisional:
        return "provisional" if brief else f"provisional, {after}"
    if _is_left_raw(rows):
        return "raw JSON" if brief else "left as raw JSON"
    return after


def _choice_of_turns(rows: ConversationRows) -> str:
    has_others = not all(map(rows.is_a_loss, rows.toggled))
    return "Turns that lose speech" + (", and those you went to" if has_others else "")


def title_of(rows: ConversationRows) -> str:
    """Give the heading of a conversation that stands alone, as in a report."""
    return f"{_choice_of_turns(rows) if rows.options.only_losses else 'Conversation'}, {_progress_of(rows)}"


def subtitle_of(rows: ConversationRows, *, brief: bool = False) -> str:
    """Give the words that stand beside a conversation's tab."""
    if rows.options.only_losses:
        return "only losses" if brief else title_of(rows)
    return _progress_of(rows, brief=brief)


def empty_note(rows: ConversationRows) -> str:
    if not rows.trace or rows.trace.is_provisional:
        return "working…"
    reservations = "; ".join(_reservations(rows))
    return f"No turn is marked as losing words; {reservations}." if reservations else "No turn loses speech."


def reason_at(rows: ConversationRows, spot: Spot) -> str:
    loss = next((loss for loss in rows.marks(spot.turn) if loss.start <= spot.offset < loss.end), None)
    return f"{stage_title(rows.trace, loss.stage)}: {loss.reason}" if loss and rows.trace else ""


def _of_turn(rows: ConversationRows, index: int) -> Story:
    turn, fate, trace = rows.turns[index], rows.fate(index), rows.trace
    identity = f"{label_of(turn)} · {_KINDS[turn.kind]}" + (", on a branch that was left" if turn.abandoned else "")
    if not trace or not fate or (trace.is_provisional and not fate.visible_lost):
        return Story(identity, "what becomes of it is not known yet", None)
    is_mined = bool(trace.mode) and not trace.is_provisional
    status = status_of(turn._replace(kind="call"), fate._replace(cuts={}), is_mined=is_mined, brief=False).text
    whereabouts = StyledText(f"in {name_drawers(fate.drawers)}", "good") if fate.drawers else None
    unseen = unseen_line(rows.unseen(index), is_part=True)
    if not fate.visible_lost:
        return Story(identity, status, None, whereabouts, unseen)
    worst = max(fate.losses, key=lambda loss: loss.end - loss.start)
    cause = f"{status}; removed by {stage_title(trace, worst.stage)}: {worst.reason}"
    return Story(identity, printable(cause), worst.stage, whereabouts, unseen)


def story_at(rows: ConversationRows, spot: Spot) -> Story:
    """Tell the story of a character, as the diff would. On a heading or a label, tell that of the turn."""
    raw_offset, trace = rows.conversation.raw_offset(spot), rows.trace
    is_source = raw_offset is not None and rows.conversation.spot_at(raw_offset) == spot
    if spot.offset == HEADING or raw_offset is None or not is_source or not trace or trace.error:
        return _of_turn(rows, spot.turn)
    diff = Diff(trace, StagePair(RAW, rows.until), Layout(rows.options.width))
    try:
        told = story(diff, diff.locate(Place(raw_offset)), rows.turns[spot.turn].text[spot.offset])
    except Pending:
        told = None
    return told or _of_turn(rows, spot.turn)


def _spoken_turns(rows: ConversationRows) -> int:
    return sum(rows.conversation.label(index).is_spoken for index in range(len(rows.turns)))


def turns_losing_speech(rows: ConversationRows) -> int:
    if rows.trace and rows.trace.exclusion:
        return _spoken_turns(rows)
    is_known = rows.trace and rows.trace.losing_turns is not None
    return len(rows.may_lose_speech) if is_known else sum(map(rows.loses_speech, rows.may_lose_speech))


def _reservations(rows: ConversationRows) -> list[str]:
    """List what keeps us from saying that no speech is lost, even if no turn is seen to lose any."""
    if not (trace := rows.trace):
        return []
    findings = [*trace.problems, *for_want_of_an_adapter(trace.source, trace.pipeline)]
    broken = sum(finding.count for finding in findings if finding.kind is FindingKind.BROKEN_RECORD)
    found = [f"whatever was said in {counted(broken, 'broken record')} is lost"] if broken else []
    found += ["the chat is left as raw JSON"] if _is_left_raw(rows) else []
    doubts = dict.fromkeys(finding.doubt for finding in findings if finding.leaves_unchecked)
    return found + ([f"not checked, since {', and '.join(doubts)}"] if doubts else [])


def summary_of(rows: ConversationRows) -> str:
    losing = turns_losing_speech(rows)
    losses = "; ".join(filter(None, [f"speech is lost in {losing:,}" if losing else "", *_reservations(rows)]))
    return f"{counted(_spoken_turns(rows), 'spoken turn')}; {losses or 'no speech is lost'}"


def turn_as_json(rows: ConversationRows, index: int) -> dict[str, Any]:
    turn, fate, trace = rows.turns[index], rows.fate(index), rows.trace
    assert fate and trace
    text = turn.text
    return {
        "speaker": turn.speaker,
        "kind": turn.kind,
        "name": turn.name or None,
        "abandoned": turn.abandoned,
        "text": text,
        "raw_offset": turn.excerpts[0].start if turn.excerpts else None,
        "drawers": fate.drawers if trace.mode else None,
        "lost": [
            {"text": text[start:end], "stage": trace.all_stages[stage].name, "reason": reason}
            for start, end, stage, reason in fate.losses
        ],
    }
