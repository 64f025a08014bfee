import json
import logging
import shutil
import string
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import FILLER, TOPICS, examples, needs

import gramlet
from gramlet import InputError, distill
from gramlet.cli.main import run
from gramlet.engine.texts import pack
from gramlet.models.static.distillation import fitting, job, passages, teacher, tokens
from gramlet.sources.settings import InputConfig
from gramlet.text.pieces import PieceTokenizer

tokenizers = pytest.importorskip("tokenizers")
pytest.importorskip("scipy")

WORDS = FILLER + [word for words in TOPICS.values() for word in words if word.isascii()]
QUICK = {"max_texts": 1500, "threads": 1}
needs_teacher = needs("sentence_transformers")


def texts_of(count, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(3, 8))) for _ in range(count)]


def summed(texts):
    """Vectors that a static embedding can fit exactly."""
    rows = dict(zip(WORDS, np.random.default_rng(1).normal(size=(len(WORDS), 12)), strict=True))
    return np.array([sum((rows[word] for word in text.split()), np.zeros(12)) for text in texts])


def likeness(ours, theirs):
    return fitting.agreement(fitting.unit(ours), fitting.unit(theirs))["valid_spearman"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A transformer with random weights, in sentence-transformers' layout."""
    library = pytest.importorskip("sentence_transformers")
    import torch
    import transformers

    plain, folder = tmp_path_factory.mktemp("plain"), tmp_path_factory.mktemp("tiny")
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    names = dict.fromkeys(["[PAD]", "[unused0]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"])
    vocabulary = {name: at for at, name in enumerate(names | dict.fromkeys(letters + WORDS))}
    transformers.BertTokenizer(vocabulary).save_pretrained(plain)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.BertModel(config)
    for table in network.embeddings.position_embeddings, network.embeddings.token_type_embeddings:
        table.weight.data /= 10
    network.save_pretrained(plain)
    (model := library.SentenceTransformer(str(plain), device="cpu")).save(
        str(folder), create_model_card=False
    )
    return SimpleNamespace(folder=folder, plain=plain, encode=model.encode)


@pytest.mark.parametrize(
    "corpus", [texts_of(1500), texts_of(5), None], ids=["much", "five", "none"]
)
def test_the_student_finds_alike_what_the_teacher_does(tiny, corpus):
    student, new = distill(tiny.folder, corpus, **QUICK), texts_of(100, seed=5)
    assert likeness(student.embed(new), tiny.encode(new)) > 0.7
    assert student.dim == 16
    assert student.settings["teacher"] == tiny.folder.name
    assert "[unused0]" not in student.parameters.tokenizer.tokens
    assert ("valid_spearman" in student.history[0]) == (len(corpus or ()) > 5)


def test_a_seed_fixes_the_student(tiny):
    first, second = (distill(tiny.plain, texts_of(300), dim=8, **QUICK) for _ in range(2))
    assert first.parameters.table.shape[1] == 8
    assert (first.parameters.table == second.parameters.table).all()


@needs("model2vec")
def test_the_command_writes_a_folder_that_model2vec_opens(tiny, tmp_path, capsys):
    from model2vec import StaticModel

    (corpus := tmp_path / "corpus.txt").write_text("\n".join(texts := texts_of(700)))
    flags = "-o", f"{tmp_path}/student/", "--max-texts", "700", "--threads", "1"
    assert run(["distill", str(tiny.folder), str(corpus), *flags]) == 0
    out, error = capsys.readouterr()
    assert "agrees with the teacher: spearman 0." in out
    assert not error
    theirs = StaticModel.from_pretrained(tmp_path / "student").encode(texts[:20])
    assert np.allclose(gramlet.load(tmp_path / "student").embed(texts[:20]), theirs, atol=2e-3)


def test_a_slow_teacher_reads_only_what_fits_the_budget(tiny, monkeypatch):
    now = [0.0]

    def slowly(self, texts):
        now[0] += len(texts) / 10
        return tiny.encode(texts)

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(teacher.Teacher, "_encode", slowly)
    student = distill(tiny.folder, texts_of(3000), seconds=100, threads=1)
    assert 70 < now[0] < 100
    assert 500 < student.history[0]["texts"] < 1000


def test_tokens_that_there_is_no_time_to_ask_about_are_estimated(tiny, monkeypatch, caplog):
    now, asked = [0.0], set()

    def slowly(self, texts):
        now[0] += len(texts)
        asked.update(" ".join(texts).split())
        return tiny.encode(texts)

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(teacher.Teacher, "_encode", slowly)
    monkeypatch.setattr(job, "_FEWEST_TOKENS", len(FILLER) + 26)  # Those of the corpus.
    corpus = [f"{first} {second}" for first in FILLER for second in string.ascii_lowercase]
    student = distill(tiny.folder, corpus, seconds=1, max_texts=len(corpus), threads=1)
    assert "the others are estimated" in caplog.text
    assert len(unseen := sorted(set(WORDS) - asked)) >= 10
    assert likeness(student.embed(unseen), tiny.encode(unseen)) > 0.5


def edit(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda at: (at / "model.safetensors").rename(at / "pytorch_model.bin"), "a pickle can"),
        (lambda at: (at / "model.safetensors").write_bytes(b"cut"), "cannot be loaded"),
        (lambda at: (at / "modules.json").write_text("[{"), "damaged JSON"),
        (
            lambda at: edit(at / "modules.json", lambda old: [old[0] | {"type": "my.Transformer"}]),
            "needs the module my.Transformer",
        ),
        (
            lambda at: edit(
                at / "modules.json",
                lambda old: [*old, {"type": "sentence_transformers.models.Dense", "path": "2"}],
            ),
            "no 2/model.safetensors",
        ),
        (
            lambda at: edit(
                at / "config.json",
                lambda old: old | {"model_type": "mine", "auto_map": {"AutoConfig": "my.Config"}},
            ),
            "code of its own",
        ),
    ],
)
def test_a_teacher_that_is_damaged_or_would_run_code_is_refused(tiny, tmp_path, damage, message):
    damage(folder := shutil.copytree(tiny.folder, tmp_path / "teacher"))
    (folder / "my.py").write_text("raise SystemExit('it was run')")
    with pytest.raises(InputError, match=message) as caught:
        distill(folder, **QUICK)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("./nowhere texts.txt -o m", "neither a model's folder nor a name"),
        ("texts.txt -o m", "neither a model's folder nor a name"),
        ("./nowhere texts.txt -o m.onnx", "cannot be saved as .onnx"),
        ("./nowhere texts.txt -o no/m", "no"),
        ("vectors.npy texts.txt -o texts.txt", "cannot be saved|one of the inputs"),
        ("vectors.npy -o m", "vectors need their texts"),
        ("vectors.npy texts.txt texts.txt -o m", "30 vectors, but 60 texts"),
        ("vectors.npy texts.txt -o m --dim 13", "only 12 values"),
        ("vectors.npy texts.txt -o m --tokenizer no.json", "No such file"),
        ("objects.npy texts.txt -o m", "cannot be read as an array"),
        ("flat.npy texts.txt -o m", "a row for each text"),
        ("nan.npy texts.txt -o m", "not finite"),
        ("zeros.npy texts.txt -o m", "nothing to learn"),
        ("vectors.npy blank.txt -o m", "no text in blank.txt"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(tmp_path, monkeypatch, capsys, line, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts.txt").write_text("\n".join(texts := texts_of(30)))
    (tmp_path / "blank.txt").write_text(" \n" * 30)
    good = summed(texts)
    arrays = {"vectors": good, "objects": good.astype(object), "flat": good[:, 0]}
    for name, array in (arrays | {"nan": good * np.nan, "zeros": good * 0}).items():
        np.save(name, array)
    assert run(["distill", *line.split()]) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert any(each in error for each in message.split("|"))
    assert not (tmp_path / "m").exists()


def test_given_vectors_keep_their_texts_through_sampling_and_blank_lines(tmp_path):
    texts = texts_of(3000)
    texts[::7] = [""] * len(texts[::7])
    (corpus := tmp_path / "corpus.txt").write_text("\n".join(texts) + "\n")
    np.save(vectors := tmp_path / "vectors.npy", summed(texts))
    distill(vectors, corpus, max_texts=1000).save(tmp_path / "student")
    student, new = gramlet.load(tmp_path / "student"), texts_of(100, seed=5)
    assert likeness(student.embed(new), summed(new)) > 0.9
    assert student.history[0]["valid_spearman"] > 0.9
    assert 800 < student.history[0]["texts"] + student.history[0]["held_out"] <= 1000


def test_given_vectors_may_have_a_named_tokenizer(tmp_path):
    named = trained("BPE")
    (file := tmp_path / "tokenizer.json").write_bytes(named.definition)
    student = distill(summed(texts := texts_of(600)), texts, tokenizer=file)
    assert student.parameters.tokenizer.tokens == named.tokens
    assert "tokenizer" not in student.settings
    assert student.history[0]["valid_spearman"] > 0.8


def test_a_number_counts_twice_as_much_as_a_word_in_its_place():
    vectors = summed(texts := texts_of(400))
    students = (distill(vectors, [it.replace("judo", new) for it in texts]) for new in "7q")
    number, word = (
        np.linalg.norm(student.parameters.rows, axis=1)[
            [student.parameters.tokenizer.tokens.index(token) for token in (new, "tennis")]
        ]
        for student, new in zip(students, "7q", strict=True)
    )
    assert number[0] / number[1] == pytest.approx(2 * word[0] / word[1], rel=0.1)


def test_a_learnt_tokenizer_is_repeatable_and_keeps_any_script():
    texts = [*examples()[0], "नमस्ते दुनिया", "สวัสดี", "你好"]
    first, second = tokens.learnt(texts, 200), tokens.learnt(texts, 200)
    assert first.tokens == second.tokens
    assert first.in_kernels
    assert first.library.decode(first.library.encode("नमस्ते Pêche").ids) == "नमस्ते pêche"


def trained(kind):
    settings = {} if kind == "Unigram" else {"unk_token": "<unk>"}
    tokenizer = tokenizers.Tokenizer(getattr(tokenizers.models, kind)(**settings))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    trainer = getattr(tokenizers.trainers, f"{kind.replace('BPE', 'Bpe')}Trainer")(
        special_tokens=["<unk>"],
        show_progress=False,
        **({} if settings else {"unk_token": "<unk>"}),
    )
    tokenizer.train_from_iterator([*texts_of(300), *WORDS], trainer)
    tokenizer.add_special_tokens(["<mask>"])
    return PieceTokenizer(tokenizer.to_str().encode())


@pytest.mark.parametrize("kind", ["WordPiece", "BPE", "Unigram"])
def test_a_smaller_vocabulary_keeps_the_corpus_s_tokens_and_spells_the_rest(kind):
    large, corpus = trained(kind), "tennis copper"
    needed = sum(len(token.removeprefix("##")) == 1 for token in large.tokens) + 2
    size = needed + len(large.library.encode(corpus).ids)
    small = tokens.fitted(large, [corpus], size)
    assert small.size < large.size
    assert small.library.encode(corpus).tokens == large.library.encode(corpus).tokens
    assert "".join(small.library.encode("banana").tokens).replace("#", "") == "banana"
    assert [small.tokens[at] for at in small.library.encode("<mask>Ж").ids] == ["<mask>", "<unk>"]


def cut(source, most=10**6, seconds=100):
    return passages.passages(source, InputConfig(), most, seconds, np.random.default_rng(0))


def test_long_documents_are_cut_into_short_texts_in_any_script():
    sentences = [f"Sentence number {number} ends here." for number in range(20)]
    assert sorted(cut([" ".join(sentences), " ".join(sentences)])) == sorted(sentences)
    for unbroken in " ".join(map(str, range(900))), "".join(map(chr, range(0x4E00, 0x5200))):
        found = cut([unbroken])
        assert max(len(text.encode()) for text in found) <= 160
        assert sorted("".join(found).replace(" ", "")) == sorted(unbroken.replace(" ", ""))


def test_a_large_corpus_is_sampled_evenly_even_within_one_document():
    found = cut([" ".join(f"Number {number}." for number in range(400_000))], most=20_000)
    numbers = [int(text[7:-1]) for text in found if text[:7] == "Number " and text[-1] == "."]
    assert len(found) == 20_000
    assert np.histogram(numbers, 3, (0, 400_000))[0].min() > 3000

    batches = (pack(f"{part} {at:0100}" for at in range(1000)) for part in range(60))
    sample, count = passages.sampled(batches, 3000, np.random.default_rng(0))
    assert (count, sample.texts.size) == (60_000, 3000)
    assert np.histogram(sample.rows, 3, (0, 60_000))[0].min() > 900
    assert sample.texts.strings() == [f"{row // 1000} {row % 1000:0100}" for row in sample.rows]


def test_misspelling_makes_one_slip_in_some_long_words():
    (text,) = passages.misspelt(["the 12345 " + "abcdef " * 300], 0)
    assert text.startswith("the 12345 ")
    assert 150 < text.count("abcdef") < 230
    assert {"abdef", "acbdef"} <= set(text.split())


def test_an_endless_corpus_is_read_only_for_a_while(caplog):
    with caplog.at_level(logging.WARNING):
        assert cut(iter(lambda: "the same text", None), seconds=0) == ["the same text"]
    assert "only the start" in caplog.text


def test_the_solver_gives_ridge_regression_s_answer():
    random = np.random.default_rng(0)
    counts = fitting.counts_of(random.integers(0, 7, 200), np.arange(0, 201, 4), 8)
    wanted = random.normal(size=(50, 3)).astype(np.float32) * np.float32([1, 1, 0])
    dense = counts.toarray()
    exact = np.linalg.solve(dense.T @ dense + 0.5 * np.eye(8), dense.T @ wanted)
    assert np.allclose(fitting._ridge(counts, wanted, 0.5, np.inf), exact, atol=1e-4)


@needs_teacher
def test_minilm_teaches_meaning():
    import huggingface_hub

    name = "sentence-transformers/all-MiniLM-L6-v2"
    file = huggingface_hub.try_to_load_from_cache(name, "model.safetensors")
    if not isinstance(file, str):
        pytest.skip("the teacher has not been downloaded")
    words = ["parcel", "package", "refund", "money"]
    corpus = [*gramlet.sample.english(), *words]
    student = distill(Path(file).parent, corpus, vocabulary_size=2500, max_texts=500)
    parcel, package, refund, money = student.embed(words)
    assert parcel @ package > parcel @ money
    assert refund @ money > package @ money
