"""How the core's results show themselves in a notebook, though the core knows no HTML."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayable:
    """A value that a notebook can display. The package's `__init__` says which function draws it."""

    render: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Displayable.render(self)
