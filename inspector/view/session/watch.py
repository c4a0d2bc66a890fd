"""Reloading a session when its source, or the user's code, changes on disk."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.sources.opening import choose, open_as_mined, open_path
from inspector.core.sources.source import Container, Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import Stamp, read_added, stamp
from inspector.core.transforms.catalogue import Catalogue
from inspector.view.pane import View
from inspector.view.session.session import Session
from inspector.view.work.background import Job

if TYPE_CHECKING:  # slow to import, and most sessions load no code
    from inspector.core.transforms.user_code import LoadedCode


_SMALL_BYTES = 32 * 1024


class Watcher:
    """This looks at the source and the user's code on disk, and reloads whichever has changed."""

    def __init__(self, session: Session, loaded: "LoadedCode | None" = None) -> None:
        self._session = session
        self._loaded = loaded
        self._stamps: dict[Path, Stamp | None] = {}
        self._adapter_files: set[Path] = set()  # those of its last good run
        self._possible_files: list[Path] | None = None
        self.poll()

    def _changed(self, paths: list[Path]) -> bool:
        now = {path: stamp(path) for path in paths}
        changed = any(self._stamps.get(path, value) != value for path, value in now.items())
        self._stamps |= now
        return changed

    @property
    def loaded_specs(self) -> tuple[str, ...]:
        return self._loaded.specs if self._loaded else ()

    def _code_files(self) -> list[Path]:
        return [*(self._loaded.files if self._loaded else ()), *self._files_of_adapter()]

    def _files_of_adapter(self) -> set[Path]:
        """Return the files that the adapter imported or, for as long as it fails, all that it might."""
        check = self._session.adapter_check
        if not check:
            return set()
        if check.claim:
            self._adapter_files, self._possible_files = check.files, None
            return self._adapter_files
        if self._possible_files is None:
            from inspector.core.verify.subject import Subject  # slow to import, and most sessions verify nothing

            self._possible_files = check.subject.possible_files() if isinstance(check.subject, Subject) else []
        return {*check.files, *self._adapter_files, *self._possible_files}

    @property
    def files(self) -> list[Path | None]:
        """The files that are being read, and so must not be overwritten."""
        container = self._session.container
        return [self._session.state.source.path, container.path if container else None, *self._code_files()]

    def _may_grow(self) -> bool:
        """Say whether only the added bytes need reading. A small file is read afresh, as its format may change."""
        source = self._session.state.source
        return len(source.data) > _SMALL_BYTES and not (source.item or source.export or source.may_be_bundle)

    def _follow(self, path: Path) -> bool:
        """Take in what was added to a file, and say whether it had only grown. Tracing under way is not stopped."""
        session, now = self._session, stamp(path)
        earlier = self._stamps.get(path, now)
        if not (now and earlier and now.size > earlier.size and now.inode == earlier.inode and self._may_grow()):
            return False
        if any(map(session.background.busy, (Job.TRACE, Job.FOLLOW, Job.READ_TURNS))):
            return True
        if added := read_added(path, session.state.source.data):
            self._show_grown(session.state.source.with_more(added), partial(self._stamps.__setitem__, path, now))
        return bool(added)

    def _show_grown(self, source: Source, shown: Callable[[], None]) -> None:
        """Show the longer source once it is traced. An edit meanwhile cancels that, and the next poll tries again."""
        session = self._session

        def show(*, is_traced: bool) -> None:
            was_at_end = session.view is View.DIFF and session.diff_pane.is_at_end
            if is_traced:
                session.state = replace(session.state, source=source)
            session.change(source=source)
            if was_at_end:
                session.diff_pane.scroll_to_fraction(1)
            shown()

        if session.ready and not session.trace.is_quick:
            session.tracer.follow(source, partial(show, is_traced=True))
        else:
            show(is_traced=False)

    def poll(self) -> bool:
        """Reload whatever has changed on disk, and say whether the screen needs drawing again."""
        path = self._session.state.source.path
        if path and not self._session.adapter_check and self._follow(path):
            source_changed, has_grown = False, True
        else:
            source_changed, has_grown = self._changed([path, Path(f"{path}-wal")] if path else []), False
        changed = self._changed(self._code_files()) or source_changed
        if changed:
            self.reload(source=source_changed)
        return changed or has_grown

    def reload(self, *, source: bool = True) -> None:
        session, current = self._session, self._session.state.source
        is_read_by_rerun = session.shows_whole_file or (session.adapter_check and session.adapter_check.container)
        if source and current.path and not is_read_by_rerun:
            try:
                if not current.path.is_file():
                    raise InspectorError(f"{current.path} is gone")
                if current.as_mined:
                    opened: Source | Container = open_as_mined(current.path)
                else:
                    opened = session.request.as_mined(partial(open_path, current.path, session.request.encoding))
                if session.container:
                    session.container.forget()
                fresh = choose(opened, current.item)
                if isinstance(opened, Container) and session.container and session.container.name == opened.name:
                    session.container = opened  # or its other items would be the old ones
                session.change(
                    source=replace(
                        fresh, is_sample=current.is_sample, root=current.root, eligibility=current.eligibility
                    )
                )
            except InspectorError as error:
                session.tell(f"{error}. Showing it as it last was.", trouble=True)
        if self._loaded and self._loaded.specs:
            from inspector.core.transforms.user_code import load  # slow to import, and most sessions load no code

            session.background.submit(Job.LOAD_CODE, partial(load, self._loaded.specs, None), self._use)
        else:
            self._rerun()

    def _use(self, loaded: "LoadedCode | InspectorError") -> None:
        session = self._session
        if isinstance(loaded, InspectorError):
            session.tell(loaded, trouble=True)
            return
        self._loaded, catalogue = loaded, Catalogue(loaded.transforms, session.request.catalogue.adapter)
        chosen = session.request.pipeline
        session.request = replace(session.request, catalogue=catalogue, pipeline=chosen and chosen.refreshed(catalogue))
        session.change(pipeline=session.state.pipeline.refreshed(catalogue))
        self._rerun()

    def _rerun(self) -> None:
        session = self._session
        if session.tracer.stopped:
            session.retrace()
        if session.adapter_check:
            self._possible_files = None
            session.verify(session.adapter_check.subject)
