"""Conversations from a known script, written in every format. Each word in a script is unique."""

import itertools
import json
from typing import NamedTuple

_ENDINGS = ["", "", "", "é", "日本", "😀", '"', "\\", "/<b>"]
_GAPS = [" "] * 6 + ["\n", "\n\n", "\n  ", "\t"]


class Exchange(NamedTuple):
    """What a format cannot hold is None."""

    prompt: str
    answer: str
    injected: str | None
    thinking: str | None
    tool: tuple[str, str] | None
    aside: str | None  # more of the user's words, in a place where MemPalace does not look
    plan: str | None  # and more of the assistant's
    abandoned: bool

    def turns(self):
        call, result = self.tool or (None, None)
        listed = [
            ("system", "injected", self.injected),
            ("user", "speech", self.prompt),
            ("assistant", "thinking", self.thinking),
            ("assistant", "call", call),
            ("tool", "result", result),
            ("user", "speech", self.aside),
            ("assistant", "speech", self.plan),
            ("assistant", "speech", self.answer),
        ]
        return [(speaker, kind, text, self.abandoned) for speaker, kind, text in listed if text]


def script(rng, features, numbers=None):
    numbers = numbers or itertools.count()

    def words(most=8):
        chosen = [f"w{next(numbers)}x{rng.choice(_ENDINGS)}" for _ in range(rng.randint(1, most))]
        return "".join(word + rng.choice(_GAPS) for word in chosen).strip()

    def perhaps(feature, make=words):
        return make() if feature in features and rng.random() < 0.5 else None

    count = rng.randint(2, 5)
    return [
        Exchange(
            words(),
            words(rng.choice([8, 8, 200])),
            perhaps("injected"),
            perhaps("thinking"),
            perhaps("tool", lambda: (words(), words())),
            perhaps("aside"),
            perhaps("plan", lambda: words(80)),
            bool(0 < number < count - 1 and perhaps("abandoned")),
        )
        for number in range(count)
    ]


def _text(words, kind="text"):
    return {"type": kind, "text": words}


def _linked(exchanges, messages_of):
    """Each message with an id and its parent's. An abandoned exchange is a dead end."""
    ids, eligibility = itertools.count(1), "root"
    for exchange in exchanges:
        parent = eligibility
        for message in messages_of(exchange):
            key = f"n{next(ids)}"
            yield key, parent, message
            parent = key
        eligibility = eligibility if exchange.abandoned else parent


def _blocks(one, plan):
    if one.thinking:
        yield "assistant", {"type": "thinking", "thinking": one.thinking}
    if one.tool:
        yield "assistant", {"type": "tool_use", "id": "t", "name": "Bash", "input": {"text": one.tool[0]}}
        yield "user", {"type": "tool_result", "tool_use_id": "t", "content": one.tool[1]}
    if one.aside:
        yield "queued", one.aside
    if one.plan:
        yield "assistant", {"type": "tool_use", "id": "p", "name": plan[0], "input": {plan[1]: one.plan}}
    yield "assistant", _text(one.answer)


def claude_code(exchanges):
    def records(one):
        added = [_text(f"<system-reminder>{one.injected}</system-reminder>")] if one.injected else []
        yield {"type": "user", "message": {"content": [*added, _text(one.prompt)]}}
        for role, block in _blocks(one, ("ExitPlanMode", "plan")):
            if role == "queued":
                yield {"type": "attachment", "attachment": {"type": "queued_command", "prompt": block}}
            else:
                yield {"type": role, "message": {"content": [block]}}

    return [{"uuid": key, "parentUuid": parent, **record} for key, parent, record in _linked(exchanges, records)]


def claude_ai(exchanges):
    def messages(one):
        yield {"sender": "human", "text": one.prompt, "content": [_text(one.prompt)]}
        yield {"sender": "assistant", "content": [block for _, block in _blocks(one, ("artifacts", "content"))]}

    listed = [{"uuid": key, "parent_message_uuid": parent, **m} for key, parent, m in _linked(exchanges, messages)]
    return {"name": "A chat", "chat_messages": listed}


