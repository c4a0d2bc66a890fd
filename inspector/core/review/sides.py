"""The two sides of a comparison: a real MemPalace that mines into a scratch palace, or the inspector's prediction."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from inspector.core.findings.quoting import excerpt
from inspector.core.mempalace.config import palace_marks
from inspector.core.mempalace.probes import mining
from inspector.core.mempalace.runner import Runner
from inspector.core.mempalace.sandbox import CommandResult, Sandbox, sandbox
from inspector.core.mining.eligibility import Eligibility, FiledConversation
from inspector.core.mining.project_file import read_project_file
from inspector.core.mining.routing import normalised_wing
from inspector.core.mining.selection import Selector
from inspector.core.mining.settings import PREDICTED_VERSION, FileOptions, MineOptions, Mode
from inspector.core.runs.request import Request
from inspector.core.secrets import starred
from inspector.core.sources.opening import open_as_mined
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.worker import Worker
from inspector.core.trace.trace import Trace
from inspector.core.transforms.catalogue import SPELLCHECK

_OLDEST_VERSION = (3, 3)
_MARK = re.compile(rf"{mining.MARK}(\d*)\r?\n")
_FILE_COUNTER = re.compile(r"^\W*\[ *\d+/\d+\]")
_LONGEST_MESSAGE = 200


class MineTarget(NamedTuple):
    """The resolved PATH and the mode of one `mempalace mine`."""

    path: Path
    mode: Mode


class FileToMine(NamedTuple):
    """A file, by the path that its mine knows it by. One that the user named is always taken."""

    path: str
    target: MineTarget
    is_named: bool = False


class MinedFile(NamedTuple):
    """What one side of a comparison makes of a file."""

    drawers: Sequence[str] = ()
    wing: str | None = None
    room: str | None = None
    trouble: str | None = None  # why there is no drawer
    is_taken: bool = True  # whether the mine chooses the file, even if it then stores nothing
    has_crashed: bool = False


class Side(Protocol):
    """One of the two things that are compared: a real MemPalace, or the inspector's prediction."""

    name: str

    def choose(self, target: MineTarget) -> list[str]:
        """List the files that a mine of a folder takes, in its order."""

    def mine(self, files: Sequence[FileToMine]) -> dict[str, MinedFile]:
        """Mine files into one new palace, and return the result for each path."""

    def failure_on_plain_text(self, mode: Mode) -> str | None:
        """Mine a harmless file, and return the error if even that fails."""


def _by_target(files: Sequence[FileToMine]) -> dict[MineTarget, list[FileToMine]]:
    groups: dict[MineTarget, list[FileToMine]] = defaultdict(list)
    for file in files:
        groups[file.target].append(file)
    return groups


class Prediction:
    """The side that is the inspector's own imitation of MemPalace."""

    name = f"the prediction for MemPalace {PREDICTED_VERSION}"

    def __init__(self, *, spellcheck: bool) -> None:
        self._spellcheck = spellcheck
        self._options = MineOptions(backend="chroma").completed()

    def choose(self, target: MineTarget) -> list[str]:
        walked = Selector(target.path, FileOptions(), target.mode).walk()
        return [str(one.path) for one in walked if not one.is_folder and not one.eligibility.exclusion(target.mode)]

    def _trace(self, file: FileToMine, eligibility: Eligibility) -> Trace:
        source = replace(open_as_mined(Path(file.path)), eligibility=eligibility, root=file.target.path)
        pipeline = Request(mining=self._options._replace(mode=file.target.mode)).pipeline_for(source)
        return Trace(source, pipeline.with_step_on(SPELLCHECK) if self._spellcheck else pipeline)

    def _predict(self, file: FileToMine, eligibility: Eligibility, filed: dict[tuple[object, str], str]) -> MinedFile:
        """Predict one file. `filed` has the file of each conversation so far, by wing and digest, and gains its own."""
        if exclusion := eligibility.exclusion(file.target.mode):
            return MinedFile(trouble=exclusion.cause, is_taken=False)
        trace = self._trace(file, eligibility)
        assert trace.routing
        wing = trace.routing.wing
        homes = {digest: filed.setdefault((wing, digest), file.path) for digest in trace.digests}
        if earlier := tuple(FiledConversation(digest, home) for digest, home in homes.items() if home != file.path):
            trace = self._trace(file, eligibility._replace(filed=earlier))
        if trace.exclusion:
            return MinedFile(trouble=trace.exclusion.cause)
        assert trace.routing
        return MinedFile(trace.drawer_contents or (), wing, trace.routing.room)

    def mine(self, files: Sequence[FileToMine]) -> dict[str, MinedFile]:
        results: dict[str, MinedFile] = {}
        filed: dict[tuple[object, str], str] = {}
        for (root, mode), group in _by_target(files).items():
            selector = Selector(root, FileOptions(), mode)
            project = read_project_file(root) if mode == "projects" else None
            for file in group:
                eligibility = Eligibility(projects=project.crash if project else None)
                if not file.is_named:
                    eligibility = selector.eligibility_of(Path(file.path).relative_to(root).parts)
                try:
                    results[file.path] = self._predict(file, eligibility, filed)
                except InspectorError as error:
                    results[file.path] = MinedFile(trouble=str(error))
        return results

    def failure_on_plain_text(self, mode: Mode) -> str | None:
        return None


