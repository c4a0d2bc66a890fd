"""Splitting a row's cells where the text that the embedder does not see starts and ends."""

from collections.abc import Iterator, Sequence

from inspector.core.mining.embedder import Unseen
from inspector.view.diff.lines import Cell
from inspector.view.text.embedder import UNSEEN_TONES
from inspector.view.unseen import unseen_within


def split_at_unseen(cell: Cell, unseen: Sequence[Unseen]) -> Iterator[tuple[Cell, str]]:
    """Split a cell where an unseen range starts or ends, and give each part with its tone, or "" if it is seen."""
    inside = unseen_within(unseen, cell.start, cell.start + cell.size) if unseen else []
    if not inside or cell.size != len(cell.text):
        yield cell, UNSEEN_TONES[inside[0].cause] if inside else ""
        return

    def part(start: int, end: int) -> Cell:
        return cell._replace(text=cell.text[start - cell.start : end - cell.start], start=start, size=end - start)

    done = cell.start
    for start, end, cause in inside:
        if done < start:
            yield part(done, start), ""
        yield part(start, end), UNSEEN_TONES[cause]
        done = end
    if done < cell.start + cell.size:
        yield part(done, cell.start + cell.size), ""
