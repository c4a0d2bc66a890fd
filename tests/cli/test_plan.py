"""Each kind of advice, tried: the fault is made in a real palace, and the printed commands are run."""

import json
import os
import re
import shutil
import sys

import pytest

from inspector.core.plan.commands import Hazard, MendingPlan
from inspector.core.system.host import shell_line
from inspector.view.review.plan import plan_notes
from support.host import native
from support.plans import PlannedPalace

LOST = "Never touch the invoices table, whatever else you do"
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def notes(topic, paragraphs=1):
    return "".join(
        f"Paragraph {n} is about {topic}." + f" It has more to say on {topic} {n}." * 15 + "\n\n"
        for n in range(paragraphs)
    )


def chat(topic, rounds=3, lost=""):
    records = [
        {"type": role, "uuid": f"{topic}{n}{role}", "sessionId": topic, "timestamp": f"2026-01-01T10:0{n}:00Z"}
        | {"message": {"role": role, "content": words}}
        for n in range(rounds)
        for role, words in (("user", f"Question {n} on {topic}"), ("assistant", f"Answer {n}" + f" of {topic}" * 9))
    ]
    if lost:
        queued = {"type": "queued_command", "commandMode": "prompt", "prompt": lost}
        records.insert(2, {"type": "attachment", "attachment": queued})
    return "".join(json.dumps(record) + "\n" for record in records)


def mine(path, *options):
    return f"cli('mine', {str(path)!r}, *{options!r}, '--direct')\n"


def left_out(review):
    return {one["why"]: [os.path.basename(path) for path in one["paths"]] for one in review["left_out_of_plan"]}


def codes(review):
    return {one["code"] for entry in review["sources"] for one in entry["findings"] if one["severity"] != "note"}


@pytest.fixture
def palace(tmp_path, cli):
    (tmp_path / "store").mkdir()
    return PlannedPalace(tmp_path / "store/palace", cli)


