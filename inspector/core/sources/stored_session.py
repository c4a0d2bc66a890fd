"""An OpenCode session's source, and what its role lines leave out."""

from dataclasses import dataclass, field
from datetime import date
from weakref import WeakKeyDictionary

from inspector.core.chats.formats.opencode import Omissions, omissions_of_export
from inspector.core.sources.source import Source
from inspector.core.system.files import as_saved

_of_exports: "WeakKeyDictionary[Source, Omissions]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class StoredSession(Source):
    """The role lines of a session in an OpenCode database."""

    omissions: Omissions = field(default_factory=Omissions)
    day: date | None = None  # on which it began


def omissions_of(source: Source) -> Omissions:
    """Return what was left out when a source was made from an export or a database. Other sources omit nothing."""
    if isinstance(source, StoredSession):
        return source.omissions
    if not source.export:
        return Omissions()
    if source not in _of_exports:
        _of_exports[source] = omissions_of_export(as_saved(source.export))
    return _of_exports[source]
