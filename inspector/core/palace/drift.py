"""How a source's stored drawers differ from its file, drawer by drawer."""

from typing import NamedTuple

from inspector.core.palace.filings import StoredDrawer
from inspector.core.palace.stored_source import StoredSource
from inspector.core.trace.trace import Trace
from inspector.core.transforms.catalogue import SPELLCHECK


class Drift(NamedTuple):
    """The drawers whose text a file lacks, sorted by what their rows say, and how the others lie in it."""

    corrected: list[StoredDrawer]
    may_be_corrected: list[StoredDrawer]  # moved, and the file has changed, so that either may explain the difference
    unexplained: list[StoredDrawer]  # not known to be corrected, and yet not in the file
    only_in_palace: bool  # some text of those is not even among the file's raw text
    is_the_start: bool  # the drawers hold the first lines of the text, and nothing else
    has_grown: bool  # the text gives more drawers than the miner counted


def _visible(text: str) -> str:
    """Drop the whitespace, which chunkers trim, and spell NUL as a palace may."""
    return "".join(text.split()).replace("\0", "\ufffd")


def _absent_from(text: str, drawers: list[tuple[StoredDrawer, str]]) -> list[tuple[StoredDrawer, str]]:
    """Return the drawers that a text does not hold. Each is first sought after the one before, which is quick."""
    whole, near, absent = _visible(text), 0, []
    for drawer, content in drawers:
        if (at := whole.find(part := _visible(content), near)) >= 0:
            near = at
        elif part not in whole:
            absent.append((drawer, content))
    return absent


def _is_the_start(text: str, contents: list[str]) -> bool:
    """Tell whether drawers without overlap are the first whole lines of a text, and not all of it."""
    stored, length = _visible("".join(contents)), 0
    for line in text.split("\n"):
        if length >= len(stored):
            return length == len(stored) and (whole := _visible(text)) != stored and whole.startswith(stored)
        length += len(_visible(line))
    return False


def drift_of(stored: StoredSource, trace: Trace) -> Drift:
    """Compare each stored drawer with what a mine makes of the file today, autocorrected if that explains more."""
    drift = _drift_from(trace, stored)
    if not drift.unexplained or stored.mode != "convos":
        return drift
    autocorrected = Trace(trace.source, trace.pipeline.with_step_on(SPELLCHECK))
    if autocorrected.error:  # as it is where `autocorrect` is not installed
        return drift
    return min(drift, _drift_from(autocorrected, stored), key=lambda one: len(one.unexplained))


def _drift_from(trace: Trace, stored: StoredSource) -> Drift:
    drawers, text = stored.whole_drawers(), trace.output or ""
    predicted = set(trace.drawer_contents or ())
    differing = [(drawer, content) for drawer, content in drawers if content not in predicted]
    absent = _absent_from(text, differing)
    # A correction may only have cut words off an end. That shows if all the other drawers are exactly as predicted.
    is_exact = not stored.has_changed and all(drawer.is_modified for drawer, _ in differing)
    corrected = [drawer for drawer, _ in differing if drawer.is_modified and (is_exact or not drawer.is_moved)]
    if not stored.has_changed:
        corrected += [drawer for drawer, _ in absent if drawer.is_modified and drawer not in corrected]
    unexplained = [(drawer, content) for drawer, content in absent if drawer not in corrected]
    raw = trace.source.data.decode("utf-8", "replace") if unexplained else ""
    return Drift(
        corrected,
        [drawer for drawer, _ in differing if drawer.is_modified and drawer not in corrected],
        [drawer for drawer, _ in unexplained],
        only_in_palace=bool(_absent_from(raw, unexplained)),
        is_the_start=_is_the_start(text, [content for _, content in drawers]),
        has_grown=(trace.drawer_count or 0) > (stored.filing.chunk_total or len(drawers)),
    )
