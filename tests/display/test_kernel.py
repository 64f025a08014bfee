"""A notebook, run by a real Jupyter kernel that cannot import ipywidgets."""

from inspect import cleandoc

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")
pytest.importorskip("ipykernel")
pytest.importorskip("matplotlib")
pytest.importorskip("pandas")

CELLS = {
    "start": """
        import sys
        sys.modules["ipywidgets"] = None
        import gramlet
        from gramlet import sample
        from gramlet.engine import progress
        progress._DELAY_SECONDS = progress._REDRAW_SECONDS = 0
    """,
    "train": "model = gramlet.Classifier.train(sample.TRAIN, valid=0.2, threads=1)",
    "threads": "checked = gramlet.Classifier.cross_validate(sample.TRAIN, threads=2)",
    "model": "model",
    "evaluation": "checked",
    "explanation": "model.explain('My PARCEL is late')",
    "light": "assert not {'pandas', 'matplotlib'} & sys.modules.keys()",
    "frame": "gramlet.to_frame(checked)",
    "plots": "model.plot_history(); checked.plot_confusions(); checked.plot_calibration()",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Return each cell's outputs, and the text of every drawing that it sent while it ran."""
    drawings = {name: [] for name in CELLS}

    class Client(nbclient.NotebookClient):
        def process_message(self, message, cell, index):
            if message["msg_type"] in ("display_data", "update_display_data"):
                drawings[list(CELLS)[index]].append(message["content"]["data"]["text/plain"])
            return super().process_message(message, cell, index)

    cells = [nbformat.v4.new_code_cell(cleandoc(source)) for source in CELLS.values()]
    with pytest.MonkeyPatch.context() as patch:
        for variable in "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR":
            patch.setenv(variable, str(tmp_path_factory.mktemp("jupyter")))
        patch.delenv("MPLBACKEND", raising=False)
        book = Client(nbformat.v4.new_notebook(cells=cells), timeout=80).execute()
    return dict(zip(CELLS, (cell.outputs for cell in book.cells), strict=True)), drawings


def test_nothing_is_printed_or_warned_of(run):
    outputs = [output for cell in run[0].values() for output in cell]
    assert [output.text for output in outputs if output.output_type == "stream"] == []


@pytest.mark.parametrize(
    ("cell", "title"), [("train", "Training"), ("threads", "Cross-validating")]
)
def test_progress_advances_and_leaves_nothing_behind(run, cell, title):
    outputs, drawings = run
    shares = [int(text.split()[1].strip("%,")) for text in drawings[cell] if title in text]
    assert shares == sorted(shares)
    assert shares[0] < shares[-1]
    assert not any(any(output.data.values()) for output in outputs[cell])


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("model", "Classifier: 5 labels"),
        ("evaluation", "probably mislabelled"),
        ("explanation", ">PARCEL</span>"),
        ("frame", "<th>delivery</th>"),
    ],
)
def test_results_show_as_html(run, cell, text):
    assert text in run[0][cell][-1].data["text/html"]


def test_each_plot_shows_once(run):
    assert sum("image/png" in output.data for output in run[0]["plots"]) == 3
