"""The words that tell what a rescue did. Every string here is safe to show as it is."""

import shlex
from collections import Counter
from pathlib import Path

from inspector.core.review.rescue import RescueResult, WrittenChat
from inspector.view.text.glyphs import clipped, counted, printable
from inspector.view.text.wording import StyledText

_GUESS = "the inspector does not know this chat's program, and told who said what by its shape; read it first"
_QUOTES = 3
_LEFT_OUT = {
    "abandoned": "abandoned",
    "injected": "injected",
    "thinking": "thinking",
    "call": "tool calls",
    "result": "tool results",
}


def mine_command(target: Path) -> str:
    """Write the shell command with which MemPalace mines a folder of rescued chats."""
    return (
        f"mempalace mine {shlex.quote(str(target.absolute() if str(target).startswith('-') else target))} --mode convos"
    )


def _lines_of(written: WrittenChat) -> list[list[StyledText]]:
    """Describe one transcript: its path, its warnings, and the first of the words that it restores."""
    facts = [counted(written.turns, "turn")]
    facts.append(f"words restored in {len(written.restored):,}" if written.restored else "")
    facts.append(f"{counted(written.masked, 'secret')} masked" if written.masked else "")
    lines = [
        [
            StyledText("wrote ", "good"),
            StyledText(printable(written.path), "strong"),
            StyledText(": " + ", ".join(filter(None, facts))),
        ]
    ]
    lines += ([StyledText("  warning: ", "warning"), StyledText(printable(warning))] for warning in written.warnings)
    if written.is_a_guess:
        lines.append([StyledText("  a guess: ", "warning"), StyledText(_GUESS)])
    if written.unsure:
        kept = f"{counted(written.unsure, 'passage')} that somebody may have said, under a label in [brackets]"
        lines.append([StyledText("  kept, though unsure: ", "warning"), StyledText(kept)])
    if written.unread:
        lines.append([StyledText(printable(f"  in the original chat: {written.unread}"), "dim")])
    lines += (
        [StyledText("  restored ", "dim"), StyledText(f"“{clipped(printable(words), 90)}”")]
        for words in written.restored[:_QUOTES]
    )
    if len(written.restored) > _QUOTES:
        lines.append([StyledText(f"  and {len(written.restored) - _QUOTES:,} more", "dim")])
    return lines


def rescue_lines(rescued: RescueResult, target: Path) -> list[list[StyledText]]:
    """Describe each written and skipped chat, and end with the command that stores them."""
    lines = [line for written in rescued.written for line in _lines_of(written)]
    for path, item, reason in rescued.skipped:
        lines.append([StyledText(printable(f"skipped {path}{f' › {item}' if item else ''}: {reason}"), "warning")])
    left_out = sum((Counter(written.left_out) for written in rescued.written), Counter[str]())
    if left_out:
        kinds = ", ".join(f"{name} {left_out[kind]:,}" for kind, name in _LEFT_OUT.items() if left_out[kind])
        lines.append([StyledText(f"Turns left out: {kinds}.", "dim")])
    if rescued.written:
        lines.append([StyledText("To store them: "), StyledText(printable(mine_command(target)), "strong")])
    return lines
