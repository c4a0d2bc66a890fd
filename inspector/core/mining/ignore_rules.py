"""MemPalace's ignore rules, which look like Git's and are not: a rule that matches a folder matches all below it."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

Parts = tuple[str, ...]


class Rule(NamedTuple):
    """One pattern of a .gitignore, or of the `exclude_patterns` in mempalace.yaml."""

    line: str  # as written
    home: str  # the file that it is in, from the root
    depth: int  # how many folders lie between the root and that file
    globs: Parts
    anywhere: bool  # its one glob may match any part of a path
    folders_only: bool
    ignores: bool

    def matches(self, path: Parts, is_folder: bool) -> bool:
        """Tell whether the rule matches a path. On Windows, case does not count."""
        parts = path[self.depth :] if is_folder or not self.folders_only else path[self.depth : -1]
        if self.anywhere:
            return any(fnmatch(part, self.globs[0]) for part in parts)
        reached = {0}  # each number of parts that the globs so far can have used up
        for glob in self.globs:
            if glob == "**":
                reached = set(range(min(reached), len(parts) + 1))
            else:
                reached = {used + 1 for used in reached if used < len(parts) and fnmatch(parts[used], glob)}
            if not reached:
                return False
        return bool(parts)


def parse_rules(lines: Iterable[str], home: str, depth: int) -> list[Rule]:
    """Parse the lines of the file `home`, which lies `depth` folders below the root."""
    rules = []
    for line in map(str.strip, lines):
        if line.startswith("#"):
            continue
        unescaped = line[1:] if line.startswith(("\\#", "\\!")) else line
        pattern = unescaped.removeprefix("!")
        if bare := pattern.strip("/"):
            anywhere = "/" not in pattern.rstrip("/")
            globs = tuple(bare.split("/"))
            rules.append(Rule(line, home, depth, globs, anywhere, pattern.endswith("/"), pattern == unescaped))
    return rules


def gitignore_rules(root: Path, folder: Parts) -> list[Rule]:
    file = root.joinpath(*folder, ".gitignore")
    try:
        text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    except OSError:
        return []
    return parse_rules(text.splitlines(), "/".join([*folder, file.name]), len(folder))


def ignoring_rule(rules: Sequence[Rule], path: Parts, is_folder: bool) -> Rule | None:
    """Return the rule that ignores a path, or None. The last rule that matches decides."""
    deciding = next((rule for rule in reversed(rules) if rule.matches(path, is_folder)), None)
    return deciding if deciding and deciding.ignores else None
