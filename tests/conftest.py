import os
import subprocess
import sys
from pathlib import Path

import pytest

import inspector

# Importing MemPalace drops PYTHONPATH, so a copy of the tree could silently test an installed package.
assert Path(inspector.__file__).parents[1].samefile(Path(__file__).parents[1]), f"testing {inspector.__file__}"
for variable in ("NO_COLOR", "TEXTUAL_THEME"):  # they would change what the screen tests see
    os.environ.pop(variable, None)

for variable in [name for name in os.environ if name.startswith("MEMPALACE_")]:
    del os.environ[variable]
os.environ["MEMPALACE_CONFIG_DIR"] = os.devnull  # so that this machine's settings change no prediction

pytest.register_assert_rewrite("support.checks", "support.driving")


@pytest.fixture
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture
def normalize(monkeypatch):
    """MemPalace's own `normalize`, as on a machine without autocorrect."""
    from mempalace import normalize, spellcheck

    monkeypatch.setattr(spellcheck, "_autocorrect_available", False)
    return normalize.normalize


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in a process of its own."""

    def run(*arguments, stdin=b"", env=None):
        command = [sys.executable, "-m", "inspector", *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=tmp_path, timeout=120, env=os.environ | (env or {})
        )
        done.out, done.err = done.stdout.decode(), done.stderr.decode()
        return done

    return run
