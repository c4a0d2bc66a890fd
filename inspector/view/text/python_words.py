"""Advice as it reads in Python, where an option is an argument."""

import re
from collections.abc import Iterable

from inspector.view.text.wording import Said

_QUOTE_OR_OPTION = re.compile(r"“[^”]*”|`[^`]*`|(?<![\w-])--(encoding|mode|preset|item|load)\b(?: ([\w-]*\w))?")


def _as_argument(found: re.Match[str]) -> str:
    name, value = found[1], found[2]
    if not name:  # the source's own words, or a whole command
        return found[0]
    return (
        f'{name}="{value}"'
        if value and name in ("encoding", "mode", "preset")
        else f"{name}={f' {value}' if value else ''}"
    )


def in_python(parts: Iterable[Said]) -> list[Said]:
    return [part._replace(text=_QUOTE_OR_OPTION.sub(_as_argument, part.text)) for part in parts]
