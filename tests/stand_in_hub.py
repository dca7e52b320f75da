"""This server plays as much of the Hugging Face hub as a download needs, on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c" * 40
TOKEN = "hf_right"


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models = {}  # id -> folder; any other is refused
        self.gated = set()
        self.cut_after = None  # bytes of the next weights transfer
        self.spoil = False
        self.limited = False  # weights are refused as too many requests
        self.gate = threading.Event()  # weights stall halfway while it is clear
        self.gate.set()
        self.commit = COMMIT  # of `main`
        self.older = {}  # commit -> folder
        self.before_request = lambda handler: None  # a true result is taken for its answer
        self.transfers = []  # file, first byte
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def handle_error(self, request, client_address):
        """Ignore the error, since a cancelled download hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        if hub.before_request(self):
            return None
        has_token = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path == "/api/whoami-v2":
            account = {"name": "tester", "auth": {"accessToken": {"role": "read", "displayName": "test"}}}
            return self._reply(200, json.dumps(account).encode()) if has_token else self._reply(401)
        match = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)/(tree|resolve)/([^/]+)/?(.*)", path)
        if match is None or match[1] not in hub.models:
            return self._reply(403)
        model, kind, revision, name = match.groups()
        folder = hub.older.get(revision, hub.models[model])
        if kind == "tree":
            files = folder.iterdir()
            tree = [{"type": "file", "path": f.name, "size": f.stat().st_size, "oid": "0" * 40} for f in files]
            return self._reply(200, json.dumps(tree).encode())
        if model in hub.gated and not has_token:
            return self._reply(401, headers={"X-Error-Code": "GatedRepo"})
        return self._send_file(name, (folder / name).read_bytes())

    def _send_file(self, name, content):
        hub, first = self.server, int(self.headers.get("Range", "bytes=0-")[6:-1])
        headers = {"X-Repo-Commit": hub.commit, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        body = content[first:]
        if self.command == "HEAD" or not name.endswith(".safetensors"):
            return self._reply(200, content, headers)
        if hub.limited:
            return self._reply(429)
        hub.transfers.append((name, first))
        self._reply(206 if first else 200, body, headers, send=False)
        body, hub.cut_after = (bytes(len(body)) if hub.spoil else body)[: hub.cut_after], None
        self.wfile.write(body[: len(body) // 2])
        hub.gate.wait(30)
        return self.wfile.write(body[len(body) // 2 :])

    def _reply(self, status, body=b"", headers=None, send=True):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if send and self.command == "GET":
            self.wfile.write(body)
