"""Adapters run where they live, in checkouts and packages, and held to the rules that are not about text."""

import json
import shutil
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

from inspector.core.system.errors import InspectorError
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.verify.subject import Subject
from inspector.testing import assert_conforms, verify
from support.driving import opened, synchronous
from support.host import native
from support.model import home_variables

OLDER = Path(sys.prefix, "older")
ADAPTER = """
from pathlib import Path
from mempalace.sources import *
{imports}

class Tiny(BaseSourceAdapter):
    name = "tiny"
    {members}

    def ingest(self, *, source, palace):
        yield DrawerRecord(tidy(Path(source.local_path).read_text()), source.local_path, 0, {{"wing": "notes"}})

    def describe_schema(self):
        return AdapterSchema({{}}, "1")
"""
KEEPS, SHOUTS = "def tidy(text): return text\n", "def tidy(text): return text.upper()\n"
INCREMENTAL = "capabilities = frozenset({'supports_incremental'})"


def adapter(imports=KEEPS, members=""):
    return ADAPTER.format(imports=imports, members=members)


def codes(done):
    assert done.returncode in (0, 1), done.err
    return {problem["code"] for problem in json.loads(done.out)["problems"]}


@pytest.fixture
def note(write):
    return write("note.md", "Buy flour on the way home.\n")


