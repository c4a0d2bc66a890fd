"""Judging a claim: whether its declaration reproduces its drawers, and if not, the least change that would."""

from contextlib import suppress
from itertools import zip_longest

from inspector.core.finding_kinds import SEVERITIES
from inspector.core.findings.finding import Finding
from inspector.core.findings.quoting import excerpt
from inspector.core.runs.pipeline import Pipeline
from inspector.core.secrets import KnownSecrets
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.trace.trace import Trace
from inspector.core.transforms.transform import Transform
from inspector.core.verify.chunks import Chunker, Rules, fit, fit_somehow
from inspector.core.verify.claim import Case, Claim, Problem, secrets_of_cases
from inspector.core.verify.declaration import undeclared_chunker
from inspector.core.verify.difference import Difference, difference
from inspector.core.verify.repair_search import Order, OutOfTime, RepairSearch
from inspector.core.verify.verification import ItemResult, Verification

DEFAULT_BUDGET = 10.0
_MAX_ALTERNATIVES = 4
_DRAWERS_SHOWN = 3


def _in_words(declared: Order, order: Order, names: dict[Transform, str], ordered: bool) -> str:
    """Describe the changes that turn the declared pipeline into `order`, as in "adding `a` after `b`"."""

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


def _warn_of_dropped_text(result: Verification, case: Case, found: Difference, chunker: Chunker) -> None:
    if found.missing and case.chunks:
        dropped = "; ".join(found.without_secrets(case.secrets).describe(2))
        message = f"`{chunker.name}` leaves text of {case.label} out of every drawer: {dropped}"
        result.problems.append(Problem("dropped_by_chunker", "warning", message))


def _first_other_cut(text: str, case: Case, chunker: Chunker) -> str:
    """Describe the first drawer that the declared chunker would cut differently."""
    try:
        theirs = chunker.cut(text)
    except StageError as error:
        return case.secrets.hide(f"the declared chunker fails: {error}")
    pairs = enumerate(zip_longest(case.chunks, theirs, fillvalue=""))
    index, (given, declared) = next((number, pair) for number, pair in pairs if pair[0] != pair[1])
    return (
        f"the text is all there, but `{chunker.name}` cuts it differently: drawer {index} has {len(given):,} "
        f"characters, not {len(declared):,}; cut with that chunker, or take it out of the declaration"
    )


def _unchecked_item(case: Case, known: KnownSecrets) -> ItemResult:
    starts = [excerpt(known.hide(chunk), 100) for chunk in case.chunks[:_DRAWERS_SHOWN]]
    return ItemResult(case.label, "unchecked", len(case.chunks), drawers=starts)


def _judge_case(search: RepairSearch, case: Case, declared: Order, best: Order, result: Verification) -> ItemResult:
    """Judge one case. `best` is the repaired or the closest pipeline, and `result` may gain a problem or an error."""
    conforms = search.fits(case, declared)
    item = ItemResult(case.label, "conforms" if conforms else "violation", len(case.chunks))
    text = search.output(case, best)
    placed = None
    if isinstance(text, str):
        chunker = search.rules.chunker
        placed = (
            fit_somehow(text, case.chunks) if chunker else fit(text, case.chunks, search.rules._replace(strict=False))
        )
        if chunker and conforms and not placed:
            _warn_of_dropped_text(result, case, difference(text, case.chunks, search.rules), chunker)
        elif chunker and placed and not search.fits(case, best):
            item.differences.append(_first_other_cut(text, case, chunker))
    if placed:
        item.overlap, item.trimmed = placed.overlap, placed.trimmed
        if search.rules.strict and not search.rules.chunker and (placed.overlap or placed.trimmed):
            item.differences.append("chunking counts as a violation under --strict")
    if not conforms and sum(bool(earlier.differences) for earlier in result.items) < 20:
        found = search.difference(case, declared if result.repair else best, None if search.rules.strict else placed)
        if isinstance(found, StageError):
            result.error, detail = map(case.secrets.hide, (str(found), found.detail))
            item.differences += [f"the declared pipeline fails: {result.error}", *detail.splitlines()]
        else:
            found = found.without_secrets(case.secrets)
            result.difference, item.missing = result.difference or found, found.missing
            if not item.differences:  # or else the chunking is all that is wrong
                item.differences += found.describe(5 if case.chunks else 1)
    return item


def _declared_transforms(claim: Claim, result: Verification) -> tuple[list[Transform], dict[Transform, str]]:
    """Look up the declared names, and note the unknown ones in `result`. Return the transforms and their names."""
    known, names = [], {}
    for name in claim.declared:
        try:
            known.append(claim.catalogue.resolve(name))
            names[known[-1]] = name
        except InspectorError as error:
            result.unknown.append(name)
            result.notes.append(f"`{name}` has no reference implementation: {str(error).partition(': ')[2]}")
    return known, names


