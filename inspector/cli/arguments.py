"""The parsers of the command line: every command, its options and its help."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from inspector import __version__
from inspector.core.finding_kinds import CODES
from inspector.core.mining.settings import BACKENDS, MODES
from inspector.core.system.errors import InspectorError, unknown_name

Parser = argparse.ArgumentParser


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """Make an argument type that reads a number of this kind, above 0 and below a million."""

    def number(text: str) -> float:
        if not 0 < kind(text) < 1e6:
            raise argparse.ArgumentTypeError("must be more than 0 and less than a million")
        return kind(text)

    return number


def add_user_code(parser: Parser) -> None:
    """Add the options that load the user's own transforms."""
    add = parser.add_argument
    add(
        "--load",
        action="append",
        default=[],
        metavar="FILE_OR_MODULE",
        help="add your own transforms; repeatable",
    )
    add("--adapter-name", metavar="NAME", help="prefer a loaded function NAME_x to the transform x")
    add(
        "--timeout",
        type=_positive(float),
        default=30,
        metavar="SECONDS",
        help="time limit for each call into your code (default 30)",
    )


def add_pipeline(parser: Parser) -> None:
    add = parser.add_argument
    add("-t", "--transforms", metavar="A,B,C", help='the transforms to run, in order; "" runs none')
    add("--preset", metavar="NAME", help="text, filesystem, projects, opencode or conversations (default: by format)")
    add("--recipe", metavar="FILE", help="a pipeline that was saved with Ctrl+S")
    add("--encoding", metavar="NAME", help="read the source in this encoding, not as UTF-8")
    add_user_code(parser)


def add_source(parser: Parser, nargs: str | None = None) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs=nargs, help="a file, database, ZIP or folder; - reads a pipe")
    parser.add_argument(
        "--item", metavar="ID", help="one item of SOURCE, by id or number; `inspector items` lists them"
    )
    add_pipeline(parser)


def add_printing(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto", help="default: auto")


def add_sanitize(parser: Parser) -> None:
    parser.add_argument("--sanitize", action="store_true", help="end with the write sanitizer's cleaned text")


def add_subject(parser: Parser, *, required: bool = False) -> None:
    """Add the options that name the adapter or output to verify, and say how strictly."""
    either = parser.add_mutually_exclusive_group(required=required)
    either.add_argument(
        "--adapter", metavar="SPEC", help="run an adapter: an entry point, module:Class or file.py:Class"
    )
    either.add_argument(
        "--output", type=Path, metavar="FILE", help="an adapter's output: text, or JSON or JSON Lines drawers"
    )
    add = parser.add_argument
    about = "run the adapter in this Python, or this checkout of MemPalace (default: the one that it lies in)"
    add("--with", dest="mempalace", metavar="X", help=about)
    add("--uri", help="give the adapter this URI, with or without a SOURCE")
    add(
        "--option", action="append", default=[], metavar="KEY=VALUE", help="pass this option to the adapter; repeatable"
    )
    add("--any-order", action="store_true", help="allow the -t transforms in any order, as an adapter declares them")
    add("--strict", action="store_true", help="count overlap between drawers, and space trimmed at cuts, as violations")
    add_budget(parser, 10)


def add_budget(parser: Parser, default: float) -> None:
    about = f"time limit for each search for a declaration that fits (default {default})"
    parser.add_argument("--budget", type=_positive(float), default=default, metavar="SECONDS", help=about)


def add_sampling(parser: Parser) -> None:
    """Add the options that choose a sample of many sources, and how many processes check it."""
    add = parser.add_argument
    add("--sample", type=_positive(int), metavar="N", help="check N sources, chosen at random")
    add("--seed", type=int, default=0, metavar="S", help="the same seed gives the same sample (default 0)")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out matching paths; repeatable")
    add("--jobs", type=_positive(int), metavar="N", help="how many processes to use (default: one for each core)")


def add_wing(parser: Parser) -> None:
    parser.add_argument("--wing", help="the wing to mine into, as in `mempalace mine`; of a palace, only this wing")


def add_palace(parser: Parser) -> None:
    parser.add_argument("--collection", metavar="NAME", help="the palace's collection, if it has several")
    add_wing(parser)
    parser.add_argument(
        "--remap",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="look in NEW for the files that were mined from OLD; repeatable",
    )


def add_reviewing(parser: Parser, include: str) -> None:
    """Add the options of a review of many sources. `include` is the name of the flag that filters by path."""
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
    add_sampling(parser)


def add_fail_on(parser: Parser) -> None:
    parser.add_argument(
        "--fail-on", choices=("warning", "error"), help="exit 1 if there is a finding this severe, or worse"
    )


def add_checking(parser: Parser) -> None:
    """Add the options that say what a scan or an audit prints, and when it fails."""
    add_counting_sanitizer(parser)
    add_fail_on(parser)
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        choices=CODES,
        metavar="CODE",
        help="leave out the findings with this code; repeatable",
    )
    parser.add_argument("--all", action="store_true", help="list fine and skipped files too")
    parser.add_argument("--summary", type=Path, metavar="FILE", help="also write a summary, as .md or .html")


