"""Settling what each declared name stands for: one of our transforms, the adapter's own, or a chunker."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from inspector.core.analysis.quoting import excerpt
from inspector.core.builtin.transform import BUILT_IN, Transform
from inspector.core.errors import StageError
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.secrets import starred
from inspector.core.verify.chunkers import as_chunker
from inspector.core.verify.chunks import Rules
from inspector.core.verify.claim import Claim, Problem
from inspector.core.verify.search import Search

_WORD = re.compile(r"\w+")
_MOST_QUOTED = 3


def _with_chunker(claim: Claim) -> Claim:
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
    """The stretches of our output whose words theirs lacks."""
    lost = Counter(_WORD.findall(ours)) - Counter(_WORD.findall(theirs))
    missing = lost.keys() - {"user", "assistant"}  # labels, not speech
    kept = set(theirs.split("\n"))
    lines = zip(ours.split("\n"), starred(ours).split("\n"), strict=True)
    return [shown for line, shown in lines if line not in kept and not missing.isdisjoint(_WORD.findall(line))]


def _disagreements(claim: Claim, rivals: list[Transform]) -> Iterator[tuple[Transform, list[str]]]:
    """Each reference that gives other than the built-in, on the text that reaches it, with what it drops."""
    known = [transform for name in claim.declared if (transform := claim.catalogue.find(name))]
    for case in (case for case in claim.cases if case.has_bytes):
        order = known if claim.ordered else Search(claim._replace(cases=[case]), Rules()).usual_order(known)
        data = case.source.data
        text = data.decode("utf-8", "replace")
        for transform in order:
            given = data if transform.decodes else text
            try:
                text = transform.effect(given, case.source.provenance).output
            except StageError:
                if transform in rivals:
                    yield transform, []
                break
            with suppress(StageError):
                if transform in rivals and text != (
                    ours := BUILT_IN[transform.name].effect(given, case.source.provenance).output
                ):
                    yield transform, _dropped_lines(ours, text)


def _problem(transform: Transform, dropped: list[str]) -> Problem:
    message = f"its own `{transform.name}` gives other text than the built-in one"
    if not dropped:
        return Problem("reference_differs", "note", f"{message}, but drops no word")
    quotes = ", ".join(f"“{excerpt(line)}”" for line in dropped[:_MOST_QUOTED])
    more = f" and {len(dropped) - _MOST_QUOTED:,} more lines" if len(dropped) > _MOST_QUOTED else ""
    return Problem("reference_differs", "warning", f"{message}, and drops {quotes}{more}")


def settled(claim: Claim) -> Claim:
    """A reference of a built-in's name that agrees with it on these sources gives way to it, for its exact account."""
    claim = _with_chunker(claim)
    rivals = [one for one in claim.references if one.name in BUILT_IN and one in claim.catalogue]
    if not rivals:
        return claim
    dropped: dict[Transform, list[str]] = {}
    for transform, lines in _disagreements(claim, rivals):
        dropped.setdefault(transform, []).extend(lines)
    own = [transform for transform in claim.catalogue.loaded if transform in dropped or transform not in rivals]
    # A reserved name that is the identity is there for the adapter to supply.
    problems = [_problem(*pair) for pair in dropped.items() if not BUILT_IN[pair[0].name].identity]
    return claim._replace(catalogue=Catalogue(own, claim.catalogue.adapter), problems=(*claim.problems, *problems))
