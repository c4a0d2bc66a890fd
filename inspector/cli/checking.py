"""Turning parsed arguments into what is to be verified, scanned or audited."""

import os
from argparse import Namespace
from pathlib import Path

from inspector.cli.inputs import mine_options_of, piped_source, request_of
from inspector.core.palace.audit import Audit
from inspector.core.palace.location import configured_palace, find_palace
from inspector.core.palace.store import open_palace
from inspector.core.review.listing import PathFilter
from inspector.core.runs.request import Request, split_names
from inspector.core.system.encodings import encoding_name
from inspector.core.system.errors import InspectorError
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.transforms.decoding import DECODE
from inspector.core.verify.adapter_process import lasting_folder
from inspector.core.verify.chunks import Rules
from inspector.core.verify.subject import Subject


def subject_of(arguments: Namespace, catalogue: Catalogue, timeout: float | None) -> Subject:
    """Describe the adapter or output to verify. Raise InspectorError if the options contradict each other."""
    if arguments.adapter and arguments.source == "-":
        raise InspectorError("an adapter reads a path, not a pipe: save the input to a file")
    if (arguments.uri or arguments.option or arguments.mempalace) and not arguments.adapter:
        raise InspectorError("--uri, --option and --with are for an adapter: give --adapter")
    if not arguments.source and not arguments.uri:
        raise InspectorError("there is no source: name a path, or give the adapter a --uri")
    if malformed := [option for option in arguments.option if not option.partition("=")[0] or "=" not in option]:
        raise InspectorError(f"--option {malformed[0]} must be KEY=VALUE")
    declared: list[str] | None = None
    if arguments.transforms is not None and not (arguments.preset or arguments.recipe):
        declared = split_names(arguments.transforms)  # an unknown name is a violation here, not a usage error
        if not arguments.any_order:
            Request.of([name for name in declared if catalogue.find(name)], catalogue=catalogue)
    elif pipeline := request_of(arguments, catalogue).pipeline:
        declared = pipeline.names
    if arguments.output and declared is None:
        raise InspectorError(
            "--output needs the declaration of the transforms that made it: "
            'give -t a,b,c (or -t "" for none), --preset or --recipe'
        )
    if arguments.encoding and declared is not None:
        declared = [
            f"decode_{encoding_name(arguments.encoding)}",
            *(name for name in declared if name != DECODE),
        ]
    return Subject(
        Path(arguments.source) if arguments.source else None,
        arguments.item,
        arguments.adapter,
        arguments.output,
        None if declared is None else tuple(declared),
        not arguments.any_order,
        Rules(arguments.strict),
        arguments.budget,
        timeout,
        piped_source(arguments) if arguments.source == "-" else None,
        arguments.uri,
        tuple(option.partition("=")[::2] for option in arguments.option),
        arguments.mempalace,
        lasting_folder().name if arguments.adapter else None,
    )


def selection_of(arguments: Namespace) -> PathFilter:
    return PathFilter(arguments.include, arguments.exclude, arguments.sample, arguments.seed)


def _palace_meant(given: Path | None) -> Path:
    """Return the palace that a path stands for, or with no path the one that MemPalace is set to use."""
    if given:
        return find_palace(given, is_expected=True) or given
    if not (found := find_palace(configured := configured_palace())):
        raise InspectorError(
            f"MemPalace is set to use {configured}, where there is no palace: name the palace's folder"
        )
    return found


def audit_of(arguments: Namespace, palace: Path | None) -> Audit:
    """Open a palace, with the options that say which of its sources to check and where their files are."""
    remaps = []
    for remap in arguments.remap:
        old, _, new = remap.partition("=")
        if not old or not new or not Path(new).is_dir():
            raise InspectorError(f"--remap {remap} must be OLD=NEW, where NEW is the folder as it is now")
        remaps.append((os.path.abspath(old), new))
    store, options = open_palace(_palace_meant(palace), arguments.collection), mine_options_of(arguments).completed()
    if "sample" not in arguments:  # `why` and `drawers` lack the options of an audit
        return Audit(store, options, arguments.wing, remaps=remaps)
    return Audit(store, options, arguments.wing, selection_of(arguments), remaps, arguments.budget, arguments.sanitize)
