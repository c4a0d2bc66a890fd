"""Finding the text values of JSON, and telling those that hold prose from ids, dates, paths and encoded data."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.core.accounts.jsondoc import INVALID, STRING, parse

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese put no space between words
_WORD = r"[^\W\d_]{2,}"
_PHRASE = re.compile(rf"(?<!\w){_WORD}\S{{0,3}}\s+\S{{0,3}}?{_WORD}|[{UNSPACED}]{{3}}")
_SENTENCE = re.compile(
    rf"(?<![\w/\\.-]){_WORD}(?:\S{{0,3}}\s+(?:\S{{1,24}}\s+){{0,2}}?\S{{0,3}}?{_WORD}){{2}}|[{UNSPACED}]{{6}}"
)
_PATH = re.compile(r"(?:[~.]{0,2}/|[A-Za-z]:[\\/]|\w+://)[^\n]*/[^\n/]*\Z|[A-Za-z]:\\[^\n]*\Z")
_DATE = re.compile(r"[A-Z][a-z]{2},? (?:[A-Z][a-z]{2} \d\d?|\d\d? [A-Z][a-z]{2}) \d{4} [\d:]+ GMT")
_LEAST_PROSE = 6
_KEY_OR_VALUE = re.compile(rf"({STRING})(\s*:)?")
_ESCAPE = re.compile(r"(?i:\\ud[89ab]..\\ud[c-f]..|\\u....)|\\.")


def has_phrase(text: str) -> bool:
    """Tell whether a text has two words in a row."""
    return _PHRASE.search(text) is not None


def is_prose(text: str) -> bool:
    """Tell whether a text reads as something that a person or a model wrote: three words or more, and no path."""
    if len(text) < _LEAST_PROSE or (text.isascii() and " " not in text and "\n" not in text):
        return False
    return _SENTENCE.search(text) is not None and not _PATH.match(text) and not _DATE.match(text)


class TextValue(NamedTuple):
    """A string of a JSON text. `field` is the last key before it, and `start` the offset just inside its quotes."""

    field: str
    text: str
    start: int
    written: str  # with its escapes

    def offset_of(self, index: int) -> int:
        """Turn an index in the value into an offset in the JSON text."""
        for escape in _ESCAPE.finditer(self.written):
            if escape.start() >= index:
                break
            index += len(escape[0]) - 1
        return self.start + index


def is_json(text: str) -> bool:
    """Tell whether a text is a JSON array or object, or starts as JSON Lines do."""
    start = text.lstrip("\ufeff").lstrip()
    return start[:1] in ("[", "{") and any(parse(part) is not INVALID for part in (start.partition("\n")[0], start))


def text_values(text: str) -> Iterator[TextValue]:
    """Yield the strings of JSON or JSON Lines that are values and not keys."""
    field = ""
    for found in _KEY_OR_VALUE.finditer(text):
        written = found[1][1:-1]
        if found[2]:
            field = written
            continue
        try:
            value = json.loads(found[1], strict=False) if "\\" in written else written
        except ValueError:
            continue
        yield TextValue(field, value, found.start() + 1, written)
