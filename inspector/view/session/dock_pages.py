"""What the tabs of the dock say. Every string here is safe to show as it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from inspector.core.finding_kinds import SEVERITIES
from inspector.core.findings.answer import assumes_an_adapter, for_want_of_an_adapter
from inspector.core.findings.finding import Finding
from inspector.core.system.errors import InspectorError, NotIngested, StageError, Undecodable
from inspector.core.trace import RAW
from inspector.view.pane import View
from inspector.view.session.dock import DockTab
from inspector.view.session.session import Session
from inspector.view.session.state import StepKind
from inspector.view.text.embedder import embedder_lines
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import (
    BY_AN_ADAPTER,
    NOT_COVERED,
    PlaceLink,
    StyledText,
    as_sentence,
    finding_line,
    ledger_balance,
    ledger_table,
    routing_lines,
    short_label,
    sizes_line,
    stage_title,
    verdict_in_tones,
)

if TYPE_CHECKING:  # slow to import, and the first screen needs neither
    from inspector.core.verify.verification import Verification

_INFERRED = "Red words reach no drawer. That is inferred from the whole file: the declaration is not checked."
_NAME_ONLY = "This is only a reserved name: it does nothing until an adapter supplies its code."
_NO_TURNS = "No turn could be read from this chat, so there is no conversation to show."
_AS_STORED = "The Drawers tab (3) shows the wing and the room that each drawer has in the palace."
_AS_MINED_AGAIN = "That is for the file, cut at these sizes. The Drawers tab (3) marks those that the palace holds."
_ABOUT_UNSEEN = "A search may miss that text. n goes to it, < shrinks the drawers, e explains."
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


def _link_to(session: Session, finding: Finding) -> PlaceLink:
    advised = session.advise(finding) if session.advise else finding
    return PlaceLink(finding_line(advised), finding.places, session.stage_of(finding))


def _failure(session: Session) -> StageError | None:
    """Give the error of the stage that failed, led by that stage's name."""
    trace = session.trace
    if not session.ready or not trace.error:
        return None
    failed = next(stage for stage in trace.all_stages if stage.error)
    name = stage_title(trace, failed.number) if trace.stages else "decoding"
    return StageError(f"{name}: {trace.error}", trace.error.detail)


def _in_verdict(session: Session, verdict: "Verification") -> list[ListedProblem]:
    """List all that a verdict tells of, in every source, notes included."""
    found = [_problem(one.severity, one.message) for one in verdict.listed_problems()]
    if verdict.breaks_declaration or not (verdict.conforms or verdict.breaks_contract):
        found.insert(0, _problem("error", verdict.explanation()[0]))
    for finding, label in zip(verdict.findings, verdict.finding_sources, strict=True):
        item = label if len(verdict.items) > 1 else None
        line = [*([StyledText(f"{short_label(item)}: ", "strong")] if item else []), *finding_line(finding)]
        found.append(ListedProblem(finding.severity, PlaceLink(line, finding.places, session.stage_of(finding), item)))
    return sorted(found, key=lambda problem: SEVERITIES.index(problem.severity))


def _of_the_adapter(session: Session) -> list[ListedProblem] | None:
    """List what `inspector verify` reports, or give None if no adapter is being checked."""
    if not session.adapter_check or session.judgement:  # an audit has weighed a palace's drawers already
        return None
    verdict = session.adapter_check.verdict or session.tracer.stopped
    if isinstance(verdict, InspectorError):
        return [_problem("error", verdict)]
    return _in_verdict(session, verdict) if verdict else []


