"""How a widget asks for a change."""

from textual.message import Message


class Commanded(Message):
    """The user's mouse asks for one of the session's commands."""

    def __init__(self, name: str, *arguments: object) -> None:
        super().__init__()
        self.name = name
        self.arguments = arguments


class Resized(Message):
    """A widget whose text depends on its size needs drawing again."""
