"""How results are put into words, once for all front ends. Every string here is safe to show as it is."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from inspector.core.findings.answer import assumes_an_adapter
from inspector.core.findings.finding import Finding
from inspector.core.mining.settings import MODES, Mine, Mode
from inspector.core.trace import Drawer, Place, Stage, StageKind, Trace, departure, name_drawers
from inspector.core.transforms.catalogue import READINGS
from inspector.core.write_sanitizer import SanitizerVerdict
from inspector.view.text.glyphs import byte_size, clipped, counted, printable

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.findings.ledger import Amount, Ledger, LedgerEntry
    from inspector.core.mining.routing import Routing
    from inspector.core.verify.claim import ClaimedDrawer
    from inspector.core.verify.verification import Verification


BY_AN_ADAPTER = (
    "OpenCode sources are judged as an adapter would read them. MemPalace has no such adapter of its own: "
    "--mode convos shows what it would store"
)
NOT_COVERED = (
    "The checks do not cover passwords in `key: value` lines, personal data, or whether a search will find the text."
)


def format_words(name: str, read_as: str | None, *, brief: bool = False) -> str:
    """Name a format, and also the one that MemPalace takes it for, if that is another."""
    if not read_as:
        return name
    return f"{name}, read as {read_as}" if brief else f"{name}, which MemPalace reads as {read_as}"


def sizes_line(mine: Mine) -> str:
    size, overlap, least = mine.sizes
    if mine.mode == "convos":
        return f"up to {size:,} characters; a question and answer of {least:,} or fewer are added to the drawer before"
    return f"up to {size:,} characters, {overlap:,} of them shared with the next; a piece of under {least:,} is dropped"


def mine_line(trace: Trace) -> str:
    assert trace.pipeline.mine
    return f"mode {trace.mode}: {counted(trace.drawer_count or 0, 'drawer')} of {sizes_line(trace.pipeline.mine)}"


def routing_lines(filed: "Routing | Drawer | None") -> list[str]:
    """Name a predicted wing and room, each with its reason. There are no lines if nothing would be filed."""
    if filed is None or filed.room is None or filed.room_reason is None:
        return []
    choices = (("wing", filed.wing, filed.wing_reason), ("room", filed.room, filed.room_reason))
    return [
        printable(f"{f'no {what}' if name is None else f'{what} `{name}`'}, because {reason}")
        for what, name, reason in choices
    ]


def as_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def wing_and_room(wing: str | None, room: str | None) -> str:
    route = {"wing": wing, "room": room}
    return printable(" · ".join(f"no {key}" if name is None else f"{key} “{name}”" for key, name in route.items()))


def modes_line(modes: Collection[Mode | None]) -> str:
    followed = [mode for mode in MODES if mode in modes]
    if len(followed) > 1:
        return "mode convos for the chats, and projects for the rest"
    return f"mode {followed[0]}" if followed else ""


def whereabouts_line(drawers: Sequence[int], not_stored: str | None) -> str:
    return f"in {name_drawers(drawers)}" if drawers else printable(f"in no drawer: {not_stored}")


def drawer_facts(drawer: Drawer) -> str:
    facts = [f"drawer {drawer.chunk_index}", counted(len(drawer.content), "character")]
    if drawer.embedded_characters is not None and drawer.embedded_characters < len(drawer.content):
        facts[-1] += f", {drawer.embedded_characters:,} in the embedder's window"
    facts.append(f"from line {drawer.line:,}" if drawer.line else "not found in a source")
    if drawer.id:
        facts.append(printable(drawer.id))
    return " · ".join(facts)


_BRIEF_TITLE = 16
_COMPARED_BYTES = 1 << 20
LEDGER_COLUMNS = ("stage", "reason", "places", "−text", "−space", "−syntax", "+text", "+space", "+syntax")
_STAGE_TITLES = {
    StageKind.RAW: "raw bytes",
    StageKind.CHUNKER: "chunker",
    StageKind.STORAGE: "storage",
    StageKind.SANITIZER: "write sanitizer",
}


class StyledText(NamedTuple):
    """A piece of text with its tone, such as `plain`, `strong`, `dim`, `good`, `note`, `warning` or `error`."""

    text: str
    tone: str = "plain"


class PlaceLink(NamedTuple):
    """A row of a list that leads to places in the source, and to the stage that concerns them."""

    text: Sequence[StyledText]
    places: Sequence[Place] = ()
    stage: int = 0
    item: str | None = None  # of the open container, if the places are in another


def short_label(source_file: str) -> str:
    """Shorten a drawer's `source_file` to its file's name, with whatever follows a `#`."""
    path, mark, part = source_file.partition("#")
    return printable(re.split(r"[/\\]", path)[-1] + mark + part)


def record_lines(drawer: Drawer, claimed: "ClaimedDrawer | None" = None) -> list[StyledText]:
    """Tell what a drawer has beside its text, as far as that is known. `claimed` is the record that an adapter gave."""
    if drawer.metadata is None and drawer.wing is None and drawer.room is None:
        return []
    route = {"wing": drawer.wing, "room": drawer.room}
    lines = [StyledText(wing_and_room(drawer.wing, drawer.room), "dim")]
    hints = {"wing": claimed.hinted_wing, "room": claimed.hinted_room} if claimed else {}
    if unused := [f"{key} “{name}”" for key, name in hints.items() if name and name != route[key]]:
        lines.append(StyledText(f"its route hint has {' and '.join(unused)}, which is not stored", "warning"))
    if drawer.metadata is not None:
        rest = {
            key: value for key, value in drawer.metadata.items() if key not in (*route, "source_file", "chunk_index")
        }
        pairs = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in rest.items())
        lines += [
            StyledText(f"source_file: {drawer.source_file}", "dim"),
            StyledText(f"metadata: {pairs or 'none'}", "dim"),
        ]
    return [line._replace(text=printable(line.text)) for line in lines]


def source_name(trace: Trace) -> str:
    return printable(trace.source.name)


def _pipeline_name(trace: Trace) -> str:
    named = f"preset {trace.preset}" if trace.preset else "custom pipeline"
    if not trace.mode:
        return named
    return f"mode {trace.mode}" if trace.preset == READINGS[trace.mode] else f"mode {trace.mode}, {named}"


def source_facts(trace: Trace, *, brief: bool = False) -> str:
    source = trace.source
    if not source.is_bytes:  # one output against another
        return byte_size(len(source.data))
    named = format_words(source.format, source.chat.read_as if source.chat else None, brief=brief)
    facts = [
        named if brief else f"format {named}",
        _pipeline_name(trace),
        byte_size(len(source.data)),
    ]
    return " · ".join(facts)


def source_line(trace: Trace) -> str:
    return f"{source_name(trace)} · {source_facts(trace)}"


def mine_lines(trace: Trace, *, with_routing: bool = True) -> list[StyledText]:
    """Say what the mine would make of a source, or, under a preset, whether MemPalace would store otherwise."""
    if trace.mode:
        return list(map(StyledText, [mine_line(trace), *routing_lines(trace.routing if with_routing else None)]))
    is_by_an_adapter = assumes_an_adapter(trace.source, trace.pipeline)
    differs = BY_AN_ADAPTER if is_by_an_adapter else departure(trace, most_bytes=_COMPARED_BYTES)
    return [StyledText(printable(differs), "warning")] if differs else []


def unlike_a_mine(trace: Trace) -> str | None:
    """Say how a pipeline differs from MemPalace's own reading of the source, or give None if it does not."""
    source = trace.source
    mode = trace.mode or ("convos" if source.is_chat else "projects")
    if trace.preset == "opencode" and not trace.mode:
        return f"{BY_AN_ADAPTER}."
    if trace.preset != READINGS[mode]:
        name = f"The preset {trace.preset}" if trace.preset else "A custom pipeline"
        return f"{name} replaced MemPalace's reading. --mode {mode}, with no pipeline, shows what a mine would store."
    if source.encoding:
        return printable(f"The file was decoded as {source.encoding}, which MemPalace does not do.")
    return None


