"""Static embeddings give the vectors of the libraries that made them, and are saved for them."""

import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from static_support import TEXTS, model2vec_folder, model2vec_vectors, table, trained, wordpiece

import gramlet
from gramlet.cli.main import run

TOKENS = wordpiece().get_vocab_size()
KINDS = {
    "plain": {},
    "unit length": {"normalize": True},
    "wide": {"vectors": table(TOKENS, 144), "normalize": True},
    "float16": {"vectors": table(TOKENS).astype(np.float16), "normalize": True},
    "float64": {"vectors": table(TOKENS).astype(np.float64)},
    "int8": {"vectors": (table(TOKENS) * 100).astype(np.int8), "normalize": True},
    "weights": {"weights": np.linspace(0.1, 1, TOKENS)},
    "mapping": {
        "vectors": table(7),
        "token_mapping": np.arange(TOKENS) % 7,
        "weights": np.linspace(0.1, 1, TOKENS),
    },
    "cut short": {"max_length": 5},
    "never cut": {"max_length": None},
    "BPE": {"tokenizer": trained("BPE"), "normalize": True},
    "Unigram": {"tokenizer": trained("Unigram"), "max_length": 9},
}


def close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.fixture
def folder(tmp_path):
    return model2vec_folder(tmp_path / "model", normalize=True)


def error_of(capsys, *words):
    assert run(list(map(str, words))) == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize("kind", KINDS)
def test_vectors_are_model2vecs_in_every_form(kind, tmp_path):
    expected = model2vec_vectors(folder := model2vec_folder(tmp_path / "theirs", **KINDS[kind]))
    model = gramlet.load(folder)
    close(model.embed(TEXTS), expected)
    close(model.embed(iter(TEXTS)), expected)
    close(model.embed(TEXTS * 30, threads=3), np.tile(expected, (30, 1)))
    close([model.embed([text])[0] for text in TEXTS], expected)
    close(pickle.loads(pickle.dumps(model)).embed(TEXTS), expected)
    model.save(tmp_path / "ours.gramlet")
    gramlet.load(tmp_path / "ours.gramlet").save(f"{tmp_path}/ours/")
    close(gramlet.load(tmp_path / "ours").embed(TEXTS), expected)
    close(model2vec_vectors(tmp_path / "ours"), expected)


