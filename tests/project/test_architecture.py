import ast
import subprocess
import sys
from pathlib import Path

import pytest

import inspector
from inspector.samples import sample_path

PACKAGE = Path(inspector.__file__).parent
BELOW_VIEW = {"inspector.core", "inspector.view"}
ALLOWED = {
    # The two optional packages are imported only inside the functions that need them.
    "core": {"inspector.core", "mempalace", "autocorrect"},
    "view": {*BELOW_VIEW, "rich", "pygments"},
    "notebook": {*BELOW_VIEW, "inspector.notebook", "rich", "anywidget", "traitlets"},
    "tui": {*BELOW_VIEW, "inspector.tui", "inspector.notebook", "inspector.samples", "rich", "textual"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = (
            [node.module]
            if isinstance(node, ast.ImportFrom)
            else [a.name for a in node.names]
            if isinstance(node, ast.Import)
            else []
        )
        for parts in (name.split(".") for name in names):
            yield ".".join(parts[:2]) if parts[0] == "inspector" else parts[0]


@pytest.mark.parametrize("layer", ALLOWED)
def test_imports_point_one_way(layer):
    used = {name for path in (PACKAGE / layer).rglob("*.py") for name in imports(path)}
    assert "inspector.core" in used
    assert used - sys.stdlib_module_names <= ALLOWED[layer]


@pytest.mark.parametrize("command", ["run", "diff", "ledger", "scan"])
def test_headless_commands_import_nothing_heavy(command):
    line = [sys.executable, "-X", "importtime", "-m", "inspector", command, sample_path("notes.md")]
    imported = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert "inspector.core.trace" in imported
    assert not any(f" {name}" in imported for name in ("textual", "mempalace", "chromadb", "anywidget"))