def test_unread_suffixes_and_documents_take_one_command_each(palace, write, tmp_path):
    for number in range(26):
        write(f"My Docs/guides/it's {number}.rst", notes(f"guide{number}"))
    write("My Docs/readme.md", notes("moss"))
    write("My Docs/letter.rtf", r"{\rtf1\ansi " + notes("herons") + "}")
    write("My Docs/keys.rst", notes("keys") + KEY)
    write("My Docs/photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    palace.do(mine(tmp_path / "My Docs", "--wing", "manual"))
    project, documents = palace.carry_out("scan", "My Docs")
    assert project[:5] == ["mempalace", "--palace", str(palace.folder), "mine", str(tmp_path / "My Docs")]
    assert documents[5:] == ["--mode", "extract", "--wing", "manual"]
    assert len(palace.holding("about guide")) == 26 and palace.holding("herons") == [("letter.rtf", "manual")]
    assert not palace.removed and not palace.holding(KEY) and not palace.holding("PNG")
    assert palace.review("audit")["plan"] == []


def test_a_suffix_with_too_many_files_to_name_is_left_out_and_the_rest_are_stored(palace, write):
    for number in range(200):
        write(f"d/generated/stubs/of/many/modules/module_{number}.pyi", notes(f"stub{number}"))
    write("d/guide.rst", notes("guides"))
    assert {why: len(names) for why, names in left_out(palace.review("scan", "d")).items()} == {"too_many": 200}
    [command] = palace.carry_out("scan", "d")
    assert len(shell_line(command)) < 1000 and palace.holding("about guides") == [("guide.rst", "d")]


def test_a_mixed_folder_is_stored_whole_and_once(palace, write, cases, tmp_path):
    write("mix/notes.md", notes("moss", 3))
    write("mix/loose.jsonl", chat("ferns", lost=LOST))
    write("mix/chats/a.jsonl", chat("ivy", rounds=5))
    write("mix/chats/copy.jsonl", chat("ivy", rounds=5))
    shutil.copy(cases / "opencode-v2.db", tmp_path / "mix")
    plan = palace.carry_out("scan", "mix")
    assert [command[4] for command in plan[:3]] == [
        str(tmp_path / "mix" / name) for name in ("chats", "loose.jsonl", "")
    ]
    assert len(palace.holding(LOST)) == 1 and not palace.holding('"role"')
    assert {wing for _, wing, *_ in palace.drawers} == {"mix"}
    assert len({source for source, *_ in palace.drawers if native("/store/rescued/mix/") in source}) > 1
    audited = palace.review("audit")
    assert audited["plan"] == [] and not codes(audited)
    write("mix/later.md", notes("herons"))
    (command,) = palace.carry_out("audit")
    assert command[5:7] == ["--mode", "projects"] and palace.holding("herons") == [("later.md", "mix")]


def test_chats_that_a_mine_would_spoil_are_rescued_in_its_place(palace, write, cases, tmp_path):
    write("chats/fine.jsonl", chat("ivy"))
    write("chats/secret.jsonl", chat("moss").replace("Answer 1", KEY))
    shutil.copy(cases / "opencode-export-status-line.json", tmp_path / "chats/export.json")
    write("chats/other.jsonl", chat("elms"))
    palace.carry_out("scan", "chats", "--wing", "My Talks")
    assert {wing for _, wing, *_ in palace.drawers} == {"My Talks"}
    assert len({source for source, *_ in palace.drawers}) == 4
    assert palace.holding("Question 2 on moss") == [("secret.md", "My Talks")]
    assert not palace.holding(KEY) and not palace.holding('"role"')
    write("chats/later.jsonl", chat("oaks"))
    assert [one["path"] for one in palace.review("audit")["new_files"]] == [str(tmp_path / "chats/later.jsonl")]


def test_lost_speech_joins_the_wing_of_its_chat(palace, write, cases, tmp_path):
    shop = write("shop/a.jsonl", chat("ferns", lost=LOST))
    write("raw/export.json", (cases / "opencode-export-status-line.json").read_bytes())
    palace.do(mine(shop.parent, "--mode", "convos") + mine(tmp_path / "raw", "--mode", "convos"))
    (entry,) = palace.review("audit", "--wing", "shop")["sources"]
    assert "in place of" not in entry["findings"][0]["advice"]
    rescue, export, *mines = palace.carry_out("audit")
    assert rescue == ["inspector", "rescue", str(palace.folder), "-o", str(tmp_path / "store/rescued")]
    assert export[2] == str(tmp_path / "raw/export.json") and len({row[0] for row in palace.drawers}) == 4
    assert [command[-1] for command in mines] == ["raw", "shop"] and not palace.removed
    assert palace.holding(LOST) == [("a.md", "shop")] and "speech_dropped" not in codes(palace.review("audit"))
    assert palace.review("scan", "shop")["plan"] == []

    palace.do(f"tool('delete_by_source', {str(tmp_path / 'store/rescued/shop/a.md')!r}, dry_run=False)")
    audited = palace.review("audit")
    assert not palace.holding(LOST) and audited["plan"] == []
    assert left_out(audited) == {"maybe_deleted": ["a.md"]}


def test_a_palace_is_brought_up_to_date(palace, write, tmp_path):
    grown, live = write("app/grown.md", notes("moss", 2)), write("talks/live.jsonl", chat("ivy"))
    write("app/misread.jsonl", chat("ferns", lost=LOST))
    old = write("talks/old.jsonl", chat("oaks"))
    palace.do(
        mine(grown.parent, "--wing", "work")
        + mine(live.parent, "--mode", "convos", "--wing", "said")
        + f"""
from mempalace.palace import get_collection
ids = get_collection(PALACE).get(where={{"source_file": {str(old)!r}}})["ids"]
get_collection(PALACE).delete(ids=ids[-1:])
get_collection(PALACE).update(ids=ids[:-1], metadatas=[{{"convo_chunker_version": 1, "chunk_total": 2}}] * 2)
"""
    )
    assert palace.holding('"role"') and not palace.holding("Question 2 on oaks")
    write(grown, notes("moss", 3))
    write(live, chat("ivy", rounds=4))
    write("app/new.md", notes("herons"))
    write("talks/new.jsonl", chat("elms"))
    assert "Mined folders have 2 files that the palace lacks" in palace.inspector("audit").splitlines()[0]
    palace.carry_out("audit")
    assert {os.path.basename(source) for source, *_ in palace.removed} == {"misread.jsonl"}
    wanted = {"Paragraph 2 is about moss": "work", "about herons": "work", "Question 2 on ferns": "work", LOST: "work"}
    wanted |= {"Question 3 on ivy": "said", "Question 2 on oaks": "said", "Question 0 on elms": "said"}
    assert {words: [wing for _, wing in palace.holding(words)] for words in wanted} == {
        words: [wing] for words, wing in wanted.items()
    }
    assert palace.inspector("audit").startswith("No problem was found") and not palace.holding('"role"')


def test_ignored_files_are_dropped_only_if_nothing_else_goes(palace, write):
    log, kept, gone = (write(f"app/{name}.md", notes(name)) for name in ("log", "kept", "gone"))
    palace.do(mine(log.parent))
    write("app/.gitignore", "log.md\n")
    gone.unlink()
    for part in ((), ("--source", "log.md")):
        audited = palace.review("audit", *part)
        assert audited["plan"] == [] and left_out(audited) == {"sync_takes_more": ["gone.md"]}
    write(gone, notes("gone"))
    write(log, notes("another day"))
    assert left_out(palace.review("audit")) == {"sync_takes_more": ["log.md"]}
    write(log, notes("log"))
    palace.carry_out("audit")
    assert {source for source, *_ in palace.drawers} == {str(kept), str(gone)}


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("iconv"), reason="needs GNU iconv")
def test_a_garbled_file_is_stored_from_a_converted_copy(palace, write):
    words = "Ключ лежит под ковриком у двери, рядом с папоротником и лейкой."
    path = write("app/notes.txt", words.encode("utf-16"))
    palace.do(mine(path.parent))
    palace.carry_out("audit")
    assert [wing for _, wing in palace.holding(words)] == ["app"] and not palace.removed
    assert path.read_bytes() == words.encode("utf-16") and palace.review("scan", "app")["plan"] == []


