"""Setting an adapter's drawers against a whole file, for when the bytes of each of its records are not known.

The result is inferred from words alone. A word counts as stored if some drawer has it beside the same neighbour.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.prose import UNSPACED, TextValue, has_phrase, is_json, text_values
from inspector.core.accounts.span import Range
from inspector.core.findings.quoting import excerpt
from inspector.core.secrets import starred
from inspector.core.sources.source import Source, is_binary
from inspector.core.system.encodings import wide_encoding
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import SQLITE_MAGIC, as_saved, read_bytes, to_utf8
from inspector.core.system.sqlite import read_only, tables
from inspector.core.verify.claim import Case, ClaimedDrawer, Problem

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_LINE = re.compile(r"[^\r\n]+")
_EDGE = ""  # the neighbour of a line's first and last word
_BY_CHANCE = 3  # so many words in a row may be in some drawer by chance, or be missing only through a change of layout
_MOST_QUOTED = 5


class StoredWords:
    """The words of some drawers and of their metadata, and each pair of neighbours among them."""

    def __init__(self, drawers: Sequence[ClaimedDrawer]) -> None:
        by_label = defaultdict(list)
        for drawer in drawers:
            by_label[drawer.source_file].append(drawer.content)
        # A cut may fall inside a word, so each record's drawers are also read end to end.
        texts = {*(drawer.content for drawer in drawers), *map("".join, by_label.values())}
        self.of_content = {word for text in texts for word in _WORD.findall(text.casefold())}
        for drawer in drawers:
            texts.update(str(value) for key, value in drawer.metadata.items() if key != "source_file")
        self._pairs: set[tuple[str, str]] = set()
        for text in texts:
            for line in _LINE.findall(text.casefold()):
                self._pairs.update(pairwise([_EDGE, *_WORD.findall(line), _EDGE]))
        self._words = {word for word, _ in self._pairs}

    def lacking(self, line: str) -> Iterator[Range]:
        """Yield each stretch of a line whose words reach no drawer."""
        found = list(_WORD.finditer(line))
        words = [word[0].casefold() for word in found]
        has_pair = [pair in self._pairs for pair in pairwise([_EDGE, *words, _EDGE])]
        lost = [at for at in range(len(words)) if not (has_pair[at] or has_pair[at + 1])]
        stretches: list[list[int]] = []
        for at in lost:
            if stretches and at - stretches[-1][-1] <= _BY_CHANCE + 1:
                stretches[-1].append(at)
            else:
                stretches.append([at])
        for stretch in stretches:
            if len(stretch) > _BY_CHANCE or any(words[at] not in self._words for at in stretch):
                yield Range(found[stretch[0]].start(), found[stretch[-1]].end())


def _worth_storing(values: Iterable[TextValue], stored: StoredWords) -> Iterator[TextValue]:
    """Keep the values of the fields that hold prose, or whose values mostly reach a drawer.

    The other fields hold ids, dates and kinds, which no adapter is expected to store.
    """
    by_field = defaultdict(list)
    for value in values:
        by_field[value.field].append(value)
    for field in by_field.values():
        texts = {value.text.casefold() for value in field}
        reaching = sum(text.isalpha() and text in stored.of_content for text in texts)
        if any(map(has_phrase, texts)) or 2 * reaching >= len(field):
            yield from field


def _cells(database: Path) -> Iterator[TextValue]:
    """Yield the text of each cell of a SQLite database. A cell of JSON gives its text values."""
    with read_only(database) as connection:
        virtual = connection.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%'").fetchall()
        for table in sorted(tables(connection) - {name for (name,) in virtual}):  # their rows are in other tables
            rows = connection.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
            columns = [f"{table}.{column[0]}" for column in rows.description]
            for column, cell in ((column, cell) for row in rows for column, cell in zip(columns, row, strict=True)):
                if isinstance(cell, str) and is_json(cell):
                    yield from (one._replace(field=f"{column}.{one.field}") for one in text_values(cell))
                elif isinstance(cell, str):
                    yield TextValue(column, cell, 0, "")


class _Text(NamedTuple):
    """A file as it is shown, with its text and the values in that text which an adapter should store."""

    source: Source
    text: str
    values: list[TextValue]


def _read(path: Path, stored: StoredWords) -> _Text | None:
    """Read the text of a file, or return None if it is binary data of a kind that we cannot read."""
    with path.open("rb") as file:
        is_database = file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    if is_database:
        text = "".join(f"{value.text}\n" for value in _worth_storing(_cells(path), stored))
        source = Source(f"{path.name} (its text values)", to_utf8(text), path=path, item=path.name)
    else:
        source = Source(path.name, read_bytes(path), path=path)
        if is_binary(source):
            return None
        if wide_encoding(source.data):
            source = Source(f"{path.name} (as UTF-8)", to_utf8(as_saved(source.data)), path=path, item=path.name)
    text = source.data.decode("utf-8", "surrogateescape")
    if not is_database and is_json(text):
        return _Text(source, text, sorted(_worth_storing(text_values(text), stored), key=lambda value: value.start))
    return _Text(source, text, [TextValue("", text, 0, "")])


def _in_bytes(text: str, ranges: Iterable[Range]) -> Iterator[Range]:
    """Turn ranges of characters, which are in order, into ranges of bytes."""
    at = size = 0
    for start, end in ranges:
        first = size + len(text[at:start].encode("utf-8", "surrogateescape"))
        at, size = end, first + len(text[start:end].encode("utf-8", "surrogateescape"))
        yield Range(first, size)


class WholeFile(NamedTuple):
    """A file against its drawers, as a case to show, with a quote for each stretch of words that they lack."""

    case: Case
    quotes: list[str]  # with secrets masked
    words: int


def against_whole_file(path: Path, records: Sequence[ClaimedDrawer], stored: StoredWords) -> WholeFile | None:
    """Find the words of a file that are not `stored`. Return None if we cannot read its text."""
    try:
        file = _read(path, stored)
    except (InspectorError, OSError):
        return None
    if file is None:
        return None
    ranges, quotes, words = [], [], 0
    for value in file.values:
        masked = None
        for line in _LINE.finditer(value.text):
            for start, end in stored.lacking(line[0]):
                start, end = line.start() + start, line.start() + end
                masked = masked or starred(value.text)
                ranges.append(Range(value.offset_of(start), value.offset_of(end)))
                quotes.append(masked[start:end])
                words += len(_WORD.findall(value.text, start, end))
    chunks = tuple(record.content for record in records)
    unstored = tuple(_in_bytes(file.text, ranges))
    case = Case(str(path), file.source, chunks, has_bytes=False, records=tuple(records), unstored=unstored)
    return WholeFile(case, quotes, words)


def _quoted(file: WholeFile) -> str:
    """Count the words that a file loses, and quote the longest stretches in the file's order."""
    # Stretches that start alike would give the same quote.
    distinct = list({excerpt(quote): quote for quote in file.quotes}.values())
    longest = set(sorted(distinct, key=len, reverse=True)[:_MOST_QUOTED])
    known = file.case.secrets
    quoted = ", ".join(f"“{excerpt(known.hide(quote))}”" for quote in distinct if quote in longest)
    more = f" and {len(distinct) - len(longest):,} more" if len(distinct) > len(longest) else ""
    count = "1 word" if file.words == 1 else f"{file.words:,} words"
    return f"{count} of {file.case.source.name}, as inferred from the whole file: {quoted}{more}"


def words_not_stored(file: WholeFile) -> Problem:
    return Problem("words_not_stored", "warning", f"no drawer has {_quoted(file)}")


def words_in_no_record(file: WholeFile) -> Problem:
    """Describe the words outside every record's source bytes. It is a note, as a file may hold other things too."""
    return Problem("words_in_no_record", "note", f"no drawer and no record's source bytes have {_quoted(file)}")
