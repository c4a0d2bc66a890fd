"""The commands that judge an adapter: verify, and report, which may include a verdict."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from inspector.cli.checking import subject_of
from inspector.cli.inputs import catalogue_of, inputs_of, mining_request_of, trace_of
from inspector.cli.output import Printer, print_json, progress_bar, remark_on_mempalace, until_the_pipe_closes
from inspector.core.sources.saving import check_named_target, save
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import to_utf8, unreadable
from inspector.core.trace import Trace
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.verify.claim import Claim
from inspector.core.verify.shrink import Shrinking, ShrunkSource, shrink
from inspector.core.verify.subject import CheckResult, Subject, check
from inspector.core.verify.verification import Verification, is_at_least
from inspector.html.report import report_html
from inspector.view.text.regression import regression_tests, report_line
from inspector.view.text.wording import verdict_in_tones

_SHRINK_BUDGETS = 6  # each step runs the adapter, so it gets this many times --budget


def _check_with_progress(subject: Subject, catalogue: Catalogue) -> CheckResult:
    """Check the subject under a progress bar. A missing source is a usage error, and not the adapter's fault."""
    try:
        if subject.adapter and subject.path:
            subject.path.stat()
    except OSError as error:
        raise unreadable(subject.path, error) from None
    with progress_bar():
        return check(subject, catalogue)


def _source_as_json(shrunk: ShrunkSource) -> dict[str, Any]:
    first = next(iter(shrunk.files.values()), b"")
    files = [{"path": name, "hex": data.hex()} for name, data in shrunk.files.items()]
    return {"hex": first.hex(), "text": first.decode("utf-8", "replace"), "minimal": shrunk.minimal, "files": files}


def _shrunk_as_json(shrinking: Shrinking) -> dict[str, Any]:
    """Describe the first shrunk source, and list all of them under `sources`."""
    sources = [_source_as_json(source) | {"faults": source.faults} for source in shrinking.sources]
    return _source_as_json(shrinking.sources[0]) | {"sources": sources, "complete": shrinking.is_complete}


def verify_command(arguments: Namespace) -> int:
    if arguments.shrink and not (arguments.adapter and arguments.source):
        raise InspectorError("--shrink reruns the adapter on smaller sources: give --adapter and a SOURCE")
    catalogue = catalogue_of(arguments)
    subject = subject_of(arguments, catalogue, arguments.timeout)
    _, result = _check_with_progress(subject, catalogue)
    printer, shrunk = Printer(arguments.color), None
    with until_the_pipe_closes():
        if not arguments.json:  # before any shrinking, which takes long and may fail
            for line in verdict_in_tones(result):
                printer.line(line)
        if arguments.shrink and (result.breaks_contract or any(one.verdict == "violation" for one in result.items)):
            with progress_bar():
                shrunk = shrink(subject, catalogue, result, _SHRINK_BUDGETS * subject.budget)
        if arguments.json:
            print_json(**result.as_json(), shrunk=shrunk and _shrunk_as_json(shrunk))
        elif shrunk:
            for text in regression_tests(shrunk, subject, arguments.load):
                printer.line(text)
    return int(result.fails_on(arguments.fail_on))


def _with_verdict(arguments: Namespace) -> tuple[Trace | None, Claim | None, Verification, str]:
    """Verify the subject, and return a trace to show, the claim, the result, and the command that writes the report.

    The trace is of the first source that fails, or else of the first. It is None if no source's bytes are known.
    """
    catalogue = catalogue_of(arguments)
    subject = subject_of(arguments, catalogue, arguments.timeout)
    claim, result = _check_with_progress(subject, catalogue)
    cases = [
        (case, item) for case, item in zip(claim.cases if claim else (), result.items, strict=True) if case.has_bytes
    ]
    cases.sort(key=lambda pair: pair[1].verdict != "violation")
    trace = Trace(cases[0][0].source, result.declared_pipeline) if cases else None
    return trace, claim, result, report_line(subject, arguments.load, arguments.adapter_name)


def report_command(arguments: Namespace) -> int:
    check_named_target(arguments.target, inputs_of(arguments))
    trace: Trace | None
    if arguments.adapter or arguments.output or arguments.uri:
        trace, claim, result, command = _with_verdict(arguments)
    else:
        trace, claim, result, command = trace_of(arguments, mining_request_of(arguments)), None, None, None
        remark_on_mempalace([trace.mode])
    with progress_bar():
        name = Path(arguments.source).absolute().name if arguments.source else arguments.uri
        page = report_html(trace, result, command, name, claim)
        save(arguments.target, to_utf8(page), inputs_of(arguments))
    with until_the_pipe_closes():
        Printer().line(f"wrote {arguments.target}; it contains the source's text")
    if result:
        return int(result.fails_on(arguments.fail_on) or bool(trace and trace.failed))
    assert trace
    return int(bool(trace.failed) or any(is_at_least(one.severity, arguments.fail_on) for one in trace.findings))
