"""A stand-in for the model hub and for other sites that publish files."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import huggingface_hub
import pytest

COMMIT = "c0ffee" + "0" * 34


class Publisher(BaseHTTPRequestHandler):
    """Serves a folder as plain files, and its OWNER/NAME folders as hub datasets and models."""

    def do_GET(self):
        self.server.asked.append(self.path)
        parts = unquote(urlsplit(self.path).path).strip("/").split("/")
        commit = COMMIT
        if parts[0] == "api":
            commit = parts[5] if len(parts) > 5 and len(parts[5]) == 40 else commit
            body = self.describe(parts[2:4], "tree" in parts[4:5], commit)
        else:
            parts = parts[1:] if parts[0] == "datasets" else parts
            if parts[2:3] == ["resolve"]:
                commit = parts[3] if len(parts[3]) == 40 else commit
                parts = parts[:2] + parts[4:]
            path = self.server.root.joinpath(*parts)
            body = path.read_bytes() if path.is_file() else None
        if body is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: self.server.cut_at])

    do_HEAD = do_GET

    def describe(self, name, tree, commit):
        folder = self.server.root.joinpath(*name)
        files = {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in folder.rglob("*")
            if path.is_file()
        }
        if not files:
            return None
        listing = [
            {"type": "file", "path": path, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
            for path, body in files.items()
        ]
        siblings = [{"rfilename": path} for path in files]
        summary = {"id": "/".join(name), "sha": commit, "siblings": siblings}
        return json.dumps(listing if tree else summary).encode()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Publisher)
    server.root, server.asked, server.cut_at = tmp_path / "published", [], None
    server.url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub-cache"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    huggingface_hub.close_session()
    server.shutdown()
    server.server_close()
