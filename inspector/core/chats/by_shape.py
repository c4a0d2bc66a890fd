"""Reading the messages and events of a program that we do not know, from the words in their keys and types.

Whatever cannot be placed is passed over here, and so becomes a turn of unknown kind.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.faithful import call, injected, prompt, result, turn, word
from inspector.core.chats.turn import Excerpt, Turn


class Voice(Enum):
    """Whose words a name stands for."""

    USER = auto()
    ASSISTANT = auto()
    THINKING = auto()
    PROGRAM = auto()
    CALL = auto()
    RESULT = auto()


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_USER = _words("user human you prompt query")
_ASSISTANT = _words("assistant agent ai bot model llm gpt planner response reply answer completion")
_THINKING = _words("think thinking thought thoughts reasoning")
_PROGRAM = _words("system developer")
_TOOL = _words("tool tools function command exec")
_CALLING = _words("call calls use request requests start started begin invocation invocations")
_OUTCOME = _words("result results output response complete completed end return update")
_FRAGMENT = _words("delta chunk part token stream partial")
_TEXT = _FRAGMENT | _words("text content contents message msg mes markdown md body value parts input output say")
_FILLER = _words("event step type turn block item final chat data explicit") | _words(
    "added appended committed created done received sent submit submitted updated"
)
_WRAPPERS = _words("data payload event params update item args properties entry record turn") | _words(
    "choices versions steps blocks segments"
)
_NOTICES = _words("progress status error warning log")
_PARTIES = _words("user human you assistant agent ai bot model llm gpt")  # as keys, these mostly hold a name

_SPEAKER_KEYS = ("role", "sender", "author", "speaker", "from", "source", "actor")
_KIND_KEYS = ("type", "kind", "event", "event_type", "eventType", "sessionUpdate", "message_type", "action", "@type")
_TOOL_KEYS = ("name", "toolName", "tool_name", "tool", "toolId", "title", "action")
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DEEPEST = 8


@lru_cache(maxsize=1024)
def words_of_name(name: str) -> frozenset[str]:
    """Split a key or a type into its words in lower case, however they are joined."""
    return frozenset(map(str.lower, _NAME_PART.findall(name[:80])))


@lru_cache(maxsize=1024)
def _voice_named(name: str) -> Voice | None:
    """Tell whose words a key or a type stands for. "user.message" is the user's, and "user.login" is nobody's."""
    words = words_of_name(name)
    rest = words - _TEXT - _FILLER
    if (words & _TOOL and words & _OUTCOME) or "observation" in words:
        return Voice.RESULT
    if words & _TOOL and (words & _CALLING or rest <= _TOOL):
        return Voice.CALL
    if rest & _THINKING and rest <= _THINKING | _ASSISTANT:
        return Voice.THINKING
    if rest & _PROGRAM and rest <= _PROGRAM | _USER:
        return Voice.PROGRAM
    if rest and rest <= _USER | _ASSISTANT:
        return Voice.USER if rest & _USER else Voice.ASSISTANT
    return None


def _speaker_of(node: Node) -> Voice | None:
    for key in _SPEAKER_KEYS:
        if key in node.value and (voice := _voice_named(word(node[key]) or word(node[key]["role"]))):
            return Voice.RESULT if voice is Voice.CALL else voice
    return None


class Piece(NamedTuple):
    """One string of speech or thinking, or one whole call or result."""

    voice: Voice
    node: Node
    kind: str = ""  # the type of the nearest object that has one
    is_fragment: bool = False


def _tool_name(node: Node) -> str:
    holders = (node, node["function"], node["data"], node["part"], node["payload"]["function"], node["payload"])
    return next((name for holder in holders for key in _TOOL_KEYS if (name := word(holder[key]))), "")


def _members(node: Node, voice: Voice | None, kind: str, is_fragment: bool, depth: int) -> Iterator[Piece]:
    """Yield the pieces under each key of an object. `voice` is that of its plain text, if it has any."""
    is_exchange = {Voice.USER, Voice.ASSISTANT} <= {_voice_named(key) for key in node.value} and not voice
    for key, value in node.value.items():
        if not isinstance(value, str | list | dict) or key in _SPEAKER_KEYS:
            continue
        words, named, is_text = words_of_name(key), _voice_named(key), type(value) is str
        if is_text and (key in _KIND_KEYS or named in (Voice.CALL, Voice.RESULT)):
            continue
        is_wrapper = key == "data" and bool(words_of_name(kind) & _TEXT) if is_text else words <= _WRAPPERS
        is_wrapper |= key == "summary" and voice is Voice.THINKING
        if named and (is_exchange or not is_text or not words <= _PARTIES | _FILLER):
            is_under_thinking = voice is Voice.THINKING and named is Voice.ASSISTANT
            yield from pieces(node[key], voice if is_under_thinking else named, kind, is_fragment, depth + 1)
        elif (words & _TEXT and words <= _TEXT) or key == kind or is_wrapper:
            goes_on = is_fragment or key == "delta" or (key == "value" and type(node.key) is int)
            yield from pieces(node[key], voice, kind, goes_on, depth + 1)
        elif type(value) is dict and "role" in value:
            yield from pieces(node[key], None, kind, is_fragment, depth + 1)


def pieces(
    node: Node, voice: Voice | None = None, kind: str = "", is_fragment: bool = False, depth: int = 0
) -> Iterator[Piece]:
    """Yield what is said and done in a JSON value. The other arguments are what the values around it have settled."""
    if depth > _DEEPEST or not node.value:
        return
    if node.holds(list):
        for item in node:
            yield from pieces(item, voice, kind, is_fragment, depth + 1)
    elif voice in (Voice.CALL, Voice.RESULT) or (voice and node.holds(str)):
        yield Piece(voice, node, kind, is_fragment)
    elif node.holds(dict):
        own_kind = next((name for key in _KIND_KEYS if type(name := node.get(key)) is str), "")
        words, named, speaker = words_of_name(own_kind), _voice_named(own_kind), _speaker_of(node)
        if node["role"].holds(str) and not speaker:
            return
        if "observation" in node.value and node["observation"].holds(str) and speaker:
            named = Voice.RESULT
        elif speaker is Voice.ASSISTANT and own_kind == node.get("action") and not named and not words & _TEXT:
            named = None if own_kind == "finish" else Voice.CALL
        if node.get("thought") is True:
            named = Voice.THINKING
        if named in (Voice.CALL, Voice.RESULT) or speaker is Voice.RESULT:
            yield Piece(Voice.RESULT if speaker is Voice.RESULT or not named else named, node)
            return
        voice = named if named is Voice.THINKING else speaker or named or voice
        if words and not named and (words & _NOTICES or not words & _TEXT) and not node.get("role"):
            voice = None
        elif not voice and words & (_FRAGMENT | {"text"}) and words <= _TEXT | _FILLER:
            # Only a reply is streamed, so a log that gives its text no speaker is giving the assistant's.
            voice, is_fragment = Voice.ASSISTANT, True
        is_fragment = is_fragment or bool(words & _FRAGMENT) or node.get("delta") is True
        yield from _members(node, voice, own_kind or kind, is_fragment, depth)


def _runs(found: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Group the fragments that follow one another in one voice. Any other piece stands alone."""
    run: list[Piece] = []
    for piece in found:
        if run and not (piece.is_fragment and run[-1].is_fragment and piece.voice is run[-1].voice):
            yield run
            run = []
        run.append(piece)
    if run:
        yield run


