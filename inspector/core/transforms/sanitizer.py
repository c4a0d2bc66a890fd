"""The write sanitizer as a stage with an exact account, and what each of its flags means."""

from inspector.core.accounts.account import Account
from inspector.core.accounts.edits import Draft, Edit, Part
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Reason
from inspector.core.transforms.transform import BUILT_IN, Description, Transform
from inspector.core.write_sanitizer import (
    CONTROL_RUN,
    MAX_CONTENT_LENGTH,
    MAX_NAME_LENGTH,
    THREE_BREAKS,
    clean,
    controls_in,
    sanitize,
)

FLAGS = {
    "control_chars_stripped": Description(
        "The sanitizer would remove control characters: U+0000 to U+001F, and U+007F.",
        b"a\x00b \x1b[1mbold\x1b[0m\n",
        "Tab, LF, CR and the C1 controls. Of an ANSI escape only ESC goes, so `[1m` stays behind.",
    ),
    "whitespace_normalized": Description(
        "The sanitizer would reduce three or more LFs in a row to two.",
        b"one\n\n\ntwo\r\n\r\n\r\nthree\n",
        "Blank lines that end in CRLF or hold a space. Names skip this step.",
        'It is described as "3+ blank lines to 2", but it counts LFs, so it leaves one blank line where '
        "`whitespace_collapse_internal` leaves two.",
    ),
    "truncated": Description(
        f"The sanitizer would cut content to {MAX_CONTENT_LENGTH:,} characters, or a name to {MAX_NAME_LENGTH}.",
        b"",
        "Anything within the limit. MemPalace's later checks are stricter: they refuse content over "
        "100,000 characters and names over 128.",
    ),
}


def _account(text: str, kept: int, room: int) -> Account:
    """Account for what the sanitizer removes. `kept` is the length of its output, and `room` the most allowed."""
    control, breaks = Reason("control character"), Reason("more than one blank line in a row")
    draft = Draft([Part(text, None)])
    draft.edit(Edit(*match.span(), "", control) for match in CONTROL_RUN.finditer(text))
    draft.edit(Edit(match.start() + 2, match.end(), "", breaks) for match in THREE_BREAKS.finditer(draft.text))
    length = len(draft.text)
    if length > room:
        draft.edit([Edit(room, length, "", Reason(f"past the limit of {MAX_CONTENT_LENGTH:,} characters"))])
    if not kept:
        draft.edit([Edit(0, min(length, room), "", Reason("only whitespace is left, so the write is rejected"))])
    return Account.of(draft.removals())


def sanitizer_effect(text: str, room: int | None = None) -> Effect:
    """Run the sanitizer as a stage. With `room`, `text` is one block of a longer text, and that much still fits."""
    output = sanitize(text)["cleaned"] if room is None else clean(text, controls_in(text))[0][:room]
    if len(output) == len(text):
        return Effect(text, added=0)
    return Effect(output, lambda: _account(text, len(output), MAX_CONTENT_LENGTH if room is None else room), added=0)


SANITIZER = BUILT_IN["write_sanitizer"] = Transform(
    "write_sanitizer",
    sanitizer_effect,
    Description(
        "What a fork's write sanitizer would do: strip control characters, reduce runs of LFs, and cut to length.",
        b"a\x00b\n\n\n\nc\n",
        "Everything else. Add it as a transform only if an adapter calls it itself.",
        "It belongs to a fork of MemPalace. No miner of 3.11.0 calls it, so its flags say what it would do.",
    ),
)
