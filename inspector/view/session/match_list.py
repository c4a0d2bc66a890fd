"""The rows that list the matches of a search in a session."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from inspector.core.system.errors import InspectorError
from inspector.view.session.session import Session
from inspector.view.text.matches import held_line, match_line, remedy_lines
from inspector.view.text.wording import PlaceLink, StyledText
from inspector.view.work import questions
from inspector.view.work.background import Job

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.findings.why import Match, Remedy


def match_lines(session: Session, matches: "Sequence[Match]", typed: str) -> list[list[StyledText]]:
    """Write what became of each match in the open source, with the adapter's drawers that hold what was `typed`."""
    case = session.case
    if not case or not case.records or not typed:
        return list(map(match_line, matches))
    from inspector.core.verify.claimed_drawers import holding  # slow to import, and most sessions verify nothing

    lines = []
    for match in matches:
        sought = [(match.near, False)] if match.near else questions.queries(typed)
        found = (holding(case.records, text, match.context, ignore_case=folds) for text, folds in sought)
        lines.append(held_line(match, next(filter(None, found), []), is_inferred=session.shows_whole_file))
    return lines


def offer_remedy(session: Session, matches: "Sequence[Match]", typed: str) -> None:
    """If no match is stored, add to their list the commands that would store one, once those are known."""
    listed, trace = session.dock.matches, session.trace

    def add(remedy: "Remedy | InspectorError | None") -> None:
        if remedy and not isinstance(remedy, InspectorError) and listed and session.dock.matches is listed:
            rows = (PlaceLink([line], listed.links[0].places, listed.links[0].stage) for line in remedy_lines(remedy))
            session.dock.matches = listed._replace(links=[*listed.links, *rows])

    is_a_prediction = trace.mode and trace.source.path and not (session.stored_drawers or session.adapter_check)
    if is_a_prediction and matches and not any(match.is_stored for match in matches):
        question = partial(questions.remedy, typed, matches, session.request_as_edited)
        session.background.submit(
            Job.SEARCH, partial(questions.on_fresh_trace, question, trace.source, trace.pipeline), add
        )
