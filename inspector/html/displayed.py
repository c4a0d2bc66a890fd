"""The traces that Python's users get: the core's, able to show themselves in a notebook."""

from typing import cast

from inspector.core import tracing
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.sources.source import Source


class Stage(tracing.Stage):
    """One transform's part in a trace. If it failed or never ran, `output` is None and its counts are 0."""

    pipeline: Pipeline  # and not the trace, which would make a cycle

    def _repr_html_(self) -> str:
        from inspector.html.display import stage_html  # slow to import, and only a notebook asks

        coverage = self._covered(tracing.Need.OUTPUT)
        return stage_html(tracing.Trace(coverage.source, self.pipeline, lambda *_: coverage), self)


class Trace(tracing.Trace):
    """What a pipeline does to a source. Make one with `inspector.trace`."""

    stage_type = Stage

    def __init__(self, source: Source, pipeline: Pipeline) -> None:
        super().__init__(source, pipeline)
        for stage in cast(list[Stage], self.all_stages):
            stage.pipeline = pipeline

    def _repr_html_(self) -> str:
        from inspector.html.display import trace_html  # slow to import, and only a notebook asks

        return trace_html(self)
