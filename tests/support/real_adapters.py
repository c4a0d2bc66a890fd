"""Adapters with the habits, and the faults, that real ones have. Each takes a folder of notes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from mempalace.convo_miner import chunk_exchanges
from mempalace.miner import chunk_text
from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord, FieldSpec, RouteHint, SourceItemMetadata


class Folder(BaseSourceAdapter):
    name = "demo"

    def files(self, source):
        return sorted(Path(source.local_path).rglob("*.md"))

    def chunks(self, text):
        return [text[:40], text[40:]]

    def drawer(self, chunk, label, index):
        return DrawerRecord(chunk, label, index)

    def ingest(self, *, source, palace):
        for file in self.files(source):
            for index, chunk in enumerate(self.chunks(file.read_bytes().decode())):
                yield self.drawer(chunk, f"demo://{file}", index)

    def describe_schema(self):
        return AdapterSchema(fields={}, version="1")


class HasAWing(Folder):
    def drawer(self, chunk, label, index):
        return DrawerRecord(chunk, label, index, {"wing": "notes"})


class HintsAWing(Folder):
    def drawer(self, chunk, label, index):
        return DrawerRecord(chunk, label, index, route_hint=RouteHint(wing="notes"))


class SharesAnId(Folder):
    def drawer(self, chunk, label, index):
        return DrawerRecord(chunk, label)


class NestsMetadata(Folder):
    def drawer(self, chunk, label, index):
        return DrawerRecord(chunk, label, index, {"author": {"name": "A"}} if index else {})


class WritesNestedMetadata(NestsMetadata):
    def ingest(self, *, source, palace):
        for drawer in super().ingest(source=source, palace=palace):
            palace.upsert_drawer(drawer)
        return []


class LacksAField(Folder):
    def describe_schema(self):
        return AdapterSchema({"author": FieldSpec("string", True, ""), "chunk_index": FieldSpec("int", True, "")}, "1")


class YieldsADict(Folder):
    def drawer(self, chunk, label, index):
        return {"content": chunk}


class ReturnsNone(Folder):
    def ingest(self, *, source, palace):
        for drawer in super().ingest(source=source, palace=palace):
            palace.upsert_drawer(drawer)


class AsksToSkip(Folder):
    def ingest(self, *, source, palace):
        if not palace.is_skip_requested():
            yield from super().ingest(source=source, palace=palace)


class Incremental(Folder):
    capabilities = frozenset({"supports_incremental"})


class SkipsAFile(Folder):
    def ingest(self, *, source, palace):
        yield from (SourceItemMetadata(f"demo://{file}", "1") for file in self.files(source))
        yield from (drawer for drawer in super().ingest(source=source, palace=palace) if "a.md" in drawer.source_file)


class GivesNothing(Folder):
    def files(self, source):
        return []


class UsesTheContext(Folder):
    def ingest(self, *, source, palace):
        assert palace.config.chunk_size and Path(palace.palace_path).is_dir()
        palace.knowledge_graph.add_entity("Ada", "person")
        palace.knowledge_graph.add_triple("Ada", "wrote", "notes")
        assert palace.knowledge_graph.query_entity("Ada")
        yield DrawerRecord("a draft", "draft", 0)
        assert len(palace.drawer_collection.get(where={"source_file": "draft"}).ids) == 1
        assert palace.drawer_collection.query(query_texts=["draft"], n_results=1).ids[0]
        palace.drawer_collection.delete(where={"source_file": "draft"})
        yield from super().ingest(source=source, palace=palace)


class CutsAsAProject(Folder):
    declared_transformations = frozenset({"chunk_text"})

    def chunks(self, text):
        return [chunk["content"] for chunk in chunk_text(text, "")]


class CutsSmaller(CutsAsAProject):
    def chunks(self, text):
        return [chunk["content"] for chunk in chunk_text(text, "", 300, 50)]


class CutsAsAChat(Folder):
    declared_transformations = frozenset({"chunk_exchanges"})

    def chunks(self, text):
        return [chunk["content"] for chunk in chunk_exchanges(text)]


class CutsOtherwise(Folder):
    declared_transformations = frozenset({"chunk_text"})


def demo_by_paragraph(text):
    return [paragraph for paragraph in text.split("\n\n") if "draft" not in paragraph]


class CutsItsOwnWay(Folder):
    DECLARED_TRANSFORMATION_ORDER = ("by_paragraph", "whitespace_trim")
    declared_transformations = frozenset(DECLARED_TRANSFORMATION_ORDER)

    def chunks(self, text):
        return [paragraph.strip() for paragraph in demo_by_paragraph(text)]


class Rows(Folder):
    """Of a database of its own."""

    def ingest(self, *, source, palace):
        path = source.local_path or source.uri.removeprefix("rows://")
        with closing(sqlite3.connect(path)) as database:
            for key, body in database.execute("SELECT id, body FROM notes"):
                yield DrawerRecord(body.strip() if source.options.get("trim") else body, f"rows://{path}#id={key}")


class Prompts(Folder):
    """It silently keeps only the first line of each prompt."""

    declared_transformations = frozenset({"prompts"})

    def ingest(self, *, source, palace):
        yield DrawerRecord(demo_prompts(Path(source.local_path).read_text(), 1), source.local_path)


def demo_prompts(text, lines=None):
    contents = (json.loads(line).get("message", {}).get("content") for line in text.splitlines())
    return "|".join("\n".join(words.split("\n")[:lines]) for words in contents if isinstance(words, str))
