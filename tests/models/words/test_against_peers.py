import numpy as np
import pytest
from support import data_file, in_fasttext, needs, topic_texts

from gramlet import WordVectors, load

ASKED = ["apple", "pêche", "黄金", "applesauce", "the"]
VECTORS = "model = fasttext.load_model(path); result = [model[word].tolist() for word in words]"


def train(subwords):
    return WordVectors.train(
        topic_texts(300)[0], dim=7, epochs=2, subwords=subwords, buckets=3000, for_file="a.bin"
    )


@needs("fasttext")
@pytest.mark.parametrize("subwords", ["1-4", None])
def test_fasttext_reads_what_we_write(subwords, tmp_path):
    (model := train(subwords)).save(tmp_path / "a.bin")
    theirs = in_fasttext(VECTORS, path=str(tmp_path / "a.bin"), words=ASKED)
    np.testing.assert_allclose(model.embed(ASKED), theirs, atol=1e-6)


@needs("fasttext")
def test_we_read_what_fasttext_writes(tmp_path):
    (tmp_path / "text").write_text("\n".join(topic_texts(300)[0]), "utf-8")
    code = "fasttext.train_unsupervised(source, dim=7, bucket=500, thread=10).save_model(path)\n"
    theirs = in_fasttext(
        code + VECTORS,
        source=str(tmp_path / "text"),
        path=str(tmp_path / "a"),
        words=[*ASKED, "</s>"],
    )
    np.testing.assert_allclose(load(tmp_path / "a").embed([*ASKED, "</s>"]), theirs, atol=1e-6)


@needs("gensim")
@pytest.mark.parametrize("subwords", ["3-4", None])
def test_gensim_reads_what_we_write(subwords, tmp_path):
    from gensim.models import KeyedVectors, fasttext

    model = train(subwords)
    for suffix in "vec", "w2v", "glove", "bin":
        model.save(path := str(tmp_path / f"a.{suffix}"))
        if suffix == "bin":
            theirs = fasttext.load_facebook_vectors(path)
        else:
            with pytest.warns(ResourceWarning) if suffix == "glove" else np.errstate():
                theirs = KeyedVectors.load_word2vec_format(
                    path, binary=suffix == "w2v", no_header=suffix == "glove"
                )
        assert theirs.index_to_key == model.words
        np.testing.assert_allclose(theirs.vectors, model.vectors, atol=1e-6)


@needs("gensim")
@pytest.mark.parametrize("binary", [True, False])
def test_we_read_what_gensim_writes(binary, tmp_path):
    from gensim.models import KeyedVectors

    theirs = KeyedVectors(9)
    theirs.add_vectors(ASKED, np.random.default_rng(0).normal(size=(5, 9)).astype(np.float32))
    theirs.save_word2vec_format(str(tmp_path / "a"), binary=binary)
    assert load(tmp_path / "a").words == ASKED
    assert (load(tmp_path / "a").vectors == theirs.vectors).all()


@needs("gensim")
@pytest.mark.parametrize(
    "name",
    ["lee_fasttext", "non_ascii_fasttext", "lee_fasttext_new", "crime-and-punishment", "toy-model"],
)
def test_every_version_of_fasttexts_files(name):
    from gensim.models import fasttext

    path = data_file(f"models/fasttext/{name}.bin")
    model, theirs = load(path), fasttext.load_facebook_vectors(str(path))
    words = [word for word in theirs.index_to_key if word != "</s>"] + ["unheard"]
    np.testing.assert_allclose([model[word] for word in words], theirs[words], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("euclidean_vectors.bin", (2747, 10)),
        ("word2vec_pre_kv_c", (1750, 10)),
        ("test_glove.txt", (76, 50)),
    ],
)
def test_files_of_word2vec_and_glove(name, shape):
    assert load(data_file(f"models/word2vec/{name}")).vectors.shape == shape
