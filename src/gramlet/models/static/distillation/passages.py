"""The texts to learn from: a fair sample of any corpus, in random order and in bounded memory."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Doubles, Ints
from gramlet.engine.progress import progress
from gramlet.engine.texts import Texts, concatenated, pack_encoded
from gramlet.errors import warn
from gramlet.paths import is_url
from gramlet.sources.read import Source, paths_of, source_name
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import read_texts

_MOST_BYTES_A_TEXT = 256
"""What the sample may hold for each text that is asked for."""
_BLOCK_BYTES = 4096
"""A longer document is sampled in blocks, so that one may be larger than the whole sample."""
_PASSAGE_BYTES = 160
"""A transformer's cost grows with a text's length, but each text gives only one vector to fit."""

_SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|[\r\n]+")


class Sample(NamedTuple):
    texts: Texts
    rows: Ints
    """Each text's number in the source."""
    keys: Doubles
    """A random number for each text. The sample is the texts that drew the lowest."""


def passages(
    source: Source, reading: InputConfig, most: int, seconds: float, random: np.random.Generator
) -> list[str]:
    """Return up to `most` distinct short texts, cut from all parts of the source."""
    blocks = map(_blocks, _in_time(source, reading, seconds))
    sample, _ = sampled(blocks, most, random)
    found: dict[str, None] = {}
    for start in range(0, sample.texts.size, 1000):
        for block in sample.texts.between(start, start + 1000).strings():
            found |= dict.fromkeys(_cut(block.encode(errors="surrogateescape")))
        if len(found) >= most:
            break
    listed = list(found)
    return [listed[at] for at in random.permutation(len(listed))[:most].tolist()]


def sampled(batches: Iterable[Texts], most: int, random: np.random.Generator) -> tuple[Sample, int]:
    """Return up to `most` of the texts that are not empty, and the number of all the texts."""
    parts = [Sample(pack_encoded([]), np.empty(0, np.int64), np.empty(0))]
    count, added, highest, room = 0, 0, 1.0, max(most * _MOST_BYTES_A_TEXT, 1 << 20)
    with progress("Reading") as advance:
        for batch in batches:
            keys = random.random(batch.size)
            kept = np.flatnonzero((keys < highest) & (np.diff(batch.offsets) > 0))
            parts.append(Sample(_taken(batch, kept), kept + count, keys[kept]))
            count, added = count + batch.size, added + len(parts[-1].texts.data) + 32 * len(kept)
            if added > room:
                before = sum(len(part.keys) for part in parts)
                parts, added = [_lowest(parts, most, room)], 0
                highest = parts[0].keys[-1] if len(parts[0].keys) < before else highest
            advance(1)
    return _lowest(parts, most, room), count


def misspelt(texts: list[str], seed: int) -> list[str]:
    """Return the texts with a letter left out, moved or replaced in some of their words."""
    random = Random(seed)

    def slip(word: str, text: str) -> str:
        if len(word) < 4 or not word.isalpha() or random.random() > 0.4:
            return word
        at = random.randrange(1, len(word) - 1)
        wrong = word[at + 1], word[at + 1] + word[at], random.choice(text) + word[at + 1]
        return word[:at] + random.choice(wrong) + word[at + 2 :]

    return [" ".join(slip(word, text) for word in text.split()) for text in texts]


def _lowest(parts: list[Sample], most: int, room: int) -> Sample:
    """Return the texts with the lowest keys, up to `most` of them and about `room` bytes."""
    texts = concatenated([part.texts for part in parts])
    keys = np.concatenate([part.keys for part in parts])
    order = np.argsort(keys)[:most]
    order = order[: np.searchsorted(np.diff(texts.offsets)[order].cumsum(), room) + 1]
    rows = np.concatenate([part.rows for part in parts])
    return Sample(_taken(texts, order), rows[order], keys[order])


def _taken(texts: Texts, chosen: Ints) -> Texts:
    """`Texts.take` would need eight bytes of memory for each byte of text."""
    data = texts.data.data
    bounds = zip(texts.offsets[chosen].tolist(), texts.offsets[chosen + 1].tolist(), strict=True)
    return pack_encoded([bytes(data[start:stop]) for start, stop in bounds])


def _in_time(source: Source, reading: InputConfig, seconds: float) -> Iterator[Texts]:
    """Yield the texts. Each file has an equal share of the time that is left."""
    deadline, paths = time.monotonic() + seconds, paths_of(source)
    for path in paths:  # A missing file is reported before the others are read.
        if not is_url(path) and os.fspath(path) != "-":
            os.stat(path)  # noqa: PTH116
    parts, unfinished = list[Source](paths) or [source], []
    for done, part in enumerate(parts):
        now = time.monotonic()
        stop = now + (deadline - now) / (len(parts) - done)
        for number, batch in enumerate(read_texts(part, reading)):
            yield batch
            if number and time.monotonic() > stop:
                unfinished.append(source_name(part))
                break
    if unfinished:
        name = unfinished[0] + (" and other files" if unfinished[1:] else "")
        warn("there was time to read only the start of %s; raise seconds to sample all", name)


def _blocks(texts: Texts) -> Texts:
    counts = -(-np.diff(texts.offsets) // _BLOCK_BYTES)
    if counts.max(initial=0) <= 1:
        return texts
    places = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    starts = np.repeat(texts.offsets[:-1], counts) + places * _BLOCK_BYTES
    return Texts(texts.data, np.append(starts, texts.offsets[-1]))


def _cut(block: bytes) -> Iterator[str]:
    """Yield a short text whole, and a longer one by sentences, of which long ones are cut too."""
    text = block.decode(errors="ignore")  # A block may start or end within a character.
    for sentence in _SENTENCE_END.split(text) if len(block) > _PASSAGE_BYTES else [text]:
        size, words = len(sentence.encode()), sentence.split()
        count = 1 if size <= _PASSAGE_BYTES else size // (_PASSAGE_BYTES // 2)
        # Chinese, Thai and the like have few spaces, and are cut between any two characters.
        units, joint = (words, " ") if len(words) >= 2 * count else (list(" ".join(words)), "")
        for part in range(count if words else 0):
            yield joint.join(units[len(units) * part // count : len(units) * (part + 1) // count])
