"""A model's own tokenizer, asked for one word at a time, so that a word that comes again costs nothing."""

import math
import re
import string
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.system.errors import InspectorError

TOKENIZER_FILE = "tokenizer.json"
IDEOGRAPHS = "\u4e00-\u9fff"
_WORDS_KEPT = 1 << 16
_MOSTLY_ASCII = 1.1  # bytes to a character
_SURROGATE = re.compile("[\ud800-\udfff]")

# WordPiece never joins across these spaces, ASCII punctuation or an ideograph. It may split a word further.
_WORD = re.compile(rf"([^ \t\n\r!-/:-@\[-`{{-~{IDEOGRAPHS}]+|\[(?:PAD|UNK|CLS|SEP|MASK)\]|[^ \t\n\r])")
_PUNCTUATION = string.punctuation.encode()
_AS_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_NO_SPACES = b"\v\f"  # the tokenizer drops these, where Python would split at them
_ALL_OF_IT = re.compile("(.+)", re.DOTALL)


class WordSpelling(NamedTuple):
    """The pieces of one word: where each ends, and the ranges of those that the model does not know."""

    pieces: int
    ends: tuple[int, ...]
    unknown: tuple[Range, ...]


class WordPieces:
    """Splits text into a model's word pieces. It never tokenizes in batches, whose threads would not survive a fork."""

    def __init__(self, folder: Path) -> None:
        import tokenizers  # optional, and slow to import

        if not tokenizers.__version__.startswith("0."):  # later ones give no offsets
            raise InspectorError(
                f"tokenizers {tokenizers.__version__} is installed, which MemPalace's embedder cannot use either: "
                "run `pip install 'tokenizers<1'`"
            )
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        except Exception as error:  # it raises nothing narrower
            cure = "delete that folder, and MemPalace fetches it again"
            raise InspectorError(f"the model's {TOKENIZER_FILE} in {folder} cannot be read: {cure}") from error
        self._tokenizer.no_truncation()  # the file's own length is not the one that MemPalace uses
        self._tokenizer.no_padding()
        model = self._tokenizer.model
        self._unknown = self._tokenizer.token_to_id(model.unk_token or "")
        is_by_word = isinstance(model, tokenizers.models.WordPiece)
        self.words = _WORD if is_by_word else _ALL_OF_IT
        self.spelling = lru_cache(_WORDS_KEPT if is_by_word else 1)(self._spell)
        self._cost = lru_cache(_WORDS_KEPT)(self._pieces_if_known)

    def _spell(self, word: str) -> WordSpelling:
        stored = word if word.isascii() else _SURROGATE.sub("\ufffd", word)
        encoding = self._tokenizer.encode(stored, add_special_tokens=False)
        ids, places = encoding.ids, encoding.offsets
        unknown = [Range(*place) for piece, place in zip(ids, places, strict=True) if piece == self._unknown]
        return WordSpelling(len(ids), tuple([end for _, end in places]), tuple(unknown))

    def _pieces_if_known(self, word: bytes) -> float:
        spelling = self.spelling(word.decode(errors="replace"))
        return math.inf if spelling.unknown else spelling.pieces

    def plainly_fits(self, text: str, window: int) -> bool:
        """Tell at a glance whether mostly ASCII text is within a window, and all known. False may mean "not sure"."""
        data = text.encode(errors="surrogatepass")
        if self.words is not _WORD or len(data) > _MOSTLY_ASCII * len(text) or "[UNK]" in text:
            return False
        marks = len(data) - len(data.translate(None, _PUNCTUATION))
        return marks + sum(map(self._cost, data.translate(_AS_SPACES, _NO_SPACES).split())) <= window

    def split(self, text: str) -> tuple[list[WordSpelling], Iterator[int]]:
        """Give the spelling of each word of a text, and the offsets at which the words start and end, in turn."""
        parts = self.words.split(text)
        return list(map(self.spelling, parts[1::2])), accumulate(map(len, parts[:-1]))


@cache
def word_pieces(folder: Path) -> WordPieces:
    """Load the tokenizer in a model's folder, once. Raise InspectorError if that cannot be done."""
    return WordPieces(folder)
