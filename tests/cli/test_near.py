"""`why` when the text is misremembered, the order of its matches, and the commands that it gives for a lost one."""

import json
import threading
import time
import zipfile

import pytest

import inspector
from inspector.core.findings.near import Recollection
from inspector.core.sources.source import Source
from inspector.view.work.background import Background, Job
from support.driving import opened, synchronous
from support.host import words_of
from support.palaces import in_mempalace, mining
from support.plans import PlannedPalace

WRAPPED = "Notes from the meeting, for the record.\n\nWe agreed to plant the quince tree beside the\nnorth wall soon.\n"
LOST = "Never touch the invoices table, whatever else you do"
PASSAGES = f"""{WRAPPED}
It is not ripe.
The **cache key** is in [the vault](https://example.com/a/b) on the `second_shelf`. Don't e-mail my résumé.
Мы решили посадить айву у северной стены, пока ещё тепло.
我们决定在北墙旁边种一棵榅桲树，赶在霜冻之前。
"""


def chat(*exchanges, lost=""):
    records = [
        {"type": role, "uuid": f"{n}{role}", "sessionId": "s", "message": {"role": role, "content": words}}
        for n, exchange in enumerate(exchanges or [("What shall we do about the schema?", "Tidy it. " * 9)] * 2)
        for role, words in zip(("user", "assistant"), exchange, strict=True)
    ]
    if lost:
        queued = {"type": "queued_command", "commandMode": "prompt", "prompt": lost}
        records.insert(2, {"type": "attachment", "attachment": queued})
    return "".join(json.dumps(record) + "\n" for record in records)


def why(cli, *arguments, env=None):
    done = cli("why", *arguments, "--json", env=env)
    found = json.loads(done.out)
    assert done.returncode == (not found["matches"]), done.err
    return found


@pytest.mark.parametrize(
    "spelled",
    [PASSAGES.encode(), PASSAGES.encode("utf-16"), json.dumps({"text": PASSAGES}).encode()],
    ids=["plain", "utf-16", "json"],
)
def test_each_kind_of_slip_is_forgiven_and_nothing_far_fetched_is_offered(spelled):
    meant = {
        "beside the north wall": "beside the\nnorth wall",
        "Besdie north walls": "beside the\nnorth wall",
        "agree to planting quince trees": "agreed to plant the quince tree",
        "the old quince tree beside the north": "the quince tree beside the\nnorth",
        "quinse": "quince",
        "cache key is in the vault on the second shelf": PASSAGES[PASSAGES.index("cache") : PASSAGES.index("`. Don")],
        "dont email my resume": "Don't e-mail my résumé",
        "do not email my resume": "Don't e-mail my résumé",
        "isn't ripe": "is not ripe",
        "isnt ripe": "is not ripe",
        "посадили айву северная стена": "посадить айву у северной стены",
        "Пока еще тепло": "пока ещё тепло",
        "决定在北墙种一颗榅桲树": "决定在北墙旁边种一棵榅桲树",
    }
    absent = ["beside the south gate", "purple elephant", "wall north", "three", "южная стена", "南墙后面", " \r"]
    found = {typed: list(Recollection(typed).in_source(Source("a", spelled))) for typed in (*meant, *absent)}
    assert found == {typed: [passage] for typed, passage in meant.items()} | {typed: [] for typed in absent}


