"""Reloading a session when its source, or the user's code, changes on disk."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.catalogue import Catalogue
from inspector.core.errors import InspectorError
from inspector.core.files import stamp
from inspector.core.sources.opening import choose, open_as_mined, open_path
from inspector.view.session import Session

if TYPE_CHECKING:
    from inspector.core.loaded import Loaded


class Watcher:
    def __init__(self, session: Session, loaded: "Loaded | None" = None) -> None:
        self._session = session
        self._loaded = loaded
        self._stamps: dict[Path, object] = {}
        self.poll()

    def _changed(self, paths: list[Path]) -> bool:
        now = {path: stamp(path) for path in paths}
        changed = any(self._stamps.get(path, value) != value for path, value in now.items())
        self._stamps |= now
        return changed

    def _code_files(self) -> list[Path]:
        contrasts = self._session.contrasts
        files = list(self._loaded.files) if self._loaded else []
        if contrasts and contrasts.subject:
            files += {*contrasts.subject.files, *(contrasts.claim.files if contrasts.claim else ())}
        return files

    @property
    def files(self) -> list[Path | None]:
        """Everything that is being read, and so must not be overwritten."""
        return [self._session.state.source.path, *self._code_files()]

    def poll(self) -> bool:
        """Whether anything was reloaded."""
        path = self._session.state.source.path
        source_changed = self._changed([path, Path(f"{path}-wal")] if path else [])
        changed = self._changed(self._code_files()) or source_changed
        if changed:
            self.reload(source=source_changed)
        return changed

    def reload(self, *, source: bool = True) -> None:
        session, current = self._session, self._session.state.source
        if source and current.path:
            try:
                if not current.path.is_file():
                    raise InspectorError(f"{current.path} is gone")
                opened = (
                    open_as_mined(current.path)
                    if current.as_mined
                    else open_path(current.path, session.request.encoding)
                )
                session.change(source=choose(opened, current.item))
            except InspectorError as error:
                session.notices.append(f"{error}. Showing it as it last was.")
        if self._loaded and self._loaded.specs:
            from inspector.core.loaded import load

            session.background.submit("loading your code", partial(load, self._loaded.specs, None), self._use)
        else:
            self._rerun()

    def _use(self, loaded: "Loaded | InspectorError") -> None:
        session = self._session
        if isinstance(loaded, InspectorError):
            session.notices.append(str(loaded))
            return
        self._loaded, catalogue = loaded, Catalogue(loaded.transforms, session.request.catalogue.adapter)
        chosen = session.request.pipeline
        session.request = replace(session.request, catalogue=catalogue, pipeline=chosen and chosen.refreshed(catalogue))
        session.change(pipeline=session.state.pipeline.refreshed(catalogue))
        self._rerun()

    def _rerun(self) -> None:
        session = self._session
        if session.stopped:
            session.retrace()
        if session.contrasts and session.contrasts.subject:
            session.contrasts.verify(session.contrasts.subject)
