"""The stages that cut down tool calls and their results, and the one that writes the markers."""

from collections.abc import Iterator

from inspector.core.accounts.assemble import LABEL
from inspector.core.accounts.edits import Edit
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Reason
from inspector.core.transforms.conversations.records import Record, example_chat, example_tool_use, records
from inspector.core.transforms.transform import Description, Family, built_in

_OMITTED_TOOLS = ("Read", "Edit", "Write")
_SEARCH_TOOLS = ("Grep", "Glob")
_LINES_KEPT = 20
_RESULT_CHARACTERS = 2048
_CALL_CHARACTERS = 200
_GAP_MARKERS = {
    "lines": "→ ... [{} lines omitted] ...",
    "matches": "→ ... [{} more matches]",
    "characters": "... [truncated, {} chars]",
    "call": "...",
}


@built_in(
    Description(
        "Drops all the output of the Read, Edit and Write tools, and leaves no mark.",
        example_chat(
            ("user", "Which port?"),
            *example_tool_use("Read", {"file_path": "app.cfg"}, "port = 8443"),
            *example_tool_use("Bash", {"command": "whoami"}, "ana"),
        ),
        "The calls themselves, and other tools' results.",
        "Errors from those tools go too. Only Claude Code sessions link a result to its tool.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_tool_result_omitted(text: str) -> Effect:
    edits: list[Edit] = []
    for record in records(text):
        if record.kind == "result" and record.detail in _OMITTED_TOOLS:
            edits.append(Edit(record.start, record.body, "", LABEL))
            edits.append(Edit(record.body, record.end, "", Reason(f"result of {record.detail}")))
    return Effect.of(text, edits)


def _cut(start: int, end: int, reason: str, gap: str) -> Iterator[Edit]:
    """Remove text and leave a `gap` record, which the marker stage puts into words."""
    yield Edit(start, end, "", Reason(reason))
    yield Edit(end, end, gap, LABEL)


def _truncate(text: str, record: Record) -> Iterator[Edit]:
    """Yield the edits that shorten one tool result, by the rule for its tool."""
    mark, tool, length = text[0], record.detail, record.end - record.body
    if tool != "Bash" and tool not in _SEARCH_TOOLS:
        if length > _RESULT_CHARACTERS:
            reason = f"result of {tool} past its first {_RESULT_CHARACTERS:,} characters"
            yield from _cut(record.body + _RESULT_CHARACTERS, record.end, reason, f"\n{mark}gap characters {length}\t")
        return
    extra = text.count("\n", record.body, record.end) + 1 - _LINES_KEPT * (2 if tool == "Bash" else 1)
    if extra <= 0:
        return
    body = text[record.body : record.end]
    head_end = record.end - len(body.split("\n", _LINES_KEPT)[-1]) - 1
    if tool == "Bash":
        tail_start = record.body + len(body.rsplit("\n", _LINES_KEPT)[0]) + 1
        reason = f"middle of a Bash result: only its first and last {_LINES_KEPT} lines are kept"
        yield from _cut(head_end + 1, tail_start, reason, f"{mark}gap lines {extra}\t\n{mark}result Bash\t")
    else:
        reason = f"result of {tool} past its first {_LINES_KEPT} lines"
        yield from _cut(head_end, record.end, reason, f"\n{mark}gap matches {extra}\t")


@built_in(
    Description(
        "Shortens a tool's output: it keeps the first and last 20 lines of Bash, the first 20 lines of Grep and "
        "Glob, and the first 2,048 characters of any other tool.",
        example_chat(
            ("user", "Build it"),
            *example_tool_use("Bash", {"command": "make"}, "\n".join(f"line {n}" for n in range(1, 43))),
        ),
        "Shorter output, and all that people say. `conversations_synthesized_marker` later writes a note at the "
        "cut, such as `... [2 lines omitted] ...`.",
        "It is described as keeping head and tail, but only Bash keeps a tail. The cap is called bytes and "
        "counts characters.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_tool_result_truncate(text: str) -> Effect:
    return Effect.of(text, (edit for r in records(text) if r.kind == "result" for edit in _truncate(text, r)))


@built_in(
    Description(
        "Cuts a Bash command, or the input of an unfamiliar tool, to 200 characters.",
        example_chat(("user", "Go"), *example_tool_use("Bash", {"command": "echo" + " again" * 36}, "ok")),
        "Paths and search patterns.",
        "No reserved name covers this loss.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_tool_call_shorten(text: str) -> Effect:
    edits: list[Edit] = []
    for record in records(text):
        if record.kind == "input" and record.end - record.body > _CALL_CHARACTERS:
            reason = f"tool input past its first {_CALL_CHARACTERS} characters"
            edits += _cut(record.body + _CALL_CHARACTERS, record.end, reason, f"\n{text[0]}gap call\t")
    return Effect.of(text, edits)


_CALL = Reason("marks a tool call")
_RESULT = Reason("marks a tool's result")
_GAP = Reason("marks text that was cut")
_SPEAKER = Reason("marks the speaker's name")


def _instead_of_label(record: Record, marker: str, reason: Reason) -> Iterator[Edit]:
    yield Edit(record.start, record.body, "", LABEL)
    yield Edit(record.body, record.body, marker, reason)


def _markers(text: str, record: Record) -> Iterator[Edit]:
    """Yield the edits that put MemPalace's markers into one record."""
    kind, body = record.kind, record.body
    if kind in ("call", "name"):
        yield Edit(body, body, "[", _CALL if kind == "call" else _SPEAKER)
    elif kind in ("input", "query", "post"):
        yield from _instead_of_label(record, "] ", _SPEAKER if kind == "post" else _CALL)
    elif kind == "path":
        yield from _instead_of_label(record, " ", _CALL)
        yield Edit(record.end, record.end, "]", _CALL)
    elif kind == "tool":
        yield Edit(body, body, "[tool] ", _RESULT)
    elif kind == "gap":
        unit, _, amount = record.detail.partition(" ")
        own_line = record._replace(start=record.head) if unit in ("lines", "matches") else record
        yield from _instead_of_label(own_line, _GAP_MARKERS.get(unit, "").format(amount), _GAP)
    elif kind == "result":
        every_line = record.detail == "Bash" or record.detail in _SEARCH_TOOLS
        for line in text[body : record.end].split("\n") if every_line else [""]:
            yield Edit(body, body, "→ ", _RESULT)
            body += len(line) + 1


@built_in(
    Description(
        "Adds text that nobody wrote. A tool call becomes `[Bash] command` or `[Edit path]`, and each line of its "
        "output starts with `→`. A cut gets `→ ... [N lines omitted] ...`, or in a search `→ ... [N more matches]`. "
        "A Slack chat gets `[name]` before each post, and a last line that starts `[source: slack-export`.",
        example_chat(("user", "List the files"), *example_tool_use("Bash", {"command": "ls"}, "a.py\nb.py")),
        "What people and tools wrote.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_synthesized_marker(text: str) -> Effect:
    found = records(text)
    edits = [edit for record in found for edit in _markers(text, record)]
    if found and (footer := found[-1].quirks.footer):
        edits.append(Edit(len(text), len(text), f"\n{text[0]}footer\t", LABEL))
        edits.append(Edit(len(text), len(text), footer.text, footer.reason))
    return Effect.of(text, edits)
