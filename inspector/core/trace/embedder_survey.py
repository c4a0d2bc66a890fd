"""Adding up what the embedder reads of a source, with any coverage, once its drawers are known."""

from inspector.core.findings.not_embedded import not_embedded
from inspector.core.runs.unseen import EmbeddedText
from inspector.core.trace.coverage import Coverage
from inspector.core.trace.survey import SurveyedEmbedding


def survey_embedding(coverage: Coverage, embedded: EmbeddedText) -> SurveyedEmbedding:
    """Read the source's drawers, or a sample of them, and place the warning if there is one."""
    placed = coverage.placed()
    assert placed
    totals = embedded.embedding(placed.own)
    if not totals.first_unseen:
        return SurveyedEmbedding(totals, None)
    drawer, at = totals.first_unseen
    offset = next(embedded.in_text(drawer, at, at + 1)).start
    run = coverage.run_with_output(offset)
    assert run.placed
    last = run.last_transform
    place = run.place(last, min(offset - run.placed.base, run.length(last) - 1))  # a drawer may reach the next item
    return SurveyedEmbedding(
        totals, not_embedded(embedded.embedder, totals, place, coverage.source.line_at(place.raw_offset))
    )
