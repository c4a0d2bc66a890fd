"""Chats in the shape and the mix that their programs write, with random words."""

import json
import uuid
from base64 import b64encode

ROUND = "ROUND---"  # in ids and prompts, and replaced in each repeat
WORDS = ["the", "a", "of", "to", "and", "in", "that", "is", "for", "with", "build", "test", "server", "cache"]
WORDS += ["request", "error", "value", "thread", "update", "config", "file"]


def sentence(rng, most=14):
    return " ".join(rng.choices(WORDS, k=rng.randint(3, most)))


def prose(rng, lines):
    return "\n".join(sentence(rng) for _ in range(lines))


def _id(rng):
    return ROUND + str(uuid.UUID(int=rng.getrandbits(128)))[8:]


def _answer(rng, lines):
    return prose(rng, lines) + rng.choice(["", "", ' "done" ✓', " 🎉"])


def _tool_use(rng):
    """Give a tool, its input, the text of its result, and Claude Code's own second copy of that."""
    tool = rng.choices(["TodoWrite", "Glob", "Read", "Bash", "Edit"], [6, 3, 3, 5, 2])[0]
    if tool == "TodoWrite":
        todos = [{"content": sentence(rng, 9), "status": "pending", "activeForm": "実装を確認する"} for _ in range(4)]
        return tool, {"todos": todos}, prose(rng, 4), {"oldTodos": todos, "newTodos": todos}
    if tool == "Glob":
        names = [f"/src/{rng.choice(WORDS)}.py" for _ in range(rng.choice([1, 2, 30]))]
        return tool, {"pattern": "**/*.py"}, "\n".join(names), {"filenames": names, "durationMs": 20}
    text = prose(rng, rng.choice([5, 10, 20, 30, 450] if tool == "Bash" else [10, 30, 100]))
    if tool == "Bash":
        return tool, {"command": sentence(rng, 50), "description": sentence(rng)}, text, {"stdout": text, "stderr": ""}
    if tool == "Read":
        numbered = "\n".join(f"{number:6}→{line}" for number, line in enumerate(text.split("\n"), 1))
        return tool, {"file_path": "/src/a.py"}, numbered, {"type": "text", "file": {"content": text}}
    edit = {"file_path": "/src/a.py", "old_string": prose(rng, 5), "new_string": prose(rng, 9)}
    return tool, edit, prose(rng, 10), {"originalFile": text, "structuredPatch": [{"lines": text.split("\n")}]}


def _work(rng, calls, *, is_subagent=False):
    """Yield the role, the content and the other fields of each record of the work on one prompt."""
    for _ in range(calls):
        call = f"toolu_{ROUND}{rng.getrandbits(64):x}"
        if rng.random() < 0.1:
            yield "assistant", [{"type": "thinking", "thinking": prose(rng, 5)}], {}
        if rng.random() < 0.2:
            yield "assistant", [{"type": "text", "text": prose(rng, 3)}], {}
        if not is_subagent and rng.random() < 0.15:
            brief, report = prose(rng, 10), [{"type": "text", "text": _answer(rng, 30)}]
            yield "assistant", [{"type": "tool_use", "id": call, "name": "Task", "input": {"prompt": brief}}], {}
            inner = [("user", brief, {}), *_work(rng, rng.randint(2, 6), is_subagent=True), ("assistant", report, {})]
            yield from ((role, content, more | {"isSidechain": True}) for role, content, more in inner)
            result, copy = report, {"content": report, "totalTokens": 20000}
        else:
            tool, given, result, copy = _tool_use(rng)
            yield "assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}], {}
        yield "user", [{"tool_use_id": call, "type": "tool_result", "content": result}], {"toolUseResult": copy}


def _prompt(rng):
    if rng.random() < 0.3:
        yield "user", "<command-message>review is running…</command-message>\n<command-name>/review</command-name>", {}
        yield "user", [{"type": "text", "text": prose(rng, 90)}], {"isMeta": True}
    elif rng.random() < 0.03:
        data = b64encode(rng.randbytes(rng.randint(20_000, 90_000))).decode()
        picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
        yield "user", [{"type": "text", "text": prose(rng, 2)}, picture], {}
    else:
        yield "user", "<system-reminder>Be brief.</system-reminder>\n" * (rng.random() < 0.2) + prose(rng, 2), {}