def problems(session: Session) -> list[ListedProblem]:
    """List all that is worth a look, worst first: an adapter's faults, or else findings and a stage that failed."""
    if (judged := _of_the_adapter(session)) is not None:
        return [problem for problem in judged if problem.severity != "note"]
    found = [
        ListedProblem(finding.severity, _link_to(session, finding))
        for finding in (session.trace.problems if session.ready else ())
        if finding.is_worth_a_look
    ]
    failure = _failure(session) or session.tracer.stopped
    has_its_finding = session.ready and isinstance(session.trace.error, NotIngested | Undecodable)
    if failure and not (has_its_finding and any(problem.severity == "error" for problem in found)):
        found.append(_problem("error", failure))
    return sorted(found, key=lambda problem: SEVERITIES.index(problem.severity))


def doubts(session: Session) -> list[Finding]:
    """List the findings that leave the open source not checked."""
    if not session.ready:
        return []
    trace = session.trace
    if _of_the_adapter(session) is not None:
        return [finding for finding in session.verdict.findings if finding.leaves_unchecked] if session.verdict else []
    found = [finding for finding in trace.problems if finding.leaves_unchecked]
    return found + (for_want_of_an_adapter(trace.source, trace.pipeline) if session.request.mining else [])


def tab_label(session: Session, tab: DockTab) -> str:
    """Give a tab's label. That of the findings has the same count as the header."""
    if tab is DockTab.FINDINGS and (count := len(problems(session))):
        return f"{tab.value} {count}"
    return f"{tab.value} ?" if tab is DockTab.FINDINGS and doubts(session) else tab.value


def finding_links(session: Session) -> list[PlaceLink]:
    """List the findings. Notes would bury a warning, so beside one they are only counted until the user asks again."""
    links = [problem.link for problem in problems(session)]
    judged = _of_the_adapter(session)
    if not session.ready or (judged is not None and not session.verdict):
        return links or [_row("The findings come once tracing has finished.")]
    if judged is None:
        links += (_link_to(session, one) for one in doubts(session))
        own = (finding for finding in session.findings if not finding.needs_telling)
        notes = [_link_to(session, note) for note in own]
    else:
        notes = [problem.link for problem in judged if problem.severity == "note"]
    if links and notes and not session.dock.with_notes:
        return [*links, _row(f"{counted(len(notes), 'note')}: press f again")]
    return [*links, *notes] or [_row("No findings."), _row(NOT_COVERED)]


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


def _about_this_source(session: Session, verdict: "Verification") -> list[StyledText]:
    """Say so if the open source is sound, while the declaration fails on another."""
    verdicts, case = {item.source_file: item.verdict for item in verdict.items}, session.case
    is_sound = case is not None and verdicts.get(case.label) == "conforms" and "violation" in verdicts.values()
    return [StyledText("The open source is reproduced: press ] or i for the others.", "dim")] if is_sound else []


def verdict_page(session: Session) -> list[StyledText]:
    """Give the verdict on the drawers of the adapter or the palace, and what to do about it."""
    if session.judgement:
        return list(session.judgement)
    check, verdict = session.adapter_check, session.verdict
    if not check or not verdict or not check.verification:
        failure = (check and check.verdict) or session.tracer.stopped
        return _error_lines(failure) if isinstance(failure, InspectorError) else [StyledText("Checking…", "dim")]
    headline, *rest = verdict_in_tones(verdict)
    if verdict.repair:  # the repair matters more, and room is short
        rest.sort(key=lambda line: line.tone in ("warning", "dim"))
    if not check.is_edited(session.state.pipeline):
        return [headline, *_about_this_source(session, verdict), *rest]
    headline = headline._replace(text=f"With the pipeline in the panel declared: {headline.text}")
    if verdict.order is None or verdict.breaks_declaration or verdict.not_checked:
        return [headline, *rest]
    mended = replace(check.verification, order=verdict.order, repair="the pipeline in the panel")
    code = (StyledText(printable(f"    {line}")) for line in mended.corrected_declaration())
    return [headline, StyledText("Your file is as it was. Declare this in the adapter:"), *code, *rest]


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
    if before and before.room and after.room and before.room != after.room:
        effect += f". The room `{before.room}` became `{after.room}`"
    return [StyledText(printable(f"{session.state.last_edit} {effect}."), "strong")]


