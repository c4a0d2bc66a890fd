"""A conversation's visible speech, as text that the chat miner passes through and cuts at each prompt."""

import re
from collections.abc import Iterable

from inspector.core.conversation.turn import Turn

_LINE_END = re.compile(r"\r\n?")
_QUOTED_LINE = re.compile(r"(?m)^([^\S\n]*)>")


def _paragraph(turn: Turn) -> str:
    # The miner takes any line that starts with `>` for a new prompt.
    words = _QUOTED_LINE.sub(r"\1\\>", _LINE_END.sub("\n", turn.text).strip())
    name = turn.name or ("" if turn.speaker == "user" else "Assistant")
    label = " ".join(", ".join(filter(None, [name, turn.manner])).split())
    return ("> " if turn.speaker == "user" else "") + (f"[{label}] " if label else "") + words


def transcript_of(turns: Iterable[Turn]) -> str:
    return "\n\n".join(_paragraph(turn) for turn in turns if turn.is_spoken) + "\n"
