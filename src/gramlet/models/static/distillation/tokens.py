"""The student's tokenizer: another model's, cut down to size, or one learnt from the texts."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from gramlet.engine.arrays import Doubles
from gramlet.engine.texts import pack
from gramlet.errors import InputError, import_extra
from gramlet.models.static.distillation.teacher import ModelFiles
from gramlet.paths import FilePath
from gramlet.text.pieces import PieceTokenizer, Selection

_COUNTED_TEXTS = 100_000
_UNUSED = re.compile(r"\[unused\d+\]|<unused\d+>")  # Places that a model's makers left free.
_BYTE = re.compile(r"<0x[0-9A-F]{2}>")  # Spells a character that has no token.


def named(place: FilePath) -> PieceTokenizer:
    """Return the tokenizer in a file, or that of a model's folder or name."""
    file = Path(place)
    if not (file.is_file() or file.suffix == ".json"):
        files = ModelFiles(place)
        if not (found := files.fetch("tokenizer.json")):
            raise InputError(f"{files.name} has no tokenizer.json")
        file = found
    return PieceTokenizer(file.read_bytes())


def learnt(texts: list[str], size: int) -> PieceTokenizer:
    """Return a WordPiece tokenizer of about `size` tokens at most."""
    library = import_extra("tokenizers", "distill")
    # Stripping accents would also strip the vowels of Hindi, Thai and other scripts.
    normalizer = library.normalizers.BertNormalizer(strip_accents=False)

    def of(vocabulary: dict[str, int]) -> Any:
        tokenizer = library.Tokenizer(library.models.WordPiece(vocabulary, unk_token="[UNK]"))
        tokenizer.normalizer, tokenizer.decoder = normalizer, library.decoders.WordPiece()
        tokenizer.pre_tokenizer = library.pre_tokenizers.BertPreTokenizer()
        return tokenizer

    texts = texts[:_COUNTED_TEXTS]
    letters = sorted(set(normalizer.normalize_str("".join(set().union(*texts)))) - {" "})
    # Left to itself, the trainer numbers these in a random order, by which it then breaks ties.
    first = ["[UNK]", *(f"##{letter}" for letter in letters)]
    trainer = library.trainers.WordPieceTrainer(
        vocab_size=size, min_frequency=3, special_tokens=first, show_progress=False
    )
    (draft := of({})).train_from_iterator(texts, trainer)
    return PieceTokenizer(of(draft.get_vocab()).to_str().encode())


def fitted(tokenizer: PieceTokenizer, texts: list[str], size: int) -> PieceTokenizer:
    """Return a tokenizer that has only about `size` tokens: the commonest in the texts, and others.

    A word that loses its token is split into shorter ones, so every letter stays.
    """
    fields, tokens = json.loads(tokenizer.definition), tokenizer.tokens
    model, added = fields["model"], fields.get("added_tokens") or []
    prefix = model.get("continuing_subword_prefix") or ""
    ids, _ = tokenizer.ids(pack(texts[:_COUNTED_TEXTS]), Selection())
    order = np.argsort(-np.bincount(ids, minlength=len(tokens)), kind="stable")
    ranked = [tokens[at] for at in order.tolist() if tokens[at]]

    kept = {each for each in ranked if len(each.removeprefix(prefix)) == 1 or _BYTE.match(each)}
    kept |= {each["content"] for each in added} | {tokens[max(tokenizer.unknown, 0)]}
    others = [each for each in ranked if each not in kept and not _UNUSED.fullmatch(each)]
    kept.update(others[: max(size - len(kept), 0)])
    if merges := model.get("merges"):  # BPE reaches a token only by way of its two halves.
        pairs = [each.split(" ") if isinstance(each, str) else each for each in merges]
        joined = [left + right.removeprefix(prefix) for left, right in pairs]
        for pair, token in zip(reversed(pairs), reversed(joined), strict=True):
            kept.update(pair if token in kept else ())
        model["merges"] = [
            pair for pair, token in zip(pairs, joined, strict=True) if {token, *pair} <= kept
        ]

    if isinstance(vocabulary := model["vocab"], list):  # Unigram's holds (piece, score) pairs.
        model["vocab"] = [entry for entry in vocabulary if entry[0] in kept]
        listed = [piece for piece, _ in model["vocab"]]
        if model.get("unk_id") is not None:
            model["unk_id"] = listed.index(tokens[tokenizer.unknown])
    else:
        listed = [each for each in tokens if each in kept and each in vocabulary]
        model["vocab"] = {token: number for number, token in enumerate(listed)}
    numbers = {token: number for number, token in enumerate(listed)}
    for each in added:
        each["id"] = numbers.setdefault(each["content"], len(numbers))
    fields |= {"post_processor": None, "padding": None, "truncation": None}  # They hold old ids.
    return PieceTokenizer(json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode())


def spellings(tokenizer: PieceTokenizer) -> list[str]:
    """Return each token as plain text, which is empty for [CLS] and the like."""
    prefix = getattr(tokenizer.library.model, "continuing_subword_prefix", None) or ""
    decoded = tokenizer.library.decode_batch([[number] for number in range(tokenizer.size)])
    return [text.removeprefix(prefix).strip() for text in decoded]


def usual_shares(tokenizer: PieceTokenizer, spelt: list[str]) -> Doubles:
    """Guess each token's share of ordinary text by Zipf's law, since common tokens come first."""
    # Most vocabularies open with the whole alphabet, however rare its letters are.
    is_letter = np.array([len(text) == 1 and tokenizer.kind != "Unigram" for text in spelt])
    is_ascii, is_spelt = (np.array(list(map(test, spelt))) for test in (str.isascii, bool))
    ranks = np.where(is_letter, np.where(is_ascii, 200, len(spelt)), (~is_letter).cumsum())
    shares: Doubles = is_spelt / (ranks + 2)
    return shares / float(shares.sum())


def made_up_texts(
    tokenizer: PieceTokenizer, shares: Doubles, count: int, random: np.random.Generator
) -> list[str]:
    """Return runs of random tokens. A teacher's vectors of these show how it weighs each token."""
    ids = random.choice(len(shares), (count, 8), p=shares)
    return list(tokenizer.library.decode_batch(ids.tolist()))
