"""The embedder that turns each drawer into a vector, and how much of a drawer it reads.

    drawer     The kettle is on ☕ and so on, for many words, until the window is full, and then some more.
    window     ├──────────────────────────────────────────────────────────────────────┤
    unseen                      ▲ unknown to it                                        ╰──── past the window

The tokenizer is the model's own, from the files that MemPalace has fetched. Nothing is ever downloaded.
"""

import os
from enum import Enum
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.accounts.span import Range, trimmed
from inspector.core.mempalace.config import configured_model
from inspector.core.system.errors import InspectorError

_MINILM_FOLDER = "~/.cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
_GEMMA_REPOSITORY = "onnx-community/embeddinggemma-300m-ONNX"
_TOKENIZER_FILE = "tokenizer.json"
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
    unknown_token: str | None = None  # None if it spells what it does not know byte by byte

    def read(self, content: str) -> Reading:
        """Work out what the embedder reads of a drawer with this text."""
        return _read(self, content)


@cache
def _tokenizer(folder: Path) -> Any:
    """Load a model's tokenizer. Only its `encode` is used, which starts no threads, so forking stays safe."""
    import tokenizers

    if not tokenizers.__version__.startswith("0."):  # later ones give no offsets
        raise InspectorError(
            f"tokenizers {tokenizers.__version__} is installed, which MemPalace's embedder cannot use either: "
            "run `pip install 'tokenizers<1'`"
        )
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER_FILE))
    except Exception as error:  # it raises nothing narrower
        cure = "delete that folder, and MemPalace fetches it again"
        raise InspectorError(f"the model's {_TOKENIZER_FILE} in {folder} cannot be read: {cure}") from error
    tokenizer.no_truncation()  # the file's own length is not the one that MemPalace uses
    tokenizer.no_padding()
    return tokenizer


@lru_cache(_READINGS_KEPT)
def _read(embedder: Embedder, content: str) -> Reading:
    text = embedder.prefix + content
    data = text.encode(errors="replace")  # a lone surrogate becomes one other character
    if not embedder.unknown_token and len(data) < embedder.window:  # no piece is shorter than a byte
        return Reading(len(content))
    tokenizer, window, lead = _tokenizer(embedder.folder), embedder.window, len(embedder.prefix)
    encoding = tokenizer.encode(data.decode(), add_special_tokens=False)
    pieces = encoding.ids[:window]
    unknown: tuple[Range, ...] = ()
    if embedder.unknown_token and (unknown_id := tokenizer.token_to_id(embedder.unknown_token)) in pieces:
        placed = zip(pieces, encoding.offsets, strict=False)
        unknown = tuple(Range(start - lead, end - lead) for piece, (start, end) in placed if piece == unknown_id)
    if len(encoding) <= window:
        return Reading(len(content), unknown)
    edge = encoding.token_to_chars(window - 1)[1] - lead
    past = trimmed(content, edge, len(content))
    return Reading(edge, unknown, past) if past.start < past.end else Reading(len(content), unknown)


def _no_files(name: str) -> UnknownEmbedder:
    return UnknownEmbedder(name, "the model's files are not on this machine yet: MemPalace's first mine fetches them")


def _minilm() -> Embedder | UnknownEmbedder:
    folder = Path(os.path.expanduser(_MINILM_FOLDER))
    if not os.path.isfile(folder / _TOKENIZER_FILE):
        return _no_files("minilm")
    try:
        _tokenizer(folder)
    except InspectorError as error:
        return UnknownEmbedder("minilm", str(error))
    return Embedder("minilm", 254, folder, unknown_token="[UNK]")


def _gemma() -> Embedder | UnknownEmbedder:
    """Find EmbeddingGemma in the Hugging Face cache. Its tokenizer is large, and loads only for a long drawer."""
    from huggingface_hub import try_to_load_from_cache  # it comes with `tokenizers`

    file = try_to_load_from_cache(_GEMMA_REPOSITORY, _TOKENIZER_FILE)
    if not isinstance(file, str):
        return _no_files("embeddinggemma")
    return Embedder("embeddinggemma", 2046, Path(file).parent, prefix="task: sentence similarity | query: ")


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
