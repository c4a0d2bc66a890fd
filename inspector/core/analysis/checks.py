"""Checks on a pipeline's final text, whichever stage is to blame."""

import re
from collections.abc import Iterator

from inspector.core.accounts.effect import Remark
from inspector.core.runs.run import Run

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
_CHROME = (
    (re.compile(rf"<(?:{_TAG})[\s>]"), "A system tag"),
    (re.compile(r"\[Request interrupted by user|\[\d+ tokens?\] \(ctrl\+o to expand"), "Tool UI text"),
    (re.compile(r"Called the \S+ tool with the following input"), "The echo of a tool call"),
    (re.compile(r"<path>[^\n<]*</path>\s*(?:> )?<type>"), "An attached file's wrapper"),
)


def _unsafe(run: Run, at: int, what: str, times: int) -> Remark:
    last = run.last_transform
    quote = run.text(last)[max(at - 15, 0) : min(at + 15, run.length(last))]
    shown = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in quote)
    return Remark("unsafe_character", f"{what} reaches the output", at, at + 1, shown, times=times)


def unsafe_characters(run: Run) -> Iterator[Remark]:
    text = run.text(run.last_transform)
    for character, what in _UNSAFE.items():
        if (at := text.find(character)) >= 0:
            yield _unsafe(run, at, what, text.count(character))
    if run.padding or run.start or text.isascii():  # no transform that runs in blocks makes a surrogate
        return
    try:
        text.encode()
    except UnicodeEncodeError as error:
        yield _unsafe(run, error.start, "A lone surrogate", len(re.findall("[\ud800-\udfff]", text)))
        message = "MemPalace would crash when it stores the lone surrogate: remove it, or restore its other half"
        yield Remark("not_ingested", message, error.start, error.end, severity="error")


def surviving_chrome(text: str) -> Iterator[Remark]:
    for pattern, what in _CHROME:
        for match in pattern.finditer(text):
            if text[match.start() - 1 : match.start()] != "`":  # a tag in backticks is being talked about
                quote = text[match.start() : match.start() + 200].partition("\n")[0]
                yield Remark("chrome_survives", f"{what} reaches the output", *match.span(), quote)