def add_counting_sanitizer(parser: Parser) -> None:
    parser.add_argument("--sanitize", action="store_true", help="count what the write sanitizer would cut as lost")


def add_mining(parser: Parser) -> None:
    """Add the options that stand for the settings of `mempalace mine`."""
    add = parser.add_argument_group("the mine (sizes default to MemPalace's settings on this machine)").add_argument
    add("--chunk-size", type=int, metavar="N", help="the most characters in a drawer")
    add("--chunk-overlap", type=int, metavar="N", help="characters that neighbouring drawers of a project file share")
    add("--min-chunk-size", type=int, metavar="N", help="drop any piece of a project file that is shorter than this")
    add("--max-chunks-per-file", type=int, metavar="N", help="skip a project file with more drawers; 0 means no limit")
    add("--no-gitignore", action="store_true", help="also mine the files that a .gitignore matches")
    add(
        "--include-ignored",
        action="append",
        default=[],
        metavar="A,B",
        help="mine these paths even if they would be skipped",
    )
    add("--include-subagents", action="store_true", help="also mine subagents' chats")


def add_mode(parser: Parser) -> None:
    parser.add_argument("--mode", choices=MODES, help="predict what `mempalace mine` stores in this mode")
    parser.add_argument("--backend", choices=BACKENDS, help="the palace's back end (default: MemPalace's setting)")
    add_mining(parser)


class _RaisingParser(Parser):
    """A parser that raises InspectorError on wrong usage, so that it is reported like any other error."""

    def error(self, message: str) -> NoReturn:
        raise InspectorError(f"{message}; see `{self.prog} --help`")


