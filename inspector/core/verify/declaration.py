"""Settling what each declared name stands for: one of our transforms, the adapter's own, or a chunker."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from inspector.core.findings.quoting import excerpt
from inspector.core.mining.cutting import cut
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.settings import Mine, MineOptions, Mode, Sizes
from inspector.core.secrets import starred
from inspector.core.system.errors import StageError
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.transforms.decoding import DECODE
from inspector.core.transforms.transform import BUILT_IN, Transform
from inspector.core.verify.chunks import Rules
from inspector.core.verify.claim import Case, Claim, Problem
from inspector.core.verify.repair_search import Order, OutOfTime, RepairSearch

_MODES: dict[str, Mode] = {"chunk_text": "projects", "chunk_exchanges": "convos"}
_USUAL_OVERLAPS = (100, 0, 50, 200, 150, 80, 20)
_MOST_TRIED = 20  # drawers' worth of the text
_SECONDS_FOR_AN_ORDER = 10
_PROBE = "A few words to cut.\n\nAnd a few more, to see whether they come back in pieces.\n"


def _cut_as_mempalace(text: str, mode: Mode, sizes: Sizes) -> list[str]:
    chunking = cut(text, Mine(mode, sizes, max_chunks=0), Eligibility())
    return [chunking.content(index, text) for index in range(len(chunking))]


def _likely_sizes(mode: Mode, chunks: Sequence[str]) -> Iterator[Sizes]:
    """Yield the chunk sizes to try, since a declaration names none: the defaults, this machine's, and round numbers."""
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
    """A chunker in a declaration: the adapter's `own` function, or MemPalace's chunker for `mode`.

    `then` are the transforms that are declared after it, which each chunk goes through.
    """

    name: str
    own: Transform | None
    mode: Mode | None
    then: tuple[Transform, ...] = ()

    def _transformed(self, chunks: list[str]) -> list[str]:
        for transform in self.then:
            chunks = list(map(transform, chunks))
        return chunks

    def cut(self, text: str) -> list[str]:
        if self.own and self.own.call_freely:
            chunks = self.own.call_freely(text)
            return self._transformed(chunks if isinstance(chunks, list) else [])
        assert self.mode
        return self._transformed(_cut_as_mempalace(text, self.mode, MineOptions().mine(self.mode).sizes))

    def gives(self, text: str, chunks: Sequence[str]) -> bool:
        """Tell whether it cuts the text into exactly these chunks, with its default sizes or any likely ones."""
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
            if len(start) < len(text):
                first_two = self._transformed(_cut_as_mempalace(start, self.mode, sizes))[:2]
                if first_two != list(chunks[:2]):
                    return False
            return self._transformed(_cut_as_mempalace(text, self.mode, sizes)) == list(chunks)

        return any(map(suits, _likely_sizes(self.mode, chunks)))


def as_chunker(name: str, catalogue: Catalogue) -> DeclaredChunker | None:
    """Return the chunker that a declared name stands for, or None. A function is one if it gives a list of texts."""
    own, mode = catalogue.find(name), next((_MODES[one] for one in _MODES if name.endswith(one)), None)
    if not own or not own.call_freely:
        return DeclaredChunker(name, None, mode) if mode and not own else None
    with suppress(StageError):
        if own.name not in BUILT_IN and isinstance(own.call_freely(_PROBE), list):
            return DeclaredChunker(name, own, mode)
    return None


def undeclared_chunker(search: RepairSearch, order: Order) -> str | None:
    """Name MemPalace's chunker that, at its usual sizes, cuts this pipeline's output into exactly the drawers."""
    texts = [search.output(case, order) for case in search.cases]
    for name, mode in _MODES.items():
        cuts = (isinstance(text, str) and DeclaredChunker(name, None, mode).cut(text) for text in texts)
        if all(case.chunks and list(case.chunks) == chunks for case, chunks in zip(search.cases, cuts, strict=True)):
            return name
    return None


_WORD = re.compile(r"\w+")
_MOST_QUOTED = 3


