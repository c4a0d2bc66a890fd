"""What the panels around the diff say. Every string here is safe to show as it is."""

from collections import Counter
from typing import NamedTuple

from inspector.core.analysis.findings import SEVERITIES
from inspector.core.errors import InspectorError, StageError
from inspector.core.tracing import RAW, Stage, StageKind
from inspector.view.diff.story import Story, story
from inspector.view.session.session import Session
from inspector.view.session.state import PanelStep, StepKind
from inspector.view.text.drawers import sizes_line
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import Said, stage_title, tone_of, verdict_lines
from inspector.view.work.background import Job


class StepLine(NamedTuple):
    """One step of the side panel, in words."""

    name: str
    status: Said
    number: str = ""
    enabled: bool = True
    fixed: bool = False  # it is no transform, so it cannot be toggled or moved
    order_matters: bool = False
    loaded: bool = False


def _waiting(session: Session) -> Said:
    return Said("stopped", "error") if session.tracer.stopped else Said("…", "dim")


def _status(session: Session, stage: Stage) -> Said:
    if not session.ready:
        return _waiting(session)
    if stage.kind is StageKind.SANITIZER and stage.sanitizer_flags:
        return Said(f"⚑ {stage.summary}", "warning")
    is_quiet = session.state.source.is_chat and stage.ran and not stage.changed and not stage.transform.identity
    return Said("" if is_quiet else stage.summary, tone_of(stage))


def _adapter_status(session: Session) -> Said:
    outcome = session.contrasts.drawers
    if session.background.busy(Job.RUN_ADAPTER) or not outcome:
        return _waiting(session)
    if isinstance(outcome, InspectorError):
        return Said("error", "error")
    verifying = session.verifying
    if verifying and verifying.verification and verifying.verification.breaks_contract:
        return Said("✗ violation", "error")
    if verifying and (case := verifying.case_of(session.state.source)) and not case.has_bytes:
        return Said("not checked", "warning")
    return Said("✓ conforms", "good") if outcome.same else Said("✗ differs", "error")


def _chunker_line(session: Session, stage: Stage) -> StepLine:
    if not session.ready:
        return StepLine("cut into drawers", _waiting(session), fixed=True)
    if session.trace.exclusion:
        return StepLine("cut into no drawer", Said("✗ not mined", "warning"), fixed=True)
    status = Said(stage.summary if stage.changed else "", "plain")
    return StepLine(f"cut into {counted(session.trace.drawer_count or 0, 'drawer')}", status, fixed=True)


def _step_line(session: Session, step: PanelStep) -> StepLine:
    stage = session.trace.all_stages[step.stage]
    if step.kind is StepKind.ADAPTER:
        is_audit = session.verifying and session.verifying.judgement
        return StepLine("stored drawers" if is_audit else "adapter output", _adapter_status(session), fixed=True)
    if step.kind is StepKind.CHUNKER:
        return _chunker_line(session, stage)
    if step.kind is not StepKind.TRANSFORM:
        return StepLine(stage_title(session.trace, stage.number), _status(session, stage), fixed=True)
    name, loaded = printable(step.transform.name), bool(step.transform.origin)
    if not step.enabled:
        return StepLine(name, Said("off", "dim"), enabled=False, loaded=loaded)
    order_matters = stage.number in session.tracer.order_hints
    return StepLine(name, _status(session, stage), str(stage.number), order_matters=order_matters, loaded=loaded)


def step_lines(session: Session) -> list[StepLine]:
    return [_step_line(session, step) for step in session.state.steps]


def sanitizer_lines(session: Session) -> tuple[str, list[Said]]:
    """A title, and the sanitizer's verdict on the selected stage's output."""
    trace, step = session.trace, session.state.step
    stage = trace.all_stages[step.stage] if step.kind is StepKind.TRANSFORM else trace.last_transform
    is_raw = stage.kind is StageKind.RAW
    title = "Sanitizer, on raw text" if is_raw else f"Sanitizer, on stage {stage.number}"
    if not session.ready:
        return title, [Said("…", "dim")]
    verdict = None if is_raw and trace.error else stage.verdict
    return title, verdict_lines(verdict) if verdict else [Said("no output to check", "dim")]


def diff_title(session: Session) -> str:
    if session.turns_view:
        return session.turns_view.title
    diff = session.viewport.diff
    title = " → ".join(stage_title(diff.trace, stage) for stage in diff.stages)
    return f"(provisional) {title}" if diff.trace.is_provisional else title


