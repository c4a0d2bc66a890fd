"""What the header and the side panel say. Every string here is safe to show as it is."""

from collections import Counter
from typing import NamedTuple

from inspector.core.finding_kinds import SEVERITIES
from inspector.core.system.errors import InspectorError
from inspector.core.trace import Stage, StageKind
from inspector.core.transforms.transform import Family
from inspector.view.session.dock_pages import doubts, problems
from inspector.view.session.session import Session
from inspector.view.session.state import PanelStep, StepKind
from inspector.view.text.embedder import embedder_status
from inspector.view.text.glyphs import clipped, counted, printable
from inspector.view.text.wording import StyledText, stage_title, tone_of, verdict_badge
from inspector.view.work.background import Job

_LONGEST_ROOM = 12  # which every room of a chat fits


class StepLine(NamedTuple):
    """One step of the side panel, in words."""

    name: str
    status: StyledText
    number: str = ""
    enabled: bool = True
    fixed: bool = False  # it is not a transform, so it cannot be toggled or moved
    order_matters: bool = False
    loaded: bool = False  # it is the user's own code
    heading: str = ""  # the family's name, over the first step of a family
    short_name: str = ""  # its name without that of its family
    short_status: str = ""  # for a narrow panel, if the status has a shorter form


def _waiting(session: Session) -> StyledText:
    return StyledText("stopped", "error") if session.tracer.stopped else StyledText("…", "dim")


def _is_only_shown(session: Session) -> bool:
    """Say whether the verdict is in, and holds no drawer to the pipeline's output of the open source."""
    return session.verdict is not None and not (session.case and session.case.has_bytes)


def _status(session: Session, stage: Stage) -> StyledText:
    if not session.ready:
        return _waiting(session)
    if _is_only_shown(session) and (stage.error or not stage.ran):  # no fault of the adapter's
        return StyledText("not run", "dim")
    if stage.kind is StageKind.SANITIZER and stage.sanitizer_flags:
        return StyledText(f"⚑ {stage.summary}", "warning")
    if stage.ran and stage.transform.identity:
        return StyledText("name only", "dim")
    is_quiet = session.state.source.is_chat and stage.ran and not stage.changed
    return StyledText("" if is_quiet else stage.summary, tone_of(stage))


def _adapter_status(session: Session) -> StyledText:
    verdict = session.adapter_check.verdict if session.adapter_check else None
    if session.background.busy(Job.RUN_ADAPTER) or not verdict:
        return _waiting(session)
    if isinstance(verdict, InspectorError):
        return StyledText("error", "error")
    if session.stored_drawers and not verdict.conforms:  # a palace declares nothing, and its file may have changed
        return StyledText("✗ differs", "error")
    return verdict_badge(verdict)


def _chunker_line(session: Session, stage: Stage) -> StepLine:
    if not session.ready:
        return StepLine("cut into drawers", _waiting(session), fixed=True)
    if session.trace.exclusion:
        return StepLine("cut into no drawer", StyledText("✗ not mined", "warning"), fixed=True)
    status = StyledText(stage.summary if stage.changed else "", "plain")
    return StepLine(f"cut into {counted(session.trace.drawer_count or 0, 'drawer')}", status, fixed=True)


def _routing_line(session: Session) -> StepLine:
    if session.stored_drawers:  # how that mine was run is not known, so a prediction could contradict the palace
        return StepLine("wing and room", StyledText("as stored", "dim"), fixed=True)
    if not session.ready:
        return StepLine("wing and room", _waiting(session), fixed=True)
    routing = session.trace.routing
    if not routing or routing.room is None:
        return StepLine("wing and room", StyledText("none", "dim"), fixed=True)
    wing = "no wing" if routing.wing is None else f"wing {printable(routing.wing)}"
    return StepLine(wing, StyledText(f"room {clipped(printable(routing.room), _LONGEST_ROOM)}"), fixed=True)


def _embedder_line(session: Session) -> StepLine:
    trace = session.trace
    if not session.ready or trace.embedder is None:
        status = _waiting(session)
    elif not trace.drawer_count:
        status = StyledText("none", "dim")
    else:
        status = embedder_status(trace.embedding) if trace.embedding else StyledText("not known", "note")
    return StepLine("embedder", status, fixed=True)


