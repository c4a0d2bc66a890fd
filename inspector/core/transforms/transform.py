"""What a transform is, and the one decorator that adds a built-in."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

from inspector.core.accounts.effect import Effect
from inspector.core.chats.chat_format import Continuation, Provenance

DEFAULT_TIMEOUT = 30.0  # seconds, for one call into the user's code
IN_PROCESS = "this Python session"
"""The origin of a plain function that was given as a stage."""


class Family(StrEnum):
    """A chain of transforms that belong together, because each reads what the one before it wrote."""

    OPENCODE = "opencode"
    CONVERSATIONS = "conversations"


class Description(NamedTuple):
    """What `inspector explain` says about a transform.

    `example` is a source, which first passes through the earlier stages of the transform's family. `leaves` says what
    it does not touch, and `differs` where MemPalace's code departs from its own description.
    """

    does: str
    example: bytes = b""
    leaves: str = ""
    differs: str = ""


class Transform:
    """A named function from text to text (or from bytes, for a decoder). Calling it gives the output."""

    def __init__(
        self,
        name: str,
        apply: Callable[..., Effect],
        description: Description,
        *,
        decodes: bool = False,
        local: bool = False,
        identity: bool = False,
        slow: bool = False,
        reads_json: bool = False,
        needs_provenance: bool = False,
        family: Family | None = None,
        origin: str | None = None,
    ) -> None:
        self.name = self.__name__ = name
        self.apply = apply
        self.description = description
        self.decodes = decodes
        # A local transform never touches a visible character nor looks past one, so text may be cut there.
        self.local = local
        self.identity = identity  # it is only a reserved name, and returns its input
        self.family = family
        self.slow = slow  # it may take long, so a front end runs it in the background
        self.reads_json = reads_json
        self.needs_provenance = needs_provenance  # `apply` is also told what kind of file the text is from
        self.function: Callable[[Any], object] | None = None  # the plain function that it was made of
        self.call_freely: Callable[[str], object] | None = None  # the user's function, whatever it returns
        self.origin = origin  # where the user's code came from; its account is inferred

    def __call__(self, data: Any, /) -> str:
        return self.apply(data).output

    def effect(self, data: str | bytes, provenance: Provenance | Continuation) -> Effect:
        """Run the transform, and return its output with the account of what it changed."""
        return self.apply(data, provenance) if self.needs_provenance else self.apply(data)

    def __repr__(self) -> str:
        return f"<transform {self.name}>"

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle a built-in by its name, so that a worker process gets its own copy of the same one."""
        if BUILT_IN.get(self.name) is self:
            return _built_in, (self.name,)
        return super().__reduce_ex__(protocol)


BUILT_IN: dict[str, Transform] = {}


def _built_in(name: str) -> Transform:
    return BUILT_IN[name]


def built_in(description: Description, **traits: Any) -> Callable[[Callable[..., Effect]], Transform]:
    """Add the decorated function to the catalogue, the reference pages and `inspector.core.transforms`."""

    def register(apply: Callable[..., Effect]) -> Transform:
        transform = BUILT_IN[apply.__name__] = Transform(apply.__name__, apply, description, **traits)
        transform.__doc__ = description.does
        return transform

    return register
