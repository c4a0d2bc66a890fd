"""What the user asked for: the options that the command line, Python and the widget share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspector.core.builtin.transform import DEFAULT_TIMEOUT, Transform
from inspector.core.errors import InspectorError
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.pipeline.recipe import load_recipe
from inspector.core.sources.source import Source

TransformSpec = str | Callable[[Any], str]


def split_names(names: str) -> list[str]:
    return names.replace(",", " ").split()


def load_catalogue(specs: Sequence[str], timeout: float = DEFAULT_TIMEOUT, adapter: str | None = None) -> Catalogue:
    """The built-ins, and the transforms in the files or modules that the user named."""
    if not specs:
        return Catalogue(adapter=adapter)
    from inspector.core.plugins.loaded import load  # brings in subprocesses, which most runs never need

    return Catalogue(load(tuple(map(str, specs)), timeout).transforms, adapter)


def resolve_transform(spec: TransformSpec, catalogue: Catalogue) -> Transform:
    if isinstance(spec, str):
        return catalogue.resolve(spec)
    if not callable(spec):
        raise InspectorError(f"a transform is a name or a function, not {type(spec).__name__}")
    from inspector.core.plugins.loaded import from_function  # brings in subprocesses, which most runs never need

    return from_function(spec)


@dataclass(frozen=True)
class Request:
    """With no `pipeline`, each source gets the preset for its format."""

    pipeline: Pipeline | None = None
    catalogue: Catalogue = field(default_factory=Catalogue)
    encoding: str | None = None

    @classmethod
    def of(
        cls,
        transforms: str | Sequence[TransformSpec] | None = None,
        preset: str | None = None,
        recipe: str | Path | None = None,
        encoding: str | None = None,
        catalogue: Catalogue | None = None,
    ) -> "Request":
        catalogue = catalogue or Catalogue()
        if sum(choice is not None for choice in (transforms, preset, recipe)) > 1:
            raise InspectorError("transforms, a preset and a recipe each set the whole pipeline: give only one")
        pipeline = None
        if transforms is not None:
            specs = split_names(transforms) if isinstance(transforms, str) else transforms
            pipeline = Pipeline.of(resolve_transform(spec, catalogue) for spec in specs)
        elif preset is not None:
            pipeline = Pipeline.from_preset(preset, catalogue)
        elif recipe is not None:
            pipeline = load_recipe(Path(recipe), catalogue)
        return cls(pipeline, catalogue, encoding)

    def pipeline_for(self, source: Source) -> Pipeline:
        chosen = self.pipeline or Pipeline.from_preset(source.default_preset, self.catalogue)
        return chosen.decoding(source.encoding)
