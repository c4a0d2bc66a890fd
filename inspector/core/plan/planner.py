"""Choosing commands that are safe. A mine is judged by every file that it would take, not by those it is meant for."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from inspector.core.finding_kinds import FindingKind
from inspector.core.mining.cutting import STOPS_THE_RUN
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.ignore_rules import gitignore_rules, ignoring_rule
from inspector.core.mining.project_file import find_project_file
from inspector.core.mining.routing import DEFAULT_ROOM
from inspector.core.mining.selection import has_project_suffix
from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.palace.filings import CHAT_MINER, DOCUMENT_MINER, PROJECT_MINER
from inspector.core.plan.commands import Hazard, MendingPlan, MineStep, PlannedMine, real_path
from inspector.core.plan.holdings import Holdings
from inspector.core.review.entry import Entry
from inspector.core.review.listing import ListedFile, PathFilter
from inspector.core.review.scan import chat_fingerprints, scan_alone
from inspector.core.runs.request import Request

_WRITERS = {"projects": PROJECT_MINER, "convos": CHAT_MINER, "extract": DOCUMENT_MINER}
_HEAD_BYTES = 16_384
_ROOM_FOR_NAMES = 6000  # cmd.exe takes a line of 8,191 characters, and nobody would read a longer one


def is_gitignored(path: Path, root: Path) -> bool:
    """Tell whether a .gitignore at or below `root` matches a file."""
    parts = path.relative_to(root).parts
    rules = [rule for depth in range(len(parts)) for rule in gitignore_rules(root, parts[:depth])]
    return ignoring_rule(rules, parts, False) is not None


def is_partial(selection: PathFilter) -> bool:
    return bool(selection.include or selection.exclude) or selection.sample is not None


def _last_change(path: Path) -> float:
    """Return when a file was last written or put in its place. A copy can keep an old modification time."""
    try:
        status = path.stat()
    except OSError:
        return 0
    return max(status.st_mtime, status.st_ctime)


def _opening_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_HEAD_BYTES).strip()
    except OSError:
        return ""


class _ChatCopies:
    """An index of chats by their drawers, which finds the chat that another is a copy of, even a grown copy."""

    def __init__(self) -> None:
        self._holders: dict[int, Path] = {}
        self._chats: dict[Path, tuple[str, frozenset[int]]] = {}

    def add(self, path: Path, wing: str, fingerprints: frozenset[int]) -> None:
        self._chats[path] = wing, fingerprints
        for fingerprint in fingerprints:
            self._holders.setdefault(fingerprint, path)

    def original_of(self, path: Path, fingerprints: frozenset[int]) -> tuple[str, frozenset[int]] | None:
        """Return the wing and the fingerprints of another chat with which this one shares most of either's drawers."""
        shared = Counter(holder for one in fingerprints if (holder := self._holders.get(one, path)) != path)
        for holder, count in shared.most_common(1):
            if 2 * count > min(len(fingerprints), len(self._chats[holder][1])):
                return self._chats[holder]
        return None


