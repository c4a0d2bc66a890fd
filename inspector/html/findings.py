"""A report's first screen: what is lost, what to do about it, and links to the places."""

import re

from inspector.core.analysis.findings import Finding
from inspector.core.secrets import KnownSecrets
from inspector.core.sources.source import Source
from inspector.core.tracing import Trace
from inspector.html import markup
from inspector.html.places import anchor_of
from inspector.view.text.glyphs import counted
from inspector.view.text.reproduce import as_shell, shell_line
from inspector.view.text.wording import Said, apart_from_notes, unlike_a_mine


def _code(command: str) -> str:
    return f"<code>{markup.text(command)}</code>"


def _filled_in(command: str, source: Source) -> str:
    if not source.path:
        return command
    file = str(source.path.absolute())
    if command.startswith("iconv"):
        return f"{command} {shell_line([file])}"
    item = [f"--item={source.item}"] if source.item else []
    return shell_line(["inspector", "rescue", file, *item, "-o", "rescued"])


def _advice(finding: Finding, source: Source) -> str:
    """With its commands ready to run."""
    advice = finding.advice
    if not source.path and "FILE" in advice:
        advice = f"Save the input as a FILE. {advice}"
    parts = re.split(r"`((?:inspector rescue|iconv)\b[^`]*)`", advice)
    return "".join(_code(_filled_in(part, source)) if n % 2 else markup.text(part) for n, part in enumerate(parts))


def _where(finding: Finding, trace: Trace) -> str:
    """Places are numbered where their lines would not tell them apart, as in JSON on one line."""
    lines = [trace.source.line_at(place.raw_offset) for place in finding.places]
    labels = [f"line {line:,}" for line in lines]
    if len(set(lines)) < len(lines):
        labels = [f"place {number}" for number in range(1, len(lines) + 1)]
    links = (f'<a href="#{anchor_of(place)}">{label}</a>' for place, label in zip(finding.places, labels, strict=True))
    where, unlinked = ", ".join(links), finding.count - len(finding.places)
    if unlinked > 0:
        where += f" and {unlinked:,} more"
        if finding.code == "speech_dropped" and trace.source.path:
            where += f", which {_code(as_shell(trace.source, trace.pipeline, 'read', '--losses'))} prints"
    return where


def _finding(finding: Finding, trace: Trace, known: KnownSecrets) -> str:
    cause = ", ".join(filter(None, [finding.code, finding.stage]))
    body = f"<p>{markup.said(Said(f'{finding.severity}: ', finding.severity), Said(known.hide(finding.message)))}</p>"
    if finding.severity != "note":
        body += f"<p><b>What to do:</b> {_advice(finding, trace.source)}</p>"
    body += f'<p class="ti-dim">Where: {_where(finding, trace)} ({markup.text(cause)})</p>'
    return f'<div class="ti-finding ti-of-{finding.severity}">{body}</div>'


def _outcome(trace: Trace, warnings: list[Finding], known: KnownSecrets, losing: int) -> Said:
    lost = sum(finding.lost for finding in warnings)
    stored = f"It would be stored as {counted(trace.drawer_count or 0, 'drawer')}. " if trace.drawer_count else ""
    if trace.error or trace.exclusion:
        cause = known.hide(str(trace.error or (trace.exclusion and trace.exclusion.reason)))
        return Said(f"None of it would be stored: {cause}.", "error")
    if lost:
        return Said(f"{stored}{counted(lost, 'character')} that somebody wrote would be lost.", "error")
    if losing:
        return Said(f"{stored}Words in {counted(losing, 'spoken turn')} would be garbled, changed or lost.", "error")
    if unlike_a_mine(trace):  # nothing judges what such a pipeline removes, so there is no all-clear
        sizes = f"{counted(trace.ledger.input_length, 'character')} into {trace.ledger.output_length:,}"
        return Said(f"{stored}This pipeline turns {sizes}. The ledger below explains each change.")
    if any(finding.code in ("wrong_encoding", "invalid_utf8") for finding in warnings):
        return Said(f"{stored}Some of its text would be garbled.", "error")
    if warnings:
        return Said(f"{stored}No words were found to be lost, but see below.", "warning")
    return Said(f"{stored}No loss needs attention. The ledger below explains each removed character.", "good")


def findings_html(trace: Trace, known: KnownSecrets, losing: int) -> str:
    """Write the outcome and the findings. `losing` is how many turns lose speech, which the page also says below."""
    warnings, notes = apart_from_notes(trace.findings)
    body = f'<p class="ti-outcome">{markup.said(_outcome(trace, warnings, known, losing))}</p>'
    body += "".join(_finding(finding, trace, known) for finding in warnings)
    listed = "".join(_finding(finding, trace, known) for finding in notes)
    return body + (listed and markup.folded(f"{counted(len(notes), 'note')}, which need no action", listed))
