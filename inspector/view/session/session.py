"""One open inspector: the state, what has been worked out from it, and what is still being worked out.

Front ends change it through `commands`, and draw whatever it then holds. Reading it changes nothing: each change, and
each result from the background, brings what is in view up to date before it returns.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.core.analysis.findings import Finding
from inspector.core.errors import InspectorError
from inspector.core.mining.settings import MineOptions
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.pipeline.request import Request
from inspector.core.sources.source import Container, Source
from inspector.core.tracing import RAW, Place, Trace
from inspector.core.verify.comparison import Comparison
from inspector.view.diff.layout import Geometry
from inspector.view.diff.viewport import Viewport
from inspector.view.session.browsing import Browser
from inspector.view.session.contrast import Contrasts
from inspector.view.session.diffing import Diffing
from inspector.view.session.state import State, StepKind
from inspector.view.session.verifying import Verifying
from inspector.view.work.background import Background, Job, Post
from inspector.view.work.tracer import MakeTrace, Tracer

if TYPE_CHECKING:  # these are slow to import, and many sessions need none of them
    from inspector.core.verify.subject import Checkable, Checked
    from inspector.view.conversation.viewport import ConversationViewport
    from inspector.view.session.conversing import Conversing


class Notice(NamedTuple):
    text: str
    trouble: bool = False


class Session:
    def __init__(
        self,
        source: Source,
        request: Request,
        post: Post,
        container: Container | None = None,
        make_trace: MakeTrace = Trace,
        size: tuple[int, int] = (80, 20),
    ) -> None:
        self.request = request
        self.browser = Browser(container) if container else None
        self.item_id = source.item
        self.state = State.start(source, request.pipeline_for(source))
        self.background = Background(lambda finish: post(partial(self._after, finish)))
        self.tracer = Tracer(source, self.state.pipeline, self.background, make_trace)
        self.contrasts = Contrasts(self.background, self.tracer)
        self.verifying: Verifying | None = None
        self.size = size
        self._notices: list[Notice] = []
        self._diffing, self._diff_is_behind = Diffing(), True
        self.conversing: Conversing | None = None
        self._update_viewport()

    # Reading

    @property
    def container(self) -> Container | None:
        return self.browser.container if self.browser else None

    @container.setter
    def container(self, container: Container | None) -> None:
        if container is not self.container:
            self.browser = Browser(container) if container else None

    def _diffed(self) -> Diffing:
        if self._diff_is_behind:
            conversation = self.conversing.conversation if self.conversing else None
            self._diffing.update(self.state, self.tracer, self.comparison, conversation, self.size)
            self._diff_is_behind = False
        return self._diffing

    @property
    def viewport(self) -> Viewport:
        return self._diffed().viewport

    @property
    def geometry(self) -> Geometry:
        return self._diffed().geometry

    @property
    def turns_view(self) -> "ConversationViewport | None":
        """The conversation, if that is what is shown in place of the diff."""
        state, conversing = self.state, self.conversing
        is_wanted = state.as_conversation and not (state.off_conversation or state.contrast or state.on_adapter)
        return conversing.viewport if is_wanted and conversing and conversing.has_turns else None

    @property
    def in_view(self) -> "Viewport | ConversationViewport":
        return self.turns_view or self.viewport

    @property
    def trace(self) -> Trace:
        return self.tracer.trace

    @property
    def ready(self) -> bool:
        return self.tracer.ready

    @property
    def findings(self) -> list[Finding]:
        return self.trace.findings_with(self.tracer.order_hints) if self.ready else []

    @property
    def comparison(self) -> Comparison | None:
        """What the diff shows in place of the trace, if anything."""
        outcome = self.contrasts.outcome(self.state)
        return outcome if isinstance(outcome, Comparison) else None

    @property
    def waits_for_user_code(self) -> bool:
        busy = self.background.busy
        return self.tracer.runs_user_code or busy(Job.RUN_ADAPTER) or busy(Job.LOAD_CODE)

    @property
    def can_repair(self) -> bool:
        repair = self.verifying.repair if self.verifying else None
        return repair is not None and repair.names != self.state.pipeline.names

    @property
    def request_as_edited(self) -> Request:
        """What would give other sources the pipeline and the sizes that are in the panel."""
        pipeline, request = self.state.pipeline, self.request
        if pipeline == request.pipeline_for(self.state.source):
            return request
        mining = pipeline.mine and MineOptions.of(pipeline.mine)
        return replace(request, pipeline=pipeline, mining=mining)

    def stage_of(self, finding: Finding) -> int:
        """The transform to blame, or else the raw stage."""
        return next((stage.number for stage in self.trace.stages if stage.name == finding.stage), RAW)

    # Changing

    def set(self, state: State) -> None:
        before, self.state = self.state, state
        was, now = before.pipeline, state.pipeline
        if before.source is not state.source or (was.transforms, was.mine) != (now.transforms, now.mine):
            self.tracer.retrace(state.source, state.pipeline)
        self._update_contrasts()
        self._update_viewport()

    def change(self, **fields: Any) -> None:
        self.set(replace(self.state, **fields))

    def resize(self, width: int, height: int) -> None:
        self.size = width, max(height, 1)
        self._update_viewport()

    def tell(self, text: object, *, trouble: bool = False) -> None:
        self._notices.append(Notice(str(text), trouble))

    def take_notices(self) -> list[Notice]:
        notices, self._notices = self._notices, []
        return notices

    def open(self, source: Source, pipeline: Pipeline | None = None) -> None:
        """Show another source from its start. The pipeline stays, unless the source calls for another."""
        state = self.state
        if (
            pipeline is None
            and not self.verifying
            and self.request.pipeline_for(source) != self.request.pipeline_for(state.source)
        ):
            if state.pipeline != self.request.pipeline_for(state.source):
                self.tell("this source calls for another pipeline: undo brings back the one that you edited")
            pipeline = self.request.pipeline_for(source)
            state = replace(state, fold=State.start(source, pipeline).fold)
        self._diffing.forget_places()
        self.conversing = None
        self.set(replace(state.use(pipeline) if pipeline else state, source=source, off_conversation=False))

    def close(self) -> None:
        self.background.cancel()
        self.tracer.release()

    def open_item(self, item_id: str, *, at_end: bool = False) -> None:
        """One that fails to open is shown as empty: the next can be reached, and the last is not taken for it."""
        if not self.browser:
            return
        try:
            self.item_id, source = self.browser.open(item_id, self.request.as_mined, at_end=at_end)
        except InspectorError:
            self.item_id = item_id
            self.open(Source(f"{item_id} (cannot be opened)", b""), self.state.pipeline)
            raise
        self.open(source)

    def go_to(self, place: Place, stage: int = RAW) -> None:
        """Show a place, in a diff that includes the work of `stage`."""
        state = replace(self.state, contrast=None)
        stage = stage if stage < len(self.trace.all_stages) else RAW  # it may be of a pipeline since edited
        in_diff = stage == RAW or self.trace.all_stages[stage] in self.trace.between(state.stages)
        if state.on_adapter or not in_diff:
            state = state.select_stage(self.trace.last_transform.number if stage == RAW else stage)
        in_no_turn = self.conversing is not None and not self.conversing.holds(place)
        self.set(replace(state, against_previous=state.against_previous and stage != RAW, off_conversation=in_no_turn))
        self.viewport.go_to(place)
        if self.conversing and not in_no_turn:
            self.conversing.go_to(place)

    def ask(self, job: Job, question: Callable[[Trace], Any], done: Callable[[Any], None]) -> None:
        """Put a question to the current trace. `done` gets the answer, now or later; an error becomes a notice."""

        def answered(result: Any) -> None:
            if isinstance(result, InspectorError):
                self.tell(result, trouble=True)
            else:
                done(result)

        self.tracer.ask(job, question, answered)

    def retrace(self) -> None:
        self._after(partial(self.tracer.retrace, self.state.source, self.state.pipeline))

    def cancel(self) -> None:
        self._after(self.tracer.cancel)

    def verify(self, subject: "Checkable", judgement: Sequence[str] = ()) -> None:
        """Run the adapter, or read the drawers, in the background."""
        from inspector.core.verify.subject import check  # slow to import, and most sessions verify nothing

        self.verifying = self.verifying or Verifying(subject, judgement)
        self.change(has_adapter=True)
        self.background.submit(Job.RUN_ADAPTER, partial(check, subject, self.request.catalogue), self._verified)

    def stop_verifying(self) -> None:
        self.background.cancel(Job.RUN_ADAPTER)
        self.contrasts.forget_drawers()
        self.verifying = None
        self.set(replace(self.state, has_adapter=False, contrast=None).select(self.state.selected))

    def _verified(self, result: "Checked | InspectorError") -> None:
        assert self.verifying
        if isinstance(result, InspectorError):
            self.verifying = Verifying(self.verifying.subject, self.verifying.judgement)
            self.contrasts.forget_drawers(result)
            self.set(self.state.select_kind(StepKind.ADAPTER))
            return
        self.contrasts.forget_drawers(None if result.claim else InspectorError(str(result.verification.error)))
        if result.claim:
            self.request = replace(self.request, catalogue=result.claim.catalogue)
        state = self.verifying.accept(result, self.state)
        self.item_id = state.source.item or self.item_id
        if (container := self.verifying.container) and (case := self.verifying.case_of(state.source)):
            self.container, self.item_id = container, case.label
        self.set(state)

    # Keeping what is derived up to date

    def _after(self, change: Callable[[], None]) -> None:
        change()
        self._update_viewport()

    def _update_contrasts(self) -> None:
        state = self.state
        if state.contrast and not state.shows_adapter:
            try:
                self.contrasts.compare(state)
            except InspectorError:  # an edit has left nothing to contrast
                self.state = replace(state, contrast=None)
        if self.verifying and (case := self.verifying.case_of(state.source)):
            self.contrasts.check_drawers(state, case, self.verifying.rules)
        elif self.verifying and self.verifying.claim:
            self.contrasts.forget_drawers(InspectorError("there are no drawers of this source to show"))

    def _update_viewport(self) -> None:
        if self.trace.source.is_chat:
            from inspector.view.session.conversing import Conversing  # slow to import, and text does not need it

            self.conversing = self.conversing or Conversing(self.trace.source, self.background)
            self.conversing.update(self.tracer, self.state, *self.size)
        else:
            self.conversing = None
        self._diff_is_behind = True
        if not self.turns_view:
            self._diffed()
