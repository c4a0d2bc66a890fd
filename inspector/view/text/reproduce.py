"""A pipeline as a shell command or as Python. Names and paths are quoted, so that they stay text."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from inspector.core.builtin.transform import IN_PROCESS
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.sources.source import Source

_INLINE_BYTES = 4096


def _origins(pipeline: Pipeline) -> list[str]:
    specs = dict.fromkeys(t.origin for t in pipeline.transforms if t.origin and t.origin != IN_PROCESS)
    return [str(Path(spec).absolute()) if Path(spec).is_file() else spec for spec in specs]


def _quoted(word: str) -> str:
    """Control characters go in as escapes, so that the command is safe to show and to paste."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode("utf-8", "surrogateescape")) + "'"


def shell_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def as_shell(source: Source, pipeline: Pipeline, command: str = "run") -> str:
    words = ["inspector", command, str(source.path.absolute()) if source.path else "-"]
    if source.item and source.path:
        words.append(f"--item={source.item}")
    words += [word for spec in _origins(pipeline) for word in ("--load", spec)]
    words += ["--preset", pipeline.preset] if pipeline.preset else ["-t", ",".join(pipeline.names)]
    if source.encoding:
        words += ["--encoding", source.encoding]
    line = shell_line(words)
    if source.path or len(source.data) > _INLINE_BYTES:
        return line
    escaped = "".join(chr(b) if 32 <= b < 127 and chr(b) not in "'\\%-" else f"\\{b:03o}" for b in source.data)
    return f"printf '{escaped}' | {line}"


def as_python(source: Source, pipeline: Pipeline) -> str:
    given = repr(str(source.path.absolute())) if source.path else repr(source.data)
    lines = ["import inspector", "", "trace = inspector.trace(", f"    {given},", "    transforms=["]
    lines += [f"        {t.name if t.origin == IN_PROCESS else repr(t.name)}," for t in pipeline.transforms]
    lines.append("    ],")
    options = {"item": source.path and source.item, "encoding": source.encoding, "load": _origins(pipeline)}
    lines += [f"    {name}={value!r}," for name, value in options.items() if value]
    return "\n".join([*lines, ")", "print(trace.output)", ""])
