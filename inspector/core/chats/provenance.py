"""What a reader knows of a source beyond the text that it is given."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

Provenance = Literal["json", "other", "bundle"]
"""A name that ends in .json or .jsonl, another name, or a bundle that the source is one conversation of."""


class Continuation(NamedTuple):
    """For some of the lines of a longer chat: what the rest of it has settled."""

    format: str | None  # None if MemPalace reads it as no format
    mark: str | None  # for the records; None leaves it to these lines
    is_first: bool
    tool_named: Callable[[Any], Any]  # by the id of a call on an earlier line
