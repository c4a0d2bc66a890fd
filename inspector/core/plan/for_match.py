"""The commands that would store some text that a search found to be lost.

They come from the same planner as those of a scan or an audit, and are given only if they bring back this very text.
"""

from dataclasses import replace
from pathlib import Path

from inspector.core.findings.why import Match
from inspector.core.mempalace.config import palace_marks
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.project_file import project_root
from inspector.core.mining.routing import default_wing, normalised_wing
from inspector.core.mining.settings import MineOptions
from inspector.core.palace.audit import Audit, audit_source
from inspector.core.palace.location import configured_palace
from inspector.core.palace.store import open_palace
from inspector.core.plan.commands import MendingPlan, PlannedMine, real_path
from inspector.core.plan.for_audit import audit_plan, files_to_store
from inspector.core.plan.for_scan import scan_plan
from inspector.core.plan.holdings import Holdings, mined_collection
from inspector.core.plan.planner import Planner
from inspector.core.review.listing import ListedFile, PathFilter
from inspector.core.review.lost_speech import as_spoken, comparable, lost_passages
from inspector.core.review.scan import scan_alone
from inspector.core.review.search import Query
from inspector.core.runs.request import Request
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.opening import open_as_mined
from inspector.core.trace.survey import Need
from inspector.core.trace.trace import Trace

Commands = list[list[str]]
_LARGEST_PROJECT = 16 << 20  # bytes; a mine is advised only once every file that it would take has been checked


def _is_rescued(trace: Trace, query: Query) -> bool:
    """Tell whether a rescue would write the text out. It leaves out a tool's output, thinking and secrets."""
    chat = as_spoken(trace.source)
    if not chat.is_chat:
        return False
    trace.prepare(Need.FINDINGS)  # which indexes the turns of a large chat too
    passages = lost_passages(trace, Conversation(chat, trace.turn_index if chat is trace.source else None))
    sought = comparable(query.text).lower()
    return bool(sought) and any(sought in comparable(passage.lost.words()).lower() for passage in passages)


def _is_stored(trace: Trace, query: Query) -> bool:
    return any(match.drawers for match in trace.matches(query.text, ignore_case=query.ignore_case))


def _if_it_rescues(plan: MendingPlan, path: Path) -> Commands:
    """Give a plan's commands if one of them mines transcripts, which lie apart from the chat."""
    return plan.commands if any(not path.is_relative_to(step.mine.path) for step in plan.mines) else []


def _planner(options: MineOptions) -> Planner:
    palace = configured_palace()
    audit = (
        Audit(open_palace(palace, mined_collection()), options._replace(wing=None)) if palace_marks(palace) else None
    )
    return Planner(palace, Holdings(audit.sources() if audit else ()), options)


def _mine_after_all(trace: Trace, path: Path, root: Path, options: MineOptions) -> Commands:
    """Plan a mine that takes a file which the usual one passes over."""
    assert trace.mode
    planner, file_options = _planner(options), options.file_options
    wing = options.wing or planner.holdings.wing_under(root, trace.mode) or default_wing(root, trace.mode)
    mine = PlannedMine(root, trace.mode, wing or normalised_wing(root.name) or "general", file_options)
    if trace.mode == "convos":
        planner.mine_chats(mine._replace(path=path), [path])
    elif "," not in (name := path.relative_to(root).as_posix()):
        mine = mine._replace(file_options=file_options._replace(include_ignored=(*file_options.include_ignored, name)))
        unmined = (file for file in mine.files() if not planner.holdings.of(file))
        if sum(file.stat().st_size for file in unmined) <= _LARGEST_PROJECT:
            planner.mine_folder(mine, [path])
    return planner.plan.commands


def commands_for_source(
    trace: Trace, request: Request, query: Query, match: Match, is_stored_elsewhere: bool
) -> Commands:
    """Plan for the configured palace: rescue the speech that a mine drops, or mine a file that it passes over."""
    source, options = trace.source, request.mining
    if not (source.path and options and trace.pipeline.mine) or request.pipeline is not None or source.encoding:
        return []
    path, named = real_path(source.path), source.eligibility.root if source.eligibility else None
    if _is_rescued(trace, query):
        entries = scan_alone(ListedFile(str(path), str(path)), request)
        by_folder = match.wing if named else default_wing(path.parent, "convos")  # not a wing named after one file
        wing = options.wing or _planner(options).holdings.wing_under(path.parent, "convos") or by_folder
        plan = scan_plan([path], entries, replace(request, mining=options._replace(wing=wing)), PathFilter())
        return _if_it_rescues(plan, path)
    if is_stored_elsewhere or not trace.exclusion or source.item:
        return []
    if not _is_stored(Trace(replace(source, eligibility=Eligibility()), trace.pipeline), query):
        return []
    root = real_path(named) if named else project_root(path) if trace.mode == "projects" else path.parent
    return _mine_after_all(trace, path, root, options) if path.is_relative_to(root) else []


def _mine_new_file(audit: Audit, query: Query, match: Match) -> Commands:
    if not (new := next((file for file in files_to_store(audit) if str(file.path) == match.path), None)):
        return []
    source, request = open_as_mined(new.path), Request(mining=audit.options._replace(mode=new.mode))
    trace = Trace(source, request.pipeline_for(source))
    return audit_plan(audit, [], [new]).commands if _is_stored(trace, query) or _is_rescued(trace, query) else []


def commands_for_palace(audit: Audit, query: Query, match: Match) -> Commands:
    """Plan for an audited palace: rescue the speech that the mine dropped, or mine a file that is new or changed."""
    mined = (one for one in audit._replace(wing=None).sources() if one.filing.writer.mode and one.is_traceable)
    if not (stored := next((one for one in mined if str(one.path) == match.path), None)):
        return _mine_new_file(audit, query, match)
    trace = stored.trace()
    is_rescued = _is_rescued(trace, query)
    if not is_rescued and not (stored.would_be_refiled and _is_stored(trace, query)):
        return []
    entry = audit_source(stored)
    if "ignored" in entry.states:  # its plan would take drawers away
        return []
    plan = audit_plan(audit._replace(selection=PathFilter(include=[str(stored.path)])), [entry], [])
    if is_rescued:
        return _if_it_rescues(plan, stored.path)
    return [step.command for step in plan.mines if stored.path.is_relative_to(step.mine.path)]
