import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from stored_models import FOLDER, RECIPES
from support import FILLER, TOPICS, examples, needs, write_lines

from gramlet import GraphEmbedding, NgramModel, WordVectors, load, report
from gramlet.evaluate.detect_task import guess_task
from gramlet.evaluate.tasks import TASKS

WORDS = [word for topic in TOPICS.values() for word in topic] + FILLER + ["北京"]
TEXTS, LABELS = examples(60)
FILES = {
    "words/simlex.txt": "word1\tword2\tPOS\tSimLex999\napple\tgrape\tN\t9\niron\tjudo\tN\t1",
    "words/foreign.txt": "x y 1\ny z 2",
    "words/LICENSE": "a b 1\nc d 2",
    "questions.txt": ": kinds\napple melon iron zinc",
    "clusters/fruit.txt": "apple\ngrape\nmelon\n\niron",
    "sts/test.csv": "an apple,a grape,4.5\nsome iron,more judo,1\n",
    "sts/train.csv": "an apple,a grape,4.5\nsome iron,more judo,1\n",
    "sts/dev.csv": "an apple,a grape,4.5\nsome iron,more judo,1\n",
    "same.tsv": "1\tan apple\ta grape\n0\tsome iron\tmore judo\n",
    "gaps.csv": "question,a,b,answer\napple _____ melon,grape,iron,a",
    "probes/order.tsv": "\n".join(map("\t".join, zip(WORDS[:9], WORDS[9:18], strict=True))),
    "prose/test.txt": "an apple a day\nmore about iron today",
}
FOUND = {
    "words/simlex.txt": "similarity",
    "questions.txt": "analogy",
    "clusters": "odd-one-out",
    "sts/test.csv": "sentence-similarity",
    "same.tsv": "paraphrase",
    "gaps.csv": "completion",
    "sentiment": "sentiment",
}


@pytest.fixture
def data(gramlet):
    """Makes the folder `data`, with a file for each task, and the model `words.vec`."""
    for name, text in FILES.items():
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_text(text, "utf-8")
    Path("data/sentiment").mkdir()
    for part in "train", "test":
        write_lines(Path(f"data/sentiment/{part}.txt"), TEXTS, LABELS)
    rows = np.random.default_rng(0).normal(0, 0.1, (len(WORDS), 3))
    rows[:18] += np.repeat(np.eye(3), 6, axis=0)
    WordVectors.from_arrays(WORDS, rows).save("words.vec")


def tasks(output):
    results = map(json.loads, output.splitlines())
    return [(Path(each["file"]).as_posix(), each["task"]) for each in results]


def test_the_task_is_guessed_from_each_file(gramlet, data):
    wanted = [(f"data/{name}", task) for name, task in FOUND.items()]
    assert tasks(gramlet("evaluate words.vec --json", *dict(wanted))) == wanted
    assert "unknown words 1" in gramlet("evaluate words.vec data/sts/test.csv")
    assert "\nmean " in gramlet("evaluate words.vec data/sts/test.csv data/sts/dev.csv")
    assert "bits 4" in gramlet("evaluate words.vec data/probes --task reductions")


def test_a_folder_is_searched_for_what_suits_the_model(gramlet, data, caplog):
    wanted = [*FOUND.items(), ("probes", "probes"), ("probes", "reductions")]
    found = tasks(gramlet("evaluate words.vec data --json"))
    assert found == [(f"data/{name}", task) for name, task in wanted]
    assert "foreign.txt: the model has both words of 0" in caplog.text
    NgramModel.train(TEXTS, order=2).save("lm")
    assert tasks(gramlet("evaluate lm data --json")) == [
        ("data/prose/test.txt", "perplexity"),
        ("data/gaps.csv", "completion"),
    ]
    assert "perplexity" in gramlet("evaluate lm data/prose/test.txt")
    assert "mix" in gramlet("evaluate lm data/gaps.csv --mix-with words.vec")
    assert tasks(gramlet("evaluate model data --json")) == [
        ("data/sentiment/test.txt", "classification")
    ]
    assert "spearman" in gramlet("evaluate model data/sts/test.csv --task sentence-similarity")


def test_a_graph_is_ranked_on_its_own_triples_with_the_rest_known(gramlet, data):
    triples = [f"e{head}\tbelow\te{tail}\n" for head in range(12) for tail in range(head + 1, 12)]
    for folder, lines in ("ours", triples), ("other", ["x\tbelow\ty\n"] * 9):
        Path("data", folder).mkdir()
        Path("data", folder, "train.txt").write_text("".join(lines[::2]))
        Path("data", folder, "test.txt").write_text("".join(lines[1::2]))
    GraphEmbedding.train("data/ours/train.txt", epochs=1, threads=1).save("graph")
    wanted = gramlet("evaluate graph data/ours/test.txt --known data/ours/train.txt")
    assert gramlet("evaluate graph data") == f"{Path('data/ours/test.txt')}\n{wanted}"
    gramlet("report graph --data data -o page.html")
    assert "filtered hits@10" in Path("page.html").read_text("utf-8")


