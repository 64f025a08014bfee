"""Tiny tokenizers and static embeddings, made by the libraries whose answers ours must equal."""

import string

import numpy as np
import pytest

tokenizers = pytest.importorskip("tokenizers")

LETTERS = (
    string.ascii_letters + string.digits + "éÉßиИ世界한한ि\u0301\u0307\u302e\U0001d165\U0001d16d"
)
WORDS = "the parcel is late un ##able ##ed par ##cel international ##ization ab ##ab ##abc 世界"
LONG = "pneumonoultramicroscopicsilico", "##volcanoconiosisandthensome", "a’b", "..."
MARKS = [*string.punctuation, "\u2019", "。"]
TEXTS = [
    "The parcel is LATE, unable!",
    "",
    " \t\n",
    "🙂 ☃",
    "Éé 世界 한 [PAD]x[UNK] internationalization",
    "the parcel 🙂 is late. " * 300,
    "🙂 " * 600 + "parcel",
    "é世 " * 2500,
    " " * 3000 + "parcel",
]


def wordpiece(normalizer="bert", added=("[PAD]", "[UNK]"), **options):
    pieces = [*LETTERS, *(f"##{each}" for each in LETTERS), *MARKS, *WORDS.split(), *LONG]
    vocabulary = {piece: at for at, piece in enumerate(dict.fromkeys(["[PAD]", "[UNK]", *pieces]))}
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]", **options)
    )
    if normalizer is not None:
        is_default = isinstance(normalizer, str)
        tokenizer.normalizer = tokenizers.normalizers.BertNormalizer() if is_default else normalizer
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens([token for token in added if isinstance(token, str)])
    tokenizer.add_tokens([token for token in added if not isinstance(token, str)])
    return tokenizer


def trained(kind):
    """Return a BPE or Unigram tokenizer, which our kernels leave to the library."""
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE(unk_token="<unk>") if kind == "BPE" else tokenizers.models.Unigram()
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    options = {"special_tokens": ["<unk>"], "show_progress": False, "vocab_size": 80}
    trainer = (
        tokenizers.trainers.BpeTrainer(**options)
        if kind == "BPE"
        else tokenizers.trainers.UnigramTrainer(unk_token="<unk>", **options)
    )
    tokenizer.train_from_iterator([TEXTS[0], TEXTS[4], WORDS], trainer)
    return tokenizer


def table(rows, dim=20):
    return np.random.default_rng(0).normal(size=(rows, dim)).astype(np.float32) / 4


def model2vec_folder(folder, tokenizer=None, vectors=None, **options):
    """Save a model with the real model2vec, and return its folder."""
    tokenizer = tokenizer or wordpiece()
    vectors = table(tokenizer.get_vocab_size()) if vectors is None else vectors
    model2vec = pytest.importorskip("model2vec")
    model2vec.StaticModel(vectors, tokenizer, **options).save_pretrained(folder)
    return folder


def model2vec_vectors(folder, texts=TEXTS):
    """Return model2vec's vectors, before it rounds them to the type of a float16 table."""
    model = pytest.importorskip("model2vec").StaticModel.from_pretrained(folder)
    model.embedding = model.embedding.astype(np.float32)
    return model.encode(texts)
