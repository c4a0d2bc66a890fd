"""Which neighbouring transforms could not be swapped without changing the output."""

from collections.abc import Iterable
from itertools import pairwise

from inspector.core.accounts.infer import common_prefix
from inspector.core.analysis.findings import Finding
from inspector.core.builtin.transform import Transform
from inspector.core.chats.provenance import Provenance
from inspector.core.errors import StageError
from inspector.core.pipeline.plan import RAW, Plan
from inspector.core.runs.run import Place, Run
from inspector.core.sources.source import Source


def _neighbours(plan: Plan) -> dict[int, tuple[Transform, Transform]]:
    """Each transform that has another after it, with that other, by the first one's stage."""
    stages = plan.between(RAW, plan.last_transform)
    return {first: (plan[first].transform, plan[second].transform) for first, second in pairwise(stages)}


def _difference(run: Run, stage: int, provenance: Provenance) -> Place | None:
    """Where the output first differs if `stage` and the next are swapped."""
    plan, last = run.plan, run.plan.last_transform
    following, *rest = plan.between(stage, last)
    try:
        text = plan[following].transform.effect(run.input(stage), provenance).output
        text = plan[stage].transform.effect(text, provenance).output
        for later in rest:
            if text == run.input(later):
                return None
            text = plan[later].transform.effect(text, provenance).output
    except StageError:
        return Place(run.start)
    return None if text == run.text(last) else run.place(last, common_prefix(text, run.text(last)))


def sensitive_stages(runs: Iterable[Run], source: Source, plan: Plan, among: Iterable[int] | None) -> dict[int, Place]:
    neighbours = _neighbours(plan)
    candidates = [
        stage
        for stage in (neighbours if among is None else among)
        if not any(transform.decodes or transform.identity for transform in neighbours[stage])
    ]
    if not candidates:
        return {}
    found: dict[int, Place] = {}
    for run in runs:
        for stage in candidates:
            if stage not in found and (place := _difference(run, stage, source.provenance)):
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
                Finding("order_matters", "note", message, first.name, place.raw_offset, line, places=(place,))
            )
    return findings
