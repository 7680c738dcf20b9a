"""As much of the Hub's HTTP interface as the huggingface_hub client needs, on loopback and in memory."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_stand_in"
USER = "you"


@dataclass
class Repo:
    private: bool = False
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})  # hash -> name -> bytes, oldest first
    branches: dict = field(default_factory=lambda: {"main": "0" * 40})

    def files(self, revision="main"):
        return self.commits[self.branches.get(revision, revision)]

    def commit(self, files, branch="main", deleted=()):
        sha = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha], self.branches[branch] = {**self.files(branch), **files}, sha
        for name in deleted:
            del self.commits[sha][name]
        return sha


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def serve(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hub.requests.append(path)
        known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if status := next((status for part, status in hub.faults.items() if part in path), None):
            return self.answer(status, {"error": "as the test asked"})
        if path == "/api/validate-yaml":
            if b"language: klingon" in body:
                return self.answer(400, {"errors": [{"message": '"language" must be an ISO 639 code'}]})
            return self.answer(200, {})
        if (self.command == "POST" or path.endswith("/auth-check/write")) and not known:
            return self.answer(401, {"error": "Invalid credentials"})
        if path == "/api/repos/create":
            wanted = json.loads(body)
            name = f"{wanted.get('organization') or USER}/{wanted['name']}"
            status = 409 if name in hub.repos else 200
            hub.repos.setdefault(name, Repo(bool(wanted.get("private")) or wanted.get("visibility") == "private"))
            return self.answer(status, {"url": f"{hub.address}/{name}"})
        found = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)/?([^/]*)/?([^/]*)/?(.*)", path)
        name, action, revision, rest = found.groups() if found else ("",) * 4
        repo = hub.repos.get(name)
        if repo is None or (repo.private and not known):
            return self.answer(404 if known else 401, {"error": "Repository not found"}, X_Error_Code="RepoNotFound")
        if action == "auth-check":
            return self.answer(200, {})
        if action == "branch":
            repo.branches.setdefault(revision, repo.branches["main"])
        sha = repo.branches.get(revision or "main", revision)
        if sha not in repo.commits:
            return self.answer(404, {"error": "Revision not found"}, X_Error_Code="RevisionNotFound")
        return self.act(name, repo, action, revision, sha, rest, body)

    def act(self, name, repo, action, revision, sha, rest, body):
        files = repo.commits[sha]
        if action == "preupload":
            modes = {"uploadMode": "regular", "shouldIgnore": False}
            return self.answer(200, {"files": [{"path": f["path"], **modes} for f in json.loads(body)["files"]]})
        if action == "commit":
            lines = [(line["key"], line["value"]) for line in map(json.loads, body.splitlines())]
            added = {file["path"]: base64.b64decode(file["content"]) for key, file in lines if key == "file"}
            sha = repo.commit(added, revision, [file["path"] for key, file in lines if key == "deletedFile"])
            return self.answer(200, {"commitUrl": f"{self.server.address}/{name}/commit/{sha}", "commitOid": sha})
        if action == "resolve" and rest in files:
            return self.answer(200, files[rest], ETag=f'"{hashlib.sha1(files[rest]).hexdigest()}"', X_Repo_Commit=sha)
        if action == "tree" and not rest:
            entries = [{"path": f, "size": len(x), "oid": hashlib.sha1(x).hexdigest()} for f, x in files.items()]
            return self.answer(200, [{"type": "file", **entry} for entry in entries])
        if action in ("resolve", "tree"):
            return self.answer(404, {"error": "Entry not found"}, X_Error_Code="EntryNotFound", X_Repo_Commit=sha)
        siblings = [{"rfilename": file} for file in files]
        return self.answer(200, {"id": name, "sha": sha, "private": repo.private, "siblings": siblings})

    do_GET = do_HEAD = do_POST = serve


@contextmanager
def running_hub():
    """The server, with its `address`, `repos`, the paths of its `requests`, and `faults`: part of a path -> status."""
    hub = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    hub.address, hub.repos, hub.faults, hub.requests = f"http://127.0.0.1:{hub.server_port}", {}, {}, []
    threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield hub
    finally:
        hub.shutdown()
        hub.server_close()
