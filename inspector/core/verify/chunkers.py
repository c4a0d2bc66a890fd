"""A declared chunker: one of MemPalace's two, or the adapter's own."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from inspector.core.builtin.transform import BUILT_IN, Transform
from inspector.core.errors import StageError
from inspector.core.mining.cutting import cut
from inspector.core.mining.settings import Mine, MineOptions, Mode, Sizes
from inspector.core.mining.standing import Standing
from inspector.core.pipeline.catalogue import Catalogue

_MODES: dict[str, Mode] = {"chunk_text": "projects", "chunk_exchanges": "convos"}
_USUAL_OVERLAPS = (100, 0, 50, 200, 150, 80, 20)
_MOST_TRIED = 20  # drawers' worth of the text
_PROBE = "A few words to cut.\n\nAnd a few more, to see whether they come back in pieces.\n"


def _cut_as_mempalace(text: str, mode: Mode, sizes: Sizes) -> list[str]:
    chunking = cut(text, Mine(mode, sizes, max_chunks=0), Standing())
    return [chunking.content(index, text) for index in range(len(chunking))]


def _likely_sizes(mode: Mode, chunks: Sequence[str]) -> Iterator[Sizes]:
    """A declaration has no place for arguments. So after the defaults come this machine's, and then round numbers."""
    default = MineOptions().mine(mode).sizes
    yield from dict.fromkeys([default, MineOptions().completed().mine(mode).sizes])
    longest = max(map(len, chunks), default=0)
    if longest:
        step = 10 if longest < 200 else 50 if longest < 2000 else 500
        sizes = {longest, 1 << (longest - 1).bit_length(), *range(-(-longest // step) * step, longest + 8 * step, step)}
        overlaps = _USUAL_OVERLAPS if mode == "projects" else (0,)
        for size, overlap, least in product(sorted(sizes), overlaps, (default.least, 0)):
            if overlap <= size // 2 and least <= size:
                yield Sizes(size, overlap, least)


class DeclaredChunker(NamedTuple):
    """`then` are the transforms that are declared after it, which each chunk goes through."""

    name: str
    own: Transform | None
    mode: Mode | None
    then: tuple[Transform, ...] = ()

    def _finished(self, chunks: list[str]) -> list[str]:
        for transform in self.then:
            chunks = list(map(transform, chunks))
        return chunks

    def cut(self, text: str) -> list[str]:
        if self.own and self.own.call_freely:
            chunks = self.own.call_freely(text)
            return self._finished(chunks if isinstance(chunks, list) else [])
        assert self.mode
        return self._finished(_cut_as_mempalace(text, self.mode, MineOptions().mine(self.mode).sizes))

    def gives(self, text: str, chunks: Sequence[str]) -> bool:
        if self.cut(text) == list(chunks):
            return True
        if (
            not self.mode
            or not chunks
            or not all(chunk.strip().partition("\n")[0].strip() in text for chunk in chunks[:3])
        ):
            return False
        start = text[: _MOST_TRIED * max(map(len, chunks))]  # which rules out most sizes at little cost

        def suits(sizes: Sizes) -> bool:
            assert self.mode
            if len(start) < len(text) and self._finished(_cut_as_mempalace(start, self.mode, sizes))[:2] != [
                *chunks[:2]
            ]:
                return False
            return self._finished(_cut_as_mempalace(text, self.mode, sizes)) == list(chunks)

        return any(map(suits, _likely_sizes(self.mode, chunks)))


def as_chunker(name: str, catalogue: Catalogue) -> DeclaredChunker | None:
    """A function is a chunker if it gives a list of texts."""
    own, mode = catalogue.find(name), next((_MODES[one] for one in _MODES if name.endswith(one)), None)
    if not own or not own.call_freely:
        return DeclaredChunker(name, None, mode) if mode and not own else None
    with suppress(StageError):
        if own.name not in BUILT_IN and isinstance(own.call_freely(_PROBE), list):
            return DeclaredChunker(name, own, mode)
    return None
