"""`gramlet.distill`: from a teacher and a corpus to a static embedding."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from gramlet.embedding.static import StaticParameters
from gramlet.engine.arrays import AnyArray, Doubles, Floats, Ints
from gramlet.engine.progress import progress
from gramlet.engine.spill import SpillingArray
from gramlet.engine.texts import pack
from gramlet.engine.threads import spans, thread_count
from gramlet.errors import InputError, import_extra, warn
from gramlet.formats.detect import on_disk
from gramlet.formats.native import Record
from gramlet.models.static.distillation import fitting, passages, tokens
from gramlet.models.static.distillation.fitting import Counts, unit
from gramlet.models.static.distillation.settings import DistillConfig, DistillSettings
from gramlet.models.static.distillation.teacher import ModelFiles, Teacher
from gramlet.models.static.model import StaticEmbedding
from gramlet.paths import FilePath, path_name, suffix_of
from gramlet.settings import recorded, resolve, takes_settings
from gramlet.sources.read import Source, source_name
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import read_texts
from gramlet.text.pieces import PieceTokenizer, Selection

_FEWEST_TEXTS = 30_000  # A smaller corpus is topped up with made-up texts.
_FEWEST_TOKENS, _FEWEST_TAUGHT = 2048, 256  # The teacher reads these however short the time is.
_MAX_LENGTH = 512  # The tokens of a text that count, as in model2vec.
_MISSPELT = 0.12  # The share of the texts that are learnt from a second time, with slips.
# People who compare two texts give their numbers more weight than the fit does. This raises the
# correlation by .017 on the STS benchmark's training set, and leaves classifiers as they were.
_NUMBER_WEIGHT = 2
_BLOCK = 8192


class Lessons(NamedTuple):
    """What the student learns from."""

    tokenizer: PieceTokenizer
    texts: list[str]
    vectors: AnyArray
    """The teacher's. They may be on disk."""
    rows: Ints
    """Each text's row of `vectors`."""
    real: int
    """So many of the first texts are the corpus's. The others are made up."""
    alone: tuple[AnyArray, Doubles] | None = None
    """The teacher's vector of each token, and the token's share of all text."""


@takes_settings
def distill(
    teacher: FilePath | ArrayLike, source: Source | None = None, **settings: Unpack[DistillSettings]
) -> StaticEmbedding:
    """Return a static embedding that imitates a sentence transformer, and is far faster.

    Its `history` has its agreement with the teacher on texts that were held out.

    Args:
        teacher: A sentence transformer's folder, or its name on the Hugging Face hub, such as
            "sentence-transformers/all-MiniLM-L6-v2". Or vectors that you already have, as an array
            or a .npy file, with a row for each text of `source`.
        source: Text like that which the model will meet. A transformer can do without any.

    Example:
        >>> texts = gramlet.sample.english()
        >>> vectors = gramlet.WordVectors.train(texts, dim=20).embed(texts)
        >>> gramlet.distill(vectors, texts).embed(["where is my parcel"]).shape
        (1, 20)
    """
    began, config = time.monotonic(), resolve(DistillConfig, settings)
    reading, threads = resolve(InputConfig, settings), thread_count(config.threads)
    deadline, random = began + config.seconds, np.random.default_rng(config.seed)
    for module in "tokenizers", "scipy.sparse":
        import_extra(module, "distill")
    tokenizer = tokens.named(config.tokenizer) if config.tokenizer else None
    dim = settings.get("dim", 1)
    if isinstance(teacher, str | os.PathLike) and suffix_of(teacher) != ".npy":
        (files := ModelFiles(teacher)).check_is_teacher()
        name, texts = files.hub.name if files.hub else Path(teacher).resolve().name, []
        if source is None:
            reading.refuse(*vars(reading), source="distilling with no corpus")
        else:
            texts = passages.passages(source, reading, config.max_texts, config.seconds / 4, random)
            _require_text(texts, source)
        model = Teacher(files)
        _check_dim(dim, model.dim)
        tokenizer = tokenizer or PieceTokenizer(model.tokenizer())
        lessons = _taught(model, tokenizer, texts, config, deadline, random)
    else:
        name, vectors = "given vectors", _given_vectors(teacher)
        _check_dim(dim, vectors.shape[1])
        lessons = _given(vectors, source, reading, tokenizer, config, random)

    with threadpool_limits(threads):
        table, figures = _learn(lessons, config, deadline, threads)
    shown = recorded(config) | {"teacher": name, "dim": table.shape[1]}
    shown.pop("tokenizer", None)
    record = Record(settings=shown, history=[figures])
    parameters = StaticParameters(lessons.tokenizer, table, max_length=_MAX_LENGTH, record=record)
    return StaticEmbedding(parameters)


