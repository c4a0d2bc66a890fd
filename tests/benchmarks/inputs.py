"""Generated inputs. Each opens with FIRST, which tells a benchmark that the first screen is up."""

import json
import random
from base64 import b64encode

FIRST = "Zebrafirst"
MIB = 1 << 20
_ROUND = "ROUND---"  # in a record's id, and replaced in each repeat
WORDS = ["the", "a", "of", "to", "and", "in", "that", "is", "for", "with", "build", "test", "server", "cache"]
WORDS += ["request", "error", "value", "thread", "update", "config", "file"]


def _sentence(rng, most=14):
    return " ".join(rng.choices(WORDS, k=rng.randint(3, most)))


def _prose(rng, lines):
    return "\n".join(_sentence(rng) for _ in range(lines))


def _messy(rng):
    if rng.random() < 0.15:
        return rng.choice([b"\r\n", b" \r\n", b"\r\n\r\n\r\n"])
    odd = rng.choices([b"", " café".encode(), b" caf\xe9"], [200, 6, 1])[0]
    return (
        rng.choice([b"", b"", b"  ", b"\t"]) + _sentence(rng).encode() + odd + rng.choice([b"", b"", b"  "]) + b"\r\n"
    )


def _cjk(rng):
    return ("".join(chr(rng.randint(0x4E00, 0x5FFF)) for _ in range(rng.randint(8, 30))) + "。\u3000\r\n").encode()


def _opencode(rng):
    part = rng.choice(
        [{"type": "text", "text": _prose(rng, 6)}] * 2 + [{"type": "tool", "state": {"output": _prose(rng, 20)}}]
    )
    return f"{rng.choice(['user', 'assistant', 'assistant'])}\t{json.dumps(part)}\n".encode()


def _picture(rng):
    data = b64encode(rng.randbytes(rng.randint(20_000, 90_000))).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def _transcript(rng):
    """A prompt and the work on it, shaped like Claude Code's own records: one to a block, each naming its parent."""
    reminder = "<system-reminder>Be brief.</system-reminder>\n" * (rng.random() < 0.2)
    prompt = reminder + _prose(rng, 2)
    said = [{"type": "text", "text": prompt}, _picture(rng)] if rng.random() < 0.06 else prompt
    turns = [("user", said, {"isMeta": rng.random() < 0.02})]
    for _ in range(rng.randint(0, 6)):
        call, tool = f"toolu_{rng.getrandbits(64):x}", rng.choice(["Bash", "Read", "Grep", "Edit"])
        result = _prose(rng, rng.choice([2, 5, 20, 70, 250])) + rng.choice(["", " → done ✓"])
        given = {"command": _sentence(rng), "file_path": "/src/a.py"}
        turns += [("assistant", [{"type": "thinking", "thinking": _prose(rng, 5)}], {})] * (rng.random() < 0.4)
        turns += [("assistant", [{"type": "text", "text": _prose(rng, 2)}], {})] * (rng.random() < 0.5)
        turns.append(("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}], {}))
        answer = {"type": "tool_result", "tool_use_id": call, "content": result}
        turns.append(("user", [answer], {"toolUseResult": {"stdout": result}}))
    turns.append(("assistant", [{"type": "text", "text": _prose(rng, 8) + rng.choice(["", "", " 🎉"])}], {}))
    about = {"cwd": "/src", "sessionId": "s" * 36, "version": "2.0.0", "timestamp": "2026-01-01T00:00:00Z"}
    usage = {"model": "m" * 24, "usage": dict.fromkeys(("input_tokens", "cache_read_tokens", "output_tokens"), 1234)}
    lines, parent = [], None
    for role, content, more in turns:
        key = f"{_ROUND}{rng.getrandbits(112):028x}"
        message = {"role": role, "content": content, **(usage if role == "assistant" else {})}
        record = {"parentUuid": parent, **about, "type": role, "message": message, "uuid": key, **more}
        lines.append(json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n")
        parent = key
    return "".join(lines).encode()


TEXTS = {
    "messy": _messy,
    "sparse": lambda rng: (_sentence(rng) + " " * (rng.random() < 0.0005) + "\n").encode(),
    "repetitive": lambda rng: b"the same line again" + b" " * (rng.random() < 0.01) + b"\n",
    "one line": lambda rng: (_sentence(rng) + " ").encode(),
    "cjk": _cjk,
}
CHATS = {"opencode": _opencode, "transcript": _transcript}
_OPENINGS = {
    "opencode": f'user\t{{"type": "text", "text": "{FIRST}"}}\n',
    "transcript": f'{{"type": "user", "message": {{"content": "{FIRST}"}}}}\n',
}


def content(kind, size, seed=0):
    """Past 1 MiB the same units repeat, so that the sizes are comparable."""
    rng, units, length = random.Random(seed), [], 0
    while length < min(size, MIB):
        units.append((TEXTS | CHATS)[kind](rng))
        length += len(units[-1])
    unit = b"".join(units)
    rounds = (unit.replace(_ROUND.encode(), b"%08x" % number) for number in range(max(size // MIB, 1)))
    return b"".join([_OPENINGS.get(kind, f" {FIRST} ").encode(), *rounds])


def path_of(folder, kind, mib):
    path = folder / f"{kind.replace(' ', '-')}-{mib}.{'jsonl' if kind in CHATS else 'txt'}"
    if not path.exists():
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
