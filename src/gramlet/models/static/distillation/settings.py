"""The settings of distillation."""

import os
from dataclasses import dataclass
from typing import Annotated

from gramlet.paths import FilePath
from gramlet.settings import Dim, Range, Seed, Threads
from gramlet.sources.settings import TextSettings


class DistillSettings(TextSettings, total=False):
    seconds: Annotated[
        float,
        Range(1, 10**8),
        "The time budget of the whole job. The teacher reads as many texts as fit. Default: 1200.",
    ]
    dim: Annotated[Dim, "The length of a vector. Default: 256, or the teacher's if that is less."]
    max_texts: Annotated[
        int, Range(1, 10**8), "A larger corpus is sampled, which bounds memory. Default: 500,000."
    ]
    vocabulary_size: Annotated[
        int,
        Range(100, 10**7),
        "About the most tokens to keep, those of the corpus first. Default: 60,000.",
    ]
    tokenizer: Annotated[
        str | os.PathLike[str],
        "A tokenizer.json, or a model that has one. Default: the teacher's, or with your own "
        "vectors one that is learnt from the texts.",
    ]
    threads: Threads
    seed: Seed


@dataclass(frozen=True, kw_only=True)
class DistillConfig:
    seconds: float = 1200
    dim: int = 256
    max_texts: int = 500_000
    vocabulary_size: int = 60_000
    tokenizer: FilePath | None = None
    threads: int | None = None
    seed: int = 0
