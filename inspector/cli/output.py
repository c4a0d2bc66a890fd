"""Writing to the terminal. Everything goes out as UTF-8, whatever the locale."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from inspector.core.mining.settings import caveats
from inspector.core.system.files import to_utf8
from inspector.core.system.host import is_closed_pipe
from inspector.core.system.progress import listening
from inspector.view.text.glyphs import printable, printable_lines
from inspector.view.text.wording import StyledText

_ANSI_CODES = {
    "strong": "1", "dim": "2", "good": "32", "note": "34", "warning": "33", "error": "31",
    "key": "1;35", "cut": "1;33",
    "removed": "1;37;41", "added": "1;30;42", "respelled": "4;34", "moved": "4;34", "label": "2", "glyph": "2",
}  # fmt: skip


_WRITTEN_AT_ONCE = 1 << 16
_LONGEST_WAIT = 0.1


def write_bytes(stream: TextIO, data: bytes) -> None:
    stream.flush()
    rest = memoryview(data)
    while rest:  # an unbuffered stream may take only a part
        rest = rest[stream.buffer.write(rest) :]
    stream.buffer.flush()


class Printer:
    """A writer of styled text to stdout or another stream. It uses colour on a terminal, or when told to."""

    def __init__(self, color: str = "auto", stream: TextIO | None = None) -> None:
        self.stream = stream or sys.stdout
        wanted = self.stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.coloured = color == "always" or (color == "auto" and wanted)

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m" if self.coloured and style in _ANSI_CODES else text

    def write(self, text: str) -> None:
        write_bytes(self.stream, to_utf8(text))

    def stream_out(self, pieces: Iterable[str]) -> None:
        """Write many pieces in few writes, without holding any back for long."""
        waiting: list[str] = []
        size, due = 0, 0.0
        for piece in pieces:
            waiting.append(piece)
            size += len(piece)
            if size >= _WRITTEN_AT_ONCE or time.monotonic() >= due:
                self.write("".join(waiting))
                waiting, size, due = [], 0, time.monotonic() + _LONGEST_WAIT
        self.write("".join(waiting))

    def as_line(self, *parts: StyledText | str) -> str:
        """Join the parts into one styled line, with visible stand-ins for any control characters."""
        said = (part if isinstance(part, StyledText) else StyledText(part) for part in parts)
        return "".join(self.styled(printable(part.text), part.tone) for part in said) + "\n"

    def line(self, *parts: StyledText | str) -> None:
        self.write(self.as_line(*parts))


def _json_pieces(document: dict[str, Any]) -> Iterator[str]:
    for number, (key, value) in enumerate(document.items()):
        yield f'{"," if number else "{"}\n  "{key}": '
        if isinstance(value, Iterator):
            yield "["
            yield from (f"{',' if index else ''}\n    {json.dumps(item)}" for index, item in enumerate(value))
            yield "\n  ]"
        else:
            yield json.dumps(value, indent=2).replace("\n", "\n  ")
    yield "\n}\n"


def print_json(**document: Any) -> None:
    """Print one JSON object with its version. It is ASCII, so lone surrogates and controls travel as escapes.

    A value that is an iterator is printed as it goes, as a list with an item to a line.
    """
    Printer().stream_out(_json_pieces({"version": 1, **document}))


def complain(error: object) -> None:
    """Print an error on stderr as one line, after its traceback if it came from the user's code."""
    detail = getattr(error, "detail", "")
    Printer(stream=sys.stderr).write(f"{printable_lines(detail)}inspector: {printable(error)}\n")


def remark(texts: Iterable[str], color: str = "auto") -> None:
    """Print each text as a note on stderr, apart from the results and the findings."""
    for text in texts:
        Printer(color, sys.stderr).line(StyledText(f"note: {text}", "dim"))


def remark_on_mempalace(modes: Iterable[str | None], color: str = "auto") -> None:
    """Note how the installed MemPalace may differ from the prediction, if any mine was followed."""
    if followed := set(modes) - {None}:
        remark(caveats(of_chats="convos" in followed), color)


@contextmanager
def until_the_pipe_closes() -> Iterator[None]:
    """Stop printing quietly if the reader goes away, so that the command still returns its own exit status."""
    try:
        yield
    except OSError as error:
        if not is_closed_pipe(error):
            raise


@contextmanager
def progress_bar() -> Iterator[None]:
    """Draw the progress of the work in this block on stderr, if that is a terminal."""
    printer = Printer(stream=sys.stderr)

    def draw(fraction: float, doing: str) -> None:
        if sys.stderr.isatty():
            filled = round(20 * min(fraction, 1))
            printer.write(f"\r\x1b[K{'█' * filled}{'░' * (20 - filled)} {printable(doing)[:55]}")

    try:
        with listening(draw):
            yield
    finally:
        if sys.stderr.isatty():
            printer.write("\r\x1b[K")
