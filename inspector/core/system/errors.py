"""The errors that reach users. Each message names the cause and the cure."""

from collections.abc import Iterable


class InspectorError(Exception):
    """Wrong usage or unreadable input. `detail` is a traceback of the user's own code."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class StageError(InspectorError):
    """A stage could not produce its output. Earlier stages are still good."""

    signature = ""  # if the user's code raised it: the same for the same fault, whatever the input

    def signed(self, signature: str) -> "StageError":
        self.signature = signature
        return self


class _PlacedError(StageError):
    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


class NotIngested(_PlacedError):
    """MemPalace would refuse the source, at `offset` in the stage's input, and go on to the next."""


class Crash(NotIngested):
    """MemPalace would crash on the source, and mine nothing after it."""


class Undecodable(_PlacedError):
    """Strict decoding met a byte, at `offset`, that is not UTF-8."""


OUT_OF_MEMORY = "out of memory: close other programs, or inspect a part of the source (head -c)"


def unexpected(error: BaseException) -> StageError:
    """For an error that is being handled, and is none of ours."""
    import traceback  # slow to import, and needed only after a fault

    if isinstance(error, MemoryError):
        return StageError(OUT_OF_MEMORY)
    return StageError(f"{type(error).__name__}: {error}", traceback.format_exc()).signed(type(error).__name__)


def unknown_name(kind: str, name: str, known: Iterable[str], otherwise: str) -> InspectorError:
    """An error that suggests the nearest known name, or else gives the advice `otherwise`."""
    from difflib import get_close_matches  # slow to import, and needed only after a mistake

    nearest = get_close_matches(name.lower(), list(known), n=1, cutoff=0.5)
    cure = f"did you mean {nearest[0]}? If not, {otherwise}" if nearest else otherwise
    return InspectorError(f"unknown {kind} {name!r}: {cure}")
