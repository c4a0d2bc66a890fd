"""Whether a trace under a preset shows something other than what MemPalace would store."""

from dataclasses import replace

from inspector.core.builtin.transform import BUILT_IN
from inspector.core.mining.settings import MineOptions
from inspector.core.mining.stages import storage
from inspector.core.pipeline.catalogue import READINGS, names_on
from inspector.core.tracing.trace import Trace


def departure(trace: Trace, most_bytes: int | None = None) -> str | None:
    """In a sentence. Only the first `most_bytes` are compared, if that is given."""
    source, mode = trace.source, trace.source.suited_mode
    if not mode or trace.mode or trace.preset != source.default_preset:
        return None
    mine = MineOptions().completed().mine(mode)
    if exclusion := source.standing_in(mine).exclusion(mode):
        return f"MemPalace would store none of this with --mode {mode}: {exclusion.reason}"
    if mode == "convos":  # its reading is the preset
        return None
    if most_bytes is not None and len(source.data) > most_bytes:
        source = replace(source, data=source.data[:most_bytes])
        trace = Trace(source, trace.pipeline)
    text = source.data.decode("utf-8", "replace")
    for name in names_on(READINGS[mode])[1:]:
        text = BUILT_IN[name](text)
    if 0 < len(text) < mine.sizes.least:
        return f"MemPalace would store none of this with --mode {mode}: it is under {mine.sizes.least} characters"
    if storage(mine.backend)(text) != trace.output:
        return f"MemPalace would store other text than this preset gives: --mode {mode} shows it"
    return None
