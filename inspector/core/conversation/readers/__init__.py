"""For each format, the turns that its people saw. How MemPalace reads the same formats is in `core.chats`."""

from collections.abc import Callable

from inspector.core.conversation.readers import (
    aider,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    gemini,
    opencode,
    plain,
    slack,
)
from inspector.core.conversation.turn import Turn

READERS: dict[str, Callable[[str], list[Turn]]] = {
    "aider": aider.read,
    "chatgpt": chatgpt.read,
    "claude-ai": claude_ai.read,
    "claude-code": claude_code.read,
    "codex": codex.read,
    "continue": plain.read_continue,
    "cursor": plain.read_cursor,
    "gemini": gemini.read_api,
    "gemini-cli": gemini.read_cli,
    "opencode": opencode.read,
    "pi": plain.read_pi,
    "slack": slack.read,
    "unknown-chat": plain.read_unknown,
}
