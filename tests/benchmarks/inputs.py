"""Generated inputs. Each opens with FIRST, which tells a benchmark that the first screen is up."""

import json
import random
import re
from functools import partial

from benchmarks.producers import ROUND, chatgpt, claude_ai, claude_code, prose, sentence

FIRST = "Zebrafirst"
MIB = 1 << 20
_ID = re.compile(rb'(?<=")[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")|(?<="toolu_)\w{8}|(?<="msg_)\w{8}')


def _messy(rng):
    if rng.random() < 0.15:
        return rng.choice([b"\r\n", b" \r\n", b"\r\n\r\n\r\n"])
    odd = rng.choices([b"", " café".encode(), b" caf\xe9"], [200, 6, 1])[0]
    return rng.choice([b"", b"", b"  ", b"\t"]) + sentence(rng).encode() + odd + rng.choice([b"", b"", b"  "]) + b"\r\n"


def _cjk(rng):
    return ("".join(chr(rng.randint(0x4E00, 0x5FFF)) for _ in range(rng.randint(8, 30))) + "。\u3000\r\n").encode()


def _opencode(rng):
    part = rng.choice(
        [{"type": "text", "text": prose(rng, 6)}] * 2 + [{"type": "tool", "state": {"output": prose(rng, 20)}}]
    )
    return f"{rng.choice(['user', 'assistant', 'assistant'])}\t{json.dumps(part)}\n".encode()


TEXTS = {
    "messy": _messy,
    "sparse": lambda rng: (sentence(rng) + " " * (rng.random() < 0.0005) + "\n").encode(),
    "repetitive": lambda rng: b"the same line again" + b" " * (rng.random() < 0.01) + b"\n",
    "one line": lambda rng: (sentence(rng) + " ").encode(),
    "cjk": _cjk,
}
CHATS = {"opencode": _opencode, "transcript": claude_code}
BUNDLES = {"chatgpt": chatgpt, "claude-ai": claude_ai, "raw chatgpt": partial(chatgpt, has_children=False)}
REAL = "real session"  # the file that `--session` names
_OPENINGS = {
    "opencode": f'user\t{{"type": "text", "text": "{FIRST}"}}\n',
    "transcript": f'{{"type": "user", "message": {{"content": "{FIRST}"}}}}\n',
}


def _repeated(unit, size):
    """Repeat some records to a size, with ids that differ each time."""
    return (unit.replace(ROUND.encode(), b"%08x" % number) for number in range(max(round(size / len(unit)), 1)))


def content(kind, size, seed=0):
    """Past 1 MiB the same units repeat, so that the sizes are comparable."""
    rng, units, length = random.Random(seed), [], 0
    while length < min(size, MIB):
        units.append((TEXTS | CHATS | BUNDLES)[kind](rng))
        length += len(units[-1])
    if kind in BUNDLES:
        opening = BUNDLES[kind](random.Random(seed), FIRST)
        return b"[%b]" % b", ".join([opening, *_repeated(b", ".join(units), size)])
    return b"".join([_OPENINGS.get(kind, f" {FIRST} ").encode(), *_repeated(b"".join(units), size)])


def use_session(folder, path):
    """Make a real Claude Code session the unit of the kind `REAL`."""
    (folder / REAL).write_bytes(_ID.sub(ROUND.encode(), path.read_bytes()).rstrip() + b"\n")


def sessions_in(folder):
    return ["transcript", REAL] if (folder / REAL).exists() else ["transcript"]


def path_of(folder, kind, mib):
    suffix = "json" if kind in BUNDLES else "txt" if kind in TEXTS else "jsonl"
    path = folder / f"{kind.replace(' ', '-')}-{mib}.{suffix}"
    if path.exists():
        return path
    if kind == REAL:
        path.write_bytes(
            b"".join([_OPENINGS["transcript"].encode(), *_repeated((folder / REAL).read_bytes(), mib * MIB)])
        )
    else:
        path.write_bytes(content(kind, mib * MIB))
    return path


def _chat(said):
    records = ({"type": role, "message": {"content": text}} for role, text in (("user", said), ("assistant", "ok")))
    return "\n".join(map(json.dumps, records)).encode()


# Built to make a careless pattern quadratic.
AWKWARD = {
    "spaces": lambda size: b"a" + b" " * size + b"b",
    "blank lines": lambda size: b"a" + b" \n" * (size // 2) + b"b",
    "backslashes": lambda size: _chat("\\" * (size // 2)),
    "unclosed tags": lambda size: _chat("<system-reminder>\n" * (size // 18) + "\n</system-reminder>"),
    "unfinished tags": lambda size: _chat("<system-reminder \n" * (size // 18) + "</system-reminder>"),
    "spaces in a chat": lambda size: _chat("a" + " " * size + "[1 tokens] (ctrl+o"),
    "blank lines in a chat": lambda size: _chat("…" + "\n " * (size // 3) + "<path>x</path>"),
    "hook lines": lambda size: _chat("x\n" + "CURRENT TIME: now\n" * (size // 18)),
    "tool echoes": lambda size: b'user\t{"type": "text", "text": "' + b"Called the " * (size // 11) + b'"}',
    "open brackets": lambda size: b"[" * size,
}
