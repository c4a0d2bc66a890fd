"""Working through many files on every core, with the results of a mine that takes them one by one.

A chat's drawers depend on the files before it: one of those may hold the same conversation, or stop the run. So each
file is first looked at as if it were alone, the results are put in the mine's order, and the few that this changes are
looked at again.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from inspector.core.mining.cutting import STOPS_THE_RUN
from inspector.core.mining.eligibility import Exclusion, FiledConversation
from inspector.core.review.listing import ListedFile
from inspector.core.system.errors import InspectorError
from inspector.core.system.pool import stream
from inspector.core.system.progress import report_progress
from inspector.core.trace.trace import Trace

R = TypeVar("R")
_MOST_IN_A_BATCH = 16


class EffectOnLaterFiles(NamedTuple):
    """What mining one file does to those after it: the conversations that it files, and whether it stops the mine."""

    digests: tuple[str, ...] = ()
    stops_the_run: bool = False

    def with_trace(self, trace: Trace) -> "EffectOnLaterFiles":
        if trace.mode != "convos":
            return self
        return EffectOnLaterFiles(trace.digests or self.digests, self.stops_the_run or trace.exclusion == STOPS_THE_RUN)


@dataclass
class FileOutcome(Generic[R]):
    """The results of the work on one file, its effect on later files, and any work that is left."""

    results: list[R]
    footprint: EffectOnLaterFiles = field(default_factory=EffectOnLaterFiles)
    more: list[ListedFile] = field(default_factory=list)  # parts of a large container, so that every core gets a share


class UnreadFile(NamedTuple):
    """A file on which the work failed, and the error."""

    listed: ListedFile
    error: Exception


FileWork = Callable[[ListedFile], FileOutcome[R]]


class _FileJob(NamedTuple):
    """A file that is waiting for a worker."""

    listed: ListedFile
    turn: int | None  # its place in the mine's order; None once that has been settled


class _MineOrder:
    """A queue that puts outcomes in the order of the mine, and finds the files that an earlier one affects."""

    def __init__(self) -> None:
        self._waiting: dict[int, tuple[ListedFile, FileOutcome[Any]]] = {}
        self._next = 0
        self._filed: dict[tuple[str, str], str] = {}  # by root and digest
        self._stopped_at: dict[str, str] = {}  # by root

    def _affected(self, listed: ListedFile, footprint: EffectOnLaterFiles) -> ListedFile | None:
        """Record a file's effect. Return the file as earlier ones leave it, or None if they change nothing for it."""
        if footprint == EffectOnLaterFiles() or listed.eligibility is None:
            return None
        if stopper := self._stopped_at.get(listed.root):
            stopped = Exclusion(
                "the mine stops at an earlier file", False, stopper, "mend the file that stops it, or move that away"
            )
            return listed._replace(eligibility=listed.eligibility._replace(convos=stopped))
        if footprint.stops_the_run:
            self._stopped_at[listed.root] = listed.path
        homes = {digest: self._filed.setdefault((listed.root, digest), listed.path) for digest in footprint.digests}
        filed = tuple(FiledConversation(digest, home) for digest, home in homes.items() if home != listed.path)
        return listed._replace(eligibility=listed.eligibility._replace(filed=filed)) if filed else None

    def add(self, turn: int, listed: ListedFile, outcome: FileOutcome[R]) -> Iterator[FileOutcome[R] | ListedFile]:
        """Take one outcome. Yield each outcome that is final with it, and each file that must be looked at again."""
        if outcome.footprint == EffectOnLaterFiles():  # nothing before it matters
            yield outcome
            outcome = FileOutcome([])
        self._waiting[turn] = listed, outcome
        while self._next in self._waiting:
            listed, outcome = self._waiting.pop(self._next)
            self._next += 1
            yield self._affected(listed, outcome.footprint) or outcome


def _look_at_batch(look: FileWork[R], jobs: list[_FileJob]) -> list[FileOutcome[R] | Exception]:
    outcomes: list[FileOutcome[R] | Exception] = []
    for job in jobs:
        try:
            outcomes.append(look(job.listed))
        except InspectorError as error:
            outcomes.append(error)
    return outcomes


def run_in_mine_order(files: Sequence[ListedFile], look: FileWork[R], executor: Executor) -> Iterator[R | UnreadFile]:
    """Run `look` on every file, and yield its results as they are final. `look` must be picklable."""
    jobs = [_FileJob(listed, turn) for turn, listed in enumerate(files)]
    # A small file takes less time than the trip to a worker and back, so among many they travel together.
    size = max(min(len(jobs) // 100, _MOST_IN_A_BATCH), 1)
    batches = deque(jobs[at : at + size] for at in range(0, len(jobs), size))
    order, done, total = _MineOrder(), 0, len(jobs)
    for batch, outcomes in stream(executor, partial(_look_at_batch, look), batches):
        if isinstance(outcomes, Exception) and len(batch) > 1:
            batches.extend([job] for job in batch)  # its process died: find out which file did it
            continue
        for job, outcome in zip(batch, [outcomes] if isinstance(outcomes, Exception) else outcomes, strict=True):
            if isinstance(outcome, Exception):
                yield UnreadFile(job.listed, outcome)
                outcome = FileOutcome([])
            for settled in [outcome] if job.turn is None else order.add(job.turn, job.listed, outcome):
                again = [settled] if isinstance(settled, ListedFile) else settled.more
                batches.extend([_FileJob(listed, None)] for listed in again)
                total += len(again)
                if isinstance(settled, FileOutcome):
                    yield from settled.results
        done += len(batch)
        report_progress(done / total, f"{done:,} of {total:,}")
