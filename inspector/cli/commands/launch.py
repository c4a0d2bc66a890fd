"""The commands that open the TUI. Input is checked first, so that an error is one line and not a screen."""

import os
import threading
from argparse import Namespace
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.cli.inputs import mining_request_of, opened_of
from inspector.core.mempalace.config import palace_marks
from inspector.core.runs.request import Request
from inspector.core.sources.opening import choose, open_path
from inspector.core.sources.source import Container, Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import stamp
from inspector.core.system.host import TERMINAL, is_terminal
from inspector.core.transforms.catalogue import Catalogue
from inspector.samples import DEFAULT, sample_path
from inspector.view.learn.lessons import LESSONS
from inspector.view.session.items import ItemList
from inspector.view.session.launch import Inspect, Learn

if TYPE_CHECKING:
    from inspector.core.verify.subject import Subject
    from inspector.view.review.launch import ReviewLaunch


_SLOW_TO_READ = 1 << 22


def _attach_terminal() -> None:
    """Connect stdin and stderr to the terminal, since after a pipe has been read the keys must come from there."""
    try:
        if not is_terminal(1):
            raise OSError
        if not is_terminal(2):
            os.dup2(1, 2)  # Textual draws on stderr
        if not is_terminal(0):
            os.dup2(os.open(TERMINAL, os.O_RDWR), 0)
    except OSError:
        raise InspectorError(
            "the inspector needs a terminal: for a pipe or a script, use `inspector run` or `inspector diff`"
        ) from None


def start_tui(launch: "Inspect | Learn | ReviewLaunch") -> int:
    _attach_terminal()
    from inspector.tui.app import run_app  # an error in the input should not wait for Textual to load

    return run_app(launch)


def _review_of(arguments: Namespace, request: Request) -> "ReviewLaunch":
    """Describe the review to open for a SOURCE that is a folder or a palace."""
    # These are slow to import, and would delay the first screen of a single source.
    from inspector.cli.checking import audit_of, selection_of
    from inspector.core.palace.location import find_palace
    from inspector.core.review.marks import Review
    from inspector.view.review.launch import ReviewFolder, ReviewPalace

    path, review = Path(arguments.source), arguments.review and Review(arguments.review)
    if find_palace(path):
        return ReviewPalace(audit_of(arguments, path), review, arguments.jobs, arguments.mempalace)
    return ReviewFolder(path, request, selection_of(arguments), review, arguments.jobs, arguments.sanitize)


def _placeholder_source(subject: "Subject", arguments: Namespace) -> Source:
    """Return a source to show until the adapter has run. It is empty if only the adapter can read the input."""
    if subject.path and not subject.path.exists():
        raise InspectorError(f"cannot read {subject.path}: no such file or directory; check the path")
    with suppress(InspectorError):
        if subject.path and not subject.path.is_dir():
            return choose(opened_of(arguments), arguments.item)
    return Source(subject.path.name if subject.path else str(subject.uri), b"")


def launch_of(arguments: Namespace) -> "Inspect | ReviewLaunch":
    """Read the input, and decide what the TUI opens on: one source, or a review of many."""
    if is_sample := not arguments.source and not arguments.uri:
        arguments.source = str(sample_path(DEFAULT))
    path, loaded, subject = Path(arguments.source or ""), None, None
    if arguments.load:
        from inspector.core.transforms.user_code import load  # slow to import

        loaded = load(tuple(arguments.load), None)  # a hang is cancelled with a key, not by a timer
    catalogue = Catalogue(loaded.transforms if loaded else (), arguments.adapter_name)
    is_with_for_an_adapter = arguments.mempalace and not palace_marks(path)  # in a palace, it runs the searches
    if arguments.adapter or arguments.output or arguments.uri or arguments.option or is_with_for_an_adapter:
        from inspector.cli.checking import subject_of  # slow to import

        subject = subject_of(arguments, catalogue, None)
    request = Request(None, catalogue) if subject else mining_request_of(arguments, catalogue)
    if subject and subject.adapter:
        return Inspect(_placeholder_source(subject, arguments), request, loaded=loaded, subject=subject)
    if not subject and arguments.item is None and (os.path.isdir(path) or palace_marks(path)):
        return _review_of(arguments, request)
    opened = request.as_mined(
        partial(open_path, path, arguments.encoding, is_sample=True) if is_sample else partial(opened_of, arguments)
    )
    container, item = opened if isinstance(opened, Container) and opened.first_items else None, arguments.item
    if container and item is None and not (subject and container.whole):
        item, source = ItemList(container).open_first(request.as_mined, can_ask=not subject) or (None, None)
    else:
        source = choose(opened, item)
    return Inspect(source, request, container, item, loaded, subject, is_first_visit=is_sample and not subject)


def open_command(arguments: Namespace) -> int:
    file = stamp(Path(arguments.source or ""))
    loader = threading.Thread(target=import_module, args=["textual.app"])
    if file and file.size > _SLOW_TO_READ:  # import Textual while the file is being read from disk
        loader.start()
    launch = launch_of(arguments)
    if loader.is_alive():
        loader.join()
    return start_tui(launch)


def learn_command(arguments: Namespace) -> int:
    if not 1 <= arguments.lesson <= len(LESSONS):
        raise InspectorError(f"there is no lesson {arguments.lesson}: choose from 1 to {len(LESSONS)}")
    return start_tui(Learn(arguments.lesson - 1))
