"""The commands that judge an adapter: verify, and report, which may include a verdict."""

from argparse import Namespace
from pathlib import Path

from inspector.cli.checking import subject_of
from inspector.cli.inputs import catalogue_of, mining_request_of, opened_of, trace_of
from inspector.cli.output import Printer, print_json, progress_bar, remark_on_mempalace, until_the_pipe_closes
from inspector.core.disk.files import to_utf8, unreadable, write_whole
from inspector.core.errors import InspectorError
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.plugins.calling import is_file
from inspector.core.sources.opening import choose
from inspector.core.tracing import Trace
from inspector.core.verify.claim import Claim
from inspector.core.verify.shrink import Shrunk, shrink
from inspector.core.verify.subject import Checked, Subject, check
from inspector.html.report import report_html
from inspector.view.text.glyphs import counted
from inspector.view.text.reproduce import shell_line
from inspector.view.text.wording import Said

_SHRINK_BUDGETS = 6  # each step runs the adapter, so it gets this many times --budget


def _judge(subject: Subject, catalogue: Catalogue) -> Checked:
    try:
        if subject.adapter:
            subject.path.stat()
    except OSError as error:
        raise unreadable(subject.path, error) from None
    with progress_bar():
        return check(subject, catalogue)


def _regression_test(shrunk: Shrunk, subject: Subject) -> list[str]:
    where, colon, name = (subject.adapter or "").rpartition(":")
    options = ", strict=True" if subject.rules.strict else ""
    return [
        f"{'minimal' if shrunk.minimal else 'best found'} source, {counted(len(shrunk.data), 'byte')}, as a test:",
        "    from inspector.testing import assert_conforms",
        *([f"    from {Path(where).stem if is_file(where) else where} import {name}"] if colon else []),
        "",
        "    def test_declaration(tmp_path):",
        f"        source = tmp_path / {subject.path.name!r}",
        f"        source.write_bytes({shrunk.data!r})",
        f"        assert_conforms({name if colon else repr(name)}, source{options})",
    ]


def verify_command(arguments: Namespace) -> int:
    if arguments.shrink and not arguments.adapter:
        raise InspectorError("--shrink reruns the adapter on smaller sources: give --adapter")
    catalogue = catalogue_of(arguments)
    subject = subject_of(arguments, catalogue, arguments.timeout)
    _, result = _judge(subject, catalogue)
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
    with until_the_pipe_closes():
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
    result, command = None, None
    if arguments.adapter or arguments.output:
        catalogue = catalogue_of(arguments)
        claim, result = _judge(subject_of(arguments, catalogue, arguments.timeout), catalogue)
        cases = claim.cases if claim else []
        failing = [case for case, item in zip(cases, result.items, strict=True) if item.verdict != "conforms"]
        source = (failing or cases)[0].source if cases else choose(opened_of(arguments), arguments.item)
        trace = Trace(source, result.declared_pipeline)
        command = shell_line(["inspector", *arguments.words])  # the pipeline alone would not give the verdict
    else:
        trace = trace_of(arguments, mining_request_of(arguments))
        remark_on_mempalace([trace.mode])
    inputs = [
        trace.source.path,
        arguments.output,
        *map(Path, [*arguments.load, *filter(None, [arguments.recipe])]),
    ]
    with progress_bar():
        write_whole(arguments.target, to_utf8(report_html(trace, result, command)), sources=inputs)
    with until_the_pipe_closes():
        Printer().line(f"wrote {arguments.target}; it contains the source's text")
    return int(trace.failed or (result is not None and not result.conforms))
