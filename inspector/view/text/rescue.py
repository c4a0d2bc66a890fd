"""What a rescue did, in words. Every string here is safe to show as it is."""

import shlex
from collections import Counter
from pathlib import Path

from inspector.core.rescue.rescuing import Rescued, Written
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import Said, clipped

_QUOTES = 3
_LEFT_OUT = {
    "abandoned": "abandoned",
    "injected": "injected",
    "thinking": "thinking",
    "call": "tool calls",
    "result": "tool results",
}


def mine_command(target: Path) -> str:
    return (
        f"mempalace mine {shlex.quote(str(target.absolute() if str(target).startswith('-') else target))} --mode convos"
    )


def _lines_of(written: Written) -> list[list[Said]]:
    facts = [counted(written.turns, "turn")]
    facts.append(f"words restored in {len(written.restored):,}" if written.restored else "")
    facts.append(f"{counted(written.masked, 'secret')} masked" if written.masked else "")
    lines = [
        [Said("wrote ", "good"), Said(printable(written.path), "strong"), Said(": " + ", ".join(filter(None, facts)))]
    ]
    lines += ([Said("  warning: ", "warning"), Said(printable(warning))] for warning in written.warnings)
    if written.unread:
        lines.append([Said(printable(f"  without it, {written.unread}"), "dim")])
    lines += (
        [Said("  restored ", "dim"), Said(f"“{clipped(printable(words), 90)}”")] for words in written.restored[:_QUOTES]
    )
    if len(written.restored) > _QUOTES:
        lines.append([Said(f"  and {len(written.restored) - _QUOTES:,} more", "dim")])
    return lines


def rescue_lines(rescued: Rescued, target: Path) -> list[list[Said]]:
    lines = [line for written in rescued.written for line in _lines_of(written)]
    for path, item, reason in rescued.skipped:
        lines.append([Said(printable(f"skipped {path}{f' › {item}' if item else ''}: {reason}"), "warning")])
    left_out = sum((Counter(written.left_out) for written in rescued.written), Counter[str]())
    if left_out:
        kinds = ", ".join(f"{name} {left_out[kind]:,}" for kind, name in _LEFT_OUT.items() if left_out[kind])
        lines.append([Said(f"Turns left out: {kinds}.", "dim")])
    if rescued.written:
        lines.append([Said("To store them: "), Said(printable(mine_command(target)), "strong")])
    return lines
