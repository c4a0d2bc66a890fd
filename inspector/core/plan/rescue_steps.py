"""The steps of a plan that write files beside the palace, and then mine those: rescued chats and converted text."""

import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from inspector.core.advised_commands import conversion_arguments, rescue_arguments
from inspector.core.finding_kinds import FindingKind
from inspector.core.palace.rescued_speech import needs_rescue
from inspector.core.palace.stored_source import StoredSource
from inspector.core.plan.commands import Hazard, PlannedMine, real_path
from inspector.core.plan.holdings import transcripts_in
from inspector.core.plan.planner import Planner
from inspector.core.review.rescue import chats_under
from inspector.core.review.rescue_plan import rescue_folder_for, wing_folder
from inspector.core.runs.request import Request
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Source
from inspector.core.system.encodings import wide_encoding
from inspector.core.system.errors import InspectorError
from inspector.core.trace.trace import Trace


def _items_with_speech(path: Path) -> list[str]:
    """List the items of a file that a rescue would write a transcript of. A file that is one chat has the item ""."""
    try:
        chats = (chat for chat in chats_under([path]) if isinstance(chat, Source))
        return [chat.item or "" for chat in chats if any(turn.is_spoken for turn in Conversation(chat.as_chat()).turns)]
    except InspectorError:
        return []


class Rescues:
    """The rescues of one plan. They are gathered first, so that each wing's folder is mined once, after them all."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._target = real_path(rescue_folder_for(planner.palace))
        self._whole: dict[str, dict[Path, list[str]]] = defaultdict(dict)  # by wing: each file's items, or [] for all
        self._lost: dict[str, list[Path]] = defaultdict(list)
        self._waiting: set[str] = set()  # the wings whose transcripts are written, but not mined
        self._unmined: dict[str, set[Path]] = {}

    def _is_up_to_date(self, path: Path) -> bool:
        """Tell whether the palace has a transcript of a file that was written since the file last changed."""
        transcripts = (one.path for one in self._planner.holdings.transcripts_of(path))
        return any(one.is_file() and one.stat().st_mtime >= path.stat().st_mtime for one in transcripts)

    def in_place_of(self, path: Path, wing: str) -> None:
        """Rescue all of a chat that is not to be mined itself. An earlier transcript may be an only copy, and stays."""
        planner = self._planner
        done = {one.item for one in planner.holdings.transcripts_of(path)}
        items = _items_with_speech(path)
        if new := [item for item in items if item not in done]:
            self._whole[wing][path] = new if done else []
        elif items and not self._is_up_to_date(path):
            planner.plan.leave_out(Hazard.RESCUED_BEFORE, path)
        if items:
            planner.rescued_whole.add(path)

    def beside(self, paths: Iterable[Path]) -> None:
        """Rescue the speech that is dropped of these chats, of those that the palace has or that the plan mines."""
        planner = self._planner
        for path in sorted(paths):
            if mined := [one for one in planner.holdings.of(path) if one.filing.writer.mode == "convos"]:
                self._beside_stored(mined[0])
            elif path in planner.filed and planner.has(path, "convos", FindingKind.SPEECH_DROPPED):
                self._lost[planner.filed[path]].append(path)

    def _beside_stored(self, stored: StoredSource) -> None:
        planner, path, wing = self._planner, stored.path, stored.filing.wing
        entry = planner.holdings.audited(stored)
        if not entry.has(FindingKind.SPEECH_DROPPED, FindingKind.RAW_FALLTHROUGH):
            return
        if stored.has_changed and entry.verdict != "conforms" and path not in planner.filed:
            return  # the findings are about a file that the palace does not hold
        if not entry.is_chat:  # a mine takes an OpenCode export for plain text
            self.in_place_of(path, wing)
        elif needs_rescue(stored, stored.trace()):
            self._lost[wing].append(path)
        elif self._unmined_in(wing):
            self._waiting.add(wing)

    def _unmined_in(self, wing: str) -> set[Path]:
        """Find the transcripts in a wing's folder that the palace does not have."""
        if wing not in self._unmined:
            written = (one.path for one in transcripts_in(self._mine_of(wing).path))
            self._unmined[wing] = {path for path in written if path.is_file() and not self._planner.holdings.of(path)}
        return self._unmined[wing]

    def _mine_of(self, wing: str) -> PlannedMine:
        return PlannedMine(wing_folder(self._target, wing), "convos", wing)

    def _hazards_in(self, wing: str) -> dict[Path, Hazard]:
        """Find the files of a wing's folder that forbid its mine."""
        planner, mine = self._planner, self._mine_of(wing)
        if not mine.path.is_dir():
            return {}
        found, ours = {}, {one.path for one in transcripts_in(mine.path)}
        for path in mine.files():
            if planner.holdings.is_skipped(path, "convos"):
                continue
            if path not in ours:
                hazard = planner.hazard(path, mine, is_wanted=False)
            elif planner.holdings.of(path):
                hazard = planner.holdings.refiling_hazard(path, mine)
            else:
                hazard = Hazard.MAYBE_DELETED if path.stat().st_mtime < planner.holdings.last_written else None
            if hazard:
                found[path] = hazard
        return found

    def _rescues_of_lost_speech(self, wings: Collection[str], from_palace: bool) -> list[list[str]]:
        palace, target = self._planner.palace, self._target
        if from_palace and wings and len(wings) == len(self._lost):
            return [rescue_arguments([palace], target, None)]
        return [rescue_arguments(self._lost[wing], target, wing, "--only-lost") for wing in wings]

    def add_to_plan(self, *, from_palace: bool = False) -> None:
        """Add the rescues, and then a mine of each wing's folder. With `from_palace`, one rescue names the palace."""
        planner, wings = self._planner, []
        for wing in sorted({*self._whole, *self._lost, *self._waiting}):
            hazards = self._hazards_in(wing)
            wings += [] if hazards else [wing]
            for path, hazard in hazards.items():
                planner.plan.leave_out(hazard, path)
        commands = self._rescues_of_lost_speech([wing for wing in wings if wing in self._lost], from_palace)
        for wing in wings:
            folder, files = self._mine_of(wing).path, self._whole[wing]
            if entire := sorted(path for path, items in files.items() if not items):
                commands.append(rescue_arguments(entire, folder, None))
            for path, items in files.items():
                commands += (rescue_arguments([path], folder, None, f"--item={item}") for item in items)
        planner.plan.commands += commands
        for wing in wings:
            planner.add(self._mine_of(wing), ())


