"""Choosing the lost match to find a remedy for. The planner is slow to import, so that waits until there is one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from inspector.core.findings.why import Match, Remedy
from inspector.core.mining.eligibility import Eligibility
from inspector.core.review.listing import ListedFile, open_listed
from inspector.core.review.search import Query
from inspector.core.runs.request import Request
from inspector.core.sources.opening import choose
from inspector.core.system.errors import InspectorError
from inspector.core.system.progress import report_progress
from inspector.core.trace.trace import Trace

if TYPE_CHECKING:
    from inspector.core.palace.audit import Audit

_FILES_TRIED = 3


def lost_matches(matches: Sequence[Match]) -> list[Match]:
    """Give the first match of each of the first few files that have the text in no drawer."""
    holding = {match.path for match in matches if match.is_stored}
    lost: dict[str, Match] = {}
    for match in matches:
        if match.path and match.path not in holding and match.drawers is not None:
            lost.setdefault(match.path, match)
    return list(lost.values())[:_FILES_TRIED]


def _first_remedy(
    matches: Sequence[Match], query: Query, plan: Callable[[Query, Match], list[list[str]]]
) -> Remedy | None:
    for match in lost_matches(matches):
        report_progress(0, "looking for a way to store it")
        with suppress(InspectorError, OSError):  # without a palace that can be read, no command is known to be safe
            if match.path and (commands := plan(Query(match.near) if match.near else query, match)):
                return Remedy(match.path, commands)
    return None


def remedy_in_source(matches: Sequence[Match], query: Query, request: Request, trace: Trace) -> Remedy | None:
    """Find the commands that store the text that one source loses."""

    def plan(sought: Query, match: Match) -> list[list[str]]:
        from inspector.core.plan.for_match import commands_for_source  # slow to import

        return commands_for_source(trace, request, sought, match, is_stored_elsewhere=False)

    return _first_remedy(matches, query, plan)


def remedy_in_folder(
    matches: Sequence[Match], query: Query, request: Request, eligibilities: Mapping[str, Eligibility | None]
) -> Remedy | None:
    """Find the commands that store the text that a file of a folder loses, or an item of a database or a ZIP."""

    def plan(sought: Query, match: Match) -> list[list[str]]:
        from inspector.core.plan.for_match import commands_for_source  # slow to import

        assert match.path
        source = choose(open_listed(ListedFile(match.path, "", eligibilities.get(match.path)), request), match.item)
        trace = Trace(source, request.pipeline_for(source))
        return commands_for_source(trace, request, sought, match, any(one.is_stored for one in matches))

    return _first_remedy(matches, query, plan)


def remedy_in_palace(matches: Sequence[Match], query: Query, audit: "Audit") -> Remedy | None:
    """Find the commands that store the text that a palace lacks, from a mined file or a new one beside those."""

    def plan(sought: Query, match: Match) -> list[list[str]]:
        from inspector.core.plan.for_match import commands_for_palace  # slow to import

        return commands_for_palace(audit, sought, match)

    return _first_remedy(matches, query, plan)
