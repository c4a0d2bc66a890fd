"""The verdict on one source's stored drawers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from inspector.core.analysis.findings import Finding
from inspector.core.palace.filings import REGISTRY
from inspector.core.pipeline.catalogue import SPELLCHECK, Catalogue
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.review.entry import Entry
from inspector.core.review.stored import DECLARATIONS, REFILING, Stored
from inspector.core.runs.run import Place
from inspector.core.secrets import secrets_in
from inspector.core.tracing.trace import Trace
from inspector.core.verify.chunks import fit
from inspector.core.verify.claim import Claim
from inspector.core.verify.judging import verify

Cause = Literal["known_habit", "older_chunker", "left_behind", "edited"]
_ONLY_COPY = "these drawers may be the only copy of its text, so keep them"


@dataclass
class Audited(Entry):
    """An entry of an audit. `cause` says why its verdict is not `conforms`, where that is known."""

    stored: Stored | None = None
    undeclared: list[str] = field(default_factory=list)
    difference: str = ""  # the commonest one that no transform explains
    cause: Cause | None = None

    @classmethod
    def of(cls, stored: Stored, *, sanitize: bool = False) -> "Audited":
        filing = stored.filing
        count = 0 if filing.writer == REGISTRY else len(filing.drawers)
        return cls(str(stored.path), mode=filing.writer.mode, drawers=count, sanitized=sanitize, stored=stored)

    @property
    def severity(self) -> str | None:
        own = super().severity
        if self.verdict == "violation" and self.cause != "known_habit":
            return "error"
        return "warning" if self.verdict not in (None, "conforms") and own != "error" else own

    @property
    def _verdict_rank(self) -> float:
        return super()._verdict_rank + (0.5 if self.cause == "known_habit" else 0)

    @property
    def reasons(self) -> list[str]:
        named = [self.cause.replace("_", " ")] if self.cause else []
        named += (f"undeclared {name}" for name in self.undeclared)
        return [*named, *filter(None, [self.difference]), *super().reasons]

    def as_json(self) -> dict[str, Any]:
        assert self.stored
        own = {key: getattr(self, key) for key in ("verdict", "cause", "undeclared", "explanation")}
        return (
            super().as_json() | {"source_file": self.stored.filing.source_file, "wing": self.stored.filing.wing} | own
        )


def _is_mined_as_usual(trace: Trace, stored: Stored, texts: tuple[str, ...]) -> bool:
    """The palace does not record its chunk sizes, so cuts elsewhere than ours will do if they lose nothing."""
    if trace.drawer_contents == list(texts):
        return True
    storing = trace.stage_named("storage").transform
    return trace.output is not None and fit(storing(trace.output), texts, stored.rules) is not None


def _explain_habits(entry: Audited, trace: Trace) -> None:
    habits = []
    if entry.mode == "projects" and trace.stage_named("newline_normalize").changed:
        entry.undeclared = ["newline_normalize"]
        habits.append("CRLF and CR became LF: an undeclared `newline_normalize`")
    if trace.stage_named("storage").changed:
        habits.append("NUL became U+FFFD, since chroma cannot store it")
    habits += (finding.message for finding in trace.problems if finding.code == "not_mined")
    entry.verdict, entry.cause = "violation", "known_habit"
    entry.explanation = ["this is a known habit of MemPalace, and mining it again would change nothing", *habits]


def _explain_staleness(entry: Audited, trace: Trace) -> None:
    entry.verdict = "stale"
    if trace.exclusion:
        entry.cause = "left_behind"
        entry.explanation = [
            f"these drawers were left behind: the file would now get none ({trace.exclusion.cause})",
            _ONLY_COPY,
        ]
    else:
        entry.cause = "edited"
        entry.explanation = ["the file has changed since it was mined, and no longer matches its drawers", REFILING]


def _explain_violation(entry: Audited, claim: Claim, stored: Stored) -> None:
    result = verify(claim, stored.rules, stored.budget)
    entry.verdict, entry.undeclared = result.verdict, result.undeclared
    entry.explanation = result.explanation(declaration=False)[1:]
    if not result.repair:
        entry.lost += result.items[0].missing
        entry.difference = next(iter(result.items[0].differences), "")
    if result.undeclared == [SPELLCHECK]:
        entry.cause = "known_habit"
        entry.explanation.insert(
            0, "this is a known habit of MemPalace: it autocorrects chats if `autocorrect` is installed"
        )
    elif not result.conforms:
        entry.explanation.append("the file has not changed, so somebody may have corrected a drawer on purpose")


def _note_stored_secrets(entry: Audited, texts: Sequence[str]) -> None:
    """The palace may have one that the source no longer has."""
    advice = "Revoke or change the secret, so that the stored copy is of no use to anyone."
    in_source = [finding for finding in entry.findings if finding.code == "secret"]
    entry.findings = [finding for finding in entry.findings if finding.code != "secret"]
    if kinds := sorted({secret.kind for text in (*texts, "".join(texts)) for secret in secrets_in(text)}):
        message = f"The palace holds something shaped like a secret: {', '.join(kinds)}"
        placed = in_source[0] if in_source else Finding("secret", "warning", "", None, 0, 1, places=(Place(0),))
        entry.findings.insert(0, replace(placed, message=message, own_advice=advice))


def judge(stored: Stored, sanitize: bool = False) -> Audited:
    entry = Audited.of(stored, sanitize=sanitize)
    if not stored.path.is_file():
        entry.verdict = "missing"
        entry.explanation = [f"the file is gone: {_ONLY_COPY}", "if its folder has only moved, give --remap OLD=NEW"]
        _note_stored_secrets(entry, stored.texts())
        return entry
    trace = stored.trace()
    entry.examine(trace)
    entry.drawers, entry.exclusion = len(stored.filing.drawers), None
    claim = stored.claim(Catalogue(), trace)
    (case,) = claim.cases
    _note_stored_secrets(entry, case.chunks)
    is_as_traced = stored.mode == "convos" and case.source is trace.source
    declared = (
        trace if is_as_traced else Trace(case.source, Pipeline.from_preset(DECLARATIONS[stored.mode], claim.catalogue))
    )
    # A file that was only touched or copied still conforms, whatever its date.
    if declared.output is not None and fit(declared.output, case.chunks, stored.rules):
        entry.verdict, entry.explanation = "conforms", list(claim.notes)
        # It is all there, whatever this machine's chunk sizes would leave out.
        entry.lost -= sum(finding.lost for finding in entry.findings if finding.code == "not_mined")
        entry.findings = [finding for finding in entry.findings if finding.code != "not_mined"]
    elif _is_mined_as_usual(trace, stored, case.chunks):
        _explain_habits(entry, trace)
    elif stored.filing.by_older_chunker and not trace.exclusion:
        entry.verdict = "stale"
    elif stored.has_changed:
        _explain_staleness(entry, trace)
    else:
        _explain_violation(entry, claim, stored)
    if stored.filing.by_older_chunker and not entry.cause:
        entry.cause = "older_chunker"
        entry.explanation.append(
            "an older chunker, of MemPalace 3.10 or earlier, cut these drawers, and it dropped short exchanges and "
            "replies from `---` on"
        )
        entry.explanation.append(REFILING)
    return entry
