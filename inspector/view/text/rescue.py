"""The words that tell what a rescue did. Every string here is safe to show as it is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from inspector.core.review.rescue import RescueResult, SkippedChat, WrittenChat
from inspector.core.system.host import BETWEEN_COMMANDS, shell_line
from inspector.view.text.glyphs import clipped, counted, printable
from inspector.view.text.wording import StyledText

_GUESS = "the inspector does not know this chat's program, and told who said what by its shape; read it first"
_QUOTES = 3
_MOST_SKIPS_NAMED = 5
_DOUBTFUL = (
    "Written earlier, but in no drawer: not mined yet, or deleted on purpose; we cannot tell. If you want them stored:"
)
_LEFT_OUT = {
    "abandoned": "abandoned",
    "injected": "injected",
    "thinking": "thinking",
    "call": "tool calls",
    "result": "tool results",
}


def mine_command(rescued: RescueResult, target: Path) -> str:
    """Write the shell command with which MemPalace mines what a rescue wrote."""
    if rescued.only_lost or any(written.wing for written in rescued.written):
        return BETWEEN_COMMANDS.join(map(shell_line, rescued.plan))
    folder = target.absolute() if str(target).startswith("-") else target
    return shell_line(["mempalace", "mine", str(folder), "--mode", "convos"])


def _commands(heading: str, commands: Sequence[list[str]]) -> list[list[StyledText]]:
    lines = [[StyledText(f"  {printable(shell_line(command))}", "strong")] for command in commands]
    return [[StyledText(heading)], *lines] if lines else []


def _skipped_lines(skipped: Sequence[SkippedChat]) -> Iterator[list[StyledText]]:
    """Name the first few chats that were skipped for each reason. An old palace has lost hundreds of its files."""
    totals, seen = Counter(chat.reason for chat in skipped), Counter[str]()
    for path, item, reason in skipped:
        seen[reason] += 1
        if seen[reason] <= _MOST_SKIPS_NAMED:
            yield [StyledText(printable(f"skipped {path}{f' › {item}' if item else ''}: {reason}"), "warning")]
        if seen[reason] == _MOST_SKIPS_NAMED < totals[reason]:
            more = totals[reason] - _MOST_SKIPS_NAMED
            yield [StyledText(f"  and {more:,} more for the same reason, which --json lists", "dim")]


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
    lines += _skipped_lines(rescued.skipped)
    left_out = sum((Counter(written.left_out) for written in rescued.written), Counter[str]())
    if left_out:
        kinds = ", ".join(f"{name} {left_out[kind]:,}" for kind, name in _LEFT_OUT.items() if left_out[kind])
        lines.append([StyledText(f"Turns left out: {kinds}.", "dim")])
    if rescued.only_lost:
        if not rescued.written and rescued.skipped:
            lines.append([StyledText("No other chat has dropped speech that is left to write out.")])
        elif not rescued.written:
            lines.append([StyledText("No dropped speech is left to write out.", "good")])
        lines += _commands(_DOUBTFUL, rescued.doubtful)
        lines += _commands("To store it, as well as the chats themselves:", rescued.plan)
    elif rescued.written:
        heading = "To store them: "
        for command in mine_command(rescued, target).split("\n"):
            lines.append([StyledText(heading), StyledText(printable(command), "strong")])
            heading = " " * len(heading)
    return lines
