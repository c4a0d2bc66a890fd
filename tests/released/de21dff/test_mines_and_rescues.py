import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import inspector

HERE = Path(__file__).parent


def recorded(name):
    return json.loads((HERE / name).read_text(encoding="utf-8"))


def words_of(line):
    return [sys.executable if word == "PYTHON" else word for word in shlex.split(line)]


def key_paths(value, above=""):
    """Every key at every depth, as `turns[].lost`."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, f"{above}[]")}
    inner = {f"{above}.{key}".lstrip("."): item for key, item in value.items()} if isinstance(value, dict) else {}
    return {found for path, item in inner.items() for found in (path, *key_paths(item, path))}


@pytest.mark.parametrize(("command", "options"), recorded("options.json").items())
def test_options(command, options, cli):
    assert set(options) <= set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", cli(*command.split(), "--help").out))


@pytest.mark.parametrize(("line", "keys"), recorded("json_keys.json").items())
def test_json_keys(line, keys, cli):
    printed = json.loads(cli(*words_of(line), "--json").out)
    assert printed["version"] == 1 and set(keys) <= key_paths(printed)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("read claude-code.jsonl --losses --unfold", 0),
        ("read slack-null-text.json", 1),
        ("read notes.md", 2),
        ("rescue claude-code.jsonl -o out --keep-secrets", 0),
        ("rescue notes.md -o out", 1),
        ("rescue claude-code.jsonl", 2),
        ("rescue claude-code.jsonl -o notes.md", 2),
        ("drawers notes.md --id 0", 0),
        ("drawers cp1252.txt", 0),
        ("drawers notes.md --id 99", 2),
        ("compare notes.md --with absent", 2),
        ("run notes.md --mode projects --chunk-size 100 --chunk-overlap 10 --min-chunk-size 5", 0),
        ("run slack-null-text.json --mode convos", 1),
        ("run notes.md --mode other", 2),
        ("run notes.md --chunk-size 100", 2),
    ],
)
def test_exit_status(line, status, cli):
    assert cli(*words_of(line)).returncode == status


def test_compare_exits_1_only_if_a_file_differs(cli):
    import mempalace

    assert cli("compare", "notes.md", "--with", sys.executable).returncode == 0
    copy = Path(shutil.copytree(Path(mempalace.__file__).parent, "checkout/mempalace"))
    with (copy / "normalize.py").open("a") as file:
        file.write("\n\ndef normalize_conversations(filepath):\n    return ['Other words, and enough for a drawer.']\n")
    assert cli("compare", "claude-code.jsonl", "--with", "checkout").returncode == 1


def test_a_mode_gives_drawers(cli):
    trace = inspector.trace("notes.md", mode="projects", chunk_size=200, chunk_overlap=0, min_chunk_size=1)
    cli("drawers", "notes.md", "--chunk-size=200", "--chunk-overlap=0", "--min-chunk-size=1", "-o", "drawers.jsonl")
    written = list(map(json.loads, Path("drawers.jsonl").read_text().splitlines()))
    assert trace.mode == "projects" and len(written) == len(trace.drawers) > 1
    for key in ("source_file", "chunk_index", "content", "id", "raw_start", "raw_end", "line"):
        assert [drawer[key] for drawer in written] == [getattr(drawer, key) for drawer in trace.drawers]


def test_the_names_of_transcripts(cli):
    os.mkdir("again")
    shutil.copy("claude-code.jsonl", "again")
    cli("rescue", "claude-code.jsonl", "chatgpt.json", "again", "-o", "out")
    assert set(os.listdir("out")) == {*os.listdir(HERE / "rescued"), "claude-code-2.md"}


def test_a_rescue_record_of_version_1(cli, tmp_path):
    folder = Path(shutil.copytree(HERE / "rescued", "out"))
    record = folder / ".rescued"
    record.write_text(record.read_text().replace("{folder}", json.dumps(str(tmp_path.resolve()))[1:-1]))
    (folder / "Bread.md").write_text("edited since")
    with open("claude-code.jsonl", "a") as chat:
        chat.write('\n{"type": "user", "message": {"content": "One more prompt"}}\n')

    assert cli("rescue", "claude-code.jsonl", "chatgpt.json", "-o", "out").returncode == 0
    assert set(os.listdir(folder)) == {*os.listdir(HERE / "rescued"), "Bread-2.md"}
    assert "One more prompt" in (folder / "claude-code.md").read_text()
    assert (folder / "Bread.md").read_text() == "edited since"
