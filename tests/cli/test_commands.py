import csv
import gzip
import json
import sys

import pytest
from support import examples

from gramlet import load


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_predict_gives_a_line_for_each_line(gramlet, model):
    lines = gramlet("predict model -k 2 --threshold 0.01", stdin="apple iron\n\njudo judo").split(
        "\n"
    )
    assert [len(line.split()) for line in lines] == [4, 0, 2, 0]
    assert lines[2] == "sport\t{:.4f}".format(model.predict("judo judo")[0][1])


def test_predict_as_json_ignores_the_labels_in_a_line(gramlet, model):
    output = gramlet(
        "predict model --json --k -1 --threshold 1e-9", stdin="__label__sport apple\n\n"
    )
    labels, values = map(list, zip(*model.predict("apple", k=-1), strict=True))
    assert records(output) == [
        {"labels": labels, "probabilities": values},
        {"labels": [], "probabilities": []},
    ]


def test_embed(gramlet, model):
    expected = [pytest.approx(row) for row in model.embed(["apple", "iron"]).tolist()]
    assert [
        each["vector"] for each in records(gramlet("embed model --json", stdin="apple\niron"))
    ] == expected
    assert [
        list(map(float, line.split()))
        for line in gramlet("embed model -", stdin="apple\niron").splitlines()
    ] == expected


def test_a_compressed_gbk_table_and_its_remembered_columns(gramlet, tmp_path):
    with gzip.open("表.csv.gz", "wt", encoding="gbk", newline="") as file:
        csv.writer(file).writerows(
            [("内容", "类别"), *[("苹果好吃", "水\n果"), ("足球比赛", "体育")] * 9]
        )
    gramlet(
        "train classifier 表.csv.gz -o zh --encoding gbk --text-column 内容 --label-column 类别"
    )
    assert records(gramlet("evaluate zh 表.csv.gz --encoding gbk --json"))[0]["precision"] == 1
    assert gramlet("predict zh", stdin="苹果").startswith("水\\n果\t")


def test_training_from_standard_input_and_a_file(gramlet):
    gramlet("train classifier train.txt - -o new --no-subwords", stdin="__label__tea oolong\n")
    assert (len(load("new").labels), load("new").info()["subwords"]) == (4, None)


def test_each_epoch_is_progress_and_not_a_result(gramlet):
    line = "train classifier train.txt -o new --valid train.txt --epochs 2 --subwords 2-3"
    progress, output = gramlet(line, terminal=True)
    assert [line.split(":")[0] for line in progress.splitlines()] == ["epoch 1", "epoch 2"]
    assert "epoch" not in gramlet(line)
    first, last = output.splitlines()
    assert first.startswith("saved new")
    assert last.startswith("held-out accuracy 1.000")


def test_training_further_in_place(gramlet):
    gramlet("train classifier - -o model --start-from model", stdin="__label__tea oolong\n" * 9)
    assert gramlet("predict model", stdin="oolong\njudo").split()[::2] == ["tea", "sport"]


@pytest.mark.parametrize(("name", "quantized"), [("a.bin", False), ("a.ftz", True)])
def test_the_extension_picks_fasttexts_model(gramlet, name, quantized):
    gramlet("train classifier train.txt -o", name)
    facts = records(gramlet("info --json", name))[0]
    assert (facts["preset"], facts["dim"], facts["quantized"]) == ("fasttext", 100, quantized)
    gramlet("convert", name, "-o", "ours")
    assert gramlet("predict ours train.txt") == gramlet("predict", name, "train.txt")


def test_evaluate_finds_a_threshold_and_counts_rejections(gramlet, tmp_path):
    (tmp_path / "other.txt").write_text("__label__oos qqq\nthe more\napple melon\n")
    lines = [f"__label__{label} {text}" for text, label in zip(*examples(50), strict=True)]
    stdin = "\n".join([*lines, "__label__fruit iron tennis"])
    output = gramlet("evaluate model --precision 0.98 --out-of-scope other.txt", stdin=stdin)
    words = " ".join(output.split())
    assert "P@1 0.9804" in words  # 50 of 51, since "apple melon" gets a label.
    assert "rejected 2 of 3" in words


def test_tune_prints_flags_that_train_accepts(gramlet):
    flags = gramlet("tune train.txt -o tuned --seconds 0.3 --threads 1").splitlines()[1]
    gramlet(f"train classifier train.txt -o again --threads 1 {flags}")
    assert gramlet("predict tuned train.txt") == gramlet("predict again train.txt")


def test_compress_explain_info_and_demo(gramlet):
    assert (
        records(gramlet("compress model train.txt -o small --max-size 9KB --json"))[0]["bytes"]
        <= 9000
    )
    assert gramlet("explain small --top 1", "more copper").split()[::3] == ["metal", "copper"]
    assert "quantized True" in " ".join(gramlet("info small").split())
    assert "model-labelled" in gramlet("demo")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train classifier missing.txt -o new", "gramlet: missing.txt: "),
        ("train classifier -o new", "name at least one file"),
        ("train classifier train.txt", "--output"),
        ("train classifier train.txt -o train.txt", "is one of the inputs"),
        ("train classifier train.txt -o nowhere/new", "nowhere/new: No such file"),
        ("train classifier train.txt -o new --dim 0", "dim must be"),
        ("train classifier train.txt -o new --dim many", "--dim"),
        ("train classifier train.txt -o new --epoch 3", "--epoch"),
        (
            "train classifier train.txt -o new.bin --tokenizer jieba",
            "cannot hold the jieba tokenizer",
        ),
        (
            "train classifier train.txt -o model --preset fasttext --learning-rate 50",
            "try --learning-rate",
        ),
        ("train classifier model -o new", "model, line "),
        ("predict model train.txt --treshold 0.5", "--threshold"),
        ("compress model -o model", "is one of the inputs"),
        ("convert model -o train.txt", "cannot be saved as .txt"),
        (
            "train classifier train.txt -o a.bin --start-from model",
            "cannot hold the gramlet preset",
        ),
        ("tune train.txt -o new --max-size 1KB --seconds 1000", "cannot fit"),
        ("predict train.txt", "train.txt is not a model"),
        ("predict model --threshold 2", "threshold must be"),
        ("compress model -o new.ftz", "cannot hold the gramlet preset"),
        ("explain model text --label tea", "no label 'tea'"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(gramlet, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in gramlet(line, fails=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_missing_extra_names_its_install_command(gramlet, monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    assert "gramlet[zh]" in gramlet(
        "train classifier train.txt -o new --tokenizer jieba", fails=True
    )


def test_an_input_under_another_name_is_not_overwritten(gramlet, train_file):
    train_file.with_name("linked.txt").hardlink_to(train_file)
    assert "one of the inputs" in gramlet("train classifier train.txt -o linked.txt", fails=True)
