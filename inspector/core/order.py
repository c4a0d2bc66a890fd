"""Which neighbouring stages could not be swapped without changing the output."""

from collections.abc import Iterable

from inspector.core.coverage import Coverage
from inspector.core.errors import StageError
from inspector.core.findings import Finding
from inspector.core.infer import common_prefix
from inspector.core.run import Place, Run
from inspector.core.transform import Provenance


def _difference(run: Run, stage: int, provenance: Provenance) -> Place | None:
    """Where the output first differs if `stage` and the next are swapped."""
    transforms, last = run.transforms, len(run.transforms)
    try:
        text = transforms[stage].effect(run.text(stage - 1), provenance).output
        text = transforms[stage - 1].effect(text, provenance).output
        for later in range(stage + 1, last + 1):
            if text == run.text(later):
                return None
            if later < last:
                text = transforms[later].effect(text, provenance).output
    except StageError:
        return Place(run.start)
    return run.place(last, common_prefix(text, run.text(last)))


def sensitive_stages(coverage: Coverage, stages: Iterable[int] | None = None) -> dict[int, Place]:
    """Each stage whose swap with the next changes the output, and where it first does."""
    transforms = coverage.transforms
    candidates = [
        stage
        for stage in (range(1, len(transforms)) if stages is None else stages)
        if not any(t.decodes or t.identity for t in transforms[stage - 1 : stage + 1])
    ]
    found: dict[int, Place] = {}
    for run, _ in coverage.runs() if candidates and not coverage.failure else ():
        for stage in candidates:
            if stage not in found and (place := _difference(run, stage, coverage.source.provenance)):
                found[stage] = place
        if len(found) == len(candidates):
            break
    return found


def free_stages(coverage: Coverage) -> list[int]:
    """Two stages of one adapter's chain depend on each other by design, which is no finding."""
    families = [transform.family for transform in coverage.transforms]
    return [n for n in range(1, len(families)) if not families[n] or families[n] != families[n - 1]]


def order_findings(coverage: Coverage, known: dict[int, Place] | None = None) -> list[Finding]:
    free = free_stages(coverage)
    findings = []
    for stage, place in sorted((sensitive_stages(coverage, free) if known is None else known).items()):
        if stage in free:
            first, second = (transform.name for transform in coverage.transforms[stage - 1 : stage + 1])
            message = f"Swapping {first} and {second} changes the output"
            line = coverage.source.line_at(place.raw_offset)
            findings.append(Finding("order_matters", "note", message, first, place.raw_offset, line, places=(place,)))
    return findings
