"""The transform that removes Claude Code's system tags and UI text, in linear time whatever the input."""

import re
from collections.abc import Iterator

from inspector.core.accounts.edits import Draft, Edit, Part, trim_edits
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Reason
from inspector.core.transforms.conversations.records import Record, example_chat, records
from inspector.core.transforms.transform import Description, Family, built_in

# Order matters: taking out one kind of tag can bring another to the start of a line.
TAGS = (
    "system-reminder",
    "command-message",
    "command-name",
    "task-notification",
    "user-prompt-submit-hook",
    "hook_output",
)
_HOOK_OPENINGS = (
    "AGENT SPECIALIZATION:",
    "Auto-save reminder...",
    "CURRENT TIME:",
    "Checking emotional weights...",
    "Checking pipeline...",
    "Checking verified facts...",
    "Injecting timestamp...",
    "MemPalace auto-save checkpoint.",
    "Starting background pipeline...",
    "VERIFIED FACTS (do not contradict)",
)
_HOOK_EVENTS = "Notification|PostToolUse|PreCompact|PreToolUse|SessionEnd|SessionStart|Stop|UserPromptSubmit"
_HOOK_START = "|".join(map(re.escape, _HOOK_OPENINGS)) + rf"|Ran \d+ (?:{_HOOK_EVENTS}) hooks?"
_HOOK_LINE = re.compile(
    rf"""(?mx)
    ^(?:>\ )?                # it may already be quoted
    (?-x:{_HOOK_START})
    (?P<rest>.*)\n?"""
)
_FOLD_LINE = re.compile(
    r"""(?mx)
    ^(?:>\ )?
    …\s*+\+\d+\ lines        # as in "… +12 lines"
    (?:\ \(ctrl\+o\ to\ expand\))?
    (?P<rest>.*)\n?"""
)
_TOKEN_NOTE = re.compile(r"\[\d++\s++tokens?\]\s*+\(ctrl\+o to expand\)")
_TAG_END, _BLANK_LINE = re.compile(">"), re.compile(r"\n[^\S\n]*+\n")
_REST_OF_LINE, _FOUR_BREAKS = re.compile(r"[ \t]*\n?"), re.compile("\n\n\n\n+")
_CLUES = (*TAGS, *_HOOK_OPENINGS, " hook", "…", "(ctrl+o", "\n\n\n\n")

_HOOK = Reason("line that starts like the output of a Claude Code hook")
_FOLD = Reason("line that starts like Claude Code's “… +12 lines”")
_TOKEN_COUNT = Reason("Claude Code's count of tokens")
_LEFT_OVER = Reason("whitespace left around a message")


class _ForwardSearch:
    """A search for one pattern from offsets that only grow, so that no stretch of the text is searched twice."""

    def __init__(self, pattern: re.Pattern[str], text: str) -> None:
        self._pattern, self._text, self._found = pattern, text, -1

    def after(self, offset: int) -> int:
        """Return the start of the first match at or after `offset`, or the text's length if there is none."""
        if self._found < offset:
            match = self._pattern.search(self._text, offset)
            self._found = match.start() if match else len(self._text)
        return self._found


def _tag_edits(text: str, tag: str) -> Iterator[Edit]:
    """Remove each element of this tag that starts a line and closes before the next blank line."""
    closer, reason = f"</{tag}>", Reason(f"<{tag}> tag")
    if closer not in text:
        return
    tag_end, close, blank = (_ForwardSearch(pattern, text) for pattern in (_TAG_END, re.compile(closer), _BLANK_LINE))
    done = 0
    for opener in re.finditer(rf"(?m)^(?:> )?<{tag}(?=[\s>])", text):
        if opener.start() >= done:
            inside = tag_end.after(opener.end()) + 1
            if close.after(inside) < blank.after(inside):
                rest = _REST_OF_LINE.match(text, close.after(inside) + len(closer))
                assert rest
                done = rest.end()
                yield Edit(opener.start(), done, "", reason)


def _token_note_edits(text: str) -> Iterator[Edit]:
    done = 0
    for note in _TOKEN_NOTE.finditer(text):
        yield Edit(done + len(text[done : note.start()].rstrip()), note.end(), "", _TOKEN_COUNT)
        done = note.end()


def is_only_noise(text: str, reason: str) -> bool:
    """Tell whether removed text is a program's. A line that goes on after the known words may be a person's."""
    if reason not in (_HOOK.text, _FOLD.text, _TOKEN_COUNT.text):
        return False
    for line in filter(None, map(str.strip, text.split("\n"))):
        noise = _HOOK_LINE.match(line) or _FOLD_LINE.match(line)
        if re.search(r"\w", noise["rest"] if noise else _TOKEN_NOTE.sub("", line)):
            return False
    return True


def _strip(body: str, record: Record) -> list[Edit]:
    """Return the edits that take tags, hook output and notes out of one message."""
    draft = Draft([Part(body, None, record.body)])
    for tag in TAGS:
        draft.edit(_tag_edits(draft.text, tag))

    for pattern, reason in ((_HOOK_LINE, _HOOK), (_FOLD_LINE, _FOLD)):
        draft.edit(Edit(*match.span(), "", reason) for match in pattern.finditer(draft.text))
    draft.edit(_token_note_edits(draft.text))
    extra = Reason("more than two blank lines in a row")
    draft.edit(Edit(match.start() + 3, match.end(), "", extra) for match in _FOUR_BREAKS.finditer(draft.text))
    draft.edit(trim_edits(draft.text, 0, _LEFT_OVER, _LEFT_OVER))

    return draft.removals()


@built_in(
    Description(
        "Removes what Claude Code itself put into messages: tags such as `<system-reminder>` with all that they "
        "hold, the output of hooks, and notes such as `… +12 lines`.",
        example_chat(
            ("user", "<system-reminder>Be brief.</system-reminder>\nWhich port?"),
            ("assistant", "8443.\nRan 2 Stop hooks"),
        ),
        "Other formats, and tags that are indented, hold a blank line or are not on its list of six.",
        "It goes by how a line starts, so it also deletes a person's line that begins `CURRENT TIME:` or "
        "`Ran 2 Stop hooks`. It reduces four or more LFs to three even where it removed nothing.",
    ),
    family=Family.CONVERSATIONS,
)
def conversations_strip_tool_chrome(text: str) -> Effect:
    edits: list[Edit] = []

    for record in records(text):
        if record.quirks.strips_chrome and record.kind != "conversation":
            body = text[record.body : record.end]
            if any(map(body.__contains__, _CLUES)):
                edits += _strip(body, record)
    return Effect.of(text, edits)
