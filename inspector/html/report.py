"""One source's report: a self-contained page for someone who has never seen the inspector."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from inspector.core.finding_kinds import FindingKind, Harm
from inspector.core.findings.answer import SourceAnswer, answer_for, for_want_of_an_adapter
from inspector.core.findings.finding import Finding
from inspector.core.findings.quoting import secrets_of, without_secrets
from inspector.core.secrets import KnownSecrets, masked
from inspector.core.sources.source import Source
from inspector.core.system.host import shell_line
from inspector.core.trace import Need, Place, StagePair, Trace
from inspector.core.verify.claim import Claim
from inspector.core.verify.verification import Verification
from inspector.html import markup
from inspector.html.adapter import drawers_section, unstored_section
from inspector.html.conversation import StaticConversation
from inspector.html.diff import StaticDiff
from inspector.html.display import verification_block
from inspector.html.markup import block_html, gap_html
from inspector.view.conversation import story
from inspector.view.text import glyphs
from inspector.view.text.embedder import embedder_lines, with_unseen_legend
from inspector.view.text.glyphs import counted
from inspector.view.text.reproduce import as_shell, can_be_named
from inspector.view.text.wording import (
    NOT_COVERED,
    StyledText,
    apart_from_notes,
    as_sentence,
    finding_label,
    mine_lines,
    routing_lines,
    source_facts,
    unlike_a_mine,
)


def anchor_of(place: Place) -> str:
    return "at-" + "-".join(map(str, place))


class MainView(NamedTuple):
    """The HTML of a report's conversation or diff: its first rows, and the places of findings beyond them."""

    start: str
    is_whole: bool
    further: str  # the places that the start does not show


def main_view(
    trace: Trace, views: Sequence[StaticConversation | StaticDiff], places: Iterable[Place], most_rows: int
) -> MainView:
    """Write the start of the first of `views`, and show each place in the first view that has a row for it."""
    anchors: list[dict[Any, list[str]]] = [defaultdict(list) for _ in views]
    first_places: dict[tuple[int, Any], Place] = {}
    nowhere = []
    for place in sorted(set(places)):
        found = ((number, position) for number, view in enumerate(views) if (position := view.position_of(place)))
        if where := next(found, None):
            anchors[where[0]][where[1]].append(anchor_of(place))
            first_places.setdefault(where, place)
        else:  # the source is empty
            nowhere.append(f'<a id="{anchor_of(place)}"></a>')
    start, is_whole = views[0].start(most_rows, anchors[0])
    rows = []
    for (number, position), place in first_places.items():
        if number or position not in views[0].shown:
            rows.append(gap_html(f"line {trace.source.line_at(place.raw_offset):,}"))
            rows += views[number].around(position, anchors[number][position])
    return MainView("".join(nowhere) + start, is_whole, block_html(rows) if rows else "")


def _code(command: str) -> str:
    return f"<code>{markup.text(command)}</code>"


def _advice(finding: Finding, source: Source) -> str:
    """Write a finding's advice, with its command ready to run."""
    command = finding.command_for(source)
    if not command:
        return markup.text(finding.advice)
    quoted, arguments = command
    before, _, after = finding.advice.partition(quoted)
    if not source.path:
        before = f"Save the input to a file, and put its name in place of FILE. {before}"
    return markup.text(before) + _code(shell_line(arguments)) + markup.text(after)


def _links_to_places(finding: Finding, trace: Trace) -> str:
    """Link to a finding's places. Number them if their lines do not tell them apart, as in JSON on one line."""
    lines = [trace.source.line_at(place.raw_offset) for place in finding.places]
    labels = [f"line {line:,}" for line in lines]
    if len(set(lines)) < len(lines):
        labels = [f"place {number}" for number in range(1, len(lines) + 1)]
    links = (f'<a href="#{anchor_of(place)}">{label}</a>' for place, label in zip(finding.places, labels, strict=True))
    where, unlinked = ", ".join(links), finding.count - len(finding.places)
    if unlinked > 0:
        where += f" and {unlinked:,} more"
        if finding.kind is FindingKind.SPEECH_DROPPED and trace.source.path:
            where += f", which {_code(as_shell(trace.source, trace.pipeline, 'read', '--losses'))} prints"
    return where


