"""The processes that an adapter runs in, which are kept until one of its files changes."""

import os
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from inspector.core.mempalace.probes.adapter_code import GROUP, files_in_use
from inspector.core.mempalace.probes.ingestion import try_the_palace
from inspector.core.mempalace.runner import START_TIMEOUT, Runner, scratch_home
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.files import Stamp, stamp
from inspector.core.system.importing import is_file, package_of, split_class
from inspector.core.transforms.user_code import UserModule

_MOST_FILES = 1000


def file_of(spec: str) -> Path | None:
    """Return the file that a spec names: by its path, or as a module under the current folder."""
    where, name = split_class(spec)
    if is_file(where):
        return Path(os.path.abspath(where))
    modules = (Path(os.path.abspath(folder), *where.split(".")) for folder in (".", "src") if name is not None)
    files = (file for one in modules for file in (Path(f"{one}.py"), one / "__init__.py"))
    return next(filter(os.path.isfile, files), None)


def _entry_point(name: str, checkout: Path) -> str | None:
    """Return the class that a checkout would register under a name if it were installed."""
    project = checkout.parent if checkout.name == "src" else checkout
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(
            tomllib.loads((project / "pyproject.toml").read_text("utf-8"))["project"]["entry-points"][GROUP][name]
        )
    return None


def _code_near(file: Path) -> Iterator[Path]:
    """Yield the Python files that a file might import from its own package or folder."""
    root = None
    with suppress(OSError, SyntaxError, ValueError):
        root = package_of(file)
    yield from file.parent.glob("*.py")
    yield from root.rglob("*.py") if root else file.parent.glob("*/*.py")


def possible_files(spec: str, given: str | None) -> list[Path]:
    """List every file that an adapter might import, for when a failed run cannot say which it does."""
    file = file_of(spec)
    files = list(islice(_code_near(file), _MOST_FILES)) if file else []
    with suppress(InspectorError):
        if checkout := Runner.of(given, file).checkout:
            files += islice(Path(checkout, "mempalace").rglob("*.py"), _MOST_FILES)
    return files


@cache
def lasting_folder() -> "tempfile.TemporaryDirectory[str]":
    """Return a scratch folder that is removed when this process exits."""
    return tempfile.TemporaryDirectory(prefix="inspector-", ignore_cleanup_errors=True)


class AdapterProcesses:
    """Two processes for an adapter, each with a scratch home. `second` is there to show what differs between runs."""

    def __init__(self, spec: str, given: str | None, timeout: float | None, scratch: str | None) -> None:
        self.scratch = scratch or lasting_folder().name
        self.file = file_of(spec)
        self._runner = Runner.of(given, self.file)
        if self._runner.checkout:
            spec = _entry_point(spec, Path(self._runner.checkout)) or spec
        self.first, self.second = (self._module(spec, timeout, copy) for copy in (1, 2))
        self.files: dict[Path, Stamp | None] = {}
        self.is_sound = False  # whether MemPalace and the adapter's code are known to load

    def _module(self, spec: str, timeout: float | None, copy: int) -> UserModule:
        environment = scratch_home(tempfile.mkdtemp(dir=self.scratch))
        if copy > 1:
            environment["PYTHONHASHSEED"] = "random"
        return UserModule(
            spec, timeout, runner=self._runner._replace(environment=environment, quiet=copy > 1), copy=copy
        )

    @property
    def has_changed(self) -> bool:
        return any(stamp(file) != was for file, was in self.files.items())

    def prepare(self) -> None:
        """Check that we can drive this MemPalace. That is not counted against the adapter's time."""
        if not self.is_sound:
            try:
                self.first.call(try_the_palace, timeout=START_TIMEOUT)
            except StageError as error:
                raise self._runner.cannot_import(error) from None

    def note_files(self) -> None:
        """Record the files that the adapter has imported, with its own first."""
        files = map(Path, self.first.call(files_in_use))
        self.files = {file: self.files.get(file) or stamp(file) for file in files}
        self.is_sound = True

    def note_failure(self, error: InspectorError) -> None:
        """Give up these processes, unless the adapter only raised an exception in a run."""
        self.is_sound = False
        if isinstance(error, StageError) and error.signature:
            with suppress(InspectorError):
                self.note_files()


_kept: dict[tuple[str, str | None], AdapterProcesses] = {}


def processes_for(spec: str, given: str | None, timeout: float | None, scratch: str | None) -> AdapterProcesses:
    """Return the processes for an adapter in the MemPalace that --with names. They are new if its code has changed."""
    kept = _kept.get((spec, given))
    if kept and kept.is_sound and kept.first.timeout == timeout and kept.file == file_of(spec) and not kept.has_changed:
        return kept
    _kept[spec, given] = AdapterProcesses(spec, given, timeout, scratch)
    return _kept[spec, given]
