import ast
import re
import shlex
import shutil

import pytest

from inspector.samples import sample_path
from tools.make_docs import DOCS, PAGES

WRITTEN = sorted([DOCS.parent / "README.md", *DOCS.glob("*.md")])


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (DOCS / name).read_text(encoding="utf-8") == PAGES[name](), "run `make docs`"


def test_links_lead_somewhere():
    links = [(page, link) for page in WRITTEN for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def sessions():
    for page in WRITTEN:
        for block in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            for command, shown in re.findall(r"^\$ inspector (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
                yield pytest.param(command, shown, id=command)


@pytest.mark.parametrize(("command", "shown"), sessions())
def test_commands_print_what_the_docs_show(command, shown, cli, tmp_path):
    shutil.copytree(sample_path("notes.md").parent, tmp_path / "samples", ignore=shutil.ignore_patterns("__*"))
    shutil.copytree(DOCS / "examples", tmp_path / "docs/examples")
    done = cli(*shlex.split(command.replace("inspector/samples", "samples")))
    printed = " ".join((done.out + done.err).split())
    for part in shown.replace("inspector/samples", "samples").split("[…]"):
        assert " ".join(part.split()) in printed
    assert done.returncode in (0, 1)


def test_the_python_examples_run_and_give_the_values_beside_them():
    names, checked = {}, 0
    for block in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
        for expression, shown in re.findall(r"^(.+?) +# ('.*')$", block, re.MULTILINE):
            assert eval(expression, names) == ast.literal_eval(shown)
            checked += 1
    assert checked
