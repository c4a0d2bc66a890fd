"""Syntax colour for the text in view. Only a sheet's left side is lexed: kept text takes its colour along."""

from bisect import bisect_right
from functools import cache, lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pygments.lexer import Lexer
from pygments.token import Token

from inspector.core.trace import RAW, StagePair, Trace


class Colour(NamedTuple):
    """A range of text, with the kind of syntax that gives it its colour."""

    start: int
    end: int
    kind: str


_KINDS = (
    (Token.Comment, "comment"),
    (Token.Keyword, "keyword"),
    (Token.Name.Tag, "name"),
    (Token.Name.Function, "name"),
    (Token.Name.Class, "name"),
    (Token.Generic.Heading, "keyword"),
    (Token.Generic.Subheading, "keyword"),
    (Token.Literal.String, "string"),
    (Token.Literal.Number, "number"),
)


@cache
def _language_of(file_name: str) -> str | None:
    from pygments.lexers import get_all_lexers  # slow to import, and plain text needs none

    # Pygments' own guessing takes hundreds of milliseconds, and so does its search for plug-ins.
    suffix = "*." + file_name.rpartition(".")[2].lower()
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        if aliases and (suffix in patterns or file_name in patterns):
            return aliases[0]
    return None


def language(trace: Trace, stage: int) -> str | None:
    """Name the language of a stage's text, or return None. A chat is JSON only until a stage has read it."""
    source = trace.source
    if not source.is_chat:
        return _language_of(source.name) if source.is_bytes else None
    return None if any(earlier.transform.reads_json for earlier in trace.between(StagePair(RAW, stage))) else "json"


@cache
def _lexer(name: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name  # slow to import, and plain text needs none

    return get_lexer_by_name(name)


@lru_cache(maxsize=128)
def colours(name: str, text: str) -> list[Colour]:
    """Lex a text in the language `name`, and return the ranges that get a colour."""
    found: list[Colour] = []
    at = 0
    for _, token, value in _lexer(name).get_tokens_unprocessed(text):
        kind = next((kind for parent, kind in _KINDS if token[: len(parent)] == parent), None)
        if kind and (name, kind) != ("json", "string"):  # in a chat, strings are the prose
            found.append(Colour(at, at + len(value), kind))
        at += len(value)
    return found


def within(coloured: list[Colour], start: int, end: int) -> list[Colour]:
    """Return the colours that reach into a range, cut to fit it."""
    found = []
    for index in range(bisect_right(coloured, start, key=attrgetter("end")), len(coloured)):
        colour = coloured[index]
        if colour.start >= end:
            break
        found.append(Colour(max(colour.start, start), min(colour.end, end), colour.kind))
    return found
