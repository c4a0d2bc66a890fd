"""Coverage-guided fuzzing of the readers, the accounts and the layout. `make fuzz` runs it; CI does not."""

import random
import shutil
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["inspector"]):
    import inspector
    from inspector.core.builtin.transform import BUILT_IN
    from inspector.core.conversation.conversation import Conversation
    from inspector.core.pipeline.catalogue import SPELLCHECK
    from inspector.view.conversation.rows import Options, Rows
    from inspector.view.diff.diff import Diff
    from inspector.view.diff.layout import Layout

from support.checks import assert_accounts_rebuild, assert_spans_tile
from support.generators import Chats

sys.modules["autocorrect"] = None
from mempalace.normalize import normalize  # noqa: E402

NAMES = [name for name, transform in BUILT_IN.items() if not transform.decodes and name != SPELLCHECK]


def check(data, folder):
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
    diff = Diff(detected, detected.end_to_end, Layout(20, inline=rng.random() < 0.5, folds_removals=True))
    list(diff.items(diff.first()))
    for trace in (detected, shuffled):
        list(Rows(Conversation(trace.source), trace, trace.last.number, Options(24, fold=False)))
    if detected.format != "opencode":
        try:
            expected = normalize(str(path))
        except Exception:
            expected = None
        assert inspector.trace(path, preset="conversations").output == expected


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
        atheris.Setup(
            [sys.argv[0], str(corpus), "-max_len=2000", *sys.argv[1:]], lambda data: check(data, Path(scratch))
        )
        atheris.Fuzz()
