"""A pipeline as a shell command or as Python. Names and paths are quoted, so that they stay text."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from inspector.core.mining.settings import BACKENDS, FileOptions, Mine
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.transforms.decoding import DECODE, decoder
from inspector.core.transforms.transform import IN_PROCESS

_INLINE_BYTES = 4096


def _origins(pipeline: Pipeline) -> list[str]:
    specs = dict.fromkeys(t.origin for t in pipeline.transforms if t.origin and t.origin != IN_PROCESS)
    return [str(Path(spec).absolute()) if Path(spec).is_file() else spec for spec in specs]


def _mine_options(pipeline: Pipeline) -> dict[str, object]:
    """The sizes are spelled out, since another machine may have other settings."""
    if not (mine := pipeline.mine):
        return {}
    size, overlap, least = mine.sizes
    return {"mode": mine.mode, "chunk_size": size, "chunk_overlap": overlap, "min_chunk_size": least}


def _picking_words(file_options: FileOptions) -> list[str]:
    flags = {"--no-gitignore": not file_options.gitignore, "--include-subagents": file_options.include_subagents}
    return [flag for flag, is_set in flags.items() if is_set] + [
        f"--include-ignored={p}" for p in file_options.include_ignored
    ]


def _as_bytes(character: str) -> bytes:
    return character.encode("utf-8", "surrogateescape" if "\udc80" <= character <= "\udcff" else "surrogatepass")


def _encoding(source: Source, pipeline: Pipeline) -> str | None:
    """The one that was chosen, unless its stage has since been taken out. Naming it would put that back."""
    return source.encoding if source.encoding and decoder(source.encoding) in pipeline.transforms else None


def _quoted(word: str) -> str:
    """Control characters go in as escapes, so that the command is safe to show and to paste."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for character in word for byte in _as_bytes(character)) + "'"


def shell_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def as_shell(source: Source, pipeline: Pipeline, command: str = "run", *more: str) -> str:
    words = ["inspector", command, str(source.path.absolute()) if source.path else "-"]
    if source.item and source.path:
        words.append(f"--item={source.item}")
    words += [word for spec in _origins(pipeline) for word in ("--load", spec)]
    encoding = _encoding(source, pipeline)
    if pipeline.preset and (encoding or pipeline.names[0] == DECODE):  # a preset stands for any decoder
        words += ["--preset", pipeline.preset]
    else:
        words += ["-t", ",".join(pipeline.names)]
    for name, value in _mine_options(pipeline).items():
        words += [f"--{name.replace('_', '-')}", str(value)]
    if pipeline.mine:
        mine, usual = pipeline.mine, Mine(pipeline.mine.mode)
        words += _picking_words(mine.file_options)
        words += ["--backend", mine.backend] if mine.backend != usual.backend and mine.backend in BACKENDS else []
        words += [f"--max-chunks-per-file={mine.max_chunks}"] if mine.max_chunks != usual.max_chunks else []
    if encoding:
        words += ["--encoding", encoding]
    line = shell_line([*words, *more])
    return line if source.path else with_input(source, line)


def can_be_named(source: Source) -> bool:
    """Whether a command can be given that reads it."""
    return source.path is not None or len(source.data) <= _INLINE_BYTES


def with_input(source: Source, line: str) -> str:
    if not can_be_named(source):
        return line
    escaped = "".join(chr(b) if 32 <= b < 127 and chr(b) not in "'\\%-" else f"\\{b:03o}" for b in source.data)
    return f"printf '{escaped}' | {line}"


def as_python(source: Source, pipeline: Pipeline) -> str:
    given = repr(str(source.path.absolute())) if source.path else repr(source.data)
    lines = ["import inspector", "", "trace = inspector.trace(", f"    {given},", "    transforms=["]
    lines += [f"        {t.name if t.origin == IN_PROCESS else repr(t.name)}," for t in pipeline.transforms]
    lines.append("    ],")
    options = {"item": source.path and source.item, "encoding": _encoding(source, pipeline), "load": _origins(pipeline)}
    lines += [f"    {name}={value!r}," for name, value in options.items() if value]
    lines += [f"    {name}={value!r}," for name, value in _mine_options(pipeline).items()]
    return "\n".join([*lines, ")", "print(trace.output)", ""])
