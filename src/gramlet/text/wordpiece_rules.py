"""From the fields of a `tokenizer.json` to the arrays of our WordPiece kernels."""

from typing import Any

import numpy as np

from gramlet.engine.arrays import Bytes, PythonBytes
from gramlet.engine.kernels import kernel
from gramlet.engine.texts import pack_encoded
from gramlet.text.piece_table import PieceTable, piece_table
from gramlet.text.vocabulary import Vocabulary
from gramlet.text.wordpiece import PADDING, AddedTokens, WordPiece, new_scratch
from gramlet.text.wordpiece_characters import Normalizer, characters, normalize


def wordpiece_rules(fields: dict[str, Any], tokens: list[str]) -> WordPiece | None:
    """Return the rules of a tokenizer, or None unless our kernels give exactly its ids."""
    model, normalizer = fields["model"], _normalizer(fields.get("normalizer"))
    # Early files name no type. Only WordPiece has this setting.
    if model.get("type", "WordPiece") != "WordPiece" or "max_input_chars_per_word" not in model:
        return None
    splitters = [step["type"] for step in _steps(fields.get("pre_tokenizer"), "pretokenizers")]
    vocabulary = model["vocab"]
    is_numbered_in_turn = sorted(vocabulary.values()) == list(range(len(vocabulary)))
    if normalizer is None or splitters != ["BertPreTokenizer"] or not is_numbered_in_turn:
        return None
    added = fields.get("added_tokens") or []
    ids = dict(zip(tokens[len(vocabulary) :], range(len(vocabulary), len(tokens)), strict=True))
    ids |= {name: vocabulary[name] for token in added if (name := token["content"]) in vocabulary}
    raw = _added([token for token in added if not token["normalized"]], ids, None)
    normalized = _added([token for token in added if token["normalized"]], ids, normalizer)
    if raw is None or normalized is None or model["unk_token"] not in vocabulary:
        return None

    encoded = list(map(str.encode, tokens[: len(vocabulary)]))
    pieces = pack_encoded([*encoded, bytes(PADDING)])
    lengths, prefix = np.diff(pieces.offsets)[:-1], model["continuing_subword_prefix"].encode()
    continues = lengths > len(prefix)
    for place, byte in enumerate(prefix[:PADDING]):
        continues &= pieces.data[pieces.offsets[:-2] + place] == byte
    return WordPiece(
        normalizer,
        raw,
        normalized,
        piece_table(pieces, np.arange(len(encoded))),
        piece_table(pieces, np.flatnonzero(continues), len(prefix)),
        min(int(model["max_input_chars_per_word"]), 1 << 60),
        int(vocabulary[model["unk_token"]]),
    )


def no_rules() -> WordPiece:
    """Return rules of the right types for a kernel that will not use them."""
    table = np.zeros((1, 2), np.int64)
    added = AddedTokens(table, np.empty(0, np.int32), np.empty(0, np.bool_), table, 0, 0)
    pieces = PieceTable(table, np.zeros(1, np.uint64), 0)
    normalizer = Normalizer(characters(), False, False, False, False)
    return WordPiece(normalizer, added, added, pieces, pieces, 0, 0)


def _steps(step: dict[str, Any] | None, members: str) -> list[dict[str, Any]]:
    if step is None or step["type"] != "Sequence":
        return [step] if step else []
    return [each for member in step[members] for each in _steps(member, members)]


def _normalizer(fields: dict[str, Any] | None) -> Normalizer | None:
    match _steps(fields, "normalizers"):
        case []:
            steps = False, False, False, False
        case [{"type": "Lowercase"}]:
            steps = False, False, False, True
        case [{"type": "BertNormalizer", "lowercase": lower} as bert]:
            strip = lower if bert.get("strip_accents") is None else bert["strip_accents"]
            steps = bert["clean_text"], bert["handle_chinese_chars"], strip, lower
        case _:
            return None
    return Normalizer(characters(), *map(bool, steps))


def _added(
    tokens: list[dict[str, Any]], ids: dict[str, int], normalizer: Normalizer | None
) -> AddedTokens | None:
    """Return added tokens for kernels, or None if they could clash in ways that kernels ignore."""
    patterns = [token["content"].encode() for token in tokens]
    if normalizer is not None:
        out = new_scratch(max(map(len, patterns), default=0)).normal
        patterns = [out[: _normalize(normalizer, each, out)].tobytes() for each in patterns]
    # A token may swallow the spaces beside it. That changes no id, unless a token has some itself.
    strips = any(token["lstrip"] or token["rstrip"] for token in tokens)
    spaced = any(pattern.decode().strip().encode() != pattern for pattern in patterns)
    if (strips and spaced) or not all(patterns) or len(set(patterns)) < len(patterns):
        return None
    texts = pack_encoded(patterns)
    firsts, sizes = texts.data[texts.offsets[:-1]], np.diff(texts.offsets)
    lengths = np.tile(np.array([1 << 30, 0], np.int64), (256, 1))
    np.minimum.at(lengths[:, 0], firsts, sizes)
    np.maximum.at(lengths[:, 1], firsts, sizes)
    return AddedTokens(
        Vocabulary(texts, sizes).table,
        np.array([ids[token["content"]] for token in tokens], np.int32),
        np.array([token["single_word"] for token in tokens], np.bool_),
        lengths,
        int(firsts.min(initial=255)),
        int(firsts.max(initial=0)),
    )


@kernel
def _normalize(normalizer: Normalizer, text: PythonBytes, out: Bytes) -> int:
    return int(normalize(normalizer, text, np.int64(0), len(text), out))
