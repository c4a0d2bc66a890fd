"""`why --search` and its step in the TUI, held against real searches of a palace that the real model embedded."""

import json
import os
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest

from support.driving import opened, synchronous
from support.host import words_of
from support.model import FOLDER, home_variables
from support.palaces import PYTHON_WITH_CHROMA, WITHOUT_AUTOCORRECT, in_mempalace, mining

TAIL = "The spare key of the boathouse hangs behind the barometer"
THAI = "ประกันรถยนต์หมดอายุเดือนมิถุนายน"
TWICE = "Marmalade sets best with bitter oranges, boiled hard for twenty minutes and left to stand before it is jarred."
SWEPT = "The telescope mirror needs recoating before the comet arrives"
THINGS = ("shed", "garage", "attic", "cellar", "gate", "mailbox", "cabin", "locker", "van", "office", "safe", "porch")


def mempalace(home, *commands):
    """Run `mempalace` commands with the real model, and return what each prints."""
    code = f"""
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2 as Model
Model.DOWNLOAD_PATH = {str((home / FOLDER).parent)!r}  # it was worked out before the fork
from mempalace.cli import main
for sys.argv in {[list(map(str, command)) for command in commands]!r}:
    main()
    print("<end>")
"""
    variables = home_variables(home) | {"MEMPALACE_CONFIG_DIR": str(home / "settings"), "ANONYMIZED_TELEMETRY": "False"}
    done = PYTHON_WITH_CHROMA.run(WITHOUT_AUTOCORRECT + code, env=os.environ | variables, timeout=600)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode().replace(os.linesep, "\n").split("<end>")[:-1]


def listed(printed):
    """Read the name and the similarity of each result that `mempalace search` printed."""
    return [(name, float(value)) for name, value in re.findall(r"Source: (.*?)\n.*?_sim=([\d.]+)", printed, re.DOTALL)]


