import random
import re

import pytest

import inspector
from support.checks import assert_accounts_rebuild, assert_spans_tile
from support.generators import messy_text

WORDS = [
    "the",
    "quick",
    "brown",
    "fox",
    "jumps",
    "over",
    "a",
    "lazy",
    "dog",
    "and",
    "runs",
    "far",
    "away",
    "from",
    "every",
    "cat",
    "12",
    "3456",
]
EDITS = {
    "word": (r"\bfox\b", "WOLVES"),
    "letter": ("e", "3"),
    "vowels": ("[aeiou]", ""),
    "digits": (r"\d+", "#"),
    "spaces": (" {2,}", " "),
    "tabs": ("\t", "    "),
    "quoting": ("(?m)^", "> "),
    "phrase": ("quick brown fox", "Z"),
    "doubling": ("o", "OO"),
}


def prose(rng):
    return (
        "".join(rng.choice(WORDS) + rng.choice([" "] * 8 + ["  ", "\t", "\n"]) for _ in range(6000)) + "quick brown fox"
    )


TEXTS = {
    "prose": prose,
    "repetitive": lambda rng: "\tthe quick brown fox  jumps 12\n" * 1200,
    "one line": lambda rng: prose(rng).replace("\n", " "),
}


@pytest.mark.parametrize("share", [1, 0.03])
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("kind", TEXTS)
def test_in_place_edits_mark_little_more_than_changed(kind, edit, share):
    rng = random.Random(f"{kind}{edit}")
    text, (pattern, replacement) = TEXTS[kind](rng), EDITS[edit]
    really = 0

    def sometimes(match):
        nonlocal really
        if really and rng.random() >= share:
            return match[0]
        really += len(match[0]) + len(replacement)
        return replacement

    edited = re.sub(pattern, sometimes, text)
    trace = inspector.trace(text.encode(), [lambda _: edited])
    assert not trace.stages[0].exact
    assert 0 < trace.stages[0].removed + trace.stages[0].added <= 1.1 * really
    assert_accounts_rebuild(trace)


def test_any_two_texts_get_a_sound_account():
    rng = random.Random(1)
    for _ in range(1500):
        old = messy_text(rng, rng.choice([5, 60, 300]))
        cut = sorted(rng.choices(range(len(old) + 1), k=2))
        new = rng.choice(
            [
                messy_text(rng, 100),
                old[: cut[0]] + messy_text(rng) + old[cut[1] :],
                old.upper(),
                " ".join(old.split()),
            ]
        )
        trace = inspector.trace(old.encode(), [lambda _, new=new: new, "line_trim"])
        assert_accounts_rebuild(trace)
        assert_spans_tile(trace, 0, 2)


def test_a_dropped_line_is_marked_whole():
    trace = inspector.trace(b"item one\nitem two\nitem three\n", [lambda text: text.replace("item two\n", "")])
    assert [match.fate for match in trace.why("item two")] == ["removed"]
