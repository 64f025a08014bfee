"""Single predictions over HTTP. The load comes from `wrk`, which shares the servers' cores."""

import contextlib
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import NamedTuple

import httpx

from benchmarks.data import SCRATCH, classification, data_folder, unlabelled
from benchmarks.measure import LEVELS, Times
from benchmarks.peers import PROGRAMS, gramlet, python
from benchmarks.results import compare, target

_CONNECTIONS = 64
_SECONDS = 5
_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(run, latency)
  local e = run.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  print(run.requests / run.duration * 1e6, latency:percentile(99) / 1000, errors)
end
"""


class Load(NamedTuple):
    rate: float
    slowest_ms: float
    """The 99th percentile."""
    errors: float


def single_predictions(rounds: int) -> None:
    model = data_folder() / "models/fasttext/lid.176.ftz"
    texts = unlabelled(*classification("langid75")).read_text().split("\n")[:-1]
    (SCRATCH / "bodies").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    (SCRATCH / "load.lua").write_text(_SCRIPT)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    flask = [python("flask"), "-m", "gunicorn", "flask_server:app", "--chdir", PROGRAMS]
    flask += ["--bind", f"127.0.0.1:{port}", "--log-level", "warning", "--workers"]
    servers = {
        "Flask, Gunicorn, 2 workers": [*flask, 2],
        "Flask, Gunicorn, 2 workers of 4 threads": [*flask, 2, "--threads", 4],
    }
    serve = gramlet("serve", model, "--port", port)
    servers |= {level: ["env", f"GRAMLET_CPU={level}", *serve] for level in LEVELS}
    loads: dict[str, list[Load]] = {name: [] for name in servers}
    labels = set()
    for _ in range(rounds):
        for name, command in servers.items():
            with _serving(command, url, MODEL=str(model)) as client:
                answers = (client.post("/predict", json={"text": text}) for text in texts[:200])
                labels.add(tuple(answer.json()["labels"][0] for answer in answers))
                loads[name].append(_load(url, _SECONDS))
    medians = {name: median_low(each) for name, each in loads.items()}
    ours = {level: medians.pop(level) for level in LEVELS}
    theirs, first = max(medians.values()), ours[LEVELS[0]]
    times = Times({level: 1e6 / load.rate for level, load in ours.items()}, 1e6 / theirs.rate)
    quality = f"99% within {first.slowest_ms:.0f} / {theirs.slowest_ms:.0f} ms"
    case = f"lid.176.ftz, {_CONNECTIONS} connections"
    compare("Serve predictions", case, "Flask and fastText", times, unit="µs", quality=quality)
    errors, same = sum(load.errors for load in ours.values()), len(labels) == 1
    measured = f"{'the same' if same else 'others'}, and {errors:.0f} errors"
    target("The same labels, and no error", measured, same and not errors)

    with _serving(serve, url) as client:
        _load(url, 2)
        before, errors, after = _megabytes(client), _load(url, 60).errors, _megabytes(client)
    measured = f"{errors:.0f} errors; {before:.1f} MB, then {after:.1f} MB"
    target("A minute with no error and no growth", measured, not errors and after < before + 1)


@contextlib.contextmanager
def _serving(command: Sequence[object], url: str, **environment: str) -> Iterator[httpx.Client]:
    words, variables = list(map(str, command)), os.environ | environment
    with (
        subprocess.Popen(words, env=variables, stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        try:
            while server.poll() is None:
                with contextlib.suppress(httpx.ConnectError):
                    client.get("/health")
                    break
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()


def _load(url: str, seconds: int) -> Load:
    command = ["wrk", "-t1", f"-c{_CONNECTIONS}", f"-d{seconds}", "-s", SCRATCH / "load.lua"]
    output = subprocess.check_output([*command, f"{url}/predict", SCRATCH / "bodies"])
    return Load(*map(float, output.splitlines()[-1].split()))


def _megabytes(client: httpx.Client) -> float:
    metrics = client.get("/metrics").text
    return float(metrics.split("\nprocess_resident_memory_bytes ")[1].split()[0]) / 1e6
