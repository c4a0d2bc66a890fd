"""Telling an adapter's faults apart, so that a source can be shrunk to each of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from inspector.core.transforms.transform import Transform
from inspector.core.verify.chunks import Rules
from inspector.core.verify.claim import Claim
from inspector.core.verify.difference import Difference
from inspector.core.verify.repair_search import Order, RepairSearch
from inspector.core.verify.verification import Verification
from inspector.core.verify.verifier import verify

_LONGEST_QUOTE = 30


def _class_of(text: str) -> str:
    """Stand for a text by its first visible character, or else its first. All letters and digits count as one."""
    first = (text.strip() or text)[:1]
    return "a" if first.isalnum() else first


class Replacement(NamedTuple):
    """A text of the declared pipeline's output, and what the adapter has in its place."""

    old: str
    new: str
    around: tuple[str, str]  # if it is whitespace: what stands before and after it, as `_neighbour` gives that

    @property
    def kind(self) -> tuple[str, ...]:
        return _class_of(self.old), _class_of(self.new), *self.around

    def is_like(self, smaller: "Replacement") -> bool:
        return self.kind == smaller.kind and smaller.old in self.old and smaller.new in self.new


def _neighbour(character: str, is_edge: bool) -> str:
    """Stand for what is on one side of some whitespace: "" for no more text, a line break, or "a" for the rest."""
    return "" if is_edge else "\n" if character in "\r\n" else "a"


def _replacements(found: Difference) -> Iterator[Replacement]:
    """Yield each difference. Whitespace keeps its surroundings, or any lost space would shrink to a trimmed end."""
    text = found.expected
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    for change in found.changes():
        start, end = change.old_start, change.old_end
        old, new = text[start:end], found.actual[change.new_start : change.new_end]
        around = _neighbour(text[start - 1 : start], start <= first), _neighbour(text[end : end + 1], end >= last)
        yield Replacement(old, new, around if (old + new).isspace() else ("", ""))


class RepairStep(NamedTuple):
    """One change of a repair: a transform that is added or dropped, or with none, the change of order."""

    transform: Transform | None
    is_added: bool = False


class Symptoms(NamedTuple):
    """All the ways in which an adapter fails on one source."""

    broken_rules: Counter[tuple[str, str]] = Counter()  # by each problem's code and the signature of a crash
    breaks_declaration: bool = False
    needed: tuple[RepairStep, ...] = ()  # the repair fails without any one of these
    visible: tuple[RepairStep, ...] = ()  # each of these changes the output even if it is the only one
    differences: tuple[Replacement, ...] = ()  # with a repair, only those of whitespace

    @classmethod
    def of_verdict(cls, result: Verification) -> "Symptoms":
        errors = Counter((problem.code, result.crash) for problem in result.problems if problem.severity == "error")
        return cls(errors, any(item.verdict == "violation" for item in result.items) and result.breaks_declaration)


def _toggled(order: Order, transform: Transform, model: Order) -> Order:
    """Take a transform out of a pipeline, or put it in where `model` has it."""
    if transform in order:
        return tuple(one for one in order if one != transform)
    at = max((order.index(one) + 1 for one in model[: model.index(transform)] if one in order), default=0)
    return (*order[:at], transform, *order[at:])


def _sorted_as(order: Order, model: Order) -> Order:
    """Put the transforms that a pipeline shares with `model` in the order that they have there."""
    shared = iter([one for one in model if one in order])
    return tuple(next(shared, one) if one in model else one for one in order)


def _steps(declared: Order, repaired: Order) -> Iterator[tuple[RepairStep, Order, Order]]:
    """Yield each step of a repair, with the pipeline that has all the other steps and the one that has only it."""
    for transform in dict.fromkeys((*repaired, *declared)):
        if (transform in repaired) != (transform in declared):
            step = RepairStep(transform, transform in repaired)
            yield step, _toggled(repaired, transform, declared), _toggled(declared, transform, repaired)
    yield RepairStep(None), _sorted_as(repaired, declared), _sorted_as(declared, repaired)


