"""Finding the MemPalace that the user means, and starting a process in it that answers calls."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from inspector.core.mempalace.probes.release import enter
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.system.host import PYTHON_IN_VENV
from inspector.core.system.worker import Worker

INSTALL = 'pip install ".[mempalace]" in the clone'
START_TIMEOUT = 120.0


def checkout_at(folder: Path) -> Path | None:
    """Return the folder to import MemPalace from, if this one is a checkout."""
    return next((one for one in (folder, folder / "src") if (one / "mempalace" / "normalize.py").is_file()), None)


def checkout_around(file: Path) -> Path | None:
    """Return the folder to import MemPalace from, if a file lies in a checkout."""
    for folder in file.parents:
        if folder.name in ("site-packages", "dist-packages") and not file.is_relative_to(folder / "mempalace"):
            return None  # it is only installed beside a MemPalace
        if checkout := checkout_at(folder):
            return checkout
    return None


def scratch_home(folder: str) -> dict[str, str]:
    """Return the environment in which MemPalace takes a folder for the user's home, with no settings or palace."""
    homes = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA")
    bases = {f"XDG_{kind}_HOME": os.path.join(folder, kind.lower()) for kind in ("CONFIG", "CACHE", "DATA", "STATE")}
    settings = os.path.join(folder, ".mempalace")
    own = {"MEMPALACE_CONFIG_DIR": settings, "MEMPALACE_PALACE_PATH": os.path.join(settings, "palace")}
    return dict.fromkeys(homes, folder) | bases | own


class Runner(NamedTuple):
    """Where a MemPalace is, and how to run it. By default it is the one beside the inspector."""

    given: str | None = None  # as --with named it
    python: str | None = None
    checkout: str | None = None
    fallback: str | None = None  # the checkout to use if that Python has no MemPalace
    environment: Mapping[str, str] = {}  # added to ours
    quiet: bool = False

    @classmethod
    def of(cls, given: str | None, near: Path | None = None) -> "Runner":
        """Find what --with names: a Python, a venv or a checkout. Without it, take the checkout that `near` lies in."""
        around = checkout_around(near) if near else None
        if given is None:
            return cls(checkout=str(around) if around else None)
        path = Path(os.path.abspath(os.path.expanduser(given)))
        if checkout := checkout_at(path) or (checkout_at(path.parent) if path.name == "mempalace" else None):
            return cls(given, checkout=str(checkout))
        places = [str(path / place) for place in PYTHON_IN_VENV] if path.is_dir() else [os.path.expanduser(given)]
        if python := next(filter(None, map(shutil.which, places)), None):
            return cls(given, os.path.abspath(python), fallback=str(around) if around else None)
        raise InspectorError(f"--with {given} is neither a Python nor a checkout of MemPalace: give one of those")

    def cannot_import(self, error: Exception) -> InspectorError:
        """Word the failure to import this MemPalace, with its cure."""
        if self.python:
            cure = "install MemPalace for it, which needs Python 3.9 or later"
        elif self.checkout:
            cure = f"install its requirements beside the inspector ({INSTALL})"
        else:
            cure = f"install it ({INSTALL}), or give --with a Python that has it"
        where = f"from {self.given or self.checkout}" if self.given or self.checkout else "beside the inspector"
        return InspectorError(f"cannot import MemPalace {where} ({error}): {cure}")

    def start(self) -> Worker:
        """Start a process that has imported this MemPalace and writes no bytecode. It can call any probe."""
        # The rest is set once Python has started, since it may need the real home to find itself and its packages.
        early = {name: value for name, value in self.environment.items() if name.startswith("PYTHON")}
        try:
            worker = Worker(quiet=self.quiet, python=self.python, environment=early | {"PYTHONDONTWRITEBYTECODE": "1"})
        except OSError as error:
            raise self.cannot_import(error) from None
        try:
            worker.call(enter, self.checkout, self.fallback, dict(self.environment), timeout=START_TIMEOUT)
        except StageError as error:
            worker.close()
            raise self.cannot_import(error) from None
        return worker
