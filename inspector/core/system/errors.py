"""The errors that reach users. Each message names the cause and the cure."""

from collections.abc import Iterable


class InspectorError(Exception):
    """An error of usage or input, to be shown to the user. `detail` is a traceback, if there is one to show."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class StageError(InspectorError):
    """A stage could not produce its output. Earlier stages are still good."""

    signature = ""  # if the user's code raised it: the same for the same fault, whatever the input

    def signed(self, signature: str) -> "StageError":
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


OUT_OF_MEMORY = "out of memory: close other programs, or inspect a part of the source (head -c)"


def unexpected(error: BaseException) -> StageError:
    """Wrap an exception that we did not foresee as a `StageError`. Call it while that exception is being handled."""
    import traceback  # slow to import, and needed only after a fault

    if isinstance(error, MemoryError):
        return StageError(OUT_OF_MEMORY)
    return StageError(f"{type(error).__name__}: {error}", traceback.format_exc()).signed(type(error).__name__)


def unknown_name(kind: str, name: str, known: Iterable[str], otherwise: str) -> InspectorError:
    """Build an error that suggests the nearest known name, if there is one, and gives the advice `otherwise`."""
    from difflib import get_close_matches  # slow to import, and needed only after a mistake

    nearest = get_close_matches(name.lower(), list(known), n=1, cutoff=0.5)
    cure = f"did you mean {nearest[0]}? If not, {otherwise}" if nearest else otherwise
    return InspectorError(f"unknown {kind} {name!r}: {cure}")