def status_line(session: Session) -> Said:
    """Progress while there is work, and then what was found."""
    progress = printable(session.background.progress)
    if session.background.busy(Job.TRACE) or not session.ready:
        return Said(f"{progress} · esc cancels" if session.waits_for_user_code else progress, "dim")
    severities = Counter(finding.severity for finding in session.trace.problems)
    present = [severity for severity in SEVERITIES if severities[severity] and severity != "note"]
    found = ", ".join(counted(severities[severity], severity) for severity in present) or "no warnings"
    return Said(f"{progress} · {found}" if progress else found, present[0] if present else "dim")


def _verdict_on_adapter(session: Session) -> list[Said]:
    found = session.verifying and session.verifying.verification
    if not found:
        return []
    if session.verifying and (judgement := session.verifying.judgement):
        verdict, *advice = map(printable, judgement)
        return [Said(verdict, "good" if verdict == "conforms" else "warning"), *map(Said, advice)]
    if not found.conforms and not found.breaks_contract and session.comparison and session.comparison.same:
        if session.state.pipeline.names == found.declared_pipeline.names:
            failing = sum(item.verdict == "violation" for item in found.items)
            return [Said(f"violation in {failing:,} of {len(found.items):,} sources, though not in this one", "error")]
        names = printable(", ".join(session.state.pipeline.names))
        return [Said("The pipeline in the panel conforms. Declare it in the adapter:", "good"), Said(names)]
    headline, *rest = map(printable, found.explanation(declaration=False))
    declaration = [Said(printable(line), "dim") for line in found.explanation()[1 + len(rest) :]]
    return [Said(headline, "good" if found.conforms else "error"), *map(Said, rest), *declaration]


def _failure_in_view(session: Session) -> StageError | None:
    trace, selected = session.trace, session.trace.all_stages[session.state.step.stage]
    if not session.ready or not trace.error:
        return None
    failed = next(stage for stage in trace.all_stages if stage.error)
    if selected.ran and failed.reads != RAW:
        return None
    name = stage_title(trace, failed.number) if trace.stages else "decoding"
    return StageError(f"{name}: {trace.error}", trace.error.detail)


def trouble(session: Session) -> list[Said]:
    """Why the diff does not show what is selected, if it does not."""
    if session.state.on_adapter and (verdict := _verdict_on_adapter(session)):
        return verdict
    outcome = session.contrasts.outcome(session.state)
    error = outcome if isinstance(outcome, InspectorError) else _failure_in_view(session) or session.tracer.stopped
    if not error:
        return []
    return [Said(printable(error), "error"), *(Said(printable(line), "dim") for line in error.detail.splitlines())]


def story_under_cursor(session: Session) -> Story | None:
    if session.turns_view:
        return session.turns_view.story
    cursor = session.viewport.cursor
    return story(session.viewport.diff, cursor) if cursor else None


def detail_lines(session: Session) -> list[Said]:
    """The story of the character under the cursor, or else a word on the selected step."""
    step = session.state.step
    if told := story_under_cursor(session):
        is_preview = not session.comparison and session.tracer.visible is not session.trace
        if is_preview and not told.stage:
            return [Said(told.identity, "dim"), Said("what becomes of it is not known yet", "dim")]
        return [Said(told.identity, "dim"), Said(told.fate, "strong"), *filter(None, [told.whereabouts])]
    if comparison := session.comparison:
        verdict = "The two outputs are the same." if comparison.same else "The two outputs differ."
        return [Said(f"{verdict} ✂ marks a cut between drawers." if comparison.cuts else verdict)]
    lines = [Said(printable(step.transform.description.does))]
    if step.kind is StepKind.CHUNKER and (mine := session.state.pipeline.mine):
        lines.insert(0, Said(f"Drawers of {sizes_line(mine)}.", "strong"))
    if session.ready and (exclusion := session.trace.exclusion):
        lines.insert(0, Said(printable(f"No drawer: {exclusion.reason}"), "warning"))
    if session.conversing and not session.conversing.has_turns:
        lines.insert(
            0, Said("Nobody speaks in this chat, as far as it can be read: only the diff is shown.", "warning")
        )
    if step.transform.identity:
        lines.insert(0, Said("identity: no adapter supplies this", "warning"))
    if step.transform.origin:
        lines.append(Said(printable(f"Loaded from {step.transform.origin}; its account is inferred."), "warning"))
    if step.enabled and step.stage in session.tracer.order_hints:
        lines.append(Said("⇅ Swapping it with the next stage would change the output (S shows how).", "dim"))
    return lines
