"""From the fields of a `tokenizer.json` to the arrays of our WordPiece kernels."""

from typing import Any

import numpy as np

from gramlet.engine.arrays import Bytes, Ids, Ints, PythonBytes
from gramlet.engine.kernels import kernel
from gramlet.engine.texts import Texts, pack_encoded
from gramlet.text.vocabulary import Vocabulary
from gramlet.text.wordpiece import PADDING, AddedTokens, WordPiece, fill_table, new_scratch
from gramlet.text.wordpiece_characters import Normalizer, characters, normalize


def wordpiece_rules(fields: dict[str, Any], tokens: list[str]) -> WordPiece | None:
    """Return the rules of a tokenizer, or None unless our kernels give exactly its ids."""
    model, normalizer = fields["model"], _normalizer(fields.get("normalizer"))
    # Early files name no type. Only WordPiece has this setting.
    if model.get("type", "WordPiece") != "WordPiece" or "max_input_chars_per_word" not in model:
        return None
    splitters = [step["type"] for step in _steps(fields.get("pre_tokenizer"), "pretokenizers")]
    vocabulary = model["vocab"]
    is_numbered_in_turn = len(set(vocabulary.values())) == max(vocabulary.values()) + 1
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
        _table(pieces, np.arange(len(encoded)), 0),
        _table(pieces, np.flatnonzero(continues), len(prefix)),
        int(lengths.max()),
        min(int(model["max_input_chars_per_word"]), 1 << 60),
        int(vocabulary[model["unk_token"]]),
    )


def no_rules() -> WordPiece:
    """Return rules of the right types for a kernel that will not use them."""
    normalizer, table = Normalizer(characters(), False, False, False, False), np.zeros((1, 2), "i8")
    added = AddedTokens(table, np.empty(0, np.int32), np.empty(0, np.bool_), table, 0, 0)
    return WordPiece(normalizer, added, added, table, table, 0, 0, 0)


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
    """Return added tokens for kernels, or None if it is the library's secret which would match."""
    patterns = [token["content"].encode() for token in tokens]
    if normalizer is not None:
        scratch = new_scratch(max(map(len, patterns), default=0))
        patterns = [_normal(normalizer, each, scratch.normal, scratch.origins) for each in patterns]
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


def _table(pieces: Texts, ids: Ints, prefix_length: int) -> Ints:
    # At most a quarter is filled, since splitting a word looks up many pieces that are not there.
    table = np.zeros((4 << len(ids).bit_length(), 2), np.int64)
    fill_table(table, pieces, ids.astype(np.int32), prefix_length)
    return table


@kernel
def _normal(normalizer: Normalizer, text: PythonBytes, out: Bytes, origins: Ids) -> Any:
    return out[: normalize(normalizer, text, np.int64(0), len(text), out, origins)]