def chatgpt(exchanges, with_children=True):
    def message(role, parts, **more):
        return {"author": {"role": role}, "content": {"content_type": "text", "parts": parts}, **more}

    def messages(one):
        if one.injected:
            yield message("user", [one.injected], metadata={"is_visually_hidden_from_conversation": True})
        yield message("user", [one.prompt])
        if one.thinking:
            thoughts = {"content_type": "thoughts", "thoughts": [{"content": one.thinking}]}
            yield {"author": {"role": "assistant"}, "content": thoughts}
        if one.tool:
            yield message("assistant", [one.tool[0]], recipient="python")
            yield message("tool", [one.tool[1]])
        yield message("assistant", [one.answer + "\ue200cite\ue202turn0\ue201"])

    nodes = {"root": {"parent": None, "message": None}}
    nodes |= {key: {"parent": parent, "message": m} for key, parent, m in _linked(exchanges, messages)}
    for key, node in nodes.items() if with_children else ():
        node["children"] = [child for child in nodes if nodes[child]["parent"] == key]
    return {"mapping": nodes, "current_node": list(nodes)[-1]}


def codex(exchanges, generation):
    def item(payload):
        return payload if generation == 0 else {"type": "response_item", "payload": payload}

    def said(role, words, *, with_event=True):
        way = "input_text" if role == "user" else "output_text"
        yield item({"type": "message", "role": role, "content": [_text(words, way)]})
        who = "user" if role == "user" else "agent"
        if with_event and generation == 1:
            yield {"type": "event_msg", "payload": {"type": f"{who}_message", "message": words}}
        if with_event and generation == 2:
            completed = {"type": f"{who.title()}Message", "content": [_text(words)]}
            yield {"type": "event_msg", "payload": {"type": "item_completed", "item": completed}}

    records = [{"type": "session_meta", "payload": {"id": "s"}} if generation else {"id": "s"}]
    for one in exchanges:
        if one.injected:
            records += said("user", f"<environment_context>{one.injected}</environment_context>", with_event=False)
        records += said("user", one.prompt)
        if one.thinking:
            records.append(item({"type": "reasoning", "summary": [_text(one.thinking)]}))
        if one.tool:
            records.append(item({"type": "custom_tool_call", "name": "x", "call_id": "c", "input": one.tool[0]}))
            records.append(item({"type": "custom_tool_call_output", "call_id": "c", "output": one.tool[1]}))
        if one.plan:
            records += said("assistant", one.plan, with_event=False)
        records += said("assistant", one.answer)
        if one.abandoned:
            records.append({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}})
    return records


def _gemini_messages(exchanges):
    for number, one in enumerate(exchanges):
        yield {"id": f"u{number}", "type": "user", "content": [{"text": one.prompt}]}
        response = [{"functionResponse": {"response": {"output": one.tool[1]}}}] if one.tool else []
        calls = [{"name": "x", "args": {"text": one.tool[0]}, "result": response}] if one.tool else []
        thoughts = [{"description": one.thinking}] if one.thinking else []
        yield {"id": f"t{number}", "type": "gemini", "content": "", "thoughts": thoughts, "toolCalls": calls}
        yield {"id": f"a{number}", "type": "gemini", "content": one.answer}


def _spoken(exchanges, assistant="assistant"):
    return [pair for one in exchanges for pair in (("user", one.prompt), (assistant, one.answer))]


def _opencode_parts(exchanges):
    for one in exchanges:
        if one.injected:
            yield "user", {**_text(one.injected), "synthetic": True}
        yield "user", _text(one.prompt)
        if one.thinking:
            yield "assistant", _text(one.thinking, "reasoning")
        if one.tool:
            state = {"input": {"text": one.tool[0]}, "output": one.tool[1]}
            yield "assistant", {"type": "tool", "tool": "x", "state": state}
        yield "assistant", _text(one.answer)


