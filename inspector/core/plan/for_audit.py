"""The plan that ends an audit: how to bring the palace up to date, and store the speech that it lacks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from inspector.core.advised_commands import sync_arguments
from inspector.core.finding_kinds import FindingKind
from inspector.core.mining.settings import Mode
from inspector.core.palace.audit import Audit, AuditEntry
from inspector.core.palace.mined_folders import NewFile
from inspector.core.palace.stored_source import StoredSource
from inspector.core.plan.commands import Hazard, MendingPlan, PlannedMine, real_path
from inspector.core.plan.holdings import Holdings, mined_collection
from inspector.core.plan.planner import Planner, is_gitignored, is_partial
from inspector.core.plan.rescue_steps import Rescues, convert_copies
from inspector.core.review.entry import Entry
from inspector.core.review.listing import PathFilter

_FilesByMine = dict[tuple[Mode, Path, str], list[Path]]  # by mode, folder and wing
_MENDED_BY_A_MINE = {"edited", "behind", "older_chunker", "incomplete"}


def _is_ignored_since(stored: StoredSource, root: Path) -> bool:
    """Tell whether a .gitignore matches a file, and may not have when it was mined. Else it was mined on purpose."""
    rule_files = (folder / ".gitignore" for folder in stored.path.parents if folder.is_relative_to(root))
    last_edit = max((file.stat().st_mtime for file in rule_files if file.is_file()), default=0)
    return is_gitignored(stored.path, root) and last_edit > (stored.filing.filed_at or last_edit)


def _sync_hazard(holdings: Holdings, stored: StoredSource, root: Path) -> Hazard | None:
    """Tell what harm a sync of a folder would do to one source. It deletes those that are ignored, or gone."""
    filing = stored.filing
    if not stored.path.is_file():
        return Hazard.SYNC_TAKES_MORE
    if not is_gitignored(stored.path, root):
        return None
    if (
        filing.writer.mode != "projects"
        or filing.is_corrected
        or filing.is_moved
        or not _is_ignored_since(stored, root)
    ):
        return Hazard.SYNC_TAKES_MORE
    entry = holdings.audited(stored)
    return None if entry.verdict == "conforms" or entry.cause == "known_habit" else Hazard.SYNC_TAKES_MORE


def _plan_sync(planner: Planner, root: Path, wing: str) -> None:
    inside = (one for one in planner.holdings.sources if wing in one.filing.wings and one.path.is_relative_to(root))
    hazards = {one.path: hazard for one in inside if (hazard := _sync_hazard(planner.holdings, one, root))}
    for path, hazard in hazards.items():
        planner.plan.leave_out(hazard, path)
    if not hazards:
        planner.plan.commands.append(sync_arguments(planner.palace, root, wing))


class _Needs:
    """What an audit found that commands may mend, by the folder and wing that each command would name."""

    def __init__(self, entries: Sequence[Entry], new_files: Sequence[NewFile]) -> None:
        self.to_mine: _FilesByMine = defaultdict(list)
        self.to_sync: set[tuple[Path, str]] = set()
        self.chats: set[Path] = set()
        self.garbled: dict[Path, tuple[str, str]] = {}
        for entry in entries:
            if isinstance(entry, AuditEntry) and entry.stored and entry.verdict not in (None, "missing"):
                self._add(entry, entry.stored)
        for file in new_files:
            self.to_mine[file.mode, file.folder, file.wing].append(file.path)

    def _add(self, entry: AuditEntry, stored: StoredSource) -> None:
        path, root, wing = stored.path, stored.root or stored.path.parent, stored.filing.wing
        if "ignored" in entry.states:
            self.to_sync |= {(root, wing)} if _is_ignored_since(stored, root) else set()
        elif stored.mode == "projects" and entry.is_chat and entry.has(FindingKind.RAW_FALLTHROUGH):
            self.to_mine["convos", root, wing].append(path)
        elif stored.would_be_refiled and _MENDED_BY_A_MINE.intersection(entry.states):
            self.to_mine[stored.mode, root, wing].append(path)
        if stored.mode == "convos":
            self.chats.add(path)
        elif entry.wrong_encoding and "ignored" not in entry.states:
            self.garbled[path] = wing, entry.wrong_encoding


def _in_the_right_modes(planner: Planner, to_mine: _FilesByMine) -> _FilesByMine:
    """Give each new file the mode that suits it. In a mixed folder, the mine that would take it may be the other."""
    mined = (stored for stored in planner.holdings.sources if stored.filing.writer.mode == "projects")
    projects = sorted({(stored.root, stored.filing.wing) for stored in mined if stored.root}, reverse=True)
    found: _FilesByMine = defaultdict(list)
    for (mode, root, wing), paths in to_mine.items():
        for path in paths:
            mine: tuple[Mode, Path, str] = mode, root, wing
            if not planner.holdings.with_drawers(path):
                is_chat = any(entry.is_chat for entry in planner.entries_of(path, mode))
                project = next((project for project in projects if path.is_relative_to(project[0])), None)
                if is_chat and planner.has(path, mode, FindingKind.RAW_FALLTHROUGH):
                    mine = "convos", root, wing
                elif not is_chat and mode == "convos" and project:
                    mine = "projects", *project
            found[mine].append(path)
    return found


def _plan_mines(planner: Planner, rescues: Rescues, needs: _Needs) -> None:
    """Plan the chats first: a project mine then passes them over, where it would have stored them as raw JSON."""
    for (mode, root, wing), paths in sorted(_in_the_right_modes(planner, needs.to_mine).items()):
        mine = PlannedMine(root, mode, wing, planner.options.file_options)
        if mode == "projects":
            planner.mine_folder(mine, paths)
            continue
        for path in paths:
            is_own = any(stored.filing.writer.mode != "projects" for stored in planner.holdings.with_drawers(path))
            is_unread = planner.has(path, mode, FindingKind.RAW_FALLTHROUGH, FindingKind.NOT_INGESTED)
            if is_unread and not is_own and not planner.may_have_been_deleted(path, mine):
                rescues.in_place_of(path, wing)
        planner.mine_chats(mine, [path for path in paths if path not in planner.rescued_whole])
        needs.chats.update(path for path in paths if path in planner.filed)


def _all_sources(audit: Audit) -> list[StoredSource]:
    return audit._replace(wing=None, selection=PathFilter()).sources()


def files_to_store(audit: Audit) -> list[NewFile]:
    """List the new files of mined folders, except chats whose transcript stands in for them. A sample has none."""
    found = audit.new_files() if audit.selection.sample is None else []
    holdings = Holdings(_all_sources(audit) if found else ())
    return [file for file in found if not holdings.transcripts_of(file.path)]


def audit_plan(
    audit: Audit, entries: Sequence[Entry], new_files: Sequence[NewFile], muted: Collection[str] = ()
) -> MendingPlan:
    """Plan for what an audit found. Each command is checked against the whole palace, whatever part was audited."""
    needs, palace = _Needs(entries, new_files), real_path(audit.palace.folder)
    is_lossy = any(entry.has(FindingKind.SPEECH_DROPPED, FindingKind.RAW_FALLTHROUGH) for entry in entries)
    if not (needs.to_mine or needs.to_sync or needs.garbled or is_lossy):
        return MendingPlan()
    if audit.remaps:
        return MendingPlan(left_out={Hazard.REMAPPED: [new for _, new in audit.remaps]})
    if audit.palace.collection != mined_collection():
        return MendingPlan(left_out={Hazard.UNKNOWN_PALACE: [str(palace)]})
    planner = Planner(palace, Holdings(_all_sources(audit), entries), audit.options._replace(wing=None), muted=muted)
    rescues = Rescues(planner)
    for root, wing in sorted(needs.to_sync):
        _plan_sync(planner, root, wing)
    _plan_mines(planner, rescues, needs)
    convert_copies(planner, needs.garbled)
    rescues.beside(needs.chats)
    rescues.add_to_plan(from_palace=audit.wing is None and not is_partial(audit.selection))
    return planner.plan
