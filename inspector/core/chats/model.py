"""What a format's reader works with: a parsed document in, conversations out."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.draft import Draft, Part
from inspector.core.accounts.edits import trim_edits
from inspector.core.accounts.jsondoc import INVALID, Node, parse
from inspector.core.accounts.span import Range, Reason
from inspector.core.chats.provenance import Continuation
from inspector.core.errors import Crash

_MOST_REMEMBERED = 1 << 21


class _Lines(NamedTuple):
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
                records.append(Node.root(value, text, (start, start + len(bare))))
            else:
                strays.append((start, start + len(bare)))
        at += len(line) + 1
    return _Lines(records, strays, value)


_parse_remembered_lines = lru_cache(maxsize=1)(_parse_lines)  # a chat is read twice in a row, and parsed once


class Document:
    """A text seen both as JSON Lines and as one JSON value, since MemPalace tries both."""

    def __init__(self, text: str, *, in_bundle: bool = False, continuation: Continuation | None = None) -> None:
        self.text = text
        self.in_bundle = in_bundle
        self.continuation = continuation
        parse_lines = _parse_remembered_lines if len(text) <= _MOST_REMEMBERED else _parse_lines
        self.records, self.strays, self._only_line = parse_lines(text)

    @cached_property
    def root(self) -> Node:
        """The whole text's value, which is INVALID if it is not one."""
        bare = self.text.strip(" \t\r\n")
        known = len(self.records) + len(self.strays) == 1 and self._only_line is not INVALID and bare == bare.strip()
        start = self.text.index(bare[:1])
        return Node.root(self._only_line if known else parse(self.text), self.text, (start, start + len(bare)))


class Block(NamedTuple):
    label: str
    draft: Draft


class Message(NamedTuple):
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


Conversation = list[Message]


class Footer(NamedTuple):
    text: str
    reason: Reason


class Quirks(NamedTuple):
    """What MemPalace does to the messages of one format, and not of the others, once it has read them."""

    strips_messages: bool = True
    strips_chrome: bool = False
    joins_assistant_messages: bool = False
    counts_turns_last: bool = False  # "at least two" is judged after the cleaning and joining, not before
    footer: Footer | None = None


class Format(NamedTuple):
    """A chat format.

    `read` gives the conversations that MemPalace finds, or None where it passes on to the next format.
    `resembles` says whether a record (for JSON Lines) or a whole value is of this format, readable or not.
    `opens` says whether a record could make MemPalace take a file for this format; by default, any that resembles it.
    """

    name: str
    read: Callable[[Document, Assembly], list[Conversation] | None]
    resembles: Callable[[Any], bool]
    by_line: bool = False
    is_json: bool = True
    comes_in_bundles: bool = False  # one file may be an array of conversations
    unread_because: Callable[[Document], str | None] = lambda _: None
    quirks: Quirks = Quirks()
    opens: Callable[[Any], bool] | None = None


def crash(node: Node, expected: str) -> Crash:
    found = {dict: "an object", list: "an array", str: "a string", type(None): "null"}.get(type(node.value))
    return Crash(
        f'MemPalace would crash: "{node.key}" is {found or repr(node.value)} where it expects {expected}; '
        "correct or remove that record",
        node.span[0],
    )


def string(node: Node) -> list[Part]:
    """The text of a member that may be missing, but crashes MemPalace if it is not a string."""
    if node.holds(str):
        return [Part(node.value, node)]
    if node.present:
        raise crash(node, "a string")
    return []


def joined(groups: Iterable[list[Part]], separator: str) -> Draft:
    parts: list[Part] = []
    for index, group in enumerate(groups):
        if index:
            parts.append(Part(separator, Reason("joins the parts of a message")))
        parts += group
    return Draft(parts)


def stripped(draft: Draft, what: str) -> Draft:
    reason = Reason(f"whitespace around {what}")
    return draft.edit(trim_edits(draft.text, 0, reason, reason))


def plain(role: str, draft: Draft) -> Message:
    return Message(role, [Block("text", draft)])


def kind_of(node: Node, key: str = "type") -> str:
    """A record's or block's type, fit for a reason."""
    kind = node.get(key)
    return kind[:60] if isinstance(kind, str) and kind else "untyped"


def lose_message(out: Assembly, message: Message, reason: str) -> None:
    for node in message.strings:
        out.leave_out(node, reason)


def names_a_speaker(role: str) -> bool:
    """Each of MemPalace's readers knows only some of these, and only in lower case."""
    return role.strip().lower() in ("user", "human", "assistant", "ai", "model", "gemini")


def pass_over(out: Assembly, record: Node, role: str, content: Node, reason: str) -> None:
    """Account for a record that is not read. Words in it have a reason of their own, if it names a speaker."""
    if names_a_speaker(role):
        texts = (content, *content, *(part["text"] for part in content))
        message = plain(role, joined((string(text) for text in texts if text.holds(str)), "\n"))
        if message.words:
            lose_message(out, message, f"a message with the role `{role}`")
            return
    out.leave_out(record, reason)


def long_enough(document: Document, out: Assembly, found: list[Conversation]) -> list[Conversation] | None:
    """MemPalace keeps only conversations of two messages or more."""
    for conversation in found:
        if len(conversation) == 1:
            lose_message(out, conversation[0], "a conversation that has only one message")
    kept = [conversation for conversation in found if len(conversation) >= 2]
    return kept if kept or (found and document.in_bundle) else None


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
