"""The verdict on a claim, with its explanation."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from inspector.core.builtin.transform import Transform
from inspector.core.errors import InspectorError, StageError
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.verify.chunks import Rules, fit
from inspector.core.verify.claim import Case, Claim
from inspector.core.verify.difference import Difference
from inspector.core.verify.search import MAX_CHANGES, Order, OutOfTime, Search

DEFAULT_BUDGET = 10.0
_MAX_ALTERNATIVES = 4


@dataclass
class ItemResult:
    source_file: str
    verdict: str
    chunks: int
    overlap: int = 0
    trimmed: int = 0
    missing: int = 0  # visible characters
    differences: list[str] = field(default_factory=list)


@dataclass(repr=False)
class Verification:
    """`order` reproduces the output: the declared pipeline, or a repaired one after a violation, or None."""

    declared: list[str]
    ordered: bool
    verdict: str = "violation"
    order: list[str] | None = None
    undeclared: list[str] = field(default_factory=list)
    not_applied: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    repair: str | None = None
    alternatives: list[str] = field(default_factory=list)
    other_orders_differ: bool = False
    closest: list[str] | None = None
    gave_up: bool = False
    error: str | None = None
    items: list[ItemResult] = field(default_factory=list)
    # For the front ends.
    closest_change: str | None = None
    notes: list[str] = field(default_factory=list)
    declared_pipeline: Pipeline = field(default_factory=Pipeline)
    repaired_pipeline: Pipeline | None = None
    difference: Difference | None = None

    @property
    def conforms(self) -> bool:
        return self.verdict == "conforms"

    def as_json(self) -> dict[str, Any]:
        hidden = ("closest_change", "notes", "declared_pipeline", "repaired_pipeline", "difference")
        shown = {key: value for key, value in vars(self).items() if key not in hidden}
        return shown | {"items": [vars(item) for item in self.items], "explanation": self.explanation()}

    def explanation(self, *, declaration: bool = True) -> list[str]:
        failing = [item for item in self.items if item.verdict != "conforms"]
        if self.conforms:
            lines = [
                "conforms: the declaration reproduces the output"
                if self.declared
                else "conforms: the bytes are preserved"
            ]
        elif self.error and not self.items:
            return [f"violation: {self.error}", *self.notes]
        elif failing:
            share = f" for {len(failing)} of {len(self.items)} sources" if len(self.items) > 1 else ""
            lines = [f"violation: the declaration does not reproduce the output{share}"]
        else:
            lines = ["violation: a declared transform has no reference implementation"]
        lines += self.notes
        if self.conforms and not self.ordered and len(self.declared) > 1:
            others = (
                "other orders give another output"
                if self.other_orders_differ
                else "every other order tried gives the same"
            )
            lines.append(f"order: {', '.join(self.order or ())} ({others})")
        if self.repair:
            lines.append(f"reproduced exactly by {self.repair}")
            lines += (f"or, equally small, by {alternative}" for alternative in self.alternatives)
        elif failing:
            lines.append(
                "gave up: the search ran out of time (raise --budget)"
                if self.gave_up
                else f"no repair of up to {MAX_CHANGES} changes reproduces it"
            )
            if self.closest_change:
                lines.append(f"the closest pipeline comes of {self.closest_change}; it leaves:")
        for item in failing[:5]:
            lines += (
                f"  {item.source_file}: {text}" if len(self.items) > 1 else f"  {text}" for text in item.differences
            )
        overlap, trimmed = sum(item.overlap for item in self.items), sum(item.trimmed for item in self.items)
        if overlap or trimmed:
            lines.append(f"chunking: {overlap:,} characters of overlap and {trimmed:,} of trimmed whitespace")
        if declaration and self.repair and self.order is not None:
            quoted = ", ".join(f'"{name}"' for name in self.order)
            as_tuple = f"({quoted},)" if len(self.order) == 1 else f"({quoted})"
            lines += ["corrected declaration:", f"    DECLARED_TRANSFORMATION_ORDER = {as_tuple}"]
            lines.append("    declared_transformations = frozenset(DECLARED_TRANSFORMATION_ORDER)")
        return lines

    def __str__(self) -> str:
        return "\n".join(self.explanation())

    def __repr__(self) -> str:
        return f"<Verification {self.verdict}{': reproduced by ' + self.repair if self.repair else ''}>"


def crashed(error: StageError) -> Verification:
    """The verdict on an adapter that never gave an output."""
    return Verification([], True, error=str(error), notes=error.detail.splitlines())


def _in_words(declared: Order, order: Order, names: dict[Transform, str], ordered: bool) -> str:
    def name(transform: Transform) -> str:
        return f"`{names.get(transform, transform.name)}`"

    changes = [
        f"adding {name(t)} " + (f"after {name(order[n - 1])}" if n else "at the start")
        for n, t in enumerate(order)
        if t not in declared
    ]
    changes += (f"dropping {name(t)}, which is declared but not applied" for t in declared if t not in order)
    if ordered and [t for t in declared if t in order] != [t for t in order if t in declared]:
        changes.append("changing the order to " + ", ".join(map(name, order)))
    return " and ".join(changes) or "dropping a repeated transform"


def _item(search: Search, case: Case, declared: Order, best: Order, result: Verification) -> ItemResult:
    conforms = search.fits(case, declared)
    item = ItemResult(case.label, "conforms" if conforms else "violation", len(case.chunks))
    text = search.output(case, best)
    placed = fit(text, case.chunks, search.rules._replace(strict=False)) if isinstance(text, str) else None
    if placed:
        item.overlap, item.trimmed = placed.overlap, placed.trimmed
        if search.rules.strict and (placed.overlap or placed.trimmed):
            item.differences.append("chunking counts as a violation under --strict")
    if not conforms and sum(bool(earlier.differences) for earlier in result.items) < 20:
        found = search.difference(case, declared if result.repair else best, None if search.rules.strict else placed)
        if isinstance(found, StageError):
            result.error = str(found)
            item.differences += [f"the declared pipeline fails: {found}", *found.detail.splitlines()]
        else:
            result.difference, item.missing = result.difference or found, found.missing
            if not item.differences:  # or else the chunking is all that is wrong
                item.differences += found.describe() if case.chunks else ["there are no drawers for it"]
    return item


def _find_order(search: Search, declared: Order, budget: float) -> Order | None:
    """An order of an unordered declaration. Raises OutOfTime only if even the likely ones could not all be tried."""
    search.allow(budget)
    order = search.some_order(declared)
    if order is None and any(transform.family for transform in declared):
        search.allow(budget / 4)
        with suppress(OutOfTime):
            return search.some_order(declared, keep_chains=False)
    return order


def verify(claim: Claim, rules: Rules | None = None, budget: float = DEFAULT_BUDGET) -> Verification:
    """`budget` bounds, in seconds, the search for an order or a repair."""
    result = Verification(list(claim.declared), claim.ordered, notes=list(claim.notes))
    names: dict[Transform, str] = {}
    known = []
    for name in claim.declared:
        try:
            known.append(claim.catalogue.resolve(name))
            names[known[-1]] = name
        except InspectorError as error:
            result.unknown.append(name)
            result.notes.append(f"`{name}` has no reference implementation: {str(error).partition(': ')[2]}")
    search = Search(claim, rules or Rules())
    declared = tuple(known) if claim.ordered else search.usual_order(known)
    order = declared if search.reproduces(declared) else None
    repairs: list[Order] = []
    try:
        if order is None and not claim.ordered:
            order = _find_order(search, declared, budget)
        search.allow(budget * 0.75)
        if order is None:
            fallback = search.pruned_preset(declared)
            try:
                repairs += search.repairs(declared, ordered=claim.ordered)
            finally:
                repairs = repairs or ([fallback] if fallback else [])
        elif not claim.ordered:
            result.other_orders_differ = search.other_orders_differ(order)
    except OutOfTime:
        result.gave_up = order is None and not repairs
    best = declared = declared if order is None else order
    if order is None and not repairs:
        search.allow(budget * 0.25)
        with suppress(OutOfTime):
            for closer in search.closest(declared):
                best = closer
    search.allow(float("inf"))
    if best != declared and search.reproduces(best):
        repairs, result.gave_up = [best], False
    if repairs:
        order = best = repairs[0]
        result.repair = _in_words(declared, order, names, claim.ordered)
        kinds = {frozenset(other): other for other in reversed(repairs) if set(other) != set(order)}
        others = sorted(kinds.values(), key=repairs.index)[:_MAX_ALTERNATIVES]
        result.alternatives = [_in_words(declared, other, names, claim.ordered) for other in others]
        result.undeclared = [t.name for t in order if t not in declared]
        result.not_applied = [names[t] for t in declared if t not in order]
    elif order is None:
        result.closest = [names.get(t, t.name) for t in best]
        result.closest_change = _in_words(declared, best, names, claim.ordered) if best != declared else None
    for case in claim.cases:
        result.items.append(_item(search, case, declared, best, result))
    if order is not None:
        result.order, result.repaired_pipeline = [names.get(t, t.name) for t in order], Pipeline.of(order)
        result.verdict = "violation" if repairs or result.unknown else "conforms"
    result.declared_pipeline = Pipeline.of(sorted(dict.fromkeys(declared), key=lambda t: not t.decodes))
    return result
