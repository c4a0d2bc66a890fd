"""Guessing from its shape which of a user's text a program wrote, for the programs whose tags we do not list."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.core.accounts.span import Range, trimmed
from inspector.core.chats.turn import Manner, Occasion, Turn

Habits = frozenset[str]
"""The blocks that recur from prompt to prompt of one chat: a tag such as "<context>", or a paragraph's words."""

_OPENING_TAG = re.compile(r"<([A-Za-z][\w:.-]{1,40})(?: [^<>\n]*)?>")
_BLOCK_END = re.compile(r"\n(?:[ \t\r]*\n|<)")  # an empty line, or one that may open a tag
# People paste these, and programs do not wrap their own text in them.
_MARKUP = re.compile(
    r"(?i)html|head|body|div|span|table|tr|td|ul|ol|li|pre|code|form|script|style|svg|section|header|footer|nav|main"
    r"|button|label|select|template|h\d|xml|project|dependency|configuration"
)
_LEAST_PARAGRAPH = 40
_LEAST_RECURRENCES = 3
_IN_A_TAG = Manner(Occasion.GUESSED, "guessed from its tag")
_RECURRING = Manner(Occasion.GUESSED, "guessed since it recurs")


def _blocks(text: str) -> Iterator[tuple[str, Range]]:
    """Split a text into tagged blocks that start a line, and paragraphs. Yield each with its tag or its words."""
    at, end = trimmed(text, 0, len(text))
    unclosed = set()
    while at < end:
        opening = _OPENING_TAG.match(text, at)
        if opening and opening[1] not in unclosed and not _MARKUP.fullmatch(opening[1]):
            if (closing := text.find(f"</{opening[1]}>", opening.end())) >= 0:
                stop = closing + len(f"</{opening[1]}>")
                yield f"<{opening[1]}>", Range(at, stop)
                at = trimmed(text, stop, end).start if stop < end else end
                continue
            unclosed.add(opening[1])
        gap = _BLOCK_END.search(text, at, end)
        stop = gap.start() if gap else end
        block = trimmed(text, at, stop)
        yield f" {text[block.start : block.end]}", block
        at = trimmed(text, stop, end).start if stop < end else end


def _is_tag(key: str) -> bool:
    return key[0] == "<"


def _is_prompt(turn: Turn) -> bool:
    is_plain = turn.manner.occasion is Occasion.PLAIN and not turn.name and len(turn.excerpts) == 1
    return turn.speaker == "user" and turn.kind == "speech" and is_plain


def habits_of(turns: Sequence[Turn]) -> Habits:
    """Find the blocks that come with at least three different prompts, and with at least half of all of them."""
    messages = {
        frozenset(key for turn in group for key, _ in _blocks(turn.text))
        for is_prompt, group in groupby(turns, _is_prompt)
        if is_prompt
    }
    times: dict[str, int] = defaultdict(int)
    for keys in messages:
        for key in keys:
            times[key] += _is_tag(key) or len(key) > _LEAST_PARAGRAPH
    least = max(_LEAST_RECURRENCES, len(messages) / 2)
    return frozenset(key for key, count in times.items() if count >= least)


def _split(turn: Turn, habits: Habits) -> Iterator[Turn]:
    (excerpt,) = turn.excerpts
    blocks = list(_blocks(excerpt.text))
    is_all_tags = all(_is_tag(key) for key, _ in blocks)
    if not is_all_tags and not any(key in habits for key, _ in blocks):
        yield turn
        return
    for key, group in groupby(blocks, lambda block: block[0] if is_all_tags or block[0] in habits else None):
        places = [place for _, place in group]
        start, end = places[0].start, places[-1].end
        part = (excerpt._replace(text=excerpt.text[start:end], start=excerpt.start + start, end=excerpt.start + end),)
        if key is None:
            yield turn.saying(part)
        else:
            name, manner = key[1:-1] if _is_tag(key) else "text", _RECURRING if key in habits else _IN_A_TAG
            yield Turn("system", "injected", part, name, manner, turn.abandoned)


def with_guesses(turns: list[Turn], habits: Habits) -> list[Turn]:
    """Return the turns with the parts of each prompt that look like a program's as injected turns of their own."""
    found: list[Turn] = []
    for turn in turns:
        if _is_prompt(turn) and (habits or turn.excerpts[0].text.lstrip()[:1] == "<"):
            first, *rest = _split(turn, habits)
            found += [first._replace(opens=turn.opens), *(one._replace(opens=None) for one in rest)]
        else:
            found.append(turn)
    return found
