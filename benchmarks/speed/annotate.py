"""Annotating JSON Lines, beside a script on fastText, KenLM and orjson, and beside datatrove.

`$ANNOTATE_MEGABYTES` sets the size of the cleaning job, which is 1000 by default.
"""

import functools
import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson

from benchmarks.data import SCRATCH, classification, contents, data_folder, unlabelled
from benchmarks.local_s3 import BUCKET, local_s3, program
from benchmarks.measure import THREADS, alternate, race, run
from benchmarks.peers import gramlet, peer
from benchmarks.results import compare, target
from gramlet.pipeline.ccnet import normalizer, piece_splitter

_SHARDS = 8
_MEGABYTES = int(os.environ.get("ANNOTATE_MEGABYTES", 1000))
_THREADS = "--threads", THREADS
_OURS, _THEIRS = SCRATCH / "ours", SCRATCH / "theirs"


@functools.cache
def _wikipedia() -> tuple[list[str], list[str]]:
    """Return paragraphs to train on, and others."""
    lines = list(filter(None, contents("corpus/enwiki15m/*").decode().split("\n")))
    return lines[: len(lines) // 3], lines[len(lines) // 3 :]


def _lines(path: Path) -> list[str]:
    return unlabelled(path).read_text().split("\n")[:-1]


def _documents() -> Iterator[str]:
    """Yield recombined lines that no model was trained on: 45% prose, 45% reviews, 10% foreign."""
    reviews = [part for line in _lines(classification("imdb").test) for part in line.split("  ")]
    languages: dict[str, list[str]] = {}
    for line in classification("langid75").train.read_text().split("\n")[:-1]:
        label, _, text = line.partition(" ")
        languages.setdefault(label, []).append(text)
    rng, seen, foreign = random.Random(0), set(), list(languages.values())
    while True:
        (lines,) = rng.choices([_wikipedia()[1], reviews, rng.choice(foreign)], [9, 9, 2])
        text = "\n".join(rng.choices(lines, k=rng.randint(2, 5)))
        if hash(text) not in seen:
            seen.add(hash(text))
            yield text


@functools.cache
def shards(megabytes: int) -> list[Path]:
    (folder := SCRATCH / f"shards-{megabytes}").mkdir()
    paths = [folder / f"{number}.jsonl" for number in range(_SHARDS)]
    documents = enumerate(_documents())
    for path in paths:
        with path.open("wb") as file:
            while file.tell() < megabytes * 10**6 / _SHARDS:
                number, text = next(documents)
                about = {"url": f"https://example.org/{number}", "length": len(text)}
                file.write(orjson.dumps({"id": number, "text": text, "metadata": about}) + b"\n")
    return paths


@functools.cache
def models() -> dict[str, Path]:
    """Return files that both sides load: lid.176, a quality classifier and a 5-gram model."""
    prose, labelled = SCRATCH / "prose.txt", SCRATCH / "quality.txt"
    prose.write_text("\n".join(_wikipedia()[0]))
    kinds = {"high": _wikipedia()[0][:30_000], "low": _lines(classification("imdb").train)[:10_000]}
    labelled.write_text("".join(f"__label__{x} {text}\n" for x in kinds for text in kinds[x]))
    quality, lm = SCRATCH / "quality.bin", SCRATCH / "prose.klm"
    run(gramlet("train", "classifier", labelled, "-o", quality, "--word-ngrams", 2, "--epochs", 3))
    run(gramlet("train", "lm", prose, "-o", lm, "--order", 5))
    return {"lang": data_folder() / "models/fasttext/lid.176.ftz", "quality": quality, "ppl": lm}


def annotate_command(files: list[Path], named: dict[str, Path], *flags: object) -> list[object]:
    flags += tuple(f"--model={name}={path}" for name, path in named.items())
    return gramlet("annotate", *files, "-o", _OURS, "--overwrite", *flags)


def _fields(folder: Path, names: list[str]) -> dict[str, np.ndarray]:
    """Return some fields of every record, and remove the folder."""
    rows = []
    for path in sorted(folder.glob("*.jsonl")):
        with path.open("rb") as file:
            rows += [[record[name] for name in names] for record in map(orjson.loads, file)]
    shutil.rmtree(folder)
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def cleaning(rounds: int) -> None:
    tenth = _MEGABYTES // 10
    (small,) = alternate(rounds, (annotate_command(shards(tenth), models(), *_THREADS), None))
    shutil.rmtree(_OURS)
    files = shards(_MEGABYTES)
    script = peer("annotate_script", *models().values(), _THEIRS, *files, environment="cleaning")
    times = race(rounds, (annotate_command(files, models(), *_THREADS), None), (script, None))
    case = f"Language, quality and perplexity, {_MEGABYTES:,} MB"
    compare("Annotate a data set", case, "a script", times, wanted=4)
    growth = times.megabytes[0] / small.megabytes - 1
    target("Memory flat over ten times the input", f"{growth:+.1%}", growth < 0.05)

    names = ["lang", "quality", "lang_probability", "quality_probability", "ppl"]
    mine, other = _fields(_OURS, names), _fields(_THEIRS, names)
    for name in names[:2]:
        differing = np.count_nonzero(mine[name] != other[name])
        gap = np.abs(mine[f"{name}_probability"] - other[f"{name}_probability"]).max()
        measured = f"{differing} of {len(mine[name]):,} labels differ; probabilities by {gap:.0e}"
        target(f"The same `{name}`", measured, not differing and gap < 1e-3)
    gap = np.abs(mine["ppl"] / other["ppl"] - 1).max()
    target("The same perplexities", f"within {gap:.0e} of each", gap < 1e-3)


def filtering(rounds: int) -> None:
    """Keep English of high quality, and give it a perplexity."""
    files, rules = shards(_MEGABYTES), ["--keep=lang=en:0.65", "--keep=quality=high:0.5"]
    shutil.rmtree(_OURS, ignore_errors=True)
    arguments = *models().values(), files[0].parent, _THEIRS
    times = race(
        rounds,
        (annotate_command(files, models(), *rules, *_THREADS), None),
        (peer("datatrove_cleaning", *arguments, environment="cleaning"), None),
    )
    compare("Filter a data set", f"{_MEGABYTES:,} MB", "datatrove", times, wanted=5)
    mine, other = (set(map(int, _fields(folder, ["id"])["id"])) for folder in (_OURS, _THEIRS))
    target("The same records", f"{len(mine ^ other)} of {len(other):,} differ", mine == other)


def object_store(rounds: int) -> None:
    """The server shares the cores with the job, as a real store would not."""
    if not program():
        raise SystemExit("this needs SeaweedFS; run: make seaweedfs")
    files, flags = shards(_MEGABYTES), [f"--model={name}={x}" for name, x in models().items()]
    with local_s3() as server:
        for path in files:
            server.files.put_file(str(path), f"{BUCKET}/in/{path.name}")
        job = f"s3://{BUCKET}/in", "-o", f"s3://{BUCKET}/out", "--overwrite", *flags, *_THREADS
        local, remote = alternate(
            rounds,
            (annotate_command(files, models(), *_THREADS), None),
            (gramlet("annotate", *job), None),
        )
        same = sum(
            server.files.cat_file(f"{BUCKET}/out/{path.name}") == (_OURS / path.name).read_bytes()
            for path in files
        )
    shutil.rmtree(_OURS)
    share = local.seconds / remote.seconds
    measured = f"{share:.0%}: {remote.seconds:.1f} s against {local.seconds:.1f}"
    target(f"{_MEGABYTES:,} MB from and to S3 at 70% of the local rate", measured, share >= 0.7)
    target("The same bytes", f"in {same} of {len(files)} shards", same == len(files))


def ccnet(rounds: int) -> None:
    import sentencepiece

    texts = normalizer("ccnet")(_wikipedia()[0][:20_000])
    pieces, corpus, lm = SCRATCH / "pieces.model", SCRATCH / "pieces.txt", SCRATCH / "pieces.klm"
    options = {"model_prefix": pieces.with_suffix(""), "vocab_size": 8000, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(texts[:5000]), **options)
    corpus.write_text("\n".join(piece_splitter(str(pieces))(texts)))
    run(gramlet("train", "lm", corpus, "-o", lm, "--order", 5))

    files = shards(40)
    shutil.rmtree(_OURS, ignore_errors=True)
    times = race(
        rounds,
        (
            annotate_command(
                files, {"ppl": lm}, "--normalize=ccnet", "--sentencepiece", pieces, *_THREADS
            ),
            None,
        ),
        (peer("datatrove_perplexity", lm, pieces, _THEIRS, *files, environment="annotate"), None),
    )
    compare("Score CCNet's perplexity", "40 MB", "datatrove", times)
    mine, other = (_fields(folder, ["ppl"])["ppl"] for folder in (_OURS, _THEIRS))
    gap = ((np.abs(mine - other) - 0.05) / other).max()  # datatrove rounds to one place.
    target("The same perplexities", f"{len(mine):,} within {gap:.0e} of each", gap < 1e-3)
