import gc
import os
import pkgutil
import runpy
import tempfile
from importlib import import_module
from pathlib import Path

import pytest

import inspector
from support.forks import WarmPython, run_in_new_python
from support.model import model_home, move_home, with_model  # noqa: F401 (fixtures)

# Importing MemPalace drops PYTHONPATH, so a copy of the tree could silently test an installed package.
assert Path(inspector.__file__).parents[1].samefile(Path(__file__).parents[1]), f"testing {inspector.__file__}"
for variable in ("NO_COLOR", "TEXTUAL_THEME"):  # they would change what the screen tests see
    os.environ.pop(variable, None)

for variable in [name for name in os.environ if name.startswith("MEMPALACE_")]:
    del os.environ[variable]
os.environ["MEMPALACE_CONFIG_DIR"] = os.devnull  # so that this machine's settings change no prediction

EMPTY_HOME = tempfile.TemporaryDirectory(prefix="home-", ignore_cleanup_errors=True)
move_home(EMPTY_HOME.name)

STARTUP = Path(__file__).parent / "support/startup"
runpy.run_path(str(STARTUP / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))

pytest.register_assert_rewrite("support.checks", "support.driving")


def pytest_collection_finish():
    """Collect garbage as seldom as the program does, since walking all that the tests import is slow."""
    gc.freeze()
    gc.set_threshold(50_000, 50)


RUN_INSPECTOR = "import runpy; runpy.run_module('inspector', run_name='__main__')"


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


def command_runner(run_python, folder):
    def run(*arguments, stdin=b"", env=None):
        done = run_python(RUN_INSPECTOR, arguments, cwd=folder, env=os.environ | (env or {}), stdin=stdin)
        done.out, done.err = done.stdout.decode(), done.stderr.decode()
        return done

    return run


@pytest.fixture(scope="session")
def python_with_commands():
    commands = "inspector.cli.commands"
    names = [module.name for module in pkgutil.iter_modules(import_module(commands).__path__, f"{commands}.")]
    return WarmPython("inspector.cli.main", *names)


@pytest.fixture
def cli(tmp_path, python_with_commands):
    """Run the real command in `tmp_path`, in a fork of a Python that has already imported it."""
    return command_runner(python_with_commands.run, tmp_path)


@pytest.fixture
def cold_cli(tmp_path):
    """Run the real command in `tmp_path`, in a new Python, for the tests of how it starts."""
    return command_runner(run_in_new_python, tmp_path)
