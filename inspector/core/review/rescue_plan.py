"""Where a rescue puts each wing's transcripts, and the commands that mine them."""

import os
import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from inspector.core.advised_commands import mine_arguments
from inspector.core.mining.selection import Selector
from inspector.core.mining.settings import FileOptions

_LONGEST_NAME = 50
_PLAIN_NAME = re.compile(rf"[a-z0-9_][a-z0-9_-]{{0,{_LONGEST_NAME - 1}}}")  # some file systems ignore case
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")


def rescue_folder_for(palace: Path) -> Path:
    """Give the folder that a plan rescues into: `rescued`, beside the palace's folder."""
    return Path(os.path.abspath(palace)).parent / "rescued"


def _is_skipped_by_a_mine(name: str) -> bool:
    exclusion = Selector(Path(), FileOptions(), "convos").eligibility_of((name, "chat.md")).convos
    return exclusion is not None and exclusion.by_design  # and not merely because there is no such file yet


def wing_folder(target: Path, wing: str) -> Path:
    """Give the folder of one wing's transcripts. It has the wing's own name where that is safe on any system.

    Any other name ends in `+` and a hash, which no plain name does, so two wings never share a folder.
    """
    if _PLAIN_NAME.fullmatch(wing) and not _WINDOWS_DEVICE.fullmatch(wing) and not _is_skipped_by_a_mine(wing):
        return target / wing
    readable = re.sub(r"[^a-z0-9_]+", "-", wing.lower()).strip("-")[:_LONGEST_NAME] or "wing"
    return target / f"{readable}+{sha256(wing.encode('utf-8', 'surrogatepass')).hexdigest()[:8]}"


def mines_for(target: Path, wings: Iterable[str], palace: Path | None) -> list[list[str]]:
    """Give the commands that mine a rescue into `target`, one for each wing. With no palace, they name none."""
    return [mine_arguments(wing_folder(target, wing), "convos", wing, palace) for wing in sorted(set(wings))]
