"""Writes the two pages of docs/ that come from the code. A test fails when either is stale."""

from pathlib import Path

from inspector.core.catalogue import OFF_BY_DEFAULT, PRESETS, Catalogue
from inspector.tui.actions import ACTIONS
from inspector.tui.review_screen import ReviewScreen
from inspector.view.explanations import explain, page_names
from inspector.view.glyphs import LEGEND
from inspector.view.wording import Said

DOCS = Path(__file__).resolve().parents[2] / "docs"
GENERATED = "<!-- Written by `make docs`. Edit the text in the code. -->"


def reference():
    lines = [GENERATED, "# Transforms and sanitizer flags", "", "`inspector explain NAME` shows the same pages."]
    lines += ["A line ends at LF only. Whitespace is what Python's `str.strip()` removes, CR and NBSP included."]
    lines += ["", "## Presets", "", "| Preset | Stages |", "|---|---|"]
    for preset, names in PRESETS.items():
        lines.append(f"| `{preset}` | " + ", ".join(f"`{n}`" + " (off)" * (n in OFF_BY_DEFAULT) for n in names) + " |")
    for name in page_names(Catalogue()):
        found = explain(name, Catalogue())
        rows = (
            r.text if isinstance(r, Said) else r.sign + "".join(s.text for s in r.segments)
            for r in found.example_rows(96)
        )
        lines += ["", f"## `{name}`", "", _prose(found.page.does), "", "```diff", *map(str.rstrip, rows), "```"]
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
        "`?` shows these in the TUI, and Ctrl+P searches them. Tab moves the focus.",
    ]
    lines += [
        "With the mouse, click a row's ● to toggle it, drag a row to move it, and click a character for its story."
    ]
    for heading, actions in (ACTIONS | ReviewScreen.ACTIONS).items():
        lines += ["", f"## {heading}", "", "| Key | Does |", "|---|---|"]
        lines += [
            "| " + " ".join(f"`{key}`" for key in action.shown_keys) + f" | {action.about} |" for action in actions
        ]
    lines += ["", "## Signs", "", "```", *LEGEND.split("   "), "² after a change: the stage that made it"]
    lines += [
        "⇅ swapping this stage with the next would change the output",
        "* your own code, whose account is inferred",
    ]
    return "\n".join([*lines, "✂ a cut between two drawers", "```", ""])


PAGES = {"reference.md": reference, "keys.md": keys}

if __name__ == "__main__":
    for file_name, make in PAGES.items():
        (DOCS / file_name).write_text(make(), encoding="utf-8")
