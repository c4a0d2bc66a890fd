"""Which messages of a tree were left behind by an edit, a retry or a rewind."""

from collections.abc import Iterable, Mapping


def ancestry(parents: Mapping[str, str], leaf: str) -> set[str]:
    """The leaf, and all above it."""
    found = set()
    while leaf in parents and leaf not in found:
        found.add(leaf)
        leaf = parents[leaf]
    return found


def left_behind(parents: Mapping[str, str], contenders: Iterable[str], leaf: str = "") -> set[str]:
    """Of contenders with one parent, the one above `leaf` stands, or else the last. The rest go, with their heirs."""
    standing = ancestry(parents, leaf)
    siblings: dict[str, list[str]] = {}
    for key in dict.fromkeys(contenders):
        if parents.get(key):
            siblings.setdefault(parents[key], []).append(key)
    waiting = []
    for keys in siblings.values():
        winner = next((key for key in keys if key in standing), keys[-1])
        waiting += [key for key in keys if key != winner]
    if not waiting:
        return set()
    children: dict[str, list[str]] = {}
    for key, parent in parents.items():
        children.setdefault(parent, []).append(key)
    gone: set[str] = set()
    while waiting:
        if (key := waiting.pop()) not in gone:
            gone.add(key)
            waiting += children.get(key, ())
    return gone