def _finding(finding: Finding, trace: Trace, known: KnownSecrets) -> str:
    cause = ", ".join(filter(None, [finding.code, finding.stage]))
    body = f"<p>{markup.said(finding_label(finding), StyledText(known.hide(finding.message)))}</p>"
    if finding.needs_telling:
        body += f"<p><b>What to do:</b> {_advice(finding, trace.source)}</p>"
    body += f'<p class="ti-dim">Where: {_links_to_places(finding, trace)} ({markup.text(cause)})</p>'
    return f'<div class="ti-finding ti-of-{finding.severity}">{body}</div>'


def _outcome(trace: Trace, warnings: list[Finding], known: KnownSecrets, losing: int) -> StyledText:
    """Say in a sentence or two what would become of the source. `losing` counts the turns that lose speech."""
    lost = sum(finding.lost for finding in warnings)
    stored = f"It would be stored as {counted(trace.drawer_count or 0, 'drawer')}. " if trace.drawer_count else ""
    if trace.error or trace.exclusion:
        cause = known.hide(str(trace.error or (trace.exclusion and trace.exclusion.reason)))
        return StyledText(f"None of it would be stored: {cause}.", "error")
    if lost:
        return StyledText(f"{stored}{counted(lost, 'character')} that somebody wrote would be lost.", "error")
    if losing:
        return StyledText(
            f"{stored}Words in {counted(losing, 'spoken turn')} would be garbled, changed or lost.", "error"
        )
    answer = answer_for(warnings)
    if answer is SourceAnswer.NOT_CHECKED:
        return StyledText(f"{stored}It is not checked: {warnings[0].doubt}.", "note")
    if unlike_a_mine(trace):  # nothing judges what such a pipeline removes, so there is no all-clear
        sizes = f"{counted(trace.ledger.input_length, 'character')} into {trace.ledger.output_length:,}"
        return StyledText(f"{stored}This pipeline turns {sizes}. The ledger below explains each change.")
    if any(finding.kind.harm is Harm.GARBLES for finding in warnings):
        return StyledText(f"{stored}Some of its text would be garbled.", "error")
    if any(finding.leaves_unchecked for finding in warnings):
        return StyledText(f"{stored}It has a problem, and not all of it is checked: see below.", "warning")
    if answer is SourceAnswer.PROBLEM:
        return StyledText(f"{stored}No words were found to be lost, but see below.", "warning")
    return StyledText(f"{stored}No loss needs attention. The ledger below explains each removed character.", "good")


def findings_html(trace: Trace, findings: Sequence[Finding], known: KnownSecrets, losing: int) -> str:
    """Write the outcome and the findings. `losing` is how many turns lose speech, which the page also says below."""
    warnings, notes = apart_from_notes(findings)
    body = f'<p class="ti-outcome">{markup.said(_outcome(trace, warnings, known, losing))}</p>'
    body += "".join(_finding(finding, trace, known) for finding in warnings)
    body += markup.paragraphs(StyledText(as_sentence(known.hide(line))) for line in routing_lines(trace.routing))
    if trace.embedder and trace.drawer_count:
        body += markup.paragraphs(embedder_lines(trace.embedder, trace.embedding))
    body += markup.note(NOT_COVERED)
    listed = "".join(_finding(finding, trace, known) for finding in notes)
    return body + (listed and markup.folded(f"{counted(len(notes), 'note')}, for information only", listed))


_MOST_ROWS = 1200
_ROWS_OF_A_STAGE = 24
_ABOUT = (
    "MemPalace stores a file for an AI assistant to search, in short pieces called drawers. On the way it changes "
    "and drops some of the text, and this page shows which."
)
_SHARING = "This page contains the source's text. Share it only with people who may read the source."
_MASKED = "What looks like a secret is shown as stars. Other secrets may still be visible."


def _without_secrets(trace: Trace, known: KnownSecrets) -> Trace:
    """Trace the source again with stars in place of its secrets, even those that no drawer would get."""
    source = without_secrets(trace.source, known)
    return trace if source is trace.source else Trace(source, trace.pipeline)


def _command(trace: Trace, purpose: str, *words: str) -> str:
    """Write a command that the reader can copy, under a line that says what it is for."""
    if not can_be_named(trace.source):
        purpose += ", pipe the same input into"
    return markup.note(f"{purpose}:") + markup.preformatted([as_shell(trace.source, trace.pipeline, *words)])


