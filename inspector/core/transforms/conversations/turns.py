"""The stages that shape blocks into messages, messages into turns, and turns into a transcript."""

from collections.abc import Iterator

from inspector.core.accounts.assemble import LABEL
from inspector.core.accounts.edits import Draft, Edit, Part, trim_edits
from inspector.core.accounts.effect import Effect, Remark
from inspector.core.accounts.span import Nature, Reason
from inspector.core.chats.formats.slack import assign_roles
from inspector.core.finding_kinds import FindingKind
from inspector.core.transforms.conversations.records import EXAMPLE, OPENING, ROLES, Record, messages, records
from inspector.core.transforms.transform import Description, Family, built_in

CONVERSATION_GAP = Reason("gap between conversations")  # a final line feed, and then two more
_AROUND = Reason("whitespace around a message")
_EMPTY = Reason("message with nothing left in it", Nature.SYNTAX)
_MERGED = Reason("continues the assistant's turn", Nature.SYNTAX)


def _join(text: str, message: list[Record]) -> Iterator[Edit]:
    """Yield the edits that make one record of a message's blocks, and trim it if its format does."""
    first = message[0]
    strip = first.quirks.strips_messages
    if len(message) == 1:
        if strip:
            yield from trim_edits(text[first.body : first.end], first.body, _AROUND, _AROUND)
        return
    labels: list[Edit] = []
    started = first.body < first.end
    for block in message[1:]:
        keeps_break = started and block.body < block.end
        labels.append(
            Edit((block.head if keeps_break else block.start) - first.body, block.body - first.body, "", LABEL)
        )
        started = started or block.body < block.end
    draft = Draft([Part(text[first.body : message[-1].end], None, first.body)]).edit(labels)
    if strip:
        draft.edit(trim_edits(draft.text, 0, _AROUND, _AROUND))
    yield from draft.removals()


@built_in(
    Description(
        "Joins the blocks of each message with line breaks, and strips the message.",
        EXAMPLE,
        "Whitespace inside a message. Gemini CLI messages are not stripped.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_join_blocks(text: str) -> Effect:
    return Effect.of(text, (e for message in messages(text) if message[0].kind in ROLES for e in _join(text, message)))


@built_in(
    Description(
        "Calls each person in a Slack chat the user or the assistant. The first to speak is the user. Each "
        "newcomer gets the opposite role to the post before, and keeps it.",
        b'[{"type": "message", "user": "Ana", "text": "Lunch?"}, {"type": "message", "user": "Ben", "text": "Yes"}, '
        b'{"type": "message", "user": "Cy", "text": "Me too"}, {"type": "message", "user": "Ana", "text": "Noon"}]',
        "Formats that name their own roles.",
        "It is described as alternating the roles, but two posts in a row can get the same one.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_speaker_role_assignment(text: str) -> Effect:
    posts = [message for message in messages(text) if message[0].kind == "speaker"]
    names = [text[name.body : name.end] for name in (post[min(1, len(post) - 1)] for post in posts)]
    reason = Reason("role invented for a speaker in a group chat", Nature.SYNTAX)
    edits: list[Edit] = []
    remarks = []
    for post, name, role in zip(posts, names, assign_roles(names), strict=True):
        edits.append(Edit(post[0].head + 1, post[0].head + 1 + len("speaker"), role, reason))
        if role == "assistant":
            message = "A member of a group chat is filed as the assistant"
            remarks.append(Remark(FindingKind.WRONG_SPEAKER, message, post[-1].body, post[-1].end, name, "note"))
    return Effect.of(text, edits, remarks)


@built_in(
    Description(
        "Adds tool output to the assistant's turn before it, and joins a Claude Code assistant's "
        "consecutive messages. Empty messages go.",
        EXAMPLE,
        "Consecutive user messages.",
        "Tool output that follows no assistant turn is dropped.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_merge_turns(text: str) -> Effect:
    edits: list[Edit] = []
    previous = ""
    for message in messages(text):
        first, end = message[0], message[-1].end
        continues = first.kind == "tool_output" or (first.kind == "assistant" and first.quirks.joins_assistant_messages)
        if first.kind in ROLES and first.body == end:
            edits.append(Edit(first.start, end, "", _EMPTY))
        elif continues and previous == "assistant":
            edits.append(Edit(first.head if first.body < first.end else first.start, first.body, "", _MERGED))
        elif first.kind == "tool_output":
            edits.append(Edit(first.start, first.body, "", LABEL))
            edits.append(Edit(first.body, end, "", Reason("tool output that follows no assistant turn")))
        else:
            previous = first.kind
    return Effect.of(text, edits)


def _format(text: str) -> Iterator[Edit]:
    """Yield the edits that replace the labels of records with a transcript's quote marks and blank lines."""
    gap, quote = Reason("blank line between turns"), Reason("quote mark on a user's turn")
    previous = ""
    for record in records(text):
        kind = record.kind
        if kind == "conversation":
            if previous:
                yield Edit(record.start, record.head, "\n\n\n", CONVERSATION_GAP)
            yield Edit(record.head, record.end, "", LABEL)
        else:
            if previous == "conversation":
                yield Edit(record.start, record.head, "", LABEL)
            elif kind in (*ROLES, "footer") and (previous, kind) != ("user", "assistant"):
                yield Edit(record.head, record.head, "\n", gap)
            yield Edit(record.head, record.body, "", LABEL)
            if kind == "user":
                yield Edit(record.body, record.body, "> ", quote)
        if kind in (*ROLES, "conversation", "footer") or previous == "conversation":
            previous = kind
    if previous not in ("", "conversation", "footer"):
        yield Edit(len(text), len(text), "\n", Reason("final line break"))


@built_in(
    Description(
        "Writes the transcript: `> ` before a user's turn, the answer on the next line, and a blank line "
        "between exchanges.",
        EXAMPLE,
        "Text that was not recognised as a conversation.",
        "Only the first line of a user's turn gets `> `, so the rest reads as the assistant's.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_format_transcript(text: str) -> Effect:
    opening = OPENING.match(text)
    if opening and opening[2] == "verbatim":
        return Effect.of(text, [Edit(0, opening.end(), "", LABEL)])
    return Effect.of(text, _format(text))
