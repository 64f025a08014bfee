"""What every kind of model promises, checked on the stored model of each recipe."""

import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from stored_models import FOLDER, TEXTS
from support import examples, write_lines

import gramlet
from gramlet import protocols
from gramlet.cli.main import run
from gramlet.models.registry import CLASSES, model_class
from gramlet.protocols import has, require

FILES = {path.stem: path for path in sorted(FOLDER.glob("*/*.gramlet"))}
NEED_PYTORCH = "char-lstm", "hlbl", "lbl", "mixture", "rnnlm", "tagger"

LABELS = "RanksLabels Predicts Embeds"
WORDS = "Embeds FindsNeighbours ListsWords HasVocabulary ComparesWords"
LANGUAGE = "ListsWords ScoresTexts Continues Retokenizes"
CAPABILITIES = {
    "classifier": f"{LABELS} Explains Compresses",
    "deep classifier": f"{LABELS} Explains Compresses",
    "regressor": "PredictsValues Explains Compresses",
    "word vectors": f"{WORDS} ExplainsWords SpellsWords PredictsContexts Compresses",
    "document vectors": "Embeds FindsNeighbours ComparesDocuments",
    "paraphrase": "Embeds Compresses",
    "neural paraphrase": "Embeds Compresses",
    "static embedding": "Embeds EmbedsPieces Compresses",
    "ngram": f"{LANGUAGE} Compresses",
    "neural language model": f"{LANGUAGE} {WORDS}",
    "mixture": LANGUAGE,
    "graph embedding": "Embeds FindsNeighbours RanksTriples CompletesTriples",
    "tagger": "Tags",
    "phrases": "",
    "text index": "FindsNeighbours SearchesRows",
}

LINES = {
    "info": "info m",
    "info-json": "info m --json",
    "convert": "convert m copy.gramlet",
    "report": "report m -o page.html",
    "predict": "predict m text.txt",
    "complete": "predict m gaps.tsv --new",
    "embed": "embed m text.txt",
    "among": "similar m apple --among text.txt",
    "annotate": "annotate text.txt -o out --model new=m",
    "explain": "explain m apple",
    "similar": "similar m apple",
    "id": "similar m --id 0",
    "analogy": "analogy m apple iron apple",
    "odd-one-out": "odd-one-out m apple iron apple",
    "score": "score m text.txt",
    "next": "next m apple",
    "generate": "generate m --seed 0 --max-tokens 3",
    "mix": "mix m m -o mixed.gramlet",
    "compress": "compress m -o small.gramlet",
    "classification": "evaluate m text.txt --task classification",
    "regression": "evaluate m grades.csv --task regression",
    "perplexity": "evaluate m text.txt --task perplexity",
    "similarity": "evaluate m pairs.tsv --task similarity",
    "link-prediction": "evaluate m facts.tsv --task link-prediction",
    "tagging": "evaluate m tags.conllu --task tagging",
}
ALWAYS = "info info-json convert report"
EMBEDDING = "embed among annotate similarity"
COMPARING = f"{EMBEDDING} similar analogy odd-one-out"
SCORING = "annotate score next generate mix perplexity"
COMMANDS = {
    "classifier": f"{EMBEDDING} predict classification explain compress",
    "deep classifier": f"{EMBEDDING} predict classification explain compress",
    "regressor": "predict regression explain compress annotate",
    "word vectors": f"{COMPARING} explain compress",
    "document vectors": f"{EMBEDDING} similar id",
    "paraphrase": f"{EMBEDDING} compress",
    "neural paraphrase": EMBEDDING,
    "static embedding": f"{EMBEDDING} compress",
    "ngram": f"{SCORING} compress",
    "neural language model": f"{SCORING} {COMPARING}",
    "mixture": SCORING,
    "graph embedding": f"{EMBEDDING} similar complete link-prediction",
    "tagger": "predict tagging",
    "phrases": "",
    "text index": "similar",
}
INPUTS = {
    "pairs.tsv": "apple\tiron\t1\napple\tmelon\t2\niron\tmelon\t3\nbig\tcar\t4\nbig\tdog\t5\n",
    "grades.csv": "text,score\napple,1\niron,2.5\n",
    "facts.tsv": "apple\tis a\tfruit\n",
    "gaps.tsv": "?\tis a\tfruit\n",
    "tags.conllu": "1\tcan\t_\tAUX\t_\t_\t0\troot\t_\t_\n\n",
}

ODD_TEXTS = [
    "",
    " \t",
    "\0",
    "a\nb",
    "\udcff apple",
    "🍎" * 3,
    "__label__x",
    "</s>",
    "iron " * 4000,
]
BATCH_METHODS = {
    protocols.Predicts: ("predict_batch", lambda model, text: model.predict(text)),
    protocols.PredictsValues: ("predict_batch", lambda model, text: model.predict(text)),
    protocols.Embeds: ("embed", lambda model, text: model.embed([text])[0]),
    protocols.ScoresTexts: ("score_batch", lambda model, text: model.score(text)),
    protocols.Tags: ("tag_batch", lambda model, text: model.tag(text)),
}


@pytest.fixture(scope="module", params=FILES)
def path(request):
    if request.param in NEED_PYTORCH:
        pytest.importorskip("torch")
    return FILES[request.param]


@pytest.fixture
def model(path):
    return gramlet.load(path)


def flat(answer):
    """Return the names and numbers of any answer in one list, with a length before each part."""
    if isinstance(answer, list | tuple | np.ndarray):
        return [len(answer), *(item for part in answer for item in flat(part))]
    return [answer]


