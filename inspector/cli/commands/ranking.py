"""`why --search`: where MemPalace's own search ranks the drawer that holds some text, or why it misses it."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from inspector.cli.checking import audit_of
from inspector.cli.inputs import names_a_pipeline
from inspector.cli.output import Printer, print_json, progress_bar, remark, until_the_pipe_closes
from inspector.core.mempalace.runner import Runner
from inspector.core.mempalace.searching import USUAL_RESULTS, Search, SearchableCopy
from inspector.core.palace.audit import Audit
from inspector.core.palace.location import find_palace
from inspector.core.palace.ranking import local_embedder, rank, sought_in
from inspector.core.plan.remedies import remedy_in_palace
from inspector.core.review.search import Query
from inspector.core.system.errors import InspectorError
from inspector.core.system.signals import unwinding_on_signals
from inspector.view.text.ranking import ranking_lines


def _palace_to_search(arguments: Namespace) -> Audit:
    """Open the whole palace, whatever wing is searched. Raise InspectorError if the options do not go together."""
    if arguments.search is None:
        raise InspectorError("--room, --results and --with are for MemPalace's search: also give --search QUERY")
    if not arguments.search.strip():
        raise InspectorError("--search has no query: give the words that you would give `mempalace search`")
    if not (palace := None if arguments.source == "-" else find_palace(Path(arguments.source))):
        raise InspectorError(
            f"--search needs a palace, and {arguments.source} is none: name the folder that holds chroma.sqlite3, "
            "or leave out --search to see what a mine would store"
        )
    if names_a_pipeline(arguments) or arguments.mode or arguments.item:
        raise InspectorError("a palace holds what was stored, so it takes no mode, pipeline or item: leave those out")
    return audit_of(arguments, palace)._replace(wing=None)


def why_not_found(arguments: Namespace) -> int:
    """Run the search on a copy of the palace. Return 0 if it returns a drawer that holds the text."""
    audit, query = _palace_to_search(arguments), Query(arguments.text, arguments.ignore_case)
    search = Search(
        arguments.search, arguments.wing or None, arguments.room or None, arguments.results or USUAL_RESULTS
    )
    local_embedder(audit.palace)  # refuses before the slow work
    copy = SearchableCopy(audit.palace.folder, Runner.of(arguments.mempalace))
    with progress_bar(), unwinding_on_signals(), closing(copy):
        sought = sought_in(audit, query)
        if sought.is_lost:
            sought = sought._replace(remedy=remedy_in_palace(sought.passages, query, audit))
        ranking = rank(copy, audit.palace, sought, search)
    with until_the_pipe_closes():
        if arguments.json:
            print_json(
                matches=(match.as_json() for match in sought.found.matches),
                near=(match.as_json() for match in sought.found.near),
                error=None,
                plan=sought.remedy.commands if sought.remedy else [],
                search=ranking.as_json(),
            )
        else:
            printer = Printer(arguments.color)
            printer.stream_out(printer.as_line(*line) for line in ranking_lines(ranking))
        remark(sought.found.caveats, arguments.color)
    return int(ranking.rank is None)
