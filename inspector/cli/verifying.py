"""The commands that judge an adapter: verify, and report, which may include a verdict."""

from argparse import Namespace
from pathlib import Path

from inspector.cli.inputs import catalogue_of, opened_of, subject_of, subject_words, trace_of
from inspector.cli.output import Printer, print_json, progress_bar
from inspector.core.catalogue import Catalogue
from inspector.core.errors import InspectorError, StageError
from inspector.core.files import to_utf8, unreadable, write_whole
from inspector.core.sources.opening import choose
from inspector.core.trace import Trace
from inspector.core.verify.claim import Claim
from inspector.core.verify.shrink import Shrunk, shrink
from inspector.core.verify.subject import Subject
from inspector.core.verify.verification import Verification, crashed, verify
from inspector.view.wording import Said

_SHRINK_BUDGETS = 6  # each step runs the adapter, so it gets this many times --budget


def _judge(arguments: Namespace, subject: Subject, catalogue: Catalogue) -> tuple[Claim | None, Verification]:
    try:
        if subject.adapter:
            subject.path.stat()
    except OSError as error:
        raise unreadable(subject.path, error) from None
    try:
        claim = subject.claim(catalogue, lambda: opened_of(arguments))
    except StageError as error:
        return None, crashed(error)
    with progress_bar():
        return claim, verify(claim, subject.rules, subject.budget)


def _regression_test(shrunk: Shrunk, subject: Subject) -> list[str]:
    _, colon, name = (subject.adapter or "").rpartition(":")
    return [
        f"{'minimal' if shrunk.minimal else 'smallest found in time'} source, {len(shrunk.data):,} bytes, as a test:",
        "    def test_declaration(tmp_path):",
        f"        source = tmp_path / {subject.path.name!r}",
        f"        source.write_bytes({shrunk.data!r})",
        f"        inspector.testing.assert_conforms({name if colon else repr(name)}, source)",
    ]


def verify_command(arguments: Namespace) -> int:
    if arguments.shrink and not arguments.adapter:
        raise InspectorError("--shrink reruns the adapter on smaller sources: give --adapter")
    catalogue = catalogue_of(arguments)
    subject = subject_of(arguments, catalogue, arguments.timeout)
    _, result = _judge(arguments, subject, catalogue)
    shrunk = None
    if (
        arguments.shrink
        and not result.conforms
        and (result.error or any(i.verdict != "conforms" for i in result.items))
    ):

        def rerun(path: Path) -> Claim:
            return subject._replace(path=path).claim(catalogue)

        with progress_bar():
            shrunk = shrink(subject.path, rerun, result, subject.rules, _SHRINK_BUDGETS * subject.budget)
    if arguments.json:
        small = shrunk and {
            "hex": shrunk.data.hex(),
            "text": shrunk.data.decode("utf-8", "replace"),
            "minimal": shrunk.minimal,
        }
        print_json(**result.as_json(), shrunk=small)
    else:
        printer, (headline, *rest) = Printer(arguments.color), result.explanation()
        printer.line(Said(headline, "good" if result.conforms else "error"))
        for line in rest + (_regression_test(shrunk, subject) if shrunk else []):
            printer.line(line)
    return int(not result.conforms)


def report_command(arguments: Namespace) -> int:
    from inspector.notebook.report import report_html

    result, words = None, ""
    if arguments.adapter or arguments.output:
        catalogue = catalogue_of(arguments)
        claim, result = _judge(arguments, subject_of(arguments, catalogue, arguments.timeout), catalogue)
        cases = (
            sorted(zip(result.items, claim.cases, strict=True), key=lambda pair: pair[0].verdict == "conforms")
            if claim
            else []
        )
        source = cases[0][1].source if cases else choose(opened_of(arguments), arguments.item)
        trace, words = Trace(source, result.declared_pipeline), subject_words(arguments)
    else:
        trace = trace_of(arguments)
    inputs = [
        trace.source.path,
        arguments.output,
        *map(Path, [*arguments.load, *filter(None, [arguments.recipe])]),
    ]
    with progress_bar():
        write_whole(arguments.target, to_utf8(report_html(trace, result, words)), sources=inputs)
    Printer().line(f"wrote {arguments.target}; it contains the source's text")
    return int(trace.failed or (result is not None and not result.conforms))
