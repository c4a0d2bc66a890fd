"""Calling the user's functions, so that what they raise is shown as theirs and what they return is plain data."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from inspector.core.system.errors import InspectorError, StageError


@contextlib.contextmanager
def their_fault(doing: str) -> Iterator[None]:
    """Turn whatever the user's code raises, even SystemExit, into a stage error with its own traceback."""
    try:
        yield
    except (InspectorError, KeyboardInterrupt):
        raise
    except BaseException as error:
        report = traceback.TracebackException.from_exception(error)
        ours = (str(Path(__file__).parents[1]), "<frozen", contextlib.__file__, importlib.__file__)  # all of the core
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        summary = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise StageError(f"{doing} raised {summary}", "".join(report.format())).signed(
            f"{doing} {type(error).__name__}"
        ) from None


def takes_one_argument(function: object) -> bool:
    if not callable(function) or isinstance(function, type):
        return False
    try:
        inspect.signature(function).bind("")
    except (TypeError, ValueError):
        return False
    return True


def call_transform(function: Callable[[Any], object], name: str, data: str | bytes) -> str:
    """Call the user's function as a transform, and raise a stage error if it fails or does not return text."""
    with their_fault(name):
        output = function(data)
    if not isinstance(output, str):
        raise StageError(f"{name} returned {type(output).__name__}: a transform must return str")
    return output if type(output) is str else "".join(output)  # a subclass may not exist in our process


def _content_of(chunk: Any) -> object:
    """Return the text of a chunk, whether it is a dictionary, an object or the text itself."""
    return chunk.get("content", chunk.get("text")) if isinstance(chunk, dict) else getattr(chunk, "content", chunk)


def call_freely(function: Callable[..., object], name: str, data: str) -> str | bytes | list[str] | None:
    """Call a function that need not be a transform, such as a chunker.

    Text and bytes are returned as they are, chunks as a list of their texts, and anything else as None.
    """
    with their_fault(name):
        value = function(data) if takes_one_argument(function) else function(data, "source")  # as `chunk_text` is
        if isinstance(value, (str, bytes)):
            return "".join(value) if isinstance(value, str) else bytes(value)
        contents = list(map(_content_of, value)) if isinstance(value, (list, tuple, Iterator)) else [None]
    return [str(content) for content in contents] if all(isinstance(one, str) for one in contents) else None
