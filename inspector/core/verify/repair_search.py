"""Searching for the smallest change to a declaration that reproduces the output."""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations
from operator import lt

from inspector.core.system.errors import NotIngested, StageError, Undecodable
from inspector.core.system.progress import report_progress
from inspector.core.transforms.catalogue import CONCRETE_NAMES, PRESETS
from inspector.core.transforms.decoding import DECODE
from inspector.core.transforms.sanitizer import SANITIZER
from inspector.core.transforms.transform import BUILT_IN, Transform
from inspector.core.verify.chunks import Fit, Rules, fit
from inspector.core.verify.claim import HOOK, Case, Claim
from inspector.core.verify.difference import Difference, difference
from inspector.core.write_sanitizer import MAX_CONTENT_LENGTH

Order = tuple[Transform, ...]
MAX_CHANGES = 3
# Of two repairs that both work, the one that does less is the likelier truth.
_GENTLEST_FIRST = (DECODE, "newline_normalize", "whitespace_trim", *CONCRETE_NAMES)
_CACHE_CHARACTERS = 100_000_000
_INVISIBLE = re.compile(r"[\s\0-\x1f\x7f]+")
_Intermediate = str | bytes | StageError


_CHAIN_RANK = {name: rank for chain in ("opencode", "conversations") for rank, name in enumerate(PRESETS[chain])}


def _misordered_pairs(order: Order) -> set[tuple[str, str]]:
    """Find the pairs of a family's stages that are the wrong way round. No adapter does that, so no repair may."""
    names = [transform.name for transform in order if transform.family and transform.name in _CHAIN_RANK]
    return {(first, second) for first, second in combinations(names, 2) if _CHAIN_RANK[first] > _CHAIN_RANK[second]}


class OutOfTime(Exception):
    """A search has used up the seconds that it was allowed."""