def slack(exchanges):
    posts = []
    for one in exchanges:
        forwarded = [{"is_share": True, "text": one.aside}] if one.aside else []
        posts.append({"type": "message", "user": "U1", "text": one.prompt, "attachments": forwarded})
        posts.append({"type": "message", "username": "bot", "bot_id": "B1", "text": one.answer})
    return posts


def aider(exchanges):
    parts = ["# aider chat started at 2026-01-01"]
    for one in exchanges:
        parts += ["\n".join(f"#### {line}" for line in one.prompt.split("\n")), one.answer]
    return "\n\n".join(parts) + "\n"


class Writer(NamedTuple):
    format: str
    features: str
    make: object
    shape: str = "lines"

    def write(self, exchanges, rng):
        made, only_ascii = self.make(exchanges), rng.random() < 0.5
        if self.shape == "value":
            made = json.dumps(made, ensure_ascii=only_ascii, indent=rng.choice([None, 1]))
        elif self.shape == "lines":
            made = "\n".join(json.dumps(record, ensure_ascii=only_ascii) for record in made)
        return made.replace("\n", rng.choice(["\n", "\r\n"])).encode()

    @property
    def suffix(self):
        return {"lines": ".jsonl", "value": ".json"}.get(self.shape, ".md")


_GEMINI_HEADER = {"sessionId": "s", "projectHash": "h"}
_TREE = "injected thinking tool abandoned"
WRITERS = {
    "claude-code": Writer("claude-code", f"{_TREE} aside plan", claude_code),
    "claude-ai": Writer("claude-ai", "thinking tool plan abandoned", claude_ai, "value"),
    "chatgpt": Writer("chatgpt", _TREE, chatgpt, "value"),
    "chatgpt without children": Writer("chatgpt", _TREE, lambda all: chatgpt(all, False), "value"),
    "oldest codex": Writer("codex", "injected thinking tool", lambda all: codex(all, 0)),
    "codex": Writer("codex", "thinking tool plan abandoned", lambda all: codex(all, 1)),
    "newest codex": Writer("codex", "injected thinking tool plan", lambda all: codex(all, 2)),
    "gemini-cli": Writer("gemini-cli", "thinking tool", lambda all: [_GEMINI_HEADER, *_gemini_messages(all)]),
    "older gemini-cli": Writer(
        "gemini-cli", "thinking tool", lambda all: {**_GEMINI_HEADER, "messages": list(_gemini_messages(all))}, "value"
    ),
    "gemini": Writer(
        "gemini",
        "",
        lambda all: {"contents": [{"role": r, "parts": [{"text": t}]} for r, t in _spoken(all, "model")]},
        "value",
    ),
    "pi without a version": Writer(
        "pi", "", lambda all: [{"type": "message", "message": {"role": r, "content": t}} for r, t in _spoken(all)]
    ),
    "continue": Writer(
        "continue", "", lambda all: {"history": [{"role": r, "content": t} for r, t in _spoken(all)]}, "value"
    ),
    "cursor": Writer(
        "cursor",
        "",
        lambda all: [
            {"role": r, "message": {"content": [_text(f"<user_query>\n{t}\n</user_query>" if r == "user" else t)]}}
            for r, t in _spoken(all)
        ],
    ),
    "slack": Writer("slack", "aside", slack, "value"),
    "aider": Writer("aider", "", aider, "text"),
    "opencode": Writer(
        "opencode",
        "injected thinking tool",
        lambda all: "\n".join(f"{role}\t{json.dumps(part)}" for role, part in _opencode_parts(all)),
        "text",
    ),
    "opencode export": Writer(
        "opencode",
        "injected thinking tool",
        lambda all: {
            "info": {"id": "ses_1"},
            "messages": [{"info": {"role": role}, "parts": [part]} for role, part in _opencode_parts(all)],
        },
        "value",
    ),
}
