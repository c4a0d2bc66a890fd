"""The commands and their options."""

import argparse
from pathlib import Path
from typing import NoReturn

from inspector import __version__
from inspector.cli.options import (
    Parser,
    add_budget,
    add_checking,
    add_code,
    add_counting_sanitizer,
    add_mining,
    add_mode,
    add_palace,
    add_pipeline,
    add_printing,
    add_reviewing,
    add_sanitize,
    add_source,
    add_subject,
)
from inspector.core.errors import InspectorError, unknown_name
from inspector.core.mining.settings import MODES


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        raise InspectorError(f"{message}; see `{self.prog} --help`")


def _add_rescuing(parser: Parser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a chat, database, ZIP or folder")
    add("-o", dest="target", type=Path, required=True, metavar="DIR", help="the folder for the transcripts")
    add("--item", metavar="ID", help="only this item, by id or number")
    add("--encoding", metavar="NAME", help="decode with this in place of UTF-8")
    add("--keep-secrets", action="store_true", help="do not mask what looks like a key, token or password")


def _add_comparing(parser: Parser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a file or folder")
    about = "a Python with MemPalace, or a checkout of it; once to compare it with our prediction, or twice"
    add("--with", dest="sides", action="append", required=True, metavar="X", help=about)
    add("--mode", choices=MODES, help="default: convos for a chat, and projects for the rest")
    add("--spellcheck", action="store_true", help="let a side autocorrect chats, as it does if it has autocorrect")
    add("--open", action="store_true", help="show the files as a review, in which Enter opens the diff of one")
    add("--include", action="append", default=[], metavar="GLOB", help="only matching paths; repeatable")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out matching paths; repeatable")


def _commands() -> dict[str, Parser]:
    root = _Parser(prog="inspector", allow_abbrev=False)
    commands = root.add_subparsers(metavar="COMMAND")

    def command(name: str, module: str, about: str) -> Parser:
        parser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        parser.set_defaults(handler=(module, f"{name}_command"), about=about)
        if name not in ("learn", "report"):
            add_printing(parser)
        return parser

    run = command("run", "tracing", "write the final text to stdout, and findings to stderr")
    diff = command("diff", "tracing", "print the diff between two stages")
    read = command("read", "conversing", "print a chat turn by turn, with what is lost marked")
    rescue = command("rescue", "conversing", "write chats as transcripts that MemPalace mines whole")
    why = command("why", "asking", "say what became of some text, in a file, a folder or a palace")
    drawers = command("drawers", "asking", "print the drawers that a mine would store, or that a palace holds")
    ledger = command("ledger", "tracing", "total what each stage removed and added, by reason")
    items = command("items", "tracing", "list the items of a database, bundle, ZIP or folder")
    verify = command("verify", "verifying", "check an adapter's output against its declaration")
    report = command("report", "verifying", "write one self-contained HTML page")
    scan = command("scan", "reviewing", "run over many files and rank them for review")
    audit = command("audit", "reviewing", "check a palace's drawers against their sources")
    _add_comparing(command("compare", "comparing", "list what another MemPalace would store differently"))
    for parser in (run, diff, read, why, drawers, ledger, items):
        add_source(parser)
    for parser in (verify, report):
        add_source(parser, "?")  # an adapter may have only a --uri
    for parser in (run, diff, read, why, drawers, ledger, report, scan):
        add_mode(parser)
    for parser in (why, drawers):
        add_palace(parser)
    drawers.add_argument("--id", help="only the drawer with this id; for a file, with this number")
    drawers.add_argument("-o", dest="target", type=Path, metavar="FILE", help="write them there, as JSON Lines")
    read.add_argument(
        "--unfold", action="store_true", help="also print thinking, tool calls, results and injected text"
    )
    read.add_argument("--losses", action="store_true", help="only the turns that lose speech")
    _add_rescuing(rescue)
    run.add_argument("--notes", action="store_true", help="also print the findings that are only notes")
    add_sanitize(run)
    add_sanitize(diff)
    diff.add_argument(
        "--from", dest="since", default="raw", metavar="STAGE", help="raw, a number or a name (default raw)"
    )
    diff.add_argument("--to", dest="until", metavar="STAGE", help="default: the last")
    why.add_argument("text", metavar="TEXT")
    why.add_argument("-i", "--ignore-case", action="store_true")
    add_subject(verify, required=True)
    verify.add_argument("--shrink", action="store_true", help="reduce a failing source to a minimal one")
    add_subject(report)
    report.add_argument("-o", dest="target", type=Path, required=True, metavar="FILE")
    scan.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    add_pipeline(scan)
    add_reviewing(scan, "--include")
    add_checking(scan)
    audit.add_argument("palace", type=Path, metavar="PALACE")
    audit.add_argument(
        "--folder", type=Path, metavar="DIR", help="the mined folder: also list its files that have no drawer"
    )
    add_budget(audit, 3)
    add_mining(audit)
    add_palace(audit)
    add_reviewing(audit, "--source")
    add_checking(audit)
    add_code(command("list", "teaching", "list the transforms, presets and sanitizer flags"))
    explain = command("explain", "teaching", "explain a transform, a sanitizer flag or a finding's code")
    explain.add_argument("name", metavar="NAME")
    add_code(explain)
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
    add_source(parser, "?")
    add_subject(parser)
    add_mode(parser)
    add_counting_sanitizer(parser)
    add_reviewing(parser, "--include")
    add_palace(parser)
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    if len(argv) == 1 and not argv[0].isalpha() and not argv[0].startswith("-"):
        return _tui({}).parse_args(argv)  # plainly a path: building the commands would only delay the first screen
    commands = _commands()
    if argv and argv[0] in commands:
        return commands[argv[0]].parse_args(argv[1:])
    if sorted(argv) == ["--json", "--version"]:
        return argparse.Namespace(handler=("teaching", "version_command"))
    if len(argv) > 1 and argv[0].isalpha() and not argv[1].startswith("-"):
        raise unknown_name("command", argv[0], commands, "see `inspector --help`")
    return _tui(commands).parse_args(argv)