def _with_chunker(claim: Claim) -> Claim:
    """Move a declared chunker, and the transforms after it, from the claim's declaration to its `chunker`."""
    for at, name in enumerate(claim.declared):
        if chunker := as_chunker(name, claim.catalogue):
            later = [claim.catalogue.find(other) for other in claim.declared[at + 1 :]] if claim.ordered else []
            then = tuple(filter(None, later)) if all(later) else ()
            own = [transform for transform in claim.catalogue.loaded if transform is not chunker.own]
            declared = (*claim.declared[:at], *claim.declared[at + 1 + len(then) :])
            catalogue = Catalogue(own, claim.catalogue.adapter)
            return claim._replace(declared=declared, catalogue=catalogue, chunker=chunker._replace(then=then))
    return claim


def _dropped_lines(ours: str, theirs: str) -> list[str]:
    """List the lines of our output with words that theirs lacks, with secrets masked."""
    lost = Counter(_WORD.findall(ours)) - Counter(_WORD.findall(theirs))
    missing = lost.keys() - {"user", "assistant"}  # labels, not speech
    kept = set(theirs.split("\n"))
    lines = zip(ours.split("\n"), starred(ours).split("\n"), strict=True)
    return [shown for line, shown in lines if line not in kept and not missing.isdisjoint(_WORD.findall(line))]


def _disagreements(claim: Claim, namesakes: list[Transform]) -> Iterator[tuple[Transform, list[str]]]:
    """Yield each of the adapter's references that fails or differs from the built-in, with the lines that it drops."""
    known = [transform for name in claim.declared if (transform := claim.catalogue.find(name))]
    for case in (case for case in claim.cases if case.has_bytes):
        order = known if claim.ordered else RepairSearch(claim._replace(cases=[case]), Rules()).usual_order(known)
        data = case.source.data
        text = data.decode("utf-8", "replace")
        for transform in order:
            given = data if transform.decodes else text
            try:
                text = transform.effect(given, case.source.provenance).output
            except StageError:
                if transform in namesakes:
                    yield transform, []
                break
            with suppress(StageError):
                if transform in namesakes:
                    ours = BUILT_IN[transform.name].effect(given, case.source.provenance).output
                    if text != ours:
                        yield transform, _dropped_lines(ours, text)


def _problem(transform: Transform, dropped: list[str]) -> Problem:
    message = f"its own `{transform.name}` gives other text than the built-in one"
    if not dropped:
        return Problem("reference_differs", "note", f"{message}, but drops no word")
    quotes = ", ".join(f"“{excerpt(line)}”" for line in dropped[:_MOST_QUOTED])
    more = f" and {len(dropped) - _MOST_QUOTED:,} more lines" if len(dropped) > _MOST_QUOTED else ""
    return Problem("reference_differs", "warning", f"{message}, and drops {quotes}{more}")


def settled(claim: Claim) -> Claim:
    """Settle what each name of a claim stands for, and report the references that differ from our built-ins.

    A reference that agrees with the built-in of its name on these sources gives way to it, for its exact account.
    """
    claim = _with_chunker(claim)
    namesakes = [one for one in claim.references if one.name in BUILT_IN and one in claim.catalogue]
    if not namesakes:
        return claim
    dropped: dict[Transform, list[str]] = {}
    for transform, lines in _disagreements(claim, namesakes):
        dropped.setdefault(transform, []).extend(lines)
    own = [transform for transform in claim.catalogue.loaded if transform in dropped or transform not in namesakes]
    # A reserved name that is the identity is there for the adapter to supply.
    problems = [_problem(*pair) for pair in dropped.items() if not BUILT_IN[pair[0].name].identity]
    return claim._replace(catalogue=Catalogue(own, claim.catalogue.adapter), problems=(*claim.problems, *problems))


def starts_from_whole_file(claim: Claim, case: Case) -> bool:
    """Tell whether a file's only record is the whole file, and not some part of it such as one field of a row.

    It is if the file is a chat that the built-ins read, or if the drawers have its text, as it is or as it is declared.
    """
    chat = case.source.chat
    if chat and (chat.read_as_mempalace or chat.read_as or chat.needs_adapter):
        return True
    claim = settled(claim._replace(cases=[case]))
    search = RepairSearch(claim, Rules())
    known = [transform for name in claim.declared if (transform := claim.catalogue.find(name))]
    orders = [(BUILT_IN[DECODE],), tuple(known) if claim.ordered else search.usual_order(known)]
    if any(search.gives_the_visible_text(case, order) for order in orders) or search.fits(case, orders[-1]):
        return True
    search.allow(_SECONDS_FOR_AN_ORDER)
    with suppress(OutOfTime):
        return search.some_order(known) is not None
    return False
