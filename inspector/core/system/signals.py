"""Ending tidily when we are told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from inspector.core.system.host import STOP_SIGNALS


def _stop(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the tidying short
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Inside this block, `kill` and a closed terminal leave each `with` on the way out, as Ctrl+C does."""
    with ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, *STOP_SIGNALS):
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    restoring.callback(signal.signal, number, signal.signal(number, _stop))
        yield
