"""What the tabs of the dock say. Every string here is safe to show as it is."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.core.finding_kinds import SEVERITIES
from inspector.core.system.errors import InspectorError, NotIngested, StageError, Undecodable
from inspector.core.trace import RAW
from inspector.view.pane import View
from inspector.view.session.dock import DockTab
from inspector.view.session.session import Session
from inspector.view.session.state import StepKind
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import (
    BY_AN_ADAPTER,
    PlaceLink,
    StyledText,
    assumes_an_adapter,
    finding_line,
    ledger_balance,
    ledger_table,
    sizes_line,
    stage_title,
)

_NAME_ONLY = "This is only a reserved name: it does nothing until an adapter supplies its code."
_NOBODY_SPEAKS = "Nobody speaks in this chat, as far as it can be read, so there is no conversation to show."
_ORDER_MATTERS = "⇅ Swapping it with the next stage would change the output (S shows how)."


class ListedProblem(NamedTuple):
    """An error or a warning. The header counts these, and the Findings tab lists them."""

    severity: str
    link: PlaceLink


def _row(text: str, tone: str = "dim") -> PlaceLink:
    """Make a row of a list that leads nowhere."""
    return PlaceLink([StyledText(printable(text), tone)])


def _problem(severity: str, message: object) -> ListedProblem:
    text = [StyledText(f"{severity}: ", severity), StyledText(printable(message))]
    return ListedProblem(severity, PlaceLink(text))


def _failure(session: Session) -> StageError | None:
    """Give the error of the stage that failed, led by that stage's name."""
    trace = session.trace
    if not session.ready or not trace.error:
        return None
    failed = next(stage for stage in trace.all_stages if stage.error)
    name = stage_title(trace, failed.number) if trace.stages else "decoding"
    return StageError(f"{name}: {trace.error}", trace.error.detail)


def _adapter_problems(session: Session) -> list[ListedProblem]:
    if not session.adapter_check or session.judgement:  # an audit has weighed a palace's drawers already
        return []
    outcome, verification = session.contrasts.drawers, session.adapter_check.verification
    if not verification:
        return [_problem("error", outcome)] if isinstance(outcome, InspectorError) else []
    found = [_problem(one.severity, one.message) for one in verification.problems if one.severity != "note"]
    if not verification.conforms and not verification.breaks_contract:
        found.append(_problem("error", verification.explanation()[0]))
    return found


def problems(session: Session) -> list[ListedProblem]:
    """List all that is worth a look, worst first: findings, a stage that failed, and an adapter's faults."""
    found = [
        ListedProblem(finding.severity, PlaceLink(finding_line(finding), finding.places, session.stage_of(finding)))
        for finding in (session.trace.problems if session.ready else ())
        if finding.is_worth_a_look
    ]
    failure = _failure(session) or session.tracer.stopped
    has_its_finding = session.ready and isinstance(session.trace.error, NotIngested | Undecodable)
    if failure and not (has_its_finding and any(problem.severity == "error" for problem in found)):
        found.append(_problem("error", failure))
    return sorted([*_adapter_problems(session), *found], key=lambda problem: SEVERITIES.index(problem.severity))


def tab_label(session: Session, tab: DockTab) -> str:
    """Give a tab's label. That of the findings has the same count as the header."""
    count = len(problems(session)) if tab is DockTab.FINDINGS else 0
    return f"{tab.value} {count}" if count else tab.value


def finding_links(session: Session) -> list[PlaceLink]:
    """List the findings. Notes would bury a warning, so beside one they are only counted until the user asks again."""
    links = [problem.link for problem in problems(session)]
    if not session.ready:
        return links or [_row("The findings come once tracing has finished.")]
    notes = [finding for finding in session.findings if not finding.is_worth_a_look]
    if links and notes and not session.dock.with_notes:
        return [*links, _row(f"{counted(len(notes), 'note')}: press f again")]
    links += (PlaceLink(finding_line(note), note.places, session.stage_of(note)) for note in notes)
    return links or [_row("No findings.")]


def ledger_links(session: Session, width: int) -> list[PlaceLink]:
    """Lay out the ledger as a table of `width` cells, under its balance. Each row leads to its places."""
    ledger = session.ledger or session.tracer.stopped
    if ledger is None or isinstance(ledger, InspectorError):
        return [_row(str(ledger), "error") if ledger else _row("Counting…")]
    heading, *rows = ledger_table(ledger, width)
    entries = zip(rows, ledger.entries, strict=True)
    links = [PlaceLink([StyledText(row)], entry.places, entry.stage) for row, entry in entries]
    return [_row(ledger_balance(ledger), "strong"), *([_row(heading), *links] if links else [])]


def open_links(session: Session, width: int) -> Sequence[PlaceLink]:
    """Give the rows of the open tab. There is at least one if the tab is a list, and none if it is not."""
    tab = session.dock_tab
    if tab is DockTab.FINDINGS:
        return finding_links(session)
    if tab is DockTab.LEDGER:
        return ledger_links(session, width)
    return session.dock.matches.links if tab is DockTab.MATCHES and session.dock.matches else ()


