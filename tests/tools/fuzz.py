"""Coverage-guided fuzzing of the readers, chunkers, ignore rules and layout. `make fuzz` runs it; CI does not."""

import random
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["inspector"]):
    import inspector
    from inspector.core.mining.selection import Selector
    from inspector.core.mining.settings import FileOptions
    from inspector.core.sources.conversation import Conversation
    from inspector.core.trace import Trace
    from inspector.core.trace.chat_blocks import ChatBlocks
    from inspector.core.trace.chat_seams import can_split_chat
    from inspector.core.transforms.catalogue import SPELLCHECK
    from inspector.core.transforms.transform import BUILT_IN
    from inspector.view.conversation.rows import ConversationOptions, ConversationRows
    from inspector.view.diff.diff import Diff
    from inspector.view.diff.layout import Layout

from support.checks import assert_accounts_rebuild, assert_spans_tile
from support.generators import Chats

sys.modules["autocorrect"] = None
from mempalace.convo_miner import chunk_exchanges  # noqa: E402
from mempalace.miner import chunk_text, scan_project  # noqa: E402
from mempalace.normalize import normalize  # noqa: E402

NAMES = [name for name, transform in BUILT_IN.items() if not transform.decodes and name != SPELLCHECK]


TREE = ("a.md", "b.py", "a/a.md", "a/b/c.json", "docs/x y.md", "docs/!é.md", "#c/d.md")
RULES = ("*.md\n!a/\n", "/a/**/c.*\r\ndocs/\n!docs/*.md\n", "\\#c\n[ab].?y\n**/\\!*\n")


def check_chunkers(data, _):
    rng, text = random.Random(data), data.decode(errors="replace").replace("\0", "")
    size = rng.choice([2, 20, 200])
    overlap, least = rng.randint(0, size // 2), rng.randint(0, size)
    expected = {
        "projects": chunk_text(text, "a.md", size, overlap, least),
        "convos": chunk_exchanges(text, size, least),
    }
    for mode, chunks in expected.items():
        trace = inspector.trace(
            text.encode(), "", mode=mode, chunk_size=size, chunk_overlap=overlap, min_chunk_size=least
        )
        assert [drawer.content for drawer in trace.drawers] == [chunk["content"] for chunk in chunks]
        assert_accounts_rebuild(trace)


def check_ignore_rules(data, folder):
    root = folder.resolve() / "tree"
    for name in TREE:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / ".gitignore").write_bytes(data)
    walked = Selector(root, FileOptions(), "projects").walk()
    assert [met.path for met in walked if not met.eligibility.exclusion("projects")] == scan_project(str(root))


def check_blocks(whole):
    if can_split_chat(whole.source, whole.pipeline.plan):
        in_blocks = Trace(whole.source, whole.pipeline, partial(ChatBlocks, block_bytes=64))
        assert (in_blocks.output, in_blocks.ledger) == (whole.output, whole.ledger)


def check_readers(data, folder):
    path = folder / "input.json"
    path.write_bytes(data)
    rng = random.Random(data)
    try:
        detected = inspector.trace(path)
    except inspector.InspectorError:
        return
    shuffled = inspector.trace(path, [*detected.pipeline.names[:4], *rng.choices(NAMES, k=3)])
    inferred = inspector.trace(path, ["utf8_replace_invalid", lambda text: text[::2] + text.swapcase()])
    for trace in (detected, shuffled, inferred):
        assert_accounts_rebuild(trace)
        assert_spans_tile(trace)
        assert trace.findings is not None and trace.ledger and trace.why("e", limit=5) is not None
    check_blocks(detected)
    diff = Diff(detected, detected.end_to_end, Layout(20, inline=rng.random() < 0.5, folds_removals=True))
    list(diff.items(diff.first()))
    for trace in (detected, shuffled):
        list(
            ConversationRows(Conversation(trace.source), trace, trace.last.number, ConversationOptions(24, fold=False))
        )
    if detected.format != "opencode":
        try:
            expected = normalize(str(path))
        except Exception:
            expected = None
        assert inspector.trace(path, preset="conversations").output == expected


def check(data, folder):
    check_chunkers(b"text " + data.replace(b"{", b"("), folder)  # so that it is never taken for a damaged chat
    check_ignore_rules(data[:80], folder)
    check_readers(data, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(
            shutil.copytree(
                Path(__file__).parents[1] / "cases", Path(scratch, "corpus"), ignore=shutil.ignore_patterns("*.db")
            )
        )
        shutil.copy(Path(inspector.__file__).parent / "samples/opencode.tsv", corpus)
        for number, chat_format in enumerate(Chats.FORMATS * 4):
            (corpus / str(number)).write_bytes(Chats(random.Random(number)).file(chat_format))
        for number, rules in enumerate(RULES):
            (corpus / f"rules-{number}").write_text(rules, encoding="utf-8")
        atheris.Setup(
            [sys.argv[0], str(corpus), "-max_len=2000", *sys.argv[1:]], lambda data: check(data, Path(scratch))
        )
        atheris.Fuzz()
