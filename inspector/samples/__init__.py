"""Small files that between them make every concrete transform do something."""

from pathlib import Path

SAMPLES = {
    "notes.md": "Windows line ends, stray whitespace, an invalid byte and a NUL",
    "invisibles.txt": "A BOM, zero-width and bidi characters, an ANSI escape, wide text",
    "opencode.tsv": "An OpenCode session with an attached file",
    "claude-code.jsonl": "A Claude Code session that loses a prompt and the middle of a log",
    "chatgpt.json": "A ChatGPT export of two conversations, one with an abandoned branch",
    "slack.json": "A day of a Slack channel",
}
DEFAULT = "notes.md"


def sample_path(name: str) -> Path:
    return Path(__file__).with_name(name)
