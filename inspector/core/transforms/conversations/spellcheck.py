"""The transform that autocorrects the user's turns, as MemPalace does whenever `autocorrect` is installed."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from inspector.core.accounts.edits import Edit
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Reason
from inspector.core.system.errors import StageError
from inspector.core.transforms.conversations.records import example_chat, messages
from inspector.core.transforms.transform import Description, Family, built_in

_NOT_PROSE = re.compile(
    r"[-\d_`*#{}\[\]\\]"  # identifiers and markup
    r"|[A-Z][a-z]+[A-Z]"
    r"|^[A-Z@$%^&()+=|<>?.:/]+$"
    r"|(?i:https?://|www\.|/users/|~/|\.[a-z]{2,4}$)"
)
_CLOSING_PUNCTUATION = "!\"'),.:;?"
EXAMPLE_CORRECTION = ("please chekc teh numpy docs", "please check teh num docs")
"""The user's words in the example, before and after. They are shown where `autocorrect` is not installed."""


@cache
def _speller() -> Callable[[str], str]:
    try:
        from autocorrect import Speller  # an optional extra
    except ImportError:
        raise StageError(
            'spellcheck needs autocorrect: run pip install ".[spellcheck]" in the clone, or turn this stage off'
        ) from None
    speller: Callable[[str], str] = Speller(lang="en")
    return speller


@cache
def _dictionary() -> frozenset[str]:
    try:
        words = Path("/usr/share/dict/words").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return frozenset()
    return frozenset(words.lower().split())


def _is_within_edits(first: str, second: str, edits: int) -> bool:
    """Tell whether at most `edits` insertions, deletions and substitutions turn one word into the other."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    if not first or not second:
        return len(first + second) <= edits
    rests = ((first[1:], second), (first, second[1:]), (first[1:], second[1:]))
    return edits > 0 and any(_is_within_edits(*rest, edits - 1) for rest in rests)


@lru_cache(maxsize=65536)
def _corrected(word: str) -> str:
    if len(word) < 4 or word[0].isupper() or _NOT_PROSE.search(word) or word.lower() in _dictionary():
        return word
    guess = _speller()(word)
    return guess if _is_within_edits(word, guess, 2 if len(word) < 8 else 3) else word


@built_in(
    Description(
        "Autocorrects the user's lower-case words of four letters or more, rightly or wrongly. It is off by "
        "default, and needs the `spellcheck` extra.",
        example_chat(("user", EXAMPLE_CORRECTION[0]), ("assistant", "I will chekc them.")),
        "The assistant's words. Short and capitalised words, identifiers, paths, URLs, and words in "
        "`/usr/share/dict/words` or in `autocorrect`'s own list, which has some typos, such as `becuase`.",
        "MemPalace runs it whenever `autocorrect` can be imported, in English only, so it rewrites other "
        "languages and tool names. It also spares the names in its entity registry, which the inspector "
        "does not read.",
    ),
    family=Family.CONVERSATIONS,
    slow=True,
)
def conversations_spellcheck_user(text: str) -> Effect:
    _speller()
    edits: list[Edit] = []
    reason = Reason("autocorrected")
    tokens = re.compile(r"\S+")
    for message in (message for message in messages(text) if message[0].kind == "user"):
        for record in message:
            for token in tokens.finditer(text, record.body, record.end):
                word = token[0].rstrip(_CLOSING_PUNCTUATION)
                if (better := _corrected(word)) != word:
                    edits.append(Edit(token.start(), token.start() + len(word), better, reason))
    return Effect.of(text, edits)
