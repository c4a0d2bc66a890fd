import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from inspector.core.review.rescue_plan import mines_for, wing_folder
from support.palaces import in_mempalace

LONG_ANSWER = "I looked through the shed. " + "There are many pots in it. " * 12 + "The rake is behind the door."


def said(role, text, day=1):
    record = {"type": role, "message": {"role": role, "content": text}, "timestamp": f"2024-03-{day:02}T10:00:00Z"}
    return json.dumps(record) + "\n"


def queued(text, day=1):
    attachment = {"type": "queued_command", "prompt": text, "commandMode": "prompt"}
    return (
        json.dumps({"type": "attachment", "attachment": attachment, "timestamp": f"2024-03-{day:02}T10:00:00Z"}) + "\n"
    )


def exchange(prompt, dropped, answer=LONG_ANSWER, day=1):
    return (
        said("user", prompt, day) + said("assistant", answer, day) + queued(dropped, day) + said("assistant", "Done.")
    )


def run_in(palace, commands=(), code=""):
    """Run mempalace commands and then some code, and give each drawer's wing, file name, id and text."""
    mines = "".join(f"cli(*{command[command.index('mine') :]!r}, '--direct')\n" for command in commands)
    listing = """
import json
rows = drawers.get(include=["documents", "metadatas"])
found = zip(rows["metadatas"], rows["ids"], rows["documents"])
print(json.dumps([(m["wing"], m["source_file"], key, text) for m, key, text in found if "chunk_index" in m]))
"""
    opening = "from mempalace.palace import get_collection\ndrawers = get_collection(PALACE)\n"
    rows = json.loads(in_mempalace(palace, mines + opening + code + listing).splitlines()[-1])
    return [(wing, Path(file).name, key, text) for wing, file, key, text in rows]


def mine_into(folder, wing):
    return ["mine", str(folder), "--mode", "convos", "--wing", wing]


def rescue(cli, *arguments):
    done = cli("rescue", *arguments, "-o", "rescued", "--json")
    assert done.returncode == 0, done.err
    return json.loads(done.out)


def warnings_of(cli):
    """Audit the palace, and give the codes of the warnings of each file that has any."""
    entries = json.loads(cli("audit", "palace", "--json").out)["sources"]
    codes = {
        Path(entry["path"]).name: [one["code"] for one in entry["findings"] if one["severity"] != "note"]
        for entry in entries
    }
    return {name: found for name, found in codes.items() if found}


def test_a_palace_gets_only_what_was_dropped_and_keeps_what_was_done_to_it(cli, cases, write, tmp_path):
    palace = tmp_path / "palace"
    shed = write(
        "garden/shed.jsonl", exchange("Tidy the shed", "Spare the seed tins") + exchange("Sweep", "Mind the cat")
    )
    write(
        "garden/notes.md", "# Notes\n\nAfter Tidy the shed I typed: > [while the assistant worked] Spare the seed tins"
    )
    write("garden/clean.jsonl", said("user", "Which port is it?") + said("assistant", "It is 8443."))
    gone = write("garden/gone.jsonl", exchange("Oil the gate", "Not the hinge"))
    write("shop/shed.jsonl", exchange("Count the stock", "Leave out the returns", "Counting."))
    for name in ("cursor.jsonl", "opencode-export-status-line.json", "claude-ai-attachment.json"):
        shutil.copy(cases / name, tmp_path / "shop")
    before = run_in(palace, [mine_into(tmp_path / "garden", "garden"), mine_into(tmp_path / "shop", "My Shop")])
    gone.unlink()
    assert "speech_dropped" in warnings_of(cli)["shed.jsonl"]

    first = rescue(cli, "palace")
    assert [Path(chat["path"]).name for chat in first["skipped"]] == ["gone.jsonl"]
    assert first["plan"] == mines_for(tmp_path / "rescued", ["garden", "My Shop"], palace)
    assert (rescue(cli, "palace")["written"], rescue(cli, "palace")["plan"]) == ([], first["plan"])
    assert "speech_dropped" in warnings_of(cli)["shed.jsonl"]  # a file is not a drawer

    after = run_in(palace, first["plan"])
    added = [row for row in after if row not in before]
    assert len(after) == len(before) + len(added) and not any("pots" in text for *_, text in added)
    ((wing, _, tins, text),) = (row for row in added if "Spare the seed tins" in row[3])
    assert wing == "garden" and "Tidy the shed" in text and "2024-03-01" in text
    assert [wing for wing, *_, text in added if "Leave out the returns" in text] == ["My Shop"]
    assert any("> Why is the basket empty?" in text for *_, text in added)
    assert warnings_of(cli) == {}
    assert (rescue(cli, "palace")["written"], rescue(cli, "palace")["plan"]) == ([], [])

    # One rescued drawer is deleted and another corrected, and then the chat goes on.
    (cat,) = (key for *_, key, text in added if "Mind the cat" in text)
    run_in(palace, code=f"drawers.delete(ids=[{tins!r}])\ndrawers.update(ids=[{cat!r}], documents=['Mind the dog'])\n")
    shed.write_text(shed.read_text("utf-8") + exchange("Paint it", "Green, not blue", "Painting the walls.", day=9))
    assert "speech_dropped" in cli("audit", "palace", "--json").out
    second = rescue(cli, "palace")
    assert [Path(chat["path"]).name for chat in second["written"]] == ["shed-2.md"]
    texts = [text for _, name, _, text in run_in(palace, second["plan"]) if name.startswith("shed") and ".md" in name]
    assert "Mind the dog" in texts and not any("seed tins" in text or "Painting" in text for text in texts)
    (new,) = (text for text in texts if "Green, not blue" in text)
    assert "2024-03-09" in new

    # Without its folder, a rescue still takes no name whose mine would replace drawers.
    shutil.rmtree(tmp_path / "rescued")
    assert [Path(chat["path"]).name for chat in rescue(cli, "palace")["written"]] == ["shed-3.md"]