def test_a_passage_is_found_wherever_it_lies_in_a_large_source():
    for offset in (0, 2**20 - 60, 2**21):
        data = ("filler " * (offset // 7) + WRAPPED + "the wall " * 999).encode()
        assert list(Recollection("plant quince tree beside the north wall").in_source(Source("a", data))) == [
            "plant the quince tree beside the\nnorth wall"
        ]


def test_near_passages_have_the_fates_of_exact_matches_in_a_file_a_folder_and_a_zip(cli, write, tmp_path):
    note = write("d/note.md", WRAPPED)
    write("d/old.txt", PASSAGES.partition("résumé.")[2].partition("我")[0].encode("cp1251"))
    write("d/talk.jsonl", chat(("Where does the quince go, then?", "Put it beside the\nnorth wall, by the gate.")))
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.write(note, "note.md")
    for source, count in ((note, 1), ("d", 2), ("d.zip", 1)):
        exact, found = why(cli, source, "beside the\nnorth wall"), why(cli, source, "Beside north walls")
        assert (found["matches"], found["near"], exact["near"]) == ([], exact["matches"], [])
        assert len(found["near"]) == count and why(cli, source, "purple elephant")["near"] == []
    assert "cp1251" in why(cli, "d", "айва у северной стены")["near"][0]["not_stored"]
    done = cli("why", note, "beside the north wall")
    assert done.out.startswith("near: kept (line 3") and "no exact match" in done.err and done.returncode == 1


def test_a_stored_occurrence_comes_before_the_removed_copies(cli, write):
    said = [("What shall we do about the schema?", "Tidy it. " * 9), (LOST, "Very well, I will leave it alone.")]
    write("d/a.jsonl", chat(lost=LOST))
    both = write("d/b.jsonl", chat(*said, lost=LOST))
    for text, key in (("invoices table", "matches"), ("touch invoices tables", "near")):
        assert [bool(match["drawers"]) for match in why(cli, both, text)[key]] == [True, False]
        assert [bool(match["drawers"]) for match in why(cli, "d", text)[key]] == [True, False, False]
    assert why(cli, both, "invoices table")["plan"] == []


@pytest.fixture
def palace(tmp_path, cli):
    (tmp_path / "store").mkdir()
    return PlannedPalace(tmp_path / "store/palace", cli)


def get_back(palace, cli, source, typed, text):
    """Run the commands that `why` prints last, and check that they store the text."""
    env = {"MEMPALACE_PALACE_PATH": str(palace.folder)}
    plan, printed = why(cli, source, typed, env=env)["plan"], cli("why", source, typed, env=env).out
    assert plan and [words_of(line) for line in printed.splitlines()[-len(plan) :]] == plan
    assert not palace.holding(text)
    for program, *words in plan:
        palace.do(f"run(*{words!r})") if program == "mempalace" else palace.inspector(*words)
    assert len(palace.holding(text)) == 1 and why(cli, source, typed, env=env)["plan"] == []


def test_the_commands_after_a_lost_match_store_it(palace, cli, write, tmp_path):
    write("my chats/a.jsonl", chat(lost=LOST))
    write("my chats/subagents/b.jsonl", chat(("Where do the herons nest?", "In the alders, by the mill pond. " * 2)))
    write("shop/.gitignore", "private/\n")
    write("shop/private/note.md", WRAPPED)
    write("shop/private/keys.md", "The deploy token, as agreed: ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8")
    readme = write("shop/readme.md", "The shop sells kettles and teapots, and nothing else at all.\n")
    write("shop/guide.rst", "Descale each kettle monthly, with vinegar, and rinse it well afterwards.\n")
    get_back(palace, cli, "my chats", "never touch invoices table", LOST)
    get_back(palace, cli, "my chats", "herons nest", "herons nest")
    get_back(palace, cli, "shop", "quince tree", "quince tree")
    get_back(palace, cli, "shop/guide.rst", "with vinegar", "with vinegar")
    assert why(cli, "shop", "deploy token")["plan"] == []
    readme.write_text(readme.read_text() + "It closes on Mondays.\n")
    get_back(palace, cli, palace.folder, "closes on Mondays", "closes on Mondays")
    later = write("later/c.jsonl", chat(("Shall I drop the old rows?", "I will. " * 9), lost="Keep the audit log!"))
    palace.do(f"run('--palace', PALACE, 'mine', {str(later.parent)!r}, '--mode', 'convos')")
    get_back(palace, cli, palace.folder, "keep audit logs", "Keep the audit log")


def test_the_commands_for_one_chat_name_the_wing_of_its_folder_or_its_neighbours(palace, cli, write):
    def wings(source):
        plan = why(cli, source, "invoices table", env={"MEMPALACE_PALACE_PATH": str(palace.folder)})["plan"]
        return {command[command.index("--wing") + 1] for command in plan}

    old = write("talks/old.jsonl", chat(("Where do the herons nest?", "In the alders, by the mill pond. " * 2)))
    assert wings(write("talks/a.jsonl", chat(lost=LOST))) == {"talks"}
    old.with_name("a.jsonl").unlink()
    palace.do(f"run('--palace', PALACE, 'mine', {str(old.parent)!r}, '--mode', 'convos', '--wing', 'work')")
    assert wings(write("talks/a.jsonl", chat(lost=LOST))) == wings("talks") == {"work"}


def test_a_palace_blames_autocorrect_only_if_its_mine_ran_it(cli, write, tmp_path):
    talk = write("chats/a.jsonl", chat(*[("Why is my numpy code so slow today?", "It loops in Python. " * 3)] * 2))
    for name, autocorrects in (("corrected", True), ("plain", False)):
        in_mempalace(tmp_path / name, mining(chats=talk.parent), autocorrects=autocorrects)
    changed, kept = (why(cli, name, "my numpy code")["matches"][0] for name in ("corrected", "plain"))
    assert (changed["stage"], changed["drawers"]) == ("conversations_spellcheck_user", [])
    assert "a changed form of it is in drawer 0" in changed["not_stored"]
    assert (kept["stage"], kept["drawers"]) == (None, [0])


def test_no_command_is_given_for_what_none_stores(cli, cases):
    found = why(cli, cases / "claude-code-long-tool-output.jsonl", "FATAL")
    assert found["matches"] and not any(match["drawers"] for match in found["matches"]) and found["plan"] == []


def test_a_palace_forgives_too_even_across_a_cut_and_a_match_says_if_it_is_unseen(palace, cli, write, model_home):
    russian = "".join(f"Запись номер {n}: ничего нового сегодня не произошло. " for n in range(13))
    write("shop/note.md", WRAPPED)
    write("shop/ru.md", f"Чайник 🫖 стоит здесь. {russian}Конец дневника.")
    talk = write("chats/a.jsonl", chat(("Tell me all", "word " * 153 + "seven silver spoons lie in the old dresser.")))
    palace.do("".join(f"run('--palace', PALACE, 'mine', *{words!r})\n" for words in (
        [str(talk.parent.with_name("shop"))], [str(talk.parent), "--mode", "convos"]
    )))  # fmt: skip
    [near] = why(cli, palace.folder, "beside the north wall")["near"]
    assert near["drawer_ids"] and near["line"] == 3 and near["embedded"] is None
    assert why(cli, palace.folder, "beside the north wall", "--wing", "chats")["near"] == []
    assert why(cli, palace.folder, "purple elephant")["near"] == []
    assert not palace.holding("silver spoons lie in the old dresser")
    talk.unlink()
    assert why(cli, palace.folder, "seven silver spoons lie in the old dresser")["near"][0]["drawers"] == [0, 1]
    env = {"HOME": str(model_home), "USERPROFILE": str(model_home)}
    for text, is_embedded, said in (("стоит", True, ""), ("🫖", True, "[UNK]"), ("Конец", False, "window")):
        assert [match["embedded"] for match in why(cli, "shop", text, env=env)["matches"]] == [is_embedded]
        line = cli("why", "shop", text, env=env).out
        assert said in line and ("embedder" in line) == bool(said)
    assert why(cli, palace.folder, "Конец", env=env)["matches"][0]["embedded"] is None  # a server made its vectors


@synchronous
async def test_the_tui_lists_near_passages_and_the_commands_for_a_lost_one(write, tmp_path):
    note, lossy = write("d/note.md", WRAPPED), write("d/lossy.jsonl", chat(lost=LOST))
    async with opened(lossy) as user:
        await user.answer("slash", "never touch invoices table")
        await user.until(lambda: "near: removed" in user.screen and "To store it from" in user.screen)
        await user.answer("slash", "purple elephant")
        await user.until("nothing is near it")
    async with opened(note.parent) as user:
        await user.until("2 sources checked")
        await user.answer("slash", "beside the north wall")
        await user.until("1 near match, 1 in a drawer")
        await user.answer("slash", "invoices table")
        await user.until("inspector rescue")


def test_the_widget_lists_near_passages():
    pytest.importorskip("anywidget")
    widget, typed = inspector.widget(WRAPPED.encode()), {"do": "search", "arguments": ["beside the north wall"]}
    widget.comm.handle_msg({"content": {"data": {"method": "custom", "content": typed}}, "buffers": []})
    assert "1 near match" in str(widget.get_state())


def test_the_progress_of_a_search_is_shown_before_that_of_other_work():
    background, release = Background(lambda change: None), threading.Event()
    for job, doing in ((Job.CHECK_ORDER, "checking"), (Job.SEARCH, "looking")):
        background.start(job, lambda running, doing=doing: (running.listen(0.5, doing), release.wait(60)), print)
        while not background.doing(job):
            time.sleep(0.01)
    shown = background.progress
    release.set()
    assert shown == "looking… 50%"