def _error_lines(error: InspectorError) -> list[StyledText]:
    traceback = (StyledText(printable(line), "dim") for line in error.detail.splitlines())
    return [StyledText(printable(error), "error"), *traceback]


def verdict_page(session: Session) -> list[StyledText]:
    """Give the verdict on the drawers of the adapter or the palace, and what to do about it."""
    if session.judgement:
        return list(session.judgement)
    found, compared = session.adapter_check and session.adapter_check.verification, session.contrasts.drawers
    if not found:
        return _error_lines(compared) if isinstance(compared, InspectorError) else [StyledText("Checking…", "dim")]
    is_reproduced = compared and not isinstance(compared, InspectorError) and compared.same
    if not found.conforms and not found.breaks_contract and is_reproduced:
        if session.state.pipeline.names == found.declared_pipeline.names:
            failing = sum(item.verdict == "violation" for item in found.items)
            share = f"{failing:,} of {len(found.items):,} sources"
            return [StyledText(f"violation in {share}, though not in this one", "error")]
        names = printable(", ".join(session.state.pipeline.names))
        return [StyledText("The pipeline in the panel conforms. Declare it in the adapter:", "good"), StyledText(names)]
    headline, *rest = found.lines()
    rest.sort(key=lambda line: line.severity in ("warning", "note"))  # the repair matters more, and room is short
    lines = [StyledText(printable(headline.text), "good" if found.conforms else "error")]
    lines += (StyledText(printable(line.text)) for line in rest)
    return [*lines, *_error_lines(compared)] if isinstance(compared, InspectorError) and not found.error else lines


def trouble(session: Session) -> list[StyledText]:
    """Say why the diff does not show what is selected, if it does not."""
    trace, outcome = session.trace, session.contrasts.outcome(session.state)
    if isinstance(outcome, InspectorError):
        return _error_lines(outcome)
    if failure := _failure(session):
        failed = next(stage for stage in trace.all_stages if stage.error)
        if not trace.all_stages[session.state.shown_stage].ran or failed.reads == RAW:
            return _error_lines(failure)
    return _error_lines(session.tracer.stopped) if session.tracer.stopped else []


def _effect_of_edit(session: Session) -> list[StyledText]:
    """Say what the user's last toggle or move did to the result."""
    before, after = session.before_edit, session.result_size
    if not session.state.last_edit or not after:
        return []
    if not before:
        effect = f"gave a result of {counted(after.characters, 'character')}"
    elif growth := after.characters - before.characters:
        effect = f"made the result {counted(abs(growth), 'character')} {'longer' if growth > 0 else 'shorter'}"
    elif after.text is None:
        effect = "left the result as long as it was"
    else:
        effect = "did not change the result" if after.text == before.text else "changed the result, but not its length"
    if before and before.drawers is not None and after.drawers is not None and before.drawers != after.drawers:
        effect += f", and {counted(before.drawers, 'drawer')} became {after.drawers:,}"
    return [StyledText(printable(f"{session.state.last_edit} {effect}."), "strong")]


def _about_the_step(session: Session) -> list[StyledText]:
    step, lines = session.state.step, []
    if step.transform.identity:
        lines.append(StyledText(_NAME_ONLY, "warning"))
    if session.chat and not session.chat.has_turns:
        lines.append(StyledText(_NOBODY_SPEAKS, "warning"))
    if session.ready and (exclusion := session.trace.exclusion):
        lines.append(StyledText(printable(f"No drawer: {exclusion.reason}"), "warning"))
    if step.kind is StepKind.CHUNKER and (mine := session.state.pipeline.mine):
        lines.append(StyledText(f"Drawers of {sizes_line(mine)}.", "strong"))
    lines.append(StyledText(printable(step.transform.description.does)))
    if step.transform.origin:
        loaded = f"Loaded from {step.transform.origin}. Its changes are worked out from its input and output."
        lines.append(StyledText(printable(loaded), "warning"))
    if step.enabled and step.stage in session.tracer.order_hints:
        lines.append(StyledText(_ORDER_MATTERS, "dim"))
    if not session.adapter_check and assumes_an_adapter(session.trace):
        lines.append(StyledText(BY_AN_ADAPTER, "dim"))
    return lines


def why_page(session: Session, *, with_trouble: bool = True) -> list[StyledText]:
    """Tell what the last edit did, and then the story of what is under the cursor, or else about the selected step."""
    lines, wrong = _effect_of_edit(session), trouble(session) if with_trouble else []
    if story := session.pane.story:
        is_preview = not session.comparison and session.tracer.visible is not session.trace
        fate = [StyledText(story.fate, "strong"), *filter(None, [story.whereabouts])]
        if is_preview and not story.stage and session.view is not View.DRAWERS:
            fate = [StyledText("what becomes of it is not known yet", "dim")]
        return [*lines, StyledText(story.identity, "dim"), *fate, *wrong[:1]]
    if wrong:
        return wrong
    if comparison := session.comparison:
        verdict = "The two outputs are the same." if comparison.same else "The two outputs differ."
        return [StyledText(f"{verdict} ✂ marks a cut between drawers." if comparison.cuts else verdict)]
    return [*lines, *_about_the_step(session)]
