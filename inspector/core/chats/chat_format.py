"""What a chat format is, and the list of those that are known.

Every chat is read twice. One reading imitates MemPalace, to predict what it stores. The other is faithful, and gives
the turns that the chat's people saw. Speech that is in the second and not in the first is lost.
"""

import re
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.edits import Draft
from inspector.core.accounts.jsondoc import INVALID, Node, parse
from inspector.core.accounts.span import Range, Reason
from inspector.core.chats.turn import Turn

Provenance = Literal["json", "other", "bundle"]
"""A name that ends in .json or .jsonl, another name, or a bundle that the source is one conversation of."""


class Continuation(NamedTuple):
    """What the rest of a long chat has settled, for reading some of its lines alone."""

    format: str | None  # None if MemPalace reads it as no format
    mark: str | None  # for the records; None leaves it to these lines
    is_first: bool
    tool_named: Callable[[Any], Any]  # by the id of a call on an earlier line


_MOST_REMEMBERED = 1 << 21


class _Lines(NamedTuple):
    """A text parsed as JSON Lines."""

    records: list[Node]
    strays: list[Range]  # lines that are not JSON objects
    last_value: Any


def _parse_lines(text: str) -> _Lines:
    records, strays, value, at = [], [], INVALID, 0
    for line in text.split("\n"):
        if bare := line.strip():
            start = at + line.index(bare[0])
            # Lines that cannot be objects are parsed only if they could crash the parser.
            value = parse(bare, start) if bare[0] == "{" or len(bare) > 900 else INVALID
            if type(value) is dict:
                records.append(Node.root(value, text, Range(start, start + len(bare))))
            else:
                strays.append(Range(start, start + len(bare)))
        at += len(line) + 1
    return _Lines(records, strays, value)


_parse_remembered_lines = lru_cache(maxsize=1)(_parse_lines)  # a chat is read twice in a row, and parsed once


class Document:
    """A text seen both as JSON Lines and as one JSON value, since MemPalace tries both."""

    def __init__(self, text: str, *, in_bundle: bool = False, continuation: Continuation | None = None) -> None:
        self.text = text
        self.in_bundle = in_bundle
        self.continuation = continuation

    @cached_property
    def _lines(self) -> _Lines:
        return (_parse_remembered_lines if len(self.text) <= _MOST_REMEMBERED else _parse_lines)(self.text)

    @property
    def records(self) -> list[Node]:
        """The lines that are JSON objects."""
        return self._lines.records

    @property
    def strays(self) -> list[Range]:
        """The other lines, but for blank ones."""
        return self._lines.strays

    @cached_property
    def root(self) -> Node:
        """The whole text as one JSON value. Its `value` is INVALID if the text is not one."""
        bare = self.text.strip(" \t\r\n")
        value = self._lines.last_value if "\n" not in bare and bare == bare.strip() else INVALID
        start = self.text.index(bare[:1])
        return Node.root(parse(self.text) if value is INVALID else value, self.text, Range(start, start + len(bare)))


class Block(NamedTuple):
    """One piece of a message as MemPalace reads it, such as its text, a tool call or a result."""

    label: str
    draft: Draft


class Message(NamedTuple):
    """One message as MemPalace reads it."""

    role: str
    blocks: list[Block]

    @property
    def words(self) -> str:
        return "\n".join([block.draft.text for block in self.blocks]).strip()

    @property
    def strings(self) -> list[Node]:
        """The JSON strings that hold its words."""
        origins = (part.origin for block in self.blocks for part in block.draft.parts if part.text.strip())
        return [origin for origin in origins if isinstance(origin, Node)]


Thread = list[Message]


class Footer(NamedTuple):
    """Text that MemPalace appends to each transcript of a format."""

    text: str
    reason: Reason


class Quirks(NamedTuple):
    """What MemPalace does to the messages of one format, and not of the others, once it has read them."""

    strips_messages: bool = True
    strips_chrome: bool = False
    joins_assistant_messages: bool = False
    counts_turns_last: bool = False  # "at least two" is judged after the cleaning and joining, not before
    footer: Footer | None = None


_USUAL_RECORD_GAP = re.compile(rb'\}[ \r]*\n\s*\{"')
_USUAL_SPEAKER = re.compile(rb'"(?:user|human|assistant)"')


def speech_test(speaker: re.Pattern[bytes] = _USUAL_SPEAKER) -> Callable[[bytes], bool]:
    """Make a quick test for a line that may be a spoken message: an object that names a speaker and has no result."""
    return lambda line: line.startswith(b"{") and b"tool_result" not in line and speaker.search(line) is not None


class ChatFormat(NamedTuple):
    """One program's way of saving chats, with both of our readings of it."""

    name: str
    # The faithful reading. For a format of one record to a line it is a `LineReader`, which can read any lines alone.
    read_turns: Callable[[str], list[Turn]]
    # MemPalace's reading, if it has one. It gives None where MemPalace passes on to the next format.
    read_as_mempalace: Callable[[Document, Assembly], list[Thread] | None] | None = None
    rank: int = 100  # MemPalace tries its readers from the lowest, and we recognise formats in the same order

    # Recognising it
    resembles: Callable[[Any], bool] = lambda _: False  # given a record if it is `by_line`, or else the whole value
    text_opening: re.Pattern[str] | None = None  # how it starts, if it is text and not JSON
    by_line: bool = False  # each line is one JSON record
    comes_in_bundles: bool = False  # one file may be an array of conversations
    injected_tags: tuple[str, ...] = ()  # what its program wraps its own text in, inside a user's message
    # Released defaults took it for plain text, so without a mode it keeps the text preset and the project miner.
    is_text_by_default: bool = False
    is_a_guess: bool = False  # we do not know its program, and tell the turns by their general shape

    # What MemPalace does with it
    # The format whose MemPalace reader takes it, if that is another. `resembles` then only tells the two apart.
    read_as: str | None = None
    needs_adapter: bool = False  # no miner reads it, so we show it through an adapter's chain of this name
    is_always_stored_raw: bool = False  # as its program really writes it
    unread_because: Callable[[Document], str | None] = lambda _: None  # a cause that is particular to this format
    # Whether a record could make MemPalace take a file for this format. By default, any that resembles it could.
    claims_file: Callable[[Any], bool] | None = None
    quirks: Quirks = Quirks()

    # Tracing a large one in blocks
    record_gap: re.Pattern[bytes] = _USUAL_RECORD_GAP  # the end of one line's record and the start of the next
    may_be_speech: Callable[[bytes], bool] = speech_test()  # given a line; blocks are split inside speech
    least_conversation: bytes = b""  # of a bundle: one that MemPalace keeps, and that has nothing to report
    unread_without: bytes = b""  # a key that a conversation of a bundle must have, for MemPalace to read any of it

    @property
    def is_json(self) -> bool:
        return self.text_opening is None


KNOWN_FORMATS: dict[str, ChatFormat] = {}
"""Every format by its name. Read it through `chats.formats`, whose import fills it."""


def register(chat: ChatFormat) -> ChatFormat:
    """Make a format known to recognition, to both readings and to the findings."""
    KNOWN_FORMATS[chat.name] = chat
    return chat


@cache
def injected_tags() -> tuple[str, ...]:
    """List the tags of every program, since one's messages are often exported in another's format."""
    return tuple(tag for chat in KNOWN_FORMATS.values() for tag in chat.injected_tags)


def objects(value: Any) -> list[dict[str, Any]]:
    """Return the JSON objects in a list, or nothing if the value is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
