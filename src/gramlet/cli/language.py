"""Commands that apply and mix language models."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, cast

import gramlet
from gramlet.cli.options import Json, LanguageOutput, Threads, load_model
from gramlet.cli.output import check_destination, save, shown, write, write_json, write_table
from gramlet.cli.signatures import Option
from gramlet.errors import InputError, check_number
from gramlet.protocols import Continues, ScoresTexts, require
from gramlet.settings import resolve
from gramlet.sources.settings import InputConfig, InputSettings
from gramlet.text.settings import TokenizerName

_ModelPath = Annotated[str, Option("A language model: ours, ARPA or KenLM's.")]
_Tokenizer = Annotated[
    TokenizerName | None,
    Option("Default: the model's own, which for ARPA and KenLM files is whitespace."),
]
_NoBos = Annotated[bool, Option("Do not start after <s>.")]
_LONG_TEXT = 1 << 14
_LINES_AT_ONCE = 2048
_PIECES_AT_ONCE = 256


def score(
    model: _ModelPath,
    /,
    *files: str,
    detail: bool = False,
    no_bos: _NoBos = False,
    no_eos: bool = False,
    tokenizer: _Tokenizer = None,
    json: Json = False,
    threads: Threads = None,
    reading: InputSettings,
) -> None:
    """Print each text's log10 probability, perplexity, tokens and unknown words.

    Args:
        files: Texts, one to a line or row. Default: standard input.
        detail: Add each token, its log10 probability and the length of the n-gram behind it.
        no_eos: Do not score a closing </s>.

    Example:
        gramlet score lm.gramlet new.txt
    """
    from gramlet.sources.unlabelled import read_texts

    scorer = require(load_model(model, tokenizer), ScoresTexts, model)
    markers = not no_bos, not no_eos
    scorer._measure([], threads=threads)  # Refuses a bad number at once.
    for texts in read_texts(files or "-", resolve(InputConfig, reading), verbatim=True):
        (scores,) = scorer._measure([texts], *markers, threads=threads)
        lines: Iterator[bytes]  # Not a list: orjson keeps 4 KB for each, however short.
        if json:
            from orjson import dumps

            lines = map(dumps, scores.records())
        else:
            lines = map(b"%.4f\t%.4f\t%d\t%d".__mod__, scores.rows())
        if not detail:
            while block := b"\n".join(islice(lines, _LINES_AT_ONCE)):
                write(block + b"\n")
            continue
        pieces = (
            piece
            for line, text in zip(lines, texts.strings(), strict=True)
            for piece in _detailed(line, cast(gramlet.LanguageModel, scorer), text, markers, json)
        )
        while block := b"".join(islice(pieces, _PIECES_AT_ONCE)):
            write(block)


def _detailed(
    line: bytes, model: "gramlet.LanguageModel", text: str, markers: tuple[bool, bool], json: bool
) -> Iterator[bytes]:
    """Yield a text's line of output with its tokens' scores added, in pieces of bounded size."""
    scoring = model.score_tokens if len(text) < _LONG_TEXT else model._each_token_score
    remaining, comma = iter(scoring(text, *markers)), b""
    yield line.removesuffix(b"}") + b',"detail":[' if json else line
    while tokens := list(islice(remaining, _PIECES_AT_ONCE)):
        if json:
            from orjson import dumps

            yield comma + dumps([token._asdict() for token in tokens])[1:-1]
            comma = b","
        else:
            columns = "".join(f"\t{shown(t)} {p:.4f} {n}" for t, p, n, _ in tokens)
            yield columns.encode(errors="surrogateescape")
    yield b"]}\n" if json else b"\n"


def next(
    model: _ModelPath,
    /,
    *words: str,
    k: int = 10,
    no_bos: _NoBos = False,
    tokenizer: _Tokenizer = None,
    json: Json = False,
) -> None:
    """Print the likeliest next words and their probabilities.

    Args:
        words: The text so far. Default: none, for the first word of a sentence.
        k: How many words; -1 for the whole distribution.

    Example:
        gramlet next lm.gramlet I want to -k 3
    """
    writer = require(load_model(model, tokenizer), Continues, model)
    pairs = writer.next(" ".join(words), k, not no_bos)
    if json:
        write_json({"words": [word for word, _ in pairs], "probabilities": [p for _, p in pairs]})
    else:
        write("".join(f"{shown(word)}\t{probability:.6g}\n" for word, probability in pairs))


def generate(
    model: _ModelPath,
    /,
    *words: str,
    prompt: str | None = None,
    count: int = 1,
    max_tokens: int = 200,
    temperature: float = 1.0,
    seed: int | None = None,
    tokenizer: _Tokenizer = None,
    json: Json = False,
) -> None:
    """Print random sentences.

    Args:
        words: How each one starts.
        prompt: The same, as an option.
        count: How many sentences.
        max_tokens: The most tokens to add to each.
        temperature: Below 1 favours likely words; 0 always takes the likeliest.
        seed: The same seed gives the same sentences.

    Example:
        gramlet generate lm.gramlet I want --count 3
    """
    import numpy as np

    if words and prompt is not None:
        raise InputError("give the prompt either as words or with --prompt, not both")
    check_number("count", count, 1, 10**9, whole=True)
    check_number("seed", seed, 0, 2**63, whole=True)
    writer = require(load_model(model, tokenizer), Continues, model)
    generator = np.random.default_rng(seed)
    for _ in range(count):
        text = writer.generate(
            prompt or " ".join(words),
            max_tokens=max_tokens,
            temperature=temperature,
            seed=generator,
        )
        if json:
            write_json({"text": text})
        else:
            write(shown(text) + "\n")


def mix(
    *models: str,
    output: LanguageOutput,
    weights: str | None = None,
    valid: str | None = None,
    tokenizer: _Tokenizer = None,
    json: Json = False,
    threads: Threads = None,
    reading: InputSettings,
) -> None:
    """Interpolate language models into one.

    Args:
        models: Two or more: ours, neural ones too, ARPA files or KenLM's tries.
        weights: One for each model, such as 0.7,0.3. Default: equal.
        valid: Held-out text on which to fit the weights.

    Example:
        gramlet mix lm.gramlet domain.gramlet -o mixed.gramlet --weights 0.7,0.3
    """
    check_destination(output, *models, valid)
    parts = [require(load_model(path, tokenizer), ScoresTexts, path) for path in models]
    mixed = gramlet.LanguageModel.mix(
        cast(list[gramlet.LanguageModel], parts),
        weights,
        valid=valid,
        for_file=output,
        threads=threads,
        **reading,
    )
    if not json:
        write_table(zip(mixed.settings["weights"], models, strict=True))
    save(mixed, output, json)
