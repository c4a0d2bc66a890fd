"""The chat formats, in the order that MemPalace tries them. Each module holds all of its quirks."""

from inspector.core.chats.formats import chatgpt, claude_ai, claude_code, codex, continue_dev, gemini, pi, slack, unread

FORMATS = (
    claude_code.FORMAT,
    codex.FORMAT,
    gemini.CLI_FORMAT,
    pi.FORMAT,
    gemini.API_FORMAT,
    claude_ai.FORMAT,
    chatgpt.FORMAT,
    continue_dev.FORMAT,
    slack.FORMAT,
    unread.CURSOR,
    unread.AIDER,
)
FORMAT_NAMED = {chat.name: chat for chat in FORMATS}