def _turns_of_run(run: list[Piece]) -> list[Turn]:
    voice, first = run[0].voice, run[0].node
    if voice in (Voice.CALL, Voice.RESULT):
        return (call if voice is Voice.CALL else result)(_tool_name(first), first)
    said = tuple(Excerpt(piece.node.value, 0, len(piece.node.value), "", piece.node) for piece in run)
    if all(excerpt.text.isspace() for excerpt in said):
        return []
    if voice is Voice.USER:
        return prompt(first) if len(run) == 1 else [Turn("user", "speech", said)]
    if voice is Voice.PROGRAM:
        return injected(said, "system")
    (made,) = turn("assistant", "thinking" if voice is Voice.THINKING else "speech", said[:1])
    return [made.saying(said)]


def turns_of(found: Iterable[Piece]) -> list[Turn]:
    """Make turns of pieces. Logs often hold a message twice, in events of two kinds, and it is then given once."""
    turns: list[Turn] = []
    latest: dict[Voice, tuple[str, Piece]] = {}
    for run in _runs(found):
        first = run[0]
        if first.voice not in (Voice.CALL, Voice.RESULT):
            text = "".join(piece.node.value for piece in run).strip()
            said, earlier = latest.get(first.voice, (None, first))
            place, earlier_place = ((one.kind, one.is_fragment, _path(one.node)) for one in (first, earlier))
            if text == said and place != earlier_place:
                continue
            if first.voice is Voice.USER:
                latest.clear()
            latest[first.voice] = text, first
        turns += _turns_of_run(run)
    return turns


def _path(node: Node) -> list[str]:
    """List the keys that lead to a value, without the indexes of arrays."""
    above = _path(node.parent) if node.parent else []
    return [*above, node.key] if isinstance(node.key, str) else above
