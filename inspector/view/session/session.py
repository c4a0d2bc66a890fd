"""One open inspector: the state, what has been worked out from it, and what is still being worked out.

Front ends change it through `commands`, and draw whatever it then holds. Reading it changes nothing: each change, and
each result from the background, brings what is in view up to date before it returns.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.core.findings.finding import Finding
from inspector.core.mining.embedder import Embedder, UnknownEmbedder
from inspector.core.mining.settings import MineOptions
from inspector.core.runs.pipeline import Pipeline
from inspector.core.runs.request import Request
from inspector.core.sources.source import Container, Source
from inspector.core.system.errors import InspectorError
from inspector.core.trace import RAW, Drawer, Place, Trace
from inspector.core.verify.comparison import Comparison
from inspector.view.diff.pane import DiffPane
from inspector.view.drawers_pane import DrawersPane
from inspector.view.pane import Pane, View
from inspector.view.session.adapter_check import AdapterCheck
from inspector.view.session.contrast import Contrasts
from inspector.view.session.diff_updater import DiffUpdater
from inspector.view.session.dock import Dock, DockTab
from inspector.view.session.items import ItemList
from inspector.view.session.state import State, StepKind
from inspector.view.text.wording import StyledText
from inspector.view.work import questions
from inspector.view.work.background import Background, Job, Post
from inspector.view.work.tracer import Tracer

if TYPE_CHECKING:  # these are slow to import, and many sessions need none of them
    from inspector.core.findings.ledger import Ledger
    from inspector.core.findings.why import Match
    from inspector.core.verify.claim import Case, ClaimedDrawer
    from inspector.core.verify.subject import Checkable, CheckResult
    from inspector.core.verify.verification import Verification
    from inspector.view.conversation.pane import ConversationPane
    from inspector.view.session.conversation_updater import ConversationUpdater


_NO_DRAWERS = "There are no drawers."
_NONE_OF_ITS_OWN = "No drawer starts in this conversation. A drawer from an earlier one may hold its text."
_NO_MODE = "No mode is chosen, so nothing is cut into drawers. Choose one to see what `mempalace mine` would store."


class Notice(NamedTuple):
    """A passing message for the user. It is `trouble` if something was refused or went wrong."""

    text: str
    trouble: bool = False


class ResultSize(NamedTuple):
    """A measure of a pipeline's result, kept to tell the user what their last edit did."""

    characters: int
    drawers: int | None
    text: str | None  # only of a small source
    room: str | None