def test_vectors_are_those_of_sentence_transformers(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer.modules import Normalize, StaticEmbedding

    cutting = wordpiece()
    cutting.enable_truncation(6)
    for name, tokenizer, more in ("a", wordpiece(), []), ("b", cutting, [Normalize()]):
        modules = [StaticEmbedding(tokenizer, table(TOKENS + 3)), *more]
        theirs = library.SentenceTransformer(modules=modules, device="cpu")
        theirs.save(str(tmp_path / name), create_model_card=False)
        close(gramlet.load(tmp_path / name).embed(TEXTS), theirs.encode(TEXTS))

    gramlet.load(tmp_path / "b").save(f"{tmp_path}/ours/")
    reopened = library.SentenceTransformer(str(tmp_path / "ours"), device="cpu")
    close(reopened.encode(TEXTS), theirs.encode(TEXTS))

    (inner := tmp_path / "b" / "0_StaticEmbedding").mkdir()
    for file in "model.safetensors", "tokenizer.json":
        shutil.move(tmp_path / "b" / file, inner)
    modules = json.loads((listed := tmp_path / "b" / "modules.json").read_text())
    listed.write_text(json.dumps([modules[0] | {"path": inner.name}, modules[1]]))
    close(gramlet.load(tmp_path / "b").embed(TEXTS), theirs.encode(TEXTS))


def test_a_list_may_hold_what_any_source_may(folder):
    model = gramlet.load(folder)
    expected = model.embed(["parcel", "", "late"])
    for count in 1, 40:
        close(model.embed(["parcel", None, "late\udcff"] * count), np.tile(expected, (count, 1)))
    close(model.embed([{"text": "parcel"}]), expected[:1])
    with pytest.raises(gramlet.InputError, match="threads"):
        model.embed(["parcel"], threads=0)


def test_wordpiece_needs_no_other_library(folder):
    code = f"""
import sys, gramlet
gramlet.load({str(folder)!r}).embed(["a"])
print({{"tokenizers", "huggingface_hub", "model2vec", "torch"}} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_similar_texts_are_found(folder):
    model = gramlet.load(folder)
    assert model.similarity("late parcel", "Parcel late") == pytest.approx(1)
    assert model.similar("parcel", 1, among=["is late", "PARCEL"])[0][0] == "PARCEL"


def test_commands_take_and_write_folders(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts.txt").write_text("the parcel\nis late\n")
    lines = [
        "convert model one.gramlet",
        "convert one.gramlet copy/",
        "convert model copy",
        "compress model -o small/",
        "embed small texts.txt",
        "annotate texts.txt -o out --model vector=model",
        "info copy --json",
    ]
    for line in lines:
        assert run(line.split()) == 0, capsys.readouterr()
    facts = json.loads(capsys.readouterr().out.splitlines()[-1])
    files = (tmp_path / "copy" / name for name in ("model.safetensors", "tokenizer.json"))
    assert (facts["tokens"], facts["bytes"]) == (TOKENS, sum(f.stat().st_size for f in files))
    assert "is one of the inputs" in error_of(capsys, "compress", "model", "-o", "model/")
    assert "cannot be saved as .vec" in error_of(capsys, "convert", "model", "words.vec")
    gramlet.Phrases.train(["a b"]).save("phrases.gramlet")
    assert "is a folder" in error_of(capsys, "convert", "phrases.gramlet", "new/")
    assert not (tmp_path / "new").exists()


def test_another_models_folder_is_not_overwritten(folder, tmp_path):
    (teacher := tmp_path / "teacher").mkdir()
    (teacher / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(gramlet.InputError, match="holds another kind of model"):
        gramlet.load(folder).save(teacher)
    assert [file.name for file in teacher.iterdir()] == ["config.json"]


def _tensors(**changes):
    def change(folder):
        tensors = load_file(path := folder / "model.safetensors") | changes
        save_file({name: array for name, array in tensors.items() if array is not None}, path)

    return change


def _written(file, text):
    return lambda folder: (folder / file).write_text(text)


def _modules(*types, path="."):
    modules = [{"type": f"sentence_transformers.models.{name}", "path": path} for name in types]
    return _written("modules.json", json.dumps(modules))


def _pickled(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


def _bare_transformer(folder):
    (folder / "modules.json").unlink()
    (folder / "config.json").write_text('{"num_hidden_layers": 6}')


FAULTS = {
    "has no tokenizer.json": lambda folder: (folder / "tokenizer.json").unlink(),
    "has no config.json": lambda folder: (folder / "config.json").unlink(),
    "has no model.safetensors": _pickled,
    "holds no static embedding": lambda folder: [file.unlink() for file in folder.iterdir()],
    "config.json is truncated or damaged": _written("config.json", "{"),
    "modules.json is truncated or damaged": _written("modules.json", "[1]"),
    "model.safetensors is truncated or damaged": _written("model.safetensors", "12345678{"),
    "git lfs pull": _written("model.safetensors", "version https://git-lfs.github.com/spec/v1"),
    "tokenizer.json is unreadable": _written("tokenizer.json", "[]"),
    "its max_length is 'all'": _written("config.json", '{"max_length": "all"}'),
    f"has {TOKENS} tokens, but its table 9 rows": _tensors(embeddings=table(9)),
    "its table has the shape": _tensors(embeddings=table(TOKENS)[:, 0].copy()),
    "are not finite": _tensors(embeddings=table(TOKENS) * np.inf),
    "its weights another number": _tensors(weights=np.ones(3)),
    "names rows that its table lacks": _tensors(mapping=np.arange(TOKENS) + 2**32),
    "holds no table of embeddings": _tensors(embeddings=None, other=np.ones(3)),
    "holds a transformer.*gramlet distill": _modules("Transformer", "Pooling"),
    "transformer, which gramlet does not run": _bare_transformer,
    "has a Dense module": _modules("StaticEmbedding", "Dense"),
    "is not a folder within it": _modules("StaticEmbedding", path="../other"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_folder_gets_one_line_with_the_cause(message, folder):
    FAULTS[message](folder)
    with pytest.raises(gramlet.InputError, match=message) as caught:
        gramlet.load(folder)
    assert str(caught.value).startswith(str(folder))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("kind", ["unit length", "weights", "mapping", "BPE"])
def test_compressing_keeps_the_vectors_and_model2vec_opens_the_result(kind, tmp_path):
    model = gramlet.load(model2vec_folder(tmp_path / "large", **KINDS[kind]))
    (small := model.compress()).save(f"{tmp_path}/small/")
    assert small.info()["values"] == "int8"
    close(small.embed(TEXTS), model.embed(TEXTS), 0.01)
    close(model2vec_vectors(tmp_path / "small"), small.embed(TEXTS))


def test_fewer_dimensions_keep_the_cosines_of_a_table_that_needs_no_more(tmp_path):
    model = gramlet.load(model2vec_folder(tmp_path, vectors=table(TOKENS, 5) @ table(5) + 0.1))
    small = model.compress(dim=6, quantize=False)
    assert small.similarity("parcel", "late") == pytest.approx(
        model.similarity("parcel", "late"), 1e-3
    )


@pytest.mark.parametrize("name", ["small.gramlet", "small/"])
def test_a_size_is_met(name, tmp_path, capsys):
    tokenizer = wordpiece()
    tokenizer.add_tokens([f"w{number}" for number in range(3000)])
    folder = model2vec_folder(tmp_path / "large", tokenizer, table(TOKENS + 3000, 32))
    output, shapes = f"{tmp_path}/{name}", set()
    assert run(["compress", str(folder), "-o", output, "--json"]) == 0
    full = json.loads(capsys.readouterr().out)["bytes"]
    for limit in full + 3000, full - 3000, full - 25_000:
        assert run(["compress", str(folder), "-o", output, "--max-size", str(limit), "--json"]) == 0
        facts = json.loads(capsys.readouterr().out)
        assert facts["bytes"] <= limit
        shapes.add((facts["dim"], facts["values"]))
    assert len(shapes) == 3
    assert "cannot fit" in error_of(capsys, "compress", folder, "-o", output, "--max-size", "2KB")


@pytest.mark.parametrize(
    "settings",
    [{"dim": 21}, {"max_rows": 5}, {"subvector_width": 2, "for_file": "a/"}, {"for_file": "a.vec"}],
    ids=str,
)
def test_settings_that_do_not_apply_are_refused(settings, folder):
    with pytest.raises(gramlet.InputError, match=r"dim must|does not apply|cannot be saved"):
        gramlet.load(folder).compress(**settings)


def test_a_remote_folder_is_written_and_read(folder, tmp_path, monkeypatch):
    pytest.importorskip("fsspec")
    monkeypatch.setenv("GRAMLET_CACHE", str(tmp_path / "cache"))
    gramlet.load(folder).save(f"{(tmp_path / 'remote').as_uri()}/")
    url = (tmp_path / "remote").as_uri()
    assert run(["info", url]) == 0
    close(gramlet.load(url).embed(TEXTS), model2vec_vectors(folder))