def files_of(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def palace(tmp_path_factory, model_home):
    root, numbers = tmp_path_factory.mktemp("ranking"), random.Random(1)
    notes = {f"{thing}.md": f"The spare key of the {thing} hangs on a hook behind the door." for thing in THINGS}
    # These have one vector, so they come in any order, and therefore share a name.
    notes |= {f"{n}/thai.md": "ต้มยำกุ้งต้องใส่ตะไคร้ข่าและใบมะกรูดก่อนแล้วจึงใส่กุ้งตอนน้ำเดือด" + "ก" * n for n in range(4)}
    notes |= {
        "readings.csv": ",".join(str(numbers.randrange(10)) for _ in range(200)) + f"\n{TAIL}.",
        "car.md": f"Notes about the car, its tyres and its next service at the workshop. {THAI}",
        "jam.md": TWICE,
        "jam-copy.md": TWICE,
        "tiny.md": "wifi: kolibri",
        "short.md": "Quince in the Autumn",
        "keys.py": "SPARE_KEY_HOOKS = 3  # SPARE_KEY_HOOKS_BEHIND_DOORS = SPARE_KEY_HOOKS",
        "wrapped.md": "We planted the quince in the autumn, beside the\nnorth wall, where the frost comes late.",
    }
    for name, text in notes.items():
        (root / "notes" / name).parent.mkdir(exist_ok=True, parents=True)
        (root / "notes" / name).write_text(text, encoding="utf-8", newline="\n")
    (root / "chats").mkdir()
    answer = (
        "Sourdough needs a lively starter and a long cool rise. " * 14 + "Bake it under a heavy iron lid until brown."
    )
    turns = ["> How do I bake bread at home?", answer, "> And then?", "Let it cool.", "> Thanks", "You are welcome."]
    (root / "chats/bread.txt").write_text("\n".join(turns), encoding="utf-8")
    said = {"type": "user", "uuid": "u", "sessionId": "s", "timestamp": "2026-01-01T00:00:00Z"}
    (root / "swept.jsonl").write_text(json.dumps(said | {"message": {"role": "user", "content": SWEPT}}), "utf-8")
    start = ["mempalace", "--palace", root / "palace"]
    mempalace(
        model_home,
        [*start, "mine", root / "notes", "--wing", "home"],
        [*start, "mine", root / "chats", "--mode", "convos", "--wing", "talk"],
        [*start, "sweep", root / "swept.jsonl"],
    )
    return root / "palace"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder, in which a copy that is left behind would be seen."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def why(monkeypatch, capfd):
    """Run `why --search` in this process. The runs of one test share a copy, which spares starting MemPalace again."""
    from inspector.cli.arguments import parse
    from inspector.cli.commands import ranking
    from inspector.core.mempalace.searching import SearchableCopy

    copies = {}

    class Kept(SearchableCopy):
        def close(self):
            pass

    monkeypatch.setattr(ranking, "SearchableCopy", lambda path, runner: copies.setdefault(path, Kept(path, runner)))

    def run(*arguments):
        """Return the exit status, the text and the JSON of one run."""
        with patch.object(ranking, "ranking_lines", wraps=ranking.ranking_lines) as worded:
            status = ranking.why_not_found(parse(["why", *map(str, arguments)]))
        return status, capfd.readouterr().out, worded.call_args.args[0].as_json()

    yield run
    for copy in copies.values():
        SearchableCopy.close(copy)


# The text, the search's arguments, the cause, and something that the explanation must say.
SEARCHES = [
    ("key of the attic", ["attic key"], None, "Returned at rank 1 of 5"),
    ("bitter oranges", ["orange jam"], None, "and 1 with the same text"),
    ("lively starter and a long cool rise. Bake it under a heavy iron lid", ["iron lid"], None, "a cut splits it"),
    ("wifi: kolibri", ["wifi"], "not_stored", "tiny.md"),
    ("beside the north wall", ["quince"], "not_stored", "The nearest passage is returned at rank 1 of 5"),
    ("Wifi kolibry", ["wifi"], "not_stored", "A near passage is in a file of which the palace has nothing"),
    ("Quince in the Autumn", ["quince"], "not_stored", "The text itself is in a file of which the palace has nothing"),
    ("never written anywhere", ["key"], "not_stored", "Neither it nor anything near it"),
    ("key of the attic", ["attic key", "--wing", "talk"], "other_wing", "the text is in the wing home"),
    ("key of the attic", ["attic key", "--wing", "unheard-of"], "other_wing", "returns nothing"),
    (SWEPT, ["telescope", "--wing", "home"], "no_wing", "without --wing"),
    (
        "key of the attic",
        ["attic key", "--wing", "home", "--room", "x"],
        "other_room",
        "the text is in the room general",
    ),
    (TAIL, [TAIL, "--results", "3"], "past_window", "the first 254 of this drawer's 458 characters"),
    (TAIL, [TAIL, "--results", "2"], "past_window", "Cut at a chunk_size of 240"),
    (TAIL, [TAIL, "--results", "3", "--wing", "talk"], "other_wing", "still not returned: the text lies past"),
    (TAIL, ["orange jam recipe", "--results", "1"], "outranked", "still too little"),
    (THAI, [THAI, "--results", "1"], "unknown_tokens", "100% of the text and 100% of the query"),
    ("key of the attic", ["spare key of the shed", "--results", "4"], "outranked", "short of the last result's"),
    ("HOOKS = 3", ["spare hooks", "--results", "6"], "outranked", "“hooks”, “spare” only inside longer ones"),
    ("of the attic", ["spare key of the shed", "--results", "1"], "outranked", "by the text's own words"),
    ("hard for", ["spare key", "--results", "1"], "outranked", "by the words around the text"),
    ("key of the attic", ["-sourdough bread", "--results", "1"], "outranked", "only the 3 drawers nearest"),
]


def test_ranks_causes_and_advice_are_those_of_real_searches(palace, why, with_model, scratch, tmp_path):
    real = shutil.copytree(palace, tmp_path / "real")
    before = files_of(palace.parent), files_of(with_model)
    commands, expected, advised = [], [], []
    for text, (query, *options), cause, said in SEARCHES:
        status, printed, found = why(palace, text, f"--search={query}", *options)
        assert (found["cause"], status) == (cause, int(bool(cause))) and said in printed, printed
        holding = [result["rank"] for result in found["results"] if text in result["content"]]
        assert found["rank"] == min(holding, default=None) or "cut" in said
        commands.append(["mempalace", "--palace", real, "search", *options, "--", query])
        expected.append([(Path(one["source_file"]).name, round(one["similarity"], 3)) for one in found["results"]])
        pasted = [words_of(line) for line in printed.splitlines() if line.startswith("  mempalace ")]
        assert pasted == [remedy["command"] for remedy in found["found_by"]]
        assert bool(pasted) == (cause not in (None, "not_stored")), printed
        advised += [(text, remedy) for remedy in found["found_by"]]
    assert (files_of(palace.parent), files_of(with_model)) == before
    commands += [[real if word == str(palace) else word for word in remedy["command"]] for _, remedy in advised]
    outputs = mempalace(with_model, *commands)
    assert [listed(printed) for printed in outputs[: len(expected)]] == expected
    for (text, remedy), printed in zip(advised, outputs[len(expected) :], strict=True):
        assert text in printed.split("-" * 56)[remedy["rank"] - 1], remedy


def test_a_match_in_a_palace_says_what_its_embedder_misses(palace, cli, with_model):
    for text, is_embedded, said in (("key of the attic", True, ""), (THAI, True, "[UNK]"), (TAIL, False, "window")):
        [match], line = json.loads(cli("why", palace, text, "--json").out)["matches"], cli("why", palace, text).out
        assert match["embedded"] is is_embedded and said in line and ("embedder" in line) == bool(said)


def test_a_drawer_far_from_the_query_still_has_its_similarity(palace, why, with_model, scratch, monkeypatch):
    asked = palace, "bitter oranges", "--search", "spare key", "--results", "1"
    within = why(*asked)[2]["drawer"]
    monkeypatch.setattr("inspector.core.palace.ranking.FARTHEST", 4)
    _, printed, beyond = why(*asked)
    assert within["vector_rank"] > 4 and beyond["drawer"]["vector_rank"] is None
    assert beyond["drawer"]["similarity"] == pytest.approx(within["similarity"], abs=1e-4)
    assert "not among the nearest" in printed


def test_a_new_file_comes_with_its_mine_and_an_edited_one_with_its_old_drawer(
    why, with_model, write, scratch, tmp_path
):
    note = write("notes/tea.md", "The green tea steeps for three minutes, in water that has cooled a little.")
    mempalace(with_model, ["mempalace", "--palace", palace := tmp_path / "palace", "mine", note.parent])
    write("notes/new.md", "The ladder is with the neighbours, who borrowed it for their gutters in May.")
    asked = palace, "borrowed it", "--search", "ladder"
    _, printed, found = why(*asked)
    assert found["cause"] == "not_stored" and "the file is new" in printed
    mempalace(with_model, *(words_of(line) for line in printed.splitlines() if line.startswith("  mempalace ")))
    assert why(*asked)[2]["rank"] == 1

    note.write_text(note.read_text().replace("tea steeps", "tea steeped"))
    _, printed, found = why(palace, "green tea steeped for three minutes", "--search", "tea")
    assert (found["cause"], found["drawer"]["holds"], found["drawer"]["rank"]) == ("not_stored", "near", 1)
    assert printed.startswith("No drawer holds the text as its file has it") and "has changed since" in printed
    assert "That passage is “green tea steeps for three minutes”" in printed


def test_an_exact_palace_is_searched_with_another_python_and_no_copy_is_left(palace, cli, with_model, scratch):
    exact = scratch.with_name("exact")
    notes = palace.with_name("notes")
    mempalace(with_model, ["mempalace", "--palace", exact, "mine", notes, "--backend", "sqlite_exact"])
    before = files_of(exact)
    done = cli("why", exact, TAIL, "--search", TAIL, "--results", "2", "--json", "--with", sys.executable)
    found = json.loads(done.out)
    assert (done.returncode, found["search"]["cause"], len(found["matches"])) == (1, "past_window", 1)
    assert files_of(exact) == before and not list(scratch.glob("inspector-*"))


def test_what_cannot_be_searched_is_refused_with_its_cure(palace, cli, with_model, tmp_path):
    in_mempalace(remote := tmp_path / "remote", mining(palace.with_name("notes")))
    asked, no_model = ("key", "--search", "key"), home_variables(tmp_path)
    for arguments, variables, said in [
        ((palace, "key", "--room", "general"), {}, "also give --search"),
        ((palace, "key", "--with", "python"), {}, "also give --search"),
        ((palace, "key", "--search", " "), {}, "has no query"),
        ((palace, *asked, "--results", "0"), {}, "--results"),
        ((palace.with_name("notes") / "jam.md", *asked), {}, "needs a palace"),
        ((palace, *asked, "--collection", "mempalace_closets"), {}, "collection_name"),
        ((remote, *asked), {}, "needs a local embedder"),
        ((palace, *asked), no_model, "not on this machine until"),
        ((palace, *asked), {"MEMPALACE_EMBEDDING_MODEL": "embeddinggemma"}, "search fails on a copy"),
    ]:
        done = cli("why", *arguments, env=variables)
        assert done.returncode == 2 and said in done.err and not done.out and "Traceback" not in done.err, done.err
    assert not (tmp_path / ".cache").exists()


@synchronous
async def test_the_tui_tries_searches_from_a_match_on_one_copy(palace, with_model, scratch):
    async def enter(query):
        await user.press("ctrl+e", "ctrl+u", *query, "enter")

    async with opened(palace, size=(100, 40)) as user:
        await user.press("ctrl+r")
        assert "first find the text" in user.notices
        await user.answer("slash", "behind the barometer")
        await user.until("1 match, 1 in a drawer")
        assert "try a search" in user.screen
        await user.press("ctrl+r", "escape")  # cancelled while it starts
        await user.press("ctrl+r")
        await enter("spare key of the boathouse --results 2")
        await user.until("past_window")
        [copy] = scratch.glob("inspector-*")
        await enter("key --results none")
        await user.until("no number of results")
        await user.press("escape", "enter")
        await user.until("Matches")
        await user.press("ctrl+r")
        await enter("key --wing talk")
        await user.until("other_wing")
        assert list(scratch.glob("inspector-*")) == [copy]
    assert not copy.exists()
