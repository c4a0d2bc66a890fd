"""The `exclude_patterns` of a project's `mempalace.yaml`.

The standard library has no YAML, so this reads the ways in which people write a list of strings, and refuses the rest.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from inspector.core.disk.files import as_saved, read_bytes
from inspector.core.errors import InspectorError
from inspector.core.mining.ignoring import Rule, parse_rules

CONFIG_NAMES = ("mempalace.yaml", "mempalace.yml", "mempal.yaml", "mempal.yml")

_KEY = re.compile(r"""(?m)^["']?exclude_patterns["']?[ \t]*:(?=\s|\Z)""")
_NEXT_KEY = re.compile(r"\n(?![\s#\]]|-\s|\Z)")
_TOKEN = re.compile(
    r"""
      (?P<double> "(?:[^"\\\n]|\\.)*" )
    | (?P<single> '(?:[^'\n]|'')*' )
    | (?P<layout> \s+ | \#.* | -(?=\s) | [\[\],] )
    | (?P<special> [*&!|>{%@`"'] )                     # an alias, a tag, a block or a mapping
    """,
    re.VERBOSE,
)
_PLAIN_IN_BLOCK = re.compile(r"(?:(?!\s#).)+")
_PLAIN_IN_BRACKETS = re.compile(r"(?:(?!\s#)[^,\]\n])+")


def config_of(root: Path) -> Path | None:
    return next((root / name for name in CONFIG_NAMES if os.path.isfile(root / name)), None)


def _strings(value: str) -> Iterator[str]:
    """Raises ValueError at anything that is not a plain list of strings."""
    at, plain = 0, _PLAIN_IN_BLOCK
    while at < len(value):
        token = _TOKEN.match(value, at) or plain.match(value, at)
        if not token or token.lastgroup == "special":
            raise ValueError(value[at:].partition("\n")[0])
        if token.lastgroup == "double":
            yield json.loads(token[0])
        elif token.lastgroup == "single":
            yield token[0][1:-1].replace("''", "'")
        elif token[0] == "[":
            plain = _PLAIN_IN_BRACKETS
        elif token.lastgroup is None and token[0].strip() not in ("null", "~"):
            yield token[0].strip()
        at = token.end()


def exclude_rules(root: Path) -> list[Rule]:
    config = config_of(root)
    if not config:
        return []
    text = as_saved(read_bytes(config)).replace("\r\n", "\n").replace("\r", "\n")
    keys = list(_KEY.finditer(text))
    if not keys:
        return []
    start = keys[-1].end()
    end = _NEXT_KEY.search(text, start)
    try:
        return parse_rules(list(_strings(text[start : end.start() if end else None])), config.name, 0)
    except ValueError as error:
        raise InspectorError(
            f'cannot read exclude_patterns in {config} ({error}): write each in quotes, as in - "*.log"'
        ) from None
