"""The folder that rescued chats go to. A record in it tells our own files from anybody else's."""

import json
import os
import re
from hashlib import sha256
from itertools import count
from pathlib import Path

from inspector.core.disk.files import read_bytes, read_versioned
from inspector.core.errors import InspectorError
from inspector.core.saving import A_TRANSCRIPT, RESCUE_RECORD, refuse_palace, save

_VERSION = 1
_LONGEST_NAME = 60


class RescueFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        real = Path(os.path.realpath(path))
        refuse_palace(path)
        if real.exists() and not real.is_dir():
            raise InspectorError(f"{path} is not a folder: name a folder for the transcripts, new or old")
        self._files: dict[str, dict[str, str]] = {}  # by name: its `source` and `sha256`
        if (path / RESCUE_RECORD).exists():
            files = read_versioned(path / RESCUE_RECORD, "rescue record", _VERSION, "move it away").get("files")
            listed = files.items() if isinstance(files, dict) else ()
            self._files = {name: entry for name, entry in listed if isinstance(entry, dict)}

    def _is_free(self, name: str, source: str) -> bool:
        """A file that was edited or made read-only since we wrote it is no longer ours."""
        path = self.path / name
        if not os.path.lexists(path):
            return True
        if (
            path.is_symlink()
            or not path.is_file()
            or not path.stat().st_mode & 0o222
            or self._files.get(name, {}).get("source") != source
        ):
            return False
        return self._files[name].get("sha256") == sha256(read_bytes(path)).hexdigest()

    def write(self, title: str, source: str, data: bytes) -> Path:
        """Under the first free name. The same source gets the same name again."""
        stem = re.sub(r"[^\w.-]+", "-", title).strip(".-")[:_LONGEST_NAME] or "chat"
        names = (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))
        name = next(name for name in names if self._is_free(name, source))
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = (error.strerror or str(error)).lower()
            raise InspectorError(f"cannot make {self.path}: {cause}; choose another place") from None
        save(self.path / name, data, updates=A_TRANSCRIPT)
        self._files[name] = {"source": source, "sha256": sha256(data).hexdigest()}
        return self.path / name

    def save_record(self) -> None:
        if self._files:
            save(self.path / RESCUE_RECORD, json.dumps({"version": _VERSION, "files": self._files}, indent=1).encode())
