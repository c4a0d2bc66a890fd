"""A seeded walk of real operations on a real palace, with an audit and a preview at each step.

WALK_SEED chooses another walk, and WALK_STEPS a longer one. A command takes ten of those steps.
"""

import json
import os
import random
from collections import defaultdict
from itertools import count
from pathlib import Path

from inspector.core.palace.store import open_palace
from support.palaces import in_mempalace, mining
from support.plans import HELPERS
from support.previews import applied, drawers_in

WORDS = "tide harbour lantern api rapid café plan bug orchard ledger quietly 北 decided because".split()  # noqa: SIM905
NEEDS_A_DEED = {
    "corrected": {"correct", "move_home"},  # a drawer that is moved to where it was filed looks only updated
    "moved": {"move", "move_home"},
    "incomplete": {"delete_a_drawer"},
    "edited": {"edit"},
    "behind": {"edit"},
    "left_behind": {"edit"},
}


class Walk:
    """A project, a folder of chats and their palace. `deeds` has what was done to each source since it was filed."""

    def __init__(self, root, rng):
        self.rng, self.palace, self.shop, self.chats = rng, root / "palace", root / "shop", root / "chats"
        self.deeds, self._numbers = defaultdict(set), count()
        self.shop.mkdir(), self.chats.mkdir()
        (self.shop / "mempalace.yaml").write_text("wing: shop\nrooms:\n- name: api\n- name: harbour\n")
        for folder in (self.shop, self.chats) * 3:
            self.add_a_file(folder)
        in_mempalace(self.palace, mining(self.shop, self.chats))

    def _sentence(self):
        return f"Remark {next(self._numbers)} is of {' '.join(self.rng.choices(WORDS, k=self.rng.randint(4, 14)))}."

    def _lines(self, path, number):
        """Make paragraphs for a project's file, or exchanges for a chat."""
        if path.suffix != ".jsonl":
            return [self._sentence() + self.rng.choice(["\n", "\n\n"]) for _ in range(number * 6)]
        records = (
            {"type": role, "uuid": f"u{next(self._numbers)}", "sessionId": path.stem}
            | {"timestamp": f"2026-01-01T00:00:00.{next(self._numbers):06}Z"}
            | {"message": {"role": role, "content": "\n".join(self._sentence() for _ in range(sentences))}}
            for _ in range(number)
            for role, sentences in (("user", 1), ("assistant", self.rng.choice([1, 3, 14])))
        )
        return [json.dumps(record) + "\n" for record in records]

    def _file(self):
        return self.rng.choice(sorted([*self.shop.glob("*.md"), *self.chats.iterdir()]))

    def _drawer(self, deed):
        """Choose a drawer, and return the id that MemPalace shows for it and its text."""
        store = open_palace(self.palace)
        texts = store.all_texts()
        rows = (row for row in store.rows() if row.metadata.get("ingest_mode") != "registry")
        row = self.rng.choice(sorted(rows, key=lambda row: (row.metadata["source_file"], texts[row.key])))
        self.deeds[row.metadata["source_file"]].add(deed)
        return row.metadata.get("parent_drawer_id", row.id), texts[row.key]

    def add_a_file(self, folder=None):
        folder = folder or self.rng.choice([self.shop, self.chats])
        path = folder / f"file{next(self._numbers)}{'.md' if folder == self.shop else '.jsonl'}"
        path.write_text("".join(self._lines(path, self.rng.randint(1, 5))), "utf-8", newline="")

    def edit(self):
        path = self._file()
        old, new = path.read_text("utf-8").splitlines(keepends=True), self._lines(path, 1)
        path.write_text(
            "".join(self.rng.choice([old + new, old + new, new + old, old[2:], old[:-2], old])), "utf-8", newline=""
        )
        self.deeds[str(path)].add("edit")

    def delete_a_file(self):
        (path := self._file()).unlink()
        self.deeds[str(path)].add("delete_a_file")
        self.add_a_file(path.parent)

    def delete_a_drawer(self):
        return f"tool('delete_drawer', {self._drawer('delete_a_drawer')[0]!r})"

    def correct(self):
        name, text = self._drawer("correct")
        longer = " ".join([text, *(self._sentence() for _ in range(12))])
        text = self.rng.choice([self._sentence(), text[: len(text) // 2], text.replace(" ", " not ", 1), longer])
        return f"tool('update_drawer', {name!r}, {text!r})"

    def move(self):
        home = {"wing": "shop", "room": "api"}
        place = self.rng.choice([{"wing": "attic"}, {"room": "old_things"}, home])
        return f"tool('update_drawer', {self._drawer('move_home' if place == home else 'move')[0]!r}, **{place!r})"

    def live(self):
        """Do each kind of thing that people do between two commands, or leave it undone."""
        for deed in (self.add_a_file, self.delete_a_file, self.edit, self.edit, self.edit):
            if self.rng.random() < 0.5:
                deed()
        deeds = self.rng.choices([self.correct, self.move], k=3) + [self.delete_a_drawer] * self.rng.randint(0, 1)
        in_mempalace(self.palace, "\n".join([HELPERS, *(deed() for deed in deeds)]))

    def commands(self):
        """Yield commands without end, each kind once before any comes again."""
        shop, chats = str(self.shop), str(self.chats)
        while True:
            kinds = [
                lambda _: ["mine", shop],
                lambda _: ["mine", shop, "--wing", "other"],
                lambda _: ["mine", chats, "--mode", "convos"],
                lambda _: ["mine", chats],
                lambda chat: ["mine", chat, "--mode", "convos", "--wing", "sessions"],
                lambda chat: ["mine", chat, "--mode", "convos", "--extract", "general"],
                lambda chat: ["sweep", chat],
                lambda _: ["sync", self.rng.choice([shop, chats]), "--apply"],
            ]
            for kind in self.rng.sample(kinds, len(kinds)):
                yield kind(str(self.rng.choice(sorted(self.chats.iterdir()))))

    def _miners_dates(self):
        rows = (row.metadata for row in open_palace(self.palace).rows())
        mined = (row for row in rows if "chunk_total" in row and row.get("extract_mode") != "general")
        return {(row["source_file"], row["filed_at"]) for row in mined}

    def mined_files(self):
        return {source for source, _ in self._miners_dates()}

    def run(self, command):
        before = self._miners_dates()
        in_mempalace(self.palace, f"cli(*{command!r})")
        for source, _ in self._miners_dates() - before:
            self.deeds[source].clear()


def check_audit(cli, walk):
    """Check that an audit gives no violation and no cause that did not happen, and return the states that it saw."""
    done = cli("audit", walk.palace, "--json")
    result = json.loads(done.out)
    sources = result["sources"]
    assert {source["source_file"] for source in sources} == walk.mined_files(), result["skipped"]
    for source in sources:
        deeds = walk.deeds[source["source_file"]]
        assert source["verdict"] in (("conforms", "stale", "missing") if deeds else ("conforms",)), (source, deeds)
        assert (source["verdict"] == "missing") == (not Path(source["source_file"]).exists()), source
        for state in NEEDS_A_DEED.keys() & source["states"]:
            assert NEEDS_A_DEED[state] & deeds, (state, source, deeds)
    assert done.returncode == 0
    return {state for source in sources for state in source["states"]}


def check_preview(cli, walk, command):
    """Preview a command and then run it. Check that it did just what the preview lists, and return that."""
    print(command)
    preview = json.loads(cli("preview", walk.palace, "--json", "--", *command).out)
    expected = applied(drawers_in(walk.palace), preview)
    walk.run(command)
    assert preview["exit_status"] == 0 and drawers_in(walk.palace) == expected
    return preview


def check_plan(cli, walk):
    """Run an audit's plan, which must destroy and move nothing, and leave nothing more to run."""
    for command in json.loads(cli("audit", walk.palace, "--json").out)["plan"]:
        if command[0] == "inspector":
            assert cli(*command[1:]).returncode == 0
        else:
            preview = check_preview(cli, walk, command[1:])
            assert not preview["moved"] and not any(one["only_copy"] or one["corrected"] for one in preview["removed"])
    assert json.loads(cli("audit", walk.palace, "--json").out)["plan"] == []


def test_a_walk_gets_no_false_violation_and_each_preview_is_what_then_happens(cli, tmp_path):
    walk = Walk(tmp_path.resolve(), random.Random("palace" + os.environ.get("WALK_SEED", "")))
    states, commands = set(), walk.commands()
    for number in range(int(os.environ.get("WALK_STEPS", "80")) // 10):
        walk.live()
        states |= check_audit(cli, walk)
        if number % 4 == 3:
            check_plan(cli, walk)
        check_preview(cli, walk, next(commands))
        states |= check_audit(cli, walk)
    assert states >= {"corrected", "moved", "incomplete", "stored_twice"}
