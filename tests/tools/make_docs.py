"""Writes the two pages of docs/ that come from the code. A test fails when either is stale."""

from pathlib import Path

from inspector.core.finding_kinds import CODES
from inspector.core.transforms.catalogue import PRESETS, Catalogue, names_on
from inspector.tui.actions import ACTIONS
from inspector.tui.review_screen import _ACTIONS as REVIEW_ACTIONS
from inspector.view.conversation.story import LEGEND as TURN_LEGEND
from inspector.view.learn.explanations import explain, explained_names
from inspector.view.text.embedder import LEGEND as UNSEEN_LEGEND
from inspector.view.text.glyphs import LEGEND
from inspector.view.text.wording import StyledText

DOCS = Path(__file__).resolve().parents[2] / "docs"
GENERATED = "<!-- Written by `make docs`. Edit the text in the code. -->"


def reference():
    lines = [GENERATED, "# Transforms and sanitizer flags", "", "`inspector explain NAME` shows the same text."]
    lines += ["A line ends at LF only. Whitespace is what Python's `str.strip()` removes, CR and NBSP included."]
    lines += ["", "## Presets", "", "| Preset | Stages |", "|---|---|"]
    for preset, names in PRESETS.items():
        lines.append(
            f"| `{preset}` | "
            + ", ".join(f"`{n}`" + (" (off)" if n not in names_on(preset) else "") for n in names)
            + " |"
        )
    for name in explained_names(Catalogue()):
        found = explain(name, Catalogue())
        rows = (
            r.text if isinstance(r, StyledText) else r.sign + "".join(s.text for s in r.segments)
            for r in found.example_rows(96)
        )
        lines += ["", f"## `{name}`", "", _prose(found.description.does), "", "```diff", *map(str.rstrip, rows), "```"]
        for heading, text in found.sections():
            lines += ["", f"**{heading}.** {_prose(text)}"]
    return "\n".join([*lines, ""])


def _prose(text):
    return "`".join(part if n % 2 else part.replace("<", "\\<") for n, part in enumerate(text.split("`")))


def keys():
    lines = [
        GENERATED,
        "# Keys and signs",
        "",
        "The keys in the footer, Tab and the mouse are enough to start. `?` shows the rest, and Ctrl+P searches them.",
        "",
        "Click a tab to open it, a step's ● to toggle it, or a character for its story. Drag a step to move it.",
        "Every panel has a scroll bar and takes the wheel. Drag over text to select it, and press Ctrl+C to copy it;",
        "the diff copies one side's own characters, without line numbers or signs.",
    ]
    for heading, actions in (ACTIONS | REVIEW_ACTIONS | {"Anywhere": ACTIONS["Anywhere"]}).items():
        lines += ["", f"## {heading}", "", "| Key | Does |", "|---|---|"]
        lines += [
            "| " + " ".join(f"`{key}`" for key in action.shown_keys) + f" | {action.about} |" for action in actions
        ]
    lines += ["", "The arrows, `j`, `k`, `pgup`, `pgdn`, `home` and `end` move in the list."]
    lines += ["", "## Signs", "", "```", LEGEND, "² after a change: the stage that made it"]
    lines += [
        "⇅ swapping this stage with the next would change the output",
        "* your own code, whose changes are worked out by comparing its input and output",
        f"In a conversation: {TURN_LEGEND}",
        UNSEEN_LEGEND,
    ]
    return "\n".join(
        [*lines, "✂3→ drawer 3 starts; ←2✂ drawer 2 ends, and the underlined text before it is in both", "```", ""]
    )


def findings():
    lines = [
        GENERATED,
        "# Findings",
        "",
        "An **error** keeps a whole source out. A **warning** is worth acting on. A **note** is true of",
        "nearly every file of its kind, and is folded away until you ask: with `f` again in the TUI, or `run --notes`.",
        "The one note that is never folded away is `not_checked`.",
        "`--ignore CODE` mutes a code in a scan or an audit, and `inspector explain CODE` prints its entry.",
        "",
        "Intended removals, such as thinking and tool results, raise no finding: the ledger has them.",
        "Repeats of one cause are grouped with a count.",
    ]
    for code, about in CODES.items():
        lines += ["", f"## `{code}`", "", about.means, "", f"**What to do.** {about.advice}"]
    return "\n".join([*lines, ""])


PAGES = {"findings.md": findings, "reference.md": reference, "keys.md": keys}

if __name__ == "__main__":
    for file_name, make in PAGES.items():
        (DOCS / file_name).write_text(make(), encoding="utf-8")
