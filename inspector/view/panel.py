"""What the panels around the diff say. Every string here is safe to show as it is."""

from typing import NamedTuple

from inspector.core.errors import InspectorError, StageError
from inspector.core.trace import Stage
from inspector.view.glyphs import counted, printable
from inspector.view.session import Session
from inspector.view.story import story
from inspector.view.wording import Said, stage_title, tone_of, verdict_lines


class PanelRow(NamedTuple):
    number: str
    name: str
    status: Said
    enabled: bool = True
    fixed: bool = False  # not a step of the pipeline
    order_matters: bool = False
    loaded: bool = False


def _status(session: Session, stage: Stage) -> Said:
    if not session.ready:
        return Said("stopped", "error") if session.stopped else Said("…", "dim")
    return Said(stage.summary, tone_of(stage))


def _adapter_status(session: Session) -> Said:
    result = session.contrasts and session.contrasts.results.get("checking drawers")
    if session.background.busy("running the adapter") or not result:
        return Said("stopped", "error") if session.stopped else Said("…", "dim")
    if isinstance(result, InspectorError):
        return Said("error", "error")
    return Said("✓ conforms", "good") if result.same else Said("✗ differs", "error")


def panel_rows(session: Session) -> list[PanelRow]:
    stages = iter(session.trace.stages)
    rows = []
    for transform, enabled in session.state.pipeline.steps:
        name, loaded = printable(transform.name), bool(transform.origin)
        if enabled:
            stage = next(stages)
            rows.append(
                PanelRow(
                    str(stage.number),
                    name,
                    _status(session, stage),
                    True,
                    False,
                    stage.number in session.hints,
                    loaded,
                )
            )
        else:
            rows.append(PanelRow("", name, Said("off", "dim"), enabled=False, loaded=loaded))
    sanitizer = session.trace.sanitizer_stage
    status = _status(session, sanitizer)
    if session.ready and sanitizer.sanitizer_flags:
        status = Said(f"⚑ {status.text}", "warning")
    rows.append(PanelRow("", "write sanitizer", status, fixed=True))
    if session.state.has_adapter:
        rows.append(PanelRow("", "adapter output", _adapter_status(session), fixed=True))
    return rows


def sanitizer_lines(session: Session) -> tuple[str, list[Said]]:
    """A title, and the sanitizer's verdict on the selected stage's output."""
    stage = min(session.state.stage, len(session.trace.stages))
    title = f"Sanitizer, on stage {stage}" if stage else "Sanitizer, on raw text"
    if not session.ready:
        return title, [Said("…", "dim")]
    if stage > session.trace.last_viewable or (not stage and session.trace.error):
        return title, [Said("no output to check", "dim")]
    return title, verdict_lines(session.trace.coverage.verdict(stage))


def diff_titles(session: Session) -> tuple[str, str]:
    diff = session.viewport.diff
    return stage_title(diff.trace, diff.stages[0]), stage_title(diff.trace, diff.stages[1])


def status_line(session: Session) -> Said:
    """Progress while there is work, and then what was found."""
    if session.background.busy("tracing") or not session.ready:
        return Said(printable(session.background.progress) + " · esc cancels" * session.waits_for_user_code, "dim")
    problems = session.trace.problems
    counts = [
        (sum(finding.severity == severity for finding in problems), severity) for severity in ("error", "warning")
    ]
    found = ", ".join(counted(*count) for count in counts if count[0])
    text = " · ".join(filter(None, [printable(session.background.progress), found or "no warnings"]))
    return Said(text, "error" if counts[0][0] else "warning" if found else "dim")


def trouble(session: Session) -> list[Said]:
    """Why the diff does not show what is selected, if it does not."""
    contrasts, state = session.contrasts, session.state
    error: InspectorError | None = session.stopped
    if contrasts and state.on_adapter and contrasts.verification:
        found = contrasts.verification
        lines = [Said(printable(line)) for line in found.explanation(declaration=False)]
        declaration = [Said(printable(line), "dim") for line in found.explanation()[len(lines) :]]
        if not found.conforms and contrasts.shown and contrasts.shown.same:
            names = printable(", ".join(state.pipeline.names))
            return [Said("The pipeline in the panel conforms. Declare it in the adapter:", "good"), Said(names)]
        return [lines[0]._replace(tone="good" if found.conforms else "error"), *lines[1:], *declaration]
    if contrasts and isinstance(contrasts.current, InspectorError):
        error = contrasts.current
    elif session.ready and session.trace.error and max(state.stage, 1) > session.trace.last_viewable:
        failed = session.trace.last_viewable + 1
        name = stage_title(session.trace, failed) if session.trace.stages else "decoding"
        error = StageError(f"{name}: {session.trace.error}", session.trace.error.detail)
    if not error:
        return []
    return [
        Said(printable(error), "error"),
        *(Said(printable(line), "dim") for line in getattr(error, "detail", "").splitlines()),
    ]


def detail_lines(session: Session) -> list[Said]:
    """The story of the character under the cursor, or else a word on the selected row."""
    viewport, state = session.viewport, session.state
    if told := viewport.cursor and story(viewport.diff, viewport.cursor):
        return [Said(told.identity, "dim"), Said(told.fate, "strong")]
    if session.contrasts and (shown := session.contrasts.shown):
        verdict = "The two outputs are the same." if shown.same else "The two outputs differ."
        return [Said(verdict + (" ✂ marks a cut between drawers." if shown.cuts else ""), "plain")]
    transform = state.step.transform if state.step else session.trace.sanitizer_stage.transform
    lines = [Said(printable(transform.page.does), "plain")]
    if transform.identity:
        lines.insert(0, Said("identity: no adapter supplies this", "warning"))
    if transform.origin:
        lines.append(Said(printable(f"Loaded from {transform.origin}; its account is inferred."), "warning"))
    if state.step and state.step.enabled and state.stage in session.hints:
        lines.append(Said(f"⇅ Swapping it with stage {state.stage + 1} would change the output (S shows how).", "dim"))
    return lines
