"""The six reserved transforms that work on whitespace.

Each has a quick way to its output and a slower walk that gives the reasons. Tests hold the two together.
"""

import re
from collections.abc import Callable, Iterator

from inspector.core.accounts.account import Account
from inspector.core.accounts.edits import Edit, trim_edits
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Reason
from inspector.core.transforms.transform import Description, built_in

_CR_BEFORE_LF = Reason("CR before LF")
_LONE_CR = Reason("lone CR became LF")
_TEXT_START = Reason("whitespace at the start of the text")
_TEXT_END = Reason("whitespace at the end of the text")
_LINE_START = Reason("whitespace at the start of a line")
_LINE_END = Reason("whitespace at the end of a line")
_ON_BLANK_LINE = Reason("whitespace on a blank line")
_EXTRA_BLANK_LINE = Reason("more than two blank lines in a row")
_BLANK_LINE = Reason("blank line")
_JOINED = Reason("line break became a space")
_AROUND_PARAGRAPH = Reason("whitespace around a paragraph")
_FINAL_BREAK = Reason("line break after the last line")

_BLANK_LINE_WITH_SPACE = re.compile(r"\n[^\S\n]++(?=\n|\Z)")  # possessive, so that a long run is passed once
_FOUR_BREAKS = re.compile(r"\n\n\n\n+")
_PARAGRAPH_BREAK = re.compile(r"(\n[ \t]*+\n)")


def _effect(text: str, output: str, walk: Callable[[str], Iterator[Edit]], added: int = 0) -> Effect:
    """Pair an output with `walk`, which finds the reasons for its changes only if somebody asks for them."""
    if not added and len(output) == len(text):
        return Effect(text, added=0)
    return Effect(output, lambda: Account.of(walk(text)), added=added)


