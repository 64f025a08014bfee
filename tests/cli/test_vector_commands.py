import json

import pytest
from support import TOPICS, topic_texts

from gramlet import load

TRAIN = "train words text.txt --dim 12 --epochs 3 --subsample 0 --threads 1"


@pytest.fixture(autouse=True)
def words(gramlet, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(topic_texts(1000)[0]), "utf-8")
    return gramlet(TRAIN, "-o", "words", terminal=True)


def test_training_prints_each_epochs_loss(words):
    assert [line.split(":")[0] for line in "".join(words).splitlines()] == [
        "epoch 1",
        "epoch 2",
        "epoch 3",
        "saved words",
    ]


@pytest.mark.parametrize("name", ["a.bin", "a.vec", "a.w2v", "a.glove"])
def test_foreign_formats_take_text_as_it_is_written(gramlet, name):
    gramlet(TRAIN, "-o", name, "--no-subwords", "--method", "cbow")
    assert "黄金" in load(name).words
    gramlet("convert", name, "-o", "ours")
    assert gramlet("embed ours", stdin="apple 黄金") == gramlet("embed", name, stdin="apple 黄金")


def test_similar_analogy_and_odd_one_out(gramlet):
    assert set(gramlet("similar words apple -k 3").split()[::2]) < set(TOPICS["fruit"])
    answer = json.loads(gramlet("similar words melon iron --minus apple -k 2 --json"))
    assert answer == json.loads(gramlet("analogy words -k 2 --json", stdin="apple melon iron"))
    assert answer["neighbours"] == gramlet("analogy words apple melon iron -k 2").split()[::2]
    assert [
        len(line.split("\t"))
        for line in gramlet("similar words -k 2", stdin="apple\n\niron judo").splitlines()
    ] == [4, 1, 4]
    assert gramlet("odd-one-out words apple judo melon") == "judo\n"


def test_explain_lists_a_words_subwords(gramlet):
    assert gramlet("explain words abc").split() == [
        "abc",
        "unknown",
        "<ab",
        "<abc",
        "<abc>",
        "abc",
        "abc>",
        "bc>",
    ]


def test_evaluate_tells_the_tasks_apart(gramlet, tmp_path):
    (tmp_path / "pairs").write_text("apple melon 9\napple judo 1\niron zinc 8\nirons zinc 7\n")
    (tmp_path / "questions").write_text(": kinds\napple melon iron zinc\n")
    pairs, questions = map(
        json.loads, gramlet("evaluate words pairs questions --json").splitlines()
    )
    assert (pairs["coverage"], pairs["spearman"] >= 0.5) == (0.75, True)
    assert questions["sections"]["kinds"]["covered"] == 1
    assert json.loads(gramlet("evaluate words pairs --use-subwords --json"))["coverage"] == 1
    assert "kinds" in gramlet(
        "evaluate words --task analogy", stdin=": kinds\napple melon iron zinc"
    )


def test_compress_and_info(gramlet):
    gramlet("compress words -o small --max-rows 50")
    assert "quantized True" in " ".join(gramlet("info small").split())


def test_phrases(gramlet, tmp_path):
    text = "".join(f"w{n} New York x{n}\n\n" for n in range(9))
    assert gramlet("phrases --thresholds 1", stdin=text).startswith("w0 new_york x0\n\nw1")
    gramlet("phrases --thresholds 1 --scores -o found.tsv", stdin=text)
    assert (tmp_path / "found.tsv").read_text() == "new_york\t1.8\n"


def test_a_file_names_the_vocabulary(gramlet, tmp_path):
    (tmp_path / "wanted.txt").write_bytes("\ufeffapple\r\n\r\n黄金 \r\nmelon".encode())
    gramlet(TRAIN, "-o", "chosen", "--vocabulary", "wanted.txt", "--tokenizer", "whitespace")
    assert set(load("chosen").words) == {"apple", "黄金", "melon"}


def test_a_cell_may_hold_several_ids(gramlet, tmp_path):
    (tmp_path / "a.csv").write_text("text,key\n" + "red tea,a|x\nred car,b|x\n" * 20)
    gramlet("train documents a.csv -o docs --id-column key --id-separator |")
    assert load("docs").ids == ["a", "x", "b"]


def test_documents_with_ids_from_a_column(gramlet, tmp_path):
    rows = (
        json.dumps({"body": text, "key": f"{label}{n}"})
        for n, (text, label) in enumerate(zip(*topic_texts(300), strict=True))
    )
    (tmp_path / "a.jsonl").write_text("\n".join(rows))
    gramlet(
        "train documents a.jsonl -o docs --text-column body --id-column key --dim 8 --subsample 0"
    )
    nearest = gramlet("similar docs apple melon grape cherry -k 1").split()[0]
    assert nearest.startswith("fruit")
    assert gramlet("similar docs -k 1 --id", nearest).startswith("fruit")
    assert len(gramlet("embed docs", stdin="apple").split()) == 8


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("similar words жжж", "no word 'жжж'"),
        ("similar words --id 3", "--id"),
        ("similar model apple", "cannot find neighbours"),
        ("predict words", "cannot predict labels"),
        ("analogy words a b", "needs three words"),
        ("evaluate words text.txt", "text.txt, line 1"),
        ("evaluate words text.txt --threshold 0.5", "--threshold does not apply"),
        ("evaluate model train.txt --task perplexity", "cannot be evaluated on perplexity"),
        ("compress words text.txt -o small", "leave out the data"),
        ("train words text.txt -o new --checkpoint new", "is one of the inputs"),
        ("train words text.txt -o new --start-from model", "must be a WordVectors"),
        ("train documents text.txt -o new.bin", "cannot be saved as .bin"),
        ("phrases text.txt -o text.txt", "is one of the inputs"),
    ],
)
def test_a_mistake_gets_one_line(gramlet, line, message):
    assert message in gramlet(line, fails=True)


def test_a_bad_query_is_named_by_its_line(gramlet):
    assert "line 3: an analogy needs" in gramlet(
        "analogy words", stdin="apple melon iron\n\niron", fails=True
    )
