"""Seeded inputs for the property tests."""

import json

TEXT_PIECES = [
    *["\n"] * 8, "\r\n", "\r\n", "\r", " ", " ", "  ", "\t", "\x0b", "\x0c", "\x1c", "\x85", "\xa0", "\u2028",
    "\u3000", "\ufeff", "\u200b", "\0", "\x1b", "\x7f", "a", "word", "two words", "é", "日本語", "😀", "\ufffd", "x",
]  # fmt: skip
BAD_BYTES = [b"\xe9", b"\xff", b"\x80", b"\xe2\x80", b"\xf0\x9f\x98", b"\xed\xa0\x80", b"\xc2"]
NOISE = [
    "<system-reminder>be brief</system-reminder>", "<system-reminder a='\n\n'>x\ny</system-reminder> \t",
    "<command-name>", "</command-name>", "<hook_output>a\n \nb</hook_output>", "<command-message>m</command-message>",
    "CURRENT TIME: noon", "> Checking pipeline...", "Ran 2 Stop hooks", "Ran 1 PreToolUse hook, twice", "… +3 lines",
    "…\n+12 lines more", "[40 tokens] (ctrl+o to expand)", "[1 token]\n(ctrl+o to expand)", "\n\n\n\n\n", "> ",
    "▸user\t", "▸", "▹", "\\", '"', "\ud83d", "user\t", "/",
]  # fmt: skip
ODD_VALUES = [
    None,
    True,
    0,
    7,
    1.5,
    float("inf"),
    "",
    " ",
    "user",
    [],
    ["x"],
    [{}],
    {},
    {"text": "t"},
    {"a": [1]},
]


def messy_text(rng, pieces=20):
    return "".join(rng.choices(TEXT_PIECES, k=rng.randint(0, pieces)))


def messy_bytes(rng, pieces=20):
    pool = [piece.encode() for piece in TEXT_PIECES] + BAD_BYTES
    return b"".join(rng.choices(pool, k=rng.randint(0, pieces)))


def noisy_words(rng):
    pool = [*TEXT_PIECES, *NOISE, *["\n"] * 12, *["hello"] * 10]
    return "".join(rng.choices(pool, k=rng.randint(0, 7)))


