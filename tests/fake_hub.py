"""A stand-in for one dataset repository on the Hub, with the routes that `huggingface_hub` calls.

It has Git LFS for uploads, not Xet, so a client needs HF_HUB_DISABLE_XET.
"""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

REPOSITORY, TOKEN = "town/news", "hf_fake"


class FakeHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.visibility = None  # until the repository is created
        self.commits = [{".gitattributes": b"*.parquet filter=lfs"}]
        self.lfs_objects = {}
        self.on_upload = lambda: None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def files(self):
        return self.commits[-1]

    @property
    def head(self):
        return f"{len(self.commits):040x}"

    def handle_route(self, method, path, body):
        """Return the status and the content of the response."""
        match method, *path.replace(f"datasets/{REPOSITORY}", "REPO").strip("/").split("/"):
            case "POST", "api", "repos", "create":
                status = 409 if self.visibility else 200
                self.visibility = self.visibility or json.loads(body)["visibility"]
                return status, {"url": f"{self.url}/datasets/{REPOSITORY}"}
            case "POST", "api", "validate-yaml":
                return 200, {}
            case "GET", "api", "REPO":
                siblings = [{"rfilename": name} for name in self.files]
                return 200, {"id": REPOSITORY, "sha": self.head, "siblings": siblings}
            case "GET", "api", "REPO", "tree", "main", *parts:
                return self._list_tree(PurePosixPath(*parts))
            case "GET", "REPO", "resolve", "main", *parts:
                return 200, self.files["/".join(parts)]
            case "POST", "api", "REPO", "preupload", "main":
                return 200, {
                    "files": [self._describe_upload(file["path"]) for file in json.loads(body)["files"]]
                }
            case "POST", "REPO.git", "info", "lfs", "objects", "batch":
                actions = {"upload": {"href": f"{self.url}/lfs"}}
                return 200, {"objects": [item | {"actions": actions} for item in json.loads(body)["objects"]]}
            case "PUT", "lfs":
                self.lfs_objects[hashlib.sha256(body).hexdigest()] = body
                self.on_upload()
                return 200, {}
            case "POST", "api", "REPO", "commit", "main":
                return self._commit_operations(list(map(json.loads, body.splitlines())))
        return 400, {"error": f"unknown route {method} {path}"}

    def _describe_upload(self, name):
        return {
            "path": name,
            "uploadMode": "lfs" if name.endswith(".parquet") else "regular",
            "shouldIgnore": False,
        }

    def _list_tree(self, directory):
        entries = {}
        for name, content in self.files.items():
            for path in (PurePosixPath(name), *PurePosixPath(name).parents[:-1]):
                if directory in path.parents:
                    kind = "file" if str(path) == name else "directory"
                    entries[path] = {"type": kind, "path": str(path), "size": len(content), "oid": "0"}
        return (200, list(entries.values())) if entries else (404, {"error": "Entry not found"})

    def _commit_operations(self, operations):
        if operations[0]["value"].get("parentCommit", self.head) != self.head:
            return 412, {"error": "A commit has happened since."}
        files = dict(self.files)
        for operation in operations[1:]:
            match operation:
                case {"key": "file", "value": {"path": name, "content": content}}:
                    files[name] = base64.b64decode(content)
                case {"key": "lfsFile", "value": {"path": name, "oid": oid}}:
                    files[name] = self.lfs_objects[oid]
                case {"key": "deletedFile", "value": {"path": name}}:
                    del files[name]
        self.commits.append(files)
        return 200, {
            "commitUrl": f"{self.url}/datasets/{REPOSITORY}/commit/{self.head}",
            "commitOid": self.head,
        }


class _Handler(BaseHTTPRequestHandler):
    def _handle_request(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.path == "/lfs" or self.headers["Authorization"] == f"Bearer {TOKEN}":
            status, content = self.server.handle_route(self.command, unquote(url.path), body)
        else:
            status, content = 401, {"error": "Invalid credentials"}
        if isinstance(content, list) and "recursive=true" not in url.query.lower():
            depth = min(entry["path"].count("/") for entry in content)
            content = [entry for entry in content if entry["path"].count("/") == depth]
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        if match := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            status, content = 206, content[int(match[1]) : int(match[2]) + 1]
        self.send_response(status)
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = _handle_request

    def log_message(self, *arguments):
        pass