def _main_section(trace: Trace, conversation: StaticConversation, findings: list[Finding]) -> str:
    """Write the main section: the conversation of a chat, or else the diff from the source to the result."""
    diff = StaticDiff(trace, trace.end_to_end)
    places = (place for finding in findings for place in finding.places)
    hover = "Hover over a change for its reason; the small number is its stage."
    legend = with_unseen_legend(glyphs.LEGEND, trace)
    if conversation.rows.turns:
        view = main_view(trace, [conversation, conversation.unfolded(), diff], places, _MOST_ROWS)
        summary = story.summary_of(conversation.rows)
        body = "<h2>The conversation</h2>" + markup.note(f"{summary}. {story.LEGEND}. {legend}") + view.start
    else:
        view = main_view(trace, [diff], places, _MOST_ROWS)
        body = "<h2>What changes</h2>" + markup.note(f"- is before, and + after. {hover} {legend}") + view.start
    if not view.is_whole:
        body += _command(trace, "To see it all", "read" if conversation.rows.turns else "diff")
    return body + (view.further and f"<h2>The other places that are named above</h2>{view.further}")


def _stages_section(trace: Trace) -> str:
    """Write the table of stages, and the start of the diff of each that changes something."""
    about_the_mine = markup.paragraphs(mine_lines(trace, with_routing=False))  # stars could change the room
    parts = [about_the_mine, markup.stage_table(trace), markup.sanitizer_block(trace)]
    for stage in (stage for stage in trace.working_stages if stage.changed):
        block, is_whole = StaticDiff(trace, StagePair(stage.reads, stage.number)).start(_ROWS_OF_A_STAGE)
        words = ("diff", "--from", str(stage.reads), "--to", str(stage.number))
        parts += [block, "" if is_whole else _command(trace, "To see it all", *words)]
    return "".join(parts)


def _source_facts_html(source: Source, trace: Trace) -> str:
    """Write the source's format, size and hash, by which a reader can tell which file the page is about."""
    digest = sha256(source.data).hexdigest()
    if not source.item and not source.export:
        return markup.note(source_facts(trace)) + markup.note(f"SHA-256 {digest}")
    own = "The size, this hash and all line numbers are those of the item, and not of the file that holds it."
    return markup.note(f"item {source.item or 'as lines'} · {source_facts(trace)}") + markup.note(
        f"SHA-256 of the item: {digest}. {own}"
    )


def report_html(
    trace: Trace | None,
    verification: Verification | None = None,
    command: str | None = None,
    name: str = "",
    claim: Claim | None = None,
) -> str:
    """Write the whole page. With no trace, as after an adapter's crash, it holds only the verification.

    `command` is the shell command that writes the page again, and `name` its title if there is no trace. `claim` is
    what was verified, whose drawers the page shows.
    """
    parts = [markup.note(_ABOUT), markup.paragraphs([StyledText(_SHARING, "warning")])]
    if verification:
        parts.append("<h2>Does the adapter do what it declares?</h2>" + verification_block(verification, 200))
    if verification and claim:
        parts += [unstored_section(claim), drawers_section(claim, verification.folder)]
    reproduce = markup.note("To write this page again:") + markup.preformatted([command]) if command else ""
    if trace:
        trace.prepare(Need.FINDINGS | Need.COUNTS | Need.LEDGER | Need.ORDER)
        known = secrets_of([trace.source], trace.output_pieces())
        shown, caveat = _without_secrets(trace, known), None if verification else unlike_a_mine(trace)
        conversation = StaticConversation(shown)
        losing = story.turns_losing_speech(conversation.rows)
        findings = trace.findings + ([] if verification else for_want_of_an_adapter(trace.source, trace.pipeline))
        parts += [
            markup.paragraphs([StyledText(_MASKED, "warning")]) if shown is not trace else "",
            f"<h2>{'What its declared pipeline loses' if verification else 'What is lost, and what to do'}</h2>",
            markup.paragraphs([StyledText(caveat, "warning")]) if caveat else "",
            findings_html(trace, findings, known, losing),
            _main_section(shown, conversation, findings),
            "<h2>In detail</h2>" + _source_facts_html(trace.source, trace),
            markup.folded("The ledger: all that is removed and added, by reason", markup.ledger_block(trace.ledger)),
            markup.folded("The stages, one by one", _stages_section(shown)),
        ]
        reproduce = reproduce or _command(shown, "To write this page again", "report", "-o", "report.html")
    title, _ = masked(trace.source.name if trace else name)
    return markup.document(f"Transform report: {title}", "".join(parts) + reproduce)
