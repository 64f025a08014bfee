import json
import sys

import pytest

from benchmarks import publish, results
from benchmarks.measure import Times


def recorded(path, monkeypatch, seconds):
    def benchmark(rounds):
        for case, time in enumerate(seconds):
            times = Times({"v4": time, "v3": 2 * time}, 16)
            results.compare("Train a classifier", f"case {case}", "fastText", times, wanted=2)

    monkeypatch.setattr(sys, "argv", ["speed", "--results", str(path)])
    results.main("", {"job": benchmark})


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks run on Linux")
def test_a_missed_target_is_recorded_and_is_an_error(tmp_path, monkeypatch):
    path = tmp_path / "results.json"
    recorded(path, monkeypatch, [1, 4])
    with pytest.raises(SystemExit, match="missed in: job"):
        recorded(path, monkeypatch, [1, 5])
    (result,) = json.loads(path.read_text("utf-8")).values()
    assert [each["ours"]["v3"] for each in result["comparisons"]] == [2, 10]
    assert result["rounds"] == 3
    assert "cores of" in result["machine"]


def test_a_job_is_shown_as_its_geometric_mean_and_range():
    case = {"job": "Train a classifier", "case": "", "peer": "fastText", "unit": "s", "wanted": 3}
    case |= {"theirs": 16, "quality": "", "megabytes": None}
    comparisons = [case | {"ours": {"v4": time, "v3": 2 * time}} for time in (1, 4)]
    result = {"rounds": 3, "commit": "", "machine": "", "tables": [], "targets": []}
    pages = publish.pages({"job": result | {"comparisons": comparisons}}, {})
    assert "5.7x <tspan" in pages[publish.DOCS / "speed.svg"]
    assert "(2.0 to 16.0)" in pages[publish.DOCS / "speed.svg"]
    assert "**2.0x**" in pages[publish.DOCS / "results.md"]