def test_a_transcript_whose_drawers_were_all_deleted_is_left_to_the_user(cli, write, tmp_path):
    palace = tmp_path / "palace"
    run_in(palace, [mine_into(write("garden/a.jsonl", exchange("Tidy", "Spare the tins")).parent, "garden")])
    transcript = str((tmp_path / "rescued/garden/a.md").resolve())
    deleting = f"drawers.delete(where={{'source_file': {transcript!r}}})\n"
    assert not any("tins" in text for *_, text in run_in(palace, rescue(cli, "palace")["plan"], deleting))
    again = rescue(cli, "palace")
    assert (again["written"], again["plan"], len(again["doubtful"])) == ([], [], 1)
    (entry,) = json.loads(cli("audit", "palace", "--json").out)["sources"]
    (finding,) = (one for one in entry["findings"] if one["code"] == "speech_dropped")
    assert "inspector rescue" not in finding["advice"]


def test_a_short_chat_is_mined_by_exchange_and_with_its_date(cli, cases, write, tmp_path):
    steps = "\n\n".join(f"Step {number} is to dig a little deeper." for number in range(15))
    write("chats/one.jsonl", said("user", "How do I plant it?\n\nIt is a quince.") + said("assistant", steps))
    write("chats/two.jsonl", "".join(said("user", f"Day {n}?", n) + said("assistant", steps, n) for n in (4, 5)))
    shutil.copy(cases / "claude-code-one-exchange.jsonl", tmp_path / "chats")
    rows = run_in(tmp_path / "palace", rescue(cli, "chats", "--wing", "garden")["plan"])
    assert Counter(name for _, name, *_ in rows) == {"one.md": 1, "two.md": 2, "claude-code-one-exchange.md": 1}
    assert all(wing == "garden" and text.startswith("> ") and "[Assistant]" in text for wing, *_, text in rows)
    assert sorted(text.partition("[Chat of 2024-03-")[2][:2] for *_, text in rows) == ["01", "01", "04", "05"]


def test_only_lost_goes_by_the_prediction_and_masks_secrets(cli, cases, write, tmp_path):
    key = "ghp_" + "a1" * 18
    write("My Chats/a.jsonl", exchange(f"Log in with {key}", f"No, use {key}x now"))
    write("My Chats/clean.jsonl", said("user", "Which port?") + said("assistant", "8443."))
    shutil.copy(cases / "claude-code-prose-like-noise.jsonl", tmp_path / "My Chats/noise.jsonl")
    done = rescue(cli, "My Chats", "--only-lost")
    assert done["plan"] == mines_for(tmp_path / "rescued", ["my_chats"], None)
    texts = {path.name: path.read_text("utf-8") for path in tmp_path.glob("rescued/my_chats/*.md")}
    assert texts.keys() == {"a.md", "noise.md"} and "outage:\nCURRENT TIME" in texts["noise.md"]
    assert "a1a1" not in texts["a.md"] + json.dumps(done) and texts["a.md"].count("[masked GitHub token]") == 2
    assert rescue(cli, "My Chats", "--only-lost", "--keep-secrets")["written"] == []
    assert rescue(cli, "My Chats", "--only-lost", "--wing", "x")["plan"][0][-2:] == ["--wing", "x"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("slack.json", '[{"type": "message", "user": "U1", "ts": "1709287200.0002", "text": "Hello all"}]'),
        (
            "claude.json",
            '[{"created_at": "2024-03-01T10:00:00Z", "chat_messages": [{"sender": "human", "text": "Hi"}]}]',
        ),
        (
            "list.json",
            '[{"role": "user", "content": "Hi", "ts": 1709287200000}, {"role": "assistant", "content": "Yo"}]',
        ),
        ("aider.md", "# aider chat started at 2024-03-01 09:00:00\n\n#### Hello\n\nYes.\n"),
        (
            "opencode.json",
            '{"info": {"id": "ses_1", "time": {"created": 1709287200000}}, "messages": '
            '[{"info": {"role": "user"}, "parts": [{"type": "text", "text": "Hi"}]}]}',
        ),
    ],
)
def test_the_date_is_the_chats_own(name, text, cli, write, tmp_path):
    (written,) = rescue(cli, write(name, text))["written"]
    assert "[Chat of 2024-03-01]" in (tmp_path / written["path"]).read_text("utf-8")


def test_each_wing_has_a_folder_of_its_own_that_a_mine_enters():
    wings = ["shop", "Shop", "my shop", "my-shop", "../shop", "..", "", "build", "subagents", "con", "é" * 300]
    folders = [wing_folder(Path("out"), wing) for wing in wings]
    assert all(folder.parent == Path("out") and len(folder.name) < 70 for folder in folders)
    names = {folder.name.casefold() for folder in folders}
    assert len(names) == len(wings) and names & set(wings) == {"shop", "my-shop"}
    assert mines_for(Path("out"), ["-x"], None)[0][-1] == "--wing=-x"
