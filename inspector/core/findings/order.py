"""Finding the neighbouring transforms whose swap would change the output."""

from collections.abc import Iterable
from itertools import pairwise

from inspector.core.accounts.infer import common_prefix
from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.finding import Finding
from inspector.core.runs.pipeline import RAW, StagePlan
from inspector.core.runs.run import Place, Run
from inspector.core.sources.source import Source
from inspector.core.system.errors import StageError
from inspector.core.transforms.transform import Transform


def _neighbours(plan: StagePlan) -> dict[int, tuple[Transform, Transform]]:
    """Return each pair of neighbouring transforms, by the stage of the first."""
    stages = plan.between(RAW, plan.last_transform)
    return {first: (plan[first].transform, plan[second].transform) for first, second in pairwise(stages)}


def difference(run: Run, stage: int) -> Place | None:
    """Return where the output first differs if `stage` and the next are swapped, or None if it stays the same."""
    last = run.plan.last_transform
    following, *rest = run.plan.between(stage, last)
    try:
        is_idle = run.text(stage) is run.input(stage)
        text = run.text(following) if is_idle else _apply_stage(run, following, run.input(stage))
        if text is run.input(stage) and run.text(following) is run.text(stage):  # the next does nothing, either way
            return None
        text = _apply_stage(run, stage, text)
        for later in rest:
            if text == run.input(later):
                return None
            text = _apply_stage(run, later, text)
    except StageError:
        return Place(run.own_start)
    if text == run.text(last) or (run.margins and _differs_only_in_margins(run, text)):
        return None
    return run.place(last, max(common_prefix(text, run.text(last)), run.own(last)[0]))


def _apply_stage(run: Run, stage: int, text: str) -> str:
    """Apply one stage's transform to a text other than its usual input."""
    return run.plan[stage].transform.effect(text, run.provenance).output


def _differs_only_in_margins(run: Run, text: str) -> bool:
    """Tell whether `text` differs from the run's output only in the overlap with neighbouring blocks."""
    assert run.margins
    own, lead, trail = run.own_text(run.last_transform), run.margins.lead[RAW], run.margins.trail[RAW]
    return own in text and bool(lead or text.startswith(own)) and bool(trail or text.endswith(own))


def worth_swapping(plan: StagePlan, among: Iterable[int] | None) -> list[int]:
    """List the stages, of `among` or of all, where neither the stage nor the next is a decoder or the identity."""
    neighbours = _neighbours(plan)
    return [
        stage
        for stage in (neighbours if among is None else among)
        if not any(transform.decodes or transform.identity for transform in neighbours[stage])
    ]


def sensitive_stages(runs: Iterable[Run], candidates: list[int]) -> dict[int, Place]:
    """Find the candidates whose swap with the next stage changes the output, and where each first does."""
    found: dict[int, Place] = {}
    for run in runs if candidates else ():
        for stage in candidates:
            if stage not in found and (place := difference(run, stage)):
                found[stage] = place
        if len(found) == len(candidates):
            break
    return found


def free_stages(plan: StagePlan) -> list[int]:
    """List the stages that are not in one family with the next. Within a family the order matters by design."""
    pairs = _neighbours(plan).items()
    return [stage for stage, (first, second) in pairs if not second.family or second.family != first.family]


def order_findings(sensitive: dict[int, Place], source: Source, plan: StagePlan) -> list[Finding]:
    """Make a note for each sensitive stage, unless it and the next are of one family."""
    findings = []
    for stage in free_stages(plan):
        if place := sensitive.get(stage):
            first, second = _neighbours(plan)[stage]
            message = f"Swapping {first.name} and {second.name} changes the output"
            line = source.line_at(place.raw_offset)
            findings.append(
                Finding(FindingKind.ORDER_MATTERS, "note", message, first.name, place.raw_offset, line, places=(place,))
            )
    return findings
