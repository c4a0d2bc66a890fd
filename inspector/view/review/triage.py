"""What a reviewer must decide on: each source's problems in plain words, grouped by cause, and the conclusion."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.answer import SourceAnswer
from inspector.core.findings.finding import Finding
from inspector.core.palace.audit import AuditEntry
from inspector.core.review.entry import Entry
from inspector.core.review.marks import DrawerMark, Review
from inspector.view.review.palace_states import CONDITIONS
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import StyledText

STATUS_WIDTH = 13
_LEAST_IN_A_GROUP = 5
_SIGNS = {"error": "✗", "warning": "!", "note": "!", "good": "✓", "dim": "–"}  # by tone, the worst first
_TONES = tuple(_SIGNS)


class Condition(NamedTuple):
    """The state that a source is in, worded alike for every source in that state."""

    status: str
    tone: str
    cause: str = ""
    advice: str = ""
    code: str = ""  # of the finding or verdict, as JSON and --ignore know it
    answer: SourceAnswer | None = SourceAnswer.PROBLEM  # None for a source that is left out or skipped

    @property
    def badge(self) -> StyledText:
        """The status after a sign that tells good from bad without colour."""
        sign = _SIGNS["good" if self.answer is SourceAnswer.FINE else self.tone]
        sign = "?" if self.answer is SourceAnswer.NOT_CHECKED else sign
        return StyledText(f"{sign} {self.status}", self.tone)

    @property
    def key(self) -> tuple[str, ...]:
        """What sources must share to be grouped. That leaves out the advice, which may name a file."""
        return self.status, self.tone, self.cause, self.code

    @property
    def cause_and_code(self) -> str:
        return f"{self.cause} ({self.code})" if self.code else self.cause


_FINDING_WORDS = {
    FindingKind.NOT_INGESTED: ("refused", "MemPalace refuses the file, or crashes on it"),
    FindingKind.NOT_MINED: ("text lost", "a part of the file gets no drawer"),
    FindingKind.SPEECH_DROPPED: ("text lost", "words of the user or the assistant are not stored"),
    FindingKind.WRONG_SPEAKER: ("misquoted", "text that nobody typed, or that was taken back, is stored as speech"),
    FindingKind.RAW_FALLTHROUGH: ("raw JSON", "MemPalace cannot read the chat, and stores its raw JSON"),
    FindingKind.SECRET: ("secret", "something like a key or a password is stored"),
    FindingKind.BROKEN_RECORD: ("text lost", "a damaged line of the chat is skipped"),
    FindingKind.CHROME_SURVIVES: ("cluttered", "a program's own tags are stored with the chat"),
    FindingKind.UNSAFE_CHARACTER: ("odd bytes", "control characters are stored"),
    FindingKind.INVALID_UTF8: ("garbled", "bytes that are not UTF-8 are stored as �"),
    FindingKind.WRONG_ENCODING: ("garbled", "the file is not UTF-8, so its text is stored garbled"),
    FindingKind.NOT_EMBEDDED: ("unseen", "the embedder does not read much of the stored text, so a search may miss it"),
}
_BY_CAUSE_OR_VERDICT = {
    **{name: Condition(*words) for name, words in CONDITIONS.items()},
    "would_change": Condition("changes", "warning", "the command would change its drawers"),
    "only_copy": Condition(
        "only copy", "error", "the command would remove text that is nowhere else", "Save it first: --json has it all."
    ),
    "correction_erased": Condition(
        "erased", "error", "the command would erase a correction", "Make the same correction in the file first."
    ),
    "differs": Condition(
        "differs", "warning", "the two versions store different drawers", "Read the difference before you switch."
    ),
}
_UNREADABLE = Condition("unreadable", "warning", "the file could not be read", "Check that it is whole and readable.")
_FAILED = Condition("failed", "error", "a transform failed", "Open the source to see which one, and its error.")
_FLAGGED = Condition(
    "flagged", "warning", "the write sanitizer would change the text", "Open the source to see what it would change."
)


def with_safe_advice(entry: Entry, finding: Finding) -> Finding:
    """Replace a finding's advice if the source is in a palace, where editing or mining it again can destroy text."""
    if not isinstance(entry, AuditEntry) or finding.kind is FindingKind.SECRET or not finding.needs_telling:
        return finding
    if finding.kind is FindingKind.NOT_EMBEDDED:
        return finding  # nothing is lost, and its advice allows for a palace that exists
    if finding.kind is FindingKind.RAW_FALLTHROUGH and entry.mode == "projects":
        return finding  # the other mode mends it
    is_for_a_rescue = entry.is_chat and finding.kind in (FindingKind.SPEECH_DROPPED, FindingKind.RAW_FALLTHROUGH)
    if is_for_a_rescue and finding.own_advice:
        return finding  # it has been rescued already, or there is nothing to rescue
    advice = f"Keep the file: its drawers {'may be' if finding.leaves_unchecked else 'are'} no true copy of it."
    if is_for_a_rescue:
        advice = (
            "Keep the file, and also mine what `inspector rescue PALACE -o DIR` writes: the speech that is missing."
        )
    return replace(finding, own_advice=advice)


