"""The commands that ask where text ends up: why and drawers. Each takes a file, a folder or a palace."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from inspector.cli.commands.trace import report_trouble
from inspector.cli.inputs import (
    catalogue_of,
    inputs_of,
    mine_options_of,
    mining_request_of,
    names_a_pipeline,
    opened_of,
    request_of,
)
from inspector.cli.output import (
    Printer,
    complain,
    print_json,
    progress_bar,
    remark,
    remark_on_mempalace,
    until_the_pipe_closes,
)
from inspector.core.findings.why import Match, Remedy, stored_first
from inspector.core.mining.routing import Routing
from inspector.core.palace.location import find_palace
from inspector.core.plan.remedies import remedy_in_folder, remedy_in_palace, remedy_in_source
from inspector.core.review.near_search import near_in_folder, near_in_trace
from inspector.core.review.scan import FileDrawers, predict, predicted
from inspector.core.review.search import Query, SearchResults, each_match, search
from inspector.core.runs.request import Request
from inspector.core.sources.opening import choose, open_as_mined
from inspector.core.sources.saving import check_named_target, save
from inspector.core.sources.source import Container
from inspector.core.system.errors import InspectorError
from inspector.core.system.pool import pool_or
from inspector.core.trace import Drawer, Trace
from inspector.view.text.glyphs import counted, printable_lines
from inspector.view.text.matches import match_line, remedy_lines
from inspector.view.text.wording import (
    BY_AN_ADAPTER,
    StyledText,
    drawer_facts,
    mine_line,
    modes_line,
    record_lines,
    routing_lines,
    short_label,
    verdict_in_tones,
    wing_and_room,
)

if TYPE_CHECKING:
    from inspector.core.palace.audit import Audit

T = TypeVar("T")


def _named_palace(arguments: Namespace) -> Path | None:
    """Return the palace that the SOURCE argument stands for, or None if it is none."""
    return None if arguments.source == "-" else find_palace(Path(arguments.source))


def _audit_of(arguments: Namespace, palace: Path) -> "Audit":
    from inspector.cli.checking import audit_of  # slow to import, and only a palace needs it

    if names_a_pipeline(arguments) or arguments.mode or arguments.item:
        raise InspectorError("a palace holds what was stored, so it takes no mode, pipeline or item: leave those out")
    return audit_of(arguments, palace)


def _lines_by_file(printer: Printer, matches: Iterable[Match], routings: Mapping[str | None, Routing]) -> Iterator[str]:
    """Write the matches under the names of their files, each with the wing and the room that it is filed in."""
    told = set()
    for (path, item), in_file in groupby(matches, attrgetter("path", "item")):
        yield printer.as_line(StyledText(f"{path} › {item}" if item else path, "strong"))
        for (wing, room), filed_together in groupby(in_file, attrgetter("wing", "room")):
            yield from (printer.as_line("  ", *match_line(match)) for match in filed_together)
            if room is not None and (path, item, wing, room) not in told:
                told.add((path, item, wing, room))
                filed = routing_lines(routings.get(path)) or [wing_and_room(wing, room)]
                yield from (printer.as_line("    ", StyledText(line, "dim")) for line in filed)


def _planned(find_remedy: Callable[[], Remedy | None]) -> Iterator[Remedy]:
    """Yield the remedy if there is one. It is sought only once it is asked for, so that no match waits for it."""
    with progress_bar():
        remedy = find_remedy()
    yield from filter(None, [remedy])


def _print_matches(
    arguments: Namespace,
    matches: Iterable[Match],
    near: list[Match],
    error: object,
    find_remedy: Callable[[], Remedy | None],
    routings: Mapping[str | None, Routing] | None = None,
) -> None:
    """Print what became of each match, and then how to store a lost one. With `routings`, group them by file."""
    printer = Printer(arguments.color)
    if arguments.json:
        print_json(
            matches=(match.as_json() for match in matches),
            near=[match.as_json() for match in near],
            error=str(error) if error else None,
            plan=(command for remedy in _planned(find_remedy) for command in remedy.commands),
        )
        return
    if routings is None:
        printer.stream_out(printer.as_line(*match_line(match)) for match in chain(matches, near))
    else:
        printer.stream_out(_lines_by_file(printer, chain(matches, near), routings))
    for remedy in _planned(find_remedy):
        heading, *commands = remedy_lines(remedy)
        printer.stream_out([printer.as_line(heading), *(printer.as_line("  ", command) for command in commands)])


def _look_near(arguments: Namespace, where: str, find: Callable[[], T]) -> T:
    """Say at once that there is no exact match, and then look for near ones, which takes longer."""
    if not arguments.json:
        complain(f"no exact match: {arguments.text!r} is not in {where}")
    with progress_bar():
        return find()


def _remark_on_nothing_near(arguments: Namespace) -> None:
    if not arguments.json:
        remark(["nothing there is near it either: try fewer words"], arguments.color)


def _remark_on_matches(arguments: Namespace, modes: Iterable[str | None], presets: Iterable[str | None]) -> None:
    if "opencode" in presets and not names_a_pipeline(arguments):
        remark([BY_AN_ADAPTER], arguments.color)
    remark_on_mempalace(modes, arguments.color)


def _print_search_results(
    arguments: Namespace, found: SearchResults, find_remedy: Callable[[list[Match]], Remedy | None]
) -> int:
    """Print the matches in a folder or a palace, and return the exit status."""
    _print_matches(arguments, found.matches, found.near, None, partial(find_remedy, found.best), found.routings)
    remark(dict.fromkeys(found.caveats), arguments.color)
    if not found.best:
        _remark_on_nothing_near(arguments)
    return int(not found.matches)


def _why_in_palace(arguments: Namespace, query: Query, audit: "Audit") -> int:
    from inspector.core.palace.search import exact_in_palace, near_in_palace  # slow to import

    with progress_bar():
        found = exact_in_palace(audit, query)
    if not found.matches:
        everywhere = "any drawer, nor in a file that was mined (`why FOLDER` searches the others)"
        where = f"the wing {arguments.wing}" if arguments.wing else everywhere
        found.near = _look_near(arguments, where, partial(near_in_palace, audit, query.text))
    return _print_search_results(arguments, found, lambda matches: remedy_in_palace(matches, query, audit))


def _why_in_folder(arguments: Namespace, query: Query, request: Request) -> int:
    root = Path(arguments.source)
    with progress_bar():
        found = search(root, request, query)
    if not found.matches:
        near = _look_near(arguments, "any of its files", partial(near_in_folder, root, request, query.text))
        found = replace(near, caveats=found.caveats + near.caveats)
    remark(filter(None, [modes_line(found.modes)]), arguments.color)
    _remark_on_matches(arguments, found.modes, found.presets)
    return _print_search_results(
        arguments, found, lambda matches: remedy_in_folder(matches, query, request, found.eligibilities)
    )


def _why_in_source(arguments: Namespace, query: Query, request: Request, trace: Trace) -> int:
    with progress_bar():
        later = stored_first(each_match(trace, request, query))
        matches = list(islice(later, 1))
    near = []
    if not matches:
        where = "the source or in any stage's output"
        near = _look_near(arguments, where, partial(near_in_trace, trace, request, query.text))
    with until_the_pipe_closes():
        # The first match is a stored one if any is, so it tells whether a remedy is needed.
        find_remedy = partial(remedy_in_source, matches or near, query, request, trace)
        _print_matches(arguments, chain(matches, later), near, trace.error, find_remedy)
    if not arguments.json and trace.error:
        report_trouble(trace, arguments.color)
    elif trace.mode and (matches or near):
        remark([mine_line(trace), *routing_lines(trace.routing)], arguments.color)
    if matches or near:
        _remark_on_matches(arguments, [trace.mode], [trace.preset])
    else:
        _remark_on_nothing_near(arguments)
    return int(not matches or bool(trace.error))


def why_command(arguments: Namespace) -> int:
    query = Query(arguments.text, arguments.ignore_case)
    if arguments.search is not None or arguments.room or arguments.results or arguments.mempalace:
        from inspector.cli.commands.ranking import why_not_found  # slow to import

        return why_not_found(arguments)
    if palace := _named_palace(arguments):
        return _why_in_palace(arguments, query, _audit_of(arguments, palace))
    request = mining_request_of(arguments)
    opened = request.as_mined(partial(opened_of, arguments))
    if isinstance(opened, Container) and not opened.whole and arguments.item is None and arguments.source != "-":
        return _why_in_folder(arguments, query, request)
    source = choose(opened, arguments.item)
    return _why_in_source(arguments, query, request, Trace(source, request.pipeline_for(source)))


def _stored_drawers(arguments: Namespace, palace: Path) -> list[FileDrawers]:
    """Read a palace's drawers, or only the one that --id names."""
    from inspector.core.palace.search import drawer_with_id  # slow to import, and only a palace needs it

    sources = _audit_of(arguments, palace).sources()
    if arguments.id is not None:
        named = drawer_with_id(sources, arguments.id)
        if not named:
            raise InspectorError(f"the palace has no drawer {arguments.id!r}: `inspector why` finds one by its text")
        drawer, stored = named
        return [FileDrawers(str(stored.path), [drawer])]
    return [
        FileDrawers(stored.filing.source_file, [], None, stored.filing.writer.unchecked)
        if stored.filing.is_placeholder
        else FileDrawers(str(stored.path), [one for one in stored.drawers() if arguments.wing in (None, one.wing)])
        for stored in sources
    ]


