"""What is to be verified: a declaration, and the drawers that were made of each source."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.accounts.jsondoc import INVALID, parse
from inspector.core.accounts.span import Range
from inspector.core.finding_kinds import Severity
from inspector.core.findings.quoting import secrets_of
from inspector.core.secrets import KnownSecrets
from inspector.core.sources.source import Source
from inspector.core.system.encodings import wide_encoding
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import as_saved, read_bytes
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.transforms.transform import Transform
from inspector.core.verify.chunks import Chunker, Rules

HOOK = "inspector_source_bytes"


class ClaimedDrawer(NamedTuple):
    """A drawer as an adapter gave it. `hinted_wing` and `hinted_room` come from its `RouteHint`."""

    content: str
    source_file: str = ""
    chunk_index: int = 0
    metadata: Mapping[str, Any] = {}  # as it would be stored, with the keys that MemPalace adds
    hinted_wing: str | None = None
    hinted_room: str | None = None

    @property
    def name(self) -> str:
        return f"drawer {self.chunk_index} of {self.source_file}"


class Case(NamedTuple):
    """One source, with the text of the drawers that were made of it.

    If the bytes of its record are not known, `has_bytes` is false and the declaration cannot be checked. `source` is
    then the whole file if `unstored` is set, and otherwise the drawers' own text, so that they can be shown.
    """

    label: str
    source: Source
    chunks: tuple[str, ...]
    has_bytes: bool = True
    file: Source | None = None  # the whole file that it is some part of, where its own bytes are not known
    records: tuple[ClaimedDrawer, ...] = ()  # the drawers whose text `chunks` has, if an adapter gave them
    unstored: tuple[Range, ...] | None = None  # the bytes of a whole file whose words reach no drawer

    @property
    def secrets(self) -> KnownSecrets:
        """The secrets in the source and in its drawers, which no explanation may quote."""
        return secrets_of_cases([self])


def secrets_of_cases(cases: Sequence[Case]) -> KnownSecrets:
    """Learn the secrets of some cases. A file is searched once, however many of them are its records."""
    sources = dict.fromkeys(source for case in cases for source in (case.source, case.file) if source)
    return secrets_of(sources, ("".join(case.chunks) for case in cases))


class Problem(NamedTuple):
    """Something wrong with an adapter, apart from its declaration. One whose severity is "error" is a violation."""

    code: str
    severity: Severity
    message: str


class Claim(NamedTuple):
    """The claim that the declared transforms turn each case's source into its drawers."""

    declared: tuple[str, ...]
    ordered: bool
    cases: list[Case]
    catalogue: Catalogue
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()  # whose change calls for another run
    problems: tuple[Problem, ...] = ()
    references: tuple[Transform, ...] = ()  # the adapter's own, which are in the catalogue too
    chunker: Chunker | None = None
    whole_files: tuple[Case, ...] = ()  # each file whose records' bytes are not known, with all of their drawers
    exempt: tuple[ClaimedDrawer, ...] = ()  # drawers of metadata only, which need not follow from the declaration
    ran_in: str = ""  # the MemPalace that ran the adapter, as in "MemPalace 3.11.0 in ~/src/mempalace"

    @property
    def shown(self) -> list[Case]:
        """The cases to show. A whole file takes the place of its records."""
        in_a_file = {record.source_file for file in self.whole_files for record in file.records}
        return [*(case for case in self.cases if case.has_bytes or case.label not in in_a_file), *self.whole_files]

    def held_to(self, rules: Rules) -> Rules:
        """Return the rules with this claim's declared chunker, if it has one."""
        return rules._replace(chunker=self.chunker)


def _drawer(record: dict[str, Any], number: int, path: Path) -> ClaimedDrawer | None:
    """Read one record as a drawer, or return None if it holds only metadata."""
    metadata = record["metadata"] if isinstance(record.get("metadata"), dict) else {}
    fields = metadata | record
    index = fields.get("chunk_index", number)
    if fields.get("ingest_mode") == "metadata_only":
        return None
    if not isinstance(fields.get("content"), str) or type(index) is not int:
        raise InspectorError(f'drawer {number + 1} in {path} needs a string "content" and an integer "chunk_index"')
    return ClaimedDrawer(fields["content"], str(fields.get("source_file") or ""), index, metadata)


def _records(text: str) -> list[Any]:
    """Parse a JSON list, an object with a "drawers" list, one object, or JSON Lines. Other text has no records."""
    whole = parse(text)
    if whole is INVALID:
        lines = [line for line in re.split("[\r\n]", text) if line.strip()]
        return list(map(parse, lines)) if any(line.lstrip().startswith("{") for line in lines[:2]) else []
    listed = whole.get("drawers", [whole]) if isinstance(whole, dict) else whole
    return listed if isinstance(listed, list) else []


def _is_drawer(record: Any) -> bool:
    """Tell a drawer from a chat message, which has `content` too and which an adapter may have passed through."""
    keys = record.keys() if isinstance(record, dict) else set()
    return "content" in keys and (bool(keys & {"chunk_index", "source_file"}) or keys <= {"content", "metadata", "id"})


def read_output(path: Path) -> list[ClaimedDrawer]:
    """Read an adapter's drawers from JSON or JSON Lines. Any other file is one drawer, exactly as it is."""
    data = read_bytes(path)
    text = as_saved(data)
    records = _records(text)
    if any(map(_is_drawer, records)) or re.fullmatch(r'\s*{\s*"drawers"\s*:\s*\[\s*]\s*}\s*', text):
        for number, record in enumerate(records):
            if not isinstance(record, dict):
                raise InspectorError(f"record {number + 1} in {path} is not a JSON object: keep only the drawers")
        return [drawer for number, record in enumerate(records) if (drawer := _drawer(record, number, path))]
    if not records and text.lstrip()[:1] in ("[", "{") and '"chunk_index"' in text:
        try:
            json.loads(text)
        except ValueError as error:
            raise InspectorError(f"{path} looks like drawers but is not valid JSON ({error}): write it again") from None
    try:
        return [ClaimedDrawer(text if wide_encoding(data) else data.decode())]
    except UnicodeDecodeError as error:
        raise InspectorError(
            f"{path} is not UTF-8 at byte {error.start}: write the adapter's output as UTF-8"
        ) from None
