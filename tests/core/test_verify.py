import json
import os
import random
import re
import signal
from pathlib import Path

import pytest
from mempalace.sources import transforms as theirs

import inspector
from inspector.core.transforms.catalogue import CONCRETE_NAMES, Catalogue
from inspector.core.verify import subject
from inspector.testing import assert_conforms, verify
from support import adapters
from support.generators import messy_bytes
from support.host import is_gone, needs_signals

ADAPTERS = Path(adapters.__file__)
DECODE = "utf8_replace_invalid"
PROSE = "".join(f"Line {n} of a long and rather dull file.\r\n" + "\r\n" * (n % 7 == 0) for n in range(30))


def applying(names, data):
    text = data if DECODE in names else data.decode()
    for name in names:
        text = theirs.get_transformation(name)(text)
    return text


def adapter(declared, chunks, *, ordered=False):
    order = {"DECLARED_TRANSFORMATION_ORDER": tuple(declared)} if ordered else {}
    return type(
        "Made",
        (adapters.Honest,),
        {"declared_transformations": frozenset(declared), "chunks": lambda *_: chunks, **order},
    )


@pytest.fixture
def check(cli, write):
    def run(source, output, *options):
        done = cli("verify", write("source.txt", source), "--output", write("out", output), "--json", *options)
        return json.loads(done.out) | {"status": done.returncode}

    return run


def drawers(*chunks):
    return "\n".join(json.dumps({"content": chunk, "chunk_index": n}) for n, chunk in reversed(list(enumerate(chunks))))


def test_hidden_transforms_are_found_and_honest_adapters_pass(write):
    def as_adapter(declared, ordered, data, output):
        return verify(adapter(declared, [output], ordered=ordered), data)

    def as_saved_output(declared, ordered, data, output):
        source, saved = write("source.txt", data), write("out", drawers(output))
        names = tuple(declared if ordered else sorted(declared))
        claimed = subject.Subject(source, output=saved, declared=names, ordered=ordered)
        return subject.check(claimed, Catalogue()).verification

    rng = random.Random(1)
    mismatches = 0
    while mismatches < 200:
        data = messy_bytes(rng, 60)
        applied = [DECODE, *rng.sample(CONCRETE_NAMES[1:], rng.randint(2, 5))]
        hidden = rng.sample(applied, rng.randint(1, 2))
        declared, output = [name for name in applied if name not in hidden], applying(applied, data)
        ordered = rng.random() < 0.5
        judge = as_adapter if mismatches < 15 else as_saved_output  # an adapter's palace costs more than the search
        assert judge(applied, ordered, data, output).conforms
        result = judge(declared, ordered, data, output)
        if not result.conforms and not re.search(r"[^\s\0-\x1f\x7f]", output):  # any repair would be a coincidence
            assert result.repair is None
            continue
        assert applying(result.order, data) == output
        if result.conforms:
            assert result.order == declared if ordered else set(result.order) == set(declared)
        else:
            mismatches += 1
            assert len(result.undeclared) + len(result.not_applied) <= len(hidden)


@pytest.mark.parametrize(
    ("name", "verdict", "undeclared"),
    [
        ("Preserving", "conforms", []),
        ("Hooked", "conforms", []),
        ("Lying", "violation", ["newline_normalize"]),
    ],
)
def test_live_adapters(name, verdict, undeclared, cli, write, tmp_path):
    done = cli("verify", write("source.txt", PROSE), "--adapter", f"{ADAPTERS}:{name}", "--json")
    result = json.loads(done.out)
    assert (result["verdict"], result["undeclared"], done.returncode) == (
        verdict,
        undeclared,
        int(verdict != "conforms"),
    )
    assert [path.name for path in tmp_path.iterdir()] == ["source.txt"]