class Chats:
    """Conversations in every format. `words` supplies all free text."""

    FORMATS = (
        "claude_code",
        "codex",
        "gemini_cli",
        "pi",
        "gemini",
        "claude_ai",
        "chatgpt",
        "continue_dev",
        "slack",
    )

    def __init__(self, rng, words=noisy_words):
        self.rng = rng
        self.words = lambda: words(rng)

    def some(self, make, least=0, most=6):
        return [make() for _ in range(self.rng.randint(least, most))]

    def pick(self, *choices):
        return self.rng.choice(choices)

    def long_text(self):
        return "\n".join(self.words() for _ in range(self.pick(1, 2, 20, 21, 40, 41, 45, 300)))

    def block(self):
        given = {
            "command": self.pick(self.words, self.long_text)(),
            "file_path": self.words(),
            "pattern": self.words(),
            self.pick("path", "glob", "offset"): self.pick("src", "", 3, "4"),
            "limit": self.pick(10, "x", 2.5),
        }
        tool = self.pick("Bash", "Bash", "Read", "Edit", "Write", "Grep", "Glob", "Task", "mcp é")
        result = self.pick(self.long_text, lambda: self.some(self.text_block, 0, 3), lambda: [{"type": "image"}, "s"])
        return self.pick(
            self.text_block,
            self.text_block,
            self.words,
            lambda: {"type": "thinking", "thinking": self.words()},
            lambda: {"type": "tool_use", "id": self.pick("1", "2"), "name": tool, "input": given},
            lambda: {"type": "tool_result", "tool_use_id": self.pick("1", "2", "3"), "content": result()},
        )()

    def text_block(self):
        return {"type": "text", "text": self.words()}

    def content(self):
        return self.words() if self.rng.random() < 0.4 else self.some(self.block, 0, 3)

    def claude_code(self):
        def record():
            kind = self.pick("user", "user", "human", "assistant", "assistant", "assistant", "summary", "attachment")
            queued = {"attachment": {"type": "queued_command", "prompt": self.words()}} if kind == "attachment" else {}
            return {
                "type": kind,
                "message": {"content": self.content()},
                "isMeta": self.rng.random() < 0.1,
                **queued,
            }

        def tool_round():
            call = {
                "type": "tool_use",
                "id": "r",
                "name": self.pick("Bash", "Read", "Grep", "Task"),
                "input": {},
            }
            result = {"type": "tool_result", "tool_use_id": "r", "content": self.long_text()}
            return [
                {"type": kind, "message": {"content": [block]}}
                for kind, block in (("assistant", call), ("user", result))
            ]

        return self.some(record, 1, 8) + self.pick(list, tool_round)()

    def codex(self):
        def event():
            kind = self.pick("user_message", "agent_message", "agent_message", "token_count")
            return {
                "type": self.pick(*["event_msg"] * 5, "response_item"),
                "payload": {"type": kind, "message": self.words()},
            }

        return [{"type": "session_meta", "payload": {}}, *self.some(event, 1, 8)]

    def gemini_cli(self):
        records = self.some(
            lambda: {"type": self.pick("user", "gemini"), "content": self.some(self.text_block, 0, 2)}, 2
        )
        records.insert(self.pick(0, 0, 1), {"type": "session_metadata"})
        return records

    def pi(self):
        def record():
            return {
                "type": "message",
                "message": {"role": self.pick("user", "assistant", "toolResult"), "content": self.content()},
            }

        return [{"type": "session", "version": 3}, *self.some(record, 2)]

    def gemini(self):
        def turn():
            body = self.pick(lambda: {"parts": [self.text_block(), self.words()]}, lambda: {"content": self.content()})
            return {"role": self.pick("user", "model", "model", "assistant"), **body()}

        turns = self.some(turn, 2)
        return self.pick(turns, {"contents": turns}, {"messages": turns})

    def claude_ai(self):
        def message():
            speaker = {self.pick("role", "sender"): self.pick("human", "user", "assistant", "ai", "system")}
            pasted = self.some(lambda: {"extracted_content": self.words()}, 0, 1)
            return {
                **speaker,
                "text": self.words(),
                "content": self.pick(self.content, list)(),
                "attachments": pasted,
            }

        def chat():
            return {self.pick("chat_messages", "messages"): self.some(message, 1)}

        return self.pick(chat, lambda: self.some(chat, 1, 3), lambda: self.some(message, 2))()

    def chatgpt(self):
        def chat():
            nodes = {"root": {"parent": None, "message": None, "children": []}}
            for number in range(self.rng.randint(1, 7)):
                parent = self.pick(*[list(nodes)[-1]] * 8, *nodes)
                author = {"role": self.pick("user", "user", "assistant", "assistant", "tool")}
                message = {"author": author, "content": {"parts": self.some(self.words, 1, 2)}}
                nodes[f"n{number}"] = {"parent": parent, "message": message, "children": []}
                nodes[parent]["children"].append(f"n{number}")
            return {"current_node": list(nodes)[-1], "mapping": nodes}

        return self.pick(chat, lambda: self.some(chat, 1, 3))()

    def continue_dev(self):
        return {
            "history": self.some(
                lambda: {"role": self.pick("user", "assistant", "tool", "system"), "content": self.content()},
                2,
                8,
            )
        }

    def slack(self):
        def post():
            speaker = {self.pick("user", "username"): self.pick("U1", "U2", "U3", " [b]\n", "")}
            return {"type": self.pick(*["message"] * 6, "join"), **speaker, "text": self.words()}

        return self.some(post, 2, 8)

    def disturb(self, value, damage):
        """Shuffle keys, and drop or mistype a share of the fields."""
        if self.rng.random() < damage:
            return self.pick(*ODD_VALUES)
        if isinstance(value, list):
            return [self.disturb(item, damage) for item in value]
        if isinstance(value, dict):
            keys = self.rng.sample(list(value), len(value))
            return {key: self.disturb(value[key], damage) for key in keys if self.rng.random() >= damage}
        return value

    def file(self, chat_format, damage=0.0):
        value = self.disturb(getattr(self, chat_format)(), damage)
        style = {"ensure_ascii": self.pick(True, False), "separators": self.pick((",", ":"), (", ", ": "))}
        if chat_format in self.FORMATS[:4] and isinstance(value, list):
            lines = [json.dumps(record, **style) for record in value]
            if damage and lines and self.rng.random() < 0.3:
                lines.insert(
                    self.rng.randrange(len(lines)),
                    self.pick("", lines[0][:-3], "[1]", "status", "> a\n> b\n >"),
                )
            text = self.pick("\n", "\n", "\r\n", "\r", "\xa0\n ").join(lines)
        else:
            text = json.dumps(value, indent=self.pick(None, 1), **style)
        return (self.pick("", "", "\ufeff", "\n") + text + self.pick("", "\n")).encode("utf-8", "backslashreplace")


def role_stream(turns):
    return "\n".join(f"{role}\t{json.dumps({'type': 'text', 'text': body})}" for role, body in turns).encode()
