"""The drawers that a mine of some files would store, and the reason for each file that would get none."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inspector.core.mining.settings import Mode
from inspector.core.pipeline.request import Request
from inspector.core.review.following import Footprint, Outcome, Unread, follow
from inspector.core.review.listing import Listed, list_files
from inspector.core.runs.drawers import Drawer
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import is_binary
from inspector.core.tracing.trace import Trace


class Predicted(NamedTuple):
    path: str
    drawers: list[Drawer]
    mode: Mode | None = None
    not_mined: str | None = None


def predicted(trace: Trace, path: str) -> Predicted:
    reason = None
    if exclusion := trace.exclusion:
        reason = exclusion.cause if is_binary(trace.source) else exclusion.reason
    return Predicted(path, trace.drawers or [], trace.mode, reason)


def _predict_file(request: Request, listed: Listed) -> Outcome[Predicted]:
    source = replace(open_as_mined(Path(listed.path)), standing=listed.standing)
    trace = Trace(source, request.pipeline_for(source))
    return Outcome([predicted(trace, listed.path)], Footprint().with_trace(trace))


def predict(root: Path, request: Request, executor: Executor) -> list[Predicted]:
    """In the order of the mine. The request must follow one for every source."""
    files = list_files([root], request, everywhere=True)
    found: dict[str, Predicted] = {}
    for listed in files:
        exclusion = listed.exclusion(request)
        if reason := exclusion.reason if exclusion else listed.skip:
            found[listed.path] = Predicted(listed.path, [], request.mode, reason)
    taken = [listed for listed in files if listed.path not in found]
    for result in follow(taken, partial(_predict_file, request), executor):
        if isinstance(result, Unread):
            result = Predicted(result.listed.path, [], request.mode, str(result.error))
        found[result.path] = result
    return [found[listed.path] for listed in files]
