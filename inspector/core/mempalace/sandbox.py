"""A copy of a palace, with a home of its own, on which the user's MemPalace can run without touching anything real."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from inspector.core.mempalace.config import BACKEND_MARKS, config_folder, palace_marks, read_config
from inspector.core.mempalace.copying import copy_palace
from inspector.core.mempalace.probes import command
from inspector.core.mempalace.recorded import RecordedModel, recorded_model
from inspector.core.mempalace.runner import Runner, scratch_home
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import is_same_file
from inspector.core.system.progress import report_progress
from inspector.core.system.signals import unwinding_on_signals
from inspector.core.system.worker import Worker, WorkerStopped

LOCAL_BACKENDS = ("chroma", "sqlite_exact", "rust_exact")
_PALACE_VARIABLES = ("MEMPALACE_PALACE_PATH", "MEMPALACE_PALACE", "MEMPAL_PALACE_PATH")
_NAMES_FILES = ("people_map.json", "known_entities.json", "entity_registry.json")
_FILE_COUNTER = re.compile(rb"\[ *(\d+)/(\d+)\]")
_ISOLATION = {
    "MEMPALACE_HUB_FORWARD": "0",
    "MEMPALACE_CLI_WRITE_ROUTING": "direct",
    "MEMPALACE_WRITE_ROUTING": "direct",
    "MEMPALACE_MINE_PID_FILE": "",
    "MEMPALACE_LOG_FILE": "",
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_OFFLINE": "1",
}


class CommandResult(NamedTuple):
    """How a `mempalace` command ended, and all that it printed, with the real palace's path for the copy's."""

    exit_status: int
    output: str


def require_local(backend: str) -> None:
    """Raise InspectorError for a back end that keeps its drawers outside the palace's folder."""
    if backend.strip().lower() not in LOCAL_BACKENDS:
        raise InspectorError(
            f"the back end {backend} may keep its drawers on a server, where we cannot copy them, so nothing was run: "
            f"this works with {', '.join(LOCAL_BACKENDS)}"
        )


class Sandbox:
    """A scratch home that holds a palace. Make one with `sandbox`. Each command sees what those before it did."""

    def __init__(self, runner: Runner, home: Path, original: Path | None, closing: ExitStack) -> None:
        self.home = home
        self.original = original
        # No mine looks inside a folder of this name, even a mine of the temporary folder.
        self.palace = home / ".mempalace" / "palace"
        self.model = RecordedModel()
        self.version = ""  # of MemPalace, once it has started
        self._runner = runner
        self._closing = closing
        self._warm: Worker | None = None

    def warm_up(self) -> Worker:
        """Start the process that the next `start` will return, and let it import while we do other things."""
        if not self._warm:
            own = scratch_home(str(self.home)) | dict.fromkeys(_PALACE_VARIABLES, str(self.palace))
            own |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "MEMPALACE_DAEMON_STATE_ROOT"), str(self.palace.parent))
            runner = self._runner._replace(environment={**self._runner.environment, **own, **_ISOLATION}, quiet=True)
            self._warm = self._closing.enter_context(runner.start())
            self.version = self._warm.call(command.confine, str(self.home))
            self._warm.call(command.begin_imports)
        return self._warm

    def start(self, *, stand_ins: bool = True) -> Worker:
        """Start a confined MemPalace that can call any probe. It ends with the sandbox, if it is not closed before.

        Without `stand_ins` it uses the real model, and the caller must tell it where that model's files are.
        """
        worker, self._warm = self.warm_up(), None
        report_progress(0, "starting MemPalace", urgent=True)
        worker.call(command.end_imports)
        if stand_ins:
            worker.call(command.stand_in_for_the_model, *self.model, self.model.environment())
        return worker

    def run(self, arguments: Sequence[str], worker: Worker | None = None) -> CommandResult:
        """Run `mempalace ARGUMENTS` on the copy, in a new process with stand-in vectors, or else in `worker`.

        Any --palace, --daemon or --background is overruled. The caller must refuse a --backend that is not local.
        """
        log = self.palace.with_name("output.log")
        log.write_bytes(b"")
        with ExitStack() as stack:
            worker = worker or stack.enter_context(self.start())
            thread = stack.enter_context(ThreadPoolExecutor(1))
            places = (str(self.palace), os.path.expanduser("~"), str(log))
            running = thread.submit(lambda: worker.call(command.run_command, list(arguments), *places))
            try:
                while not wait([running], 0.2).done:
                    report_progress(_fraction_done(log), "running MemPalace on the copy")
                status, ending = running.result(), ""
            except WorkerStopped as error:
                status, ending = 1, f"MemPalace stopped: {error}\n"
            except BaseException:
                worker.kill()  # or we would wait for the thread
                raise
        output = log.read_text(encoding="utf-8", errors="replace") + ending
        return CommandResult(status, output.replace(str(self.palace), str(self.original or self.palace)))


def _fraction_done(log: Path) -> float:
    """Read how far a mine has got from the last file that it printed."""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 2000, 0))
        counters = _FILE_COUNTER.findall(file.read())
    return min(int(counters[-1][0]) / max(int(counters[-1][1]), 1), 1) if counters else 0


def _carry_settings_over(box: Sandbox) -> None:
    """Copy the user's settings and lists of names into the scratch home. Refuse settings that name a server."""
    config, folder = read_config(), config_folder()
    usual = next(filter(None, map(os.environ.get, _PALACE_VARIABLES)), config.get("palace_path") or folder / "palace")
    usual = Path(os.path.abspath(os.path.expanduser(str(usual))))
    if not box.original or not (usual == box.original or is_same_file(usual, box.original)):
        config.pop("backend", None)  # MemPalace applies this setting only to the palace of its settings
    named = (os.environ.get("MEMPALACE_BACKEND_EXPLICIT"), config.get("backend"), os.environ.get("MEMPALACE_BACKEND"))
    require_local(str(next(filter(None, named), "chroma")))
    config["palace_path"] = str(box.palace)
    box.palace.with_name("config.json").write_text(json.dumps(config), encoding="utf-8")
    for name in _NAMES_FILES:
        for place in (Path(os.path.expanduser("~/.mempalace")), folder):
            with suppress(OSError):
                shutil.copyfile(place / name, box.palace.with_name(name))


@contextmanager
def sandbox(runner: Runner, palace: Path | None = None) -> Iterator[Sandbox]:
    """Hold a copy of a palace, or no palace yet if there is none at that path. The copy is removed however we end."""
    marks = palace_marks(palace) if palace else []
    for mark in marks:
        require_local(BACKEND_MARKS[mark.name])
    if len(marks) > 1:
        raise InspectorError(f"{palace} has the files of two back ends, so MemPalace would refuse it: move one away")
    original = Path(os.path.abspath(marks[0].parent if marks else palace)) if palace else None
    with unwinding_on_signals(), ExitStack() as closing:
        home = tempfile.mkdtemp(prefix="inspector-")
        for _ in range(2):  # Ctrl+C may come during the first
            closing.callback(shutil.rmtree, home, ignore_errors=True)
        box = Sandbox(runner, Path(home).resolve(), original, closing)
        box.palace.parent.mkdir()
        _carry_settings_over(box)
        if marks:
            box.warm_up()
            box.palace.mkdir()
            copy_palace(marks[0], box.palace)
            box.model = recorded_model(box.palace / marks[0].name)
        yield box