def test_a_mine_that_would_do_harm_is_left_out(palace, write, tmp_path):
    harms = ("correction", "move", "incomplete", "only_copy", "other_writer", "maybe_deleted", "twice", "raw_chat")
    files = {harm: write(f"{harm}/{harm}.md", notes(harm, 3)) for harm in harms}
    for harm in harms:
        write(f"{harm}/other.md", notes(f"other {harm}"))
    named = {harm: str(path) for harm, path in files.items()}
    palace.do(
        "".join(mine(path.parent) for path in files.values())
        + f"""
tool("update_drawer", first_drawer({named["correction"]!r}), content="Somebody put this right by hand, with care.")
tool("update_drawer", first_drawer({named["move"]!r}), wing="elsewhere")
tool("delete_drawer", first_drawer({named["incomplete"]!r}))
tool("add_drawer", "other_writer", "general", "A remark of my own.", source_file={named["other_writer"]!r})
tool("delete_by_source", {named["maybe_deleted"]!r}, dry_run=False)
"""
    )
    for harm in ("correction", "move", "other_writer"):
        write(files[harm], notes(harm, 4))
    write(files["only_copy"], notes("something else"))
    files["twice"].rename(tmp_path / "twice/renamed.md")
    write("raw_chat/subagents/raw_chat.jsonl", chat("ivy"))
    expected = {harm: [f"{harm}.md"] for harm in harms} | {"twice": ["renamed.md"], "raw_chat": ["raw_chat.jsonl"]}
    for harm in harms:
        write(f"{harm}/other.md", notes(f"other {harm}", 2))
        write(f"{harm}/guide.rst", notes("guides"))
    for review in (("scan", *harms), ("audit", "--source", "other.md")):
        found = palace.review(*review)
        assert found["plan"] == [] and left_out(found) == expected
    assert "would erase corrections to the drawers of correction.md" in palace.inspector("audit")


def test_safe_chats_are_mined_around_those_that_are_not(palace, write, tmp_path):
    corrected, live = write("talks/corrected.jsonl", chat("ivy")), write("talks/live.jsonl", chat("oaks"))
    swept = write("talks/swept.jsonl", chat("elms"))
    palace.do(
        mine(corrected, "--mode", "convos", "--wing", "talks")
        + mine(live, "--mode", "convos", "--wing", "talks")
        + f"cli('sweep', {str(swept)!r})\n"
        + f"tool('update_drawer', first_drawer({str(corrected)!r}), content='Put right by hand.')"
    )
    write(corrected, chat("ivy", rounds=4))
    write(live, chat("oaks", rounds=4))
    write("talks/exported-again.jsonl", chat("ivy", rounds=6))
    (command,) = palace.carry_out("audit")
    assert command[4] == str(live) and palace.holding("Question 3 on oaks") and not palace.removed
    assert left_out(palace.review("audit")) == {"correction": ["corrected.jsonl"], "twice": ["exported-again.jsonl"]}


def test_a_mine_that_would_change_a_room_is_left_out(palace, write):
    path = write("app/a.md", notes("moss"))
    palace.do(mine(path.parent))
    write("app/mempalace.yaml", "wing: app\nrooms: [{name: garden, keywords: [moss]}]")
    write(path, notes("moss", 2))
    assert left_out(audited := palace.review("audit")) == {"move": ["a.md"]} and not audited["plan"]


def test_a_scan_plans_no_mine_of_files_that_it_did_not_check(palace, write):
    write("d/guide.rst", notes("guides"))
    write("d/private.md", notes("moss"))
    for part in (("d/guide.rst",), ("d", "--exclude", "private.md")):
        scanned = palace.review("scan", *part)
        assert scanned["plan"] == [] and left_out(scanned) == {"unscanned": ["private.md"]}


def test_there_is_no_plan_without_a_fault_or_for_a_palace_that_cannot_be_read(palace, write):
    write("d/a.md", notes("moss"))
    assert palace.review("scan", "d")["plan"] == [] and "The plan" not in palace.inspector("scan", "d")
    write("d/guide.rst", notes("guides"))
    assert palace.review("scan", "d", "--ignore", "not_mined")["plan"] == []
    write(palace.folder / "qdrant_backend.json", "{}")
    assert left_out(scanned := palace.review("scan", "d")) == {"unknown_palace": ["palace"]} and not scanned["plan"]


@pytest.mark.parametrize("name", ["s.md", "s.html"])
def test_a_summary_ends_with_the_same_plan(name, palace, write, tmp_path):
    write("d/guide.rst", notes("guides"))
    (command,) = palace.review("scan", "d", "--summary", name)["plan"]
    plan = (tmp_path / name).read_text(encoding="utf-8").rpartition("The plan")[2]
    assert shell_line(command) in re.sub("</?span>", "", plan)


def test_every_hazard_has_its_own_words():
    assert len(set(plan_notes(MendingPlan(left_out={hazard: ["a.md"] for hazard in Hazard})))) == len(Hazard)
