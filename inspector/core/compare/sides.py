"""The two sides of a comparison: a real MemPalace in a process of its own, or our prediction."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol, cast

from inspector.core.errors import InspectorError, StageError
from inspector.core.mining.installed import PREDICTED_VERSION
from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.mining.stages import storage
from inspector.core.mining.standing import Standing
from inspector.core.pipeline.catalogue import SPELLCHECK
from inspector.core.pipeline.pipeline import Step
from inspector.core.pipeline.request import Request
from inspector.core.review.listing import Listed
from inspector.core.sources.opening import open_as_mined
from inspector.core.tracing.trace import Trace

_OLDEST = (3, 3)
_TIMEOUT = 600.0


class Mined(NamedTuple):
    """What one side makes of a file. `text` is what the drawers are cut from."""

    text: str = ""
    drawers: Sequence[str] = ()
    trouble: str | None = None  # why there is no drawer


class Side(Protocol):
    name: str

    def mine(self, listed: Listed, mode: Mode) -> Mined: ...


class Prediction:
    name = f"our prediction of {PREDICTED_VERSION}"

    def __init__(self, *, spellcheck: bool) -> None:
        self._spellcheck = spellcheck
        self._request = Request(mining=MineOptions(backend="chroma").completed())

    def mine(self, listed: Listed, mode: Mode) -> Mined:
        source = replace(open_as_mined(Path(listed.path)), standing=listed.standing or Standing())
        assert self._request.mining
        pipeline = replace(self._request, mining=self._request.mining._replace(mode=mode)).pipeline_for(source)
        steps = (Step(one, on or (self._spellcheck and one.name == SPELLCHECK)) for one, on in pipeline.steps)
        trace = Trace(source, replace(pipeline, steps=tuple(steps)))
        if trace.exclusion:
            return Mined(trouble=trace.exclusion.cause)
        return Mined(storage("chroma")(trace.output or ""), trace.drawer_contents or ())


def _locate(given: str) -> tuple[str, str | None]:
    """A Python, and the folder that it must import MemPalace from, if that is not its own."""
    path = Path(given).expanduser().absolute()
    for folder in (path, path / "src", *([path.parent] if path.name == "mempalace" else [])):
        if (folder / "mempalace" / "normalize.py").is_file():
            return sys.executable, str(folder)
    if python := shutil.which(path / "bin" / "python" if path.is_dir() else os.path.expanduser(given)):
        return python, None
    raise InspectorError(f"--with {given} is no Python, nor a folder with mempalace/normalize.py: give one of those")


class RealSide:
    """A file that kills its process costs only that file."""

    def __init__(self, given: str, *, spellcheck: bool) -> None:
        self._python, self._checkout = _locate(given)
        self._spellcheck = spellcheck
        self._process: subprocess.Popen[str] | None = None
        self._taken: dict[tuple[str, Mode], set[str]] = {}
        try:
            greeting = self._start()
        except StageError as error:
            self.close()
            cure = "install its requirements beside the inspector" if self._checkout else "install MemPalace for it"
            raise InspectorError(f"cannot import MemPalace from {given} ({error}): {cure}") from None
        self.name, self.has_autocorrect = f"{given} ({greeting['version']})", bool(greeting["has_autocorrect"])
        if tuple(map(int, re.findall(r"\d+", str(greeting["version"]))[:2])) < _OLDEST:
            self.close()
            raise InspectorError(f"{self.name} is too old to compare: give MemPalace 3.3 or later")

    def _start(self) -> Any:
        code = Path(__file__).with_name("probe.py").read_text(encoding="utf-8")
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        try:
            self._process = subprocess.Popen([self._python, "-B", "-c", code], text=True, **pipes)
        except OSError as error:
            raise StageError(str(error)) from None
        return self._ask("greet", self._checkout, self._spellcheck)

    def _ask(self, *request: object) -> Any:
        if not self._process:
            self._start()
        assert self._process
        requests, answers = cast(IO[str], self._process.stdin), cast(IO[str], self._process.stdout)
        timer = threading.Timer(_TIMEOUT, self._process.kill)
        timer.daemon = True
        timer.start()
        try:
            print(json.dumps(request), file=requests, flush=True)
            answer = json.loads(answers.readline())
        except (OSError, ValueError):
            self.close()
            raise StageError("its process ended, or hung, before it answered") from None
        finally:
            timer.cancel()
        if "error" in answer:
            raise StageError(answer["error"])
        return answer["value"]

    def mine(self, listed: Listed, mode: Mode) -> Mined:
        """A file that was named is mined whatever its name is. Of a folder, only what this release would take."""
        try:
            if listed.path != listed.root and (listed.root, mode) not in self._taken:
                self._taken[listed.root, mode] = set(self._ask("select", listed.root, mode))
            if listed.path != listed.root and os.path.realpath(listed.path) not in self._taken[listed.root, mode]:
                return Mined(trouble="its miner does not take this file")
            return Mined(**self._ask("mine", listed.path, mode))
        except StageError as error:
            return Mined(trouble=str(error))

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:
                pass
