"""A verification's report as a command, and a shrunk source as a test. Both run as they are, from any folder."""

from collections.abc import Sequence
from pathlib import Path

from inspector.core.system.host import shell_line
from inspector.core.system.importing import is_file, split_class
from inspector.core.verify.shrink import Shrinking, ShrunkSource
from inspector.core.verify.subject import Subject
from inspector.view.text.glyphs import counted
from inspector.view.text.reproduce import with_input


def _absolute_spec(spec: str) -> str:
    """Make the name of a Python file absolute, and leave the name of a module as it is."""
    return str(Path(spec).absolute()) if is_file(spec) else spec


def _absolute_adapter(spec: str) -> str:
    """Make the file in an adapter's `file.py:Class` absolute."""
    where, name = split_class(spec)
    return _absolute_spec(where) if name is None else f"{_absolute_spec(where)}:{name}"


def _absolute_mempalace(name: str | None) -> str | None:
    """Make the checkout or Python that --with names absolute, and leave a command such as python3 as it is."""
    return str(Path(name).absolute()) if name and Path(name).exists() else name


def report_line(subject: Subject, load: Sequence[str] = (), adapter_name: str | None = None) -> str:
    """Write the shell command that verifies this subject again and writes its report."""
    source = ["-"] if subject.piped else [str(subject.path.absolute())] if subject.path else []
    options = {
        "adapter": subject.adapter and _absolute_adapter(subject.adapter),
        "with": _absolute_mempalace(subject.mempalace),
        "output": subject.output and subject.output.absolute(),
        "item": subject.item,
        "uri": subject.uri,
        "adapter-name": adapter_name,
        "transforms": None if subject.declared is None else ",".join(subject.declared),
    }
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    words += [*(f"--load={_absolute_spec(spec)}" for spec in load), *(f"--option={k}={v}" for k, v in subject.options)]
    flags = {"--any-order": not subject.ordered, "--strict": subject.rules.strict}
    line = shell_line(
        [
            "inspector",
            "report",
            *source,
            "-o",
            "report.html",
            *words,
            *(flag for flag, is_set in flags.items() if is_set),
        ]
    )
    return with_input(subject.piped, line) if subject.piped else line


def _arguments(subject: Subject, load: Sequence[str]) -> list[str]:
    """Write the arguments of the `assert_conforms` call that checks this subject, each as Python code."""
    source = "source"
    if subject.uri or subject.options:
        source = f"SourceRef(str(source), {subject.uri!r}, {dict(subject.options)!r})"
    arguments = [repr(_absolute_adapter(subject.adapter or "")), source]
    if subject.declared is not None:
        names = list(subject.declared)
        arguments.append(f"transforms={names!r}" if subject.ordered else f"transforms=frozenset({names!r})")
    if load:
        arguments.append(f"load={list(map(_absolute_spec, load))!r}")
    if mempalace := _absolute_mempalace(subject.mempalace):
        arguments.append(f"mempalace={mempalace!r}")
    return [*arguments, "strict=True"] if subject.rules.strict else arguments


def _test_body(shrunk: ShrunkSource, subject: Subject, load: Sequence[str]) -> list[str]:
    """Write the statements that make a shrunk source and check the adapter on it."""
    assert subject.path
    body = [f"source = tmp_path / {subject.path.absolute().name or 'source'!r}"]
    if shrunk.is_folder:
        folders = sorted({str(Path(name).parent) for name in shrunk.files} - {"."})
        body += ["source.mkdir()", *(f"(source / {name!r}).mkdir(parents=True, exist_ok=True)" for name in folders)]
    for name, data in shrunk.files.items():
        body.append(f"{f'(source / {name!r})' if shrunk.is_folder else 'source'}.write_bytes({data!r})")
    call = f"assert_conforms({', '.join(_arguments(subject, load))})"
    return [*(f"# Shows: {fault}" for fault in shrunk.faults), *body, call]


def regression_tests(shrinking: Shrinking, subject: Subject, load: Sequence[str]) -> list[str]:
    """Write a heading, and then the lines of a pytest file with a test for each shrunk source."""
    sources = shrinking.sources
    quality = "minimal" if all(source.minimal for source in sources) else "best found"
    size = counted(sum(len(data) for source in sources for data in source.files.values()), "byte")
    what = (
        f"{len(sources)} {quality} sources, {size} in all, each" if len(sources) > 1 else f"{quality} source, {size},"
    )
    lines = [f"{what} as a test:", ""]
    if not shrinking.is_complete:
        lines.append("# The source has more differences than these tests show: mend these, and shrink it again.")
    lines.append("from inspector.testing import assert_conforms")
    if subject.uri or subject.options:
        lines.append("from mempalace.sources import SourceRef")
    for number, source in enumerate(sources, 1):
        lines += ["", f"def test_declaration{f'_{number}' if number > 1 else ''}(tmp_path):"]
        lines += (f"    {line}" for line in _test_body(source, subject, load))
    return lines
