"""Small adapters on MemPalace's real base class."""

import os
import subprocess
import sys
from pathlib import Path

from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord, SourceItemMetadata


class Honest(BaseSourceAdapter):
    name = "demo"
    declared_transformations = frozenset({"whitespace_trim", "utf8_replace_invalid", "newline_normalize"})

    def chunks(self, path):
        return [path.read_text(encoding="utf-8", errors="replace").strip()]

    def ingest(self, *, source, palace):
        yield SourceItemMetadata(source.local_path, "1")
        for index, chunk in enumerate(self.chunks(Path(source.local_path))):
            yield DrawerRecord(chunk, source.local_path, index)

    def describe_schema(self):
        return AdapterSchema(fields={}, version="1")


class Lying(Honest):
    declared_transformations = frozenset({"utf8_replace_invalid", "whitespace_trim"})


class Preserving(Honest):
    declared_transformations = frozenset()

    def ingest(self, *, source, palace):
        print("[/noise] on stdout")
        palace.upsert_drawer(DrawerRecord(Path(source.local_path).read_bytes().decode(), source.local_path))
        yield DrawerRecord("a summary", source.local_path, 1, {"ingest_mode": "metadata_only"})


class Chunking(Honest):
    def chunks(self, path):
        from mempalace.miner import chunk_text  # it imports Chroma, which is slow

        return [chunk["content"] for chunk in chunk_text(super().chunks(path)[0], str(path))]


class Crashing(Honest):
    def chunks(self, path):
        if b"!" in path.read_bytes():
            raise ValueError("no shouting")
        return super().chunks(path)


class Hanging(Honest):
    def chunks(self, path):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        path.with_name("pids").write_text(f"{os.getpid()} {child.pid}")
        while True:
            pass


def demo_shout(text):
    return text.upper()


class Hooked(Honest):
    declared_transformations = frozenset({"demo.shout"})

    def ingest(self, *, source, palace):
        yield DrawerRecord("FROM ELSEWHERE", "demo://1")

    def inspector_source_bytes(self, source_file):
        return b"from elsewhere"


class Sessions(Honest):
    name = "opencode"
    DECLARED_TRANSFORMATION_ORDER = ("extract_text_parts", "role_coerce", "format_exchange")
    declared_transformations = frozenset(DECLARED_TRANSFORMATION_ORDER)

    def ingest(self, *, source, palace):
        yield DrawerRecord("> Which port?\n\nUse 8443.", f"opencode://{source.local_path}#session=ses_1")
