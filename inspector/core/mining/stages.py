"""The two stages that a mine adds after the transforms: the chunker, and storage."""

import re
from functools import cache, partial

from inspector.core.accounts.edits import Edit
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Range, Reason
from inspector.core.builtin.transform import Description, Transform
from inspector.core.mining.chunking import Placed

_NUL_BECOMES = {"chroma": "\ufffd", "milvus": "", "pgvector": ""}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

CHUNKER = Transform(
    "chunker",
    Effect,  # a run works its effect out, since that depends on the text around a block and on the other files
    Description(
        "Cuts the text into drawers. ✂3→ marks where drawer 3 starts. Where two overlap, the text that both hold is "
        "underlined, and ←2✂ marks where drawer 2 ends.",
        b"The first piece of a file.\nThe second piece of that file.\nA short tail.",
        leaves="The text inside a drawer. In a project, a drawer ends at a paragraph or a line where it can. "
        "In a chat, each line that starts with `>` starts one, a long one is cut at a space, and none overlap.",
        differs="A project's file or piece under the least size is dropped without a word. So is a file that "
        "makes over 50,000 drawers, and a conversation that the palace has from another file.",
    ),
)


def chunker_effect(text: str, placed: Placed, within: Range) -> Effect:
    base = placed.base
    removals = placed.chunking.removals_in(base + within[0], base + within[1])
    return Effect.of(text, (Edit(gap.start - base, gap.end - base, "", gap.reason) for gap in removals))


def _stored(backend: str, text: str) -> Effect:
    if backend not in _NUL_BECOMES or ("\0" not in text and (text.isascii() or not _UNSTORABLE.search(text))):
        return Effect(text, added=0)
    nul, surrogate = (Reason(f"{backend} cannot store {what}") for what in ("a NUL", "a lone surrogate"))
    edits = (
        Edit(*found.span(), _NUL_BECOMES[backend], nul)
        if found[0] == "\0"
        else Edit(*found.span(), "\ufffd", surrogate)
        for found in _UNSTORABLE.finditer(text)
    )
    return Effect.of(text, edits)


@cache
def storage(backend: str) -> Transform:
    description = Description(
        f"Writes each drawer to the palace, whose back end is {backend}.",
        b"a\0b" if backend == "chroma" else b"",
        leaves="Everything but NUL, which chroma turns into U+FFFD, and which milvus and pgvector remove. "
        "sqlite_exact, rust_exact and qdrant keep it.",
    )
    return Transform("storage", partial(_stored, backend), description)
