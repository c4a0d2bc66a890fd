"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from inspector import __version__
from inspector.core.errors import InspectorError, unknown_name

Parser = argparse.ArgumentParser


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        raise InspectorError(f"{message}; see `{self.prog} --help`")


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < 1e6:
            raise argparse.ArgumentTypeError("must be more than 0 and less than a million")
        return kind(text)

    return number


def _code(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--load",
        action="append",
        default=[],
        metavar="FILE_OR_MODULE",
        help="add your own transforms; repeatable",
    )
    add("--adapter-name", metavar="NAME", help="look each transform up as NAME_transform first")
    add(
        "--timeout",
        type=_positive(float),
        default=30,
        metavar="SECONDS",
        help="for each call into your code (default 30)",
    )


def _pipeline(parser: Parser) -> None:
    add = parser.add_argument
    add("-t", "--transforms", metavar="A,B,C", help='the pipeline; "" is the empty one')
    add("--preset", metavar="NAME", help="text, filesystem, opencode or conversations (default: by format)")
    add("--recipe", metavar="FILE", help="a saved pipeline")
    add("--encoding", metavar="NAME", help="decode with this in place of UTF-8")
    _code(parser)


def _source(parser: Parser, nargs: str | None = None) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs=nargs, help="a file, database, ZIP or folder; - reads a pipe")
    parser.add_argument("--item", metavar="ID", help="one item of it, by id or number")
    _pipeline(parser)


def _printing(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")


def _sanitize(parser: Parser) -> None:
    parser.add_argument("--sanitize", action="store_true", help="end with the write sanitizer's cleaned text")


def _subject(parser: Parser, *, required: bool = False) -> None:
    either = parser.add_mutually_exclusive_group(required=required)
    either.add_argument(
        "--adapter", metavar="SPEC", help="run an adapter: an entry point, module:Class or file.py:Class"
    )
    either.add_argument(
        "--output", type=Path, metavar="FILE", help="an adapter's output: text, or JSON or JSON Lines drawers"
    )
    add = parser.add_argument
    add("--any-order", action="store_true", help="take -t as a set, like declared_transformations")
    add("--strict", action="store_true", help="overlap and whitespace trimmed at cuts are violations")
    _budget(parser, 10)


def _budget(parser: Parser, default: float) -> None:
    about = f"for each search for a repair (default {default})"
    parser.add_argument("--budget", type=_positive(float), default=default, metavar="SECONDS", help=about)


def _selection(parser: Parser) -> None:
    add = parser.add_argument
    add("--sample", type=_positive(int), metavar="N", help="check N sources, chosen at random")
    add("--seed", type=int, default=0, metavar="S", help="the same seed gives the same sample (default 0)")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out matching paths; repeatable")
    add("--jobs", type=_positive(int), metavar="N", help="processes (default: one for each core)")


def _palace(parser: Parser) -> None:
    parser.add_argument("--wing", help="only this wing of a palace")
    parser.add_argument(
        "--remap", action="append", default=[], metavar="OLD=NEW", help="a mined folder has moved; repeatable"
    )


def _reviewing(parser: Parser, include: str) -> None:
    add = parser.add_argument
    add(
        include,
        dest="include",
        action="append",
        default=[],
        metavar="GLOB",
        help="only matching paths; repeatable",
    )
    add("--review", type=Path, metavar="FILE", help="the file that holds a reviewer's marks")
    _selection(parser)


def _checking(parser: Parser) -> None:
    parser.add_argument("--fail-on", choices=("warning", "error"), help="exit 1 if anything is this bad")
    parser.add_argument("--all", action="store_true", help="list clean and skipped files too")
    parser.add_argument("--summary", type=Path, metavar="FILE", help="also write a summary, as .md or .html")


def _commands() -> dict[str, Parser]:
    root = _Parser(prog="inspector", allow_abbrev=False)
    commands = root.add_subparsers(metavar="COMMAND")

    def command(name: str, module: str, about: str) -> Parser:
        parser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        parser.set_defaults(handler=(module, f"{name}_command"), about=about)
        if name not in ("learn", "report"):
            _printing(parser)
        return parser

    run = command("run", "tracing", "write the final text to stdout, and findings to stderr")
    diff = command("diff", "tracing", "print the diff between two stages")
    why = command("why", "tracing", "say what became of each occurrence of some text")
    ledger = command("ledger", "tracing", "total what each stage removed and added, by reason")
    items = command("items", "tracing", "list the items of a database, bundle, ZIP or folder")
    verify = command("verify", "verifying", "check an adapter's output against its declaration")
    report = command("report", "verifying", "write one self-contained HTML page")
    scan = command("scan", "reviewing", "run over many files and rank them for review")
    audit = command("audit", "reviewing", "check a palace's drawers against their sources")
    for parser in (run, diff, why, ledger, items, verify, report):
        _source(parser)
    _sanitize(run)
    _sanitize(diff)
    diff.add_argument(
        "--from", dest="since", default="raw", metavar="STAGE", help="raw, a number or a name (default raw)"
    )
    diff.add_argument("--to", dest="until", metavar="STAGE", help="default: the last")
    why.add_argument("text", metavar="TEXT")
    why.add_argument("-i", "--ignore-case", action="store_true")
    _subject(verify, required=True)
    verify.add_argument("--shrink", action="store_true", help="reduce a failing source to a minimal one")
    _subject(report)
    report.add_argument("-o", dest="target", type=Path, required=True, metavar="FILE")
    scan.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    _pipeline(scan)
    _reviewing(scan, "--include")
    _checking(scan)
    audit.add_argument("palace", type=Path, metavar="PALACE")
    audit.add_argument(
        "--folder", type=Path, metavar="DIR", help="the mined folder: also list its files that have no drawer"
    )
    _budget(audit, 3)
    _palace(audit)
    _reviewing(audit, "--source")
    _checking(audit)
    _code(command("list", "teaching", "list the transforms, presets and sanitizer flags"))
    explain = command("explain", "teaching", "explain a transform or a sanitizer flag")
    explain.add_argument("name", metavar="NAME")
    _code(explain)
    learn = command("learn", "launching", "take the lessons")
    learn.add_argument("lesson", nargs="?", type=int, default=1, metavar="NUMBER")
    return dict(commands.choices)


def _tui(commands: dict[str, Parser]) -> Parser:
    listing = "\n".join(f"  {name:9}{parser.get_default('about')}" for name, parser in commands.items())
    parser = _Parser(
        prog="inspector",
        usage="inspector [SOURCE] [options]\n       inspector COMMAND ...",
        description="See exactly what happens to a file on its way into MemPalace.\n"
        f"With no command, opens SOURCE (or a sample) in the terminal.\n\ncommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(handler=("launching", "open_command"))
    parser.add_argument("--version", action="version", version=f"inspector {__version__}")
    _source(parser, "?")
    _subject(parser)
    _reviewing(parser, "--include")
    _palace(parser)
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    if len(argv) == 1 and not argv[0].isalpha() and not argv[0].startswith("-"):
        return _tui({}).parse_args(argv)  # plainly a path: building the commands would only delay the first screen
    commands = _commands()
    if argv and argv[0] in commands:
        return commands[argv[0]].parse_args(argv[1:], argparse.Namespace(words=argv))
    if sorted(argv) == ["--json", "--version"]:
        return argparse.Namespace(handler=("teaching", "version_command"))
    if len(argv) > 1 and argv[0].isalpha() and not argv[1].startswith("-"):
        raise unknown_name("command", argv[0], commands, "see `inspector --help`")
    return _tui(commands).parse_args(argv)
