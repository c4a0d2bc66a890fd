"""The embedder that turns each drawer into a vector, and how much of a drawer it reads.

    drawer     The kettle is on ☕ and so on, for many words, until the window is full, and then some more.
    window     ├──────────────────────────────────────────────────────────────────────┤
    unseen                      ▲ unknown to it                                        ╰──── past the window

The tokenizer is the model's own, from the files that MemPalace has fetched. Nothing is ever downloaded.
"""

import os
from bisect import bisect_left
from enum import Enum
from functools import lru_cache
from importlib.util import find_spec
from itertools import accumulate, compress
from operator import attrgetter, sub
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.span import Range, trimmed
from inspector.core.mempalace.config import configured_model
from inspector.core.mining.word_pieces import TOKENIZER_FILE, word_pieces
from inspector.core.system.errors import InspectorError

EMBEDDER_STEP = "embedder"

_MINILM_FOLDER = "~/.cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
_GEMMA_REPOSITORY = "onnx-community/embeddinggemma-300m-ONNX"
_SPARE_PIECES = 6  # a word that a cut splits may take more pieces than it does whole
_SIZE_STEP = 10
_PIECES, _UNKNOWN = attrgetter("pieces"), attrgetter("unknown")
_READINGS_KEPT = 1024  # so that a toggle tokenizes only the drawers that it changes


class Cause(Enum):
    """Why the embedder does not see some stored text."""

    PAST_WINDOW = "past_window"
    UNKNOWN_TOKENS = "unknown_tokens"


class Unseen(NamedTuple):
    """A range of text that is stored, but that plays no part in any drawer's vector."""

    start: int
    end: int
    cause: Cause


class Reading(NamedTuple):
    """What the embedder reads of one drawer, as offsets in its text.

    `embedded_characters` is the edge of the window, which may lie inside a word. It is the drawer's length if all of it
    fits. `unknown` has the ranges before the edge that are read as `[UNK]`, and `past` the visible text after it.
    """

    embedded_characters: int
    unknown: tuple[Range, ...] = ()
    past: Range | None = None

    @property
    def unseen(self) -> list[Unseen]:
        """The ranges that this drawer's vector does not reflect, in order."""
        unknown = [Unseen(*word, Cause.UNKNOWN_TOKENS) for word in self.unknown]
        return [*unknown, Unseen(*self.past, Cause.PAST_WINDOW)] if self.past else unknown

    def cause_at(self, start: int, end: int) -> Cause | None:
        """Say why some of a range of the drawer is not read, or return None if all of it is."""
        return next((one.cause for one in reversed(self.unseen) if one.start < end and start < one.end), None)


class UnknownEmbedder(NamedTuple):
    """An embedder of which we cannot tell what it reads. `reason` is a clause for people."""

    name: str
    reason: str


class Embedder(NamedTuple):
    """A local embedding model. It reads the first `window` word pieces of `prefix` and a drawer."""

    name: str
    window: int
    folder: Path
    prefix: str = ""
    knows_all_words: bool = False  # it spells a strange word byte by byte

    def read(self, content: str) -> Reading:
        """Work out what the embedder reads of a drawer with this text."""
        return _read(self, content)

    def fitting_size(self, text: str) -> int | None:
        """Find the largest round chunk size at which a drawer fits the window wherever in a text it is cut from.

        Return None if all of the text fits.
        """
        words, edges = word_pieces(self.folder).split(text)
        starts = list(edges)[::2]
        ends = [start + end for start, word in zip(starts, words, strict=True) for end in word.ends]
        lengths = map(sub, ends[self.window - _SPARE_PIECES - len(self.prefix) :], ends)
        shortest = min(lengths, default=None)
        return None if shortest is None else max(shortest // _SIZE_STEP, 1) * _SIZE_STEP


@lru_cache(_READINGS_KEPT)
def _read(embedder: Embedder, content: str) -> Reading:
    text, lead = embedder.prefix + content, len(embedder.prefix)
    if embedder.knows_all_words and len(text.encode(errors="replace")) < embedder.window:  # a piece is a byte or more
        return Reading(len(content))
    tokenizer = word_pieces(embedder.folder)
    if tokenizer.plainly_fits(text, embedder.window):
        return Reading(len(content))
    words, edges = tokenizer.split(text)
    pieces_before = list(accumulate(map(_PIECES, words), initial=0))
    starts, edge = list(edges)[::2], len(content)
    if pieces_before[-1] > embedder.window:
        last = bisect_left(pieces_before, embedder.window) - 1
        edge = starts[last] + words[last].ends[embedder.window - pieces_before[last] - 1] - lead
        del words[last + 1 :]
    unknown = [
        Range(at + start - lead, at + end - lead)
        for at, word in compress(zip(starts, words, strict=False), map(_UNKNOWN, words))
        for start, end in word.unknown
        if at + start - lead < edge
    ]
    past = trimmed(content, edge, len(content))
    return Reading(edge, tuple(unknown), past) if past.start < past.end else Reading(len(content), tuple(unknown))


def _no_files(name: str) -> UnknownEmbedder:
    return UnknownEmbedder(name, "the model's files are not on this machine until MemPalace's first mine fetches them")


def _minilm() -> Embedder | UnknownEmbedder:
    folder = Path(os.path.expanduser(_MINILM_FOLDER))
    if not os.path.isfile(folder / TOKENIZER_FILE):
        return _no_files("minilm")
    try:
        word_pieces(folder)
    except InspectorError as error:
        return UnknownEmbedder("minilm", str(error))
    return Embedder("minilm", 254, folder)


def _gemma() -> Embedder | UnknownEmbedder:
    """Find EmbeddingGemma in the Hugging Face cache. Its tokenizer is large, and loads only for a long drawer."""
    from huggingface_hub import try_to_load_from_cache  # it comes with `tokenizers`

    file = try_to_load_from_cache(_GEMMA_REPOSITORY, TOKENIZER_FILE)
    if not isinstance(file, str):
        return _no_files("embeddinggemma")
    return Embedder(
        "embeddinggemma", 2046, Path(file).parent, "task: sentence similarity | query: ", knows_all_words=True
    )


def find_embedder(model_name: str | None = None) -> Embedder | UnknownEmbedder:
    """Find the embedder that a palace records, or by default the one that MemPalace is set to use."""
    name = (model_name or configured_model()).partition(":")[0]
    if name == "openai-compat":
        return UnknownEmbedder(name, "a server makes the vectors, and only it knows how much of a drawer it reads")
    if name == "embeddinggemma2":
        return UnknownEmbedder(name, "we do not follow this model, which reads up to 8,192 word pieces of a drawer")
    if name != "embeddinggemma" and name.startswith(("embeddinggemma", "openai")) and not model_name:
        return UnknownEmbedder(name, "MemPalace has no model of that name: check its setting embedding_model")
    name = name if name == "embeddinggemma" else "minilm"  # as in MemPalace, any other name means the default
    if not find_spec("tokenizers"):
        return UnknownEmbedder(name, "the package `tokenizers` is not installed: run `pip install 'tokenizers<1'`")
    return _gemma() if name == "embeddinggemma" else _minilm()