def claude_code(rng):
    """A prompt and the work on it: a record to a block, each naming its parent."""
    turns = [
        *_prompt(rng),
        *_work(rng, rng.randint(0, 20)),
        ("assistant", [{"type": "text", "text": _answer(rng, 20)}], {}),
    ]
    about = {"isSidechain": False, "userType": "external", "cwd": "/src", "sessionId": "s" * 36, "version": "2.0.0"}
    tokens = dict.fromkeys(("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"), 12345)
    cached = dict.fromkeys(("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"), 12345)
    usage = {**tokens, "cache_creation": cached, "output_tokens": 263, "service_tier": "standard"}
    lines, parents = [], {}
    for role, content, more in turns:
        key, is_subagent = _id(rng), "isSidechain" in more
        message = {"role": role, "content": content}
        if role == "assistant":
            message |= {"id": _id(rng), "type": "message", "model": "m" * 24, "stop_reason": None, "usage": usage}
            more |= {"requestId": "r" * 28}
        record = {"parentUuid": parents.get(is_subagent), **about, "type": role, "message": message, "uuid": key}
        record |= {"gitBranch": "main", "timestamp": "2026-01-01T00:00:00.000Z", **more}
        lines.append(json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n")
        parents[is_subagent] = key
        if not is_subagent:
            parents.pop(True, None)
    return "".join(lines).encode()


def _chatgpt_message(rng, role, text, **metadata):
    empty = {"citations": [], "content_references": [], "message_type": None}
    facts = {"model_slug": "gpt-4o", "parent_id": _id(rng), "request_id": "r" * 20, "timestamp_": "absolute"}
    return {
        "id": _id(rng),
        "author": {"role": role, "name": None, "metadata": {}},
        "create_time": 1727699286.491499,
        "update_time": None,
        "content": {"content_type": "text", "parts": [text]},
        "status": "finished_successfully",
        "end_turn": role == "assistant",
        "weight": 1.0,
        "metadata": empty | facts | metadata,
        "recipient": "all",
        "channel": None,
    }


def chatgpt(rng, topic="Chat", *, has_children=True):
    """One conversation of an export, with some searches and some retried answers. Newer exports have no children."""
    nodes = {}

    def add(parent, message):
        key = _id(rng)
        nodes[key] = {"id": key, "message": message, "parent": parent, **({"children": []} if has_children else {})}
        if parent and has_children:
            nodes[parent]["children"].append(key)
        return key

    at = add(add(None, None), _chatgpt_message(rng, "system", "", is_visually_hidden_from_conversation=True))
    for _ in range(rng.choice([1, 1, 2, 3, 5, 12])):
        at = add(at, _chatgpt_message(rng, "user", f"{topic} {prose(rng, rng.choice([1, 2, 20]))} {ROUND}"))
        if rng.random() < 0.15:
            pages = [{"type": "webpage", "title": sentence(rng), "text": prose(rng, 10)} for _ in range(15)]
            at = add(at, _chatgpt_message(rng, "tool", prose(rng, 100), _cite_metadata={"metadata_list": pages}))
        if rng.random() < 0.03:
            add(at, _chatgpt_message(rng, "assistant", _answer(rng, 30)))
        at = add(at, _chatgpt_message(rng, "assistant", _answer(rng, rng.choice([10, 40, 80]))))
    about = {"title": f"{topic} {sentence(rng, 5)}", "create_time": 1727699286.4, "mapping": nodes, "current_node": at}
    return json.dumps(about | {"safe_urls": [], "is_archived": False, "id": _id(rng)}).encode()


def claude_ai(rng, topic="Chat"):
    """One conversation of an export, in which each message has its text twice, and a few have an attachment."""
    when = dict.fromkeys(("created_at", "updated_at"), "2026-01-01T00:00:00.000000Z")

    def message(sender, text, attachments=()):
        times = dict.fromkeys(("start_timestamp", "stop_timestamp"), when["created_at"])
        block = {**times, "type": "text", "text": text, "citations": []}
        said = {"uuid": _id(rng), "text": text, "content": [block], "sender": sender}
        return said | when | {"attachments": attachments, "files": []}

    messages = []
    for _ in range(rng.choice([1, 1, 2, 3, 5, 12])):
        pasted = [{"file_name": "paste.txt", "extracted_content": prose(rng, 150)}] * (rng.random() < 0.05)
        messages.append(message("human", f"{topic} {prose(rng, rng.choice([1, 2, 20]))} {ROUND}", pasted))
        messages.append(message("assistant", _answer(rng, rng.choice([10, 40, 80]))))
    return json.dumps(
        {"uuid": _id(rng), "name": f"{topic} {sentence(rng, 5)}", **when, "chat_messages": messages}
    ).encode()