def test_compress_reduces_dimensions_and_bits(gramlet, data):
    gramlet("compress words.vec -o small --dim 2 --bits 1")
    assert np.unique(load("small").vectors).size == 4
    gramlet("compress words.vec -o small.vec --dim 2 --no-quantize")
    assert load("small.vec").vectors.shape == (len(WORDS), 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate words.vec data/words/foreign.txt", "both words of 0 of the 2 pairs"),
        ("evaluate words.vec data/questions.txt --min-score 1", "--min-score does not apply"),
        ("evaluate words.vec data/gaps.csv --weight 0.5", "without --mix-with"),
        ("evaluate words.vec data/prose", "nothing in this directory"),
        ("evaluate words.vec data --task riddles", "task must be one of"),
        ("evaluate words.vec", "give --task"),
        ("compress model -o small --bits 1", "bits does not apply"),
        ("report words.vec -o words.vec", "must end in .html"),
        ("report -o page.html", "at least one model"),
        ("report words.vec --data data/prose -o page.html", "no figure for any model"),
        ("report words.vec --data missing -o page.html", "missing is not a folder"),
        ("report model --words apple -o page.html", "leave out the words"),
    ],
)
def test_mistakes_take_one_line(gramlet, data, line, message):
    assert message in gramlet(line, fails=True)
    assert not Path("page.html").exists()


@needs("torch")
def test_a_report_takes_taggers_and_models_with_no_vocabulary(data):
    Path("data/test.conllu").write_text("1\tthe\t_\tDET\t_\t_\t0\troot\t_\t_\n\n")
    shutil.rmtree("data/probes")
    report({name: RECIPES[name]() for name in ("tagger", "charagram")}, "page.html", data="data")
    page = Path("page.html").read_text("utf-8")
    for part in "Tagging", "Word similarity", "logistic regression", "Training: loss", "borrowed":
        assert part in page
    assert "suits it" not in page


def test_a_report_names_a_bad_line_and_goes_on(data):
    Path("data/words/simlex.txt").write_text("apple grape 9\niron judo 1\napple iron high")
    shutil.rmtree("data/probes")
    report("words.vec", "page.html", data="data")
    page = Path("page.html").read_text("utf-8")
    assert "line 3: the score is" in page
    assert "Sentence similarity" in page


def test_a_few_pairs_with_a_blank_line_are_not_taken_for_a_cluster(gramlet, data):
    Path("few").mkdir()
    Path("few/pairs.txt").write_text("apple grape 9\niron zinc 8\n\niron judo 1\n")
    assert tasks(gramlet("evaluate words.vec few --json")) == [("few/pairs.txt", "similarity")]


def test_a_report_with_no_data_says_how_to_add_some(gramlet, data):
    assert "add --data FOLDER" in gramlet("report words.vec -o page.html")


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("an apple\ta grape\t0\n" * 60 + "some iron\tsome zinc\t4\n", "sentence-similarity"),
        ("an apple\ta grape\t3\n" * 9 + "iron\tzinc\t4\niron\tjudo\t1\n", "similarity"),
        ("__label__a apple and grape\n__label__b iron and zinc\n" * 4, "sentiment"),
        ("apple melon iron zinc\n", "analogy"),
    ],
)
def test_a_guess_is_named_and_not_misled_by_the_first_lines(text, task, gramlet, data):
    Path("file").write_text(text)
    assert gramlet("evaluate words.vec file").split()[0] == task


@needs("torch")
@pytest.mark.parametrize("name", ["ngram", "rnnlm"])
def test_a_language_model_scores_any_text_or_table(name, gramlet, data, caplog):
    files = {
        "rated.csv": "text,source,score\nan apple,a blog,4\nsome iron,the news,1\n",
        "quiz.csv": "text,question,a,b\nan apple,is it red,yes,no\n",
        "chat.txt": ": )\nan apple a day\n",
        "list.txt": "1a) see [1] on iron\n2a) see [2] on zinc\n",
    }
    shutil.copy(FOLDER / f"version-1/{name}.gramlet", "lm")
    for file, text in files.items():
        Path(file).write_text(text)
        assert (
            json.loads(gramlet("evaluate lm --json", file)) == load("lm").evaluate(file).as_dict()
        )
    assert "perplexity" in gramlet("evaluate lm data/words/simlex.txt")
    assert ("give --task similarity" in caplog.text) == (name == "rnnlm")


def test_words_are_looked_up_without_composing_every_vector(data):
    model = load(FOLDER / "version-1/words.gramlet")
    for file in "data/words/simlex.txt", "data/clusters/fruit.txt":
        TASKS[guess_task(model, file, {})].run(model, file)
    assert "_vectors" not in vars(model)


def test_a_folder_may_hold_empty_files_and_pairs_with_no_scores(gramlet, data, caplog):
    Path("data/notes.csv").write_text("text,label\nan apple a day,fruit\n")
    Path("data/sts/STS.input.unscored.txt").write_text("an apple\ta grape\n")
    Path("data/sts/test.tsv").write_text("an apple\ta grape\t1\nsome iron\tmore judo\t4\n")
    Path("data/sentiment/test.txt").write_text("")
    shutil.rmtree("data/probes")
    gramlet("report words.vec model --data data -o page.html")
    page = Path("page.html").read_text("utf-8")
    assert "notes.csv" not in caplog.text
    assert all(str(Path(f"sts/test.{suffix}")) in page for suffix in ("csv", "tsv"))
    assert "test.txt: " in gramlet("evaluate words.vec data/sentiment --task sentiment", fails=True)