def symptoms_of(claim: Claim, rules: Rules, budget: float, original: Verification) -> Symptoms:
    """Examine the claim on some part of a source. `original` is the verdict on all of it."""
    result = verify(claim, rules, budget, repairing=False)
    symptoms = Symptoms.of_verdict(result)
    if not symptoms.breaks_declaration:
        return symptoms
    search, declared = RepairSearch(claim, rules), tuple(original.declared_pipeline.transforms)
    repaired = None if original.repaired_pipeline is None else tuple(original.repaired_pipeline.transforms)
    found = (search.difference(case, declared, None) for case in search.cases if not search.fits(case, declared))
    differences = dict.fromkeys(change for one in found if isinstance(one, Difference) for change in _replacements(one))
    if repaired is None or not search.reproduces(repaired):
        return symptoms._replace(differences=tuple(differences))
    steps = list(_steps(declared, repaired))
    needed = [step for step, others, _ in steps if not search.reproduces(others)]
    visible = [
        step
        for step, _, alone in steps
        if any(search.output(case, alone) != search.output(case, declared) for case in search.cases)
    ]
    # One transform can stand for two faults in whitespace, as `line_trim` does for a lost CR and a lost space.
    rewrites_a_chat = any(step.transform and step.transform.family for step in needed)
    spaces = [one for one in differences if (one.old + one.new).isspace() and not rewrites_a_chat]
    return symptoms._replace(needed=tuple(needed), visible=tuple(visible), differences=tuple(spaces))


class Fault(Protocol):
    """One thing that is wrong with an adapter, which a smaller source may or may not show."""

    def shows_in(self, symptoms: Symptoms) -> bool: ...

    def in_words(self, symptoms: Symptoms) -> str: ...


class _BrokenRule(NamedTuple):
    """A crash, or a rule of the contract that is broken a number of `times`, as by two fields."""

    rule: tuple[str, str]
    times: int

    def shows_in(self, symptoms: Symptoms) -> bool:
        return symptoms.broken_rules[self.rule] >= self.times

    def in_words(self, symptoms: Symptoms) -> str:
        return f"the problem {self.rule[0]}"


class _WrongStep(NamedTuple):
    """What one step of the repair mends. If it `shows_alone`, it must still do so once the other faults are gone."""

    step: RepairStep
    shows_alone: bool

    def shows_in(self, symptoms: Symptoms) -> bool:
        return self.step in symptoms.needed and (self.step in symptoms.visible or not self.shows_alone)

    def in_words(self, symptoms: Symptoms) -> str:
        if not self.step.transform:
            return "the transforms run in another order than is declared"
        fault = "applied but not declared" if self.step.is_added else "declared but not applied"
        return f"{self.step.transform.name!r} is {fault}"


class _NewDifference(NamedTuple):
    """A difference of one kind, which is like none of those that other sources have `shown`."""

    kind: tuple[str, ...]
    shown: Sequence[Replacement]

    def _among(self, symptoms: Symptoms) -> list[Replacement]:
        return [one for one in symptoms.differences if one.kind == self.kind and not any(map(one.is_like, self.shown))]

    def shows_in(self, symptoms: Symptoms) -> bool:
        return bool(self._among(symptoms))

    def in_words(self, symptoms: Symptoms) -> str:
        old, new = (text[:_LONGEST_QUOTE] for text in self._among(symptoms)[0][:2])
        return f"{old!r} becomes {new!r}" if old and new else f"{old!r} is missing" if old else f"{new!r} is added"


class _OtherViolation:
    """A violation of the declaration that changes no text, such as cuts in other places."""

    def shows_in(self, symptoms: Symptoms) -> bool:
        return symptoms.breaks_declaration

    def in_words(self, symptoms: Symptoms) -> str:
        return "the declaration does not reproduce the output"


def faults_of(original: Symptoms) -> list[Fault]:
    """List the faults that a source shows, apart from its differences, which `next_difference` gives one by one."""
    faults: list[Fault] = [_WrongStep(step, step in original.visible) for step in original.needed]
    if original.breaks_declaration and not (original.needed or original.differences):
        faults.append(_OtherViolation())
    return [*faults, *(_BrokenRule(*pair) for pair in original.broken_rules.items())]


def next_difference(original: Symptoms, shrunk: Sequence[Symptoms]) -> Fault | None:
    """Choose a difference of the original that no shrunk source shows yet, of the kind that they show least."""
    shown = [one for symptoms in shrunk for one in symptoms.differences]
    times = Counter(one.kind for one in shown)
    kinds = [one.kind for one in original.differences if not any(map(one.is_like, shown))]
    return _NewDifference(min(kinds, key=times.__getitem__), shown) if kinds else None
