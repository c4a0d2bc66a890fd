"""One entry of a picker."""

from typing import NamedTuple


class Choice(NamedTuple):
    value: str
    label: str
    detail: str = ""