def stage_title(trace: Trace, number: int, *, brief: bool = False) -> str:
    """Name a stage. A `brief` title has only a transform's number, which the side panel shows beside its name."""
    stage = trace.all_stages[number]
    if brief and trace.source.is_bytes:
        return f"stage {number}" if stage.kind is StageKind.TRANSFORM else stage.kind.name.lower()
    if not trace.source.is_bytes:  # one output against another
        name = printable(trace.source.name if stage.kind is StageKind.RAW else stage.name)
        return clipped(name.replace(" output", ""), _BRIEF_TITLE) if brief else name
    return _STAGE_TITLES.get(stage.kind) or f"{number} {printable(stage.name)}"


def tone_of(stage: Stage) -> str:
    if stage.error:
        return "error"
    return "plain" if stage.changed else "dim"


def verdict_lines(verdict: SanitizerVerdict) -> list[StyledText]:
    lines = [StyledText(f"⚑ {flag}", "warning") for flag in verdict.flags] or [StyledText("no flags", "dim")]
    if verdict.error:
        lines.append(StyledText(verdict.error, "error"))
    return [*lines, StyledText(f"{verdict.original_length:,} → {verdict.cleaned_length:,} characters", "dim")]


def verdict_in_tones(result: "Verification") -> list[StyledText]:
    headline, *rest = result.lines()
    tones = {"error": "error", "warning": "warning", "note": "dim", None: "plain"}
    later = (StyledText(printable(line.text), tones[line.severity]) for line in rest)
    return [StyledText(printable(headline.text), headline.severity or "good"), *later]


