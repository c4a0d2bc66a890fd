"""The chunker of project mode: overlapping windows that end at a paragraph or a line where they can."""

from inspector.core.accounts.span import Range
from inspector.core.mining.chunking import OPENING_LENGTH, Chunking, removal_for
from inspector.core.mining.eligibility import EMPTY, Exclusion
from inspector.core.mining.settings import Mine


class ProjectChunker:
    """A chunker that takes a file's text a block at a time, and holds little more than one block."""

    def __init__(self, mine: Mine) -> None:
        self._sizes = mine.sizes
        self._cap = mine.max_chunks
        self._chunking = Chunking()
        self._held = ""  # from the start of the next window on
        self._length = 0
        self._started = False
        self._opening = ""
        self._goes_on = False  # visible text follows the opening
        self._dropped: list[Range] = []  # pieces that were too short, since the last drawer

    @property
    def _is_over_cap(self) -> bool:
        return 0 < self._cap < len(self._chunking)

    def feed(self, text: str) -> None:
        self._length += len(text)
        if self._is_over_cap:
            return
        text = text if self._started else text.lstrip()
        wanted = OPENING_LENGTH - len(self._opening)
        self._opening += text[:wanted]
        self._goes_on = self._goes_on or len(text.rstrip()) > wanted
        held = self._held + text
        self._started = self._started or bool(held)
        size, base, start = self._sizes.size, self._length - len(held), 0
        visible_to = len(held.rstrip())  # the text may end here, and the last window is another matter
        while start + size < visible_to and not self._is_over_cap:
            end = self._end_of_window(held, start)
            self._add_window(held[start:end], base + start)
            start = end - self._sizes.overlap
        self._held = held[start:]

    def _end_of_window(self, text: str, start: int) -> int:
        size = self._sizes.size
        for boundary in ("\n\n", "\n"):
            if (found := text.rfind(boundary, start + size // 2 + 1, start + size)) >= 0:
                return found
        return start + size

    def _add_window(self, window: str, at: int) -> None:
        """Make a drawer of the window at offset `at`, or note it as dropped if it is too short."""
        length = len(window.strip())
        start = at + len(window) - len(window.lstrip())
        if not length and not self._sizes.least:  # an empty drawer, put where it keeps the drawers in order
            start = max(self._chunking.covered_to, at)
        if length >= self._sizes.least:
            self._record_dropped(until=start)
            self._chunking.add([Range(start, start + length)])
        elif length:
            self._dropped.append(Range(start, start + length))

    def _record_dropped(self, until: int) -> None:
        """Record as lost the parts of the dropped pieces that no neighbouring drawer overlaps."""
        short = Exclusion(
            f"the chunker drops a piece under {self._sizes.least} characters", False, cure="lower min_chunk_size"
        )
        for start, end in self._dropped:
            start, end = max(start, self._chunking.covered_to), min(end, until)
            if start < end:
                self._chunking.skip_to(start)
                self._chunking.removals.append(removal_for(short, start, end))
        self._dropped.clear()

    def _exclusion(self) -> Exclusion | None:
        """Return why the whole file gets no drawer, or None if it gets some."""
        if self._is_over_cap:
            cure = "split it, or raise --max-chunks-per-file"
            return Exclusion(f"MemPalace drops a file that makes over {self._cap:,} drawers", False, cure=cure)
        if not self._started:
            return EMPTY
        if not self._chunking:
            cause = f"MemPalace drops text under {self._sizes.least} characters"
            return Exclusion(cause, False, cure="add it to a longer file, or lower min_chunk_size")
        return None

    def finish(self) -> Chunking:
        if self._started and not self._is_over_cap:
            self._add_window(self._held, self._length - len(self._held))
        if exclusion := self._exclusion():
            return Chunking.of_nothing(self._length, exclusion)
        self._record_dropped(until=self._length)
        self._chunking.skip_to(self._length)
        self._chunking.opening = self._opening if self._goes_on else self._opening.rstrip()
        return self._chunking