def advised_as_audited(entry: Entry, finding: Finding) -> Finding:
    """Give a finding of an opened source the advice that its row has, which allows for what the palace holds."""
    audited = next((one for one in entry.findings if (one.kind, one.message) == (finding.kind, finding.message)), None)
    if audited:
        return replace(finding, own_advice=with_safe_advice(entry, audited).advice)
    if finding.kind is FindingKind.SPEECH_DROPPED and not entry.has(finding.kind):
        return replace(finding, own_advice="Nothing needs doing: the audit finds no speech missing from the palace.")
    return with_safe_advice(entry, finding)


def _problem_in(entry: Entry, finding: Finding) -> Condition:
    status, cause = _FINDING_WORDS.get(finding.kind, ("problem", finding.message))
    if finding.kind is FindingKind.NOT_MINED and entry.exclusion:
        status, cause = "not stored", entry.exclusion.cause
    tone = "error" if finding.kind is FindingKind.SECRET else finding.severity
    return Condition(status, tone, cause, with_safe_advice(entry, finding).advice, finding.code)


def _states_of(entry: Entry) -> list[Condition]:
    """Word a source's verdict, and each state that an audit saw it in. Those of any palace in use count as fine."""
    states: list[str] = list(entry.states) if isinstance(entry, AuditEntry) else []
    cause = entry.cause if isinstance(entry, AuditEntry) else None
    if entry.verdict not in (None, "conforms", "same") and not cause and entry.verdict in _BY_CAUSE_OR_VERDICT:
        states.insert(0, entry.verdict)
    found = []
    for state in dict.fromkeys(states):
        is_verdict = state in (cause, entry.verdict) and entry.verdict != "conforms"
        condition = _BY_CAUSE_OR_VERDICT[state]._replace(code=(entry.verdict or "") if is_verdict else "")
        is_fine = condition.tone == "note" and state != "known_habit"
        found.append(condition._replace(answer=SourceAnswer.FINE) if is_fine else condition)
    return found


def remarks_on(entry: Entry) -> list[Condition]:
    """List the states of a palace's source that are no problem, such as a correction."""
    return [] if entry.skipped else [state for state in _states_of(entry) if state.answer is SourceAnswer.FINE]


def problems_of(entry: Entry) -> list[Condition]:
    """List what is wrong with a source, the worst first."""
    if entry.skipped:
        return [_UNREADABLE] if entry.error else []
    found = [state for state in _states_of(entry) if state.answer is SourceAnswer.PROBLEM]
    cause = entry.cause if isinstance(entry, AuditEntry) else None
    findings = [finding for finding in entry.findings if finding.is_worth_a_look]
    if cause in ("edited", "left_behind"):  # the other findings are about today's file, not about the palace
        findings = [finding for finding in findings if finding.kind is FindingKind.SECRET]
    found += (_problem_in(entry, finding) for finding in findings)
    if entry.error and not any(finding.kind is FindingKind.NOT_INGESTED for finding in findings):
        found.append(_FAILED)
    if entry.sanitized and entry.sanitizer_flags:
        found.append(_FLAGGED)
    return sorted(dict.fromkeys(found), key=lambda problem: _TONES.index(problem.tone))


