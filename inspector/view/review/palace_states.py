"""The words for each state that an audit can find a source in."""

_KEEP_DRAWERS = "Keep the drawers: they may be the only copy of that text."

CONDITIONS: dict[str, tuple[str, str, str, str]] = {
    "violation": (
        "altered",
        "error",
        "the drawers differ from the file, which has not changed",
        "Read the difference. The palace has no record of a correction, so some other program may have written to it.",
    ),
    "known_habit": (
        "not exact",
        "note",
        "MemPalace changed the text in a way that it always does",
        "Keep the file if you need its exact text.",
    ),
    "missing": (
        "file gone",
        "warning",
        "the file is gone",
        f"{_KEEP_DRAWERS} If the folder only moved, give --remap OLD=NEW.",
    ),
    "edited": (
        "out of date",
        "warning",
        "the file was edited after it was mined",
        "Read the difference: the drawers are the only copy of any text that the file has lost.",
    ),
    "left_behind": ("out of date", "warning", "the file as it is today gets no drawer", _KEEP_DRAWERS),
    "older_chunker": (
        "text lost",
        "warning",
        "MemPalace 3.10 or earlier dropped parts of the chat",
        "Keep the file: it has text that the palace lacks.",
    ),
    "corrected": (
        "corrected",
        "note",
        "a drawer was corrected by hand",
        "Make the same correction in the file: once that changes, the next mine replaces the corrected drawer.",
    ),
    "moved": (
        "moved",
        "note",
        "drawers were moved to another wing or room",
        "Once the file changes, the next mine undoes the move.",
    ),
    "incomplete": (
        "incomplete",
        "warning",
        "some drawers are absent: a mine was interrupted or they were deleted, and we cannot tell which",
        "The next mine stores the whole file again. To keep deleted text out, first take it out of the file.",
    ),
    "ignored": (
        "ignored",
        "note",
        "the file has been ignored since it was mined, but its drawers stay",
        "Its drawers stay as they are, and will not follow its edits.",
    ),
    "behind": (
        "behind",
        "note",
        "the chat has gone on since it was mined, as is normal for a live session",
        "If no hook mines it, its later turns need another mine.",
    ),
    "stored_twice": (
        "stored twice",
        "warning",
        "the same chat is stored twice, so a search can return it twice",
        "Nothing is lost, but either may have text that the other lacks. Bring new chats in by one way only.",
    ),
    "queued": (
        "queued",
        "note",
        "a write is still in the palace's queue, and is counted as done",
        "MemPalace finishes it when it next opens the palace.",
    ),
}
"""The status, tone, cause and advice for each cause that an audit gives, and for each verdict that can lack one."""
