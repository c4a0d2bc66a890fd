"""Our chunkers against MemPalace's."""

import json
import random
import re

import pytest
from mempalace.convo_miner import chunk_exchanges
from mempalace.miner import chunk_text

import inspector
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Container
from support.checks import assert_accounts_rebuild, assert_ledger_reconciles, assert_spans_tile, is_in_blocks, whole
from support.generators import Chats

PIECES = [
    *["word", "a longer phrase of words", "é日本", "x" * 40, " ", " ", "\n", "\n", "\n\n"] * 3,
    *["\n\n\n", "> ", "\n> ask", "\n  > ask  ", "\t", " " * 60, "\xa0", "\x1c", "\x85", "\ufeff", "\r\n", "\n" * 30],
]


def random_text(rng, most=120):
    pool = rng.sample(PIECES, rng.randint(3, len(PIECES)))
    return "".join(rng.choices(pool, k=rng.randint(0, most)))


def random_sizes(rng):
    size = rng.choice([1, 2, 7, 20, 60, 200, 800])
    return size, rng.randint(0, size // 2), rng.choice([0, 1, rng.randint(0, size), min(size, 30)])


def traced(text, mode, sizes, transforms=""):
    names = dict(zip(("chunk_size", "chunk_overlap", "min_chunk_size"), sizes, strict=True))
    return inspector.trace(text.encode(), transforms, mode=mode, **names)


def theirs(text, mode, sizes):
    size, overlap, least = sizes
    chunks = (
        chunk_text(text, "a.md", size, overlap, least) if mode == "projects" else chunk_exchanges(text, size, least)
    )
    return [chunk["content"] for chunk in chunks]


@pytest.mark.parametrize("mode", ["projects", "convos"])
def test_the_drawers_equal_mempalaces(mode):
    rng = random.Random(mode)
    for round_number in range(2500):
        text, sizes = random_text(rng), random_sizes(rng)
        trace = traced(text, mode, sizes)
        assert [drawer.content for drawer in trace.drawers] == theirs(text, mode, sizes)
        assert trace.drawer_count == len(trace.drawers)
        if round_number % 5 == 0:
            assert_accounts_rebuild(trace)
            assert_spans_tile(trace, 0, trace.stage_named("storage").number)
            assert_ledger_reconciles(trace)
            if mode == "projects":
                assert all(text.encode()[d.raw_start : d.raw_end].decode() == d.content for d in trace.drawers)


@pytest.mark.parametrize("mode", ["projects", "convos"])
def test_why_names_exactly_the_drawers_that_hold_a_phrase(mode):
    rng, outcomes = random.Random(mode), set()
    for _ in range(300):
        text = re.sub("word|ask", lambda _: f"w{rng.getrandbits(30)}.", random_text(rng)).replace("\r", "\0")
        trace = traced(text, mode, random_sizes(rng))
        for word in list(re.finditer(r"w\d+\.", text))[:4]:
            phrase = text[word.start() : word.end() + rng.choice([0, 1, 30])]
            (match,) = trace.why(phrase)
            assert match.drawers == [drawer.chunk_index for drawer in trace.drawers if phrase in drawer.content]
            assert match.fate == "kept" and bool(match.drawers) != bool(match.not_stored)
            outcomes.add(min(len(match.drawers), 2))
    assert outcomes == ({0, 1, 2} if mode == "projects" else {0, 1})


@pytest.mark.parametrize("seed", range(4))
def test_drawers_are_the_same_in_blocks(seed):
    rng = random.Random(seed)
    text = "".join(random_text(rng) + rng.choice(["end", "\0"]) for _ in range(400))
    sizes = rng.choice([(800, 100, 50), (300, 10, 100)])
    blocks = traced(text, "projects", sizes, None)
    single = whole(blocks)
    assert is_in_blocks(blocks) and len(blocks.source.data) > 140_000
    assert [stage.summary for stage in blocks.all_stages] == [stage.summary for stage in single.all_stages]
    assert {(f.code, f.raw_offset, f.lost) for f in blocks.findings} == {
        (f.code, f.raw_offset, f.lost) for f in single.findings
    }
    assert blocks.why("phrase of words\n") == single.why("phrase of words\n")
    last = blocks.stage_named("storage").number
    for number in range(blocks.window_count):
        ours, reference = blocks.window(number), single.window(number)
        assert (ours.text(last), ours.first_line(last)) == (reference.text(last), reference.first_line(last))
        assert ours.cuts(last) == reference.cuts(last)


def test_a_lost_tail_is_a_warning_and_a_short_file_too():
    trace = traced("a" * 100 + " the tail", "projects", (100, 0, 50))
    (finding,) = trace.findings
    assert (finding.code, finding.severity, finding.lost, finding.raw_offset) == ("not_mined", "warning", 7, 101)
    assert "under 50 characters" in trace.why("tail")[0].not_stored
    short, empty = (inspector.trace(data, mode="projects").findings[0] for data in (b"too short", b" \n"))
    assert (short.severity, short.lost, empty.severity) == ("warning", 8, "note")


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"chunk_size": "900", "chunk_overlap": 900.7, "min_chunk_size": True},
        {"chunk_size": 60, "min_chunk_size": 61},
        {"chunk_size": 0, "chunk_overlap": -1, "min_chunk_size": 0},
        {"chunk_size": 20, "chunk_overlap": "x", "min_chunk_size": [1]},
    ],
)
def test_settings_are_read_as_mempalace_reads_them(config, write, monkeypatch):
    from mempalace.config import MempalaceConfig

    monkeypatch.setenv("MEMPALACE_CONFIG_DIR", str(write("config/config.json", json.dumps(config)).parent))
    real = MempalaceConfig()
    project, chat = (inspector.trace(b"", mode=mode).pipeline.mine.sizes for mode in ("projects", "convos"))
    assert project == (real.chunk_size, real.chunk_overlap, real.min_chunk_size)
    assert chat == (real.chunk_size, 0, 30 if real.min_chunk_size_explicit is None else real.min_chunk_size_explicit)


@pytest.mark.parametrize(("backend", "stored"), [("chroma", "\ufffd"), ("sqlite_exact", "\0"), ("pgvector", "")])
def test_what_storage_does_to_a_nul(backend, stored, monkeypatch):
    monkeypatch.setenv("MEMPALACE_BACKEND", backend)
    assert inspector.trace(b"a\0b", mode="convos").drawers[0].content == f"a{stored}b"


@pytest.mark.parametrize("chat_format", ["chatgpt", "claude_ai"])
def test_the_items_of_a_bundle_share_out_its_drawers(chat_format, write):
    chats, bundles = Chats(random.Random(chat_format)), 0
    while bundles < 60:
        path = write("bundle.json", chats.file(chat_format))
        opened = open_path(path)
        if isinstance(opened, Container) and len(opened.items) > 1:
            bundles += 1
            options = {"mode": "convos", "chunk_size": chats.pick(40, 800)}
            parts = [inspector.trace(path, item=item.id, **options).drawers for item in opened.items]
            expected = [(d.chunk_index, d.content) for d in inspector.trace(path, **options).drawers]
            assert [(d.chunk_index, d.content) for part in parts for d in part] == expected


@pytest.mark.parametrize("mode", ["projects", "convos"])
@pytest.mark.parametrize("length", [29, 30, 31])
def test_a_piece_at_exactly_the_least_size(mode, length):
    text = "a" * 45 + "\n\n" + "b" * length
    sizes = (60, 0, 30) if mode == "projects" else (200, 0, 30)
    assert [drawer.content for drawer in traced(text, mode, sizes).drawers] == theirs(text, mode, sizes)
