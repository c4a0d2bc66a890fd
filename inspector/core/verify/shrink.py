"""Reducing a source to the least that still makes an adapter fail in the same way."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from inspector.core.errors import InspectorError, StageError
from inspector.core.process.progress import report_progress
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Container
from inspector.core.verify.chunks import Rules
from inspector.core.verify.claim import Claim
from inspector.core.verify.search import Search
from inspector.core.verify.verification import Verification


class Shrunk(NamedTuple):
    data: bytes
    minimal: bool  # no single character can go; false if time ran out first


def _reduce(units: list[bytes], fails: Callable[[bytes], bool], deadline: float) -> list[bytes]:
    size = max(len(units) // 2, 1)
    while time.monotonic() < deadline:
        before, at = len(units), 0
        while at < len(units) and time.monotonic() < deadline:
            rest = units[:at] + units[at + size :]
            units, at = (rest, at) if fails(b"".join(rest)) else (units, at + size)
        if size == 1 and len(units) == before:
            break
        size = max(size // 2, 1)
    return units


def shrink(path: Path, run: Callable[[Path], Claim], found: Verification, rules: Rules, budget: float) -> Shrunk:
    """`run` runs the adapter on a file, and `found` is its verdict on the original."""
    opened = open_path(path)
    if isinstance(opened, Container) and not opened.whole:
        raise InspectorError(
            f"--shrink cuts down a text file, and {path} is a database, archive or folder: name a text file"
        )
    deadline = time.monotonic() + budget
    crash = found.error.split(":")[0] if found.error and not found.items else None

    def fails(data: bytes) -> bool:
        report_progress(1 - (deadline - time.monotonic()) / budget, f"shrinking, trying {len(data):,} bytes")
        trial.write_bytes(data)
        try:
            claim = run(trial)
        except InspectorError as error:
            return isinstance(error, StageError) and str(error).split(":")[0] == crash
        search, declared = Search(claim, rules), found.declared_pipeline.transforms
        if crash or not any(case.chunks for case in claim.cases):
            return False
        if search.reproduces(declared) if claim.ordered else search.some_order(declared) is not None:
            return False
        return not found.repaired_pipeline or search.reproduces(found.repaired_pipeline.transforms)

    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, path.name)
        data = b"".join(_reduce(path.read_bytes().splitlines(keepends=True), fails, deadline))
        characters = [c.encode("utf-8", "surrogateescape") for c in data.decode("utf-8", "surrogateescape")]
        return Shrunk(b"".join(_reduce(characters, fails, deadline)), time.monotonic() < deadline)
