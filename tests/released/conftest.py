import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    """Each test runs in a copy of `inputs/`."""
    shutil.copytree(Path(__file__).with_name("inputs"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
