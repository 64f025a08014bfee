"""Our WordPiece gives the ids of the `tokenizers` library."""

import itertools
import json
import random
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from static_support import LETTERS, LONG, MARKS, WORDS, tokenizers, trained, wordpiece

from gramlet.engine.texts import pack, pack_encoded
from gramlet.errors import InputError
from gramlet.text.pieces import PieceTokenizer, Selection

normalizers, AddedToken = tokenizers.normalizers, tokenizers.AddedToken
STEPS = "clean_text", "handle_chinese_chars", "strip_accents", "lowercase"
PARTS = [
    *LETTERS,
    *MARKS,
    *(word.removeprefix("##") for word in (*WORDS.split(), *LONG)),
    *" " * 30,
    *"\0\t\n\r\x0b\x1c\x7f\x85\xa0\xad\u200b\u2003\u3000\ufffd\u034f\u0345\u203fİΣ🙂",
    *["[PAD]", "[pad]", "[UNK]", "[PA", "new york", "New  York", "<x>", "<x>y", "##", "x" * 70] * 2,
]


def ours(tokenizer):
    return PieceTokenizer(tokenizer.to_str().encode())


def lists(tokenizer, texts, **selection):
    ids, offsets = tokenizer.ids(pack(texts), Selection(**selection))
    return [ids[start:stop].tolist() for start, stop in itertools.pairwise(offsets)]


def theirs(tokenizer, texts):
    return [each.ids for each in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def random_texts(count=400):
    generator = random.Random(0)
    return ["".join(generator.choices(PARTS, k=generator.randrange(60))) for _ in range(count)]


def check(tokenizer, texts):
    pieces = ours(tokenizer)
    assert pieces.in_kernels
    assert pieces.size == tokenizer.get_vocab_size()
    for text, found, expected in zip(
        texts, lists(pieces, texts), theirs(tokenizer, texts), strict=True
    ):
        assert found == expected, ascii(text)


def test_a_word_is_split_into_its_longest_pieces():
    pieces = ours(wordpiece())
    (ids,) = lists(pieces, ["Unable, PARCELED é🙂"])
    assert [pieces.tokens[each] for each in ids] == ["un", "##able", ",", "parcel", "##ed", "[UNK]"]


@pytest.mark.parametrize("steps", [*itertools.product([True, False], repeat=4)], ids=str)
def test_every_setting_of_the_normalizer(steps):
    normalizer = normalizers.BertNormalizer(**dict(zip(STEPS, steps, strict=True)))
    check(wordpiece(normalizer), random_texts())


@pytest.mark.parametrize(
    "normalizer",
    [None, normalizers.Lowercase(), normalizers.Sequence([normalizers.BertNormalizer()])],
    ids=["none", "lower case", "sequence"],
)
def test_other_normalizers(normalizer):
    check(wordpiece(normalizer), random_texts())


@pytest.mark.parametrize("flags", [*itertools.product([True, False], repeat=3)], ids=str)
def test_added_tokens(flags):
    normalized, single_word, strip = flags
    options = {"normalized": normalized, "single_word": single_word}
    contents = "[PAD]", "new york", "<x>", "<x>y", "É", "ab"
    added = [AddedToken(each, lstrip=strip, rstrip=strip, **options) for each in contents]
    check(wordpiece(added=["[UNK]", *added]), random_texts())


@pytest.mark.parametrize(
    "options",
    [{"max_input_chars_per_word": 5}, *({"continuing_subword_prefix": p} for p in ("", "#"))],
    ids=str,
)
def test_settings_of_the_model(options):
    check(wordpiece(**options), random_texts())


def test_words_of_every_length_at_every_place():
    texts = [f"{' ' * at}{'ab' * size},é" for at in range(0, 70, 3) for size in range(55)]
    check(wordpiece(), [*texts, *("é" * size for size in (99, 100, 101))])


def test_any_text():
    pieces = ours(tokenizer := wordpiece())

    @given(st.lists(st.one_of(st.text(), st.sampled_from(PARTS))).map("".join))
    def same(text):
        assert lists(pieces, [text]) == theirs(tokenizer, [text])

    same()


@pytest.mark.parametrize("lowercase", [True, False])
def test_every_character_of_the_scripts_in_use(lowercase):
    """The vocabulary has every character, so that any difference in a normal form shows."""
    codes = itertools.chain(range(0x3500), range(0x9F00, 0xAD00), range(0xF900, 0x12000))
    characters = list(map(chr, itertools.chain(codes, range(0x1D100, 0x1D200))))
    pieces = ["[UNK]", *characters, *(f"##{each}" for each in characters)]
    model = tokenizers.models.WordPiece({piece: at for at, piece in enumerate(pieces)})
    tokenizer = wordpiece(normalizers.BertNormalizer(lowercase=lowercase), added=())
    tokenizer.model = model
    check(tokenizer, [f"a{each}\U0001d16d{each}\U0001d165" for each in characters])


def test_texts_are_cut_by_characters_then_by_tokens_and_then_lose_the_unknown():
    for tokenizer in wordpiece(), trained("BPE"):
        pieces, texts = ours(tokenizer), random_texts(100)
        expected = theirs(tokenizer, [text[:70] for text in texts])
        expected = [[each for each in ids[:12] if each != pieces.unknown] for ids in expected]
        assert lists(pieces, texts, characters=70, tokens=12, dropped=pieces.unknown) == expected


@given(st.lists(st.binary(max_size=80), max_size=4))
def test_bytes_that_are_not_utf8_give_ids_in_range(texts):
    ids, offsets = _CASED.ids(pack_encoded(texts), Selection(characters=9))
    assert len(offsets) == len(texts) + 1
    assert np.all((ids >= 0) & (ids < _CASED.size))


_CASED = ours(wordpiece(None))


@pytest.mark.parametrize(
    "tokenizer",
    [
        lambda: trained("BPE"),
        lambda: trained("Unigram"),
        lambda: wordpiece(normalizers.NFKC()),
        lambda: wordpiece(added=[AddedToken("世界", lstrip=True, rstrip=True)]),
    ],
    ids=["BPE", "Unigram", "NFKC", "spaced added token"],
)
def test_other_tokenizers_go_through_the_library(tokenizer, monkeypatch):
    pieces, texts = ours(tokenizer := tokenizer()), random_texts(50)
    assert not pieces.in_kernels
    assert lists(pieces, texts) == theirs(tokenizer, texts)
    assert len(lists(pieces, ["a\udcff"])) == 1
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(ImportError, match=r"gramlet\[tokenizers\]"):
        lists(ours(tokenizer), texts)


@pytest.mark.parametrize(
    "change",
    [{"vocab": {}}, {"vocab": {"a": -1}}, {"vocab": {"a": 10**12}}, {"vocab": {"a": "b"}}, None],
    ids=str,
)
def test_a_damaged_definition_is_refused(change):
    fields = json.loads(wordpiece().to_str())
    fields["model"] = change and fields["model"] | change
    with pytest.raises(InputError, match=r"tokenizer\.json is unreadable"):
        PieceTokenizer(json.dumps(fields).encode())


@pytest.mark.parametrize("lengths", [[1, 2, 9], [1, 2, 5, 9], [1, 2, 6, 9]], ids=str)
def test_the_median_length_is_model2vecs(lengths):
    vocabulary = {"é" * length: at for at, length in enumerate(lengths)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="é"))
    expected = pytest.importorskip("model2vec_rs").Tokenizer.from_str(tokenizer.to_str())
    assert ours(tokenizer).median_length == expected.median_token_length
