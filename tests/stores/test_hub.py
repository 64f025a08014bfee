"""Models named hf://..., from a stand-in for the hub on this machine."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import needs

import gramlet

pytestmark = needs("huggingface_hub")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = rest.partition("/")
        folder, body, commit = self.server.root / name, b"", "a" * 40
        if name == "acme/forbidden":
            status, headers = 403, {}
        elif not folder.is_dir():
            status, headers = 404, {"X-Error-Code": "RepoNotFound"}
        elif revision not in ("main", "v1", commit):
            status, headers = 404, {"X-Error-Code": "RevisionNotFound"}
        elif not (folder / file).is_file():
            status, headers = 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
        else:
            body = (folder / file).read_bytes()
            status, headers = 200, {"ETag": hashlib.sha1(body).hexdigest(), "X-Repo-Commit": commit}
        self.send_response(status)
        for header in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET" and body:
            self.server.fetched.append(file)
            self.wfile.write(body)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    (folder := tmp_path / "hub" / "acme" / "static").mkdir(parents=True)
    gramlet.load(gramlet.sample.STATIC).save(folder)
    shutil.copy(gramlet.sample.STATIC, folder / "model.gramlet")
    teacher = shutil.copytree(folder, folder.with_name("teacher"))
    (teacher / "modules.json").write_text('[{"type": "models.Transformer", "path": ""}]')
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.fetched = tmp_path / "hub", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def info(hub, url):
    return result(hub, "info", url)


def result(hub, *arguments):
    """Run a command in a process of its own, as huggingface_hub reads its settings once."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    variables |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(hub.root.with_name("home")),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "NO_PROXY": "127.0.0.1",
    }
    command = [sys.executable, "-m", "gramlet", *arguments, "--json"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert len(done.stderr.splitlines()) == done.returncode, done.stderr
    return done.stderr or json.loads(done.stdout)


def test_a_model_is_fetched_once_and_then_opens_with_no_network(hub):
    assert (facts := info(hub, "hf://acme/static"))["dim"] == 16
    assert info(hub, "hf://acme/static@v1") == facts
    needed = ["config.json", "model.safetensors", "modules.json", "tokenizer.json"]
    assert sorted(hub.fetched) == needed
    hub.shutdown()
    hub.server_close()
    assert info(hub, "hf://acme/static") == facts
    assert "the hub cannot be reached" in info(hub, "hf://acme/teacher")


def test_a_classifier_learns_from_a_model_on_the_hub_and_then_needs_none(hub, tmp_path):
    (data := tmp_path / "data.txt").write_text("__label__a my parcel\n__label__b a refund\n")
    flags = "-o", (path := tmp_path / "m.gramlet"), "--pretrained", "hf://acme/static"
    result(hub, "train", "classifier", data, *flags)
    assert "model.safetensors" in hub.fetched
    shutil.rmtree(tmp_path / "home")
    assert gramlet.load(path).predict("refund")[0][0] == "b"


def test_one_file_is_fetched_alone(hub):
    facts = info(hub, "hf://acme/static/model.gramlet")
    assert (facts["bytes"], hub.fetched) == (
        gramlet.sample.STATIC.stat().st_size,
        ["model.gramlet"],
    )


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("hf://acme/nothing", "hf://acme/nothing: the hub has no such model"),
        ("hf://acme/forbidden", "hf://acme/forbidden: the hub refuses access"),
        ("hf://acme/static@v2", "has no revision v2"),
        ("hf://acme/static/other.bin", "no such file on the hub"),
        ("hf://acme", "is named hf://owner/name"),
        ("hf://acme/teacher", "gramlet distill hf://acme/teacher"),
        ("acme/static", "No such file"),
    ],
)
def test_a_wrong_name_gets_one_line_and_fetches_no_weights(hub, url, message):
    assert message in info(hub, url)
    assert set(hub.fetched) <= {"modules.json"}
