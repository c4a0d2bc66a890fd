"""Mining a real palace, with a stand-in for the embedding model on loopback."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WITHOUT_AUTOCORRECT = "import sys; sys.modules['autocorrect'] = None; from mempalace.cli import main; main()"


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


def mine(palace, project, chats):
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (home := palace.with_name("home")).mkdir()
        env = os.environ | {
            "HOME": str(home),
            "ANONYMIZED_TELEMETRY": "False",
            "no_proxy": "127.0.0.1",
            "MEMPALACE_EMBEDDING_MODEL": "openai-compat",
            "MEMPALACE_EMBEDDING_API_MODEL": "stand-in",
            "MEMPALACE_EMBEDDING_API_URL": f"http://127.0.0.1:{server.server_port}/v1",
        }
        for arguments in ([project], [chats, "--mode", "convos"]):
            command = [sys.executable, "-c", WITHOUT_AUTOCORRECT, "--palace", palace, "mine", *arguments, "--direct"]
            subprocess.run(command, env=env, check=True, capture_output=True, timeout=300)
        server.shutdown()