class Session:
    """A source that is open in the TUI or the widget.

    `post` is called from background threads, and must run the function that it is given in the front end's own thread.
    Background work waits for `may_start`, if that is given.
    """

    def __init__(
        self,
        source: Source,
        request: Request,
        post: Post,
        container: Container | None = None,
        size: tuple[int, int] = (80, 20),
        may_start: threading.Event | None = None,
    ) -> None:
        self.request = request
        self.item_list = ItemList(container) if container else None
        self.item_id = source.item
        self.state = State.start(source, request.pipeline_for(source))
        self.background = Background(lambda finish: post(partial(self._after, finish)), may_start)
        self.tracer = Tracer(source, self.state.pipeline, self.background)
        self.contrasts = Contrasts(self.background, self.tracer)
        self.adapter_check: AdapterCheck | None = None
        self.stored_drawers: Callable[[], list[Drawer]] | None = None  # reads those that a palace has of the source
        self.stored_embedder: Embedder | UnknownEmbedder | None = None  # the model of that palace
        self.judgement: Sequence[StyledText] = ()  # an audit's verdict on those drawers, and its advice
        self.advise: Callable[[Finding], Finding] | None = None  # gives a finding the advice that is safe in a palace
        self.dock = Dock()
        self.drawers_pane = DrawersPane()
        self.ledger: Ledger | InspectorError | None = None  # while its tab is open
        self.before_edit: ResultSize | None = None
        self.size = size
        self._drawers: list[Drawer] | InspectorError | None = None
        self._asked_of: dict[Job, object] = {}
        self._notices: list[Notice] = []
        self._diffing, self._diff_is_behind = DiffUpdater(), True
        self.chat: ConversationUpdater | None = None
        self._update_panes()

    # Reading

    @property
    def container(self) -> Container | None:
        return self.item_list.container if self.item_list else None

    @container.setter
    def container(self, container: Container | None) -> None:
        if container is not self.container:
            self.item_list = ItemList(container) if container else None

    def _diffed(self) -> DiffUpdater:
        if self._diff_is_behind:
            conversation = self.chat.conversation if self.chat else None
            self._diffing.update(self.state, self.tracer, self.comparison, conversation, self.size)
            self._diff_is_behind = False
        return self._diffing

    @property
    def diff_pane(self) -> DiffPane:
        """The diff, which is laid out now if it was hidden and has fallen behind."""
        return self._diffed().pane

    @property
    def has_conversation(self) -> bool:
        """Whether the source is a chat in which somebody speaks."""
        return self.chat is not None and self.chat.has_turns

    @property
    def views(self) -> list[View]:
        """The tabs of the main area."""
        return [view for view in View if view is not View.CONVERSATION or self.has_conversation]

    @property
    def view(self) -> View:
        """The view that the main area shows."""
        state = self.state
        if state.as_drawers:
            return View.DRAWERS
        is_wanted = state.as_conversation and not (state.off_conversation or state.contrast or state.on_adapter)
        return View.CONVERSATION if is_wanted and self.has_conversation else View.DIFF

    @property
    def conversation_pane(self) -> "ConversationPane | None":
        """The conversation's pane, or None if another view is shown."""
        return self.chat.pane if self.chat and self.view is View.CONVERSATION else None

    @property
    def pane(self) -> Pane:
        """The pane that is in view."""
        return self.drawers_pane if self.state.as_drawers else self.conversation_pane or self.diff_pane

    @property
    def dock_tabs(self) -> list[DockTab]:
        return self.dock.tabs(has_verdict=self.adapter_check is not None or bool(self.judgement))

    @property
    def usual_dock_tab(self) -> DockTab:
        """The tab that suits what the user is doing."""
        is_about_drawers = self.state.shows_adapter or bool(self.judgement and self.state.as_drawers)
        return self.dock.activity or (DockTab.VERDICT if is_about_drawers else DockTab.WHY)

    @property
    def dock_tab(self) -> DockTab:
        """The tab that is open."""
        chosen = self.dock.chosen
        return chosen if chosen and chosen in self.dock_tabs else self.usual_dock_tab

    @property
    def result_size(self) -> ResultSize | None:
        """A measure of the result, or None if it is not known yet or a stage failed."""
        trace = self.trace
        if not self.ready or trace.error or not (verdict := trace.last_transform.verdict):
            return None
        text, room = trace.output if trace.is_quick else None, trace.routing.room if trace.routing else None
        return ResultSize(verdict.original_length, trace.drawer_count, text, room)

    @property
    def trace(self) -> Trace:
        return self.tracer.trace

    @property
    def ready(self) -> bool:
        return self.tracer.ready

    @property
    def case(self) -> "Case | None":
        """The open source with its drawers, if those are being checked."""
        return self.adapter_check.case_of(self.state.source) if self.adapter_check else None

    @property
    def shows_whole_file(self) -> bool:
        """Whether the open source is a whole file, set against drawers whose own bytes are not known."""
        return self.case is not None and self.case.unstored is not None

    @property
    def records(self) -> "list[ClaimedDrawer]":
        """The drawers of the open source, as an adapter gave them."""
        if not self.adapter_check or not self.adapter_check.claim:
            return []
        from inspector.core.verify.claimed_drawers import records_of  # slow to import, and most sessions verify nothing

        return records_of(self.adapter_check.claim, self.case)

    @property
    def verdict(self) -> "Verification | None":
        """The verdict on the drawers, with the pipeline in the side panel as their declaration, once it is known."""
        verdict = self.adapter_check.verdict if self.adapter_check else None
        return None if isinstance(verdict, InspectorError) else verdict

    @property
    def findings(self) -> list[Finding]:
        return self.trace.findings_with(self.tracer.order_hints) if self.ready else []

    @property
    def comparison(self) -> Comparison | None:
        """The comparison of two outputs that the diff shows in place of the trace, if there is one."""
        outcome = self.contrasts.outcome(self.state)
        return outcome if isinstance(outcome, Comparison) else None

    @property
    def waits_for_user_code(self) -> bool:
        busy = self.background.busy
        return self.tracer.runs_user_code or busy(Job.RUN_ADAPTER) or busy(Job.JUDGE) or busy(Job.LOAD_CODE)

    @property
    def can_repair(self) -> bool:
        repair = self.adapter_check.repair if self.adapter_check else None
        return repair is not None and repair.names != self.state.pipeline.names

    @property
    def request_as_edited(self) -> Request:
        """A request that would give other sources the pipeline and the sizes that are in the side panel."""
        pipeline, request = self.state.pipeline, self.request
        if pipeline == request.pipeline_for(self.state.source):
            return request
        mining = pipeline.mine and MineOptions.of(pipeline.mine)
        return replace(request, pipeline=pipeline, mining=mining)

    def stage_of(self, finding: Finding) -> int:
        """Give the number of the stage that caused a finding, or that of the raw stage if none did."""
        return next((stage.number for stage in self.trace.stages if stage.name == finding.stage), RAW)

    # Changing

    def set(self, state: State) -> None:
        before, self.state = self.state, state
        was, now = before.pipeline, state.pipeline
        if was != now:
            self.before_edit = self.result_size
        if was != now or before.selected != state.selected:
            self.dock.follow_the_pipeline()
        if before.source is not state.source or (was.transforms, was.mine) != (now.transforms, now.mine):
            self.tracer.retrace(state.source, state.pipeline)
        self._update_contrasts()
        self._update_panes()

    def change(self, **fields: Any) -> None:
        self.set(replace(self.state, **fields))

    def resize(self, width: int, height: int) -> None:
        self.size = width, max(height, 1)
        self._update_panes()

    def open_dock_tab(self, tab: DockTab | None) -> None:
        """Open a tab of the dock. With None, the dock follows what the user is doing again."""
        self.dock.chosen = tab
        self._keep_ledger()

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
            and not self.adapter_check
            and self.request.pipeline_for(source) != self.request.pipeline_for(state.source)
        ):
            if state.pipeline != self.request.pipeline_for(state.source):
                self.tell("this source calls for another pipeline: undo brings back the one that you edited")
            pipeline = self.request.pipeline_for(source)
            state = replace(state, fold=State.start(source, pipeline).fold)
        self._diffing.forget_places()
        self.chat, self.drawers_pane = None, DrawersPane()
        self.set(
            replace(state.use(pipeline) if pipeline else state, source=source, off_conversation=False, last_edit="")
        )

    def close(self) -> None:
        self.background.cancel()
        self.tracer.release()

    def open_item(self, item_id: str, *, at_end: bool = False) -> None:
        """Open an item. One that fails is shown as empty, so that the item before it is not mistaken for it."""
        if not self.item_list:
            return
        try:
            self.item_id, source = self.item_list.open(item_id, self.request.as_mined, at_end=at_end)
        except InspectorError:
            self.item_id = item_id
            self.open(Source(f"{item_id} (cannot be opened)", b""), self.state.pipeline)
            raise
        self.open(source)

    def go_to(self, place: Place, stage: int = RAW) -> None:
        """Show a place in the conversation or the diff. If that would leave out the work of `stage`, select it."""
        state = replace(self.state, contrast=None, as_drawers=False)
        if self.shows_whole_file:  # no stage explains it, and the adapter's diff has the same raw bytes
            self.set(state.select_kind(StepKind.ADAPTER))
            self.diff_pane.go_to(place)
            return
        stage = stage if stage < len(self.trace.all_stages) else RAW  # it may be of a pipeline since edited
        in_diff = stage == RAW or self.trace.all_stages[stage] in self.trace.between(state.stages)
        if state.on_adapter or not in_diff:
            state = state.select_stage(self.trace.last_transform.number if stage == RAW else stage)
        in_no_turn = self.chat is not None and not self.chat.holds(place)
        self.set(replace(state, against_previous=state.against_previous and stage != RAW, off_conversation=in_no_turn))
        self.diff_pane.go_to(place)
        if self.chat and not in_no_turn:
            self.chat.go_to(place)

    def _unless_error(self, done: Callable[[Any], None]) -> Callable[[Any], None]:
        return lambda result: self.tell(result, trouble=True) if isinstance(result, InspectorError) else done(result)

    def ask(self, job: Job, question: Callable[[Trace], Any], done: Callable[[Any], None]) -> None:
        """Put a question to the current trace. `done` gets the answer, now or later; an error becomes a notice."""
        self.tracer.ask(job, question, self._unless_error(done))

    def search(self, typed: str, done: "Callable[[list[Match]], None]", *, near: bool = False) -> None:
        """Find some text in every stage, or in a whole file as it is set against the drawers.

        With `near`, find the passages that are nearest to it.
        """
        exact, compared = partial(questions.search, typed), self.contrasts.drawers
        question = partial(questions.search_near, typed, self.request) if near else exact
        if not self.shows_whole_file:
            self.ask(Job.SEARCH, question, done)
        elif isinstance(compared, Comparison):
            self.background.submit(
                Job.SEARCH, partial(question, compared.trace), self._unless_error(done), in_process=True
            )
        else:
            raise InspectorError("the file is still being set against the drawers: try again in a moment")

    def retrace(self) -> None:
        self._after(partial(self.tracer.retrace, self.state.source, self.state.pipeline))

    def cancel(self) -> None:
        self._after(self.tracer.cancel)

    def verify(self, subject: "Checkable") -> None:
        """Run the adapter, or read the drawers, in the background."""
        from inspector.core.verify.subject import check  # slow to import, and most sessions verify nothing

        self.adapter_check = self.adapter_check or AdapterCheck(subject)
        self.change(has_adapter=True)
        self.background.submit(Job.RUN_ADAPTER, partial(check, subject, self.request.catalogue), self._verified)

    def stop_verifying(self) -> None:
        self.background.cancel(Job.RUN_ADAPTER, Job.JUDGE)
        self.contrasts.forget_drawers()
        self.adapter_check, self.stored_drawers, self.judgement, self.advise = None, None, (), None
        self.set(replace(self.state, has_adapter=False, declared_cuts=(), contrast=None).select(self.state.selected))

    def _verified(self, result: "CheckResult | InspectorError") -> None:
        assert self.adapter_check
        self.background.cancel(Job.JUDGE)
        if isinstance(result, InspectorError):
            self.adapter_check = AdapterCheck(self.adapter_check.subject, verdict=result)
            self.contrasts.forget_drawers(result)
            self.set(self.state.select_kind(StepKind.ADAPTER))
            return
        self.contrasts.forget_drawers(None if result.claim else InspectorError(str(result.verification.error)))
        if result.claim:
            self.request = replace(self.request, catalogue=result.claim.catalogue)
        state = self.adapter_check.accept(result, self.state)
        self.item_id = state.source.item or self.item_id
        if (container := self.adapter_check.container) and (case := self.adapter_check.case_of(state.source)):
            self.container, self.item_id = container, case.label
        self.set(state)

    # Keeping what is derived up to date

    def _after(self, change: Callable[[], None]) -> None:
        change()
        self._update_panes()

    def _update_contrasts(self) -> None:
        state = self.state
        if state.contrast and not state.shows_adapter:
            try:
                self.contrasts.compare(state)
            except InspectorError:  # an edit has left nothing to contrast
                self.state = replace(state, contrast=None)
        if self.adapter_check and (case := self.case):
            self.contrasts.check_drawers(state, case, self.adapter_check.rules)
        elif self.adapter_check and self.adapter_check.claim:
            self.contrasts.forget_drawers(InspectorError("there are no drawers of this source to show"))
        if self.adapter_check:
            self.adapter_check.judge(state.pipeline, self.background)

    def _update_panes(self) -> None:
        if self.trace.source.is_chat:
            from inspector.view.session.conversation_updater import (
                ConversationUpdater,
            )  # slow to import, and text does not need it

            self.chat = self.chat or ConversationUpdater(self.trace.source, self.background)
            self.chat.update(self.tracer, self.state, *self.size)
        else:
            self.chat = None
        self._diff_is_behind = True
        if self.view is View.DIFF:
            self._diffed()
        self._keep_drawers()
        self._keep_ledger()
        matches = self.dock.matches
        if matches and matches.found_in is not self.trace and matches.found_in is not self.container:
            self.dock.matches = None  # its places are of a text that is no longer shown

    def _must_ask(self, job: Job, subject: object, answer: object) -> bool:
        """Say whether a job has to be started, because its subject is new or it was cancelled. Note that it was."""
        is_new = self._asked_of.get(job) is not subject
        self._asked_of[job] = subject
        return is_new or (answer is None and not self.background.busy(job))

    def _keep_ledger(self) -> None:
        """Have the ledger of the current trace counted, for as long as its tab is open."""
        if self.dock.chosen is not DockTab.LEDGER or not self.ready:
            self.background.cancel(Job.COUNT)
            self.ledger = self._asked_of[Job.COUNT] = None
        elif self._must_ask(Job.COUNT, self.trace, self.ledger):
            self.ledger = None
            self.tracer.ask(Job.COUNT, questions.ledger, partial(setattr, self, "ledger"))

    def _place_records(self, records: "list[ClaimedDrawer]", keep: Callable[[Any], None]) -> None:
        """Give `keep` an adapter's drawers, each with its place under the pipeline that the adapter really applies."""
        from inspector.core.verify.claimed_drawers import placed_drawers  # slow to import

        assert self.adapter_check and self.adapter_check.verification
        pipeline = self.adapter_check.repair or self.adapter_check.verification.declared_pipeline
        work = partial(placed_drawers, records, self.case, pipeline)
        if Trace(self.state.source, pipeline).is_quick:
            keep(work())
        else:
            keep(None)
            self.background.submit(Job.LIST_DRAWERS, work, keep)

    def _keep_drawers(self) -> None:
        """Fill the drawers' pane while it is in view: from the palace, or else the adapter, or else the trace."""
        job, keep = Job.LIST_DRAWERS, partial(setattr, self, "_drawers")
        records = self.records if self.state.as_drawers and not self.stored_drawers else []
        kind, note = "drawer", "Listing the drawers…"
        if not self.state.as_drawers:
            self.background.cancel(job)
            self._drawers = self._asked_of[job] = None
        elif self.stored_drawers:
            kind = "stored drawer"
            if self._must_ask(job, self.stored_drawers, self._drawers):
                self.background.submit(job, self.stored_drawers, keep)
        elif records:
            if self._must_ask(job, self.case or records[0], self._drawers):
                self._place_records(records, keep)
        elif self.adapter_check:
            keep(None if self.background.busy(Job.RUN_ADAPTER) else [])
        elif not self.trace.mode:
            keep(InspectorError(_NO_MODE))
        elif not self.ready:
            keep(self.tracer.stopped)
        elif exclusion := self.trace.exclusion:
            keep(InspectorError(f"There would be no drawer: {exclusion.reason}"))
        elif self._must_ask(job, self.trace, self._drawers):
            keep(None)
            self.tracer.ask(job, questions.drawers, keep)
        found = self._drawers
        if isinstance(found, InspectorError):
            note = str(found)
        elif found is not None:
            note = _NONE_OF_ITS_OWN if self.state.source.in_bundle and not self.adapter_check else _NO_DRAWERS
        embedder = self.stored_embedder if self.stored_drawers else self.trace.embedder
        self.drawers_pane.show(found if isinstance(found, list) else (), kind, note, self.size, records, embedder)
