"""A real palace in which a test makes a fault, and then runs the plan as it was printed."""

import json
import os
import subprocess
from collections import Counter
from itertools import groupby

from support.host import words_of
from support.palaces import in_mempalace

_WRITE_ROWS = """
import json
from mempalace.palace import get_collection
rows = get_collection(PALACE).get(include=["documents", "metadatas"])
pairs = zip(rows["metadatas"], rows["documents"])
with open(PALACE + ".json", "w") as file:
    json.dump([(m["source_file"], m.get("wing"), m.get("room"), text) for m, text in pairs], file)
"""
HELPERS = """
def run(*words):
    sys.argv = ["mempalace", *words, "--direct"]
    from mempalace.cli import main
    main()
def first_drawer(path):
    from mempalace.palace import get_collection
    return get_collection(PALACE).get(where={"$and": [{"source_file": path}, {"chunk_index": 0}]})["ids"][0]
def tool(name, *arguments, **options):
    from mempalace import mcp_server
    answer = getattr(mcp_server, f"tool_{name}")(*arguments, **options)
    assert answer.get("success"), answer
"""


class PlannedPalace:
    """The palace that MemPalace is set to use. `drawers` has the source, wing, room and text of each of its drawers."""

    def __init__(self, folder, cli):
        self.folder, self._cli, self.drawers = folder, cli, []
        self.removed = []  # the drawers that the last plan took away

    def do(self, code):
        """Run Python in MemPalace, with `cli`, `tool` and `first_drawer` at hand."""
        in_mempalace(self.folder, f"{HELPERS}\n{code}\n{_WRITE_ROWS}")
        rows = json.loads(self.folder.with_name(f"{self.folder.name}.json").read_text())
        self.drawers = sorted(tuple(row) for row in rows if row[2] != "_registry")

    def inspector(self, *arguments):
        done = self._cli(*arguments, env={"MEMPALACE_PALACE_PATH": str(self.folder)})
        assert done.returncode == 0 or "violation" in done.out, done.out + done.err
        return done.out

    def review(self, *arguments):
        return json.loads(self.inspector(*arguments, "--json"))

    def carry_out(self, *review):
        """Run the commands that a scan or an audit prints last, check what holds for every plan, and return them."""
        plan, before = self.review(*review)["plan"], self.drawers
        assert plan and [words_of(line) for line in self.inspector(*review).splitlines()[-len(plan) :]] == plan
        for program, commands in groupby(plan, lambda command: command[0]):
            if program == "mempalace":
                self.do("".join(f"run(*{command[1:]!r})\n" for command in commands))
            elif program == "inspector":
                for command in commands:
                    self.inspector(*command[1:])
            else:
                for command in commands:
                    subprocess.run(command, check=True)
        wings = {source: wing for source, wing, *_ in before}
        assert all(wings.get(source, wing) == wing for source, wing, *_ in self.drawers), "drawers were moved"
        assert [text for text, count in Counter(row[3] for row in self.drawers).items() if count > 1] == []
        assert self.review(*review)["plan"] == []
        self.removed = sorted(set(before) - set(self.drawers))
        return plan

    def holding(self, words):
        """List the name of the source and the wing of each drawer that has these words."""
        return [(os.path.basename(source), wing) for source, wing, _, text in self.drawers if words in text]
