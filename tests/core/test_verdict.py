"""The verdict on an adapter as a reviewer gets it: its first line, its status, its repair and its shrunk tests."""

import json
import runpy
from itertools import combinations
from pathlib import Path

import pytest
from mempalace.convo_miner import chunk_exchanges
from mempalace.miner import chunk_text
from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord

from inspector.core.verify.shrink import Shrinking, ShrunkSource
from inspector.core.verify.subject import Subject
from inspector.testing import assert_conforms, verify
from inspector.view.text.regression import regression_tests, report_line

PROSE = "".join(f"Line {n} of a long and rather dull file.  \r\n" + "\r\n" * (n % 7 == 0) for n in range(60))
CHAT = "".join(f"> Question {n}, which is long enough?  \nAnswer {n},\n\n\nwhich is long too.\n\n" for n in range(5))
ROWS = "Alice owns the database migration.\nBob reviews the rollback plan.\nThe door code is 4711.\n"
ADAPTER = """
from pathlib import Path
from mempalace.sources import *

class Made(BaseSourceAdapter):
    name = "made"
    def ingest(self, *, source, palace):
        text, label, metadata = Path(source.local_path).read_bytes().decode(), source.local_path, {{"wing": "w"}}
        {}
        yield DrawerRecord(text, label, 0, metadata=metadata)
    def describe_schema(self):
        return AdapterSchema(fields={{"count": FieldSpec("int", False, "n")}}, version="1")
"""
CUTS_ROWS = "yield DrawerRecord(text[:10], label + '#0', 0); text, label = text[35:45], label + '#1'"


def cutting(cut, **attributes):
    def ingest(self, *, source, palace):
        for index, chunk in enumerate(cut(Path(source.local_path).read_bytes().decode())):
            yield DrawerRecord(chunk, source.local_path, index, metadata={"wing": "w"})

    methods = {"ingest": ingest, "describe_schema": lambda _: AdapterSchema(fields={}, version="1")}
    return type("Made", (BaseSourceAdapter,), {"name": "made", **methods, **attributes})


def test_the_first_line_says_that_mempalace_would_refuse_a_conforming_adapter():
    result = verify(cutting(lambda text: [text], capabilities=frozenset({"supports_incremental"})), b"words")
    assert result.conforms and result.lines()[0] == ("conforms, but this MemPalace would refuse to run it", "warning")


def test_lost_words_lead_an_unchecked_verdict_and_fail_on_request(cli, write, tmp_path):
    arguments = write("rows.txt", ROWS), "--adapter", write("made.py", ADAPTER.format(CUTS_ROWS))
    done = cli("verify", *arguments)
    assert (done.returncode, done.out.splitlines()[0]) == (0, "words are lost, and the declaration is not checked")
    assert done.out.index("door code") < done.out.index("rows.txt#0: “Alice owns”") and str(tmp_path) not in done.out
    strict = cli("verify", *arguments, "--fail-on", "warning", "--json")
    assert strict.returncode == 1 and "not known for 2 of 2" in json.loads(strict.out)["not_checked"][0]
    assert cli("verify", *arguments, "--fail-on", "error").returncode == 0
    assert cli("report", *arguments, "--fail-on", "warning", "-o", "page.html").returncode == 1


def test_a_clean_adapter_passes_the_strictest_check(cli, write):
    adapter = write("made.py", ADAPTER.format(""))
    done = cli("verify", write("rows.txt", ROWS), "--adapter", adapter, "--fail-on", "warning", "--json")
    assert (done.returncode, json.loads(done.out)["not_checked"]) == (0, [])


def test_a_report_without_an_adapter_fails_on_a_warning_if_asked(cli, write):
    arguments = "report", write("a.txt", ROWS.encode() + b"caf\xe9 au lait\n"), "-o", "page.html"
    assert (cli(*arguments).returncode, cli(*arguments, "--fail-on", "warning").returncode) == (0, 1)


def test_broken_rules_do_not_hide_a_wrong_declaration():
    promises = {"capabilities": {"byte_preserving", "supports_incremental"}, "supported_modes": {"nonsense"}}
    adapter = cutting(lambda text: [text], declared_transformations={"line_trim"}, **promises)
    headline, *rest = verify(adapter, b"a \nb").lines()
    assert headline.text.endswith("the declaration does not reproduce the output, and it breaks the contract in 2 ways")
    assert [line.severity for line in rest if line.severity in ("error", "warning")] == ["error", "error", "warning"]


def as_a_project(text):
    return [chunk["content"] for chunk in chunk_text(text.replace("\r\n", "\n"), "source.txt")]