def _lines(text: str, at: int = 0) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text of each line, counting from `at`. An empty text has no lines."""
    if text:
        for line in text.split("\n"):
            yield at, line
            at += len(line) + 1


def _newline_edits(text: str) -> Iterator[Edit]:
    for match in re.finditer(r"\r\n?", text):
        start, end = match.span()
        yield Edit(start, start + 1, "", _CR_BEFORE_LF) if end - start == 2 else Edit(start, end, "\n", _LONE_CR)


@built_in(
    Description(
        "Turns CRLF and lone CR into LF.",
        b"Windows\r\nold Mac\rUnix\n",
        "Other line separators: VT, FF, U+0085, U+2028 and U+2029.",
    ),
    local=True,
)
def newline_normalize(text: str) -> Effect:
    if "\r" not in text:
        return Effect(text, added=0)
    unix = text.replace("\r\n", "\n")
    lone = unix.count("\r") if "\r" in unix else 0
    return _effect(text, unix.replace("\r", "\n") if lone else unix, _newline_edits, lone)


@built_in(
    Description(
        "Strips whitespace from both ends of the whole text.",
        b"\n  first line  \n  last line  \n",
        "Everything between the first and last visible characters. A BOM is not whitespace, so it "
        "stays and shields what follows it.",
    ),
    local=True,
)
def whitespace_trim(text: str) -> Effect:
    return _effect(text, text.strip(), lambda text: trim_edits(text, 0, _TEXT_START, _TEXT_END))


def _collapse_edits(text: str) -> Iterator[Edit]:
    breaks = 0
    for at, line in _lines(text):
        end = at + len(line)
        if line.isspace():
            yield Edit(at, end, "", _ON_BLANK_LINE)
        elif line:
            breaks = 0
        breaks += 1
        if breaks > 3 and end < len(text):
            yield Edit(end, end + 1, "", _EXTRA_BLANK_LINE)


@built_in(
    Description(
        "Reduces three or more blank lines to two.",
        b"one\n \ntwo\n\n\n\n\nthree\n",
        "Spaces inside a line that has text, and runs of one or two empty lines.",
        "It is described as preserving short runs, but it also empties every whitespace-only line, "
        "even a single one. That includes the CR of a blank CRLF line.",
    ),
    local=True,
)
def whitespace_collapse_internal(text: str) -> Effect:
    emptied = _BLANK_LINE_WITH_SPACE.sub("\n", "\n" + text)[1:]
    return _effect(text, _FOUR_BREAKS.sub("\n\n\n", emptied), _collapse_edits)


def _line_trim_edits(text: str) -> Iterator[Edit]:
    for at, line in _lines(text):
        if line.isspace():
            yield Edit(at, at + len(line), "", _ON_BLANK_LINE)
        elif len(line.strip()) < len(line):
            yield from trim_edits(line, at, _LINE_START, _LINE_END)


@built_in(
    Description(
        "Strips whitespace from both ends of each line.",
        b"def f():  \r\n    return 1\n",
        "Line breaks, and spaces between words. Indentation is not spared, so code loses its shape.",
        "CR counts as whitespace, so it also removes the CR of a CRLF.",
    ),
    local=True,
)
def line_trim(text: str) -> Effect:
    return _effect(text, "\n".join(map(str.strip, text.split("\n"))), _line_trim_edits)


def _join_paragraph_edits(paragraph: str, at: int) -> Iterator[Edit]:
    body = paragraph.strip()
    edges = list(trim_edits(paragraph, at, _AROUND_PARAGRAPH, _AROUND_PARAGRAPH))
    if paragraph[:1].isspace():
        yield edges.pop(0)
        at += len(paragraph) - len(paragraph.lstrip())
    for start, line in _lines(body, at):
        end = start + len(line)
        if not line.strip():
            yield Edit(start, end + 1, "", _BLANK_LINE)
            continue
        yield from trim_edits(line, start, _LINE_START, _LINE_END)
        if end < at + len(body):
            yield Edit(end, end + 1, " ", _JOINED)
    yield from edges


def _join_edits(text: str) -> Iterator[Edit]:
    at = 0
    for index, part in enumerate(_PARAGRAPH_BREAK.split(text)):
        if index % 2:
            yield Edit(at + 1, at + len(part) - 1, "", _ON_BLANK_LINE)
        else:
            yield from _join_paragraph_edits(part, at)
        at += len(part)


@built_in(
    Description(
        "Joins the lines of each paragraph with one space.",
        b"one line,\n  wrapped\n\nnext paragraph\n",
        "Paragraph breaks: two LFs with only spaces or tabs between them.",
        "It also trims the lines it joins and drops a final LF. A blank CRLF line is not a break, so "
        "a Windows file becomes one line. Three LFs become two, but four stay four.",
    ),
    local=True,
)
def line_join_spaces(text: str) -> Effect:
    paragraphs = [list(filter(None, map(str.strip, part.split("\n")))) for part in _PARAGRAPH_BREAK.split(text)[::2]]
    joins = sum(len(lines) - 1 for lines in paragraphs if lines)
    return _effect(text, "\n\n".join(map(" ".join, paragraphs)), _join_edits, joins)


def _drop_edits(text: str) -> Iterator[Edit]:
    last_visible = len(text.rstrip())
    tail = text.find("\n", last_visible) if last_visible else 0
    tail = len(text) if tail < 0 else tail
    for at, line in _lines(text[:tail]):
        if not line.strip():
            yield Edit(at, at + len(line) + 1, "", _BLANK_LINE)
    if 0 < tail < len(text):
        yield Edit(tail, tail + 1, "", _FINAL_BREAK)
        tail += 1
    yield Edit(tail, len(text), "", _BLANK_LINE)


@built_in(
    Description(
        "Keeps only the lines that have visible text.",
        b"\none\n  \n  two\n",
        "The lines it keeps, indentation and all.",
        "It is described as dropping blank lines between others, but it also drops leading and "
        "trailing ones, and the final LF.",
    ),
    local=True,
)
def blank_line_drop(text: str) -> Effect:
    return _effect(text, "\n".join(filter(str.strip, text.split("\n"))), _drop_edits)
