"""What each finding's code means, and what to do about it."""

from typing import NamedTuple


class Code(NamedTuple):
    means: str
    advice: str


_RESCUE = "`inspector rescue FILE -o DIR`"
ROUTINE = "Nothing needs doing."

CODES = {
    "not_ingested": Code(
        "MemPalace would refuse the source, or crash on it. A crash also stops the mine of every later file.",
        f"Move it out of the mined folder, and mine what {_RESCUE} writes.",
    ),
    "not_mined": Code(
        "The mine gives this file, or a part of it, no drawer. It is a note where that is by design: ignore rules, "
        "build folders, lock files, subagents, duplicates, images and empty files.",
        "The message names the cause; text that is too short is stored once it is part of a longer file.",
    ),
    "speech_dropped": Code(
        "Words that a person typed or the assistant visibly answered are not in the output, whichever stage took them.",
        f"Write them out with {_RESCUE}, and mine that folder in place of this file.",
    ),
    "wrong_speaker": Code(
        "Text that the user did not say is stored as theirs, or an abandoned branch as the conversation. It is a note "
        "for what nearly every session has: command tags, caveats, interruption marks, a subagent's brief in its own "
        "file, and a Slack member filed as the assistant.",
        f"Mine what {_RESCUE} writes in place of this file: it leaves that text out.",
    ),
    "raw_fallthrough": Code(
        "MemPalace would store this chat as raw JSON, ids and all, and count that a success. The message says why.",
        f"Mine what {_RESCUE} writes in place of this file.",
    ),
    "secret": Code(
        "Something shaped like a provider's key or token, a private key, or a password in a URL would be stored, "
        "or is. This is no full scanner: it keeps to shapes that are seldom anything else. A finding never quotes the "
        "secret, and reports and summaries mask it.",
        "Take it out of the file, or move the file out of the mined folder; `inspector rescue` masks it in a chat.",
    ),
    "duplicate": Code(
        "Another source of the same scan would store at least half of the drawers of one of the two, as a chat does "
        "when it has grown and is exported again. It is always a note.",
        "Keep only the fuller of the two in the mined folder.",
    ),
    "broken_record": Code(
        "A record could not be parsed, and was skipped.",
        "Mend that line, or export the chat again.",
    ),
    "chrome_survives": Code(
        "Tags, markers or other text of a program's own reach the output. It is a note for the tags and marks that "
        "nearly every session has.",
        f"Mine what {_RESCUE} writes in place of this file: it leaves them out.",
    ),
    "unsafe_character": Code(
        "A NUL, lone surrogate, ANSI escape, BOM or bidi control reaches the output. An ANSI escape in a chat is a "
        "note, since tools print them all the time.",
        "Remove it from the source.",
    ),
    "invalid_utf8": Code("Bytes that are not UTF-8 were replaced.", "Save the file as UTF-8."),
    "wrong_encoding": Code(
        "The file looks like UTF-16, UTF-32 or a legacy code page. For a code page, the name is a guess.",
        "Save the file as UTF-8.",
    ),
    "order_matters": Code(
        "Swapping this stage with the next changes the output for this source. It is always a note. It costs a run for "
        "each pair, so plain `run` and `scan` leave it out, and it is not raised within one adapter's chain.",
        "If an adapter applies both, declare their order.",
    ),
}
