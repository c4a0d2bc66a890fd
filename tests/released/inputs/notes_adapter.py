"""An adapter with a mistake in its declaration, for the walk-through in docs/adapters.md."""

from pathlib import Path

from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord


class NotesAdapter(BaseSourceAdapter):
    name = "notes"
    declared_transformations = frozenset({"utf8_replace_invalid", "whitespace_trim"})

    def ingest(self, *, source, palace):
        text = Path(source.local_path).read_text(encoding="utf-8", errors="replace").strip()
        for index, start in enumerate(range(0, len(text), 200)):
            yield DrawerRecord(text[start : start + 200], source.local_path, index)

    def describe_schema(self):
        return AdapterSchema(fields={}, version="1")