@pytest.mark.parametrize("honest", [adapters.Honest, adapters.Chunking])
def test_honest_adapters_conform_and_leave_no_file(honest, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = verify(honest, write("source.txt", PROSE))
    assert (result.verdict, result.undeclared) == ("conforms", [])
    assert [path.name for path in tmp_path.iterdir()] == ["source.txt"]


def test_an_adapter_by_entry_point_or_module(cli, write, cases, tmp_path):
    write("demo-1.dist-info/METADATA", "Name: demo\nVersion: 1\n")
    write("demo-1.dist-info/entry_points.txt", "[mempalace.sources]\nsessions = adapters:Sessions\n")
    folders = os.pathsep.join([str(tmp_path), str(ADAPTERS.parent), os.environ.get("PYTHONPATH", "")])
    for spec in ("sessions", "adapters:Sessions"):
        done = cli("verify", cases / "opencode-v2.db", "--adapter", spec, env={"PYTHONPATH": folders})
        assert done.out.startswith("conforms")
    assert cli("verify", cases / "opencode-v2.db", "--adapter", "absent").returncode == 2


def test_a_crash_shows_the_adapters_traceback_and_shrinks(cli, write):
    done = cli("verify", write("source.txt", PROSE + "Hey! you"), "--adapter", f"{ADAPTERS}:Crashing", "--shrink")
    assert done.returncode == 1 and 'raise ValueError("no shouting")' in done.out and "write_bytes(b'!')" in done.out


def test_a_lie_shrinks_to_one_character_in_context(cli, write):
    done = cli("verify", write("source.txt", PROSE), "--adapter", f"{ADAPTERS}:Lying", "--shrink", "--json")
    shrunk = json.loads(done.out)["shrunk"]
    assert shrunk["minimal"] and len(shrunk["text"]) == 3 and shrunk["text"][1] == "\r"


def test_a_hang_times_out_and_leaves_no_process(cli, write, tmp_path):
    for seconds in (3, 20):  # on a busy machine, the first may end before the adapter has started
        done = cli("verify", write("source.txt", "x"), "--adapter", f"{ADAPTERS}:Hanging", "--timeout", seconds)
        assert done.returncode == 1 and "timed out" in done.out
        if (tmp_path / "pids").exists():
            break
    assert all(map(is_gone, (tmp_path / "pids").read_text().split()))


def test_assert_conforms_explains():
    with pytest.raises(AssertionError, match="adding `newline_normalize` after `utf8_replace_invalid`") as failure:
        assert_conforms(adapters.Lying, b"a\r\nb")
    assert "or, equally small, by adding `line_trim`" in str(failure.value)
    pasted = {}
    exec("\n".join(line.strip() for line in str(failure.value).splitlines()[-2:]), pasted)
    assert_conforms(type("Fixed", (adapters.Lying,), pasted), b"a\r\nb")


def test_a_set_reports_its_order_and_whether_others_differ():
    result = assert_conforms(adapter(["newline_normalize", "line_join_spaces"], ["a b"]), b"a\r\n\r\nb")
    assert (result.order, result.other_orders_differ) == (["line_join_spaces", "newline_normalize"], True)


@pytest.mark.parametrize(
    ("source", "output", "declared", "said"),
    [
        ("a\r\n\r\nb", "a\n\nb", "line_join_spaces,newline_normalize,whitespace_trim", "`line_join_spaces`"),
        ("a\r\nb\r\n\r\nc", "a b\n\nc", "line_join_spaces,newline_normalize", "changing the order"),
        (" a", " a", "line_trim", "declared but not applied"),
        ("a\0b", "ab", "", "adding `write_sanitizer`"),
        ("a\n", "a", "", "adding"),
        ("a\0b\r\n\0c\r\n\0", "a\ufffdb\n\ufffdc\n\ufffd", "", "NUL became U+FFFD, 3 times"),
        ("a", "a", "line_trimm", "did you mean line_trim"),
    ],
)
def test_violations_are_explained(source, output, declared, said, check):
    result = check(source, output, "-t", declared)
    assert (result["verdict"], result["status"]) == ("violation", 1)
    assert said in "\n".join(result["explanation"])


@pytest.mark.parametrize(
    ("chunks", "options", "verdict"),
    [
        (["one two ", "three four"], ["--strict"], "conforms"),
        (["one two", "three four"], [], "conforms"),
        (["one two three", "two three four"], [], "conforms"),
        (["one two", "three four"], ["--strict"], "violation"),
        (["one two three", "two three four"], ["--strict"], "violation"),
        (["one two", "four"], [], "violation"),
        (["one", "two three"], [], "violation"),
        (["two", "three four"], [], "violation"),
        (["three four", "one two"], [], "violation"),
        (["one two", "one two", "three four"], [], "violation"),
    ],
)
def test_chunking(chunks, options, verdict, check):
    assert check("one two three four", drawers(*chunks), "-t", "", *options)["verdict"] == verdict


def test_drawers_are_paired_with_their_own_sources(cli, write):
    def dump(**contents):
        return write("out", json.dumps([{"content": c, "source_file": f"d/{n}/x.md"} for n, c in contents.items()]))

    for name in "abc":
        write(f"d/{name}/x.md", name)
    one = cli("verify", "d/a/x.md", "--output", dump(a="a", b="b"), "-t", "")
    assert one.returncode == 0 and "other sources: d/b/x.md" in one.out
    assert "gave no drawer: c/x.md" in cli("verify", "d", "--output", "out", "-t", "").out
    assert cli("verify", "d", "--item", "c/x.md", "--output", "out", "-t", "").returncode == 2
    assert cli("verify", "d", "--output", dump(a="a", elsewhere="?"), "-t", "").returncode == 2


def test_only_the_real_difference_between_overlapping_chunks_is_described(check):
    text = " ".join(f"word{n} and" for n in range(60))
    chunks = [text[at : at + 60].strip() for at in range(0, len(text) - 10, 50)]
    assert check(text + "\n", drawers(*chunks), "-t", "")["undeclared"] == ["whitespace_trim"]
    chunks[3] = chunks[3].replace("word16", "wOrd16")
    assert check(text, drawers(*chunks), "-t", "")["items"][0]["differences"] == ["“word16” became “wOrd16” (line 1)"]


@pytest.mark.parametrize(("line_end", "encoding"), [("\r", "utf-8"), ("\r\n\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_drawers_are_read_however_they_were_saved(line_end, encoding, check):
    assert check("a b", drawers("a", "b").replace("\n", line_end).encode(encoding), "-t", "")["verdict"] == "conforms"


def test_an_export_that_is_passed_through_conforms(cli, cases):
    export = cases / "opencode-export-status-line.json"
    assert cli("verify", export, "--output", export, "-t", "").returncode == 0


@needs_signals
def test_an_interrupted_call_does_not_answer_the_next(write):
    code = "import os, time\ndef f(text):\n    if text == 'slow':\n"
    code += f"        os.kill(os.getppid(), {int(signal.SIGUSR1)})\n"
    mine = [write("mine.py", code + "        time.sleep(1)\n    return text.upper()\n")]
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        print(inspector.trace(b"slow", "f", load=mine).output)
    signal.signal(signal.SIGUSR1, previous)
    assert inspector.trace(b"next", "f", load=mine).output == "NEXT"


def test_overlapping_chunks_of_repetitive_text_conform():
    for text in (b"a" * 9000, b"same line\n" * 900 + b"end", b"start" + b"ab " * 3000):
        assert assert_conforms(adapters.Chunking, text).items[0].chunks > 10


def test_the_search_says_when_it_gives_up(check, cases):
    source = (cases / "claude-code-nul.jsonl").read_bytes()
    result = check(source, "something else", "--preset", "conversations", "--budget", "0.01")
    assert result["gave_up"] and result["order"] is None


LOADED = """
import os, sys
def opencode_same_role_merge(text):
    return "\\n".join(line for line in text.split("\\n") if line.startswith(("user\\t", "assistant\\t")))
def cursor_ordering(text):
    print("chatter"); os.write(1, b"more")
    return text[::-1]
def raises(text):
    return 1 / 0
def exits(text):
    sys.exit(3)
def dies(text):
    os._exit(4)
def mistyped(text):
    return text.encode()
def hangs(text):
    while True: pass
"""


def test_a_loaded_merge_that_drops_lines_is_caught(cli, write, cases):
    done = cli("run", cases / "opencode-v1-multiline.db", "--load", write("fork.py", LOADED), "--json")
    result = json.loads(done.out)
    assert "bind x" not in result["output"]
    assert [stage["name"] for stage in result["stages"] if not stage["exact"]] == ["opencode_same_role_merge"]
    assert [f["code"] for f in result["findings"]] == ["speech_dropped"] and "in two steps" in result["findings"][0][
        "message"
    ]


def test_printing_does_not_harm_the_output(cli, write):
    assert cli("run", "-", "--load", write("mine.py", LOADED), "-t", "cursor.ordering", stdin=b"abc").out == "cba"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("raises", "1 / 0"),
        ("exits", "SystemExit"),
        ("dies", "status 4"),
        ("mistyped", "returned bytes"),
        ("hangs", "timed out"),
    ],
)
def test_a_failing_transform_fails_at_its_stage(name, said, cli, write):
    seconds = 2 if name == "hangs" else 20
    arguments = ("run", "-", "--load", write("mine.py", LOADED), "-t", f"line_trim,{name}", "--timeout", seconds)
    done = cli(*arguments, stdin=b" a")
    assert (done.returncode, done.out) == (1, "") and said in done.err and f"stage 2 {name}" in done.err


def test_a_lost_tail_of_similar_lines_is_one_difference():
    text = "# Title\n\n" + "".join(f"  - item {n} about café and thing{7 * n}  \n" for n in range(40))
    for size in range(30, 130, 7):
        result = verify(adapter([DECODE], [text[:size], text[size : 2 * size]]), text.encode())
        (difference,) = result.items[0].differences
        assert "is missing" in difference and result.closest == [DECODE]


@pytest.mark.parametrize("edit", [str.upper, lambda text: text.replace("\0", "\ufffd")])
def test_the_closest_pipeline_adds_nothing_beside_the_point(edit):
    text = "".join(f"line {n}\0 of it\nand more\n" for n in range(30))
    assert verify(adapter([DECODE], [edit(text)]), text.encode()).closest == [DECODE]


def test_a_strict_failure_shrinks_to_a_test_that_fails(cli, write, tmp_path, monkeypatch):
    done = cli(
        "verify",
        write("source.txt", PROSE),
        "--adapter",
        f"{ADAPTERS}:Chunking",
        "--strict",
        "--shrink",
        "--budget",
        "1",
    )
    assert "chunking counts as a violation" in done.out and "was added" not in done.out
    pasted = {}
    monkeypatch.syspath_prepend(ADAPTERS.parent)
    exec(done.out.partition("as a test:")[2], pasted)
    with pytest.raises(AssertionError, match="chunking counts as a violation"):
        pasted["test_declaration"](tmp_path)


def test_differences_are_quoted_in_whole_words(check):
    text = "The quick brown fox jumps over the lazy dog, and then it runs far away into the deep dark woods"
    (difference,) = check(text, text[:12], "-t", "")["items"][0]["differences"]
    assert difference == "“brown fox jumps over the lazy dog, and …” is missing, except for “br” (line 1)"


def test_no_budget_is_spent_on_a_known_cause(check, cases):
    source = (cases / "claude-code-nul.jsonl").read_bytes()
    stored = inspector.trace(source).output.replace("\0", "\ufffd")
    result = check(source, stored, "--preset", "conversations", "--budget", "0.0001")
    assert not result["gave_up"] and "NUL became U+FFFD" in result["items"][0]["differences"][0]


@pytest.mark.parametrize("line", ["line {} of the log says hello", "This is line number {} of the file."])
@pytest.mark.parametrize(("size", "overlap"), [(800, 0), (500, 0), (800, 100)])
def test_one_lost_word_among_similar_lines_is_all_that_is_blamed(line, size, overlap):
    class Forgetting(adapters.Honest):
        def chunks(self, path):
            before, _, after = path.read_text("utf-8").rpartition(" the")
            text = before + after
            return [text[at : at + size] for at in range(0, len(text) - overlap, size - overlap)]

    result = verify(Forgetting, "\n".join(map(line.format, range(3000))).encode(), budget=0.1)
    assert result.items[0].differences == ["“the” is missing (line 3,000)"]
    assert re.search(r"<del> ?the ?</del>", result._repr_html_())


def test_a_crashing_adapter_is_a_violation_in_python_too():
    result = verify(adapters.Crashing, b"words!")
    assert (result.verdict, result.problems[0].code) == ("violation", "crashed")
    with pytest.raises(AssertionError, match="no shouting"):
        assert_conforms(adapters.Crashing, b"words!")