def doubts_of(entry: Entry) -> list[Condition]:
    """List the reasons why a source is not checked, apart from those that one of its problems gives already."""
    unchecked = Condition("not checked", "note", answer=SourceAnswer.NOT_CHECKED)
    found = [
        unchecked._replace(cause=finding.doubt, advice=with_safe_advice(entry, finding).advice, code=finding.code)
        for finding in entry.findings
        if finding.leaves_unchecked
    ]
    if entry.cannot_check and entry.answer is SourceAnswer.NOT_CHECKED:
        found.append(unchecked._replace(cause=entry.cannot_check))
    return list(dict.fromkeys(found))


def condition_of(entry: "Row") -> Condition:
    """Return the worst problem of a source or a group, or else say that it is unchecked, left out, skipped or good."""
    if isinstance(entry, SourceGroup):
        return entry.condition
    if found := problems_of(entry) or doubts_of(entry) or remarks_on(entry):
        return found[0]
    if entry.exclusion:
        return Condition("left out", "dim", entry.exclusion.cause, answer=None)
    if entry.skipped:
        return Condition("skipped", "dim", entry.skipped, answer=None)
    return Condition("same" if entry.verdict == "same" else "good", "good", answer=SourceAnswer.FINE)


def why_lines(entry: Entry) -> list[str]:
    """Say in plain words what is wrong with a source, or why it was left out. A good source may get no line."""
    if entry.skipped:
        return [entry.skipped]
    lines = list(entry.explanation)
    if entry.verdict == "differs":
        lines.insert(0, entry.headline)
    elif entry.verdict == "violation" and isinstance(entry, AuditEntry) and not entry.cause:
        lines.insert(0, f"{_BY_CAUSE_OR_VERDICT['violation'].cause} (violation)")  # the verifier only says how
    elif lines and entry.verdict != "conforms":
        lines[0] += f" ({entry.verdict})"
    lines += (finding.message for finding in entry.findings if finding.needs_telling or entry.exclusion)
    if entry.error and not any(entry.error in line for line in lines):
        lines.append(entry.error)
    return [*dict.fromkeys(lines), *(f"⚑ the write sanitizer would flag {flag}" for flag in entry.sanitizer_flags)]


def name_of(entry: Entry, label: str | None = None) -> str:
    """Name a source by its path, or by `label`. A chat's title or first prompt goes in front."""
    label = label or entry.label
    return f"“{entry.chat_title}” {label}" if entry.chat_title else label


@dataclass(eq=False)
class SourceGroup:
    """The sources that are in one condition, the worst first."""

    condition: Condition
    entries: list[Entry] = field(default_factory=list)

    @property
    def folds(self) -> bool:
        """True if enough sources share the cause to be shown as one row."""
        return bool(self.condition.cause) and len(self.entries) >= _LEAST_IN_A_GROUP

    @property
    def name(self) -> str:
        return f"{counted(len(self.entries), 'source')}: {self.condition.cause}"

    @property
    def drawers(self) -> int | None:
        counts = [entry.drawers for entry in self.entries if entry.drawers is not None]
        return sum(counts) if counts else None

    @property
    def lost(self) -> int:
        return sum(entry.lost for entry in self.entries)


Row = Entry | SourceGroup


