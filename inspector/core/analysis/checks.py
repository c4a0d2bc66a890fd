"""Checks on a pipeline's final text, whichever stage is to blame."""

import re
from collections.abc import Iterator
from itertools import chain

from inspector.core.accounts.effect import Quote, Remark, Severity
from inspector.core.runs.run import Run
from inspector.core.secrets import secrets_in

_UNSAFE = {
    "\0": "A NUL",
    "\x1b": "An ANSI escape",
    "\ufeff": "A byte order mark",
    **dict.fromkeys("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", "A bidi control"),
}
_TAG = (
    "system-reminder|command-(?:name|message|args)|local-command-(?:stdout|stderr|caveat)|task-notification"
    "|user-prompt-submit-hook|hook_output|bash-(?:input|stdout|stderr)|ide_(?:selection|opened_file)"
    "|environment_context|user_instructions|tool_use_error|persisted-output"
)
# One pattern for each opening, because a literal start lets the search skip ahead.
_CHROME: tuple[tuple[re.Pattern[str], str, Severity], ...] = (
    (re.compile(rf"<(?:{_TAG})[\s>]"), "A system tag", "note"),
    (re.compile(r"\[Request interrupted by user|\[\d+ tokens?\] \(ctrl\+o to expand"), "Tool UI text", "note"),
    (re.compile(r"【[^【】†\n]*†[^【】\n]*】"), "A citation marker", "note"),
    (re.compile("\ue200[^\ue200\ue201]*\ue201"), "A citation marker of private-use characters", "warning"),
    (re.compile(r"Called the \S+ tool with the following input"), "The echo of a tool call", "warning"),
    (re.compile(r"<path>[^\n<]*</path>\s*(?:> )?<type>"), "An attached file's wrapper", "warning"),
)


def _unsafe(run: Run, at: int, what: str, times: int) -> Remark:
    quote = Quote(max(at - 15, 0), min(at + 15, run.length(run.last_transform)), spells_out=True)
    return Remark("unsafe_character", f"{what} reaches the output", at, at + 1, quote, times=times)


def unsafe_characters(run: Run, *, is_chat: bool) -> Iterator[Remark]:
    text = run.text(run.last_transform)
    for character, what in _UNSAFE.items():
        if (at := text.find(character)) >= 0:
            remark = _unsafe(run, at, what, text.count(character))
            yield remark._replace(severity="note") if is_chat and character == "\x1b" else remark
    if run.padding or run.start or text.isascii():  # no transform that runs in blocks makes a surrogate
        return
    try:
        text.encode()
    except UnicodeEncodeError as error:
        yield _unsafe(run, error.start, "A lone surrogate", len(re.findall("[\ud800-\udfff]", text)))
        message = "MemPalace would crash when it stores the lone surrogate: remove it, or restore its other half"
        yield Remark("not_ingested", message, error.start, error.end, severity="error")


def surviving_chrome(text: str) -> Iterator[Remark]:
    for pattern, what, severity in _CHROME:
        for match in pattern.finditer(text):
            if text[match.start() - 1 : match.start()] != "`":  # a tag in backticks is being talked about
                line = text[match.start() : match.start() + 200].partition("\n")[0]
                quote = Quote(match.start(), match.start() + len(line))
                yield Remark("chrome_survives", f"{what} reaches the output", *match.span(), quote, severity)


def secrets(run: Run, following: str) -> Iterator[Remark]:
    """`following` is the text after a block, which a secret may run on into."""
    length = run.length(run.last_transform)
    for secret in secrets_in(run.text(run.last_transform)[:length] + following):
        if secret.clue_at < length:
            message = f"Something shaped like {'an' if secret.kind[0] == 'A' else 'a'} {secret.kind} would be stored"
            yield Remark("secret", message, secret.clue_at, secret.clue_at + 1)


def is_unremarkable(run: Run) -> bool:
    """Whether no check here has anything to say of its output."""
    text = run.text(run.last_transform)
    return not any(chain(unsafe_characters(run, is_chat=True), surviving_chrome(text), secrets_in(text)))
