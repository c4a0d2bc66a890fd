"""Text that is shaped like a secret. Only shapes that are seldom anything else are here: this is no full scanner."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_PASSWORD = "password in a URL"
# By a clue that each starts with, which is much quicker to find than a pattern. The group is the secret part.
_SHAPES = {
    "-----BEGIN ": (
        "private key",
        r"[A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\[nr]|> )*+((?:[\w+/=:,]|-(?!-)|\s|\\[nr/]|> ){40,12000}+)",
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
# One character is found many times faster than a word, and a clue's smallest is its rarest in prose.
_RAREST = {clue: min(clue.strip()) for clue in _SHAPES_TO_HIDE}
_PLACEHOLDER = r"(?i)example|x{6}|your[_-]?(?:api|key|token|pass)"
_PLACEHOLDER_PASSWORD = (
    r"(?i)[$%{<\[*.].*|(?:my|your|db)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token|x+)|postgres|changeme|guest"
)


class Secret(NamedTuple):
    """`start` and `end` are those of the part that must not be shown."""

    start: int
    end: int
    kind: str
    clue_at: int


def _is_placeholder(kind: str, value: str) -> bool:
    if kind == _PASSWORD:
        return bool(re.fullmatch(_PLACEHOLDER_PASSWORD, value))
    return kind != "private key" and bool(re.search(_PLACEHOLDER, value))


def _of_shape(text: str, clue: str, kind: str, rest: str) -> Iterator[Secret]:
    done = 0
    for found in re.finditer(re.escape(clue) + rest, text, re.ASCII):
        before = text[max(found.start() - 2, 0) : found.start()]
        is_inside_a_word = clue[0].isalpha() and before[-1:].isalnum() and before[-1:].isascii() and before[:1] != "\\"
        value = found[1].rstrip()
        if found.start() >= done and not is_inside_a_word and not _is_placeholder(kind, value):
            done = found.start(1) + len(value)
            yield Secret(found.start(1), done, kind, found.start())


def _of_shapes(text: str, shapes: dict[str, tuple[str, str]]) -> list[Secret]:
    """In order, and none inside another."""
    clues = [clue for clue in shapes if _RAREST[clue] in text and clue in text]
    found = (secret for clue in clues for secret in _of_shape(text, clue, *shapes[clue]))
    apart: list[Secret] = []
    for secret in sorted(found):
        if not apart or apart[-1].end <= secret.start:
            apart.append(secret)
    return apart


def secrets_in(text: str) -> list[Secret]:
    """Those that are worth a warning."""
    return _of_shapes(text, _SHAPES)


def secrets_to_hide(text: str) -> list[Secret]:
    return _of_shapes(text, _SHAPES_TO_HIDE)


def masked(text: str) -> tuple[str, int]:
    """The text with each secret replaced by its kind, and how many there were."""
    parts, at, secrets = [], 0, secrets_to_hide(text)
    for start, end, kind, _ in secrets:
        parts += [text[at:start], f"[masked {kind}]"]
        at = end
    return "".join([*parts, text[at:]]), len(secrets)


def _as_written(secret: str) -> bytes:
    """A pattern for it. JSON may escape a slash or a character beyond ASCII, and that may also be a stray byte."""
    beyond_ascii = rb"(?:\\u[0-9a-fA-F]{4}|[\x80-\xff])+"
    pattern = beyond_ascii.join(re.escape(part.encode()) for part in re.split(r"[^\0-\x7f]+", secret))
    return pattern.replace(b"/", rb"\\*/")


def _telling_parts(text: str) -> Iterator[tuple[str, str, str]]:
    """Each with what must stand before and after it. A password or a key's last line may be a common word."""
    for start, end, kind, _ in secrets_to_hide(text):
        if kind == _PASSWORD:
            yield ":", text[start:end], "@"
            continue
        lines = [line for line in re.split(r"\s|\\.", text[start:end]) if line]
        yield from (("", line, "") for line in lines if len(line) >= 16)
        if lines and len(lines[-1]) < 16:
            yield from (("", lines[-1], f"{gap}-----END") for gap in ("\n", "\r\n", "\\n", "\\r\\n", "\\\\n"))


def unescaped(text: str) -> str:
    """JSON without the escapes that would hide a URL's password."""
    text = text.replace("\\/", "/")
    return re.sub(r"\\u(?!00[0-7])[0-9a-fA-F]{4}", "\ufffd", text) if "://" in text else text


def starred(data: bytes, texts: Iterable[str]) -> bytes:
    """`data` with stars for each secret of `texts`, so that nothing in it moves and JSON stays JSON."""
    parts = {part for text in texts for part in _telling_parts(text)}
    for before, secret, after in sorted(parts, key=lambda part: len(part[1]), reverse=True):
        pattern = b"(%b)(%b)(?=%b)" % (_as_written(before), _as_written(secret), _as_written(after))
        data = re.sub(pattern, lambda found: found[1] + b"*" * len(found[2]), data)
        for encoding in ("utf-16-le", "utf-16-be"):
            shown, hidden = before + secret + after, before + "*" * len(secret) + after
            data = data.replace(shown.encode(encoding, "replace"), hidden.encode(encoding))
    return data
