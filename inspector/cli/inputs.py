"""From parsed arguments to the core's values."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.catalogue import DECODE, Catalogue
from inspector.core.decoding import encoding_name
from inspector.core.errors import InspectorError
from inspector.core.files import read_stream
from inspector.core.request import Request, load_catalogue, split_names
from inspector.core.sources.opening import choose, open_bytes, open_path
from inspector.core.sources.source import Container, Source
from inspector.core.trace import Trace

if TYPE_CHECKING:
    from inspector.core.review.audit import Audit
    from inspector.core.review.scan import Selection
    from inspector.core.verify.subject import Subject


def catalogue_of(arguments: Namespace) -> Catalogue:
    return load_catalogue(arguments.load, arguments.timeout, arguments.adapter_name)


def request_of(arguments: Namespace, catalogue: Catalogue | None = None) -> Request:
    encoding = arguments.encoding and encoding_name(arguments.encoding)
    return Request.of(
        arguments.transforms,
        arguments.preset,
        arguments.recipe,
        encoding,
        catalogue or catalogue_of(arguments),
    )


def _piped(arguments: Namespace) -> Source:
    if sys.stdin is None or sys.stdin.isatty():
        raise InspectorError("- reads a pipe, and nothing is piped in: try `cat FILE | inspector -`")
    if "piped" not in arguments:  # a pipe can be read only once
        arguments.piped = read_stream(sys.stdin.buffer, "the piped input")
    return Source("stdin", arguments.piped, encoding=arguments.encoding and encoding_name(arguments.encoding))


def opened_of(arguments: Namespace) -> Source | Container:
    if arguments.source == "-":
        return open_bytes(_piped(arguments))
    return open_path(Path(arguments.source), arguments.encoding)


def trace_of(arguments: Namespace) -> Trace:
    request = request_of(arguments)
    source = choose(opened_of(arguments), arguments.item)
    return Trace(source, request.pipeline_for(source))


def subject_of(arguments: Namespace, catalogue: Catalogue, timeout: float | None) -> "Subject":
    from inspector.core.verify.chunks import Rules
    from inspector.core.verify.subject import Subject

    if arguments.adapter and arguments.source == "-":
        raise InspectorError("an adapter reads a path, not a pipe: save the input to a file")
    declared: list[str] | None = None
    if arguments.transforms is not None and not (arguments.preset or arguments.recipe):
        declared = split_names(arguments.transforms)  # an unknown name is a violation here, not a usage error
        if not arguments.any_order:
            Request.of([name for name in declared if catalogue.find(name)], catalogue=catalogue)
    elif pipeline := request_of(arguments, catalogue).pipeline:
        declared = pipeline.names
    if arguments.output and declared is None:
        raise InspectorError('--output needs the declaration: give -t a,b,c (or -t "" for none), --preset or --recipe')
    if arguments.encoding and declared is not None:
        declared = [
            f"decode_{encoding_name(arguments.encoding)}",
            *(name for name in declared if name != DECODE),
        ]
    return Subject(
        Path(arguments.source),
        arguments.item,
        arguments.adapter,
        arguments.output,
        None if declared is None else tuple(declared),
        not arguments.any_order,
        Rules(arguments.strict),
        arguments.budget,
        timeout,
        _piped(arguments) if arguments.source == "-" else None,
    )


def selection_of(arguments: Namespace) -> "Selection":
    from inspector.core.review.scan import Selection

    return Selection(arguments.include, arguments.exclude, arguments.sample, arguments.seed)


def audit_of(arguments: Namespace, palace: Path) -> "Audit":
    from inspector.core.review.audit import Audit

    remaps = []
    for remap in arguments.remap:
        old, _, new = remap.partition("=")
        if not old or not new or not Path(new).is_dir():
            raise InspectorError(f"--remap {remap} must be OLD=NEW, where NEW is the folder as it is now")
        remaps.append((os.path.abspath(old), new))
    return Audit(palace, arguments.wing, selection_of(arguments), remaps, arguments.budget)
