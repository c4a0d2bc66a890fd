"""A preview against the real command, on a palace of 20,000 drawers.

The real command gets its vectors from a stand-in on loopback, so it is faster than with any real model.
"""

import os
import random
import shutil
import sys
import threading
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

from benchmarks.measuring import INSPECTOR, medians, process_seconds, row
from support.palaces import Embeddings

DRAWERS, DRAWERS_IN_A_FILE = 20_000, 100


def write_notes(file, seed):
    """Each paragraph is a little shorter than a drawer."""
    chance = random.Random(seed)
    paragraphs = (" ".join(f"w{chance.randrange(10_000):04}" for _ in range(110)) for _ in range(DRAWERS_IN_A_FILE))
    file.write_text("\n\n".join(paragraphs), encoding="utf-8")


def measure(folder, rounds):
    palace, notes, twin = folder / "palace", folder / "notes", folder / "twin"
    mempalace = [sys.executable, "-m", "mempalace", "--palace"]

    def real():
        shutil.rmtree(twin, ignore_errors=True)
        shutil.copytree(palace, twin)
        return process_seconds(*mempalace, twin, "mine", notes)

    notes.mkdir()
    for number in range(DRAWERS // DRAWERS_IN_A_FILE):
        write_notes(notes / f"{number}.md", number)
    process_seconds(*mempalace, palace, "mine", notes)
    ours = partial(process_seconds, *INSPECTOR, "preview", palace, "--", "mine", notes)
    for number in range(10):
        write_notes(notes / f"new-{number}.md", f"new {number}")
    row("preview, 1,000 drawers added to 20,000", *medians(rounds, ours, real), 1.25)
    for number in range(10):
        (notes / f"new-{number}.md").unlink()
    write_notes(notes / "0.md", "rewritten")
    row("preview, 100 only copies replaced among 20,000", *medians(rounds, ours, real), 1.25)


def preview(folder, rounds=3):
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "HOME": str(folder),
            "MEMPALACE_CONFIG_DIR": str(folder),
            "MEMPALACE_EMBEDDING_MODEL": "openai-compat",
            "MEMPALACE_EMBEDDING_API_MODEL": "stand-in",
            "MEMPALACE_EMBEDDING_API_URL": f"http://127.0.0.1:{server.server_port}/v1",
            "ANONYMIZED_TELEMETRY": "False",
            "no_proxy": "127.0.0.1",
            "PYTHONPATH": str(Path(__file__).parents[1] / "support/startup"),  # or Jupyter would slow only the real one
        }
        with patch.dict(os.environ, settings):
            measure(folder, rounds)
        server.shutdown()