class Planner:
    """A plan in the making. Mines are added in the order to run them, since each changes what the next would take."""

    def __init__(
        self,
        palace: Path,
        holdings: Holdings,
        options: MineOptions,
        scanned: Iterable[Entry] = (),
        muted: Collection[str] = (),
    ) -> None:
        self.palace, self.holdings, self.options = palace, holdings, options
        self.plan = MendingPlan()
        self.filed: dict[Path, str] = {}  # the wing of each file that the plan's mines store
        self.rescued_whole: set[Path] = set()
        self.seen: Collection[Path] | None = None  # if the user chose only some files, then those
        self._muted = muted
        self._recorded: set[Path] = set()  # a chat mine records even a duplicate, which later mines then pass over
        self._last_filed: dict[tuple[Path, str, bool], float] = {}
        self._entries: dict[tuple[Path, Mode], list[Entry]] = defaultdict(list)
        for entry in scanned:
            if entry.mode and not entry.skipped and not entry.exclusion:
                self._entries[real_path(entry.path), entry.mode].append(entry)

    def entries_of(self, path: Path, mode: Mode) -> list[Entry]:
        """Tell what a mine in this mode would make of a file, if it took it."""
        if (path, mode) not in self._entries:
            request = Request(mining=self.options._replace(mode=mode))
            found = scan_alone(ListedFile(str(path), str(path.parent), Eligibility()), request)
            self._entries[path, mode] = [entry.mute(self._muted) for entry in found]
        return self._entries[path, mode]

    def has(self, path: Path, mode: Mode, *kinds: FindingKind) -> bool:
        return any(entry.has(*kinds) for entry in self.entries_of(path, mode))

    def _fingerprints(self, path: Path) -> frozenset[int]:
        return frozenset().union(*(entry.fingerprints for entry in self.entries_of(path, "convos")))

    @cached_property
    def _copies(self) -> _ChatCopies:
        copies = _ChatCopies()
        for stored in self.holdings.sources:
            if stored.filing.writer == CHAT_MINER:
                copies.add(Path(stored.filing.source_file), stored.filing.wing, chat_fingerprints(stored.texts()))
        return copies

    @cached_property
    def _openings_of_gone_files(self) -> tuple[str, ...]:
        gone = (stored for stored in self.holdings.gone if stored.filing.writer == PROJECT_MINER)
        return tuple(text for stored in gone for text in stored.palace.texts(stored.filing.keys[:1]) if text)

    def is_passed_over(self, path: Path, mine: PlannedMine) -> bool:
        """Tell whether a mine would store nothing of a file: the palace has it already, or it gets no drawer."""
        if path in self.filed or path in self._recorded or self.holdings.is_skipped(path, mine.mode):
            return True
        if mine.mode == "extract":
            return False
        entries = self.entries_of(path, mine.mode)
        if any(entry.exclusion == STOPS_THE_RUN for entry in entries):
            return False
        if not any(entry.drawers for entry in entries):
            return True
        if mine.mode == "projects" or self.holdings.of(path):
            return False
        fingerprints = self._fingerprints(path)  # MemPalace itself skips an exact copy within one wing
        return self._copies.original_of(path, fingerprints) == (mine.wing, fingerprints)

    def may_have_been_deleted(self, path: Path, mine: PlannedMine) -> bool:
        """Tell whether a file with no drawer was already there when this kind of mine last filed its neighbours.

        If so, its drawers were deleted or that mine never got to it, and the palace does not tell which.
        """
        folder = path.parent if mine.mode == "convos" else mine.path
        # No plain mine takes a file that must be named, so only a mine of another such file can have passed it.
        must_be_named = mine.mode == "projects" and not has_project_suffix(path.name)
        key = folder, mine.mode, must_be_named
        if key not in self._last_filed:
            alike = (
                stored.filing.filed_at or 0
                for stored in self.holdings.sources
                if stored.filing.writer == _WRITERS[mine.mode] and stored.path.is_relative_to(folder)
                if not (must_be_named and has_project_suffix(stored.path.name))
            )
            self._last_filed[key] = max(alike, default=0)
        return not self.holdings.of(path) and _last_change(path) < self._last_filed[key]

    def _reading_hazard(self, path: Path, mode: Mode, is_wanted: bool) -> Hazard | None:
        """Tell what is wrong with the drawers that this mode would make of a file."""
        entries = self.entries_of(path, mode)
        if any(entry.exclusion == STOPS_THE_RUN for entry in entries):
            return Hazard.CRASH
        if self.has(path, mode, FindingKind.RAW_FALLTHROUGH):
            return Hazard.RAW_CHAT
        if self.has(path, mode, FindingKind.SECRET):
            return Hazard.SECRET
        stored_in = {stored.filing.writer.mode for stored in self.holdings.with_drawers(path)}
        if mode == "projects":
            return Hazard.OTHER_MODE if "convos" in stored_in else None
        suits = any(entry.is_chat for entry in entries) or "convos" in stored_in
        return None if suits or (is_wanted and "projects" not in stored_in) else Hazard.OTHER_MODE

    def _is_stored_elsewhere(self, path: Path, mine: PlannedMine) -> bool:
        if path in self.rescued_whole or self.holdings.transcripts_of(path):
            return True
        if mine.mode == "convos":
            return self._copies.original_of(path, self._fingerprints(path)) is not None
        openings = self._openings_of_gone_files if mine.mode == "projects" else ()
        return bool(openings) and _opening_of(path).startswith(openings)

    def _changes_room(self, path: Path, mine: PlannedMine) -> bool:
        """Tell whether a project's file would be filed in another room than it is in, as when the rooms were edited."""
        has_rooms = find_project_file(mine.path) is not None
        rooms = {entry.room if has_rooms else DEFAULT_ROOM for entry in self.entries_of(path, "projects")}
        return any(row.room not in rooms for one in self.holdings.with_drawers(path) for row in one.filing.drawers)

    def hazard(self, path: Path, mine: PlannedMine, *, is_wanted: bool = True) -> Hazard | None:
        """Tell what harm a mine would do by taking this file, or return None if it would do none."""
        if self.seen is not None and path not in self.seen and not self.holdings.of(path):
            return Hazard.UNSCANNED
        if self.is_passed_over(path, mine):
            return None
        if hazard := self.holdings.refiling_hazard(path, mine):
            return hazard
        if mine.mode != "extract" and (hazard := self._reading_hazard(path, mine.mode, is_wanted)):
            return hazard
        if self.holdings.with_drawers(path):
            return Hazard.MOVE if mine.mode == "projects" and self._changes_room(path, mine) else None
        if mine.mode == "extract" and is_gitignored(path, mine.path):
            return Hazard.IGNORED
        if self._is_stored_elsewhere(path, mine):
            return Hazard.TWICE
        return Hazard.MAYBE_DELETED if self.may_have_been_deleted(path, mine) else None

    def add(self, mine: PlannedMine, files: Collection[Path]) -> None:
        """Put a mine that has been found safe into the plan."""
        command = mine.arguments(self.palace)
        self.plan.commands.append(command)
        self.plan.mines.append(MineStep(mine, command, len(files)))
        self.filed |= dict.fromkeys(files, mine.wing)

    def is_forbidden(self, mine: PlannedMine, taken: Iterable[Path]) -> bool:
        """Tell whether any of the files that a mine takes forbids it, and record those that do."""
        hazards = {path: hazard for path in taken if (hazard := self.hazard(path, mine))}
        for path, hazard in hazards.items():
            self.plan.leave_out(hazard, path)
        return bool(hazards)

    def few_enough_to_name(self, mine: PlannedMine, unread: Iterable[Path]) -> list[Path]:
        """Keep as many files of unread suffixes as one command can name, and record the rest.

        A suffix is kept or left out whole. The rarest come first, since thousands of one kind are seldom notes.
        """
        by_suffix: dict[str, list[Path]] = defaultdict(list)
        for path in unread:
            if not self.holdings.is_skipped(path, mine.mode):
                by_suffix[path.suffix.lower()].append(path)
        kept, room = [], _ROOM_FOR_NAMES
        for paths in sorted(by_suffix.values(), key=len):
            length = sum(len(str(path)) - len(str(mine.path)) for path in paths)
            if length <= room:
                kept += paths
                room -= length
            else:
                for path in paths:
                    self.plan.leave_out(Hazard.TOO_MANY, path)
        return kept

    def _naming(self, mine: PlannedMine, unread: Iterable[Path]) -> PlannedMine:
        """Add files of an unread suffix to a project mine. One that would forbid the mine is simply not named."""
        names = dict.fromkeys(mine.file_options.include_ignored)
        for path in unread:
            name = path.relative_to(mine.path).as_posix()
            can_be_named = "," not in name and name == name.strip()
            if can_be_named and name not in names and not self.is_forbidden(mine, [path]):
                names[name] = None
        return mine._replace(file_options=mine.file_options._replace(include_ignored=tuple(names)))

    def mine_folder(self, mine: PlannedMine, wanted: Iterable[Path]) -> None:
        """Add a mine that can only take a whole folder, if a wanted file needs it and no file forbids it."""
        needed = {path for path in wanted if path.is_relative_to(mine.path) and not self.is_passed_over(path, mine)}
        if not needed:
            return
        if mine.mode == "projects":
            unread = [path for path in sorted(needed) if not has_project_suffix(path.name)]
            mine = self._naming(mine, sorted(self.few_enough_to_name(mine, unread)))
        taken = set(mine.files())
        if needed & taken and not self.is_forbidden(mine, taken):
            self.add(mine, needed & taken)

    def mine_chats(self, mine: PlannedMine, wanted: Iterable[Path]) -> None:
        """Add mines for the chats that are safe to file, each by the widest folder in which no file forbids it."""
        needed = []
        by_size = sorted(wanted, key=lambda path: (-len(self._fingerprints(path)), path))  # the fuller copy is kept
        for path in by_size:
            if self.is_passed_over(path, mine):
                continue
            if hazard := self.hazard(path, mine):
                self.plan.leave_out(hazard, path)
            else:
                needed.append(path)
                self._copies.add(path, mine.wing, self._fingerprints(path))
        if not needed:
            return
        taken = set(mine.files())
        forbidding = (path for path in taken.difference(needed) if self.hazard(path, mine, is_wanted=False))
        forbidden = {folder for path in forbidding for folder in path.parents}
        targets: dict[Path, list[Path]] = defaultdict(list)
        for path in sorted(needed):
            folders = (one for one in reversed(path.parents) if one.is_relative_to(mine.path) and one not in forbidden)
            targets[next(folders, path) if path in taken else path].append(path)
        for target, files in targets.items():
            self.add(mine._replace(path=target), files)
        opened = (path for path in taken.difference(needed) if not targets.keys().isdisjoint(path.parents))
        self._recorded |= {path for path in opened if self._is_recorded_by(mine, path)}

    def _is_recorded_by(self, mine: PlannedMine, path: Path) -> bool:
        """Tell whether a chat mine that opens a file leaves a row for it. It leaves none for one that it refuses."""
        return self.holdings.is_skipped(path, mine.mode) or not self.has(path, "convos", FindingKind.NOT_INGESTED)