def _is_garbled_throughout(planner: Planner, path: Path) -> bool:
    """Tell whether a file's drawers are past reading, so that a converted copy would not store its text twice."""
    source = open_as_mined(path)
    if wide_encoding(source.data):
        return True
    trace = Trace(source, Request(mining=planner.options._replace(mode="projects")).pipeline_for(source))
    return all(4 * text.count("\ufffd") >= len(text) for text in trace.drawer_contents or ())


def _can_convert(planner: Planner, path: Path, encoding: str) -> bool:
    try:
        path.read_bytes().decode(encoding)
        return _is_garbled_throughout(planner, path)
    except (OSError, UnicodeError, LookupError, InspectorError):
        return False


def convert_copies(planner: Planner, garbled: Mapping[Path, tuple[str, str]]) -> None:
    """Add the steps that store UTF-8 copies of files. Each file comes with its wing and its encoding."""
    if sys.platform != "linux" or not shutil.which("iconv"):  # elsewhere, iconv cannot be told a file to write
        return
    copies: dict[str, dict[Path, list[str]]] = defaultdict(dict)
    target = rescue_folder_for(planner.palace).with_name("converted")
    for path, (wing, encoding) in sorted(garbled.items()):
        name = f"{path.stem[:60]}-{sha256(os.fsencode(path)).hexdigest()[:8]}.txt"
        copy = real_path(wing_folder(target, wing) / name)
        if not planner.holdings.of(copy) and _can_convert(planner, path, encoding):
            copies[wing][copy] = [] if copy.exists() else conversion_arguments(path, encoding, copy)
    for wing, conversions in copies.items():
        mine = PlannedMine(real_path(wing_folder(target, wing)), "projects", wing)
        if planner.is_forbidden(mine, mine.files() if mine.path.is_dir() else ()):
            continue
        planner.plan.commands += [] if mine.path.is_dir() else [["mkdir", "-p", str(mine.path)]]
        planner.plan.commands += filter(None, conversions.values())
        planner.add(mine, conversions)
