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


def result_of(*times):
    case = {"job": "Train a classifier", "case": "", "peer": "fastText", "unit": "s", "wanted": 3}
    case |= {"theirs": 16, "quality": "", "megabytes": None}
    result = {"rounds": 3, "commit": "", "machine": "", "tables": [], "targets": []}
    return result | {"comparisons": [case | {"ours": ours} for ours in times]}


def test_a_job_is_shown_as_its_geometric_mean_and_range():
    newer = result_of({"v4": 1, "v3": 100}, {"v4": 4, "v3": 100})
    older = result_of({"v3": 2}, {"v3": 8})
    pages = publish.pages([{"job": newer}, {"job": older}], {})
    assert "5.7x <tspan" in pages[publish.DOCS / "speed.svg"]
    assert "(2.0 to 16.0)" in pages[publish.DOCS / "speed.svg"]
    assert "**2.0x**" in pages[publish.DOCS / "results.md"]


def test_the_summary_has_a_column_for_each_machine():
    older = result_of({"v3": 2})
    older["comparisons"][0]["job"] = "Predict one text"
    machines = [{"train": result_of({"v4": 1, "v3": 4})}, {"predict": older}]
    page = publish.pages(machines, {"page": "<!-- results: summary -->\n<!-- end -->"})["page"]
    assert "| Train a classifier | fastText | 16.0x | not run | 1 of 1 |" in page
    assert "| Predict one text | fastText | not run | 8.0x | 1 of 1 |" in page