def _taught(
    teacher: Teacher,
    tokenizer: PieceTokenizer,
    texts: list[str],
    config: DistillConfig,
    deadline: float,
    random: np.random.Generator,
) -> Lessons:
    """Ask the teacher about each token and then about the texts, for as long as time allows."""
    from gramlet.networks.pytorch import on_threads

    tokenizer, real = tokens.fitted(tokenizer, texts, config.vocabulary_size), len(texts)
    spelt = tokens.spellings(tokenizer)
    usual = tokens.usual_shares(tokenizer, spelt)
    missing = max(min(_FEWEST_TEXTS, config.max_texts) - real, 0)
    texts = texts + tokens.made_up_texts(tokenizer, usual, missing, random)
    counts = _counted(tokenizer, texts)
    totals = np.asarray(counts.sum(axis=0), np.float64).ravel() + usual
    order = [at for at in np.argsort(-totals, kind="stable").tolist() if spelt[at]]

    alone, vectors = np.zeros((tokenizer.size, teacher.dim), np.float32), SpillingArray(np.float16)
    with on_threads(config.threads):
        halfway = (time.monotonic() + deadline) / 2
        alone[order] = _token_vectors(teacher, [spelt[at] for at in order], halfway)
        with progress("Teaching texts", 1) as advance:
            lengths = np.asarray(counts.sum(axis=1), np.int64).ravel()
            left = deadline - time.monotonic()
            stop = deadline - min(0.05 * left + 5, 0.4 * left)  # The rest is for fitting.
            for found in teacher.vectors(texts, lengths, _FEWEST_TAUGHT, stop, advance):
                vectors.extend(unit(found))
    taught = vectors.finish().reshape(-1, teacher.dim)
    size, shares = len(taught), totals / totals.sum()
    return Lessons(
        tokenizer, texts[:size], taught, np.arange(size), min(real, size), (alone, shares)
    )


def _token_vectors(teacher: Teacher, words: list[str], deadline: float) -> Floats:
    """Return the teacher's vector of each word, or an estimate where there is no time to ask."""
    with progress("Teaching tokens", 1) as advance:
        lengths = np.ones(len(words), np.int64)
        asked = np.vstack([*teacher.vectors(words, lengths, _FEWEST_TOKENS, deadline, advance)])
    if len(asked) == len(words):
        return asked
    message = (
        "there was time to ask the teacher about only %s of %s tokens, so the others are "
        "estimated; raise seconds for a better model"
    )
    warn(message, f"{len(asked):,}", f"{len(words):,}")
    return fitting.completed(asked, teacher.inputs(words))


def _given_vectors(given: Any) -> AnyArray:
    name = "the vectors"
    try:
        if isinstance(given, str | os.PathLike):
            name, given = path_name(given), np.lib.format.open_memmap(on_disk(given), "r")
        vectors = np.asarray(given)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} cannot be read as an array of numbers: {error}") from None
    if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "fiu":
        raise InputError(
            f"{name} must be numbers with a row for each text, got {vectors.dtype} of the shape "
            f"{vectors.shape}"
        )
    return vectors