class Triage:
    """The sources of a review, ordered and grouped by what is wrong with them. More can be added as they arrive."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self._groups: dict[tuple[str, ...], SourceGroup] = {}
        self._group_by_entry: dict[int, SourceGroup] = {}  # by id, since an entry is not hashable
        self._orders: dict[int, tuple[Any, ...]] = {}  # by id too; each insertion asks for many
        self._problems: dict[tuple[str, ...], Counter[Condition]] = defaultdict(Counter)  # not only each one's worst
        self._checked = 0  # the sources that were read, or that count as not checked
        self.add(entries)

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            condition = condition_of(entry)
            group = self._group_by_entry[id(entry)] = self._groups.setdefault(condition.key, SourceGroup(condition))
            self._orders[id(entry)] = _TONES.index(group.condition.tone), entry.rank
            insort(group.entries, entry, key=self._order)
            insort(self.entries, entry, key=self._order)
            advised = (one for one in (*problems_of(entry), *doubts_of(entry)) if one.advice)
            for key, problem in {problem.key: problem for problem in advised}.items():
                self._problems[key][problem] += 1
            self._checked += not entry.skipped or condition.answer is SourceAnswer.NOT_CHECKED

    def _order(self, entry: Entry) -> tuple[Any, ...]:
        return self._orders[id(entry)]

    def group_of(self, entry: Entry) -> SourceGroup | None:
        """Return the row that a source is folded into, or None if it has a row of its own."""
        group = self._group_by_entry.get(id(entry))
        return group if group and group.folds else None

    def rows(self) -> list[Row]:
        """List the rows, the worst first. A group stands where its worst source would."""
        rows: list[Row] = []
        for entry in self.entries:
            group = self.group_of(entry)
            if not group:
                rows.append(entry)
            elif entry is group.entries[0]:
                rows.append(group)
        return rows

    def conclusion(self) -> StyledText:
        """Say in a sentence or two how many sources have a problem, of what kinds, and how many are not checked."""
        by_status: Counter[str] = Counter()
        tones, unchecked = set(), 0
        for group in sorted(self._groups.values(), key=lambda group: self._order(group.entries[0])):
            if group.condition.answer is SourceAnswer.NOT_CHECKED:
                unchecked += len(group.entries)
            elif group.condition.answer is SourceAnswer.PROBLEM:
                by_status[group.condition.status] += len(group.entries)
                tones.add(group.condition.tone)
        unread = by_status.pop(_UNREADABLE.status, 0)
        troubled, sources = by_status.total(), counted(self._checked, "source")
        if not self._checked:
            said = "Nothing was checked."
        elif troubled and troubled == by_status["differs"] + by_status["changes"]:
            said = f"{troubled:,} of {sources} would be stored differently."
        elif troubled:
            kinds = ", ".join(f"{count:,} {status}" for status, count in by_status.items())
            said = f"{troubled:,} of {sources} {'has' if troubled == 1 else 'have'} a problem: {kinds}."
        elif unchecked:
            said = f"{unchecked:,} of {sources} {'is' if unchecked == 1 else 'are'} not checked."
            if rest := self._checked - unchecked:
                said += f" The other {rest:,} {'is' if rest == 1 else 'are'} fine."
        else:
            said = f"No problem was found in {sources}."
        if troubled and unchecked:
            said += f" {unchecked:,} more {'is' if unchecked == 1 else 'are'} not checked."
        if unread:
            said += f" {counted(unread, 'file')} could not be read."
        if tones or not self._checked:
            return StyledText(said, "error" if "error" in tones else "warning")
        return StyledText(said, "note" if unchecked else "good")

    def advice_for(self, condition: Condition) -> str:
        """Return the advice for all the sources in a condition. Where it differs among them, give one as an example."""
        advice = {problem.advice for problem in self._problems.get(condition.key, ())}
        return f"For example: {min(advice)}" if len(advice) > 1 else condition.advice

    def to_do(self) -> list[tuple[str, str]]:
        """List each problem with its advice, the gravest first, and among equals the one that most sources have."""
        counts = [(next(iter(alike)), alike.total()) for alike in self._problems.values()]
        counts.sort(key=lambda pair: (_TONES.index(pair[0].tone), -pair[1], pair[0].cause))
        return [
            (printable(f"In {counted(count, 'source')}, {one.cause_and_code}."), printable(self.advice_for(one)))
            for one, count in counts
        ]


def marks_line(entries: Iterable[Entry], review: Review | None) -> str:
    """Count the reviewer's marks on these sources and their drawers, in a sentence. It is empty if there are none."""
    if not review or not review.all_marks:
        return ""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for mark in {mark for entry in entries for mark in review.marks_in(entry)}:
        tallies[mark.mark]["drawer" if isinstance(mark, DrawerMark) else "source"] += 1
    parts = [
        " and ".join(counted(tallies[word][what], what) for what in ("source", "drawer") if tallies[word][what])
        + f" {word}"
        for word in ("suspect", "fine")
        if word in tallies
    ]
    return f"Marked: {'; '.join(parts)}." if parts else ""


def mark_lines(entry: Entry, review: Review | None) -> list[StyledText]:
    """Give a line for the mark of a source and for that of each of its drawers, with the notes."""
    lines = []
    for mark in review.marks_in(entry) if review else ():
        assert review
        what = f"drawer {mark.drawer} " if isinstance(mark, DrawerMark) else ""
        said = f"{what}marked {review.status(entry, mark)}" + (f": {mark.note}" if mark.note else "")
        lines.append(StyledText(printable(said), "good" if mark.mark == "fine" else "error"))
    return lines
