"""A report's first screen: what is lost, what to do about it, and links to the places."""

import re

from inspector.core.analysis.findings import Finding
from inspector.core.analysis.secrets import masked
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


def _finding(finding: Finding, trace: Trace) -> str:
    cause = ", ".join(filter(None, [finding.code, finding.stage]))
    body = f"<p>{markup.said(Said(f'{finding.severity}: ', finding.severity), Said(masked(finding.message)[0]))}</p>"
    if finding.severity != "note":
        body += f"<p><b>What to do:</b> {_advice(finding, trace.source)}</p>"
    body += f'<p class="ti-dim">Where: {_where(finding, trace)} ({markup.text(cause)})</p>'
    return f'<div class="ti-finding ti-of-{finding.severity}">{body}</div>'


def _outcome(trace: Trace, warnings: list[Finding]) -> Said:
    lost = sum(finding.lost for finding in warnings)
    stored = f"It would be stored as {counted(trace.drawer_count or 0, 'drawer')}. " if trace.drawer_count else ""
    if trace.error or trace.exclusion:
        cause, _ = masked(str(trace.error or (trace.exclusion and trace.exclusion.reason)))
        return Said(f"None of it would be stored: {cause}.", "error")
    if lost:
        return Said(f"{stored}{counted(lost, 'character')} that somebody wrote would be lost.", "error")
    if unlike_a_mine(trace):  # nothing judges what such a pipeline removes, so there is no all-clear
        share = f"{trace.ledger.removed:,} of {counted(trace.ledger.input_length, 'character')}"
        return Said(f"{stored}This pipeline removes {share}. The ledger below explains each.")
    if warnings:
        return Said(f"{stored}No words were found to be lost, but see below.", "warning")
    return Said(f"{stored}No loss needs attention. The ledger below explains each removed character.", "good")


def findings_html(trace: Trace) -> str:
    warnings, notes = apart_from_notes(trace.findings)
    body = f'<p class="ti-outcome">{markup.said(_outcome(trace, warnings))}</p>'
    body += "".join(_finding(finding, trace) for finding in warnings)
    listed = "".join(_finding(finding, trace) for finding in notes)
    return body + (listed and markup.folded(f"{counted(len(notes), 'note')}, which need no action", listed))
