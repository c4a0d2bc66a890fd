"""The plan that ends a scan: how to store the scanned files in the configured palace, without the faults found."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from inspector.core.finding_kinds import FindingKind
from inspector.core.mempalace.config import palace_marks
from inspector.core.mining.project_file import project_root
from inspector.core.mining.routing import default_wing, normalised_wing
from inspector.core.mining.selection import has_project_suffix, is_document
from inspector.core.mining.settings import MineOptions
from inspector.core.palace.audit import Audit
from inspector.core.palace.location import configured_palace
from inspector.core.palace.store import open_palace
from inspector.core.plan.commands import (
    Hazard,
    MendingPlan,
    MineMode,
    MixedFolder,
    PlannedMine,
    real_path,
)
from inspector.core.plan.holdings import Holdings, mined_collection
from inspector.core.plan.planner import Planner, is_partial
from inspector.core.plan.rescue_steps import Rescues, convert_copies
from inspector.core.review.entry import Entry
from inspector.core.review.listing import PathFilter
from inspector.core.runs.request import Request
from inspector.core.system.errors import InspectorError

_KEPT_OUT_BY = (FindingKind.RAW_FALLTHROUGH, FindingKind.NOT_INGESTED, FindingKind.SECRET)


def _paths(entries: Iterable[Entry]) -> list[Path]:
    return sorted({real_path(entry.path) for entry in entries})


def _is_left_out(entry: Entry) -> bool:
    """Tell whether a file gets no drawer, though somebody may expect it to."""
    return bool(entry.exclusion and not entry.exclusion.by_design and entry.findings)


class _ScannedPath:
    """One path that was named to a scan, with its files sorted by what a plan can do for them."""

    def __init__(self, root: Path, entries: Sequence[Entry], options: MineOptions) -> None:
        self._root, self._options = root, options
        self._project = root if root.is_dir() else project_root(root)
        self._entries = entries
        read = [entry for entry in entries if not entry.skipped and (not entry.exclusion or _is_left_out(entry))]
        self._chats = [
            one for one in read if one.is_chat and (one.mode != "projects" or one.has(FindingKind.RAW_FALLTHROUGH))
        ]
        others = [entry for entry in read if not entry.is_chat or entry.mode == "projects"]
        self._others = [entry for entry in others if entry.drawers and not entry.has(FindingKind.RAW_FALLTHROUGH)]
        self._documents = _paths(entry for entry in entries if _is_left_out(entry) and is_document(entry.path))
        self._unread = _paths(
            entry
            for entry in others
            if entry.mode == "projects"
            and entry.exclusion
            and entry.exclusion.cure
            and entry.has(FindingKind.NOT_MINED)
            if not has_project_suffix(entry.path) and not is_document(entry.path) and entry.item is None
        )

    @property
    def _is_mixed(self) -> bool:
        return bool(self._chats) and any(entry.mode == "projects" for entry in self._others)

    @property
    def needs_a_plan(self) -> bool:
        """True if one plain mine would not do, and some other commands may."""
        faults = (*_KEPT_OUT_BY, FindingKind.SPEECH_DROPPED, FindingKind.NOT_MINED)
        return (
            bool(self._documents or self._unread or self._is_mixed)
            or any(not entry.mode or entry.has(*faults) for entry in self._chats)
            or any(entry.has(FindingKind.WRONG_ENCODING) for entry in self._others)
        )

    def _mine(self, planner: Planner, mode: MineMode) -> PlannedMine:
        """Describe the mine of the whole path. Files join the wing that the palace has their neighbours in."""
        path = self._root if mode == "convos" else self._project
        wing = self._options.wing or planner.holdings.wing_under(path, mode)
        wing = wing or default_wing(path, "projects" if mode == "extract" else mode) or normalised_wing(path.name)
        return PlannedMine(path, mode, wing or "general", self._options.file_options)

    def _plan_chats(self, planner: Planner, rescues: Rescues) -> None:
        mine = self._mine(planner, "convos")
        taken = set(mine.files()) if self._chats else set()
        to_mine = _paths(entry for entry in self._others if entry.mode == "convos")
        for path in _paths(self._chats):
            if any(stored.filing.writer.mode != "projects" for stored in planner.holdings.with_drawers(path)):
                to_mine.append(path)
            elif planner.has(path, "convos", FindingKind.WRONG_ENCODING):
                continue  # a transcript of it would be garbled too
            elif path not in taken or planner.has(path, "convos", *_KEPT_OUT_BY):
                rescues.in_place_of(path, mine.wing)
            else:
                to_mine.append(path)
        planner.mine_chats(mine, to_mine)
        rescues.beside(to_mine)

    def _plan_project(self, planner: Planner) -> None:
        mine = self._mine(planner, "projects")
        files = [entry for entry in self._others if entry.mode == "projects"]
        unread = planner.few_enough_to_name(mine, self._unread)  # before any is opened, as there may be thousands
        unread = [path for path in unread if not planner.has(path, "projects", FindingKind.WRONG_ENCODING)]
        planner.mine_folder(mine, [*_paths(files), *unread])
        planner.mine_folder(self._mine(planner, "extract"), self._documents)
        garbled = {real_path(one.path): (mine.wing, one.wrong_encoding) for one in files if one.wrong_encoding}
        convert_copies(planner, garbled)

    def add_to(self, planner: Planner, rescues: Rescues) -> None:
        """Plan the chats first: a project mine then passes them over, where it would have stored them as raw JSON."""
        first = len(planner.plan.mines)
        self._plan_chats(planner, rescues)
        self._plan_project(planner)
        if self._is_mixed and not self._options.mode:
            as_chats = set(self._mine(planner, "convos").files())
            project = _paths(entry for entry in self._others if entry.mode == "projects")
            raw = planner.plan.left_out_paths().get(Hazard.RAW_CHAT, [])
            taken_as_chats = [str(path) for path in project if path in as_chats]
            planner.plan.mixed.append(MixedFolder(str(self._root), planner.plan.mines[first:], taken_as_chats, raw))


def _holdings_of(palace: Path, options: MineOptions) -> Holdings:
    if not palace_marks(palace):
        return Holdings()
    return Holdings(Audit(open_palace(palace, mined_collection()), options._replace(wing=None)).sources())


def scan_plan(
    roots: Sequence[Path],
    entries: Sequence[Entry],
    request: Request,
    selection: PathFilter,
    muted: Collection[str] = (),
) -> MendingPlan:
    """Plan for the paths in which a scan found something that commands can mend. A custom pipeline gets no plan."""
    if not request.mining or request.pipeline is not None:
        return MendingPlan()
    options, palace = request.mining, configured_palace()
    scanned = [
        _ScannedPath(real_path(root), [one for one in entries if Path(one.path).is_relative_to(root)], options)
        for root in roots
    ]
    if not (scanned := [one for one in scanned if one.needs_a_plan]):
        return MendingPlan()
    try:
        planner = Planner(palace, _holdings_of(palace, options), options, entries, muted)
    except InspectorError:
        return MendingPlan(left_out={Hazard.UNKNOWN_PALACE: [str(palace)]})
    if is_partial(selection) or not all(map(Path.is_dir, roots)):
        planner.seen = set(_paths(entry for entry in entries if not entry.skipped or entry.findings))
    rescues = Rescues(planner)
    for one in scanned:
        one.add_to(planner, rescues)
    rescues.add_to_plan()
    return planner.plan
