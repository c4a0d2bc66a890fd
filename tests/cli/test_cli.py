import json
import os
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import inspector
from inspector.cli.diff import print_diff
from inspector.cli.output import Printer
from inspector.core.runs.pipeline import Pipeline
from inspector.core.runs.request import Request
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Container
from inspector.core.trace import StagePair
from inspector.core.transforms.catalogue import CONCRETE_NAMES, PRESETS, SPELLCHECK
from inspector.samples import SAMPLES, sample_path
from inspector.view.text.reproduce import as_python, as_shell
from support.checks import whole
from support.generators import messy_bytes
from support.host import needs_ulimit, not_on_windows, pasted

NOTES = sample_path("notes.md")


def test_run_adds_nothing_and_reports_on_stderr(cold_cli):
    done = cold_cli(
        "run",
        "-",
        stdin=b" caf\xe9\0 \r\n",
        env={"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    )
    assert (done.out, done.returncode) == ("caf\ufffd\0", 0)
    assert (
        all(word in done.err for word in ("invalid_utf8", "control_chars_stripped", "preset text"))
        and "\0" not in done.err
    )


def test_run_json(cli):
    result = json.loads(
        cli("run", "-", "-t", "utf8_replace_invalid,strip_tool_chrome", "--json", stdin=b"a\xe2\x80").out
    )
    assert (result["version"], result["format"], result["preset"], result["output"]) == (1, "text", None, "a\ufffd")
    assert [(s["removed"], s["added"], s["exact"], s["identity"]) for s in result["stages"]] == [
        (2, 1, True, False),
        (0, 0, True, True),
    ]
    assert result["findings"][-1]["raw_offset"] == 1 and len(result["sanitizer"]) == 6


def test_sanitize_replaces_the_output_and_can_reject(cli):
    assert cli("run", "-", "--sanitize", stdin=b"a\0b").out == "ab"
    assert (cli("run", "-", "--sanitize", stdin=b"\0").returncode, cli("run", "-", stdin=b"").returncode) == (1, 0)


@pytest.mark.parametrize(
    ("name", "out"),
    [
        ("slack-null-text.json", ""),
        ("codex-item-completed.jsonl", ""),
        ("claude-code-lone-surrogate.jsonl", "> cut \ufffd\nok\n"),
    ],
)
def test_a_source_that_would_not_be_ingested_exits_1(name, out, cli, cases):
    done = cli("run", cases / name)
    assert (done.returncode, done.out) == (1, out) and "not_ingested" in done.err


def test_diff(cli):
    plain = cli("diff", "-", "--from", "1", "--to", "newline_normalize", stdin=b"a\x1b[2J\r\nb\n").out
    assert "-1   │a␛[2J␍↵\n+  1 │a␛[2J↵\n" in plain and "\x1b" not in plain
    assert "\x1b[1;37;41m␍" in cli("diff", "-", "--color", "always", stdin=b"a\r\nb").out
    (change,) = json.loads(cli("diff", "-", "--json", stdin=b"a\r\nb").out)["changes"]
    assert (change["stage"], change["removed"], change["from_offset"]) == ("newline_normalize", "\r", 1)


def test_the_printed_diff_is_the_same_by_gaps_as_by_windows(capfd):
    rng = random.Random(1)
    for _ in range(300):
        trace = inspector.trace(messy_bytes(rng, 40), [CONCRETE_NAMES[0], *rng.sample(CONCRETE_NAMES[1:], 3)])
        stages, printed = StagePair(*sorted(rng.choices(range(5), k=2))), []
        for traced in (trace, whole(trace)):
            print_diff(traced, stages, Printer("always"))
            printed.append(capfd.readouterr().out)
        assert printed[0] == printed[1]


def test_why_and_ledger(cli, cases):
    log = cases / "claude-code-long-tool-output.jsonl"
    assert cli("why", log, "FATAL here").out.startswith("removed by conversations_tool_result_truncate")
    assert cli("why", log, "nowhere").returncode == 1
    assert json.loads(cli("why", log, "fatal", "-i", "--json").out)["matches"][0]["fate"] == "removed"
    assert "middle of a Bash result" in cli("ledger", log).out


def test_list_explain_and_version(cli):
    assert {*CONCRETE_NAMES, *PRESETS["conversations"]} <= {
        t["name"] for t in json.loads(cli("list", "--json").out)["transforms"]
    }
    assert "Leaves alone" in cli("explain", "whitespace_normalized").out
    assert json.loads(cli("explain", "line_trim", "--json").out)["example"]["output"] == "def f():\nreturn 1\n"
    assert inspector.__version__ in cli("--version").out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "no\x1b[31m\nsuch"], "cannot read no"),
        (["missing.txt"], "no such file"),
        ([NOTES], "needs a terminal"),
        (["run", NOTES, "-t", "line_trimm"], "did you mean line_trim"),
        (["run", NOTES, "-t", "line_trim,utf8_replace_invalid"], "only be first"),
        (["run", NOTES, "--preset", "txt"], "did you mean text"),
        (["run", NOTES, "--preset", "text", "-t", ""], "only one"),
        (["run", NOTES, "--encoding", "rot13"], "unknown encoding"),
        (["run", NOTES, "--recipe", NOTES], "not valid JSON"),
        (["run", NOTES, "--item", "x"], "single source"),
        (["run", NOTES, "--load", "absent.py"], "no such file"),
        (["run", NOTES, "--wat"], "--help"),
        (["rnu", NOTES], "did you mean run"),
        (["diff", NOTES, "--to", "99"], "unknown stage"),
        (["verify", NOTES, "--output", NOTES], "needs the declaration"),
        (["report", NOTES, "-o", NOTES], "never replaces"),
        (["report", NOTES, "-o", "no/folder.html"], "cannot write"),
        (["scan", "absent"], "cannot read absent"),
        (["audit", "."], "not a palace"),
        (["explain", "trim"], "did you mean"),
    ],
)
def test_bad_input_gets_one_line(arguments, said, cli):
    done = cli(*arguments)
    assert (done.returncode, done.out, done.err.count("\n")) == (2, "", 1)
    assert said in done.err and "\x1b" not in done.err


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ("[]", "version"),
        ('{"version": 2, "steps": []}', "upgrade"),
        ('{"version": 1}', "steps"),
        ('{"version": 1, "steps": [{"name": "line_trim", "enabled": "no"}]}', "step 1"),
        ('{"version": 1, "steps": [{"name": "line_trim", "enable": false}]}', "step 1"),
        ('{"version": 1, "load": "os", "steps": [{"name": "os.system"}]}', "unknown transform"),
    ],
)
def test_broken_recipes(recipe, said, write):
    with pytest.raises(inspector.InspectorError, match=said):
        inspector.trace(b"", recipe=write("recipe.json", recipe))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_recipe_opens(encoding, write):
    steps = '[{"name": "line_trim", "enabled": false}, {"name": "whitespace_trim", "enabled": true}]'
    recipe = write("recipe.json", f'{{"version": 1,\r\n"steps": {steps}}}'.encode(encoding))
    assert inspector.trace(b" a \n b", recipe=recipe).output == "a \n b"


