"""The example of a chat transform, retold as who said what, with before and after side by side."""

import textwrap
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from inspector.core.transforms.conversations.records import messages
from inspector.view.diff.layout import LEFT
from inspector.view.diff.paint import Half, Segment

_DIVIDER = " │ "
_INDENT = "  "  # of the further lines of one speaker or tool
_LONGEST_UNFOLDED = 6  # unchanged lines in a row


def _indented(lines: list[str]) -> list[str]:
    return [_INDENT + line for line in lines]


def _retold_lines(text: str) -> Iterator[str]:
    """Yield the lines of `retold`. A record that only names a speaker or a tool labels the one after it."""
    for message in messages(text):
        role = message[0].kind
        speaker = "Tool output" if role == "tool_output" else role.capitalize()
        kinds = ["", *(record.kind for record in message), ""]
        for previous, record, following in zip(kinds, message, kinds[2:], strict=False):
            words = text[record.body : record.end]
            first, *further = words.split("\n")
            if record.kind == "name" and following == "post":
                speaker = words if role == "speaker" else f"{words}, as the {role}"
            elif record.kind == "call" and following in ("input", "path", "query"):
                speaker = f"Assistant calls {words}"
            elif record.kind == "gap":
                yield f"{_INDENT}(cut here)"
            elif record.kind == "result" and previous == "gap":
                yield from _indented([first, *further])
            elif record.kind == "result" and further:
                yield f"Output of {record.detail}:"
                yield from _indented([first, *further])
            elif record.kind == "result":
                yield f"Output of {record.detail}: {first}"
            elif words and record.kind != "conversation":
                yield f"{speaker}: {first}"
                yield from _indented(further)


def retold(text: str) -> str:
    """Turn the records that pass between the chat transforms into lines such as "User: Which port?"."""
    return "\n".join(_retold_lines(text))


def _folded(lines: list[str]) -> list[str]:
    """Shorten each long run of indented lines to its first and its last."""
    shown = []
    for is_indented, group in groupby(lines, lambda line: line.startswith(_INDENT)):
        run = list(group)
        shown += [run[0], f"{_INDENT}⋮", run[-1]] if is_indented and len(run) > _LONGEST_UNFOLDED else run
    return shown


def _wrapped(line: str, width: int) -> list[str]:
    return textwrap.wrap(line, width, subsequent_indent="    ") or [""]


class ChatExample(NamedTuple):
    """A short chat before and after one transform, each as `retold` gives it."""

    before: str
    after: str

    def rows(self, width: int) -> list[Half]:
        """Lay out the two versions as columns that together take at most `width` cells."""
        before, after = self.before.split("\n"), self.after.split("\n")
        longest = max(map(len, before))
        left_width = max(min(longest, (width - len(_DIVIDER)) // 2), 8)
        right_width = max(width - len(_DIVIDER) - left_width, 8)

        def row(left: str, right: str, left_role: str, right_role: str) -> Half:
            gap = " " * (left_width - len(left)) + _DIVIDER
            return Half(LEFT, (), " ", [Segment(left, left_role), Segment(gap, "label"), Segment(right, right_role)])

        rows = [row("Before", "After", "label", "label")]
        for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            old, new = before[old_start:old_end], after[new_start:new_end]
            roles = ("same", "same") if change == "equal" else ("removed", "added")
            if change == "equal":
                old = new = _folded(old)
            for old_line, new_line in zip_longest(old, new, fillvalue=""):
                sides = zip_longest(_wrapped(old_line, left_width), _wrapped(new_line, right_width), fillvalue="")
                rows += (row(left, right, *roles) for left, right in sides)
        return rows
