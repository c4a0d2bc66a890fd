"""What a user types to try a search in a palace's review: the text to look for, and a query with its options."""

import re

from inspector.core.mempalace.searching import USUAL_RESULTS, Search
from inspector.core.palace.audit import Audit
from inspector.core.palace.ranking import Sought, sought_in
from inspector.core.plan.remedies import remedy_in_palace
from inspector.core.review.search import Query
from inspector.core.system.errors import InspectorError
from inspector.view.work.questions import queries

_OPTION = re.compile(r"(?:^|\s)--(wing|room|results)(?:=|\s+|$)")


def sought_as_typed(audit: Audit, typed: str) -> Sought:
    """Find the drawers, in any wing, that hold what was typed. Of its readings, one that is stored is preferred."""
    everywhere = audit._replace(wing=None)
    readings = [Query(text, ignore_case) for text, ignore_case in queries(typed)]
    found = ((sought_in(everywhere, query), query) for query in readings)
    sought, query = min(found, key=lambda pair: (not pair[0].holders, pair[0].is_near, not pair[0].found.matches))
    if not sought.is_lost:
        return sought
    return sought._replace(remedy=remedy_in_palace(sought.passages, query, everywhere))


def search_as_typed(typed: str) -> Search:
    """Read a query, which needs no quotes, and any of --wing, --room and --results after it."""
    query, *rest = (part.strip() for part in _OPTION.split(typed))
    options = {name: value.strip("'\"") for name, value in zip(rest[::2], rest[1::2], strict=True)}
    results = options.get("results", str(USUAL_RESULTS))
    if not query:
        raise InspectorError("there is no query: type the words to search for, before any option")
    if not results.isdecimal() or len(results) > 9 or int(results) < 1:
        raise InspectorError(f"“{results}” is no number of results: give a whole number, such as 10")
    return Search(query, options.get("wing") or None, options.get("room") or None, int(results))