def verdict_badge(result: "Verification") -> StyledText:
    """Put a verdict's headline in a word or two."""
    if not result.conforms:
        return StyledText("✗ violation", "error")
    verdicts = {item.verdict for item in result.items}
    if "unchecked" in verdicts:
        return StyledText("not checked" if len(verdicts) == 1 else "partly checked", "warning")
    is_refused = result.lines()[0].severity is not None
    return StyledText("mine refuses", "warning") if is_refused else StyledText("✓ conforms", "good")


def finding_label(finding: Finding) -> StyledText:
    """Give the word that a finding starts with: its severity, or that the source is not checked."""
    return StyledText("not checked: " if finding.leaves_unchecked else f"{finding.severity}: ", finding.severity)


def finding_line(finding: Finding) -> list[StyledText]:
    """Write a finding as one line: plain words, then its code and place, and the advice unless it is a mere note."""
    code = finding.code + (f" ×{finding.count:,}" if finding.count > 1 else "")
    where = f"line {finding.line:,}" + (f", {printable(finding.stage)}" if finding.stage else "")
    parts = [finding_label(finding), StyledText(printable(finding.message))]
    advice = [] if not finding.needs_telling else [StyledText(f" → {printable(finding.advice)}", "note")]
    return [*parts, StyledText(f" ({code}, {where})", "dim"), *advice]


def apart_from_notes(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Split findings into those that stand in the way of an all-clear, the worst first, and the mere notes."""
    return [one for one in findings if one.needs_telling], [one for one in findings if not one.needs_telling]


def ledger_row(entry: "LedgerEntry") -> tuple[str, ...]:
    def cells(amount: "Amount") -> list[str]:
        return [f"{count:,}" if count else "" for count in (amount.visible, amount.whitespace, amount.syntax)]

    stage = printable(f"{entry.stage} {entry.name}")
    return stage, printable(entry.reason), f"{entry.count:,}", *cells(entry.removed), *cells(entry.added)


def ledger_balance(ledger: "Ledger") -> str:
    return (
        f"{ledger.input_length:,} characters in − {ledger.removed:,} + {ledger.added:,} = {ledger.output_length:,} out"
    )


def ledger_table(ledger: "Ledger", width: int) -> list[str]:
    """Write a heading and one line for each entry, no wider than `width` if the numbers leave room."""
    rows = [LEDGER_COLUMNS, *map(ledger_row, ledger.entries)]
    sizes = [max(len(row[column]) for row in rows) for column in range(len(LEDGER_COLUMNS))]
    numbers = [column for column in range(2, len(sizes)) if any(row[column] for row in rows[1:])]
    room = width - sum(sizes[column] + 1 for column in numbers) - 1
    if sizes[0] + sizes[1] > room:  # the panel names each stage's number
        rows, sizes[0] = [(row[0].partition(" ")[0].replace("stage", "#"), *row[1:]) for row in rows], 2
    sizes[1] = max(min(sizes[1], room - sizes[0]), 12)
    return [
        " ".join(
            [
                row[0].ljust(sizes[0]),
                clipped(row[1], sizes[1]).ljust(sizes[1]),
                *(row[c].rjust(sizes[c]) for c in numbers),
            ]
        )
        for row in rows
    ]


def joined(parts: list[StyledText]) -> str:
    return "".join(part.text for part in parts)


_QUOTE_OR_OPTION = re.compile(r"“[^”]*”|`[^`]*`|(?<![\w-])--(encoding|mode|preset|item|load|wing)\b(?: ([\w-]*\w))?")


def _as_argument(found: re.Match[str]) -> str:
    name, value = found[1], found[2]
    if not name:  # the source's own words, or a whole command
        return found[0]
    return (
        f'{name}="{value}"'
        if value and name in ("encoding", "mode", "preset")
        else f"{name}={f' {value}' if value else ''}"
    )


def in_python(parts: Iterable[StyledText]) -> list[StyledText]:
    return [part._replace(text=_QUOTE_OR_OPTION.sub(_as_argument, part.text)) for part in parts]
