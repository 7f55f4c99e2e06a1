"""What the tests of the workflows share: the package to install, and a stand-in for Pages and the API."""

import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from support import REPO, commit
from workflow_runner import OFFLINE_PIP, SOURCE


class _Pages(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.path != "/elsewhere/ledger.jsonl":
            return super().send_head()
        self.send_response(302)
        self.send_header("Location", self.server.elsewhere)
        return self.end_headers()

    def do_GET(self):
        if (fault := self.server.fault) is None:
            super().do_GET()
        elif fault != "hangs up":
            self.send_response(fault[0])
            self.end_headers()
            self.wfile.write(fault[1])

    def do_POST(self):
        """GitHub's API, as far as starting a workflow."""
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.dispatches.append((self.path, self.headers["Authorization"], body["event_type"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def package(tmp_path_factory, program):
    """The working tree as a repository, and the environment in which pip can install it offline."""
    for name in ("bash", "curl", "jq"):
        program(name)
    folder = tmp_path_factory.mktemp("package")
    for name in ("generator", "templates"):
        shutil.copytree(REPO / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "action.yml", "constraints.txt"):
        shutil.copy(REPO / name, folder)
    env = OFFLINE_PIP | {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{folder.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": SOURCE,
        "no_proxy": "127.0.0.1",
    }
    return SimpleNamespace(folder=folder, commit=commit(folder), env=env)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Pages, directory=root)) as server:
        server.root, server.fault, server.url = root, None, f"http://127.0.0.1:{server.server_port}/"
        server.dispatches = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
