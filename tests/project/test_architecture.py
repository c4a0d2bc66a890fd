"""The rules of docs/architecture.md. Imports inside functions and under TYPE_CHECKING count like any other."""

import ast
import doctest
import subprocess
import sys
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import inspector
from inspector.samples import sample_path

PACKAGE = Path(inspector.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
BELOW_FRONT_ENDS = {"inspector.core", "inspector.view", "inspector.html"}
ALLOWED = {
    "core": {
        "inspector.core",
        "mempalace",
        "chromadb",
        "autocorrect",
        "yaml",
        "tokenizers",
        "huggingface_hub",
    },  # those only inside the functions that need them
    "view": {"inspector.core", "inspector.view", "rich", "pygments"},
    "html": BELOW_FRONT_ENDS,
    "notebook": {*BELOW_FRONT_ENDS, "inspector.notebook", "rich", "anywidget", "traitlets"},
    "tui": {*BELOW_FRONT_ENDS, "inspector.tui", "inspector.samples", "rich", "textual"},
}


def tree_of(module):
    return ast.parse(MODULES[module].read_text(encoding="utf-8"))


def imports(module):
    for node in ast.walk(tree_of(module)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            named = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in named)


def modules_of(layer):
    return [module for module in MODULES if f"{module}.".startswith(f"inspector.{layer}.")]


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize("layer", ALLOWED)
def test_imports_point_down(layer):
    paths = [name.split(".") for module in modules_of(layer) for name in imports(module)]
    used = {".".join(parts[:2]) if parts[0] == "inspector" else parts[0] for parts in paths}
    assert "inspector.core" in used
    assert used - sys.stdlib_module_names <= ALLOWED[layer]


def test_no_modules_import_each_other():
    assert cycle_in({module: set(imports(module)) & MODULES.keys() for module in MODULES}) is None


def test_no_folders_import_each_other():
    graph = {}
    for module in MODULES:
        for imported in set(imports(module)) & MODULES.keys():
            ours, theirs = module.split("."), imported.split(".")
            parting = next((n for n, pair in enumerate(zip(ours, theirs, strict=False)) if len(set(pair)) == 2), None)
            if parting:
                graph.setdefault(".".join(ours[: parting + 1]), set()).add(".".join(theirs[: parting + 1]))
    assert "inspector.core.runs" in graph["inspector.core.trace"] and cycle_in(graph) is None


def test_probes_need_only_the_standard_library_of_an_older_python():
    names = ("calling", "errors", "forking", "host", "importing", "progress", "worker")
    system = (f"inspector.core.system.{name}" for name in names)
    portable = {*modules_of("core.mempalace.probes"), *system}
    for module in portable:
        ast.parse(MODULES[module].read_text(encoding="utf-8"), feature_version=(3, 9))
        has_functions = any(isinstance(node, ast.FunctionDef) for node in ast.walk(tree_of(module)))
        assert not has_functions or "__future__" in imports(module), f"3.9 cannot evaluate `A | B` in {module}"
        outside = {name.partition(".")[0] for name in set(imports(module)) - portable}
        assert outside <= {*sys.stdlib_module_names, "chromadb"} - {"tomllib"}, module


def test_the_outer_layers_know_tracing_only_through_trace():
    outer = MODULES.keys() - modules_of("core")
    inner = (
        "inspector.core.runs.run",
        "inspector.core.runs.window",
        "inspector.core.runs.drawers",
        "inspector.core.runs.turn_fate",
        "inspector.core.trace.",
    )
    assert [(module, name) for module in outer for name in imports(module) if name.startswith(inner)] == []
    attributes = {
        (module, node.attr) for module in outer for node in ast.walk(tree_of(module)) if isinstance(node, ast.Attribute)
    }
    assert [found for found in attributes if found[1] in ("_coverage", "bounds", "padding")] == []


def test_an_import_inside_a_function_says_why():
    unexplained = []
    for module, path in MODULES.items():
        lines = path.read_text(encoding="utf-8").split("\n")
        for function in (node for node in ast.walk(tree_of(module)) if isinstance(node, ast.FunctionDef)):
            for node in (node for node in ast.walk(function) if isinstance(node, ast.Import | ast.ImportFrom)):
                first = node.lineno - 1
                while not lines[first - 1] or lines[first - 1].lstrip().startswith(("from ", "import ")):
                    first -= 1
                if "#" not in "".join(lines[first - 1 : node.end_lineno]):
                    unexplained.append(f"{module}:{node.lineno}")
    assert unexplained == []


def test_one_name_means_one_class():
    classes = (node for module in MODULES for node in tree_of(module).body if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(node.name.lstrip("_") for node in classes).items() if count > 1] == []


@pytest.mark.parametrize("module", [module for module, path in MODULES.items() if ">>> " in path.read_text("utf-8")])
def test_worked_examples(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize("command", ["run", "diff", "ledger", "scan"])
def test_headless_commands_import_nothing_heavy(command):
    line = [sys.executable, "-X", "importtime", "-m", "inspector", command, sample_path("notes.md")]
    imported = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert "inspector.core.trace.trace" in imported
    assert not any(f" {name}" in imported for name in ("textual", "mempalace", "chromadb", "anywidget"))
