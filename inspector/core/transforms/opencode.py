"""The OpenCode transforms, which turn `role<TAB>part JSON` lines into a transcript.

After extraction a record is `role<TAB>body`, and its body may span lines. A record starts at a line that opens with a
role word and a tab. A body line that looks like that, after any backslashes, carries one more backslash from extraction
until formatting, so no stage can give it to another speaker.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.core.accounts.assemble import LABEL, Assembly
from inspector.core.accounts.edits import Draft, Edit, Part, trim_edits
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.jsondoc import INVALID, Node, parse
from inspector.core.accounts.span import Nature, Range, Reason
from inspector.core.system.errors import NotIngested
from inspector.core.transforms.transform import Description, Family, built_in

_ROLE = (
    r"(?:user|assistant|system|developer|tool|function|model|agent|human|unknown"
    r"|synthetic|skill|shell|compaction|role:[^\t\n]*+)"
)
_KNOWN_ROLE = re.compile(_ROLE)
_FIRST_RECORD = re.compile(r"[^\t\n]*\t")
_NEXT_RECORD = re.compile(rf"\n({_ROLE})\t")
_LOOKS_LIKE_RECORD = re.compile(rf"(?m)^\\*+{_ROLE}\t")
_TOOL_ECHO = re.compile(r"\s*+Called the [^\n]+? tool with the following input")
_FILE_INJECTION = re.compile(r"\s*+<path>[^\n]*?</path>")
_GUARD = Reason("backslash on a line that looks like the start of a message", Nature.SYNTAX)
_AROUND_BODY = Reason("whitespace around a message")

_EXAMPLE = (
    b'user\t{"type": "text", "text": "Explain @a.py\\nbriefly"}\n'
    b'user\t{"type": "text", "text": "Called the Read tool with the following input: {}"}\n'
    b'user\t{"type": "text", "text": "<path>a.py</path>\\n<type>file</type>"}\n'
    b'assistant\t{"type": "reasoning", "text": "Short file."}\n'
    b'assistant\t{"type": "text", "text": "It binds x."}\n'
    b'system\t{"type": "text", "text": "Done."}'
)
_FORK = (
    "The MemPalace fork that ships this stage takes every line for a message, against its own description, "
    "so it mishandles messages that span lines. This follows the description; `--load` the fork's file to compare."
)


class _RoleRecord(NamedTuple):
    """One message: its role, and the offsets of its label, its body and its end."""

    role: str
    start: int
    body: int
    end: int


def _records(text: str) -> list[_RoleRecord]:
    """Split a text into its records. Any text before the first label is a record with no role."""
    if not text:
        return []
    first = _FIRST_RECORD.match(text)
    heads = [(first[0][:-1], 0, first.end()) if first else ("", 0, 0)]
    heads += ((match[1], match.start() + 1, match.end()) for match in _NEXT_RECORD.finditer(text))
    ends = [start - 1 for _, start, _ in heads[1:]] + [len(text)]
    return [_RoleRecord(*head, end) for head, end in zip(heads, ends, strict=True)]


def _extract_line(out: Assembly, line: str, at: int) -> None:
    """Add the text of one `role<TAB>JSON` line to `out`, or record why the line is left out."""
    role, tab, payload = line.partition("\t")
    whole = Range(at, at + len(line))
    start = at + len(role) + 1 + len(payload) - len(payload.lstrip())
    try:
        value = parse(payload.strip()) if tab else INVALID
    except NotIngested:
        value = INVALID
    if not isinstance(value, dict):
        out.skip_broken(whole, "a line that is not a role, a tab and a JSON object")
        return
    part = Node.root(value, out.text, Range(start, start + len(payload.strip())))
    words = part["text"]
    if part.get("type") != "text":
        out.leave_out(whole, f"{str(part.get('type', 'untyped'))[:40]} part")
    elif words.value and not words.holds(str):
        out.skip_broken(whole, "a text part whose text is not a string")
    elif not words.value or words.value.isspace():
        out.leave_out(whole, "blank text part")
    else:
        if out.parts:
            out.parts.append(Part("\n", None, at - 1))
        if not _KNOWN_ROLE.fullmatch(role):
            out.write("role:")
        out.parts.append(Part(role + tab, None, at))
        body = Draft([Part(words.value, words)])
        if "\t" in words.value:
            body.edit(Edit(m.start(), m.start(), "\\", _GUARD) for m in _LOOKS_LIKE_RECORD.finditer(words.value))
        out.add(body)


@built_in(
    Description(
        "Keeps each text part as `role<TAB>text`, and drops all other parts.",
        _EXAMPLE,
        "The text itself. A line that looks like the start of a message gets a backslash, which formatting takes "
        "off again, and an unusual role is written `role:NAME`.",
        "Parts marked `synthetic` or `ignored` are kept like any other.",
    ),
    family=Family.OPENCODE,
    reads_json=True,
)
def opencode_extract_text_parts(text: str) -> Effect:
    out = Assembly(text)
    at = int(text.startswith("\ufeff"))
    out.leave_out(Range(0, at), "byte order mark")
    for line in text[at:].split("\n"):
        if line.strip():
            _extract_line(out, line, at)
        at += len(line) + 1
    return out.effect()


def _drop(
    text: str, records: list[_RoleRecord], unwanted: Callable[[_RoleRecord], object], reason: Reason
) -> Iterator[Edit]:
    """Remove records, each with one of the line breaks beside it."""
    kept_one = False
    for record in records:
        if not unwanted(record):
            kept_one = True
            continue
        yield Edit(record.start - 1 if kept_one else record.start, record.body, "", LABEL)
        yield Edit(record.body, record.end, "", reason)
        if not kept_one and record.end < len(text):
            yield Edit(record.end, record.end + 1, "", LABEL)


def _skip(text: str, opening: re.Pattern[str], reason: str) -> Effect:
    """Drop each record whose body starts with a match of `opening`."""
    return Effect.of(text, _drop(text, _records(text), lambda r: opening.match(text, r.body, r.end), Reason(reason)))


@built_in(
    Description(
        "Drops a message that starts with `Called the … tool with the following input`. OpenCode writes one in "
        "your name when you attach a file.",
        _EXAMPLE,
        "Messages that have those words further on, as yours does if the two were merged first.",
        _FORK,
    ),
    family=Family.OPENCODE,
)
def opencode_skip_tool_echo(text: str) -> Effect:
    return _skip(text, _TOOL_ECHO, "echo of a tool call")


@built_in(
    Description(
        "Drops a message that starts with `<path>…</path>`: the contents of an attached file.",
        _EXAMPLE,
        "Messages that have such a tag further on.",
        _FORK,
    ),
    family=Family.OPENCODE,
)
def opencode_skip_file_injection(text: str) -> Effect:
    return _skip(text, _FILE_INJECTION, "contents of an attached file")


@built_in(
    Description("Turns every role but `user` into `assistant`.", _EXAMPLE, "What was said.", _FORK),
    family=Family.OPENCODE,
)
def opencode_role_coerce(text: str) -> Effect:
    reason = Reason("role is neither user nor assistant", Nature.SYNTAX)
    others = (r for r in _records(text) if r.body and r.role not in ("user", "assistant"))
    return Effect.of(text, (Edit(r.start, r.body - 1, "assistant", reason) for r in others))


@built_in(
    Description(
        "Joins neighbouring messages of one role with a blank line.",
        _EXAMPLE,
        "Every line of every message.",
        _FORK,
    ),
    family=Family.OPENCODE,
)
def opencode_same_role_merge(text: str) -> Effect:
    reason = Reason("same speaker as the message before", Nature.SYNTAX)
    pairs = pairwise(_records(text))
    return Effect.of(
        text, (Edit(later.start, later.body, "\n", reason) for earlier, later in pairs if earlier.role == later.role)
    )


def _format_body(text: str, record: _RoleRecord) -> list[Edit]:
    """Return the edits that trim a body, remove its guarding backslashes and, for a user, quote each line."""
    body = text[record.body : record.end]
    edits = list(trim_edits(body, record.body, _AROUND_BODY, _AROUND_BODY))
    if "\t" in body:
        guards = (record.body + m.start() for m in _LOOKS_LIKE_RECORD.finditer(body) if m[0][0] == "\\")
        edits += (Edit(at, at + 1, "", _GUARD) for at in guards)
    if record.role == "user":
        quote = Reason("quote mark on a user's line")
        at = record.end - len(body.lstrip())
        for line in body.strip().split("\n"):
            edits.append(Edit(at, at, "> ", quote))
            at += len(line) + 1
    return edits


@built_in(
    Description(
        "Trims each message, puts `> ` before each line of the user's, and joins the messages with a blank line.",
        _EXAMPLE,
        "The inside of an assistant's message. Empty messages go.",
        _FORK,
    ),
    family=Family.OPENCODE,
)
def opencode_format_exchange(text: str) -> Effect:
    records = _records(text)
    spoken = dict.fromkeys(r for r in records if text[r.body : r.end].strip())
    edits = list(_drop(text, records, lambda record: record not in spoken, Reason("empty message")))
    gap = Reason("blank line between turns")
    for index, record in enumerate(spoken):
        if index:
            edits.append(Edit(record.start, record.start, "\n", gap))
        edits.append(Edit(record.start, record.body, "", LABEL))
        edits += _format_body(text, record)
    return Effect.of(text, sorted(edits, key=lambda edit: (edit.start, edit.end)))