def _find_repairs(
    search: RepairSearch, declared: Order, result: Verification, budget: float
) -> tuple[list[Order], Order]:
    """Return the repairs that were found in time, and the best pipeline: the first repair, or else the closest."""
    repairs: list[Order] = []
    fallback = None
    search.allow(budget * 0.75)
    try:
        fallback = search.pruned_preset(declared)
        repairs += search.repairs(declared, ordered=result.ordered)
    except OutOfTime:
        result.gave_up = True
    repairs, best = repairs or ([fallback] if fallback else []), declared
    if not repairs:
        search.allow(budget * 0.25)
        with suppress(OutOfTime):
            for closer in search.closest(declared):
                best = closer
        search.allow(float("inf"))
        repairs = [best] if best != declared and search.reproduces(best) else []
    result.gave_up = result.gave_up and not repairs
    return repairs, repairs[0] if repairs else best


def _describe_repairs(result: Verification, declared: Order, repairs: list[Order], names: dict[Transform, str]) -> None:
    order = repairs[0]
    result.repair = _in_words(declared, order, names, result.ordered)
    kinds = {frozenset(other): other for other in reversed(repairs) if set(other) != set(order)}
    others = sorted(kinds.values(), key=repairs.index)[:_MAX_ALTERNATIVES]
    result.alternatives = [_in_words(declared, other, names, result.ordered) for other in others]
    result.undeclared = [transform.name for transform in order if transform not in declared]
    result.not_applied = [names[transform] for transform in declared if transform not in order]


def _repair_by_chunker(
    search: RepairSearch, declared: Order, order: Order, names: dict[Transform, str], result: Verification
) -> str | None:
    """Mend the declaration with `order` and a chunker that it leaves out, if one fits. Return that chunker's name."""
    if name := undeclared_chunker(search, order):
        _describe_repairs(result, declared, [order], names)
        result.repair = ("" if order == declared else f"{result.repair} and ") + f"adding `{name}` at the end"
        result.undeclared.append(name)
        result.gave_up = False
    return name


def verify(claim: Claim, rules: Rules, budget: float, *, repairing: bool = True) -> Verification:
    """Judge a claim and, if it fails and `repairing` is set, search for the least change that mends it.

    `budget` is the seconds allowed to the search for an order, and again to the search for a repair.
    """
    chunking = [claim.chunker.name, *(one.name for one in claim.chunker.then)] if claim.chunker else []
    result = Verification([*claim.declared, *chunking], claim.ordered, notes=list(claim.notes), was_searched=False)
    result.problems, result.ran_in = list(claim.problems), claim.ran_in
    known, names = _declared_transforms(claim, result)
    search = RepairSearch(claim, rules)
    declared = tuple(known) if claim.ordered else search.usual_order(known)
    order = declared if search.reproduces(declared) else None
    search.allow(budget)
    try:
        if not claim.ordered and search.cases and (order := order or search.some_order(declared)) is not None:
            result.was_searched, result.other_orders_differ = True, repairing and search.other_orders_differ(order)
    except OutOfTime:
        result.gave_up = order is None
    search.allow(float("inf"))
    best = declared = declared if order is None else order
    may_add_chunker = repairing and not (claim.chunker or result.unknown) and any(case.records for case in claim.cases)
    # Whitespace transforms can often stand in for a chunker, but one that makes several cuts exactly is no chance.
    is_cut = may_add_chunker and any(len(case.chunks) > 2 for case in search.cases)
    if order is None and is_cut and (chunker := _repair_by_chunker(search, declared, declared, names, result)):
        order, chunking = declared, [chunker]
    if order is None and repairing and not (result.gave_up or result.unknown or search.has_nothing_to_find(declared)):
        result.was_searched = True
        repairs, best = _find_repairs(search, declared, result, budget)
        search.allow(float("inf"))
        if repairs:
            order = best
            _describe_repairs(result, declared, repairs, names)
    if order is None and may_add_chunker and (chunker := _repair_by_chunker(search, declared, best, names, result)):
        order, chunking = best, [chunker]
    if order is None:
        result.closest = [names.get(transform, transform.name) for transform in best]
        result.closest_change = _in_words(declared, best, names, claim.ordered) if best != declared else None
    else:
        result.order = [*(names.get(transform, transform.name) for transform in order), *chunking]
        result.repaired_pipeline = Pipeline.of(order)
    secrets = secrets_of_cases([case for case in claim.cases if not case.has_bytes])
    for case in claim.cases:
        item = _judge_case(search, case, declared, best, result) if case.has_bytes else _unchecked_item(case, secrets)
        result.items.append(item)
    if order is None:  # the source has text, so having no drawers is no mere warning
        result.problems = [
            one._replace(severity="error") if one.code == "no_drawers" else one for one in result.problems
        ]
    if order is not None and not (result.repair or result.unknown or result.breaks_contract):
        result.verdict = "conforms"
    result.declared_pipeline = Pipeline.of(sorted(dict.fromkeys(declared), key=lambda t: not t.decodes))
    return result


def add_findings(result: Verification, claim: Claim) -> Verification:
    """Add each source's findings under the pipeline that the adapter really applies, as far as that is known."""
    pipeline = result.repaired_pipeline or result.declared_pipeline
    found: list[tuple[Finding, str]] = []
    for case in claim.cases:
        if case.has_bytes and case.chunks:
            found += ((finding, case.label) for finding in Trace(case.source, pipeline).problems)
    found.sort(key=lambda pair: SEVERITIES.index(pair[0].severity))
    result.findings, result.finding_sources = [pair[0] for pair in found], [pair[1] for pair in found]
    return result
