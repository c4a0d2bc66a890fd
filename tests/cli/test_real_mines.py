"""Our prediction against what MemPalace really stores, of an awkward project and an awkward folder of chats."""

import json
import random
import re
from collections import Counter
from itertools import count, cycle
from pathlib import Path

import pytest

from inspector.core.mining.settings import MineOptions
from inspector.core.review.search import Query, search
from inspector.core.runs.request import Request
from inspector.samples import sample_path
from support.palaces import in_mempalace, mine, mining, stored_drawers

NUMBERS = count()


def prose(rng, lines):
    def line():
        return rng.choice(["", "", "  ", "\t"]) + " ".join(
            f"w{next(NUMBERS)}{rng.choice('.é ')}" for _ in range(rng.randint(1, 14))
        )

    return "".join(line() + rng.choice(["\n", "\n", "\n", " \n", "\n\n"]) for _ in range(lines))


def session(*said):
    roles = cycle(["user", "assistant"])
    return "".join(
        json.dumps({"type": role, "message": {"content": text}}) + "\n" for role, text in zip(roles, said, strict=False)
    )


def export(*chats):
    def messages(said):
        return [
            {"sender": sender, "text": text} for sender, text in zip(cycle(["human", "assistant"]), said, strict=False)
        ]

    return json.dumps([{"chat_messages": messages(said)} for said in chats], indent=1)


