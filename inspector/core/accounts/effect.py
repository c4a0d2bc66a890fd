"""What a transform gives back: its output, its account, and anything that it has to say."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from inspector.core.accounts.account import Account
from inspector.core.accounts.edits import Edit, apply_edits
from inspector.core.finding_kinds import FindingKind, Severity


class Quote(NamedTuple):
    """A stretch of the text that a remark is about. It is cut out later, once the secrets around it are hidden."""

    start: int
    end: int
    spells_out: bool = False  # invisible characters are the point, and are written as escapes


class Remark(NamedTuple):
    """A finding in the making: something to say about input[start:end] of one stage."""

    kind: FindingKind
    message: str
    start: int
    end: int
    quote: Quote | str = ""  # a string must be a whole text, or have its secrets starred
    severity: Severity | None = None  # if it is not the usual one for its kind
    times: int = 1
    advice: str = ""  # if the usual advice for its kind does not fit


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
        """Apply edits to a text, and return the output with their account."""
        made = list(edits)
        return cls(apply_edits(text, made), lambda: Account.of(made), remarks=remarks)

    @property
    def account(self) -> Account:
        if not isinstance(self._account, Account):
            self._account = self._account()
        return self._account

    @property
    def added(self) -> int:
        """The number of characters that the stage inserted."""
        if self._added is None:
            self._added = self.account.added()
        return self._added

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        self._account = self.account  # a closure cannot cross to another process
        return None, {name: getattr(self, name) for name in self.__slots__}
