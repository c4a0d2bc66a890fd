"""Mines and drawers in words. Every string here is safe to show as it is."""

from collections.abc import Collection, Sequence

from inspector.core.mining.settings import MODES, Mine, Mode
from inspector.core.tracing import Drawer, Trace, name_drawers
from inspector.view.text.glyphs import counted, printable

BY_AN_ADAPTER = (
    "OpenCode sources are judged as an adapter would read them. MemPalace has no such adapter of its own: "
    "--mode convos shows what it would store"
)


def assumes_an_adapter(trace: Trace) -> bool:
    """Of a file of the user's."""
    source = trace.source
    return trace.preset == "opencode" and not trace.mode and source.path is not None and not source.is_sample


def sizes_line(mine: Mine) -> str:
    size, overlap, least = mine.sizes
    if mine.mode == "convos":
        return f"up to {size:,} characters; an exchange of up to {least:,} joins the drawer before it"
    return f"up to {size:,} characters, {overlap:,} of them shared with the next; under {least:,}, a piece is dropped"


def mine_line(trace: Trace) -> str:
    assert trace.pipeline.mine
    return f"mode {trace.mode}: {counted(trace.drawer_count or 0, 'drawer')} of {sizes_line(trace.pipeline.mine)}"


def modes_line(modes: Collection[Mode | None]) -> str:
    followed = [mode for mode in MODES if mode in modes]
    if len(followed) > 1:
        return "mode convos for the chats, and projects for the rest"
    return f"mode {followed[0]}" if followed else ""


def whereabouts_line(drawers: Sequence[int], not_stored: str | None) -> str:
    return f"in {name_drawers(drawers)}" if drawers else printable(f"in no drawer: {not_stored}")


def drawer_facts(drawer: Drawer) -> str:
    facts = [f"drawer {drawer.chunk_index}", counted(len(drawer.content), "character")]
    facts.append(f"from line {drawer.line:,}" if drawer.line else "not found in a source")
    if drawer.id:
        facts.append(printable(drawer.id))
    return " · ".join(facts)