def _add_rescue_options(parser: Parser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a chat, database, ZIP, folder or palace")
    add("-o", dest="target", type=Path, required=True, metavar="DIR", help="the folder for the transcripts")
    add("--item", metavar="ID", help="only this item, by id or number")
    add("--encoding", metavar="NAME", help="read the source in this encoding, not as UTF-8")
    add("--keep-secrets", action="store_true", help="do not mask what looks like a key, token or password")
    add("--only-lost", action="store_true", help="write only the speech that a mine drops, as for a palace")
    add_palace(parser)


def _add_preview_options(parser: Parser) -> None:
    parser.usage = "inspector preview PALACE [options] -- ARGS"
    parser.epilog = "ARGS are those of `mempalace`, starting with mine, sweep or sync."
    add = parser.add_argument
    add("palace", type=Path, metavar="PALACE", help="the palace's folder, which is only read and need not exist yet")
    add("--with", dest="mempalace", metavar="X", help="a Python with MemPalace, or a checkout of it")
    add("--open", action="store_true", help="browse the sources in the terminal; Enter opens a diff")


def _add_compare_options(parser: Parser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a file or folder")
    about = "a Python with MemPalace, or a checkout of it; give two, or one to compare with the prediction"
    add("--with", dest="sides", action="append", required=True, metavar="X", help=about)
    add("--mode", choices=MODES, help="default: convos for a chat, and projects for the rest")
    add("--spellcheck", action="store_true", help="let MemPalace autocorrect chats, if autocorrect is installed")
    add("--open", action="store_true", help="browse the files in the terminal; Enter opens a diff")
    add("--include", action="append", default=[], metavar="GLOB", help="only matching paths; repeatable")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out matching paths; repeatable")


def _command_parsers() -> dict[str, Parser]:
    """Build each command's parser. Its `handler` names the module and the function that run the command."""
    root = _RaisingParser(prog="inspector", allow_abbrev=False)
    commands = root.add_subparsers(metavar="COMMAND")

    def command(name: str, module: str, about: str) -> Parser:
        parser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        parser.set_defaults(handler=(module, f"{name}_command"), about=about)
        if name not in ("learn", "report"):
            add_printing(parser)
        return parser

    run = command("run", "trace", "write the final text to stdout, and findings to stderr")
    diff = command("diff", "trace", "print the diff between two stages")
    read = command("read", "chat", "print a chat turn by turn, with what is lost marked")
    rescue = command("rescue", "chat", "write chats as transcripts that MemPalace mines whole")
    why = command("why", "locate", "say what became of some text, in a file, a folder or a palace")
    drawers = command("drawers", "locate", "print the drawers that a mine would store, or that a palace holds")
    ledger = command("ledger", "trace", "total what each stage removed and added, by reason")
    items = command("items", "trace", "list the items of a database, bundle, ZIP or folder")
    verify = command("verify", "verify", "check an adapter's output against its declaration")
    report = command("report", "verify", "write one self-contained HTML page")
    scan = command("scan", "review", "check many files, and list first those that would lose the most")
    audit = command("audit", "review", "check a palace's drawers against their sources")
    _add_preview_options(command("preview", "preview", "show what a mempalace command would do, on a copy"))
    _add_compare_options(command("compare", "compare", "list what another MemPalace would store differently"))
    for parser in (run, diff, read, why, ledger, items):
        add_source(parser)
    for parser in (drawers, verify, report):
        add_source(parser, "?")  # an adapter may have only a --uri
    for parser in (run, diff, read, why, drawers, ledger, report, scan):
        add_mode(parser)
    for parser in (why, drawers):
        add_palace(parser)
    drawers.add_argument("--id", help="only the drawer with this id; for a file, with this number")
    drawers.add_argument(
        "-o", dest="target", type=Path, metavar="FILE", help="write the drawers to FILE, as JSON Lines"
    )
    read.add_argument(
        "--unfold", action="store_true", help="also print thinking, tool calls, results and injected text"
    )
    read.add_argument("--losses", action="store_true", help="only the turns that lose words which somebody said")
    _add_rescue_options(rescue)
    run.add_argument("--notes", action="store_true", help="also print the findings that are only notes")
    add_sanitize(run)
    add_sanitize(diff)
    diff.add_argument(
        "--from", dest="since", default="raw", metavar="STAGE", help="raw, a number or a name (default raw)"
    )
    diff.add_argument("--to", dest="until", metavar="STAGE", help="a number or a name (default: the last)")
    why.add_argument("text", metavar="TEXT", help="the words to look for")
    why.add_argument("-i", "--ignore-case", action="store_true", help="match capitals and small letters alike")
    searching = why.add_argument_group("MemPalace's own search, on a copy of a palace").add_argument
    searching("--search", metavar="QUERY", help="say where the drawer with TEXT ranks, or why it is not returned")
    searching("--room", help="search only this room")
    searching("--results", type=_positive(int), metavar="N", help="how many results to ask for (default 5)")
    searching("--with", dest="mempalace", metavar="X", help="a Python with MemPalace, or a checkout of it")
    add_subject(verify, required=True)
    verify.add_argument("--shrink", action="store_true", help="reduce a failing source to a minimal one")
    add_subject(report)
    add_subject(drawers)
    for parser in (verify, report):
        add_fail_on(parser)
    report.add_argument("-o", dest="target", type=Path, required=True, metavar="FILE", help="the page to write")
    scan.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, database, ZIP or folder")
    add_pipeline(scan)
    add_reviewing(scan, "--include")
    add_checking(scan)
    add_wing(scan)
    about = "the palace's folder, which is only read (default: the one that MemPalace is set to use)"
    audit.add_argument("palace", nargs="?", type=Path, metavar="PALACE", help=about)
    audit.add_argument(
        "--folder", type=Path, metavar="DIR", help="the mined folder: also list its files that have no drawer"
    )
    add_budget(audit, 3)
    add_mining(audit)
    add_palace(audit)
    add_reviewing(audit, "--source")
    add_checking(audit)
    add_user_code(command("list", "explain", "list the transforms, presets and sanitizer flags"))
    explain = command("explain", "explain", "explain a transform, a sanitizer flag or a finding's code")
    explain.add_argument("name", metavar="NAME", help="for example line_trim; `inspector list` has more")
    add_user_code(explain)
    learn = command("learn", "launch", "take the lessons")
    learn.add_argument("lesson", nargs="?", type=int, default=1, metavar="NUMBER", help="the lesson to start at")
    return dict(commands.choices)


def _tui_parser(commands: dict[str, Parser]) -> Parser:
    """Build the parser for a line with no command, which opens the TUI. Its help lists `commands`."""
    listing = "\n".join(f"  {name:9}{parser.get_default('about')}" for name, parser in commands.items())
    parser = _RaisingParser(
        prog="inspector",
        usage="inspector [SOURCE] [options]\n       inspector COMMAND ...",
        description="See exactly what happens to a file on its way into MemPalace.\n"
        f"With no command, opens SOURCE (or a sample) in the terminal.\n\ncommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(handler=("launch", "open_command"))
    parser.add_argument("--version", action="version", version=f"inspector {__version__}")
    add_source(parser, "?")
    add_subject(parser)
    add_mode(parser)
    add_counting_sanitizer(parser)
    add_reviewing(parser, "--include")
    add_palace(parser)
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    """Parse a command line. In the result, `handler` names the module and the function to run."""
    if len(argv) == 1 and not argv[0].isalpha() and not argv[0].startswith("-"):
        return _tui_parser({}).parse_args(
            argv
        )  # plainly a path: building the commands would only delay the first screen
    commands = _command_parsers()
    if argv[:1] == ["preview"]:  # what follows `--` is MemPalace's, options and all
        ours = argv.index("--") if "--" in argv else len(argv)
        return commands["preview"].parse_args(argv[1:ours], argparse.Namespace(command=argv[ours + 1 :]))
    if argv and argv[0] in commands:
        return commands[argv[0]].parse_args(argv[1:])
    if sorted(argv) == ["--json", "--version"]:
        return argparse.Namespace(handler=("explain", "version_command"))
    if len(argv) > 1 and argv[0].isalpha() and not argv[1].startswith("-"):
        raise unknown_name("command", argv[0], commands, "see `inspector --help`")
    return _tui_parser(commands).parse_args(argv)