def write_all(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def awkward_project(rng, folder):
    files = {name: prose(rng, 30) for name in ("a.md", "src/b.PY", "guide.rst", "Makefile", "build/c.md", "yarn.lock")}
    files |= {name: prose(rng, 5) for name in ("logs/d.txt", "src/e.tmp.md", "src/keep.tmp.md", "drafts/f.md")}
    files |= {
        ".gitignore": "logs/\n*.tmp.md\n",
        "src/.gitignore": "!keep.tmp.md\n",
        "mempalace.yaml": "wing: w\nrooms:\n- name: general\n  description: all\nexclude_patterns:\n- drafts\n",
        "windows.txt": "\ufeff" + prose(rng, 40).replace("\n", "\r\n"),
        "odd.csv": prose(rng, 20).encode() + b"caf\xe9 \0 " + prose(rng, 9).encode(),
        "gap.md": prose(rng, 8) + " " * 1700 + f"w{next(NUMBERS)}." + " " * 1700 + prose(rng, 3),
        "one-line.js": prose(rng, 60).replace("\n", ";"),
        "chat.jsonl": session(prose(rng, 9), prose(rng, 9)),
        "tiny.md": f"w{next(NUMBERS)}. is short",
        "empty.md": "",
        "picture.png": b"\x89PNG\0\0\1\2" * 99,
    }
    (write_all(folder, files) / "link.md").symlink_to("a.md")
    return folder


def awkward_chats(rng, folder):
    shared, other = ([prose(rng, 2), prose(rng, 25)] for _ in range(2))
    twice = session(*(prose(rng, 3) for _ in range(8)))
    return write_all(
        folder,
        {
            "long.jsonl": session(
                *(prose(rng, rng.choice([1, 3, 40])) for _ in range(10)), "ok", "yes", "go\0", "done"
            ),
            "short.jsonl": session(prose(rng, 2), prose(rng, 30)),
            "first.jsonl": twice,
            "again/second.jsonl": twice,
            "export.json": export(shared, other, ["only one message"]),
            "later/export.json": export([prose(rng, 1), prose(rng, 2)], shared, [prose(rng, 1), "ok"], other),
            "notes.txt": prose(rng, 70).replace("\n\n", "\n"),
            "s/subagents/agent.jsonl": session(prose(rng, 2), prose(rng, 2)),
            "s/agent.meta.json": json.dumps({"about": prose(rng, 2)}),
            "s/tool-results/out.txt": prose(rng, 4),
            "chat.log": session(prose(rng, 2), prose(rng, 2)),
            "refused.jsonl": (Path(__file__).parents[1] / "cases/codex-item-completed.jsonl").read_bytes(),
            "sample.jsonl": sample_path("claude-code.jsonl").read_bytes(),
            "blank.md": " \n",
        },
    )


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("real").resolve(), random.Random(1)
    mine(root / "palace", awkward_project(rng, root / "projects"), awkward_chats(rng, root / "convos"))
    return root, stored_drawers(root / "palace")


def as_rows(printed):
    return sorted((drawer["source_file"], drawer["chunk_index"], drawer["content"]) for drawer in printed["drawers"])


def test_the_drawers_are_as_predicted_and_why_finds_them(mined, cli):
    root, stored = mined
    rng = random.Random(2)
    for mode in ("projects", "convos"):
        own = [row for row in stored if row[0].startswith(str(root / mode))]
        predicted = json.loads(cli("drawers", root / mode, "--mode", mode, "--json").out)
        assert as_rows(predicted) == own and len(own) > 20
        files = {str(path) for path in (root / mode).rglob("*") if path.is_file()}
        assert {file["path"] for file in predicted["not_mined"] if file["reason"]} == files - {row[0] for row in own}
        scanned = json.loads(cli("scan", root / mode, "--mode", mode, "--json").out)["files"]
        counts = Counter(entry["path"] for entry in scanned for _ in range(entry["drawers"]))
        assert counts == Counter(row[0] for row in own)

        request, outcomes = Request().following(MineOptions(mode), by_default=True), set()
        for path in sorted(files):
            text = Path(path).read_bytes().decode("utf-8", "replace")
            phrases = re.findall(r"w\d+\.(?: w\d+\.){0,3}", text)
            for phrase in rng.sample(phrases, min(len(phrases), 3)):
                matches = search(root / mode, request, Query(phrase)).matches
                named = {(match.path, index) for match in matches for index in match.drawers}
                assert matches and named == {(source, index) for source, index, content in own if phrase in content}
                outcomes.add(bool(named))
        assert outcomes == {True, False}

    held = json.loads(cli("drawers", root / "palace", "--json").out)
    assert as_rows(held) == stored and all(drawer["id"] and drawer["line"] for drawer in held["drawers"])


def test_a_file_that_crashes_mempalace_stops_the_mine(tmp_path, cli, cases):
    rng, root = random.Random(3), tmp_path.resolve()
    files = {name: session(prose(rng, 2), prose(rng, 2)) for name in ("a.jsonl", "in/deeper/z.jsonl")}
    chats = write_all(
        root / "chats", files | {"in/bad.jsonl": (cases / "claude-code-lone-surrogate.jsonl").read_bytes()}
    )
    in_mempalace(root / "palace", f"try: {mining(chats=chats)}except UnicodeEncodeError: pass")
    predicted = json.loads(cli("drawers", chats, "--json").out)
    assert as_rows(predicted) == stored_drawers(root / "palace") and as_rows(predicted)
    assert "stops at an earlier file" in predicted["not_mined"][-1]["reason"]
    assert "stops at an earlier file" in cli("why", chats, re.search(r"w\d+", files["in/deeper/z.jsonl"])[0]).out


def test_another_back_end_another_collection_and_other_sizes(tmp_path, cli):
    root, rng = tmp_path.resolve(), random.Random(4)
    project = write_all(root / "project", {"a.md": prose(rng, 9) + "a\0b", "b.md": prose(rng, 20)})
    config = {
        "backend": "sqlite_exact",
        "collection_name": "mine",
        "chunk_size": 200,
        "chunk_overlap": 0,
        "min_chunk_size": 0,
    }
    write_all(root / "palace-home", {"config.json": json.dumps(config)})
    mine(root / "palace", project, None)
    before = sorted(path.name for path in (root / "palace").iterdir())
    predicted = json.loads(
        cli("drawers", project, "--json", env={"MEMPALACE_CONFIG_DIR": str(root / "palace-home")}).out
    )
    assert as_rows(predicted) == as_rows(json.loads(cli("drawers", root / "palace", "--json").out))
    assert any("\0" in content for _, _, content in as_rows(predicted))
    audit = cli("audit", root / "palace", "--json")
    assert ([source["verdict"] for source in json.loads(audit.out)["sources"]], audit.returncode) == (
        ["conforms"] * 2,
        0,
    )
    assert sorted(path.name for path in (root / "palace").iterdir()) == before
