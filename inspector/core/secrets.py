"""Text that is shaped like a secret. Only shapes that are seldom anything else are here: this is no full scanner."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from inspector.core.accounts.account import Account
from inspector.core.accounts.edits import Edit, apply_edits
from inspector.core.accounts.span import Nature, Range, Reason

_PASSWORD = "password in a URL"
# Each key is a prefix, which is much quicker to find than a pattern. The pattern's group is the secret part.
_SHAPES = {
    "-----BEGIN ": (
        "private key",
        r"[A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\[nr]|> )*+"
        r"((?:[\w+/=:,\0\ufffd\udc80-\udcff]|-(?!-)|\s|\\[nr/]|> ){40,12000}+)",
    ),
    "sk-": ("API key", r"(?:(?:ant|proj|svcacct|or)-(?=[\w-]{24})|(?=[A-Za-z0-9]{32}))([\w-]++)"),
    "AIza": ("API key", r"([\w-]{35})(?![\w-])"),
    "hf_": ("API key", r"([A-Za-z0-9]{34,}+)"),
    "npm_": ("API key", r"([A-Za-z0-9]{36,}+)"),
    **{f"gh{kind}_": ("GitHub token", r"([A-Za-z0-9]{36,}+)") for kind in "pous"},
    "github_pat_": ("GitHub token", r"(\w{40,}+)"),
    "glpat-": ("GitLab token", r"([\w-]{20,}+)"),
    "AKIA": ("AWS key", r"([A-Z0-9]{16})\b"),
    "xox": ("Slack token", r"[abeprs]-([A-Za-z0-9-]{20,}+)"),
    "sk_live_": ("Stripe key", r"([A-Za-z0-9]{16,}+)"),
    "pypi-AgE": ("PyPI token", r"([\w-]{40,}+)"),
    "://": (_PASSWORD, r"""[^\s:/@"'\\]{0,100}+:([^\s/@"'\\]{3,200}+)@[\w\[]"""),
}
# These are often expired, public or made for tests. They are not worth a warning, but hiding them costs little.
_SHAPES_TO_HIDE = _SHAPES | {
    "eyJ": ("web token", r"[\w-]{10,2000}+\.(eyJ[\w-]{10,4000}+\.[\w-]{16,}+)"),
    "ASIA": _SHAPES["AKIA"],
    "gsk_": ("API key", r"([A-Za-z0-9]{30,}+)"),
    "ghr_": _SHAPES["ghp_"],
    **dict.fromkeys(("sk_test_", "rk_live_", "rk_test_"), _SHAPES["sk_live_"]),
    **dict.fromkeys(
        ("secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey"),
        ("AWS key", r"""[\\"' ]{0,4}+[=:][\\"' ]{0,4}+([\w/+]{40})(?![\w/+])"""),
    ),
}
# One character is found many times faster than a word, and a clue's lowest code point is its rarest in prose.
_RAREST = {clue: min(clue.strip()) for clue in _SHAPES_TO_HIDE}
_PLACEHOLDER = r"(?i)example|x{6}|your[_-]?(?:api|key|token|pass)"
_PLACEHOLDER_PASSWORD = (
    r"(?i)[$%{<\[*.].*|(?:my|your|db)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token|x+)|postgres|changeme|guest"
)


_Shapes = dict[str, tuple[str, str]]

# These end in a letter or a digit, yet a word starts after them: a colour code, a JSON escape or a URL's escape.
_ENDS_IN_A_CODE = re.compile(r"(?:\[[0-9;]*[mK]|\x1b\(B|\\[a-z]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|%[0-9A-F]{2})\Z")
_LONGEST_CODE = 40
_DISGUISE = re.compile(r"(?P<colour>(?:\x1b|\\++u001[bB])\[[0-9;]*+[mK])|(?<!\\)\\++(?:/|u(?P<code>[0-9a-fA-F]{4}))")
_DISGUISED = Reason("escape or colour code", Nature.RESPELLED)
_TO_STAR = re.compile(r"(?P<kept>\s|\\+[nr])|\\+|.", re.DOTALL)
_PIECE = 8  # characters of a secret that are enough to know it by
_LONG_WORD = re.compile(rf"""[^\s"'\\]{{{_PIECE},}}""")
LONGEST_SECRET = 16_000


class Secret(NamedTuple):
    """A secret in a text. `start` and `end` bound the part to hide, and `clue_at` is where its prefix starts."""

    start: int
    end: int
    kind: str
    clue_at: int


def _is_placeholder(kind: str, value: str) -> bool:
    if kind == _PASSWORD:
        return bool(re.fullmatch(_PLACEHOLDER_PASSWORD, value))
    return kind != "private key" and bool(re.search(_PLACEHOLDER, value))


