"""A pipeline as a shell command or as Python. Names and paths are quoted, so that they stay text."""

from pathlib import Path

from inspector.core.mining.settings import BACKENDS, FileOptions, Mine
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.system.host import IS_WINDOWS, shell_line
from inspector.core.transforms.decoding import DECODE, decoder
from inspector.core.transforms.transform import IN_PROCESS

_INLINE_BYTES = 4096


def _specs_to_load(pipeline: Pipeline) -> list[str]:
    """List the user's files and modules that must be loaded for a pipeline, with each file as an absolute path."""
    specs = dict.fromkeys(t.origin for t in pipeline.transforms if t.origin and t.origin != IN_PROCESS)
    return [str(Path(spec).absolute()) if Path(spec).is_file() else spec for spec in specs]


def _mine_options(pipeline: Pipeline) -> dict[str, object]:
    """Return the mode and sizes of a pipeline's mine. All are spelled out, since another machine may differ."""
    if not (mine := pipeline.mine):
        return {}
    size, overlap, least = mine.sizes
    return {"mode": mine.mode, "chunk_size": size, "chunk_overlap": overlap, "min_chunk_size": least}


def _file_choice_flags(file_options: FileOptions) -> list[str]:
    """Return the flags that choose which files a mine takes."""
    flags = {"--no-gitignore": not file_options.gitignore, "--include-subagents": file_options.include_subagents}
    return [flag for flag, is_set in flags.items() if is_set] + [
        f"--include-ignored={p}" for p in file_options.include_ignored
    ]


def _encoding(source: Source, pipeline: Pipeline) -> str | None:
    """Return the encoding that the user chose, or None if its stage was taken out: naming it would put that back."""
    return source.encoding if source.encoding and decoder(source.encoding) in pipeline.transforms else None


def as_shell(source: Source, pipeline: Pipeline, command: str = "run", *more: str) -> str:
    """Write the shell command that runs `command` on this source with this pipeline, from any folder."""
    words = ["inspector", command, str(source.path.absolute()) if source.path else "-"]
    if source.item and source.path:
        words.append(f"--item={source.item}")
    words += [word for spec in _specs_to_load(pipeline) for word in ("--load", spec)]
    encoding = _encoding(source, pipeline)
    if pipeline.preset and (encoding or pipeline.names[0] == DECODE):  # a preset stands for any decoder
        words += ["--preset", pipeline.preset]
    else:
        # Windows PowerShell would drop an empty word.
        words += ["-t", ",".join(pipeline.names)] if pipeline.names else ["--transforms="]
    for name, value in _mine_options(pipeline).items():
        words += [f"--{name.replace('_', '-')}", str(value)]
    if pipeline.mine:
        mine, usual = pipeline.mine, Mine(pipeline.mine.mode)
        words += _file_choice_flags(mine.file_options)
        words += ["--backend", mine.backend] if mine.backend != usual.backend and mine.backend in BACKENDS else []
        words += [f"--max-chunks-per-file={mine.max_chunks}"] if mine.max_chunks != usual.max_chunks else []
    if encoding:
        words += ["--encoding", encoding]
    line = shell_line([*words, *more])
    return line if source.path else with_input(source, line)


def can_be_named(source: Source) -> bool:
    """Tell whether a command can give its own input: the source is a file, or short, and the shell has `printf`."""
    return source.path is not None or (len(source.data) <= _INLINE_BYTES and not IS_WINDOWS)


def with_input(source: Source, line: str) -> str:
    """Pipe a source's bytes into a shell line with `printf`, unless they are too many."""
    if not can_be_named(source):
        return line
    escaped = "".join(chr(b) if 32 <= b < 127 and chr(b) not in "'\\%-" else f"\\{b:03o}" for b in source.data)
    return f"printf '{escaped}' | {line}"


def as_python(source: Source, pipeline: Pipeline) -> str:
    """Write a Python script that traces this source with this pipeline, and prints the output."""
    given = repr(str(source.path.absolute())) if source.path else repr(source.data)
    lines = ["import inspector", "", "trace = inspector.trace(", f"    {given},", "    transforms=["]
    lines += [f"        {t.name if t.origin == IN_PROCESS else repr(t.name)}," for t in pipeline.transforms]
    lines.append("    ],")
    options = {
        "item": source.path and source.item,
        "encoding": _encoding(source, pipeline),
        "load": _specs_to_load(pipeline),
        "wing": pipeline.mine and pipeline.mine.wing,
    }
    lines += [f"    {name}={value!r}," for name, value in options.items() if value]
    lines += [f"    {name}={value!r}," for name, value in _mine_options(pipeline).items()]
    return "\n".join([*lines, ")", "print(trace.output)", ""])
