"""Which neighbouring transforms could not be swapped without changing the output."""

from collections.abc import Iterable
from itertools import pairwise

from inspector.core.accounts.infer import common_prefix
from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.finding import Finding
from inspector.core.runs.pipeline import RAW, Plan
from inspector.core.runs.run import Place, Run
from inspector.core.sources.source import Source
from inspector.core.system.errors import StageError
from inspector.core.transforms.transform import Transform


def _neighbours(plan: Plan) -> dict[int, tuple[Transform, Transform]]:
    """Each transform that has another after it, with that other, by the first one's stage."""
    stages = plan.between(RAW, plan.last_transform)
    return {first: (plan[first].transform, plan[second].transform) for first, second in pairwise(stages)}


def difference(run: Run, stage: int) -> Place | None:
    """Where the output first differs if `stage` and the next are swapped."""
    last = run.plan.last_transform
    following, *rest = run.plan.between(stage, last)
    try:
        is_idle = run.text(stage) is run.input(stage)
        text = run.text(following) if is_idle else _then(run, following, run.input(stage))
        if text is run.input(stage) and run.text(following) is run.text(stage):  # the next does nothing, either way
            return None
        text = _then(run, stage, text)
        for later in rest:
            if text == run.input(later):
                return None
            text = _then(run, later, text)
    except StageError:
        return Place(run.own_start)
    if text == run.text(last) or (run.margins and _differs_only_in_margins(run, text)):
        return None
    return run.place(last, max(common_prefix(text, run.text(last)), run.own(last)[0]))


def _then(run: Run, stage: int, text: str) -> str:
    return run.plan[stage].transform.effect(text, run.provenance).output


def _differs_only_in_margins(run: Run, text: str) -> bool:
    assert run.margins
    own, lead, trail = run.own_text(run.last_transform), run.margins.lead[RAW], run.margins.trail[RAW]
    return own in text and bool(lead or text.startswith(own)) and bool(trail or text.endswith(own))


def worth_swapping(plan: Plan, among: Iterable[int] | None) -> list[int]:
    neighbours = _neighbours(plan)
    return [
        stage
        for stage in (neighbours if among is None else among)
        if not any(transform.decodes or transform.identity for transform in neighbours[stage])
    ]


def sensitive_stages(runs: Iterable[Run], candidates: list[int]) -> dict[int, Place]:
    found: dict[int, Place] = {}
    for run in runs if candidates else ():
        for stage in candidates:
            if stage not in found and (place := difference(run, stage)):
                found[stage] = place
        if len(found) == len(candidates):
            break
    return found


def free_stages(plan: Plan) -> list[int]:
    """Two stages of one adapter's chain depend on each other by design, which is no finding."""
    pairs = _neighbours(plan).items()
    return [stage for stage, (first, second) in pairs if not second.family or second.family != first.family]


def order_findings(sensitive: dict[int, Place], source: Source, plan: Plan) -> list[Finding]:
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
