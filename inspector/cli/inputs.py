"""Turning parsed arguments into the core's values: a request, a source, a trace."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from inspector.core.mining.settings import FileOptions, MineOptions
from inspector.core.runs.request import Request, load_catalogue
from inspector.core.sources.opening import choose, open_bytes, open_path
from inspector.core.sources.source import Container, Source
from inspector.core.system.encodings import encoding_name
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import read_stream
from inspector.core.system.host import file_behind_stdin
from inspector.core.system.importing import split_class
from inspector.core.trace import Trace
from inspector.core.transforms.catalogue import Catalogue


def catalogue_of(arguments: Namespace) -> Catalogue:
    return load_catalogue(arguments.load, arguments.timeout, arguments.adapter_name)


def mine_options_of(arguments: Namespace) -> MineOptions:
    included = tuple(path for listed in arguments.include_ignored for path in listed.split(","))
    return MineOptions(
        mode=getattr(arguments, "mode", None),
        size=arguments.chunk_size,
        overlap=arguments.chunk_overlap,
        least=arguments.min_chunk_size,
        max_chunks=arguments.max_chunks_per_file,
        backend=getattr(arguments, "backend", None),
        file_options=FileOptions(not arguments.no_gitignore, included, arguments.include_subagents),
        wing=getattr(arguments, "wing", None) or None,
    )


def request_of(arguments: Namespace, catalogue: Catalogue | None = None) -> Request:
    """Build the request for the pipeline that the options name, with no mine to follow."""
    encoding = arguments.encoding and encoding_name(arguments.encoding)
    return Request.of(
        arguments.transforms, arguments.preset, arguments.recipe, encoding, catalogue or catalogue_of(arguments)
    )


def mining_request_of(arguments: Namespace, catalogue: Catalogue | None = None, *, by_default: bool = True) -> Request:
    """Build the request. It follows a mine if a mode is named or, with `by_default`, if no pipeline is."""
    return request_of(arguments, catalogue).following(mine_options_of(arguments), by_default=by_default)


def names_a_pipeline(arguments: Namespace) -> bool:
    """Tell whether the user chose the pipeline, with -t, --preset or --recipe."""
    return any(choice is not None for choice in (arguments.transforms, arguments.preset, arguments.recipe))


def piped_source(arguments: Namespace) -> Source:
    if sys.stdin is None or sys.stdin.isatty():
        raise InspectorError("- reads a pipe, and nothing is piped in: try `cat FILE | inspector -`")
    if "piped" not in arguments:  # a pipe can be read only once
        arguments.piped = read_stream(sys.stdin.buffer, "the piped input")
    return Source("stdin", arguments.piped, encoding=arguments.encoding and encoding_name(arguments.encoding))


def opened_of(arguments: Namespace) -> Source | Container:
    """Open the SOURCE argument, which may hold several items."""
    if not arguments.source:
        raise InspectorError("there is no source: name a file, database, ZIP or folder")
    if arguments.source == "-":
        return open_bytes(piped_source(arguments))
    return open_path(Path(arguments.source), arguments.encoding)


def trace_of(arguments: Namespace, request: Request) -> Trace:
    """Open the SOURCE argument, choose its item, and return the trace of that."""
    source = choose(request.as_mined(partial(opened_of, arguments)), arguments.item)
    return Trace(source, request.pipeline_for(source))


def inputs_of(arguments: Namespace) -> list[Path | None]:
    """List every file and folder that the command line names for reading."""
    given = vars(arguments)
    names = [*given.get("paths", ()), *given.get("load", ()), split_class(given.get("adapter") or "")[0]]
    names += (given.get(key) for key in ("source", "recipe", "output", "review", "palace", "folder"))
    return [file_behind_stdin() if name == "-" else Path(name) for name in names if name]