@pytest.fixture
def checkout(tmp_path, write):
    """A copy of the installed MemPalace under `src/`, with an adapter and two modules that only it has."""
    package = tmp_path / "fork/src/mempalace"
    shutil.copytree(Path(find_spec("mempalace").origin).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    write(package / "tidying.py", KEEPS)
    write(package / "sources/steps.py", "from mempalace.tidying import tidy\n")
    write(package / "sources/tiny.py", adapter("from .steps import tidy"))
    write("fork/pyproject.toml", '[project.entry-points."mempalace.sources"]\ntiny = "mempalace.sources.tiny:Tiny"\n')
    return package


def edit(file, old, new):
    assert old in file.read_text("utf-8")
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


def test_the_installed_mempalace_is_named_without_its_path(cli, write, note):
    ran_in = json.loads(cli("verify", note, "--adapter", write("tiny.py", adapter()), "--json").out)["ran_in"]
    assert ran_in == f"MemPalace {version('mempalace')}, installed beside the inspector"


def test_the_slow_checker_that_jupyter_installs_is_not_imported(cold_cli, write, note):
    checker = write("site/rfc3987_syntax.py", "open(__file__ + '.imported', 'w').close(); raise ImportError")
    done = cold_cli("verify", note, "--adapter", write("tiny.py", adapter()), env={"PYTHONPATH": str(checker.parent)})
    assert done.returncode == 0 and not Path(f"{checker}.imported").exists(), done.err


def test_an_adapter_runs_in_its_checkout_and_leaves_no_trace(cli, checkout, note, tmp_path):
    (home := tmp_path / "home").mkdir()
    (checkout / "tidying.py").write_text(f"import pathlib; (pathlib.Path.home() / 'cache').touch()\n{KEEPS}")
    spec = f"{checkout}/sources/tiny.py:Tiny"
    done = cli("verify", note, "--adapter", spec, env=home_variables(home) | {"TMPDIR": str(home)})
    assert done.returncode == 0 and native("fork/src") in done.out, done.err
    assert not list(home.iterdir()) and not list(checkout.rglob("*.pyc"))
    assert cli("report", note, "--adapter", spec, "-o", "page.html").returncode == 0
    assert "conforms" in (tmp_path / "page.html").read_text("utf-8")
    assert_conforms(spec, note)
    (checkout / "tidying.py").write_text(SHOUTS)
    assert not verify(spec, note).conforms


@pytest.mark.parametrize(
    ("spec", "where"),
    [("tiny", "fork"), ("mempalace.sources.tiny:Tiny", "fork"), ("fork/src/mempalace/sources/tiny.py", sys.prefix)],
)
def test_with_names_a_checkout_or_a_python(spec, where, cli, checkout, note):
    (checkout / "sources/steps.py").write_text("from ..tidying import tidy\n")
    done = cli("verify", note, "--adapter", spec, "--with", where)
    assert done.returncode == 0 and (native("fork/src") in done.out) == (where == "fork"), done.err


@synchronous
async def test_saving_a_helper_reruns_the_adapter_even_after_a_failed_import(checkout, note):
    (checkout / "tidying.py").write_text("def tidy(:\n")
    async with opened(note, "--adapter", f"{checkout}/sources/tiny.py:Tiny", size=(160, 40)) as user:
        for shown, code in (("SyntaxError", KEEPS), ("conforms", SHOUTS)):
            await user.until(shown)
            (checkout / "tidying.py").write_text(code)
        await user.until("BUY FLOUR")


@pytest.mark.parametrize(
    ("imports", "is_namespace"),
    [("from ..steps import tidy", True), ("from acme.steps import tidy", True), ("from acme import tidy", False)],
)
def test_an_adapter_in_another_package(imports, is_namespace, write, note):
    steps, file = write("src/acme/steps.py", KEEPS), write("src/acme/notes/tiny.py", adapter(imports))
    if not is_namespace:
        write("src/acme/__init__.py", "from .steps import tidy\n")
    claim = Subject(note, adapter=f"{file}:Tiny").claim(Catalogue())
    assert claim.cases[0].chunks == (note.read_text("utf-8"),) and claim.files[0] == file and steps in claim.files


@pytest.mark.skipif(not OLDER.is_dir(), reason="`make test` installs MemPalace 3.3.5 for this")
def test_an_older_release_runs_it_but_could_not_mine_with_it(cli, write, note):
    done = cli("verify", note, "--adapter", write("tiny.py", adapter(members=INCREMENTAL)), "--with", OLDER, "--json")
    assert (codes(done), done.returncode) == ({"cannot_mine"}, 0)


def test_a_checkout_is_asked_what_it_refuses(checkout, write, note):
    edit(checkout / "cli/cmd_mine.py", '"supports_incremental" in', '"supports_magic" in')
    file = write("fork/contrib/tiny.py", adapter(members=INCREMENTAL.replace("'}", "', 'supports_magic'}")))
    (problem,) = verify(str(file), note).problems
    assert problem.code == "refused_capability" and "supports_magic" in problem.message


def test_a_checkout_that_we_cannot_drive_is_not_the_adapters_fault(cli, checkout, note):
    edit(checkout / "knowledge_graph.py", "def __init__(self, db_path", "def __init__(self, *, tenant, db_path")
    done = cli("verify", note, "--adapter", checkout / "sources/tiny.py")
    assert (done.returncode, done.out) == (2, "") and "cannot run an adapter in MemPalace 3.11.0" in done.err


def test_an_instance_cannot_be_sent_to_another_mempalace(note):
    with pytest.raises(InspectorError, match="only in this process"):
        verify(object(), note, mempalace=sys.executable)


BREACHES = """
import enum, uuid
from pathlib import Path
from mempalace.sources import *

class Count(str, enum.Enum):
    THREE = "three"

class Bad(BaseSourceAdapter):
    name = "bad"
    capabilities = frozenset({"byte_preserving"})
    declared_transformations = frozenset({"utf8_replace_invalid"})
    supported_modes = frozenset({"nonsense"})

    def index(self):
        return uuid.uuid4().int % 10**9

    def ingest(self, *, source, palace):
        yield SourceItemMetadata(source.local_path, "1", route_hint=RouteHint(room="a\\0"))
        metadata = {"count": Count.THREE, "extra": 1}
        yield DrawerRecord(Path(source.local_path).read_text(), source.local_path, self.index(), metadata)

    def describe_schema(self):
        return AdapterSchema({"count": FieldSpec("int", True, ""), "author": FieldSpec("string", True, "")}, "1")

class Hashes(Bad):
    def index(self):
        return hash("a note") % 10**9
"""
VIOLATIONS = {"false_capability", "unknown_mode", "wrong_field_type", "missing_field", "unstable_id"}
OTHERS = {"undeclared_field", "unsafe_name", "no_wing"}


def test_the_command_and_the_test_helper_check_the_same_contract(cli, write, note):
    file = write("breaches.py", BREACHES)
    done = cli("verify", note, "--adapter", f"{file}:Hashes", "--json")
    assert (codes(done), done.returncode) == (VIOLATIONS | OTHERS, 1)
    problems = verify(f"{file}:Bad", note).problems
    assert {one.code for one in problems if one.severity == "error"} == VIOLATIONS
    assert {one.code for one in problems if one.severity != "error"} == OTHERS
    with pytest.raises(AssertionError) as failure:
        assert_conforms(f"{file}:Bad", note)
    assert all(one.message[:30] in str(failure.value) for one in problems)


LOCKS = """
import time
def tidy(text):
    lock = Path(__file__).with_name("lock")
    lock.touch(exist_ok=False)
    time.sleep(0.5)
    lock.unlink()
    return text
"""


def test_an_adapter_that_takes_a_lock_is_not_blamed_for_our_second_run(write, note):
    subject = Subject(note, adapter=str(write("tiny.py", adapter(LOCKS))))
    assert [subject.claim(Catalogue()).problems for _ in range(2)] == [(), ()]
