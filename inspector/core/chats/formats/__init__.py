"""The chat formats. Each module here registers its own `ChatFormat`, so adding a format is adding one module."""

from importlib import import_module
from pathlib import Path

from inspector.core.chats.chat_format import KNOWN_FORMATS

for _module in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    import_module(f"{__name__}.{_module.stem}")

FORMAT_NAMED = KNOWN_FORMATS
FORMATS = sorted(KNOWN_FORMATS.values(), key=lambda chat: chat.rank)
"""Every format, in the order that MemPalace tries them. Those that it has no reader for come last."""