def _given(
    vectors: AnyArray,
    source: Source | None,
    reading: InputConfig,
    tokenizer: PieceTokenizer | None,
    config: DistillConfig,
    random: np.random.Generator,
) -> Lessons:
    """Pair the user's own vectors with their texts, which therefore cannot be cut."""
    if source is None:
        raise InputError("vectors need their texts; give those too, one for each row")
    sample, count = passages.sampled(read_texts(source, reading), config.max_texts, random)
    if count != len(vectors):
        raise InputError(
            f"there are {len(vectors):,} vectors, but {count:,} texts in {source_name(source)}; "
            "each line or row needs one, even if it is empty"
        )
    # A text that is repeated would be both learnt from and held out.
    valid = (text.encode(errors="replace").decode() for text in sample.texts.strings())
    rows = dict(zip(valid, sample.rows.tolist(), strict=True))
    rows = {text: row for text, row in rows.items() if text.strip()}
    _require_text(texts := list(rows), source)
    size = config.vocabulary_size
    tokenizer = tokens.fitted(tokenizer, texts, size) if tokenizer else tokens.learnt(texts, size)
    chosen = np.array(list(rows.values()))
    return Lessons(tokenizer, texts, vectors, chosen, len(texts))


def _learn(
    lessons: Lessons, config: DistillConfig, deadline: float, threads: int
) -> tuple[AnyArray, dict[str, float]]:
    """Return the student's table, and figures for its history."""

    def vectors(rows: Ints) -> Floats:
        found = lessons.vectors[rows].astype(np.float64)
        if not (is_finite := np.isfinite(found).all(axis=1)).all():
            raise InputError(f"vector {rows[~is_finite][0] + 1:,} has a value that is not finite")
        return unit(found).astype(np.float32)

    held = min(lessons.real // 10, 1000) if lessons.real >= 500 else 0
    texts, rows = lessons.texts[held:], lessons.rows[held:]
    # Misspelt copies with their originals' vectors teach what the pieces of broken words mean.
    copies = int(len(texts) * _MISSPELT)
    texts += passages.misspelt(texts[:copies], config.seed)
    counts, rows = _counted(lessons.tokenizer, texts), np.append(rows, rows[:copies])
    axes = fitting.main_axes(vectors(rows[: 3 * _BLOCK]))[1][:, : config.dim]
    targets = np.empty((len(rows), axes.shape[1]), np.float16)
    for start, stop in spans(len(targets), _BLOCK):
        targets[start:stop] = vectors(rows[start:stop]) @ axes
    guess = None
    if lessons.alone:
        alone, shares = lessons.alone
        guess = fitting.first_guess(counts, targets, alone @ axes, shares)
    fitted = fitting.fit(counts, targets, guess, deadline - 1, threads)
    is_number = [any(map(str.isdecimal, text)) for text in tokens.spellings(lessons.tokenizer)]
    weights = np.where(is_number, _NUMBER_WEIGHT, 1).astype(np.float32)
    table = fitting.finished(counts, fitted, weights)

    figures: dict[str, float] = {"texts": lessons.real - held, "held_out": held}
    if held:
        sums = _counted(lessons.tokenizer, lessons.texts[:held]) @ table.astype(np.float32)
        figures |= fitting.agreement(unit(sums), vectors(lessons.rows[:held]))
    return table, figures


def _counted(tokenizer: PieceTokenizer, texts: list[str]) -> Counts:
    selection = Selection(tokens=_MAX_LENGTH, dropped=tokenizer.unknown)
    return fitting.counts_of(*tokenizer.ids(pack(texts), selection), tokenizer.size)


def _require_text(texts: list[str], source: Source) -> None:
    if not texts:
        raise InputError(f"there is no text in {source_name(source)}")


def _check_dim(wanted: int, available: int) -> None:
    if wanted > available:
        raise InputError(f"dim is {wanted}, but the teacher's vectors have only {available} values")
