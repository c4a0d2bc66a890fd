import json
import random
import sqlite3
from contextlib import closing
from itertools import groupby

import pytest

import inspector
from inspector.core import transforms
from inspector.core.sources.opening import open_path
from inspector.core.system.host import as_file_name
from inspector.core.transforms.catalogue import PRESETS
from support.checks import assert_accounts_rebuild, assert_spans_tile, codes
from support.generators import role_stream

CHAIN = PRESETS["opencode"][:7]
BODY_PIECES = [
    "\n",
    "\n",
    "\n\n",
    "\t",
    " ",
    "\\",
    "assistant\t",
    "user\t",
    "role:x\t",
    "name\tage",
    "code()",
    "é😀",
    "\r",
    "> ",
    "user",
]
SCHEMA = """
    CREATE TABLE session(id, title, time_created);
    CREATE TABLE message(id, session_id, time_created, data);
    CREATE TABLE part(id, message_id, session_id, time_created, data);
    CREATE TABLE session_v2(id, title, time_created);
    CREATE TABLE session_message(id, session_id, type, seq, data);
    INSERT INTO session VALUES ('old', 'Old [/title]', 1);
    INSERT INTO message VALUES ('m2', 'old', 2, '{"role": "assistant"}'), ('m1', 'old', 1, '{"role": "user"}');
    INSERT INTO part VALUES ('p2', 'm2', 'old', 0, '{\n"type": "text",\n"text": "Answer"}'),
        ('p1', 'm1', 'old', 0, '{"type": "text", "text": "Ask"}');
    INSERT INTO session_v2 VALUES ('new', NULL, 2);
    INSERT INTO session_message VALUES ('b', 'new', 'system', 2, '{"text": "Rules"}'),
        ('a', 'new', 'user', 1, '{"text": "Hi"}');
"""


def random_turns(rng):
    roles = ["user", "user", "assistant", "assistant", "system", "narrator"]
    return [
        (rng.choice(roles), "".join(rng.choices(BODY_PIECES, k=rng.randint(0, 7)))) for _ in range(rng.randint(0, 6))
    ]


def test_the_chain_loses_and_misattributes_nothing():
    rng = random.Random(1)
    for _ in range(2000):
        turns = random_turns(rng)
        blocks = []
        for is_user, group in groupby((turn for turn in turns if turn[1].strip()), lambda turn: turn[0] == "user"):
            body = "\n\n".join(body for _, body in group).strip()
            blocks.append("> " + body.replace("\n", "\n> ") if is_user else body)
        assert inspector.trace(role_stream(turns), CHAIN).output == "\n\n".join(blocks)


def test_accounts_rebuild_in_any_order():
    rng = random.Random(2)
    for _ in range(800):
        later = rng.sample([*CHAIN[1:], "line_trim"], rng.randint(0, 7))
        trace = inspector.trace(role_stream(random_turns(rng)), [*CHAIN[: rng.randint(1, 2)], *later])
        assert_accounts_rebuild(trace)
        assert_spans_tile(trace, 0, len(trace.stages))


def test_ordinary_bodies_stand_unescaped():
    assert (
        transforms.opencode_extract_text_parts(role_stream([("user", "a\nname\tage")]).decode()) == "user\ta\nname\tage"
    )
    assert transforms.opencode_same_role_merge("user\ta\nuser\tb") == "user\ta\n\nb"


def test_a_role_stream_is_recognised_and_its_faults_found():
    synthetic = json.dumps({"type": "text", "text": "Continue", "synthetic": True})
    trace = inspector.trace(
        b"\xef\xbb\xbf" + role_stream([("user", "Hi")]) + f"\r\nuser\t{synthetic}\nuser\t{{torn".encode()
    )
    assert (trace.preset, trace.output) == ("opencode", "> Hi\n> \n> Continue")
    assert sorted(codes(trace)) == ["broken_record", "wrong_speaker"]


@pytest.fixture
def store(tmp_path):
    path = tmp_path / as_file_name("a b?#%41.db")
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = WAL;" + SCHEMA)
    return path


def test_both_generations_in_one_store_and_nothing_written(store):
    before = {path: path.read_bytes() for path in store.parent.iterdir()}
    assert [item.id for item in open_path(store).items] == ["new", "old"]
    assert inspector.trace(store, item="old").output == "> Ask\n\nAnswer"
    assert inspector.trace(store, item="new").output == "> Hi"
    with pytest.raises(inspector.InspectorError, match="--item"):
        inspector.trace(store)
    assert {path: path.read_bytes() for path in store.parent.iterdir()} == before


def test_rows_still_in_the_log_are_read(store):
    with closing(sqlite3.connect(store)) as live:
        live.execute("""INSERT INTO session_message VALUES ('c', 'new', 'user', 3, '{"text": "Fresh"}')""")
        live.commit()
        before = store.read_bytes()
        assert "Fresh" in inspector.trace(store, item="new").output
        assert store.read_bytes() == before


def test_locked_corrupt_and_foreign_databases(store, write):
    corrupt = write("corrupt.db", store.read_bytes()[:100] + b"\xff" * 5000)
    with (
        closing(sqlite3.connect(store.with_name("other.db"))) as other,
        closing(sqlite3.connect(store)) as locker,
    ):
        other.execute("CREATE TABLE t(a)")
        locker.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
        for path, cause in (
            (store, "locked"),
            (corrupt, "corrupt"),
            (store.with_name("other.db"), "not an OpenCode"),
        ):
            with pytest.raises(inspector.InspectorError, match=cause):
                inspector.trace(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_exports_open_however_they_were_saved(encoding):
    messages = [
        {"type": "user", "text": "Café?"},
        {"type": "assistant", "content": [{"type": "text", "text": "Oui."}]},
    ]
    text = "Exporting session: x\r\n" + json.dumps(
        {"messages": messages, "info": {"id": "x"}}, indent=2, ensure_ascii=False
    )
    trace = inspector.trace(text.encode(encoding))
    assert (trace.output, trace.findings) == ("> Café?\n\nOui.", [])


def test_an_export_cut_short_says_so(cases):
    with pytest.raises(inspector.InspectorError, match="cut short"):
        inspector.trace((cases / "opencode-export-status-line.json").read_bytes()[:-20])