def _predicted_drawers(arguments: Namespace) -> list[FileDrawers]:
    """Predict the drawers that a mine would store of a file or a folder."""
    request = replace(request_of(arguments), mining=mine_options_of(arguments).completed(), mines_anything=True)
    path = Path(arguments.source)
    if arguments.source != "-" and arguments.item is None and path.is_dir():
        if arguments.id is not None:
            raise InspectorError("drawers have no ids until they are stored: name a palace, or one file and a number")
        with pool_or(None) as pool:
            return predict(path, request, pool)
    opened = request.as_mined(partial(opened_of, arguments))
    if isinstance(opened, Container) and not opened.whole and arguments.item is None and arguments.source != "-":
        opened = open_as_mined(path)  # a ZIP or a database, which a mine passes over
    source = choose(opened, arguments.item)
    found = predicted(Trace(source, request.pipeline_for(source)), arguments.source)
    if arguments.id is None:
        return [found]
    if not (named := [drawer for drawer in found.drawers if str(drawer.chunk_index) == arguments.id]):
        raise InspectorError(f"{arguments.source} would have no drawer {arguments.id!r}: leave out --id to list them")
    return [found._replace(drawers=named)]


def _print_drawer(printer: Printer, path: str, drawer: Drawer, facts: Iterable[StyledText]) -> None:
    printer.line(StyledText(f"── {path} · {drawer_facts(drawer)}", "strong"))
    for line in facts:
        printer.line("   ", line)
    printer.write(printable_lines(drawer.content) + "\n")