class RepairSearch:
    """Tries pipelines against a claim's drawers, and remembers each step's output so that thousands can be tried."""

    def __init__(self, claim: Claim, rules: Rules) -> None:
        self.cases = [case for case in claim.cases if case.has_bytes]
        self.rules = claim.held_to(rules)
        self.tried = 0
        self._deadline = self._budget = float("inf")
        self._outputs: dict[tuple[Transform, str | bytes, str], _Intermediate] = {}
        self._fits: dict[tuple[str, str], bool] = {}
        self._cached = 0
        chains = [PRESETS[p] for p in dict.fromkeys(c.source.default_preset for c in self.cases) if p != "text"]
        self._presets = [tuple(claim.catalogue.resolve(name) for name in chain) for chain in chains]
        names = dict.fromkeys((*_GENTLEST_FIRST, *(name for chain in chains for name in chain), SANITIZER.name))
        loaded = (transform for transform in claim.catalogue.loaded if transform.name != HOOK)
        self._candidates = list(dict.fromkeys([*map(claim.catalogue.resolve, names), *loaded]))
        self._rank = list(dict.fromkeys([*(t for preset in self._presets for t in preset), *claim.catalogue]))

    def allow(self, seconds: float) -> None:
        """Give the search this many seconds from now, after which it raises OutOfTime."""
        self._budget, self._deadline = seconds, time.monotonic() + seconds

    def _check_time(self) -> None:
        """Report the progress, or raise OutOfTime if the time is up."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        if self._budget < float("inf"):
            report_progress(1 - left / self._budget, f"looking for a repair, {self.tried:,} pipelines tried")

    def _step(self, case: Case, state: _Intermediate, transform: Transform) -> _Intermediate:
        """Apply one transform to the bytes or text so far. An error is returned and passed along, never raised."""
        if isinstance(state, bytes) and not transform.decodes:
            state = case.source.strict_failure or self._step(case, state, BUILT_IN[DECODE])
        elif transform.decodes and isinstance(state, str):
            return StageError(f"{transform.name} can only be first")
        if isinstance(state, StageError):
            return state
        key = (transform, state, case.source.provenance)
        if key not in self._outputs:
            self._check_time()
            if self._cached > _CACHE_CHARACTERS:
                self._outputs, self._fits, self._cached = {}, {}, 0
            try:
                self._outputs[key] = transform.effect(state, case.source.provenance).output
            except StageError as error:
                self._outputs[key] = error
            self._cached += len(state)
        return self._outputs[key]

    def output(self, case: Case, order: Sequence[Transform]) -> str | StageError:
        state: _Intermediate = case.source.data
        for transform in order:
            state = self._step(case, state, transform)
        if isinstance(state, bytes):
            state = case.source.strict_failure or self._step(case, state, BUILT_IN[DECODE])
        assert not isinstance(state, bytes)
        return state

    def fits(self, case: Case, order: Order) -> bool:
        """Tell whether these transforms, in this order, give one case's drawers."""
        text = self.output(case, order)
        if isinstance(text, StageError):
            return isinstance(text, NotIngested) and not case.chunks
        if (case.label, text) not in self._fits:
            try:
                self._fits[case.label, text] = fit(text, case.chunks, self.rules) is not None
            except StageError:  # in the adapter's own chunker
                self._fits[case.label, text] = False
        return self._fits[case.label, text]

    def reproduces(self, order: Order) -> bool:
        """Tell whether these transforms, in this order, give the drawers of every case."""
        self.tried += 1
        self._check_time()
        for index, case in enumerate(self.cases):
            if not self.fits(case, order):
                self.cases.insert(0, self.cases.pop(index))  # the likeliest to rule out the next try too
                return False
        return True

    def usual_order(self, transforms: Sequence[Transform]) -> Order:
        """Sort transforms as the format's preset and then the catalogue have them, with a decoder first."""
        rank = {transform: n for n, transform in enumerate(self._rank)}
        return tuple(sorted(transforms, key=lambda t: (not t.decodes, rank.get(t, len(rank)))))

    def some_order(self, transforms: Sequence[Transform]) -> Order | None:
        """Find an order of these transforms that reproduces the drawers, or return None.

        Orders that have reached the same text with the same transforms left are tried once.
        """
        seen = set()

        def extend(done: Order, left: Order, states: tuple[_Intermediate, ...]) -> Order | None:
            self._check_time()
            if not left:
                return done if self.reproduces(done) else None
            if (left, states) in seen:
                return None
            seen.add((left, states))
            in_chain = any(t.family for t in done) and left[0].family
            for index, transform in enumerate(left[:1] if left[0].decodes or in_chain else left):
                if index and (transform.identity or (transform.family and any(t.family for t in left[:index]))):
                    continue
                after = tuple(self._step(case, state, transform) for case, state in zip(cases, states, strict=True))
                if found := extend((*done, transform), left[:index] + left[index + 1 :], after):
                    return found
            return None

        cases, usual = list(self.cases), self.usual_order(transforms)
        return usual if self.reproduces(usual) else extend((), usual, tuple(case.source.data for case in cases))

    def other_orders_differ(self, order: Order) -> bool:
        """Tell whether some other order fails to reproduce the drawers. Each swap and up to 720 orders are tried."""
        fixed = sum(t.decodes for t in order[:1])
        swaps = (order[:n] + order[n : n + 2][::-1] + order[n + 2 :] for n in range(fixed, len(order) - 1))
        others = (order[:fixed] + rest for rest in islice(permutations(order[fixed:]), 720))
        return not all(map(self.reproduces, swaps)) or not all(map(self.reproduces, others))

    def _neighbours(self, order: Order, *, move_chains: bool = True) -> Iterator[Order]:
        """Yield each pipeline that is one change away. Additions come first: an undeclared transform is likeliest."""
        chain = [at for at, transform in enumerate(order) if transform.family]
        for transform in (candidate for candidate in self._candidates if candidate not in order):
            for at in range(1 if transform.decodes else len(order) + 1):
                # Between two stages of a chain the text is its private records, which no adapter would trim.
                if not chain or transform.family or transform.origin or not chain[0] < at <= chain[-1]:
                    yield (*order[:at], transform, *order[at:])
        rests = [order[:at] + order[at + 1 :] for at in range(len(order))]
        yield from rests
        for transform, rest in zip(order, rests, strict=True):
            if move_chains or not transform.family:
                yield from ((*rest[:at], transform, *rest[at:]) for at in range(len(order)))

    def _hopeless(self, declared: Order) -> bool:
        """Tell whether visible text differs while every transform at hand changes only whitespace and controls."""
        if not all(t.local or t is SANITIZER for t in (*declared, *self._candidates)):
            return False
        for case in self.cases:
            visible = _INVISIBLE.sub("", case.source.data.decode("utf-8", "replace"))
            chunks = [_INVISIBLE.sub("", chunk) for chunk in case.chunks]
            ends_right = bool(self.rules.chunker) or (visible.endswith(chunks[-1]) if chunks else not visible)
            if len(case.source.data) <= MAX_CONTENT_LENGTH and not (
                ends_right and all(chunk in visible for chunk in chunks[:200])
            ):
                return True
        return False

    def gives_the_visible_text(self, case: Case, order: Order) -> bool:
        """Tell whether these transforms give one case's drawers, apart from whitespace and control characters."""
        text = self.output(case, order)
        chunks = [_INVISIBLE.sub("", chunk) for chunk in case.chunks]
        return isinstance(text, str) and fit(_INVISIBLE.sub("", text), chunks, Rules()) is not None

    def has_nothing_to_find(self, declared: Order) -> bool:
        """Tell whether the cause is known already, or any repair that matched would be a coincidence."""
        for case in (case for case in self.cases if not self.fits(case, declared)):
            text = self.output(case, declared)
            if isinstance(text, StageError):
                is_known = not isinstance(text, NotIngested | Undecodable)  # the adapter's own reference fails
            elif self.rules.chunker:
                is_known = fit(text, case.chunks, Rules(trims_ends=True)) is not None  # only the cuts differ
            else:
                is_known = "\0" in text and fit(text.replace("\0", "\ufffd"), case.chunks, self.rules) is not None
            if not is_known and _INVISIBLE.sub("", "".join(case.chunks)):
                return False
        return True

    def repairs(self, declared: Order, *, ordered: bool) -> Iterator[Order]:
        """Yield every pipeline that reproduces the drawers with the fewest changes to the declaration."""
        if self._hopeless(declared):
            return
        level, seen = [declared], {declared}
        for size in range(1, MAX_CHANGES + 1):
            found = False
            if ordered:
                earlier, level = level, []
                for order in (n for previous in earlier for n in self._neighbours(previous, move_chains=size == 1)):
                    if order not in seen and _misordered_pairs(order) <= _misordered_pairs(declared):
                        seen.add(order)
                        level.append(order)
                        if self.reproduces(order):
                            found = True
                            yield order
            else:
                changes = [*(t for t in self._candidates if t not in declared), *declared]
                for changed in combinations(changes, size):
                    if (result := self.some_order(list(set(declared) ^ set(changed)))) is not None:
                        found = True
                        yield result
            if found:
                return

    def pruned_preset(self, declared: Order) -> Order | None:
        """Try the format's preset, less the undeclared stages that it can do without. Return None if that fails too.

        This mends a declaration that is too far off to be repaired step by step.
        """
        for preset in self._presets:
            order = tuple(t for t in preset if not t.slow or t.origin or t in declared)
            if self.reproduces(order):
                for transform in order:
                    rest = tuple(t for t in order if t is not transform)
                    order = rest if transform not in declared and self.reproduces(rest) else order
                return order
        return None

    def closest(self, declared: Order) -> Iterator[Order]:
        """Yield pipelines whose output is ever closer to the drawers of the first failing source."""
        case = self.cases[0]
        sizes: dict[str, tuple[int, int]] = {}

        def size(order: Order) -> tuple[float, float]:
            """Measure the difference in places and in characters. An unrelated transform can lower either alone."""
            self._check_time()
            text = self.output(case, order)
            if isinstance(text, StageError):
                return float("inf"), float("inf")
            if text not in sizes:
                changes = difference(text, case.chunks, self.rules._replace(strict=False)).changes()
                sizes[text] = len(changes), sum(max(change.old_length, change.new_length) for change in changes)
            return sizes[text]

        if not case.chunks:
            return
        best = declared
        for _ in range(MAX_CHANGES):
            start = best
            for order in self._neighbours(start, move_chains=False):
                is_in_order = _misordered_pairs(order) <= _misordered_pairs(declared)
                if len(order) >= len(start) and is_in_order and all(map(lt, size(order), size(best))):
                    best = order
                    yield best
            if best is start:
                return

    def difference(self, case: Case, order: Order, repaired: Fit | None) -> Difference | StageError:
        text = self.output(case, order)
        return text if isinstance(text, StageError) else difference(text, case.chunks, self.rules, repaired)
