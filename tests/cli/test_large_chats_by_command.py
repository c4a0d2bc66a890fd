"""The commands on a chat that is traced in blocks, by several processes."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import inspector
from benchmarks.inputs import BUNDLES, FIRST, MIB, content
from inspector.core.findings.why import stored_first
from inspector.core.mining.eligibility import Eligibility, FiledConversation
from inspector.core.sources.turn_index import read_turns
from inspector.core.trace import Trace
from support.checks import whole
from support.host import needs_ulimit


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "chat.jsonl"
    path.write_bytes(content("transcript", MIB) + content("transcript", MIB // 3, seed=1))
    return path


def test_the_commands_give_what_one_run_gives(chat, cli, normalize):
    in_one = whole(inspector.trace(chat, mode="convos"))
    assert cli("run", chat).out == normalize(str(chat))
    assert json.loads(cli("ledger", chat, "--mode", "convos", "--json").out) == {"version": 1} | in_one.ledger.as_json()
    assert json.loads(cli("drawers", chat, "--json").out)["drawers"] == [one._asdict() for one in in_one.drawers]
    matches = json.loads(cli("why", chat, "cache cache the", "--json").out)["matches"]
    assert matches and matches == [match.as_json() for match in stored_first(in_one.why("cache cache the"))]


def without_context(matches):
    """A quotation of raw JSON ends at a seam."""
    return [match | {"context": ""} for match in matches]


@pytest.mark.parametrize("kind", BUNDLES)
def test_a_large_bundle_gives_what_mempalace_and_one_run_give(kind, cli, write, normalize):
    path = write("conversations.json", content(kind, MIB))
    in_blocks = inspector.trace(path, mode="convos")
    in_one = whole(in_blocks)
    assert cli("run", path).out == normalize(str(path))
    assert json.loads(cli("drawers", path, "--json").out)["drawers"] == [one._asdict() for one in in_one.drawers]
    assert in_blocks.digests == in_one.digests and in_blocks.can_grow
    matches = json.loads(cli("why", path, FIRST, "--json").out)["matches"]
    expected = [match.as_json() for match in stored_first(in_one.why(FIRST))]
    assert matches and without_context(matches) == without_context(expected)


@pytest.mark.parametrize("kind", ["chatgpt", "raw chatgpt"])
def test_the_items_of_a_large_bundle_share_its_drawers_and_are_all_rescued(kind, cli, write, tmp_path):
    path = write("conversations.json", content(kind, MIB))
    ids = [chat["id"] for chat in json.loads(path.read_bytes())]
    entries = json.loads(cli("scan", path, "--json").out)["files"]
    assert sorted(entry["item"] for entry in entries) == sorted(ids)
    assert sum(entry["drawers"] for entry in entries) == inspector.trace(path, mode="convos").drawer_count
    written = json.loads(cli("rescue", path, "-o", tmp_path / "out", "--json").out)["written"]
    assert [one["item"] for one in written] == ids and FIRST in Path(written[0]["path"]).read_text("utf-8")


def test_a_large_bundle_leaves_out_what_the_palace_has_from_another_file(write):
    path = write("conversations.json", content("claude-ai", MIB))
    alone = inspector.trace(path, mode="convos")
    filed = tuple(FiledConversation(alone.digests[number], "older.json") for number in (0, 7, 8, -1))
    in_blocks = Trace(replace(alone.source, eligibility=Eligibility(filed=filed)), alone.pipeline)
    in_one = whole(in_blocks)
    assert in_blocks.drawer_contents == in_one.drawer_contents and in_blocks.drawer_count < alone.drawer_count
    assert in_blocks.routing == in_one.routing and in_blocks.can_grow
    assert "not_mined" in [finding.code for finding in in_blocks.problems]


def test_read_prints_the_turns_of_a_large_chat_in_order(chat, cli):
    turns = json.loads(cli("read", chat, "--json").out)["turns"]
    assert [turn["text"] for turn in turns] == [turn.text for turn in read_turns(inspector.trace(chat).source)]


@pytest.mark.parametrize(
    ("late", "said"),
    [
        ('{"type": "user", "message": {"content": [{"type": "text", "text": 1}]}}', "would crash"),
        ('{"type": "user", "message": {"content": "half \\ud83d"}}', "lone surrogate"),
        ("> a\n> b\n> c", "raw JSON"),
    ],
)
def test_a_late_record_can_change_the_whole(late, said, chat, cli, write):
    assert said in cli("run", write("late.jsonl", chat.read_bytes() + late.encode())).err


@needs_ulimit
@pytest.mark.parametrize("command", ["run", "ledger", "diff", "read", "drawers", "scan", "why the", "report -o r.html"])
def test_running_out_of_memory_is_said_plainly(command, write, tmp_path):
    """An array of empty arrays takes twenty times its size to parse."""
    path = write("big.json", '{"messages": [{"role": "user", "content": "a"}], "rest": [' + "[]," * 5_000_000 + "0]}")
    name, *rest = command.split()
    capped = ["sh", "-c", 'ulimit -v 300000; exec "$@"', "sh", sys.executable, "-m", "inspector", name, path, *rest]
    done = subprocess.run(capped, capture_output=True, text=True, cwd=tmp_path, timeout=120)
    assert "out of memory: " in done.stdout + done.stderr
    assert "MemoryError" not in done.stdout + done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("kibibytes", [1100, 1350, 1600])
def test_the_last_conversation_is_found_whichever_process_traced_it(kibibytes, cli, write):
    last = {"chat_messages": [{"sender": who, "text": f"The {who} has a zebrafish"} for who in ("human", "assistant")]}
    path = write(
        "conversations.json", content("claude-ai", kibibytes << 10)[:-1] + b", %b]" % json.dumps(last).encode()
    )
    matches = json.loads(cli("why", path, "human has a zebrafish", "--json").out)["matches"]
    assert [(match["fate"], len(match["drawers"])) for match in matches] == [("kept", 1)]


@pytest.mark.parametrize("sign", "=+`")
def test_lost_text_is_found_though_its_writer_escaped_a_sign(sign, cli, write):
    thought = {"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": "retries@seven"}]}}
    line = json.dumps(thought).replace("@", f"\\u{ord(sign):04x}").encode()
    path = write("chat.jsonl", content("transcript", MIB + MIB // 4) + line + b"\n")
    matches = json.loads(cli("why", path, f"retries{sign}seven", "--json").out)["matches"]
    assert [match["fate"] for match in matches] == ["removed"]


def test_conversations_that_share_an_id_each_get_their_own(cli, write):
    chats = [{"uuid": key, "chat_messages": [{"sender": "human", "text": "Hello"}]} for key in ("a-3", "a", "a")]
    items = json.loads(cli("items", write("conversations.json", json.dumps(chats)), "--json").out)["items"]
    assert [item["id"] for item in items] == ["a-3", "a", "a-3-3"]
