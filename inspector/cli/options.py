"""The groups of options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from inspector.core.analysis.codes import CODES
from inspector.core.mining.settings import BACKENDS, MODES

Parser = argparse.ArgumentParser


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < 1e6:
            raise argparse.ArgumentTypeError("must be more than 0 and less than a million")
        return kind(text)

    return number


def add_code(parser: Parser) -> None:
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


def add_pipeline(parser: Parser) -> None:
    add = parser.add_argument
    add("-t", "--transforms", metavar="A,B,C", help='the pipeline; "" is the empty one')
    add("--preset", metavar="NAME", help="text, filesystem, projects, opencode or conversations (default: by format)")
    add("--recipe", metavar="FILE", help="a saved pipeline")
    add("--encoding", metavar="NAME", help="decode with this in place of UTF-8")
    add_code(parser)


def add_source(parser: Parser, nargs: str | None = None) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs=nargs, help="a file, database, ZIP or folder; - reads a pipe")
    parser.add_argument("--item", metavar="ID", help="one item of it, by id or number")
    add_pipeline(parser)


def add_printing(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")


def add_sanitize(parser: Parser) -> None:
    parser.add_argument("--sanitize", action="store_true", help="end with the write sanitizer's cleaned text")


def add_subject(parser: Parser, *, required: bool = False) -> None:
    either = parser.add_mutually_exclusive_group(required=required)
    either.add_argument(
        "--adapter", metavar="SPEC", help="run an adapter: an entry point, module:Class or file.py:Class"
    )
    either.add_argument(
        "--output", type=Path, metavar="FILE", help="an adapter's output: text, or JSON or JSON Lines drawers"
    )
    add = parser.add_argument
    add("--uri", help="give the adapter this URI, with or without a SOURCE")
    add("--option", action="append", default=[], metavar="KEY=VALUE", help="for the adapter's SourceRef; repeatable")
    add("--any-order", action="store_true", help="take -t as a set, like declared_transformations")
    add("--strict", action="store_true", help="overlap and whitespace trimmed at cuts are violations")
    add_budget(parser, 10)


def add_budget(parser: Parser, default: float) -> None:
    about = f"for each search for a repair (default {default})"
    parser.add_argument("--budget", type=_positive(float), default=default, metavar="SECONDS", help=about)


def add_selection(parser: Parser) -> None:
    add = parser.add_argument
    add("--sample", type=_positive(int), metavar="N", help="check N sources, chosen at random")
    add("--seed", type=int, default=0, metavar="S", help="the same seed gives the same sample (default 0)")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave out matching paths; repeatable")
    add("--jobs", type=_positive(int), metavar="N", help="processes (default: one for each core)")


def add_palace(parser: Parser) -> None:
    parser.add_argument("--collection", metavar="NAME", help="the palace's collection, if it has several")
    parser.add_argument("--wing", help="only this wing of a palace")
    parser.add_argument(
        "--remap", action="append", default=[], metavar="OLD=NEW", help="a mined folder has moved; repeatable"
    )


def add_reviewing(parser: Parser, include: str) -> None:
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
    add_selection(parser)


def add_checking(parser: Parser) -> None:
    add_counting_sanitizer(parser)
    parser.add_argument("--fail-on", choices=("warning", "error"), help="exit 1 if anything is this bad")
    parser.add_argument(
        "--ignore", action="append", default=[], choices=CODES, metavar="CODE", help="mute a finding; repeatable"
    )
    parser.add_argument("--all", action="store_true", help="list clean and skipped files too")
    parser.add_argument("--summary", type=Path, metavar="FILE", help="also write a summary, as .md or .html")


def add_counting_sanitizer(parser: Parser) -> None:
    parser.add_argument("--sanitize", action="store_true", help="count what the write sanitizer would cut as lost")


def add_mining(parser: Parser) -> None:
    add = parser.add_argument_group("the mine (sizes default to MemPalace's settings on this machine)").add_argument
    add("--chunk-size", type=int, metavar="N", help="the most characters in a drawer")
    add("--chunk-overlap", type=int, metavar="N", help="how many a project's drawers share")
    add("--min-chunk-size", type=int, metavar="N", help="under this, a project's piece is dropped")
    add("--max-chunks-per-file", type=int, metavar="N", help="a project's file with more is dropped; 0 lifts it")
    add("--no-gitignore", action="store_true", help="take files that a .gitignore matches")
    add("--include-ignored", action="append", default=[], metavar="A,B", help="take these paths in any case")
    add("--include-subagents", action="store_true", help="take subagents' chats")


def add_mode(parser: Parser) -> None:
    parser.add_argument("--mode", choices=MODES, help="do what `mempalace mine --mode` does")
    parser.add_argument("--backend", choices=BACKENDS, help="the palace's back end (default: MemPalace's setting)")
    add_mining(parser)