def as_a_chat(text):
    return [chunk["content"] for chunk in chunk_exchanges(text)]


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("source", "cut", "declared", "needed"),
    [
        (PROSE, as_a_project, ["chunk_text"], {"newline_normalize", "chunk_text"}),
        (PROSE, as_a_project, ["line_trim", "chunk_text"], {"newline_normalize", "chunk_text"}),
        (PROSE, as_a_project, [], {"newline_normalize"}),
        ("A preface.\n\n" + CHAT + "> Why?\n", as_a_chat, ["utf8_replace_invalid"], {"chunk_exchanges"}),
    ],
    ids=["declared", "and one too many", "nothing declared", "undeclared"],
)
def test_pasting_the_corrected_declaration_makes_the_adapter_conform(source, cut, declared, needed, ordered):
    order = {"DECLARED_TRANSFORMATION_ORDER": tuple(declared)} if ordered else {}
    result = verify(cutting(cut, declared_transformations=frozenset(declared), **order), source.encode())
    pasted = {}
    exec("\n".join(map(str.strip, str(result).partition("corrected declaration:")[2].splitlines())), {}, pasted)
    assert needed <= pasted["declared_transformations"]
    assert_conforms(cutting(cut, **pasted), source.encode())


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *[(name, None) for name in ("aider_format_exchange", "line_wrap", "opencode_redact", "strip_ansi")],
        ("newline_normalise", "newline_normalize"),
        ("trim_line", "line_trim"),
        ("Line-Trim", "line_trim"),
    ],
)
def test_only_a_typo_gets_a_guess(name, meant):
    said = str(verify(cutting(lambda text: [text], declared_transformations={name}), b"words"))
    assert f"did you mean {meant}?" in said if meant else "did you mean" not in said


BUGS = {
    "transforms": [
        "text = text.replace('\\r\\n', '\\n').replace('\\r', '\\n')",
        "text = __import__('re').sub(r'(?m)^ +| +$', '', text)",
        "text = text.strip()",
    ],
    "whitespace": [
        "text = text.replace('\\r\\n', '\\n')",
        "text = __import__('re').sub(r'(?<=\\S)  +(?=\\S)', ' ', text)",
        "text = text.strip()",
    ],
    "differences": [
        "text = text.replace('colour', 'color')",
        "text = text.replace('Bob', 'Bo')",
        "text = ''.join(line for line in text.splitlines(True) if not line.startswith('#'))",
    ],
    "contract": [
        "metadata['count'] = 'many' if '#' in text else 1",
        "text = text.strip()",
        "text = text.replace('B', '8')",
    ],
}


@pytest.mark.parametrize("kind", BUGS)
def test_the_shrunk_tests_fail_as_long_as_any_bug_is_left(kind, cli, write, tmp_path):
    source = write("notes.txt", b"A  colour\r\n# note \nBob\n")
    done = cli("verify", source, "--adapter", write("made.py", ADAPTER.format("; ".join(BUGS[kind]))), "--shrink")
    printed = done.out.partition("as a test:")[2]
    assert "more differences" not in printed and printed.count("def test") in (3, 4), done.out
    subsets = [left for size in range(4) for left in combinations(BUGS[kind], size)]
    for number, left in enumerate(subsets):
        write(f"made{number}.py", ADAPTER.format("; ".join(left)))
        tests = runpy.run_path(str(write("printed.py", printed.replace("made.py", f"made{number}.py"))))
        failures = 0
        for test in (value for name, value in tests.items() if name.startswith("test")):
            try:
                test(tmp_path)
            except AssertionError:
                failures += 1
        assert failures >= len(left) and bool(failures) == bool(left), (left, printed)


def test_the_printed_test_and_command_name_the_mempalace_that_was_asked_for(tmp_path):
    subject = Subject(tmp_path / "a.txt", adapter="made", mempalace=str(tmp_path))
    shrinking = Shrinking([ShrunkSource({"a.txt": b"a"}, False, True, ())], is_complete=True)
    assert f"--with={tmp_path}" in report_line(subject)
    assert f"mempalace={str(tmp_path)!r}" in "\n".join(regression_tests(shrinking, subject, ()))


def test_shrinking_says_so_when_differences_are_left(cli, write):
    adapter = write("made.py", ADAPTER.format("text = text.upper()"))
    done = cli("verify", write("a.txt", "a b c d e f g h"), "--adapter", adapter, "--shrink", "--json")
    shrunk = json.loads(done.out)["shrunk"]
    assert not shrunk["complete"] and len(shrunk["sources"]) == 6 and shrunk["text"] == shrunk["sources"][0]["text"]