def _step_line(session: Session, step: PanelStep) -> StepLine:
    stage = session.trace.all_stages[step.stage]
    if step.kind is StepKind.ADAPTER:
        name = "stored drawers" if session.stored_drawers else "adapter output"
        return StepLine(name, _adapter_status(session), fixed=True)
    if step.kind is StepKind.CHUNKER:
        return _chunker_line(session, stage)
    if step.kind is StepKind.WING_AND_ROOM:
        return _routing_line(session)
    if step.kind is StepKind.EMBEDDER:
        return _embedder_line(session)
    if step.kind is StepKind.DECLARED_CHUNKER:
        made = counted(len(session.case.chunks) if session.case else 0, "drawer")
        return StepLine(printable(step.transform.name), StyledText(f"✂ {made}"), fixed=True)
    if step.kind is StepKind.ON_EACH_DRAWER:
        return StepLine(printable(step.transform.name), StyledText("per drawer", "dim"), fixed=True)
    if step.kind is not StepKind.TRANSFORM:
        return StepLine(stage_title(session.trace, stage.number), _status(session, stage), fixed=True)
    name, loaded = printable(step.transform.name), bool(step.transform.origin)
    if not step.enabled:
        return StepLine(name, StyledText("off", "dim"), enabled=False, loaded=loaded)
    order_matters = stage.number in session.tracer.order_hints
    line = StepLine(name, _status(session, stage), str(stage.number), order_matters=order_matters, loaded=loaded)
    has_both_counts = session.ready and stage.removed and stage.added
    return line._replace(short_status=f"−{stage.removed:,}") if has_both_counts else line


def step_lines(session: Session) -> list[StepLine]:
    """Describe each step. The steps of a family are indented under its name, and do not repeat it."""
    lines = []
    headed: set[Family | None] = {None}
    for step in session.state.steps:
        line, family = _step_line(session, step), step.transform.family
        heading = "" if family in headed else str(family)
        short_name = " " + line.name.removeprefix(f"{family}_") if family else line.name
        lines.append(line._replace(heading=heading, short_name=short_name))
        headed.add(family)
    return lines


def _sanitized_stage(session: Session) -> Stage:
    is_transform = session.state.step.kind is StepKind.TRANSFORM
    return session.trace.all_stages[session.state.shown_stage] if is_transform else session.trace.last_transform


def sanitizer_lines(session: Session) -> tuple[str, list[StyledText]]:
    """Give a title, and the flags that the write sanitizer would raise on the text that is shown."""
    stage = _sanitized_stage(session)
    is_raw = stage.kind is StageKind.RAW
    title = "Sanitizer, on raw text" if is_raw else f"Sanitizer, on stage {stage.number}"
    if not session.ready:
        return title, [StyledText("…", "dim")]
    if not (verdict := None if is_raw and session.trace.error else stage.verdict):
        return title, [StyledText("no output to check", "dim")]
    refusal = [StyledText(f"✗ {verdict.error}", "error")] if verdict.error else []
    flags = [StyledText(f"⚑ {flag}", "warning") for flag in verdict.flags]
    return title, [*refusal, *flags] or [StyledText("no flags", "dim")]


def status_line(session: Session) -> StyledText:
    """Report progress while there is work, and then count the errors and warnings of the Findings tab, if any."""
    progress = printable(session.background.progress)
    is_judging = session.background.busy(Job.RUN_ADAPTER) or session.background.busy(Job.JUDGE)
    if is_judging or session.background.busy(Job.TRACE) or not (session.ready or session.tracer.stopped):
        return StyledText(f"{progress} · esc cancels" if session.waits_for_user_code else progress, "dim")
    severities = Counter(problem.severity for problem in problems(session))
    present = [severity for severity in SEVERITIES if severities[severity]]
    found = [counted(severities[severity], severity) for severity in present]
    if flags := _sanitized_stage(session).sanitizer_flags if session.ready and not _is_only_shown(session) else []:
        found.append(counted(len(flags), "flag"))
    if is_unchecked := bool(doubts(session)):
        found.append("not checked")
    source = session.trace.source
    is_unopened = session.container and not (source.data or source.item)
    counts = ", ".join(found) or ("nothing is open" if is_unopened else "no warnings")
    tone = present[0] if present else "warning" if flags else "note" if is_unchecked else "dim"
    return StyledText(f"{progress} · {counts}" if progress else counts, tone)
