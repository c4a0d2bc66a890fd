"""Every built-in transform, as an attribute of this module: call one with text to get text."""

from typing import Any, Protocol

from inspector.core.transforms.catalogue import RESERVED_NAMES
from inspector.core.transforms.transform import BUILT_IN


class Transformation(Protocol):
    """A pure function to text: from bytes for `utf8_replace_invalid`, from text for all others."""

    def __call__(self, data: Any, /) -> str: ...


RESERVED_TRANSFORMATIONS: dict[str, Transformation] = {name: BUILT_IN[name] for name in RESERVED_NAMES}


def get_transformation(name: str) -> Transformation:
    """Return one of the 13 reserved transforms. Those of an adapter's family are attributes of this module."""
    if name not in RESERVED_TRANSFORMATIONS:
        raise KeyError(f"{name!r} is not a reserved transform; those are {', '.join(RESERVED_NAMES)}")
    return RESERVED_TRANSFORMATIONS[name]


def __getattr__(name: str) -> Transformation:
    if name not in BUILT_IN:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return BUILT_IN[name]


def __dir__() -> list[str]:
    return __all__


__all__ = ["RESERVED_TRANSFORMATIONS", "Transformation", "get_transformation"]
__all__ += BUILT_IN
