"""Our choice of files against MemPalace's."""

import json
import os
import random

import pytest
import yaml
from mempalace.convo_miner import scan_convos
from mempalace.miner import READABLE_EXTENSIONS, SKIP_DIRS, scan_project

from inspector.core.mining.project_file import read_project_file
from inspector.core.mining.selection import Selector, eligibility_alone
from inspector.core.mining.settings import FileOptions, Mine
from inspector.core.system.host import IS_WINDOWS

FOLDERS = ["a", "b", "ab", "docs", "build", "Build", "x.egg-info", "subagents", "SubAgents", "tool-results", "#c", "!d"]
FILES = ["a", "a.md", "b.MD", "ab.py", "c.rst", "d.json", "e.meta.json", "f.jsonl", "yarn.lock", "entities.json", ".md"]
GLOBS = [*FOLDERS, *FILES, "*", "**", "**", "*.md", "a*", "?", "[ab]", "[!a]*", ""]


def random_rule(rng):
    path = "/".join(rng.choices(GLOBS, k=rng.choice([1, 1, 1, 2, 3])))
    return rng.choice(["", "", "", "!", "!", "/", "!/", "\\", " ", "#"]) + path + rng.choice(["", "", "/", " "])


def random_tree(rng, folder, depth=0):
    folder.mkdir()
    for name in rng.sample(FILES, 4):
        if rng.random() < 0.1 and not IS_WINDOWS:
            (folder / name).symlink_to(rng.choice(["nowhere", "a.md", ".."]))
        else:
            (folder / name).touch()
    if rng.random() < 0.6:
        (folder / ".gitignore").write_text(
            rng.choice(["\n", "\r\n"]).join(random_rule(rng) for _ in range(rng.randint(1, 4)))
        )
    for name in rng.sample(FOLDERS, 3 - depth):
        if not os.path.lexists(folder / name):
            random_tree(rng, folder / name, depth + 1)


def taken(root, file_options, mode):
    return [met.path for met in Selector(root, file_options, mode).walk() if not met.eligibility.exclusion(mode)]


def test_we_take_the_files_that_mempalace_takes_in_its_order(tmp_path):
    rng, counts = random.Random(1), set()
    for number in range(150):
        random_tree(rng, root := tmp_path.resolve() / str(number))
        everything = [path.relative_to(root).as_posix() for path in root.rglob("*")]
        file_options = FileOptions(
            rng.random() < 0.8, tuple(rng.sample(everything, rng.choice([0, 0, 2]))), rng.random() < 0.3
        )
        patterns = [random_rule(rng) for _ in range(rng.choice([0, 0, 3]))]
        config = {"wing": "w", "exclude_patterns": patterns, "rooms": [{"name": "general"}]}
        (root / "mempalace.yaml").write_text(yaml.dump(config, default_flow_style=rng.choice([False, None])))
        expected = scan_project(str(root), file_options.gitignore, list(file_options.include_ignored), patterns)
        assert taken(root, file_options, "projects") == expected
        assert taken(root, file_options, "convos") == scan_convos(str(root), file_options.include_subagents)
        mine = Mine("projects", file_options=file_options)
        for path in rng.sample([path for path in root.rglob("*") if path.is_file()], 5):
            assert (eligibility_alone(path, mine).projects is None) == (path in expected)
        counts.add(len(expected))
    assert len(counts) > 10


def test_every_suffix_and_folder_that_mempalace_names(write, tmp_path):
    for suffix in READABLE_EXTENSIONS:
        write(f"file{suffix}", "")
    for name in SKIP_DIRS:
        write(f"{name}/a.md", "")
    assert {path.suffix for path in taken(tmp_path, FileOptions(), "projects")} == set(READABLE_EXTENSIONS)
    assert len(taken(tmp_path, FileOptions(), "projects")) == len(READABLE_EXTENSIONS)


@pytest.mark.parametrize(
    "text",
    [
        "exclude_patterns:\n  - a.md  # old\n\n  # more\n  - 'it''s'\nwing: w\n",
        'exclude_patterns: ["*.log", docs/, \n  "b c",\n]\nrooms: []',
        "exclude_patterns: docs/a,b\r\n",
        "rooms:\n- name: x\n  exclude_patterns: [no]\nexclude_patterns:\n- a[0-9].md\n",
        "exclude_patterns:\nwing: w",
    ],
)
def test_exclude_patterns_as_people_write_them(text, write, tmp_path):
    write("mempalace.yaml", text)
    expected = yaml.safe_load(text)["exclude_patterns"] or []
    assert list(read_project_file(tmp_path).exclude_patterns) == ([expected] if isinstance(expected, str) else expected)


def test_a_pattern_that_is_not_yaml_says_so(write, tmp_path):
    write("mempalace.yaml", "exclude_patterns:\n  - *.log\n")
    assert "in quotes" in read_project_file(tmp_path).crash.cure


def test_licences_and_build_files_with_no_drawer_are_only_a_note(cli, write):
    expected = dict.fromkeys(
        ("LICENSE", "licence", "LICENSE-MIT", "COPYING.LESSER", "Makefile", "Dockerfile.dev"), "note"
    )
    expected |= dict.fromkeys(("README", "diary", "license-talks", "authors.rst", "LICENSE-deal.rtf"), "warning")
    for name in expected:
        write(f"project/{name}", f"The words of {name}, which are enough to fill a drawer of their own.\n")
    for name, severity in expected.items():
        result = json.loads(cli("run", f"project/{name}", "--mode", "projects", "--json").stdout)
        assert [(one["code"], one["severity"]) for one in result["findings"]] == [("not_mined", severity)], name
