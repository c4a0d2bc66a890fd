"""The commands for a chat: read and rescue."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from inspector.cli.inputs import mining_request_of, opened_of
from inspector.cli.output import (
    Printer,
    complain,
    print_json,
    progress_bar,
    remark,
    remark_on_mempalace,
    until_the_pipe_closes,
)
from inspector.core.findings.answer import for_want_of_an_adapter
from inspector.core.findings.finding import Finding
from inspector.core.palace.location import find_palace
from inspector.core.review.rescue import RescueResult, chats_under, rescue
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.opening import choose
from inspector.core.system.errors import InspectorError
from inspector.core.system.forking import spread_in_batches
from inspector.core.trace import Need, Trace
from inspector.view.conversation.rows import ConversationOptions, ConversationRows, segments
from inspector.view.conversation.story import LEGEND, summary_of, turn_as_json
from inspector.view.text.rescue import mine_command, rescue_lines
from inspector.view.text.wording import StyledText, finding_line, source_line

T = TypeVar("T")

_WIDEST = 100
_TURNS_AT_ONCE = 200
# A rescue takes none of them, since no chunk size or choice of files changes what is dropped of a mined chat.
_NO_MINING_OPTIONS: dict[str, object] = {
    **dict.fromkeys(("chunk_size", "chunk_overlap", "min_chunk_size", "max_chunks_per_file")),
    "include_ignored": (),
    "no_gitignore": False,
    "include_subagents": False,
}


def read_command(arguments: Namespace) -> int:
    request = mining_request_of(arguments)
    source = choose(request.as_mined(partial(opened_of, arguments)), arguments.item).as_chat()
    trace = Trace(source, request.pipeline_for(source))
    with progress_bar():
        trace.prepare(Need.FINDINGS)
    conversation = Conversation(trace.source, trace.turn_index)
    if not conversation.turns:
        if not trace.source.is_chat:
            raise InspectorError(f"{trace.source.name} is not a chat that the inspector knows: try `inspector diff`")
        if not any(finding.needs_telling for finding in trace.problems):
            raise InspectorError(f"nobody says anything in {trace.source.name}: `inspector diff` shows what it holds")
        raise InspectorError(f"no turn could be read from {trace.source.name}: `inspector run` says what is wrong")
    width = min(shutil.get_terminal_size((_WIDEST, 24)).columns, _WIDEST)
    rows = ConversationRows(
        conversation, trace, trace.last.number, ConversationOptions(width, not arguments.unfold, arguments.losses)
    )
    findings = [*trace.problems, *for_want_of_an_adapter(trace.source, trace.pipeline)]
    with until_the_pipe_closes():
        if arguments.json:
            doubts = [finding.message for finding in findings if finding.leaves_unchecked]
            turns = _each_turn(rows, partial(turn_as_json, rows))
            print_json(turns=turns, error=str(trace.error) if trace.error else None, not_checked=doubts)
        else:
            _print_turns(rows, trace, findings, arguments)
    return int(trace.failed)


def _each_turn(rows: ConversationRows, work: Callable[[int], T]) -> Iterator[T]:
    """Yield the result of `work` for each turn that is shown. The cores share a large chat."""
    indexes = list(rows.shown_turns(0, 1))
    return spread_in_batches(work, indexes, _TURNS_AT_ONCE) if rows.conversation.is_indexed else map(work, indexes)


def _print_turns(rows: ConversationRows, trace: Trace, findings: list[Finding], arguments: Namespace) -> None:
    printer = Printer(arguments.color)

    def text_of(index: int) -> str:
        lines = ("".join([printer.styled(one.text, one.role) for one in segments(row)]) for row in rows.of(index))
        return "".join([line.rstrip(" ") + "\n" for line in lines])

    printer.line(StyledText(source_line(trace), "dim"))
    printer.stream_out(_each_turn(rows, text_of))
    for finding in findings:
        if finding.needs_telling:
            Printer(arguments.color, sys.stderr).line(*finding_line(finding))
    remark([summary_of(rows), LEGEND], arguments.color)
    remark_on_mempalace([trace.mode], arguments.color)


def _rescued(arguments: Namespace) -> RescueResult:
    paths, target, wing = arguments.paths, arguments.target, arguments.wing or None
    encoding, item, keep_secrets = arguments.encoding, arguments.item, arguments.keep_secrets
    palace = next(filter(None, map(find_palace, paths)), None)
    if palace and len(paths) > 1:
        raise InspectorError(f"{palace} is a palace: rescue it alone")
    if not palace and (arguments.collection or arguments.remap):
        raise InspectorError("--collection and --remap are for a palace: name the palace's folder, or leave them out")
    if not palace and not arguments.only_lost:
        return rescue(chats_under(paths, encoding, item), target, keep_secrets=keep_secrets, wing=wing)
    # These are slow to import, and `read` needs none of them.
    from inspector.cli.checking import audit_of
    from inspector.core.palace.rescuing import rescue_palace
    from inspector.core.review.rescue_lost import rescue_lost

    if not palace:
        return rescue_lost(paths, target, wing, encoding=encoding, item=item, keep_secrets=keep_secrets)
    if item or encoding:
        raise InspectorError("--item and --encoding are for a file: name it, with --only-lost and its --wing")
    audit = audit_of(Namespace(**_NO_MINING_OPTIONS | vars(arguments)), palace)
    return rescue_palace(audit, target, keep_secrets=keep_secrets)


def rescue_command(arguments: Namespace) -> int:
    with progress_bar():
        rescued = _rescued(arguments)
    has_failed = not rescued.written and not rescued.only_lost
    if arguments.json:
        written, skipped = ([one._asdict() for one in listed] for listed in (rescued.written, rescued.skipped))
        command = mine_command(rescued, arguments.target)
        print_json(written=written, skipped=skipped, command=command, plan=rescued.plan, doubtful=rescued.doubtful)
        return int(has_failed)
    printer = Printer(arguments.color)
    for line in rescue_lines(rescued, arguments.target):
        printer.line(*line)
    if has_failed:
        complain("there was no chat to rescue: `inspector scan` shows the format of each file")
    return int(has_failed)
