"""Finding the call that a tool's result answers, when that is on a line before the ones being read."""

import re
from contextlib import suppress
from typing import Any

from inspector.core.chats.content import UNKNOWN_TOOL
from inspector.core.chats.formats.claude_code import calls_in
from inspector.core.chats.model import Document
from inspector.core.errors import NotIngested

_STRETCH_BYTES = 16 * 1024
_CALL = re.compile(rb'tool_use"')

_Calls = dict[Any, list[tuple[int, Any]]]  # by id: the offset of each line that makes it, and the tool


class EarlierCalls:
    """It looks backwards, a stretch at a time. The call is nearly always on the line before."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._stretches: dict[int, _Calls] = {}

    def _calls_in(self, stretch: int) -> _Calls:
        if stretch not in self._stretches:
            data, calls = self._data, _Calls()
            clues = _CALL.finditer(data, stretch * _STRETCH_BYTES, (stretch + 1) * _STRETCH_BYTES + len(_CALL.pattern))
            for start in dict.fromkeys(data.rfind(b"\n", 0, clue.start()) + 1 for clue in clues):
                end = data.find(b"\n", start)
                line = data[start : end if end >= 0 else None].decode("utf-8-sig", "replace")
                with suppress(NotIngested):  # the reading of that line says so
                    for record in Document(line.replace("\r", "\n")).records:
                        for call_id, tool in calls_in(record).items():
                            calls.setdefault(call_id, []).append((start, tool))
            self._stretches[stretch] = calls
        return self._stretches[stretch]

    def tool_named(self, before: int, call_id: Any) -> Any:
        for stretch in range(before // _STRETCH_BYTES, -1, -1):
            for start, tool in reversed(self._calls_in(stretch).get(call_id, ())):
                if start < before:
                    return tool
        return UNKNOWN_TOOL
