"""Adding up what the embedder reads of a source, with any coverage, once its drawers are known."""

from inspector.core.findings.finding import MAX_PLACES
from inspector.core.findings.not_embedded import not_embedded
from inspector.core.runs.unseen import EmbeddedText
from inspector.core.trace.coverage import Coverage
from inspector.core.trace.survey import SurveyedEmbedding

_PLACES_IN_BLOCKS = 3  # each may cost tracing a block again


def survey_embedding(coverage: Coverage, embedded: EmbeddedText) -> SurveyedEmbedding:
    """Read the source's drawers, or a sample of them, and place the warning if there is one."""
    placed = coverage.placed()
    assert placed
    totals = embedded.embedding(placed.own)
    if not totals.is_large_share:
        return SurveyedEmbedding(totals, None)
    places = []
    for drawer, at in totals.first_unseen[: _PLACES_IN_BLOCKS if totals.is_sample else MAX_PLACES]:
        offset = next(embedded.in_text(drawer, at, at + 1)).start
        run = coverage.run_with_output(offset)
        assert run.placed
        if offset - run.placed.base < run.length(run.last_transform):  # or else it is in a bundle's next item
            places.append(run.place(run.last_transform, offset - run.placed.base))
    return SurveyedEmbedding(totals, not_embedded(embedded.embedder, totals, coverage.source, places))
