import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.palaces import mine


def recorded(name):
    return json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def key_paths(value, above=""):
    """Every key at every depth, as `stages[].name`."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, f"{above}[]")}
    if not isinstance(value, dict):
        return set()
    paths = set()
    for key, inner in value.items():
        path = f"{above}.{key}".lstrip(".")
        paths |= {path, *key_paths(inner, path)}
    return paths


@pytest.mark.parametrize(("command", "options"), recorded("options.json").items())
def test_options(command, options, cli):
    offered = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", cli(*command.split(), "--help").out)
    assert set(options) <= set(offered)


@pytest.mark.parametrize(("line", "keys"), recorded("json_keys.json").items())
def test_json_keys(line, keys, cli, tmp_path):
    if line.startswith("audit"):
        for folder, name in (("project", "notes.md"), ("chats", "claude-code.jsonl")):
            (tmp_path / folder).mkdir()
            shutil.copy(name, folder)
        mine(tmp_path / "palace", tmp_path / "project", tmp_path / "chats")
    printed = json.loads(cli(*shlex.split(line), "--json").out)
    assert printed["version"] == 1
    assert set(keys) <= key_paths(printed)


@pytest.mark.parametrize(("name", "expected"), recorded("outputs.json").items())
def test_the_default_output_of_run(name, expected, cli):
    done = cli("run", name)
    assert (done.out, done.returncode) == (expected["output"] or "", expected["status"])
    printed = json.loads(cli("run", name, "--json").out)
    assert (printed["format"], printed["preset"]) == (expected["format"], expected["preset"])
    assert [[stage["name"], stage["removed"], stage["added"]] for stage in printed["stages"]] == expected["stages"]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("diff notes.md", 0),
        ("diff notes.md --from 5 --to 6", 0),
        ("ledger notes.md", 0),
        ("why notes.md Release", 0),
        ("scan cp1252.txt", 0),
        ("scan cp1252.txt --fail-on error", 0),
        ("report notes.md -o report.html", 0),
        ("verify cp1252.txt --output cp1252.txt --preset text", 2),
        ("verify slack.json --output slack.json -t ''", 0),
        ("verify notes.md --adapter notes_adapter.py:NotesAdapter", 1),
        ("scan cp1252.txt --fail-on warning", 1),
        ("why notes.md absent", 1),
        ("run notes.md -t line_trim", 1),
        ("run slack-null-text.json", 1),
        ("run - --sanitize", 1),
        ("run absent.txt", 2),
        ("run notes.md -t unknown", 2),
        ("run notes.md --unknown", 2),
        ("audit .", 2),
    ],
)
def test_exit_status(line, status, cli):
    assert cli(*shlex.split(line)).returncode == status


def test_why_keeps_its_four_fates(cli):
    texts = ("FATAL", "lines omitted")
    found = [json.loads(cli("why", "claude-code.jsonl", text, "--json").out)["matches"] for text in texts]
    found += [json.loads(cli("why", "notes.md", text, "--json").out)["matches"] for text in ("Release", "script\r\n")]
    assert [matches[0]["fate"] for matches in found] == ["removed", "inserted", "kept", "changed"]


def test_a_recipe_of_version_1(cli):
    assert cli("run", "-", "--recipe", "recipe.json", stdin=b" a \n b\xff").out == "a \n b\ufffd"


def test_a_review_file_of_version_1(cli):
    before = Path("review.json").read_bytes()
    listed = cli(
        "scan", "notes.md", "claude-code.jsonl", "chatgpt.json", "--review", "review.json", "--summary", "s.md"
    )
    assert all(mark in listed.out for mark in ("[suspect]", "[fine]", "[fine (outdated)]"))
    assert all(note in Path("s.md").read_text() for note in ("a byte is lost", "of an earlier export"))
    assert Path("review.json").read_bytes() == before
