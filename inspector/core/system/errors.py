"""The errors that reach users. Each message names the cause and the cure."""

from __future__ import annotations  # the probes import this in older Pythons

from collections.abc import Iterable


class InspectorError(Exception):
    """An error of usage or input, to be shown to the user. `detail` is a traceback, if there is one to show."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class StageError(InspectorError):
    """A stage could not produce its output. Earlier stages are still good."""

    signature = ""  # if the user's code raised it: the same for the same fault, whatever the input

    def signed(self, signature: str) -> StageError:
        """Set the signature by which occurrences of the same fault are grouped, and return this error."""
        self.signature = signature
        return self


class _PlacedError(StageError):
    """A stage's error that has an `offset` in the stage's input."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


class NotIngested(_PlacedError):
    """MemPalace would refuse the source, at `offset` in the stage's input, and go on to the next."""


class Crash(NotIngested):
    """MemPalace would crash on the source, and mine nothing after it."""


class Undecodable(_PlacedError):
    """Strict decoding met a byte, at `offset`, that is not UTF-8."""


OUT_OF_MEMORY = "out of memory: close other programs, or inspect a part of the source"


def unexpected(error: BaseException) -> StageError:
    """Wrap an exception that we did not foresee as a `StageError`. Call it while that exception is being handled."""
    import traceback  # slow to import, and needed only after a fault

    if isinstance(error, MemoryError):
        return StageError(OUT_OF_MEMORY)
    return StageError(f"{type(error).__name__}: {error}", traceback.format_exc()).signed(type(error).__name__)


def _meant(name: str, known: Iterable[str]) -> str | None:
    """Find the known name that `name` misspells, or of which it is one word. A shared start or end is not enough."""
    from difflib import SequenceMatcher  # slow to import, and needed only after a mistake

    def slips(other: str) -> int:
        if sorted(name.split("_")) == sorted(other.split("_")):
            return 0
        matched = sum(block.size for block in SequenceMatcher(None, name, other).get_matching_blocks())
        return max(len(name), len(other)) - matched

    name, names = name.lower().replace("-", "_"), list(known)
    allowed = 0 if len(name) < 3 else 1 if len(name) < 7 else 2
    misspelt = [other for other in names if abs(len(other) - len(name)) <= allowed and slips(other) <= allowed]
    if misspelt:
        return min(misspelt, key=slips)
    return min((other for other in names if name in other.replace("-", "_").split("_")), key=len, default=None)


def unknown_name(kind: str, name: str, known: Iterable[str], otherwise: str) -> InspectorError:
    """Build an error that gives the advice `otherwise`, after the name that was likely meant, if there is one."""
    meant = _meant(name, known)
    cure = f"did you mean {meant}? If not, {otherwise}" if meant else otherwise
    return InspectorError(f"unknown {kind} {name!r}: {cure}")