def _last_line(output: str) -> str:
    """Return the last thing that MemPalace printed, short enough to quote and with its secrets masked."""
    line = _FILE_COUNTER.sub("", _MARK.sub("", output).strip().rpartition("\n")[2])
    return starred(" ".join(line.split()))[:_LONGEST_MESSAGE]


def _crash(result: CommandResult) -> MinedFile:
    cause = _last_line(result.output) or f"exit status {result.exit_status}"
    return MinedFile(trouble=f"the mine fails: {cause}", has_crashed=True)


def _names(rows: Sequence[tuple[dict[str, Any], str]], key: str) -> str | None:
    """Name the wing or the room of a file's rows. If they are spread over several, list those."""
    return ", ".join(dict.fromkeys(str(metadata[key]) for metadata, _ in rows if key in metadata)) or None


class RealSide:
    """A real MemPalace, whose own `mine` fills a scratch palace. If a file stops a mine, a new one takes the rest."""

    def __init__(self, given: str, runner: Runner, box: Sandbox, *, spellcheck: bool) -> None:
        self._box = box
        self._spellcheck = spellcheck
        self._worker: Worker | None = None
        self._is_closed = self.has_autocorrect = False
        self._choices: dict[MineTarget, list[str] | MinedFile] = {}  # the files, or else the crash
        try:
            self._running()
        except StageError as error:
            raise runner.cannot_import(error) from None
        self.name = f"{given} ({box.version})"
        if tuple(map(int, re.findall(r"\d+", box.version)[:2])) < _OLDEST_VERSION:
            raise InspectorError(f"{self.name} is too old to compare: give MemPalace 3.3 or later")

    def _running(self) -> Worker:
        """Return the process that mines, starting a new one if the last has ended."""
        if not self._is_closed and not (self._worker and self._worker.alive):
            self._worker = self._box.start()
            self.has_autocorrect = self._worker.call(mining.prepare, self._spellcheck)
        if self._is_closed or not self._worker:
            raise InspectorError("the comparison was stopped")
        return self._worker

    def _run(self, target: MineTarget, files: list[str] | None) -> CommandResult:
        worker = self._running()
        worker.call(mining.steer, files, normalised_wing(target.path.name))
        return self._box.run(["mine", str(target.path), "--mode", target.mode], worker)

    def _choice(self, target: MineTarget) -> list[str] | MinedFile:
        if target not in self._choices:
            result = self._run(target, None)
            chosen = None if result.exit_status else self._running().call(mining.chosen_files)
            if chosen is None and not result.exit_status:
                raise InspectorError(
                    f"cannot compare {self.name}: its mine must list its files with scan_project or scan_convos"
                )
            self._choices[target] = _crash(result) if chosen is None else chosen
        return self._choices[target]

    def choose(self, target: MineTarget) -> list[str]:
        choice = self._choice(target)
        return [] if isinstance(choice, MinedFile) else choice

    def _mine_all(self, target: MineTarget, paths: list[str]) -> dict[str, MinedFile]:
        """Mine files, going on after each crash. Return what to say of each if it turns out to have no drawer."""
        results: dict[str, MinedFile] = {}
        batches = [paths] if paths else []
        while batches:
            batch = batches.pop()
            result = self._run(target, batch)
            _, *parts = _MARK.split(result.output)
            places, printed = parts[::2], dict(zip(parts[::2], parts[1::2], strict=True))
            for place, path in enumerate(batch):
                said = _last_line(printed.get(str(place), ""))
                quote = f", and says “{excerpt(said)}”" if said else ""
                results[path] = MinedFile(trouble=f"this MemPalace takes the file but stores nothing{quote}")
            if not result.exit_status:
                continue
            if len(batch) == 1 or (places and places[-1]):
                culprit = 0 if len(batch) == 1 else int(places[-1])
                results[batch[culprit]] = _crash(result)
                batches += filter(None, [batch[culprit + 1 :]])
            else:  # nothing shows which file it was
                batches += ([path] for path in reversed(batch))
        return results

    def _stored(self) -> dict[str, MinedFile]:
        """Read each file's drawers from the palace."""
        if not palace_marks(self._box.palace):
            return {}
        rows = self._running().call(mining.stored_rows, str(self._box.palace))
        by_file: dict[str, list[tuple[dict[str, Any], str]]] = defaultdict(list)
        for metadata, text in sorted(rows, key=lambda row: row[0].get("chunk_index", 0)):
            if metadata.get("ingest_mode") != "registry":
                by_file[str(metadata.get("source_file"))].append((metadata, text))
        return {
            path: MinedFile([text for _, text in own], _names(own, "wing"), _names(own, "room"))
            for path, own in by_file.items()
        }

    def mine(self, files: Sequence[FileToMine]) -> dict[str, MinedFile]:
        results: dict[str, MinedFile] = {}
        for target, group in _by_target(files).items():
            wanted = {file.path for file in group if not file.is_named}
            choice = self._choice(target) if wanted else []
            skipped = MinedFile(trouble="this MemPalace skips the file", is_taken=False)
            results |= dict.fromkeys(wanted, choice if isinstance(choice, MinedFile) else skipped)
            taken = [path for path in self.choose(target) if path in wanted] if wanted else []
            results |= self._mine_all(target, taken + [file.path for file in group if file.is_named])
        stored = self._stored()
        return {path: one if one.has_crashed else stored.get(path, one) for path, one in results.items()}

    def failure_on_plain_text(self, mode: Mode) -> str | None:
        file = self._box.home / "trial" / f"{mode}.md"
        file.parent.mkdir(exist_ok=True)
        file.write_text("These plain words are enough for one drawer, in any release and any mode.\n", encoding="utf-8")
        result = self._run(MineTarget(file.parent, mode), [os.fspath(file)])
        return _crash(result).trouble if result.exit_status else None

    def close(self) -> None:
        """Stop for good. A thread that is waiting for a mine then gets an error."""
        self._is_closed = True
        if self._worker:
            self._worker.kill()


@contextmanager
def sides_of(given: Sequence[str], *, spellcheck: bool) -> Iterator[tuple[Side, Side, bool]]:
    """Start the sides that --with names. Given only one, compare the inspector's prediction with it.

    Yield the side before, the side after, and whether either has autocorrect and was kept from using it.
    """
    if len(given) > 2:
        raise InspectorError("a comparison has two sides: give --with once or twice")
    with ExitStack() as stack:
        real = []
        for one in given:
            runner = Runner.of(one)
            side = RealSide(one, runner, stack.enter_context(sandbox(runner)), spellcheck=spellcheck)
            real.append(stack.enter_context(closing(side)))
        has_autocorrect = any(side.has_autocorrect for side in real)
        before = real[0] if len(real) == 2 else Prediction(spellcheck=spellcheck and has_autocorrect)
        yield before, real[-1], has_autocorrect and not spellcheck
