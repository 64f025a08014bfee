"""Word vectors to and from files: ours, fastText's, gensim's, word2vec's and GloVe's."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from gramlet.embedding.features import Features
from gramlet.embedding.stored_features import (
    fasttext_features,
    features_arrays,
    features_description,
    native_features,
)
from gramlet.embedding.tables import dense
from gramlet.embedding.word_parameters import TrainedWith, WordParameters
from gramlet.engine.arrays import Floats
from gramlet.engine.texts import Texts, pack
from gramlet.errors import InputError, warn
from gramlet.formats import fasttext
from gramlet.formats.detect import ModelFile
from gramlet.formats.fasttext import Arguments, FastTextFile, write_fasttext
from gramlet.formats.files import DamagedError, require
from gramlet.formats.matrices import Quantized, unpadded
from gramlet.formats.native import NativeFile, matrix_arrays, texts_arrays
from gramlet.paths import FilePath
from gramlet.settings import only
from gramlet.text.phrases import PhraseJoiner, PhrasePairs
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gramlet.formats.word2vec import VectorsFile

KIND = "word vectors"

_METHODS = {fasttext.CBOW: "cbow", fasttext.SKIPGRAM: "skipgram"}


def restore(file: ModelFile) -> WordParameters:
    """Return the vectors in a file, having checked all that kernels will rely on."""
    if not isinstance(file, NativeFile | FastTextFile):
        from gramlet.formats.gensim import GensimFile

        if isinstance(file, GensimFile):
            from gramlet.embedding.gensim_words import word_parameters

            return word_parameters(file.saved)
        bare = cast("VectorsFile", file)
        return from_arrays(bare.words, bare.vectors)
    parameters = _from_native(file) if isinstance(file, NativeFile) else _from_fasttext(file)
    require(len(parameters.features.words), "it has no words")
    return parameters


def from_arrays(words: Texts, vectors: Floats) -> WordParameters:
    """Of a repeated word the first is kept. Counts are made up from the order, as gensim does."""
    vocabulary = Vocabulary(words, np.arange(words.size, 0, -1))
    firsts = vocabulary.ids(words) == np.arange(words.size)
    if not firsts.all():
        message = "left out %d vectors of words that are listed again, the first being %r"
        warn(message, (~firsts).sum(), vocabulary.words[firsts.argmin()])
        vocabulary, vectors = vocabulary.take(np.flatnonzero(firsts)), vectors[firsts]
    features = Features(Tokenizer("whitespace"), vocabulary, None, 1, 0, "mean")
    return WordParameters(features, vectors, vectors.shape[1])


def to_native(parameters: WordParameters) -> NativeFile:
    """Lay out `word vectors`.

    - `subwords`, `buckets`, `words`, `listed`, `table`: as for a classifier with `mean` pooling. A
      word's vector is the mean of its rows.
    - `composed`: whether a known word's own row is already that mean, as after compression.
    - `output`: optional. It is the output layer, for further training.
    - `senses`: optional. It is the first few words, by senses, by columns.
    - `phrase_passes`, `phrases.N.lefts`, `phrases.N.rights`, `phrases.N.scores`: each pass's pairs.
      The words are `bytes` and `offsets`, as in a vocabulary.
    - `record`: in a checkpoint, also its place and checksums of its text.
    """
    dim, record = parameters.dim, dict(parameters.record)
    if parameters.trained_with:
        record["settings"] = {**parameters.record.get("settings", {}), **parameters.trained_with}
    if parameters.fasttext_header:
        arguments, tokens = parameters.fasttext_header
        record["fasttext"] = {**arguments._asdict(), "tokens": tokens}
    description = {
        **features_description(parameters.features),
        "composed": parameters.composed,
        "phrase_passes": len(parameters.phrases.passes),
        "record": record,
    }
    arrays = features_arrays(parameters.features) | phrases_arrays(parameters.phrases)
    arrays |= matrix_arrays("table", unpadded(parameters.table, dim))
    if parameters.output is not None:
        arrays["output"] = parameters.output[:, :dim]
    if parameters.senses is not None:
        arrays["senses"] = parameters.senses
    return NativeFile(KIND, description, arrays)


def _from_native(file: NativeFile) -> WordParameters:
    features = native_features(file)
    require(features.pooling == "mean", "its pooling is not that of word vectors")
    table = file.matrix("table", features.rows, None)
    dim, record = table.shape[1], file.record(fasttext=dict).copy()
    trained_with = only(TrainedWith, record.get("settings", {}))
    for name, value in trained_with.items():
        kind = {"method": str, "loss": str, "phrases": list}.get(name)
        require(isinstance(value, kind or int | float), f"its {name} is {value!r}")
    header = record.pop("fasttext", None)
    return WordParameters(
        features,
        table,
        dim,
        output=file.optional("output", np.float32, len(features.words), dim),
        composed=file.value("composed", bool),
        phrases=native_phrases(file),
        record=record,
        senses=file.optional("senses", np.float32, None, None, dim),
        trained_with=trained_with,
        fasttext_header=_fasttext_header(**header) if header else None,
    )


def _fasttext_header(tokens: Any = None, **arguments: Any) -> tuple[Arguments, int]:
    try:
        return Arguments(**arguments), int(tokens)
    except (TypeError, ValueError):
        raise DamagedError("its fastText header is garbled") from None


def phrases_arrays(phrases: PhraseJoiner) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}
    for number, (lefts, rights, scores) in enumerate(phrases.passes):
        arrays |= texts_arrays(f"phrases.{number}.lefts", lefts)
        arrays |= texts_arrays(f"phrases.{number}.rights", rights)
        arrays[f"phrases.{number}.scores"] = scores
    return arrays


def native_phrases(file: NativeFile) -> PhraseJoiner:
    passes = []
    for name in map("phrases.{}".format, range(file.value("phrase_passes", int))):
        scores = file.array(f"{name}.scores", np.float32, None)
        lefts, rights = (file.texts(f"{name}.{side}", len(scores)) for side in ("lefts", "rights"))
        passes.append(PhrasePairs(lefts, rights, scores))
    return PhraseJoiner(tuple(passes))


def _from_fasttext(file: FastTextFile) -> WordParameters:
    arguments, features = file.arguments, replace(fasttext_features(file), word_ngrams=1)
    if arguments.model == fasttext.SUPERVISED:  # It has no labels, and so no output to keep.
        return WordParameters(features, file.input, arguments.dim)
    used: TrainedWith = {"method": _METHODS[arguments.model], "window": arguments.window}
    used |= {"epochs": arguments.epochs, "min_count": max(arguments.min_count, 1)}
    used |= {"subsample": min(arguments.subsample, 1), "negative_power": 0.5}
    if fasttext.LOSSES[arguments.loss] == "hierarchical":
        used["loss"] = "hierarchical"
    else:
        used |= {"loss": "sampled", "negatives": max(arguments.negatives, 1)}
    return WordParameters(
        features,
        file.input,
        arguments.dim,
        dense(file.output),
        record={"settings": dict(used)},
        trained_with=used,
        fasttext_header=(arguments, file.tokens),
    )


def save_fasttext(parameters: WordParameters, path: FilePath) -> None:
    features, dim, output = parameters.features, parameters.dim, parameters.output
    if isinstance(parameters.table, Quantized) or (parameters.composed and features.subwords):
        raise InputError(
            f"{path}: fastText's format cannot hold compressed word vectors; use .gramlet"
        )
    arguments, tokens = parameters.fasttext_header or _new_header(parameters)
    if output is None:
        output = np.zeros((len(features.words), dim), np.float32)
    no_labels = Vocabulary(pack([]), np.empty(0, np.int64))
    matrices = parameters.table[:, :dim], output[:, :dim]
    file = FastTextFile(arguments, features.words, no_labels, tokens, *matrices, features.listed)
    write_fasttext(file, path)


def _new_header(parameters: WordParameters) -> tuple[Arguments, int]:
    features, used = parameters.features, parameters.trained_with
    shortest, longest = features.subwords or (0, 0)
    loss = "hierarchical" if used.get("loss") == "hierarchical" else "sampled"
    arguments = Arguments(
        dim=parameters.dim,
        window=used.get("window", 5),
        epochs=used.get("epochs", 5),
        min_count=used.get("min_count", 1),
        negatives=used.get("negatives", 5),
        word_ngrams=1,
        loss=fasttext.LOSS_CODES[loss],
        model=fasttext.CBOW if used.get("method") == "cbow" else fasttext.SKIPGRAM,
        buckets=features.buckets,
        shortest=shortest,
        longest=longest,
        subsample=used.get("subsample", 1e-4),
    )
    return arguments, int(features.words.counts.sum())
