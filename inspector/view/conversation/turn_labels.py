"""The words in a turn's heading. Every string here is safe to show as it is."""

from inspector.core.chats.turn import Turn
from inspector.core.trace import TurnFate, name_drawers
from inspector.view.text.glyphs import CUT, counted, printable
from inspector.view.text.wording import StyledText

_PREVIEW = 200


def label_of(turn: Turn, *, brief: bool = False) -> str:
    """Say who speaks in a turn, or what kind of turn it is."""
    if turn.kind == "speech":
        label = turn.name or ("You" if turn.speaker == "user" else "Assistant")
    else:
        labels = {"thinking": "thinking", "call": turn.name, "result": f"{turn.name}'s result"}
        labels["unknown"] = f"unknown {turn.name}"
        label = labels.get(turn.kind, turn.name if brief else f"injected {turn.name}")
    return printable(", ".join(filter(None, [label, turn.manner.words, "abandoned" if turn.abandoned else ""])))


def first_words(turn: Turn) -> str:
    """Return the start of a turn's text as one line, for the heading of a folded turn."""
    start = " ".join(excerpt.text[:_PREVIEW] for excerpt in turn.excerpts[:4])
    return printable(" ".join(start.split())[:_PREVIEW])


def _share(fate: TurnFate, verb: str) -> str:
    """Say how much of a turn's visible text survives, as in "40% stored". A part never rounds to 0% or 100%."""
    if fate.is_all_lost:
        return f"not {verb}"
    if not fate.visible_lost:
        return f"all {verb}"
    return f"{min(max(round(100 - 100 * fate.visible_lost / fate.visible), 1), 99)}% {verb}"


def status_of(turn: Turn, fate: TurnFate, *, is_mined: bool, brief: bool) -> StyledText:
    """Say how much of a turn is stored and in which drawers or, without a mine, how much the pipeline keeps."""
    if not fate.visible:
        return StyledText("")
    share = _share(fate, "stored" if is_mined else "kept")
    if turn.kind != "speech":
        size = "" if brief else f"{counted(sum(len(part.text) for part in turn.excerpts), 'character')}, "
        cut = f"{CUT}{max(fate.cuts.values())}→ " if fate.cuts else ""
        return StyledText(cut + size + share, "dim")
    drawers = name_drawers(fate.drawers) if fate.drawers else ""
    if fate.visible_lost:
        return StyledText(
            f"✗ {share}" + (f" in {drawers}" if drawers and not brief else ""),
            "error" if fate.loses_speech and not turn.abandoned else "dim",
        )
    opens_a_drawer = fate.cuts and not turn.text[: min(fate.cuts)].strip()
    return StyledText(
        (f"{CUT} " if opens_a_drawer else "") + (drawers or share), "warning" if turn.abandoned else "dim"
    )