def test_a_file_past_the_limit_is_refused(cli, write):
    os.truncate(write("huge", ""), 512 * 2**20 + 1)
    done = cli("run", "huge")
    assert done.returncode == 2 and "512 MiB" in done.err


@pytest.mark.parametrize("command", ["run", "diff"])
def test_a_closed_pipe_is_quiet(command, write):
    line = [sys.executable, "-m", "inspector", command, write("big.txt", "some words \r\n" * 50_000)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments",
    [
        ["verify", NOTES, "--output", __file__, "--preset", "text"],
        ["scan", NOTES, "--fail-on", "warning"],
        ["run", Path(__file__).parents[1] / "cases/codex-item-completed.jsonl", "--json"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_closed_pipe_does_not_hide_a_failed_check(arguments, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run(
        [sys.executable, "-m", "inspector", *arguments], stdout=writer, stderr=subprocess.PIPE, env=env
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_gets_one_line():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "inspector", "run", NOTES], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "no space" in done.stderr


@needs_ulimit
def test_a_write_that_fails_midway_leaves_the_old_file(write, tmp_path):
    target = write("report.html", "old")
    command = [
        "sh",
        "-c",
        'ulimit -f 1; exec "$@"',
        "-",
        sys.executable,
        "-B",
        "-m",
        "inspector",
        "report",
        NOTES,
        "-o",
        target,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "cannot write" in done.stderr
    assert (target.read_text("utf-8"), list(tmp_path.iterdir())) == ("old", [target])


def test_bundles_archives_and_folders(cli, write, normalize, tmp_path):
    bundle = sample_path("chatgpt.json")
    assert json.loads(cli("items", bundle, "--json").out)["items"][1] == {"id": "bread", "title": "Bread"}
    assert cli("run", bundle).out == normalize(str(bundle))
    assert cli("run", bundle, "--item", "bread").out == "> How long should dough rest?\nOvernight, in the fridge.\n"
    with zipfile.ZipFile(tmp_path / "export.ZIP", "w") as archive:
        archive.writestr("users.json", '[{"id": "U01"}]')
        archive.write(sample_path("slack.json"), "general/2026-01-02.json")
    assert cli("run", "export.ZIP").out == normalize(str(sample_path("slack.json")))
    write("folder/sub/CHAT.TXT", bundle.read_bytes())
    write("folder/a.txt", " a ")
    assert cli("items", "folder").out.split() == ["a.txt", "sub/CHAT.TXT"]
    assert "dough" in cli("run", "folder", "--item", "sub/CHAT.TXT#bread").out
    assert "--item" in cli("run", "folder").err


def test_a_zip_member_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("general/day.json", "[]")
        archive.filelist[0].file_size = 2**30
    with pytest.raises(inspector.InspectorError, match="512 MiB"):
        inspector.trace(tmp_path / "big.zip")


def test_an_item_that_the_bundle_drops_is_not_shown_as_raw(cases):
    trace = inspector.trace(cases / "claude-ai-attachment.json", item="2")
    assert (trace.output, [finding.code for finding in trace.findings]) == ("", ["speech_dropped"])


def test_spellcheck_says_when_its_extra_is_missing(cold_cli, write, cases, tmp_path):
    write("blocked/autocorrect.py", "raise ImportError")
    done = cold_cli(
        "run",
        cases / "claude-code-spellcheck.jsonl",
        "-t",
        ",".join(PRESETS["conversations"]),
        env={"PYTHONPATH": str(tmp_path / "blocked")},
    )
    assert done.returncode == 1 and "[spellcheck]" in done.err


@not_on_windows("allows no such name, and has no printf")
def test_copied_commands_run_whatever_the_name(write, tmp_path):
    source = open_path(write('it\'s $(a) "b"\n\x1b.txt', b" a \r\n%b\\"))
    piped = inspector.trace(source.data).source
    pipeline = Request.of("line_trim").pipeline
    for chosen in (source, piped):
        assert pasted(as_shell(chosen, pipeline)).stdout == b"a\n%b\\"
        assert subprocess.check_output([sys.executable, "-c", as_python(chosen, pipeline)]) == b"a\n%b\\\n"
    assert pasted(as_shell(source, Pipeline())).stdout == source.data


def test_the_samples_exercise_every_concrete_transform_and_two_flags():
    traces = [inspector.trace(sample_path(name)) for name in SAMPLES]
    traces += [inspector.trace(NOTES, [CONCRETE_NAMES[0], name]) for name in CONCRETE_NAMES[1:]]
    traces += [
        inspector.trace(sample_path(name), PRESETS["conversations"]) for name in ("invisibles.txt", "claude-code.jsonl")
    ]
    changed = {stage.name for trace in traces for stage in trace.stages if stage.changed}
    assert changed >= {*CONCRETE_NAMES, *PRESETS["opencode"], *PRESETS["conversations"], SPELLCHECK}
    assert traces[0].sanitizer["flags"] == ["control_chars_stripped", "whitespace_normalized"]
    assert isinstance(open_path(sample_path("chatgpt.json")), Container)
