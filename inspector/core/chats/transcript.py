"""The text of a rescued chat, laid out so that MemPalace keeps each prompt with its answer."""

import re
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from inspector.core.chats.turn import Turn

_LINE_END = re.compile(r"\r\n?")
_QUOTED_LINE = re.compile(r"(?m)^([^\S\n]*)>")
_EMPTY_LINE = re.compile(r"(?<=\n)(?=\n)")
_FEWEST_PROMPTS = 3  # with fewer, the miner cuts at empty lines and not at prompts
_MOST_LINES_ALONE = 25  # a text with no empty line is cut into groups of so many lines
_ENDING = "[End of the chat]"  # so short that it joins the drawer before it


class Paragraph(NamedTuple):
    """One turn of a transcript, or a note beside one."""

    text: str
    is_prompt: bool = False
    day: date | None = None


def is_rescued(turn: Turn) -> bool:
    """Tell whether a turn belongs in a transcript: it was spoken, or may have been."""
    return turn.is_spoken or turn.is_unsure


def is_prompt(turn: Turn) -> bool:
    return turn.speaker == "user" and not turn.is_unsure


def paragraph_of(turn: Turn, words: str, day: date | None) -> Paragraph:
    """Write some words of a turn, under a label that names any speaker but the user."""
    # The miner takes any line that starts with `>` for a new prompt.
    words = _QUOTED_LINE.sub(r"\1\\>", _LINE_END.sub("\n", words).strip())
    if turn.is_unsure:
        label = "Speaker not known" if turn.kind == "unknown" else "In the user's message, perhaps added by a program"
    else:
        name = turn.name or ("" if turn.speaker == "user" else "Assistant")
        label = " ".join(", ".join(filter(None, [name, turn.manner.words])).split())
    return Paragraph(f"[{label}] {words}" if label else words, is_prompt(turn), day)


def transcript_of(paragraphs: Iterable[Paragraph]) -> str:
    """Write a transcript in which only a prompt starts with `>`, and each exchange has its date."""
    exchanges: list[list[str]] = []
    prompts = 0
    for paragraph in paragraphs:
        text = f"> {paragraph.text}" if paragraph.is_prompt else paragraph.text
        prompts += paragraph.is_prompt
        if paragraph.is_prompt or not exchanges:
            exchanges.append([f"{text}\n[Chat of {paragraph.day}]" if paragraph.day else text])
        else:
            exchanges[-1].append(text)
    texts = ["\n\n".join(exchange) for exchange in exchanges]
    if prompts < _FEWEST_PROMPTS:
        texts = [_EMPTY_LINE.sub(" ", text) for text in texts]  # it looks the same, and the miner does not cut there
        if len(texts) == 1 and texts[0].count("\n") >= _MOST_LINES_ALONE:
            texts.append(_ENDING)
    return "\n\n".join(texts) + "\n"
