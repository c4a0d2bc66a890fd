"""The parts of a report that show what an adapter made: its drawers, and the words of a file that reach none."""

from collections.abc import Iterator
from itertools import islice

from inspector.core.findings.quoting import without_secrets
from inspector.core.secrets import KnownSecrets
from inspector.core.verify.claim import Case, Claim, ClaimedDrawer
from inspector.core.verify.comparison import against_drawers
from inspector.html import markup
from inspector.html.diff import StaticDiff
from inspector.view.text.glyphs import counted
from inspector.view.text.wording import StyledText

_MOST_FILES = 10
_ROWS_OF_A_FILE = 300
_MOST_DRAWERS = 50
_DRAWERS_OF_A_SOURCE = 5  # if they do not all fit, so that several sources are seen
_LONGEST_TEXT = 1000
_LONGEST_VALUE = 120
_MOST_FIELDS = 20
_SHOWN_APART = ("source_file", "chunk_index", "wing", "room")


def _file(case: Case) -> str:
    known = case.secrets
    trace = against_drawers(case._replace(source=without_secrets(case.source, known))).trace
    block, _ = StaticDiff(trace, trace.end_to_end).start(_ROWS_OF_A_FILE)
    return f"<h3>{markup.text(known.hide(case.source.name))}</h3>{block}"


def unstored_section(claim: Claim) -> str:
    """Show each file whose records' bytes are not known, if some of its words reach no drawer."""
    losing = [case for case in claim.whole_files if case.unstored]
    if not losing:
        return ""
    about = "Each - line is the file's, with the lost words marked, as inferred from the drawers. + is the rest of it."
    more = len(losing) - _MOST_FILES
    rest = markup.note(f"And {counted(more, 'more file')}, named above.") if more > 0 else ""
    return f"<h2>Words that reach no drawer</h2>{markup.note(about)}{''.join(map(_file, losing[:_MOST_FILES]))}{rest}"


def _clipped(value: object, known: KnownSecrets, most: int) -> str:
    text = known.hide(str(value))
    return text if len(text) <= most else f"{text[:most]}… ({counted(len(text) - most, 'more character')})"


def _place(drawer: ClaimedDrawer, kind: str, hinted: str | None) -> str:
    """Name a drawer's wing or room. Only its metadata is stored, so a hint is shown as no more than that."""
    if drawer.metadata.get(kind):
        return f"{kind} {drawer.metadata[kind]}"
    return f"no {kind}" + (f" (hinted: {hinted})" if hinted else "")


def _record(drawer: ClaimedDrawer, known: KnownSecrets, folder: str) -> str:
    places = (_place(drawer, "wing", drawer.hinted_wing), _place(drawer, "room", drawer.hinted_room))
    facts = [f"chunk_index {drawer.chunk_index}", *(_clipped(place, known, _LONGEST_VALUE) for place in places)]
    name = StyledText(known.hide(drawer.source_file.removeprefix(folder)) or "no source_file", "strong")
    fields = [
        _clipped(f"{k}: {v!r}", known, _LONGEST_VALUE) for k, v in drawer.metadata.items() if k not in _SHOWN_APART
    ]
    if len(fields) > _MOST_FIELDS:
        fields[_MOST_FIELDS:] = [f"and {len(fields) - _MOST_FIELDS:,} more"]
    heading = markup.said(name, StyledText("".join(f" · {fact}" for fact in facts)))
    content = markup.preformatted(_clipped(drawer.content, known, _LONGEST_TEXT).split("\n"))
    return f'<div class="ti-finding"><p>{heading}</p>{content}{markup.note(" · ".join(fields)) if fields else ""}</div>'


def _records(claim: Claim, of_each: int, folder: str) -> Iterator[str]:
    for case in claim.shown:
        known = case.secrets
        yield from (_record(drawer, known, folder) for drawer in case.records[:of_each])


def drawers_section(claim: Claim, folder: str) -> str:
    """Show the first drawers as records. `folder` is left out of their labels."""
    sizes = [len(case.records) for case in claim.shown if case.records]
    if not sizes:
        return ""
    total = sum(sizes)
    of_each = total if total <= _MOST_DRAWERS else max(_MOST_DRAWERS // len(sizes), _DRAWERS_OF_A_SOURCE)
    records = list(islice(_records(claim, of_each, folder), _MOST_DRAWERS))
    title = f"Its {total:,} drawers" if total > 1 else "Its drawer"
    if len(records) == total:
        return f"<h2>{title}</h2>{''.join(records)}"
    about = f"{len(records)} are shown. With the same source and adapter, `inspector drawers` prints them all."
    return f"<h2>{title}</h2>{markup.note(about)}{''.join(records)}"