def _find_shape(text: str, clue: str, kind: str, rest: str) -> Iterator[Secret]:
    """Find the secrets that start with `clue` and match the pattern `rest`, leaving out placeholders."""
    done = 0
    for found in re.finditer(re.escape(clue) + rest, text, re.ASCII):
        before = text[max(found.start() - _LONGEST_CODE, 0) : found.start()]
        follows_a_letter = clue[0].isalpha() and before[-1:].isalnum() and before[-1:].isascii()
        is_inside_a_word = follows_a_letter and not _ENDS_IN_A_CODE.search(before)
        value = found[1].rstrip()
        if found.start() >= done and not is_inside_a_word and not _is_placeholder(kind, value):
            done = found.start(1) + len(value)
            yield Secret(found.start(1), done, kind, found.start())


def _find_plain(text: str, shapes: _Shapes) -> list[Secret]:
    """Find the secrets of these shapes that no escape or colour code breaks up."""
    clues = [clue for clue in shapes if _RAREST[clue] in text and clue in text]
    return [secret for clue in clues for secret in _find_shape(text, clue, *shapes[clue])]


def _undisguise(found: re.Match[str]) -> Edit:
    """Make the edit that removes a colour code or decodes a JSON escape."""
    if found["colour"]:
        return Edit(*found.span(), "", _DISGUISED)
    character = chr(int(found["code"], 16)) if found["code"] else "/"
    return Edit(*found.span(), character, _DISGUISED)


def _find_disguised(text: str, shapes: _Shapes) -> Iterator[Secret]:
    """Find the secrets that a colour code or a JSON escape breaks up, and give their places in the text as it is."""
    if "\x1b" not in text and "\\" not in text:
        return
    edits = list(map(_undisguise, _DISGUISE.finditer(text)))
    if found := _find_plain(apply_edits(text, edits), shapes) if edits else []:
        back = Account.of(edits).reversed()
        for start, end, kind, clue_at in found:
            yield Secret(back.position(start), back.position(end), kind, back.position(clue_at))


def _merge_overlapping(secrets: Iterable[Secret]) -> list[Secret]:
    """Put secrets in order, and make one of any that overlap."""
    apart: list[Secret] = []
    for secret in sorted(secrets):
        if apart and secret.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(secret.end, apart[-1].end))
        else:
            apart.append(secret)
    return apart


def secrets_in(text: str) -> list[Secret]:
    """Find the secrets that are worth a warning."""
    return _merge_overlapping(
        [*_find_plain(text, _SHAPES), *(_find_disguised(text, _SHAPES) if "\x1b" in text else ())]
    )


def secrets_to_hide(text: str) -> list[Secret]:
    """Find all that a page for sharing must not show, which is more than is worth a warning."""
    return _merge_overlapping([*_find_plain(text, _SHAPES_TO_HIDE), *_find_disguised(text, _SHAPES_TO_HIDE)])


def masked(text: str) -> tuple[str, int]:
    """Replace each secret by its kind, and count them. The text must be whole: a piece may lack a secret's start."""
    parts, at, secrets = [], 0, secrets_to_hide(text)
    for start, end, kind, _ in secrets:
        parts += [text[at:start], f"[masked {kind}]"]
        at = end
    return "".join([*parts, text[at:]]), len(secrets)


def with_stars(text: str, ranges: Iterable[Range], stars_for: Callable[[str], int] = len) -> str:
    """Put stars over some ranges, which may overlap. Spaces and line breaks stay, even as JSON escapes."""

    def cover(found: re.Match[str]) -> str:
        return found[0] if found["kept"] else "*" * stars_for(found[0])

    parts, at = [], 0
    for start, end in sorted(ranges):
        if (start := max(start, at)) < end:
            parts += [text[at:start], _TO_STAR.sub(cover, text[start:end])]
            at = end
    return "".join([*parts, text[at:]])


def starred(text: str) -> str:
    """Put stars over each secret of a whole text. No character moves, so any piece of the result is safe to quote."""
    return with_stars(text, (Range(secret.start, secret.end) for secret in secrets_to_hide(text)))


class KnownSecrets:
    """The secrets of some sources, to recognise in a text that was cut, redacted or lower-cased out of their shape."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._pieces: set[str] = set()
        for text in texts:
            for start, end, _, _ in secrets_to_hide(text):
                for word in _LONG_WORD.findall(text, start, end):
                    self._pieces.update(word[at : at + _PIECE].lower() for at in range(len(word) - _PIECE + 1))

    def ranges_in(self, text: str) -> list[Range]:
        """Find each secret by its shape, and each stretch that is a piece of a known one."""
        ranges = [Range(secret.start, secret.end) for secret in secrets_to_hide(text)]
        telling: dict[str, list[int]] = {}  # by word: where a known piece starts
        for found in _LONG_WORD.finditer(text) if self._pieces else ():
            if (word := found[0]) not in telling:
                telling[word] = [at for at in range(len(word)) if word[at : at + _PIECE].lower() in self._pieces]
            ranges += (Range(found.start() + at, found.start() + at + _PIECE) for at in telling[word])
        return ranges

    def hide(self, text: str) -> str:
        """Put stars over every secret in a text, and over every piece of a known one."""
        return with_stars(text, self.ranges_in(text))
