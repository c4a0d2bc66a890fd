"""Mining a real palace, with a stand-in for the embedding model on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.forks import WarmPython
from support.model import home_variables

PYTHON_WITH_CHROMA = WarmPython("chromadb")  # not MemPalace, which reads HOME as it is imported
WITHOUT_AUTOCORRECT = "import sys; sys.modules['autocorrect'] = None\n"


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"index": n, "embedding": [1.0, len(text) % 7, 2.0, n % 5]} for n, text in enumerate(texts)]
        body = json.dumps({"data": data}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def in_mempalace(palace, code, *, autocorrects=False, **variables):
    """Run Python in which `cli(...)` is the mempalace command, and `PALACE` the palace. Return what it prints."""
    prelude = f"""
from os.path import normpath
PALACE = {str(palace)!r}
def cli(*arguments):
    from mempalace.cli import main
    sys.argv = ["mempalace", "--palace", PALACE, *arguments]
    main()
"""
    (home := palace.with_name(f"{palace.name}-home")).mkdir(exist_ok=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        env = (
            os.environ
            | variables
            | home_variables(home)
            | {
                "MEMPALACE_CONFIG_DIR": str(home),
                "MEMPALACE_PALACE_PATH": str(palace),
                "ANONYMIZED_TELEMETRY": "False",
                "no_proxy": "127.0.0.1",
                "MEMPALACE_EMBEDDING_MODEL": "openai-compat",
                "MEMPALACE_EMBEDDING_API_MODEL": "stand-in",
                "MEMPALACE_EMBEDDING_API_URL": f"http://127.0.0.1:{server.server_port}/v1",
            }
        )
        start = "import sys" if autocorrects else WITHOUT_AUTOCORRECT
        done = PYTHON_WITH_CHROMA.run(start + prelude + code, env=env, timeout=300)
        server.shutdown()
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace")


def mining(project=None, chats=None):
    """Return the code with which `in_mempalace` mines a project, a folder of chats, or both."""
    code = f"cli('mine', {str(project)!r}, '--direct')\n" if project else ""
    return code + (f"cli('mine', {str(chats)!r}, '--mode', 'convos', '--direct')\n" if chats else "")


def mine(palace, project, chats, **variables):
    in_mempalace(palace, mining(project, chats), **variables)


def stored_drawers(palace, **variables):
    """Return each drawer's source, index and text, as MemPalace's own reader gives them."""
    code = """
import json
from mempalace.palace import get_collection
rows = get_collection(PALACE).get(include=["documents", "metadatas"])
pairs = zip(rows["metadatas"], rows["documents"])
print(json.dumps([(m["source_file"], m["chunk_index"], text) for m, text in pairs if "chunk_index" in m]))
"""
    return sorted(map(tuple, json.loads(in_mempalace(palace, code, **variables).splitlines()[-1])))