def near(items):
    return [
        item if isinstance(item, str) else pytest.approx(item, rel=1e-4, abs=1e-5) for item in items
    ]


def batch_methods(model):
    return [methods for capability, methods in BATCH_METHODS.items() if has(model, capability)]


def answers(model, texts=TEXTS, **options):
    found = [getattr(model, name)(texts, **options) for name, _ in batch_methods(model)]
    if has(model, protocols.FindsNeighbours):
        found.append(model.similar("apple", 3))
    return flat([model.summary(), *found])


def test_every_kind_is_covered():
    assert CAPABILITIES.keys() == COMMANDS.keys() == CLASSES.keys()
    if find_spec("torch"):
        assert {gramlet.load(path).info()["kind"] for path in FILES.values()} == CLASSES.keys()


def test_it_has_exactly_its_capabilities(model):
    found = {each.__name__ for each in protocols.CAPABILITIES if has(model, each)}
    assert found == {"Describes", *CAPABILITIES[model.info()["kind"]].split()}


def test_it_answers_exactly_its_commands_and_refuses_the_rest_in_a_line(
    model, path, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(path, "m")
    write_lines(Path("text.txt"), *examples(12))
    for name, text in INPUTS.items():
        Path(name).write_text(text, "utf-8")
    refusals = {}
    for name, line in LINES.items():
        status = run(line.split())
        out, error = capsys.readouterr()
        assert (status, error.count("\n"), bool(out)) in [(0, 0, True), (1, 1, False)], (
            line,
            error,
        )
        refusals |= {name: error} if status else {}
    expected = f"{ALWAYS} {COMMANDS[model.info()['kind']]}".split()
    assert LINES.keys() - refusals.keys() == set(expected), refusals


def test_saving_and_loading_changes_nothing(model, tmp_path):
    model.save(tmp_path / "copy.gramlet")
    copy = gramlet.load(tmp_path / "copy.gramlet")
    assert (type(copy), copy.info(), answers(copy)) == (type(model), model.info(), answers(model))


def test_a_class_loads_its_own_kind_and_refuses_another(model, path):
    assert type(model_class(model.info()["kind"]).load(path)) is type(model)
    assert type(gramlet.Model.load(path)) is type(model)
    other = gramlet.NgramModel if has(model, protocols.Predicts) else gramlet.Classifier
    with pytest.raises(gramlet.InputError, match=f"is no {other.__name__}"):
        other.load(path)


@pytest.mark.parametrize("texts", [TEXTS, ODD_TEXTS, []], ids=["usual", "odd", "none"])
def test_a_batch_gives_what_a_loop_would(model, texts):
    loops = [[one(model, text) for text in texts] for _, one in batch_methods(model)]
    batches = [getattr(model, name)(iter(texts)) for name, _ in batch_methods(model)]
    assert flat(batches) == near(flat(loops))
    assert np.isfinite([item for item in flat(batches) if not isinstance(item, str)]).all()


def test_a_batch_of_searches_gives_what_a_loop_would(model):
    if not has(model, protocols.FindsNeighbours):
        pytest.skip("it has nothing to search")
    loop = [model.similar(query, 3) for query in ("apple", "iron")]
    assert flat(model.similar_batch(["apple", "iron"], 3)) == near(flat(loop))
    assert model.similar_batch([]) == []


def test_threads_change_no_answer(model):
    texts = examples(40)[0]
    with ThreadPoolExecutor(3) as pool:  # First, so that they race to build what is cached.
        shared = list(pool.map(lambda _: answers(model, texts), range(3)))
    alone = near(answers(model, texts, threads=1))
    assert [*shared, answers(model, texts, threads=3)] == [alone] * 4


def test_a_pickle_stands_alone(path, tmp_path):
    model = gramlet.load(shutil.copy(path, tmp_path / "model"))
    expected, pickled = answers(model), pickle.dumps(model)
    assert answers(pickle.loads(pickled)) == expected
    (tmp_path / "model").unlink()
    assert answers(pickle.loads(pickled)) == expected


@pytest.fixture(scope="module")
def worker():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool


def test_a_worker_process_gives_the_same_answers(model, worker):
    assert worker.apply(answers, [model]) == near(answers(model))


def test_a_k_of_minus_one_means_all(model):
    questions = {
        protocols.Predicts: lambda k: model.predict("apple", k),
        protocols.FindsNeighbours: lambda k: model.similar("apple", k),
        protocols.ComparesWords: lambda k: model.analogy("apple", "iron", "iron", k),
        protocols.ComparesDocuments: lambda k: model.similar_to(["0"], k)[0],
        protocols.Continues: lambda k: model.next("apple", k),
        protocols.CompletesTriples: lambda k: model.complete(None, "is a", "fruit", k),
    }
    if not (asks := [ask for capability, ask in questions.items() if has(model, capability)]):
        pytest.skip("none of its methods takes k")
    for ask in asks:
        assert flat(ask(-1)) == near(flat(ask(10**6)))
        with pytest.raises(gramlet.InputError, match="k must be"):
            ask(0)


def test_asking_for_a_capability_runs_no_property():
    class Slow:
        dim = property(lambda _: pytest.fail("the property was run"))

        def embed(self, texts, *, threads=None): ...

    slow = Slow()
    assert require(slow, protocols.Embeds) is slow
    with pytest.raises(gramlet.InputError, match=r"Slow .* cannot predict labels"):
        require(slow, protocols.Predicts)
