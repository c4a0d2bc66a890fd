"""The kinds of finding. Each knows its own severity, harm, meaning and advice, so no other module needs a list."""

from enum import Enum, auto
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
RESCUE_COMMAND = "`inspector rescue FILE -o DIR`"
RESCUE_LOST_COMMAND = "`inspector rescue FILE --only-lost -o DIR`"


class Harm(Enum):
    """What a finding does to the palace, which decides how many characters it counts for when sources are ranked."""

    NONE = auto()
    LOSES_QUOTE = auto()  # the text that it quotes reaches no drawer
    STORES_QUOTE = auto()  # the text that it quotes is stored, and should not be
    STORES_SOURCE = auto()  # all of the source is stored in a useless form
    STORES_SECRET = auto()
    GARBLES = auto()


class _KindFacts(NamedTuple):
    """All that is fixed about one kind of finding. `means` and `advice` are shown to users."""

    means: str
    advice: str
    severity: Severity = "warning"  # unless one finding has a reason for another
    harm: Harm = Harm.NONE
    needs_drawers: bool = False  # it is about what is stored, so a file that gets no drawer does not have it
    leaves_chat_unread: bool = False  # MemPalace does not get as far as the chat's turns
    places_only_first: bool = False  # it is counted in one sweep over the text


class FindingKind(Enum):
    """Something that can be wrong with a source. Its name in lower case is the `code` that users see."""

    NOT_INGESTED = _KindFacts(
        "MemPalace would refuse the source, or crash on it. A crash also stops the mine of every later file.",
        f"Move it out of the mined folder, and mine what {RESCUE_COMMAND} writes.",
        severity="error",
        places_only_first=True,
        leaves_chat_unread=True,
    )
    NOT_MINED = _KindFacts(
        "The mine gives this file, or a part of it, no drawer. It is a note where that is by design: ignore rules, "
        "build folders, lock files, subagents, duplicates, images and empty files.",
        "Remove the cause that the message names. Text that is too short is stored once it is part of a longer file.",
        harm=Harm.LOSES_QUOTE,
    )
    SPEECH_DROPPED = _KindFacts(
        "Words that a person typed or the assistant visibly answered are not in the output, whichever stage took them.",
        f"Write them out with {RESCUE_LOST_COMMAND}, and mine that as well as this file.",
        harm=Harm.LOSES_QUOTE,
    )
    WRONG_SPEAKER = _KindFacts(
        "Text that the user did not say is stored as theirs, or an abandoned branch as the conversation. It is a note "
        "for what nearly every session has: command tags, caveats, interruption marks, a subagent's brief, and a "
        "Slack member filed as the assistant.",
        f"To keep that text out, mine what {RESCUE_COMMAND} writes in place of this file, unless it is mined already.",
        harm=Harm.STORES_QUOTE,
        needs_drawers=True,
    )
    RAW_FALLTHROUGH = _KindFacts(
        "MemPalace would store this chat as raw JSON, ids and all, and count that a success. The message says why.",
        f"Mine what {RESCUE_COMMAND} writes in place of this file. If it is mined already, audit the palace.",
        harm=Harm.STORES_SOURCE,
        leaves_chat_unread=True,
    )
    SECRET = _KindFacts(
        "Something shaped like a provider's key or token, a private key, or a password in a URL would be stored, "
        "or is. This is no full scanner: it keeps to shapes that are seldom anything else. A finding never quotes the "
        "secret, and reports and summaries mask it.",
        "Take it out of the file, or move the file out of the mined folder; `inspector rescue` masks it in a chat.",
        harm=Harm.STORES_SECRET,
    )
    DUPLICATE = _KindFacts(
        "Another source of the same scan would store at least half of the drawers of one of the two, as a chat does "
        "when it has grown and is exported again. It is always a note.",
        "Keep only the fuller of the two in the mined folder.",
        severity="note",
    )
    BROKEN_RECORD = _KindFacts(
        "A record of the chat could not be parsed, and was skipped with whatever was said in it.",
        "Mend that line, or export the chat again.",
        harm=Harm.LOSES_QUOTE,
    )
    CHROME_SURVIVES = _KindFacts(
        "Tags, markers or other text that the chat program added would be stored. It is a note for the tags and marks "
        "that nearly every session has.",
        f"To keep them out, mine what {RESCUE_COMMAND} writes in place of this file, unless it is mined already.",
        needs_drawers=True,
    )
    UNSAFE_CHARACTER = _KindFacts(
        "An invisible or broken character would be stored: a NUL, a lone surrogate (half of a character such as an "
        "emoji), an ANSI escape, a byte order mark, or a control of the text's direction. An ANSI escape in a chat is "
        "a note, since tools print them all the time.",
        "Remove it from the source.",
        places_only_first=True,
    )
    INVALID_UTF8 = _KindFacts(
        "Bytes that are not UTF-8 were replaced with U+FFFD. It is a note beside `wrong_encoding`, which names the "
        "cause.",
        "Save the file as UTF-8.",
        harm=Harm.GARBLES,
        places_only_first=True,
    )
    WRONG_ENCODING = _KindFacts(
        "The file looks like UTF-16, UTF-32 or a legacy code page. For a code page, the name is a guess.",
        "Save the file as UTF-8.",
        harm=Harm.GARBLES,
    )
    NOT_EMBEDDED = _KindFacts(
        "30% or more of the source's words are stored, but the embedder does not read them: they lie past its "
        "window in every drawer that holds them, or are unknown to its vocabulary. Nothing is lost, but a search for "
        "those words may miss their drawer. It needs the model's files, and is left out where a chat is stored as "
        "raw JSON or a file is garbled, since those are to be mended first.",
        "Lower chunk_size until a drawer fits the window, or choose a model that reads more.",
        needs_drawers=True,
    )
    NOT_CHECKED = _KindFacts(
        "The inspector cannot vouch for this source, and the message says why. Most often a chat has prose in a place "
        "that its reader does not know, and that prose reaches no drawer. It is also raised where the turns are a "
        "guess, and where no real mine reads the file as it is shown. It is always a note, but the source is never "
        "called clean.",
        f"Read the quoted text. If somebody said it, {RESCUE_COMMAND} writes a transcript that keeps it.",
        severity="note",
        needs_drawers=True,
    )
    ORDER_MATTERS = _KindFacts(
        "Swapping this stage with the next changes the output for this source. It is always a note. It costs a run for "
        "each pair, so plain `run` and `scan` leave it out, and it is not raised within one adapter's chain.",
        "If an adapter applies both, declare their order.",
        severity="note",
    )

    def __init__(self, *_: object) -> None:
        facts: _KindFacts = self.value
        self.code = self.name.lower()
        self.means, self.advice, self.severity, self.harm = facts.means, facts.advice, facts.severity, facts.harm
        self.needs_drawers, self.leaves_chat_unread = facts.needs_drawers, facts.leaves_chat_unread
        self.places_only_first = facts.places_only_first


CODES = {kind.code: kind for kind in FindingKind}
