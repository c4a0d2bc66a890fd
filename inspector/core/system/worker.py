"""A child process that calls functions for us, and that can always be stopped.

It keeps slow work away from the screen's thread, and the user's code away from everything.
"""

from __future__ import annotations

import contextlib
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar, cast

from inspector.core.system.errors import InspectorError, StageError, unexpected
from inspector.core.system.forking import become_a_worker
from inspector.core.system.host import IS_WINDOWS, ProcessGroup, die_with_parent
from inspector.core.system.progress import Listener, listening, report_progress

T = TypeVar("T")
_START = f"import sys; sys.path[:] = sys.argv[1:-1]; from {__name__} import serve; serve()"
# Another Python may lack what `inspector/__init__.py` imports, so there the package is only a place to find modules.
_START_ELSEWHERE = f"""
import sys
sys.path[:] = filter(None, sys.path)
sys.modules["inspector"] = type(sys)("inspector")
sys.modules["inspector"].__path__ = sys.argv[1:-1]
from {__name__} import serve
serve()
"""
_KILLED = -9
_OUT_OF_MEMORY = 137  # the status by which shells report the same
_PROTOCOL = 5  # the newest that every Python from 3.9 reads


class WorkerStopped(StageError):
    """The process ended, or was ended, before it answered."""


class _Progress(NamedTuple):
    """A progress report that the child sends during a call."""

    fraction: float
    doing: str


class _Answer(NamedTuple):
    """What a call returned, or else the error that it raised."""

    value: Any = None
    error: InspectorError | None = None


class Worker:
    """A child process that runs one call at a time. What it prints goes to our stderr, or nowhere if `quiet`.

    `environment` is added to ours. Another `python` keeps its own packages, and can call only those of our modules that
    need nothing but the standard library of 3.9.
    """

    def __init__(
        self, *, quiet: bool = False, python: str | None = None, environment: Mapping[str, str] | None = None
    ) -> None:
        start, folders = (_START_ELSEWHERE, [str(Path(__file__).parents[2])]) if python else (_START, sys.path)
        self._group = ProcessGroup(
            [python or sys.executable, "-c", start, *map(os.path.abspath, folders)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            env={**os.environ, **(environment or {})},
        )
        self._process = self._group.leader

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self,
        function: Callable[..., T],
        *arguments: Any,
        timeout: float | None = None,
        listener: Listener = report_progress,
    ) -> T:
        """Call a function in the child, and return its result. Raise `WorkerStopped` if the child dies or times out."""
        requests, replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        late = threading.Event()

        def give_up() -> None:
            late.set()
            self.kill()

        timer = threading.Timer(timeout or 0, give_up)
        if timeout:
            timer.start()
        try:
            pickle.dump((function, arguments), requests, _PROTOCOL)
            requests.flush()
            while isinstance(reply := pickle.load(replies), _Progress):
                listener(reply.fraction, reply.doing)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self.close()
            status = self._process.returncode
            if late.is_set():
                raise WorkerStopped(f"timed out after {timeout:g} s: look for a hang, or raise --timeout") from None
            ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            cause = "; that happens when the system runs out of memory" if status in (_KILLED, _OUT_OF_MEMORY) else ""
            raise WorkerStopped(f"its process {ending} before it answered{cause}") from None
        except BaseException:
            self.close()  # or the next call would read this one's answer
            raise
        finally:
            timer.cancel()
        if reply.error:
            raise reply.error
        return cast(T, reply.value)

    def give_way(self) -> None:
        """Lower the child's priority, so that it never holds up the screen."""
        self._group.give_way()

    def kill(self) -> None:
        """Kill the child and its process group without waiting. Any thread may call this."""
        if self._process.returncode is None:
            self._group.kill()

    def close(self) -> None:
        """Kill the child and its process group, wait for it to end, and close its pipes."""
        self._group.close()
        for stream in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                cast(IO[bytes], stream).close()

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def serve() -> None:
    """Run the child's loop: read each call from stdin, make it, and write the answer to stdout."""
    die_with_parent()
    become_a_worker()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if IS_WINDOWS:  # or printing to a pipe would fail outside the code page, which it does not in MemPalace
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(200_000, 100)  # a trace makes millions of tuples and few cycles

    def send(reply: _Progress | _Answer) -> None:
        pickle.dump(reply, replies, _PROTOCOL)
        replies.flush()

    while requests.peek(1):
        try:
            function, arguments = pickle.load(requests)
            with listening(lambda fraction, doing: send(_Progress(fraction, doing))):
                answer = _Answer(function(*arguments))
        except InspectorError as error:
            answer = _Answer(error=error)
        except (Exception, KeyboardInterrupt) as error:  # no Ctrl+C reaches a worker, so the called code raised it
            answer = _Answer(error=unexpected(error))
        with contextlib.suppress(OSError, ValueError):
            sys.__stdout__.flush()  # type: ignore[union-attr]
        try:
            send(answer)
        except MemoryError:  # a part of the answer may have gone already
            os._exit(_OUT_OF_MEMORY)
        answer = function = arguments = _Answer()  # it may now sit idle for long
