"""The commands that describe the product: list and explain."""

import shutil
import textwrap
from argparse import Namespace

from inspector import __version__
from inspector.cli.inputs import catalogue_of
from inspector.cli.output import Printer, print_json
from inspector.core.finding_kinds import CODES
from inspector.core.transforms.catalogue import PRESETS, RESERVED_NAMES, names_on
from inspector.core.transforms.sanitizer import FLAGS
from inspector.core.transforms.transform import Transform
from inspector.view.learn.explanations import explain
from inspector.view.text.glyphs import clipped
from inspector.view.text.wording import StyledText

_HEADINGS = {"identity": "reserved, name only: these do nothing until an adapter supplies the code"}


def _kind(transform: Transform) -> str:
    """Return the group that `inspector list` shows a transform in, which is also its `kind` in JSON."""
    if transform.origin:
        return "loaded"
    if transform.identity:
        return "identity"
    if transform.name in RESERVED_NAMES:
        return "reserved"
    return transform.family or "sanitizer"


def version_command(_: Namespace) -> int:
    """Print the version as JSON."""
    print_json(inspector=__version__)
    return 0


def list_command(arguments: Namespace) -> int:
    """Print every transform, sanitizer flag, finding and preset, with a line about each."""
    transforms = list(catalogue_of(arguments))
    presets = {name: names_on(name) for name in PRESETS}
    if arguments.json:
        described = [{"name": t.name, "kind": _kind(t), "summary": t.description.does} for t in transforms]
        print_json(transforms=described, presets=presets, sanitizer_flags=list(FLAGS))
        return 0
    printer, width = Printer(arguments.color), max(len(t.name) for t in transforms) + 2
    room = max(shutil.get_terminal_size((1000, 0)).columns - width - 3, 20)
    groups = {
        kind: [(t.name, t.description.does) for t in transforms if _kind(t) == kind] for kind in map(_kind, transforms)
    }
    groups["sanitizer flags"] = [(flag, description.does) for flag, description in FLAGS.items()]
    groups["findings"] = [(code, about.means) for code, about in CODES.items()]
    groups["presets"] = [(name, ", ".join(steps)) for name, steps in presets.items()]
    for kind, members in groups.items():
        printer.line(StyledText(_HEADINGS.get(kind, kind), "strong"))
        for name, about in members:
            printer.line(f"  {name:{width}}", StyledText(clipped(about, room), "dim"))
    return 0


def explain_command(arguments: Namespace) -> int:
    """Print what one transform, flag or finding means, with its example."""
    found = explain(arguments.name, catalogue_of(arguments))
    if arguments.json:
        description, texts = found.description, found.example_texts()
        print_json(
            name=found.name,
            does=description.does,
            leaves=description.leaves,
            differs=description.differs,
            example={"input": texts[0], "output": texts[1]} if texts else None,
            advice=found.advice or None,
        )
        return 0
    printer, width = Printer(arguments.color), min(shutil.get_terminal_size().columns, 100) - 4

    def section(heading: str, text: str) -> None:
        printer.line(StyledText(heading, "strong"))
        for line in textwrap.wrap(text, max(width, 20), break_on_hyphens=False):
            printer.line("  ", line)

    section(found.name, found.description.does)
    if rows := found.example_rows(width - 2):
        section("Example", "")
    for row in rows:
        if isinstance(row, StyledText):
            printer.line("  ", row)
        else:
            printer.line(
                f"  {row.sign} ", *(StyledText(s.text, s.ink if s.role == "same" else s.role) for s in row.segments)
            )
    for heading, text in found.sections():
        section(heading, text)
    return 0