def _print_drawers(files: list[FileDrawers], printer: Printer) -> None:
    for file in files:
        for drawer in file.drawers:
            reasons = routing_lines(drawer) if drawer is file.drawers[0] else []  # they hold for the whole file
            facts = [StyledText(reason, "dim") for reason in reasons] or record_lines(drawer)
            _print_drawer(printer, file.path, drawer, facts)
    for file in files:
        if file.not_mined:
            printer.line(StyledText("no drawer ", "warning"), file.path, StyledText(f": {file.not_mined}", "dim"))


def _hand_over(arguments: Namespace, files: list[FileDrawers], also_read: Iterable[Path]) -> bool:
    """Save the drawers or print them as JSON, as the options ask. Return False if they ask for neither."""
    drawers = [drawer._asdict() for file in files for drawer in file.drawers]
    if arguments.target:
        lines = "".join(json.dumps(drawer) + "\n" for drawer in drawers)
        save(arguments.target, lines.encode(), [*inputs_of(arguments), *also_read])
    if arguments.json:
        not_mined = [{"path": file.path, "reason": file.not_mined} for file in files if file.not_mined]
        print_json(drawers=drawers, not_mined=not_mined)
    elif arguments.target:
        Printer().line(f"wrote {counted(len(drawers), 'drawer')} to {arguments.target}")
    return bool(arguments.json or arguments.target)


