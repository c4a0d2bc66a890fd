"""What a transform is, and the one decorator that adds a built-in."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from inspector.core.account import Account, Edit, apply_edits

Severity = Literal["error", "warning", "note"]
Provenance = Literal["json", "other", "bundle"]
"""What MemPalace knows of a source beyond its bytes: a JSON file name, another name, or a parent bundle."""
DEFAULT_TIMEOUT = 30.0  # seconds, for one call into the user's code
IN_PROCESS = "this Python session"
"""The origin of a plain function that was given as a stage."""


class Remark(NamedTuple):
    """A finding in the making: something to say about input[start:end] of one stage."""

    code: str
    message: str
    start: int
    end: int
    quote: str = ""
    severity: Severity = "warning"
    times: int = 1
    only_if_stored: bool = False


class Effect:
    """A stage's output. Its account is worked out only when somebody asks."""

    __slots__ = ("_account", "_added", "output", "remarks")

    def __init__(
        self,
        output: str,
        explain: Callable[[], Account] = Account,
        *,
        added: int | None = None,
        remarks: Sequence[Remark] = (),
    ) -> None:
        self.output = output
        self.remarks = remarks
        self._account: Account | Callable[[], Account] = explain
        self._added = added

    @classmethod
    def of(cls, text: str, edits: Iterable[Edit], remarks: Sequence[Remark] = ()) -> "Effect":
        made = list(edits)
        return cls(apply_edits(text, made), lambda: Account.of(made), remarks=remarks)

    @property
    def account(self) -> Account:
        if not isinstance(self._account, Account):
            self._account = self._account()
        return self._account

    @property
    def added(self) -> int:
        if self._added is None:
            self._added = self.account.added()
        return self._added

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        self._account = self.account  # a closure cannot cross to another process
        return None, {name: getattr(self, name) for name in self.__slots__}


class Description(NamedTuple):
    """What `inspector explain` says. A stage in a chain gets its example through the stages before it."""

    does: str
    example: bytes = b""
    leaves: str = ""
    differs: str = ""


class Transform:
    """A named step from text to text (or from bytes, for a decoder). Calling it gives the output."""

    def __init__(
        self,
        name: str,
        apply: Callable[..., Effect],
        page: Description,
        *,
        decodes: bool = False,
        local: bool = False,
        identity: bool = False,
        slow: bool = False,
        reads_json: bool = False,
        needs_provenance: bool = False,
        origin: str | None = None,
    ) -> None:
        self.name = self.__name__ = name
        self.apply = apply
        self.page = page
        self.decodes = decodes
        # A local transform never touches a visible character nor looks past one, so text may be cut there.
        self.local = local
        self.identity = identity
        self.slow = slow
        self.reads_json = reads_json
        self.needs_provenance = needs_provenance
        self.function: Callable[[Any], object] | None = None  # the plain function that it was made of
        self.origin = origin  # where the user's code came from; its account is inferred

    def __call__(self, data: Any, /) -> str:
        return self.apply(data).output

    def effect(self, data: str | bytes, provenance: Provenance) -> Effect:
        return self.apply(data, provenance) if self.needs_provenance else self.apply(data)

    @property
    def family(self) -> str | None:
        """The adapter whose chain this stage belongs to."""
        prefix = self.name.partition("_")[0]
        return prefix if prefix in ("opencode", "conversations") else None

    def __repr__(self) -> str:
        return f"<transform {self.name}>"

    def __reduce_ex__(self, protocol: Any) -> Any:
        if BUILT_IN.get(self.name) is self:
            return _built_in, (self.name,)
        return super().__reduce_ex__(protocol)


BUILT_IN: dict[str, Transform] = {}


def _built_in(name: str) -> Transform:
    return BUILT_IN[name]


def built_in(page: Description, **traits: Any) -> Callable[[Callable[..., Effect]], Transform]:
    """Add the decorated function to the catalogue, the reference pages and `inspector.core.transforms`."""

    def register(apply: Callable[..., Effect]) -> Transform:
        transform = BUILT_IN[apply.__name__] = Transform(apply.__name__, apply, page, **traits)
        transform.__doc__ = page.does
        return transform

    return register
