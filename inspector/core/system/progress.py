"""Progress reports from long work, passed to whoever is listening."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[float, str], None]
_listener: ContextVar[Callable[[float, str, bool], None] | None] = ContextVar("progress", default=None)


def report_progress(fraction: float, doing: str = "", *, urgent: bool = False) -> None:
    """Tell the listener, if there is one, what fraction of the work is done.

    An urgent report is never throttled. Send one before work that may hang, so that the work can be named.
    """
    if listener := _listener.get():
        listener(fraction, doing, urgent)


@contextmanager
def listening(listener: Listener, interval: float = 0.2) -> Iterator[None]:
    """Pass on at most one report in each `interval`, and none for work that ends within the first."""
    due = time.monotonic() + interval

    def throttled(fraction: float, doing: str, urgent: bool) -> None:
        nonlocal due
        if urgent or time.monotonic() >= due:
            due = time.monotonic() + interval
            listener(fraction, doing)

    token = _listener.set(throttled)
    try:
        yield
    finally:
        _listener.reset(token)
