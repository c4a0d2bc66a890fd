"""The sample files, which between them give every transform that has code something to change."""

from pathlib import Path

SAMPLES = {
    "lunch.md": "A short note with an invalid byte, mixed line ends, and two steps whose order matters",
    "notes.md": "Windows line ends, stray whitespace, an invalid byte and a NUL",
    "invisibles.txt": "A BOM, zero-width and bidi characters, an ANSI escape, wide text",
    "opencode.tsv": "An OpenCode session with an attached file",
    "claude-code.jsonl": "A Claude Code session that loses a prompt and the middle of a log",
    "chatgpt.json": "A ChatGPT export of two conversations, one with an abandoned branch",
    "slack.json": "A day of a Slack channel",
}
DEFAULT = "lunch.md"


def sample_path(name: str) -> Path:
    """Return the path of a sample file or folder that ships with the package."""
    return Path(__file__).with_name(name)
