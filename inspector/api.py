"""The Python entry points: `trace`, `widget` and `scan`."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.runs.request import Request, TransformSpec, item_id, load_catalogue, one_or_more
from inspector.core.sources.opening import choose, open_bytes, open_path
from inspector.core.sources.source import Container, Source
from inspector.core.system.encodings import encoding_name
from inspector.core.system.errors import InspectorError
from inspector.core.trace import Trace

if TYPE_CHECKING:  # the command line imports this module too, so it must be quick to import
    from concurrent.futures import Executor

    from inspector.core.review.entry import Entry
    from inspector.notebook.widget import InspectorWidget

SourceSpec = bytes | bytearray | str | os.PathLike[str]


def _open(source: SourceSpec, encoding: str | None) -> Source | Container:
    if isinstance(source, bytes | bytearray):
        return open_bytes(Source("bytes", bytes(source), encoding=encoding and encoding_name(encoding)))
    if not isinstance(source, str | os.PathLike) or "\0" in os.fspath(source):
        raise InspectorError("a source is a path, or content as bytes: encode text with .encode()")
    return open_path(Path(source).expanduser(), encoding)


def trace(
    source: SourceSpec,
    transforms: str | Sequence[TransformSpec] | None = None,
    *,
    preset: str | None = None,
    recipe: str | Path | None = None,
    item: str | int | None = None,
    encoding: str | None = None,
    load: str | Sequence[str] = (),
    mode: Mode | None = None,
    chunk_size: int | None = None,
    chunk_overlap: int | None = None,
    min_chunk_size: int | None = None,
    wing: str | None = None,
) -> Trace:
    """Trace a source through a pipeline. Bytes are content; a str or Path is a path.

    `transforms` holds names and plain functions. With no pipeline given, the source's format chooses a preset.
    `load` names files or modules whose transforms join the catalogue, as `--load` does.
    With a `mode`, "projects" or "convos", it does what `mempalace mine` does, and `Trace.drawers` has the result.
    `wing` is that command's `--wing`.
    Raises `InspectorError` for input that cannot be read. A stage that fails sets `Trace.error` instead.
    """
    request = Request.of(transforms, preset, recipe, encoding, load_catalogue(load))
    options = MineOptions(mode, chunk_size, chunk_overlap, min_chunk_size, wing=wing)
    request = request.following(options, by_default=False)
    chosen = choose(request.as_mined(partial(_open, source, encoding)), item_id(item))
    return Trace(chosen, request.pipeline_for(chosen))


def widget(
    source: SourceSpec,
    transforms: str | Sequence[TransformSpec] | None = None,
    *,
    preset: str | None = None,
    recipe: str | Path | None = None,
    item: str | int | None = None,
    encoding: str | None = None,
    load: str | Sequence[str] = (),
    mode: Mode | None = None,
    chunk_size: int | None = None,
    chunk_overlap: int | None = None,
    min_chunk_size: int | None = None,
    wing: str | None = None,
) -> "InspectorWidget":
    """Make the live inspector for a notebook. It takes the arguments of `trace`, and needs the `notebook` extra.

    A source with several items opens at its first, beside a picker.
    """
    if not find_spec("anywidget"):
        raise InspectorError('the widget needs anywidget: run pip install ".[notebook]" in the clone')
    from inspector.notebook.widget import InspectorWidget  # needs the optional extra

    request = Request.of(transforms, preset, recipe, encoding, load_catalogue(load))
    options = MineOptions(mode, chunk_size, chunk_overlap, min_chunk_size, wing=wing)
    request = request.following(options, by_default=False)
    return InspectorWidget(request.as_mined(partial(_open, source, encoding)), item_id(item), request)


def scan(
    paths: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    transforms: str | Sequence[TransformSpec] | None = None,
    *,
    preset: str | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    sample: int | None = None,
    seed: int = 0,
    executor: "Executor | None" = None,
    mode: Mode | None = None,
    sanitize: bool = False,
) -> "list[Entry]":
    """Trace every file and item under `paths`, and rank them worst first. Skipped files come last, with a reason.

    The work goes to `executor`, or else to one process for each core.
    """
    # These are slow to import, and only a scan needs them.
    from concurrent.futures import ThreadPoolExecutor

    from inspector.core.review.entry import ranked
    from inspector.core.review.listing import PathFilter
    from inspector.core.review.scan import scan_entries
    from inspector.core.system.pool import pool_or

    request = Request.of(transforms, preset).following(MineOptions(mode), by_default=True)
    roots = [Path(path).expanduser() for path in one_or_more(paths)]
    selection = PathFilter(one_or_more(include), one_or_more(exclude), sample, seed)
    # A function defined in this session cannot be sent to another process.
    local = request.pipeline and any(transform.origin for transform in request.pipeline.transforms)
    with ThreadPoolExecutor(1) as thread, pool_or(executor or (thread if local else None)) as pool:
        return ranked(scan_entries(roots, request, selection, pool, sanitize=sanitize))