def _is_named(drawer: Drawer, name: str) -> bool:
    """Tell whether --id names an adapter's drawer: by its number, or by its source_file with or without the folder."""
    return name in (str(drawer.chunk_index), drawer.source_file, short_label(drawer.source_file))


def _list_an_adapters_drawers(arguments: Namespace) -> int:
    """Run the adapter, list its drawers and give the verdict's headline. Return 1 if it gave no whole output."""
    # These are slow to import, and only an adapter needs them.
    from inspector.cli.checking import subject_of
    from inspector.core.verify.claimed_drawers import all_drawers
    from inspector.core.verify.subject import check

    if arguments.mode:
        raise InspectorError("an adapter cuts its own drawers, so it takes no --mode: leave that out")
    catalogue = catalogue_of(arguments)
    subject = subject_of(arguments, catalogue, arguments.timeout)
    if subject.adapter and subject.path and not subject.path.exists():
        raise InspectorError(f"cannot read {subject.path}: no such file or directory; check the path")
    with progress_bar():
        claim, verdict = check(subject, catalogue)
        listed = all_drawers(claim, verdict.repaired_pipeline or verdict.declared_pipeline) if claim else []
    headline, *explanation = verdict_in_tones(verdict)
    if not claim or (not listed and verdict.breaks_contract):
        if arguments.json:
            print_json(drawers=[], not_mined=[{"path": arguments.source or arguments.uri, "reason": headline.text}])
        remark([line.text for line in (headline, *explanation)], arguments.color)
        return 1
    if arguments.id is not None and not (listed := [pair for pair in listed if _is_named(pair[1], arguments.id)]):
        raise InspectorError(
            f"no drawer has {arguments.id!r} as its number or source_file: leave out --id to list them"
        )
    drawers = [drawer for _, drawer in listed]
    read = [*claim.files, *(case.source.path for case in claim.shown if case.source.path)]
    if not _hand_over(arguments, [FileDrawers(arguments.source or arguments.uri, drawers)], read):
        printer = Printer(arguments.color)
        for claimed, drawer in listed:
            _print_drawer(printer, short_label(drawer.source_file), drawer, record_lines(drawer, claimed))
    remark([f"{counted(len(drawers), 'drawer')} · {headline.text}"], arguments.color)
    return 0


def drawers_command(arguments: Namespace) -> int:
    if arguments.target:
        check_named_target(arguments.target, inputs_of(arguments))
    if arguments.adapter or arguments.output or arguments.uri or arguments.option:
        return _list_an_adapters_drawers(arguments)
    if arguments.mempalace:
        raise InspectorError("--with names the MemPalace to run an adapter in: give --adapter")
    if not arguments.source:
        raise InspectorError("there is no source: name a file, a folder or a palace")
    palace = _named_palace(arguments)
    with progress_bar():
        files = _stored_drawers(arguments, palace) if palace else _predicted_drawers(arguments)
    if not _hand_over(arguments, files, [palace, *(Path(file.path) for file in files)] if palace else []):
        _print_drawers(files, Printer(arguments.color))
    modes = {file.mode for file in files if file.drawers or len(files) == 1}
    counts = [len(file.drawers) for file in files if file.drawers]
    total = f"{counted(sum(counts), 'drawer')} from {counted(len(counts), 'source')}"
    remark([" · ".join(filter(None, [total, modes_line(modes)]))], arguments.color)
    remark_on_mempalace(modes, arguments.color)
    return 0
