"""No part of a secret reaches a page that is meant for sharing, however the text around it was cut or changed."""

import html
import json
import random
import re
import sqlite3
import string
from contextlib import closing

import pytest

import inspector
from inspector.html.report import report_html
from inspector.testing import verify
from support import adapters
from support.palaces import mine


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKEN, PASSWORD = noise(36), noise(7)
KEY_LINES = [noise(64 + number)[:64] for number in range(60)]
KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])
NOTES = f"Deploy with ghp_{TOKEN} today.\nThe database is postgres://app:{PASSWORD}@db/shop for now.\n{KEY}\nDone."
WARNED_OF = {
    "sk-": "ant-api03-" + noise(60),
    "sk-proj-": noise(48),
    "AIza": noise(35),
    "hf_": noise(34),
    "npm_": noise(36),
    **{f"gh{kind}_": noise(36) for kind in "pous"},
    "github_pat_": noise(60),
    "glpat-": noise(20),
    "AKIA": noise(16, string.ascii_uppercase),
    "xoxb-": noise(40),
    "sk_live_": noise(24),
    "pypi-AgE": noise(60),
}


def leaks(page, secrets=(TOKEN, PASSWORD, *KEY_LINES)):
    """The pieces of any secret that a page or a message shows, in any case."""
    shown = re.sub(r"\s", "", html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", page))).lower()
    return [piece for one in secrets for at in range(len(one) - 5) if (piece := one[at : at + 6].lower()) in shown]


def said_by(trace):
    return " ".join(finding.message for finding in trace.findings)


@pytest.mark.parametrize(("prefix", "body"), WARNED_OF.items())
@pytest.mark.parametrize("before", ["use ", "use\x1b[1m", "\x1b[01;31m\x1b[K", "token%3D"])
def test_each_shape_is_warned_of_and_masked_whatever_comes_before(prefix, body, before):
    trace = inspector.trace(f"{before}{prefix}{body} now".encode())
    assert trace.problems[0].code == "secret" and not leaks(report_html(trace), [body[-16:]])


def test_a_colour_code_in_or_before_a_token_of_a_chat():
    said = f"\x1b[1mghp_{TOKEN}\x1b[0m and \x1b[31mnpm_\x1b[0m{KEY_LINES[0]}"
    trace = inspector.trace((json.dumps({"type": "user", "message": {"content": said}}) + "\n").encode() * 2)
    assert sum(one.count for one in trace.problems if one.code == "secret") == 4 and not leaks(report_html(trace))


@pytest.mark.parametrize(
    "change",
    [
        str.lower,
        lambda text: re.sub(r"(?<=ghp_)\w+|(?<=app:)\w+", "[REDACTED]", text),
        lambda text: re.sub(r"ghp_|postgres://|-----BEGIN.*", "", text),
        lambda text: text[:30] + text[-200:],
        lambda text: int(text[20:]),
    ],
)
@pytest.mark.parametrize("size", [10_000, 25])
def test_what_an_adapter_makes_of_a_secret_is_not_shown(change, size):
    class Changing(adapters.Honest):
        def chunks(self, path):
            text = change(path.read_text("utf-8"))
            return [text[at : at + size] for at in range(0, len(text), size)]

    result = verify(Changing, NOTES.encode(), budget=0.2)
    assert not result.conforms
    assert not leaks(report_html(inspector.trace(NOTES.encode()), result) + result._repr_html_())


@pytest.mark.parametrize("stray", [b"\xe9", b"\0"])
@pytest.mark.parametrize("after", [TOKEN, PASSWORD + "@", KEY_LINES[40]])
@pytest.mark.parametrize("transforms", [None, ["utf8_replace_invalid", str.swapcase]])
def test_a_quote_that_starts_inside_a_secret(stray, after, transforms):
    trace = inspector.trace(
        NOTES.encode().replace(after.encode(), after.encode() + b"x" * (after[-1] == "@") + stray), transforms
    )
    assert "“" in said_by(trace) and not leaks(said_by(trace))


def test_a_dropped_tail_and_a_cut_plan_are_quoted_without_the_key(write):
    call = {"type": "tool_use", "id": "1", "name": "ExitPlanMode", "input": {"plan": KEY}}
    turns = [("user", "Plan it"), ("assistant", [call])]
    chat = "\n".join(json.dumps({"type": role, "message": {"content": said}}) for role, said in turns)
    tail = write("a.md", "word " * 15 + f"ghp_{TOKEN}")
    for trace in (
        inspector.trace(chat.encode()),
        inspector.trace(tail, mode="projects", chunk_size=90, chunk_overlap=0),
    ):
        assert "“" in said_by(trace) and not leaks(said_by(trace))


def test_an_audits_summary(cli, write, tmp_path):
    write("project/notes.md", NOTES)
    mine(tmp_path / "palace", tmp_path / "project", None)
    with closing(sqlite3.connect(tmp_path / "palace/chroma.sqlite3")) as database, database:
        for secret in (TOKEN, PASSWORD, KEY_LINES[30]):
            database.execute("UPDATE embedding_metadata SET string_value = replace(string_value, ?, '…')", [secret])
    cli("audit", "palace", "--summary", "s.md")
    summary = (tmp_path / "s.md").read_text("utf-8")
    assert "violation" in summary and not leaks(summary.replace("\\", ""))
