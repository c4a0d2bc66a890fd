"""Each command that we advise a user to run, as a list of arguments. Findings, rescues and plans all use these."""

import os
from collections.abc import Sequence
from pathlib import Path

from inspector.core.system.host import HAS_ICONV


def option(name: str, value: str | None) -> list[str]:
    """Spell an option so that its value cannot be taken for another option. With no value, it is left out."""
    if value is None:
        return []
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def _mempalace(palace: Path | None) -> list[str]:
    return ["mempalace", *option("--palace", os.path.abspath(palace) if palace else None)]


def mine_arguments(path: Path, mode: str, wing: str | None, palace: Path | None = None) -> list[str]:
    """Give a mine that runs from any working folder. With no palace, it is for the one that MemPalace is set to use."""
    return [*_mempalace(palace), "mine", os.path.abspath(path), "--mode", mode, *option("--wing", wing)]


def sync_arguments(palace: Path, root: Path, wing: str) -> list[str]:
    return [*_mempalace(palace), "sync", str(root), *option("--wing", wing), "--apply"]


def search_arguments(palace: Path, query: str, wing: str | None, room: str | None, results: int | None) -> list[str]:
    count = str(results) if results else None
    options = [*option("--wing", wing), *option("--room", room), *option("--results", count)]
    words = [*options, "--", query] if query.startswith("-") else [query, *options]
    return [*_mempalace(palace), "search", *words]


def rescue_arguments(paths: Sequence[Path], target: Path, wing: str | None, *options: str) -> list[str]:
    return ["inspector", "rescue", *map(str, paths), *options, *option("--wing", wing), "-o", str(target)]


def conversion_advice(encoding: str) -> str:
    if not HAS_ICONV:
        return f"Open it in an editor as {encoding}, and save it as UTF-8."
    return f"Save it as UTF-8, as `iconv -f {encoding} -t utf-8` does."


def conversion_arguments(file: Path, encoding: str, copy: Path | None = None) -> list[str]:
    """Give the command that writes a file as UTF-8, to a copy or else to its output."""
    return ["iconv", "-f", encoding, "-t", "utf-8", *option("-o", str(copy) if copy else None), str(file)]