def _about_the_routing(session: Session) -> list[StyledText]:
    """Give the reasons for the wing and the room, and list the rooms that the mine chose from."""
    if session.stored_drawers:
        return [StyledText(_AS_STORED)]
    routing = session.trace.routing if session.ready else None
    if not routing or not (reasons := routing_lines(routing)):
        return []
    lines = [StyledText(as_sentence(reason), "strong") for reason in reasons]
    if routing.rooms:
        lines.append(StyledText("The rooms and their keywords (e explains the rules):", "dim"))
    for name, keywords in routing.rooms:
        lines.append(StyledText(printable(f"{name}: {', '.join(keywords) or 'only its name'}"), "dim"))
    return lines


def _about_the_embedder(session: Session) -> list[StyledText]:
    """Say how much of the source the embedder reads, or why that is not known."""
    trace = session.trace
    if not trace.embedder:
        return []
    embedding = trace.embedding if session.ready else None
    lines = embedder_lines(trace.embedder, embedding)
    if embedding and session.stored_drawers:
        lines.append(StyledText(_AS_MINED_AGAIN, "dim"))
    if embedding and (embedding.share_past or embedding.unknown_tokens):
        return [*lines, StyledText(_ABOUT_UNSEEN, "dim")]
    return [*lines, StyledText("A search picks its candidates by what the embedder has read. e explains.", "dim")]


def _about_the_step(session: Session) -> list[StyledText]:
    step, lines = session.state.step, []
    if step.transform.identity:
        lines.append(StyledText(_NAME_ONLY, "warning"))
    if session.chat and not session.chat.has_turns:
        lines.append(StyledText(_NO_TURNS, "warning"))
    if session.ready and (exclusion := session.trace.exclusion):
        lines.append(StyledText(printable(f"No drawer: {exclusion.reason}"), "warning"))
    if step.kind is StepKind.CHUNKER and (mine := session.state.pipeline.mine):
        lines.append(StyledText(f"Drawers of {sizes_line(mine)}.", "strong"))
    about = {StepKind.WING_AND_ROOM: _about_the_routing, StepKind.EMBEDDER: _about_the_embedder}.get(step.kind)
    lines += (about and about(session)) or [StyledText(printable(step.transform.description.does))]
    if step.transform.origin:
        loaded = f"Loaded from {step.transform.origin}. Its changes are worked out from its input and output."
        lines.append(StyledText(printable(loaded), "warning"))
    if step.enabled and step.stage in session.tracer.order_hints:
        lines.append(StyledText(_ORDER_MATTERS, "dim"))
    if not session.adapter_check and assumes_an_adapter(session.trace.source, session.trace.pipeline):
        lines.append(StyledText(BY_AN_ADAPTER, "dim"))
    return lines


def why_page(session: Session, *, with_trouble: bool = True) -> list[StyledText]:
    """Tell what the last edit did, and then the story of what is under the cursor, or else about the selected step."""
    lines, wrong = _effect_of_edit(session), trouble(session) if with_trouble else []
    if story := session.pane.story:
        is_first_look = not session.comparison and session.tracer.visible is not session.trace
        fate = [StyledText(story.fate, "strong"), *filter(None, [story.unseen, story.whereabouts])]
        if is_first_look and not story.stage and session.view is not View.DRAWERS:
            fate = [StyledText("what becomes of it is not known yet", "dim")]
        return [*lines, StyledText(story.identity, "dim"), *fate, *wrong[:1]]
    if wrong:
        return wrong
    if session.state.shows_adapter and session.shows_whole_file:
        return [StyledText(_INFERRED)]
    if comparison := session.comparison:
        verdict = "The two outputs are the same." if comparison.same else "The two outputs differ."
        return [StyledText(f"{verdict} ✂ marks a cut between drawers." if comparison.cuts else verdict)]
    return [*lines, *_about_the_step(session)]
