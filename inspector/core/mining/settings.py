"""How a mine is set up: MemPalace's own settings on this machine, which we only read, and the user's options."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

from inspector.core.mempalace.config import BACKEND_MARKS, config_folder, palace_marks, read_config
from inspector.core.system.errors import InspectorError, unknown_name

Mode = Literal["projects", "convos"]
MODES: tuple[Mode, ...] = ("projects", "convos")
BACKENDS = ("chroma", "sqlite_exact", "rust_exact", "milvus", "pgvector", "qdrant")
_SIZE, _OVERLAP, _LEAST, _LEAST_OF_A_CHAT, _MAX_CHUNKS = 800, 100, 50, 30, 50_000


class Sizes(NamedTuple):
    """Drawer sizes in characters. Under `least`, a project's piece is dropped and a chat's joins the drawer before."""

    size: int = _SIZE
    overlap: int = _OVERLAP
    least: int = _LEAST


class FileOptions(NamedTuple):
    """The miner's options for choosing files."""

    gitignore: bool = True
    include_ignored: tuple[str, ...] = ()
    include_subagents: bool = False


class Mine(NamedTuple):
    """One way to run `mempalace mine`."""

    mode: Mode
    sizes: Sizes = Sizes()
    backend: str = "chroma"
    max_chunks: int = _MAX_CHUNKS  # 0 lifts it
    file_options: FileOptions = FileOptions()
    wing: str | None = None  # as given with --wing
    model: str | None = None  # the embedder that its palace records; without one, that of the settings

    def resized(self, size: int | None, overlap: int | None, least: int | None) -> "Mine":
        """Return this mine with other sizes. As in MemPalace, one that is missing or out of range gets its default."""
        size = size if size is not None and size >= 1 else _SIZE
        if self.mode == "convos":
            if least is None or not 0 <= least <= size:
                least = _LEAST_OF_A_CHAT
            return self._replace(sizes=Sizes(size, 0, least))
        if overlap is None or not 0 <= overlap <= size // 2:
            overlap = min(_OVERLAP, size // 2)
        if least is None or not 0 <= least <= size:
            least = min(_LEAST, size)
        return self._replace(sizes=Sizes(size, overlap, least))


def _whole_number(value: Any) -> int | None:
    try:
        return None if isinstance(value, bool) else int(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _backend(config: dict[str, Any]) -> str:
    """Return the back end that the settings name, or else that of the existing palace, or else chroma."""
    if named := config.get("backend") or os.environ.get("MEMPALACE_BACKEND"):
        return str(named).strip().lower()
    palace = os.environ.get("MEMPALACE_PALACE_PATH") or str(config.get("palace_path") or config_folder() / "palace")
    return next((BACKEND_MARKS[mark.name] for mark in palace_marks(Path(os.path.expanduser(palace)))), "chroma")


class MineOptions(NamedTuple):
    """What the user asked of a mine. With no `mode`, each source gets the one that suits it."""

    mode: Mode | None = None
    size: int | None = None
    overlap: int | None = None
    least: int | None = None
    max_chunks: int | None = None
    backend: str | None = None
    file_options: FileOptions = FileOptions()
    wing: str | None = None  # as given with --wing
    model: str | None = None  # the embedder that the palace records

    @classmethod
    def of(cls, mine: Mine) -> "MineOptions":
        return cls(mine.mode, *mine.sizes, mine.max_chunks, mine.backend, mine.file_options, mine.wing, mine.model)

    def completed(self) -> "MineOptions":
        """Check the options, and fill in from MemPalace's settings those that the user did not give."""
        if self.mode not in (None, *MODES):
            raise unknown_name("mode", str(self.mode), MODES, "choose projects or convos")
        if not isinstance(self.wing, str | None):
            raise InspectorError(f"wing is {self.wing!r}: give a name in quotes")
        given = {"chunk_size": self.size, "chunk_overlap": self.overlap, "min_chunk_size": self.least}
        for name, value in given.items():
            lowest = 1 if name == "chunk_size" else 0
            if value is not None and (type(value) is not int or value < lowest):
                raise InspectorError(f"{name} is {value!r}: give a whole number of {lowest} or more")
        config = read_config()
        size, overlap, least = (_whole_number(config.get(name)) if v is None else v for name, v in given.items())
        drawer = size if size is not None and size >= 1 else _SIZE
        for name, value, most in (("chunk_overlap", self.overlap, drawer // 2), ("min_chunk_size", self.least, drawer)):
            if value is not None and value > most:  # MemPalace would use its default, without a word
                raise InspectorError(f"{name} is {value:,}: for drawers of {drawer:,}, give at most {most:,}")
        cap = (
            _whole_number(os.environ.get("MEMPALACE_MAX_CHUNKS_PER_FILE"))
            if self.max_chunks is None
            else self.max_chunks
        )
        return self._replace(
            size=size, overlap=overlap, least=least, max_chunks=cap, backend=self.backend or _backend(config)
        )

    def mine(self, mode: Mode) -> Mine:
        """Build the mine for one mode, with MemPalace's defaults for whatever is not set."""
        cap = _MAX_CHUNKS if self.max_chunks is None or self.max_chunks < 0 else self.max_chunks
        mine = Mine(mode, Sizes(), self.backend or "chroma", cap, self.file_options, self.wing or None, self.model)
        return mine.resized(self.size, self.overlap, self.least)


PREDICTED_VERSION = "3.11.0"


def _installed_version() -> str | None:
    """Return the version of the installed MemPalace without importing it, or None if there is none."""
    spec = find_spec("mempalace")
    if not spec or not spec.origin:
        return None
    try:
        code = Path(spec.origin).with_name("version.py").read_text(encoding="utf-8", errors="replace")
    except OSError:
        code = ""
    if found := re.search(r"""__version__\s*=\s*["']([^"'\n]+)""", code):
        return found[1]
    from importlib import metadata  # slow to import, and only an unusual install gets here

    try:
        return metadata.version("mempalace")
    except metadata.PackageNotFoundError:
        return "of an unknown version"


def caveats(*, of_chats: bool) -> list[str]:
    """List the reasons why the MemPalace installed here may not do as we predict."""
    version = _installed_version()
    found = []
    if version and version != PREDICTED_VERSION:
        found.append(f"the MemPalace installed here is {version}, and these are predictions for {PREDICTED_VERSION}")
    if version and of_chats and find_spec("autocorrect"):
        found.append(
            "the MemPalace installed here would autocorrect the user's words in chats, since `autocorrect` is "
            "installed beside it; uninstall that, or turn on conversations_spellcheck_user to see how"
        )
    return found
