"""Pipelines saved as JSON. A recipe holds names only: it can never load code."""

import json
from pathlib import Path

from inspector.core.disk.files import read_versioned
from inspector.core.errors import InspectorError
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.pipeline.pipeline import Pipeline, Step

VERSION = 1
_CURE = "save a new one from the inspector with Ctrl+S"


def recipe_bytes(pipeline: Pipeline) -> bytes:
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
