"""A verification's report as a command, and a shrunk source as a test. Both run as they are, from any folder."""

from collections.abc import Sequence
from pathlib import Path

from inspector.core.transforms.user_code import is_file
from inspector.core.verify.shrink import ShrunkSource
from inspector.core.verify.subject import Subject
from inspector.view.text.glyphs import counted
from inspector.view.text.reproduce import shell_line, with_input


def _anchored(spec: str) -> str:
    return str(Path(spec).absolute()) if is_file(spec) else spec


def _adapter(spec: str) -> str:
    where, colon, name = spec.rpartition(":")
    return f"{_anchored(where)}:{name}" if colon else _anchored(name)


def report_line(subject: Subject, load: Sequence[str] = (), adapter_name: str | None = None) -> str:
    source = ["-"] if subject.piped else [str(subject.path.absolute())] if subject.path else []
    options = {
        "adapter": subject.adapter and _adapter(subject.adapter),
        "output": subject.output and subject.output.absolute(),
        "item": subject.item,
        "uri": subject.uri,
        "adapter-name": adapter_name,
        "transforms": None if subject.declared is None else ",".join(subject.declared),
    }
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    words += [*(f"--load={_anchored(spec)}" for spec in load), *(f"--option={k}={v}" for k, v in subject.options)]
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
    source = "source"
    if subject.uri or subject.options:
        source = f"SourceRef(str(source), {subject.uri!r}, {dict(subject.options)!r})"
    arguments = [repr(_adapter(subject.adapter or "")), source]
    if subject.declared is not None:
        names = list(subject.declared)
        arguments.append(f"transforms={names!r}" if subject.ordered else f"transforms=frozenset({names!r})")
    if load:
        arguments.append(f"load={list(map(_anchored, load))!r}")
    return [*arguments, "strict=True"] if subject.rules.strict else arguments


def regression_test(shrunk: ShrunkSource, subject: Subject, load: Sequence[str]) -> list[str]:
    assert subject.path
    imports = ["from inspector.testing import assert_conforms"]
    if subject.uri or subject.options:
        imports.append("from mempalace.sources import SourceRef")
    body = [f"source = tmp_path / {subject.path.absolute().name or 'source'!r}"]
    if shrunk.is_folder:
        folders = sorted({str(Path(name).parent) for name in shrunk.files} - {"."})
        body += ["source.mkdir()", *(f"(source / {name!r}).mkdir(parents=True, exist_ok=True)" for name in folders)]
    for name, data in shrunk.files.items():
        body.append(f"{f'(source / {name!r})' if shrunk.is_folder else 'source'}.write_bytes({data!r})")
    body.append(f"assert_conforms({', '.join(_arguments(subject, load))})")
    size = counted(sum(map(len, shrunk.files.values())), "byte")
    return [
        f"{'minimal' if shrunk.minimal else 'best found'} source, {size}, as a test:",
        "",
        *imports,
        "",
        "def test_declaration(tmp_path):",
        *(f"    {line}" for line in body),
    ]
