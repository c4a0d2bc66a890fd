"""The rows that list the matches of a search in a session."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from inspector.view.session.session import Session
from inspector.view.text.matches import held_line, match_line
from inspector.view.text.wording import StyledText
from inspector.view.work.questions import queries

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.findings.why import Match


def match_lines(session: Session, matches: "Sequence[Match]", typed: str) -> list[list[StyledText]]:
    """Write what became of each match in the open source, with the adapter's drawers that hold what was `typed`."""
    case = session.case
    if not case or not case.records or not typed:
        return list(map(match_line, matches))
    from inspector.core.verify.claimed_drawers import holding  # slow to import, and most sessions verify nothing

    lines = []
    for match in matches:
        found = (holding(case.records, text, match.context, ignore_case=folds) for text, folds in queries(typed))
        lines.append(held_line(match, next(filter(None, found), []), is_inferred=session.shows_whole_file))
    return lines
