"""One source's report: a self-contained page for someone who has never seen the inspector."""

from hashlib import sha256

from inspector.core.analysis.findings import Finding
from inspector.core.analysis.quoting import secrets_of, without_secrets
from inspector.core.secrets import KnownSecrets, masked
from inspector.core.sources.source import Source
from inspector.core.tracing import Need, StagePair, Trace
from inspector.core.verify.verification import Verification
from inspector.html import markup
from inspector.html.conversation import StaticConversation
from inspector.html.diff import StaticDiff
from inspector.html.display import verification_block
from inspector.html.findings import findings_html
from inspector.html.places import main_view
from inspector.view.conversation import telling
from inspector.view.text import glyphs
from inspector.view.text.reproduce import as_shell, can_be_named
from inspector.view.text.wording import Said, mine_lines, source_facts, unlike_a_mine

_MOST_ROWS = 1200
_ROWS_OF_A_STAGE = 24
_ABOUT = (
    "MemPalace stores a file for an AI assistant to search, in short pieces called drawers. On the way it changes "
    "and drops some of the text, and this page shows which."
)
_SHARING = "This page contains the source's text. Share it only with people who may read the source."
_MASKED = "What looks like a secret is shown as stars. This is no full scanner."


def _without_secrets(trace: Trace, known: KnownSecrets) -> Trace:
    """Trace the source again with stars in place of its secrets, even those that no drawer would get."""
    source = without_secrets(trace.source, known)
    return trace if source is trace.source else Trace(source, trace.pipeline)


def _command(trace: Trace, purpose: str, *words: str) -> str:
    if not can_be_named(trace.source):
        purpose += ", pipe the same input into"
    return markup.note(f"{purpose}:") + markup.preformatted([as_shell(trace.source, trace.pipeline, *words)])


def _main(trace: Trace, conversation: StaticConversation, findings: list[Finding]) -> str:
    diff = StaticDiff(trace, trace.end_to_end)
    places = (place for finding in findings for place in finding.places)
    hover = "Hover over a change for its reason; the small number is its stage."
    if conversation.rows.turns:
        view = main_view(trace, [conversation, conversation.unfolded(), diff], places, _MOST_ROWS)
        summary = telling.summary_of(conversation.rows)
        body = "<h2>The conversation</h2>" + markup.note(f"{summary}. {telling.LEGEND}. {glyphs.LEGEND}") + view.start
    else:
        view = main_view(trace, [diff], places, _MOST_ROWS)
        body = "<h2>What changes</h2>" + markup.note(f"- is before, and + after. {hover} {glyphs.LEGEND}") + view.start
    if not view.is_whole:
        body += _command(trace, "To see it all", "read" if conversation.rows.turns else "diff")
    return body + (view.further and f"<h2>The other places that are named above</h2>{view.further}")


def _stages(trace: Trace) -> str:
    parts = [markup.paragraphs(mine_lines(trace)), markup.stage_table(trace), markup.sanitizer_block(trace)]
    for stage in (stage for stage in trace.working_stages if stage.changed):
        block, is_whole = StaticDiff(trace, StagePair(stage.reads, stage.number)).start(_ROWS_OF_A_STAGE)
        words = ("diff", "--from", str(stage.reads), "--to", str(stage.number))
        parts += [block, "" if is_whole else _command(trace, "To see it all", *words)]
    return "".join(parts)


def _facts(source: Source, trace: Trace) -> str:
    digest = sha256(source.data).hexdigest()
    if not source.item and not source.export:
        return markup.note(source_facts(trace)) + markup.note(f"SHA-256 {digest}")
    own = "The size, this hash and all line numbers are those of the item, and not of the file that holds it."
    return markup.note(f"item {source.item or 'as lines'} · {source_facts(trace)}") + markup.note(
        f"SHA-256 of the item: {digest}. {own}"
    )


def report_html(
    trace: Trace | None, verification: Verification | None = None, command: str | None = None, name: str = ""
) -> str:
    """With no trace, as when an adapter has crashed, there is only its verdict. `command` gives that again."""
    parts = [markup.note(_ABOUT), markup.paragraphs([Said(_SHARING, "warning")])]
    if verification:
        parts.append("<h2>Does the adapter do what it declares?</h2>" + verification_block(verification, 200))
    reproduce = markup.note("To write this page again:") + markup.preformatted([command]) if command else ""
    if trace:
        trace.prepare(Need.FINDINGS | Need.COUNTS | Need.LEDGER | Need.ORDER)
        known = secrets_of([trace.source], trace.output_pieces())
        shown, caveat = _without_secrets(trace, known), None if verification else unlike_a_mine(trace)
        conversation = StaticConversation(shown)
        losing = telling.turns_losing_speech(conversation.rows)
        parts += [
            markup.paragraphs([Said(_MASKED, "warning")]) if shown is not trace else "",
            f"<h2>{'What its declared pipeline loses' if verification else 'What is lost, and what to do'}</h2>",
            markup.paragraphs([Said(caveat, "warning")]) if caveat else "",
            findings_html(trace, known, losing),
            _main(shown, conversation, trace.findings),
            "<h2>In detail</h2>" + _facts(trace.source, trace),
            markup.folded("The ledger: all that is removed and added, by reason", markup.ledger_block(trace.ledger)),
            markup.folded("The stages, one by one", _stages(shown)),
        ]
        reproduce = reproduce or _command(shown, "To write this page again", "report", "-o", "report.html")
    title, _ = masked(trace.source.name if trace else name)
    return markup.document(f"Transform report: {title}", "".join(parts) + reproduce)
