"""The wing and the room that we predict against those that MemPalace gives, and the reasons that we give for them."""

import json
import random
from itertools import cycle

import pytest
import yaml

import inspector
from inspector.core.mining.routing import CHAT_ROOMS, default_wing
from inspector.core.system.errors import InspectorError
from inspector.core.system.host import IS_WINDOWS
from inspector.core.trace import Trace
from inspector.core.trace.chat_blocks import ChatBlocks
from support.palaces import in_mempalace

NAMES = ["api", "Docs", "front-end", "end", "test_data", "İz", "a.b", "costs", "general"]
PARTS = ["src", "API", "my-api", "rapid", "docs.old", "front", "front-end", "data", "b", "x y", "costs\\old", "İZ"]
WORDS = ["rapid", "Capital", "docs", "weekend", "costs", "İz", "a.b", "front-end", "test_data", "generally"]
CHAT_WORDS = [keyword for room in CHAT_ROOMS for keyword in room.keywords] + ["Telescope", "prefix", "DIGIT"]
RAPID = "The rapid growth of the capital was the subject of a long talk on Monday."
ROOMS = "wing: Shop\nrooms:\n- name: api\n  keywords: [endpoint]\n- name: costs\n  keywords: [budget]\n"
ROWS = """
import json
from mempalace.palace import get_collection
rows = get_collection(PALACE).get(include=["metadatas"])["metadatas"]
print(json.dumps([(m["source_file"], m["chunk_index"], m.get("wing"), m["room"]) for m in rows if "chunk_index" in m]))
"""


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def prose(rng, words, edge):
    """Write some text with a few of these words, often near `edge`, where a mine stops looking."""
    filler = f"{rng.random()} " + "so on\r\n" * (rng.choice([60, 60, edge - 60, edge - 30]) // 6)
    start, end = (" ".join(rng.choices(words, k=rng.choice(counts))) for counts in ([0, 0, 1, 3], [0, 2, 8]))
    return rng.choice(["", " \n" * 300]) + f"{start} {filler}{end} " + "the last words of it. " * rng.choice([0, 3])


def session(said):
    records = ({"type": role, "message": {"content": text}} for role, text in zip(cycle(["user", "assistant"]), said))
    return "".join(json.dumps(record) + "\n" for record in records)


def export(*chats):
    def messages(said):
        return [{"sender": sender, "text": text} for sender, text in zip(cycle(["human", "assistant"]), said)]

    return json.dumps([{"chat_messages": messages(said)} for said in chats])


def project(rng, folder, settings, name="mempalace.yaml"):
    if settings is not None:
        rooms = [
            {"name": room, "keywords": rng.sample(WORDS + PARTS, rng.randint(0, 2))} for room in rng.sample(NAMES, 5)
        ]
        put(folder / name, yaml.safe_dump({"rooms": [*rooms, {"name": rooms[1]["name"]}]} | settings))
    for _ in range(14 if settings is not None else 2):
        folders = rng.choices(PARTS, k=rng.choice([0, 0, 0, 1, 2]))
        put(folder.joinpath(*folders, f"{rng.choice(PARTS + ['n1', 'n2', 'n3'] * 4)}.md"), prose(rng, WORDS, 2000))
    return folder


def chats(rng, folder, count):
    for number in range(count):
        put(folder / f"in/{number}.jsonl", session(["so " + prose(rng, CHAT_WORDS, 3000), prose(rng, CHAT_WORDS, 120)]))
    put(folder / "notes.txt", prose(rng, CHAT_WORDS, 3000))
    return folder


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    """Give the arguments of some mines, and the source, index, wing and room of each drawer that they stored."""
    root, rng = tmp_path_factory.mktemp("routing").resolve(), random.Random(1)
    bug = ["A bug in the python code of the server?", "Yes, an error in the database."]
    plan = ["What is the roadmap for this sprint?", "It has a deadline on Monday."]
    bundles = put(root / "Exports/first.json", export(bug)).parent
    put(bundles / "later/second.json", export(bug, plan))
    put(bundles / "mempalace.yaml", "wing: unread\n")
    shop = project(rng, root / "-My Shop-2_", None)
    if not IS_WINDOWS:
        (root / "link").symlink_to(shop)
    mines = [
        [root / ("-MY SHOP-2_" if IS_WINDOWS else "link"), "--mode", "projects"],
        [project(rng, root / "api/one", {"wing": "My Shop"}), "--mode", "projects"],
        [project(rng, root / "two", {"wing": "two"}, "mempal.yml"), "--mode", "projects", "--wing", "As-Typed"],
        [project(rng, root / "three", {}), "--mode", "projects", "--wing", "given"],
        [project(rng, root / "four", {"wing": "four", "rooms": []}), "--mode", "projects"],
        [chats(rng, root / "Old Chats", 20), "--mode", "convos"],
        [chats(rng, root / ".claude/projects/-home-shop", 2), "--mode", "convos"],
        [chats(rng, root / ".claude/other", 1), "--mode", "convos"],
        [chats(rng, root / ".codex", 1), "--mode", "convos", "--wing", "Mine"],
        [chats(rng, root / ".gemini", 1), "--mode", "convos"],
        [put(root / "My-Chat.jsonl", session(plan)), "--mode", "convos"],
        [bundles, "--mode", "convos"],
    ]
    code = "".join(f"cli('mine', *{list(map(str, arguments))!r}, '--direct')\n" for arguments in mines)
    return mines, sorted(map(tuple, json.loads(in_mempalace(root / "palace", code + ROWS).splitlines()[-1])))


def test_every_drawer_is_filed_where_it_was_predicted(mined, cli):
    mines, stored = mined
    predicted = []
    for path, _, mode, *wing in mines:
        drawers = json.loads(cli("drawers", path, "--mode", mode, *wing, "--json").out)["drawers"]
        assert {drawer["wing"] for drawer in drawers} == {wing[1] if wing else default_wing(path, mode)}
        predicted += drawers
    assert sorted((one["source_file"], one["chunk_index"], one["wing"], one["room"]) for one in predicted) == stored
    reasons = " ".join(drawer["room_reason"] for drawer in predicted)
    for rule in ("folder called", "its keyword", "file is called", "text has", "occurs in", "ties", "no room's"):
        assert rule in reasons


def test_a_bundle_has_one_room_which_its_duplicates_do_not_choose(mined, cli):
    mines, stored = mined
    folder = mines[-1][0]
    (real,) = {(wing, room) for path, _, wing, room in stored if path.endswith("second.json")}
    (match,) = json.loads(cli("why", folder, "roadmap", "--json").out)["matches"]
    assert (match["wing"], match["room"]) == real == ("exports", "planning")
    assert "room `planning`, because the text has 'roadmap'" in cli("why", folder, "roadmap").out
    alone = inspector.trace(folder / "later/second.json", item=2, mode="convos")
    assert [drawer.room for drawer in alone.drawers] == ["technical"]


def test_a_file_named_alone_is_filed_as_part_of_its_project(mined):
    mines, stored = mined
    own = {(path, wing, room) for path, _, wing, room in stored if path.startswith(str(mines[1][0]))}
    routings = {path: inspector.trace(path, mode="projects").routing for path, _, _ in own}
    assert own and {(path, routing.wing, routing.room) for path, routing in routings.items()} == own


def test_each_command_gives_the_reasons(tmp_path, cli):
    put(tmp_path / "shop/mempalace.yaml", ROOMS)
    file, page = put(tmp_path / "shop/notes/monday.md", RAPID), tmp_path / "report.html"
    because = "`api`, because 'api' occurs in 'rapid' and 'capital'"
    for arguments in (["drawers", file], ["why", file, "talk"], ["why", tmp_path / "shop", "talk"]):
        done = cli(*arguments)
        said = done.out + done.stderr.decode()
        assert f"room {because}" in said and "wing `Shop`, because mempalace.yaml names it" in said
    cli("report", file, "-o", page)
    assert because in page.read_text(encoding="utf-8").replace("&#x27;", "'")
    assert "2,000 characters" in json.loads(cli("explain", "wing_and_room", "--json").out)["does"]


def test_no_drawer_means_no_room_and_no_mine_means_no_routing(tmp_path):
    put(tmp_path / "mempalace.yaml", "rooms: []\n")
    file = put(tmp_path / "a.md", RAPID)
    (match,) = inspector.trace(file, mode="projects").why("talk")
    assert "names no wing" in match.not_stored and (match.wing, match.room) == (None, None)
    (match,) = inspector.trace(file, mode="projects", wing="given").why("talk")
    assert (match.drawers, match.wing, match.room) == ([0], "given", "general")
    assert inspector.trace(file).routing is None
    with pytest.raises(InspectorError, match="need a mode"):
        inspector.trace(file, wing="given")


def test_a_reason_quotes_no_piece_of_a_secret(tmp_path):
    put(tmp_path / "mempalace.yaml", ROOMS)
    file = put(tmp_path / "a.md", f"{RAPID} postgres://ann:Wombatapiary@db.internal/shop and x7qapiz9")
    assert inspector.trace(file, mode="projects").routing.room_reason == "'api' occurs in 'rapid' and 'capital'"


def test_a_chat_in_blocks_gets_the_room_of_the_whole():
    rng = random.Random(2)
    for _ in range(5):
        said = (f"Turn {number} of a chat that is about {rng.choice(CHAT_WORDS)} alone." for number in range(200))
        whole = inspector.trace(session(said).encode(), mode="convos")
        blocks = Trace(whole.source, whole.pipeline, lambda source, plan: ChatBlocks(source, plan, block_bytes=1024))
        assert blocks.routing == whole.routing and blocks.can_grow
