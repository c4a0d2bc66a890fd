"""What the user asked for: the options that the command line, Python and the widget share."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inspector.core.mining.settings import Mine, MineOptions, Mode
from inspector.core.runs.pipeline import Pipeline, Step
from inspector.core.sources.source import Container, DamagedExport, Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import read_versioned
from inspector.core.transforms.catalogue import READINGS, Catalogue
from inspector.core.transforms.transform import DEFAULT_TIMEOUT, Transform

TransformSpec = str | Callable[[Any], str]


def split_names(names: str) -> list[str]:
    return names.replace(",", " ").split()


def one_or_more(given: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[str]:
    """Turn one name or path, or several, into a list of strings."""
    try:
        return [os.fsdecode(one) for one in ([given] if isinstance(given, str | bytes | os.PathLike) else given)]
    except TypeError:
        raise InspectorError(f"{given!r} is no name or path, nor a list of them: give one of those") from None


def item_id(item: object) -> str | None:
    """Check an item's id or number as given in Python, and return it as a string."""
    if item is not None and type(item) not in (str, int):
        raise InspectorError(f"an item is an id or a number from 1, not {item!r}")
    return None if item is None else str(item)


def load_catalogue(
    specs: str | Sequence[str], timeout: float = DEFAULT_TIMEOUT, adapter: str | None = None
) -> Catalogue:
    """Make a catalogue of the built-in transforms and those in the files or modules that the user named."""
    if not specs:
        return Catalogue(adapter=adapter)
    from inspector.core.transforms.user_code import load  # brings in subprocesses, which most runs never need

    return Catalogue(load(tuple(one_or_more(specs)), timeout).transforms, adapter)


def resolve_transform(spec: TransformSpec, catalogue: Catalogue) -> Transform:
    if isinstance(spec, str):
        return catalogue.resolve(spec)
    if not callable(spec):
        raise InspectorError(f"a transform is a name or a function, not {type(spec).__name__}")
    from inspector.core.transforms.user_code import from_function  # brings in subprocesses, which most runs never need

    return from_function(spec)


def resolve_transforms(specs: TransformSpec | Iterable[TransformSpec], catalogue: Catalogue) -> list[Transform]:
    listed = split_names(specs) if isinstance(specs, str) else specs if isinstance(specs, Iterable) else [specs]
    return [resolve_transform(spec, catalogue) for spec in listed]


@dataclass(frozen=True)
class Request:
    """The user's choice of pipeline, encoding and mine, which settles the pipeline for any source.

    With no `pipeline`, each source gets the transforms of its mine, or else the preset for its format. `mining` is None
    where no mine is followed: without a mode, some commands follow none, and none does after a pipeline that the user
    gave.
    """

    pipeline: Pipeline | None = None
    catalogue: Catalogue = field(default_factory=Catalogue)
    encoding: str | None = None
    mining: MineOptions | None = None
    mines_anything: bool = False  # even a pipe, a sample or an OpenCode session, which otherwise keep their presets

    @classmethod
    def of(
        cls,
        transforms: str | Sequence[TransformSpec] | None = None,
        preset: str | None = None,
        recipe: str | Path | None = None,
        encoding: str | None = None,
        catalogue: Catalogue | None = None,
    ) -> "Request":
        """Make a request from at most one of `transforms`, `preset` and `recipe`."""
        catalogue = catalogue or Catalogue()
        if sum(choice is not None for choice in (transforms, preset, recipe)) > 1:
            raise InspectorError("transforms, a preset and a recipe each set the whole pipeline: give only one")
        pipeline = None
        if transforms is not None:
            pipeline = Pipeline.of(resolve_transforms(transforms, catalogue))
        elif preset is not None:
            pipeline = Pipeline.from_preset(preset, catalogue)
        elif recipe is not None:
            pipeline = load_recipe(Path(recipe), catalogue)
        return cls(pipeline, catalogue, encoding)

    def following(self, options: MineOptions, *, by_default: bool) -> "Request":
        """Return the request with these options for its mine. `by_default` follows a mine even if they name no mode."""
        if options.mode is not None or (by_default and self.pipeline is None):
            return replace(self, mining=options.completed())
        if options != MineOptions():
            raise InspectorError(
                "a wing, chunk sizes and other mining options need a mode: set it to projects or convos"
            )
        return self

    @property
    def mode(self) -> Mode | None:
        """The mining mode that the user named, or None."""
        return self.mining.mode if self.mining else None

    def mine_for(self, source: Source) -> Mine | None:
        """Return the mine to follow for a source, or None if there is none."""
        mode = self.mode or source.suited_mode
        if not mode and self.mines_anything:
            mode = "convos" if source.is_chat else "projects"
        return self.mining.mine(mode) if self.mining and mode else None

    def pipeline_for(self, source: Source) -> Pipeline:
        mine = self.mine_for(source)
        preset = READINGS[mine.mode] if mine else source.default_preset
        chosen = self.pipeline or Pipeline.from_preset(preset, self.catalogue)
        return replace(chosen, mine=mine).decoding(source.encoding)

    def as_mined(self, open_it: Callable[[], Source | Container]) -> Source | Container:
        """Open something as the mine that is followed would see it."""
        try:
            opened = open_it()
        except DamagedExport as damage:
            if damage.as_mined and (self.mode or self.mines_anything):
                return damage.as_mined
            raise
        if self.mode == "projects" and isinstance(opened, Container) and opened.whole:
            return opened.whole  # project mode parses no JSON, so to it a bundle has no items
        return opened


VERSION = 1
_CURE = "save a new one from the inspector with Ctrl+S"


def recipe_bytes(pipeline: Pipeline) -> bytes:
    """Write a pipeline as the JSON of a recipe file."""
    steps = [{"name": step.transform.name, "enabled": step.enabled} for step in pipeline.steps]
    return json.dumps({"version": VERSION, "steps": steps}, indent=2).encode() + b"\n"


def load_recipe(path: Path, catalogue: Catalogue) -> Pipeline:
    entries = read_versioned(path, "recipe", VERSION, _CURE).get("steps")
    if not isinstance(entries, list):
        raise InspectorError(f'recipe {path} has no "steps" list: {_CURE}')
    steps = []
    try:
        for number, entry in enumerate(entries, 1):
            name, enabled = (entry.get("name"), entry.get("enabled", True)) if isinstance(entry, dict) else (None, None)
            if not isinstance(name, str) or not isinstance(enabled, bool) or entry.keys() - {"name", "enabled"}:
                raise InspectorError(f'step {number} must look like {{"name": "line_trim", "enabled": true}}')
            steps.append(Step(catalogue.resolve(name), enabled))
        return Pipeline(tuple(steps))
    except InspectorError as error:
        raise InspectorError(f"recipe {path}: {error}") from None
